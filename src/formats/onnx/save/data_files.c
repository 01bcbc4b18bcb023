/* Bringing a model's external data to the folder that it is saved in.
 *
 * In the model's own folder the data stays where it is. In another, the files are copied under their names
 * if the model uses all that they hold. If it does not, or such a name is taken, the tensors in use are
 * packed into one file that is named after the output. Computed tensors always go into that one.
 *
 * Any number of models may read a data file, so none is ever replaced: a new one takes a free name. */
#include "formats/onnx/save/data_files.h"

#include <stdlib.h>

static bool add_file(graft_onnx_file_job *j, graft_string location) {
    graft_buffer name = {j->scratch};
    for (size_t start = 0, end; start < location.size; start = end + 1) {
        for (end = start; end < location.size && !graft_os_is_separator(location.data[end]);)
            end++;
        graft_string part = {location.data + start, end - start};
        if (part.size && !graft_string_is(part, ".") &&
            ((name.bytes.count && !graft_buffer_append(&name, GRAFT_S("/"))) ||
             !graft_buffer_append(&name, part)))
            return false;
    }
    graft_string text = graft_buffer_string(&name);
    graft_onnx_data_file file = {location, .is_computed = graft_string_is(location, GRAFT_COMPUTED)};
    return graft_string_keep(j->scratch, &text) && (file.name = text.data) &&
           (file.from = graft_path_beside(j->scratch, j->source, text)) &&
           GRAFT_PUSH(j->scratch, &j->files, file);
}

static bool index_ranges(graft_onnx_file_job *j, const graft_onnx_data_list *used) {
    for (uint32_t i = 0; i < used->count; i++) {
        graft_onnx_data data = used->items[i];
        uint32_t file, start = 0;
        if (!graft_symbol_intern(j->scratch, &j->locations, data.location, &file) ||
            (file > j->files.count && !add_file(j, data.location)))
            return false;
        if (data.whole) {
            j->files.items[file - 1].whole = true;
            j->files.items[file - 1].owner = data.owner;
            continue;
        }
        if (!(start = graft_tuple_intern(j->scratch, &j->starts,
                                         graft_onnx_start_of(j, data.location, data.offset))) ||
            (start > j->kept.count && !GRAFT_PUSH(j->scratch, &j->kept, data)))
            return false;
        graft_onnx_data *kept = &j->kept.items[start - 1];
        kept->length = GRAFT_MAX(kept->length, data.length);
    }
    return true;
}

/* ---- Whether the files hold more than the model uses ---- */

typedef struct range {
    const graft_onnx_data_file *file;
    uint64_t offset, end;
} range;

