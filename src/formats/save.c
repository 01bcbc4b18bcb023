/* From a graph to a sink or a file. */
#include "analysis/ops/recipe.h"
#include "base/arguments.h"
#include "formats/files/retire.h"
#include "formats/format.h"

graft_status graft_check_format(const graft_graph *graph, graft_error *err) {
    GRAFT_REQUIRE(graph);
    return graph->model ? GRAFT_OK
                        : graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                                     "the graph has no file format; make it with graft_model_create");
}

static graft_status check_encoding(graft_encoding encoding, graft_error *err) {
    return (unsigned)encoding > GRAFT_TEXT
               ? graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no encoding %d", (int)encoding)
               : GRAFT_OK;
}

static graft_status save_text(const graft_graph *graph, graft_arena *scratch, graft_sink sink,
                              graft_error *err) {
    const graft_format *format = graph->model->format;
    graft_string binary;
    GRAFT_TRY(graft_emit_to_memory(format->emit, graph, scratch, &binary, err));
    return graft_binary_to_text(format->message, binary, scratch->allocator, sink, err);
}

static graft_status save_graph(const graft_graph *graph, graft_encoding encoding, graft_sink sink,
                               graft_error *err) {
    if (encoding == GRAFT_BINARY)
        return graft_emit_message(graph->model->format->emit, graph, graph->arena.allocator, sink, err);
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = save_text(graph, &scratch, sink, err);
    graft_arena_release(&scratch);
    return status;
}

static bool needs_new_data_file(const graft_graph *graph) {
    for (uint32_t id = 1; graph->recipes.count && id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        const graft_node_extra *extra = graft_extra_of(graph, node);
        for (uint32_t i = 0; node->region && i < extra->attr_count; i++) {
            const graft_attr *attr = &extra->attrs[i];
            const graft_recipe *recipe = attr->kind == GRAFT_ATTR_TENSOR && attr->count
                                             ? graft_recipe_of_tensor(graph, attr->as.tensors)
                                             : NULL;
            if (recipe && recipe->is_external)
                return true;
        }
    }
    return false;
}

graft_status graft_save(const graft_graph *graph, graft_encoding encoding, graft_sink sink,
                        graft_error *err) {
    GRAFT_REQUIRE(sink.write);
    GRAFT_TRY(check_encoding(encoding, err));
    GRAFT_TRY(graft_check_format(graph, err));
    if (needs_new_data_file(graph))
        return graft_fail(
            err, GRAFT_ERR_ARGUMENT,
            "the model has new weights for a data file, but a sink has no folder; save it as a file");
    graft_cancellable_sink out = {sink, graph->cancel};
    return graft_status_or_cancelled(save_graph(graph, encoding, graft_sink_of_cancellable(&out), err),
                                     &out.cancel, err);
}

typedef struct message {
    const graft_graph *graph;
    graft_encoding encoding;
    graft_string bytes; /* Set if the format has made them already. */
} message;

/* Another program's write shows through a mapping, so what was read from it may be a mixture. */
static graft_status check_source(const struct graft_model *model, graft_error *err) {
    if (!model->mapping.data)
        return GRAFT_OK;
    graft_file_facts now = graft_facts_of(model->path);
    return graft_is_one_file(now, model->facts) &&
                   (now.size != model->facts.size || now.modified != model->facts.modified)
               ? graft_fail(err, GRAFT_ERR_IO, "%s was changed while it was in use", model->path)
               : GRAFT_OK;
}

static graft_status write_message(void *user, graft_sink sink, graft_error *err) {
    const message *m = user;
    const graft_graph *graph = m->graph;
    GRAFT_TRY(check_source(graph->model, err));
    graft_status status = !m->bytes.data ? save_graph(graph, m->encoding, sink, err)
                          : m->encoding == GRAFT_BINARY
                              ? graft_write_bytes(sink, m->bytes, err)
                              : graft_binary_to_text(graph->model->format->message, m->bytes,
                                                     graph->arena.allocator, sink, err);
    GRAFT_TRY(check_source(graph->model, err));
    return status;
}

static graft_status stage_message(message *m, graft_file_set *files, graft_new_file file, graft_error *err) {
    file.write = write_message;
    file.user = m;
    file.rights = m->graph->model->rights;
    return graft_file_set_write(files, file, err);
}

static graft_encoding encoding_of(const char *path) {
    return graft_names_text_file(path) ? GRAFT_TEXT : GRAFT_BINARY;
}

graft_status graft_stage_message(const graft_graph *graph, graft_file_set *files, const char *name,
                                 graft_error *err) {
    return stage_message(&(message){graph, encoding_of(name)}, files, (graft_new_file){name}, err);
}

