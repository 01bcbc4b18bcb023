/* Writing files, all or nothing. */
#ifndef GRAFT_FORMATS_FILE_H
#define GRAFT_FORMATS_FILE_H

#include "base/file.h"

#include <sys/stat.h>

typedef graft_status (*graft_file_writer)(void *user, graft_sink sink, graft_error *err);

/* Runs `write` into a new file beside `path`, then renames it over `path`, so a failure or a kill leaves
 * the old file whole. A symbolic link is followed and the old file's permissions are kept. A device or a
 * pipe is written directly. Errors do not repeat the path. */
graft_status graft_file_replace(const char *path, const graft_allocator *allocator, graft_file_writer write,
                                void *user, graft_error *err);

/* Runs `write` into a file that must not exist yet. After a failure, the caller removes it. */
graft_status graft_file_create(const char *path, unsigned mode, graft_file_writer write, void *user,
                               graft_error *err);

/* A graft_file_writer that gives the contents of the file at `path`. */
graft_status graft_write_copy(void *path, graft_sink sink, graft_error *err);

/* Gives an open file, which starts out private, the owner and the rights of `old`, as far as the caller's
 * rights and the file system allow. */
void graft_copy_permissions(int file, const struct stat *old);

/* Up to and including the last slash. */
graft_string graft_folder_of(const char *path);

/* A hidden name that is unlikely to be taken, in a folder as graft_folder_of gives it. NULL when out of
 * memory. */
const char *graft_temporary_path(graft_arena *arena, graft_string folder, unsigned attempt);

#endif
