/* Lowering a model: its rules, the order of the steps, and the check that no segment is added. */
#include "analysis/constants.h"
#include "passes/lower/lowerer.h"

/* A rule's name says what it is for; docs/lower.md lists the prefixes. */
static bool has_prefix(graft_string name, const char *prefix) {
    return graft_starts_with(name, graft_str(prefix));
}

static bool is_spelling(void *lowerer, graft_string name) {
    (void)lowerer;
    return has_prefix(name, "spell.");
}

static bool is_tidying(void *lowerer, graft_string name) {
    (void)lowerer;
    return has_prefix(name, "tidy.");
}

static bool is_allowed(void *lowerer, graft_string name) {
    return !((const graft_lowerer *)lowerer)->is_exact || has_prefix(name, "exact.");
}

static bool is_standard(void *lowerer, graft_string name) {
    return is_allowed(lowerer, name) && !is_spelling(lowerer, name) && !is_tidying(lowerer, name);
}

static graft_status read_rules(graft_lowerer *l, graft_error *err) {
    graft_rules_options reading = {sizeof reading, l->arena.allocator, .keep = is_allowed, .user = l};
    for (size_t i = 0; i < l->settings.options.backend_count; i++) {
        const graft_backend *backend = &l->settings.backends[i];
        l->own[i].owner = backend->name;
        graft_status status = backend->rewrites ? graft_rules_parse(graft_str(backend->rewrites), &reading,
                                                                    &l->own[i].rules, err)
                                                : GRAFT_OK;
        if (status != GRAFT_OK) {
            graft_error_prepend(err, "the rules of back end \"%s\"", backend->name);
            return status;
        }
    }
    reading.keep = NULL;
    GRAFT_TRY(graft_rules_parse(graft_graph_preset(l->graph, GRAFT_S("lower")), &reading, &l->preset, err));
    GRAFT_NEED((l->standard.rules = graft_select_rules(l->preset, is_standard, l, &l->arena)) &&
               (l->spellings.rules = graft_select_rules(l->preset, is_spelling, l, &l->arena)) &&
               (l->tidying.rules = graft_select_rules(l->preset, is_tidying, l, &l->arena)));
    return GRAFT_OK;
}

/* Plans are made without the options that cut or drop segments by their size, and nothing is compiled: those
 * would hide where the ops stand in the way. */
static graft_status read_settings(graft_lowerer *l, const graft_simplify_options *options, graft_error *err) {
    graft_partition_options given, *own = &l->planning;
    GRAFT_TRY(graft_read_options(&given, sizeof given, options->partition, err));
    *own = (graft_partition_options){sizeof *own,
                                     options->backend_count ? options->backends : given.backends,
                                     options->backend_count ? options->backend_count : given.backend_count,
                                     .strategy = given.strategy,
                                     .pins = given.pins,
                                     .pin_count = given.pin_count,
                                     .groups = given.groups,
                                     .group_count = given.group_count,
                                     .split_quantized = given.split_quantized};
    graft_backend *backends;
    GRAFT_REQUIRE_ITEMS(own->backends, own->backend_count);
    GRAFT_NEED(GRAFT_ALLOC(&l->arena, backends, own->backend_count));
    const char *next = (const char *)own->backends;
    for (size_t i = 0; i < own->backend_count; i++, next += own->backends->struct_size) {
        GRAFT_TRY(graft_read_options(&backends[i], sizeof *backends, next, err));
        backends[i].accepts = NULL;
        backends[i].cost = NULL;
        backends[i].max_activation_bytes = 0;
        own->strategy = backends[i].selector ? GRAFT_SELECTOR : own->strategy;
    }
    own->backends = backends;
    GRAFT_TRY(graft_read_settings(own, &l->arena, &l->settings, err));
    l->settings.shapes = &l->shapes;
    l->support = (graft_node_support){l->graph, &l->settings, &l->arena};
    return GRAFT_OK;
}

