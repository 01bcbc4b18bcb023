/* Reading option structs. */
#include "base/arguments.h"
#include "check.h"

static void options_of_other_versions_are_read_by_size(void **state) {
    struct {
        size_t struct_size, known, newer;
    } given = {sizeof given, 5, 0};
    struct {
        size_t struct_size, known;
    } ours;
    (void)state;
    assert_ok(graft_read_options(&ours, sizeof ours, &given, &test_error));
    assert_int_equal(ours.known, 5);
    given.newer = 1;
    assert_fails(graft_read_options(&ours, sizeof ours, &given, &test_error), GRAFT_ERR_UNSUPPORTED, "newer");
    given.struct_size = sizeof(size_t);
    assert_ok(graft_read_options(&ours, sizeof ours, &given, &test_error));
    assert_int_equal(ours.known, 0);
    given.struct_size = 0;
    assert_fails(graft_read_options(&ours, sizeof ours, &given, &test_error), GRAFT_ERR_ARGUMENT, "_INIT");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(options_of_other_versions_are_read_by_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
