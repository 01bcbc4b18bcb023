/* What the passes that make or tidy segments share. */
#ifndef GRAFT_PASSES_PARTITION_SEGMENT_PASSES_H
#define GRAFT_PASSES_PARTITION_SEGMENT_PASSES_H

#include "graft/partition.h"
#include "graft/passes.h"

/* Reads the options of `partition` into the pass's scratch. */
graft_status graft_partition_pass_options(const graft_graph *graph, graft_pass_context *context,
                                          graft_partition_options *options, graft_error *err);

/* Sets the attributes in which an engine node lists its ports, and names its function's arguments. */
graft_status graft_list_engine_ports(graft_graph *graph, graft_node_id node, const graft_engine *engine,
                                     graft_arena *scratch, graft_error *err);
graft_status graft_engine_is_compiled(const graft_graph *graph, graft_node_id node,
                                      const graft_engine *engine, graft_arena *scratch, bool *compiled,
                                      graft_error *err);

#endif
