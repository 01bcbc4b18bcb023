/* Running rules to a fixed point. */
#include "passes/rewrite/rewriter.h"

#include "passes/rewrite/steps.h"

enum { REWRITES_PER_NODE = 10, SPARE_REWRITES = 1000, PROGRESS_STEP = 1 << 14, AHEAD = 4 };
/* A sweep may revisit so many nodes for each that it starts with, and for each rewrite. */
enum { REVISITS_PER_STEP = 16 };
/* A node that has been rewritten this often seems to be working its way up a chain. */
enum { MANY_REPLACEMENTS = 4 };

typedef struct worklist {
    graft_u32_vec queue;
    graft_u32_vec late; /* Taken from the queue, to be tried once that is empty. */
    size_t revisits_left;
} worklist;

static void mark_interface(graft_rewriter *rewriter) {
    const graft_interface *interface = &rewriter->interface;
    for (uint32_t i = 0; i < interface->feeds.count; i++)
        graft_site_of(rewriter, interface->feeds.items[i].port.node.raw)->flags |= GRAFT_SITE_FED;
    for (uint32_t i = 0; i < interface->fetches.count; i++) {
        graft_port port = interface->fetches.items[i].port;
        graft_site *site = graft_site_of(rewriter, port.node.raw);
        bool whole = port.index == GRAFT_WHOLE_NODE;
        uint32_t ports = whole ? graft_node_at(rewriter->graph, port.node.raw)->port_count : port.index + 1;
        site->flags |= GRAFT_SITE_FETCHED | (whole ? 0 : GRAFT_SITE_DECLARED);
        site->fetched_ports = GRAFT_MAX(site->fetched_ports, ports);
    }
}

static bool mark_colocated(graft_rewriter *rewriter, uint32_t id, uint32_t flags) {
    graft_site_of(rewriter, id)->flags |= GRAFT_SITE_COLOCATED | flags;
    return graft_tuple_intern(rewriter->arena, &rewriter->colocated_devices,
                              (graft_tuple){graft_node_at(rewriter->graph, id)->device});
}

static graft_status mark_colocation(graft_rewriter *rewriter, uint32_t id, graft_error *err) {
    const graft_node *node = graft_node_at(rewriter->graph, id);
    graft_attr names;
    GRAFT_TRY(
        graft_own_attr(rewriter->graph, node, rewriter->colocation, &rewriter->region_arena, &names, err));
    for (size_t i = 0; names.kind == GRAFT_ATTR_STRING && i < names.count; i++) {
        if (!graft_starts_with(names.as.strings[i], rewriter->colocation_prefix))
            continue;
        uint32_t anchor =
            graft_lookup_node(rewriter->graph, node->region,
                              graft_string_from(names.as.strings[i], rewriter->colocation_prefix.size));
        GRAFT_NEED(!anchor ||
                   (mark_colocated(rewriter, id, 0) && mark_colocated(rewriter, anchor, GRAFT_SITE_ANCHOR)));
    }
    graft_arena_release(&rewriter->region_arena);
    return GRAFT_OK;
}

static bool note_body_names(graft_rewriter *rewriter, uint32_t id) {
    uint32_t symbol;
    const graft_node *node = graft_node_at(rewriter->graph, id);
    bool noted = graft_symbol_intern(rewriter->arena, &rewriter->body_names, graft_name_of(node), &symbol);
    for (uint32_t index = 0; noted && index < node->port_count; index++)
        noted = graft_symbol_intern(rewriter->arena, &rewriter->body_names,
                                    graft_info_of(rewriter->graph, graft_port_at(id, index))->name, &symbol);
    return noted;
}

graft_status graft_rewriter_start(graft_rewriter *rewriter, graft_graph *graph, graft_arena *arena,
                                  graft_pass_context *context, graft_error *err) {
    *rewriter = (graft_rewriter){graph, arena, context};
    graft_arena_init(&rewriter->region_arena, arena->allocator);
    GRAFT_NEED(GRAFT_RESERVE(arena, &rewriter->sites, graph->nodes.count));
    rewriter->sites.count = graph->nodes.count;
    memset(rewriter->sites.items, 0, rewriter->sites.count * sizeof(graft_site));
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, arena, &rewriter->interface, err));
    mark_interface(rewriter);

    rewriter->colocation = graft_str(graph->dialect.colocation_attr);
    rewriter->colocation_prefix = graft_str(graph->dialect.colocation_prefix);
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (node->region && node->traits >= GRAFT_TRAIT_DIALECT && rewriter->colocation.size)
            GRAFT_TRY(mark_colocation(rewriter, id, err));
        if (node->region > GRAFT_MAIN && graft_region_at(graph, node->region)->kind == GRAFT_REGION_BODY)
            GRAFT_NEED(note_body_names(rewriter, id));
    }
    for (uint32_t id = 1; rewriter->colocated_devices.list.count == 1 && id < graph->nodes.count; id++)
        graft_site_of(rewriter, id)->flags &= ~(uint32_t)GRAFT_SITE_ANCHOR;
    return GRAFT_OK;
}

