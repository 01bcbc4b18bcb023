/* The public way to read and write files that are no models. */
#include "base/arguments.h"
#include "graft/model.h"
#include "os/file_set.h"

graft_status graft_read_file(const char *path, size_t max_size, graft_arena *storage, graft_string *out_bytes,
                             graft_error *err) {
    GRAFT_REQUIRE(path);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_bytes);
    return graft_blame(path, graft_file_read(path, max_size, storage, out_bytes, err), err);
}

graft_status graft_write_file(const char *path, graft_string bytes, const graft_allocator *allocator,
                              graft_error *err) {
    GRAFT_REQUIRE(path);
    GRAFT_REQUIRE_ITEMS(bytes.data, bytes.size);
    GRAFT_TRY(graft_check_allocator(allocator, err));
    return graft_blame(path, graft_file_replace(path, allocator, graft_write_string, &bytes, err), err);
}
