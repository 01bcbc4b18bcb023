/* Which tensors exist exactly once in every run. The others are in a loop's frame or on a branch that may be
 * dead, and can be neither fed nor fetched. */
#ifndef GRAFT_ANALYSIS_LIVENESS_H
#define GRAFT_ANALYSIS_LIVENESS_H

#include "graph/graph.h"

typedef struct graft_node_liveness {
    uint32_t condition; /* 0: it is always live. */
    uint32_t loops;     /* How many frames lie around its outputs. */
    uint32_t value;     /* The port record that its first output hands on. */
} graft_node_liveness;

/* Of one region. It is by position, so it lasts until the region is sorted. */
typedef struct graft_liveness {
    graft_node_liveness *of;
    uint32_t count; /* 0 if the region has no control flow. */
} graft_liveness;

graft_status graft_liveness_of(const graft_graph *graph, uint32_t region, graft_arena *storage,
                               graft_liveness *liveness, graft_error *err);

static inline bool graft_is_in_loop(const graft_liveness *liveness, const graft_node *node) {
    return node->position < liveness->count && liveness->of[node->position].loops;
}

/* Whether the node's outputs may be dead or are in a loop. */
static inline bool graft_is_conditional(const graft_liveness *liveness, const graft_node *node) {
    return node->position < liveness->count &&
           (node->traits & GRAFT_TRAIT_SWITCH || liveness->of[node->position].condition ||
            liveness->of[node->position].loops);
}

#endif
