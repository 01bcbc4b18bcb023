/* Runs pipelines through the C API, and prints whether each changed the graph, or why it was refused.
 * Usage: bench_c_api MODEL OUT|- PIPELINE... [next MODEL OUT|- PIPELINE...]...
 * The word "undo" in place of a pipeline goes back to the loaded graph. */
#include <graft/graft.h>
#include <stdio.h>

static graft_status partition(graft_graph *graph, const graft_backend *backends, size_t count,
                              graft_strategy strategy, graft_error *err) {
    graft_partition_options options = {sizeof options, backends, count, .strategy = strategy};
    return graft_partition(graph, &options, err);
}

static bool is_not_sigmoid(void *state, const graft_graph *graph, graft_node_id member, graft_node_id other) {
    (void)state, (void)member;
    return !graft_string_equal(graft_node_op(graph, other), graft_str("Sigmoid"));
}

static void keep_all(void *state, const graft_graph *graph, const graft_node_id *nodes, size_t count,
                     bool *keep) {
    (void)state, (void)graph, (void)nodes;
    memset(keep, true, count);
}

static graft_status selector(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    graft_selector grower = {sizeof grower, .select_input = is_not_sigmoid, .filter = keep_all};
    graft_backend backend = {sizeof backend, .except = "Erf", .selector = &grower};
    return partition(graph, &backend, 1, GRAFT_SELECTOR, err);
}

static graft_status stepwise(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    graft_backend backend = {sizeof backend, .except = "Erf"};
    graft_partition_options options = {sizeof options, &backend, 1};
    graft_plan *plan;
    graft_status status = graft_plan_create(graph, &options, &plan, err);
    for (size_t i = 0; status == GRAFT_OK && i < graft_plan_segment_count(plan); i++)
        status = graft_plan_apply_segment(plan, graph, i, err);
    graft_plan_destroy(plan);
    return status;
}

static graft_status backends(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    graft_backend both[] = {{sizeof *both, "first", "Relu,Tanh,Neg,AddV2,Add,Mul,MatMul,Conv2D,Conv,BiasAdd"},
                            {sizeof *both, "second", "Sigmoid,Sin,Cos,Tanh,Softmax,Maximum,Max,AddN,Sum"}};
    return partition(graph, both, 2, GRAFT_FEWEST, err);
}

static bool is_not_from_tanh(void *user, const graft_graph *graph, graft_port tensor) {
    (void)user;
    return !graft_string_equal(graft_node_op(graph, tensor.node), graft_str("Tanh"));
}

static bool has_two_nodes(void *user, const graft_graph *graph, const graft_segment *segment,
                          const char **reason) {
    (void)user, (void)graph, (void)reason;
    return segment->node_count >= 2;
}

static graft_status vetoes(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    graft_backend backend = {sizeof backend, .except = "Erf", .allows_output = is_not_from_tanh,
                             .accepts = has_two_nodes};
    return partition(graph, &backend, 1, GRAFT_FEWEST, err);
}

/* What a serialiser asks of one node. The blob only counts what it would hold. */
static graft_status measure_node(const graft_graph *graph, graft_node_id node, graft_arena *storage,
                                 int64_t *size, graft_error *err) {
    const graft_attr *attrs;
    size_t count = 0;
    graft_status status = graft_node_full_attrs(graph, node, NULL, storage, &attrs, &count, err);
    *size += graft_node_opset(graph, node).version + (int64_t)count;
    for (size_t slot = 0; status == GRAFT_OK && slot < graft_node_input_count(graph, node); slot++) {
        graft_weight weight;
        status = graft_port_weight(graph, graft_node_input(graph, node, slot), NULL, storage, &weight, err);
        *size += status == GRAFT_OK ? (int64_t)weight.data.size : 0;
        status = status == GRAFT_ERR_NOT_FOUND ? GRAFT_OK : status;
    }
    return status;
}

