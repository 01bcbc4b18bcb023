/* Opening files, and reading them whole. */
#ifndef GRAFT_BASE_FILE_H
#define GRAFT_BASE_FILE_H

#include "base/memory.h"

#include <sys/types.h>

/* Some systems refuse a single transfer of 2 GiB. */
#define GRAFT_LARGEST_TRANSFER ((size_t)1 << 30)

/* As open, but no child process inherits the file. */
int graft_file_open(const char *path, int flags, mode_t mode);

/* Reads a file or a pipe into the arena. Errors do not repeat the path. */
graft_status graft_file_read(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                             graft_error *err);

/* Maps a regular file and sets *mapped; anything else is read into the arena. */
graft_status graft_file_map(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                            bool *mapped, graft_error *err);
void graft_file_unmap(graft_string bytes);

/* Fails with "cannot ACTION: " and the meaning of the errno. */
graft_status graft_fail_system(graft_error *err, const char *action, int code);
graft_status graft_fail_folder(graft_error *err);

#endif
