/* Carrying out a checked plan, and the edits that the layout pass shares. */
#include "graph/dialect_flags.h"
#include "passes/rewrite/steps.h"
#include "passes/utils/plumbing.h"
#include "passes/utils/rewiring.h"

graft_status graft_rewriter_name(graft_rewriter *rewriter, graft_string stem, graft_arena *storage,
                                 graft_string *name, graft_error *err) {
    *name = graft_fresh_name(rewriter->graph, rewriter->region, stem, &rewriter->name_counter, storage);
    /* A body must not define a name that a region around it does. */
    while (name->data && graft_symbol_find(&rewriter->body_names, *name)) {
        graft_string numbered =
            graft_string_format(storage, "%.*s_%u", GRAFT_FMT(stem), ++rewriter->name_counter);
        GRAFT_NEED(numbered.data);
        *name =
            graft_fresh_name(rewriter->graph, rewriter->region, numbered, &rewriter->name_counter, storage);
    }
    uint32_t symbol;
    GRAFT_NEED(name->data && (graft_region_at(rewriter->graph, rewriter->region)->kind != GRAFT_REGION_BODY ||
                              graft_symbol_intern(rewriter->arena, &rewriter->body_names, *name, &symbol)));
    return GRAFT_OK;
}

static graft_status name_ports(graft_rewriter *rewriter, uint32_t id, graft_arena *scratch,
                               graft_error *err) {
    graft_graph *graph = rewriter->graph;
    for (uint32_t index = 0; index < graft_node_at(graph, id)->port_count; index++) {
        graft_port port = graft_port_at(id, index);
        graft_string name = graft_node_label(graph, port.node);
        if (graft_info_of(graph, port)->name.size)
            continue;
        name = graft_string_format(scratch, "%.*s_out%u", GRAFT_FMT(name), index);
        GRAFT_NEED(name.data);
        GRAFT_TRY(graft_rewriter_name(rewriter, name, scratch, &name, err));
        GRAFT_TRY(graft_port_rename(graph, port, name, err));
    }
    return GRAFT_OK;
}

graft_status graft_rewriter_adopt(graft_rewriter *rewriter, uint32_t id, uint32_t model, graft_error *err) {
    const graft_graph *graph = rewriter->graph;
    const graft_node *node = graft_node_at(graph, id);
    if (id != model) {
        rewriter->unsorted = true;

        GRAFT_NEED(GRAFT_PUSH(rewriter->arena, &rewriter->sites,
                              (graft_site){.rank = graft_site_of(rewriter, model)->rank}));
        GRAFT_NEED(!rewriter->demand_known ||
                   GRAFT_PUSH(rewriter->arena, &rewriter->demand, rewriter->demand.items[model]));
    }

    if (node->traits & GRAFT_TRAIT_UNKNOWN && graft_calls_need_types(graph) &&
        graft_region_at(graph, rewriter->region)->kind == GRAFT_REGION_FUNCTION)
        return GRAFT_FAIL_AT(
            graph, id, GRAFT_ERR_UNSUPPORTED,
            "a function can only hold ops with a definition; load the model with one for this op");
    return graft_names_nodes(graph) ? GRAFT_OK : name_ports(rewriter, id, &rewriter->region_arena, err);
}

graft_status graft_rewriter_add(graft_rewriter *rewriter, graft_node_spec spec, uint32_t model,
                                graft_arena *scratch, uint32_t *node, graft_error *err) {
    GRAFT_TRY(graft_rewriter_name(rewriter, spec.name, scratch, &spec.name, err));
    if (!spec.device.size)
        spec.device = graft_node_device(rewriter->graph, graft_node_id_of(model));
    GRAFT_TRY(graft_add_node(rewriter->graph, rewriter->region, 0, &spec, 0, node, err));
    return graft_rewriter_adopt(rewriter, *node, model, err);
}

graft_status graft_rewriter_stub(const graft_rewriter *rewriter, graft_node_spec *spec, graft_arena *scratch,
                                 graft_error *err) {
    const graft_graph *graph = rewriter->graph;
    spec->output_count = spec->input_count;
    return graph->dialect.make_node(graph->dialect_state, graph, &(graft_node_request){GRAFT_ROLE_FORWARD},
                                    scratch, spec, err);
}

/* Searches the node's inputs and the source's readers at once, so that it costs the shorter list. */
static bool reads_from(const graft_graph *graph, const graft_node *node, uint32_t source) {
    uint32_t slot = 0;
    for (uint32_t index = 0; index < graft_node_at(graph, source)->port_count; index++) {
        GRAFT_EACH_READER (edge, graph, graft_port_at(source, index)) {
            if (slot == node->input_count)
                return false;
            if (edge - node->first_edge < node->input_count ||
                graft_edges_of(graph, node)[slot++].from == source)
                return true;
        }
    }
    return false;
}

