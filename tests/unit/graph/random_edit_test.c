/* Random edits, with ids of every kind and in the middle of walks. Each is refused and changes nothing, or
 * leaves a graph that passes and savers can take or refuse, and that undoing restores. */
#include "api_calls.h"

#include "base/output.h"
#include "graph/graph.h"
#include "random_graph.h"

enum { SEEDS = 300, STEPS = 25 };

static graft_node_id any_node(uint64_t *seed) {
    return (graft_node_id){test_random(seed, 42)};
}

static graft_port any_port(uint64_t *seed) {
    graft_node_id node = any_node(seed);
    return graft_output_of(node, test_random(seed, 5) / 4);
}

static graft_status edit(graft_graph *g, graft_node_id node, uint64_t *seed) {
    static const char *const words[] = {"Neg", "Split", "Identity", "Const", "Constant", "Initializer",
                                        "If",  "f",     "x",        "T",     "value",    "graft_segment_0",
                                        ""};
    graft_error *err = &test_error;
    graft_string word = graft_str(words[test_random(seed, GRAFT_COUNT(words))]);
    graft_node_id other = any_node(seed);
    graft_port port = any_port(seed), ports[] = {any_port(seed), port};
    graft_region_id region = {test_random(seed, 7)};
    size_t count = test_random(seed, 3);
    graft_attr attr = graft_attr_of(word.data, GRAFT_ATTR_STRING, &word);
    graft_node_spec spec = {sizeof spec, word, GRAFT_S("new"), .inputs = ports, .input_count = count};
    switch (test_random(seed, 21)) {
    case 0: return graft_node_add(g, region, &spec, NULL, err);
    case 1: return graft_node_replace(g, node, &spec, err);
    case 2: return graft_nodes_remove(g, (graft_node_id[]){node, other}, count, err);
    case 3: return graft_node_rename(g, node, word, err);
    case 4: return graft_node_set_op(g, node, word, err);
    case 5: return graft_node_set_attr(g, node, &attr, err);
    case 6: return graft_node_remove_attr(g, node, word, err);
    case 7: return graft_node_set_input(g, node, count, port, err);
    case 8: return graft_node_set_inputs(g, node, ports, count, err);
    case 9: return graft_node_add_control(g, node, other, err);
    case 10: return graft_node_remove_control(g, node, other, err);
    case 11: return graft_port_replace_uses(g, ports[0], port, err);
    case 12: return graft_node_replace_uses(g, node, other, err);
    case 13: return graft_port_rename(g, port, word, err);
    case 14: return graft_function_add(g, word, &region, err);
    case 15: return graft_function_remove(g, region, err);
    case 16: return graft_body_add(g, node, word, &region, err);
    case 17: return graft_body_capture(g, region, port, &port, err);
    case 18: return graft_region_add_argument(g, region, word, GRAFT_TYPE_BOOL, NULL, err);
    case 19: return graft_region_add_result(g, region, port, err);
    default: return graft_region_sort(g, region, &(graft_dependency){node, other}, count / 2, err);
    }
}

static bool has_sound_edges(const graft_graph *graph) {
    graft_status status = graft_graph_verify(graph, &test_error);
    if (status != GRAFT_ERR_CYCLE)
        assert_ok(status);
    return status == GRAFT_OK;
}

static void run_a_pass(graft_graph *graph, uint64_t *seed, graft_arena *storage) {
    static const char *const passes[] = {"prune",
                                         "cse",
                                         "remove-identity",
                                         "inline(all)",
                                         "dedupe-ports",
                                         "dedupe-control",
                                         "fuse",
                                         "partition(except=Relu)",
                                         "finish-calibration(min=0, max=1)"};
    bool was_valid = has_sound_edges(graph);
    const char *pass = passes[test_random(seed, GRAFT_COUNT(passes))];
    graft_pipeline_run(graph, pass, NULL, &test_error);
    if (was_valid)
        assert_ok(graft_graph_verify(graph, &test_error));
    graft_save(graph, GRAFT_BINARY, graft_buffer_sink(&(graft_buffer){storage}), &test_error);
}

