#include "passes/utils/op_warning.h"

bool graft_warn_of_unknown_op(const graft_graph *graph, graft_pass_context *context, const char *place,
                              graft_string op) {
    graft_error warning;
    if (graft_graph_check_op_name(graph, op, &warning) == GRAFT_OK)
        return false;
    graft_error_prepend(&warning, "%s", place);
    graft_pass_warn(context, warning.message);
    return true;
}
