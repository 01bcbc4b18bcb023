/* Rules that ask for shapes. */
#include "base/text.h"
#include "graphs.h"

/* x is (n, 4) and y is (n, m); a is x after a node, and u has a size that depends on data. */
static graft_graph *make_graph(const graft_allocator *allocator) {
    graft_graph *graph;
    graft_load_options options = {sizeof options, allocator, "onnx"};
    const graft_string shapes[] = {GRAFT_S("x=n,4"), GRAFT_S("y=n,m")};
    graft_input_sizes sizes = {sizeof sizes, shapes, 2, GRAFT_S("m=2..9")};
    assert_ok(graft_model_create(&options, &graph, &test_error));
    assert_ok(graft_graph_parse(graph,
                                GRAFT_S("inputs(x: float32, y: float32); a = Relu(x); u = NonZero(x);"
                                        "o = Clip(a, y, u); outputs(o)"),
                                &test_error));
    assert_ok(graft_graph_set_sizes(graph, &sizes, &test_error));
    return graph;
}

/* Empty if the rule would fire. */
static const char *objection_to(const char *condition, const char *attrs, graft_arena *storage) {
    graft_graph *graph = make_graph(NULL);
    graft_rules *rules;
    graft_string reason;
    graft_string text = graft_string_format(
        storage, "rule r { o = Clip(a, y, u) where %s => o = Probed(a, y, u) {%s} }", condition, attrs);
    assert_ok(graft_rules_parse(text, NULL, &rules, &test_error));
    assert_ok(
        graft_rewrite_explain(graph, rules, 0, test_port(graph, "o").node, storage, &reason, &test_error));
    graft_rules_destroy(rules);
    graft_graph_destroy(graph);
    return reason.data;
}

static void conditions_hold_only_if_proved(void **state) {
    static const char *const proved[] = {"rank(a) == 2",
                                         "dims(a)[0] == dims(y)[0]",
                                         "dims(a) == [dims(y)[0], 4]",
                                         "[4, dims(a)[0]] == [dims(a)[1], dims(y)[0]]",
                                         "size(a) == product([2, 2, dims(y)[0]])",
                                         "sum([dims(y)[1], 1]) > dims(y)[1]",
                                         "dims(y)[1] >= 2, dims(y)[1] < 10, dims(y)[1] != 1 | 10, dims(y)[1]",
                                         "dims(a) != [dims(y)[0], 5], dims(a) != [1]",
                                         "dims(u)[1] == dims(u)[1]",
                                         "size(a) or 1 == 1"};
    static const char *const open[] = {
        "dims(a)[0] == -1",    "dims(a)[0] < 0",       "dims(a)[0] > 0",          "dims(a)[0]",
        "dims(a)[0] != 1",     "dims(a) == dims(y)",   "dims(a) != dims(y)",      "dims(a) == [-1, 4]",
        "dims(y)[1] != 1 | 9", "dims(a)[0] != 'text'", "dims(u)[1] == dims(a)[0]"};
    graft_arena storage;
    (void)state;
    graft_arena_init(&storage, NULL);
    for (size_t i = 0; i < GRAFT_COUNT(proved); i++)
        assert_string_equal(objection_to(proved[i], "", &storage), "");
    for (size_t i = 0; i < GRAFT_COUNT(open); i++)
        if (!strstr(objection_to(open[i], "", &storage), "does not hold"))
            fail_msg("%s holds", open[i]);
    assert_non_null(strstr(objection_to("dims(a) == [1, 4]", "", &storage), "the value is [n, 4]"));
    graft_arena_release(&storage);
}

static void only_numbers_go_into_attributes(void **state) {
    graft_arena storage;
    (void)state;
    graft_arena_init(&storage, NULL);
    assert_string_equal(objection_to("rank(a) == 2", "k = dims(a)[1]", &storage), "");
    assert_non_null(strstr(objection_to("rank(a) == 2", "k = dims(a)", &storage), "\"k\" is unknown"));
    graft_arena_release(&storage);
}

static void a_size_that_differs_between_calls_hides_no_other(void **state) {
    graft_graph *graph =
        test_parse_model("onnx", "inputs(x: float32, y: float32); a = f(x); b = f(y); outputs(a, b);"
                                 "function f { inputs(v); n = Abs(v); outputs(n) }");
    const graft_string shapes[] = {GRAFT_S("x=1,4"), GRAFT_S("y=2,4")};
    graft_rules *rules;
    size_t counts[3];
    (void)state;
    assert_ok(graft_graph_set_sizes(graph, &(graft_input_sizes){sizeof(graft_input_sizes), shapes, 2},
                                    &test_error));
    assert_ok(graft_rules_parse(GRAFT_S("rule one { n = Abs(v) where dims(v)[0] == 1 => n = Sin(v) }"
                                        "rule other { n = Abs(v) where dims(v) != [1, 4] => n = Cos(v) }"
                                        "rule four { n = Abs(v) where dims(v)[1] == 4 => n = Neg(v) }"),
                                NULL, &rules, &test_error));
    assert_ok(graft_rewrite(graph, rules, &(graft_rewrite_options){sizeof(graft_rewrite_options), 0, counts},
                            &test_error));
    assert_int_equal(counts[2], 1);
    graft_rules_destroy(rules);
    graft_graph_destroy(graph);
}

static graft_graph *set_up(void *user, const graft_allocator *allocator) {
    (void)user;
    return make_graph(allocator);
}

static graft_status rewrite(void *rules, graft_graph *graph) {
    return graft_rewrite(graph, rules, NULL, &test_error);
}

static void new_nodes_have_shapes(void **state) {
    graft_rules *rules;
    (void)state;
    assert_ok(graft_rules_parse(
        GRAFT_S(
            "rule first { a = Relu(x) where rank(x) == 2 => t = Transpose(x); n = Abs(t); a = Transpose(n) }"
            "rule second { n = Abs(t) where dims(t)[0] == 4 => n = Neg(t) }"),
        NULL, &rules, &test_error));
    graft_graph *graph = make_graph(NULL);
    size_t counts[2];
    assert_ok(graft_rewrite(graph, rules, &(graft_rewrite_options){sizeof(graft_rewrite_options), 0, counts},
                            &test_error));
    assert_int_equal(counts[1], 1);
    graft_graph_destroy(graph);
    test_fail_allocations(&(test_job){set_up, rewrite, NULL, rules});
    graft_rules_destroy(rules);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(conditions_hold_only_if_proved),
                                       cmocka_unit_test(only_numbers_go_into_attributes),
                                       cmocka_unit_test(a_size_that_differs_between_calls_hides_no_other),
                                       cmocka_unit_test(new_nodes_have_shapes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
