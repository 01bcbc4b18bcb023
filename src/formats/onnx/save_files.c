/* Saving a model with its external data.
 *
 * In the model's own folder the data stays where it is. In another, the files are copied under their names
 * if the model still uses all that it used. If it does not, or a different file has such a name, the
 * tensors in use are packed into one file that is named after the output.
 *
 * An older model may read that file, and two files cannot be replaced in one step. So the save is then made
 * twice: with its data under a passing name, which frees the lasting one, and then under that. */
#include "formats/folder.h"
#include "formats/onnx/external.h"
#include "formats/onnx/save.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Runtimes map large tensors, which works best from the start of a page. */
enum { CHUNK_SIZE = 1 << 20, PAGE_SIZE = 4096, SMALL_ALIGNMENT = 16 };

typedef struct job {
    const graft_graph *graph;
    const char *source, *target; /* The paths of the models. */
    bool may_replace_packed;
    const char *passing_path; /* Set if the packed file's own name was taken. */
    graft_arena scratch;
    char *chunks; /* Two of them. */
    graft_string model;
    graft_onnx_data_list used;

    graft_symbols files;
    graft_tuples starts;       /* Distinct (file, offset) pairs of `used`. */
    graft_onnx_data_list kept; /* By start, less 1: the longest range from it. */
    uint64_t *packed_offsets;  /* The same; NULL unless the tensors are packed. */
    graft_string packed_name;
    GRAFT_VEC(const char *) created; /* Files and folders, to be removed if saving fails. */
} job;

static graft_tuple start_of(const job *j, graft_string location, uint64_t offset) {
    return (graft_tuple){graft_symbol_find(&j->files, location), (uint32_t)(offset >> 32), (uint32_t)offset};
}

static bool index_ranges(job *j) {
    for (uint32_t i = 0; i < j->used.count; i++) {
        graft_onnx_data data = j->used.items[i];
        uint32_t file, start = 0;
        if (!graft_symbol_intern(&j->scratch, &j->files, data.location, &file) ||
            !(start = graft_tuple_intern(&j->scratch, &j->starts, start_of(j, data.location, data.offset))) ||
            (start > j->kept.count && !GRAFT_PUSH(&j->scratch, &j->kept, data)))
            return false;
        graft_onnx_data *kept = &j->kept.items[start - 1];
        kept->length = GRAFT_MAX(kept->length, data.length);
    }
    return true;
}

/* Whether a file that is still in use has a tensor that no longer is. */
static bool leaves_data_behind(const job *j) {
    const graft_onnx_data_list *loaded = &((const graft_onnx *)j->graph->dialect_state)->external;
    for (uint32_t i = 0; i < loaded->count; i++) {
        graft_tuple start = start_of(j, loaded->items[i].location, loaded->items[i].offset);
        if (start.a && !graft_tuple_find(&j->starts, start))
            return true;
    }
    return false;
}

static bool same_contents(job *j, const char *a, const char *b) {
    struct stat status[2];
    if (stat(a, &status[0]) != 0 || lstat(b, &status[1]) != 0 || !S_ISREG(status[1].st_mode) ||
        status[0].st_size != status[1].st_size)
        return false;
    int files[] = {graft_file_open(a, O_RDONLY, 0), graft_file_open(b, O_RDONLY, 0)};
    ssize_t size;
    do
        size = read(files[0], j->chunks, CHUNK_SIZE);
    while (size > 0 && read(files[1], j->chunks + CHUNK_SIZE, (size_t)size) == size &&
           !memcmp(j->chunks, j->chunks + CHUNK_SIZE, (size_t)size));
    for (size_t i = 0; i < GRAFT_COUNT(files); i++)
        if (files[i] >= 0)
            close(files[i]);
    return size == 0;
}

