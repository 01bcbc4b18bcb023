/* Separate graphs on separate threads, and one graph read by many. tests/toolchains runs it under
 * ThreadSanitizer. cmocka's checks are not for threads, so each one only records what it got. */
#include "base/error.h"
#include "graphs.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 5 };

static const struct model_case {
    const char *format, *text, *except;
} cases[] = {
    {"graphdef",
     "x = Placeholder() {dtype = float32}; k = Const() {dtype = float32, value = float32(2)[1, 2]};"
     "a = Mul(x, k) {T = float32}; b = Erf(a) {T = float32}; c = AddV2(a, b) {T = float32};"
     "d = Neg(c, ^b) {T = float32}; e = Neg(d) {T = float32}; y = Relu(e) {T = float32}",
     "Erf"},
    {"onnx",
     "k = Initializer {value = float32(2)[1, 2]}; x = RandomUniform() {shape = [2]}; a = Mul(x, k); b = "
     "Erf(a);"
     "c = Add(a, b); d = Neg(c); e = Neg(d); y = LeakyRelu(e)",
     "Erf,RandomUniform"},
};

typedef struct job {
    const struct model_case *row;
    graft_string bytes;
    const graft_graph *shared;
    const graft_rules *rules;
    graft_status (*work)(struct job *, graft_arena *, graft_error *);
    pthread_barrier_t *start;
    uint64_t digest;
    graft_status status;
    graft_error error;
} job;

static bool digest(void *user, const void *bytes, size_t size) {
    uint64_t *sum = user;
    for (size_t i = 0; i < size; i++)
        *sum = *sum * 31 + ((const unsigned char *)bytes)[i];
    return true;
}

static graft_status plan(job *j, const graft_graph *graph, graft_plan **made, graft_error *err) {
    graft_backend backend = {sizeof backend, .except = j->row->except};
    graft_partition_options options = {sizeof options, .backends = &backend, .backend_count = 1};
    GRAFT_TRY(graft_plan_create(graph, &options, made, err));
    size_t count = graft_plan_segment_count(*made);
    return count == 2 ? GRAFT_OK : graft_fail(err, GRAFT_ERR_INVALID, "%zu segments", count);
}

static graft_status read_node(job *j, const graft_graph *graph, graft_node_id node, graft_arena *arena,
                              graft_error *err) {
    const graft_attr *attrs;
    graft_attr defaulted;
    graft_shape shape;
    graft_tensor tensor;
    graft_weight weight;
    size_t count;
    graft_port port = graft_output_of(node, 0), found;
    GRAFT_TRY(graft_node_attrs(graph, node, arena, &attrs, &count, err));
    GRAFT_TRY(graft_port_shape(graph, port, arena, &shape, err));
    GRAFT_TRY(graft_find_port(graph, graft_main_region(), graft_port_label(graph, port, arena), &found, err));
    uint64_t facts[] = {count,
                        (uint64_t)shape.rank,
                        found.node.raw,
                        graft_first_reader(graph, port).node.raw,
                        graft_node_attr(graph, node, graft_str("alpha"), arena, &defaulted, NULL),
                        graft_port_constant(graph, port, arena, &tensor, NULL),
                        graft_port_weight(graph, port, NULL, arena, &weight, NULL)};
    digest(&j->digest, facts, sizeof facts);
    return GRAFT_OK;
}

static graft_status read_all(job *j, const graft_graph *graph, graft_arena *arena, graft_error *err) {
    graft_sink sink = {digest, &j->digest};
    const graft_node_id *order;
    size_t count;
    GRAFT_TRY(graft_region_order(graph, graft_main_region(), GRAFT_POST_ORDER, NULL, 0, arena, &order, &count,
                                 err));
    for (size_t i = 0; i < count; i++)
        GRAFT_TRY(read_node(j, graph, order[i], arena, err));
    j->digest += graft_graph_knows_op(graph, graft_str("Sigmoid"), NULL);
    GRAFT_TRY(graft_graph_verify(graph, err));
    GRAFT_TRY(graft_graph_print(graph, 0, sink, err));
    GRAFT_TRY(graft_save(graph, GRAFT_TEXT, sink, err));
    return graft_save(graph, GRAFT_BINARY, sink, err);
}

static graft_status read_shared(job *j, graft_arena *arena, graft_error *err) {
    graft_plan *made = NULL;
    graft_status status = plan(j, j->shared, &made, err);
    graft_plan_destroy(made);
    return status == GRAFT_OK ? read_all(j, j->shared, arena, err) : status;
}

static graft_status edit(job *j, graft_graph *graph, graft_plan **made, graft_arena *arena,
                         graft_error *err) {
    GRAFT_TRY(graft_rewrite(graph, j->rules, NULL, err));
    GRAFT_TRY(graft_pipeline_run(graph, "sort, dedupe-control, fuse", NULL, err));
    GRAFT_TRY(plan(j, graph, made, err));
    GRAFT_TRY(graft_plan_apply(*made, graph, err));
    return read_all(j, graph, arena, err);
}

/* The graphs still share the input bytes and the rules. */
static graft_status edit_own(job *j, graft_arena *arena, graft_error *err) {
    graft_graph *graph;
    graft_plan *made = NULL;
    GRAFT_TRY(graft_load_buffer(j->bytes, NULL, &graph, err));
    graft_status status = edit(j, graph, &made, arena, err);
    graft_plan_destroy(made);
    graft_graph_destroy(graph);
    return status;
}

static void *run_job(void *argument) {
    job *j = argument;
    if (j->start)
        pthread_barrier_wait(j->start);
    for (int round = 0; round < ROUNDS && j->status == GRAFT_OK; round++) {
        graft_arena arena;
        graft_arena_init(&arena, NULL);
        j->status = j->work(j, &arena, &j->error);
        graft_arena_release(&arena);
    }
    return NULL;
}

static void check_threads_agree(job template) {
    pthread_barrier_t start;
    pthread_t threads[THREADS];
    job jobs[THREADS];
    assert_int_equal(pthread_barrier_init(&start, NULL, THREADS), 0);
    for (size_t i = 0; i < THREADS; i++) {
        jobs[i] = template;
        jobs[i].start = &start;
        assert_int_equal(pthread_create(&threads[i], NULL, run_job, &jobs[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    pthread_barrier_destroy(&start);

    run_job(&template); /* Last, so that the threads would meet any cache while it is still empty. */
    test_error = template.error;
    assert_ok(template.status);
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(jobs[i].status, GRAFT_OK);
        assert_int_equal(jobs[i].digest, template.digest);
    }
}

static void check_model(void **state) {
    const struct model_case *row = *state;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse_model(row->format, row->text);
    graft_string bytes = test_save(graph, &storage);
    graph = test_reload(graph, &storage);
    graft_rules *rules;
    assert_ok(graft_rules_parse(graft_str("rule r { a = Neg(x); b = Neg(a) => b = x }"), NULL, &rules,
                                &test_error));

    check_threads_agree((job){row, .shared = graph, .work = read_shared});
    check_threads_agree((job){row, .bytes = bytes, .rules = rules, .work = edit_own});

    graft_rules_destroy(rules);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

int main(void) {
    return run_table(cases, check_model);
}
