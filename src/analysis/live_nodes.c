#include "analysis/live_nodes.h"

bool graft_live_nodes_init(graft_live_nodes *live, const graft_graph *graph, graft_arena *scratch) {
    *live = (graft_live_nodes){graph, scratch};
    if (!GRAFT_ZEROED(scratch, live->marks, graph->nodes.count))
        return false;
    live->marks[0] = GRAFT_LIVE; /* The source of empty inputs. */
    return true;
}

bool graft_live_nodes_cut(graft_live_nodes *live, graft_port port) {
    if (!live->cut && !GRAFT_ZEROED(live->scratch, live->cut, live->graph->ports.count))
        return false;
    live->marks[port.node.raw] |= GRAFT_HAS_CUT;
    live->cut[graft_port_number(live->graph, port)] = true;
    return true;
}

static bool mark(graft_live_nodes *live, uint32_t node) {
    if (live->marks[node] & GRAFT_LIVE)
        return true;
    live->marks[node] |= GRAFT_LIVE;
    return GRAFT_PUSH(live->scratch, &live->pending, node);
}

bool graft_mark_live(graft_live_nodes *live, uint32_t root) {
    bool allocated = mark(live, root);
    while (allocated && live->pending.count) {
        const graft_node *node = graft_node_at(live->graph, live->pending.items[--live->pending.count]);
        const graft_edge *edges = graft_edges_of(live->graph, node);
        for (uint32_t slot = 0; allocated && slot < graft_edge_count(node); slot++)
            allocated = graft_edge_is_cut(live, &edges[slot]) || mark(live, edges[slot].from);
    }
    return allocated;
}

bool graft_mark_tied_live(graft_live_nodes *live, const graft_ties *ties) {
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t i = 0; i < ties->count; i++) {
            graft_tie tie = ties->items[i];
            if (!((live->marks[tie.first] ^ live->marks[tie.second]) & GRAFT_LIVE))
                continue;
            if (!graft_mark_live(live, tie.first) || !graft_mark_live(live, tie.second))
                return false;
            grew = true;
        }
    }
    return true;
}

/* Ids are the order of memory, and there is only one main region to pay for the whole table. */
uint32_t graft_any_next_node(const graft_graph *graph, uint32_t region, uint32_t node) {
    if (region != GRAFT_MAIN)
        return graft_node_from_place(graph, region,
                                     node ? graft_node_at(graph, node)->position + 1 : GRAFT_AT_FIRST);
    while (++node < graph->nodes.count)
        if (graft_node_at(graph, node)->region == GRAFT_MAIN && !graft_is_rim(graft_node_at(graph, node)))
            return node;
    return 0;
}
