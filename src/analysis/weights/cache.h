/* What searches for constants and weights remember, so that asking at every port takes linear time. */
#ifndef GRAFT_ANALYSIS_WEIGHTS_CACHE_H
#define GRAFT_ANALYSIS_WEIGHTS_CACHE_H

#include "analysis/weights/callers.h"
#include "graft/weights.h"

typedef GRAFT_VEC(graft_port) graft_port_vec;

struct graft_weight_cache {
    graft_arena arena; /* First, for graft_destroy_owner. */
    const graft_graph *graph;
    graft_callers *callers; /* It follows edits, which the rest does not. */
    uint64_t version;       /* Of the graph, when the rest was found. */
    graft_tuples links;     /* Ports of chains that have been followed. */
    graft_port_vec ends;    /* By link, from 0: where its chain ends. */
    void *variables;        /* The codec's own, for `saved_value`. */
};

/* The graph's own cache, for callers that bring none. This is the one thing that reading a graph writes to,
 * so a lock guards it. It never waits: NULL means that the cache is in use, or that memory ran out. */
graft_weight_cache *graft_borrow_cache(const graft_graph *graph);
/* Accepts NULL. */
void graft_return_cache(graft_weight_cache *cache);

void graft_forget_if_stale(graft_weight_cache *cache);

/* The port before this one in a chain, or a zero port. */
typedef graft_port graft_link_finder(const graft_graph *graph, graft_port port, uint32_t kind);

/* Moves *port to the start of its chain. Each `link_before` needs kinds of its own, under which its chains
 * are remembered. False when out of memory, though *port is right all the same. */
bool graft_follow_chain(graft_weight_cache *cache, graft_link_finder *link_before, uint32_t kind,
                        graft_port *port);

#endif
