/* Back ends and the options of partitioning, for the passes that take them. */
#ifndef GRAFT_PASSES_UTILS_PARTITION_OPTIONS_H
#define GRAFT_PASSES_UTILS_PARTITION_OPTIONS_H

#include "graft/partition.h"
#include "graft/passes.h"

/* Reads the options of `partition` into the pass's scratch. */
graft_status graft_partition_pass_options(const graft_graph *graph, graft_pass_context *context,
                                          graft_partition_options *options, graft_error *err);

#endif
