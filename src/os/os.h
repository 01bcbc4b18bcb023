/* What graft needs of an operating system. A port implements this header, as posix.c and windows/ do; all
 * else in this folder is built on it. Paths are UTF-8. */
#ifndef GRAFT_OS_OS_H
#define GRAFT_OS_OS_H

#include "base/memory.h"

/* The system's own code for a failure, or 0. Functions that give one need no memory. */
typedef int graft_os_error;

/* GRAFT_OK for 0. Otherwise fails with "cannot ACTION: " and the code's meaning. */
graft_status graft_os_check(graft_os_error code, const char *action, graft_error *err);

/* Differs between processes, and between calls that are not at the same moment. */
uint64_t graft_os_unique_number(void);

/* ---- Names ---- */

typedef enum graft_file_kind {
    GRAFT_FILE_ABSENT,
    GRAFT_FILE_REGULAR,
    GRAFT_FILE_FOLDER,
    GRAFT_FILE_LINK,
    GRAFT_FILE_STREAM /* A pipe, a device or a socket. */
} graft_file_kind;

typedef struct graft_file_facts {
    graft_file_kind kind;
    uint64_t device, number; /* Together, its identity. */
    uint64_t size, modified;
    uint64_t name_count; /* Its hard links. */
    bool is_communal;    /* A folder that many users keep their own files in, as /tmp is. */
} graft_file_facts;

typedef GRAFT_VEC(const char *) graft_names;

bool graft_os_is_separator(char letter);
/* The size of the "C:" that a path starts with, or 0. */
size_t graft_os_drive_size(const char *path);
/* Whether one part of a path, other than "." and "..", can only mean a folder's entry of just that name. */
bool graft_os_is_plain_name(graft_string name);
/* Whether the system takes two names for one, as Windows does if they differ only in case. */
bool graft_os_is_same_name(const char *a, const char *b);

/* It is no failure if nothing has the name. After a failure, the kind is ABSENT too. */
graft_os_error graft_os_inspect(const char *path, bool follow_link, graft_file_facts *facts);
/* Fails only if the caller is known to have no right to write to the file. */
graft_os_error graft_os_may_write(const char *path);
/* What a symbolic link holds. */
graft_status graft_os_read_link(const char *path, graft_arena *arena, const char **target, graft_error *err);
/* The absolute path, without links, of something that exists. Its separator is "/". */
graft_status graft_os_resolve(const char *path, graft_arena *arena, const char **resolved, graft_error *err);
/* Appends the names in a folder, in any order, without "." and "..". */
graft_status graft_os_list(const char *path, graft_arena *arena, graft_names *names, graft_error *err);

/* Replaces a file at `to` in one step. windows/replace.c tells of an exception. */
graft_os_error graft_os_rename(const char *from, const char *to);
/* Removes a file, a link or an empty folder. It is no failure if there is none. */
graft_os_error graft_os_remove(const char *path);
/* Waits until a file's contents, or a folder's names, are on the disk. */
graft_os_error graft_os_sync(const char *path);

/* These three may always fail: callers do without them. The first syncs a folder's whole file system. */
graft_os_error graft_os_sync_volume(const char *folder);
graft_os_error graft_os_hard_link(const char *from, const char *to);
graft_os_error graft_os_swap(const char *a, const char *b);
/* False if swapping always fails. */
bool graft_os_can_swap(void);

/* ---- Access rights ---- */

/* All zeros gives what the system gives any new file. */
typedef struct graft_rights {
    enum {
        GRAFT_RIGHTS_DEFAULT,
        GRAFT_RIGHTS_AT_MOST, /* For a copy: its owner's to change, and closed to those that these shut out.
                               */
        GRAFT_RIGHTS_SAME     /* For a replacement: these, or fewer where the caller cannot give them. */
    } use;
    uint32_t mode; /* POSIX's nine bits. */
    uint64_t owner, group;
    graft_string acl; /* In the system's own encoding; empty if the mode says it all. */
} graft_rights;

/* Follows links. The use is AT_MOST. */
graft_status graft_os_read_rights(const char *path, graft_arena *arena, graft_rights *rights,
                                  graft_error *err);
/* Takes from `rights` what `limit` does not give. */
void graft_os_narrow_rights(graft_rights *rights, const graft_rights *limit);

graft_os_error graft_os_make_folder(const char *path, const graft_rights *rights);

/* ---- Open files, which no child process inherits ---- */

typedef struct graft_os_file {
    intptr_t handle;
} graft_os_file;

graft_os_error graft_os_open(const char *path, graft_os_file *file);
/* For writing to something that exists and cannot be replaced. */
graft_os_error graft_os_open_stream(const char *path, graft_os_file *file);
/* Fails if the name is taken. */
graft_os_error graft_os_create(const char *path, const graft_rights *rights, graft_os_file *file);
graft_os_error graft_os_close(graft_os_file file);

graft_os_error graft_os_inspect_open(graft_os_file file, graft_file_facts *facts);
graft_os_error graft_os_seek(graft_os_file file, uint64_t offset);
/* *got is less than `size` only at the end of the file. */
graft_os_error graft_os_read(graft_os_file file, void *bytes, size_t size, size_t *got);
graft_os_error graft_os_write(graft_os_file file, const void *bytes, size_t size);

/* A mapping starts at a multiple of this. */
enum { GRAFT_MAP_STEP = 64 << 10 };

/* NULL if it cannot be mapped. The mapping outlives the open file. */
const char *graft_os_map(graft_os_file file, uint64_t offset, size_t size);
void graft_os_unmap(graft_string mapping);

#endif
