/* Signatures and shapes: the keys by which callers name inputs, and keeping the stated shapes true. */
#include "analysis/shapes/shapes.h"
#include "formats/tensorflow/savedmodel/savedmodel.h"

bool graft_tf_list_input_keys(const graft_graph *graph, graft_arena *storage, graft_input_keys *keys) {
    const graft_model_outline outline = graft_model_outline_of(graph);
    for (size_t i = 0; i < outline.entry_count; i++) {
        const graft_model_name *inputs = outline.entries[i].inputs;
        for (size_t at = 0; at < outline.entries[i].input_count; at++) {
            bool is_part = at && graft_string_equal(inputs[at - 1].key, inputs[at].key);
            if (inputs[at].key.size &&
                !GRAFT_PUSH(storage, keys, (graft_input_key){inputs[at].key, inputs[at].name, is_part}))
                return false;
        }
    }
    return true;
}

typedef struct restater {
    graft_emitter *emitter;
    graft_shapes *shapes;
    graft_error *err;
} restater;

/* What was stated of an axis that inference leaves open still holds, unless an input has changed a size, or
 * an edit may have. */
static graft_status emit_shape(restater *r, graft_port port, graft_string old) {
    graft_shape shape;
    graft_error *err = r->err;
    GRAFT_TRY(graft_static_shape(r->shapes, port, r->emitter->scratch, &shape, err));
    bool old_holds = old.data && !r->shapes->file_is_stale && !graft_is_reshaped(r->shapes->graph);
    if (old_holds && shape.rank < 0) {
        graft_emit_bytes(r->emitter, TF_TENSOR_INFO_SHAPE, old);
        return GRAFT_OK;
    }
    int64_t dims[GRAFT_MAX_RANK];
    graft_cursor cursor = graft_cursor_over(old);
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        graft_string dim;
        bool has_old = old_holds && graft_next_bytes(&cursor, TF_SHAPE_DIM, &dim);
        dims[axis] =
            shape.dims[axis] < 0 && has_old ? (int64_t)graft_last_number(dim, TF_DIM_SIZE) : shape.dims[axis];
    }
    graft_tf_emit_shape(r->emitter, TF_TENSOR_INFO_SHAPE, (graft_shape){shape.rank, dims});
    return GRAFT_OK;
}

static graft_status emit_tensor_info(restater *r, graft_string info);

/* Copies a message, but its fields `first` to `last` go through `emit`. */
static graft_status emit_nested(restater *r, graft_string message, uint32_t first, uint32_t last,
                                graft_status (*emit)(restater *r, graft_string inner)) {
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        uint32_t number = field.tag >> 3;
        if (number < first || number > last || field.tag != GRAFT_BYTES_TAG(number)) {
            graft_emit_raw(r->emitter, graft_field_record(&field));
            continue;
        }
        graft_open_field open = graft_emit_open(r->emitter, number);
        GRAFT_TRY(emit(r, field.bytes));
        graft_emit_close(r->emitter, open);
    }
    return GRAFT_OK;
}

static graft_status emit_composite(restater *r, graft_string composite) {
    return emit_nested(r, composite, TF_COMPOSITE_PART, TF_COMPOSITE_PART, emit_tensor_info);
}

static graft_status emit_tensor_info(restater *r, graft_string info) {
    graft_port port;
    if (graft_find_port(r->shapes->graph, graft_main_region(), graft_last_bytes(info, TF_TENSOR_INFO_NAME),
                        &port, NULL) != GRAFT_OK)
        return emit_nested(r, info, TF_TENSOR_INFO_COMPOSITE, TF_TENSOR_INFO_COMPOSITE, emit_composite);
    graft_cursor cursor = graft_cursor_over(info);
    for (graft_field field; graft_next_field(&cursor, &field);)
        if (field.tag != GRAFT_BYTES_TAG(TF_TENSOR_INFO_SHAPE))
            graft_emit_raw(r->emitter, graft_field_record(&field));
    return emit_shape(r, port, graft_last_bytes(info, TF_TENSOR_INFO_SHAPE));
}

static graft_status emit_keyed_tensor(restater *r, graft_string entry) {
    return emit_nested(r, entry, TF_ENTRY_VALUE, TF_ENTRY_VALUE, emit_tensor_info);
}

static graft_status emit_definition(restater *r, graft_string signature) {
    return emit_nested(r, signature, TF_SIGNATURE_INPUTS, TF_SIGNATURE_OUTPUTS, emit_keyed_tensor);
}

graft_status graft_tf_emit_signature(graft_emitter *emitter, graft_shapes *shapes, graft_string entry,
                                     graft_error *err) {
    graft_open_field open = graft_emit_open(emitter, TF_META_SIGNATURE);
    GRAFT_TRY(emit_nested(&(restater){emitter, shapes, err}, entry, TF_ENTRY_VALUE, TF_ENTRY_VALUE,
                          emit_definition));
    graft_emit_close(emitter, open);
    return GRAFT_OK;
}
