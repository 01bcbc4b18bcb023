/* Rewriting a chain must cost a few edits for each link, although every link has a reader of its own. */
#include "base/output.h"
#include "base/text.h"
#include "graft/rewrite.h"
#include "graph/graph.h"
#include "graphs.h"

static graft_graph *chain_with_readers(unsigned links) {
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_buffer text = {&storage};
    assert_true(graft_buffer_append(&text, GRAFT_S("v0 = In()")));
    for (unsigned i = 1; i <= links; i++)
        assert_true(graft_buffer_append(
            &text, graft_string_format(&storage, "; v%u = View(v%u); u%u = Use(v%u)", i, i - 1, i, i)));
    assert_true(graft_buffer_append(&text, (graft_string){"", 1}));
    graft_graph *graph = test_parse(graft_buffer_string(&text).data);
    graft_arena_release(&storage);
    return graph;
}

/* `depth` is the number of nodes that must be left between the input and the last reader. */
static size_t count_edits(const char *rule, unsigned links, unsigned depth) {
    graft_graph *graph = chain_with_readers(links);
    graft_rules *rules;
    assert_ok(graft_rules_parse(graft_str(rule), NULL, &rules, &test_error));
    graft_transaction transaction = graft_graph_begin(graph);
    assert_ok(graft_rewrite(graph, rules, NULL, &test_error));
    size_t edits = graph->journal.count;
    graft_graph_end(graph, transaction, GRAFT_OK);

    graft_node_id node = test_node(graph, "u400");
    for (unsigned i = 0; i <= depth; i++)
        node = graft_node_input(graph, node, 0).node;
    assert_int_equal(node.raw, test_node(graph, "v0").raw);
    assert_ok(graft_graph_verify(graph, &test_error));
    graft_rules_destroy(rules);
    graft_graph_destroy(graph);
    return edits;
}

static void assert_linear(const char *rule, unsigned depth) {
    assert_true(count_edits(rule, 4000, depth) < 12 * count_edits(rule, 400, depth));
}

static void links_that_go_hand_on_their_readers_only_a_few_times(void **state) {
    (void)state;
    assert_linear("rule r { y = View(x) => y = x }", 0);
}

static void links_that_stay_do_not_each_climb_the_whole_chain(void **state) {
    (void)state;
    assert_linear("rule r { a = shared View(x); y = View(a) => y = View(x) }", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_that_go_hand_on_their_readers_only_a_few_times),
        cmocka_unit_test(links_that_stay_do_not_each_climb_the_whole_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
