/* A value that several pipeline stages read, such as a mask, is computed again in each if that is quicker
 * than sending it. */
#ifndef GRAFT_PASSES_PARTITION_RECOMPUTE_H
#define GRAFT_PASSES_PARTITION_RECOMPUTE_H

#include "graft/partition.h"

/* Adds the copies, and if there are any, replaces the plan, which may be NULL after a failure. */
graft_status graft_recompute_in_stages(graft_graph *graph, const graft_partition_options *options,
                                       graft_plan **plan, graft_error *err);

#endif
