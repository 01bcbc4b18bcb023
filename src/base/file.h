/* The core's one use of files: reading those that a pass's options name. */
#ifndef GRAFT_BASE_FILE_H
#define GRAFT_BASE_FILE_H

#include "graft/base.h"

/* Reads a file or a pipe into the arena. Errors do not repeat the path.
 *
 * Each library links one definition. graft::core has base/stdio_file.c, which is standard C. graft::graft has
 * os/option_file.c, so that these paths mean what a model's path does: on Windows, UTF-8 of any length. */
graft_status graft_read_option_file(const char *path, size_t max_size, graft_arena *arena,
                                    graft_string *bytes, graft_error *err);

#endif
