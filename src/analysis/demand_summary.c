#include "analysis/demand.h"

#include "graph/walk.h"

enum { SOURCE_BITS = 62, REGION_RESULTS = INT32_MAX /* The root of a function or a body. */ };

static void add_root(graft_demand_summary *summary, uint32_t root) {
    if (root)
        summary->root = summary->root && summary->root != root ? GRAFT_SEVERAL_ROOTS : root;
}

/* `fed` is by position. */
static void find_sources(const graft_graph *graph, graft_u32_vec order, const bool *fed,
                         graft_demand_summary *summaries) {
    unsigned used = 0;
    for (uint32_t i = 0; i < order.count; i++) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        uint64_t sources =
            node->traits & (GRAFT_FLOW_TRAITS | GRAFT_TRAIT_BLOCKING) ? GRAFT_SOURCES_GUARDED : 0;
        bool is_fed = fed[node->position];
        if (is_fed || node->traits & (GRAFT_TRAIT_INPUT | GRAFT_EFFECT_TRAITS | GRAFT_TRAIT_CALL))
            sources |= used < SOURCE_BITS && !(is_fed && graft_edge_count(node)) ? UINT64_C(1) << used++
                                                                                 : GRAFT_SOURCES_UNTOLD;
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
            sources |= summaries[graft_edges_of(graph, node)[slot].from].sources;
        summaries[order.items[i]] = (graft_demand_summary){sources};
    }
}

static void spread_roots(const graft_graph *graph, graft_u32_vec order, const bool *fed,
                         graft_demand_summary *summaries) {
    for (uint32_t i = order.count; i-- > 0;) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        bool untold = node->traits & GRAFT_TRAIT_NEXT_ITERATION || fed[node->position];
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
            add_root(&summaries[graft_edges_of(graph, node)[slot].from],
                     untold ? GRAFT_SEVERAL_ROOTS : summaries[order.items[i]].root);
    }
}

graft_status graft_summarise_demand(const graft_graph *graph, uint32_t region,
                                    const graft_interface *interface, graft_arena *scratch,
                                    graft_demand_summary *summaries, graft_error *err) {
    graft_u32_vec order;
    bool *fed;
    GRAFT_TRY(graft_order_region(graph, region, NULL, 0, scratch, &order, err));
    GRAFT_NEED(GRAFT_ZEROED(scratch, fed, graft_region_at(graph, region)->order.count));
    for (uint32_t i = 0; i < interface->feeds.count; i++) {
        const graft_node *node = graft_node_at(graph, interface->feeds.items[i].port.node.raw);
        if (node->region == region)
            fed[node->position] = true;
    }
    find_sources(graph, order, fed, summaries);
    summaries[graft_node_in_place(graph, region, GRAFT_AT_RESULTS)].root = REGION_RESULTS;
    for (uint32_t i = 0; region == GRAFT_MAIN && i < interface->fetches.count; i++) {
        const graft_exposed *fetch = &interface->fetches.items[i];
        add_root(&summaries[fetch->port.node.raw],
                 fetch->signature ? fetch->signature : interface->signature_count + 1 + i);
    }
    spread_roots(graph, order, fed, summaries);
    return GRAFT_OK;
}
