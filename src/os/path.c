#include "os/path.h"

#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>

enum { MAX_LINKS = 40 };

graft_string graft_folder_of(const char *path) {
    size_t size = strlen(path), drive = graft_os_drive_size(path);
    while (size > drive && !graft_os_is_separator(path[size - 1]))
        size--;
    return (graft_string){path, size};
}

graft_string graft_trim_separators(graft_string path) {
    while (path.size > 1 && graft_os_is_separator(path.data[path.size - 1]) &&
           path.size > graft_os_drive_size(path.data) + 1)
        path.size--;
    return path;
}

const char *graft_join_path(graft_arena *arena, const char *folder, const char *name) {
    return graft_string_format(arena, "%s%s%s", folder, *graft_file_name(folder) ? "/" : "", name).data;
}

const char *graft_path_beside(graft_arena *arena, const char *path, graft_string name) {
    graft_string folder = graft_folder_of(path);
    return graft_string_format(arena, "%.*s%.*s", GRAFT_FMT(folder), GRAFT_FMT(name)).data;
}

graft_file_facts graft_facts_of(const char *path) {
    graft_file_facts facts;
    graft_os_inspect(path, true, &facts);
    return facts;
}

graft_file_facts graft_facts_of_name(const char *path) {
    graft_file_facts facts;
    graft_os_inspect(path, false, &facts);
    return facts;
}

bool graft_is_inside(const char *path, const char *folder) {
    size_t size = strlen(folder);
    return !strncmp(path, folder, size) && (!*graft_file_name(folder) || graft_os_is_separator(path[size]));
}

graft_status graft_follow_links(graft_arena *arena, const char **path, graft_error *err) {
    for (int links = 0; graft_facts_of_name(*path).kind == GRAFT_FILE_LINK; links++) {
        const char *target = NULL;
        if (links == MAX_LINKS)
            return graft_fail(err, GRAFT_ERR_IO, "it leads through too many symbolic links");
        GRAFT_TRY(graft_os_read_link(*path, arena, &target, err));
        bool is_absolute = graft_os_is_separator(*target) || graft_os_drive_size(target);
        GRAFT_NEED(*path = is_absolute ? target : graft_path_beside(arena, *path, graft_str(target)));
    }
    return GRAFT_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

graft_status graft_list_folder(graft_arena *arena, const char *path, graft_names *names, graft_error *err) {
    *names = (graft_names){0};
    GRAFT_TRY(graft_os_list(path, arena, names, err));
    if (names->count)
        qsort((void *)names->items, names->count, sizeof *names->items, compare_names);
    return GRAFT_OK;
}

graft_status graft_blame(const char *name, graft_status status, graft_error *err) {
    if (status != GRAFT_OK)
        graft_error_prepend(err, "%s", name);
    return status;
}

graft_status graft_fail_folder(graft_error *err) {
    return graft_fail(err, GRAFT_ERR_IO, "it is a folder, not a file");
}
