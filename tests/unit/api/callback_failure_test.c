/* A callback that fails or cancels is the last one called, and its message is the call's. */
#include "graphs.h"

typedef struct script {
    long calls, fails_at;
    bool cancels;
    graft_graph *graph;
} script;

static bool called(void *user) {
    return ++((script *)user)->calls;
}

static bool has_failed(void *user) {
    return ((script *)user)->calls >= ((script *)user)->fails_at;
}

static graft_status check(void *user, graft_error *err) {
    return has_failed(user) && !((script *)user)->cancels
               ? graft_fail(err, GRAFT_ERR_IO, "the device is gone")
               : GRAFT_OK;
}

static bool supports(void *user, const graft_graph *graph, graft_node_id node, const char **reason) {
    (void)reason;
    return called(user) && !graft_string_is(graft_node_op(graph, node), "Softsign");
}

static bool accepts(void *user, const graft_graph *graph, const graft_segment *segment, const char **reason) {
    (void)graph, (void)segment, (void)reason;
    return called(user);
}

static bool allows_input(void *user, const graft_graph *graph, graft_port tensor, graft_node_id reader) {
    (void)graph, (void)tensor, (void)reader;
    return called(user);
}

static bool allows_output(void *user, const graft_graph *graph, graft_port tensor) {
    return allows_input(user, graph, tensor, tensor.node);
}

static void reset(void *user) {
    called(user);
}

static bool select_seed(void *user, const graft_graph *graph, graft_node_id seed) {
    return allows_input(user, graph, (graft_port){0}, seed);
}

static bool select_next(void *user, const graft_graph *graph, graft_node_id member, graft_node_id other) {
    (void)other;
    return select_seed(user, graph, member);
}

static void filter(void *user, const graft_graph *graph, const graft_node_id *nodes, size_t count,
                   bool *keep) {
    (void)count;
    *keep = select_seed(user, graph, *nodes);
}

static uint64_t key_of(void *user, const graft_graph *graph, graft_node_id node) {
    return !select_seed(user, graph, node);
}

static double benefit(void *user, const graft_graph *graph, const graft_segment *segment) {
    return accepts(user, graph, segment, NULL);
}

static double seconds(void *user, const graft_graph *graph, graft_node_id node, const graft_work *work,
                      double estimate) {
    (void)work;
    return select_seed(user, graph, node) ? estimate / 1000 : 0;
}

enum { SELECTOR, COSTS, LOWERING };
static const struct row {
    const char *name;
    int job;
} rows[] = {{"with a selector", SELECTOR}, {"with costs", COSTS}, {"lowering", LOWERING}};

static graft_status run(int job, script *s) {
    graft_selector selector = {sizeof selector, reset, select_seed, select_next, select_next, filter, s};
    graft_cost cost = {sizeof cost, .link = 1e15, .seconds = seconds, .user = s};
    graft_engine engine = {sizeof engine, "my.Engine", "function", .flags = GRAFT_ENGINE_NEEDS_PORTS};
    graft_backend backend = {sizeof backend,
                             .supports = supports,
                             .user = s,
                             .allows_input = allows_input,
                             .allows_output = allows_output,
                             .accepts = accepts,
                             .engine = &engine,
                             .selector = job == SELECTOR ? &selector : NULL,
                             .cost = job == COSTS ? &cost : NULL,
                             .check = check};
    graft_partition_options options = {sizeof options,
                                       &backend,
                                       1,
                                       .strategy = job == SELECTOR ? GRAFT_SELECTOR : GRAFT_FEWEST,
                                       .max_segments = 1,
                                       .group_of = key_of,
                                       .class_of = key_of,
                                       .benefit = benefit,
                                       .user = s,
                                       .cost_model = graft_cost_model(),
                                       .check = check};
    graft_simplify_options lowering = {sizeof lowering, .partition = &options};
    return job == LOWERING ? graft_lower(s->graph, &lowering, NULL, &test_error)
                           : graft_partition(s->graph, &options, &test_error);
}

