/* Finding and adding data files in the folder that a model is saved in. */
#include "formats/onnx/save/data_files.h"

/* onnx.checker refuses a link of either kind, on any part of a tensor's path. */
graft_status graft_onnx_find_plain_file(graft_onnx_file_job *j, const char *name, const char **path,
                                        graft_file_facts *facts, graft_error *err) {
    const graft_file_set *files = &j->saving->files;
    for (const char *end = name;; end++) {
        if (*end && *end != '/')
            continue;
        graft_string part = graft_string_format(j->scratch, "%.*s", (int)(end - name), name);
        GRAFT_NEED(part.data && (*path = graft_join_path(j->scratch, files->folder, part.data)));
        const graft_set_entry *entry = graft_file_set_find(files, part);
        if (entry && entry->kind == GRAFT_ENTRY_FILE)
            *path = entry->staged;
        *facts = graft_facts_of_name(*path);
        bool is_barred =
            graft_os_is_same_name(part.data, j->name) || !strcmp(graft_file_name(part.data), "..");
        if (is_barred || (*end && facts->kind && facts->kind != GRAFT_FILE_FOLDER))
            facts->kind = GRAFT_FILE_LINK;
        if (!*end || facts->kind == GRAFT_FILE_LINK)
            return GRAFT_OK;
    }
}

bool graft_onnx_note_reuse(graft_onnx_file_job *j, graft_file_facts facts) {
    return graft_tuple_intern(j->saving->files.arena, &j->saving->reused, graft_identity(facts)) != 0;
}

/* It gets no more rights than the files that its contents come from. A blob, or a tensor that was computed at
 * once, no longer knows its files, so then all of the model's count. */
static graft_status write_new_file(graft_onnx_file_job *j, graft_new_file file, bool knows_sources,
                                   graft_error *err) {
    const graft_onnx_data_list *lists[] = {&j->sources,
                                           &((const graft_onnx *)j->graph->dialect_state)->external};
    for (uint32_t k = 0; j->source && k < 1u + !knows_sources; k++)
        for (uint32_t i = 0; i < lists[k]->count; i++) {
            const graft_onnx_data *data = &lists[k]->items[i];
            if (data->optional ||
                (i && !data[-1].optional && graft_string_equal(data->location, data[-1].location)))
                continue;
            const char *from = graft_path_beside(j->scratch, j->source, data->location);
            graft_rights rights;
            GRAFT_NEED(from);
            GRAFT_TRY(graft_os_read_rights(from, j->scratch, &rights, err));
            graft_os_narrow_rights(&file.rights, &rights);
        }
    file.rights.mode &= 0666;
    return graft_blame(file.name, graft_file_set_write(&j->saving->files, file, err), err);
}

graft_status graft_onnx_try_name(graft_onnx_file_job *j, graft_new_file file, uint64_t size,
                                 bool knows_sources, bool *done, graft_error *err) {
    const char *path = NULL;
    graft_file_facts there = {0};
    GRAFT_NEED(file.name);
    GRAFT_TRY(graft_onnx_find_plain_file(j, file.name, &path, &there, err));
    *done = !there.kind || (there.kind == GRAFT_FILE_REGULAR && there.name_count == 1 && there.size == size &&
                            graft_file_holds(path, file.write, file.user));
    if (!there.kind)
        return write_new_file(j, file, knows_sources, err);
    GRAFT_NEED(!*done || graft_onnx_note_reuse(j, there));
    return GRAFT_OK;
}
