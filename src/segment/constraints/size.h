/* How large a set of vertices is. Every limit and ranking measures through this. */
#ifndef GRAFT_SEGMENT_CONSTRAINTS_SIZE_H
#define GRAFT_SEGMENT_CONSTRAINTS_SIZE_H

#include "segment/strategy/problem.h"

typedef struct graft_set_size {
    uint64_t nodes;         /* For `max_size`. */
    uint64_t compute_nodes; /* For `min_size`, and the default benefit: no constants, identities or no-ops. */
    uint64_t weight_bytes;  /* For `max_weight_bytes`. */
} graft_set_size;

/* The size of the vertices in `list`. `weight_bytes` is by vertex, or NULL. Inline, so that a caller pays
 * only for the fields that it reads. */
GRAFT_INLINE graft_set_size graft_size_of(const graft_vertex *vertices, const uint64_t *weight_bytes,
                                          const uint32_t *list, uint32_t count) {
    graft_set_size size = {count};
    for (uint32_t i = 0; i < count; i++)
        size.compute_nodes += vertices[list[i]].kind == GRAFT_VERTEX_COMPUTE;
    for (uint32_t i = 0; weight_bytes && i < count; i++)
        size.weight_bytes += weight_bytes[list[i]];
    return size;
}

static inline graft_set_size graft_add_sizes(graft_set_size a, graft_set_size b) {
    return (graft_set_size){a.nodes + b.nodes, a.compute_nodes + b.compute_nodes,
                            a.weight_bytes + b.weight_bytes};
}

/* Of two limits where 0 means none. INT64_MAX if there is neither. */
static inline int64_t graft_tighter_limit(uint64_t a, uint64_t b) {
    uint64_t least = a && b ? GRAFT_MIN(a, b) : a | b;
    return least && least < INT64_MAX ? (int64_t)least : INT64_MAX;
}

#endif
