/* Copying files and trees into a set. */
#include "base/error.h"
#include "base/text.h"
#include "os/file_set.h"

graft_status graft_file_set_copy(graft_file_set *set, const char *path, const char *name, graft_error *err) {
    graft_new_file file = {name, graft_write_copy, (void *)path, .is_copy = true};
    GRAFT_TRY(graft_os_read_rights(path, set->arena, &file.rights, err));
    return graft_file_set_write(set, file, err);
}

typedef struct item {
    const char *name;
    uint32_t outer; /* The index of its folder, plus 1. */
    graft_file_facts facts;
} item;

typedef GRAFT_VEC(item) items;

static graft_status copy_item(graft_file_set *set, const char *source, items *list, uint32_t index,
                              graft_error *err) {
    graft_arena *arena = set->arena;
    const char *name = list->items[index].name, *path = graft_join_path(arena, source, name);
    graft_file_facts facts;
    graft_rights rights;
    graft_names names;
    GRAFT_NEED(path);
    GRAFT_TRY(graft_os_check(graft_os_inspect(path, true, &facts), "copy it", err));
    if (facts.kind == GRAFT_FILE_REGULAR)
        return graft_file_set_copy(set, path, name, err);
    if (facts.kind != GRAFT_FILE_FOLDER)
        return graft_fail(err, GRAFT_ERR_IO, "cannot copy it: it is %s",
                          facts.kind ? "neither a file nor a folder" : "a link that leads nowhere");
    list->items[index].facts = facts;
    for (uint32_t outer = list->items[index].outer; outer; outer = list->items[outer - 1].outer)
        if (graft_is_one_file(list->items[outer - 1].facts, facts))
            return graft_fail(err, GRAFT_ERR_IO, "cannot copy it: it is a link to a folder around it");
    GRAFT_TRY(graft_os_read_rights(path, arena, &rights, err));
    GRAFT_TRY(graft_file_set_add_folder(set, name, &rights, err));
    GRAFT_TRY(graft_list_folder(arena, path, &names, err));
    for (uint32_t i = 0; i < names.count; i++) {
        item inner = {graft_join_path(arena, name, names.items[i]), index + 1};
        /* The set's own folder may lie in the tree. */
        if (!graft_starts_with(graft_str(names.items[i]), graft_str(set->hidden)))
            GRAFT_NEED(inner.name && GRAFT_PUSH(arena, list, inner));
    }
    return GRAFT_OK;
}

graft_status graft_file_set_copy_tree(graft_file_set *set, const char *source, const char *name,
                                      graft_error *err) {
    const char *path = graft_join_path(set->arena, source, name);
    graft_file_facts facts;
    items list = {0};
    GRAFT_NEED(path && GRAFT_PUSH(set->arena, &list, (item){name}));
    if (!graft_os_inspect(path, false, &facts) && !facts.kind)
        return GRAFT_OK;
    for (uint32_t i = 0; i < list.count; i++) {
        graft_status status = copy_item(set, source, &list, i, err);
        GRAFT_TRY(graft_blame(list.items[i].name, status, err));
    }
    return GRAFT_OK;
}
