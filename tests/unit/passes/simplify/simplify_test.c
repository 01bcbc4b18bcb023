/* Simplifying, and the parts of the rule language that it needs. */
#include "graft/simplify.h"
#include "graphs.h"

#include <limits.h>

#define PREDICATE "x = Placeholder() {dtype = float32}; p = Const() {dtype = bool, value = bool()[1]}; "
#define BRANCH                                                                                               \
    PREDICATE "s = Switch(x, p) {T = float32}; a = Sin(s:1) {T = float32}; b = Cos(s) {T = float32}; m = "   \
              "Merge(b, a) {T = float32, N = 2}; y = Exp(m) {T = float32}"

static const struct row {
    const char *name, *format, *before, *outputs, *after;
} rows[] = {
    {"a switch loses its dead side", "graphdef", BRANCH, "y", "x = Placeholder(); a = Sin(x); y = Exp(a)"},
    {"a dead node that is fetched stays", "graphdef", BRANCH, "y,b",
     "x = Placeholder(); p = Const(); s = Switch(x, p); a = Sin(s:1); b = Cos(s); y = Exp(a)"},
    {"a merge whose index is fetched stays", "graphdef", BRANCH, "y,m:1",
     "x = Placeholder(); p = Const(); s = Switch(x, p); a = Sin(s:1); b = Cos(s); m = Merge(b, a); y = "
     "Exp(m)"},
    {"a body moves out", "onnx",
     "inputs(x: float32); two = Constant() {value_int = 2}; c = Equal(two, two); y = If(c) body then_branch "
     "{ a = Sin(x); outputs(a) } body else_branch { b = Cos(x); outputs(b) }; outputs(y)",
     NULL, "inputs(x); y/a = Sin(x) -> (y); outputs(y)"},
};

static graft_graph *set_up(void *user, const graft_allocator *allocator) {
    const struct row *row = user;
    graft_graph *graph;
    graft_load_options options = {sizeof options, allocator, row->format};
    assert_ok(graft_model_create(&options, &graph, &test_error));
    assert_ok(graft_graph_parse(graph, graft_str(row->before), &test_error));
    if (row->outputs)
        test_declare(graph, NULL, row->outputs);
    return graph;
}

static graft_status simplify(void *user, graft_graph *graph) {
    (void)user;
    return graft_simplify(graph, NULL, &test_error);
}

static bool counts_down(void *left) {
    return --*(int *)left < 0;
}

/* Stops it at each place where it asks, until it asks no more. */
static void check_row(void **state) {
    const struct row *row = *state;
    graft_graph *graph = set_up(*state, NULL);
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_string before = test_snapshot(graph, &storage);
    int turn = 0;
    for (int left = 0;; left = ++turn) {
        graft_graph_set_cancel(graph, (graft_cancel){counts_down, &left});
        graft_status status = simplify(NULL, graph);
        graft_graph_set_cancel(graph, (graft_cancel){0});
        if (status == GRAFT_OK)
            break;
        assert_int_equal(status, GRAFT_ERR_CANCELLED);
        assert_text(test_snapshot(graph, &storage), before.data);
    }
    assert_true(turn > 0);
    assert_graph(graph, row->after);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);

    test_fail_allocations(&(test_job){set_up, simplify, NULL, *state});
}

static int count_questions(const char *text) {
    graft_graph *graph = test_parse_model("onnx", text);
    int left = INT_MAX;
    graft_graph_set_cancel(graph, (graft_cancel){counts_down, &left});
    assert_ok(simplify(NULL, graph));
    graft_graph_destroy(graph);
    return INT_MAX - left;
}

/* One fold of a weight can take long. */
static void each_fold_asks_whether_to_stop(void **state) {
    (void)state;
#define FOLDED "k = Constant() {value_int = -2}; a = Neg(k); "
    assert_true(count_questions(FOLDED "b = Add(k, k); c = Mul(k, k); outputs(a, b, c)") >=
                count_questions(FOLDED "outputs(a)") + 2);
}

static const struct value_row {
    const char *condition;
} values[] = {{"add([1, 2], 3) == [4, 5]"},
              {"div(-7, 2) == -4, mod(-7, 2) == 1"},
              {"mul(0.5, 3) == 1.5"},
              {"len([4, 5]) == 2, smallest([4, 5]) == 4, largest([4, 5]) == 5"},
              {"range(1, 3) == [1, 2], repeat(7, 2) == [7, 7]"},
              {"pick([4, 5, 6], [-1, 0]) == [6, 4]"},
              {"put([4, 5, 6], [1], 9) == [4, 9, 6]"},
              {"without([4, 5, 6], [5]) == [4, 6]"},
              {"broadcast([3, 1], [4]) == [3, 4]"},
              {"holds(float32, int16) == 1, holds(float32, int32) == 0"},
              {"splat(k) == 2, elements(k) == [2, 2]"}};

static void check_value(void **state) {
    const struct value_row *row = *state;
    graft_graph *graph = test_parse_model(
        "onnx", "inputs(x: int64); k = Constant() {value_ints = [2, 2]}; y = Pow(x, k); outputs(y)");
    graft_arena storage;
    graft_rules *rules;
    size_t fired = 0;
    graft_arena_init(&storage, NULL);
    assert_ok(graft_rules_parse(
        graft_string_format(&storage, "rule r { y = Pow(x, k) where %s => y = Mul(Neg(x), 3 as type(x)) }",
                            row->condition),
        NULL, &rules, &test_error));
    assert_ok(graft_rewrite(graph, rules, &(graft_rewrite_options){sizeof(graft_rewrite_options), 0, &fired},
                            &test_error));
    assert_int_equal(fired, 1);
    graft_node_id root = test_port(graph, "y").node;
    assert_text(graft_node_op(graph, graft_node_input(graph, root, 0).node), "Neg");
    assert_int_equal(graft_port_type(graph, graft_node_input(graph, root, 1)), GRAFT_TYPE_INT64);
    graft_rules_destroy(rules);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static void a_dialect_that_makes_no_nodes_gets_no_constants(void **state) {
    (void)state;
    graft_graph *graph = test_parse_with("inputs(x); a = Neg(x); outputs(a)", NULL, NULL);
    assert_ok(graft_simplify(graph, NULL, &test_error));
    assert_text(graft_node_op(graph, test_port(graph, "a").node), "Neg");
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_fold_asks_whether_to_stop),
                                       cmocka_unit_test(a_dialect_that_makes_no_nodes_gets_no_constants)};
    return run_table(rows, check_row) + run_table(values, check_value) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
