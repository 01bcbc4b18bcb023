/* Where each variable's handle goes: through identities, into and out of functions, and round loops. If
 * nothing changes the variable, its value can go the same way, so no weight is copied into a function. */
#include "formats/tensorflow/freeze/freeze.h"

typedef struct reached {
    graft_port port;
    uint32_t variable; /* One of those whose handle it may be. */
} reached;

typedef struct search {
    graft_freezer *f;
    const graft_graph *graph;
    graft_call_graph calls;
    graft_type *held;
    bool *is_seed; /* By port, like `held`. */
    GRAFT_VEC(reached) ports;
} search;

static graft_type held_at(const search *s, graft_port port) {
    return port.node.raw ? s->held[graft_port_number(s->graph, port)] : 0;
}

static bool holds_seed(const search *s, graft_port port) {
    return s->is_seed[graft_port_number(s->graph, port)];
}

static graft_status hold(search *s, reached at, graft_type type, bool is_seed, graft_error *err) {
    s->held[graft_port_number(s->graph, at.port)] = type;
    s->is_seed[graft_port_number(s->graph, at.port)] = is_seed;
    GRAFT_NEED(GRAFT_PUSH(s->f->scratch, &s->ports, at));
    return GRAFT_OK;
}

static graft_status refuse(const search *s, uint32_t node, const char *action, reached from,
                           graft_error *err) {
    return GRAFT_FAIL_AT(s->graph, node, GRAFT_ERR_UNSUPPORTED,
                         "it %s the variable \"%.*s\", so outputs that need it cannot be frozen", action,
                         GRAFT_FMT(graft_name_of(graft_node_at(s->graph, from.variable))));
}

static graft_status refuse_mixture(const search *s, uint32_t node, reached from, graft_error *err) {
    return refuse(s, node, "takes something of another type in place of", from, err);
}

static graft_status reach(search *s, uint32_t node, graft_port port, reached from, graft_error *err) {
    graft_type type = held_at(s, from.port);
    if (port.index >= graft_node_output_count(s->graph, port.node))
        return GRAFT_FAIL_AT(s->graph, node, GRAFT_ERR_INVALID,
                             "it has the wrong number of inputs or outputs");
    bool is_seed = holds_seed(s, from.port);
    if (held_at(s, port))
        return held_at(s, port) == type && holds_seed(s, port) == is_seed
                   ? GRAFT_OK
                   : refuse_mixture(s, node, from, err);
    s->f->had_handle[port.node.raw] = true;
    return hold(s, (reached){port, from.variable}, type, is_seed, err);
}

static graft_status forward(search *s, uint32_t id, uint32_t slot, reached from, graft_error *err) {
    const graft_node *node = graft_node_at(s->graph, id);
    for (uint32_t index = 1; node->traits & GRAFT_TRAIT_SWITCH && index < node->port_count; index++)
        GRAFT_TRY(reach(s, id, graft_port_at(id, index), from, err));
    return reach(s, id, graft_port_at(id, node->traits & GRAFT_TRAIT_IDENTITY ? slot : 0), from, err);
}

/* The runtime may put another function in a swappable one's place, and that would still want a handle. */
static bool may_retype(const graft_graph *graph, uint32_t function) {
    const graft_region *region = graft_region_at(graph, function);
    return function && !(region->state & GRAFT_REGION_OPAQUE) && !region->implements;
}

static graft_status pass_in(search *s, uint32_t node, uint32_t slot, reached from, graft_error *err) {
    graft_passing passing = graft_tf_handle_passing(s->graph, node);
    const graft_calls calls = graft_calls_by(&s->calls, node);
    if (!calls.count)
        return refuse(s, node, "may change", from, err);
    for (uint32_t i = 0; i < calls.count; i++) {
        if (!may_retype(s->graph, calls.items[i].region))
            return refuse(s, node, "runs a function that graft cannot edit on", from, err);
        uint32_t arguments = graft_node_in_place(s->graph, calls.items[i].region, GRAFT_AT_ARGUMENTS);
        GRAFT_TRY(reach(s, node, graft_port_at(arguments, slot - passing.first_input), from, err));
    }
    return passing.loop_body ? reach(s, node, graft_port_at(node, slot), from, err) : GRAFT_OK;
}

static graft_status pass_out(search *s, uint32_t function, uint32_t slot, reached from, graft_error *err) {
    const graft_groups *callers = &s->calls.by_callee;
    s->f->had_handle[graft_node_in_place(s->graph, function, GRAFT_AT_ARGUMENTS)] = true;
    for (uint32_t at = callers->first[function]; at < callers->first[function + 1]; at++) {
        uint32_t call = s->calls.calls.items[callers->items[at]].node;
        if (!graft_tf_handle_passing(s->graph, call).is_known)
            return refuse(s, call, "may change", from, err);
        GRAFT_TRY(reach(s, call, graft_port_at(call, slot), from, err));
    }
    return GRAFT_OK;
}

