/* Engine nodes: the attributes that follow from their ports. */
#ifndef GRAFT_PASSES_PARTITION_ENGINE_H
#define GRAFT_PASSES_PARTITION_ENGINE_H

#include "graft/partition.h"

/* Sets the attributes in which an engine node lists its ports, and names its function's arguments. */
graft_status graft_list_engine_ports(graft_graph *graph, graft_node_id node, const graft_engine *engine,
                                     graft_arena *scratch, graft_error *err);
graft_status graft_engine_is_compiled(const graft_graph *graph, graft_node_id node,
                                      const graft_engine *engine, graft_arena *scratch, bool *compiled,
                                      graft_error *err);

#endif
