/* Cutting out a sub-graph. */
#include "passes.h"

#include <stdio.h>

static graft_status extract(graft_graph *graph, const char *input, const char *output) {
    graft_string names[] = {graft_str(input), graft_str(output)};
    return graft_extract(
        graph, &(graft_extract_options){sizeof(graft_extract_options), names, input != NULL, names + 1, 1},
        &test_error);
}

static void extracts_from_a_very_long_chain(void **state) {
    enum { LENGTH = 200000 };
    (void)state;
    graft_graph *graph = test_parse("n0 = In()");
    graft_port last = {test_node(graph, "n0")};
    for (int i = 1; i < LENGTH; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", i);
        graft_node_spec spec = {sizeof spec,     GRAFT_S("S"),     graft_str(name),
                                .inputs = &last, .input_count = 1, .output_count = 1};
        graft_node_id node;
        assert_ok(graft_node_add(graph, graft_main_region(), &spec, &node, &test_error));
        last.node = node;
    }
    assert_ok(extract(graph, "n10", "n199990"));
    assert_int_equal(graft_graph_count(graph).nodes, 199981);
    graft_graph_destroy(graph);
}

static graft_status extract_after_a(graft_graph *graph) {
    return extract(graph, "a", "out");
}

static void extraction_keeps_an_awaited_effect_that_can_run(void **state) {
    const char *runnable = "k = Const(); w = Assign(k); a = S(k, ^w); b = S(a); out = S(b, ^a)";
    (void)state;
    graft_graph *graph = test_parse(runnable);
    assert_ok(extract_after_a(graph));
    assert_int_equal(graft_node_control_count(graph, test_node(graph, "out")), 1);
    assert_int_equal(graft_first_waiter(graph, test_node(graph, "w")).node.raw,
                     test_node(graph, "a/computed").raw);
    graft_graph_destroy(graph);
    graph = test_parse("k = In(); w = Assign(k); a = S(k, ^w); b = S(a); out = S(b, ^a)");
    assert_ok(extract_after_a(graph));
    assert_int_equal(graft_graph_count(graph).nodes, 3);
    graft_graph_destroy(graph);
    test_out_of_memory(runnable, extract_after_a);
}

static void extraction_refuses_a_cut_through_a_loop(void **state) {
    (void)state;
    graft_graph *graph = test_parse(TEST_LOOP);
    assert_fails(extract(graph, "a", "b"), GRAFT_ERR_UNSUPPORTED, "inside a loop");
    assert_graph(graph, TEST_LOOP);
    graft_graph_destroy(graph);
}

static graft_status extract_the_end(graft_graph *graph) {
    return extract(graph, "u", "out");
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    test_out_of_memory(TEST_MIXED_GRAPH, extract_the_end);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(extracts_from_a_very_long_chain),
                                       cmocka_unit_test(extraction_keeps_an_awaited_effect_that_can_run),
                                       cmocka_unit_test(extraction_refuses_a_cut_through_a_loop),
                                       cmocka_unit_test(survives_running_out_of_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