static graft_status follow_edge(search *s, uint32_t edge, reached from, graft_error *err) {
    uint32_t id = s->graph->edges.items[edge].to;
    const graft_node *node = graft_node_at(s->graph, id);
    uint32_t slot = edge - node->first_edge;
    graft_tf_use use;
    if (graft_is_rim(node))
        return pass_out(s, node->region, slot, from, err);
    GRAFT_TRY(graft_tf_use_of(s->graph, id, slot, &use, err));
    s->f->had_handle[id] |= use != GRAFT_TF_TAKES_VALUE;
    if (holds_seed(s, from.port) && !slot &&
        graft_string_is(graft_op_of(s->graph, node), "AssignVariableOp")) {
        refuse(s, id, "changes", from, &s->f->dropped_update);
        return GRAFT_OK;
    }
    switch (use) {
    case GRAFT_TF_FORWARDS: return forward(s, id, slot, from, err);
    case GRAFT_TF_PASSES: return pass_in(s, id, slot, from, err);
    case GRAFT_TF_CHANGES:
        return refuse(s, id,
                      node->traits & (GRAFT_TRAIT_UNKNOWN | GRAFT_TRAIT_CALL) ? "may change" : "changes",
                      from, err);
    default: return GRAFT_OK;
    }
}

static graft_status check_input(const search *s, uint32_t node, uint32_t slot, uint32_t blamed, reached to,
                                graft_error *err) {
    return held_at(s, graft_node_input(s->graph, graft_node_id_of(node), slot)) == held_at(s, to.port)
               ? GRAFT_OK
               : refuse_mixture(s, blamed, to, err);
}

static graft_status check_callers(const search *s, uint32_t function, reached to, graft_error *err) {
    const graft_groups *callers = &s->calls.by_callee;
    for (uint32_t at = callers->first[function]; at < callers->first[function + 1]; at++) {
        uint32_t call = s->calls.calls.items[callers->items[at]].node;
        graft_passing passing = graft_tf_handle_passing(s->graph, call);
        if (!passing.is_known)
            return refuse_mixture(s, call, to, err);
        GRAFT_TRY(check_input(s, call, passing.first_input + to.port.index, call, to, err));
    }
    return GRAFT_OK;
}

/* A port that several others lead to can carry a value only if all of them will. */
static graft_status check_sources(const search *s, reached to, graft_error *err) {
    uint32_t id = to.port.node.raw;
    const graft_node *node = graft_node_at(s->graph, id);
    if (graft_is_rim(node))
        return check_callers(s, node->region, to, err);
    for (uint32_t slot = 0; node->traits & GRAFT_TRAIT_MERGE && slot < node->input_count; slot++)
        GRAFT_TRY(check_input(s, id, slot, id, to, err));
    const char *loop_body = graft_tf_handle_passing(s->graph, id).loop_body;
    graft_string body = {0};
    if (loop_body) {
        GRAFT_TRY(check_input(s, id, to.port.index, id, to, err));
        GRAFT_TRY(graft_tf_string_attr(s->graph, id, loop_body, s->f->scratch, &body, err));
    }
    const graft_calls calls = graft_calls_by(&s->calls, id);
    for (uint32_t i = 0; i < calls.count; i++) {
        graft_region_id callee = {calls.items[i].region};
        if (!loop_body || graft_string_equal(body, graft_region_at(s->graph, callee.raw)->name))
            GRAFT_TRY(check_input(s, graft_region_results(s->graph, callee).raw, to.port.index, id, to, err));
    }
    return GRAFT_OK;
}

static graft_status add_variable(search *s, uint32_t node, graft_error *err) {
    graft_freezer *f = s->f;
    graft_frozen_variable variable = {node, graft_name_of(graft_node_at(s->graph, node))};
    graft_tensor declared;
    GRAFT_TRY(graft_tf_declared_value(s->graph, node, f->scratch, &declared, err));
    if (!declared.type || graft_is_handle(declared.type))
        return GRAFT_FAIL_AT(s->graph, node, GRAFT_ERR_INVALID, "it has no valid \"dtype\"");
    GRAFT_TRY(graft_tf_binding_of(&f->variables, node, &variable.binding, err));
    GRAFT_NEED(GRAFT_PUSH(f->scratch, &f->frozen, variable));
    return hold(s, (reached){graft_port_at(node, 0), node}, declared.type, graft_is_keras_seed(variable.name),
                err);
}

graft_status graft_replace_handles(graft_freezer *f, graft_error *err) {
    graft_graph *graph = f->graph;
    search s = {f, graph};
    f->node_count = graph->nodes.count;
    GRAFT_TRY(graft_call_graph_of(graph, f->scratch, &s.calls, err));
    GRAFT_NEED(GRAFT_ZEROED(f->scratch, s.held, graph->ports.count) &&
               GRAFT_ZEROED(f->scratch, s.is_seed, graph->ports.count) &&
               GRAFT_ZEROED(f->scratch, f->had_handle, f->node_count));
    GRAFT_EACH_REGION (region, graph)
        GRAFT_EACH_NODE (node, graph, region)
            if (graft_tf_is_variable(graph, node))
                GRAFT_TRY(add_variable(&s, node, err));
    for (uint32_t i = 0; i < s.ports.count; i++)
        GRAFT_EACH_READER (edge, graph, s.ports.items[i].port)
            GRAFT_TRY(follow_edge(&s, edge, s.ports.items[i], err));
    for (uint32_t i = f->frozen.count; i < s.ports.count; i++)
        GRAFT_TRY(check_sources(&s, s.ports.items[i], err));
    /* The types change first, so that each node finds its inputs as they will be. */
    for (uint32_t i = 0; i < s.ports.count; i++)
        GRAFT_TRY(graft_port_set_type(graph, s.ports.items[i].port, held_at(&s, s.ports.items[i].port), err));
    for (uint32_t node = 1; node < f->node_count; node++)
        if (f->had_handle[node])
            GRAFT_TRY(graft_take_values(f, node, s.held, err));
    for (uint32_t i = 0; i < f->frozen.count; i++)
        GRAFT_TRY(graft_make_constant(f, &f->frozen.items[i], err));
    return GRAFT_OK;
}