static graft_status copy_range(job *j, graft_string location, uint64_t offset, uint64_t length,
                               graft_sink sink, graft_error *err) {
    const char *path = graft_onnx_beside(j->source, location, &j->scratch);
    GRAFT_NEED(path);
    int file = graft_file_open(path, O_RDONLY, 0);
    ssize_t size = file < 0 ? -1 : 1;
    bool written = true;
    for (uint64_t done = 0; size > 0 && written && done < length; done += (uint64_t)size) {
        do
            size = pread(file, j->chunks, (size_t)GRAFT_MIN(length - done, (uint64_t)CHUNK_SIZE),
                         (off_t)(offset + done));
        while (size < 0 && errno == EINTR);
        written = size <= 0 || sink.write(sink.user, j->chunks, (size_t)size);
    }
    int cause = errno;
    if (file >= 0)
        close(file);
    if (size <= 0) {
        graft_status status = size ? graft_fail_system(err, "read it", cause)
                                   : graft_fail(err, GRAFT_ERR_IO, "it ends too soon");
        graft_error_prepend(err, "%s", path);
        return status;
    }
    return written ? GRAFT_OK : graft_fail_system(err, "write", cause);
}

static graft_status write_packed(void *user, graft_sink sink, graft_error *err) {
    static const char padding[PAGE_SIZE];
    job *j = user;
    uint64_t end = 0;
    for (uint32_t i = 0; i < j->kept.count; i++) {
        const graft_onnx_data *data = &j->kept.items[i];
        if (data->whole)
            continue;
        if (j->packed_offsets[i] > end &&
            !sink.write(sink.user, padding, (size_t)(j->packed_offsets[i] - end)))
            return graft_fail_system(err, "write", errno);
        GRAFT_TRY(copy_range(j, data->location, data->offset, data->length, sink, err));
        end = j->packed_offsets[i] + data->length;
    }
    return GRAFT_OK;
}

static graft_status make_folders(job *j, graft_string location, graft_error *err) {
    for (size_t size = 1; size < location.size; size++) {
        if (location.data[size] != '/')
            continue;
        const char *folder = graft_onnx_beside(j->target, (graft_string){location.data, size}, &j->scratch);
        GRAFT_NEED(folder && GRAFT_RESERVE(&j->scratch, &j->created, 1));
        if (mkdir(folder, 0777) == 0)
            j->created.items[j->created.count++] = folder;
        GRAFT_TRY(graft_onnx_check_inside(j->target, folder, &j->scratch, err));
    }
    return GRAFT_OK;
}

static graft_status write_data_file(job *j, graft_string location, graft_file_writer write, const void *user,
                                    graft_error *err) {
    const char *path = graft_onnx_beside(j->target, location, &j->scratch);
    struct stat old;
    GRAFT_NEED(path);
    graft_status status = make_folders(j, location, err);
    if (lstat(path, &old) != 0)
        GRAFT_NEED(GRAFT_PUSH(&j->scratch, &j->created, path));
    else if (status == GRAFT_OK)
        status = graft_onnx_check_inside(j->target, path, &j->scratch, err);
    if (status == GRAFT_OK)
        status = graft_file_replace(path, j->scratch.allocator, write, (void *)user, err);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "data file \"%.*s\"", GRAFT_FMT(location));
    return status;
}

typedef enum presence { ABSENT, SAME, DIFFERENT } presence;

/* What the target's folder has under a data file's name. The output itself counts as different. */
static graft_status find_presence(job *j, graft_string location, presence *found, graft_error *err) {
    const char *from = graft_onnx_beside(j->source, location, &j->scratch);
    const char *to = graft_onnx_beside(j->target, location, &j->scratch);
    struct stat existing;
    GRAFT_NEED(from && to);
    *found = !strcmp(to, j->target)       ? DIFFERENT
             : lstat(to, &existing) != 0  ? ABSENT
             : same_contents(j, from, to) ? SAME
                                          : DIFFERENT;
    return GRAFT_OK;
}

static graft_status refuse_overwriting_data(job *j, const char *path, graft_error *err) {
    const graft_onnx_data_list *loaded = &((const graft_onnx *)j->graph->dialect_state)->external;
    for (uint32_t i = 0; i < loaded->count; i++) {
        graft_string location = loaded->items[i].location;
        if (i && graft_string_equal(location, loaded->items[i - 1].location))
            continue;
        const char *data = graft_onnx_beside(j->source, location, &j->scratch);
        GRAFT_NEED(data);
        if (graft_is_same_file(data, path))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "saving would overwrite the model's data file %s",
                              data);
    }
    return GRAFT_OK;
}

