/* Tables that must not grow when work is repeated. */
#include "graphs.h"

#include "graph/graph.h"

/* graft_split does this for a tensor that every stage reads. */
static void an_undone_name_is_indexed_once(void **state) {
    (void)state;
    graft_graph *graph;
    graft_node_spec spec = {sizeof spec, graft_str("Input"), graft_str("shared")};
    assert_int_equal(graft_graph_create(NULL, &graph, NULL), GRAFT_OK);
    for (int stage = 0; stage < 100; stage++) {
        graft_node_id node;
        graft_region_id function;
        graft_transaction transaction = graft_graph_begin(graph);
        assert_int_equal(graft_node_add(graph, graft_main_region(), &spec, &node, NULL), GRAFT_OK);
        assert_int_equal(graft_find_node(graph, graft_main_region(), spec.name).raw, node.raw);
        assert_int_equal(graft_function_add(graph, spec.name, &function, NULL), GRAFT_OK);
        assert_int_equal(graft_find_function(graph, spec.name).raw, function.raw);
        graft_graph_end(graph, transaction, GRAFT_ERR_CANCELLED);
    }
    assert_int_equal(graph->node_names.count, 1);
    assert_int_equal(graph->function_names.count, 1);
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_undone_name_is_indexed_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
