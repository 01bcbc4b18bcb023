/* What only Windows has: drives, wide names, files in use, and its kind of rights and pipes. */
#include "folders.h"

#include "graft/model.h"
#include "os/file_set.h"

#ifdef _WIN32
#include "os/windows/wide.h"

#include <stdio.h>

static graft_arena arena;

static graft_status save(const char *path, const char *text) {
    return graft_write_file(path, graft_str(text), NULL, &test_error);
}

static graft_string contents(const char *path) {
    graft_string bytes;
    assert_ok(graft_read_file(path, SIZE_MAX, &arena, &bytes, &test_error));
    return bytes;
}

static void assert_entry_count(uint32_t count) {
    graft_names names;
    assert_ok(graft_list_folder(&arena, ".", &names, &test_error));
    assert_int_equal(names.count, count);
}

static void paths_get_the_prefix_of_their_kind(void **state) {
    (void)state;
    static const struct {
        const char *path;
        const wchar_t *wide;
    } rows[] = {{"C:/a/./b/../c", L"\\\\?\\C:\\a\\c"},
                {"\\\\?\\C:\\a/.", L"\\\\?\\C:\\a"},
                {"\\\\?\\C:", L"\\\\?\\C:\\"},
                {"\\\\.\\C:\\a", L"\\\\?\\C:\\a"},
                {"//server/share/a", L"\\\\?\\UNC\\server\\share\\a"},
                {"\\\\?\\UNC\\server\\share\\a", L"\\\\?\\UNC\\server\\share\\a"},
                {"NUL", L"\\\\.\\NUL"}};
    for (size_t i = 0; i < GRAFT_COUNT(rows); i++) {
        graft_wide_path wide;
        assert_int_equal(graft_widen(rows[i].path, &wide), 0);
        assert_memory_equal(wide.text, rows[i].wide, (wcslen(rows[i].wide) + 1) * sizeof(wchar_t));
    }
    assert_text(graft_folder_of("C:model"), "C:");
    assert_text(graft_folder_of("C:\\a/b\\model"), "C:\\a/b\\");
    assert_text(graft_trim_separators(GRAFT_S("C:\\\\")), "C:\\");
    assert_text(graft_trim_separators(GRAFT_S("C:\\a\\/")), "C:\\a");
}

static void every_spelling_names_one_file(void **state) {
    (void)state;
    const char *full;
    assert_ok(save("model", "first"));
    assert_ok(graft_os_resolve("MODEL", &arena, &full, &test_error));
    assert_true(full[1] == ':' && graft_ends_with(graft_str(full), GRAFT_S("/model")));
    const char *spellings[] = {full, graft_string_format(&arena, "\\%s", full + 3).data,
                               graft_string_format(&arena, "%.2smodel", full).data,
                               graft_string_format(&arena, "\\\\?\\%s", full).data, ".\\model"};
    for (size_t i = 0; i < GRAFT_COUNT(spellings); i++) {
        assert_ok(save(spellings[i], spellings[i]));
        assert_text(contents("model"), spellings[i]);
        assert_entry_count(1);
    }
}

static void names_are_utf8(void **state) {
    (void)state;
    assert_ok(save("\xC3\xA8\xE6\xA8\xA1\xF0\x9F\x8C\xB1", "x"));
    assert_true(GetFileAttributesW(L"\x00E8\x6A21\xD83C\xDF31") != INVALID_FILE_ATTRIBUTES);
    assert_fails(save("\xE8", "x"), GRAFT_ERR_IO, "not valid UTF-8");
    assert_fails(save("a?b", "x"), GRAFT_ERR_IO, "does not allow such a name");
    assert_entry_count(1);
}

static void a_file_that_another_program_holds_is_kept(void **state) {
    (void)state;
    assert_ok(save("model", "old"));
    HANDLE held = CreateFileW(L"model", GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    graft_status status = save("model", "new");
    assert_true(CloseHandle(held));
    assert_fails(status, GRAFT_ERR_IO, "Another program has the file open");
    assert_text(contents("model"), "old");
    assert_entry_count(1);
}

static void a_mapped_file_gives_up_its_name_when_it_is_removed(void **state) {
    (void)state;
    graft_string bytes;
    bool mapped;
    assert_ok(save("model", "old"));
    assert_ok(graft_file_map("model", 3, &arena, &bytes, &mapped, &test_error));
    assert_true(mapped && !graft_os_remove("model") && !graft_exists("model"));
    assert_ok(save("model", "new"));
    assert_text(bytes, "old");
    graft_os_unmap(bytes);
    assert_text(contents("model"), "new");
    assert_entry_count(1);
}

static void a_read_only_file_is_kept(void **state) {
    (void)state;
    assert_ok(save("model", "old"));
    assert_true(SetFileAttributesW(L"model", FILE_ATTRIBUTE_READONLY));
    graft_status status = save("model", "new");
    assert_true(SetFileAttributesW(L"model", FILE_ATTRIBUTE_NORMAL));
    assert_fails(status, GRAFT_ERR_IO, "Permission denied");
    assert_text(contents("model"), "old");
}

static bool is_public(const char *path) {
    graft_rights rights;
    assert_ok(graft_os_read_rights(path, &arena, &rights, &test_error));
    return rights.mode & 04;
}

static void what_is_private_stays_private(void **state) {
    (void)state;
    graft_os_file file;
    graft_file_set set;
    assert_ok(save("public", "x"));
    if (!is_public("public"))
        test_skip("every file in the temporary folder is private");
    assert_false(graft_os_create("secret", &(graft_rights){GRAFT_RIGHTS_AT_MOST, 0600}, &file) ||
                 graft_os_close(file));
    assert_ok(save("secret", "replaced"));
    assert_ok(graft_file_set_open(&set, &arena, ".", &(graft_rights){0}, &test_error));
    assert_ok(graft_file_set_copy(&set, "secret", "secret copy", &test_error));
    assert_ok(graft_file_set_copy(&set, "public", "public copy", &test_error));
    assert_ok(graft_file_set_copy(&set, "secret", "public", &test_error));
    assert_ok(graft_file_set_commit(&set, &test_error));
    graft_file_set_close(&set);
    assert_true(is_public("public copy"));
    assert_false(is_public("secret") || is_public("secret copy") || is_public("public"));
}

static void a_pipe_is_written_directly(void **state) {
    (void)state;
    const char *name = graft_string_format(&arena, "\\\\.\\pipe\\graft-%lu", GetCurrentProcessId()).data;
    HANDLE pipe = CreateNamedPipeA(name, PIPE_ACCESS_INBOUND, PIPE_TYPE_BYTE, 1, 0, 100, 0, NULL);
    char bytes[100];
    size_t size;
    assert_ok(save(name, "through"));
    assert_int_equal(graft_os_read((graft_os_file){(intptr_t)pipe}, bytes, sizeof bytes, &size), 0);
    assert_text(((graft_string){bytes, size}), "through");
    assert_true(CloseHandle(pipe));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_get_the_prefix_of_their_kind),
        in_folder(every_spelling_names_one_file),
        in_folder(names_are_utf8),
        in_folder(a_file_that_another_program_holds_is_kept),
        in_folder(a_mapped_file_gives_up_its_name_when_it_is_removed),
        in_folder(a_read_only_file_is_kept),
        in_folder(what_is_private_stays_private),
        in_folder(a_pipe_is_written_directly),
    };
    graft_arena_init(&arena, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failed;
}

#else
static void windows(void **state) {
    (void)state;
    test_skip("this is not Windows");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(windows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
