/* Bringing a model's external data to the folder that it is saved in.
 *
 * In the model's own folder the data stays where it is. In another, the files are copied under their names
 * if the model uses all that they hold. If it does not, or such a name is taken, the tensors in use are
 * packed into one file that is named after the output. Computed tensors always go into that one.
 * A new engine's blob gets a file of its own, which is also named after the output.
 *
 * Any number of models may read a data file, so none is ever replaced: a new one takes a free name. */
#include "base/keys.h"
#include "formats/onnx/external.h"
#include "formats/onnx/save/save.h"

#include <stdlib.h>

/* Runtimes map large tensors, which works best from the start of a page. */
enum { LARGE_ALIGNMENT = 4096, SMALL_ALIGNMENT = 16, MOST_PADDING = 1 << 16 };

/* What the target's folder has under a data file's name. */
typedef enum presence { ABSENT, SAME, DIFFERENT } presence;

typedef struct data_file {
    graft_string location;
    graft_string owner; /* Of a whole file: a node that names it. */
    bool whole;
    bool is_computed; /* It is no file, but stands for all computed tensors. */
    const char *from;
    const char *name; /* The location without "." and "//", and with "/" between its parts. */
    presence presence;
} data_file;

typedef struct job {
    graft_saving *saving;
    graft_arena *scratch;
    const char *source; /* The path of the model that the data lies beside. */
    const char *name;   /* Of the new model. */
    const graft_graph *graph;
    graft_string model;
    graft_onnx_data_list sources; /* The ranges of files that are read, by recipes too. */
    bool packs_all;               /* Not only the computed tensors. */

    graft_symbols locations;
    GRAFT_VEC(data_file) files; /* By location, less 1. */
    graft_tuples starts;        /* Distinct (location, offset) pairs of the tensors. */
    graft_onnx_data_list kept;  /* By start, less 1: the longest range from it. */
    uint64_t *packed_offsets;   /* The same; NULL unless the tensors are packed. */
    uint64_t packed_size;
    graft_string packed_name;

    graft_string *context_files; /* As in graft_onnx_with_files. */
    unsigned next_context;
} job;

typedef struct start_key {
    uint32_t location, offset_high, offset_low;
} start_key;

static graft_tuple start_of(const job *j, graft_string location, uint64_t offset) {
    start_key key = {graft_symbol_find(&j->locations, location), (uint32_t)(offset >> 32), (uint32_t)offset};
    return GRAFT_TUPLE_OF(key);
}

static const data_file *file_of(const job *j, uint32_t range) {
    return &j->files.items[GRAFT_KEY_AT(start_key, &j->starts, range + 1).location - 1];
}

static bool is_packed(const job *j, uint32_t range) {
    return j->packs_all || file_of(j, range)->is_computed;
}

static bool add_file(job *j, graft_string location) {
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
    data_file file = {location, .is_computed = graft_string_is(location, GRAFT_COMPUTED)};
    return graft_string_keep(j->scratch, &text) && (file.name = text.data) &&
           (file.from = graft_path_beside(j->scratch, j->source, text)) &&
           GRAFT_PUSH(j->scratch, &j->files, file);
}

static bool index_ranges(job *j, const graft_onnx_data_list *used) {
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
        if (!(start = graft_tuple_intern(j->scratch, &j->starts, start_of(j, data.location, data.offset))) ||
            (start > j->kept.count && !GRAFT_PUSH(j->scratch, &j->kept, data)))
            return false;
        graft_onnx_data *kept = &j->kept.items[start - 1];
        kept->length = GRAFT_MAX(kept->length, data.length);
    }
    return true;
}

/* ---- Whether the files hold more than the model uses ---- */

