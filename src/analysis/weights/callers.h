/* Which nodes call a function. Unlike the call graph, this follows edits at the cost of what they touch: a
 * back end reads weights between one segment's edits and the next's. */
#ifndef GRAFT_ANALYSIS_WEIGHTS_CALLERS_H
#define GRAFT_ANALYSIS_WEIGHTS_CALLERS_H

#include "graph/graph.h"

/* An owner, for graft_destroy_owner. */
typedef struct graft_callers graft_callers;

/* Appends the nodes that call the function, the latest first. Makes *callers if it is NULL, and otherwise
 * brings it up to date. */
graft_status graft_callers_of(graft_callers **callers, const graft_graph *graph, uint32_t function,
                              graft_arena *storage, graft_u32_vec *nodes, graft_error *err);

#endif
