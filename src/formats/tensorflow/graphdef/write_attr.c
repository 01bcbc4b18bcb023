/* Attributes, to their stored form. */
#include "formats/tensorflow/graphdef/graphdef.h"

void graft_tf_emit_shape(graft_emitter *emitter, uint32_t number, graft_shape shape) {
    graft_open_field proto = graft_emit_open(emitter, number);
    for (int64_t i = 0; i < shape.rank; i++) {
        graft_emit_header(emitter, TF_SHAPE_DIM, 1 + graft_varint_size((uint64_t)shape.dims[i]));
        graft_emit_number(emitter, TF_DIM_SIZE, (uint64_t)shape.dims[i]);
    }
    if (shape.rank < 0)
        graft_emit_number(emitter, TF_SHAPE_UNKNOWN_RANK, 1);
    graft_emit_close(emitter, proto);
}

static graft_status check_type(graft_type type, graft_error *err) {
    return graft_tf_data_type(type)
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_UNSUPPORTED, "TensorFlow has no type %s", graft_type_name(type));
}

static graft_status emit_tensor(graft_emitter *emitter, const graft_tensor *tensor, graft_error *err) {
    GRAFT_TRY(check_type(tensor->type, err));
    size_t size = (graft_type_bits(tensor->type) + 7) / 8;
    int64_t elements = graft_shape_elements(tensor->shape);
    if (tensor->location.size)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "a GraphDef cannot refer to external data");
    if (elements < 0 || elements > INT32_MAX ||
        (size && (tensor->data.size % size || tensor->data.size > (size_t)elements * size)))
        return graft_fail(err, GRAFT_ERR_INVALID, "the tensor's data does not fit its shape");
    graft_open_field proto = graft_emit_open(emitter, TF_VALUE_TENSOR);
    graft_emit_number(emitter, TF_TENSOR_TYPE, graft_tf_data_type(tensor->type));
    graft_tf_emit_shape(emitter, TF_TENSOR_SHAPE, tensor->shape);
    if (tensor->data.size) {
        graft_open_field content = graft_emit_open(emitter, TF_TENSOR_CONTENT);
        graft_emit_raw(emitter, tensor->data);
        for (size_t done = tensor->data.size; done < (size_t)elements * size; done += size)
            graft_emit_raw(emitter, graft_string_from(tensor->data, tensor->data.size - size));
        graft_emit_close(emitter, content);
    }
    for (size_t i = 0; i < tensor->string_count; i++)
        graft_emit_bytes(emitter, TF_TENSOR_STRING, tensor->strings[i]);
    graft_emit_close(emitter, proto);
    return GRAFT_OK;
}

static graft_status emit_numbers(graft_emitter *emitter, uint32_t number, const graft_attr *attr,
                                 graft_error *err) {
    graft_open_field packed = {0};
    if (attr->is_list)
        packed = graft_emit_open(emitter, number);
    else
        graft_emit_varint(
            emitter, GRAFT_TAG(number, number == TF_VALUE_FLOAT ? GRAFT_WIRE_FIXED32 : GRAFT_WIRE_VARINT));
    for (size_t i = 0; i < attr->count; i++) {
        if (number == TF_VALUE_FLOAT) {
            graft_emit_raw(emitter, (graft_string){(const char *)&attr->as.floats[i], sizeof(float)});
        } else if (number == TF_VALUE_TYPE) {
            GRAFT_TRY(check_type(attr->as.types[i], err));
            graft_emit_varint(emitter, graft_tf_data_type(attr->as.types[i]));
        } else {
            graft_emit_varint(emitter, (uint64_t)attr->as.ints[i]);
        }
    }
    if (attr->is_list)
        graft_emit_close(emitter, packed);
    return GRAFT_OK;
}

static graft_status emit_items(graft_emitter *emitter, const graft_attr *attr, graft_error *err) {
    static const uint8_t numeric[] = {[GRAFT_ATTR_INT] = TF_VALUE_INT,
                                      [GRAFT_ATTR_BOOL] = TF_VALUE_BOOL,
                                      [GRAFT_ATTR_FLOAT] = TF_VALUE_FLOAT,
                                      [GRAFT_ATTR_TYPE] = TF_VALUE_TYPE,
                                      [GRAFT_ATTR_OPAQUE] = 0};
    if (attr->count && numeric[attr->kind])
        return emit_numbers(emitter, numeric[attr->kind], attr, err);
    for (size_t i = 0; i < attr->count; i++) {
        if (attr->kind == GRAFT_ATTR_SHAPE) {
            graft_tf_emit_shape(emitter, TF_VALUE_SHAPE, attr->as.shapes[i]);
        } else if (attr->kind == GRAFT_ATTR_TENSOR) {
            GRAFT_TRY(emit_tensor(emitter, &attr->as.tensors[i], err));
        } else if (attr->kind == GRAFT_ATTR_FUNCTION) {
            graft_emit_header(emitter, attr->is_list ? TF_LIST_FUNCTION : TF_VALUE_FUNCTION,
                              graft_field_size(1, attr->as.strings[i].size));
            graft_emit_bytes(emitter, 1, attr->as.strings[i]);
        } else if (attr->kind == GRAFT_ATTR_STRING ||
                   (attr->kind == GRAFT_ATTR_REFERENCE && !attr->is_list)) {
            graft_emit_bytes(emitter,
                             attr->kind == GRAFT_ATTR_STRING ? TF_VALUE_STRING : TF_VALUE_PLACEHOLDER,
                             attr->as.strings[i]);
        } else {
            return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "a GraphDef cannot hold this kind of value");
        }
    }
    return GRAFT_OK;
}

graft_status graft_tf_emit_attr(graft_emitter *emitter, uint32_t number, const graft_attr *attr,
                                graft_error *err) {
    graft_open_field entry = graft_emit_open(emitter, number);
    graft_emit_bytes(emitter, TF_ENTRY_KEY, attr->name);
    graft_open_field value = graft_emit_open(emitter, TF_ENTRY_VALUE);
    graft_status status = GRAFT_OK;
    if (attr->encoded.size) {
        if (!emitter->out)
            status =
                graft_message_check(&graft_tf__attr_value__descriptor, attr->encoded, 0, &(bool){0}, err);
        graft_emit_raw(emitter, attr->encoded);
    } else if (attr->is_list) {
        graft_open_field list = graft_emit_open(emitter, TF_VALUE_LIST);
        status = emit_items(emitter, attr, err);
        graft_emit_close(emitter, list);
    } else {
        status = emit_items(emitter, attr, err);
    }
    graft_emit_close(emitter, value);
    graft_emit_close(emitter, entry);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "attribute \"%.*s\"", GRAFT_FMT(attr->name));
    return status;
}
