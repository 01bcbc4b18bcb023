/* Types and shapes, between ONNX's messages and the graph's. */
#include "formats/onnx/onnx.h"
#include "graph/edit.h"

/* By TensorProto.DataType. */
static const uint8_t types_by_code[] = {GRAFT_TYPE_UNKNOWN,
                                        GRAFT_TYPE_FLOAT32,
                                        GRAFT_TYPE_UINT8,
                                        GRAFT_TYPE_INT8,
                                        GRAFT_TYPE_UINT16,
                                        GRAFT_TYPE_INT16,
                                        GRAFT_TYPE_INT32,
                                        GRAFT_TYPE_INT64,
                                        GRAFT_TYPE_STRING,
                                        GRAFT_TYPE_BOOL,
                                        GRAFT_TYPE_FLOAT16,
                                        GRAFT_TYPE_FLOAT64,
                                        GRAFT_TYPE_UINT32,
                                        GRAFT_TYPE_UINT64,
                                        GRAFT_TYPE_COMPLEX64,
                                        GRAFT_TYPE_COMPLEX128,
                                        GRAFT_TYPE_BFLOAT16,
                                        GRAFT_TYPE_FLOAT8_E4M3FN,
                                        GRAFT_TYPE_FLOAT8_E4M3FNUZ,
                                        GRAFT_TYPE_FLOAT8_E5M2,
                                        GRAFT_TYPE_FLOAT8_E5M2FNUZ,
                                        GRAFT_TYPE_UINT4,
                                        GRAFT_TYPE_INT4,
                                        GRAFT_TYPE_FLOAT4_E2M1,
                                        GRAFT_TYPE_FLOAT8_E8M0,
                                        GRAFT_TYPE_UINT2,
                                        GRAFT_TYPE_INT2,
                                        GRAFT_TYPE_FLOAT6_E2M3,
                                        GRAFT_TYPE_FLOAT6_E3M2};

graft_type graft_onnx_type_from_code(uint64_t varint) {
    uint32_t code = (uint32_t)varint;
    return code < GRAFT_COUNT(types_by_code) ? types_by_code[code] : GRAFT_TYPE_UNKNOWN;
}

uint32_t graft_onnx_code_of(graft_type type) {
    for (uint32_t code = 1; code < GRAFT_COUNT(types_by_code); code++)
        if (types_by_code[code] == type)
            return code;
    return 0;
}

graft_onnx_type graft_onnx_read_type(graft_string type_proto) {
    graft_onnx_type wrappers = 0;
    graft_cursor cursor = graft_cursor_over(type_proto);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        uint32_t number = graft_bytes_field_number(&field);
        if (number == ONNX_TYPE_TENSOR || number == ONNX_TYPE_SPARSE)
            return wrappers | graft_onnx_type_from_code(graft_last_number(field.bytes, ONNX_TYPE_ELEMENT));
        uint32_t wrapper = number == ONNX_TYPE_OPTIONAL   ? ONNX_OPTIONAL
                           : number == ONNX_TYPE_SEQUENCE ? ONNX_SEQUENCE
                           : number == ONNX_TYPE_MAP      ? ONNX_MAP
                                                          : 0;
        if (!wrapper)
            continue;
        /* The bits can only say: an optional of a sequence of maps, or part of that. */
        if (wrappers & (2 * wrapper - 1))
            break;
        wrappers |= wrapper;
        cursor = graft_cursor_over(
            graft_last_bytes(field.bytes, wrapper == ONNX_MAP ? ONNX_MAP_VALUE : ONNX_TYPE_ELEMENT));
    }
    return wrappers;
}

graft_type graft_onnx_neutral_type(graft_onnx_type type) {
    return type & ONNX_OPTIONAL   ? GRAFT_TYPE_OPTIONAL
           : type & ONNX_SEQUENCE ? GRAFT_TYPE_SEQUENCE
           : type & ONNX_MAP      ? GRAFT_TYPE_MAP
                                  : type;
}

graft_onnx_type graft_onnx_port_type(const graft_graph *graph, graft_port port) {
    port = graft_follow_captures(graph, port);
    graft_type type = graft_port_record_of(graph, port)->type;
    graft_onnx_type wrapper = type == GRAFT_TYPE_OPTIONAL   ? ONNX_OPTIONAL
                              : type == GRAFT_TYPE_SEQUENCE ? ONNX_SEQUENCE
                              : type == GRAFT_TYPE_MAP      ? ONNX_MAP
                                                            : 0;
    if (!wrapper)
        return type & ONNX_ELEMENT_MASK;
    graft_onnx_type stated =
        graft_onnx_read_type(graft_last_bytes(graft_info_of(graph, port)->source, ONNX_VALUE_TYPE));
    return graft_onnx_neutral_type(stated) == type ? stated : wrapper;
}

static char *wrap(char *start, const char *end, uint32_t number) {
    start[-1] = (char)(end - start);
    start[-2] = (char)GRAFT_BYTES_TAG(number);
    return start - 2;
}

graft_string graft_onnx_describe_type(graft_onnx_type type, graft_arena *storage) {
    uint32_t code = graft_onnx_code_of(type & ONNX_ELEMENT_MASK);
    if (!code || type & ONNX_MAP)
        return GRAFT_S("");
    char bytes[16], *end = bytes + sizeof bytes, *start = end - 2;
    start[0] = (char)GRAFT_VARINT_TAG(ONNX_TYPE_ELEMENT);
    start[1] = (char)code;
    start = wrap(start, end, ONNX_TYPE_TENSOR);
    if (type & ONNX_SEQUENCE)
        start = wrap(wrap(start, end, ONNX_TYPE_ELEMENT), end, ONNX_TYPE_SEQUENCE);
    if (type & ONNX_OPTIONAL)
        start = wrap(wrap(start, end, ONNX_TYPE_ELEMENT), end, ONNX_TYPE_OPTIONAL);
    start = wrap(start, end, ONNX_VALUE_TYPE);
    size_t size = (size_t)(end - start);
    return (graft_string){graft_arena_copy(storage, start, size, 1), size};
}

bool graft_onnx_read_shape(graft_string value_info, graft_arena *storage, graft_shape *shape) {
    graft_string type = graft_last_bytes(value_info, ONNX_VALUE_TYPE);
    graft_string tensor = graft_last_bytes(type, ONNX_TYPE_TENSOR);
    graft_string stated =
        graft_last_bytes(tensor.data ? tensor : graft_last_bytes(type, ONNX_TYPE_SPARSE), ONNX_TYPE_SHAPE);
    if (!stated.data)
        return true;
    GRAFT_VEC(int64_t) dims = {0};
    GRAFT_EACH_BYTES (dim, stated, ONNX_SHAPE_DIM) {
        graft_field size = graft_last_field(dim, GRAFT_VARINT_TAG(ONNX_DIM_VALUE));
        if (!GRAFT_PUSH(storage, &dims, size.tag && size.number <= INT64_MAX ? (int64_t)size.number : -1))
            return false;
    }
    *shape = (graft_shape){dims.count, dims.items};
    return true;
}
