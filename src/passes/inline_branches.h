/* Inlining the branch that a node is known to take, in place of that node. */
#ifndef GRAFT_PASSES_INLINE_BRANCHES_H
#define GRAFT_PASSES_INLINE_BRANCHES_H

#include "graph/graph.h"

/* Of a node whose first input chooses a body or a function, and whose others are the arguments. */
typedef struct graft_taken_branch {
    uint32_t region;       /* 0 if it is not known. */
    bool awaits_condition; /* The first input keeps the node after an effect, or in a branch or a loop. */
} graft_taken_branch;

/* `taken` is by node, for all that the graph has. Adds to *count. A branch that cannot leave its function
 * stays, and so do some of a very deep nest, until the next call. */
graft_status graft_inline_branches(graft_graph *graph, const graft_taken_branch *taken, size_t *count,
                                   graft_error *err);

#endif
