#include "passes/utils/write_shapes.h"

typedef struct writer {
    graft_graph *graph;
    graft_shapes *shapes;
    bool only_stated;
    const bool *wanted; /* If set, only the main region is written. */
} writer;

static bool is_wanted(const writer *w, graft_port port) {
    const graft_graph *graph = w->graph;
    const graft_node *node = graft_node_at(graph, port.node.raw);
    if (graft_is_model_input(graph, port.node.raw))
        return !w->wanted;
    return !w->only_stated || (w->wanted && w->wanted[node->first_port + port.index]) ||
           w->shapes->marks.items[port.node.raw] & GRAFT_SHAPE_STATED ||
           graft_shape_format_of(graph)->states(graph, port);
}

static graft_status write_node(const writer *w, uint32_t id, graft_arena *scratch, graft_error *err) {
    uint32_t count = graft_node_at(w->graph, id)->port_count;
    const graft_fact **facts;
    bool has_any = false;
    GRAFT_NEED(GRAFT_ALLOC(scratch, facts, count));
    for (graft_port port = graft_port_at(id, 0); port.index < count; port.index++) {
        facts[port.index] = is_wanted(w, port) ? graft_fact_of(w->shapes, port) : NULL;
        has_any |= facts[port.index] != NULL;
    }
    return has_any
               ? graft_shape_format_of(w->graph)->write(w->graph, id, &w->shapes->pool, facts, scratch, err)
               : GRAFT_OK;
}

static graft_status write_nodes(const writer *w, graft_error *err) {
    const graft_graph *graph = w->graph;
    graft_status status = GRAFT_OK;
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    for (uint32_t id = 1; status == GRAFT_OK && graft_shape_format_of(graph) && id < w->shapes->marks.count;
         id++) {
        uint32_t region = graft_node_at(graph, id)->region;
        if (region && (!w->wanted || region == GRAFT_MAIN) &&
            (graft_region_at(graph, region)->state & (GRAFT_REGION_LIVE | GRAFT_REGION_FROZEN)) ==
                GRAFT_REGION_LIVE)
            status = write_node(w, id, &scratch, err);
        graft_arena_release(&scratch);
    }
    return status;
}

graft_status graft_write_shapes(graft_graph *graph, graft_shapes *shapes, bool only_stated,
                                graft_error *err) {
    return write_nodes(&(writer){graph, shapes, only_stated}, err);
}

graft_status graft_write_main_shapes(graft_graph *graph, graft_shapes *shapes, const bool *wanted,
                                     graft_error *err) {
    return write_nodes(&(writer){graph, shapes, true, wanted}, err);
}

graft_status graft_write_shapes_like(graft_graph *graph, graft_shapes *shapes, uint32_t node,
                                     const graft_port *like, graft_arena *scratch, graft_error *err) {
    uint32_t count = graft_node_at(graph, node)->port_count;
    const graft_fact **facts;
    GRAFT_NEED(GRAFT_ALLOC(scratch, facts, count));
    for (uint32_t index = 0; index < count; index++)
        facts[index] = like[index].node.raw ? graft_fact_of(shapes, like[index]) : NULL;
    return graft_shape_format_of(graph)->write(graph, node, &shapes->pool, facts, scratch, err);
}
