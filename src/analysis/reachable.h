/* The regions that some nodes run, at any depth. */
#ifndef GRAFT_ANALYSIS_REACHABLE_H
#define GRAFT_ANALYSIS_REACHABLE_H

#include "analysis/calls.h"

typedef struct graft_reach {
    const graft_graph *graph;
    const graft_call_graph *calls;
    bool *reached;         /* By region id. */
    graft_u32_vec regions; /* The same, as a list. */
    graft_u32_vec functions, gradients;
    uint32_t *next_twin; /* By region id: a ring of the functions that may run in one another's place. */
    graft_groups gradients_of; /* Indices into `gradients`, by region id. */
} graft_reach;

bool graft_reach_init(graft_reach *reach, const graft_graph *graph, const graft_call_graph *calls,
                      graft_arena *scratch);
void graft_reach_add(graft_reach *reach, uint32_t region);

typedef enum graft_reach_rule {
    GRAFT_REACH_CALLED, /* Bodies, and the functions that nodes name. */
    GRAFT_REACH_NEEDED  /* Also their gradients, and what the runtime may run in their place. */
} graft_reach_rule;

/* Adds all that the regions so far lead to. */
void graft_reach_close(graft_reach *reach, graft_reach_rule rule);
void graft_reach_clear(graft_reach *reach);

#endif
