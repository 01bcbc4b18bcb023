/* What the schemas do not say: other spellings of ops, and defaults that depend on the node. */
#include "formats/onnx/onnx.h"
#include "graft/shapes.h"

/* ONNX Runtime's lists of ops write "domain:Op", and its messages "domain::Op". */
graft_string graft_onnx_respell_op(void *state, graft_string spelling, char *room, size_t room_size) {
    graft_string type = spelling, domain;
    (void)state;
    if (!graft_string_split(&type, ':', &domain) || !type.size || spelling.size > room_size)
        return spelling;
    type = graft_string_from(type, type.data[0] == ':');
    if (!graft_onnx_plain_domain(domain).size)
        return type;
    memcpy(room, domain.data, domain.size);
    room[domain.size] = '.';
    memcpy(room + domain.size + 1, type.data, type.size);
    return (graft_string){room, domain.size + 1 + type.size};
}

static graft_status kernel_of_weights(const graft_graph *graph, graft_node_id node, graft_shapes *shapes,
                                      graft_arena *storage, graft_attr *attr, graft_error *err) {
    bool is_quantized = graft_string_is(graft_node_op(graph, node), "QLinearConv");
    graft_port weights = graft_node_input(graph, node, is_quantized ? 3 : 1);
    graft_inferred inferred = {0};
    if (weights.node.raw)
        GRAFT_TRY(graft_shapes_of(shapes, weights, storage, &inferred, err));
    if (inferred.shape.rank > 2 && graft_shape_elements(inferred.shape) >= 0)
        *attr = graft_attr_list_of("kernel_shape", GRAFT_ATTR_INT, inferred.shape.dims + 2,
                                   (size_t)inferred.shape.rank - 2);
    return GRAFT_OK;
}

/* The schemas cannot give these defaults, which have an item for each axis. */
graft_status graft_onnx_implied_attr(void *state, const graft_graph *graph, graft_node_id node,
                                     graft_string name, graft_shapes *shapes, graft_arena *storage,
                                     graft_attr *attr, graft_error *err) {
    static const int64_t zero = 0, one = 1;
    graft_attr padding = {0};
    if (!graft_onnx_declared_attr(state, graft_node_op(graph, node), name).size)
        return GRAFT_OK;
    if (graft_string_is(name, "kernel_shape"))
        return kernel_of_weights(graph, node, shapes, storage, attr, err);
    GRAFT_TRY(
        graft_own_attr(graph, graft_node_at(graph, node.raw), GRAFT_S("auto_pad"), storage, &padding, err));
    bool pads_itself = padding.kind == GRAFT_ATTR_STRING && padding.count &&
                       graft_starts_with(padding.as.strings[0], GRAFT_S("SAME"));
    if (graft_string_is(name, "strides") || graft_string_is(name, "dilations"))
        *attr = graft_attr_of("", GRAFT_ATTR_INT, &one);
    else if (graft_string_is(name, "output_padding") || (graft_string_is(name, "pads") && !pads_itself))
        *attr = graft_attr_of("", GRAFT_ATTR_INT, &zero);
    return GRAFT_OK;
}
