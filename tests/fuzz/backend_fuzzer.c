/* The command's JSON files: back ends, times, profiles and ranges, and what they do to a graph. */
#include "cli/cli.h"
#include "fuzz.h"

#include <jansson.h>

static const char rule_file[] = "rule mine { r = Relu(x) => r = Abs(x) {r.*} }";

static void run(graft_string input, size_t sample, int count, char **words) {
    static const front_host host = {0};
    const front_file files[] = {{"input", input}, {"my.rules", graft_str(rule_file)}};
    front_job job;
    front_job_init(&job, &host, NULL);
    job.borrows = job.edits = job.gives_data = true;
    job.files = files;
    job.file_count = GRAFT_COUNT(files);
    job.graphs[0] = fuzz_sample_graph(sample);
    REQUIRE(SUCCEEDS(front_find_command(&job, words[0])));
    REQUIRE(SUCCEEDS(cli_parse_arguments(&job, count, words, &(bool){0})));
    if (SUCCEEDS(front_run(&job)))
        fuzz_reload(job.graphs[0], GRAFT_BINARY, &job.storage);
    else
        REQUIRE(job.error.message[0]);
    graft_graph_destroy(job.graphs[0]);
    front_job_release(&job);
}

/* Rules without a brace are the names of files, which could be any of this machine. */
static bool names_other_files(const json_t *rules) {
    bool found = false;
    for (size_t i = 0; i < (json_is_array(rules) ? json_array_size(rules) : 1); i++) {
        const char *text = json_string_value(json_is_array(rules) ? json_array_get(rules, i) : rules);
        if (text && strchr(text, '{'))
            return false;
        found |= text && strcmp(text, "my.rules") != 0;
    }
    return found;
}

#define WORDS(command, ...) ((char *[]){command, "sample", __VA_ARGS__})
#define RUN(...) run(input, sample, GRAFT_COUNT(WORDS(__VA_ARGS__)), WORDS(__VA_ARGS__))
#define FIXED "--shape", "x=1x4x4x1", "--shape", "z=2x4x6"

static void read_backend(graft_string input, size_t sample, size_t way) {
    if (way == 2)
        RUN("partition", FIXED, "--backend", "input", "--simplify");
    else if (way)
        RUN("partition", FIXED, "--backend", "input");
    else
        RUN("simplify", "--backend", "input");
}

void fuzz(graft_string input, graft_arena *storage) {
    (void)storage;
    json_t *json = json_loadb(input.data, input.size, 0, NULL);
    size_t sample = input.size % FUZZ_SAMPLES, way = input.size / FUZZ_SAMPLES % 3;
    bool are_times = json_is_array(json) || json_object_get(json, "nodes");
    if (are_times && way)
        RUN("partition", FIXED, "--times", "input", "--stages", "3");
    else if (are_times)
        RUN("partition", FIXED, "--times", "input", "--except", "Relu", "--simplify");
    else if (json && !json_object_get(json, "ops") && !json_object_get(json, "name"))
        RUN("run", "--passes", "calibrate(ops=Relu), finish-calibration(ranges=input)");
    else if (json && !names_other_files(json_object_get(json, "rules")))
        read_backend(input, sample, way);
    json_decref(json);
}
