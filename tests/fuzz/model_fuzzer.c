/* A model of any format, binary or text: load, infer shapes, rewrite, partition, save, and load again. */
#include "fuzz.h"

static bool go_on(void *user, graft_fault_kind kind, const graft_error *fault) {
    (void)user, (void)kind, (void)fault;
    return true;
}

void fuzz(graft_string input, graft_arena *storage) {
    graft_load_options options = {sizeof options, .allow_incomplete = true};
    graft_graph *graph;
    if (!SUCCEEDS(graft_load_buffer(input, &options, &graph, &fuzz_error)))
        return;
    graft_buffer text = {storage};
    graft_model_find_faults(graph, (graft_fault_sink){go_on}, &fuzz_error);
    graft_graph_print(graph, GRAFT_PRINT_BRIEF, graft_buffer_sink(&text), &fuzz_error);
    bool valid = SUCCEEDS(graft_graph_verify(graph, &fuzz_error));
    if (valid) {
        fuzz_shapes(graph, storage);
        fuzz_passes(graph, graft_hash(input, 0));
    }
    if (valid && fuzz_partition(graph, (uint32_t)input.size))
        fuzz_reload(graph, graft_hash(input, 1) % 4 ? GRAFT_BINARY : GRAFT_TEXT, storage);
    graft_graph_destroy(graph);
}