void graft_rewriter_release(graft_rewriter *rewriter) {
    if (rewriter->shapes)
        graft_shapes_release(rewriter->shapes);
    graft_arena_release(&rewriter->region_arena);
}

bool graft_rewriter_use(graft_rewriter *rewriter, const graft_rules *rules, size_t max_rewrites) {
    rewriter->rules = rules;
    rewriter->op_symbols = (graft_u32_vec){0};
    rewriter->rewrites = 0;
    rewriter->max_rewrites =
        max_rewrites ? max_rewrites : (size_t)REWRITES_PER_NODE * rewriter->sites.count + SPARE_REWRITES;
    return GRAFT_ZEROED(rewriter->arena, rewriter->counts, rules->list.count) &&
           GRAFT_ZEROED(rewriter->arena, rewriter->last_fired, rules->list.count);
}

const graft_op_use *graft_rewriter_op_use(graft_rewriter *rewriter, uint32_t node) {
    uint32_t op = graft_node_at(rewriter->graph, node)->op;
    graft_u32_vec *symbols = &rewriter->op_symbols;
    while (symbols->count <= op)
        if (!GRAFT_PUSH(rewriter->arena, symbols,
                        graft_symbol_find(&rewriter->rules->ops,
                                          graft_symbol_text(&rewriter->graph->ops, symbols->count))))
            return NULL;
    return &rewriter->rules->uses[symbols->items[op]];
}

void graft_rewriter_drop_inferences(graft_rewriter *rewriter) {
    rewriter->inference_keys = (graft_tuples){0};
    rewriter->inferences.items = NULL;
    rewriter->inferences.count = rewriter->inferences.capacity = 0;
}

static void drop_findings(graft_rewriter *rewriter) {
    rewriter->demand_known = false;
    graft_rewriter_drop_inferences(rewriter);
}

graft_status graft_rewriter_enter(graft_rewriter *rewriter, uint32_t region, graft_error *err) {
    graft_arena_release(&rewriter->region_arena);
    rewriter->region = region;
    rewriter->region_traits = 0;
    drop_findings(rewriter);
    GRAFT_TRY(
        graft_order_region(rewriter->graph, region, NULL, 0, &rewriter->region_arena, &rewriter->order, err));
    for (uint32_t i = 0; i < rewriter->order.count; i++) {
        graft_site_of(rewriter, rewriter->order.items[i])->rank = i;
        rewriter->region_traits |= graft_node_at(rewriter->graph, rewriter->order.items[i])->traits;
    }
    return GRAFT_OK;
}

graft_status graft_rewriter_leave(graft_rewriter *rewriter, graft_error *err) {
    bool unsorted = rewriter->unsorted;
    rewriter->unsorted = false;
    return unsorted ? graft_region_sort(rewriter->graph, (graft_region_id){rewriter->region}, NULL, 0, err)
                    : GRAFT_OK;
}

static bool enqueue(graft_rewriter *rewriter, graft_u32_vec *queue, uint32_t id) {
    const graft_node *node = graft_node_at(rewriter->graph, id);
    graft_site *site = graft_site_of(rewriter, id);
    const graft_op_use *use = graft_rewriter_op_use(rewriter, id);
    if (!use || !use->roots.count || site->flags & GRAFT_SITE_QUEUED || !node->region || graft_is_rim(node))
        return use != NULL;
    site->flags |= GRAFT_SITE_QUEUED;
    return GRAFT_PUSH(&rewriter->region_arena, queue, id);
}

/* Queues a node, and those downstream whose patterns could reach it. It recurses no deeper than a pattern. A
 * wide node waits for the next sweep, or it would be tried again for each of its inputs. So do all nodes once
 * revisiting has cost as much as a sweep. */
