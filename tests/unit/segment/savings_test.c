/* Costs in C: the callback, and what the planner refuses. tests/cli/test_cost.py has the rest. */
#include "passes.h"

static const char model[] = "inputs(x: float32); a = Neg(x); u = Erf(a); b = Neg(u); c = Abs(b); outputs(c)";

/* The first node is slow on the device, and the others take no time. */
static double slow_at_first(void *asked, const graft_graph *graph, graft_node_id node, const graft_work *work,
                            double estimate) {
    ++*(int *)asked;
    assert_true(work->operations == 1000 && work->traffic == 8000 && estimate > 0);
    return node.raw == test_node(graph, "a").raw ? 1 : 0;
}

static bool count_offer(void *offers, const graft_graph *graph, const graft_segment *segment,
                        const char **reason) {
    (void)graph, (void)segment, (void)reason;
    ++*(int *)offers;
    return true;
}

static graft_graph *static_model(void) {
    graft_graph *graph = test_parse_model("onnx", model);
    assert_ok(graft_port_set_shape(graph, test_port(graph, "x"), graft_str("1000"), &test_error));
    return graph;
}

static void a_callback_gives_the_times(void **state) {
    int asked = 0, offers = 0;
    graft_cost cost = {sizeof cost, .link = 1e12, .seconds = slow_at_first, .user = &asked};
    graft_backend npu = {sizeof npu,   "npu", "Neg,Abs", .user = &offers, .accepts = count_offer,
                         .cost = &cost};
    graft_partition_options options = {sizeof options, &npu, 1, .cost_model = graft_cost_model()};
    graft_graph *graph = static_model();
    const graft_figures *figures;
    graft_arena storage;
    graft_plan *plan;
    (void)state;
    graft_arena_init(&storage, NULL);
    assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
    assert_ok(graft_plan_figures(plan, &options, &storage, &figures, &test_error));
    assert_int_equal(graft_plan_segment_count(plan), 1);
    assert_int_equal(graft_plan_segment(plan, 0)->node_count, 2);
    assert_int_equal(graft_plan_left_out(plan, 0)->reason, GRAFT_REASON_SLOWER);
    assert_true(figures->segments[0]->compute_seconds == 0 && figures->seconds < figures->host_seconds);
    assert_int_equal(asked, 4);
    assert_int_equal(offers, 1);
    graft_plan_destroy(plan);
    graft_arena_release(&storage);
    graft_graph_destroy(graph);
}

static void bad_costs_and_times_are_refused(void **state) {
    static const struct {
        graft_cost cost;
        graft_node_time time;
        bool has_model;
        const char *message;
    } cases[] = {
        {{sizeof(graft_cost)}, {"a", 1}, false, "set cost_model"},
        {{sizeof(graft_cost), -1}, {"a", 1}, true, "has a speed"},
        {{sizeof(graft_cost), .launch = -1}, {"a", 1}, true, "has a launch time"},
        {{sizeof(graft_cost)}, {"a", -1}, true, "is negative"},
        {{sizeof(graft_cost)}, {"z", 1}, true, "no node has that name"},
    };
    graft_graph *graph = static_model();
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        graft_backend npu = {sizeof npu, .cost = &cases[i].cost};
        graft_partition_options options = {sizeof options,
                                           &npu,
                                           1,
                                           .cost_model = cases[i].has_model ? graft_cost_model() : NULL,
                                           .times = &cases[i].time,
                                           .time_count = 1};
        graft_plan *plan;
        assert_int_not_equal(graft_plan_create(graph, &options, &plan, &test_error), GRAFT_OK);
        assert_non_null(strstr(test_error.message, cases[i].message));
    }
    graft_graph_destroy(graph);
}

static void durations_have_three_digits_and_a_unit(void **state) {
    (void)state;
    assert_string_equal(graft_duration_of(86e-9).text, "0.086 us");
    assert_string_equal(graft_duration_of(999.4e-6).text, "999 us");
    assert_string_equal(graft_duration_of(999.6e-6).text, "1 ms");
    assert_string_equal(graft_duration_of(1.254).text, "1.25 s");
    assert_string_equal(graft_duration_of(3600).text, "3600 s");
    assert_string_equal(graft_duration_of(1e30).text, "1e+30 s");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_callback_gives_the_times),
                                       cmocka_unit_test(bad_costs_and_times_are_refused),
                                       cmocka_unit_test(durations_have_three_digits_and_a_unit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
