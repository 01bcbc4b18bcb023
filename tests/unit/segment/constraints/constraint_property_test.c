/* What holds of every plan, over seeded random graphs, strategies and constraints. */
#include "graph/graph.h"
#include "random_graph.h"

/* The range holds a rare case: a constant that is copied into one segment and then has one reader left. */
enum { MOST_NODES = 64, FIRST_SEED = 12000, SEEDS = 6000 };

typedef struct trial {
    uint64_t seed;
    graft_partition_options options;
    graft_backend backends[2];
    graft_selector selector;
    graft_pin pins[2];
} trial;

/* A choice that depends on the node's name alone, so that it is the same after partitioning. */
static uint32_t draw(const trial *t, const graft_graph *graph, graft_node_id node, uint64_t topic,
                     uint32_t bound) {
    return graft_hash(graft_node_name(graph, node), t->seed * 16 + topic) % bound;
}

static bool supports(void *t, const graft_graph *graph, graft_node_id node, const char **reason) {
    (void)reason;
    return draw(t, graph, node, 1, 4);
}

static bool allows_input(void *t, const graft_graph *graph, graft_port tensor, graft_node_id reader) {
    (void)tensor;
    return draw(t, graph, reader, 2, 8);
}

static bool allows_output(void *t, const graft_graph *graph, graft_port tensor) {
    return draw(t, graph, tensor.node, 3, 8);
}

static bool is_work(const graft_graph *graph, graft_node_id node) {
    return !(graft_node_traits(graph, node) & (GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_IDENTITY));
}

static bool accepts(void *t, const graft_graph *graph, const graft_segment *segment, const char **reason) {
    uint32_t sum = 0;
    for (size_t i = 0; i < segment->node_count; i++)
        sum += is_work(graph, segment->nodes[i]) ? draw(t, graph, segment->nodes[i], 4, 3) : 0;
    *reason = "does not compile";
    return sum % 3 != 1;
}

static uint64_t group_of(void *t, const graft_graph *graph, graft_node_id node) {
    uint32_t group = draw(t, graph, node, 5, 16);
    return group < 4 && graft_string_is(graft_node_op(graph, node), "S") ? group : 0;
}

static uint64_t class_of(void *t, const graft_graph *graph, graft_node_id node) {
    return (uint64_t)!draw(t, graph, node, 6, 4) << 40;
}

static bool select_seed(void *t, const graft_graph *graph, graft_node_id node) {
    return draw(t, graph, node, 7, 3);
}

static bool select_neighbour(void *t, const graft_graph *graph, graft_node_id member, graft_node_id node) {
    return (draw(t, graph, member, 8, 5) + draw(t, graph, node, 9, 5)) % 5;
}

static void filter(void *t, const graft_graph *graph, const graft_node_id *nodes, size_t count, bool *keep) {
    for (size_t i = 0; i < count; i++)
        keep[i] = draw(t, graph, nodes[i], 10, 7);
}

static void choose_options(trial *t) {
    uint64_t state = t->seed;
#define SOMETIMES(value) (test_random(&state, 5) ? 0 : (value))
    graft_partition_options *options = &t->options;
    *options = (graft_partition_options){sizeof *options, t->backends, 1, .strategy = t->seed / 16 % 3,
                                         .pins = t->pins, .user = t};
    t->selector = (graft_selector){
        sizeof t->selector, NULL, select_seed, select_neighbour, select_neighbour, filter, t};
    t->backends[0] = (graft_backend){sizeof *t->backends, "first", .except = "U", .user = t};
    t->backends[1] = t->backends[0];
    t->backends[1].name = "second";
    t->pins[0] = (graft_pin){"n*3"};
    t->backends[0].selector = options->strategy == GRAFT_SELECTOR && t->seed % 5 ? &t->selector : NULL;
    t->backends[0].supports = SOMETIMES(supports);
    t->backends[0].allows_input = SOMETIMES(allows_input);
    t->backends[0].allows_output = SOMETIMES(allows_output);
    t->backends[0].accepts = SOMETIMES(accepts);
    t->backends[0].stateful = SOMETIMES(true);
    options->backend_count += SOMETIMES(1u);
    options->min_size = SOMETIMES(2 + (size_t)t->seed % 2);
    options->max_size = SOMETIMES(3 + (size_t)t->seed % 5);
    options->max_weight_bytes = SOMETIMES(4000 + t->seed % 3 * 4000);
    options->max_segments = SOMETIMES(1 + (size_t)t->seed % 3);
    options->pin_count = SOMETIMES(1u);
    options->group_of = SOMETIMES(group_of);
    options->class_of = SOMETIMES(class_of);
#undef SOMETIMES
}

