/* Running rules to a fixed point. */
#include "passes/rewrite/rewriter.h"

#include "base/arguments.h"
#include "passes/rewrite/steps.h"

enum { REWRITES_PER_NODE = 10, SPARE_REWRITES = 1000, PROGRESS_STEP = 1 << 14, AHEAD = 4 };

static void mark_interface(graft_rewriter *engine) {
    const graft_interface *interface = &engine->interface;
    for (uint32_t i = 0; i < interface->feeds.count; i++)
        graft_site_of(engine, interface->feeds.items[i].port.node.raw)->flags |= GRAFT_SITE_FED;
    for (uint32_t i = 0; i < interface->fetches.count; i++) {
        graft_port port = interface->fetches.items[i].port;
        graft_site *site = graft_site_of(engine, port.node.raw);
        bool whole = port.index == GRAFT_WHOLE_NODE;
        uint32_t ports = whole ? graft_node_at(engine->graph, port.node.raw)->port_count : port.index + 1;
        site->flags |= GRAFT_SITE_FETCHED | (whole ? 0 : GRAFT_SITE_DECLARED);
        site->fetched_ports = GRAFT_MAX(site->fetched_ports, ports);
    }
}

static bool mark_colocated(graft_rewriter *engine, uint32_t id, uint32_t flags) {
    graft_site_of(engine, id)->flags |= GRAFT_SITE_COLOCATED | flags;
    return graft_tuple_intern(engine->arena, &engine->colocated_devices,
                              (graft_tuple){graft_node_at(engine->graph, id)->device});
}

static graft_status mark_colocation(graft_rewriter *engine, uint32_t id, graft_error *err) {
    const graft_node *node = graft_node_at(engine->graph, id);
    graft_attr names;
    GRAFT_TRY(graft_own_attr(engine->graph, node, engine->colocation, &engine->region_arena, &names, err));
    for (size_t i = 0; names.kind == GRAFT_ATTR_STRING && i < names.count; i++) {
        if (!graft_starts_with(names.as.strings[i], engine->colocation_prefix))
            continue;
        uint32_t anchor =
            graft_lookup_node(engine->graph, node->region,
                              graft_string_from(names.as.strings[i], engine->colocation_prefix.size));
        GRAFT_NEED(!anchor ||
                   (mark_colocated(engine, id, 0) && mark_colocated(engine, anchor, GRAFT_SITE_ANCHOR)));
    }
    graft_arena_release(&engine->region_arena);
    return GRAFT_OK;
}

static bool note_body_names(graft_rewriter *engine, uint32_t id) {
    uint32_t symbol;
    const graft_node *node = graft_node_at(engine->graph, id);
    bool noted = graft_symbol_intern(engine->arena, &engine->body_names, graft_name_of(node), &symbol);
    for (uint32_t index = 0; noted && index < node->port_count; index++)
        noted = graft_symbol_intern(engine->arena, &engine->body_names,
                                    graft_info_of(engine->graph, graft_port_at(id, index))->name, &symbol);
    return noted;
}

graft_status graft_rewriter_start(graft_rewriter *engine, graft_graph *graph, graft_arena *arena,
                                  graft_pass_context *context, graft_error *err) {
    *engine = (graft_rewriter){graph, arena, context};
    graft_arena_init(&engine->region_arena, arena->allocator);
    GRAFT_NEED(GRAFT_RESERVE(arena, &engine->sites, graph->nodes.count));
    engine->sites.count = graph->nodes.count;
    memset(engine->sites.items, 0, engine->sites.count * sizeof(graft_site));
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, arena, &engine->interface, err));
    mark_interface(engine);

    engine->colocation = graft_str(graph->dialect.colocation_attr);
    engine->colocation_prefix = graft_str(graph->dialect.colocation_prefix);
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (node->region && node->traits >= GRAFT_TRAIT_DIALECT && engine->colocation.size)
            GRAFT_TRY(mark_colocation(engine, id, err));
        if (node->region > GRAFT_MAIN && graft_region_at(graph, node->region)->kind == GRAFT_REGION_BODY)
            GRAFT_NEED(note_body_names(engine, id));
    }
    for (uint32_t id = 1; engine->colocated_devices.list.count == 1 && id < graph->nodes.count; id++)
        graft_site_of(engine, id)->flags &= ~(uint32_t)GRAFT_SITE_ANCHOR;
    return GRAFT_OK;
}

