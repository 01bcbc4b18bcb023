/* The command's JSON files, back ends and ranges, and what they do to a graph. */
#include "frontend/plan.h"
#include "fuzz.h"

static graft_string file_text;

/* In place of the command's own: the input is the file, and warnings are dropped. */
graft_status cli_read_file(cli_job *job, const char *path, graft_string *bytes) {
    (void)job, (void)path;
    *bytes = file_text;
    return GRAFT_OK;
}

graft_status cli_find_shipped(cli_job *job, const char *name, const char *preface, graft_string *text) {
    (void)preface;
    return cli_read_file(job, name, text);
}

void cli_check_op(cli_job *job, const char *place, graft_string op) {
    (void)job, (void)place, (void)op;
}

void cli_warn(const char *format, ...) {
    (void)format;
}

void *cli_allocate(cli_job *job, size_t count, size_t item_size) {
    return graft_arena_zeroed(&job->storage, count, item_size);
}

static void partition(cli_job *job, graft_graph *graph) {
    graft_backend backend;
    graft_partition_options options = {sizeof options, &backend, 1};
    if (SUCCEEDS(cli_read_backend(job, "input", &backend)) &&
        SUCCEEDS(graft_partition(graph, &options, &fuzz_error)))
        fuzz_reload(graph, GRAFT_BINARY, &job->storage);
}

static void finish_calibration(cli_job *job, graft_graph *graph) {
    graft_pass pass = cli_finish_calibration_pass(job);
    graft_pipeline_options options = {sizeof options, &pass, 1};
    if (SUCCEEDS(graft_pipeline_run(graph, "calibrate(ops=Relu), finish-calibration(ranges=input)", &options,
                                    &fuzz_error)))
        fuzz_reload(graph, GRAFT_BINARY, &job->storage);
}

void fuzz(graft_string input, graft_arena *storage) {
    cli_job job = {0};
    json_t *json;
    (void)storage;
    file_text = input;
    graft_arena_init(&job.storage, NULL);
    bool is_json = SUCCEEDS(cli_read_json(&job, "input", 0, &json));
    for (size_t sample = 0; is_json && sample < FUZZ_SAMPLES; sample++) {
        job.graphs[0] = fuzz_sample_graph(sample);
        (json_object_get(json, "ops") ? partition : finish_calibration)(&job, job.graphs[0]);
        graft_graph_destroy(job.graphs[0]);
    }
    json_decref(json);
    graft_arena_release(&job.storage);
}
