/* Reading numbers and matching names. */
#include "base/text.h"
#include "check.h"

static void parses_integers_to_their_limits(void **state) {
    int64_t value;
    (void)state;
    assert_true(graft_parse_int(GRAFT_S("-9223372036854775808"), &value) && value == INT64_MIN);
    assert_false(graft_parse_int(GRAFT_S("9223372036854775808"), &value));
    assert_false(graft_parse_int(GRAFT_S("-"), &value));
    assert_false(graft_parse_int(GRAFT_S("1x"), &value));
}

static void finds_the_nearest_name(void **state) {
    const char *const names[] = {"Softplus", "MaxPool3D", "MaxPool", "Softmax", "LogSoftmax"};
    graft_nearest typo = graft_nearest_to(GRAFT_S("Sofmax")), lower = graft_nearest_to(GRAFT_S("maxpool"));
    (void)state;
    for (size_t i = 0; i < GRAFT_COUNT(names); i++) {
        graft_nearest_offer(&typo, graft_str(names[i]));
        graft_nearest_offer(&lower, graft_str(names[i]));
    }
    assert_text(typo.best, "Softmax");
    assert_text(lower.best, "MaxPool");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(parses_integers_to_their_limits),
                                       cmocka_unit_test(finds_the_nearest_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
