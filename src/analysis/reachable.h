/* The regions that some nodes run, at any depth. */
#ifndef GRAFT_ANALYSIS_REACHABLE_H
#define GRAFT_ANALYSIS_REACHABLE_H

#include "analysis/calls.h"

typedef struct graft_reach {
    const graft_graph *graph;
    const graft_call_graph *calls;
    bool *reached;         /* By region id. */
    graft_u32_vec regions; /* The same, as a list. */
    graft_u32_vec swappable, functions, gradients;
    graft_groups gradients_of; /* Indices into `gradients`, by region id. */
} graft_reach;

bool graft_reach_init(graft_reach *reach, const graft_graph *graph, const graft_call_graph *calls,
                      graft_arena *scratch);
void graft_reach_add(graft_reach *reach, uint32_t region);
/* Adds all that the regions so far run, or need for their gradients. */
void graft_reach_close(graft_reach *reach);
void graft_reach_clear(graft_reach *reach);

/* Removes the functions that nothing runs, and adds to *count. With `whole_model`, those stay that the model
 * file lets callers run. */
graft_status graft_erase_unused_functions(graft_graph *graph, bool whole_model, graft_arena *scratch,
                                          size_t *count, graft_error *err);

#endif