/* Whether the model that is being replaced, binary or text, holds this name anywhere. */
static graft_status target_mentions(job *j, graft_string name, bool *found, graft_error *err) {
    graft_string old = {0};
    bool mapped = false;
    GRAFT_NEED(graft_file_map(j->target, SIZE_MAX / 2, &j->scratch, &old, &mapped, NULL) !=
               GRAFT_ERR_NO_MEMORY);
    *found = false;
    for (size_t at = 0; !*found && at < old.size; at++)
        *found = old.data[at] == name.data[0] && graft_starts_with(graft_string_from(old, at), name);
    if (mapped)
        graft_file_unmap(old);
    return GRAFT_OK;
}

/* OUT.data, or else OUT.1.data and so on: a file that the old output does not use may be another model's. */
static graft_status name_packed_file(job *j, const char **path, graft_error *err) {
    const char *model = j->target + graft_folder_of(j->target).size;
    for (unsigned number = 0;; number++) {
        j->packed_name = number ? graft_string_format(&j->scratch, "%s.%u.data", model, number)
                                : graft_string_format(&j->scratch, "%s.data", model);
        GRAFT_NEED(j->packed_name.data &&
                   (*path = graft_onnx_beside(j->target, j->packed_name, &j->scratch)));
        bool is_ours = lstat(*path, &(struct stat){0}) != 0;
        if (!is_ours)
            GRAFT_TRY(target_mentions(j, j->packed_name, &is_ours, err));
        if (is_ours)
            return GRAFT_OK;
    }
}

static graft_status pack(job *j, graft_error *err) {
    const char *path = NULL;
    GRAFT_TRY(name_packed_file(j, &path, err));
    GRAFT_NEED(GRAFT_ALLOC(&j->scratch, j->packed_offsets, j->kept.count));
    GRAFT_TRY(refuse_overwriting_data(j, path, err));
    if (!j->may_replace_packed && lstat(path, &(struct stat){0}) == 0) {
        GRAFT_TRY(graft_onnx_check_inside(j->target, path, &j->scratch, err));
        GRAFT_NEED(j->passing_path = graft_temporary_path(&j->scratch, graft_str(path), 0));
        j->packed_name = graft_str(j->passing_path + graft_folder_of(j->passing_path).size);
    }
    uint64_t end = 0;
    for (uint32_t i = 0; i < j->kept.count; i++) {
        uint64_t length = j->kept.items[i].length,
                 alignment = length >= PAGE_SIZE ? PAGE_SIZE : SMALL_ALIGNMENT;
        j->packed_offsets[i] = (end + alignment - 1) / alignment * alignment;
        end = j->kept.items[i].whole ? end : j->packed_offsets[i] + length;
    }
    return GRAFT_OK;
}

