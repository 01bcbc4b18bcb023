/* Paths, and questions about what they name. */
#ifndef GRAFT_OS_PATH_H
#define GRAFT_OS_PATH_H

#include "base/table.h"
#include "os/os.h"

/* Up to and including the last separator, or else a drive's "C:". */
graft_string graft_folder_of(const char *path);

/* Without the separators at its end, unless it is a root. */
graft_string graft_trim_separators(graft_string path);

static inline const char *graft_file_name(const char *path) {
    return path + graft_folder_of(path).size;
}

/* An empty folder is the working one. These two give NULL when out of memory. */
const char *graft_join_path(graft_arena *arena, const char *folder, const char *name);
/* The path of `name` in the folder that `path` is in. */
const char *graft_path_beside(graft_arena *arena, const char *path, graft_string name);

/* Follows links. The kind is ABSENT if nothing can be found out. */
graft_file_facts graft_facts_of(const char *path);
/* The same for the name itself, which may be a link. */
graft_file_facts graft_facts_of_name(const char *path);

static inline bool graft_exists(const char *path) {
    return graft_facts_of(path).kind != GRAFT_FILE_ABSENT;
}

static inline bool graft_is_folder(const char *path) {
    return graft_facts_of(path).kind == GRAFT_FILE_FOLDER;
}

static inline bool graft_is_one_file(graft_file_facts a, graft_file_facts b) {
    return a.kind && b.kind && a.device == b.device && a.number == b.number;
}

/* Whether both exist and are one, by whatever links. */
static inline bool graft_is_same_file(const char *a, const char *b) {
    return graft_is_one_file(graft_facts_of(a), graft_facts_of(b));
}

/* A file's key in a table. */
static inline graft_tuple graft_identity(graft_file_facts facts) {
    return (graft_tuple){graft_hash_number(facts.device), (uint32_t)(facts.number >> 32),
                         (uint32_t)facts.number};
}

/* Whether `path` lies below `folder`. Both are resolved. */
bool graft_is_inside(const char *path, const char *folder);

/* Unlike resolving, this also follows a link to a file that does not exist yet. */
graft_status graft_follow_links(graft_arena *arena, const char **path, graft_error *err);

/* In byte order, without "." and "..". */
graft_status graft_list_folder(graft_arena *arena, const char *path, graft_names *names, graft_error *err);

/* Puts a name before the message of a failure. Returns `status`. */
graft_status graft_blame(const char *name, graft_status status, graft_error *err);

graft_status graft_fail_folder(graft_error *err);

#endif
