/* The rewriter's guarantees: what every plan must pass, whatever its rule says. */
#include "graph/dialect_flags.h"
#include "passes/rewrite/steps.h"
#include "passes/utils/rewiring.h"

static const struct {
    uint32_t traits;
    const char *reason;
} untouchable[] = {
    {GRAFT_TRAIT_INPUT, "is an input"},
    {GRAFT_TRAIT_HELD | GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_ABSENT, "is held by the model file"},
    {GRAFT_TRAIT_MARKED, "is a call or a stub that graft made"},
    {GRAFT_FLOW_TRAITS, "is control flow"},
    {GRAFT_TRAIT_STATEFUL | GRAFT_TRAIT_BLOCKING | GRAFT_TRAIT_RANDOM, "has state or an effect"},
    {GRAFT_TRAIT_UNKNOWN, "has an unknown op, which the pattern does not name"},
    {GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY, "runs other nodes"},
};

static bool note_inputs(graft_match *match, const graft_port *ports, size_t count, uint32_t except) {
    for (size_t i = 0; i < count; i++)
        if (ports[i].node.raw && ports[i].node.raw != except && !(ports[i].node.raw & GRAFT_PLANNED) &&
            !GRAFT_PUSH(&match->scratch, &match->plan.inputs, ports[i]))
            return false;
    return true;
}

static bool find_inputs(graft_match *match) {
    const graft_replacement *plan = &match->plan;
    bool noted = note_inputs(match, plan->root.inputs, plan->root.input_count, 0);
    for (uint32_t i = 0; noted && i < plan->added.count; i++)
        noted = note_inputs(match, plan->added.items[i].inputs, plan->added.items[i].input_count, 0);
    for (uint32_t i = 0; noted && i < plan->forwards.count; i++)
        noted = note_inputs(match, plan->forwards.items[i].targets, plan->forwards.items[i].count,
                            plan->root.op.size ? match->nodes[0] : 0);
    return noted;
}

static bool is_needed_outside(const graft_match *match, uint32_t id) {
    for (uint32_t index = 0; index < graft_node_at(match->graph, id)->port_count; index++)
        GRAFT_EACH_READER (edge, match->graph, graft_port_at(id, index))
            if (graft_matched_index(match, match->graph->edges.items[edge].to) == match->rule->nodes.count)
                return true;
    return graft_site_of(match->rewriter, id)->flags & GRAFT_SITE_FETCHED;
}

/* A matched node stays if the plan reads it, directly or through other matched nodes. So do constants, and
 * shared nodes that others need. */
static graft_status find_gone(graft_match *match) {
    const graft_graph *graph = match->graph;
    uint32_t count = match->rule->nodes.count;
    uint64_t stays = 0, followed = UINT64_C(1) << count;
    for (uint32_t i = 0; i < match->plan.inputs.count; i++)
        stays |= UINT64_C(1) << graft_matched_index(match, match->plan.inputs.items[i].node.raw);
    for (uint32_t i = 1; i < count; i++)
        if ((graft_node_at(graph, match->nodes[i])->traits & GRAFT_TRAIT_CONSTANT ||
             (match->rule->nodes.items[i].shared && is_needed_outside(match, match->nodes[i]))) &&
            !graft_forward_of(match, match->nodes[i]))
            stays |= UINT64_C(1) << i;
    for (uint32_t i = 0; stays & ~followed; i = (i + 1) % count) {
        if (!((stays & ~followed) >> i & 1))
            continue;
        const graft_node *node = graft_node_at(graph, match->nodes[i]);
        if (i == 0 || graft_forward_of(match, match->nodes[i]))
            return graft_decline(match, match->nodes[i], "would be read by its own replacement");
        followed |= UINT64_C(1) << i;
        for (uint32_t slot = 0; slot < node->input_count; slot++)
            stays |= UINT64_C(1) << graft_matched_index(match, graft_edges_of(graph, node)[slot].from);
    }
    match->plan.gone = (uint32_t)(~stays & ((UINT64_C(1) << count) - 1));
    return GRAFT_OK;
}

static graft_status check_placement(graft_match *match, uint32_t index) {
    const graft_rewriter *rewriter = match->rewriter;
    uint32_t id = match->nodes[index];
    const graft_node *node = graft_node_at(match->graph, id);
    graft_attr colocation = {0};
    if (rewriter->colocation.size && node->traits >= GRAFT_TRAIT_DIALECT)
        GRAFT_TRY(graft_own_attr(match->graph, node, rewriter->colocation, &match->scratch, &colocation,
                                 match->err));
    if (index == 0) {
        match->plan.colocation = colocation;
        return graft_is_on(rewriter, id, rewriter->device)
                   ? GRAFT_OK
                   : graft_decline(match, id, "is on another kind of device");
    }
    if (node->device != graft_node_at(match->graph, match->nodes[0])->device)
        return graft_decline(match, id, "is on another device than the root");
    if (rewriter->colocated_devices.list.count > 1 && (colocation.count || match->plan.colocation.count) &&
        !graft_attr_equal(&colocation, &match->plan.colocation))
        return graft_decline(match, id, "is not colocated as the root is");
    return GRAFT_OK;
}

