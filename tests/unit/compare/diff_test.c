/* Comparing graphs. */
#include "passes.h"

static const struct diff_case {
    const char *name, *text;
    graft_difference_kind kind;
} diff_cases[] = {
    {"another order", "a = S(x, y, ^y, ^x) {n = 1}; y = In(); x = In()"},
    {"swapped inputs", "x = In(); y = In(); a = S(y, x, ^x, ^y) {n = 1}", GRAFT_DIFFERS_IN_INPUTS},
    {"a changed attribute", "x = In(); y = In(); a = S(x, y, ^x, ^y) {n = 2}", GRAFT_DIFFERS_IN_ATTRS},
    {"a missing attribute", "x = In(); y = In(); a = S(x, y, ^x, ^y)", GRAFT_DIFFERS_IN_ATTRS},
    {"a missing control edge", "x = In(); y = In(); a = S(x, y, ^x) {n = 1}", GRAFT_DIFFERS_IN_CONTROLS},
    {"another op", "x = In(); y = In(); a = T(x, y, ^x, ^y) {n = 1}", GRAFT_DIFFERS_IN_OP},
    {"one more node", "x = In(); y = In(); a = S(x, y, ^x, ^y) {n = 1}; b = S(a)", GRAFT_DIFFERS_IN_NODES},
};

static void check_diff(void **state) {
    const struct diff_case *row = *state;
    graft_graph *first = test_parse("x = In(); y = In(); a = S(x, y, ^x, ^y) {n = 1}"),
                *second = test_parse(row->text);
    assert_int_equal(test_differences(first, second), row->kind ? 1u << row->kind : 0);
    assert_int_equal(test_differences(second, first), row->kind ? 1u << row->kind : 0);
    graft_graph_destroy(first);
    graft_graph_destroy(second);
}

static graft_status compare_with_another(graft_graph *graph) {
    graft_graph *other = test_parse("x = In(); p = In(); a = S(p, x, ^p) {n = 2}; u = U(a, ^x)");
    unsigned kinds;
    graft_status status = test_diff(graph, other, &kinds);
    graft_graph_destroy(other);
    assert_true(status != GRAFT_OK || kinds);
    return status;
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    test_out_of_memory(TEST_MIXED_GRAPH, compare_with_another);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(survives_running_out_of_memory)};
    return run_table(diff_cases, check_diff) + cmocka_run_group_tests(tests, NULL, NULL);
}
