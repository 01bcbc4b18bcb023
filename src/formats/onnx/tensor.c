/* Tensors, from their stored form. Weights stay spans of the file. */
#include "formats/onnx/onnx.h"
#include "graph/types.h"
#include "os/read.h"

bool graft_onnx_read_numbers(const ProtobufCMessageDescriptor *type, graft_string message, uint32_t number,
                             size_t size, graft_buffer *values) {
    graft_cursor cursor = graft_cursor_over(message);
    bool allocated = true;
    for (graft_field field; allocated && graft_next_field_inline(&cursor, &field);) {
        const ProtobufCFieldDescriptor *known =
            field.tag >> 3 == number ? graft_schema_field(type, field.tag) : NULL;
        if (!known)
            continue;
        graft_string low_bytes = {(const char *)&field.number, size};
        if (graft_schema_wire_type(known) != GRAFT_WIRE_VARINT)
            allocated = graft_buffer_append(values, field.bytes);
        else if ((field.tag & 7) == GRAFT_WIRE_VARINT)
            allocated = graft_buffer_append(values, low_bytes);
        else
            for (graft_cursor run = graft_cursor_over(field.bytes);
                 allocated && graft_read_varint(&run, &field.number);)
                allocated = graft_buffer_append(values, low_bytes);
    }
    return allocated;
}

graft_string graft_onnx_values_of(const graft_field *initializer) {
    return initializer->tag == GRAFT_BYTES_TAG(ONNX_GRAPH_SPARSE)
               ? graft_last_bytes(initializer->bytes, ONNX_SPARSE_VALUES)
               : initializer->bytes;
}

bool graft_onnx_read_dims(graft_string tensor, bool is_sparse, graft_arena *storage, graft_shape *shape) {
    graft_buffer dims = {storage};
    bool allocated = graft_onnx_read_numbers(
        is_sparse ? &graft_onnx__sparse_tensor_proto__descriptor : &graft_onnx__tensor_proto__descriptor,
        tensor, is_sparse ? ONNX_SPARSE_DIMS : ONNX_TENSOR_DIMS, sizeof(int64_t), &dims);
    *shape = (graft_shape){(int64_t)(dims.bytes.count / sizeof(int64_t)), (const void *)dims.bytes.items};
    return allocated;
}

graft_status graft_onnx_read_location(graft_string proto, graft_tensor *tensor, graft_error *err) {
    if ((uint32_t)graft_last_number(proto, ONNX_TENSOR_LOCATION) !=
        GRAFT_ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return GRAFT_OK;
    graft_string name = graft_last_bytes(proto, ONNX_TENSOR_NAME);
    GRAFT_EACH_BYTES (entry, proto, ONNX_TENSOR_EXTERNAL) {
        graft_string key = graft_last_bytes(entry, ONNX_ENTRY_KEY);
        graft_string value = graft_last_bytes(entry, ONNX_ENTRY_VALUE);
        uint64_t *field = graft_string_is(key, "offset")   ? &tensor->offset
                          : graft_string_is(key, "length") ? &tensor->length
                                                           : NULL;
        int64_t number = 0;
        if (graft_string_is(key, "location"))
            tensor->location = value;
        if (field && value.size && (!graft_parse_int(value, &number) || number < 0))
            return graft_fail(err, GRAFT_ERR_INVALID,
                              "tensor \"%.*s\": the %.*s of its external data is \"%.*s\", not a size",
                              GRAFT_FMT(name), GRAFT_FMT(key), GRAFT_FMT(value));
        if (field)
            *field = (uint64_t)number;
    }
    return tensor->location.size
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_INVALID, "tensor \"%.*s\": its external data has no location",
                            GRAFT_FMT(name));
}

/* From one element a byte to a stream of six bits each, lowest first, as raw_data has them. */
static size_t pack_six_bits(unsigned char *bytes, size_t count) {
    size_t size = 0;
    unsigned pending = 0, bits = 0;
    for (size_t i = 0; i < count; i++) {
        pending |= (bytes[i] & 63u) << bits;
        if ((bits += 6) >= 8) {
            bytes[size++] = (unsigned char)pending;
            pending >>= 8;
            bits -= 8;
        }
    }
    if (bits)
        bytes[size++] = (unsigned char)pending;
    return size;
}

