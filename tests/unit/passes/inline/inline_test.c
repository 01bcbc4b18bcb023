/* Inlining segments and calls. */
#include "passes.h"
#include "random_graph.h"

#include <stdio.h>

static void inline_undoes_partition(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        unsigned features =
            TEST_SHUFFLED | (seed % 2 ? TEST_WITH_CONTROL : 0) | (seed % 4 > 1 ? TEST_WITH_TRIVIAL : 0);
        const char *text = test_random_graph(seed, 24, features, &storage);
        graft_graph *original = test_parse(text), *graph = test_parse(text);
        assert_ok(graft_partition(graph, &test_except_u, &test_error));
        assert_int_not_equal(test_differences(original, graph), 0);
        assert_ok(graft_inline(graph, NULL, NULL, &test_error));
        assert_ok(graft_graph_verify(graph, &test_error));
        assert_int_equal(test_differences(original, graph) &
                             ~(features & TEST_WITH_CONTROL ? 1u << GRAFT_DIFFERS_IN_CONTROLS : 0),
                         0);
        graft_graph_destroy(original);
        graft_graph_destroy(graph);
        graft_arena_release(&storage);
    }
}

static void inlining_refuses_to_explode(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model("graphdef", "");
    for (int depth = 0; depth < 40; depth++) {
        char name[16], callee[16];
        snprintf(name, sizeof name, "f%d", depth);
        snprintf(callee, sizeof callee, "f%d", depth - 1);
        graft_region_id function;
        graft_string target = graft_str(callee);
        graft_attr attrs[] = {graft_attr_of("f", GRAFT_ATTR_FUNCTION, &target),
                              graft_attr_list_of("Tout", GRAFT_ATTR_TYPE, NULL, 0)};
        assert_ok(graft_function_add(graph, graft_str(name), &function, &test_error));
        for (int i = 0; depth && i < 2; i++) {
            graft_node_spec spec = {sizeof spec, GRAFT_S("PartitionedCall"), graft_str(i ? "a" : "b"),
                                    .attrs = attrs, .attr_count = 2};
            assert_ok(graft_node_add(graph, function, &spec, NULL, &test_error));
        }
    }
    assert_fails(graft_pipeline_run(graph, "inline(all)", NULL, &test_error), GRAFT_ERR_LIMIT, "limit");
    graft_graph_destroy(graph);
}

static void a_segment_that_is_waited_for_gives_its_names_to_its_exit(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model("onnx", "inputs(x: float32); a = Abs(x); y = Neg(a); outputs(y)");
    assert_ok(graft_pipeline_run(graph, "partition(ops=Abs)", NULL, &test_error));
    assert_ok(
        graft_node_add_control(graph, test_port(graph, "y").node, test_port(graph, "a").node, &test_error));
    assert_ok(graft_inline(graph, NULL, NULL, &test_error));
    assert_ok(graft_graph_verify(graph, &test_error));
    assert_text(graft_node_op(graph, test_port(graph, "a").node), "Identity");
    graft_graph_destroy(graph);
}

static void undoes_stubs_relays_and_copies(void **state) {
    (void)state;
    graft_graph *graph =
        test_parse("x = In(); k = Const(); w = Assign(x); a = S(w, k, ^w); u = U(a, ^a); out = S(u, k)");
    test_declare(graph, NULL, "a,out");
    assert_ok(graft_pipeline_run(graph, "partition(except=[U]),inline", NULL, &test_error));
    assert_graph(graph, "x = In(); w = Assign(x); k = Const(); a = S(w, k, ^w); u = U(a, ^a); out = S(u, k)");
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inline_undoes_partition), cmocka_unit_test(inlining_refuses_to_explode),
        cmocka_unit_test(a_segment_that_is_waited_for_gives_its_names_to_its_exit),
        cmocka_unit_test(undoes_stubs_relays_and_copies)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
