#include "passes/utils/op_warning.h"

#include "graph/graph.h"

bool graft_warn_of_unknown_op(const graft_graph *graph, graft_pass_context *context, const char *place,
                              graft_string op) {
    graft_string nearest;
    graft_error warning;
    if (graft_find_function(graph, op).raw || graft_graph_knows_op(graph, op, &nearest))
        return false;
    graft_fail(&warning, GRAFT_OK, "%s: \"%.*s\" is not a known op; did you mean \"%.*s\"?", place,
               GRAFT_FMT(op), GRAFT_FMT(nearest));
    graft_pass_warn(context, warning.message);
    return true;
}
