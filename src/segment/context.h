/* Phase 2: when a node runs. A call runs whole or not at all, so only nodes with equal contexts may share
 * one. */
#ifndef GRAFT_SEGMENT_CONTEXT_H
#define GRAFT_SEGMENT_CONTEXT_H

#include "analysis/interface.h"
#include "graph/walk.h"
#include "segment/support/support.h"

/* The analysis of one region. */
typedef struct graft_contexts {
    const graft_graph *graph;
    const graft_call_graph *calls;
    const graft_interface *interface;
    graft_support *support;
    graft_arena *scratch;
    uint32_t region;

    graft_u32_vec order;      /* Topological, `extra` included. */
    graft_dependencies extra; /* Orderings that no edge shows. */
    uint32_t *of;             /* By position. NULL while all nodes are alike. */
    graft_tuples distinct;    /* Numbers the contexts. */
} graft_contexts;

/* Fills in all but the first group of fields, and excludes the nodes that no call should hold. */
graft_status graft_find_contexts(graft_contexts *contexts, graft_error *err);

/* Arrays are by position; `second` may be NULL. */
uint32_t *graft_context_array(graft_contexts *contexts);
/* Partition refinement: tells apart the nodes that differ in `first` or `second`. */
bool graft_split_contexts(graft_contexts *contexts, const uint32_t *first, const uint32_t *second);

#endif
