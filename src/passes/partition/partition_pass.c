/* Partitioning, as the pipeline sees it. */
#include "graph/graph.h"
#include "passes/registry.h"
#include "passes/utils/partition_options.h"

static graft_status apply_plan(graft_graph *graph, graft_plan *plan, graft_pass_context *context,
                               graft_error *err) {
    GRAFT_TRY(graft_pass_progress(context, 1, 2, err));
    GRAFT_TRY(graft_plan_apply(plan, graph, err));
    GRAFT_TRY(graft_pass_count(context, GRAFT_S("segments"), graft_plan_segment_count(plan), err));
    return graft_pass_count(context, GRAFT_S("nodes left out"), graft_plan_left_out_count(plan), err);
}

graft_status graft_partition_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_partition_options options;
    graft_plan *plan;
    GRAFT_TRY(graft_partition_pass_options(graph, context, &options, err));
    GRAFT_TRY(graft_prepare_and_plan(graph, &options, &plan, err));
    graft_status status = apply_plan(graph, plan, context, err);
    graft_plan_destroy(plan);
    return status;
}
