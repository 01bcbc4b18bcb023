/* Making quantized units whole before planning. */
#ifndef GRAFT_PASSES_PARTITION_QUANTIZED_H
#define GRAFT_PASSES_PARTITION_QUANTIZED_H

#include "graft/partition.h"

/* graft_separate_quantized, unless the options split units anyway, and then graft_plan_create. The caller has
 * a transaction open. */
graft_status graft_separate_and_plan(graft_graph *graph, const graft_partition_options *options,
                                     graft_plan **plan, graft_error *err);

#endif
