/* A model's data lies in its folder or below, so the models that can use a file are in the file's folder or
 * in one around it. They are loaded to see what they use. In doubt, a file stays. */
#include "formats/files/retire.h"

typedef struct retiring {
    graft_saving *saving;
    graft_arena *arena;
    const char *folder;      /* Resolved, with a separator at its end. */
    const char *only_after;  /* If set, only data files that are named after this model may go. */
    graft_symbols leaving;   /* Names of the models that go or are replaced. */
    graft_symbols data;      /* Names of the files that those use. */
    graft_tuples needed;     /* Identities. */
    graft_file_facts target; /* If a model needs this file, that is an error. */
    bool is_in_doubt;        /* A model could not be read. */
} retiring;

static bool is_needed(const retiring *r, graft_file_facts facts) {
    graft_tuple identity = graft_identity(facts);
    return graft_tuple_find(&r->needed, identity) || graft_tuple_find(&r->saving->reused, identity) ||
           graft_tuple_find(&r->saving->source_files, identity);
}

static bool need(retiring *r, const char *path) {
    graft_file_facts facts = graft_facts_of(path);
    return !facts.kind || graft_tuple_intern(r->arena, &r->needed, graft_identity(facts));
}

/* Gives any status but lack of memory in *outcome. Only ONNX models name files. */
static graft_status list_files(retiring *r, const char *path, graft_names *paths, graft_status *outcome,
                               graft_error *err) {
    graft_load_options options = {sizeof options, r->arena->allocator, graft_onnx_format.name,
                                  .allow_incomplete = true};
    graft_graph *graph = NULL;
    *outcome = graft_facts_of(path).kind == GRAFT_FILE_REGULAR ? graft_map_file(path, &options, &graph, NULL)
                                                               : GRAFT_ERR_NOT_FOUND;
    if (*outcome == GRAFT_OK)
        *outcome = graft_onnx_format.list_files(graph, r->arena, paths, NULL);
    graft_graph_destroy(graph);
    GRAFT_NEED(*outcome != GRAFT_ERR_NO_MEMORY);
    return GRAFT_OK;
}

static bool is_named_as_model(const char *name) {
    return graft_ends_in(name, graft_onnx_format.extension);
}

/* The other names that ONNX models are given, which TensorFlow's have too. */
static bool may_be_named_as_model(const char *name) {
    return is_named_as_model(name) || graft_ends_in(name, ".pb") || graft_names_text_file(name);
}

/* Whether `name` is MODEL.data, which has the number 0, or MODEL.NUMBER.data. */
static bool is_named_after(const char *name, const char *model, unsigned *number) {
    enum { MOST_DIGITS = 9 };
    if (!graft_starts_with(graft_str(name), graft_str(model)))
        return false;
    const char *rest = name + strlen(model);
    size_t digits = *rest == '.' ? strspn(rest + 1, "0123456789") : 0;
    int64_t value = 0;
    if (digits && (digits > MOST_DIGITS || !graft_parse_int((graft_string){rest + 1, digits}, &value)))
        return false;
    *number = (unsigned)value;
    return !strcmp(digits ? rest + 1 + digits : rest, ".data");
}

static graft_status note_data_of(retiring *r, const char *model, graft_error *err) {
    graft_names paths = {0};
    graft_status outcome;
    GRAFT_TRY(list_files(r, model, &paths, &outcome, err));
    for (uint32_t i = 0, symbol; i < paths.count; i++) {
        const char *path = NULL;
        if (graft_facts_of_name(paths.items[i]).kind != GRAFT_FILE_REGULAR ||
            is_named_as_model(paths.items[i]))
            continue;
        GRAFT_TRY(graft_os_resolve(paths.items[i], r->arena, &path, err));
        if (!graft_is_inside(path, r->folder) || is_needed(r, graft_facts_of(path)))
            continue;
        const char *name = path + strlen(r->folder);
        if (!r->only_after || is_named_after(name, r->only_after, &(unsigned){0}))
            GRAFT_NEED(graft_symbol_intern(r->arena, &r->data, graft_str(name), &symbol));
    }
    return GRAFT_OK;
}

static graft_status note_leaving(retiring *r, const char *name, graft_error *err) {
    const char *path = graft_join_path(r->arena, r->folder, name);
    uint32_t symbol;
    GRAFT_NEED(path);
    graft_file_facts facts = graft_facts_of_name(path);
    bool is_replaced = graft_file_set_find(&r->saving->files, graft_str(name)) != NULL;
    if (!facts.kind || (!is_replaced && (is_needed(r, graft_facts_of(path)) || graft_os_may_write(path))))
        return GRAFT_OK;
    GRAFT_NEED(graft_symbol_intern(r->arena, &r->leaving, graft_str(name), &symbol));
    return facts.kind == GRAFT_FILE_REGULAR ? note_data_of(r, path, err) : GRAFT_OK;
}

/* In the set's own folder, a model may have any name. */
static graft_status note_needs(retiring *r, const char *folder, const graft_names *names, graft_error *err) {
    bool is_own = folder == r->folder;
    for (uint32_t i = 0; i < names->count; i++) {
        graft_string name = graft_str(names->items[i]);
        if (is_own ? graft_symbol_find(&r->leaving, name) || graft_symbol_find(&r->data, name) ||
                         graft_starts_with(name, graft_str(r->saving->files.hidden))
                   : !may_be_named_as_model(name.data))
            continue;
        const char *path = graft_join_path(r->arena, folder, name.data);
        graft_names paths = {0};
        graft_status outcome;
        GRAFT_NEED(path);
        GRAFT_TRY(list_files(r, path, &paths, &outcome, err));
        r->is_in_doubt |= is_own && outcome != GRAFT_OK && outcome != GRAFT_ERR_NOT_FOUND &&
                          (outcome == GRAFT_ERR_IO || is_named_as_model(name.data));
        for (uint32_t p = 0; p < paths.count; p++)
            GRAFT_NEED(need(r, paths.items[p]));
        if (r->target.kind && graft_tuple_find(&r->needed, graft_identity(r->target)))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "saving would overwrite a data file of the model %s",
                              path);
    }
    return GRAFT_OK;
}

