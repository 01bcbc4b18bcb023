/* Copies of a function, for one call to change. */
#ifndef GRAFT_PASSES_UTILS_INSTANTIATE_H
#define GRAFT_PASSES_UTILS_INSTANTIATE_H

#include "graph/graph.h"

/* A copy of a function, with its bodies, that nothing can find. 0 when out of memory. */
uint32_t graft_clone_function(graft_graph *graph, uint32_t function, graft_arena *scratch);

/* Gives the attributes of `region` that refer to the call's their values. */
graft_status graft_bind_attrs(graft_graph *graph, uint32_t call, uint32_t region, graft_arena *scratch,
                              graft_error *err);

#endif
