/* When each node runs, where control flow is made of switches and merges. A tensor in a loop's frame exists
 * once per iteration, and one on a branch that is not taken is dead. Neither can be fed or fetched. */
#ifndef GRAFT_ANALYSIS_BRANCHES_H
#define GRAFT_ANALYSIS_BRANCHES_H

#include "graph/walk.h"

/* Of one region. The arrays are by position, so they last until the region is sorted, and they describe what
 * the node gives out. Nodes that are equal in all three run together. */
typedef struct graft_branches {
    uint32_t count;  /* 0 if the region has no control flow. */
    uint32_t *frame; /* 0 is the region's own. */
    /* These two are sets of conditions that must all hold. Equal sets have equal numbers; 0 is empty. */
    uint32_t *guards;              /* The branches taken outside all loops. */
    uint32_t *loop_guards;         /* What it takes within its loops, or that an earlier loop ends. */
    graft_dependencies loop_order; /* Puts each loop's entries before its exits, which a back edge hides. */
} graft_branches;

graft_status graft_branches_of(const graft_graph *graph, uint32_t region, graft_arena *storage,
                               graft_branches *branches, graft_error *err);

static inline bool graft_is_in_loop(const graft_branches *branches, const graft_node *node) {
    return node->position < branches->count && branches->frame[node->position];
}

/* Whether the node's outputs may be dead or are in a loop. */
static inline bool graft_is_conditional(const graft_branches *branches, const graft_node *node) {
    return node->position < branches->count &&
           (node->traits & GRAFT_TRAIT_SWITCH || branches->guards[node->position] ||
            branches->frame[node->position]);
}

#endif
