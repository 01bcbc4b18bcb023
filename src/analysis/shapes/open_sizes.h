/* For those who need static shapes: which tensors have none, and what the caller can do about it. `shapes`
 * must be up to date. */
#ifndef GRAFT_ANALYSIS_SHAPES_OPEN_SIZES_H
#define GRAFT_ANALYSIS_SHAPES_OPEN_SIZES_H

#include "analysis/live_nodes.h"
#include "analysis/shapes/shapes.h"

/* Outputs after the first that nothing reads, such as a mask, are not computed. */
static inline bool graft_is_computed(const graft_graph *graph, graft_port output) {
    return !output.index || graft_first_reader(graph, output).node.raw;
}

/* Sets *tensor to the first input, or output that is computed, whose shape is not static; false if there is
 * none. */
bool graft_find_open_tensor(const graft_shapes *shapes, graft_node_id node, graft_port *tensor);
/* Whether fixing the inputs' sizes would settle it. */
bool graft_is_left_to_caller(const graft_shapes *shapes, graft_port port);
/* Marks what the main region's outputs need. Those that are declared set the others aside. */
graft_status graft_mark_needed(const graft_graph *graph, graft_arena *scratch, graft_live_nodes *live,
                               graft_error *err);
/* Fails with "`who` needs static shapes", and the options that fix the inputs' sizes. */
graft_status graft_ask_for_sizes(graft_shapes *shapes, const char *who, graft_arena *scratch,
                                 graft_error *err);

#endif
