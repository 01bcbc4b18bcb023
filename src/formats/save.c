/* From a graph to a sink or a file. */
#include "base/arguments.h"
#include "formats/foreign.h"
#include "formats/format.h"

static graft_status check_format(const graft_graph *graph, graft_error *err) {
    GRAFT_REQUIRE(graph);
    return graph->model ? GRAFT_OK
                        : graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                                     "the graph has no file format; make it with graft_model_create");
}

static graft_status save_text(const graft_graph *graph, graft_arena *scratch, graft_sink sink,
                              graft_error *err) {
    const graft_format *format = graph->model->format;
    graft_string binary;
    GRAFT_TRY(graft_emit_to_memory(format->emit, graph, scratch, &binary, err));
    return graft_binary_to_text(format->message, binary, scratch->allocator, sink, err);
}

graft_status graft_save(const graft_graph *graph, graft_encoding encoding, graft_sink sink,
                        graft_error *err) {
    GRAFT_REQUIRE(sink.write);
    if ((unsigned)encoding > GRAFT_TEXT)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no encoding %d", (int)encoding);
    GRAFT_TRY(check_format(graph, err));
    if (encoding == GRAFT_BINARY)
        return graft_emit_message(graph->model->format->emit, graph, graph->arena.allocator, sink, err);
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = save_text(graph, &scratch, sink, err);
    graft_arena_release(&scratch);
    return status;
}

static graft_status write_binary(void *graph, graft_sink sink, graft_error *err) {
    return graft_save(graph, GRAFT_BINARY, sink, err);
}

static graft_status write_text(void *graph, graft_sink sink, graft_error *err) {
    return graft_save(graph, GRAFT_TEXT, sink, err);
}

graft_file_writer graft_message_writer(const char *path) {
    return graft_names_text_file(path) ? write_text : write_binary;
}

graft_status graft_save_message_file(const graft_graph *graph, const char *path, graft_error *err) {
    return graft_file_replace(path, graph->arena.allocator, graft_message_writer(path), (void *)graph, err);
}

/* A bare graph in a SavedModel's place would lose its signatures, and leave its variables unreachable. */
static graft_status spare_saved_model(const graft_graph *graph, const char *path, graft_error *err) {
    const char *name = path + graft_folder_of(path).size;
    struct stat old_file;
    if (graph->model->format == &graft_savedmodel_format ||
        (strcmp(name, GRAFT_SAVED_MODEL_BINARY) != 0 && strcmp(name, GRAFT_SAVED_MODEL_TEXT) != 0) ||
        stat(path, &old_file) != 0 || !S_ISREG(old_file.st_mode))
        return GRAFT_OK;
    graft_load_options options = {sizeof options, graph->arena.allocator, "savedmodel",
                                  .allow_incomplete = true};
    graft_graph *old;
    graft_status status = graft_map_file(path, &options, &old, NULL);
    graft_graph_destroy(old);
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    return status != GRAFT_OK
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_ARGUMENT,
                            "it is a SavedModel, which a %s may not replace; save under another name",
                            graph->model->format->title);
}

graft_status graft_save_file(const graft_graph *graph, const char *path, graft_error *err) {
    GRAFT_REQUIRE(path);
    GRAFT_TRY(check_format(graph, err));
    const graft_format *format = graph->model->format;
    graft_status status = spare_saved_model(graph, path, err);
    if (status == GRAFT_OK)
        status = (format->save_files ? format->save_files : graft_save_message_file)(graph, path, err);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "%s", path);
    return status;
}
