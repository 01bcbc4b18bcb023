/* Element types, shapes and attribute values, apart from any graph. */
#include "graph/types.h"

#include "base/port.h"
#include "graph/graph.h"

static const struct {
    char name[19];
    uint8_t bits;
} types[] = {
    {"unknown", 0},
    {"float32", 32},
    {"float64", 64},
    {"float16", 16},
    {"bfloat16", 16},
    {"int8", 8},
    {"int16", 16},
    {"int32", 32},
    {"int64", 64},
    {"uint8", 8},
    {"uint16", 16},
    {"uint32", 32},
    {"uint64", 64},
    {"bool", 8},
    {"string", 0},
    {"complex64", 64},
    {"complex128", 128},
    {"qint8", 8},
    {"quint8", 8},
    {"qint16", 16},
    {"quint16", 16},
    {"qint32", 32},
    {"float8_e4m3fn", 8},
    {"float8_e4m3fnuz", 8},
    {"float8_e4m3b11fnuz", 8},
    {"float8_e5m2", 8},
    {"float8_e5m2fnuz", 8},
    {"float8_e8m0", 8},
    {"float4_e2m1", 4},
    {"int4", 4},
    {"uint4", 4},
    {"int2", 2},
    {"uint2", 2},
    {"resource", 0},
    {"variant", 0},
    {"sequence", 0},
    {"map", 0},
    {"optional", 0},
    {"float6_e2m3", 6},
    {"float6_e3m2", 6},
};
_Static_assert(GRAFT_COUNT(types) == GRAFT_TYPE_COUNT, "one row for each type");

static size_t row_of(graft_type type) {
    type &= ~(graft_type)GRAFT_TYPE_REF;
    return type < GRAFT_TYPE_COUNT ? type : GRAFT_TYPE_UNKNOWN;
}

const char *graft_type_name(graft_type type) {
    return types[row_of(type)].name;
}

unsigned graft_type_bits(graft_type type) {
    return types[row_of(type)].bits;
}

graft_type graft_type_from_name(graft_string name) {
    for (graft_type type = 1; type < GRAFT_TYPE_COUNT; type++)
        if (graft_string_is(name, types[type].name))
            return type;
    return GRAFT_TYPE_UNKNOWN;
}

int64_t graft_shape_elements(graft_shape shape) {
    int64_t elements = shape.rank < 0 ? -1 : 1;
    for (int64_t i = 0; i < shape.rank; i++)
        if (shape.dims[i] < 0 || graft_mul_overflows(elements, shape.dims[i], &elements))
            return -1;
    return elements;
}

uint64_t graft_dense_bytes(const graft_tensor *tensor) {
    int64_t count = graft_shape_elements(tensor->shape);
    uint64_t bits;
    if (count < 0 || graft_unsigned_mul_overflows((uint64_t)count, graft_type_bits(tensor->type), &bits))
        return UINT64_MAX;
    return bits / 8 + (bits % 8 != 0);
}

graft_attr graft_attr_of(const char *name, graft_attr_kind kind, const void *value) {
    return (graft_attr){.name = graft_str(name), .kind = kind, .count = 1, .as.items = value};
}

graft_attr graft_attr_list_of(const char *name, graft_attr_kind kind, const void *values, size_t count) {
    return (graft_attr){
        .name = graft_str(name), .kind = kind, .is_list = true, .count = count, .as.items = values};
}

size_t graft_attr_item_size(graft_attr_kind kind) {
    switch (kind) {
    case GRAFT_ATTR_INT:
    case GRAFT_ATTR_BOOL: return sizeof(int64_t);
    case GRAFT_ATTR_FLOAT: return sizeof(float);
    case GRAFT_ATTR_STRING:
    case GRAFT_ATTR_FUNCTION:
    case GRAFT_ATTR_REFERENCE: return sizeof(graft_string);
    case GRAFT_ATTR_TYPE: return sizeof(graft_type);
    case GRAFT_ATTR_SHAPE: return sizeof(graft_shape);
    case GRAFT_ATTR_TENSOR: return sizeof(graft_tensor);
    default: return 0;
    }
}

static bool shapes_equal(graft_shape a, graft_shape b) {
    return a.rank == b.rank && (a.rank <= 0 || !memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims));
}

static bool strings_equal(const graft_string *a, const graft_string *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!graft_string_equal(a[i], b[i]))
            return false;
    return true;
}

static bool tensors_equal(const graft_tensor *a, const graft_tensor *b) {
    return a->type == b->type && shapes_equal(a->shape, b->shape) && graft_string_equal(a->data, b->data) &&
           a->string_count == b->string_count && strings_equal(a->strings, b->strings, a->string_count) &&
           graft_string_equal(a->location, b->location) && a->offset == b->offset && a->length == b->length;
}

bool graft_attr_equal(const graft_attr *a, const graft_attr *b) {
    if (a->is_list != b->is_list || a->count != b->count)
        return false;
    if (a->kind == GRAFT_ATTR_OPAQUE || b->kind == GRAFT_ATTR_OPAQUE)
        return a->kind == b->kind && graft_string_equal(a->encoded, b->encoded);
    if (!a->count)
        return true;
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case GRAFT_ATTR_FUNCTION: /* Only the encoding holds the attributes that the function is called with. */
        if (a->encoded.size && b->encoded.size)
            return graft_string_equal(a->encoded, b->encoded);
        return strings_equal(a->as.strings, b->as.strings, a->count);
    case GRAFT_ATTR_STRING:
    case GRAFT_ATTR_REFERENCE: return strings_equal(a->as.strings, b->as.strings, a->count);
    case GRAFT_ATTR_SHAPE:
    case GRAFT_ATTR_TENSOR:
        for (size_t i = 0; i < a->count; i++)
            if (a->kind == GRAFT_ATTR_SHAPE ? !shapes_equal(a->as.shapes[i], b->as.shapes[i])
                                            : !tensors_equal(&a->as.tensors[i], &b->as.tensors[i]))
                return false;
        return true;
    default: return !memcmp(a->as.items, b->as.items, a->count * graft_attr_item_size(a->kind));
    }
}
