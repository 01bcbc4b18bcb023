#include "passes/utils/partition_options.h"

#include "graph/graph.h"
#include "passes/utils/op_warning.h"

static const char *option_text(void *context, const char *name) {
    return graft_pass_option(context, name);
}

static void check_op_list(const graft_graph *graph, graft_pass_context *context, const char *option) {
    graft_string rest = graft_str(graft_pass_option(context, option)), op;
    while (graft_string_split(&rest, ',', &op))
        if (graft_string_trim(op).size)
            graft_warn_of_unknown_op(graph, context, option, graft_string_trim(op));
}

graft_status graft_partition_pass_options(const graft_graph *graph, graft_pass_context *context,
                                          graft_partition_options *options, graft_error *err) {
    graft_arena *scratch = graft_pass_scratch(context);
    bool as_engines = false;
    GRAFT_TRY(graft_partition_options_parse(option_text, context, scratch, options, err));
    GRAFT_TRY(graft_pass_option_bool(context, "engine", &as_engines, err));
    check_op_list(graph, context, "ops");
    check_op_list(graph, context, "except");
    graft_backend *backends;
    size_t count;
    graft_engine *engine;
    GRAFT_TRY(graft_pass_backends(context, &backends, &count, err));
    const graft_backend *listed = options->backends;
    if (count && (listed->ops || listed->except || listed->name || listed->stateful))
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "with backend=, the ops, the name and `stateful` go in the back end's description");
    GRAFT_NEED(count || (backends = graft_arena_copy(scratch, listed, count = 1, sizeof *backends)));
    options->backends = backends;
    options->backend_count = count;
    if (!as_engines)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_ALLOC(scratch, engine, 1));
    for (size_t i = 0; i < count; i++)
        backends[i].engine = engine;
    return graft_engine_preset(graph, "engine", scratch, engine, err);
}
