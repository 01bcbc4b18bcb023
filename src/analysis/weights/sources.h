/* Where the value of a port comes from, seen through identities, captures, calls and loops. */
#ifndef GRAFT_ANALYSIS_WEIGHTS_SOURCES_H
#define GRAFT_ANALYSIS_WEIGHTS_SOURCES_H

#include "analysis/calls.h"
#include "graft/weights.h"

typedef GRAFT_VEC(graft_port) graft_port_vec;

struct graft_weight_cache {
    graft_arena arena; /* First, for graft_destroy_owner. */
    const graft_graph *graph;
    bool remembers_chains; /* Otherwise it serves one search. */
    uint64_t version;      /* Of the graph, when the rest was found. */
    graft_tuples links;    /* Ports of chains that have been followed. */
    graft_port_vec ends;   /* By link, from 0: where its chain ends. */
    graft_call_graph calls;
    bool has_calls;
    void *variables; /* The codec's own, for `saved_value`. */
};

/* Appends the constants and variables that the port may stand for: at least one. GRAFT_ERR_NOT_FOUND if it
 * may also be anything else. */
graft_status graft_find_sources(graft_weight_cache *cache, graft_port port, graft_arena *scratch,
                                graft_port_vec *sources, graft_error *err);

#endif
