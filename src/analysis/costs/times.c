/* The times of calls, and measured times in place of estimates. */
#include "analysis/costs/costs.h"

/* Calls within calls multiply, so sums are capped. */
#define MOST 1e30

void graft_time_callers(const graft_costs *costs, const graft_call_graph *calls, double *seconds) {
    for (uint32_t i = 0; i < calls->calls.count; i++)
        seconds[calls->calls.items[i].node] = 0;
    for (uint32_t i = 0; i < costs->regions.count; i++) {
        uint32_t region = costs->regions.items[i];
        double sum = 0;
        GRAFT_EACH_NODE (id, costs->graph, region)
            sum += seconds[id];
        for (uint32_t at = calls->by_callee.first[region]; at < calls->by_callee.first[region + 1]; at++) {
            uint32_t id = calls->calls.items[calls->by_callee.items[at]].node;
            seconds[id] =
                costs->is_constant[id] ? 0 : GRAFT_MIN(seconds[id] + costs->turns[region] * sum, MOST);
        }
    }
}

void graft_count_region_runs(const graft_costs *costs, const graft_call_graph *calls, double *runs) {
    GRAFT_EACH_REGION (region, costs->graph)
        runs[region] = 1;
    for (uint32_t i = costs->regions.count; i--;) {
        uint32_t region = costs->regions.items[i];
        double sum = 0;
        for (uint32_t at = calls->by_callee.first[region]; at < calls->by_callee.first[region + 1]; at++)
            sum += runs[graft_node_at(costs->graph, calls->calls.items[calls->by_callee.items[at]].node)
                            ->region];
        runs[region] = GRAFT_MIN(GRAFT_MAX(sum, 1) * costs->turns[region], MOST);
    }
}

static graft_status refuse_name(const graft_graph *graph, const char *name, graft_error *err) {
    graft_nearest nearest = graft_nearest_to(graft_str(name));
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN)
        graft_nearest_offer(&nearest, graft_node_label(graph, graft_node_id_of(id)));
    graft_fail(err, GRAFT_ERR_NOT_FOUND, "there is a time for \"%s\", but no node has that name", name);
    graft_error_suggest(err, &nearest);
    return GRAFT_ERR_NOT_FOUND;
}

graft_status graft_apply_times(const graft_costs *costs, const graft_node_time *times, size_t count,
                               graft_arena *scratch, double *seconds, size_t *measured_count,
                               graft_error *err) {
    const graft_graph *graph = costs->graph;
    graft_symbols names = {0};
    uint32_t *name_of, name;
    struct named {
        double seconds;
        uint32_t nodes;
    } * named;
    GRAFT_NEED(GRAFT_ZEROED(scratch, named, count + 1) && GRAFT_ZEROED(scratch, name_of, graph->nodes.count));
    for (size_t i = 0; i < count; i++) {
        if (!times[i].node || !*times[i].node)
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "a time names no node");
        if (!(times[i].seconds >= 0 && times[i].seconds <= MOST))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "the time of \"%s\" is %s", times[i].node,
                              times[i].seconds < 0 ? "negative" : "too large, or no number");
        GRAFT_NEED(graft_symbol_intern(scratch, &names, graft_str(times[i].node), &name));
        named[name].seconds += times[i].seconds;
    }
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        if (graft_node_at(graph, id)->region && !graft_is_rim(graft_node_at(graph, id)))
            named[name_of[id] = graft_symbol_find(&names, graft_node_label(graph, graft_node_id_of(id)))]
                .nodes++;
    for (name = 1; name <= names.strings.count; name++)
        if (!named[name].nodes)
            return refuse_name(graph, graft_symbol_text(&names, name).data, err);
    double measured = 0, estimated = 0;
    *measured_count = 0;
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        if (name_of[id] && !costs->is_constant[id]) {
            estimated += seconds[id];
            measured += seconds[id] = named[name_of[id]].seconds / named[name_of[id]].nodes;
            *measured_count += seconds[id] > 0 && graft_node_at(graph, id)->region == GRAFT_MAIN;
        }
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        if (!name_of[id] && estimated > 0 && measured > 0)
            seconds[id] *= measured / estimated;
    return GRAFT_OK;
}