static uint64_t weight_of(const graft_graph *graph, graft_node_id node) {
    graft_arena storage;
    graft_attr size;
    graft_arena_init(&storage, NULL);
    uint64_t bytes = graft_node_attr(graph, node, graft_str("size"), &storage, &size, NULL) == GRAFT_OK
                         ? (uint64_t)size.as.ints[0]
                         : 0;
    graft_arena_release(&storage);
    return bytes;
}

static void check_segment(trial *t, const graft_graph *graph, const graft_segment *segment,
                          const uint32_t *segment_of) {
    const graft_partition_options *options = &t->options;
    const graft_backend *backend = &t->backends[!strcmp(segment->backend, "second")];
    size_t work = 0;
    uint64_t bytes = 0;
    const char *reason;
    for (size_t i = 0; i < segment->node_count; i++) {
        graft_node_id node = segment->nodes[i];
        graft_string name = graft_node_name(graph, node);
        work += is_work(graph, node);
        bytes += weight_of(graph, node) * !graft_node_control_count(graph, node);
        assert_false(graft_string_is(graft_node_op(graph, node), "U"));
        assert_false(options->pin_count && graft_ends_with(name, graft_str("3")));
        assert_true(!backend->supports || graft_node_traits(graph, node) & GRAFT_TRAIT_CONSTANT ||
                    supports(t, graph, node, &reason));
        assert_text(graft_node_device(graph, node), graft_node_device(graph, segment->nodes[0]).data);
        for (size_t slot = 0; backend->allows_input && slot < graft_node_input_count(graph, node); slot++)
            for (size_t at = 0; at < segment->input_count; at++)
                assert_true(!graft_port_equal(segment->inputs[at], graft_node_input(graph, node, slot)) ||
                            allows_input(t, graph, segment->inputs[at], node));
        GRAFT_EACH_NODE (other, graph, GRAFT_MAIN)
            if (options->group_of && group_of(t, graph, node) &&
                group_of(t, graph, node) == group_of(t, graph, graft_node_id_of(other)))
                assert_int_equal(segment_of[other], segment_of[node.raw]);
    }
    for (size_t i = 0; backend->allows_output && i < segment->output_count; i++)
        assert_true(allows_output(t, graph, segment->outputs[i]));
    assert_true(work >= options->min_size && work);
    assert_true(!options->max_size || segment->node_count <= options->max_size);
    assert_true(!options->max_weight_bytes || bytes <= options->max_weight_bytes);
    assert_true(!backend->accepts || accepts(t, graph, segment, &reason));
}

/* Whether a path leads from one segment to another through anything else, with each segment as one node. */
static bool has_detour(const graft_graph *graph, const uint32_t *segment_of, uint32_t from, uint32_t to) {
    bool reached[2 * MOST_NODES] = {0};
    for (bool grew = true; grew;) {
        grew = false;
        for (const graft_edge *edge = graph->edges.items; edge < graph->edges.items + graph->edges.count;
             edge++) {
            uint32_t source = segment_of[edge->from] ? MOST_NODES + segment_of[edge->from] : edge->from,
                     target = segment_of[edge->to] ? MOST_NODES + segment_of[edge->to] : edge->to;
            bool starts =
                segment_of[edge->from] == from && segment_of[edge->to] != from && segment_of[edge->to] != to;
            if (edge->from && (starts || reached[source]) && !reached[target])
                grew = reached[target] = true;
        }
    }
    return reached[MOST_NODES + to];
}

static void check_connected(const graft_graph *graph, const graft_plan *plan, const uint32_t *segment_of,
                            bool maximal) {
    uint32_t part[MOST_NODES], parts = 0;
    for (uint32_t id = 0; id < MOST_NODES; id++) {
        part[id] = id;
        parts += segment_of[id] != 0;
    }
    for (const graft_edge *edge = graph->edges.items; edge < graph->edges.items + graph->edges.count;
         edge++) {
        uint32_t from = segment_of[edge->from], to = segment_of[edge->to], old = part[edge->from];
        if (!from || !to || edge->port & GRAFT_CONTROL_BIT)
            continue;
        assert_true(from == to || !maximal || has_detour(graph, segment_of, from, to));
        parts -= from == to && old != part[edge->to];
        for (uint32_t id = 0, new = part[edge->to]; from == to &&id < MOST_NODES; id++)
            part[id] = part[id] == old ? new : part[id];
    }
    assert_int_equal(parts, graft_plan_segment_count(plan));
}

