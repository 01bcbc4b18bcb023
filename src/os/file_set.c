/* Staging a set's files. */
#include "os/file_set.h"

#include "base/error.h"
#include "base/text.h"

#include <inttypes.h>

typedef struct file_sink {
    graft_os_file file;
    graft_os_error failure; /* Of the first write that failed. */
} file_sink;

static bool write_to_file(void *user, const void *bytes, size_t size) {
    file_sink *sink = user;
    if (!sink->failure)
        sink->failure = graft_os_write(sink->file, bytes, size);
    return !sink->failure;
}

static graft_status write_and_close(const graft_file_set *set, graft_os_file opened,
                                    const graft_new_file *file, graft_error *err) {
    file_sink sink = {opened, 0};
    graft_cancellable_sink out = {{write_to_file, &sink}, set->cancel};
    graft_status status = file->write(file->user, graft_sink_of_cancellable(&out), err);
    /* A network file system may report a full disk only now. */
    graft_os_error closing = graft_os_close(opened);
    if (sink.failure || status == GRAFT_OK)
        return graft_os_check(sink.failure ? sink.failure : closing, "write", err);
    return graft_status_or_cancelled(status, &set->cancel, err);
}

graft_status graft_create_file(const graft_file_set *set, const char *path, const graft_new_file *file,
                               graft_error *err) {
    graft_os_file opened;
    GRAFT_TRY(
        graft_os_check(graft_os_create(path, &file->rights, &opened), "create a file in its folder", err));
    graft_status status = write_and_close(set, opened, file, err);
    if (status != GRAFT_OK)
        graft_os_remove(path);
    return status;
}

/* Two sets of one process that start at one moment differ in their addresses. */
static graft_status start(graft_file_set *set, graft_arena *arena, graft_error *err) {
    uint64_t number = graft_os_unique_number();
    *set = (graft_file_set){arena};
    GRAFT_NEED(set->hidden = graft_string_format(arena, GRAFT_HIDDEN_MARK "%" PRIu32 "-%08" PRIx32,
                                                 (uint32_t)(number >> 32),
                                                 graft_hash_number(number ^ (uint64_t)(uintptr_t)set))
                                 .data);
    return GRAFT_OK;
}

/* It does not contain the file's own name, which may be the longest that is legal. */
const char *graft_file_set_hidden_name(graft_file_set *set) {
    return graft_string_format(set->arena, "%s.%" PRIu32, set->hidden, set->hidden_count++).data;
}

bool graft_is_passing_name(const char *name) {
    if (!graft_starts_with(graft_str(name), GRAFT_S(GRAFT_HIDDEN_MARK)))
        return false;
    const char *after_process = strchr(name + strlen(GRAFT_HIDDEN_MARK), '-');
    return after_process && strchr(after_process + 1, '-');
}

graft_status graft_file_set_open(graft_file_set *set, graft_arena *arena, const char *folder,
                                 const graft_rights *rights, graft_error *err) {
    graft_file_facts old;
    graft_string path = graft_trim_separators(graft_str(folder));
    GRAFT_TRY(start(set, arena, err));
    GRAFT_NEED(graft_string_keep(arena, &path));
    GRAFT_TRY(graft_os_check(graft_os_inspect(path.data, false, &old), "write", err));
    if (old.kind && !graft_is_folder(path.data))
        return graft_fail(err, GRAFT_ERR_IO, "it is a file, but a folder is to be written");
    if (old.kind) {
        set->folder = path.data;
        return GRAFT_OK;
    }
    const char *hidden = graft_path_beside(arena, path.data, graft_str(set->hidden));
    GRAFT_NEED(hidden);
    GRAFT_TRY(graft_os_check(graft_os_make_folder(hidden, rights), "create a folder", err));
    set->folder = hidden;
    set->destination = path.data;
    return GRAFT_OK;
}