graft_status graft_note_source(const graft_graph *graph, graft_saving *saving, graft_error *err) {
    graft_arena *arena = saving->files.arena;
    graft_names paths = {0};
    if (saving->source != graph->model && graph->model->format->list_files)
        GRAFT_TRY(graph->model->format->list_files(graph, arena, &paths, err));
    for (uint32_t i = 0; i < paths.count; i++) {
        graft_file_facts facts = graft_facts_of(paths.items[i]);
        GRAFT_NEED(!facts.kind || graft_tuple_intern(arena, &saving->source_files, graft_identity(facts)));
    }
    saving->source = graph->model;
    return GRAFT_OK;
}

static graft_status stage_with_files(message *m, graft_saving *saving, graft_new_file file,
                                     graft_arena *scratch, graft_error *err) {
    const graft_format *format = m->graph->model->format;
    graft_file_facts old;
    if (format->bring_files) {
        /* A target that cannot be written must not cost a copy of the weights. */
        GRAFT_TRY(graft_file_set_vet(&saving->files, file.name, &old, err));
        GRAFT_TRY(graft_note_source(m->graph, saving, err));
        if (old.kind && graft_tuple_find(&saving->source_files, graft_identity(old)))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "saving would overwrite a data file of the model");
        GRAFT_TRY(format->bring_files(m->graph, saving, file.name, scratch, &m->bytes, err));
    }
    return stage_message(m, &saving->files, file, err);
}

graft_status graft_stage_model(const graft_graph *graph, graft_saving *saving, graft_new_file file,
                               graft_encoding encoding, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    saving->files.cancel = graph->cancel;
    graft_status status = stage_with_files(&(message){graph, encoding}, saving, file, &scratch, err);
    graft_arena_release(&scratch);
    return status;
}

#define NO_FOLDER_FOR_A_STREAM "a stream has no folder; save it as a file"

graft_status graft_save_stream(const graft_graph *graph, graft_encoding encoding, graft_sink sink,
                               graft_error *err) {
    GRAFT_REQUIRE(sink.write);
    GRAFT_TRY(check_encoding(encoding, err));
    GRAFT_TRY(graft_check_format(graph, err));
    const graft_format *format = graph->model->format;
    if (format->save_folder)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "a %s is a folder, which a stream cannot hold",
                          format->title);
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_saving saving = {{&scratch}, NO_FOLDER_FOR_A_STREAM};
    message m = {graph, encoding};
    graft_status status =
        format->bring_files ? format->bring_files(graph, &saving, "", &scratch, &m.bytes, err) : GRAFT_OK;
    graft_cancellable_sink out = {sink, graph->cancel};
    if (status == GRAFT_OK)
        status = graft_status_or_cancelled(write_message(&m, graft_sink_of_cancellable(&out), err),
                                           &out.cancel, err);
    graft_arena_release(&scratch);
    return status;
}

static graft_status save_beside(const graft_graph *graph, const char *path, graft_saving *saving,
                                graft_arena *arena, graft_error *err) {
    graft_new_file file = {0};
    GRAFT_TRY(graft_file_set_open_at(&saving->files, arena, path, &file.name, err));
    const char *named_folder = graft_path_beside(arena, path, GRAFT_S("."));
    GRAFT_NEED(named_folder);
    if (saving->files.stream) {
        saving->no_folder = NO_FOLDER_FOR_A_STREAM;
    } else if (strcmp(named_folder, saving->files.folder) != 0 &&
               !graft_is_same_file(named_folder, saving->files.folder)) {
        /* The snapshots of a Hugging Face cache, for one, are links to files that they share. An empty file
         * is no model, and is what /dev/stdout leads to when a shell has redirected it. */
        if (graft_facts_of(path).size)
            return graft_fail(err, GRAFT_ERR_ARGUMENT,
                              "this is a link into another folder, whose file other models may share; save "
                              "under a new name, or give the file's own path to replace it for all of them");
        /* Runtimes look for data beside the path that they are given, so each of the two would need a copy.
         */
        saving->no_folder =
            "this is a link into another folder; save it where the link leads, or under a new name";
    }
    if (graph->model->format->bring_files && !saving->no_folder && graft_exists(path))
        GRAFT_TRY(graft_find_earlier_data(saving, file.name, err));
    GRAFT_TRY(graft_stage_model(graph, saving, file, encoding_of(path), err));
    GRAFT_TRY(graft_retire_earlier_data(saving, file.name, err));
    return graft_file_set_commit(&saving->files, err);
}

static graft_status save_file(const graft_graph *graph, const char *path, graft_error *err) {
    graft_arena arena;
    graft_saving saving = {0};
    graft_arena_init(&arena, graph->arena.allocator);
    graft_status status = save_beside(graph, path, &saving, &arena, err);
    graft_file_set_close(&saving.files);
    graft_arena_release(&arena);
    return status;
}

graft_status graft_save_file(const graft_graph *graph, const char *path, graft_error *err) {
    GRAFT_REQUIRE(path);
    GRAFT_TRY(graft_check_format(graph, err));
    const graft_format *format = graph->model->format;
    GRAFT_TRY(graft_blame(path, graft_check_output_path(graph, path, err), err));
    return graft_blame(path, (format->save_folder ? format->save_folder : save_file)(graph, path, err), err);
}
