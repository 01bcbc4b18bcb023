/* Attributes and tensors, from their neutral form. */
#include "formats/onnx/external.h"
#include "formats/onnx/save/save.h"

static graft_status no_such_type(graft_type type, graft_error *err) {
    return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "ONNX has no element type %s", graft_type_name(type));
}

static graft_status too_large(graft_error *err) {
    return graft_fail(err, GRAFT_ERR_LIMIT, "the tensor is larger than 2 GiB");
}

static void emit_entry(graft_emitter *emitter, const char *key, graft_string value) {
    graft_open_field entry = graft_emit_open(emitter, ONNX_TENSOR_EXTERNAL);
    graft_emit_bytes(emitter, ONNX_ENTRY_KEY, graft_str(key));
    graft_emit_bytes(emitter, ONNX_ENTRY_VALUE, value);
    graft_emit_close(emitter, entry);
}

static graft_string decimal(char *buffer, uint64_t value) {
    return (graft_string){buffer, (size_t)(graft_put_decimal(buffer, value) - buffer)};
}

void graft_onnx_emit_location(graft_emitter *emitter, graft_string location, uint64_t offset,
                              uint64_t length) {
    char digits[GRAFT_NUMBER_SIZE];
    emit_entry(emitter, "location", location);
    emit_entry(emitter, "offset", decimal(digits, offset));
    if (length)
        emit_entry(emitter, "length", decimal(digits, length));
    graft_emit_number(emitter, ONNX_TENSOR_LOCATION, GRAFT_ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL);
}

/* ONNX stores every element, so a last one that repeats is written out. */
static graft_status emit_elements(graft_emitter *emitter, const graft_tensor *tensor, uint64_t count,
                                  graft_error *err) {
    static const char zero[16];
    size_t bits = graft_type_bits(tensor->type), width = GRAFT_MAX(bits / 8, (size_t)1);
    if (count > GRAFT_MAX_MESSAGE_SIZE || count * bits / 8 > GRAFT_MAX_MESSAGE_SIZE)
        return too_large(err);
    for (size_t i = 0; tensor->type == GRAFT_TYPE_STRING && i < count; i++)
        graft_emit_bytes(emitter, ONNX_TENSOR_STRINGS,
                         tensor->string_count ? tensor->strings[GRAFT_MIN(i, tensor->string_count - 1)]
                                              : GRAFT_S(""));
    if (tensor->type == GRAFT_TYPE_STRING)
        return GRAFT_OK;
    size_t size = (size_t)(count * bits + 7) / 8, given = tensor->data.size;
    if (given > size || given % width || (bits < 8 && given && given < size))
        return graft_fail(err, GRAFT_ERR_INVALID, "the tensor has %zu bytes, but its shape needs %zu", given,
                          size);
    graft_emit_header(emitter, ONNX_TENSOR_RAW, size);
    graft_emit_raw(emitter, tensor->data);
    for (size_t at = given; at < size; at += width)
        graft_emit_raw(emitter, (graft_string){given ? tensor->data.data + given - width : zero, width});
    return GRAFT_OK;
}

static bool write_to_output(void *out, const void *bytes, size_t size) {
    graft_output_bytes(out, (graft_string){bytes, size});
    return true; /* The output remembers a failure, for the caller to report. */
}

static graft_status emit_data(graft_onnx_saver *s, const graft_tensor *tensor, uint64_t count,
                              graft_error *err) {
    if (!tensor->location.size)
        return emit_elements(s->emitter, tensor, count, err);
    const graft_recipe *recipe = graft_recipe_of_tensor(s->graph, tensor);
    if (!recipe && graft_string_is(tensor->location, GRAFT_COMPUTED))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the tensor is not one that this graph computes");
    if (!recipe || recipe->is_external) {
        graft_onnx_emit_location(s->emitter, tensor->location, tensor->offset, tensor->length);
        return GRAFT_OK;
    }
    if (tensor->length > GRAFT_MAX_MESSAGE_SIZE)
        return too_large(err);
    graft_output *out = graft_emit_sized(s->emitter, ONNX_TENSOR_RAW, (size_t)tensor->length);
    return out ? graft_onnx_write_computed(s->graph, recipe, (graft_sink){write_to_output, out}, err)
               : GRAFT_OK;
}

graft_status graft_onnx_emit_tensor(graft_onnx_saver *s, uint32_t number, const graft_tensor *tensor,
                                    graft_string name, graft_error *err) {
    graft_emitter *emitter = s->emitter;
    int64_t count = graft_shape_elements(tensor->shape);
    if (!graft_onnx_code_of(tensor->type))
        return no_such_type(tensor->type, err);
    if (count < 0)
        return graft_fail(err, GRAFT_ERR_INVALID, "the tensor's shape is not fully known");
    graft_open_field field = graft_emit_open(emitter, number);
    for (int64_t axis = 0; axis < tensor->shape.rank; axis++)
        graft_emit_number(emitter, ONNX_TENSOR_DIMS, (uint64_t)tensor->shape.dims[axis]);
    graft_emit_number(emitter, ONNX_TENSOR_TYPE, graft_onnx_code_of(tensor->type));
    if (name.size)
        graft_emit_bytes(emitter, ONNX_TENSOR_NAME, name);
    GRAFT_TRY(emit_data(s, tensor, (uint64_t)count, err));
    graft_emit_close(emitter, field);
    return GRAFT_OK;
}

