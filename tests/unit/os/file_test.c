#include "folders.h"

#include "base/output.h"
#include "graft/model.h"
#include "os/file_set.h"

#include <stdio.h>
#include <stdlib.h>

#ifndef _WIN32
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

static graft_arena arena;

static graft_status write_text(void *text, graft_sink sink, graft_error *err) {
    return sink.write(sink.user, text, strlen(text)) ? GRAFT_OK : graft_fail(err, GRAFT_ERR_IO, "refused");
}

static graft_status write_and_give_up(void *text, graft_sink sink, graft_error *err) {
    assert_ok(write_text(text, sink, err));
    return graft_fail(err, GRAFT_ERR_CANCELLED, "gave up");
}

static graft_status save(const char *path, const char *text) {
    return graft_file_replace(path, NULL, write_text, (void *)text, &test_error);
}

static graft_string contents(const char *path) {
    graft_string bytes;
    assert_ok(graft_read_file(path, SIZE_MAX, &arena, &bytes, &test_error));
    return bytes;
}

static int entry_count(void) {
    graft_names names;
    assert_ok(graft_list_folder(&arena, ".", &names, &test_error));
    return (int)names.count;
}

static const char *long_text(size_t size) {
    return memset(graft_arena_zeroed(&arena, size + 1, 1), 'x', size);
}

static void a_mapped_file_can_be_saved_over(void **state) {
    (void)state;
    graft_string bytes;
    bool mapped;
    assert_ok(save("model", "old"));
    assert_ok(graft_file_map("model", 3, &arena, &bytes, &mapped, &test_error));
    assert_true(mapped);
    assert_ok(save("model", ""));
    assert_text(bytes, "old");
    graft_os_unmap(bytes);
    assert_ok(graft_file_map("model", 3, &arena, &bytes, &mapped, &test_error));
    assert_true(!mapped && bytes.size == 0);
    assert_int_equal(entry_count(), 1);
}

static void failures_name_their_cause(void **state) {
    (void)state;
    graft_string bytes;
    bool mapped;
    assert_ok(save("model", "four"));
    assert_fails(graft_file_read("model", 3, &arena, &bytes, &test_error), GRAFT_ERR_LIMIT, "3 bytes");
    assert_fails(graft_read_file("absent", 9, &arena, &bytes, &test_error), GRAFT_ERR_IO,
                 "absent: cannot open it: No such file");
    assert_fails(graft_file_map(".", 9, &arena, &bytes, &mapped, &test_error), GRAFT_ERR_IO, "folder");
    assert_fails(save(".", "x"), GRAFT_ERR_IO, "folder");
    assert_fails(save("absent/model", "x"), GRAFT_ERR_IO, "No such file");
    assert_fails(save("", "x"), GRAFT_ERR_IO, "No such file");
    assert_int_equal(entry_count(), 1);
}

static void a_failed_save_leaves_the_old_file(void **state) {
    (void)state;
    assert_ok(save("model", "old"));
    assert_fails(graft_file_replace("model", NULL, write_and_give_up, "new", &test_error),
                 GRAFT_ERR_CANCELLED, "gave up");
    test_limit_file_size(10);
    graft_status status = save("model", long_text(20));
    test_limit_file_size(SIZE_MAX);
    assert_fails(status, GRAFT_ERR_IO, "cannot write: File too large");
    assert_text(contents("model"), "old");
    assert_int_equal(entry_count(), 1);
}

/* The file is sparse where the file system allows. */
static void offsets_may_pass_4_gibibytes(void **state) {
    (void)state;
    const uint64_t offset = UINT64_C(5) << 30;
    graft_os_file file;
    graft_buffer copy = {&arena};
    assert_false(graft_os_create("data", &(graft_rights){0}, &file) || graft_os_seek(file, offset) ||
                 graft_os_write(file, "the end", 7) || graft_os_close(file));
    assert_true(graft_facts_of("data").size == offset + 7);
    assert_ok(graft_copy_range("data", offset + 4, 3, graft_buffer_sink(&copy), &test_error));
    assert_text(graft_buffer_string(&copy), "end");
}

static void the_longest_name_works(void **state) {
    (void)state;
    const char *name = long_text(255);
    assert_ok(save(name, "long"));
    assert_text(contents(name), "long");
}