static bool is_for_lack_of_op(graft_reason reason) {
    return reason == GRAFT_REASON_UNSUPPORTED || reason == GRAFT_REASON_LIMIT ||
           reason == GRAFT_REASON_UNKNOWN_SHAPE || reason == GRAFT_REASON_UNKNOWN_OP ||
           reason == GRAFT_REASON_TRIVIAL;
}

static void read_plan(graft_lowerer *l, const graft_plan *plan) {
    const graft_segment *segment;
    const graft_left_out *outside;
    for (size_t i = 0; (segment = graft_plan_segment(plan, i)); i++) {
        uint32_t index = 0;
        while (strcmp(l->settings.backends[index].name, segment->backend) != 0)
            index++;
        for (size_t at = 0; at < segment->node_count; at++)
            l->sites[segment->nodes[at].raw] = (graft_lowering_site){1u << index, UINT32_MAX};
    }
    for (size_t i = 0; (outside = graft_plan_left_out(plan, i)); i++)
        l->sites[outside->node.raw].allowed = is_for_lack_of_op(outside->reason) ? UINT32_MAX : 0;
}

/* Asks the pins what they would leave of a node that every back end took. */
static graft_status obey_pins(graft_lowerer *l, graft_error *err) {
    graft_support support = {0};
    GRAFT_NEED(GRAFT_ALLOC(&l->arena, support.backends, l->site_count) &&
               GRAFT_ZEROED(&l->arena, support.reason, l->site_count));
    memset(support.backends, 0xff, l->site_count * sizeof *support.backends);
    GRAFT_TRY(graft_apply_pins_and_groups(l->graph, &l->settings, &l->arena, &support, err));
    /* The nodes that a rule adds would not be in the group of the one that they replace. */
    for (uint32_t id = 1; id < l->site_count; id++)
        l->sites[id].allowed &= support.group && support.group[id] ? 0 : support.backends[id];
    return GRAFT_OK;
}

static graft_status count_segments(graft_lowerer *l, bool reads_sites, size_t *count, graft_error *err) {
    graft_plan *plan;
    GRAFT_TRY(graft_plan_create(l->graph, &l->planning, &plan, err));
    *count = graft_plan_segment_count(plan);
    if (reads_sites)
        read_plan(l, plan);
    graft_plan_destroy(plan);
    return GRAFT_OK;
}

static void find_constants(graft_lowerer *l) {
    for (uint32_t i = 0; i < l->rewriter.order.count; i++) {
        uint32_t id = l->rewriter.order.items[i];
        const graft_node *node = graft_node_at(l->graph, id);
        bool reads_constants = node->input_count && !graft_is_rim(node);
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
            uint32_t from = graft_edges_of(l->graph, node)[slot].from;
            reads_constants &= !from || l->sites[from].is_constant;
        }
        l->sites[id].is_constant = graft_computes_constant(l->graph, &l->calls, id, reads_constants, 0);
    }
}

/* Several back ends are offered a node only if each would replace that node alone. */
static graft_status find_targets(graft_lowerer *l, uint32_t id, graft_error *err) {
    graft_lowering_site *site = &l->sites[id];
    for (l->target = 0; l->target < l->settings.options.backend_count; l->target++) {
        bool succeeded = false;
        if (site->allowed >> l->target & 1)
            GRAFT_TRY(graft_attempt_lowering(l, id, &succeeded, err));
        if (!succeeded || (site->targets && l->gone_count > 1))
            continue;
        site->targets |= 1u << l->target;
        for (uint32_t i = 0; l->gone_count > 1 && i < l->gone_count; i++) {
            l->sites[l->gone[i]].is_fused = i > 0;
            site->must_move |= l->sites[l->gone[i]].backend != 0;
        }
        if (l->gone_count > 1)
            break;
    }
    return GRAFT_OK;
}

/* A node that follows from constants, and that no back end takes, would need a stage of its own. */
static bool is_worth_trying(const graft_lowerer *l, uint32_t id) {
    const graft_lowering_site *site = &l->sites[id];
    uint32_t is_stored = graft_node_at(l->graph, id)->traits & (GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_IDENTITY);
    return !site->is_fused && !(site->is_constant && (site->backend || is_stored));
}

