/* Data that lies in files beside the model: finding the references, and checking where they lead. */
#include "formats/onnx/external.h"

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

/* An EPContext node that does not embed its compiled partition names the file that has it. It may also name
 * the model that it was compiled from: TensorRT takes weights from that, and other providers only record it.
 */
static bool add_context(graft_string node, graft_arena *storage, graft_onnx_data_list *list) {
    if (!graft_string_is(graft_last_bytes(node, ONNX_NODE_OP), "EPContext"))
        return true;
    graft_string owner = graft_last_bytes(node, ONNX_NODE_NAME);
    graft_string origin = graft_last_bytes(
        graft_onnx_find_attr(node, ONNX_NODE_ATTR, GRAFT_S("onnx_model_filename")), ONNX_ATTR_STRING);
    if (origin.size &&
        !GRAFT_PUSH(storage, list, (graft_onnx_data){owner, origin, .whole = true, .optional = true}))
        return false;
    graft_string embed_mode = graft_onnx_find_attr(node, ONNX_NODE_ATTR, GRAFT_S("embed_mode"));
    graft_string file = graft_last_bytes(
        graft_onnx_find_attr(node, ONNX_NODE_ATTR, GRAFT_S("ep_cache_context")), ONNX_ATTR_STRING);
    return !embed_mode.size || graft_last_number(embed_mode, ONNX_ATTR_INT) || !file.size ||
           GRAFT_PUSH(storage, list, (graft_onnx_data){owner, file, .whole = true});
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

static bool stays_below(graft_string location, const char *separators) {
    long depth = 0;
    for (size_t start = 0, end = 0; depth >= 0 && start < location.size; start = end + 1) {
        for (end = start; end < location.size && !strchr(separators, location.data[end]);)
            end++;
        graft_string part = {location.data + start, end - start};
        bool is_root =
            !start && end < location.size && (!part.size || (part.size == 2 && part.data[1] == ':'));
        bool is_up = graft_string_is(part, ".."),
             is_name = part.size && !is_up && !graft_string_is(part, ".");
        if (is_root || (is_name && !graft_os_is_plain_name(part)))
            return false;
        depth += is_up ? -1 : is_name;
    }
    return depth > 0;
}

/* By the text alone, read as POSIX and as Windows would: the model may be used on either. */
static bool stays_inside(graft_string location) {
    return !memchr(location.data, '\0', location.size) && stays_below(location, "/") &&
           stays_below(location, "/\\");
}

/* As in ONNX Runtime, the folder of the file that the model's path leads to counts too. A Hugging Face cache
 * has links to both the model and its data. */
static graft_status check_inside(const char *model_path, const char *path, graft_arena *scratch,
                                 graft_error *err) {
    const char *folder = graft_path_beside(scratch, model_path, GRAFT_S("."));
    GRAFT_NEED(folder);
    GRAFT_TRY(graft_os_resolve(path, scratch, &path, err));
    GRAFT_TRY(graft_os_resolve(folder, scratch, &folder, err));
    if (graft_is_inside(path, folder))
        return GRAFT_OK;
    if (graft_facts_of_name(model_path).kind == GRAFT_FILE_LINK) {
        GRAFT_TRY(graft_os_resolve(model_path, scratch, &model_path, err));
        GRAFT_NEED(folder = graft_path_beside(scratch, model_path, GRAFT_S("")));
    }
    return graft_is_inside(path, folder)
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_INVALID, "a link leads out of the model's folder");
}

static graft_status check_file(graft_string location, const char *model_path, graft_arena *scratch,
                               uint64_t *size, graft_error *err) {
    *size = UINT64_MAX;
    if (!stays_inside(location))
        return graft_fail(err, GRAFT_ERR_INVALID, "the path leaves the model's folder");
    if (!model_path)
        return GRAFT_OK;
    const char *path = graft_path_beside(scratch, model_path, location);
    graft_file_facts file;
    GRAFT_NEED(path);
    GRAFT_TRY(graft_os_check(graft_os_inspect(path, true, &file), "find it", err));
    if (!file.kind)
        return graft_fail(err, GRAFT_ERR_IO, "it is missing from the model's folder");
    if (file.kind != GRAFT_FILE_REGULAR)
        return graft_fail(err, GRAFT_ERR_INVALID, "it is not a regular file");
    *size = file.size;
    return check_inside(model_path, path, scratch, err);
}