static int compare_ranges(const void *a, const void *b) {
    const range *first = a, *second = b;
    if (first->file != second->file)
        return first->file < second->file ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static bool take_zeros(void *user, const void *bytes, size_t size) {
    const char *at = bytes;
    (void)user;
    return !at[0] && !memcmp(at, at + 1, size - 1);
}

/* Zeros that bring a tensor to an aligned offset. */
static bool is_padding(const graft_onnx_data_file *file, uint64_t start, uint64_t end) {
    enum { MOST_PADDING = 1 << 16 };
    uint64_t alignment = GRAFT_MIN(end & (~end + 1), (uint64_t)MOST_PADDING);
    return end - start < alignment &&
           graft_copy_range(file->from, start, end - start, (graft_sink){take_zeros}, NULL) == GRAFT_OK;
}

/* The files are asked, not the loaded model, which may itself have been cut from a larger one. */
static graft_status find_unused_bytes(graft_onnx_file_job *j, bool *found, graft_error *err) {
    range *ranges;
    uint32_t count = 0;
    GRAFT_NEED(GRAFT_ALLOC(j->scratch, ranges, j->kept.count + 1));
    for (uint32_t i = 0; i < j->kept.count; i++)
        if (!graft_onnx_file_of(j, i)->whole && !graft_onnx_file_of(j, i)->is_computed)
            ranges[count++] = (range){graft_onnx_file_of(j, i), j->kept.items[i].offset,
                                      j->kept.items[i].offset + j->kept.items[i].length};
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    uint64_t covered = 0;
    for (uint32_t i = 0; i < count && !*found; i++) {
        *found = ranges[i].offset > covered && !is_padding(ranges[i].file, covered, ranges[i].offset);
        covered = GRAFT_MAX(covered, ranges[i].end);
        if (i + 1 == count || ranges[i + 1].file != ranges[i].file) {
            *found |= covered < graft_facts_of(ranges[i].file->from).size;
            covered = 0;
        }
    }
    return GRAFT_OK;
}

/* ---- What the folder has already ---- */

/* No checker looks at a file that a node names, so a link to it will do if the new model may follow that. */
static graft_status accept_link(graft_onnx_file_job *j, graft_onnx_data_file *file, graft_error *err) {
    const char *model = graft_join_path(j->scratch, j->saving->files.folder, j->name),
               *path = graft_join_path(j->scratch, j->saving->files.folder, file->name);
    graft_onnx_data data = {file->owner, file->location, .whole = true};
    GRAFT_NEED(model && path);
    graft_status status = graft_onnx_check_data(&(graft_onnx_data_list){&data, 1}, model, j->scratch, NULL);
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    if (status == GRAFT_OK && graft_is_same_file(path, file->from))
        file->presence = ONNX_FILE_SAME;
    return GRAFT_OK;
}

static graft_status find_presence(graft_onnx_file_job *j, graft_onnx_data_file *file, graft_error *err) {
    const char *path = NULL;
    graft_file_facts there = {0}, own = graft_facts_of(file->from);
    file->presence = ONNX_FILE_SAME;
    if (graft_symbol_find(&j->saving->brought, graft_str(file->from)))
        return GRAFT_OK;
    GRAFT_TRY(graft_onnx_find_plain_file(j, file->name, &path, &there, err));
    if (!there.kind)
        file->presence = ONNX_FILE_ABSENT;
    else if (there.kind != GRAFT_FILE_REGULAR || (there.name_count > 1 && !file->whole) ||
             there.size != own.size ||
             !(graft_is_one_file(there, own) || graft_file_holds(path, graft_write_copy, (void *)file->from)))
        file->presence = ONNX_FILE_DIFFERENT;
    return file->whole && there.kind == GRAFT_FILE_LINK ? accept_link(j, file, err) : GRAFT_OK;
}

/* A file that only a new node names is not the source's to give: this save or the caller has written it. */
static bool forget_new_files(const graft_onnx_file_job *j, graft_onnx_data_list *used) {
    const graft_onnx_data_list *loaded = &((const graft_onnx *)j->graph->dialect_state)->external;
    graft_symbols known = {0};
    uint32_t kept = 0, symbol;
    for (uint32_t i = 0; i < loaded->count; i++)
        if (loaded->items[i].whole &&
            !graft_symbol_intern(j->scratch, &known, loaded->items[i].location, &symbol))
            return false;
    for (uint32_t i = 0; i < used->count; i++)
        if (!used->items[i].whole || graft_symbol_find(&known, used->items[i].location))
            used->items[kept++] = used->items[i];
    used->count = kept;
    return true;
}

/* ---- Copying or packing ---- */

static graft_status copy_file(graft_onnx_file_job *j, const graft_onnx_data_file *file, graft_error *err) {
    graft_file_set *files = &j->saving->files;
    for (const char *end = file->name; (end = strchr(end, '/')); end++) {
        graft_string name = graft_string_format(j->scratch, "%.*s", (int)(end - file->name), file->name);
        const char *from = name.data ? graft_path_beside(j->scratch, j->source, name) : NULL;
        graft_rights rights;
        GRAFT_NEED(from);
        GRAFT_TRY(graft_os_read_rights(from, files->arena, &rights, err));
        GRAFT_TRY(graft_file_set_add_folder(files, name.data, &rights, err));
    }
    return graft_file_set_copy(files, file->from, file->name, err);
}

static graft_status keep_name(graft_onnx_file_job *j, const graft_onnx_data_file *file, graft_error *err) {
    graft_saving *saving = j->saving;
    const char *path = graft_join_path(j->scratch, saving->files.folder, file->name);
    uint32_t symbol;
    GRAFT_NEED(path);
    if (file->presence == ONNX_FILE_DIFFERENT)
        return graft_fail(
            err, GRAFT_ERR_IO,
            "its folder already has a different \"%.*s\" or a link in its way, and node \"%.*s\" needs "
            "that name",
            GRAFT_FMT(file->location), GRAFT_FMT(file->owner));
    if (graft_symbol_find(&saving->brought, graft_str(file->from)))
        return GRAFT_OK;
    GRAFT_NEED(graft_symbol_intern(saving->files.arena, &saving->brought, graft_str(file->from), &symbol));
    if (file->presence == ONNX_FILE_ABSENT)
        return graft_blame(file->name, copy_file(j, file, err), err);
    GRAFT_NEED(graft_onnx_note_reuse(j, graft_facts_of(path)));
    return GRAFT_OK;
}

static graft_status bring_data(graft_onnx_file_job *j, graft_error *err) {
    const char *home = graft_path_beside(j->scratch, j->source, GRAFT_S("."));
    bool packs = false;
    GRAFT_NEED(home);
    if (!graft_is_same_file(home, j->saving->files.folder))
        GRAFT_TRY(find_unused_bytes(j, &packs, err));
    for (graft_onnx_data_file *file = j->files.items; file < j->files.items + j->files.count; file++) {
        if (!file->is_computed && (file->whole || !packs))
            GRAFT_TRY(find_presence(j, file, err));
        packs |= !file->whole && file->presence == ONNX_FILE_DIFFERENT;
    }
    for (const graft_onnx_data_file *file = j->files.items; file < j->files.items + j->files.count; file++)
        if (!file->is_computed && (file->whole || !packs))
            GRAFT_TRY(keep_name(j, file, err));
    j->packs_all = packs;
    if (!packs && !graft_symbol_find(&j->locations, GRAFT_S(GRAFT_COMPUTED)))
        return GRAFT_OK;
    return graft_onnx_pack_tensors(j, err);
}

static bool may_have_external_data(const graft_graph *graph) {
    return ((const graft_onnx *)graph->dialect_state)->external.count || graph->has_set_locations;
}

/* A model that came from memory has no folder, so it is for the caller to put its files at the target. */
static graft_status check_at_target(graft_onnx_file_job *j, graft_onnx_data_list *used, graft_error *err) {
    const graft_file_set *files = &j->saving->files;
    const char *path =
        graft_join_path(j->scratch, files->destination ? files->destination : files->folder, j->name);
    GRAFT_NEED(path);
    GRAFT_TRY(graft_onnx_check_data(used, path, j->scratch, err));
    for (uint32_t i = 0; i < used->count; i++) {
        const char *data = graft_path_beside(j->scratch, path, used->items[i].location);
        GRAFT_NEED(data && graft_onnx_note_reuse(j, graft_facts_of(data)));
        if (graft_is_same_file(data, path))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "saving would overwrite a data file of the model");
    }
    return GRAFT_OK;
}