bool graft_rewriter_use(graft_rewriter *engine, const graft_rules *rules, size_t max_rewrites) {
    engine->rules = rules;
    engine->op_symbols = (graft_u32_vec){0};
    engine->rewrites = 0;
    engine->max_rewrites =
        max_rewrites ? max_rewrites : (size_t)REWRITES_PER_NODE * engine->sites.count + SPARE_REWRITES;
    return GRAFT_ZEROED(engine->arena, engine->counts, rules->list.count) &&
           GRAFT_ZEROED(engine->arena, engine->last_fired, rules->list.count);
}

const graft_op_use *graft_rewriter_op_use(graft_rewriter *engine, uint32_t node) {
    uint32_t op = graft_node_at(engine->graph, node)->op;
    graft_u32_vec *symbols = &engine->op_symbols;
    while (symbols->count <= op)
        if (!GRAFT_PUSH(engine->arena, symbols,
                        graft_symbol_find(&engine->rules->ops,
                                          graft_symbol_text(&engine->graph->ops, symbols->count))))
            return NULL;
    return &engine->rules->uses[symbols->items[op]];
}

static void drop_findings(graft_rewriter *engine) {
    engine->needs_known = false;
    engine->inference_keys = (graft_tuples){0};
    engine->inferences.items = NULL;
    engine->inferences.count = engine->inferences.capacity = 0;
}

graft_status graft_rewriter_enter(graft_rewriter *engine, uint32_t region, graft_error *err) {
    graft_arena_release(&engine->region_arena);
    engine->region = region;
    engine->region_traits = 0;
    drop_findings(engine);
    GRAFT_TRY(graft_order_region(engine->graph, region, NULL, 0, &engine->region_arena, &engine->order, err));
    for (uint32_t i = 0; i < engine->order.count; i++) {
        graft_site_of(engine, engine->order.items[i])->rank = i;
        engine->region_traits |= graft_node_at(engine->graph, engine->order.items[i])->traits;
    }
    return GRAFT_OK;
}

graft_status graft_rewriter_leave(graft_rewriter *engine, graft_error *err) {
    bool unsorted = engine->unsorted;
    engine->unsorted = false;
    return unsorted ? graft_region_sort(engine->graph, (graft_region_id){engine->region}, NULL, 0, err)
                    : GRAFT_OK;
}

static bool enqueue(graft_rewriter *engine, graft_u32_vec *queue, uint32_t id) {
    const graft_node *node = graft_node_at(engine->graph, id);
    graft_site *site = graft_site_of(engine, id);
    const graft_op_use *use = graft_rewriter_op_use(engine, id);
    if (!use || !use->roots.count || site->flags & GRAFT_SITE_QUEUED || !node->region || graft_is_rim(node))
        return use != NULL;
    site->flags |= GRAFT_SITE_QUEUED;
    return GRAFT_PUSH(&engine->region_arena, queue, id);
}

/* Queues a node, and those downstream whose patterns could reach it. It recurses no deeper than a pattern. */
static bool revisit(graft_rewriter *engine, graft_u32_vec *queue, uint32_t id, uint32_t depth) {
    const graft_graph *graph = engine->graph;
    if (graft_site_of(engine, id)->stamp == engine->stamp)
        return true;
    graft_site_of(engine, id)->stamp = engine->stamp;
    if (!enqueue(engine, queue, id))
        return false;
    if (!depth || !graft_rewriter_op_use(engine, id)->inner)
        return true;
    for (uint32_t index = 0; index < graft_node_at(graph, id)->port_count; index++)
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, index))
            if (!revisit(engine, queue, graph->edges.items[edge].to, depth - 1))
                return false;
    return true;
}

static graft_status report_unsettled(const graft_rewriter *engine, graft_error *err) {
    const char *separator = "";
    graft_fail(err, GRAFT_ERR_LIMIT,
               "the rules do not settle; after %zu rewrites these still fire:", engine->rewrites);
    for (uint32_t i = 0; i < engine->rules->list.count; i++) {
        if (engine->last_fired[i] > engine->rewrites - engine->rewrites / 4 - 1) {
            graft_error_append(err, "%s %.*s", separator, GRAFT_FMT(engine->rules->list.items[i].name));
            separator = ",";
        }
    }
    return GRAFT_ERR_LIMIT;
}

static graft_status check_made(graft_match *match, uint32_t id) {
    const graft_graph *graph = match->graph;
    if (!match->engine->checks_nodes || !graft_node_at(graph, id)->region)
        return GRAFT_OK;
    graft_status status = graft_check_op(graph, id, match->err);
    if (graft_blame_node(graph, id, status, match->err) != GRAFT_OK)
        graft_error_prepend(match->err, "rule %.*s", GRAFT_FMT(match->rule->name));
    return status;
}

