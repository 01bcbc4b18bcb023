/* Packing tensors into one new data file, which is named after the model. */
#include "formats/onnx/save/data_files.h"

/* Runtimes map large tensors, which works best from the start of a page. */
enum { LARGE_ALIGNMENT = 4096, SMALL_ALIGNMENT = 16 };

static bool is_packed(const graft_onnx_file_job *j, uint32_t range) {
    return j->packs_all || graft_onnx_file_of(j, range)->is_computed;
}

static graft_status write_packed(void *user, graft_sink sink, graft_error *err) {
    static const char padding[LARGE_ALIGNMENT];
    graft_onnx_file_job *j = user;
    uint64_t end = 0;
    for (uint32_t i = 0; i < j->kept.count; i++) {
        const graft_onnx_data *data = &j->kept.items[i];
        const char *from = graft_onnx_file_of(j, i)->from;
        const graft_recipe *recipe = graft_onnx_recipe_of(j->graph, data);
        if (!is_packed(j, i))
            continue;
        GRAFT_TRY(
            graft_write_bytes(sink, (graft_string){padding, (size_t)(j->packed_offsets[i] - end)}, err));
        GRAFT_TRY(
            recipe ? graft_onnx_write_computed(j->graph, recipe, sink, err)
                   : graft_blame(from, graft_copy_range(from, data->offset, data->length, sink, err), err));
        end = j->packed_offsets[i] + data->length;
    }
    return GRAFT_OK;
}

/* OUT.data, OUT.1.data and so on, from the last that a save has made: the first that is free, or that has
 * just these contents. */
static graft_status write_packed_file(graft_onnx_file_job *j, graft_error *err) {
    GRAFT_NEED(GRAFT_ALLOC(j->scratch, j->packed_offsets, j->kept.count));
    for (uint32_t i = 0; i < j->kept.count; i++) {
        if (!is_packed(j, i))
            continue;
        uint64_t length = j->kept.items[i].length,
                 alignment = length >= LARGE_ALIGNMENT ? LARGE_ALIGNMENT : SMALL_ALIGNMENT;
        j->packed_offsets[i] = (j->packed_size + alignment - 1) / alignment * alignment;
        j->packed_size = j->packed_offsets[i] + length;
    }
    bool done = false;
    for (unsigned number = j->saving->last_data_number; !done; number++) {
        j->packed_name = number ? graft_string_format(j->scratch, "%s.%u.data", j->name, number)
                                : graft_string_format(j->scratch, "%s.data", j->name);
        GRAFT_TRY(graft_onnx_try_name(j, (graft_new_file){j->packed_name.data, write_packed, j},
                                      j->packed_size, !j->graph->recipes.count, &done, err));
    }
    return GRAFT_OK;
}

static graft_status emit_moved(graft_emitter *emitter, const graft_onnx_file_job *j,
                               const ProtobufCMessageDescriptor *type, graft_string message,
                               graft_error *err) {
    graft_tensor tensor = {0};
    if (type == &graft_onnx__tensor_proto__descriptor)
        GRAFT_TRY(graft_onnx_read_location(message, &tensor, err));
    if (!j->packs_all && !graft_string_is(tensor.location, GRAFT_COMPUTED))
        tensor.location.size = 0; /* It stays where it is. */
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        const ProtobufCMessageDescriptor *inner = graft_onnx_may_hold_data(type, field.tag);
        uint32_t number = field.tag >> 3;
        if (tensor.location.size && (number == ONNX_TENSOR_EXTERNAL || number == ONNX_TENSOR_LOCATION))
            continue;
        if (!inner) {
            graft_emit_raw(emitter, graft_field_record(&field));
            continue;
        }
        graft_open_field nested = graft_emit_open(emitter, number);
        GRAFT_TRY(emit_moved(emitter, j, inner, field.bytes, err));
        graft_emit_close(emitter, nested);
    }
    if (!tensor.location.size)
        return GRAFT_OK;
    uint32_t start = graft_tuple_find(&j->starts, graft_onnx_start_of(j, tensor.location, tensor.offset)) - 1;
    GRAFT_TRY(graft_onnx_read_tensor(message, emitter->scratch, &tensor, err));
    graft_onnx_emit_location(emitter, j->packed_name, j->packed_offsets[start], tensor.length);
    return GRAFT_OK;
}

static graft_status emit_packed_model(graft_emitter *emitter, const void *subject, graft_error *err) {
    const graft_onnx_file_job *j = subject;
    return emit_moved(emitter, j, &graft_onnx__model_proto__descriptor, j->model, err);
}

graft_status graft_onnx_pack_tensors(graft_onnx_file_job *j, graft_error *err) {
    GRAFT_TRY(write_packed_file(j, err));
    return graft_emit_to_memory(emit_packed_model, j, j->scratch, &j->model, err);
}
