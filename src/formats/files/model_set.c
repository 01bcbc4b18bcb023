#include "graft/model_set.h"

#include "base/arguments.h"
#include "formats/files/retire.h"

struct graft_model_set {
    graft_arena arena;
    const char *folder; /* As it was given. */
    graft_saving saving;
    graft_symbols retired;
    bool is_over; /* It failed or was committed. */
};

graft_status graft_model_set_create(const char *folder, const graft_allocator *allocator,
                                    graft_model_set **out_set, graft_error *err) {
    GRAFT_REQUIRE(out_set);
    *out_set = NULL;
    GRAFT_REQUIRE(folder);
    GRAFT_TRY(graft_check_allocator(allocator, err));
    graft_model_set *set = graft_new_owner(allocator, sizeof *set);
    GRAFT_NEED(set);
    set->folder = graft_join_path(&set->arena, folder, "");
    graft_status status =
        set->folder ? graft_file_set_open(&set->saving.files, &set->arena, folder, &(graft_rights){0}, err)
                    : graft_no_memory(err);
    if (status == GRAFT_OK)
        *out_set = set;
    else
        graft_model_set_destroy(set);
    return graft_blame(folder, status, err);
}

void graft_model_set_destroy(graft_model_set *set) {
    if (set)
        graft_file_set_close(&set->saving.files);
    graft_destroy_owner(set);
}

static graft_status check_call(const graft_model_set *set, const char *name, graft_error *err) {
    GRAFT_REQUIRE(set);
    GRAFT_REQUIRE(name);
    if (set->is_over)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the set has failed or was committed");
    return *name && graft_file_name(name) == name
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_ARGUMENT, "\"%s\" is not the name of a file in the set's folder",
                            name);
}

/* A stage of an earlier split may be the model that is being split. */
static graft_status choose_name(graft_model_set *set, const graft_graph *graph, const char *stem,
                                const char **name, graft_error *err) {
    graft_saving *saving = &set->saving;
    GRAFT_TRY(graft_note_source(graph, saving, err));
    GRAFT_NEED(!graph->model->facts.kind ||
               graft_tuple_intern(&set->arena, &saving->source_files, graft_identity(graph->model->facts)));
    for (;;) {
        const char *path;
        GRAFT_NEED(
            stem &&
            (*name = graft_string_format(&set->arena, "%s%s", stem, graph->model->format->extension).data) &&
            (path = graft_join_path(&set->arena, saving->files.folder, *name)));
        graft_file_facts old = graft_facts_of(path);
        if (!graft_file_set_find(&saving->files, graft_str(*name)) &&
            !(old.kind && graft_tuple_find(&saving->source_files, graft_identity(old))))
            return GRAFT_OK;
        stem = graft_string_format(&set->arena, "%s_part", stem).data;
    }
}

graft_status graft_model_set_add(graft_model_set *set, const graft_graph *graph, const char *stem,
                                 const char **out_name, graft_error *err) {
    GRAFT_REQUIRE(stem);
    GRAFT_REQUIRE(out_name);
    GRAFT_TRY(check_call(set, stem, err));
    GRAFT_TRY(graft_check_format(graph, err));
    if (graph->model->format->save_folder)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "a %s is a folder; unwrap it first",
                          graph->model->format->title);
    set->is_over = true;
    GRAFT_TRY(choose_name(set, graph, stem, out_name, err));
    graft_status status = graft_stage_model(
        graph, &set->saving, (graft_new_file){*out_name, .is_listed = true}, GRAFT_BINARY, err);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "%s%s", set->folder, *out_name);
    set->is_over = status != GRAFT_OK;
    return status;
}

graft_status graft_model_set_retire(graft_model_set *set, const char *name, graft_error *err) {
    uint32_t symbol;
    GRAFT_TRY(check_call(set, name, err));
    GRAFT_NEED(graft_symbol_intern(&set->arena, &set->retired, graft_str(name), &symbol));
    return GRAFT_OK;
}

typedef struct index_writer {
    graft_index_writer write;
    void *user;
} index_writer;

static graft_status call_back(void *user, const char *prefix, graft_sink sink, graft_error *err) {
    const index_writer *index = user;
    return GRAFT_CALL_BACK(err, index->write(index->user, prefix, sink, err));
}

graft_status graft_model_set_commit(graft_model_set *set, const char *index_name,
                                    graft_index_writer write_index, void *user, graft_error *err) {
    GRAFT_REQUIRE(index_name);
    GRAFT_REQUIRE(write_index);
    GRAFT_TRY(check_call(set, index_name, err));
    set->is_over = true;
    graft_status status = graft_retire_models(&set->saving, &set->retired, err);
    if (status == GRAFT_OK)
        status = graft_file_set_commit_with_index(&set->saving.files, index_name, call_back,
                                                  &(index_writer){write_index, user}, err);
    return graft_blame(set->folder, status, err);
}
