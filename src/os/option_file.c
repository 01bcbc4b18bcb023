#include "base/file.h"
#include "os/read.h"

graft_status graft_read_option_file(const char *path, size_t max_size, graft_arena *arena,
                                    graft_string *bytes, graft_error *err) {
    return graft_file_read(path, max_size, arena, bytes, err);
}
