/* What callers can see of a region: the names that every pass must keep. */
#ifndef GRAFT_ANALYSIS_INTERFACE_H
#define GRAFT_ANALYSIS_INTERFACE_H

#include "graph/declared.h"

enum { GRAFT_FED = 1, GRAFT_FETCHED = 2 };

typedef struct graft_exposed {
    graft_port port;
    uint32_t signature; /* From 1. 0 if it may be fetched on its own. */
} graft_exposed;

/* The region's results are not listed: they are edges already. */
typedef struct graft_interface {
    uint8_t *marks; /* GRAFT_FED and GRAFT_FETCHED, by position. */
    uint32_t mark_count;
    GRAFT_VEC(graft_exposed) feeds, fetches;
    uint32_t signature_count;
} graft_interface;

/* Resolves the declared names as the graph is now. With no outputs declared, the sinks count as fetched. */
graft_status graft_interface_of(const graft_graph *graph, uint32_t region, graft_arena *storage,
                                graft_interface *interface, graft_error *err);

/* Nodes added since the interface was taken have no marks. Sorting makes it stale. */
static inline unsigned graft_marks_of(const graft_interface *interface, const graft_node *node) {
    return node->position < interface->mark_count ? interface->marks[node->position] : 0;
}

/* Whether it is an input of the model that callers have to feed, unlike one with a default. */
static inline bool graft_is_required_input(const graft_node *node) {
    return (node->traits & (GRAFT_TRAIT_INPUT | GRAFT_TRAIT_IMPLICIT)) == GRAFT_TRAIT_INPUT &&
           !node->input_count;
}

#endif
