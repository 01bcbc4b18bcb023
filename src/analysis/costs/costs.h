/* The cost analysis: the bytes of each tensor, and the work and time of each node, from the shapes.
 *
 * Times follow the roofline model: a node takes as long as its arithmetic or its memory traffic, whichever is
 * slower. The shape functions say what kind of work a node does, so no op is named here. */
#ifndef GRAFT_ANALYSIS_COSTS_COSTS_H
#define GRAFT_ANALYSIS_COSTS_COSTS_H

#include "analysis/calls.h"
#include "graft/backend.h"
#include "graft/shapes.h"

/* No tensor counts as larger, so that sums of many fit. */
#define GRAFT_MAX_TENSOR_BYTES (UINT64_C(1) << 44)

/* Of the graph as it was analysed. */
typedef struct graft_costs {
    const graft_graph *graph;
    uint64_t
        *bytes; /* By index in the graph's ports. A size that depends on data counts as its bound, or 1. */
    /* The rest is by node id. */
    graft_work *work;  /* With that of the regions that the node runs, in all their turns. */
    bool *is_constant; /* A constant, or computed from constants alone. It is free to compute and to move. */
    graft_u32_vec
        regions; /* Callees first. It lacks those that run themselves, directly or not, and their callers. */
    double *turns; /* By region id: how often one run of its caller runs it. 1 unless that is a loop. */
    size_t unsized_count; /* Nodes whose work rests on a size that depends on data. */
} graft_costs;

/* If the inputs leave sizes open, it fails with GRAFT_ERR_UNSUPPORTED: "`who` needs static shapes", and the
 * options that would fix them. */
graft_status graft_costs_of(graft_shapes *shapes, const graft_call_graph *calls, const char *who,
                            graft_arena *storage, graft_costs *costs, graft_error *err);

static inline uint64_t graft_bytes_of(const graft_costs *costs, graft_port port) {
    return costs->bytes[graft_port_number(costs->graph, port)];
}

/* What handing the tensor to another device moves. */
static inline uint64_t graft_moved_bytes(const graft_costs *costs, graft_port port) {
    return costs->is_constant[port.node.raw] ? 0 : graft_bytes_of(costs, port);
}

/* In seconds, at this many operations and bytes a second. */
static inline double graft_estimate(const graft_work *work, double speed, double bandwidth) {
    return GRAFT_MAX(work->operations / speed, work->traffic / bandwidth);
}

/* ---- times.c ---- */

/* Gives each node that runs regions the sum of their nodes' `seconds`, which is by node id. */
void graft_time_callers(const graft_costs *costs, const graft_call_graph *calls, double *seconds);
/* Fills in `runs`, which is by region id: how often each runs in one run of the model. */
void graft_count_region_runs(const graft_costs *costs, const graft_call_graph *calls, double *runs);

/* Puts measured times in place of the estimates in `seconds`, and scales the other nodes' as those were on
 * the whole. *measured_count is how many nodes of the main region now have a measured time above 0. */
graft_status graft_apply_times(const graft_costs *costs, const graft_node_time *times, size_t count,
                               graft_arena *scratch, double *seconds, size_t *measured_count,
                               graft_error *err);

#endif
