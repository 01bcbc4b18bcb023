/* Attributes, from their stored form. */
#include "formats/tensorflow/graphdef/graphdef.h"

static bool read_shape(const GraftTf__TensorShapeProto *proto, graft_arena *storage, graft_shape *shape) {
    int64_t *dims;
    size_t rank = proto ? proto->n_dim : 0;
    if (!GRAFT_ALLOC(storage, dims, rank))
        return false;
    for (size_t i = 0; i < rank; i++)
        dims[i] = GRAFT_MAX(proto->dim[i]->size, -1);
    *shape = (graft_shape){proto && proto->unknown_rank ? -1 : (int64_t)rank, dims};
    return true;
}

bool graft_tf_slice_shape(graft_string proto, graft_arena *storage, graft_shape *shape) {
    int64_t *dims, rank = 0;
    /* Each axis takes at least two bytes. */
    if (!GRAFT_ALLOC(storage, dims, proto.size / 2))
        return false;
    GRAFT_EACH_BYTES (dim, proto, TF_SHAPE_DIM) {
        uint64_t size = graft_last_number(dim, TF_DIM_SIZE);
        dims[rank++] = size <= INT64_MAX ? (int64_t)size : -1;
    }
    *shape = (graft_shape){graft_last_number(proto, TF_SHAPE_UNKNOWN_RANK) ? -1 : rank, dims};
    return true;
}

