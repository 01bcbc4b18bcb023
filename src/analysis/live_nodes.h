/* What has to stay for some nodes to run: for pruning, and for cutting sub-models out. */
#ifndef GRAFT_ANALYSIS_LIVE_NODES_H
#define GRAFT_ANALYSIS_LIVE_NODES_H

#include "graph/graph.h"

enum { GRAFT_LIVE = 1, GRAFT_HAS_CUT = 2, GRAFT_STILL_AWAITED = 4 /* Though it has a cut. */ };

typedef struct graft_live_nodes {
    const graft_graph *graph;
    graft_arena *scratch;
    uint8_t *marks; /* By node id. */
    bool *cut;      /* By port; NULL while nothing is cut. */
    graft_u32_vec pending;
} graft_live_nodes;

bool graft_live_nodes_init(graft_live_nodes *live, const graft_graph *graph, graft_arena *scratch);
/* The tensor is given, so its readers do not need its producer, and nor do those that wait for that. */
bool graft_live_nodes_cut(graft_live_nodes *live, graft_port port);
/* Marks the node and all that it depends on. */
bool graft_mark_live(graft_live_nodes *live, uint32_t node);
/* Marks the nodes that marked ones are tied to, likewise. */
bool graft_mark_tied_live(graft_live_nodes *live, const graft_ties *ties);

static inline bool graft_is_cut(const graft_live_nodes *live, graft_port port) {
    return live->marks[port.node.raw] & GRAFT_HAS_CUT &&
           port.index < graft_node_at(live->graph, port.node.raw)->port_count &&
           live->cut[graft_port_number(live->graph, port)];
}

static inline bool graft_edge_is_cut(const graft_live_nodes *live, const graft_edge *edge) {
    return edge->port & GRAFT_CONTROL_BIT
               ? (live->marks[edge->from] & (GRAFT_HAS_CUT | GRAFT_STILL_AWAITED)) == GRAFT_HAS_CUT
               : graft_is_cut(live, graft_edge_source(edge));
}

/* The region's node after `node`, which may be 0 or just removed, in whatever order is quickest. */
uint32_t graft_any_next_node(const graft_graph *graph, uint32_t region, uint32_t node);

#endif
