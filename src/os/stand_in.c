#include "os/stand_in.h"

#include "base/error.h"
#include "base/text.h"

static graft_status make_replica(graft_replica_entry *entry, graft_arena *arena) {
    graft_rights rights;
    entry->made = graft_facts_of_name(entry->original);
    if (!entry->made.kind || entry->made.is_communal)
        return GRAFT_ERR_IO;
    if (entry->made.kind != GRAFT_FILE_FOLDER)
        return graft_os_check(graft_os_hard_link(entry->original, entry->replica), "link it", NULL);
    GRAFT_TRY(graft_os_read_rights(entry->original, arena, &rights, NULL));
    rights.use = GRAFT_RIGHTS_SAME;
    GRAFT_TRY(graft_os_check(graft_os_make_folder(entry->replica, &rights), "create a folder", NULL));
    entry->made = graft_facts_of_name(entry->replica);
    return GRAFT_OK;
}

/* Counts in *made the entries that exist. */
static graft_status make_replicas(graft_stand_in *stand_in, graft_arena *arena, const char *omitted,
                                  uint32_t *made) {
    graft_error *err = NULL;
    GRAFT_NEED(GRAFT_PUSH(arena, &stand_in->entries, (graft_replica_entry){stand_in->path, stand_in->aside}));
    while (*made < stand_in->entries.count) {
        GRAFT_TRY(make_replica(&stand_in->entries.items[*made], arena));
        graft_replica_entry outer = stand_in->entries.items[(*made)++], inner = {0};
        graft_names names = {0};
        if (outer.made.kind == GRAFT_FILE_FOLDER)
            GRAFT_TRY(graft_list_folder(arena, outer.original, &names, err));
        for (uint32_t i = 0; i < names.count; i++)
            if (!graft_starts_with(graft_str(names.items[i]), graft_str(omitted)))
                GRAFT_NEED((inner.original = graft_join_path(arena, outer.original, names.items[i])) &&
                           (inner.replica = graft_join_path(arena, outer.replica, names.items[i])) &&
                           GRAFT_PUSH(arena, &stand_in->entries, inner));
    }
    return GRAFT_OK;
}

/* What another program wrote there in the meantime is not ours to remove. */
static void remove_replicas(const graft_replica_entry *entries, uint32_t count) {
    while (count--)
        if (graft_is_one_file(graft_facts_of_name(entries[count].replica), entries[count].made))
            graft_os_remove(entries[count].replica);
}

graft_status graft_stand_in_begin(graft_stand_in *stand_in, graft_arena *arena, const char *omitted) {
    uint32_t made = 0;
    if (!graft_os_can_swap())
        return GRAFT_ERR_IO;
    graft_status status = make_replicas(stand_in, arena, omitted, &made);
    if (status == GRAFT_OK && graft_os_swap(stand_in->path, stand_in->aside))
        status = GRAFT_ERR_IO;
    if (status != GRAFT_OK)
        remove_replicas(stand_in->entries.items, made);
    return status;
}

graft_status graft_stand_in_end(const graft_stand_in *stand_in, graft_error *err) {
    graft_os_error code = graft_os_swap(stand_in->path, stand_in->aside);
    if (!code) {
        remove_replicas(stand_in->entries.items, stand_in->entries.count);
        return GRAFT_OK;
    }
    graft_os_check(code, "put the new folder in place", err);
    graft_error_append(err, "; it is now %s", stand_in->aside);
    return GRAFT_ERR_IO;
}