static bool read_elements(graft_string proto, graft_arena *storage, graft_tensor *tensor) {
    graft_cursor cursor = graft_cursor_over(proto);
    const ProtobufCMessageDescriptor *type = &graft_onnx__tensor_proto__descriptor;
    GRAFT_VEC(graft_string) strings = {0};
    uint32_t number = 0, runs = 0;
    for (graft_field field; graft_next_known_field(type, &cursor, &field);) {
        switch (field.tag >> 3) {
        case ONNX_TENSOR_STRINGS:
            if (!GRAFT_PUSH(storage, &strings, field.bytes))
                return false;
            break;
        case ONNX_TENSOR_RAW:
        case ONNX_TENSOR_FLOATS:
        case ONNX_TENSOR_DOUBLES:
        case ONNX_TENSOR_INT32S:
        case ONNX_TENSOR_INT64S:
        case ONNX_TENSOR_UINT64S:
            if (number == ONNX_TENSOR_RAW && tensor->data.size && field.tag >> 3 != number)
                break;
            number = field.tag >> 3;
            tensor->data = field.bytes;
            runs++;
            break;
        default: break;
        }
    }
    tensor->strings = strings.items;
    tensor->string_count = strings.count;
    bool fixed = number == ONNX_TENSOR_FLOATS || number == ONNX_TENSOR_DOUBLES;
    if (!number || number == ONNX_TENSOR_RAW || (fixed && runs == 1))
        return true;
    /* Types of two or four bits are packed into bytes before they are stored as numbers. */
    size_t size = GRAFT_MIN(GRAFT_MAX(graft_type_bits(tensor->type) / 8, 1u), sizeof(uint64_t));
    graft_buffer values = {storage};
    bool allocated = graft_onnx_read_numbers(type, proto, number, size, &values);
    tensor->data = graft_buffer_string(&values);
    if (graft_type_bits(tensor->type) == 6)
        tensor->data.size = pack_six_bits((unsigned char *)values.bytes.items, values.bytes.count);
    return allocated;
}

graft_status graft_onnx_read_tensor(graft_string proto, graft_arena *storage, graft_tensor *tensor,
                                    graft_error *err) {
    *tensor = (graft_tensor){graft_onnx_type_from_code(graft_last_number(proto, ONNX_TENSOR_TYPE))};
    GRAFT_NEED(graft_onnx_read_dims(proto, false, storage, &tensor->shape));
    GRAFT_TRY(graft_onnx_read_location(proto, tensor, err));
    GRAFT_NEED(tensor->location.size || read_elements(proto, storage, tensor));
    int64_t elements = graft_shape_elements(tensor->shape);
    if (tensor->location.size && !tensor->length && elements > 0 && elements < INT64_MAX / 128)
        tensor->length = graft_dense_bytes(tensor);
    return GRAFT_OK;
}

/* Where value `index` goes in the dense tensor, or UINT64_MAX. Indices are linear or by coordinates. */
static uint64_t dense_index(const graft_tensor *indices, graft_shape shape, size_t index) {
    size_t width = graft_type_bits(indices->type) / 8,
           rank = indices->shape.rank == 2 ? (size_t)shape.rank : 1;
    if (!width || width > sizeof(uint64_t) || (index + 1) * rank > indices->data.size / width)
        return UINT64_MAX;
    uint64_t place = 0;
    for (size_t axis = 0; axis < rank; axis++) {
        uint64_t coordinate = 0;
        memcpy(&coordinate, indices->data.data + (index * rank + axis) * width, width);
        place = (axis ? place * (uint64_t)shape.dims[axis] : 0) + coordinate;
    }
    return place;
}

