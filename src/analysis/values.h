/* Comparing what nodes hold apart from their edges: for merging equal nodes, and for telling graphs apart. */
#ifndef GRAFT_ANALYSIS_VALUES_H
#define GRAFT_ANALYSIS_VALUES_H

#include "graph/graph.h"

typedef struct graft_values {
    const graft_attr *attrs; /* Sorted by name. */
    size_t count;
} graft_values;

/* A node's own attributes. A host may keep a constant's data elsewhere, so that comes first, with no name. */
graft_status graft_values_of(const graft_graph *graph, uint32_t node, graft_arena *storage,
                             graft_values *values, graft_error *err);
bool graft_values_equal(graft_values a, graft_values b);
/* Mixes them into *hash. */
graft_status graft_hash_values(const graft_graph *graph, uint32_t node, graft_arena *scratch, uint32_t *hash,
                               graft_error *err);

#endif