static graft_status check_kind(graft_match *match, uint32_t index) {
    const graft_graph *graph = match->graph;
    uint32_t id = match->nodes[index];
    const graft_node *node = graft_node_at(graph, id);
    uint32_t traits = node->traits;
    /* Naming an op that the dialect does not know is the rule's word that it is pure. */
    if (traits & GRAFT_TRAIT_UNKNOWN && match->rule->nodes.items[index].ops.count)
        traits &= ~(uint32_t)(GRAFT_TRAIT_UNKNOWN | GRAFT_TRAIT_CALL);
    if (match->rule->nodes.items[index].deterministic)
        traits &= ~(uint32_t)GRAFT_TRAIT_RANDOM;
    /* A rule may name an identity that is a fence by its op, but it cannot know of a node's own notes. */
    if (traits & GRAFT_TRAIT_FENCE && (traits & GRAFT_TRAIT_IMMOVABLE || !(traits & GRAFT_TRAIT_IDENTITY)))
        return graft_decline(match, id,
                             "has a gradient or another instruction of its own, which would be lost");
    for (size_t i = 0; i < GRAFT_COUNT(untouchable); i++)
        if (traits & untouchable[i].traits)
            return graft_decline(match, id, "%s", untouchable[i].reason);
    if (graft_reads_ref(graph, node))
        return graft_decline(match, id, "reads a reference, whose value depends on when it is read");
    return GRAFT_OK;
}

static bool is_waited_for(const graft_match *match, uint32_t node) {
    GRAFT_EACH_WAITER (edge, match->graph, node)
        if (!graft_is_gone(match, match->graph->edges.items[edge].to))
            return true;
    return false;
}

/* Only the first `kept` outputs have something to stand for them. */
static graft_status check_outputs(graft_match *match, uint32_t id, uint32_t kept, bool keeps_name) {
    const graft_graph *graph = match->graph;
    const graft_site *site = graft_site_of(match->rewriter, id);
    if (site->flags & GRAFT_SITE_FETCHED && (!keeps_name || site->fetched_ports > kept))
        return graft_decline(match, id, "has an output that callers can fetch, which would be lost");
    if (site->flags & GRAFT_SITE_ANCHOR && !keeps_name)
        return graft_decline(match, id, "has another node colocated with it");
    for (uint32_t index = kept; index < graft_node_at(graph, id)->port_count; index++) {
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, index)) {
            uint32_t reader = graph->edges.items[edge].to;
            if (graft_is_gone(match, reader))
                continue;
            if (graft_is_rim(graft_node_at(graph, reader)))
                return graft_decline(match, id, "has an output that the region returns, which would be lost");
            return graft_decline(match, id, "has output %u read by \"%.*s\", outside the match", index,
                                 GRAFT_FMT(graft_node_label(graph, graft_node_id_of(reader))));
        }
    }
    return GRAFT_OK;
}

static bool carry_controls(graft_match *match, const graft_node *node) {
    for (uint32_t slot = node->input_count; slot < graft_edge_count(node); slot++) {
        const graft_edge *edge = &graft_edges_of(match->graph, node)[slot];
        if (edge->from && !graft_is_gone(match, edge->from) &&
            !GRAFT_PUSH(&match->scratch, &match->plan.controls, (graft_source){edge->from, edge->port}))
            return false;
    }
    return true;
}

/* Inputs are mostly read in their old order, so the search goes on from the last find. */
static bool plan_reads(const graft_replacement *plan, graft_port port, uint32_t *cursor) {
    for (uint32_t tried = 0; tried < plan->inputs.count; tried++, ++*cursor) {
        *cursor = *cursor < plan->inputs.count ? *cursor : 0;
        if (graft_port_equal(plan->inputs.items[*cursor], port))
            return true;
    }
    return false;
}

static bool is_read_by_staying_node(const graft_match *match, graft_port port) {
    for (uint32_t i = 1; i < match->rule->nodes.count; i++) {
        const graft_node *node = graft_node_at(match->graph, match->nodes[i]);
        bool needs_all =
            !(match->plan.gone >> i & 1) && !(node->traits & (GRAFT_FLOW_TRAITS | GRAFT_TRAIT_CALL));
        for (uint32_t slot = 0; needs_all && slot < node->input_count; slot++)
            if (graft_port_equal(graft_edge_source(&graft_edges_of(match->graph, node)[slot]), port))
                return true;
    }
    return false;
}

