/* What has to stay for some nodes to run: for pruning, and for cutting sub-models out. */
#ifndef GRAFT_ANALYSIS_NEEDS_H
#define GRAFT_ANALYSIS_NEEDS_H

#include "graph/graph.h"

enum { GRAFT_NEEDED = 1, GRAFT_HAS_CUT = 2, GRAFT_STILL_AWAITED = 4 /* Though it has a cut. */ };

typedef struct graft_needs {
    const graft_graph *graph;
    graft_arena *scratch;
    uint8_t *marks; /* By node id. */
    bool *cut;      /* By port; NULL while nothing is cut. */
    graft_u32_vec pending;
} graft_needs;

bool graft_needs_init(graft_needs *needs, const graft_graph *graph, graft_arena *scratch);
/* The tensor is given, so its readers do not need its producer, and nor do those that wait for that. */
bool graft_needs_cut(graft_needs *needs, graft_port port);
/* Marks the node and all that it depends on. */
bool graft_need(graft_needs *needs, uint32_t node);
/* Marks the nodes that marked ones are tied to, likewise. */
bool graft_need_tied(graft_needs *needs, const graft_ties *ties);

static inline bool graft_is_cut(const graft_needs *needs, graft_port port) {
    return needs->marks[port.node.raw] & GRAFT_HAS_CUT &&
           port.index < graft_node_at(needs->graph, port.node.raw)->port_count &&
           needs->cut[graft_node_at(needs->graph, port.node.raw)->first_port + port.index];
}

static inline bool graft_edge_is_cut(const graft_needs *needs, const graft_edge *edge) {
    return edge->port & GRAFT_CONTROL_BIT
               ? (needs->marks[edge->from] & (GRAFT_HAS_CUT | GRAFT_STILL_AWAITED)) == GRAFT_HAS_CUT
               : graft_is_cut(needs, graft_edge_source(edge));
}

/* The region's node after `node`, which may be 0 or just removed, in whatever order is quickest. */
uint32_t graft_any_next_node(const graft_graph *graph, uint32_t region, uint32_t node);

#endif
