#include "formats/file.h"

#include "base/error.h"
#include "base/table.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { COPY_BLOCK_SIZE = 1 << 15, MAX_LINKS = 40, MAX_NAME_ATTEMPTS = 100 };

typedef struct file_sink {
    int file;
    int failure; /* The errno of the first write that failed. */
} file_sink;

static bool write_all(void *user, const void *bytes, size_t size) {
    file_sink *sink = user;
    for (size_t done = 0; done < size && !sink->failure;) {
        ssize_t written =
            write(sink->file, (const char *)bytes + done, GRAFT_MIN(size - done, GRAFT_LARGEST_TRANSFER));
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            sink->failure = written == 0 ? EIO : errno;
    }
    return !sink->failure;
}

static graft_status write_and_close(int file, graft_file_writer writer, void *user, graft_error *err) {
    file_sink sink = {file, 0};
    graft_status status = writer(user, (graft_sink){write_all, &sink}, err);
    /* A network file system may report a full disk only now. */
    if (close(file) != 0 && errno != EINTR && status == GRAFT_OK && !sink.failure)
        sink.failure = errno;
    return sink.failure ? graft_fail_system(err, "write", sink.failure) : status;
}

graft_string graft_folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return (graft_string){path, slash ? (size_t)(slash + 1 - path) : 0};
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static graft_status follow_links(graft_arena *arena, const char **path, graft_error *err) {
    char *target;
    GRAFT_NEED(GRAFT_ALLOC(arena, target, PATH_MAX));
    for (int links = 0; links <= MAX_LINKS; links++) {
        ssize_t size = readlink(*path, target, PATH_MAX);
        if (size <= 0)
            return GRAFT_OK;
        graft_string folder = target[0] == '/' ? GRAFT_S("") : graft_folder_of(*path);
        GRAFT_NEED(*path = graft_string_format(arena, "%.*s%.*s", GRAFT_FMT(folder), (int)size, target).data);
    }
    return graft_fail_system(err, "write", ELOOP);
}

const char *graft_temporary_path(graft_arena *arena, graft_string folder, unsigned attempt) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    uint32_t salt = graft_hash_number((uint64_t)now.tv_nsec << 8 | attempt);
    return graft_string_format(arena, "%.*s.graft-%ld-%08" PRIx32, GRAFT_FMT(folder), (long)getpid(), salt)
        .data;
}

/* mkstemp would ignore the umask. The name does not contain the target's, which may be the longest legal. */
static graft_status create_beside(graft_arena *arena, const char *path, mode_t mode, const char **temporary,
                                  int *file, graft_error *err) {
    for (unsigned attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        GRAFT_NEED(*temporary = graft_temporary_path(arena, graft_folder_of(path), attempt));
        *file = graft_file_open(*temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
        if (*file >= 0)
            return GRAFT_OK;
        if (errno != EEXIST)
            break;
    }
    return graft_fail_system(err, "create a file in its folder", errno);
}

void graft_copy_permissions(int file, const struct stat *old) {
    bool same_group =
        fchown(file, old->st_uid, old->st_gid) == 0 || fchown(file, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & 0777;
    /* Another group must not gain the old group's rights. */
    fchmod(file, same_group ? mode : (mode & 0707) | (mode & 07) << 3);
}

/* `old` is NULL if there is no such file yet. */
static graft_status replace_regular(graft_arena *arena, const char *path, const struct stat *old,
                                    graft_file_writer writer, void *user, graft_error *err) {
    /* Renaming needs no right to the old file, but one that was made read-only is meant to stay. */
    if (old && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 && errno == EACCES)
        return graft_fail_system(err, "write", EACCES);
    GRAFT_TRY(follow_links(arena, &path, err));
    const char *temporary = NULL;
    int file = -1;
    GRAFT_TRY(create_beside(arena, path, old ? 0600 : 0666, &temporary, &file, err));
    if (old)
        graft_copy_permissions(file, old);
    graft_status status = write_and_close(file, writer, user, err);
    if (status == GRAFT_OK && rename(temporary, path) != 0)
        status = graft_fail_system(err, "put the new file in place", errno);
    if (status != GRAFT_OK)
        unlink(temporary);
    return status;
}

graft_status graft_file_replace(const char *path, const graft_allocator *allocator, graft_file_writer write,
                                void *user, graft_error *err) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return graft_fail_system(err, "write", errno);
    if (exists && S_ISDIR(old.st_mode))
        return graft_fail_folder(err);
    /* A file without a name, reached through /dev/fd, has nothing to rename over either. */
    if (exists && (!S_ISREG(old.st_mode) || old.st_nlink == 0)) {
        int file = graft_file_open(path, O_WRONLY | O_TRUNC, 0);
        return file < 0 ? graft_fail_system(err, "open it", errno) : write_and_close(file, write, user, err);
    }
    graft_arena arena;
    graft_arena_init(&arena, allocator);
    graft_status status = replace_regular(&arena, path, exists ? &old : NULL, write, user, err);
    graft_arena_release(&arena);
    return status;
}

graft_status graft_file_create(const char *path, unsigned mode, graft_file_writer write, void *user,
                               graft_error *err) {
    int file = graft_file_open(path, O_WRONLY | O_CREAT | O_EXCL, (mode_t)mode);
    return file < 0 ? graft_fail_system(err, "create it", errno) : write_and_close(file, write, user, err);
}

graft_status graft_write_copy(void *path, graft_sink sink, graft_error *err) {
    int file = graft_file_open(path, O_RDONLY, 0), code = file < 0 ? errno : 0;
    char block[COPY_BLOCK_SIZE];
    for (ssize_t got; !code && (got = read(file, block, sizeof block)) != 0;) {
        if (got < 0)
            code = errno == EINTR ? 0 : errno;
        else if (!sink.write(sink.user, block, (size_t)got))
            code = EIO;
    }
    if (file >= 0)
        close(file);
    return code ? graft_fail_system(err, "copy it", code) : GRAFT_OK;
}
