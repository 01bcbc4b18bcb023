/* Picking single fields out of checked messages. */
#include "formats/onnx/onnx.h"

bool graft_onnx_next_field(graft_cursor *cursor, graft_field *field) {
    return graft_next_field(cursor, field);
}

graft_string graft_onnx_bytes(graft_string message, uint32_t number) {
    return graft_last_field(message, GRAFT_BYTES_TAG(number)).bytes;
}

uint64_t graft_onnx_number(graft_string message, uint32_t number) {
    return graft_last_field(message, GRAFT_VARINT_TAG(number)).number;
}

graft_field graft_onnx_record(graft_string source) {
    graft_cursor cursor = graft_cursor_over(source);
    graft_field field = {0};
    graft_next_field(&cursor, &field);
    return field;
}
