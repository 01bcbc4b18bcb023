#include "graph/graph.h"
#include "passes/registry.h"

graft_status graft_sort_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    GRAFT_EACH_REGION (region, graph) {
        GRAFT_TRY(graft_pass_progress(context, region, graph->regions.count, err));
        if (!(graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN))
            GRAFT_TRY(graft_region_sort(graph, (graft_region_id){region}, NULL, 0, err));
    }
    return GRAFT_OK;
}