static void edits_keep_the_graph_sound(void **state) {
    (void)state;
    size_t made = 0, refused = 0;
    for (uint64_t start = 0; start < SEEDS; start++) {
        uint64_t seed = start;
        api_arguments a = {start % 2};
        graft_graph *graph = api_set_up(&a, NULL);
        graft_string original = test_snapshot(graph, a.storage);
        graft_transaction all = graft_graph_begin(graph);
        graft_node_id walked = graft_first_node(graph, a.region);
        graft_reader reader = graft_first_reader(graph, test_port(graph, "x"));
        for (int step = 0; step < STEPS; step++) {
            graft_string before = test_print(graph, 0, a.storage);
            if (edit(graph, step % 2 ? walked : any_node(&seed), &seed) == GRAFT_OK) {
                made++;
                has_sound_edges(graph);
            } else {
                refused++;
                assert_text(test_print(graph, 0, a.storage), before.data);
            }
            walked = graft_next_node(graph, walked);
            reader = graft_next_reader(graph, reader);
        }
        run_a_pass(graph, &seed, a.storage);
        graft_graph_end(graph, all, GRAFT_ERR_CANCELLED);
        assert_text(test_snapshot(graph, a.storage), original.data);
        api_tear_down(&a);
        graft_graph_destroy(graph);
    }
    assert_true(made > SEEDS && refused > SEEDS);
}

/* Most of these fail or leave a cycle; either way the tables must stay sound. */
static void edit_at_random(graft_graph *graph, uint64_t *seed) {
    graft_node_id a = {test_random(seed, graph->nodes.count)}, b = {test_random(seed, graph->nodes.count)};
    graft_port ports[] = {{a, test_random(seed, 3)}, {b, 0}, {b, 1}, {a, 0}};
    char name[] = {(char)('a' + test_random(seed, 26)), '\0'};
    graft_node_spec spec = {
        sizeof spec, graft_str("Op"), graft_str(name), {0}, ports, test_random(seed, 4), &b, 1};
    switch (test_random(seed, 10)) {
    case 0: graft_node_add(graph, graft_main_region(), &spec, NULL, NULL); break;
    case 1: graft_node_replace(graph, a, &spec, NULL); break;
    case 2: graft_nodes_remove(graph, &a, 1, NULL); break;
    case 3: graft_node_rename(graph, a, spec.name, NULL); break;
    case 4: graft_node_set_inputs(graph, a, ports + 1, test_random(seed, 3), NULL); break;
    case 5: graft_node_add_control(graph, a, b, NULL); break;
    case 6: graft_node_remove_control(graph, a, graft_node_control(graph, a, 0).node, NULL); break;
    case 7: graft_node_replace_uses(graph, a, b, NULL); break;
    case 8: graft_port_rename(graph, ports[0], spec.name, NULL); break;
    default: graft_region_sort(graph, graft_main_region(), NULL, 0, NULL); break;
    }
}

static void undoes_any_edits_exactly(void **state) {
    size_t changed = 0;
    (void)state;
    for (uint64_t round = 0; round < 300; round++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        uint64_t seed = round;
        graft_graph *graph =
            test_parse(test_random_graph(seed, 12, TEST_WITH_CONTROL | TEST_SHUFFLED, &storage));
        graft_string text = test_print(graph, GRAFT_PRINT_ONE_LINE, &storage);
        size_t edge_bytes = (graph->edges.count - 1) * sizeof(graft_edge),
               node_bytes = graph->nodes.count * sizeof(graft_node);
        const void *edges = graft_arena_copy(&storage, graph->edges.items + 1, edge_bytes, 1);
        const void *nodes = graft_arena_copy(&storage, graph->nodes.items, node_bytes, 1);
        graft_transaction transaction = graft_graph_begin(graph);
        for (int step = 0; step < 40; step++) {
            edit_at_random(graph, &seed);
            graft_status status = graft_graph_verify(graph, &test_error);
            assert_ok(status == GRAFT_ERR_CYCLE ? GRAFT_OK : status);
        }
        changed += !graft_string_equal(test_print(graph, GRAFT_PRINT_ONE_LINE, &storage), text);
        graft_graph_end(graph, transaction, GRAFT_ERR_CANCELLED);
        assert_graph_attrs(graph, text.data);
        assert_memory_equal(graph->edges.items + 1, edges, edge_bytes);
        assert_memory_equal(graph->nodes.items, nodes, node_bytes);
        graft_graph_destroy(graph);
        graft_arena_release(&storage);
    }
    assert_int_equal(changed, 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(edits_keep_the_graph_sound),
                                       cmocka_unit_test(undoes_any_edits_exactly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
