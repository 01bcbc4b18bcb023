/* The folder of a SavedModel: which files are the model's, and saving them. */
#include "formats/foreign.h"
#include "formats/savedmodel/savedmodel.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* It identifies a model by hashes of its message, so it does not outlive an edit. */
#define FINGERPRINT "fingerprint.pb"

#define VARIABLES_INDEX "variables/variables.index"

static const char *const side_files[] = {"variables",         "assets",         "assets.extra", "debug",
                                         "keras_metadata.pb", "tfhub_module.pb"};

/* What an earlier model in the target folder must not leave behind. Its message goes first, so that a folder
 * with parts of both models never loads. The rest goes only with its variables. */
static const char *const earlier_files[] = {GRAFT_SAVED_MODEL_BINARY, GRAFT_SAVED_MODEL_TEXT, FINGERPRINT,
                                            "keras_metadata.pb", "tfhub_module.pb"};
enum { ALWAYS_OBSOLETE = 3 };

/* A message that was copied out under another name has no claim on, say, an "assets" that lies beside it. */
static bool is_at_home(const char *path) {
    graft_string folder = graft_folder_of(path);
    char index[PATH_MAX];
    snprintf(index, sizeof index, "%.*s" VARIABLES_INDEX, GRAFT_FMT(folder));
    return graft_starts_with(graft_str(path + folder.size), GRAFT_S("saved_model.")) || !access(index, F_OK);
}

graft_status graft_tf_find_folder(graft_graph *graph, graft_error *err) {
    const char *path = graph->model->path;
    char current[PATH_MAX] = "", resolved[PATH_MAX];
    if (path && !is_at_home(path))
        path = realpath(path, resolved) && is_at_home(resolved) ? resolved : NULL;
    if (!path)
        return GRAFT_OK;
    /* The working directory may change before the model is saved. */
    if (path[0] != '/' && !getcwd(current, sizeof current))
        return graft_fail_system(err, "find its folder", errno);
    graft_tf_wrapper *wrapper = graph->model->wrapper;
    GRAFT_NEED(wrapper->folder = graft_string_format(&graph->arena, "%s%s%.*s", current, *current ? "/" : "",
                                                     GRAFT_FMT(graft_folder_of(path)))
                                     .data);
    return GRAFT_OK;
}

/* The target is the folder, or the message within it. */
static bool split_target(graft_arena *arena, graft_string target, const char **folder, const char **file) {
    while (target.size > 1 && graft_ends_with(target, GRAFT_S("/")))
        target.size--;
    if (!graft_string_keep(arena, &target))
        return false;
    graft_string outer = graft_folder_of(target.data);
    *file = graft_names_text_file(target.data) ? GRAFT_SAVED_MODEL_TEXT : GRAFT_SAVED_MODEL_BINARY;
    *folder = target.data;
    if (strcmp(target.data + outer.size, *file) != 0 || graft_is_folder(target.data))
        return true;
    while (outer.size > 1 && graft_ends_with(outer, GRAFT_S("/")))
        outer.size--;
    *folder = outer.size ? graft_string_format(arena, "%.*s", GRAFT_FMT(outer)).data : ".";
    return *folder != NULL;
}

static graft_status save_in_place(const graft_graph *graph, graft_arena *arena, const char *folder,
                                  const char *file, graft_error *err) {
    const char *other =
        strcmp(file, GRAFT_SAVED_MODEL_TEXT) ? GRAFT_SAVED_MODEL_TEXT : GRAFT_SAVED_MODEL_BINARY;
    const char *path = graft_join_path(arena, folder, file),
               *stale[] = {graft_join_path(arena, folder, other),
                           graft_join_path(arena, folder, FINGERPRINT)};
    GRAFT_NEED(path && stale[0] && stale[1]);
    GRAFT_TRY(graft_save_message_file(graph, path, err));
    for (size_t i = 0; graft_tf_is_edited(graph) && i < GRAFT_COUNT(stale); i++)
        if (unlink(stale[i]) != 0 && errno != ENOENT)
            return graft_fail_system(err, "remove a file of the earlier model", errno);
    return GRAFT_OK;
}

