/* Telling the wrappers from a GraphDef. All three may start with the same tags, and some writers put fields
 * in no particular order. */
#include "formats/tensorflow/savedmodel/savedmodel.h"

/* As graft_next_field, but also takes as much as a truncated file has of a length-delimited field. */
static bool next_field(graft_cursor *cursor, graft_field *field) {
    uint64_t tag, size;
    if (graft_next_field(cursor, field))
        return true;
    if (!graft_read_varint(cursor, &tag) || (tag & 7) != GRAFT_WIRE_BYTES ||
        !graft_read_varint(cursor, &size))
        return false;
    *field = (graft_field){(uint32_t)tag, .bytes = {cursor->at, (size_t)(cursor->end - cursor->at)}};
    cursor->at = cursor->end;
    return true;
}

static graft_string first_part(graft_string message, uint32_t number) {
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; next_field(&cursor, &field);)
        if (field.tag == GRAFT_BYTES_TAG(number))
            return field.bytes;
    return (graft_string){0};
}

/* Where a node has its op, a MetaInfoDef has a list of messages and a function has nothing. */
static bool holds_node(graft_string graph) {
    graft_string op = first_part(first_part(graph, TF_GRAPH_NODE), TF_NODE_OP);
    return op.size && op.data[0] > ' ';
}

bool graft_tf_is_meta_graph(graft_string bytes) {
    if (holds_node(bytes) || (bytes.size && (bytes.data[0] & 7) != GRAFT_WIRE_BYTES))
        return false;
    /* The file may end within the list of ops, and the graph may hold only functions. */
    graft_string info = first_part(bytes, TF_META_INFO), graph = first_part(bytes, TF_META_GRAPH);
    return holds_node(graph) || first_part(first_part(info, TF_INFO_OP_LIST), 1).size ||
           (info.data && graph.data && !first_part(graph, TF_GRAPH_NODE).data);
}

bool graft_tf_is_saved_model(graft_string bytes) {
    if (!graft_starts_with(bytes, GRAFT_S("\x08\x01")))
        return graft_starts_with(bytes, GRAFT_S("\x12")) &&
               graft_tf_is_meta_graph(first_part(bytes, TF_MODEL_META_GRAPH));
    graft_string first = first_part(bytes, TF_MODEL_META_GRAPH);
    /* After version 1, an ONNX model has the name of its producer. */
    return first.size && (first.data[0] & 7) == GRAFT_WIRE_BYTES &&
           (uint8_t)first.data[0] >> 3 <= TF_META_OBJECTS;
}
