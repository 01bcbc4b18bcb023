/* What nodes and tensors cost on the host and on each back end. */
#ifndef GRAFT_SEGMENT_COSTS_TIMING_H
#define GRAFT_SEGMENT_COSTS_TIMING_H

#include "analysis/costs/costs.h"
#include "segment/support/support.h"

typedef struct graft_device_timing {
    const double *seconds; /* By node id. */
    double link;           /* Bytes a second, to it and from it. Never 0. */
    double launch;         /* Seconds for each segment. */
} graft_device_timing;

typedef struct graft_timing {
    graft_costs costs;
    const double *host;                               /* Seconds, by node id. */
    graft_device_timing backends[GRAFT_MAX_BACKENDS]; /* One with no `cost` is as fast as the host. */
    size_t backend_count;
    const double *runs;                     /* By region id: see graft_count_region_runs. */
    double host_seconds;                    /* Of the main region. */
    size_t measured_count, estimated_count; /* Of its nodes that take time. */
} graft_timing;

/* The `who` of figures that nothing else has asked for. */
#define GRAFT_COSTING "working out costs"

/* Sets *timing, in `storage`, unless it is set already. `who` is as for graft_costs_of. */
graft_status graft_need_timing(const graft_settings *settings, const graft_call_graph *calls, const char *who,
                               graft_arena *storage, const graft_timing **timing, graft_error *err);

#endif