graft_status graft_onnx_check_data(const graft_onnx_data_list *list, const char *model_path,
                                   graft_arena *scratch, graft_error *err) {
    uint64_t size = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const graft_onnx_data *data = &list->items[i];
        graft_status status = GRAFT_OK;
        if (data->optional)
            continue;
        if (!i || data[-1].optional || !graft_string_equal(data->location, data[-1].location)) {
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

/* Appends a whole file if it is in the model's folder, and is not the model. */
static graft_status add_if_there(graft_onnx_data data, const char *model_path, graft_arena *arena,
                                 graft_onnx_data_list *list, graft_error *err) {
    uint64_t size;
    graft_status status = check_file(data.location, model_path, arena, &size, NULL);
    const char *path = graft_path_beside(arena, model_path, data.location);
    GRAFT_NEED(path && status != GRAFT_ERR_NO_MEMORY);
    GRAFT_NEED(status != GRAFT_OK || graft_is_same_file(path, model_path) ||
               GRAFT_PUSH(arena, list, (graft_onnx_data){data.owner, data.location, .whole = true}));
    return GRAFT_OK;
}

static graft_status add_data_of(graft_onnx_data named, const char *model_path, graft_arena *arena,
                                graft_onnx_data_list *list, graft_error *err) {
    const char *path = graft_path_beside(arena, model_path, named.location);
    graft_load_options options = {sizeof options, arena->allocator, "onnx", .allow_incomplete = true};
    graft_graph *graph;
    GRAFT_NEED(path && graft_string_keep(arena, &named.location));
    graft_status status = graft_map_file(path, &options, &graph, NULL);
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    if (status != GRAFT_OK)
        return GRAFT_OK;
    const graft_onnx_data_list *own = &((const graft_onnx *)graph->dialect_state)->external;
    for (uint32_t i = 0; status == GRAFT_OK && i < own->count; i++) {
        const char *location = graft_path_beside(arena, named.location.data, own->items[i].location);
        status = location ? add_if_there((graft_onnx_data){named.owner, graft_str(location)}, model_path,
                                         arena, list, err)
                          : graft_no_memory(err);
    }
    graft_graph_destroy(graph);
    return status;
}

graft_status graft_onnx_settle_optional(graft_onnx_data_list *list, const char *model_path,
                                        graft_arena *arena, graft_error *err) {
    graft_onnx_data_list settled = {0};
    graft_symbols seen = {0};
    for (uint32_t i = 0, symbol; i < list->count; i++) {
        graft_onnx_data data = list->items[i];
        uint32_t before = settled.count;
        GRAFT_NEED(data.optional || GRAFT_PUSH(arena, &settled, data));
        if (!data.optional || !model_path || graft_symbol_find(&seen, data.location))
            continue;
        GRAFT_NEED(graft_symbol_intern(arena, &seen, data.location, &symbol));
        GRAFT_TRY(add_if_there(data, model_path, arena, &settled, err));
        if (settled.count > before)
            GRAFT_TRY(add_data_of(data, model_path, arena, &settled, err));
    }
    *list = settled;
    return GRAFT_OK;
}

graft_status graft_onnx_list_files(const graft_graph *graph, graft_arena *arena, graft_names *paths,
                                   graft_error *err) {
    graft_onnx_data_list list = ((const graft_onnx *)graph->dialect_state)->external;
    const char *model_path = graph->model->path;
    GRAFT_TRY(graft_onnx_settle_optional(&list, model_path, arena, err));
    for (uint32_t i = 0; model_path && i < list.count; i++) {
        const char *path;
        if (!i || !graft_string_equal(list.items[i].location, list.items[i - 1].location))
            GRAFT_NEED((path = graft_path_beside(arena, model_path, list.items[i].location)) &&
                       GRAFT_PUSH(arena, paths, path));
    }
    return GRAFT_OK;
}
