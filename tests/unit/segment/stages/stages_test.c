/* Pipeline stages through the public functions. */
#include "graphs.h"

static const graft_backend takes_all = GRAFT_BACKEND_INIT;

static graft_graph *masked_chain(void *user, const graft_allocator *allocator) {
    static const char text[] =
        "inputs(x: float32, keep: float32); size = Constant() {value = int64(2)[32, 32]}; mask = "
        "Expand(keep, size);"
        "a = Add(x, mask); b = MatMul(a, a); c = MatMul(b, b); y = Add(c, mask); outputs(y)";
    graft_load_options options = {sizeof options, .format = "onnx", .allocator = allocator};
    graft_graph *graph;
    (void)user;
    assert_ok(graft_model_create(&options, &graph, &test_error));
    assert_ok(graft_graph_parse(graph, graft_str(text), &test_error));
    assert_ok(graft_port_set_shape(graph, test_port(graph, "x"), GRAFT_S("[32, 32]"), &test_error));
    assert_ok(graft_port_set_shape(graph, test_port(graph, "keep"), GRAFT_S("[32]"), &test_error));
    return graph;
}

static graft_partition_options two_stages(void) {
    return (graft_partition_options){sizeof(graft_partition_options),  &takes_all,  1,
                                     .cost_model = graft_cost_model(), .link = 1e9, .stages = 2};
}

static void only_a_prepared_plan_repeats_the_mask(void **state) {
    graft_graph *graph = masked_chain(NULL, NULL);
    graft_partition_options options = two_stages();
    (void)state;
    for (int prepares = 0; prepares < 2; prepares++) {
        graft_plan *plan;
        assert_ok(prepares ? graft_prepare_and_plan(graph, &options, &plan, &test_error)
                           : graft_plan_create(graph, &options, &plan, &test_error));
        assert_int_equal(graft_plan_segment_count(plan), 2);
        assert_int_equal(graft_plan_segment(plan, 0)->output_count, prepares ? 1 : 2);
        graft_plan_destroy(plan);
    }
    graft_graph_destroy(graph);
}

static bool refuse(void *user, const graft_graph *graph, const graft_segment *segment, const char **reason) {
    (void)user, (void)graph, (void)segment, (void)reason;
    return false;
}

static void a_refused_stage_is_an_error(void **state) {
    graft_graph *graph = masked_chain(NULL, NULL);
    graft_partition_options options = two_stages();
    (void)state;
    options.backends = &(graft_backend){sizeof(graft_backend), .accepts = refuse};
    assert_fails(graft_partition(graph, &options, &test_error), GRAFT_ERR_UNSUPPORTED, "refuses a stage");
    graft_graph_destroy(graph);
}

static graft_status cut(void *user, graft_graph *graph) {
    graft_partition_options options = two_stages();
    (void)user;
    options.max_activation_bytes = options.max_weight_bytes = 1 << 20;
    return graft_partition(graph, &options, &test_error);
}

static void survives_each_failed_allocation(void **state) {
    (void)state;
    test_fail_allocations(&(test_job){masked_chain, cut});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_prepared_plan_repeats_the_mask),
                                       cmocka_unit_test(a_refused_stage_is_an_error),
                                       cmocka_unit_test(survives_each_failed_allocation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