/* Readers come before producers, so that a pattern is fused before its parts are decomposed. */
static graft_status lower_region(graft_lowerer *l, graft_error *err) {
    const graft_u32_vec order = l->rewriter.order;
    bool is_whole, succeeded;
    find_constants(l);
    l->keeps_result = false;
    for (uint32_t i = order.count; i--;) {
        GRAFT_TRY(graft_check_progress_at(&l->graph->cancel, "nodes tried for lowering", order.count - 1 - i,
                                          order.count, err));
        if (is_worth_trying(l, order.items[i]))
            GRAFT_TRY(find_targets(l, order.items[i], err));
    }
    GRAFT_NEED(graft_choose_lowerings(l, order, l->only_joins, &l->rewriter.region_arena, &is_whole));
    l->is_whole |= is_whole;
    l->keeps_result = true;
    for (uint32_t i = order.count; i--;) {
        GRAFT_TRY(graft_check_progress_at(&l->graph->cancel, "nodes lowered or kept", order.count - 1 - i,
                                          order.count, err));
        for (l->target = 0; l->target < l->settings.options.backend_count; l->target++)
            if (l->sites[order.items[i]].chosen >> l->target & 1 &&
                graft_node_at(l->graph, order.items[i])->region)
                GRAFT_TRY(graft_attempt_lowering(l, order.items[i], &succeeded, err));
    }
    GRAFT_NEED(graft_rewriter_tidy(&l->rewriter));
    return GRAFT_OK;
}

static graft_status rewrite_taken_nodes(graft_lowerer *l, graft_rule_set *set, graft_error *err) {
    if (!graft_rules_count(set->rules))
        return GRAFT_OK;
    graft_use_rule_set(l, set);
    GRAFT_NEED(graft_rewriter_use(&l->rewriter, set->rules, 0));
    GRAFT_TRY(graft_rewriter_enter(&l->rewriter, l->rewriter.region, err));
    graft_status status = graft_rewriter_settle(&l->rewriter, err);
    if (status == GRAFT_ERR_LIMIT && set->owner)
        graft_error_prepend(err, "back end \"%s\"", set->owner);
    return status;
}

static graft_status rewrite_region(graft_lowerer *l, uint32_t region, graft_error *err) {
    uint32_t first_made = l->graph->nodes.count;
    GRAFT_TRY(graft_rewriter_enter(&l->rewriter, region, err));
    GRAFT_TRY(lower_region(l, err));
    for (l->target = 0; l->target < l->settings.options.backend_count; l->target++) {
        if (l->graph->nodes.count > first_made)
            GRAFT_TRY(rewrite_taken_nodes(l, &l->tidying, err));
        GRAFT_TRY(rewrite_taken_nodes(l, &l->own[l->target], err));
    }
    GRAFT_TRY(graft_rewriter_leave(&l->rewriter, err));
    return graft_shapes_accept_edits(&l->shapes, region, err);
}

static graft_status rewrite_regions(graft_lowerer *l, graft_error *err) {
    graft_rewriter *rewriter = &l->rewriter;
    const bool *in_segment;
    GRAFT_TRY(graft_rewriter_start(rewriter, l->graph, &l->arena, NULL, err));
    rewriter->shapes = &l->shapes;
    rewriter->splits_quantized = l->planning.split_quantized;
    rewriter->apply = graft_apply_if_taken;
    rewriter->user = l;
    l->current = NULL;
    graft_match_init(&l->match, rewriter, err);
    GRAFT_TRY(graft_shapes_update(&l->shapes, err));
    GRAFT_NEED(graft_evaluator_init(&l->evaluator, &l->shapes, !l->is_exact) &&
               (in_segment = graft_find_segment_regions(l->graph, &l->calls, &l->arena)));
    GRAFT_EACH_REGION (region, l->graph)
        if (!(graft_region_at(l->graph, region)->state & GRAFT_REGION_FROZEN) && !in_segment[region])
            GRAFT_TRY(rewrite_region(l, region, err));
    return GRAFT_OK;
}