static graft_status emit_moved(graft_emitter *emitter, const job *j, const ProtobufCMessageDescriptor *type,
                               graft_string message, graft_error *err) {
    graft_tensor tensor = {0};
    if (type == &graft_onnx__tensor_proto__descriptor)
        GRAFT_TRY(graft_onnx_read_location(message, &tensor, err));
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

static graft_status bring_data(job *j, graft_error *err) {
    presence *presences; /* By file. */
    GRAFT_NEED(index_ranges(j) && GRAFT_ALLOC(&j->scratch, j->chunks, 2 * (size_t)CHUNK_SIZE) &&
               GRAFT_ALLOC(&j->scratch, presences, j->files.strings.count + 1));
    bool packs = leaves_data_behind(j);
    for (uint32_t i = 0, seen = 0; i < j->kept.count; i++) {
        const graft_onnx_data *data = &j->kept.items[i];
        if (j->starts.list.items[i].a <= seen)
            continue;
        presences[++seen] = DIFFERENT;
        if (data->whole || !packs)
            GRAFT_TRY(find_presence(j, data->location, &presences[seen], err));
        if (presences[seen] == DIFFERENT && data->whole)
            return graft_fail(err, GRAFT_ERR_IO,
                              "its folder already has a different \"%.*s\", which node \"%.*s\" needs",
                              GRAFT_FMT(data->location), GRAFT_FMT(data->owner));
        packs |= presences[seen] == DIFFERENT;
    }
    if (packs) {
        GRAFT_TRY(pack(j, err));
        GRAFT_TRY(graft_emit_to_memory(emit_packed_model, j, &j->scratch, &j->model, err));
    }
    for (uint32_t i = 0; i < j->kept.count; i++) {
        presence *state = &presences[j->starts.list.items[i].a];
        const graft_onnx_data *data = &j->kept.items[i];
        if (*state == ABSENT && (data->whole || !packs)) {
            const char *from = graft_onnx_beside(j->source, data->location, &j->scratch);
            GRAFT_NEED(from);
            GRAFT_TRY(write_data_file(j, data->location, graft_write_copy, from, err));
        }
        *state = SAME;
    }
    return packs ? write_data_file(j, j->packed_name, write_packed, j, err) : GRAFT_OK;
}

/* The data is written while the model's file is open but not yet in place, so a target that cannot be
 * written costs nothing, and a failed copy leaves the old model. */
static graft_status write_model(void *user, graft_sink sink, graft_error *err) {
    job *j = user;
    const char *from = graft_onnx_beside(j->source, GRAFT_S("."), &j->scratch);
    const char *to = graft_onnx_beside(j->target, GRAFT_S("."), &j->scratch);
    struct stat target;
    GRAFT_NEED(from && to);
    /* A pipe or a device has no folder of its own. */
    if (!graft_is_same_file(from, to) && (stat(j->target, &target) != 0 || S_ISREG(target.st_mode)))
        GRAFT_TRY(bring_data(j, err));
    if (graft_names_text_file(j->target))
        return graft_binary_to_text(&graft_onnx__model_proto__descriptor, j->model, j->scratch.allocator,
                                    sink, err);
    return sink.write(sink.user, j->model.data, j->model.size) ? GRAFT_OK
                                                               : graft_fail_system(err, "write", errno);
}

static graft_status save_with_data(job *j, graft_error *err) {
    GRAFT_TRY(graft_emit_to_memory(graft_onnx_emit, j->graph, &j->scratch, &j->model, err));
    GRAFT_TRY(
        graft_onnx_find_data(&graft_onnx__model_proto__descriptor, j->model, &j->scratch, &j->used, err));
    GRAFT_TRY(graft_onnx_check_data(&j->used, j->source, &j->scratch, err));
    GRAFT_TRY(refuse_overwriting_data(j, j->target, err));
    return graft_file_replace(j->target, j->scratch.allocator, write_model, j, err);
}

static bool may_have_external_data(const graft_graph *graph) {
    for (uint32_t i = 0; i < graph->extras.count; i++) {
        const graft_attr *attrs = graph->extras.items[i].attrs;
        for (uint32_t a = 0; a < graph->extras.items[i].attr_count; a++)
            for (size_t t = 0; attrs[a].kind == GRAFT_ATTR_TENSOR && t < attrs[a].count; t++)
                if (attrs[a].as.tensors[t].location.size)
                    return true;
    }
    return ((const graft_onnx *)graph->dialect_state)->external.count != 0;
}

static graft_status save_or_clear_up(job *j, graft_error *err) {
    graft_status status = save_with_data(j, err);
    while (status != GRAFT_OK && j->created.count) {
        const char *created = j->created.items[--j->created.count];
        if (unlink(created) != 0)
            rmdir(created);
    }
    return status;
}

graft_status graft_onnx_save_files(const graft_graph *graph, const char *path, graft_error *err) {
    if (!may_have_external_data(graph))
        return graft_save_message_file(graph, path, err);
    /* A model that came from memory has no folder, so its data must be at the target already. */
    job first = {graph, graph->model->path ? graph->model->path : path, path}, second = first;
    second.may_replace_packed = true;
    graft_arena_init(&first.scratch, graph->arena.allocator);
    graft_arena_init(&second.scratch, graph->arena.allocator);
    graft_status status = save_or_clear_up(&first, err);
    /* The model is whole by now, so a failure only leaves it with the passing name. */
    if (status == GRAFT_OK && first.passing_path && save_or_clear_up(&second, NULL) == GRAFT_OK)
        unlink(first.passing_path);
    graft_arena_release(&first.scratch);
    graft_arena_release(&second.scratch);
    return status;
}