static void emit_float(graft_emitter *emitter, uint32_t number, float value) {
    graft_emit_varint(emitter, GRAFT_TAG(number, GRAFT_WIRE_FIXED32));
    graft_emit_raw(emitter, (graft_string){(const char *)&value, sizeof value});
}

/* Booleans, types and shapes are integers in ONNX. `declared` decides for a whole number where a float is
 * wanted, and for a list with no items. */
uint64_t graft_onnx_stored_kind(const graft_attr *attr, uint64_t declared) {
    uint64_t list = attr->is_list ? ONNX_KIND_LIST : 0;
    switch (attr->kind) {
    case GRAFT_ATTR_NONE: return declared > ONNX_KIND_LIST ? declared : ONNX_KIND_INT + ONNX_KIND_LIST;
    case GRAFT_ATTR_INT: return declared == ONNX_KIND_FLOAT + list ? declared : ONNX_KIND_INT + list;
    case GRAFT_ATTR_BOOL:
    case GRAFT_ATTR_TYPE: return ONNX_KIND_INT + list;
    case GRAFT_ATTR_FLOAT: return ONNX_KIND_FLOAT + list;
    case GRAFT_ATTR_STRING:
    case GRAFT_ATTR_FUNCTION: return ONNX_KIND_STRING + list;
    case GRAFT_ATTR_SHAPE: return list || attr->as.shapes->rank < 0 ? 0 : ONNX_KIND_INT + ONNX_KIND_LIST;
    case GRAFT_ATTR_TENSOR: return ONNX_KIND_TENSOR + list;
    case GRAFT_ATTR_REFERENCE: return list ? 0 : declared;
    default: return 0;
    }
}

static graft_status emit_item(graft_onnx_saver *s, const graft_attr *attr, size_t i, uint64_t kind,
                              graft_error *err) {
    graft_emitter *emitter = s->emitter;
    uint32_t number = (uint32_t)kind + 1;
    switch (attr->kind) {
    case GRAFT_ATTR_INT:
    case GRAFT_ATTR_BOOL:
        if (kind % ONNX_KIND_LIST == ONNX_KIND_FLOAT)
            emit_float(emitter, number, (float)attr->as.ints[i]);
        else
            graft_emit_number(emitter, number, (uint64_t)attr->as.ints[i]);
        break;
    case GRAFT_ATTR_TYPE:
        if (!graft_onnx_code_of(attr->as.types[i]))
            return no_such_type(attr->as.types[i], err);
        graft_emit_number(emitter, number, graft_onnx_code_of(attr->as.types[i]));
        break;
    case GRAFT_ATTR_FLOAT: emit_float(emitter, number, attr->as.floats[i]); break;
    case GRAFT_ATTR_SHAPE:
        for (int64_t axis = 0; axis < attr->as.shapes->rank; axis++)
            graft_emit_number(emitter, number, (uint64_t)attr->as.shapes->dims[axis]);
        break;
    case GRAFT_ATTR_TENSOR: return graft_onnx_emit_tensor(s, number, &attr->as.tensors[i], GRAFT_S(""), err);
    case GRAFT_ATTR_REFERENCE: graft_emit_bytes(emitter, ONNX_ATTR_REFERENCE, attr->as.strings[i]); break;
    default: graft_emit_bytes(emitter, number, attr->as.strings[i]); break;
    }
    return GRAFT_OK;
}

static graft_status emit_neutral(graft_onnx_saver *s, const graft_attr *attr, graft_string declared,
                                 graft_error *err) {
    graft_emitter *emitter = s->emitter;
    uint64_t kind = graft_onnx_stored_kind(attr, graft_last_number(declared, ONNX_ATTR_TYPE));
    if (!kind)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                          attr->kind == GRAFT_ATTR_REFERENCE
                              ? "a reference needs a type, and the op declares none"
                              : "ONNX has no type for this value");
    graft_open_field field = graft_emit_open(emitter, ONNX_NODE_ATTR);
    graft_emit_bytes(emitter, ONNX_ATTR_NAME, attr->name);
    for (size_t i = 0; i < attr->count; i++)
        GRAFT_TRY(emit_item(s, attr, i, kind, err));
    if (attr->kind == GRAFT_ATTR_FUNCTION)
        graft_emit_bytes(emitter, ONNX_ATTR_DOC, GRAFT_S(GRAFT_ONNX_FUNCTION_NOTE));
    graft_emit_number(emitter, ONNX_ATTR_TYPE, kind);
    graft_emit_close(emitter, field);
    return GRAFT_OK;
}

graft_status graft_onnx_emit_attr(graft_onnx_saver *s, const graft_attr *attr, graft_string declared,
                                  graft_error *err) {
    graft_emitter *emitter = s->emitter;
    graft_status status = GRAFT_OK;
    if (!attr->encoded.size)
        status = emit_neutral(s, attr, declared, err);
    else if (emitter->out || (status = graft_message_check(&graft_onnx__attribute_proto__descriptor,
                                                           attr->encoded, 0, &(bool){0}, err)) == GRAFT_OK)
        graft_onnx_emit_renamed(emitter, ONNX_NODE_ATTR, attr->encoded, ONNX_ATTR_NAME, attr->name);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "attribute \"%.*s\"", GRAFT_FMT(attr->name));
    return status;
}
