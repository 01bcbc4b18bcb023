/* A file that is an ONNX ModelProto. */
#include "formats/onnx/onnx.h"

static bool recognises(graft_string bytes) {
    graft_cursor cursor = graft_cursor_over(bytes);
    uint64_t tag, version;
    if (!graft_read_varint(&cursor, &tag))
        return false;
    /* A SavedModel starts with the same field, which is always 1 there, but has no field for a graph. */
    if (tag == GRAFT_VARINT_TAG(ONNX_MODEL_IR))
        return graft_read_varint(&cursor, &version) &&
               (version > 1 || graft_last_bytes(bytes, ONNX_MODEL_GRAPH).data);
    return tag == GRAFT_BYTES_TAG(ONNX_MODEL_GRAPH) || tag == GRAFT_BYTES_TAG(ONNX_MODEL_OPSET);
}

const graft_format graft_onnx_format = {
    .name = "onnx",
    .title = "ONNX",
    .extension = ".onnx",
    .message = &graft_onnx__model_proto__descriptor,
    .dialect = &graft_onnx_dialect,
    .recognises = recognises,
    .load = graft_onnx_load,
    .emit = graft_onnx_emit,
    .list_files = graft_onnx_list_files,
    .bring_files = graft_onnx_bring_files,
};