typedef struct range {
    const data_file *file;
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
static bool is_padding(const data_file *file, uint64_t start, uint64_t end) {
    uint64_t alignment = GRAFT_MIN(end & (~end + 1), (uint64_t)MOST_PADDING);
    return end - start < alignment &&
           graft_copy_range(file->from, start, end - start, (graft_sink){take_zeros}, NULL) == GRAFT_OK;
}

/* The files are asked, not the loaded model, which may itself have been cut from a larger one. */
static graft_status find_unused_bytes(job *j, bool *found, graft_error *err) {
    range *ranges;
    uint32_t count = 0;
    GRAFT_NEED(GRAFT_ALLOC(j->scratch, ranges, j->kept.count + 1));
    for (uint32_t i = 0; i < j->kept.count; i++)
        if (!file_of(j, i)->whole && !file_of(j, i)->is_computed)
            ranges[count++] = (range){file_of(j, i), j->kept.items[i].offset,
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

/* onnx.checker refuses a link of either kind, on any part of a tensor's path. */
static graft_status find_plain_file(job *j, const char *name, const char **path, graft_file_facts *facts,
                                    graft_error *err) {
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

static bool note_reuse(job *j, graft_file_facts facts) {
    return graft_tuple_intern(j->saving->files.arena, &j->saving->reused, graft_identity(facts)) != 0;
}

/* No checker looks at a file that a node names, so a link to it will do if the new model may follow that. */
static graft_status accept_link(job *j, data_file *file, graft_error *err) {
    const char *model = graft_join_path(j->scratch, j->saving->files.folder, j->name),
               *path = graft_join_path(j->scratch, j->saving->files.folder, file->name);
    graft_onnx_data data = {file->owner, file->location, .whole = true};
    GRAFT_NEED(model && path);
    graft_status status = graft_onnx_check_data(&(graft_onnx_data_list){&data, 1}, model, j->scratch, NULL);
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    if (status == GRAFT_OK && graft_is_same_file(path, file->from))
        file->presence = SAME;
    return GRAFT_OK;
}

static graft_status find_presence(job *j, data_file *file, graft_error *err) {
    const char *path = NULL;
    graft_file_facts there = {0}, own = graft_facts_of(file->from);
    file->presence = SAME;
    if (graft_symbol_find(&j->saving->brought, graft_str(file->from)))
        return GRAFT_OK;
    GRAFT_TRY(find_plain_file(j, file->name, &path, &there, err));
    if (!there.kind)
        file->presence = ABSENT;
    else if (there.kind != GRAFT_FILE_REGULAR || (there.name_count > 1 && !file->whole) ||
             there.size != own.size ||
             !(graft_is_one_file(there, own) || graft_file_holds(path, graft_write_copy, (void *)file->from)))
        file->presence = DIFFERENT;
    return file->whole && there.kind == GRAFT_FILE_LINK ? accept_link(j, file, err) : GRAFT_OK;
}

/* ---- Packing ---- */

static graft_status write_packed(void *user, graft_sink sink, graft_error *err) {
    static const char padding[LARGE_ALIGNMENT];
    job *j = user;
    uint64_t end = 0;
    for (uint32_t i = 0; i < j->kept.count; i++) {
        const graft_onnx_data *data = &j->kept.items[i];
        const char *from = file_of(j, i)->from;
        const graft_recipe *recipe = graft_onnx_recipe_of(j->graph, data);
        if (!is_packed(j, i))
            continue;
        GRAFT_TRY(
            graft_write_bytes(sink, (graft_string){padding, (size_t)(j->packed_offsets[i] - end)}, err));
        GRAFT_TRY(
            recipe ? graft_onnx_write_computed(j->graph, recipe, sink, err)
                   : graft_blame(from, graft_copy_range(from, data->offset, data->length, sink, err), err));
        end = j->packed_offsets[i] + data->length;
    }
    return GRAFT_OK;
}

/* It gets no more rights than the files that its contents come from. A blob, or a tensor that was computed at
 * once, no longer knows its files, so then all of the model's count. */
static graft_status write_new_file(job *j, graft_new_file file, bool knows_sources, graft_error *err) {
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

/* Writes the file if its name is free, or keeps one that has just these contents. */
static graft_status try_name(job *j, graft_new_file file, uint64_t size, bool knows_sources, bool *done,
                             graft_error *err) {
    const char *path = NULL;
    graft_file_facts there = {0};
    GRAFT_NEED(file.name);
    GRAFT_TRY(find_plain_file(j, file.name, &path, &there, err));
    *done = !there.kind || (there.kind == GRAFT_FILE_REGULAR && there.name_count == 1 && there.size == size &&
                            graft_file_holds(path, file.write, file.user));
    if (!there.kind)
        return write_new_file(j, file, knows_sources, err);
    GRAFT_NEED(!*done || note_reuse(j, there));
    return GRAFT_OK;
}

/* OUT.data, or else OUT.1.data and so on: the first that is free, or that has just these contents. */
static graft_status pack(job *j, graft_error *err) {
    GRAFT_NEED(GRAFT_ALLOC(j->scratch, j->packed_offsets, j->kept.count));
    for (uint32_t i = 0; i < j->kept.count; i++) {
        if (!is_packed(j, i))
            continue;
        uint64_t length = j->kept.items[i].length,
                 alignment = length >= LARGE_ALIGNMENT ? LARGE_ALIGNMENT : SMALL_ALIGNMENT;
        j->packed_offsets[i] = (j->packed_size + alignment - 1) / alignment * alignment;
        j->packed_size = j->packed_offsets[i] + length;
    }
    bool done = false;
    for (unsigned number = 0; !done; number++) {
        j->packed_name = number ? graft_string_format(j->scratch, "%s.%u.data", j->name, number)
                                : graft_string_format(j->scratch, "%s.data", j->name);
        GRAFT_TRY(try_name(j, (graft_new_file){j->packed_name.data, write_packed, j}, j->packed_size,
                           !j->graph->recipes.count, &done, err));
    }
    return GRAFT_OK;
}

static graft_status emit_moved(graft_emitter *emitter, const job *j, const ProtobufCMessageDescriptor *type,
                               graft_string message, graft_error *err) {
    graft_tensor tensor = {0};
    if (type == &graft_onnx__tensor_proto__descriptor)
        GRAFT_TRY(graft_onnx_read_location(message, &tensor, err));
    if (!j->packs_all && !graft_string_is(tensor.location, GRAFT_COMPUTED))
        tensor.location.size = 0; /* It stays where it is. */
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        const ProtobufCMessageDescriptor *inner = graft_onnx_may_hold_data(type, field.tag);
        uint32_t number = field.tag >> 3;
        if (tensor.location.size && (number == ONNX_TENSOR_EXTERNAL || number == ONNX_TENSOR_LOCATION))
            continue;
        if (!inner) {
            graft_emit_raw(emitter, graft_field_record(&field));
            continue;
        }
        graft_open_field nested = graft_emit_open(emitter, number);
        GRAFT_TRY(emit_moved(emitter, j, inner, field.bytes, err));
        graft_emit_close(emitter, nested);
    }
    if (!tensor.location.size)
        return GRAFT_OK;
    uint32_t start = graft_tuple_find(&j->starts, start_of(j, tensor.location, tensor.offset)) - 1;
    GRAFT_TRY(graft_onnx_read_tensor(message, emitter->scratch, &tensor, err));
    graft_onnx_emit_location(emitter, j->packed_name, j->packed_offsets[start], tensor.length);
    return GRAFT_OK;
}

static graft_status emit_packed_model(graft_emitter *emitter, const void *subject, graft_error *err) {
    const job *j = subject;
    return emit_moved(emitter, j, &graft_onnx__model_proto__descriptor, j->model, err);
}

/* ---- The blobs of new engines ---- */

static graft_status write_blob(void *blob, graft_sink sink, graft_error *err) {
    return graft_write_bytes(sink, *(const graft_string *)blob, err);
}

static bool holds_string(const graft_attr *attr) {
    return attr && attr->kind == GRAFT_ATTR_STRING && attr->count && attr->as.strings->size;
}

/* Whether the model has a file that may yet be copied under this name. */
static bool is_spoken_for(const job *j, graft_string name) {
    const graft_onnx_data_list *list = &((const graft_onnx *)j->graph->dialect_state)->external;
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].whole && graft_ends_with(list->items[i].location, name))
            return true;
    return false;
}

/* A provider's name is any text, so only its first letters and digits go into a file's. */
static void spell_source(const graft_attr *source, char *text, size_t size) {
    graft_string name = holds_string(source) ? *source->as.strings : GRAFT_S("");
    size_t count = 0;
    for (size_t i = 0; i < name.size && count + 1 < size; i++) {
        char c = name.data[i];
        if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'))
            text[count++] = c;
    }
    text[count] = 0;
}

/* OUT_SOURCE.bin, as ONNX Runtime's providers name theirs, and then OUT_SOURCE_1.bin and so on. */
static graft_status write_context(job *j, uint32_t id, graft_string blob, graft_error *err) {
    char source[48];
    spell_source(graft_edited_attr(j->graph, graft_node_at(j->graph, id), GRAFT_S("source")), source,
                 sizeof source);
    const char *dot = strrchr(j->name, '.');
    int stem = (int)(dot ? (size_t)(dot - j->name) : strlen(j->name));
    GRAFT_NEED(j->context_files || GRAFT_ZEROED(j->scratch, j->context_files, j->graph->nodes.count));
    graft_string *name = &j->context_files[id];
    for (bool done = false; !done;) {
        unsigned number = j->next_context++;
        *name = number ? graft_string_format(j->scratch, "%.*s_%s_%u.bin", stem, j->name, source, number)
                       : graft_string_format(j->scratch, "%.*s_%s.bin", stem, j->name, source);
        GRAFT_NEED(name->data);
        graft_new_file file = {name->data, write_blob, &blob, j->graph->model->rights};
        if (!is_spoken_for(j, *name))
            GRAFT_TRY(try_name(j, file, blob.size, false, &done, err));
    }
    return GRAFT_OK;
}

static graft_status write_contexts(job *j, graft_error *err) {
    const graft_graph *graph = j->graph;
    if (j->saving->no_folder || !graft_symbol_find(&graph->ops, GRAFT_S("com.microsoft.EPContext")))
        return GRAFT_OK;
    GRAFT_EACH_REGION (region, graph)
        GRAFT_EACH_NODE (id, graph, region) {
            const graft_node *node = graft_node_at(graph, id);
            const graft_attr *wish = graft_edited_attr(graph, node, GRAFT_S(GRAFT_ONNX_OWN_FILE)),
                             *blob = graft_edited_attr(graph, node, GRAFT_S("ep_cache_context")),
                             *mode = graft_edited_attr(graph, node, GRAFT_S("embed_mode"));
            if (wish && mode && mode->kind == GRAFT_ATTR_INT && mode->count && *mode->as.ints &&
                holds_string(blob))
                GRAFT_TRY(write_context(j, id, *blob->as.strings, err));
        }
    return GRAFT_OK;
}

/* A file that only a new node names is not the source's to give: this save or the caller has written it. */
static bool forget_new_files(const job *j, graft_onnx_data_list *used) {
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

/* ---- The whole ---- */

static graft_status copy_file(job *j, const data_file *file, graft_error *err) {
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

static graft_status keep_name(job *j, const data_file *file, graft_error *err) {
    graft_saving *saving = j->saving;
    const char *path = graft_join_path(j->scratch, saving->files.folder, file->name);
    uint32_t symbol;
    GRAFT_NEED(path);
    if (file->presence == DIFFERENT)
        return graft_fail(
            err, GRAFT_ERR_IO,
            "its folder already has a different \"%.*s\" or a link in its way, and node \"%.*s\" needs "
            "that name",
            GRAFT_FMT(file->location), GRAFT_FMT(file->owner));
    if (graft_symbol_find(&saving->brought, graft_str(file->from)))
        return GRAFT_OK;
    GRAFT_NEED(graft_symbol_intern(saving->files.arena, &saving->brought, graft_str(file->from), &symbol));
    if (file->presence == ABSENT)
        return graft_blame(file->name, copy_file(j, file, err), err);
    GRAFT_NEED(note_reuse(j, graft_facts_of(path)));
    return GRAFT_OK;
}

static graft_status bring_data(job *j, graft_error *err) {
    const char *home = graft_path_beside(j->scratch, j->source, GRAFT_S("."));
    bool packs = false;
    GRAFT_NEED(home);
    if (!graft_is_same_file(home, j->saving->files.folder))
        GRAFT_TRY(find_unused_bytes(j, &packs, err));
    for (data_file *file = j->files.items; file < j->files.items + j->files.count; file++) {
        if (!file->is_computed && (file->whole || !packs))
            GRAFT_TRY(find_presence(j, file, err));
        packs |= !file->whole && file->presence == DIFFERENT;
    }
    for (const data_file *file = j->files.items; file < j->files.items + j->files.count; file++)
        if (!file->is_computed && (file->whole || !packs))
            GRAFT_TRY(keep_name(j, file, err));
    j->packs_all = packs;
    if (!packs && !graft_symbol_find(&j->locations, GRAFT_S(GRAFT_COMPUTED)))
        return GRAFT_OK;
    GRAFT_TRY(pack(j, err));
    return graft_emit_to_memory(emit_packed_model, j, j->scratch, &j->model, err);
}

static bool may_have_external_data(const graft_graph *graph) {
    return ((const graft_onnx *)graph->dialect_state)->external.count || graph->has_set_locations;
}

/* A model that came from memory has no folder, so it is for the caller to put its files at the target. */
static graft_status check_at_target(job *j, graft_onnx_data_list *used, graft_error *err) {
    const graft_file_set *files = &j->saving->files;
    const char *path =
        graft_join_path(j->scratch, files->destination ? files->destination : files->folder, j->name);
    GRAFT_NEED(path);
    GRAFT_TRY(graft_onnx_check_data(used, path, j->scratch, err));
    for (uint32_t i = 0; i < used->count; i++) {
        const char *data = graft_path_beside(j->scratch, path, used->items[i].location);
        GRAFT_NEED(data && note_reuse(j, graft_facts_of(data)));
        if (graft_is_same_file(data, path))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "saving would overwrite a data file of the model");
    }
    return GRAFT_OK;
}

graft_status graft_onnx_bring_files(const graft_graph *graph, graft_saving *saving, const char *name,
                                    graft_arena *scratch, graft_string *message, graft_error *err) {
    job j = {saving, scratch, graph->model->path, name, graph};
    graft_onnx_data_list used = {0};
    GRAFT_TRY(write_contexts(&j, err));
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
