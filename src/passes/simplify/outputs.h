/* Removing the identities that only give a region's outputs their names. */
#ifndef GRAFT_PASSES_SIMPLIFY_OUTPUTS_H
#define GRAFT_PASSES_SIMPLIFY_OUTPUTS_H

#include "graph/graph.h"

/* The identity's input takes over the name, in a format that names values. Adds to `count`. */
graft_status graft_remove_output_identities(graft_graph *graph, graft_arena *scratch, size_t *count,
                                            graft_error *err);

#endif