static bool revisit(graft_rewriter *rewriter, worklist *work, uint32_t id, uint32_t depth) {
    const graft_graph *graph = rewriter->graph;
    work->revisits_left--;
    if (graft_site_of(rewriter, id)->stamp == rewriter->stamp ||
        graft_node_at(graph, id)->input_count > GRAFT_WIDE_NODE)
        return true;
    graft_site_of(rewriter, id)->stamp = rewriter->stamp;
    if (!enqueue(rewriter, &work->queue, id))
        return false;
    if (!depth || !graft_rewriter_op_use(rewriter, id)->inner)
        return true;
    for (uint32_t index = 0; index < graft_node_at(graph, id)->port_count; index++)
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, index)) {
            if (!work->revisits_left)
                return true;
            if (!revisit(rewriter, work, graph->edges.items[edge].to, depth - 1))
                return false;
        }
    return true;
}

static graft_status report_unsettled(const graft_rewriter *rewriter, graft_error *err) {
    const char *separator = "";
    graft_fail(err, GRAFT_ERR_LIMIT,
               "the rules do not settle; after %zu rewrites these still fire:", rewriter->rewrites);
    for (uint32_t i = 0; i < rewriter->rules->list.count; i++) {
        if (rewriter->last_fired[i] > rewriter->rewrites - rewriter->rewrites / 4 - 1) {
            graft_error_append(err, "%s %.*s", separator, GRAFT_FMT(rewriter->rules->list.items[i].name));
            separator = ",";
        }
    }
    return GRAFT_ERR_LIMIT;
}

static graft_status check_made(graft_match *match, uint32_t id) {
    const graft_graph *graph = match->graph;
    if (!match->rewriter->checks_nodes || !graft_node_at(graph, id)->region)
        return GRAFT_OK;
    graft_status status = graft_check_op(graph, id, match->err);
    if (graft_blame_node(graph, id, status, match->err) != GRAFT_OK)
        graft_error_prepend(match->err, "rule %.*s", GRAFT_FMT(match->rule->name));
    return status;
}

/* Going from readers to producers would take quadratic time along some chains: a no-op hands all of its
 * readers up to the next link, and each link may be rewritten once for every link above it. So the nodes that
 * show signs of this are put off. `reader` is one of the `reader_count` that the root had. */
static void put_off_climbers(graft_rewriter *rewriter, uint32_t root, graft_reader reader,
                             uint32_t reader_count) {
    const graft_graph *graph = rewriter->graph;
    if (graft_site_of(rewriter, root)->replacements >= MANY_REPLACEMENTS)
        graft_site_of(rewriter, root)->flags |= GRAFT_SITE_LATE;
    if (reader_count > GRAFT_WIDE_NODE && !graft_node_at(graph, root)->region)
        graft_site_of(rewriter, graft_node_input(graph, reader.node, reader.slot).node.raw)->flags |=
            GRAFT_SITE_LATE;
}

static graft_status fire(graft_match *match, uint32_t rule, worklist *work) {
    graft_error *err = match->err;
    graft_rewriter *rewriter = match->rewriter;
    const graft_graph *graph = match->graph;
    uint32_t root = match->nodes[0], first_added = graph->nodes.count;
    if (rewriter->rewrites == rewriter->max_rewrites) {
        rewriter->last_fired[rule] = rewriter->rewrites + 1;
        return report_unsettled(rewriter, err);
    }
    /* Readers first, since a root that is forwarded takes the way to them with it. */
    graft_u32_vec touched = {0};
    graft_reader reader = graft_first_reader(graph, graft_port_at(root, 0));
    for (uint32_t index = 0; index < graft_node_at(graph, root)->port_count; index++)
        GRAFT_EACH_READER (edge, graph, graft_port_at(root, index))
            GRAFT_NEED(GRAFT_PUSH(&match->scratch, &touched, graph->edges.items[edge].to));
    GRAFT_STEP(match,
               rewriter->apply ? rewriter->apply(rewriter->user, match) : graft_apply_replacement(match));
    rewriter->last_fired[rule] = ++rewriter->rewrites;
    rewriter->counts[rule]++;
    for (uint32_t id = first_added; rewriter->counts[rule] == 1 && id <= graph->nodes.count; id++)
        GRAFT_TRY(check_made(match, id < graph->nodes.count ? id : root));
    put_off_climbers(rewriter, root, reader, touched.count);
    rewriter->stamp++;
    work->revisits_left += REVISITS_PER_STEP;
    for (uint32_t id = first_added; id < graph->nodes.count; id++)
        GRAFT_NEED(enqueue(rewriter, &work->queue, id));
    GRAFT_NEED(enqueue(rewriter, &work->queue, root));
    for (uint32_t i = 0; i < touched.count && work->revisits_left; i++)
        GRAFT_NEED(revisit(rewriter, work, touched.items[i], rewriter->rules->depth));
    return GRAFT_OK;
}

