/* A SavedModel keeps its nodes' stack traces in a file of their own, which follows the graph as a GraphDef's
 * `debug_info` does. */
#include "formats/tensorflow/savedmodel/savedmodel.h"

#define FOLDER "debug"
#define FILE_NAME "saved_model_debug_info.pb"

typedef struct traces {
    const graft_graph *graph;
    const graft_tf_debug_info *info;
} traces;

static graft_status emit_traces(graft_emitter *emitter, const void *subject, graft_error *err) {
    const traces *t = subject;
    (void)err;
    graft_tf_emit_debug_info(emitter, t->graph, t->info, emitter->scratch);
    return GRAFT_OK;
}

static graft_status write_traces(void *user, graft_sink sink, graft_error *err) {
    return graft_emit_message(emit_traces, user, ((const traces *)user)->graph->arena.allocator, sink, err);
}

/* Leaves `info` NULL if there is nothing to bring up to date. */
static graft_status read_traces(traces *t, const char *path, graft_arena *arena, graft_error *err) {
    graft_string bytes;
    bool irregular = false;
    if (!graft_tf_is_edited(t->graph) || graft_facts_of(path).kind != GRAFT_FILE_REGULAR)
        return GRAFT_OK;
    GRAFT_TRY(graft_file_read(path, GRAFT_MAX_MESSAGE_SIZE, arena, &bytes, err));
    if (graft_message_check(&graft_tf__graph_debug_info__descriptor, bytes, 0, &irregular, NULL) == GRAFT_OK)
        GRAFT_NEED(t->info = graft_tf_read_debug_info(bytes, arena));
    return GRAFT_OK;
}

static graft_status copy_the_rest(graft_file_set *files, const char *source, graft_error *err) {
    const char *folder = graft_join_path(files->arena, source, FOLDER);
    graft_names names;
    GRAFT_NEED(folder);
    GRAFT_TRY(graft_blame(FOLDER, graft_list_folder(files->arena, folder, &names, err), err));
    for (uint32_t i = 0; i < names.count; i++) {
        const char *name = graft_join_path(files->arena, FOLDER, names.items[i]);
        GRAFT_NEED(name);
        if (strcmp(names.items[i], FILE_NAME) != 0)
            GRAFT_TRY(graft_file_set_copy_tree(files, source, name, err));
    }
    return GRAFT_OK;
}

graft_status graft_tf_stage_debug(const graft_graph *graph, graft_file_set *files, const char *source,
                                  bool in_place, graft_error *err) {
    graft_arena *arena = files->arena;
    traces t = {graph};
    graft_new_file file = {FOLDER "/" FILE_NAME, write_traces, &t, .is_copy = true};
    graft_rights rights;
    const char *folder = graft_join_path(arena, source, FOLDER),
               *path = graft_join_path(arena, source, file.name);
    GRAFT_NEED(folder && path);
    /* A folder that is a link may be another model's too. */
    if (in_place && graft_facts_of_name(folder).kind != GRAFT_FILE_FOLDER)
        return GRAFT_OK;
    GRAFT_TRY(graft_blame(file.name, read_traces(&t, path, arena, err), err));
    if (!t.info)
        return in_place ? GRAFT_OK : graft_file_set_copy_tree(files, source, FOLDER, err);
    files->at_once |= in_place;
    GRAFT_TRY(graft_os_read_rights(folder, arena, &rights, err));
    GRAFT_TRY(graft_os_read_rights(path, arena, &file.rights, err));
    GRAFT_TRY(graft_blame(FOLDER, graft_file_set_add_folder(files, FOLDER, &rights, err), err));
    GRAFT_TRY(graft_blame(file.name, graft_file_set_write(files, file, err), err));
    return in_place ? GRAFT_OK : copy_the_rest(files, source, err);
}
