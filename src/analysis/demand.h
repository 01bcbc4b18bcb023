/* Which outputs need each node. A runtime that works on demand runs only what the fetched outputs need, so an
 * edit that makes nodes run together could ask for an input, fire an effect or wait on a queue that those
 * outputs never needed. */
#ifndef GRAFT_ANALYSIS_DEMAND_H
#define GRAFT_ANALYSIS_DEMAND_H

#include "analysis/calls.h"
#include "analysis/interface.h"

/* The region to analyse. */
typedef struct graft_demand_query {
    const graft_graph *graph;
    const graft_call_graph *calls;
    const graft_interface *interface;
    graft_arena *scratch; /* It holds the results too. */
    uint32_t region;
    uint32_t traits;     /* The union of its nodes' deep traits. */
    graft_u32_vec order; /* Topological, as from graft_order_region. */
} graft_demand_query;

/* Arrays are by position and hold sets: equal sets have equal numbers, and the empty one has 0. An array is
 * NULL if it would tell no nodes apart. */
typedef struct graft_demand {
    /* The roots that need the node. A root is a set of outputs that are fetched together. */
    const uint32_t *roots;
    /* Fed tensors with something upstream, which feeding cuts off. The rest is NULL if there are none. */
    GRAFT_VEC(graft_port) inner_feeds;
    const uint32_t *feeds_before, *feeds_after; /* Only where there are effects or control flow. */
    const uint32_t *roots_through_feeds; /* For nodes that some root reaches only through a feed: how. */
} graft_demand;

graft_status graft_demand_of(const graft_demand_query *query, graft_demand *demand, graft_error *err);

/* The blocking nodes upstream and downstream of each node, as in graft_demand. NULL with fewer than two. */
typedef struct graft_blocking {
    uint32_t *waits_for, *holds_up;
} graft_blocking;

graft_status graft_blocking_of(const graft_demand_query *query, graft_blocking *blocking, graft_error *err);

/* ---- demand_summary.c ---- */

/* Demand in a few words per node, which a new node can copy from the one that it replaces. It suits a pass
 * that edits as it asks. Where the words cannot tell, they say so. */
typedef struct graft_demand_summary {
    uint64_t sources; /* A bit for each input and effect upstream, and the two flags below. */
    uint32_t root;    /* The only one that needs it, GRAFT_SEVERAL_ROOTS, or 0 for none. */
} graft_demand_summary;

#define GRAFT_SOURCES_UNTOLD                                                                                 \
    (UINT64_C(1) << 62) /* There are more than the bits tell, or a feed may cut some off. */
#define GRAFT_SOURCES_GUARDED (UINT64_C(1) << 63) /* Control flow or a blocking node lies upstream. */
#define GRAFT_SEVERAL_ROOTS UINT32_MAX

/* Fills in `summaries`, which is by node id, for the region's nodes. `interface` is that of the main region,
 * and may date from before the edits. */
graft_status graft_summarise_demand(const graft_graph *graph, uint32_t region,
                                    const graft_interface *interface, graft_arena *scratch,
                                    graft_demand_summary *summaries, graft_error *err);

#endif