static graft_status fire(graft_match *match, uint32_t rule, graft_u32_vec *queue) {
    graft_error *err = match->err;
    graft_rewriter *engine = match->engine;
    const graft_graph *graph = match->graph;
    uint32_t root = match->nodes[0], first_added = graph->nodes.count;
    engine->last_fired[rule] = engine->rewrites + 1;
    if (engine->rewrites == engine->max_rewrites)
        return report_unsettled(engine, err);
    engine->rewrites++;
    engine->counts[rule]++;
    /* Readers first, since a root that is forwarded takes the way to them with it. */
    graft_u32_vec touched = {0};
    for (uint32_t index = 0; index < graft_node_at(graph, root)->port_count; index++)
        GRAFT_EACH_READER (edge, graph, graft_port_at(root, index))
            GRAFT_NEED(GRAFT_PUSH(&match->scratch, &touched, graph->edges.items[edge].to));
    GRAFT_TRY(graft_apply_replacement(match));
    for (uint32_t id = first_added; engine->counts[rule] == 1 && id <= graph->nodes.count; id++)
        GRAFT_TRY(check_made(match, id < graph->nodes.count ? id : root));
    engine->stamp++;
    for (uint32_t id = first_added; id < graph->nodes.count; id++)
        GRAFT_NEED(enqueue(engine, queue, id));
    GRAFT_NEED(enqueue(engine, queue, root));
    for (uint32_t i = 0; i < touched.count; i++)
        GRAFT_NEED(revisit(engine, queue, touched.items[i], engine->rules->depth));
    return GRAFT_OK;
}

/* Readers come before producers, so the pattern that reaches furthest downstream gets the first chance. */
static graft_status sweep(graft_match *match) {
    graft_error *err = match->err;
    graft_rewriter *engine = match->engine;
    graft_u32_vec queue = {0};
    for (uint32_t i = 0; i < engine->order.count; i++)
        GRAFT_NEED(enqueue(engine, &queue, engine->order.items[i]));
    for (size_t done = 1; queue.count; done++) {
        uint32_t id = queue.items[--queue.count];
        graft_site_of(engine, id)->flags &= ~(uint32_t)GRAFT_SITE_QUEUED;
        if (queue.count > AHEAD)
            graft_prefetch_attrs(match->graph, queue.items[queue.count - AHEAD]);
        GRAFT_TRY(graft_check_cancel_at(done - 1, &match->graph->cancel, err));
        if (engine->context && done % PROGRESS_STEP == 0)
            GRAFT_TRY(graft_pass_progress(engine->context, done, done + queue.count, err));
        if (!graft_node_at(match->graph, id)->region)
            continue;
        const graft_op_use *use = graft_rewriter_op_use(engine, id);
        GRAFT_NEED(use);
        match->accepted = false;
        for (uint32_t i = 0; !match->accepted && i < use->roots.count; i++) {
            GRAFT_TRY(graft_match_rule(match, &engine->rules->list.items[use->roots.items[i]], id));
            if (match->accepted)
                GRAFT_TRY(fire(match, use->roots.items[i], &queue));
        }
        graft_arena_release(&match->scratch);
    }
    return GRAFT_OK;
}

/* The worklist follows changes downstream. A last sweep finds the matches that opened up in other ways, as
 * when a node lost its second reader. */
graft_status graft_rewriter_settle(graft_rewriter *engine, graft_error *err) {
    for (;;) {
        size_t before = engine->rewrites;
        graft_match match;
        graft_match_init(&match, engine, err);
        graft_status status = sweep(&match);
        graft_arena_release(&match.scratch);
        if (status != GRAFT_OK || engine->rewrites == before)
            return status;
        GRAFT_NEED(graft_rewriter_tidy(engine));
        drop_findings(engine);
        if (engine->unsorted)
            GRAFT_TRY(graft_rewriter_enter(engine, engine->region, err));
    }
}