#define ARRAY_BYTES(proto, field)                                                                            \
    ((graft_string){(const char *)(proto)->field, (proto)->n_##field * sizeof *(proto)->field})

/* Small types are stored one to an int32; this keeps the low bytes of each. */
static bool narrow(const int32_t *values, size_t count, graft_arena *storage, graft_tensor *tensor) {
    size_t size = GRAFT_MAX(GRAFT_MIN(graft_type_bits(tensor->type) / 8, sizeof *values), (size_t)1);
    char *bytes = graft_arena_alloc(storage, count, size);
    for (size_t i = 0; bytes && i < count; i++)
        memcpy(bytes + i * size, &values[i], size);
    tensor->data = (graft_string){bytes, count * size};
    return bytes != NULL;
}

static graft_string *read_strings(const ProtobufCBinaryData *values, size_t count, graft_arena *storage) {
    graft_string *strings = graft_arena_alloc(storage, count, sizeof *strings);
    for (size_t i = 0; strings && i < count; i++)
        strings[i] = graft_pb_string(values[i]);
    return strings;
}

static bool read_tensor(const GraftTf__TensorProto *proto, graft_arena *storage, graft_tensor *tensor) {
    *tensor = (graft_tensor){graft_tf_type((uint64_t)proto->dtype), .string_count = proto->n_string_val};
    if (!read_shape(proto->tensor_shape, storage, &tensor->shape) ||
        !(tensor->strings = read_strings(proto->string_val, proto->n_string_val, storage)))
        return false;
    const graft_string forms[] = {graft_pb_string(proto->tensor_content), graft_pb_string(proto->float8_val),
                                  ARRAY_BYTES(proto, float_val),          ARRAY_BYTES(proto, double_val),
                                  ARRAY_BYTES(proto, int64_val),          ARRAY_BYTES(proto, uint32_val),
                                  ARRAY_BYTES(proto, uint64_val),         ARRAY_BYTES(proto, scomplex_val),
                                  ARRAY_BYTES(proto, dcomplex_val)};
    for (size_t i = 0; i < GRAFT_COUNT(forms); i++)
        if ((tensor->data = forms[i]).size)
            return true;
    if (proto->n_half_val)
        return narrow(proto->half_val, proto->n_half_val, storage, tensor);
    return proto->n_bool_val ? narrow(proto->bool_val, proto->n_bool_val, storage, tensor)
                             : narrow(proto->int_val, proto->n_int_val, storage, tensor);
}

/* The elements of a tensor that has them as bytes, or of one int32, which most small constants are. Empty for
 * any other. */
static graft_string plain_elements(graft_string tensor, graft_arena *storage) {
    enum { INT_VALUES = 7 };
    graft_string content = graft_last_bytes(tensor, TF_TENSOR_CONTENT), packed = {0};
    if (content.size || graft_tf_type(graft_last_number(tensor, TF_TENSOR_TYPE)) != GRAFT_TYPE_INT32)
        return content;
    graft_cursor cursor = graft_cursor_over(tensor);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        if (field.tag >> 3 > TF_TENSOR_SHAPE && (field.tag != GRAFT_BYTES_TAG(INT_VALUES) || packed.data))
            return (graft_string){0};
        packed = field.tag >> 3 > TF_TENSOR_SHAPE ? field.bytes : packed;
    }
    uint64_t value, more;
    cursor = graft_cursor_over(packed);
    if (!graft_read_varint(&cursor, &value) || graft_read_varint(&cursor, &more))
        return (graft_string){0};
    const char *low_bytes = graft_arena_copy(storage, &value, 1, sizeof(int32_t));
    return (graft_string){low_bytes, low_bytes ? sizeof(int32_t) : 0};
}

/* Unpacking would copy the weights, and is slow, so they and the shape are sliced out. */
static graft_status slice_weights(graft_string bytes, graft_string content, graft_arena *storage,
                                  graft_attr *attr, graft_error *err) {
    graft_tensor *tensor;
    GRAFT_NEED(attr->as.items = GRAFT_ALLOC(storage, tensor, 1));
    *tensor = (graft_tensor){graft_tf_type(graft_last_number(bytes, TF_TENSOR_TYPE)), .data = content};
    attr->kind = GRAFT_ATTR_TENSOR;
    GRAFT_NEED(graft_tf_slice_shape(graft_last_bytes(bytes, TF_TENSOR_SHAPE), storage, &tensor->shape));
    return GRAFT_OK;
}

/* Handles and variants hold messages, which have no neutral form. */
static bool has_opaque_tensor(const GraftTf__AttrValue__ListValue *list) {
    for (size_t i = 0; i < list->n_tensor; i++)
        if (list->tensor[i]->n_resource_handle_val || list->tensor[i]->n_variant_val)
            return true;
    return false;
}

static bool read_list(const GraftTf__AttrValue__ListValue *list, graft_arena *storage, graft_attr *attr) {
    const size_t counts[] = {[GRAFT_ATTR_INT] = list->n_i,         [GRAFT_ATTR_BOOL] = list->n_b,
                             [GRAFT_ATTR_FLOAT] = list->n_f,       [GRAFT_ATTR_STRING] = list->n_s,
                             [GRAFT_ATTR_TYPE] = list->n_type,     [GRAFT_ATTR_SHAPE] = list->n_shape,
                             [GRAFT_ATTR_TENSOR] = list->n_tensor, [GRAFT_ATTR_FUNCTION] = list->n_func};
    attr->count = 0;
    for (graft_attr_kind kind = GRAFT_ATTR_INT; kind < GRAFT_COUNT(counts); kind++) {
        if (counts[kind]) {
            attr->kind = attr->count || has_opaque_tensor(list) ? GRAFT_ATTR_OPAQUE : kind;
            attr->count = counts[kind];
        }
    }
    void *items = graft_arena_alloc(storage, attr->count, graft_attr_item_size(attr->kind));
    bool allocated = (attr->as.items = items) != NULL;
    for (size_t i = 0; allocated && i < attr->count; i++) {
        switch (attr->kind) {
        case GRAFT_ATTR_INT: ((int64_t *)items)[i] = list->i[i]; break;
        case GRAFT_ATTR_BOOL: ((int64_t *)items)[i] = list->b[i] != 0; break;
        case GRAFT_ATTR_FLOAT: ((float *)items)[i] = list->f[i]; break;
        case GRAFT_ATTR_STRING: ((graft_string *)items)[i] = graft_pb_string(list->s[i]); break;
        case GRAFT_ATTR_TYPE: ((graft_type *)items)[i] = graft_tf_type((uint64_t)list->type[i]); break;
        case GRAFT_ATTR_SHAPE:
            allocated = read_shape(list->shape[i], storage, (graft_shape *)items + i);
            break;
        case GRAFT_ATTR_TENSOR:
            allocated = read_tensor(list->tensor[i], storage, (graft_tensor *)items + i);
            break;
        case GRAFT_ATTR_FUNCTION: ((graft_string *)items)[i] = graft_pb_string(list->func[i]->name); break;
        default: break;
        }
    }
    return allocated;
}

/* A single value is read as a list of one. */
static graft_status unpack(graft_string bytes, graft_arena *storage, graft_attr *attr, graft_error *err) {
    GraftTf__AttrValue *value;
    GraftTf__AttrValue__ListValue one = GRAFT_TF__ATTR_VALUE__LIST_VALUE__INIT;
    GRAFT_TRY(graft_message_decode(&graft_tf__attr_value__descriptor, bytes, storage, &value, err));
    unsigned which = value->value_case;
    one.n_s = which == TF_VALUE_STRING || which == TF_VALUE_PLACEHOLDER, one.s = &value->s;
    one.n_i = which == TF_VALUE_INT, one.i = &value->i;
    one.n_f = which == TF_VALUE_FLOAT, one.f = &value->f;
    one.n_b = which == TF_VALUE_BOOL, one.b = &value->b;
    one.n_type = which == TF_VALUE_TYPE, one.type = &value->type;
    one.n_shape = which == TF_VALUE_SHAPE, one.shape = &value->shape;
    one.n_tensor = which == TF_VALUE_TENSOR, one.tensor = &value->tensor;
    one.n_func = which == TF_VALUE_FUNCTION, one.func = &value->func;
    /* TensorFlow reads a value with nothing in it as an empty list. */
    attr->is_list = which == TF_VALUE_LIST || !which;
    GRAFT_NEED(read_list(which == TF_VALUE_LIST ? value->list : &one, storage, attr));
    attr->kind = which == TF_VALUE_PLACEHOLDER ? GRAFT_ATTR_REFERENCE : attr->kind;
    return GRAFT_OK;
}

graft_status graft_tf_decode_attr(graft_string value, graft_arena *storage, graft_attr *attr,
                                  graft_error *err) {
    *attr = (graft_attr){attr->name, .count = 1, .encoded = value};
    graft_field field = graft_first_field(value);
    /* Loading asks every distinct node for its types. */
    if (field.tag == GRAFT_VARINT_TAG(TF_VALUE_TYPE)) {
        graft_type type = graft_tf_type(field.number);
        attr->kind = GRAFT_ATTR_TYPE;
        GRAFT_NEED(attr->as.items = graft_arena_copy(storage, &type, 1, sizeof type));
        return GRAFT_OK;
    }
    /* Shape inference asks for many flags and axes. */
    if (field.tag == GRAFT_VARINT_TAG(TF_VALUE_INT) || field.tag == GRAFT_VARINT_TAG(TF_VALUE_BOOL)) {
        attr->kind = field.tag == GRAFT_VARINT_TAG(TF_VALUE_INT) ? GRAFT_ATTR_INT : GRAFT_ATTR_BOOL;
        int64_t number = attr->kind == GRAFT_ATTR_INT ? (int64_t)field.number : field.number != 0;
        GRAFT_NEED(attr->as.items = graft_arena_copy(storage, &number, 1, sizeof number));
        return GRAFT_OK;
    }
    graft_string content = field.tag == GRAFT_BYTES_TAG(TF_VALUE_TENSOR)
                               ? plain_elements(field.bytes, storage)
                               : (graft_string){0};
    return content.size ? slice_weights(field.bytes, content, storage, attr, err)
                        : unpack(value, storage, attr, err);
}

static graft_string key_of(graft_string entry) {
    return graft_last_bytes(entry, TF_ENTRY_KEY);
}

/* It has data even if it is empty. */
static graft_string value_of(graft_string entry) {
    graft_string value = graft_last_bytes(entry, TF_ENTRY_VALUE);
    return value.size ? value : GRAFT_S("");
}

graft_string graft_tf_map_value(graft_string message, uint32_t number, graft_string key) {
    graft_cursor cursor = graft_cursor_over(message);
    graft_string value = {0};
    for (graft_field entry; graft_next_field_inline(&cursor, &entry);)
        if (entry.tag == GRAFT_BYTES_TAG(number) && graft_string_equal(key_of(entry.bytes), key))
            value = value_of(entry.bytes);
    return value;
}

static graft_status stored_attr(void *state, graft_string source, graft_string name, graft_arena *storage,
                                graft_attr *attr, graft_error *err) {
    (void)state;
    graft_string value = graft_tf_map_value(source, TF_NODE_ATTR, name);
    return value.data ? graft_tf_decode_attr(value, storage, attr, err) : GRAFT_OK;
}

static bool list_attrs(graft_string source, graft_attr_visitor *found, void *user) {
    graft_cursor cursor = graft_cursor_over(source);
    for (graft_field entry; graft_next_field_inline(&cursor, &entry);)
        if (entry.tag == GRAFT_BYTES_TAG(TF_NODE_ATTR) &&
            !found(user, key_of(entry.bytes), value_of(entry.bytes)))
            return false;
    return true;
}

const graft_codec graft_tf_codec = {stored_attr,
                                    list_attrs,
                                    graft_tf_decode_attr,
                                    NULL,
                                    true,
                                    .list_gradients = graft_tf_list_gradients,
                                    .shapes = &graft_tf_shape_format,
                                    .passing_of = graft_tf_passing_of,
                                    .settle_data = graft_tf_settle_data,
                                    .reads_variable = graft_tf_reads_variable,
                                    .saved_value = graft_tf_saved_value};
