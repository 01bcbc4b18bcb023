/* Inlining, as the pipeline sees it. */
#include "base/error.h"
#include "base/text.h"
#include "graft/inline.h"
#include "passes/registry.h"

graft_status graft_inline_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_inline_options options = GRAFT_INLINE_OPTIONS_INIT;
    size_t count;
    GRAFT_TRY(graft_pass_option_bool(context, "all", &options.all, err));
    GRAFT_TRY(graft_inline(graph, &options, &count, err));
    return graft_pass_count(context, GRAFT_S("calls expanded"), count, err);
}
