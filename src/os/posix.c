/* os.h for POSIX systems. ACLs, swapping and syncing a volume are Linux's. */
#undef _GNU_SOURCE /* It would give another strerror_r. */

#include "os/os.h"

#ifndef _WIN32
#include "base/error.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/syscall.h>
#include <sys/xattr.h>
#endif

#ifdef MAP_POPULATE
#define MAP_FLAGS (MAP_PRIVATE | MAP_POPULATE)
#else
#define MAP_FLAGS MAP_PRIVATE
#endif

/* Some systems refuse a single transfer of 2 GiB. */
#define LARGEST_TRANSFER ((size_t)1 << 30)

static graft_os_error outcome(long result) {
    return result < 0 ? errno : 0;
}

graft_status graft_os_check(graft_os_error code, const char *action, graft_error *err) {
    char cause[128];
    if (!code)
        return GRAFT_OK;
    if (strerror_r(code, cause, sizeof cause) != 0)
        snprintf(cause, sizeof cause, "error %d", code);
    return graft_fail(err, GRAFT_ERR_IO, "cannot %s: %s", action, cause);
}

uint64_t graft_os_unique_number(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)getpid() << 32 | (uint32_t)((uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec);
}

/* Opening a pipe waits for its other end, so a signal can interrupt it. */
static graft_os_error open_with(const char *path, int flags, mode_t mode, graft_os_file *file) {
    do
        file->handle = open(path, flags | O_CLOEXEC | O_NOCTTY, mode);
    while (file->handle < 0 && errno == EINTR);
    return outcome(file->handle);
}

/* ---- Names ---- */

bool graft_os_is_separator(char letter) {
    return letter == '/';
}

size_t graft_os_drive_size(const char *path) {
    (void)path;
    return 0;
}

bool graft_os_is_plain_name(graft_string name) {
    (void)name;
    return true;
}

bool graft_os_is_same_name(const char *a, const char *b) {
    return !strcmp(a, b);
}

static graft_file_facts facts_of(const struct stat *status) {
#ifdef __APPLE__
    struct timespec modified = status->st_mtimespec;
#else
    struct timespec modified = status->st_mtim;
#endif
    return (graft_file_facts){S_ISREG(status->st_mode)   ? GRAFT_FILE_REGULAR
                              : S_ISDIR(status->st_mode) ? GRAFT_FILE_FOLDER
                              : S_ISLNK(status->st_mode) ? GRAFT_FILE_LINK
                                                         : GRAFT_FILE_STREAM,
                              (uint64_t)status->st_dev,
                              (uint64_t)status->st_ino,
                              (uint64_t)status->st_size,
                              (uint64_t)modified.tv_sec * 1000000000u + (uint64_t)modified.tv_nsec,
                              (uint64_t)status->st_nlink,
                              (status->st_mode & S_ISVTX) != 0};
}

graft_os_error graft_os_inspect(const char *path, bool follow_link, graft_file_facts *facts) {
    struct stat status;
    graft_os_error code = outcome(follow_link ? stat(path, &status) : lstat(path, &status));
    *facts = code ? (graft_file_facts){GRAFT_FILE_ABSENT} : facts_of(&status);
    return code == ENOENT && *path ? 0 : code;
}

graft_os_error graft_os_may_write(const char *path) {
    return outcome(faccessat(AT_FDCWD, path, W_OK, AT_EACCESS)) == EACCES ? EACCES : 0;
}

graft_status graft_os_read_link(const char *path, graft_arena *arena, const char **target, graft_error *err) {
    char text[PATH_MAX];
    ssize_t size = readlink(path, text, sizeof text);
    GRAFT_TRY(graft_os_check(outcome(size), "follow the link", err));
    GRAFT_NEED(*target = graft_string_format(arena, "%.*s", (int)size, text).data);
    return GRAFT_OK;
}

graft_status graft_os_resolve(const char *path, graft_arena *arena, const char **resolved, graft_error *err) {
    char text[PATH_MAX];
    if (!realpath(path, text))
        return graft_os_check(errno, "find it", err);
    GRAFT_NEED(*resolved = graft_string_format(arena, "%s", text).data);
    return GRAFT_OK;
}

static graft_status read_names(DIR *folder, graft_arena *arena, graft_names *names, graft_error *err) {
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));) {
        graft_string name = graft_str(entry->d_name);
        if (!graft_string_is(name, ".") && !graft_string_is(name, ".."))
            GRAFT_NEED(graft_string_keep(arena, &name) && GRAFT_PUSH(arena, names, name.data));
    }
    return graft_os_check(errno, "read the folder", err);
}

