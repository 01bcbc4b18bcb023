/* Reading and changing the graph model. */
#include "graph/graph.h"
#include "graphs.h"

static void lists_readers_with_their_multiplicity(void **state) {
    graft_graph *graph = test_parse("a = Op(); b = Add(a, a); c = Op(a:1, a, ^b, ^a)");
    unsigned slots_of_b = 0, others = 0;
    (void)state;
    for (graft_reader reader = graft_first_reader(graph, test_port(graph, "a")); reader.node.raw;
         reader = graft_next_reader(graph, reader)) {
        assert_true(
            graft_port_equal(graft_node_input(graph, reader.node, reader.slot), test_port(graph, "a:0")));
        *(reader.node.raw == test_node(graph, "b").raw ? &slots_of_b : &others) += 1u << reader.slot;
    }
    assert_int_equal(slots_of_b, 3);
    assert_int_equal(others, 2);
    graft_reader waiter = graft_first_waiter(graph, test_node(graph, "a"));
    assert_int_equal(waiter.node.raw, test_node(graph, "c").raw);
    assert_int_equal(waiter.slot, 1);
    assert_int_equal(graft_next_reader(graph, waiter).node.raw, 0);
    graft_graph_destroy(graph);
}

static void adds_and_changes_a_node(void **state) {
    graft_graph *graph = test_parse("a = Op(); b = Op()");
    graft_node_id a = test_node(graph, "a"), b = test_node(graph, "b"), controls[] = {b, b}, node;
    graft_port inputs[] = {graft_output_of(a, 1)};
    int64_t axis = 3;
    graft_attr attr = graft_attr_of("axis", GRAFT_ATTR_INT, &axis);
    graft_node_spec spec = {
        sizeof spec, graft_str("Sum"), graft_str("s"), {0}, inputs, 1, controls, 2, &attr, 1, 1};
    (void)state;
    assert_ok(graft_node_add(graph, graft_main_region(), &spec, &node, &test_error));
    axis = 4;
    assert_graph_attrs(graph, "a = Op(); b = Op(); s = Sum(a:1, ^b) {axis = 3}");
    assert_fails(graft_node_add(graph, graft_main_region(), &spec, NULL, &test_error), GRAFT_ERR_INVALID,
                 "two nodes are named \"s\"");

    assert_ok(graft_node_add_control(graph, node, a, &test_error));
    assert_ok(graft_node_add_control(graph, node, b, &test_error));
    assert_ok(graft_node_set_attr(graph, node, &attr, &test_error));
    assert_ok(graft_node_set_op(graph, node, graft_str("Max"), &test_error));
    assert_ok(graft_node_set_device(graph, node, graft_str("gpu"), &test_error));
    assert_ok(graft_node_rename(graph, a, graft_str("first"), &test_error));
    assert_graph_attrs(graph, "first = Op(); b = Op(); s = Max(first:1, ^b, ^first) {axis = 4} @\"gpu\"");
    assert_int_equal(graft_find_node(graph, graft_main_region(), graft_str("a")).raw, 0);

    assert_ok(graft_node_remove_control(graph, node, b, &test_error));
    assert_ok(graft_node_remove_attr(graph, node, graft_str("axis"), &test_error));
    assert_ok(graft_node_set_input(graph, node, 0, graft_output_of(b, 0), &test_error));
    assert_graph_attrs(graph, "first = Op() -> (_, _); b = Op(); s = Max(b, ^first) @\"gpu\"");

    spec.name = graft_str("");
    assert_ok(graft_node_replace(graph, node, &spec, &test_error));
    assert_graph_attrs(graph, "first = Op(); b = Op(); s = Sum(first:1, ^b) {axis = 4}");
    graft_graph_destroy(graph);
}

static void replaces_all_uses(void **state) {
    graft_graph *graph = test_parse("a = Op(); tap = Op(a, ^a); r = Op(a, a:1, ^a, ^tap); w = Op(^a, ^a)");
    (void)state;
    assert_ok(graft_node_replace_uses(graph, test_node(graph, "a"), test_node(graph, "tap"), &test_error));
    assert_graph(graph, "a = Op(); tap = Op(a, ^a); r = Op(tap, tap:1, ^tap); w = Op(^tap)");
    assert_ok(graft_port_replace_uses(graph, test_port(graph, "tap:1"), test_port(graph, "a"), &test_error));
    assert_graph(graph, "a = Op(); tap = Op(a, ^a); r = Op(tap, a, ^tap); w = Op(^tap)");
    graft_graph_destroy(graph);
}

static void removes_only_what_nothing_else_reads(void **state) {
    graft_graph *graph =
        test_parse("a = Op(); b = If(a) body t { n = Neg(a); outputs(n) }; c = Op(^b); d = Op()");
    graft_node_id nodes[] = {test_node(graph, "b"), test_node(graph, "c")};
    graft_region_id body = graft_node_body(graph, nodes[0], 0);
    (void)state;
    assert_fails(graft_nodes_remove(graph, nodes, 1, &test_error), GRAFT_ERR_ARGUMENT,
                 "node \"b\" (If): it cannot be removed");
    assert_ok(graft_nodes_remove(graph, nodes, 2, &test_error));
    assert_graph(graph, "a = Op(); d = Op()");
    assert_int_equal(graft_region_kind_of(graph, body), GRAFT_REGION_NONE);
    assert_int_equal(graft_next_node(graph, nodes[0]).raw, test_node(graph, "d").raw);
    graft_graph_destroy(graph);
}

