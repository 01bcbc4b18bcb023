#include "folders.h"

#include "base/output.h"
#include "os/read.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include "os/windows/wide.h"

static char folder[MAX_PATH];

void test_change_folder(const char *path) {
    assert_true(SetCurrentDirectoryA(path));
}

int test_enter_folder(void **state) {
    (void)state;
    DWORD size = GetTempPathA(sizeof folder, folder);
    snprintf(folder + size, sizeof folder - size, "graft-%llx", (unsigned long long)graft_os_unique_number());
    return !CreateDirectoryA(folder, NULL) || !SetCurrentDirectoryA(folder);
}

static bool remove_tree(graft_arena *arena, const char *path) {
    graft_names names = {0};
    if (graft_facts_of_name(path).kind == GRAFT_FILE_FOLDER && graft_list_folder(arena, path, &names, NULL))
        return false;
    for (uint32_t i = 0; i < names.count; i++)
        remove_tree(arena, graft_join_path(arena, path, names.items[i]));
    return !graft_os_remove(path);
}

int test_leave_folder(void **state) {
    (void)state;
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    bool is_gone = SetCurrentDirectoryA("\\") && remove_tree(&arena, folder);
    graft_arena_release(&arena);
    return !is_gone;
}

void test_give_up_root(void) {
    test_skip("Windows has no modes");
}

void test_limit_file_size(size_t size) {
    if (size != SIZE_MAX)
        test_skip("Windows cannot limit the size of files");
}

static unsigned mode_of(const char *path) {
    return GetFileAttributesA(path);
}

#else
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[PATH_MAX];

void test_change_folder(const char *path) {
    assert_int_equal(chdir(path), 0);
}

int test_enter_folder(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/graft-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

int test_leave_folder(void **state) {
    enum { DEEPEST = 64 }; /* musl goes no deeper than the number of folders that it may hold open. */
    (void)state;
    return (geteuid() != getuid() && seteuid(getuid())) || chdir("/") ||
           nftw(folder, remove_entry, DEEPEST, FTW_DEPTH | FTW_PHYS);
}

void test_give_up_root(void) {
    enum { NOBODY = 65534 };
    if (geteuid() == 0 && (chown(".", NOBODY, (gid_t)-1) || seteuid(NOBODY)))
        test_skip("root cannot become another user here");
}

void test_limit_file_size(size_t size) {
#ifdef __wasm__
    if (size != SIZE_MAX)
        test_skip("WebAssembly cannot limit the size of files");
#else
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size == SIZE_MAX ? limit.rlim_max : size;
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
#endif
}

static unsigned mode_of(const char *path) {
    struct stat facts;
    assert_int_equal(lstat(path, &facts), 0);
    return facts.st_mode;
}
#endif

void test_skip(const char *reason) {
    print_message("Skipped: %s.\n", reason);
    skip();
}

void test_make_folder(const char *path) {
    assert_int_equal(graft_os_make_folder(path, &(graft_rights){0}), 0);
}

void test_write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "wb");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void describe(const char *path, bool with_hidden, graft_buffer *text) {
    graft_file_kind kind = graft_facts_of_name(path).kind;
    graft_names names = {0};
    graft_string bytes = GRAFT_S("");
    assert_ok(kind == GRAFT_FILE_FOLDER ? graft_list_folder(text->arena, path, &names, &test_error)
                                        : graft_file_read(path, SIZE_MAX, text->arena, &bytes, &test_error));
    assert_true(
        graft_buffer_append(text, graft_string_format(text->arena, "\n%s %o ", path, mode_of(path))) &&
        graft_buffer_append(text, bytes));
    for (uint32_t i = 0; i < names.count; i++)
        if (with_hidden || names.items[i][0] != '.')
            describe(graft_join_path(text->arena, path, names.items[i]), with_hidden, text);
}

graft_string test_folder_state(const char *path, bool with_hidden, graft_arena *storage) {
    graft_buffer text = {storage};
    describe(path, with_hidden, &text);
    return graft_buffer_string(&text);
}
