#include "passes/cleanup/needs.h"

#include "graph/edit.h"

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

bool graft_erase_unneeded(graft_graph *graph, const graft_needs *needs, uint32_t region, size_t *count) {
    for (uint32_t node = 0; (node = graft_any_next_node(graph, region, node));) {
        if (needs->marks[node] & GRAFT_NEEDED)
            continue;
        ++*count;
        if (!graft_erase_node(graph, node))
            return false;
    }
    return true;
}

bool graft_reach_init(graft_reach *reach, const graft_graph *graph, const graft_call_graph *calls,
                      graft_arena *scratch) {
    *reach = (graft_reach){graph, calls};
    GRAFT_EACH_REGION (id, graph) {
        const graft_region *region = graft_region_at(graph, id);
        if (region->kind == GRAFT_REGION_FUNCTION &&
            (!GRAFT_PUSH(scratch, &reach->functions, id) ||
             (region->state & GRAFT_REGION_FROZEN && !GRAFT_PUSH(scratch, &reach->frozen, id))))
            return false;
    }
    return GRAFT_ZEROED(scratch, reach->reached, graph->regions.count) &&
           GRAFT_RESERVE(scratch, &reach->regions, graph->regions.count);
}

void graft_reach_add(graft_reach *reach, uint32_t region) {
    if (region && !reach->reached[region])
        reach->reached[reach->regions.items[reach->regions.count++] = region] = true;
}

static void add_each(graft_reach *reach, graft_u32_vec *regions) {
    for (; regions->count; regions->count--)
        graft_reach_add(reach, regions->items[regions->count - 1]);
}

void graft_reach_close(graft_reach *reach) {
    const graft_groups *by_caller = &reach->calls->by_caller;
    graft_u32_vec frozen = reach->frozen, functions = reach->functions;
    for (uint32_t i = 0; i < reach->regions.count; i++) {
        uint32_t region = reach->regions.items[i], state = graft_region_at(reach->graph, region)->state;
        for (uint32_t at = by_caller->first[region]; at < by_caller->first[region + 1]; at++)
            graft_reach_add(reach, reach->calls->calls.items[by_caller->items[at]].region);
        /* The runtime may swap one frozen function for another, and an opaque one could call any. */
        if (state & (GRAFT_REGION_OPAQUE | GRAFT_REGION_FROZEN))
            add_each(reach, state & GRAFT_REGION_OPAQUE ? &functions : &frozen);
    }
}

void graft_reach_clear(graft_reach *reach) {
    while (reach->regions.count)
        reach->reached[reach->regions.items[--reach->regions.count]] = false;
}

graft_status graft_erase_unused_functions(graft_graph *graph, bool whole_model, graft_arena *scratch,
                                          size_t *count, graft_error *err) {
    graft_call_graph calls;
    graft_reach reach;
    if (!graft_region_next(graph, graft_main_region()).raw)
        return GRAFT_OK;
    GRAFT_TRY(graft_call_graph_of(graph, scratch, &calls, err));
    GRAFT_NEED(graft_reach_init(&reach, graph, &calls, scratch));
    graft_reach_add(&reach, GRAFT_MAIN);
    const uint32_t *functions = reach.functions.items;
    for (uint32_t i = 0; whole_model && i < reach.functions.count; i++)
        if (graft_region_at(graph, functions[i])->state & (GRAFT_REGION_ENTRY | GRAFT_REGION_FROZEN))
            graft_reach_add(&reach, functions[i]);
    graft_reach_close(&reach);
    for (uint32_t i = 0; i < reach.functions.count; i++) {
        *count += !reach.reached[functions[i]];
        GRAFT_NEED(reach.reached[functions[i]] || graft_erase_region(graph, functions[i]));
    }
    return GRAFT_OK;
}