graft_status graft_os_list(const char *path, graft_arena *arena, graft_names *names, graft_error *err) {
    DIR *folder = opendir(path);
    if (!folder)
        return graft_os_check(errno, "open the folder", err);
    graft_status status = read_names(folder, arena, names, err);
    closedir(folder);
    return status;
}

graft_os_error graft_os_rename(const char *from, const char *to) {
    return outcome(rename(from, to));
}

graft_os_error graft_os_remove(const char *path) {
    graft_os_error code = outcome(remove(path));
    return code == ENOENT ? 0 : code;
}

graft_os_error graft_os_sync(const char *path) {
    graft_os_file file;
    graft_os_error code = open_with(path, O_RDONLY, 0, &file);
    if (code == EACCES)
        code = open_with(path, O_WRONLY, 0, &file);
    if (code)
        return code;
    do
        code = outcome(fsync((int)file.handle));
    while (code == EINTR);
    graft_os_close(file);
    /* The file system has nothing to wait for. */
    return code == EINVAL || code == ENOTSUP ? 0 : code;
}

graft_os_error graft_os_sync_volume(const char *folder) {
#ifdef SYS_syncfs
    graft_os_file file;
    graft_os_error code = open_with(folder, O_RDONLY, 0, &file);
    if (code)
        return code;
    code = outcome(syscall(SYS_syncfs, (int)file.handle));
    graft_os_close(file);
    return code;
#else
    (void)folder;
    return ENOSYS;
#endif
}

graft_os_error graft_os_hard_link(const char *from, const char *to) {
    return outcome(linkat(AT_FDCWD, from, AT_FDCWD, to, 0));
}

bool graft_os_can_swap(void) {
#ifdef SYS_renameat2
    return true;
#else
    return false;
#endif
}

graft_os_error graft_os_swap(const char *a, const char *b) {
#ifdef SYS_renameat2
    /* Not every C library has a function for this call, or a name for its flag. */
    enum { EXCHANGE = 2 };
    return outcome(syscall(SYS_renameat2, AT_FDCWD, a, AT_FDCWD, b, EXCHANGE));
#else
    (void)a, (void)b;
    return ENOSYS;
#endif
}

/* ---- Access rights ---- */

#ifdef __linux__
#define ACL_NAME "system.posix_acl_access"

static graft_status read_acl(const char *path, graft_arena *arena, graft_string *acl, graft_error *err) {
    char *bytes;
    ssize_t size = getxattr(path, ACL_NAME, NULL, 0);
    if (size <= 0)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_ALLOC(arena, bytes, (size_t)size));
    size = getxattr(path, ACL_NAME, bytes, (size_t)size);
    GRAFT_TRY(graft_os_check(outcome(size), "read its access rights", err));
    *acl = (graft_string){bytes, (size_t)size};
    return GRAFT_OK;
}

/* An empty one removes what the file inherited from its folder. */
static bool set_acl(int file, graft_string acl) {
    return acl.size ? fsetxattr(file, ACL_NAME, acl.data, acl.size, 0) == 0
                    : fgetxattr(file, ACL_NAME, NULL, 0) <= 0 || fremovexattr(file, ACL_NAME) == 0;
}
#else
static graft_status read_acl(const char *path, graft_arena *arena, graft_string *acl, graft_error *err) {
    (void)path, (void)arena, (void)acl, (void)err;
    return GRAFT_OK;
}

static bool set_acl(int file, graft_string acl) {
    (void)file;
    return !acl.size;
}
#endif

graft_status graft_os_read_rights(const char *path, graft_arena *arena, graft_rights *rights,
                                  graft_error *err) {
    struct stat status;
    GRAFT_TRY(graft_os_check(outcome(stat(path, &status)), "read its access rights", err));
    *rights = (graft_rights){GRAFT_RIGHTS_AT_MOST, status.st_mode & 0777, status.st_uid, status.st_gid};
    return read_acl(path, arena, &rights->acl, err);
}

/* The mode that is safe whatever the file's group and ACL are: what all users but the owner may do. */
static uint32_t mode_for_any_group(const graft_rights *rights) {
    uint32_t common = rights->acl.size ? 0 : rights->mode & rights->mode >> 3 & 07;
    return (rights->mode & 0700) | common << 3 | common;
}

void graft_os_narrow_rights(graft_rights *rights, const graft_rights *limit) {
    if (!rights->use)
        *rights = *limit;
    if (!limit->use)
        return;
    if (rights->group == limit->group && graft_string_equal(rights->acl, limit->acl))
        rights->mode &= limit->mode;
    else
        *rights = (graft_rights){rights->use, mode_for_any_group(rights) & mode_for_any_group(limit),
                                 rights->owner, rights->group};
}

