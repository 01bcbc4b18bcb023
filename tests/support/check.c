#include "check.h"

#include "base/table.h"

#include <stdlib.h>

graft_error test_error;

void test_check_status(graft_status got, graft_status expected, const char *text, const char *file,
                       int line) {
    if (got == expected && (got == GRAFT_OK || strstr(test_error.message, text)))
        return;
    print_error("expected status %d \"%s\", got %d \"%s\"\n", expected, text, got,
                got == GRAFT_OK ? "" : test_error.message);
    _fail(file, line);
}

void test_check_text(graft_string got, const char *expected, const char *file, int line) {
    if (graft_string_is(got, expected))
        return;
    print_error("expected: %s\n", expected);
    print_error("     got: %.*s\n", GRAFT_FMT(got));
    _fail(file, line);
}

int test_run_table(const char *name, const void *rows, size_t count, size_t row_size,
                   CMUnitTestFunction check) {
    struct CMUnitTest *tests = calloc(count, sizeof *tests);
    for (size_t i = 0; i < count; i++) {
        void *row = (char *)rows + i * row_size;
        tests[i] = (struct CMUnitTest){.name = *(const char **)row, .test_func = check, .initial_state = row};
    }
    int failures = _cmocka_run_group_tests(name, tests, count, NULL, NULL);
    free(tests);
    return failures;
}

uint32_t test_random(uint64_t *state, uint32_t bound) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return graft_hash_number(*state) % bound;
}

static void *counted_reallocate(void *user, void *block, size_t size) {
    test_allocator *counter = user;
    if (counter->successes_left == 0) {
        counter->has_failed = true;
        counter->successes_left -= counter->fails_once;
        return NULL;
    }
    counter->successes_left--;
    counter->live_blocks += !block;
    return realloc(block, size);
}

static void counted_release(void *user, void *block) {
    ((test_allocator *)user)->live_blocks--;
    free(block);
}

void test_allocator_init(test_allocator *counter) {
    *counter = (test_allocator){{counted_reallocate, counted_release, counter}, -1, 0, false};
}
