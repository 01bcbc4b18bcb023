/* Writing the tensors that folding has left as recipes. */
#include "formats/onnx/external.h"

/* A recipe reads many short ranges, so the last file stays open. */
typedef struct open_file {
    const char *model_path;
    graft_arena paths;
    graft_string location; /* Empty while no file is open. */
    graft_os_file file;
} open_file;

static void close_file(open_file *last) {
    if (last->location.size)
        graft_os_close(last->file);
    last->location.size = 0;
    graft_arena_release(&last->paths);
}

static graft_status read_from(open_file *last, graft_string location, uint64_t offset, size_t size,
                              char *bytes, graft_error *err) {
    size_t got;
    if (!graft_string_equal(location, last->location)) {
        close_file(last);
        const char *path = graft_path_beside(&last->paths, last->model_path, location);
        GRAFT_NEED(path);
        GRAFT_TRY(graft_os_check(graft_os_open(path, &last->file), "open it", err));
        last->location = location;
    }
    GRAFT_TRY(graft_os_check(graft_os_seek(last->file, offset), "read it", err));
    GRAFT_TRY(graft_os_check(graft_os_read(last->file, bytes, size, &got), "read it", err));
    return got == size ? GRAFT_OK : graft_fail(err, GRAFT_ERR_IO, "it ends too soon");
}

static graft_status read_range(void *last, graft_string location, uint64_t offset, size_t size, char *bytes,
                               graft_error *err) {
    graft_status status = read_from(last, location, offset, size, bytes, err);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "data file \"%.*s\"", GRAFT_FMT(location));
    return status;
}

graft_status graft_onnx_write_computed(const graft_graph *graph, const graft_recipe *recipe, graft_sink sink,
                                       graft_error *err) {
    open_file last = {graph->model->path};
    graft_arena_init(&last.paths, graph->arena.allocator);
    graft_status status = graft_write_recipe(
        recipe, &(graft_data_reader){read_range, &last, graph->arena.allocator}, sink, err);
    close_file(&last);
    return status;
}

const graft_recipe *graft_onnx_recipe_of(const graft_graph *graph, const graft_onnx_data *data) {
    return data->whole ? NULL
                       : graft_recipe_of_tensor(
                             graph, &(graft_tensor){.location = data->location, data->offset, data->length});
}

bool graft_onnx_list_sources(const graft_recipe *recipe, graft_string owner, graft_arena *arena,
                             graft_onnx_data_list *list) {
    if (recipe && recipe->kind == GRAFT_RECIPE_FILE)
        return GRAFT_PUSH(arena, list,
                          (graft_onnx_data){owner, recipe->source, recipe->offset,
                                            (uint64_t)recipe->count * graft_width_of(recipe->type)});
    return !recipe || (graft_onnx_list_sources(recipe->operands[0], owner, arena, list) &&
                       graft_onnx_list_sources(recipe->operands[1], owner, arena, list));
}