graft_status graft_onnx_bring_files(const graft_graph *graph, graft_saving *saving, const char *name,
                                    graft_arena *scratch, graft_string *message, graft_error *err) {
    graft_onnx_file_job j = {saving, scratch, graph->model->path, name, graph};
    graft_onnx_data_list used = {0};
    GRAFT_TRY(graft_onnx_write_blobs(&j, err));
    if (!j.context_files && !may_have_external_data(graph))
        return GRAFT_OK;
    GRAFT_TRY(graft_emit_to_memory(graft_onnx_emit_with_files,
                                   &(graft_onnx_with_files){graph, j.context_files}, scratch, &j.model, err));
    GRAFT_TRY(graft_onnx_find_data(&graft_onnx__model_proto__descriptor, j.model, scratch, &used, err));
    GRAFT_NEED(forget_new_files(&j, &used));
    GRAFT_TRY(graft_onnx_settle_optional(&used, j.source, scratch, err));
    *message = j.model;
    if (!used.count)
        return GRAFT_OK;
    for (const graft_onnx_data *data = used.items; data < used.items + used.count; data++) {
        const graft_recipe *recipe = graft_onnx_recipe_of(graph, data);
        GRAFT_NEED(recipe ? graft_onnx_list_sources(recipe, data->owner, scratch, &j.sources)
                          : GRAFT_PUSH(scratch, &j.sources, *data));
    }
    if (saving->no_folder)
        return graft_fail(
            err, GRAFT_ERR_ARGUMENT, "the model's data file \"%.*s\" must lie beside it, but %s",
            GRAFT_FMT((j.sources.count ? j.sources : used).items[0].location), saving->no_folder);
    if (!j.source)
        return check_at_target(&j, &used, err);
    GRAFT_TRY(graft_onnx_check_data(&j.sources, j.source, scratch, err));
    GRAFT_NEED(index_ranges(&j, &used));
    GRAFT_TRY(bring_data(&j, err));
    *message = j.model;
    return GRAFT_OK;
}
