/* A file that is a bare GraphDef. */
#include "formats/tensorflow/graphdef/graphdef.h"

static bool recognises(graft_string bytes) {
    graft_cursor cursor = graft_cursor_over(bytes);
    uint64_t tag, size;
    if (!graft_read_varint(&cursor, &tag))
        return false;
    if (tag != GRAFT_BYTES_TAG(TF_GRAPH_NODE))
        return tag == GRAFT_BYTES_TAG(TF_GRAPH_LIBRARY) || tag == GRAFT_BYTES_TAG(TF_GRAPH_VERSIONS) ||
               tag == GRAFT_VARINT_TAG(TF_GRAPH_VERSION);
    /* A node starts with one of its own fields, if the file goes that far. */
    return graft_read_varint(&cursor, &size) && (!size || !graft_read_varint(&cursor, &tag) ||
                                                 ((tag & 7) == GRAFT_WIRE_BYTES && tag >> 3 <= TF_NODE_ATTR));
}

static graft_status load(graft_graph *graph, const graft_load_options *options, bool *irregular,
                         graft_error *err) {
    return graft_tf_load(graph, graph->file, 0, options, irregular, err);
}

const graft_format graft_graphdef_format = {
    .name = "graphdef",
    .title = "GraphDef",
    .extension = ".pb",
    .message = &graft_tf__graph_def__descriptor,
    .dialect = &graft_tf_dialect,
    .recognises = recognises,
    .load = load,
    .emit = graft_tf_emit,
};
