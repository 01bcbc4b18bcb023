/* All the defaults of a node's attributes. */
#include "formats/onnx/onnx.h"
#include "graft/shapes.h"

typedef struct lister {
    const graft_graph *graph;
    graft_node_id node;
    graft_shapes *shapes;
    graft_arena *storage;
    graft_onnx_attrs attrs;
} lister;

static graft_status add_declared(lister *l, graft_string declared, graft_error *err) {
    graft_attr attr = {graft_last_bytes(declared, ONNX_ATTR_NAME)};
    if (graft_onnx_has_default(declared))
        GRAFT_TRY(graft_onnx_decode_attr(declared, l->storage, &attr, err));
    GRAFT_NEED(!graft_attr_is_set(&attr) || GRAFT_PUSH(l->storage, &l->attrs, attr));
    return GRAFT_OK;
}

static graft_status add_series(lister *l, const char *name, int64_t count, int64_t first, int64_t step,
                               graft_error *err) {
    int64_t *items;
    GRAFT_NEED(
        GRAFT_ALLOC(l->storage, items, (size_t)count) &&
        GRAFT_PUSH(l->storage, &l->attrs, graft_attr_list_of(name, GRAFT_ATTR_INT, items, (size_t)count)));
    for (int64_t i = 0; i < count; i++)
        items[i] = first + i * step;
    return GRAFT_OK;
}

static graft_status read_implied(lister *l, const char *name, graft_attr *attr, graft_error *err) {
    *attr = (graft_attr){0};
    return graft_onnx_implied_attr(l->graph->dialect_state, l->graph, l->node, graft_str(name), l->shapes,
                                   l->storage, attr, err);
}

/* `axes` is negative if the input's rank is unknown. */
static graft_status add_window(lister *l, int64_t axes, graft_error *err) {
    static const char names[][16] = {"pads", "dilations", "output_padding", "strides"};
    const graft_node *node = graft_node_at(l->graph, l->node.raw);
    graft_attr kernel, output_shape, each;
    GRAFT_TRY(graft_own_attr(l->graph, node, GRAFT_S("kernel_shape"), l->storage, &kernel, err));
    GRAFT_TRY(graft_own_attr(l->graph, node, GRAFT_S("output_shape"), l->storage, &output_shape, err));
    if (!graft_attr_is_set(&kernel)) {
        GRAFT_TRY(read_implied(l, "kernel_shape", &kernel, err));
        GRAFT_NEED(!graft_attr_is_set(&kernel) || GRAFT_PUSH(l->storage, &l->attrs, kernel));
    }
    axes = kernel.kind == GRAFT_ATTR_INT ? (int64_t)kernel.count : axes;
    /* A transposed convolution that states its output's shape works its pads out from that. */
    for (size_t i = graft_attr_is_set(&output_shape); axes > 0 && i < GRAFT_COUNT(names); i++) {
        GRAFT_TRY(read_implied(l, names[i], &each, err));
        if (graft_attr_is_set(&each))
            GRAFT_TRY(add_series(l, names[i], i ? axes : 2 * axes, each.as.ints[0], 0, err));
    }
    return GRAFT_OK;
}

static graft_status add_by_axis(lister *l, graft_string op, graft_error *err) {
    bool is_transpose = graft_string_is(op, "Transpose");
    graft_port data = graft_node_input(l->graph, l->node, 0);
    graft_inferred input;
    if (!data.node.raw ||
        !(is_transpose ||
          graft_onnx_declared_attr(l->graph->dialect_state, op, GRAFT_S("kernel_shape")).size))
        return GRAFT_OK;
    GRAFT_TRY(graft_shapes_of(l->shapes, data, l->storage, &input, err));
    if (!is_transpose)
        return add_window(l, input.shape.rank - 2, err);
    return input.shape.rank < 0 ? GRAFT_OK
                                : add_series(l, "perm", input.shape.rank, input.shape.rank - 1, -1, err);
}

graft_status graft_onnx_default_attrs(void *state, const graft_graph *graph, graft_node_id node,
                                      graft_shapes *shapes, graft_arena *storage,
                                      const graft_attr **out_attrs, size_t *out_count, graft_error *err) {
    lister l = {graph, node, shapes, storage};
    graft_string name = graft_node_op(graph, node);
    graft_onnx_op op = graft_onnx_op_at(state, graft_node_at(graph, node.raw));
    graft_cursor cursor = graft_cursor_over(op.schema);
    for (graft_string declared; graft_onnx_next_declaration(&cursor, &declared);)
        GRAFT_TRY(add_declared(&l, declared, err));
    GRAFT_EACH_BYTES (declared, graft_onnx_header(state, graft_onnx_callee(state, &op, name)),
                      ONNX_FUNCTION_ATTR)
        GRAFT_TRY(add_declared(&l, declared, err));
    if (shapes && op.schema.size && !op.domain.size)
        GRAFT_TRY(add_by_axis(&l, name, err));
    *out_attrs = l.attrs.items;
    *out_count = l.attrs.count;
    return GRAFT_OK;
}
