#include "folders.h"

#include "base/output.h"
#include "os/read.h"

#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[PATH_MAX];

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
    (void)state;
    return seteuid(getuid()) || chdir("/") || nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void test_give_up_root(void) {
    enum { NOBODY = 65534 };
    if (geteuid() == 0 && (chown(".", NOBODY, (gid_t)-1) || seteuid(NOBODY)))
        skip();
}

void test_limit_file_size(size_t size) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size == SIZE_MAX ? limit.rlim_max : size;
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

void test_write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void describe(const char *path, bool with_hidden, graft_buffer *text) {
    struct stat facts;
    graft_names names = {0};
    graft_string bytes = GRAFT_S("");
    assert_int_equal(lstat(path, &facts), 0);
    assert_ok(S_ISDIR(facts.st_mode) ? graft_list_folder(text->arena, path, &names, &test_error)
                                     : graft_file_read(path, SIZE_MAX, text->arena, &bytes, &test_error));
    assert_true(
        graft_buffer_append(text, graft_string_format(text->arena, "\n%s %o ", path, facts.st_mode)) &&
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
