/* Giving a set's files their names. All paths are worked out first, so that neither moving nor undoing needs
 * memory. */
#include "base/error.h"
#include "base/text.h"
#include "os/file_set.h"
#include "os/stand_in.h"

typedef struct move {
    const graft_set_entry *entry;
    const char *target, *staged;
    const char *backup; /* NULL if the old file is simply renamed over, which cannot be undone. */
    bool has_backup, is_placed;
} move;

typedef GRAFT_VEC(move) moves;

/* The turns of a commit: what a failure undoes, what follows a first index, and what is left to remove. */
typedef struct commit_plan {
    const char *folder;
    moves first, late, removals;
} commit_plan;

/* `folder` is where the set's folder will be while the moves are made. */
static bool plan_moves(graft_file_set *set, const char *folder, uint32_t first_count, commit_plan *plan) {
    graft_arena *arena = set->arena;
    *plan = (commit_plan){folder};
    for (uint32_t i = 0; i < set->entries.count; i++) {
        const graft_set_entry *entry = &set->entries.items[i];
        move m = {entry, graft_join_path(arena, folder, entry->name)};
        const char *staged = entry->staged ? entry->staged + strlen(set->folder) : NULL, *backup;
        if (!m.target ||
            (staged &&
             !(m.staged = graft_join_path(arena, folder, staged + graft_os_is_separator(*staged)))) ||
            (set->at_once && (!(backup = graft_file_set_hidden_name(set)) ||
                              !(m.backup = graft_join_path(arena, folder, backup)))))
            return false;
        moves *turn = entry->kind == GRAFT_ENTRY_REMOVAL && !set->at_once ? &plan->removals
                      : entry->passing || i >= first_count                ? &plan->late
                                                                          : &plan->first;
        if (!GRAFT_PUSH(arena, turn, m))
            return false;
    }
    return true;
}

/* Another job may have taken a new file's name meanwhile, often for the same contents. */
static graft_status yield_name(const move *m, graft_error *err) {
    if (!graft_file_holds(m->target, graft_write_copy, (void *)m->staged))
        return graft_fail(err, GRAFT_ERR_IO, "another program has written a file of that name meanwhile");
    graft_os_remove(m->staged);
    return GRAFT_OK;
}

static graft_status make_move(move *m, bool is_last, graft_error *err) {
    const graft_set_entry *entry = m->entry;
    graft_file_kind old = graft_facts_of_name(m->target).kind;
    if (old == GRAFT_FILE_FOLDER && entry->kind != GRAFT_ENTRY_FILE)
        return GRAFT_OK;
    if (old && old != GRAFT_FILE_FOLDER && m->backup) {
        GRAFT_TRY(graft_os_check(graft_os_rename(m->target, m->backup), "replace it", err));
        m->has_backup = true;
    } else if (old && !is_last && m->staged) {
        return yield_name(m, err);
    }
    if (entry->kind == GRAFT_ENTRY_REMOVAL)
        return GRAFT_OK;
    GRAFT_TRY(graft_os_check(m->staged ? graft_os_rename(m->staged, m->target)
                                       : graft_os_make_folder(m->target, &entry->rights),
                             "put it in place", err));
    m->is_placed = true;
    return GRAFT_OK;
}

/* Keeps a power cut from saving a later step without the earlier ones. Not every folder can be synced. */
static void sync_names(const graft_file_set *set, const commit_plan *plan) {
    if (!set->replaces)
        return;
    for (uint32_t i = 0; i < plan->first.count; i++)
        if (plan->first.items[i].entry->kind == GRAFT_ENTRY_FOLDER)
            graft_os_sync(plan->first.items[i].target);
    graft_os_sync(plan->folder);
}

