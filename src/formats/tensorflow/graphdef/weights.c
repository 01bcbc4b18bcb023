/* What the search for a weight needs to know of TensorFlow. */
#include "formats/tensorflow/graphdef/graphdef.h"

graft_passing graft_tf_passing_of(const graft_graph *graph, uint32_t call) {
    graft_string op = graft_op_of(graph, graft_node_at(graph, call));
    if (graft_starts_with(op, GRAFT_S("Stateless")))
        op = graft_string_from(op, sizeof "Stateless" - 1);
    if (graft_string_is(op, "While"))
        return (graft_passing){true, 0, "body"};
    if (graft_string_is(op, "If") || graft_string_is(op, "Case"))
        return (graft_passing){true, 1};
    return (graft_passing){graft_string_is(op, "PartitionedCall") ||
                           graft_string_is(op, "StatefulPartitionedCall") ||
                           graft_string_is(op, "TRTEngineOp")};
}

bool graft_tf_reads_variable(const graft_graph *graph, uint32_t node) {
    return graft_string_is(graft_op_of(graph, graft_node_at(graph, node)), "ReadVariableOp");
}

/* TensorFlow gives a whole byte to an element of two or four bits. */
static graft_status pack(graft_tensor *tensor, unsigned bits, uint64_t count, graft_arena *storage,
                         graft_error *err) {
    graft_string stored = tensor->data;
    unsigned char *packed;
    if (count > GRAFT_MAX_MESSAGE_SIZE)
        return graft_fail(err, GRAFT_ERR_LIMIT, "it has too many elements to be written out");
    tensor->data.size = (size_t)((count * bits + 7) / 8);
    GRAFT_NEED(tensor->data.data = (const char *)GRAFT_ZEROED(storage, packed, tensor->data.size));
    for (uint64_t i = 0; stored.size && i < count; i++) {
        unsigned element = (unsigned char)stored.data[GRAFT_MIN(i, stored.size - 1)] & ((1u << bits) - 1);
        packed[i * bits / 8] |= (unsigned char)(element << (i * bits % 8));
    }
    return GRAFT_OK;
}

graft_status graft_tf_settle_data(const graft_graph *graph, uint32_t constant, graft_arena *storage,
                                  graft_tensor *tensor, graft_error *err) {
    unsigned bits = graft_type_bits(tensor->type);
    uint64_t count = (uint64_t)graft_shape_elements(tensor->shape), width = GRAFT_MAX(bits / 8, 1u);
    (void)constant;
    /* Only lists of numbers may be short, and those are decoded into storage. */
    if (tensor->data.size && graft_lies_in_file(graph, tensor->data.data) &&
        tensor->data.size / width != count)
        return graft_fail(err, GRAFT_ERR_INVALID, "it stores %zu bytes for %llu elements", tensor->data.size,
                          (unsigned long long)count);
    return bits < 8 ? pack(tensor, bits, count, storage, err) : GRAFT_OK;
}
