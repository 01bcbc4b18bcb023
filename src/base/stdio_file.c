#include "base/error.h"
#include "base/file.h"
#include "base/output.h"

#include <errno.h>
#include <stdio.h>

static graft_status read_to_end(FILE *file, size_t max_size, graft_buffer *buffer, graft_error *err) {
    char block[4096];
    for (size_t got; (got = fread(block, 1, sizeof block, file)) != 0;) {
        if (got > max_size - buffer->bytes.count)
            return graft_fail(err, GRAFT_ERR_LIMIT, "the file is larger than the limit of %zu bytes",
                              max_size);
        GRAFT_NEED(graft_buffer_append(buffer, (graft_string){block, got}));
    }
    return ferror(file) ? graft_fail(err, GRAFT_ERR_IO, "cannot read it: %s", strerror(errno)) : GRAFT_OK;
}

graft_status graft_read_option_file(const char *path, size_t max_size, graft_arena *arena,
                                    graft_string *bytes, graft_error *err) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return graft_fail(err, GRAFT_ERR_IO, "cannot open it: %s", strerror(errno));
    graft_buffer buffer = {arena};
    graft_status status = read_to_end(file, max_size, &buffer, err);
    fclose(file);
    *bytes = graft_buffer_string(&buffer);
    return status;
}
