/* Handing a segment's weights to its engine. */
#ifndef GRAFT_PASSES_PARTITION_ENGINE_WEIGHTS_H
#define GRAFT_PASSES_PARTITION_ENGINE_WEIGHTS_H

#include "passes/partition/engine.h"

/* Turns the inputs of the call that the engine takes into constants of its function, and removes what only
 * the call read. It drops those inputs from `facts` too. */
graft_status graft_take_weights(graft_graph *graph, graft_node_id call, graft_region_id function,
                                const graft_engine *engine, graft_engine_facts *facts, graft_arena *scratch,
                                graft_error *err);

#endif
