/* A sound call of each public function that returns a status, for tests that then spoil one thing. */
#ifndef GRAFT_TESTS_API_CALLS_H
#define GRAFT_TESTS_API_CALLS_H

#include "graphs.h"

/* What the calls are given. */
typedef struct api_arguments {
    bool is_onnx; /* Otherwise the graph is a GraphDef. */
    const graft_allocator *allocator;
    graft_graph *graph;
    graft_node_id node, earlier, later, sink, call;
    graft_port port, constant;
    graft_region_id region, function, body;
    graft_plan *plan;
    graft_shapes *shapes;
    graft_rules *rules;
    graft_layout *layout;
    graft_arena *storage;
    graft_error *err;
    /* These spoil the arguments that the calls mark as OUT, COUNT, ITEMS, TEXT, SINK and SIZED. */
    bool no_out, no_count, no_items, no_text, no_sink, is_missized;
    size_t struct_size;
    graft_status answer; /* Of each callback marked as ANSWERS, which gives no message. */

    graft_arena arena;
} api_arguments;

/* Loads a model in the format that `is_onnx` picks, and fills in the rest. */
graft_graph *api_set_up(api_arguments *a, const graft_allocator *allocator);
/* Frees all but the graph. */
void api_tear_down(api_arguments *a);

/* The source text of a call; NULL past the last. */
const char *api_call_text(bool is_onnx, size_t index);
/* Calls that save do so in the working directory. */
graft_status api_call(api_arguments *a, size_t index);

#endif
