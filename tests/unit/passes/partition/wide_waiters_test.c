/* Applying segments one at a time under nodes that wait for hundreds of others. */
#include "passes.h"

enum { LINKS = 300, SEEDS = 40 };

/* A chain with unsupported links. Some links, of either kind, wait for most of those before them. */
static graft_graph *make_graph(uint64_t seed, uint32_t links, const graft_allocator *allocator) {
    graft_graph *graph = test_parse_with("x = In()", &test_dialect, allocator);
    graft_node_id nodes[LINKS] = {test_node(graph, "x")};
    graft_arena names;
    graft_arena_init(&names, NULL);
    for (uint32_t i = 1; i < links; i++) {
        graft_port input = {nodes[i - 1]};
        graft_node_spec spec = {sizeof spec,
                                .name = graft_string_format(&names, "n%u", i),
                                .op = graft_str(test_random(&seed, 12) ? "S" : "U"),
                                .inputs = &input,
                                .input_count = 1,
                                .output_count = 1};
        assert_ok(graft_node_add(graph, graft_main_region(), &spec, &nodes[i], &test_error));
        bool waits = i + 1 == links || !test_random(&seed, 20);
        for (uint32_t k = 0; waits && i > 2 && k < 3 * i; k++)
            assert_ok(
                graft_node_add_control(graph, nodes[i], nodes[1 + test_random(&seed, i - 2)], &test_error));
    }
    graft_arena_release(&names);
    return graph;
}

static void assert_no_repeated_waits(const graft_graph *graph) {
    for (graft_node_id node = graft_first_node(graph, graft_main_region()); node.raw;
         node = graft_next_node(graph, node))
        for (size_t i = 0; i < graft_node_control_count(graph, node); i++)
            for (size_t k = 0; k < i; k++)
                assert_true(graft_node_control(graph, node, i).node.raw !=
                            graft_node_control(graph, node, k).node.raw);
}

static void gives_the_graph_that_applying_at_once_gives(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        graft_graph *whole = make_graph(seed, LINKS, NULL), *stepwise = make_graph(seed, LINKS, NULL);
        graft_plan *plan;
        assert_ok(graft_partition(whole, &test_except_u, &test_error));
        assert_ok(graft_plan_create(stepwise, &test_except_u, &plan, &test_error));
        uint32_t count = (uint32_t)graft_plan_segment_count(plan);
        uint64_t random = seed;
        for (uint32_t step = 0; step < count; step++)
            assert_ok(graft_plan_apply_segment(plan, stepwise, test_random(&random, count), &test_error));
        assert_no_repeated_waits(stepwise);
        for (uint32_t i = 0; seed % 2 && i < count; i++)
            assert_ok(graft_plan_apply_segment(plan, stepwise, i, &test_error));
        assert_ok(graft_plan_apply(plan, stepwise, &test_error));
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        assert_text(test_snapshot(stepwise, &storage), test_snapshot(whole, &storage).data);
        graft_arena_release(&storage);
        graft_plan_destroy(plan);
        graft_graph_destroy(whole);
        graft_graph_destroy(stepwise);
    }
}

/* The plan stays in use after each failure. */
static void a_step_that_runs_out_of_memory_can_be_tried_again(void **state) {
    (void)state;
    test_allocator memory;
    test_allocator_init(&memory);
    graft_graph *whole = make_graph(1, LINKS, NULL), *stepwise = make_graph(1, LINKS, &memory.allocator);
    graft_plan *plan;
    size_t failures = 0;
    assert_ok(graft_partition(whole, &test_except_u, &test_error));
    assert_ok(graft_plan_create(stepwise, &test_except_u, &plan, &test_error));
    for (size_t i = 0; i < graft_plan_segment_count(plan); i++) {
        graft_status status = GRAFT_ERR_NO_MEMORY;
        for (long successes = 0; status == GRAFT_ERR_NO_MEMORY; successes++) {
            memory.successes_left = successes;
            status = graft_plan_apply_segment(plan, stepwise, i, &test_error);
            failures += status == GRAFT_ERR_NO_MEMORY;
        }
        assert_ok(status);
    }
    memory.successes_left = -1;
    assert_true(failures > 0);
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    assert_text(test_snapshot(stepwise, &storage), test_snapshot(whole, &storage).data);
    graft_arena_release(&storage);
    graft_plan_destroy(plan);
    graft_graph_destroy(whole);
    graft_graph_destroy(stepwise);
    assert_int_equal(memory.live_blocks, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(gives_the_graph_that_applying_at_once_gives),
                                       cmocka_unit_test(a_step_that_runs_out_of_memory_can_be_tried_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