static graft_status make_first_moves(const graft_file_set *set, const commit_plan *plan, graft_error *err) {
    graft_status status = GRAFT_OK;
    uint32_t done = 0, count = plan->first.count;
    for (; status == GRAFT_OK && done < count; done++) {
        move *m = &plan->first.items[done];
        if (done && done + 1 == count)
            sync_names(set, plan);
        status = make_move(m, done + 1 == count, err);
        if (count > 1)
            graft_blame(m->entry->name, status, err);
    }
    if (status == GRAFT_OK && set->at_once)
        sync_names(set, plan);
    while (done--) {
        const move *m = &plan->first.items[done];
        if (status != GRAFT_OK && m->is_placed)
            graft_os_remove(m->target);
        if (m->has_backup && status == GRAFT_OK)
            graft_os_remove(m->backup);
        else if (m->has_backup && graft_os_rename(m->backup, m->target))
            graft_error_append(err, "; the old %s is now %s", m->entry->name, m->backup);
    }
    return status;
}

/* The first index is in place, so the set is whole whatever happens here. */
static graft_status make_late_moves(const graft_file_set *set, const commit_plan *plan, graft_error *err) {
    graft_status status = GRAFT_OK;
    for (uint32_t i = 0; i < plan->late.count; i++) {
        move *m = &plan->late.items[i];
        if (!i || i + 1 == plan->late.count)
            sync_names(set, plan);
        if (status == GRAFT_OK)
            status = graft_blame(m->entry->name, make_move(m, true, err), err);
        if (status != GRAFT_OK)
            graft_os_remove(m->staged);
    }
    if (status != GRAFT_OK)
        graft_error_append(err, "; the new files are whole, under the hidden names that their index gives");
    return status;
}

static graft_status remove_old_files(const graft_file_set *set, const commit_plan *plan, graft_error *err) {
    if (plan->late.count || plan->removals.count)
        sync_names(set, plan);
    for (uint32_t i = 0; i < plan->late.count; i++)
        if (plan->late.items[i].entry->passing)
            graft_os_remove(plan->late.items[i].entry->passing);
    for (uint32_t i = 0; i < plan->removals.count; i++) {
        const move *m = &plan->removals.items[i];
        GRAFT_TRY(graft_blame(m->entry->name,
                              graft_os_check(graft_os_remove(m->target), "remove the old file", err), err));
    }
    return GRAFT_OK;
}

/* Sets *is_done unless no stand-in can be made. */
static graft_status move_unseen(graft_file_set *set, bool *is_done, graft_error *err) {
    graft_stand_in stand_in = {0};
    commit_plan plan;
    graft_status status = graft_os_resolve(set->folder, set->arena, &stand_in.path, NULL);
    if (status == GRAFT_OK) {
        GRAFT_NEED((stand_in.aside = graft_path_beside(set->arena, stand_in.path, graft_str(set->hidden))) &&
                   plan_moves(set, stand_in.aside, set->entries.count, &plan));
        status = graft_stand_in_begin(&stand_in, set->arena, set->hidden);
    }
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    if (status != GRAFT_OK)
        return GRAFT_OK;
    *is_done = true;
    status = make_first_moves(set, &plan, err);
    set->is_committed = status == GRAFT_OK;
    GRAFT_TRY(graft_stand_in_end(&stand_in, err));
    return status;
}

/* Each sync waits milliseconds for the disk, so a large set waits once, though for others' files too. */
static graft_status sync_files(const graft_file_set *set, graft_error *err) {
    enum { MOST_SYNCED_APART = 100 };
    if (set->entries.count > MOST_SYNCED_APART && !graft_os_sync_volume(set->folder))
        return GRAFT_OK;
    for (uint32_t i = 0; i < set->entries.count; i++) {
        const graft_set_entry *entry = &set->entries.items[i];
        if (entry->staged)
            GRAFT_TRY(graft_os_check(graft_os_sync(entry->staged), "write", err));
        if (entry->passing && !graft_is_same_file(entry->passing, entry->staged))
            GRAFT_TRY(graft_os_check(graft_os_sync(entry->passing), "write", err));
    }
    return GRAFT_OK;
}

