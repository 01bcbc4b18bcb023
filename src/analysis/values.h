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

/* How much of a large constant a hash reads. Samples tell most weights apart, but not masks that are mostly
 * 0. */
typedef enum graft_hash_depth { GRAFT_HASH_SAMPLES, GRAFT_HASH_WHOLE } graft_hash_depth;

/* Mixes a node's values into *hash. */
graft_status graft_hash_values(const graft_graph *graph, uint32_t node, graft_hash_depth depth,
                               graft_arena *scratch, uint32_t *hash, graft_error *err);

#endif
