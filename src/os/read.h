/* Reading files, whole or in part. Errors do not repeat the path. */
#ifndef GRAFT_OS_READ_H
#define GRAFT_OS_READ_H

#include "os/path.h"

/* Reads a file or a pipe into the arena. */
graft_status graft_file_read(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                             graft_error *err);

/* Maps a regular file, for graft_os_unmap, and sets *mapped; anything else is read into the arena. */
graft_status graft_file_map(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                            bool *mapped, graft_error *err);

/* A range of a file, which lasts as long as the arena. A long one is mapped, if it may and can be. */
graft_status graft_map_range(const char *path, uint64_t offset, uint64_t length, bool may_map,
                             graft_arena *arena, graft_string *bytes, graft_error *err);

/* Gives the contents of a file that is being written. */
typedef graft_status (*graft_file_writer)(void *user, graft_sink sink, graft_error *err);

/* Fails if the sink refuses. */
graft_status graft_write_bytes(graft_sink sink, graft_string bytes, graft_error *err);

/* A graft_file_writer that gives the bytes of a graft_string. */
static inline graft_status graft_write_string(void *string, graft_sink sink, graft_error *err) {
    return graft_write_bytes(sink, *(const graft_string *)string, err);
}

#define GRAFT_TO_THE_END UINT64_MAX

/* Passes a range of a file to the sink. It needs no memory. */
graft_status graft_copy_range(const char *path, uint64_t offset, uint64_t length, graft_sink sink,
                              graft_error *err);
/* A graft_file_writer that gives the contents of the file at `path`. */
graft_status graft_write_copy(void *path, graft_sink sink, graft_error *err);

/* Whether the file at `path` holds just what `write` gives. False if that cannot be found out. */
bool graft_file_holds(const char *path, graft_file_writer write, void *user);

#endif
