/* The notation, and the segmenter on whatever graphs that gives. */
#include "fuzz.h"
#include "graphs.h"

void fuzz(graft_string input, graft_arena *storage) {
    graft_graph_options options = {sizeof options, .dialect = &test_dialect};
    graft_graph *graph, *again;
    REQUIRE(SUCCEEDS(graft_graph_create(&options, &graph, &fuzz_error)) &&
            SUCCEEDS(graft_graph_create(&options, &again, &fuzz_error)));
    graft_buffer text = {storage};
    if (SUCCEEDS(graft_graph_parse(graph, input, &fuzz_error))) {
        REQUIRE(SUCCEEDS(graft_graph_print(graph, 0, graft_buffer_sink(&text), &fuzz_error)));
        graft_graph_parse(again, graft_buffer_string(&text), &fuzz_error);
        graft_status status = graft_graph_verify(graph, &fuzz_error);
        REQUIRE(status == GRAFT_OK || status == GRAFT_ERR_CYCLE);
        if (status == GRAFT_OK) {
            fuzz_passes(graph, graft_hash(input, 0));
            fuzz_partition(graph, (uint32_t)input.size);
            fuzz_passes(graph, graft_hash(input, 1));
        }
    }
    graft_graph_destroy(graph);
    graft_graph_destroy(again);
}
