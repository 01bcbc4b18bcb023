/* Passes that tidy a graph without changing its results or effects. */
#ifndef GRAFT_PASSES_CLEANUP_H
#define GRAFT_PASSES_CLEANUP_H

#include "analysis/interface.h"
#include "graft/passes.h"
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

/* One run of a clean-up. */
typedef struct graft_cleanup {
    graft_graph *graph;
    graft_arena *scratch;
    graft_interface interface; /* Of the main region. */
    size_t removed;
} graft_cleanup;

graft_status graft_cleanup_begin(graft_graph *graph, graft_pass_context *context, graft_cleanup *cleanup,
                                 graft_error *err);

/* `order` is topological and has the rim. `scratch` lasts for this region. */
typedef graft_status graft_region_cleaner(void *pass, graft_u32_vec order, graft_arena *scratch,
                                          graft_error *err);
/* Visits each region that may be edited and has a node for which `wanted` holds, or any if that is NULL. */
graft_status graft_clean_regions(graft_graph *graph, bool (*wanted)(const graft_node *node),
                                 graft_region_cleaner *clean, void *pass, graft_error *err);

static inline unsigned graft_cleanup_marks(const graft_cleanup *cleanup, const graft_node *node) {
    return node->region == GRAFT_MAIN ? graft_marks_of(&cleanup->interface, node) : 0;
}

/* Feeding a tensor cuts its data edges but not the control edges of its node, so for such a node one kind
 * cannot stand in for the other. */
static inline bool graft_feeding_skips_work(const graft_cleanup *cleanup, const graft_node *node) {
    return (node->traits & GRAFT_TRAIT_INPUT || graft_cleanup_marks(cleanup, node) & GRAFT_FED) &&
           (graft_edge_count(node) || node->traits & GRAFT_EFFECT_TRAITS);
}

/* Whether callers, the model file or the region's results refer to this very node. */
bool graft_is_referred_to(const graft_cleanup *cleanup, uint32_t node);
/* The union of the ordering traits of the nodes along a list of edges. */
uint32_t graft_traits_of_readers(const graft_graph *graph, uint32_t first_edge);

/* Whether a loop's switch would get several readers if those of `port` read `source`. TensorFlow
 * differentiates such a switch as soon as one of its readers is done, and misses the others. */
bool graft_fans_out_loop_switch(const graft_graph *graph, graft_port port, uint32_t source);
/* Whether that is so, or an ordinary op would come to read a switch if it read `source` in place of `port`. A
 * runtime's optimiser may then lose track of the branch, as TensorFlow's does when it turns a sum of equal
 * inputs into a product. */
bool graft_hides_switch(const graft_graph *graph, graft_port port, uint32_t source);
/* Moves the control edges that leave `node` to `heir`, and notes in `untidy` who may now wait for it twice.
 */
bool graft_hand_over_waiters(graft_graph *graph, uint32_t node, uint32_t heir, graft_arena *scratch,
                             graft_u32_vec *untidy);

#endif
