/* From a file or a buffer to a graph. */
#include "base/arguments.h"
#include "formats/foreign.h"
#include "formats/format.h"
#include "os/heap.h"

static void release_model(struct graft_model *model) {
    if (model->mapping.data)
        graft_os_unmap(model->mapping);
    graft_arena_release(&model->storage);
    graft_release(model->storage.allocator, model);
}

static graft_status build(struct graft_model *model, graft_string bytes, const graft_load_options *options,
                          bool *irregular, graft_graph **graph, graft_error *err) {
    graft_graph_options graph_options = {sizeof graph_options, options->allocator, model->format->dialect};
    GRAFT_TRY(graft_graph_create(&graph_options, graph, err));
    (*graph)->file = bytes.size ? bytes : GRAFT_S("");
    (*graph)->model = model;
    (*graph)->cancel = options->cancel;
    memset(&model->faults, 0, sizeof model->faults);
    return model->format->load(*graph, options, irregular, err);
}

static graft_status decode(struct graft_model *model, graft_string bytes, const graft_load_options *options,
                           graft_graph **graph, graft_error *err) {
    bool is_text;
    GRAFT_TRY(graft_detect_format(bytes, &model->format, &is_text, err));
    const graft_format *format = model->format;
    const ProtobufCMessageDescriptor *type = format->message;
    if (options->tags && !format->bare)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "tags pick a meta graph, but a %s has none",
                          format->title);
    graft_text_options text_options = {format->any_types, format->any_type_count, options->cancel};
    if (is_text)
        GRAFT_TRY(graft_text_to_binary_with(type, bytes, text_options, &model->storage, &bytes, err));
    if (bytes.size > GRAFT_MAX_MESSAGE_SIZE)
        return graft_fail(err, GRAFT_ERR_LIMIT, "it is larger than 2 GiB, the most that protobuf can hold");
    bool irregular = false;
    graft_status status = build(model, bytes, options, &irregular, graph, err);
    if (!irregular)
        return status;
    graft_graph_destroy(*graph);
    *graph = NULL;
    GRAFT_TRY(graft_message_check(type, bytes, 0, &irregular, err));
    GRAFT_TRY(graft_message_normalise(type, bytes, &model->storage, &bytes, err));
    irregular = false;
    return build(model, bytes, options, &irregular, graph, err);
}

typedef enum way_in { FROM_BUFFER, BY_READING, BY_MAPPING } way_in;

static graft_status read_model(struct graft_model *model, way_in way, graft_string *bytes, graft_error *err) {
    if (graft_is_folder(model->path)) {
        GRAFT_TRY(graft_find_saved_model(&model->storage, &model->path, err));
        if (!model->format)
            model->format = &graft_savedmodel_format;
    }
    /* Text takes several times the room of the message that it stands for. */
    size_t limit = GRAFT_MAX_MESSAGE_SIZE * (sizeof(size_t) > 4 ? 4 : 1);
    bool mapped = false;
    model->facts = graft_facts_of(model->path);
    GRAFT_TRY(way == BY_MAPPING ? graft_file_map(model->path, limit, &model->storage, bytes, &mapped, err)
                                : graft_file_read(model->path, limit, &model->storage, bytes, err));
    if (mapped)
        model->mapping = *bytes;
    if (model->facts.kind == GRAFT_FILE_REGULAR)
        GRAFT_TRY(graft_os_read_rights(model->path, &model->storage, &model->rights, err));
    model->rights.mode &= 0666;
    return GRAFT_OK;
}

static graft_status open_model(struct graft_model *model, way_in way, graft_string source,
                               const graft_load_options *options, graft_graph **graph, graft_error *err) {
    graft_status status = GRAFT_OK;
    graft_string bytes = way == FROM_BUFFER ? source : GRAFT_S("");
    if (options->format)
        GRAFT_TRY(graft_format_named(options->format, &model->format, err));
    if (way != FROM_BUFFER) {
        GRAFT_NEED(graft_string_keep(&model->storage, &source));
        model->path = source.data;
        status = read_model(model, way, &bytes, err);
    }
    if (status == GRAFT_OK)
        status = decode(model, bytes, options, graph, err);
    /* Only now, so that no model is ever refused for resembling something else. */
    bool is_refused = status != GRAFT_OK && status != GRAFT_ERR_NO_MEMORY && status != GRAFT_ERR_CANCELLED;
    const char *kind = !is_refused ? NULL : graft_foreign_kind(model->path, bytes);
    return kind ? graft_fail(err, GRAFT_ERR_INVALID, "it is %s", kind) : status;
}

/* `source` is the bytes or the path. */
static graft_status load(way_in way, graft_string source, const graft_load_options *given,
                         graft_graph **out_graph, graft_error *err) {
    GRAFT_REQUIRE(out_graph);
    graft_load_options options;
    *out_graph = NULL;
    GRAFT_TRY(graft_read_options(&options, sizeof options, given, err));
    GRAFT_REQUIRE_AS(way == FROM_BUFFER || source.data, "path");
    GRAFT_REQUIRE_AS(source.data || !source.size, "bytes.data");
    GRAFT_TRY(graft_check_allocator(options.allocator, err));
    if (!options.allocator)
        options.allocator = graft_os_heap();
    struct graft_model *model = graft_reallocate(options.allocator, NULL, sizeof *model);
    GRAFT_NEED(model);
    *model = (struct graft_model){.never_maps = options.never_map};
    graft_arena_init(&model->storage, options.allocator);
    graft_status status = open_model(model, way, source, &options, out_graph, err);
    if (status == GRAFT_OK) {
        (*out_graph)->release_model = release_model;
        return GRAFT_OK;
    }
    graft_graph_destroy(*out_graph);
    *out_graph = NULL;
    if (way != FROM_BUFFER)
        graft_error_prepend_file(err, model->path ? graft_str(model->path) : source);
    release_model(model);
    return status;
}

graft_status graft_load_file(const char *path, const graft_load_options *options, graft_graph **out_graph,
                             graft_error *err) {
    return load(BY_READING, graft_str(path), options, out_graph, err);
}

graft_status graft_map_file(const char *path, const graft_load_options *options, graft_graph **out_graph,
                            graft_error *err) {
    return load(BY_MAPPING, graft_str(path), options, out_graph, err);
}

graft_status graft_load_buffer(graft_string bytes, const graft_load_options *options, graft_graph **out_graph,
                               graft_error *err) {
    return load(FROM_BUFFER, bytes, options, out_graph, err);
}

graft_status graft_model_create(const graft_load_options *options, graft_graph **out_graph,
                                graft_error *err) {
    GRAFT_REQUIRE(out_graph);
    const graft_format *format;
    graft_load_options known;
    *out_graph = NULL;
    GRAFT_TRY(graft_read_options(&known, sizeof known, options, err));
    GRAFT_TRY(graft_format_named(known.format, &format, err));
    return load(FROM_BUFFER, GRAFT_S(""), options, out_graph, err);
}