graft_status graft_file_set_open_at(graft_file_set *set, graft_arena *arena, const char *path,
                                    const char **name, graft_error *err) {
    graft_file_facts old;
    GRAFT_TRY(start(set, arena, err));
    GRAFT_TRY(graft_os_check(graft_os_inspect(path, true, &old), "write", err));
    if (old.kind == GRAFT_FILE_FOLDER || !*graft_file_name(path))
        return graft_fail_folder(err);
    /* A file without a name, reached through /dev/fd, has nothing to rename over either. */
    if (old.kind == GRAFT_FILE_STREAM || (old.kind && !old.name_count)) {
        set->stream = path;
    } else {
        GRAFT_TRY(graft_follow_links(arena, &path, err));
        GRAFT_NEED(set->folder = graft_path_beside(arena, path, GRAFT_S(".")));
    }
    *name = graft_file_name(path);
    return GRAFT_OK;
}

const graft_set_entry *graft_file_set_find(const graft_file_set *set, graft_string name) {
    uint32_t symbol = graft_symbol_find(&set->names, name);
    return symbol ? &set->entries.items[set->entry_of.items[symbol - 1]] : NULL;
}

/* Nothing is below a folder that is yet to be made, though a link may have its name for now. */
static graft_status find_old(const graft_file_set *set, const char *name, const char **path,
                             graft_file_facts *old, graft_error *err) {
    graft_string outer = graft_folder_of(name);
    const graft_set_entry *folder =
        outer.size ? graft_file_set_find(set, (graft_string){name, outer.size - 1}) : NULL;
    *old = (graft_file_facts){GRAFT_FILE_ABSENT};
    GRAFT_NEED(*path = graft_join_path(set->arena, set->folder, name));
    if (set->destination || (folder && folder->old != GRAFT_FILE_FOLDER))
        return GRAFT_OK;
    GRAFT_TRY(graft_os_check(graft_os_inspect(*path, false, old), "write", err));
    if (old->kind && old->kind != GRAFT_FILE_FOLDER && set->only_adds)
        return graft_fail(err, GRAFT_ERR_IO,
                          "it is there already, and belongs to no model that could be replaced");
    /* Renaming needs no right to the old file, but one that was made read-only is meant to stay. */
    return old->kind == GRAFT_FILE_REGULAR ? graft_os_check(graft_os_may_write(*path), "write", err)
                                           : GRAFT_OK;
}

static graft_status find_old_file(const graft_file_set *set, const char *name, const char **path,
                                  graft_file_facts *old, graft_error *err) {
    GRAFT_TRY(find_old(set, name, path, old, err));
    return old->kind == GRAFT_FILE_FOLDER ? graft_fail(err, GRAFT_ERR_IO, "a folder is in its place")
                                          : GRAFT_OK;
}

graft_status graft_file_set_vet(const graft_file_set *set, const char *name, graft_file_facts *old,
                                graft_error *err) {
    const char *path;
    *old = (graft_file_facts){GRAFT_FILE_ABSENT};
    return set->stream ? GRAFT_OK : find_old_file(set, name, &path, old, err);
}

/* An entry is noted before its file is made, so that closing finds every file. */
static graft_status add_entry(graft_file_set *set, graft_set_entry entry, graft_error *err) {
    graft_string name = graft_str(entry.name);
    uint32_t symbol = 0;
    GRAFT_NEED(
        graft_string_keep(set->arena, &name) && GRAFT_RESERVE(set->arena, &set->entries, 1) &&
        GRAFT_RESERVE(set->arena, &set->entry_of, 1) &&
        (entry.kind == GRAFT_ENTRY_REMOVAL || graft_symbol_intern(set->arena, &set->names, name, &symbol)));
    if (symbol > set->entry_of.count)
        set->entry_of.items[set->entry_of.count++] = set->entries.count;
    entry.name = name.data;
    set->entries.items[set->entries.count++] = entry;
    set->replaces |= entry.old && entry.old != GRAFT_FILE_FOLDER;
    return GRAFT_OK;
}