static graft_status note_needs_around(retiring *r, graft_error *err) {
    for (const char *folder = r->folder;;) {
        graft_string inner = {folder, strlen(folder) - 1};
        graft_names names = {0};
        GRAFT_NEED(graft_string_keep(r->arena, &inner) &&
                   (folder = graft_path_beside(r->arena, inner.data, GRAFT_S(""))));
        if (!folder[graft_os_drive_size(folder)])
            return GRAFT_OK;
        GRAFT_NEED(graft_list_folder(r->arena, folder, &names, NULL) != GRAFT_ERR_NO_MEMORY);
        GRAFT_TRY(note_needs(r, folder, &names, err));
    }
}

static graft_status remove_unneeded(retiring *r, const graft_symbols *names, graft_error *err) {
    for (uint32_t i = 0; i < names->strings.count; i++) {
        graft_string name = names->strings.items[i];
        const char *path = graft_join_path(r->arena, r->folder, name.data);
        GRAFT_NEED(path);
        if (!graft_file_set_find(&r->saving->files, name) && !is_needed(r, graft_facts_of_name(path)) &&
            !graft_os_may_write(path))
            GRAFT_TRY(graft_file_set_remove(&r->saving->files, name.data, err));
    }
    return GRAFT_OK;
}

static graft_status retire(retiring *r, const graft_symbols *names, graft_error *err) {
    const graft_saving *saving = r->saving;
    graft_names present;
    if (saving->files.destination)
        return GRAFT_OK;
    GRAFT_TRY(graft_os_resolve(saving->files.folder, r->arena, &r->folder, err));
    GRAFT_NEED(r->folder = graft_join_path(r->arena, r->folder, ""));
    GRAFT_TRY(graft_list_folder(r->arena, r->folder, &present, err));
    for (uint32_t i = 0; i < present.count; i++) {
        const char *path = graft_join_path(r->arena, r->folder, present.items[i]);
        GRAFT_NEED(path && (graft_symbol_find(names, graft_str(present.items[i])) ||
                            graft_facts_of_name(path).kind != GRAFT_FILE_LINK || need(r, path)));
    }
    for (uint32_t i = 0; i < present.count; i++) {
        graft_string name = graft_str(present.items[i]);
        /* What a killed save of several models left goes with the next such save. */
        if (graft_symbol_find(names, name) || (!r->only_after && graft_is_passing_name(name.data) &&
                                               !graft_starts_with(name, graft_str(saving->files.hidden))))
            GRAFT_TRY(note_leaving(r, name.data, err));
    }
    if (r->data.strings.count) {
        GRAFT_TRY(note_needs(r, r->folder, &present, err));
        GRAFT_TRY(note_needs_around(r, err));
    }
    GRAFT_TRY(remove_unneeded(r, &r->leaving, err));
    return r->is_in_doubt ? GRAFT_OK : remove_unneeded(r, &r->data, err);
}

graft_status graft_retire_models(graft_saving *saving, const graft_symbols *names, graft_error *err) {
    return retire(&(retiring){saving, saving->files.arena}, names, err);
}

graft_status graft_find_earlier_data(graft_saving *saving, const char *name, graft_error *err) {
    graft_names present = {0};
    /* A folder may be writable, but closed to listing. */
    graft_status status = graft_list_folder(saving->files.arena, saving->files.folder, &present, NULL);
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    for (uint32_t i = 0; status == GRAFT_OK && i < present.count; i++) {
        unsigned number;
        if (is_named_after(present.items[i], name, &number)) {
            saving->has_earlier_data = true;
            saving->last_data_number = GRAFT_MAX(saving->last_data_number, number);
        }
    }
    return GRAFT_OK;
}

graft_status graft_retire_earlier_data(graft_saving *saving, const char *name, graft_error *err) {
    graft_symbols names = {0};
    uint32_t symbol;
    if (!saving->has_earlier_data)
        return GRAFT_OK;
    GRAFT_NEED(graft_symbol_intern(saving->files.arena, &names, graft_str(name), &symbol));
    return retire(&(retiring){saving, saving->files.arena, .only_after = name}, &names, err);
}

static graft_status spare(retiring *r, const char *path, graft_error *err) {
    graft_status status = graft_os_resolve(path, r->arena, &path, NULL);
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    if (status != GRAFT_OK || may_be_named_as_model(path))
        return GRAFT_OK;
    /* With the file in a folder's place, its own folder is the first one around it. */
    GRAFT_NEED(r->folder = graft_join_path(r->arena, path, ""));
    return note_needs_around(r, err);
}

graft_status graft_spare_data_file(const char *path, const graft_allocator *allocator, graft_error *err) {
    graft_arena arena;
    retiring r = {.arena = &arena, .target = graft_facts_of(path)};
    if (r.target.kind != GRAFT_FILE_REGULAR || !r.target.size)
        return GRAFT_OK;
    graft_arena_init(&arena, allocator);
    graft_status status = spare(&r, path, err);
    graft_arena_release(&arena);
    return status;
}
