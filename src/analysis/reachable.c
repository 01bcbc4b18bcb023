#include "analysis/reachable.h"

#include "graph/edit.h"

bool graft_reach_init(graft_reach *reach, const graft_graph *graph, const graft_call_graph *calls,
                      graft_arena *scratch) {
    *reach = (graft_reach){graph, calls};
    GRAFT_EACH_REGION (id, graph) {
        const graft_region *region = graft_region_at(graph, id);
        if (region->kind == GRAFT_REGION_FUNCTION &&
            (!GRAFT_PUSH(scratch, &reach->functions, id) ||
             (region->state & GRAFT_REGION_SWAPPABLE && !GRAFT_PUSH(scratch, &reach->swappable, id))))
            return false;
    }
    graft_u32_vec owners = {0};
    return graft_list_gradients(graph, scratch, &owners, &reach->gradients) &&
           graft_group_by(scratch, owners.items, owners.count, graph->regions.count, &reach->gradients_of) &&
           GRAFT_ZEROED(scratch, reach->reached, graph->regions.count) &&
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
    graft_u32_vec swappable = reach->swappable, functions = reach->functions;
    for (uint32_t i = 0; i < reach->regions.count; i++) {
        uint32_t region = reach->regions.items[i], state = graft_region_at(reach->graph, region)->state;
        for (uint32_t at = by_caller->first[region]; at < by_caller->first[region + 1]; at++)
            graft_reach_add(reach, reach->calls->calls.items[by_caller->items[at]].region);
        for (uint32_t at = reach->gradients_of.first[region]; at < reach->gradients_of.first[region + 1];
             at++)
            graft_reach_add(reach, reach->gradients.items[reach->gradients_of.items[at]]);
        /* An opaque function could call any. */
        if (state & (GRAFT_REGION_OPAQUE | GRAFT_REGION_SWAPPABLE))
            add_each(reach, state & GRAFT_REGION_OPAQUE ? &functions : &swappable);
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
        if (graft_region_at(graph, functions[i])->state & GRAFT_REGION_ENTRY)
            graft_reach_add(&reach, functions[i]);
    graft_reach_close(&reach);
    for (uint32_t i = 0; i < reach.functions.count; i++) {
        *count += !reach.reached[functions[i]];
        GRAFT_NEED(reach.reached[functions[i]] || graft_erase_region(graph, functions[i]));
    }
    return GRAFT_OK;
}