static graft_status measure_function(void *user, const graft_graph *graph, graft_node_id call,
                                     graft_region_id function, graft_arena *storage,
                                     const graft_attr **out_attrs, size_t *out_count, graft_error *err) {
    static int64_t size;
    const graft_node_id *nodes;
    size_t count = 0;
    graft_arena scratch;
    (void)call;
    size = 0;
    graft_arena_init(&scratch, NULL);
    graft_status status =
        graft_region_order(graph, function, GRAFT_REVERSE_POST_ORDER, NULL, 0, storage, &nodes, &count, err);
    for (size_t i = 0; status == GRAFT_OK && i < count; i++) {
        status = measure_node(graph, nodes[i], &scratch, &size, err);
        graft_arena_release(&scratch);
    }
    *(graft_attr *)user = graft_attr_of("size", GRAFT_ATTR_INT, &size);
    *out_attrs = user;
    *out_count = 1;
    return status;
}

static bool is_not_erf(void *user, const graft_graph *graph, graft_node_id node, const char **reason) {
    bool is_erf = graft_string_equal(graft_node_op(graph, node), graft_str("Erf"));
    (void)user;
    *reason = is_erf ? "it has no table" : NULL;
    return !is_erf;
}

static graft_status compile(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    graft_attr made;
    graft_engine engine = {sizeof engine,
                           strcmp(graft_graph_format(graph), "onnx") ? "Engine" : "bench.Engine", "function",
                           .make_attrs = measure_function, .user = &made};
    graft_backend backend = {sizeof backend, .supports = is_not_erf, .engine = &engine};
    return partition(graph, &backend, 1, GRAFT_FEWEST, err);
}

static graft_status unit_range(void *user, const graft_tap *tap, graft_range *range, graft_error *err) {
    (void)user, (void)tap, (void)err;
    *range = (graft_range){0, 1};
    return GRAFT_OK;
}

static graft_status unit_ranges(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    graft_calibration_options options = {sizeof options, unit_range};
    return graft_finish_calibration(graph, &options, err);
}

static const graft_string middle = {"middle", 6};

static graft_status fetch_middle(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    graft_signature signature = {sizeof signature, .outputs = &middle, .output_count = 1};
    graft_status status = graft_graph_undeclare(graph, err);
    return status == GRAFT_OK ? graft_graph_declare(graph, &signature, err) : status;
}

static graft_status extract_middle(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    graft_extract_options options = {sizeof options, .outputs = &middle, .output_count = 1};
    return graft_extract(graph, &options, err);
}

static void note_change(void *user, const graft_pass_report *report) {
    *(bool *)user |= report->changed;
}

static void run(graft_graph *graph, const char *pipeline) {
    static const graft_pass passes[] = {
        {"selector", .run = selector},         {"stepwise", .run = stepwise},
        {"backends", .run = backends},         {"vetoes", .run = vetoes},
        {"compile", .run = compile},           {"unit-ranges", .run = unit_ranges},
        {"fetch-middle", .run = fetch_middle}, {"extract-middle", .run = extract_middle},
    };
    bool changed = false;
    graft_pipeline_options options = {sizeof options, passes, sizeof passes / sizeof *passes,
                                      .report = note_change, .user = &changed};
    graft_error err;
    if (graft_pipeline_run(graph, pipeline, &options, &err) == GRAFT_OK)
        puts(changed ? "changed" : "idle");
    else
        printf("refused %s\n", err.message);
}

/* Returns how many words it used, or 0 after a failure. */
static int run_on_model(char **words) {
    graft_graph *graph;
    graft_error err;
    int used = 2;
    bool done = graft_map_file(words[0], NULL, &graph, &err) == GRAFT_OK;
    if (done) {
        graft_transaction loaded = graft_graph_begin(graph);
        for (const char *word; (word = words[used]) && (used++, strcmp(word, "next") != 0);) {
            if (strcmp(word, "undo") != 0) {
                run(graph, word);
                continue;
            }
            graft_graph_end(graph, loaded, GRAFT_ERR_CANCELLED);
            loaded = graft_graph_begin(graph);
        }
        graft_graph_end(graph, loaded, GRAFT_OK);
        done = !strcmp(words[1], "-") || graft_save_file(graph, words[1], &err) == GRAFT_OK;
    }
    if (!done)
        fprintf(stderr, "%s\n", err.message);
    graft_graph_destroy(graph);
    return done ? used : 0;
}

int main(int argc, char **argv) {
    for (int at = 1, used; at < argc; at += used)
        if (at + 1 == argc || !(used = run_on_model(argv + at)))
            return 1;
    return 0;
}
