#include "passes/utils/plumbing.h"

#include "graph/dialect_flags.h"

/* The attributes may point into `request`. */
static graft_status choose_op(const graft_graph *graph, const graft_node_request *request,
                              graft_arena *scratch, graft_node_spec *spec, graft_error *err) {
    spec->op = graft_str(request->role == GRAFT_ROLE_INPUT ? "graft.input" : "graft.forward");
    return graph->dialect.make_node
               ? graph->dialect.make_node(graph->dialect_state, graph, request, scratch, spec, err)
               : GRAFT_OK;
}

graft_status graft_add_plumbing(graft_graph *graph, uint32_t region, graft_node_request request,
                                graft_node_spec spec, graft_arena *scratch, uint32_t *node,
                                graft_error *err) {
    if (!spec.output_types) {
        graft_type *types;
        GRAFT_NEED(spec.output_types = GRAFT_ALLOC(scratch, types, spec.input_count));
        for (; spec.output_count < spec.input_count; spec.output_count++)
            types[spec.output_count] =
                graft_port_type(graph, spec.inputs[spec.output_count]) & ~(graft_type)GRAFT_TYPE_REF;
    }
    GRAFT_TRY(choose_op(graph, &request, scratch, &spec, err));
    return graft_add_node(graph, region, 0, &spec, request.role == GRAFT_ROLE_STUB ? GRAFT_TRAIT_MARKED : 0,
                          node, err);
}

graft_status graft_make_identity(graft_graph *graph, uint32_t node, graft_port input, graft_arena *scratch,
                                 graft_error *err) {
    const graft_node record = *graft_node_at(graph, node);
    const graft_edge *controls = graft_arena_copy(
        scratch, graft_edges_of(graph, &record) + record.input_count, record.control_count, sizeof *controls);
    graft_type type = graft_port_type(graph, graft_port_at(node, 0));
    graft_node_spec spec = {sizeof spec,       .device = graft_node_device(graph, graft_node_id_of(node)),
                            .inputs = &input,  .input_count = 1,
                            .output_count = 1, .output_types = &type};
    GRAFT_NEED(controls && graft_resize_ports(graph, node, 1));
    GRAFT_TRY(choose_op(graph, &(graft_node_request){GRAFT_ROLE_FORWARD}, scratch, &spec, err));
    GRAFT_TRY(graft_node_replace(graph, graft_node_id_of(node), &spec, err));
    for (uint32_t i = 0; i < record.control_count; i++)
        GRAFT_NEED(graft_append_input(graph, node, (graft_source){controls[i].from, controls[i].port}));
    return GRAFT_OK;
}

/* An identity of `port`, or without one, a node that does nothing. */
static graft_status add_relay(graft_graph *graph, uint32_t region, graft_string name, const graft_port *port,
                              graft_arena *scratch, uint32_t *node, graft_error *err) {
    GRAFT_NEED(name.data);
    return graft_add_plumbing(graph, region, (graft_node_request){GRAFT_ROLE_FORWARD},
                              (graft_node_spec){.name = name, .inputs = port, .input_count = port != NULL},
                              scratch, node, err);
}

graft_status graft_add_barrier(graft_graph *graph, uint32_t region, graft_string name, graft_port *ports,
                               size_t count, uint32_t *counter, graft_arena *scratch, uint32_t *join,
                               graft_error *err) {
    /* A control edge cannot name a port, so each gets an identity to wait for. */
    uint32_t first = graph->nodes.count, node;
    for (size_t i = 0; i < count; i++)
        GRAFT_TRY(add_relay(graph, region,
                            graft_scoped_name(graph, region, name, GRAFT_S("before"), counter, scratch),
                            &ports[i], scratch, &node, err));
    GRAFT_TRY(add_relay(graph, region,
                        graft_scoped_name(graph, region, name, GRAFT_S("all"), counter, scratch), NULL,
                        scratch, join, err));
    for (uint32_t i = 0; i < count; i++) {
        graft_port before = graft_port_at(first + i, 0);
        GRAFT_TRY(add_relay(graph, region,
                            graft_scoped_name(graph, region, name, GRAFT_S("after"), counter, scratch),
                            &before, scratch, &node, err));
        GRAFT_NEED(graft_append_input(graph, *join, graft_control_source(first + i)) &&
                   graft_append_input(graph, node, graft_control_source(*join)));
        ports[i] = graft_port_at(node, 0);
    }
    return GRAFT_OK;
}

graft_status graft_keep_a_sink(graft_graph *graph, uint32_t id, uint32_t count, uint32_t *counter,
                               graft_arena *scratch, uint32_t *sink, graft_error *err) {
    const graft_node node = *graft_node_at(graph, id);
    graft_port *ports;
    *sink = 0;
    if (!graft_node_is_used(graph, id) || !graft_names_nodes(graph) || !graph->dialect.make_node)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_ALLOC(scratch, ports, count));
    for (uint32_t index = 0; index < count; index++) {
        ports[index] = graft_port_at(id, index);
        if (!graft_port_type(graph, ports[index]) && graft_calls_need_types(graph))
            return GRAFT_OK;
    }
    graft_node_spec spec = {.name = graft_name_of(&node),
                            .device = graft_node_device(graph, graft_node_id_of(id)),
                            .inputs = ports,
                            .input_count = count};
    graft_string inner =
        graft_scoped_name(graph, node.region, spec.name, GRAFT_S("shared"), counter, scratch);
    GRAFT_NEED(inner.data);
    GRAFT_TRY(graft_node_rename(graph, graft_node_id_of(id), inner, err));
    GRAFT_TRY(graft_add_plumbing(graph, node.region, (graft_node_request){GRAFT_ROLE_FORWARD}, spec, scratch,
                                 sink, err));
    GRAFT_NEED(count || graft_wait_for(graph, *sink, graft_control_source(id)));
    return GRAFT_OK;
}

graft_string graft_scoped_name(graft_graph *graph, uint32_t region, graft_string scope, graft_string name,
                               uint32_t *counter, graft_arena *scratch) {
    char *text = graft_arena_alloc(scratch, scope.size + 1 + name.size, 1);
    if (!text)
        return (graft_string){0};
    memcpy(text, scope.size ? scope.data : "", scope.size);
    text[scope.size] = '/';
    memcpy(text + scope.size + 1, name.size ? name.data : "", name.size);
    return graft_fresh_name(graph, region, (graft_string){text, scope.size + 1 + name.size}, counter,
                            &graph->arena);
}

graft_string graft_tensor_name(const graft_graph *graph, graft_port port, graft_arena *storage) {
    const graft_node *node = graft_node_at(graph, port.node.raw);
    if (port.index >= node->port_count)
        return graft_name_of(node);
    return graft_names_nodes(graph) && !graft_is_rim(node)
               ? graft_string_format(storage, "%.*s:%u", GRAFT_FMT(graft_name_of(node)), port.index)
               : graft_port_label(graph, port, storage);
}
