#include "analysis/shapes/open_sizes.h"

#include "analysis/interface.h"

bool graft_find_open_tensor(const graft_shapes *shapes, graft_node_id node, graft_port *tensor) {
    const graft_graph *graph = shapes->graph;
    size_t inputs = graft_node_input_count(graph, node);
    for (size_t i = 0; i < inputs + graft_node_output_count(graph, node); i++) {
        *tensor =
            i < inputs ? graft_node_input(graph, node, i) : graft_output_of(node, (uint32_t)(i - inputs));
        if (tensor->node.raw && (i < inputs || graft_is_computed(graph, *tensor)) &&
            graft_kind_of_shape(&shapes->pool, graft_fact_of(shapes, *tensor)) != GRAFT_SIZE_STATIC)
            return true;
    }
    return false;
}

static bool is_unranked_input(const graft_shapes *shapes, graft_port port) {
    const graft_fact *fact = graft_fact_of(shapes, port);
    return graft_is_model_input(shapes->graph, port.node.raw) && fact->rank < 0 &&
           fact->form != GRAFT_CONTAINER && graft_first_reader(shapes->graph, port).node.raw;
}

bool graft_is_left_to_caller(const graft_shapes *shapes, graft_port port) {
    return graft_kind_of_shape(&shapes->pool, graft_fact_of(shapes, port)) != GRAFT_SIZE_DYNAMIC ||
           is_unranked_input(shapes, port);
}

static void ask_for_shape(const graft_graph *graph, graft_port input, graft_arena *scratch,
                          graft_error *err) {
    graft_error_append(err, " --shape %.*s=SHAPE", GRAFT_FMT(graft_port_label(graph, input, scratch)));
}

graft_status graft_ask_for_sizes(graft_shapes *shapes, const char *who, graft_arena *scratch,
                                 graft_error *err) {
    const graft_graph *graph = shapes->graph;
    const graft_input_size *sizes;
    size_t count, named = 0;
    graft_port last = {0};
    GRAFT_TRY(graft_shapes_input_sizes(shapes, (graft_port){0}, scratch, &sizes, &count, err));
    graft_fail(err, GRAFT_ERR_UNSUPPORTED,
               "%s needs static shapes, but the model's inputs leave sizes open; fix them with", who);
    for (size_t i = 0; i < count; i++)
        if (sizes[i].name.size)
            graft_error_append(err, "%s%.*s=N", named++ ? "," : " --dim ", GRAFT_FMT(sizes[i].name));
    for (size_t i = 0; i < count; i++)
        if (!sizes[i].name.size && !graft_port_equal(sizes[i].input, last))
            ask_for_shape(graph, last = sizes[i].input, scratch, err);
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        for (uint32_t index = 0; index < graft_node_at(graph, id)->port_count; index++)
            if (graft_node_at(graph, id)->region == GRAFT_MAIN &&
                is_unranked_input(shapes, graft_port_at(id, index)))
                ask_for_shape(graph, graft_port_at(id, index), scratch, err);
    return GRAFT_ERR_UNSUPPORTED;
}

graft_status graft_mark_needed(const graft_graph *graph, graft_arena *scratch, graft_live_nodes *live,
                               graft_error *err) {
    graft_interface interface;
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, scratch, &interface, err));
    GRAFT_NEED(graft_live_nodes_init(live, graph, scratch));
    for (uint32_t i = 0; i < interface.feeds.count; i++)
        GRAFT_NEED(interface.feeds.items[i].port.index == GRAFT_WHOLE_NODE ||
                   graft_live_nodes_cut(live, interface.feeds.items[i].port));
    GRAFT_NEED(graft_mark_live(live, graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_RESULTS)));
    for (uint32_t i = 0; i < interface.fetches.count; i++)
        GRAFT_NEED((interface.signature_count && !interface.fetches.items[i].signature) ||
                   graft_mark_live(live, interface.fetches.items[i].port.node.raw));
    return GRAFT_OK;
}
