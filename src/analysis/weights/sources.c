#include "analysis/weights/sources.h"

#include "analysis/constants.h"
#include "graph/edit.h"

/* The port whose value this one hands on unchanged, if there is one; otherwise a zero port. */
static graft_port link_before(const graft_graph *graph, graft_port port, uint32_t kind) {
    const graft_node *node = graft_node_at(graph, port.node.raw);
    (void)kind;
    if (node->position == GRAFT_AT_CAPTURES)
        return graft_follow_captures(graph, port);
    bool takes_first = node->traits & (GRAFT_TRAIT_INVARIANT | GRAFT_TRAIT_SWITCH) ||
                       (node->traits & GRAFT_TRAIT_STATEFUL && graph->codec && graph->codec->reads_variable &&
                        graph->codec->reads_variable(graph, port.node.raw));
    if (!(takes_first || node->traits & GRAFT_TRAIT_IDENTITY) || node->traits & GRAFT_TRAIT_INPUT ||
        graft_is_declared_input(graph, port))
        return (graft_port){0};
    return graft_node_input(graph, port.node, takes_first ? 0 : port.index);
}

static graft_tuple key_of(graft_port port) {
    return (graft_tuple){port.node.raw, port.index};
}

typedef struct search {
    graft_weight_cache *cache;
    const graft_graph *graph;
    graft_arena *scratch;
    graft_tuples ports; /* Starts of chains, each looked at once. */
    graft_port_vec *sources;
} search;

static graft_status fail_as(graft_origin origin, graft_error *err) {
    return graft_fail(err, GRAFT_ERR_NOT_FOUND, "it is %s", graft_origin_text(origin));
}

static graft_status visit(search *s, graft_port port, graft_error *err) {
    if (!port.node.raw)
        return fail_as(GRAFT_RUN_TIME, err);
    GRAFT_NEED(graft_follow_chain(s->cache, link_before, 0, &port) &&
               graft_tuple_intern(s->scratch, &s->ports, key_of(port)));
    return GRAFT_OK;
}

static graft_status visit_result(search *s, uint32_t function, uint32_t index, graft_error *err) {
    graft_node_id results = graft_region_results(s->graph, (graft_region_id){function});
    return visit(s, graft_node_input(s->graph, results, index), err);
}

static graft_passing passing_of(const graft_graph *graph, uint32_t call, uint32_t function) {
    graft_node_id node = graft_node_id_of(call);
    const graft_region *callee = graft_region_at(graph, function);
    graft_passing passing = {0};
    if (callee->kind != GRAFT_REGION_FUNCTION || callee->state & GRAFT_REGION_OPAQUE)
        return passing;
    if (graph->codec && graph->codec->passing_of)
        passing = graph->codec->passing_of(graph, call);
    passing.is_known |=
        graft_node_traits(graph, node) & GRAFT_TRAIT_MARKED ||
        graft_string_equal(graft_node_op(graph, node), callee->name) ||
        (!graph->codec && graph->dialect.may_inline &&
         graph->dialect.may_inline(graph->dialect_state, graph, node, (graft_region_id){function}));
    passing.is_known &= graft_node_input_count(graph, node) ==
                        passing.first_input + graft_rim_of(graph, function, GRAFT_AT_ARGUMENTS)->port_count;
    return passing;
}

/* What the call passes as one argument. For a loop that is its input, and then what each turn gives. */
static graft_status visit_passed(search *s, uint32_t call, graft_passing passing, uint32_t index,
                                 graft_error *err) {
    graft_attr body;
    if (!passing.is_known)
        return fail_as(GRAFT_RUN_TIME, err);
    GRAFT_TRY(visit(s, graft_node_input(s->graph, graft_node_id_of(call), passing.first_input + index), err));
    if (!passing.loop_body)
        return GRAFT_OK;
    GRAFT_TRY(graft_own_attr(s->graph, graft_node_at(s->graph, call), graft_str(passing.loop_body),
                             s->scratch, &body, err));
    bool is_named = body.kind == GRAFT_ATTR_FUNCTION && body.count;
    return visit_result(s, is_named ? graft_find_function(s->graph, body.as.strings[0]).raw : 0, index, err);
}

