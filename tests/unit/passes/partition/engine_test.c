/* Engine nodes in the place of calls. */
#include "graphs.h"

static graft_status compile(void *successes, const graft_graph *graph, graft_node_id call,
                            graft_region_id function, graft_arena *storage, const graft_attr **attrs,
                            size_t *count, graft_error *err) {
    graft_string blob = graft_node_name(graph, graft_first_node(graph, function));
    graft_attr attr =
        graft_attr_of("blob", GRAFT_ATTR_STRING, graft_arena_copy(storage, &blob, 1, sizeof blob));
    (void)call;
    *attrs = graft_arena_copy(storage, &attr, *count = 1, sizeof attr);
    return (*(int *)successes)-- ? GRAFT_OK : graft_fail(err, GRAFT_ERR_UNSUPPORTED, "no licence");
}

static void makes_engine_nodes_all_or_nothing(void **state) {
    const char *text = "x = In(); a = S(x); u = U(a); b = S(u)";
    int successes = 1;
    graft_engine engine = {sizeof engine, "Engine", "fallback", .make_attrs = compile, .user = &successes};
    graft_backend backend = {sizeof backend, .except = "U", .engine = &engine};
    graft_partition_options options = {sizeof options, &backend, 1, .name_prefix = "e"};
    graft_arena storage;
    graft_attr attr;
    (void)state;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse(text);
    assert_fails(graft_partition(graph, &options, &test_error), GRAFT_ERR_UNSUPPORTED, "no licence");
    assert_graph(graph, text);
    assert_ok(graft_partition(graph, &options, &test_error));
    graft_node_id node = test_node(graph, "e1");
    assert_text(graft_node_op(graph, node), "Engine");
    assert_ok(graft_node_attr(graph, node, graft_str("blob"), &storage, &attr, &test_error));
    assert_text(attr.as.strings[0], "b");
    assert_ok(graft_node_attr(graph, node, graft_str("fallback"), &storage, &attr, &test_error));
    assert_text(attr.as.strings[0], "e1");
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static void a_compiled_engine_is_flagged_and_a_call_outside_the_limits_is_refused(void **state) {
    graft_backend backend = {sizeof backend, .except = "Erf"};
    graft_partition_options options = {sizeof options, &backend, 1, .name_prefix = "e"};
    graft_string blob = graft_str("code");
    graft_attr compiled = graft_attr_of("serialized_segment", GRAFT_ATTR_STRING, &blob), flag;
    graft_arena storage;
    graft_engine engine;
    (void)state;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse_model(
        "graphdef", "x = Placeholder() {dtype = float32}; a = Neg(x) {T = float32}; e = Erf(a) {T = float32};"
                    "c = Cast(e) {SrcT = float32, DstT = int64}");
    assert_ok(graft_partition(graph, &options, &test_error));
    assert_ok(graft_engine_preset(graph, "engine", &storage, &engine, &test_error));
    assert_fails(graft_call_to_engine(graph, test_node(graph, "e1"), &engine, NULL, 0, &test_error),
                 GRAFT_ERR_UNSUPPORTED, "the type of one of its outputs");
    assert_ok(graft_call_to_engine(graph, test_node(graph, "e0"), &engine, &compiled, 1, &test_error));
    assert_ok(graft_node_attr(graph, test_node(graph, "e0"), graft_str("static_engine"), &storage, &flag,
                              &test_error));
    assert_int_equal(flag.as.ints[0], 1);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(makes_engine_nodes_all_or_nothing),
        cmocka_unit_test(a_compiled_engine_is_flagged_and_a_call_outside_the_limits_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