/* Files from `first_count` on come after the point of no return. */
static graft_status commit(graft_file_set *set, uint32_t first_count, graft_error *err) {
    commit_plan plan;
    bool is_done = false;
    if (set->stream)
        return GRAFT_OK;
    if (set->replaces)
        GRAFT_TRY(sync_files(set, err));
    GRAFT_TRY(graft_check_cancel(&set->cancel, err));
    if (set->destination) {
        GRAFT_TRY(graft_os_check(graft_os_rename(set->folder, set->destination),
                                 "put the new folder in place", err));
        set->is_committed = true;
        return GRAFT_OK;
    }
    if (set->at_once)
        GRAFT_TRY(move_unseen(set, &is_done, err));
    if (is_done)
        return GRAFT_OK;
    GRAFT_NEED(plan_moves(set, set->folder, first_count, &plan));
    GRAFT_TRY(make_first_moves(set, &plan, err));
    set->is_committed = true;
    GRAFT_TRY(make_late_moves(set, &plan, err));
    return remove_old_files(set, &plan, err);
}

graft_status graft_file_set_commit(graft_file_set *set, graft_error *err) {
    return commit(set, set->entries.count, err);
}

typedef struct index_text {
    graft_index_maker write;
    void *user;
    const char *prefix;
} index_text;

static graft_status write_index(void *user, graft_sink sink, graft_error *err) {
    const index_text *text = user;
    return text->write(text->user, text->prefix, sink, err);
}

/* Only a file system without hard links makes this a copy. */
static graft_status give_second_name(graft_file_set *set, graft_set_entry *entry, graft_error *err) {
    const char *name = graft_file_set_hidden_name(set),
               *path = name ? graft_join_path(set->arena, set->folder, name) : NULL;
    GRAFT_NEED(path);
    entry->passing = entry->staged;
    entry->staged = path;
    if (!graft_os_hard_link(entry->passing, path))
        return GRAFT_OK;
    graft_new_file copy = {entry->name, graft_write_copy, (void *)entry->passing};
    GRAFT_TRY(graft_os_read_rights(entry->passing, set->arena, &copy.rights, err));
    copy.rights.use = GRAFT_RIGHTS_SAME;
    return graft_create_file(set, path, &copy, err);
}

graft_status graft_file_set_commit_with_index(graft_file_set *set, const char *name, graft_index_maker write,
                                              void *user, graft_error *err) {
    index_text text = {write, user, ""};
    graft_new_file index = {name, write_index, &text};
    bool needs_two = false;
    for (uint32_t i = 0; i < set->entries.count; i++)
        needs_two |= set->entries.items[i].is_listed && set->entries.items[i].old;
    if (needs_two) {
        for (graft_set_entry *entry = set->entries.items; entry < set->entries.items + set->entries.count;
             entry++)
            if (entry->is_listed)
                GRAFT_TRY(graft_blame(entry->name, give_second_name(set, entry, err), err));
        GRAFT_NEED(text.prefix = graft_string_format(set->arena, "%s-", set->hidden).data);
        GRAFT_TRY(graft_blame(name, graft_file_set_write(set, index, err), err));
        text.prefix = "";
    }
    GRAFT_TRY(graft_blame(name, graft_file_set_write(set, index, err), err));
    return commit(set, set->entries.count - needs_two, err);
}

graft_status graft_file_replace(const char *path, const graft_allocator *allocator, graft_file_writer write,
                                void *user, graft_error *err) {
    graft_arena arena;
    graft_file_set set;
    graft_new_file file = {NULL, write, user};
    graft_arena_init(&arena, allocator);
    graft_status status = graft_file_set_open_at(&set, &arena, path, &file.name, err);
    if (status == GRAFT_OK)
        status = graft_file_set_write(&set, file, err);
    if (status == GRAFT_OK)
        status = graft_file_set_commit(&set, err);
    graft_file_set_close(&set);
    graft_arena_release(&arena);
    return status;
}