/* A file or folder starts with a mode that is safe, and gets the rest of its rights once it is open. Whether
 * a copy's group may write to it is left to the umask, as for any new file. */
static mode_t first_mode(const graft_rights *rights, mode_t usual) {
    if (rights->use != GRAFT_RIGHTS_AT_MOST)
        return rights->use ? usual & 0700 : usual;
    return mode_for_any_group(rights) | (usual & 0700) | (rights->acl.size ? 0 : rights->mode & S_IWGRP);
}

static bool needs_more_than_a_mode(const graft_rights *rights) {
    return rights->use == GRAFT_RIGHTS_SAME || rights->acl.size ||
           (rights->use && (mode_for_any_group(rights) | S_IWGRP) != (rights->mode | S_IWGRP));
}

/* As far as the caller's rights and the file system allow. */
static void give_rights(int file, const graft_rights *rights, mode_t for_owner) {
    bool is_same = rights->use == GRAFT_RIGHTS_SAME;
    bool has_group = (is_same && fchown(file, (uid_t)rights->owner, (gid_t)rights->group) == 0) ||
                     fchown(file, (uid_t)-1, (gid_t)rights->group) == 0;
    bool is_whole = has_group && set_acl(file, rights->acl);
    mode_t mode = is_whole ? rights->mode : mode_for_any_group(rights);
    /* The umask cannot be read without changing it. What it took from the first mode stays off. */
    struct stat made;
    if (!is_same && !rights->acl.size)
        mode &= fstat(file, &made) == 0 ? made.st_mode | ~first_mode(rights, 0) : 0700;
    fchmod(file, mode | for_owner);
}

graft_os_error graft_os_make_folder(const char *path, const graft_rights *rights) {
    graft_os_file folder;
    graft_os_error code = outcome(mkdir(path, first_mode(rights, 0777)));
    if (!code && needs_more_than_a_mode(rights) &&
        !open_with(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0, &folder)) {
        give_rights((int)folder.handle, rights, 0700);
        graft_os_close(folder);
    }
    return code;
}

/* ---- Open files ---- */

graft_os_error graft_os_open(const char *path, graft_os_file *file) {
    return open_with(path, O_RDONLY, 0, file);
}

graft_os_error graft_os_open_stream(const char *path, graft_os_file *file) {
    return open_with(path, O_WRONLY | O_TRUNC, 0, file);
}

graft_os_error graft_os_create(const char *path, const graft_rights *rights, graft_os_file *file) {
    graft_os_error code = open_with(path, O_WRONLY | O_CREAT | O_EXCL, first_mode(rights, 0666), file);
    if (!code && needs_more_than_a_mode(rights))
        give_rights((int)file->handle, rights, rights->use == GRAFT_RIGHTS_SAME ? 0 : 0600);
    return code;
}

graft_os_error graft_os_close(graft_os_file file) {
    graft_os_error code = outcome(close((int)file.handle));
    return code == EINTR ? 0 : code;
}

graft_os_error graft_os_inspect_open(graft_os_file file, graft_file_facts *facts) {
    struct stat status;
    graft_os_error code = outcome(fstat((int)file.handle, &status));
    *facts = code ? (graft_file_facts){GRAFT_FILE_ABSENT} : facts_of(&status);
    return code;
}

graft_os_error graft_os_seek(graft_os_file file, uint64_t offset) {
    return lseek((int)file.handle, (off_t)offset, SEEK_SET) < 0 ? errno : 0;
}

graft_os_error graft_os_read(graft_os_file file, void *bytes, size_t size, size_t *got) {
    for (*got = 0; *got < size;) {
        ssize_t count =
            read((int)file.handle, (char *)bytes + *got, GRAFT_MIN(size - *got, LARGEST_TRANSFER));
        if (count > 0)
            *got += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return outcome(count);
    }
    return 0;
}

graft_os_error graft_os_write(graft_os_file file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count =
            write((int)file.handle, (const char *)bytes + done, GRAFT_MIN(size - done, LARGEST_TRANSFER));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count == 0 ? EIO : errno;
    }
    return 0;
}

const char *graft_os_map(graft_os_file file, uint64_t offset, size_t size) {
    void *data = mmap(NULL, size, PROT_READ, MAP_FLAGS, (int)file.handle, (off_t)offset);
    return data == MAP_FAILED ? NULL : data;
}

void graft_os_unmap(graft_string mapping) {
    if (mapping.size)
        munmap((void *)mapping.data, mapping.size);
}
#endif
