/* Lowering, as the pipeline sees it. */
#include "base/arguments.h"
#include "graft/simplify.h"
#include "passes/registry.h"
#include "passes/utils/partition_options.h"

static void count_lowering(void *context, const graft_lowering *lowering) {
    graft_pass_count(context, lowering->rule, lowering->count, NULL);
}

graft_status graft_lower_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_partition_options partition;
    graft_simplify_options options = {sizeof options, .user = context, .partition = &partition,
                                      .lowered = count_lowering};
    GRAFT_TRY(graft_partition_pass_options(graph, context, &partition, err));
    GRAFT_TRY(graft_pass_option_bool(context, "exact", &options.exact, err));
    return graft_lower(graph, &options, NULL, err);
}
