/* The public way to read and write files that are no models. */
#include "base/arguments.h"
#include "formats/file.h"
#include "graft/model.h"

graft_status graft_read_file(const char *path, size_t max_size, graft_arena *storage, graft_string *out_bytes,
                             graft_error *err) {
    GRAFT_REQUIRE(path);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_bytes);
    graft_status status = graft_file_read(path, max_size, storage, out_bytes, err);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "%s", path);
    return status;
}

static graft_status write_bytes(void *user, graft_sink sink, graft_error *err) {
    const graft_string *bytes = user;
    return sink.write(sink.user, bytes->data, bytes->size) ? GRAFT_OK
                                                           : graft_fail(err, GRAFT_ERR_IO, "cannot write");
}

graft_status graft_write_file(const char *path, graft_string bytes, const graft_allocator *allocator,
                              graft_error *err) {
    GRAFT_REQUIRE(path);
    GRAFT_REQUIRE_ITEMS(bytes.data, bytes.size);
    GRAFT_TRY(graft_check_allocator(allocator, err));
    graft_status status = graft_file_replace(path, allocator, write_bytes, &bytes, err);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "%s", path);
    return status;
}