/* Counting runs knows nothing of devices, branches or ports that a back end refuses, so the planner has the
 * last word. Sets *is_kept unless it finds more segments than before. */
static graft_status lower_and_check(graft_lowerer *l, bool *is_kept, graft_error *err) {
    size_t before, after = 0;
    l->site_count = l->graph->nodes.count;
    l->counts.count = 0;
    GRAFT_NEED(GRAFT_ZEROED(&l->arena, l->sites, l->site_count));
    GRAFT_TRY(count_segments(l, true, &before, err));
    if (l->planning.pin_count || l->planning.group_count)
        GRAFT_TRY(obey_pins(l, err));
    graft_transaction transaction = graft_begin_job(l->graph);
    graft_status status = rewrite_regions(l, err);
    graft_arena_release(&l->match.scratch);
    graft_rewriter_release(&l->rewriter);
    if (status == GRAFT_OK && l->counts.count)
        status = count_segments(l, false, &after, err);
    *is_kept = status == GRAFT_OK && after <= GRAFT_MAX(before, (size_t)l->is_whole);
    graft_graph_end(l->graph, transaction, *is_kept ? GRAFT_OK : GRAFT_ERR_UNSUPPORTED);
    return status;
}

static bool join_ops(graft_lowerer *l, graft_u32_vec ops, graft_string *list) {
    *list = GRAFT_S("");
    for (uint32_t i = 0; list->data && i < ops.count; i++) {
        graft_string op = graft_symbol_text(&l->graph->ops, ops.items[i]);
        *list = graft_string_format(&l->arena, "%s%s%.*s", list->data, i ? "," : "", GRAFT_FMT(op));
    }
    return list->data != NULL;
}

static graft_status lower(graft_lowerer *l, const graft_simplify_options *options, size_t *count,
                          graft_error *err) {
    bool is_kept;
    GRAFT_TRY(read_settings(l, options, err));
    GRAFT_TRY(read_rules(l, err));
    GRAFT_TRY(graft_call_graph_of(l->graph, &l->arena, &l->calls, err));
    GRAFT_TRY(lower_and_check(l, &is_kept, err));
    l->only_joins = true;
    if (!is_kept)
        GRAFT_TRY(lower_and_check(l, &is_kept, err));
    for (uint32_t i = 0; is_kept && i < l->counts.count; i++) {
        const graft_lowering_count *entry = &l->counts.items[i];
        graft_lowering lowering = {graft_symbol_text(&l->graph->ops, entry->op), entry->rule->name,
                                   l->settings.backends[entry->backend].name, entry->count};
        GRAFT_NEED(join_ops(l, entry->replaced, &lowering.replaced) &&
                   join_ops(l, entry->made, &lowering.made));
        *count += entry->count;
        if (options->lowered)
            options->lowered(options->user, &lowering);
        GRAFT_TRY(graft_check_cancel(&l->graph->cancel, err));
    }
    return GRAFT_OK;
}

static graft_status run(graft_graph *graph, const graft_simplify_options *given, size_t *count,
                        graft_error *err) {
    graft_simplify_options options;
    GRAFT_TRY(graft_read_options(&options, sizeof options, given, err));
    graft_lowerer *l = graft_new_owner(graph->arena.allocator, sizeof *l);
    GRAFT_NEED(l);
    l->graph = graph;
    l->is_exact = options.exact;
    l->evaluator.recipes.may_read_model = options.defer_weights;
    graft_shapes_init(&l->shapes, graph, true);
    graft_status status = lower(l, &options, count, err);
    graft_shapes_release(&l->shapes);
    graft_rules_destroy(l->preset);
    for (size_t i = 0; i < GRAFT_MAX_BACKENDS; i++)
        graft_rules_destroy(l->own[i].rules);
    graft_destroy_owner(l);
    return status;
}

graft_status graft_lower(graft_graph *graph, const graft_simplify_options *options, size_t *out_count,
                         graft_error *err) {
    size_t unused, *count = out_count ? out_count : &unused;
    *count = 0;
    GRAFT_RETURN_ATOMIC(graph, run(graph, options, count, err));
}
