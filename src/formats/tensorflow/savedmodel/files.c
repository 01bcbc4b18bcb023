/* The folder of a SavedModel: which files are the model's, and saving them. */
#include "formats/foreign.h"
#include "formats/tensorflow/savedmodel/savedmodel.h"

/* It identifies a model by hashes of its message, so it does not outlive an edit. */
#define FINGERPRINT "fingerprint.pb"

#define VARIABLES_INDEX "variables/variables.index"

static const char *const side_files[] = {"variables", "assets", "assets.extra", "keras_metadata.pb",
                                         "tfhub_module.pb"};

/* What an earlier model in the target folder must not leave behind. Its message goes first, so that a folder
 * with parts of both models never loads. The rest goes only with its variables. */
static const char *const earlier_files[] = {GRAFT_SAVED_MODEL_BINARY, GRAFT_SAVED_MODEL_TEXT, FINGERPRINT,
                                            "keras_metadata.pb", "tfhub_module.pb"};
enum { ALWAYS_OBSOLETE = 3 };

/* A message that was copied out under another name has no claim on, say, an "assets" that lies beside it. */
static graft_status is_at_home(graft_arena *arena, const char *path, bool *found, graft_error *err) {
    const char *index = graft_path_beside(arena, path, GRAFT_S(VARIABLES_INDEX));
    GRAFT_NEED(index);
    *found =
        graft_starts_with(graft_str(graft_file_name(path)), GRAFT_S("saved_model.")) || graft_exists(index);
    return GRAFT_OK;
}

graft_status graft_tf_find_folder(graft_graph *graph, graft_error *err) {
    graft_arena *arena = &graph->arena;
    const char *path = graph->model->path, *folder;
    bool found = false;
    if (path)
        GRAFT_TRY(is_at_home(arena, path, &found, err));
    if (path && !found) {
        GRAFT_TRY(graft_follow_links(arena, &path, err));
        GRAFT_TRY(is_at_home(arena, path, &found, err));
    }
    if (!found)
        return GRAFT_OK;
    /* The working directory may change before the model is saved. */
    GRAFT_NEED(folder = graft_path_beside(arena, path, GRAFT_S(".")));
    GRAFT_TRY(graft_os_resolve(folder, arena, &folder, err));
    graft_tf_wrapper *wrapper = graph->model->wrapper;
    GRAFT_NEED(wrapper->folder = graft_join_path(arena, folder, ""));
    return GRAFT_OK;
}

/* The target is the folder, or the message within it. */
static bool split_target(graft_arena *arena, graft_string target, const char **folder, const char **file) {
    target = graft_trim_separators(target);
    if (!graft_string_keep(arena, &target))
        return false;
    graft_string outer = graft_folder_of(target.data);
    *file = graft_names_text_file(target.data) ? GRAFT_SAVED_MODEL_TEXT : GRAFT_SAVED_MODEL_BINARY;
    *folder = target.data;
    if (strcmp(target.data + outer.size, *file) != 0 || graft_is_folder(target.data))
        return true;
    outer = graft_trim_separators(outer);
    *folder = outer.size ? graft_string_format(arena, "%.*s", GRAFT_FMT(outer)).data : ".";
    return *folder != NULL;
}

static graft_status stage_in_place(const graft_graph *graph, graft_file_set *files, const char *file,
                                   graft_error *err) {
    const char *other =
        strcmp(file, GRAFT_SAVED_MODEL_TEXT) ? GRAFT_SAVED_MODEL_TEXT : GRAFT_SAVED_MODEL_BINARY;
    if (graft_tf_is_edited(graph)) {
        GRAFT_TRY(graft_tf_stage_debug(graph, files, files->folder, true, err));
        GRAFT_TRY(graft_file_set_remove(files, other, err));
        GRAFT_TRY(graft_file_set_remove(files, FINGERPRINT, err));
    }
    return graft_stage_message(graph, files, file, err);
}

