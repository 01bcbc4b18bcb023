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

static graft_graph *graph_with_a_function(const char *op_list) {
    graft_graph *graph;
    graft_load_options options = {sizeof options, .format = "graphdef", .op_list = graft_str(op_list)};
    assert_ok(graft_model_create(&options, &graph, &test_error));
    assert_ok(graft_graph_parse(
        graph,
        graft_str("x = Placeholder() {dtype = float32};"
                  "c = PartitionedCall(x) {f = @f, Tin = [float32], Tout = [float32]};"
                  "function f { inputs(v: float32); n = Neg(v) {T = float32}; outputs(n) }"),
        &test_error));
    return graph;
}

static void a_function_takes_an_engine_only_with_its_definition(void **state) {
    graft_engine engine = {sizeof engine, "Npu", "fallback"};
    graft_backend backend = {sizeof backend, .ops = "Neg", .engine = &engine};
    graft_partition_options options = {sizeof options, &backend, 1};
    graft_arena storage;
    (void)state;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = graph_with_a_function(NULL);
    assert_fails(graft_partition(graph, &options, &test_error), GRAFT_ERR_UNSUPPORTED,
                 "outputs of \"Npu\" without the op's definition; load the model with it in op_list");
    graft_graph_destroy(graph);

    graph = graph_with_a_function("op { name: 'Npu' input_arg { name: 'x' type: DT_FLOAT }"
                                  "  output_arg { name: 'compiled' type: DT_FLOAT }"
                                  "  attr { name: 'fallback' type: 'func' } }");
    assert_ok(graft_partition(graph, &options, &test_error));
    assert_true(test_save(graph, &storage).size);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static void an_engine_leaves_a_weight_that_another_segment_holds(void **state) {
    int successes = 2;
    graft_engine engine = {sizeof engine, "Engine", .make_attrs = compile, .user = &successes,
                           .flags = GRAFT_ENGINE_TAKES_WEIGHTS};
    graft_backend backends[] = {{sizeof(graft_backend), "one", "A"},
                                {sizeof(graft_backend), "two", "B", .engine = &engine}};
    const char *together[] = {"a", "w"};
    graft_group group = {together, 2};
    graft_partition_options options = {sizeof options, backends, 2, .groups = &group, .group_count = 1};
    graft_plan *plan;
    (void)state;
    graft_graph *graph = test_parse("x = In(); w = Const() {size = 9000}; a = A(x); b = B(a, w)");
    assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
    assert_int_equal(graft_plan_segment(plan, 0)->node_count, 2);
    assert_ok(graft_plan_apply_segment(plan, graph, 1, &test_error));
    assert_ok(graft_plan_apply_segment(plan, graph, 0, &test_error));
    assert_ok(graft_graph_verify(graph, &test_error));
    assert_int_equal(graft_node_input_count(graph, graft_plan_segment(plan, 1)->call), 2);
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(makes_engine_nodes_all_or_nothing),
        cmocka_unit_test(a_function_takes_an_engine_only_with_its_definition),
        cmocka_unit_test(an_engine_leaves_a_weight_that_another_segment_holds),
        cmocka_unit_test(a_compiled_engine_is_flagged_and_a_call_outside_the_limits_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
