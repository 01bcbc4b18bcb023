#include "analysis/needs.h"

bool graft_needs_init(graft_needs *needs, const graft_graph *graph, graft_arena *scratch) {
    *needs = (graft_needs){graph, scratch};
    if (!GRAFT_ZEROED(scratch, needs->marks, graph->nodes.count))
        return false;
    needs->marks[0] = GRAFT_NEEDED; /* The source of empty inputs. */
    return true;
}

bool graft_needs_cut(graft_needs *needs, graft_port port) {
    if (!needs->cut && !GRAFT_ZEROED(needs->scratch, needs->cut, needs->graph->ports.count))
        return false;
    needs->marks[port.node.raw] |= GRAFT_HAS_CUT;
    needs->cut[graft_node_at(needs->graph, port.node.raw)->first_port + port.index] = true;
    return true;
}

static bool mark(graft_needs *needs, uint32_t node) {
    if (needs->marks[node] & GRAFT_NEEDED)
        return true;
    needs->marks[node] |= GRAFT_NEEDED;
    return GRAFT_PUSH(needs->scratch, &needs->pending, node);
}

bool graft_need(graft_needs *needs, uint32_t root) {
    bool allocated = mark(needs, root);
    while (allocated && needs->pending.count) {
        const graft_node *node = graft_node_at(needs->graph, needs->pending.items[--needs->pending.count]);
        const graft_edge *edges = graft_edges_of(needs->graph, node);
        for (uint32_t slot = 0; allocated && slot < graft_edge_count(node); slot++)
            allocated = graft_edge_is_cut(needs, &edges[slot]) || mark(needs, edges[slot].from);
    }
    return allocated;
}

bool graft_need_tied(graft_needs *needs, const graft_ties *ties) {
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t i = 0; i < ties->count; i++) {
            graft_tuple tie = ties->items[i];
            if (!((needs->marks[tie.a] ^ needs->marks[tie.b]) & GRAFT_NEEDED))
                continue;
            if (!graft_need(needs, tie.a) || !graft_need(needs, tie.b))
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
