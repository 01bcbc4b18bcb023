#include "analysis/reachable.h"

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

void graft_reach_close(graft_reach *reach, graft_reach_rule rule) {
    const graft_groups *by_caller = &reach->calls->by_caller;
    graft_u32_vec swappable = reach->swappable, functions = reach->functions;
    for (uint32_t i = 0; i < reach->regions.count; i++) {
        uint32_t region = reach->regions.items[i], state = graft_region_at(reach->graph, region)->state;
        for (uint32_t at = by_caller->first[region]; at < by_caller->first[region + 1]; at++)
            graft_reach_add(reach, reach->calls->calls.items[by_caller->items[at]].region);
        if (rule == GRAFT_REACH_CALLED)
            continue;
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