static int upper(char c) {
    return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

static bool equal_in_any_case(graft_string a, graft_string b) {
    size_t at = 0;
    while (a.size == b.size && at < a.size && upper(a.data[at]) == upper(b.data[at]))
        at++;
    return a.size == b.size && at == a.size;
}

/* A kind of device that no rule asks about would change nothing, so it is taken for a slip. */
static graft_status take_options(graft_rewriter *engine, const graft_rules *rules,
                                 const graft_rewrite_options *options, graft_error *err) {
    const graft_string *kinds = rules->device_kinds.strings.items;
    uint32_t count = rules->device_kinds.strings.count;
    GRAFT_NEED(graft_rewriter_use(engine, rules, options->max_rewrites));
    engine->splits_quantized = options->split_quantized;
    for (uint32_t i = 0; options->device && i < count; i++)
        if (equal_in_any_case(kinds[i], graft_str(options->device)))
            engine->assumed_device = kinds[i];
    if (!options->device || engine->assumed_device.size)
        return GRAFT_OK;
    graft_fail(err, GRAFT_ERR_ARGUMENT, "option device: no rule is for \"%s\"; leave it out",
               options->device);
    for (uint32_t i = 0; i < count; i++)
        graft_error_append(err, ", or give %.*s", GRAFT_FMT(kinds[i]));
    return GRAFT_ERR_ARGUMENT;
}

static graft_status rewrite_regions(graft_rewriter *engine, const graft_rules *rules,
                                    const graft_rewrite_options *options, graft_error *err) {
    GRAFT_TRY(take_options(engine, rules, options, err));
    engine->checks_nodes = true;
    GRAFT_EACH_REGION (region, engine->graph) {
        if (graft_region_at(engine->graph, region)->state & GRAFT_REGION_FROZEN)
            continue;
        GRAFT_TRY(graft_rewriter_enter(engine, region, err));
        GRAFT_TRY(graft_rewriter_settle(engine, err));
        GRAFT_TRY(graft_rewriter_leave(engine, err));
    }
    for (uint32_t i = 0; options->counts && i < rules->list.count; i++)
        options->counts[i] = engine->counts[i];
    return GRAFT_OK;
}

graft_status graft_run_rules(graft_graph *graph, const graft_rules *rules,
                             const graft_rewrite_options *options, graft_pass_context *context,
                             graft_error *err) {
    graft_arena arena;
    graft_rewriter engine;
    graft_arena_init(&arena, graph->arena.allocator);
    graft_status status = graft_rewriter_start(&engine, graph, &arena, context, err);
    if (status == GRAFT_OK)
        status = rewrite_regions(&engine, rules, options, err);
    graft_arena_release(&engine.region_arena);
    graft_arena_release(&arena);
    return status;
}

graft_status graft_rewrite(graft_graph *graph, const graft_rules *rules, const graft_rewrite_options *options,
                           graft_error *err) {
    GRAFT_REQUIRE(rules);
    graft_rewrite_options known;
    GRAFT_TRY(graft_read_options(&known, sizeof known, options, err));
    GRAFT_RETURN_ATOMIC(graph, graft_run_rules(graph, rules, &known, NULL, err));
}

static graft_status explain(graft_match *match, const graft_rules *rules,
                            const graft_rewrite_options *options, size_t rule, uint32_t node) {
    graft_error *err = match->err;
    uint32_t region = graft_node_at(match->graph, node)->region;
    match->explains = true;
    if (graft_region_at(match->graph, region)->state & GRAFT_REGION_FROZEN)
        return graft_decline(match, node, "is in a region that passes leave alone");
    GRAFT_TRY(take_options(match->engine, rules, options, err));
    GRAFT_TRY(graft_rewriter_enter(match->engine, region, err));
    return graft_match_rule(match, &rules->list.items[rule], node);
}

graft_status graft_explain_rule(graft_graph *graph, const graft_rules *rules,
                                const graft_rewrite_options *options, size_t rule, uint32_t node,
                                graft_arena *storage, graft_string *reason, graft_error *err) {
    graft_arena arena;
    graft_rewriter engine;
    graft_match match;
    graft_arena_init(&arena, graph->arena.allocator);
    graft_status status = graft_rewriter_start(&engine, graph, &arena, NULL, err);
    graft_match_init(&match, &engine, err);
    if (status == GRAFT_OK)
        status = explain(&match, rules, options, rule, node);
    graft_arena_release(&match.scratch);
    graft_arena_release(&engine.region_arena);
    graft_arena_release(&arena);
    GRAFT_TRY(status);
    *reason = graft_str(match.accepted ? "" : match.reason.message);
    GRAFT_NEED(graft_string_keep(storage, reason));
    return GRAFT_OK;
}

graft_status graft_rewrite_explain(graft_graph *graph, const graft_rules *rules, size_t rule,
                                   graft_node_id node, graft_arena *storage, graft_string *out_reason,
                                   graft_error *err) {
    GRAFT_REQUIRE(rules);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_reason);
    GRAFT_TRY(graft_check_inner_node(graph, node, err));
    if (rule >= rules->list.count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no rule %zu; there are %u", rule,
                          rules->list.count);
    return graft_explain_rule(graph, rules, &(graft_rewrite_options)GRAFT_REWRITE_OPTIONS_INIT, rule,
                              node.raw, storage, out_reason, err);
}