/* Most tries would fail at the op of a producer, so those ops are gathered once for all rules. */
static bool find_feeders(graft_rewriter *rewriter, uint32_t id, uint64_t *feeders) {
    const graft_graph *graph = rewriter->graph;
    const graft_node *node = graft_node_at(graph, id);
    const graft_edge *edges = graft_edges_of(graph, node);
    for (uint32_t slot = 0; slot < node->input_count; slot++) {
        const graft_op_use *use = graft_rewriter_op_use(rewriter, edges[slot].from);
        if (!use)
            return false;
        *feeders |= graft_op_bit((uint32_t)(use - rewriter->rules->uses));
    }
    return true;
}

/* The queue is a stack with readers on top, so the late nodes come out with producers first. */
static bool take_next(graft_rewriter *rewriter, worklist *work, uint32_t *id) {
    while (work->queue.count) {
        *id = work->queue.items[--work->queue.count];
        if (!(graft_site_of(rewriter, *id)->flags & GRAFT_SITE_LATE))
            return true;
        if (!GRAFT_PUSH(&rewriter->region_arena, &work->late, *id))
            return false;
    }
    *id = work->late.items[--work->late.count];
    return true;
}

/* Readers come before producers, so the pattern that reaches furthest downstream gets the first chance. */
static graft_status sweep(graft_match *match) {
    graft_error *err = match->err;
    graft_rewriter *rewriter = match->rewriter;
    worklist work = {.revisits_left = (size_t)REVISITS_PER_STEP * rewriter->order.count};
    for (uint32_t i = 0; i < rewriter->order.count; i++)
        GRAFT_NEED(enqueue(rewriter, &work.queue, rewriter->order.items[i]));
    for (size_t done = 1; work.queue.count || work.late.count; done++) {
        uint32_t id;
        GRAFT_NEED(take_next(rewriter, &work, &id));
        graft_site_of(rewriter, id)->flags &= ~(uint32_t)GRAFT_SITE_QUEUED;
        if (work.queue.count > AHEAD)
            graft_prefetch_attrs(match->graph, work.queue.items[work.queue.count - AHEAD]);
        size_t total = done + work.queue.count + work.late.count;
        GRAFT_TRY(graft_check_progress_at(&match->graph->cancel, "nodes matched against rules", done - 1,
                                          total, err));
        if (rewriter->context && done % PROGRESS_STEP == 0)
            GRAFT_TRY(graft_pass_progress(rewriter->context, done, total, err));
        if (!graft_node_at(match->graph, id)->region)
            continue;
        const graft_op_use *use = graft_rewriter_op_use(rewriter, id);
        uint64_t feeders = 0;
        GRAFT_NEED(use && find_feeders(rewriter, id, &feeders));
        match->accepted = false;
        for (uint32_t i = 0; !match->accepted && i < use->roots.count; i++) {
            const graft_rule *rule = &rewriter->rules->list.items[use->roots.items[i]];
            if (rule->feeders && !(rule->feeders & feeders))
                continue;
            GRAFT_TRY(graft_match_rule(match, rule, id));
            if (match->accepted)
                GRAFT_TRY(fire(match, use->roots.items[i], &work));
        }
        graft_arena_release(&match->scratch);
    }
    return GRAFT_OK;
}

/* The worklist follows changes downstream. A last sweep finds the matches that opened up in other ways, as
 * when a node lost its second reader. */
graft_status graft_rewriter_settle(graft_rewriter *rewriter, graft_error *err) {
    for (;;) {
        size_t before = rewriter->rewrites;
        graft_match match;
        graft_match_init(&match, rewriter, err);
        graft_status status = sweep(&match);
        graft_arena_release(&match.scratch);
        if (status != GRAFT_OK || rewriter->rewrites == before)
            return status;
        GRAFT_NEED(graft_rewriter_tidy(rewriter));
        drop_findings(rewriter);
        if (rewriter->unsorted)
            GRAFT_TRY(graft_rewriter_enter(rewriter, rewriter->region, err));
    }
}
