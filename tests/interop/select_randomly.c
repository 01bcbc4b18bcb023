/* Partitions through what only the C API offers: selectors, vetoes, classes and groups that answer at random,
 * and segments applied in any order. The differential runs use it as they use the command. */
#include <graft/graft.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BACKENDS = 2, MOST_NAMES = 64 };

/* The same question always gets the same answer, as the callbacks' contract demands. */
static uint64_t draw(const void *seed, uint64_t question, uint64_t subject) {
    uint64_t bits = *(const uint64_t *)seed;
    for (int round = 0; round < 4; round++) {
        bits = (bits + (round % 2 ? subject : question)) * 6364136223846793005U + 1;
        bits ^= bits >> 29;
    }
    return bits;
}

static bool select_seed(void *seed, const graft_graph *graph, graft_node_id node) {
    (void)graph;
    return draw(seed, 1, node.raw) % 3;
}

static bool select_neighbour(void *seed, const graft_graph *graph, graft_node_id member,
                             graft_node_id other) {
    (void)graph;
    return draw(seed, draw(seed, 2, member.raw), other.raw) % 6;
}

static void filter(void *seed, const graft_graph *graph, const graft_node_id *nodes, size_t count,
                   bool *keep) {
    (void)graph;
    for (size_t i = 0; i < count; i++)
        keep[i] = draw(seed, 3, nodes[i].raw) % 10;
}

static bool allows_input(void *seed, const graft_graph *graph, graft_port tensor, graft_node_id reader) {
    (void)graph;
    return draw(seed, draw(seed, 4, reader.raw), tensor.node.raw) % 20;
}

static bool allows_output(void *seed, const graft_graph *graph, graft_port tensor) {
    (void)graph;
    return draw(seed, 5, tensor.node.raw) % 20;
}

static bool accepts(void *seed, const graft_graph *graph, const graft_segment *segment, const char **reason) {
    (void)graph, (void)reason;
    return draw(seed, 6, segment->node_count) % 8;
}

static uint64_t class_of(void *seed, const graft_graph *graph, graft_node_id node) {
    (void)graph;
    return draw(seed, 7, node.raw) % 8 == 0;
}

static uint64_t group_of(void *seed, const graft_graph *graph, graft_node_id node) {
    (void)graph;
    return draw(seed, 8, node.raw) % 20 ? 0 : 1 + node.raw / 16;
}

static size_t split_list(char *list, graft_string *names) {
    size_t count = 0;
    for (char *name = strtok(list, ","); name && count < MOST_NAMES; name = strtok(NULL, ","))
        names[count++] = graft_str(name);
    return count;
}

static graft_status declare(graft_graph *graph, char *input_list, char *output_list, graft_error *err) {
    graft_string inputs[MOST_NAMES], outputs[MOST_NAMES];
    graft_signature signature = GRAFT_SIGNATURE_INIT;
    signature.inputs = inputs;
    signature.input_count = split_list(input_list, inputs);
    signature.outputs = outputs;
    signature.output_count = split_list(output_list, outputs);
    return signature.output_count ? graft_graph_declare(graph, &signature, err) : GRAFT_OK;
}

static graft_status plan_randomly(const graft_graph *graph, uint64_t *seeds, graft_plan **plan,
                                  graft_error *err) {
    bool selects = draw(seeds, 11, 0) % 4;
    graft_selector selectors[BACKENDS];
    graft_backend backends[BACKENDS];
    for (size_t i = 0; i < BACKENDS; i++) {
        selectors[i] = (graft_selector){sizeof(graft_selector),
                                        .select = select_seed,
                                        .select_input = select_neighbour,
                                        .select_output = select_neighbour,
                                        .filter = filter,
                                        .state = &seeds[i]};
        backends[i] = (graft_backend){sizeof(graft_backend), .name = i ? "second" : "first",
                                      .user = &seeds[i], .selector = selects ? &selectors[i] : NULL};
        if (draw(&seeds[i], 9, 0) % 2) {
            backends[i].allows_input = allows_input;
            backends[i].allows_output = allows_output;
            backends[i].accepts = accepts;
        }
    }
    graft_partition_options options = GRAFT_PARTITION_OPTIONS_INIT;
    options.backends = backends;
    options.backend_count = 1 + draw(seeds, 10, 0) % BACKENDS;
    options.strategy = selects ? GRAFT_SELECTOR : GRAFT_FEWEST;
    options.class_of = draw(seeds, 12, 0) % 3 ? NULL : class_of;
    options.group_of = draw(seeds, 13, 0) % 3 ? NULL : group_of;
    options.user = seeds;
    return graft_plan_create(graph, &options, plan, err);
}

static graft_status apply_shuffled(graft_plan *plan, graft_graph *graph, const uint64_t *seed,
                                   graft_error *err) {
    enum { TURNS = 4 };
    graft_status status = GRAFT_OK;
    for (uint64_t turn = 0; turn < TURNS; turn++)
        for (size_t i = 0; i < graft_plan_segment_count(plan) && status == GRAFT_OK; i++)
            if (draw(seed, 14, i) % TURNS == turn)
                status = graft_plan_apply_segment(plan, graph, i, err);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 6) {
        fputs("usage: interop_select_randomly IN OUT SEED INPUTS OUTPUTS\n", stderr);
        return 2;
    }
    uint64_t seed = strtoull(argv[3], NULL, 10), seeds[BACKENDS] = {seed, ~seed};
    graft_graph *graph = NULL;
    graft_plan *plan = NULL;
    graft_error err;
    bool done = graft_load_file(argv[1], NULL, &graph, &err) == GRAFT_OK &&
                declare(graph, argv[4], argv[5], &err) == GRAFT_OK &&
                plan_randomly(graph, seeds, &plan, &err) == GRAFT_OK &&
                apply_shuffled(plan, graph, seeds, &err) == GRAFT_OK &&
                graft_save_file(graph, argv[2], &err) == GRAFT_OK;
    if (!done)
        fprintf(stderr, "%s\n", err.message);
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
    return !done;
}
