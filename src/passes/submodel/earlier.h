/* The segments that an earlier partition left in the main region, as stages. */
#ifndef GRAFT_PASSES_SUBMODEL_EARLIER_H
#define GRAFT_PASSES_SUBMODEL_EARLIER_H

#include "graft/submodel.h"
#include "graph/graph.h"

/* A calibrated input, by one of its readers: expanding a call may rename the tensor. */
typedef struct graft_ranged_input {
    uint32_t reader, slot;
    float min, max;
} graft_ranged_input;

typedef struct graft_earlier_segment {
    graft_segment view; /* First, so that a stage's segment leads here. It has no ports. */
    GRAFT_VEC(graft_ranged_input) ranges;
} graft_earlier_segment;

typedef GRAFT_VEC(graft_earlier_segment) graft_earlier_segments;

/* Lists them, and puts their nodes in the place of their calls. An engine node stays, as its segment's only
 * node, since it may hold compiled code. */
graft_status graft_expand_earlier(graft_graph *graph, graft_arena *storage, graft_earlier_segments *segments,
                                  graft_error *err);

/* Sets the stage's ranges, by the names that its inputs have now. False when out of memory. */
bool graft_name_ranges(const graft_graph *graph, const graft_earlier_segment *segment, graft_arena *storage,
                       graft_stage *stage);

#endif
