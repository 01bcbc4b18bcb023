/* Plans by cost against brute force, over seeded random graphs. */
#include "passes.h"

#include <math.h>
#include <stdio.h>

enum { MOST = 8, SEEDS = 300, DEVICES = 2, WIDE = 4000, NARROW = 4 };

/* Tensor 0 is the input, and node i gives tensor i + 1. */
typedef struct example {
    uint32_t count, devices, readers[MOST + 1], is_output; /* Sets of nodes, and one of tensors. */
    double bytes[MOST + 1], host[MOST], seconds[DEVICES][MOST];
    bool takes[DEVICES][MOST];
    graft_cost costs[DEVICES];
    char names[MOST][4];
    graft_graph *graph;
} example;

static uint32_t index_of(const graft_graph *graph, graft_node_id node) {
    return (uint32_t)(graft_node_label(graph, node).data[1] - '1');
}

static double listed_seconds(void *row, const graft_graph *graph, graft_node_id node, const graft_work *work,
                             double estimate) {
    (void)work, (void)estimate;
    return ((const double *)row)[index_of(graph, node)];
}

static void make_example(uint64_t seed, bool is_chain, example *e) {
    char text[512] = "inputs(t0: float32);", *end = text + strlen(text);
    *e = (example){3 + test_random(&seed, MOST - 2), 1 + test_random(&seed, DEVICES), .bytes = {WIDE}};
    for (uint32_t i = 0; i < e->count; i++) {
        uint32_t a = is_chain ? i : test_random(&seed, i + 1),
                 b = is_chain ? i : i - test_random(&seed, i ? 2 : 1);
        bool reduces = !test_random(&seed, 6);
        end += reduces ? snprintf(end, 40, "t%u = ReduceMax(t%u);", i + 1, b)
                       : snprintf(end, 40, "t%u = Add(t%u, t%u);", i + 1, a, b);
        e->readers[b] |= 1u << i;
        e->readers[a] |= (uint32_t)!reduces << i;
        e->bytes[i + 1] = reduces ? NARROW : GRAFT_MAX(e->bytes[a], e->bytes[b]);
        e->host[i] = 1 + test_random(&seed, 100);
        snprintf(e->names[i], sizeof e->names[i], "t%c", (char)('1' + i));
        for (uint32_t d = 0; d < DEVICES; d++) {
            e->seconds[d][i] = e->host[i] * (1 + test_random(&seed, 12)) / 10;
            e->takes[d][i] = test_random(&seed, 5);
        }
    }
    for (uint32_t t = 1; t <= e->count; t++)
        if (!e->readers[t]) {
            end += snprintf(end, 16, "%st%u", e->is_output ? ", " : "outputs(", t);
            e->is_output |= 1u << t;
        }
    snprintf(end, 2, ")");
    for (uint32_t d = 0; d < DEVICES; d++)
        e->costs[d] =
            (graft_cost){sizeof(graft_cost), .link = 100 + test_random(&seed, 900),
                         .launch = test_random(&seed, 30), .seconds = listed_seconds, .user = e->seconds[d]};
    e->graph = test_parse_model("onnx", text);
    assert_ok(graft_port_set_shape(e->graph, test_port(e->graph, "t0"), graft_str("1000"), &test_error));
}

/* From the definitions. `device` may be the number of devices, for the host. */
static double time_of(const example *e, uint32_t set, uint32_t device) {
    bool on_host = device == e->devices;
    double seconds = on_host ? 0 : e->costs[device].launch;
    for (uint32_t i = 0; i < e->count; i++)
        if (set >> i & 1)
            seconds += on_host ? e->host[i] : e->takes[device][i] ? e->seconds[device][i] : HUGE_VAL;
    for (uint32_t t = 0; !on_host && t <= e->count; t++)
        if (set << 1 >> t & 1 ? e->readers[t] & ~set || e->is_output >> t & 1 : e->readers[t] & set)
            seconds += e->bytes[t] / e->costs[device].link;
    return seconds;
}

/* Over every sequence of segments, by the set of nodes that have run. */
static double least_time(const example *e) {
    double least[1 << MOST] = {0};
    uint32_t all = (1u << e->count) - 1;
    for (uint32_t done = 1; done <= all; done++) {
        bool is_closed = true;
        for (uint32_t i = 0; i < e->count; i++)
            is_closed &= done >> i & 1 || !(e->readers[i + 1] & done);
        least[done] = HUGE_VAL;
        for (uint32_t last = done; is_closed && last; last = (last - 1) & done)
            for (uint32_t device = 0; device <= e->devices; device++)
                least[done] = GRAFT_MIN(least[done], least[done ^ last] + time_of(e, last, device));
    }
    return least[all];
}

static bool listed_support(void *row, const graft_graph *graph, graft_node_id node, const char **reason) {
    (void)reason;
    return ((const bool *)row)[index_of(graph, node)];
}

static double planned_time(example *e) {
    graft_backend backends[DEVICES];
    graft_node_time times[MOST];
    for (uint32_t d = 0; d < DEVICES; d++)
        backends[d] = (graft_backend){sizeof *backends, d ? "1" : "0", .user = e->takes[d],
                                      .supports = listed_support, .cost = &e->costs[d]};
    for (uint32_t i = 0; i < e->count; i++)
        times[i] = (graft_node_time){e->names[i], e->host[i]};
    graft_partition_options options = {sizeof options, backends,
                                       e->devices,     .cost_model = graft_cost_model(),
                                       .times = times, .time_count = e->count};
    const graft_figures *figures;
    const graft_segment *segment;
    graft_arena storage;
    graft_plan *plan;
    graft_arena_init(&storage, NULL);
    assert_ok(graft_plan_create(e->graph, &options, &plan, &test_error));
    assert_ok(graft_plan_figures(plan, &options, &storage, &figures, &test_error));
    double seconds = time_of(e, UINT32_MAX, e->devices);
    for (size_t i = 0; (segment = graft_plan_segment(plan, i)); i++) {
        uint32_t set = 0;
        for (size_t at = 0; at < segment->node_count; at++)
            set |= 1u << index_of(e->graph, segment->nodes[at]);
        double saved = time_of(e, set, e->devices) - time_of(e, set, (uint32_t)(*segment->backend - '0'));
        assert_true(saved > -1e-9);
        seconds -= saved;
    }
    assert_true(fabs(figures->seconds - seconds) < 1e-6);
    graft_arena_release(&storage);
    graft_plan_destroy(plan);
    return seconds;
}

static void compare(bool is_chain, double most_on_average, double most_at_worst) {
    double sum = 0, worst = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        example e;
        make_example(seed, is_chain, &e);
        double ratio = planned_time(&e) / least_time(&e);
        assert_true(ratio > 1 - 1e-9);
        sum += ratio;
        worst = GRAFT_MAX(worst, ratio);
        graft_graph_destroy(e.graph);
    }
    assert_true(sum / SEEDS <= most_on_average && worst <= most_at_worst);
}

static void a_chain_gets_the_fastest_placement(void **state) {
    (void)state;
    compare(true, 1 + 1e-9, 1 + 1e-9);
}

static void other_graphs_come_close(void **state) {
    (void)state;
    compare(false, 1.01, 1.2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_chain_gets_the_fastest_placement),
                                       cmocka_unit_test(other_graphs_come_close)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
