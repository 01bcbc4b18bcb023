#include "passes/utils/dead_code.h"

#include "analysis/reachable.h"
#include "graph/edit.h"

bool graft_erase_dead_nodes(graft_graph *graph, const graft_live_nodes *live, uint32_t region,
                            size_t *count) {
    for (uint32_t node = 0; (node = graft_any_next_node(graph, region, node));) {
        if (live->marks[node] & GRAFT_LIVE)
            continue;
        ++*count;
        if (!graft_erase_node(graph, node))
            return false;
    }
    return true;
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
        if (graft_region_at(graph, functions[i])->state & GRAFT_REGION_ENTRY)
            graft_reach_add(&reach, functions[i]);
    graft_reach_close(&reach, GRAFT_REACH_NEEDED);
    for (uint32_t i = 0; i < reach.functions.count; i++) {
        *count += !reach.reached[functions[i]];
        GRAFT_NEED(reach.reached[functions[i]] || graft_erase_region(graph, functions[i]));
    }
    return GRAFT_OK;
}