static void paths_may_be_long_and_in_any_script(void **state) {
    (void)state;
    const char *path = "";
    while (strlen(path) < 900)
        test_make_folder(
            path = graft_join_path(&arena, path, "mod\xC3\xA8le \xE6\xA8\xA1\xE5\x9E\x8B of some length"));
    const char *name = "\xF0\x9F\x8C\xB1.pb", *file = graft_join_path(&arena, path, name), *resolved;
    graft_names names;
    assert_ok(save(file, "old"));
    assert_ok(save(file, "new\r\n\x1A\n"));
    assert_ok(graft_os_resolve(file, &arena, &resolved, &test_error));
    assert_text(contents(resolved), "new\r\n\x1A\n");
    assert_ok(graft_list_folder(&arena, path, &names, &test_error));
    assert_true(names.count == 1 && !strcmp(names.items[0], name));
    assert_fails(save(long_text(5000), "x"), GRAFT_ERR_IO, "too long");
}

/* windows_test.c has what Windows has instead. */
#ifndef _WIN32
static mode_t mode_of(const char *path) {
    struct stat facts;
    assert_int_equal(lstat(path, &facts), 0);
    return facts.st_mode;
}

static void an_endless_file_is_refused(void **state) {
    (void)state;
    graft_string bytes;
    assert_fails(graft_file_read("/dev/zero", 200000, &arena, &bytes, &test_error), GRAFT_ERR_LIMIT,
                 "200000");
    assert_fails(graft_read_file("/dev/zero", 1 << 20, &arena, &bytes, &test_error), GRAFT_ERR_LIMIT,
                 "of 1 MiB");
}

static void permissions_follow_the_umask_then_the_old_file(void **state) {
    (void)state;
    mode_t before = umask(027);
    assert_ok(save("model", "old"));
#ifndef __wasm__ /* Its umask() does not reach node's. */
    assert_int_equal(mode_of("model") & 0777, 0640);
#endif
    chmod("model", 0664);
    assert_ok(save("model", "new"));
    assert_int_equal(mode_of("model") & 0777, 0664);
    umask(before);
}

static void a_read_only_file_is_kept(void **state) {
    (void)state;
    test_give_up_root();
    assert_ok(save("model", "old"));
    chmod("model", 0444);
    assert_fails(save("model", "new"), GRAFT_ERR_IO, "Permission denied");
    assert_text(contents("model"), "old");
}

static void links_are_followed(void **state) {
    (void)state;
    assert_false(mkdir("sub", 0777) || symlink("sub/link", "link") || symlink("model", "sub/link") ||
                 symlink("loop", "loop"));
    assert_ok(save("link", "created"));
    assert_text(contents("sub/model"), "created");
    assert_ok(save("link", "replaced"));
    assert_text(contents("sub/model"), "replaced");
    assert_true(S_ISLNK(mode_of("link")) && S_ISLNK(mode_of("sub/link")));
    assert_fails(save("loop", "x"), GRAFT_ERR_IO, "ymbolic link"); /* C libraries word it differently. */
}

static void pipes_are_read_and_written_directly(void **state) {
    (void)state;
#ifdef __wasm__
    test_skip("WebAssembly has no fork");
#endif
    const char *text = long_text(300000);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit((int)save("pipe", text));
    graft_string bytes;
    bool mapped;
    assert_ok(graft_file_map("pipe", 300000, &arena, &bytes, &mapped, &test_error));
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    assert_true(!mapped && graft_string_is(bytes, text) && S_ISFIFO(mode_of("pipe")));
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        in_folder(a_mapped_file_can_be_saved_over),
        in_folder(failures_name_their_cause),
        in_folder(a_failed_save_leaves_the_old_file),
        in_folder(offsets_may_pass_4_gibibytes),
        in_folder(the_longest_name_works),
        in_folder(paths_may_be_long_and_in_any_script),
#ifndef _WIN32
        in_folder(an_endless_file_is_refused),
        in_folder(permissions_follow_the_umask_then_the_old_file),
        in_folder(a_read_only_file_is_kept),
        in_folder(links_are_followed),
        in_folder(pipes_are_read_and_written_directly),
#endif
    };
    graft_arena_init(&arena, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failed;
}