static bool data_implies(const graft_rewriter *rewriter, uint32_t id, uint32_t source) {
    const graft_graph *graph = rewriter->graph;
    const graft_node *node = graft_node_at(graph, id);
    bool counts = !graft_is_rim(node) &&
                  !(graft_ordering_traits(node) & (GRAFT_TRAIT_MERGE | GRAFT_TRAIT_CALL)) &&
                  !graft_is_rim(graft_node_at(graph, source)) &&
                  !(graft_site_of(rewriter, source)->flags & GRAFT_SITE_FED);
    return counts && reads_from(graph, node, source);
}

bool graft_rewriter_wait(graft_rewriter *rewriter, uint32_t node, graft_source source) {
    return data_implies(rewriter, node, source.from) || graft_wait_for(rewriter->graph, node, source);
}

bool graft_rewriter_drop(graft_rewriter *rewriter, uint32_t id) {
    const graft_node *node = graft_node_at(rewriter->graph, id);
    return !node->region || node->traits & (GRAFT_TRAIT_HELD | GRAFT_TRAIT_INPUT) ||
           graft_site_of(rewriter, id)->flags & (GRAFT_SITE_FED | GRAFT_SITE_FETCHED | GRAFT_SITE_ANCHOR) ||
           graft_node_is_used(rewriter->graph, id) || graft_erase_node(rewriter->graph, id);
}

/* Planned nodes are added in order, so their ids run on from `first_added`. Returns whether any port is an
 * output of the replacement itself. */
static bool resolve(const graft_match *match, graft_port *ports, size_t count, uint32_t first_added) {
    bool within = false;
    for (size_t i = 0; i < count; i++) {
        within |= ports[i].node.raw & GRAFT_PLANNED || ports[i].node.raw == match->nodes[0];
        if (ports[i].node.raw & GRAFT_PLANNED)
            ports[i].node.raw = first_added + (ports[i].node.raw & ~GRAFT_PLANNED);
    }
    return within;
}

static bool colocate(graft_match *match, graft_node_spec *spec) {
    const graft_attr *colocation = &match->plan.colocation;
    graft_attr *attrs;
    for (size_t i = 0; colocation->count && i < spec->attr_count; i++)
        if (graft_string_equal(spec->attrs[i].name, colocation->name))
            return true;
    if (!colocation->count || !GRAFT_ALLOC(&match->scratch, attrs, spec->attr_count + 1))
        return !colocation->count;
    for (size_t i = 0; i < spec->attr_count; i++)
        attrs[i] = spec->attrs[i];
    attrs[spec->attr_count++] = *colocation;
    spec->attrs = attrs;
    return true;
}

/* For a node that reads nothing else of the replacement; the others wait through it. */
static bool take_controls(graft_match *match, uint32_t id) {
    const graft_replacement *plan = &match->plan;
    for (uint32_t i = 0; i < plan->controls.count; i++)
        if (!data_implies(match->rewriter, id, plan->controls.items[i].from) &&
            !graft_append_input(match->graph, id, plan->controls.items[i]))
            return false;
    if (plan->controls.count > 1 && !graft_tidy_controls(match->graph, id))
        return false;
    if (graft_edge_count(graft_node_at(match->graph, id)) ||
        !(match->rewriter->region_traits & GRAFT_TRAIT_ENTER))
        return true;
    /* With no edge at all, it would run outside the loop that its readers are in. A constant is the best
     * thing to wait for: a runtime may fuse any other input with a reader, which would make a cycle. */
    uint32_t anchor = 0;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        uint32_t source = plan->inputs.items[i].node.raw;
        const graft_node *node = graft_node_at(match->graph, source);
        if (!graft_is_rim(node) && !(graft_site_of(match->rewriter, source)->flags & GRAFT_SITE_FED) &&
            (!anchor || node->traits & GRAFT_TRAIT_CONSTANT))
            anchor = source;
    }
    return !anchor || graft_wait_for(match->graph, id, graft_control_source(anchor));
}

static graft_status add_planned(graft_match *match, graft_node_spec spec, uint32_t first_added) {
    graft_error *err = match->err;
    uint32_t id, root = match->nodes[0];
    bool within = resolve(match, (graft_port *)spec.inputs, spec.input_count, first_added);
    spec.name = graft_string_format(&match->scratch, "%.*s/%.*s",
                                    GRAFT_FMT(graft_node_label(match->graph, graft_node_id_of(root))),
                                    GRAFT_FMT(spec.name));
    GRAFT_NEED(spec.name.data && colocate(match, &spec));
    GRAFT_TRY(graft_rewriter_add(match->rewriter, spec, root, &match->scratch, &id, err));
    GRAFT_NEED(within || take_controls(match, id));
    return GRAFT_OK;
}

