/* Tests that work on files. */
#ifndef GRAFT_TESTS_FOLDERS_H
#define GRAFT_TESTS_FOLDERS_H

#include "check.h"

#ifdef _WIN32
#define TEST_NULL_DEVICE "NUL"
#else
#define TEST_NULL_DEVICE "/dev/null"
#endif

/* Ends a test that cannot apply on this system, and says why. */
void test_skip(const char *reason);

/* Runs the test inside a new, empty folder. */
#define in_folder(test) cmocka_unit_test_setup_teardown(test, test_enter_folder, test_leave_folder)
int test_enter_folder(void **state);
int test_leave_folder(void **state);

/* Root may write anything, so it hands the empty folder to another user, and is that user until it leaves. */
void test_give_up_root(void);

/* Makes the write that passes this size short and the next one fail, as a full disk does. SIZE_MAX: none. */
void test_limit_file_size(size_t size);

void test_make_folder(const char *path);
void test_change_folder(const char *path);
void test_write_file(const char *path, const char *text);

/* The name, the mode and the contents of all that is in a folder. */
graft_string test_folder_state(const char *path, bool with_hidden, graft_arena *storage);

#endif
