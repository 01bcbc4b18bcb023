/* cmocka, and checks that need no graph. */
#ifndef GRAFT_TESTS_CHECK_H
#define GRAFT_TESTS_CHECK_H

#include "base/memory.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The error that assert_ok and assert_fails report: pass &test_error to the call. */
extern graft_error test_error;

#define assert_ok(call) test_check_status(call, GRAFT_OK, "", __FILE__, __LINE__)
/* The call must fail with `status` and a message that contains `text`. */
#define assert_fails(call, status, text) test_check_status(call, status, text, __FILE__, __LINE__)
#define assert_text(string, expected) test_check_text(string, expected, __FILE__, __LINE__)

void test_check_status(graft_status got, graft_status expected, const char *text, const char *file, int line);
void test_check_text(graft_string got, const char *expected, const char *file, int line);

/* Runs `check` on each row of a table whose rows start with their name; *state is the row. */
#define run_table(rows, check) test_run_table(#rows, rows, GRAFT_COUNT(rows), sizeof(rows)[0], check)
int test_run_table(const char *name, const void *rows, size_t count, size_t row_size,
                   CMUnitTestFunction check);

/* A seeded random number below `bound`. */
uint32_t test_random(uint64_t *state, uint32_t bound);

/* An allocator that counts live blocks and, once `successes_left` reaches 0, fails. */
typedef struct test_allocator {
    graft_allocator allocator;
    long successes_left; /* Negative: never fail. */
    long live_blocks;
    bool fails_once; /* Every allocation after the failed one succeeds. */
    bool has_failed;
} test_allocator;

void test_allocator_init(test_allocator *counter);

#endif
