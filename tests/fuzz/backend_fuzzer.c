/* The command's JSON files, back ends and ranges, and what they do to a graph. */
#include "frontend/plan.h"
#include "fuzz.h"

static void partition(front_job *job, graft_graph *graph) {
    graft_backend backend;
    graft_partition_options options = {sizeof options, &backend, 1};
    if (SUCCEEDS(front_read_backend(job, "input", &backend)) &&
        SUCCEEDS(graft_partition(graph, &options, &fuzz_error)))
        fuzz_reload(graph, GRAFT_BINARY, &job->storage);
}

static void finish_calibration(front_job *job, graft_graph *graph) {
    graft_pass pass = front_finish_calibration_pass(job);
    graft_pipeline_options options = {sizeof options, &pass, 1};
    if (SUCCEEDS(graft_pipeline_run(graph, "calibrate(ops=Relu), finish-calibration(ranges=input)", &options,
                                    &fuzz_error)))
        fuzz_reload(graph, GRAFT_BINARY, &job->storage);
}

void fuzz(graft_string input, graft_arena *storage) {
    static const front_host host = {0};
    front_file file = {"input", input};
    front_job job;
    json_t *json;
    (void)storage;
    front_job_init(&job, &host, NULL);
    job.borrows = true;
    job.files = &file;
    job.file_count = 1;
    bool is_json = SUCCEEDS(front_read_json(&job, "input", 0, &json));
    for (size_t sample = 0; is_json && sample < FUZZ_SAMPLES; sample++) {
        job.graphs[0] = fuzz_sample_graph(sample);
        (json_object_get(json, "ops") ? partition : finish_calibration)(&job, job.graphs[0]);
        graft_graph_destroy(job.graphs[0]);
    }
    json_decref(json);
    front_job_release(&job);
}