static void check_constraints(trial *t, const graft_graph *graph, const graft_plan *plan, bool is_plain) {
    const graft_partition_options *options = &t->options;
    uint32_t segment_of[MOST_NODES] = {0}, count = (uint32_t)graft_plan_segment_count(plan);
    for (uint32_t i = 0; i < count; i++)
        for (size_t at = 0; at < graft_plan_segment(plan, i)->node_count; at++)
            segment_of[graft_plan_segment(plan, i)->nodes[at].raw] = i + 1;
    for (uint32_t i = 0; i < count; i++)
        check_segment(t, graph, graft_plan_segment(plan, i), segment_of);
    assert_true(!options->max_segments || count <= options->max_segments);
    bool all_may_merge = is_plain && options->backend_count == 1 && !options->class_of &&
                         !options->max_size && !t->backends[0].accepts && options->min_size <= 1;
    if (options->strategy == GRAFT_CONNECTED && !options->group_of && is_plain)
        check_connected(graph, plan, segment_of, all_may_merge);
    for (const graft_edge *edge = graph->edges.items;
         is_plain && options->class_of && edge < graph->edges.items + graph->edges.count; edge++)
        if (segment_of[edge->from] && segment_of[edge->from] == segment_of[edge->to])
            assert_true(class_of(t, graph, graft_node_id_of(edge->from)) ==
                        class_of(t, graph, graft_node_id_of(edge->to)));
}

static graft_plan *plan_of(const trial *t, const graft_graph *graph) {
    graft_plan *plan;
    assert_ok(graft_plan_create(graph, &t->options, &plan, &test_error));
    return plan;
}

static void apply_in_random_order(const trial *t, graft_graph *graph) {
    graft_plan *plan = plan_of(t, graph);
    uint64_t seed = t->seed;
    uint32_t count = (uint32_t)graft_plan_segment_count(plan);
    for (uint32_t left = count; left; left--) {
        uint32_t index = test_random(&seed, count);
        while (graft_plan_segment(plan, index)->call.raw)
            index = (index + 1) % count;
        assert_ok(graft_plan_apply_segment(plan, graph, index, &test_error));
        assert_ok(graft_graph_verify(graph, &test_error));
    }
    graft_plan_destroy(plan);
}

static void is_valid_and_repeatable(void **state) {
    size_t segments = 0;
    (void)state;
    for (trial t = {FIRST_SEED}; t.seed < FIRST_SEED + SEEDS; t.seed++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        unsigned features = t.seed % 16;
        const char *text = test_random_graph(t.seed, 5 + (uint32_t)t.seed % 41, features, &storage);
        graft_graph *graph = test_parse(text), *other = test_parse(text);
        choose_options(&t);
        graft_plan *plan = plan_of(&t, graph);
        test_check_plan(graph, plan);
        check_constraints(&t, graph, plan, !(features & (TEST_WITH_CLASSES | TEST_WITH_TRIVIAL)));
        segments += graft_plan_segment_count(plan);
        assert_ok(graft_plan_apply(plan, graph, &test_error));
        graft_plan_destroy(plan);

        apply_in_random_order(&t, other);
        assert_graph_attrs(other, test_print(graph, GRAFT_PRINT_ONE_LINE, &storage).data);

        plan = plan_of(&t, graph);
        if (graft_plan_segment_count(plan))
            fail_msg("seed %u can be partitioned again: %s", (unsigned)t.seed, text);
        graft_plan_destroy(plan);
        graft_graph_destroy(graph);
        graft_graph_destroy(other);
        graft_arena_release(&storage);
    }
    assert_true(segments > 2 * (size_t)SEEDS);
}

static trial *current_trial;

static graft_status partition_current(graft_graph *graph) {
    return graft_partition(graph, &current_trial->options, &test_error);
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    for (trial t = {0}; t.seed < 96; t.seed++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        choose_options(current_trial = &t);
        t.options.explain = t.seed % 2;
        test_out_of_memory(test_random_graph(t.seed, 20, 15, &storage), partition_current);
        graft_arena_release(&storage);
    }
    current_trial = NULL;
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(is_valid_and_repeatable),
                                       cmocka_unit_test(survives_running_out_of_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
