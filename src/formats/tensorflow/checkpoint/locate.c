/* A checkpoint is several files, and none has its prefix as a name. So users name it in several ways. */
#include "formats/tensorflow/checkpoint/checkpoint.h"
#include "saved_model.pb-c.h"

/* Sets *prefix if it is not set yet, and there is an index under this one. False when out of memory. */
static bool try_prefix(graft_arena *arena, graft_string candidate, const char **prefix) {
    if (*prefix)
        return true;
    const char *index = graft_string_format(arena, "%.*s.index", GRAFT_FMT(candidate)).data;
    if (!index || !graft_string_keep(arena, &candidate))
        return false;
    *prefix = graft_exists(index) ? candidate.data : NULL;
    return true;
}

static bool try_inside(graft_arena *arena, const char *folder, const char *name, const char **prefix) {
    const char *path = graft_join_path(arena, folder, name);
    return path && try_prefix(arena, graft_str(path), prefix);
}

/* The file "checkpoint" names the newest of its folder. That path is often one of the machine that trained
 * the model, so only its last part counts. */
static graft_status try_newest(graft_arena *arena, const char *list, const char **prefix, graft_error *err) {
    enum { LARGEST_LIST = 16 << 20, STATE_NEWEST = 1 };
    graft_string state;
    GRAFT_TRY(graft_file_read(list, LARGEST_LIST, arena, &state, err));
    GRAFT_TRY(graft_text_to_binary(&graft_tf__checkpoint_state__descriptor, state, arena, &state, err));
    graft_string newest = graft_last_bytes(state, STATE_NEWEST);
    size_t start = newest.size;
    if (!start)
        return graft_fail(err, GRAFT_ERR_INVALID, "it names no checkpoint");
    while (start && newest.data[start - 1] != '/' && newest.data[start - 1] != '\\')
        start--;
    const char *path = graft_path_beside(arena, list, graft_string_from(newest, start));
    GRAFT_NEED(path && try_prefix(arena, graft_str(path), prefix));
    return *prefix
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_IO, "the checkpoint that it names, %s.index, is missing", path);
}

static graft_status try_folder(graft_arena *arena, const char *folder, const char **prefix,
                               graft_error *err) {
    const char *list = graft_join_path(arena, folder, "checkpoint");
    GRAFT_NEED(list && try_inside(arena, folder, "variables/variables", prefix) &&
               try_inside(arena, folder, "variables", prefix));
    if (*prefix)
        return GRAFT_OK;
    if (graft_facts_of(list).kind != GRAFT_FILE_REGULAR)
        return graft_fail(err, GRAFT_ERR_IO,
                          "%s: no checkpoint was found there; name one by its index file, PREFIX.index",
                          folder);
    graft_status status = try_newest(arena, list, prefix, err);
    if (status != GRAFT_OK)
        graft_error_prepend_file(err, graft_str(list));
    return status;
}

graft_status graft_locate_checkpoint(const char *path, graft_arena *arena, const char **prefix,
                                     graft_error *err) {
    const char *extension = strrchr(graft_file_name(path), '.'), *folder = path;
    *prefix = NULL;
    GRAFT_NEED(try_prefix(arena, graft_str(path), prefix));
    if (extension && (!strcmp(extension, ".index") || !strcmp(extension, ".meta") ||
                      graft_starts_with(graft_str(extension), GRAFT_S(".data-"))))
        GRAFT_NEED(try_prefix(arena, (graft_string){path, (size_t)(extension - path)}, prefix));
    if (!strcmp(graft_file_name(path), "checkpoint") && graft_facts_of(path).kind == GRAFT_FILE_REGULAR)
        GRAFT_NEED(folder = graft_path_beside(arena, path, GRAFT_S(".")));
    if (*prefix)
        return GRAFT_OK;
    if (graft_is_folder(folder))
        return try_folder(arena, folder, prefix, err);
    const char *first_shard = graft_string_format(arena, "%s-00000-of-00001", path).data;
    GRAFT_NEED(first_shard);
    if (!graft_exists(path) && !graft_exists(first_shard))
        return graft_fail(err, GRAFT_ERR_IO, "the checkpoint's index, %s%s, is missing", path,
                          extension && !strcmp(extension, ".index") ? "" : ".index");
    return graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                      "%s: no index file goes with it. If it is a checkpoint from before TensorFlow 0.12, "
                      "restore it and save it again with a later one",
                      path);
}
