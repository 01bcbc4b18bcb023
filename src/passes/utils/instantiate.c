/* A function's nodes, made ready for one call. Both walks recurse only over the nesting of bodies. */
#include "passes/utils/instantiate.h"
#include "graph/edit.h"

static bool clone_region(graft_graph *graph, uint32_t original, uint32_t copy, graft_arena *scratch);

static bool clone_ports(graft_graph *graph, uint32_t original, uint32_t copy) {
    uint32_t count = graft_node_at(graph, original)->port_count;
    bool cloned = graft_resize_ports(graph, copy, count);
    for (uint32_t index = 0; cloned && index < count; index++) {
        graft_port from = graft_port_at(original, index), to = graft_port_at(copy, index);
        graft_port_info info = *graft_info_of(graph, from);
        cloned = graft_write_port(graph, to, graft_port_record_of(graph, from)->type, 0) &&
                 (!info.port.node.raw || graft_label_port(graph, to, info.name, info.source));
    }
    return cloned;
}

static bool clone_bodies(graft_graph *graph, uint32_t original, uint32_t copy, graft_arena *scratch) {
    graft_node_extra extra = *graft_extra_of(graph, graft_node_at(graph, original));
    uint32_t *bodies;
    if (!extra.body_count || !GRAFT_ALLOC(&graph->arena, bodies, extra.body_count))
        return !extra.body_count;
    for (uint32_t i = 0; i < extra.body_count; i++) {
        const graft_region *body = graft_region_at(graph, extra.bodies[i]);
        graft_region fields = {body->name, .kind = body->kind, .state = GRAFT_REGION_LIVE, .owner = copy};
        if (!(bodies[i] = graft_new_region(graph, fields)) ||
            !clone_region(graph, extra.bodies[i], bodies[i], scratch))
            return false;
    }
    extra.bodies = bodies;
    return graft_set_extra(graph, copy, extra);
}

static uint32_t clone_node(graft_graph *graph, uint32_t original, uint32_t region) {
    const graft_node *node = graft_node_at(graph, original);
    if (node->position == GRAFT_AT_CAPTURES)
        return graft_new_node(graph, region, GRAFT_AT_CAPTURES, (graft_node){.traits = GRAFT_TRAIT_IMPLICIT});
    return graft_is_rim(node) ? graft_node_in_place(graph, region, node->position)
                              : graft_copy_node(graph, original, region, 0, graft_name_of(node));
}

static bool clone_region(graft_graph *graph, uint32_t original, uint32_t copy, graft_arena *scratch) {
    const graft_u32_vec order = graft_region_at(graph, original)->order;
    uint32_t *clones; /* By position. */
    bool cloned = GRAFT_ZEROED(scratch, clones, order.count);
    for (uint32_t at = 1; cloned && at < order.count; at++)
        cloned = !order.items[at] || ((clones[at] = clone_node(graph, order.items[at], copy)) &&
                                      clone_ports(graph, order.items[at], clones[at]));
    for (uint32_t at = 1; cloned && at < order.count; at++) {
        if (!clones[at])
            continue;
        const graft_node node = *graft_node_at(graph, order.items[at]);
        cloned = graft_resize_inputs(graph, clones[at], node.input_count, node.control_count);
        for (uint32_t slot = 0; cloned && slot < graft_edge_count(&node); slot++) {
            graft_edge edge = graft_edges_of(graph, &node)[slot];
            cloned = graft_write_edge(graph, graft_node_at(graph, clones[at])->first_edge + slot,
                                      edge.from ? clones[graft_node_at(graph, edge.from)->position] : 0,
                                      edge.port);
        }
        cloned = cloned && clone_bodies(graph, order.items[at], clones[at], scratch);
    }
    return cloned;
}

uint32_t graft_clone_function(graft_graph *graph, uint32_t function, graft_arena *scratch) {
    uint32_t copy = graft_new_region(graph, (graft_region){graft_region_at(graph, function)->name});
    return copy && clone_region(graph, function, copy, scratch) ? copy : 0;
}

static graft_status bind_attr(graft_graph *graph, uint32_t call, uint32_t node, const graft_attr *reference,
                              graft_arena *scratch, graft_error *err) {
    graft_attr value;
    graft_status status =
        graft_node_attr(graph, graft_node_id_of(call), reference->as.strings[0], scratch, &value, err);
    if (status == GRAFT_ERR_NOT_FOUND)
        return graft_node_remove_attr(graph, graft_node_id_of(node), reference->name, err);
    GRAFT_TRY(status);
    value.name = reference->name;
    return graft_node_set_attr(graph, graft_node_id_of(node), &value, err);
}

graft_status graft_bind_attrs(graft_graph *graph, uint32_t call, uint32_t region, graft_arena *scratch,
                              graft_error *err) {
    GRAFT_EACH_NODE (node, graph, region) {
        const graft_attr *attrs;
        size_t count;
        GRAFT_TRY(graft_node_attrs(graph, graft_node_id_of(node), scratch, &attrs, &count, err));
        for (size_t i = 0; i < count; i++)
            if (attrs[i].kind == GRAFT_ATTR_REFERENCE)
                GRAFT_TRY(bind_attr(graph, call, node, &attrs[i], scratch, err));
        for (size_t i = 0; i < graft_node_body_count(graph, graft_node_id_of(node)); i++)
            GRAFT_TRY(graft_bind_attrs(graph, call, graft_node_body(graph, graft_node_id_of(node), i).raw,
                                       scratch, err));
    }
    return GRAFT_OK;
}