/* graft_node_replace, with what an earlier rewrite made from the same attributes. */
static graft_status replace_as_before(graft_rewriter *rewriter, uint32_t id, const graft_node_spec *spec,
                                      graft_memo memo, graft_error *err) {
    graft_graph *graph = rewriter->graph;
    GRAFT_NEED(graft_resize_inputs(graph, id, (uint32_t)spec->input_count, 0));
    GRAFT_TRY(graft_connect_inputs(graph, id, spec->inputs, spec->input_count, err));
    graft_node *node = graft_write_node(graph, id, GRAFT_EDITED_FIELDS | GRAFT_EDITED_INPUTS);
    GRAFT_NEED(node);
    node->op = memo.op;
    node->device = memo.device;
    node->extra = memo.extra;
    node->source = NULL;
    node->source_size = node->source_mark = 0;
    GRAFT_NEED(node->port_count >= spec->output_count ||
               graft_resize_ports(graph, id, (uint32_t)spec->output_count));
    return graft_describe_node(graph, id, err);
}

static graft_status replace(graft_match *match, uint32_t id, graft_node_spec spec, uint32_t outputs,
                            bool within) {
    graft_error *err = match->err;
    graft_graph *graph = match->graph;
    uint32_t old_outputs = graft_node_at(graph, id)->port_count;
    spec.name = (graft_string){0};
    if (!spec.device.size)
        spec.device = graft_node_device(graph, graft_node_id_of(id));
    GRAFT_NEED(colocate(match, &spec) && (old_outputs <= outputs || graft_resize_ports(graph, id, outputs)));
    graft_memo *memo =
        id == match->nodes[0] && match->plan.root_is_shared ? graft_memo_of(match, match->memo) : NULL;
    GRAFT_TRY(memo && memo->op ? replace_as_before(match->rewriter, id, &spec, *memo, err)
                               : graft_node_replace(graph, graft_node_id_of(id), &spec, err));
    const graft_node *node = graft_node_at(graph, id);
    if (memo)
        *memo = (graft_memo){.passes = true, .op = node->op, .device = node->device, .extra = node->extra};
    graft_site_of(match->rewriter, id)->attr_key = 0;
    if (node->port_count < GRAFT_MIN(outputs, old_outputs))
        return graft_fail(err, GRAFT_ERR_INVALID, "%.*s has fewer outputs than the %u that the rule says",
                          GRAFT_FMT(spec.op), outputs);
    GRAFT_NEED(within || take_controls(match, id));
    return GRAFT_OK;
}

/* The node's users go to a barrier after its targets, which leaves its stub only the name to hold. */
static graft_status tie_targets(graft_match *match, const graft_forward *forward, bool within) {
    graft_error *err = match->err;
    graft_rewriter *rewriter = match->rewriter;
    graft_graph *graph = match->graph;
    uint32_t join, added = graph->nodes.count;
    GRAFT_TRY(graft_add_barrier(graph, rewriter->region,
                                graft_node_label(graph, graft_node_id_of(forward->node)), forward->targets,
                                forward->count, &rewriter->name_counter, &match->scratch, &join, err));
    for (; added < graph->nodes.count; added++)
        GRAFT_TRY(graft_rewriter_adopt(rewriter, added, forward->node, err));
    for (uint32_t i = 0; i < GRAFT_MIN(forward->count, graft_node_at(graph, forward->node)->port_count); i++)
        GRAFT_TRY(graft_port_replace_uses(graph, graft_port_at(forward->node, i), forward->targets[i], err));
    GRAFT_NEED((within || take_controls(match, join)) &&
               graft_hand_over_waiters(graph, forward->node, join, rewriter->arena, &rewriter->untidy));
    return GRAFT_OK;
}

