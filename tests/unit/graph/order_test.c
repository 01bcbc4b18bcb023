/* Topological order, with the scenarios of Grappler's own tests. */
#include "base/output.h"
#include "random_graph.h"

#define NO_LOOP "2 = Op(5); 0 = Op(5, 4); 1 = Op(4, 3); 3 = Op(2); 5 = Op(); 4 = Op()"

static const struct order_case {
    const char *name, *graph, *order, *cycle;
    const char *extra[4]; /* Pairs: before, after. */
} cases[] = {
    {"no loop", NO_LOOP, "5,2,4,0,3,1"},
    {"with a loop", "2 = Merge(1, 5); 3 = Switch(2); 4 = Identity(3); 5 = NextIteration(4); 1 = Op()",
     "1,2,3,4,5"},
    {"with an illegal loop", "2 = Op(1, 3); 3 = Op(2); 1 = Op()", "2,3,1", "\"2\" -> \"3\" -> \"2\""},
    {"a back edge needs a merge", "1 = Op(2); 2 = NextIteration(1)", "1,2", "a cycle of 2 nodes"},
    {"a node that reads itself", "1 = Op(^1)", "1", "a cycle of 1 node that is not a loop: \"1\" -> \"1\""},
    {"duplicated inputs", "2 = Op(1, 1); 1 = Op()", "1,2"},
    {"duplicated control inputs", "C = Op(^B, ^B, ^B); B = Op(^A); A = Op()", "A,B,C"},
    {"a sorted graph", "1 = Op(); 2 = Op(); 3 = Op(1, 2); 4 = Op(1, 3); 5 = Op(2, 3)", "1,2,3,4,5"},
    {"a sorted graph that a queue would reorder", "a = Op(); b = Op(a); c = Op()", "a,b,c"},
    {"an extra dependency", NO_LOOP, "4,5,2,0,3,1", NULL, {"4", "5"}},
    {"extra dependencies that close a cycle", NO_LOOP, "2,0,1,3,5,4", "cycle", {"4", "5", "0", "4"}},
};

static void append_name(graft_buffer *text, const graft_graph *graph, graft_node_id node) {
    assert_true(graft_buffer_append(text, graft_str(text->bytes.count ? "," : "")) &&
                graft_buffer_append(text, graft_node_name(graph, node)));
}

static void check_order(void **state) {
    const struct order_case *row = *state;
    graft_graph *graph = test_parse(row->graph);
    graft_dependency extra[2];
    size_t count = 0;
    for (; count < 2 && row->extra[2 * count]; count++)
        extra[count] = (graft_dependency){test_node(graph, row->extra[2 * count]),
                                          test_node(graph, row->extra[2 * count + 1])};
    for (int round = 0; round < 2; round++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        graft_buffer stored = {&storage};
        assert_fails(graft_region_sort(graph, graft_main_region(), extra, count, &test_error),
                     row->cycle ? GRAFT_ERR_CYCLE : GRAFT_OK, row->cycle);
        for (graft_node_id node = graft_first_node(graph, graft_main_region()); node.raw;
             node = graft_next_node(graph, node))
            append_name(&stored, graph, node);
        assert_text(graft_buffer_string(&stored), row->order);
        graft_arena_release(&storage);
    }
    graft_graph_destroy(graph);
}

static void gives_both_orders_without_changing_the_graph(void **state) {
    graft_graph *graph = test_parse("c = Op(b); a = Op(); b = Op(a)");
    (void)state;
    for (graft_order_kind kind = GRAFT_REVERSE_POST_ORDER; kind <= GRAFT_POST_ORDER; kind++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        graft_buffer text = {&storage};
        const graft_node_id *nodes;
        size_t count;
        assert_ok(graft_region_order(graph, graft_main_region(), kind, NULL, 0, &storage, &nodes, &count,
                                     &test_error));
        for (size_t i = 0; i < count; i++)
            append_name(&text, graph, nodes[i]);
        assert_text(graft_buffer_string(&text), kind == GRAFT_POST_ORDER ? "c,b,a" : "a,b,c");
        graft_arena_release(&storage);
    }
    assert_graph(graph, "c = Op(b); a = Op(); b = Op(a)");
    graft_graph_destroy(graph);
}

static void puts_producers_first_in_random_graphs(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        graft_graph *graph =
            test_parse(test_random_graph(seed, 40, TEST_WITH_CONTROL | TEST_SHUFFLED, &storage));
        bool seen[64] = {false};
        assert_ok(graft_pipeline_run(graph, "sort", NULL, &test_error));
        for (graft_node_id node = graft_first_node(graph, graft_main_region()); node.raw;
             node = graft_next_node(graph, node)) {
            for (size_t slot = 0; slot < graft_node_input_count(graph, node); slot++)
                assert_true(seen[graft_node_input(graph, node, slot).node.raw]);
            for (size_t slot = 0; slot < graft_node_control_count(graph, node); slot++)
                assert_true(seen[graft_node_control(graph, node, slot).node.raw]);
            seen[node.raw] = true;
        }
        assert_int_equal(graft_graph_count(graph).nodes, 41);
        graft_graph_destroy(graph);
        graft_arena_release(&storage);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(gives_both_orders_without_changing_the_graph),
                                       cmocka_unit_test(puts_producers_first_in_random_graphs)};
    return run_table(cases, check_order) + cmocka_run_group_tests(tests, NULL, NULL);
}