static void fail_at_each_call(void **state) {
    const struct row *row = *state;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    for (int cancels = 0; cancels < 2; cancels++) {
        script s = {.cancels = cancels};
        s.graph = test_parse_model("onnx", "inputs(x: float32); a = Relu(x); b = Neg(a); c = Softsign(b); d "
                                           "= Abs(c); e = Neg(d); outputs(e)");
        assert_ok(graft_port_set_shape(s.graph, test_port(s.graph, "x"), GRAFT_S("1000"), &test_error));
        graft_graph_set_cancel(s.graph, (graft_cancel){cancels ? has_failed : NULL, &s});
        graft_string before = (s.fails_at = 1, test_snapshot(s.graph, &storage));
        for (graft_status status; (status = run(row->job, &s)) != GRAFT_OK; s.fails_at++) {
            assert_fails(status, cancels ? GRAFT_ERR_CANCELLED : GRAFT_ERR_IO,
                         cancels ? "cancelled" : "the device is gone");
            assert_int_equal(s.calls, s.fails_at);
            s.calls = 0;
            assert_text(test_snapshot(s.graph, &storage), before.data);
        }
        assert_true(s.calls > 5 && s.calls == s.fails_at - 1);
        graft_graph_destroy(s.graph);
    }
    graft_arena_release(&storage);
}

static graft_status constant(void *state, const graft_graph *graph, graft_node_id node, graft_arena *storage,
                             graft_tensor *tensor, graft_error *err) {
    (void)graph, (void)node, (void)storage, (void)tensor;
    return graft_fail(err, *(graft_status *)state, "the store is locked");
}

static void a_dialect_that_cannot_read_a_constant(void **state) {
    graft_dialect dialect = test_dialect;
    graft_status answer;
    graft_graph *graph;
    graft_shapes *shapes;
    graft_backend backend = {sizeof backend, .ops = "Add"};
    graft_partition_options options = {sizeof options, &backend, 1};
    (void)state;
    dialect.constant = constant;
    assert_ok(graft_graph_create(&(graft_graph_options){sizeof(graft_graph_options), NULL, &dialect, &answer},
                                 &graph, &test_error));
    assert_ok(graft_graph_parse(graph, GRAFT_S("x = In(); k = Const(); a = Add(x, k); h = Host(a, k)"),
                                &test_error));
    assert_ok(graft_shapes_create(graph, &shapes, &test_error));
    answer = GRAFT_ERR_IO;
    assert_fails(graft_partition(graph, &options, &test_error), GRAFT_ERR_IO, "the store is locked");
    assert_fails(graft_shapes_check(shapes, &test_error), GRAFT_ERR_IO, "the store is locked");
    answer = GRAFT_ERR_UNSUPPORTED;
    assert_ok(graft_shapes_check(shapes, &test_error));
    assert_ok(graft_partition(graph, &options, &test_error));
    graft_shapes_destroy(shapes);
    graft_graph_destroy(graph);
}

static void note_simplification(void *user, const graft_simplification *simplification, size_t count) {
    (void)simplification, (void)count;
    called(user);
}

static void note_lowering(void *user, const graft_lowering *lowering) {
    (void)lowering;
    called(user);
}

static void a_report_can_cancel(void **state) {
    script s = {.fails_at = 1};
    graft_backend backend = {sizeof backend, .except = "Softsign"};
    graft_simplify_options options = {sizeof options,     .report = note_simplification,
                                      .user = &s,         .backends = &backend,
                                      .backend_count = 1, .lowered = note_lowering};
    graft_graph *graph = test_parse_model(
        "onnx", "inputs(x: float32); a = Identity(x); b = Softsign(a); c = Neg(b); outputs(c)");
    (void)state;
    graft_graph_set_cancel(graph, (graft_cancel){has_failed, &s});
    for (; s.fails_at <= 2; s = (script){.fails_at = s.fails_at + 1}) {
        assert_fails(graft_simplify(graph, &options, &test_error), GRAFT_ERR_CANCELLED, "cancelled");
        assert_int_equal(s.calls, s.fails_at);
        assert_int_equal(graft_graph_count(graph).nodes, 3);
    }
    graft_graph_destroy(graph);
}

static void the_library_tells_its_version(void **state) {
    (void)state;
    assert_string_equal(graft_version(), GRAFT_VERSION);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_dialect_that_cannot_read_a_constant),
                                       cmocka_unit_test(a_report_can_cancel),
                                       cmocka_unit_test(the_library_tells_its_version)};
    return run_table(rows, fail_at_each_call) | cmocka_run_group_tests(tests, NULL, NULL);
}
