/* Every pass and operation on a huge chain and a huge fan-out, in both formats, under a small stack. */
#include "base/error.h"
#include "base/output.h"
#include "graphs.h"

#include <pthread.h>

#if defined(GRAFT_ADDRESS_SANITIZER) || !defined(NDEBUG)
enum { HUGE = 30000 }; /* Such builds are slow, and recursion this deep would overflow as well. */
#else
enum { HUGE = 1000000 };
#endif

static const char *const formats[] = {"graphdef", "onnx"};

typedef struct huge_job {
    const char *format;
    bool chain; /* Otherwise every node reads the input. */
    graft_status status;
    size_t functions, stages;
    bool equals_itself;
} huge_job;

static graft_status build_huge(graft_graph *graph, const huge_job *job) {
    bool onnx = !strcmp(job->format, "onnx");
    graft_type type = GRAFT_TYPE_FLOAT32;
    graft_attr attr = graft_attr_of("T", GRAFT_ATTR_TYPE, &type);
    graft_port input = test_port(graph, "x"), last = input;
    graft_status status = GRAFT_OK;
    for (uint32_t i = 0; i < HUGE && status == GRAFT_OK; i++) {
        char name[GRAFT_NUMBER_SIZE];
        graft_node_spec spec = {sizeof spec,
                                graft_str(i == HUGE / 2 ? "Erf" : "Neg"),
                                {name, (size_t)(graft_put_decimal(name, i) - name)},
                                .inputs = job->chain ? &last : &input,
                                .input_count = 1,
                                .attrs = &attr,
                                .attr_count = !onnx,
                                .output_count = 1};
        graft_node_id node;
        status = graft_node_add(graph, graft_main_region(), &spec, &node, &test_error);
        last = graft_output_of(node, 0);
    }
    return status == GRAFT_OK && onnx ? graft_region_add_result(graph, graft_main_region(), last, &test_error)
                                      : status;
}

static graft_status reload(graft_graph **graph, graft_arena *storage) {
    graft_buffer bytes = {storage};
    graft_status status = graft_save(*graph, GRAFT_BINARY, graft_buffer_sink(&bytes), &test_error);
    graft_graph_destroy(*graph);
    *graph = NULL;
    return status == GRAFT_OK ? graft_load_buffer(graft_buffer_string(&bytes), NULL, graph, &test_error)
                              : status;
}

static graft_status count_stage(void *count, const graft_graph *graph, const graft_stage *stage,
                                graft_error *err) {
    (void)graph, (void)stage, (void)err;
    ++*(size_t *)count;
    return GRAFT_OK;
}

static bool discard(void *user, const void *bytes, size_t size) {
    (void)user, (void)bytes, (void)size;
    return true;
}

/* The operations that are not passes, and leave the graph as it is. */
static graft_status inspect(graft_graph *graph, huge_job *job, graft_error *err) {
    graft_backend backend = {sizeof backend, .except = "Erf"};
    graft_partition_options options = {sizeof options, &backend, 1, .strategy = GRAFT_SELECTOR,
                                       .explain = true};
    graft_plan *plan;
    GRAFT_TRY(graft_graph_print(graph, 0, (graft_sink){discard}, err));
    GRAFT_TRY(graft_save(graph, GRAFT_TEXT, (graft_sink){discard}, err));
    GRAFT_TRY(graft_graph_diff(graph, graph, NULL, &job->equals_itself, err));
    GRAFT_TRY(graft_plan_create(graph, &options, &plan, err));
    graft_plan_destroy(plan);
    options.strategy = GRAFT_FEWEST;
    GRAFT_TRY(graft_plan_create(graph, &options, &plan, err));
    graft_status status = graft_split(
        graph, plan, &(graft_split_options){sizeof(graft_split_options), count_stage, .user = &job->stages},
        err);
    graft_plan_destroy(plan);
    return status;
}

/* Each is undone, so that the next meets the whole graph too. */
static graft_status run_each_pass(graft_graph *graph, const huge_job *job, graft_error *err) {
    const char *const pipelines[] = {
        "sort, dedupe-control, remove-identity, fuse(device=cpu), prune, cse",
        "rewrite(text=\"rule r { n = Neg(x) => n = x }\")",
        "partition(except=Erf, strategy=connected, min-size=2), dedupe-ports, inline",
        "infer-shapes",
        "simplify",
        "calibrate(ops=Erf), finish-calibration(min=0, max=1)",
        strcmp(job->format, "onnx") ? "layout(preset=mkl), fix-metadata, check-metadata" : ""};
    for (size_t i = 0; i < GRAFT_COUNT(pipelines); i++) {
        graft_transaction trial = graft_graph_begin(graph);
        graft_status status = graft_pipeline_run(graph, pipelines[i], NULL, err);
        graft_graph_end(graph, trial, GRAFT_ERR_CANCELLED);
        GRAFT_TRY(status);
    }
    return GRAFT_OK;
}

static void *run_huge_job(void *argument) {
    huge_job *job = argument;
    graft_pipeline_options verifying = {sizeof verifying, .verify = true};
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_graph *graph =
        test_parse_model(job->format, strcmp(job->format, "onnx") ? "x = Placeholder() {dtype = float32}"
                                                                  : "inputs(x: float32)");
    job->status = build_huge(graph, job);
    if (job->status == GRAFT_OK)
        job->status = reload(&graph, &storage);
    if (job->status == GRAFT_OK)
        job->status = inspect(graph, job, &test_error);
    if (job->status == GRAFT_OK)
        job->status = run_each_pass(graph, job, &test_error);
    if (job->status == GRAFT_OK)
        job->status = graft_pipeline_run(graph, "sort, partition(except=Erf)", &verifying, &test_error);
    if (job->status == GRAFT_OK && (job->status = reload(&graph, &storage)) == GRAFT_OK)
        job->functions = graft_graph_count(graph).functions;
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
    return NULL;
}

static void huge_graphs_need_only_a_small_stack(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * GRAFT_COUNT(formats); i++) {
        huge_job job = {formats[i / 2], i % 2};
        pthread_attr_t small;
        pthread_t thread;
        assert_int_equal(pthread_attr_init(&small) || pthread_attr_setstacksize(&small, 128 << 10) ||
                             pthread_create(&thread, &small, run_huge_job, &job) ||
                             pthread_join(thread, NULL),
                         0);
        pthread_attr_destroy(&small);
        assert_ok(job.status);
        assert_true(job.equals_itself && job.stages >= job.functions);
        assert_int_equal(job.functions, job.chain ? 2 : 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(huge_graphs_need_only_a_small_stack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