/* Elements of less than a byte are packed, lowest bits first. `to` starts as zeros. */
static void copy_element(char *to, uint64_t place, const char *from, uint64_t index, unsigned bits) {
    if (bits % 8 == 0) {
        memcpy(to + place * (bits / 8), from + index * (bits / 8), bits / 8);
        return;
    }
    for (uint64_t in = index * bits, out = place * bits; in < (index + 1) * bits; in++, out++)
        to[out / 8] = (char)(to[out / 8] | ((unsigned char)from[in / 8] >> in % 8 & 1) << out % 8);
}

graft_status graft_onnx_read_sparse(graft_string proto, graft_arena *storage, graft_tensor *tensor,
                                    graft_error *err) {
    graft_tensor values, indices;
    GRAFT_TRY(graft_onnx_read_tensor(graft_last_bytes(proto, ONNX_SPARSE_VALUES), storage, &values, err));
    GRAFT_TRY(graft_onnx_read_tensor(graft_last_bytes(proto, ONNX_SPARSE_INDICES), storage, &indices, err));
    *tensor = (graft_tensor){values.type};
    GRAFT_NEED(graft_onnx_read_dims(proto, true, storage, &tensor->shape));
    unsigned bits = graft_type_bits(values.type);
    uint64_t count = (uint64_t)graft_shape_elements(tensor->shape);
    /* A few bytes must not be able to ask for gigabytes. */
    uint64_t room = GRAFT_MIN((64u << 20) + 1000 * (uint64_t)proto.size, GRAFT_MAX_MESSAGE_SIZE);
    if (!bits || values.location.size || indices.location.size || count > room * 8 / bits)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                          "a sparse tensor is read only if it holds numbers, is not external, "
                          "and takes at most %llu bytes when dense",
                          (unsigned long long)room);
    uint64_t stored = (uint64_t)graft_shape_elements(values.shape);
    if (stored > (uint64_t)values.data.size * 8 / bits)
        return graft_fail(err, GRAFT_ERR_INVALID, "a sparse tensor stores fewer values than it states");
    size_t size = (size_t)((count * bits + 7) / 8);
    char *dense = graft_arena_zeroed(storage, size, 1);
    GRAFT_NEED(dense);
    for (size_t i = 0; i < stored; i++) {
        uint64_t place = dense_index(&indices, tensor->shape, i);
        if (place >= count)
            return graft_fail(err, GRAFT_ERR_INVALID, "index %zu of a sparse tensor is out of range", i);
        copy_element(dense, place, values.data.data, i, bits);
    }
    tensor->data = (graft_string){dense, size};
    return GRAFT_OK;
}

static graft_status read_external(const graft_graph *graph, graft_arena *storage, graft_tensor *tensor,
                                  graft_error *err) {
    if (!graph->model->path)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "a model that came from a buffer has no folder");
    /* The loader has checked only the locations that the file has. */
    if (!graft_lies_in_file(graph, tensor->location.data))
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "the model's file does not name it");
    const char *path = graft_path_beside(storage, graph->model->path, tensor->location);
    GRAFT_NEED(path);
    return graft_map_range(path, tensor->offset, tensor->length, !graph->model->never_maps, storage,
                           &tensor->data, err);
}

graft_status graft_onnx_settle_data(const graft_graph *graph, uint32_t constant, graft_arena *storage,
                                    graft_tensor *tensor, graft_error *err) {
    const graft_node *node = graft_node_at(graph, constant);
    uint64_t size = graft_dense_bytes(tensor);
    uint64_t stored = tensor->location.size ? tensor->length : tensor->data.size;
    /* In a file no element is implied, as the last of a graft_tensor are. */
    if (stored < size && (tensor->location.size || !graft_edited_attr(graph, node, GRAFT_S("value"))))
        return graft_fail(err, GRAFT_ERR_INVALID, "it stores %llu bytes, and its shape needs %llu",
                          (unsigned long long)stored, (unsigned long long)size);
    if (!tensor->location.size)
        return GRAFT_OK;
    graft_status status = read_external(graph, storage, tensor, err);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "data file \"%.*s\"", GRAFT_FMT(tensor->location));
    tensor->location.size = 0;
    return status;
}
