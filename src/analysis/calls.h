/* Which regions each node runs: its bodies, and the functions that it calls. */
#ifndef GRAFT_ANALYSIS_CALLS_H
#define GRAFT_ANALYSIS_CALLS_H

#include "base/sort.h"
#include "graph/graph.h"

typedef struct graft_call {
    uint32_t node;
    uint32_t region; /* 0 for a function that the graph does not have. */
} graft_call;

typedef GRAFT_VEC(graft_call) graft_calls;

/* Appends the calls of one node. */
graft_status graft_calls_of(const graft_graph *graph, uint32_t node, graft_arena *storage, graft_calls *calls,
                            graft_error *err);

typedef struct graft_call_graph {
    graft_calls calls;      /* By ascending node id. */
    graft_groups by_callee; /* Indices into `calls`, by region id. */
    graft_groups by_caller; /* The same, by the region that the node is in. */
    /* By region id: the GRAFT_EFFECT_TRAITS and GRAFT_TRAIT_RANDOM of all that it runs, at any depth. */
    uint32_t *effects;
} graft_call_graph;

graft_status graft_call_graph_of(const graft_graph *graph, graft_arena *storage, graft_call_graph *call_graph,
                                 graft_error *err);

/* Gives each region, in `bits`, the bits of every region that it runs. */
bool graft_spread_to_callers(const graft_graph *graph, const graft_call_graph *call_graph, uint32_t *bits,
                             graft_arena *scratch);

/* By region: whether it is a segment that graft has made, or is run by one. Its back end has taken it as it
 * is. NULL when out of memory. */
bool *graft_find_segment_regions(const graft_graph *graph, const graft_call_graph *calls,
                                 graft_arena *storage);

/* One of the attributes that graft gives its calls, by its name without the dialect's prefix. */
graft_status graft_private_attr(const graft_graph *graph, uint32_t call, const char *name,
                                graft_arena *storage, graft_attr *attr, graft_error *err);
/* The name of the back end that graft made this call for. */
graft_status graft_backend_of_call(const graft_graph *graph, uint32_t call, graft_arena *storage,
                                   const char **name, graft_error *err);

/* The calls of one node, as a view into the call graph's. */
graft_calls graft_calls_by(const graft_call_graph *call_graph, uint32_t node);

/* The union of `bits` over the regions that a node runs. */
uint32_t graft_bits_of_callees(const graft_call_graph *call_graph, uint32_t node, const uint32_t *bits);

/* The traits of a node whose meaning depends on where it stands, as with a gradient of its own. */
#define GRAFT_ANNOTATED (GRAFT_TRAIT_FENCE | GRAFT_TRAIT_IMMOVABLE)

static inline bool graft_is_annotated(const graft_node *node) {
    return (node->traits & GRAFT_ANNOTATED) == GRAFT_ANNOTATED;
}

/* Whether the region itself has such a node. Its `arguments` are one if a gradient reads its tensors. */
bool graft_has_annotated_node(const graft_graph *graph, uint32_t region);

/* See graft_codec.list_gradients. */
static inline bool graft_list_gradients(const graft_graph *graph, graft_arena *storage, graft_u32_vec *owners,
                                        graft_u32_vec *functions) {
    return !graph->codec || !graph->codec->list_gradients ||
           graph->codec->list_gradients(graph, storage, owners, functions);
}

/* A node's traits, with the effects of what it runs. Passes that move or drop nodes go by these. */
static inline uint32_t graft_deep_traits(const graft_graph *graph, const graft_call_graph *call_graph,
                                         uint32_t node) {
    uint32_t traits = graft_node_at(graph, node)->traits;
    if (traits & (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY))
        traits |= graft_bits_of_callees(call_graph, node, call_graph->effects);
    return traits;
}

#endif
