/* Whether a SavedModel's folder has the files that TensorFlow needs to load it. */
#include "formats/tensorflow/savedmodel/savedmodel.h"

#define SHARD "variables.data-"
#define SHARD_COUNT "-of-"

/* The name of a file that the checkpoint lacks, or NULL. A checkpoint is an index and numbered shards, or in
 * the first version of the format, shards alone. */
static const char *missing_part(const graft_names *names) {
    bool has_index = false;
    int64_t shards = 0, expected = 1;
    for (uint32_t i = 0; i < names->count; i++) {
        graft_string name = graft_str(names->items[i]);
        const char *count = strstr(name.data, SHARD_COUNT);
        if (graft_string_is(name, "variables") || graft_starts_with(name, GRAFT_S("variables-")))
            return NULL;
        has_index |= graft_string_is(name, "variables.index");
        shards += count && graft_starts_with(name, GRAFT_S(SHARD)) &&
                  graft_parse_int(graft_str(count + strlen(SHARD_COUNT)), &expected);
    }
    return !has_index ? "variables.index" : shards < expected ? SHARD "*" : NULL;
}

static bool note_missing(graft_graph *graph, const char *folder, graft_string name, const char *need) {
    return graft_note_fault(graph, "the file \"%s/%.*s\" is missing, so %s", folder, GRAFT_FMT(name), need);
}

bool graft_tf_check_asset(graft_graph *graph, graft_string name, graft_arena *scratch) {
    const graft_tf_wrapper *wrapper = graph->model->wrapper;
    if (!wrapper->folder)
        return true;
    const char *path = graft_string_format(scratch, "%sassets/%.*s", wrapper->folder, GRAFT_FMT(name)).data;
    return path && (graft_exists(path) || note_missing(graph, "assets", name, "the asset cannot be read"));
}

bool graft_tf_check_variables(graft_graph *graph, graft_arena *scratch) {
    const graft_tf_wrapper *wrapper = graph->model->wrapper;
    if (!wrapper->folder ||
        !graft_last_bytes(graft_last_bytes(wrapper->meta_graph, TF_META_SAVER), TF_SAVER_RESTORE).size)
        return true;
    graft_names names = {0};
    const char *folder = graft_string_format(scratch, "%svariables", wrapper->folder).data;
    if (!folder || graft_list_folder(scratch, folder, &names, NULL) == GRAFT_ERR_NO_MEMORY)
        return false;
    const char *missing = missing_part(&names);
    return !missing ||
           note_missing(graph, "variables", graft_str(missing), "the variables cannot be restored");
}
