/* The pass `infer-shapes`. */
#include "passes/registry.h"
#include "passes/utils/write_shapes.h"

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
