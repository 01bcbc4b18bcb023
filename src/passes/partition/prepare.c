/* The edits that come before a plan. */
#include "base/arguments.h"
#include "graph/edit.h"
#include "passes/partition/recompute.h"

graft_status graft_prepare_and_plan(graft_graph *graph, const graft_partition_options *options,
                                    graft_plan **out_plan, graft_error *err) {
    GRAFT_REQUIRE(out_plan);
    *out_plan = NULL;
    GRAFT_REQUIRE(graph);
    graft_partition_options own;
    GRAFT_TRY(graft_read_options(&own, sizeof own, options, err));
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = own.split_quantized ? GRAFT_OK : graft_separate_quantized(graph, err);
    if (status == GRAFT_OK)
        status = graft_plan_create(graph, options, out_plan, err);
    /* A copy might not be supported where its reader is, if that is another back end. */
    if (status == GRAFT_OK && own.stages > 1 && own.backend_count == 1)
        status = graft_recompute_in_stages(graph, &own, out_plan, err);
    if (status != GRAFT_OK) {
        graft_plan_destroy(*out_plan);
        *out_plan = NULL;
    }
    return graft_graph_end(graph, transaction, status);
}
