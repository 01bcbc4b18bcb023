/* Pipelines, with the options of every pass, and what they do to a graph. */
#include "fuzz.h"

/* These options open a file that the input names, or let rules run without end. An escape could spell them.
 */
static bool is_safe_to_run(const char *pipeline) {
    return !strstr(pipeline, "rules") && !strstr(pipeline, "table") && !strstr(pipeline, "limit") &&
           !strchr(pipeline, '\\');
}

void fuzz(graft_string input, graft_arena *storage) {
    graft_pipeline_options options = {sizeof options, .max_rounds = 3};
    REQUIRE(graft_string_keep(storage, &input));
    if (!SUCCEEDS(graft_pipeline_check(input.data, &options, &fuzz_error)) || !is_safe_to_run(input.data))
        return;
    for (size_t sample = 0; sample < FUZZ_SAMPLES; sample++) {
        graft_graph *graph = fuzz_sample_graph(sample);
        graft_pipeline_run(graph, input.data, &options, &fuzz_error);
        fuzz_reload(graph, GRAFT_BINARY, storage);
        graft_graph_destroy(graph);
    }
}