static graft_status forward(graft_match *match, const graft_forward *forward, uint32_t first_added) {
    graft_error *err = match->err;
    graft_graph *graph = match->graph;
    bool within = true;
    for (uint32_t i = 0; i < forward->count; i++) {
        graft_port *target = &forward->targets[i], old = graft_port_at(forward->node, i);
        within &= resolve(match, target, 1, first_added);
        GRAFT_TRY(graft_admit_source(graph, match->rewriter->region, *target, err));
        if (!graft_port_type(graph, *target))
            GRAFT_TRY(graft_port_set_type(graph, *target, graft_port_type(graph, old), err));
        if (!forward->needs_stub && i < graft_node_at(graph, forward->node)->port_count)
            GRAFT_TRY(graft_port_replace_uses(graph, old, *target, err));
    }
    if (!forward->needs_stub) {
        GRAFT_NEED(graft_erase_node(graph, forward->node));
        return GRAFT_OK;
    }
    bool is_tied = forward->count > 1 && graft_runs_on_demand(graph);
    if (is_tied)
        GRAFT_TRY(tie_targets(match, forward, within));
    graft_node_spec spec = {sizeof spec, .inputs = forward->targets, .input_count = forward->count};
    GRAFT_TRY(graft_rewriter_stub(match->rewriter, &spec, &match->scratch, err));
    GRAFT_TRY(replace(match, forward->node, spec, forward->count, is_tied || (within && forward->count)));
    GRAFT_NEED(!is_tied || graft_rewriter_drop(match->rewriter, forward->node));
    return GRAFT_OK;
}

/* One node may wait for thousands of matches, so its repeats and gaps are closed up once, afterwards. */
static bool move_waiters(graft_match *match, uint32_t id) {
    graft_rewriter *rewriter = match->rewriter;
    uint32_t root = match->nodes[0];
    GRAFT_EACH_WAITER (edge, match->graph, id) {
        uint32_t waiter = match->graph->edges.items[edge].to;
        bool implied = data_implies(rewriter, waiter, root);
        graft_site *site = graft_site_of(rewriter, waiter);
        if (!graft_write_edge(match->graph, edge, implied ? 0 : root, implied ? 0 : GRAFT_CONTROL_BIT) ||
            !(site->flags & GRAFT_SITE_UNTIDY || GRAFT_PUSH(rewriter->arena, &rewriter->untidy, waiter)))
            return false;
        site->flags |= GRAFT_SITE_UNTIDY;
    }
    return true;
}

bool graft_rewriter_tidy(graft_rewriter *rewriter) {
    while (rewriter->untidy.count) {
        uint32_t id = rewriter->untidy.items[--rewriter->untidy.count];
        graft_site_of(rewriter, id)->flags &= ~(uint32_t)GRAFT_SITE_UNTIDY;
        if (graft_node_at(rewriter->graph, id)->region && !graft_tidy_controls(rewriter->graph, id))
            return false;
    }
    return true;
}

/* Takes out the matched nodes that nothing stands for. */
static graft_status clear_away(graft_match *match) {
    graft_error *err = match->err;
    const graft_replacement *plan = &match->plan;
    /* The root's data edges stay for now, since it often keeps some. */
    GRAFT_NEED(graft_resize_inputs(match->graph, match->nodes[0],
                                   graft_node_at(match->graph, match->nodes[0])->input_count, 0));
    for (uint32_t i = 1; i < match->rule->nodes.count; i++)
        GRAFT_NEED(!(plan->gone >> i & 1) || graft_resize_inputs(match->graph, match->nodes[i], 0, 0));
    for (uint32_t i = 1; i < match->rule->nodes.count; i++) {
        if (!(plan->gone >> i & 1))
            continue;
        GRAFT_NEED(move_waiters(match, match->nodes[i]));
        GRAFT_NEED(graft_forward_of(match, match->nodes[i]) ||
                   graft_erase_node(match->graph, match->nodes[i]));
    }
    return GRAFT_OK;
}

/* After a join, the replacement may read nodes that ranked above its readers. */
static bool restore_ranks(graft_match *match, uint32_t first_added) {
    graft_rewriter *rewriter = match->rewriter;
    const graft_replacement *plan = &match->plan;
    uint32_t rank = graft_site_of(rewriter, match->nodes[0])->rank;
    for (uint32_t i = 0; i < plan->inputs.count; i++)
        rank = GRAFT_MAX(rank, graft_site_of(rewriter, plan->inputs.items[i].node.raw)->rank);
    for (uint32_t i = 0; i < plan->controls.count; i++)
        rank = GRAFT_MAX(rank, graft_site_of(rewriter, plan->controls.items[i].from)->rank);
    rewriter->unsorted = true;
    bool allocated = graft_raise_rank(rewriter, match->nodes[0], rank);
    for (uint32_t id = first_added; allocated && id < match->graph->nodes.count; id++)
        allocated = graft_raise_rank(rewriter, id, rank);
    for (const graft_forward *forward = plan->forwards.items;
         plan->forwards.count && forward < plan->forwards.items + plan->forwards.count; forward++) {
        allocated = allocated && graft_raise_rank(rewriter, forward->node, rank);
        for (uint32_t i = 0; allocated && i < forward->count; i++)
            allocated = graft_raise_rank(rewriter, forward->targets[i].node.raw, 0);
    }
    return allocated;
}

