/* Rewriting and fusing, as the pipeline sees them. */
#include "passes/registry.h"
#include "passes/rewrite/rewriter.h"
#include "passes/utils/rule_text.h"

/* Fails unless some rule fires at the node. The message gives each rule's reason, from those whose root has
 * the node's op if there are any. */
static graft_status expect_match(graft_graph *graph, const graft_rules *rules,
                                 const graft_rewrite_options *options, graft_string name,
                                 graft_arena *scratch, graft_error *err) {
    graft_port port = graft_port_at(graft_lookup_node(graph, GRAFT_MAIN, name), 0);
    GRAFT_EACH_REGION (region, graph)
        port.node.raw = port.node.raw ? port.node.raw : graft_lookup_node(graph, region, name);
    if (!port.node.raw)
        GRAFT_TRY(graft_find_port(graph, graft_main_region(), name, &port, err));
    const graft_u32_vec *candidates =
        &rules->uses[graft_symbol_find(&rules->ops, graft_node_op(graph, port.node))].roots;
    graft_error reasons;
    graft_fail(&reasons, GRAFT_OK,
               candidates->count ? "no rule fires here" : "no rule has a root with this op");
    for (uint32_t i = 0; i < candidates->count; i++) {
        graft_string reason;
        GRAFT_TRY(graft_explain_rule(graph, rules, options, candidates->items[i], port.node.raw, scratch,
                                     &reason, err));
        if (!reason.size)
            return GRAFT_OK;
        graft_error_append(&reasons, "; %.*s: %.*s", GRAFT_FMT(graft_rule_name(rules, candidates->items[i])),
                           GRAFT_FMT(reason));
    }
    return GRAFT_FAIL_AT(graph, port.node.raw, GRAFT_ERR_NOT_FOUND, "%s", reasons.message);
}

typedef struct rules_run {
    graft_graph *graph;
    const graft_rules *rules;
    const graft_rewrite_options *options;
    graft_pass_context *context;
} rules_run;

static graft_status run_rules(void *user, graft_error *err) {
    const rules_run *run = user;
    return graft_run_rules(run->graph, run->rules, run->options, run->context, err);
}

static graft_status apply_rules(graft_graph *graph, graft_pass_context *context, const graft_rules *rules,
                                bool is_preset, graft_error *err) {
    graft_arena *scratch = graft_pass_scratch(context);
    graft_rewrite_options options = GRAFT_REWRITE_OPTIONS_INIT;
    GRAFT_NEED(GRAFT_ALLOC(scratch, options.counts, rules->list.count));
    GRAFT_TRY(graft_pass_option_count(context, "limit", &options.max_rewrites, err));
    GRAFT_TRY(graft_pass_option_bool(context, "split-quantized", &options.split_quantized, err));
    options.device = graft_pass_option(context, "device");
    GRAFT_NEED(is_preset || graft_check_rule_ops(graph, rules, context));
    for (graft_string rest = graft_str(graft_pass_option(context, "expect")), name;
         graft_string_split(&rest, ',', &name);)
        GRAFT_TRY(expect_match(graph, rules, &options, name, scratch, err));
    rules_run run = {graph, rules, &options, context};
    GRAFT_TRY(is_preset ? graft_rewrite_for_inference(graph, run_rules, &run, err)
                        : graft_run_callers_rules(graph, rules, &options, context, err));
    for (uint32_t i = 0; i < rules->list.count; i++)
        GRAFT_TRY(graft_count_if_any(context, graft_rule_name(rules, i), options.counts[i], err));
    return GRAFT_OK;
}

static graft_status rules_pass(graft_graph *graph, graft_pass_context *context, const char *fallback,
                               graft_error *err) {
    graft_rule_text from;
    graft_rules *rules;
    GRAFT_TRY(graft_find_rule_text(graph, context, "rules", fallback, &from, err));
    graft_status status = graft_rules_parse(
        from.text, &(graft_rules_options){sizeof(graft_rules_options), graph->arena.allocator}, &rules, err);
    if (status == GRAFT_OK)
        status = apply_rules(graph, context, rules, from.is_preset, err);
    else
        graft_error_prepend_file(err, graft_str(from.name));
    graft_rules_destroy(rules);
    return status;
}

graft_status graft_rewrite_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    return rules_pass(graph, context, NULL, err);
}

graft_status graft_fuse_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    return rules_pass(graph, context, "fuse", err);
}