/* Its assets stay unless new ones replace them: nothing tells them from the files that a user put there. */
static graft_status retire_earlier_model(graft_folder_update *update, const char *folder, graft_error *err) {
    graft_arena *arena = update->arena;
    const char *message = folder, *variables = graft_join_path(arena, folder, "variables");
    graft_status status = graft_find_saved_model(arena, &message, NULL);
    GRAFT_NEED(variables && status != GRAFT_ERR_NO_MEMORY);
    update->may_replace = status == GRAFT_OK;
    /* A message that came alone, from a buffer or a pipe, may be on its way back to its own variables. */
    bool brings_variables = false;
    for (uint32_t i = 0; i < update->items.count; i++)
        brings_variables |= !strcmp(update->items.items[i].name, VARIABLES_INDEX);
    for (size_t i = 0;
         update->may_replace && i < (brings_variables ? GRAFT_COUNT(earlier_files) : ALWAYS_OBSOLETE); i++)
        GRAFT_NEED(GRAFT_PUSH(arena, &update->obsolete, earlier_files[i]));
    struct stat facts;
    graft_names names = {0};
    if (update->may_replace && brings_variables && lstat(variables, &facts) == 0 && S_ISDIR(facts.st_mode))
        GRAFT_TRY(graft_list_folder(arena, variables, &names, err));
    for (uint32_t i = 0; i < names.count; i++) {
        const char *name = graft_join_path(arena, "variables", names.items[i]);
        bool is_checkpoint = !strcmp(names.items[i], "variables.index") ||
                             graft_starts_with(graft_str(names.items[i]), GRAFT_S("variables.data-"));
        GRAFT_NEED(name && (!is_checkpoint || GRAFT_PUSH(arena, &update->obsolete, name)));
    }
    return GRAFT_OK;
}

static graft_status add_side_files(graft_folder_update *update, const graft_graph *graph, const char *source,
                                   graft_error *err) {
    struct stat facts;
    if (stat(source, &facts) != 0)
        return graft_fail_system(err, "read the folder that the model came from", errno);
    update->mode = (facts.st_mode & 0777) | 0700;
    for (size_t i = 0; i < GRAFT_COUNT(side_files); i++)
        GRAFT_TRY(graft_folder_add_copy(update, source, side_files[i], err));
    return graft_tf_is_edited(graph) ? GRAFT_OK : graft_folder_add_copy(update, source, FINGERPRINT, err);
}

static graft_status save_folder(const graft_graph *graph, graft_arena *arena, const char *path,
                                graft_error *err) {
    const char *source = ((const graft_tf_wrapper *)graph->model->wrapper)->folder, *folder, *file;
    if (!*path)
        return graft_fail_system(err, "write", ENOENT);
    GRAFT_NEED(split_target(arena, graft_str(path), &folder, &file));
    if (source && graft_is_same_file(source, folder))
        return save_in_place(graph, arena, folder, file, err);
    graft_folder_update update = {arena, 0777};
    if (source)
        GRAFT_TRY(add_side_files(&update, graph, source, err));
    graft_folder_item message = {file, 0666, graft_message_writer(file), (void *)graph};
    GRAFT_NEED(GRAFT_PUSH(arena, &update.items, message));
    GRAFT_TRY(retire_earlier_model(&update, folder, err));
    return graft_folder_write(&update, folder, err);
}

graft_status graft_tf_save_folder(const graft_graph *graph, const char *path, graft_error *err) {
    graft_arena arena;
    graft_arena_init(&arena, graph->arena.allocator);
    graft_status status = save_folder(graph, &arena, path, err);
    graft_arena_release(&arena);
    return status;
}
