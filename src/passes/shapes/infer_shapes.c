#include "passes/shapes/infer_shapes.h"

#include "passes/registry.h"

static graft_status write_node(graft_graph *graph, graft_shapes *shapes, uint32_t id, bool only_stated,
                               graft_arena *scratch, graft_error *err) {
    const graft_shape_format *format = graft_shape_format_of(graph);
    uint32_t count = graft_node_at(graph, id)->port_count;
    const graft_fact **facts;
    bool has_any = false;
    GRAFT_NEED(GRAFT_ALLOC(scratch, facts, count));
    for (uint32_t index = 0; index < count; index++) {
        graft_port port = graft_port_at(id, index);
        bool is_wanted = !only_stated || graft_is_model_input(graph, id) ||
                         shapes->marks.items[id] & GRAFT_SHAPE_STATED || format->states(graph, port);
        facts[index] = is_wanted ? graft_fact_of(shapes, port) : NULL;
        has_any |= is_wanted;
    }
    return has_any ? format->write(graph, id, &shapes->pool, facts, scratch, err) : GRAFT_OK;
}

graft_status graft_write_shapes(graft_graph *graph, graft_shapes *shapes, bool only_stated,
                                graft_error *err) {
    graft_status status = GRAFT_OK;
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    for (uint32_t id = 1; status == GRAFT_OK && graft_shape_format_of(graph) && id < shapes->marks.count;
         id++) {
        uint32_t region = graft_node_at(graph, id)->region;
        if (region && graft_region_at(graph, region)->state & GRAFT_REGION_LIVE &&
            !(graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN))
            status = write_node(graph, shapes, id, only_stated, &scratch, err);
        graft_arena_release(&scratch);
    }
    return status;
}

static graft_status infer_shapes(graft_graph *graph, graft_error *err) {
    if (!graft_shape_format_of(graph))
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "the graph has no file format to write shapes in");
    graft_shapes *shapes;
    GRAFT_TRY(graft_shapes_create(graph, &shapes, err));
    graft_status status = graft_shapes_check(shapes, err);
    if (status == GRAFT_OK)
        status = graft_write_shapes(graph, shapes, false, err);
    graft_shapes_destroy(shapes);
    return status;
}

graft_status graft_infer_shapes(graft_graph *graph, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, infer_shapes(graph, err));
}

graft_status graft_infer_shapes_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    return graft_infer_shapes(graph, err);
}
