/* Moving edges from one node to another, and when a runtime would take that badly. */
#ifndef GRAFT_PASSES_UTILS_REWIRING_H
#define GRAFT_PASSES_UTILS_REWIRING_H

#include "graph/edit.h"

/* Once a call is inlined, its data edges order only the nodes inside that make or use that tensor, while its
 * control edges order all of them. An unknown op may be a call. */
#define GRAFT_CALL_LIKE (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY | GRAFT_TRAIT_UNKNOWN)

/* Its traits, as far as order goes. An optimiser may split an identity of several tensors into one for each,
 * so that one is like a call too. */
static inline uint32_t graft_ordering_traits(const graft_node *node) {
    return node->traits |
           (node->traits & GRAFT_TRAIT_IDENTITY && node->input_count > 1 ? GRAFT_TRAIT_CALL : 0);
}

/* The union of the ordering traits of the nodes along a list of edges. */
uint32_t graft_traits_of_readers(const graft_graph *graph, uint32_t first_edge);

/* Whether a loop's switch would get several readers if those of `port` read `source`. TensorFlow
 * differentiates such a switch as soon as one of its readers is done, and misses the others. */
bool graft_fans_out_loop_switch(const graft_graph *graph, graft_port port, uint32_t source);
/* Whether that is so, or an ordinary op would come to read a switch if it read `source` in place of `port`. A
 * runtime's optimiser may then lose track of the branch, as TensorFlow's does when it turns a sum of equal
 * inputs into a product. */
bool graft_hides_switch(const graft_graph *graph, graft_port port, uint32_t source);
/* Moves the control edges that leave `node` to `replacement`, and notes in `untidy` who may now wait for it
 * twice.
 */
bool graft_hand_over_waiters(graft_graph *graph, uint32_t node, uint32_t replacement, graft_arena *scratch,
                             graft_u32_vec *untidy);

#endif