/* A bit for each matched node that is an output only because nothing uses it. */
static uint32_t find_sinks(const graft_match *match) {
    uint32_t sinks = 0;
    for (uint32_t i = 0; !match->rewriter->interface.signature_count && i < match->rule->nodes.count; i++)
        if (graft_site_of(match->rewriter, match->nodes[i])->flags & GRAFT_SITE_FETCHED &&
            !graft_node_is_used(match->graph, match->nodes[i]))
            sinks |= 1u << i;
    return sinks;
}

static graft_status keep_a_sink(graft_match *match, uint32_t id) {
    graft_rewriter *rewriter = match->rewriter;
    uint32_t sink;
    GRAFT_TRY(graft_keep_a_sink(match->graph, id, graft_site_of(rewriter, id)->fetched_ports,
                                &rewriter->name_counter, &match->scratch, &sink, match->err));
    if (!sink)
        return GRAFT_OK;
    GRAFT_TRY(graft_rewriter_adopt(rewriter, sink, id, match->err));
    graft_site *old = graft_site_of(rewriter, id), *site = graft_site_of(rewriter, sink);
    site->flags |= GRAFT_SITE_FETCHED;
    site->fetched_ports = old->fetched_ports;
    old->flags &= ~(uint32_t)GRAFT_SITE_FETCHED;
    old->fetched_ports = 0;
    return GRAFT_OK;
}

/* So that a pin on a module still holds for what its nodes have become. */
static graft_status hand_on_scopes(graft_match *match, uint32_t first_added, const graft_string *scopes,
                                   size_t count) {
    graft_graph *graph = match->graph;
    for (uint32_t id = first_added; id <= graph->nodes.count; id++) {
        graft_node_id node = {id < graph->nodes.count ? id : match->nodes[0]};
        if (graft_node_exists(graph, node))
            GRAFT_TRY(
                graph->dialect.set_scopes(graph->dialect_state, graph, node, scopes, count, match->err));
    }
    return GRAFT_OK;
}

static graft_status apply(graft_match *match) {
    graft_error *err = match->err;
    graft_graph *graph = match->graph;
    const graft_replacement *plan = &match->plan;
    uint32_t root = match->nodes[0], first_added = graph->nodes.count, sinks = find_sinks(match);
    graft_site_of(match->rewriter, root)->replacements++;
    const graft_string *scopes = NULL;
    size_t scope_count = 0;
    if (graph->dialect.scopes && graph->dialect.set_scopes)
        GRAFT_TRY(graph->dialect.scopes(graph->dialect_state, graph, graft_node_id_of(root), &match->scratch,
                                        &scopes, &scope_count, err));
    GRAFT_TRY(clear_away(match));
    for (uint32_t i = 0; i < plan->added.count; i++)
        GRAFT_TRY(add_planned(match, plan->added.items[i], first_added));
    if (plan->root.op.size)
        GRAFT_TRY(
            replace(match, root, plan->root, match->rule->nodes.items[0].output_count,
                    resolve(match, (graft_port *)plan->root.inputs, plan->root.input_count, first_added)));
    for (uint32_t i = 0; i < plan->forwards.count; i++)
        GRAFT_TRY(forward(match, &plan->forwards.items[i], first_added));
    if (plan->root.op.size)
        GRAFT_TRY(graft_rewriter_adopt(match->rewriter, root, root, err));
    for (uint32_t i = 0; i < plan->settings.count; i++) {
        graft_site_of(match->rewriter, plan->settings.items[i].node)->attr_key = 0;
        GRAFT_TRY(graft_node_set_attr(graph, graft_node_id_of(plan->settings.items[i].node),
                                      &plan->settings.items[i].attr, err));
    }
    for (uint32_t i = 0; i < plan->constants.count; i++)
        GRAFT_NEED(graft_rewriter_drop(match->rewriter, plan->constants.items[i]));
    for (uint32_t i = 0; sinks && i < match->rule->nodes.count; i++)
        GRAFT_TRY(sinks >> i & 1 ? keep_a_sink(match, match->nodes[i]) : GRAFT_OK);
    GRAFT_NEED(!plan->joins || restore_ranks(match, first_added));
    return scope_count ? hand_on_scopes(match, first_added, scopes, scope_count) : GRAFT_OK;
}

graft_status graft_apply_replacement(graft_match *match) {
    graft_status status = apply(match);
    if (status != GRAFT_OK)
        graft_error_prepend(match->err, "rule %.*s", GRAFT_FMT(match->rule->name));
    return status;
}
