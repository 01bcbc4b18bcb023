/* The loop frame of each node, and its guards: the conditions under which it is live. */
#ifndef GRAFT_ANALYSIS_FRAMES_H
#define GRAFT_ANALYSIS_FRAMES_H

#include "graph/walk.h"

typedef struct graft_frames {
    uint32_t *frame, *guards; /* By position, for what the node gives out. Frame 0 is the region's own. */
    graft_dependencies steps; /* Orderings that make each loop one step. */
} graft_frames;

/* `order` is topological. */
graft_status graft_frames_of(const graft_graph *graph, uint32_t region, graft_u32_vec order,
                             graft_arena *storage, graft_frames *frames, graft_error *err);

#endif
