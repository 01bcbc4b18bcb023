/* Passes that tidy a graph without changing its results or effects. */
#ifndef GRAFT_PASSES_CLEANUP_H
#define GRAFT_PASSES_CLEANUP_H

#include "analysis/interface.h"
#include "graft/passes.h"
#include "passes/utils/rewiring.h"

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

#endif
