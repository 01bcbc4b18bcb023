#include "analysis/reachable.h"

bool graft_reach_init(graft_reach *reach, const graft_graph *graph, const graft_call_graph *calls,
                      graft_arena *scratch) {
    *reach = (graft_reach){graph, calls};
    uint32_t *first_twin; /* By what they implement. */
    if (!GRAFT_ZEROED(scratch, first_twin, graph->regions.count) ||
        !GRAFT_ZEROED(scratch, reach->next_twin, graph->regions.count))
        return false;
    GRAFT_EACH_REGION (id, graph) {
        const graft_region *region = graft_region_at(graph, id);
        if (region->kind == GRAFT_REGION_FUNCTION && !GRAFT_PUSH(scratch, &reach->functions, id))
            return false;
        if (!region->implements)
            continue;
        uint32_t *first = &first_twin[region->implements];
        *first = *first ? *first : id;
        reach->next_twin[id] = *first == id ? id : reach->next_twin[*first];
        reach->next_twin[*first] = id;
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

void graft_reach_close(graft_reach *reach, graft_reach_rule rule) {
    const graft_groups *by_caller = &reach->calls->by_caller;
    uint32_t functions_left = reach->functions.count;
    for (uint32_t i = 0; i < reach->regions.count; i++) {
        uint32_t region = reach->regions.items[i], state = graft_region_at(reach->graph, region)->state;
        for (uint32_t at = by_caller->first[region]; at < by_caller->first[region + 1]; at++)
            graft_reach_add(reach, reach->calls->calls.items[by_caller->items[at]].region);
        if (rule == GRAFT_REACH_CALLED)
            continue;
        for (uint32_t at = reach->gradients_of.first[region]; at < reach->gradients_of.first[region + 1];
             at++)
            graft_reach_add(reach, reach->gradients.items[reach->gradients_of.items[at]]);
        graft_reach_add(reach, reach->next_twin[region]);
        /* An opaque function could call any. */
        while (state & GRAFT_REGION_OPAQUE && functions_left)
            graft_reach_add(reach, reach->functions.items[--functions_left]);
    }
}

void graft_reach_clear(graft_reach *reach) {
    while (reach->regions.count)
        reach->reached[reach->regions.items[--reach->regions.count]] = false;
}
