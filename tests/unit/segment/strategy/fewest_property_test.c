/* The `fewest` strategy against brute force, over seeded random graphs. */
#include "graph/graph.h"
#include "random_graph.h"

static const graft_backend all_but_u = {sizeof(graft_backend), .except = "U"};

static graft_plan *plan_of(const graft_graph *graph) {
    graft_partition_options options = {sizeof options, &all_but_u, 1};
    graft_plan *plan;
    assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
    return plan;
}

enum { SMALL = 9, PLACED = 16 };

/* Tries every way to put the supported nodes from `id` on into numbered segments that can run in that order.
 * `after` is the last segment that a node waits for. */
static bool fits_in(const graft_graph *graph, uint32_t id, uint32_t limit, uint32_t *segment_of,
                    uint32_t *after) {
    if (!id)
        return true;
    const graft_node *node = graft_node_at(graph, id);
    bool supported = graft_string_is(graft_op_of(graph, node), "S");
    for (uint32_t own = supported; own <= (supported ? limit : 0); own++) {
        bool valid = true;
        after[id] = segment_of[id] = own;
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
            uint32_t from = graft_edges_of(graph, node)[slot].from;
            valid &= !own || segment_of[from] == own || after[from] < own;
            after[id] = GRAFT_MAX(after[id], after[from]);
        }
        if (valid &&
            fits_in(graph, graft_next_node(graph, graft_node_id_of(id)).raw, limit, segment_of, after))
            return true;
    }
    return false;
}

static void meets_the_brute_force_minimum(void **state) {
    size_t several = 0;
    (void)state;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        graft_graph *graph = test_parse(test_random_graph(seed, SMALL, TEST_WITH_CONTROL, &storage));
        graft_plan *plan = plan_of(graph);
        uint32_t fewest = 0, segment_of[SMALL + 8], after[SMALL + 8];
        while (!fits_in(graph, graft_first_node(graph, graft_main_region()).raw, fewest, segment_of, after))
            fewest++;
        assert_int_equal(graft_plan_segment_count(plan), fewest);
        assert_int_equal(graft_plan_lower_bound(plan), fewest);
        several += fewest > 1;
        graft_plan_destroy(plan);
        graft_graph_destroy(graph);
        graft_arena_release(&storage);
    }
    assert_true(several > 300);
}

/* By node id. Segment k runs at time 2k, and the host between. */
typedef struct timetable {
    const graft_graph *graph;
    uint32_t time[PLACED + 8], last_time, fewest_ports;
} timetable;

static uint32_t ports_of(const timetable *t) {
    uint32_t ports = 0;
    GRAFT_EACH_NODE (id, t->graph, GRAFT_MAIN) {
        uint32_t other_times = 0;
        GRAFT_EACH_READER (edge, t->graph, graft_port_at(id, 0))
            other_times |= 1u << t->time[t->graph->edges.items[edge].to];
        other_times &= ~(1u << t->time[id]);
        ports += (uint32_t)__builtin_popcount(other_times & 0x55555555) +
                 (t->time[id] % 2 == 0 && (other_times || !graft_node_is_used(t->graph, id)));
    }
    return ports;
}

/* Tries every time for each supported node from `id` on, or only the earliest. */
static void try_times(timetable *t, uint32_t id, bool only_earliest) {
    if (!id) {
        t->fewest_ports = GRAFT_MIN(t->fewest_ports, ports_of(t));
        return;
    }
    const graft_node *node = graft_node_at(t->graph, id);
    bool supported = graft_string_is(graft_op_of(t->graph, node), "S");
    uint32_t ready = 1;
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
        ready = GRAFT_MAX(ready, t->time[graft_edges_of(t->graph, node)[slot].from]);
    for (t->time[id] = supported ? ready + ready % 2 : ready | 1; t->time[id] <= t->last_time;
         t->time[id] += 2) {
        try_times(t, graft_next_node(t->graph, graft_node_id_of(id)).raw, only_earliest);
        if (only_earliest || !supported)
            break;
    }
}

static void places_near_the_optimum(void **state) {
    size_t total = 0, totals[2] = {0};
    (void)state;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        graft_graph *graph = test_parse(
            test_random_graph(seed, PLACED - seed % 8, seed % 2 ? TEST_WITH_CONTROL : 0, &storage));
        graft_plan *plan = plan_of(graph);
        size_t ports = 0, count = graft_plan_segment_count(plan);
        for (size_t i = 0; i < count; i++)
            ports += graft_plan_segment(plan, i)->input_count + graft_plan_segment(plan, i)->output_count;
        for (int only_earliest = 0; only_earliest < 2; only_earliest++) {
            timetable t = {graph, .last_time = 2 * (uint32_t)count + 1, .fewest_ports = UINT32_MAX};
            try_times(&t, graft_first_node(graph, graft_main_region()).raw, only_earliest);
            assert_true(only_earliest ? ports <= t.fewest_ports : ports >= t.fewest_ports);
            totals[only_earliest] += t.fewest_ports;
        }
        total += ports;
        graft_plan_destroy(plan);
        graft_graph_destroy(graph);
        graft_arena_release(&storage);
    }
    print_message("ports: %u; the optimum is %u, and earliest-first waves have %u\n", (unsigned)total,
                  (unsigned)totals[0], (unsigned)totals[1]);
    assert_true(1000 * total <= 1005 * totals[0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(meets_the_brute_force_minimum),
                                       cmocka_unit_test(places_near_the_optimum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
