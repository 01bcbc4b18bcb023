/* Data that lies in files beside the model: finding the references, and checking where they lead. */
#include "formats/onnx/external.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

static graft_status add_tensor(graft_string proto, graft_arena *storage, graft_onnx_data_list *list,
                               graft_error *err) {
    graft_tensor tensor = {0};
    GRAFT_TRY(graft_onnx_read_location(proto, &tensor, err));
    if (!tensor.location.size)
        return GRAFT_OK;
    GRAFT_TRY(graft_onnx_read_tensor(proto, storage, &tensor, err));
    GRAFT_NEED(GRAFT_PUSH(storage, list,
                          (graft_onnx_data){graft_last_bytes(proto, ONNX_TENSOR_NAME), tensor.location,
                                            tensor.offset, tensor.length}));
    return GRAFT_OK;
}

/* An EPContext node that does not embed its compiled partition names the file that has it. */
static bool add_context(graft_string node, graft_arena *storage, graft_onnx_data_list *list) {
    if (!graft_string_is(graft_last_bytes(node, ONNX_NODE_OP), "EPContext"))
        return true;
    graft_string embed_mode = graft_onnx_find_attr(node, ONNX_NODE_ATTR, GRAFT_S("embed_mode"));
    graft_string file = graft_last_bytes(
        graft_onnx_find_attr(node, ONNX_NODE_ATTR, GRAFT_S("ep_cache_context")), ONNX_ATTR_STRING);
    return !embed_mode.size || graft_last_number(embed_mode, ONNX_ATTR_INT) || !file.size ||
           GRAFT_PUSH(storage, list,
                      (graft_onnx_data){graft_last_bytes(node, ONNX_NODE_NAME), file, .whole = true});
}

const ProtobufCMessageDescriptor *graft_onnx_may_hold_data(const ProtobufCMessageDescriptor *type,
                                                           uint32_t tag) {
    const ProtobufCFieldDescriptor *field = graft_schema_field(type, tag);
    return field && field->type == PROTOBUF_C_TYPE_MESSAGE &&
                   field->descriptor != &graft_onnx__value_info_proto__descriptor
               ? field->descriptor
               : NULL;
}

graft_status graft_onnx_find_data(const ProtobufCMessageDescriptor *type, graft_string message,
                                  graft_arena *storage, graft_onnx_data_list *list, graft_error *err) {
    if (type == &graft_onnx__tensor_proto__descriptor)
        return add_tensor(message, storage, list, err);
    GRAFT_NEED(type != &graft_onnx__node_proto__descriptor || add_context(message, storage, list));
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        const ProtobufCMessageDescriptor *inner = graft_onnx_may_hold_data(type, field.tag);
        if (inner)
            GRAFT_TRY(graft_onnx_find_data(inner, field.bytes, storage, list, err));
    }
    return GRAFT_OK;
}

const char *graft_onnx_beside(const char *model_path, graft_string location, graft_arena *storage) {
    graft_string folder = graft_folder_of(model_path);
    return graft_string_format(storage, "%.*s%.*s", GRAFT_FMT(folder), GRAFT_FMT(location)).data;
}

/* By the text alone. Backslashes count as separators too, since the model may be used on Windows. */
static bool stays_inside(graft_string location) {
    if (memchr(location.data, '\0', location.size) || location.data[0] == '/' || location.data[0] == '\\')
        return false;
    long depth = 0;
    for (size_t start = 0, end = 0; depth >= 0 && start < location.size; start = end + 1) {
        for (end = start; end < location.size && location.data[end] != '/' && location.data[end] != '\\';)
            end++;
        graft_string part = {location.data + start, end - start};
        depth += graft_string_is(part, "..") ? -1 : part.size && !graft_string_is(part, ".");
    }
    return depth > 0;
}

graft_status graft_onnx_check_inside(const char *model_path, const char *path, graft_arena *scratch,
                                     graft_error *err) {
    const char *folder = graft_onnx_beside(model_path, GRAFT_S("."), scratch);
    char *real;
    GRAFT_NEED(folder && GRAFT_ALLOC(scratch, real, 2 * (size_t)PATH_MAX));
    if (!realpath(folder, real) || !realpath(path, real + PATH_MAX))
        return graft_fail_system(err, "find it", errno);
    size_t size = real[1] ? strlen(real) : 0;
    if (strncmp(real, real + PATH_MAX, size) != 0 || (real[PATH_MAX + size] && real[PATH_MAX + size] != '/'))
        return graft_fail(err, GRAFT_ERR_INVALID, "a link leads out of the model's folder");
    return GRAFT_OK;
}

static graft_status check_file(graft_string location, const char *model_path, graft_arena *scratch,
                               uint64_t *size, graft_error *err) {
    *size = UINT64_MAX;
    if (!stays_inside(location))
        return graft_fail(err, GRAFT_ERR_INVALID, "the path leaves the model's folder");
    if (!model_path)
        return GRAFT_OK;
    const char *path = graft_onnx_beside(model_path, location, scratch);
    struct stat file;
    GRAFT_NEED(path);
    if (stat(path, &file) != 0)
        return errno == ENOENT ? graft_fail(err, GRAFT_ERR_IO, "it is missing from the model's folder")
                               : graft_fail_system(err, "find it", errno);
    if (!S_ISREG(file.st_mode))
        return graft_fail(err, GRAFT_ERR_INVALID, "it is not a regular file");
    *size = (uint64_t)file.st_size;
    return graft_onnx_check_inside(model_path, path, scratch, err);
}

graft_status graft_onnx_check_data(const graft_onnx_data_list *list, const char *model_path,
                                   graft_arena *scratch, graft_error *err) {
    uint64_t size = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const graft_onnx_data *data = &list->items[i];
        graft_status status = GRAFT_OK;
        if (!i || !graft_string_equal(data->location, data[-1].location)) {
            graft_arena paths;
            graft_arena_init(&paths, scratch->allocator);
            status = check_file(data->location, model_path, &paths, &size, err);
            graft_arena_release(&paths);
        }
        if (status == GRAFT_OK && (data->offset > size || data->length > size - data->offset))
            status = graft_fail(err, GRAFT_ERR_INVALID, "it has %llu bytes, too few for %llu at offset %llu",
                                (unsigned long long)size, (unsigned long long)data->length,
                                (unsigned long long)data->offset);
        if (status != GRAFT_OK) {
            graft_error_prepend(err, "%s \"%.*s\": data file \"%.*s\"", data->whole ? "node" : "tensor",
                                GRAFT_FMT(data->owner), GRAFT_FMT(data->location));
            return status;
        }
    }
    return GRAFT_OK;
}
