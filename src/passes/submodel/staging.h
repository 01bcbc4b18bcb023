/* Which stage each node of the main region runs in. */
#ifndef GRAFT_PASSES_SUBMODEL_STAGING_H
#define GRAFT_PASSES_SUBMODEL_STAGING_H

#include "analysis/calls.h"
#include "graft/partition.h"

typedef struct graft_staging {
    GRAFT_VEC(const graft_segment *) segments; /* The caller's. */
    /* By node id. The caller sets it for the nodes that take part; stages are then numbered from 1. */
    uint32_t *stage_of;
    const graft_segment **segment_of; /* By stage; NULL for the host's. */
    uint32_t count;
    bool *is_dissolved; /* By segment: it went to the host. */
} graft_staging;

graft_status graft_assign_stages(const graft_graph *graph, const graft_call_graph *calls,
                                 graft_arena *scratch, graft_staging *staging, graft_error *err);

#endif
