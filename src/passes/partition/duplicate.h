/* Computing a value a second time, so that it need not cross a cut. */
#ifndef GRAFT_PASSES_PARTITION_DUPLICATE_H
#define GRAFT_PASSES_PARTITION_DUPLICATE_H

#include "graph/graph.h"

/* Adds a copy of a node with one output, with the same inputs. The caller sorts the region afterwards. */
graft_status graft_duplicate_node(graft_graph *graph, uint32_t id, uint32_t *name_counter,
                                  graft_arena *scratch, uint32_t *copy, graft_error *err);

#endif