/* An input that the replacement does without still decides whether it is live, and what runs before it. */
static graft_status carry_dropped_inputs(graft_match *match, const graft_node *node) {
    graft_error *err = match->err;
    graft_replacement *plan = &match->plan;
    for (uint32_t slot = 0, cursor = 0; slot < node->input_count; slot++) {
        const graft_edge *edge = &graft_edges_of(match->graph, node)[slot];
        const graft_node *source = graft_node_at(match->graph, edge->from);
        if (!edge->from || plan_reads(plan, graft_edge_source(edge), &cursor) ||
            graft_is_gone(match, edge->from) || is_read_by_staying_node(match, graft_edge_source(edge)) ||
            graft_site_of(match->rewriter, edge->from)->flags & GRAFT_SITE_FED)
            continue;
        if (source->traits & GRAFT_TRAIT_CONSTANT)
            GRAFT_NEED(carry_controls(match, source) &&
                       GRAFT_PUSH(&match->scratch, &plan->constants, edge->from));
        else if (source->traits & GRAFT_TRAIT_SWITCH)
            return graft_decline(match, edge->from, "picks a branch, which the replacement would leave");
        else if (graft_runs_on_demand(match->graph))
            GRAFT_NEED(GRAFT_PUSH(&match->scratch, &plan->controls,
                                  graft_control_after(match->graph, graft_edge_source(edge))));
    }
    return GRAFT_OK;
}

static bool name_is_visible(const graft_match *match, uint32_t id) {
    return graft_site_of(match->rewriter, id)->flags & (GRAFT_SITE_FETCHED | GRAFT_SITE_ANCHOR) ||
           (!graft_names_nodes(match->graph) && graft_is_result(match->graph, id));
}

/* Where each value has its own name, a format need not have an identity of several. */
static bool has_stub_for(const graft_match *match, const graft_forward *forward) {
    return forward->count == 1 || (graft_names_nodes(match->graph) || graft_runs_on_demand(match->graph));
}

/* A forwarded node stays as a stub if its name or its control edges need a node to hold them. */
static graft_status check_forward(graft_match *match, graft_forward *forward, bool has_waiters) {
    const graft_replacement *plan = &match->plan;
    bool is_root = forward->node == match->nodes[0];
    forward->needs_stub = name_is_visible(match, forward->node) || (is_root && has_waiters);
    for (uint32_t i = 0; i < forward->count; i++) {
        uint32_t target = forward->targets[i].node.raw;
        forward->needs_stub |= plan->controls.count && !(target & GRAFT_PLANNED) && target != match->nodes[0];
        forward->needs_stub |= !(target & GRAFT_PLANNED) &&
                               graft_hides_switch(match->graph, graft_port_at(forward->node, i), target);
        /* Each output depended on all inputs, so they are tied together again. Copies of one replacement all
         * read the same ones. */
        forward->needs_stub |= graft_runs_on_demand(match->graph) && !match->rule->is_per_output &&
                               target != forward->targets[0].node.raw;
    }
    if (!forward->needs_stub)
        return GRAFT_OK;
    bool is_stub =
        graft_node_at(match->graph, forward->node)->traits & (GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_NO_OP);
    bool typed = true;
    for (uint32_t i = 0; graft_calls_need_types(match->graph) && i < forward->count; i++)
        typed &= graft_port_type(match->graph, graft_port_at(forward->node, i)) != GRAFT_TYPE_UNKNOWN;
    if (!match->graph->dialect.make_node || !typed || !has_stub_for(match, forward) ||
        (is_stub && plan->gone == 1 && !plan->added.count))
        return graft_decline(match, forward->node, "has to stay, for its name or its control edges");
    return GRAFT_OK;
}

/* `planned` says it for each planned node so far, and last, for the root's replacement. */
static bool lead_back_to(const graft_match *match, const graft_port *ports, size_t count, graft_port source,
                         const bool *planned) {
    for (size_t i = 0; i < count; i++) {
        uint32_t node = ports[i].node.raw;
        if (node & GRAFT_PLANNED      ? planned[node & ~GRAFT_PLANNED]
            : node == match->nodes[0] ? planned[match->plan.added.count]
                                      : graft_port_equal(ports[i], source))
            return true;
    }
    return false;
}

static bool still_reads(const graft_match *match, uint32_t id, graft_port source, bool *planned) {
    const graft_replacement *plan = &match->plan;
    const graft_forward *forward = graft_forward_of(match, id);
    for (uint32_t i = 0; i <= plan->added.count; i++) {
        const graft_node_spec *spec = i < plan->added.count ? &plan->added.items[i] : &plan->root;
        planned[i] = lead_back_to(match, spec->inputs, spec->input_count, source, planned);
    }
    return forward ? lead_back_to(match, forward->targets, forward->count, source, planned)
                   : planned[plan->added.count];
}

