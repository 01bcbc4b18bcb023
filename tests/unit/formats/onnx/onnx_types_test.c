/* Types that only the graph knows are saved, since the runtime could not infer them. */
#include "graphs.h"

static graft_arena storage;

/* With no edit pending, as if it came from a file. */
static graft_graph *load(const char *text) {
    return test_reload(test_parse_model("onnx", text), &storage);
}

static graft_port value(const graft_graph *graph, const char *name) {
    graft_port port;
    assert_ok(graft_find_port(graph, graft_main_region(), graft_str(name), &port, &test_error));
    return port;
}

static void assert_saved_type(graft_graph *graph, const char *name, graft_type type) {
    graph = test_reload(graph, &storage);
    assert_int_equal(graft_port_type(graph, value(graph, name)), type);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static void a_context_in_the_place_of_a_call_keeps_its_types(void **state) {
    (void)state;
    graft_graph *graph = load("inputs(x: float16); a = Neg(x); b = Erf(a); outputs(b)");
    graft_backend backend = {sizeof backend, .except = "Erf"};
    graft_partition_options options = {sizeof options, .backends = &backend, .backend_count = 1};
    assert_ok(graft_partition(graph, &options, &test_error));
    graft_port input = value(graph, "x");
    graft_node_spec spec = {sizeof spec, .op = graft_str("com.microsoft.EPContext"), .inputs = &input,
                            .input_count = 1};
    assert_ok(graft_node_replace(graph, value(graph, "a").node, &spec, &test_error));
    assert_saved_type(graph, "a", GRAFT_TYPE_FLOAT16);
}

static void a_type_that_was_set_is_saved(void **state) {
    (void)state;
    const char *names[] = {"x", "a", "b"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        graft_graph *graph = load("inputs(x: float16); a = my.Op(x); b = my.Op(a); outputs(b)");
        assert_ok(graft_port_set_type(graph, value(graph, names[i]), GRAFT_TYPE_INT32, &test_error));
        assert_saved_type(graph, names[i], GRAFT_TYPE_INT32);
    }
}

int main(void) {
    graft_arena_init(&storage, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_context_in_the_place_of_a_call_keeps_its_types),
        cmocka_unit_test(a_type_that_was_set_is_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
