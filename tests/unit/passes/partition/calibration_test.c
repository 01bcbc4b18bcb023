/* Adding taps, and turning them into ranges or taking them out. */
#include "passes.h"

static void calibration_is_all_or_nothing(void **state) {
    (void)state;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse("x = In(); a = S(x, x); u = U(a); b = S(a, u, a)");
    assert_fails(graft_pipeline_run(graph, "finish-calibration", NULL, &test_error), GRAFT_ERR_NOT_FOUND,
                 "no taps");
    assert_ok(graft_calibrate(graph, &test_except_u, NULL, &test_error));
    const char *tapped = test_print(graph, GRAFT_PRINT_ONE_LINE, &storage).data;
    assert_fails(graft_pipeline_run(graph, "finish-calibration(min=[0,1],max=[1,2])", NULL, &test_error),
                 GRAFT_ERR_NOT_FOUND, "graft_segment_1/tap_1");
    assert_fails(
        graft_pipeline_run(graph, "finish-calibration(min=[0,1,2],max=[1,nan,3])", NULL, &test_error),
        GRAFT_ERR_INVALID, "finite");
    assert_graph_attrs(graph, tapped);

    graft_attr maxes;
    assert_ok(graft_pipeline_run(graph, "finish-calibration(min=[0,1,2],max=[1,2,3])", NULL, &test_error));
    assert_ok(graft_node_attr(graph, test_node(graph, "graft_segment_1"), GRAFT_S("graft_range_max"),
                              &storage, &maxes, &test_error));
    assert_int_equal(maxes.count, 2);
    assert_memory_equal(maxes.as.floats, ((float[]){2, 3}), 2 * sizeof(float));
    assert_ok(graft_inline(graph, NULL, NULL, &test_error));
    assert_graph(graph, "x = In(); a = S(x, x); u = U(a); b = S(a, u, a)");
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static graft_status calibrate(graft_graph *graph) {
    return graft_calibrate(graph, &test_except_u, NULL, &test_error);
}

static graft_status unit_range(void *user, const graft_tap *tap, graft_range *range, graft_error *err) {
    (void)user, (void)tap, (void)err;
    *range = (graft_range){0, 1};
    return GRAFT_OK;
}

static graft_status finish_calibration(graft_graph *graph) {
    return graft_finish_calibration(
        graph, &(graft_calibration_options){sizeof(graft_calibration_options), unit_range}, &test_error);
}

static graft_status inline_segments(graft_graph *graph) {
    return graft_inline(graph, NULL, NULL, &test_error);
}

/* The operation must undo its own failure, before the transaction takes back the calibration. */
static graft_status after_calibrating(graft_graph *graph, graft_status (*operation)(graft_graph *graph)) {
    graft_transaction transaction = graft_graph_begin(graph);
    graft_status status = calibrate(graph);
    if (status == GRAFT_OK) {
        graft_graph_counts before = graft_graph_count(graph);
        status = operation(graph);
        graft_graph_counts after = graft_graph_count(graph);
        assert_int_equal(before.nodes == after.nodes && before.data_edges == after.data_edges,
                         status != GRAFT_OK);
    }
    return graft_graph_end(graph, transaction, status);
}

static graft_status calibrate_and_finish(graft_graph *graph) {
    return after_calibrating(graph, finish_calibration);
}

static graft_status calibrate_and_inline(graft_graph *graph) {
    return after_calibrating(graph, inline_segments);
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    test_out_of_memory(TEST_MIXED_GRAPH, calibrate);
    test_out_of_memory(TEST_MIXED_GRAPH, calibrate_and_finish);
    test_out_of_memory(TEST_MIXED_GRAPH, calibrate_and_inline);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(calibration_is_all_or_nothing),
                                       cmocka_unit_test(survives_running_out_of_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