/* Where several nodes are replaced, an input may be read by the replacement of one and dropped by another's.
 */
static graft_status check_own_inputs(graft_match *match, uint32_t index) {
    graft_error *err = match->err;
    bool *planned;
    GRAFT_NEED(GRAFT_ALLOC(&match->scratch, planned, match->plan.added.count + 1));
    for (uint32_t i = 0, upstream = 1u << index, followed = 0; upstream != followed;
         i = (i + 1) % match->rule->nodes.count) {
        if (!((upstream & ~followed) >> i & 1))
            continue;
        followed |= 1u << i;
        const graft_node *node = graft_node_at(match->graph, match->nodes[i]);
        for (uint32_t slot = 0, cursor = 0; slot < node->input_count; slot++) {
            graft_port source = graft_edge_source(&graft_edges_of(match->graph, node)[slot]);
            if (graft_is_gone(match, source.node.raw))
                upstream |= 1u << graft_matched_index(match, source.node.raw);
            else if (plan_reads(&match->plan, source, &cursor) &&
                     !still_reads(match, match->nodes[index], source, planned))
                return graft_decline(match, match->nodes[index],
                                     "would no longer depend on one of its inputs");
        }
    }
    return GRAFT_OK;
}

static graft_status check_gone_node(graft_match *match, uint32_t index) {
    graft_error *err = match->err;
    uint32_t id = match->nodes[index];
    const graft_node *node = graft_node_at(match->graph, id);
    bool stands = index == 0 || graft_forward_of(match, id);
    uint32_t kept =
        match->rule->is_per_output ? node->port_count : match->rule->nodes.items[index].output_count;
    GRAFT_STEP(match, check_kind(match, index));
    GRAFT_STEP(match, check_placement(match, index));
    GRAFT_STEP(match, graft_check_quantized(match, id));
    GRAFT_STEP(match, check_outputs(match, id, stands ? kept : 0, stands));
    bool replaces_several = match->plan.forwards.count + (match->plan.root.op.size != 0) > 1;
    if (stands && replaces_several && graft_runs_on_demand(match->graph))
        GRAFT_STEP(match, check_own_inputs(match, index));
    GRAFT_NEED(carry_controls(match, node));
    return carry_dropped_inputs(match, node);
}

static graft_status check_staying_nodes(graft_match *match) {
    const graft_replacement *plan = &match->plan;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        graft_port port = plan->inputs.items[i];
        const graft_node *node = graft_node_at(match->graph, port.node.raw);
        if (port.index >= node->port_count && !(node->traits & GRAFT_TRAIT_OPEN_OUTPUTS))
            return graft_decline(match, port.node.raw, "has no output %u", port.index);
    }
    for (uint32_t i = 0; i < plan->settings.count; i++)
        GRAFT_STEP(match, check_kind(match, graft_matched_index(match, plan->settings.items[i].node)));
    /* The replacement could compute such a node's value again, without its gradient. */
    for (uint32_t i = 1; i < match->rule->nodes.count; i++)
        if (graft_is_annotated(graft_node_at(match->graph, match->nodes[i])))
            GRAFT_STEP(match, check_kind(match, i));
    return GRAFT_OK;
}

graft_status graft_check_replacement(graft_match *match) {
    graft_error *err = match->err;
    graft_replacement *plan = &match->plan;
    uint32_t count = match->rule->nodes.count;
    GRAFT_NEED(find_inputs(match));
    GRAFT_STEP(match, find_gone(match));
    for (uint32_t i = 0; i < count; i++) {
        if (graft_site_of(match->rewriter, match->nodes[i])->flags & GRAFT_SITE_FED)
            return graft_decline(match, match->nodes[i], "can be fed");
        if (plan->gone >> i & 1)
            GRAFT_STEP(match, check_gone_node(match, i));
    }
    GRAFT_STEP(match, check_staying_nodes(match));
    bool has_waiters = false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = match->nodes[i];
        if (!(plan->gone >> i & 1))
            continue;
        bool waited_for = is_waited_for(match, id);
        has_waiters |= waited_for;
        if (i == 0 ? match->rule->has_siblings : waited_for || graft_forward_of(match, id)) {
            plan->joins = true;
            GRAFT_STEP(match, graft_check_join(match, id));
        }
    }
    for (uint32_t i = 0; i < plan->forwards.count; i++)
        GRAFT_STEP(match, check_forward(match, &plan->forwards.items[i], has_waiters));
    return plan->joins ? graft_check_cycle(match) : GRAFT_OK;
}