static graft_status visit_callers(search *s, uint32_t function, graft_port argument, graft_error *err) {
    const graft_graph *graph = s->graph;
    graft_u32_vec callers = {0};
    if (function == graph->compiled_function)
        return visit_passed(s, graph->compiled_call, (graft_passing){true}, argument.index, err);
    /* The file binds a handle to one variable, whoever calls. */
    bool is_handle = graft_is_handle(graft_port_type(graph, argument));
    if (graft_region_at(graph, function)->state & GRAFT_REGION_ENTRY && !is_handle)
        return fail_as(GRAFT_FEEDABLE, err);
    GRAFT_TRY(graft_callers_of(&s->cache->callers, graph, function, s->scratch, &callers, err));
    for (uint32_t i = callers.count; i--;)
        GRAFT_TRY(visit_passed(s, callers.items[i], passing_of(graph, callers.items[i], function),
                               argument.index, err));
    if (callers.count)
        return GRAFT_OK;
    if (!is_handle)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "it is an argument of a function that no node calls");
    GRAFT_NEED(GRAFT_PUSH(s->scratch, s->sources, argument));
    return GRAFT_OK;
}

static graft_status visit_callees(search *s, graft_port output, graft_error *err) {
    graft_calls calls = {0};
    GRAFT_TRY(graft_calls_of(s->graph, output.node.raw, s->scratch, &calls, err));
    for (uint32_t i = 0; i < calls.count; i++) {
        graft_passing passing = passing_of(s->graph, output.node.raw, calls.items[i].region);
        if (!passing.is_known || passing.loop_body)
            return visit_passed(s, output.node.raw, passing, output.index, err);
        GRAFT_TRY(visit_result(s, calls.items[i].region, output.index, err));
    }
    return calls.count ? GRAFT_OK : fail_as(GRAFT_RUN_TIME, err);
}

static graft_status look_at(search *s, graft_port port, graft_error *err) {
    const graft_graph *graph = s->graph;
    const graft_node *node = graft_node_at(graph, port.node.raw);
    bool is_argument = node->position == GRAFT_AT_ARGUMENTS;
    if (is_argument && graft_region_at(graph, node->region)->kind == GRAFT_REGION_FUNCTION)
        return visit_callers(s, node->region, port, err);
    if (node->traits & GRAFT_TRAIT_INPUT && node->traits & GRAFT_TRAIT_IMPLICIT && !is_argument)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND,
                          "it is a default that callers can override, not a constant");
    if (node->traits & GRAFT_TRAIT_INPUT || (is_argument && node->region == GRAFT_MAIN) ||
        graft_is_declared_input(graph, port))
        return fail_as(GRAFT_FEEDABLE, err);
    if (node->traits & GRAFT_TRAIT_CALL)
        return visit_callees(s, port, err);
    bool is_variable = !is_argument && !node->input_count && graft_is_handle(graft_port_type(graph, port));
    if (!is_variable && !(node->traits & GRAFT_TRAIT_CONSTANT))
        return fail_as(GRAFT_RUN_TIME, err);
    GRAFT_NEED(GRAFT_PUSH(s->scratch, s->sources, port));
    return GRAFT_OK;
}

graft_status graft_find_sources(graft_weight_cache *cache, graft_port port, graft_arena *scratch,
                                graft_port_vec *sources, graft_error *err) {
    search s = {cache, cache->graph, scratch, .sources = sources};
    graft_forget_if_stale(cache);
    GRAFT_TRY(visit(&s, port, err));
    for (uint32_t i = 0; i < s.ports.list.count; i++)
        GRAFT_TRY(look_at(&s, graft_port_at(s.ports.list.items[i].a, s.ports.list.items[i].b), err));
    return sources->count ? GRAFT_OK : fail_as(GRAFT_RUN_TIME, err);
}
