#include "passes.h"

static const graft_backend backend = {sizeof backend, .except = "U"};
const graft_partition_options test_except_u = {sizeof test_except_u, &backend, 1};

static bool note_kind(void *kinds, const graft_difference *difference) {
    *(unsigned *)kinds |= 1u << difference->kind;
    return true;
}

graft_status test_diff(const graft_graph *first, const graft_graph *second, unsigned *kinds) {
    graft_diff_options options = {sizeof options, note_kind, kinds};
    bool same;
    *kinds = 0;
    graft_status status = graft_graph_diff(first, second, &options, &same, &test_error);
    assert_int_equal(same, status == GRAFT_OK && !*kinds);
    return status;
}

unsigned test_differences(const graft_graph *first, const graft_graph *second) {
    unsigned kinds;
    assert_ok(test_diff(first, second, &kinds));
    return kinds;
}

void test_expect_plan(const char *format, const char *text, const graft_partition_options *options,
                      const char *expected, const char *last_reason) {
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = format ? test_parse_model(format, text) : test_parse(text);
    graft_plan *plan;
    assert_ok(graft_plan_create(graph, options, &plan, &test_error));
    assert_text(test_describe_plan(graph, plan, false, &storage), expected);
    if (last_reason)
        assert_string_equal(graft_plan_left_out(plan, graft_plan_left_out_count(plan) - 1)->text,
                            last_reason);
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}