/* A subfolder may be what keeps its files private, so they do not wait in the open. */
static graft_status choose_stage(graft_file_set *set, const graft_new_file *file, const char **staged,
                                 graft_error *err) {
    bool is_inner = graft_folder_of(file->name).size != 0;
    if (is_inner && !set->inner_stage) {
        const char *name = graft_file_set_hidden_name(set),
                   *path = name ? graft_join_path(set->arena, set->folder, name) : NULL;
        GRAFT_NEED(path);
        GRAFT_TRY(graft_os_check(graft_os_make_folder(path, &(graft_rights){GRAFT_RIGHTS_AT_MOST, 0700}),
                                 "create a folder", err));
        set->inner_stage = path;
    }
    const char *name = file->is_listed
                           ? graft_string_format(set->arena, "%s-%s", set->hidden, file->name).data
                           : graft_file_set_hidden_name(set);
    GRAFT_NEED(name &&
               (*staged = graft_join_path(set->arena, is_inner ? set->inner_stage : set->folder, name)));
    return GRAFT_OK;
}

graft_status graft_file_set_write(graft_file_set *set, graft_new_file file, graft_error *err) {
    if (set->stream) {
        graft_os_file stream;
        GRAFT_TRY(graft_os_check(graft_os_open_stream(set->stream, &stream), "open it", err));
        return write_and_close(set, stream, &file, err);
    }
    graft_set_entry entry = {GRAFT_ENTRY_FILE, file.name, .is_listed = file.is_listed};
    graft_file_facts old;
    GRAFT_TRY(find_old_file(set, file.name, &entry.staged, &old, err));
    entry.old = old.kind;
    if (old.kind == GRAFT_FILE_REGULAR) {
        graft_rights kept;
        GRAFT_TRY(graft_os_read_rights(entry.staged, set->arena, &kept, err));
        if (file.is_copy) {
            graft_os_narrow_rights(&kept, &file.rights);
            kept.mode |= 0600;
        }
        kept.use = GRAFT_RIGHTS_SAME;
        file.rights = kept;
    }
    if (!set->destination)
        GRAFT_TRY(choose_stage(set, &file, &entry.staged, err));
    GRAFT_TRY(add_entry(set, entry, err));
    return graft_create_file(set, entry.staged, &file, err);
}

graft_status graft_file_set_add_folder(graft_file_set *set, const char *name, const graft_rights *rights,
                                       graft_error *err) {
    const char *path = NULL;
    graft_file_facts old;
    if (graft_file_set_find(set, graft_str(name)))
        return GRAFT_OK;
    GRAFT_TRY(find_old(set, name, &path, &old, err));
    GRAFT_TRY(add_entry(set,
                        (graft_set_entry){GRAFT_ENTRY_FOLDER, name, set->destination ? path : NULL,
                                          .rights = *rights, .old = old.kind},
                        err));
    return set->destination ? graft_os_check(graft_os_make_folder(path, rights), "create a folder", err)
                            : GRAFT_OK;
}

graft_status graft_file_set_remove(graft_file_set *set, const char *name, graft_error *err) {
    const char *path;
    graft_file_facts old;
    GRAFT_TRY(graft_blame(name, find_old(set, name, &path, &old, err), err));
    return !old.kind || old.kind == GRAFT_FILE_FOLDER
               ? GRAFT_OK
               : add_entry(set, (graft_set_entry){GRAFT_ENTRY_REMOVAL, name, .old = old.kind}, err);
}

void graft_file_set_close(graft_file_set *set) {
    for (uint32_t i = set->entries.count; !set->is_committed && i--;) {
        const graft_set_entry *entry = &set->entries.items[i];
        if (entry->staged)
            graft_os_remove(entry->staged);
        if (entry->passing)
            graft_os_remove(entry->passing);
    }
    if (set->inner_stage)
        graft_os_remove(set->inner_stage);
    if (set->destination && !set->is_committed)
        graft_os_remove(set->folder);
    *set = (graft_file_set){0};
}