static void keeps_captures_last(void **state) {
    graft_graph *graph = test_parse(
        "a = Op(); b = Op(); i = If(b, ^a) body t { n = Add(a, a); outputs(n) } body e { outputs(b, a) }");
    graft_node_id node = test_node(graph, "i");
    graft_port inputs[] = {test_port(graph, "a"), test_port(graph, "a"), {{0}}};
    (void)state;
    assert_int_equal(graft_node_capture_count(graph, node), 2);
    assert_ok(graft_node_set_inputs(graph, node, inputs, 3, &test_error));
    assert_graph(graph, "a = Op(); b = Op(); i = If(a, a, _, ^a) body t { n = Add(a, a); outputs(n) } body e "
                        "{ outputs(b, a) }");
    assert_ok(graft_node_set_inputs(graph, node, NULL, 0, &test_error));
    assert_ok(graft_port_replace_uses(graph, inputs[0], test_port(graph, "b"), &test_error));
    assert_graph(
        graph,
        "a = Op(); b = Op(); i = If(^a) body t { n = Add(b, b); outputs(n) } body e { outputs(b, b) }");
    graft_graph_destroy(graph);
}

static void builds_a_function(void **state) {
    graft_graph *graph = test_parse("a = Op()");
    graft_region_id function;
    graft_port argument, outer = test_port(graph, "a");
    (void)state;
    assert_ok(graft_function_add(graph, graft_str("f"), &function, &test_error));
    assert_ok(
        graft_region_add_argument(graph, function, graft_str("x"), GRAFT_TYPE_INT32, &argument, &test_error));
    assert_ok(graft_region_add_result(graph, function, argument, &test_error));
    assert_fails(graft_region_add_argument(graph, function, graft_str("x"), 0, NULL, &test_error),
                 GRAFT_ERR_INVALID, "two tensors");
    assert_fails(graft_region_add_result(graph, function, outer, &test_error), GRAFT_ERR_ARGUMENT,
                 "another region");
    assert_fails(graft_body_capture(graph, function, outer, &argument, &test_error), GRAFT_ERR_ARGUMENT,
                 "around it");
    assert_graph_attrs(graph, "a = Op(); function f { inputs(x: int32); outputs(x) }");
    assert_ok(graft_function_remove(graph, graft_find_function(graph, graft_str("f")), &test_error));
    assert_graph(graph, "a = Op()");
    graft_graph_destroy(graph);
}

static void stale_ids_are_harmless(void **state) {
    graft_graph *graph = test_parse("a = Op(); b = Op()");
    graft_node_id gone = test_node(graph, "b"), a = test_node(graph, "a"), wild = {12345};
    (void)state;
    assert_ok(graft_nodes_remove(graph, &gone, 1, &test_error));
    assert_false(graft_node_exists(graph, gone) || graft_node_exists(graph, wild));
    assert_int_equal(graft_node_name(graph, gone).size + graft_node_input_count(graph, wild) +
                         graft_next_node(graph, wild).raw,
                     0);
    assert_int_equal(graft_first_reader(graph, graft_output_of(a, 9)).node.raw +
                         graft_first_node(graph, (graft_region_id){9}).raw,
                     0);
    assert_fails(graft_node_add_control(graph, a, gone, &test_error), GRAFT_ERR_ARGUMENT, "not a node");
    assert_fails(graft_node_add_control(graph, a, a, &test_error), GRAFT_ERR_ARGUMENT, "another node");
    assert_fails(graft_node_set_input(graph, a, 0, graft_output_of(a, 0), &test_error), GRAFT_ERR_ARGUMENT,
                 "no input 0");
    assert_fails(graft_node_rename(graph, graft_region_results(graph, graft_main_region()), graft_str("r"),
                                   &test_error),
                 GRAFT_ERR_ARGUMENT, "rim");
    graft_graph_destroy(graph);
}

static void the_verifier_finds_faults(void **state) {
    graft_graph *graph = test_parse("a = Op(); b = Op(a)");
    (void)state;
    test_declare(graph, NULL, "b");
    graft_transaction transaction = graft_graph_begin(graph);
    assert_ok(graft_node_add_control(graph, test_node(graph, "a"), test_node(graph, "b"), &test_error));
    assert_fails(graft_graph_verify(graph, &test_error), GRAFT_ERR_CYCLE, "\"a\" -> \"b\" -> \"a\"");
    assert_ok(graft_node_rename(graph, test_node(graph, "b"), graft_str("c"), &test_error));
    assert_fails(graft_graph_verify(graph, &test_error), GRAFT_ERR_NOT_FOUND, "declared output");
    graft_graph_end(graph, transaction, GRAFT_ERR_CANCELLED);
    assert_graph(graph, "a = Op(); b = Op(a)");
    graft_port_record_of(graph, test_port(graph, "a"))->first_reader = 0;
    assert_fails(graft_graph_verify(graph, &test_error), GRAFT_ERR_INVALID, "lists 0 readers");
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lists_readers_with_their_multiplicity),
                                       cmocka_unit_test(adds_and_changes_a_node),
                                       cmocka_unit_test(replaces_all_uses),
                                       cmocka_unit_test(removes_only_what_nothing_else_reads),
                                       cmocka_unit_test(keeps_captures_last),
                                       cmocka_unit_test(builds_a_function),
                                       cmocka_unit_test(stale_ids_are_harmless),
                                       cmocka_unit_test(the_verifier_finds_faults)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
