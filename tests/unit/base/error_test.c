/* Error messages. */
#include "base/error.h"
#include "check.h"

static void messages_stay_on_one_line_and_within_bounds(void **state) {
    (void)state;
    graft_fail(&test_error, GRAFT_ERR_INVALID, "bad \x1b[2J\nname");
    graft_error_prepend(&test_error, "node %d", 3);
    assert_string_equal(test_error.message, "node 3: bad ?[2J?name");
    graft_error_append(&test_error, "%02000d", 0);
    assert_true(graft_ends_with(graft_str(test_error.message), GRAFT_S("0...")));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(messages_stay_on_one_line_and_within_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