static graft_status retire_variables(graft_file_set *files, graft_error *err) {
    const char *variables = graft_join_path(files->arena, files->folder, "variables");
    graft_names names = {0};
    GRAFT_NEED(variables);
    if (graft_facts_of_name(variables).kind == GRAFT_FILE_FOLDER)
        GRAFT_TRY(graft_list_folder(files->arena, variables, &names, err));
    for (uint32_t i = 0; i < names.count; i++) {
        const char *name = graft_join_path(files->arena, "variables", names.items[i]);
        GRAFT_NEED(name);
        if (!strcmp(name, VARIABLES_INDEX) ||
            graft_starts_with(graft_str(names.items[i]), GRAFT_S("variables.data-")))
            GRAFT_TRY(graft_file_set_remove(files, name, err));
    }
    return GRAFT_OK;
}

/* Its assets stay unless new ones replace them: nothing tells them from the files that a user put there. */
static graft_status retire_earlier_model(graft_file_set *files, const char *source, graft_error *err) {
    const char *message = files->folder,
               *index = source ? graft_join_path(files->arena, source, VARIABLES_INDEX) : "";
    graft_status status = graft_find_saved_model(files->arena, &message, NULL);
    GRAFT_NEED(index && status != GRAFT_ERR_NO_MEMORY);
    files->at_once = status == GRAFT_OK;
    files->only_adds = !files->at_once;
    if (files->only_adds)
        return GRAFT_OK;
    /* A message that came alone, from a buffer or a pipe, may be on its way back to its own variables. */
    bool brings_variables = graft_exists(index);
    for (size_t i = 0; i < (brings_variables ? GRAFT_COUNT(earlier_files) : ALWAYS_OBSOLETE); i++)
        GRAFT_TRY(graft_file_set_remove(files, earlier_files[i], err));
    return brings_variables ? retire_variables(files, err) : GRAFT_OK;
}

static graft_status stage_elsewhere(const graft_graph *graph, graft_file_set *files, const char *source,
                                    const char *file, graft_error *err) {
    GRAFT_TRY(retire_earlier_model(files, source, err));
    for (size_t i = 0; source && i < GRAFT_COUNT(side_files); i++)
        GRAFT_TRY(graft_file_set_copy_tree(files, source, side_files[i], err));
    if (source)
        GRAFT_TRY(graft_tf_stage_debug(graph, files, source, false, err));
    if (source && !graft_tf_is_edited(graph))
        GRAFT_TRY(graft_file_set_copy_tree(files, source, FINGERPRINT, err));
    return graft_blame(file, graft_stage_message(graph, files, file, err), err);
}

static graft_status save_folder(const graft_graph *graph, graft_file_set *files, graft_arena *arena,
                                const char *path, graft_error *err) {
    const char *source = ((const graft_tf_wrapper *)graph->model->wrapper)->folder, *folder, *file;
    graft_rights rights = {0};
    GRAFT_NEED(split_target(arena, graft_str(path), &folder, &file));
    if (source)
        GRAFT_TRY(graft_blame("the folder that the model came from",
                              graft_os_read_rights(source, arena, &rights, err), err));
    GRAFT_TRY(graft_file_set_open(files, arena, folder, &rights, err));
    files->cancel = graph->cancel;
    GRAFT_TRY(source && graft_is_same_file(source, folder)
                  ? stage_in_place(graph, files, file, err)
                  : stage_elsewhere(graph, files, source, file, err));
    return graft_file_set_commit(files, err);
}

graft_status graft_tf_save_folder(const graft_graph *graph, const char *path, graft_error *err) {
    graft_arena arena;
    graft_file_set files = {0};
    graft_arena_init(&arena, graph->arena.allocator);
    graft_status status = save_folder(graph, &files, &arena, path, err);
    graft_file_set_close(&files);
    graft_arena_release(&arena);
    return status;
}
