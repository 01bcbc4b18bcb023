#include "base/file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef MAP_POPULATE
#define MAP_FLAGS (MAP_PRIVATE | MAP_POPULATE)
#else
#define MAP_FLAGS MAP_PRIVATE
#endif

enum { FIRST_READ_SIZE = 1 << 16, MIB = 1 << 20 };

graft_status graft_fail_system(graft_error *err, const char *action, int code) {
    char cause[128];
    if (strerror_r(code, cause, sizeof cause) != 0)
        snprintf(cause, sizeof cause, "error %d", code);
    return graft_fail(err, GRAFT_ERR_IO, "cannot %s: %s", action, cause);
}

graft_status graft_fail_folder(graft_error *err) {
    return graft_fail(err, GRAFT_ERR_IO, "it is a folder, not a file");
}

static graft_status fail_too_large(graft_error *err, size_t max_size) {
    bool in_mib = max_size && max_size % MIB == 0;
    return graft_fail(err, GRAFT_ERR_LIMIT, "the file is larger than the limit of %zu %s",
                      in_mib ? max_size / MIB : max_size, in_mib ? "MiB" : "bytes");
}

/* Opening a pipe waits for its other end, so a signal can interrupt it. */
int graft_file_open(const char *path, int flags, mode_t mode) {
    int file;
    do
        file = open(path, flags | O_CLOEXEC | O_NOCTTY, mode);
    while (file < 0 && errno == EINTR);
    return file;
}

/* `expected_size` is 0 if unknown. */
static graft_status read_to_end(int file, size_t expected_size, size_t max_size, graft_arena *arena,
                                graft_string *bytes, graft_error *err) {
    /* The spare byte lets the read that finds the end do so without growing the block. */
    size_t size = 0, capacity = expected_size ? expected_size + 1 : FIRST_READ_SIZE;
    char *data;
    GRAFT_NEED(GRAFT_ALLOC(arena, data, capacity));
    for (ssize_t got;
         (got = read(file, data + size, GRAFT_MIN(capacity - size, GRAFT_LARGEST_TRANSFER))) != 0;) {
        if (got < 0 && errno != EINTR)
            return graft_fail_system(err, "read it", errno);
        size += got < 0 ? 0 : (size_t)got;
        if (size > max_size)
            return fail_too_large(err, max_size);
        if (size == capacity) {
            capacity += GRAFT_MIN(capacity, max_size - size + 1);
            GRAFT_NEED(data = graft_arena_grow(arena, data, size, capacity));
        }
    }
    *bytes = (graft_string){data, size};
    return GRAFT_OK;
}

/* Tries to map the file if `mapped` is given. */
static graft_status load_open_file(int file, size_t max_size, graft_arena *arena, graft_string *bytes,
                                   bool *mapped, graft_error *err) {
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return graft_fail_system(err, "read it", errno);
    if (S_ISDIR(facts.st_mode))
        return graft_fail_folder(err);
    if (S_ISREG(facts.st_mode) && (uintmax_t)facts.st_size > max_size)
        return fail_too_large(err, max_size);
    size_t size = S_ISREG(facts.st_mode) ? (size_t)facts.st_size : 0;
    void *data = mapped && size ? mmap(NULL, size, PROT_READ, MAP_FLAGS, file, 0) : MAP_FAILED;
    if (data == MAP_FAILED)
        return read_to_end(file, size, max_size, arena, bytes, err);
    *bytes = (graft_string){data, size};
    *mapped = true;
    return GRAFT_OK;
}

static graft_status load(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                         bool *mapped, graft_error *err) {
    int file = graft_file_open(path, O_RDONLY, 0);
    if (file < 0)
        return graft_fail_system(err, "open it", errno);
    graft_status status = load_open_file(file, max_size, arena, bytes, mapped, err);
    close(file);
    return status;
}

graft_status graft_file_read(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                             graft_error *err) {
    return load(path, max_size, arena, bytes, NULL, err);
}

graft_status graft_file_map(const char *path, size_t max_size, graft_arena *arena, graft_string *bytes,
                            bool *mapped, graft_error *err) {
    *mapped = false;
    return load(path, max_size, arena, bytes, mapped, err);
}

void graft_file_unmap(graft_string bytes) {
    if (bytes.size)
        munmap((void *)bytes.data, bytes.size);
}
