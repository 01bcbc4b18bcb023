/* Random edits, with ids of every kind and in the middle of walks. Each is refused and changes nothing, or
 * leaves a graph that passes and savers can take or refuse, and that undoing restores. */
#include "api_calls.h"

#include "base/output.h"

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

static void an_unread_capture_goes_where_inputs_may_not_be_empty(void **state) {
    (void)state;
    graft_dialect strict = test_dialect;
    strict.flags |= GRAFT_DIALECT_NO_EMPTY_INPUTS;
    graft_graph *graph =
        test_parse_with("p = In(); k = Op(); y = If(p) body b { n = Neg(k) }", &strict, NULL);
    assert_ok(graft_pipeline_run(graph, "prune", NULL, &test_error));
    assert_graph(graph, "p = In(); y = If(p) body b { }");
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_keep_the_graph_sound),
        cmocka_unit_test(a_segment_that_is_waited_for_gives_its_names_to_its_exit),
        cmocka_unit_test(an_unread_capture_goes_where_inputs_may_not_be_empty)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
