/* The functions of graft/rewrite.h that run the rewriter: over a whole graph, or at one node to explain a
 * miss. */
#include "analysis/calls.h"
#include "base/arguments.h"
#include "passes/rewrite/rewriter.h"
#include "passes/rewrite/steps.h"

/* A kind of device that no rule asks about would change nothing, so it is taken for a slip. */
static graft_status take_options(graft_rewriter *rewriter, const graft_rules *rules,
                                 const graft_rewrite_options *options, graft_error *err) {
    const graft_string *kinds = rules->device_kinds.strings.items;
    uint32_t count = rules->device_kinds.strings.count;
    GRAFT_NEED(graft_rewriter_use(rewriter, rules, options->max_rewrites));
    rewriter->splits_quantized = options->split_quantized;
    for (uint32_t i = 0; options->device && i < count; i++)
        if (graft_equal_in_any_case(kinds[i], graft_str(options->device)))
            rewriter->assumed_device = kinds[i];
    if (!options->device || rewriter->assumed_device.size)
        return GRAFT_OK;
    graft_fail(err, GRAFT_ERR_ARGUMENT, "option device: no rule is for \"%s\"; leave it out",
               options->device);
    for (uint32_t i = 0; i < count; i++)
        graft_error_append(err, ", or give %.*s", GRAFT_FMT(kinds[i]));
    return GRAFT_ERR_ARGUMENT;
}

static graft_status rewrite_regions(graft_rewriter *rewriter, const graft_rules *rules,
                                    const graft_rewrite_options *options, graft_error *err) {
    GRAFT_TRY(take_options(rewriter, rules, options, err));
    rewriter->checks_nodes = true;
    const bool *in_segment = NULL;
    if (options->keep_segments) {
        graft_call_graph calls;
        GRAFT_TRY(graft_call_graph_of(rewriter->graph, rewriter->arena, &calls, err));
        GRAFT_NEED(in_segment = graft_find_segment_regions(rewriter->graph, &calls, rewriter->arena));
    }
    GRAFT_EACH_REGION (region, rewriter->graph) {
        if (graft_region_at(rewriter->graph, region)->state & GRAFT_REGION_FROZEN ||
            (in_segment && in_segment[region]))
            continue;
        GRAFT_TRY(graft_rewriter_enter(rewriter, region, err));
        GRAFT_TRY(graft_rewriter_settle(rewriter, err));
        GRAFT_TRY(graft_rewriter_leave(rewriter, err));
    }
    for (uint32_t i = 0; options->counts && i < rules->list.count; i++)
        options->counts[i] = rewriter->counts[i];
    return GRAFT_OK;
}

graft_status graft_run_rules(graft_graph *graph, const graft_rules *rules,
                             const graft_rewrite_options *options, graft_pass_context *context,
                             graft_error *err) {
    graft_arena arena;
    graft_rewriter rewriter;
    graft_arena_init(&arena, graph->arena.allocator);
    graft_status status = graft_rewriter_start(&rewriter, graph, &arena, context, err);
    if (status == GRAFT_OK)
        status = rewrite_regions(&rewriter, rules, options, err);
    graft_rewriter_release(&rewriter);
    graft_arena_release(&arena);
    return status;
}

graft_status graft_run_callers_rules(graft_graph *graph, const graft_rules *rules,
                                     const graft_rewrite_options *options, graft_pass_context *context,
                                     graft_error *err) {
    uint64_t version = graph->version;
    GRAFT_TRY(graft_run_rules(graph, rules, options, context, err));
    GRAFT_NEED(graph->version == version || graft_write_reshaped(graph));
    return GRAFT_OK;
}

graft_status graft_rewrite(graft_graph *graph, const graft_rules *rules, const graft_rewrite_options *options,
                           graft_error *err) {
    GRAFT_REQUIRE(rules);
    graft_rewrite_options known;
    GRAFT_TRY(graft_read_options(&known, sizeof known, options, err));
    GRAFT_RETURN_ATOMIC(graph, graft_run_callers_rules(graph, rules, &known, NULL, err));
}

static graft_status explain(graft_match *match, const graft_rules *rules,
                            const graft_rewrite_options *options, size_t rule, uint32_t node) {
    graft_error *err = match->err;
    uint32_t region = graft_node_at(match->graph, node)->region;
    match->explains = true;
    if (graft_region_at(match->graph, region)->state & GRAFT_REGION_FROZEN)
        return graft_decline(match, node, "is in a region that passes leave alone");
    GRAFT_TRY(take_options(match->rewriter, rules, options, err));
    GRAFT_TRY(graft_rewriter_enter(match->rewriter, region, err));
    return graft_match_rule(match, &rules->list.items[rule], node);
}

graft_status graft_explain_rule(graft_graph *graph, const graft_rules *rules,
                                const graft_rewrite_options *options, size_t rule, uint32_t node,
                                graft_arena *storage, graft_string *reason, graft_error *err) {
    graft_arena arena;
    graft_rewriter rewriter;
    graft_match match;
    graft_arena_init(&arena, graph->arena.allocator);
    graft_status status = graft_rewriter_start(&rewriter, graph, &arena, NULL, err);
    graft_match_init(&match, &rewriter, err);
    if (status == GRAFT_OK)
        status = explain(&match, rules, options, rule, node);
    graft_arena_release(&match.scratch);
    graft_rewriter_release(&rewriter);
    graft_arena_release(&arena);
    GRAFT_TRY(status);
    *reason = graft_str(match.accepted ? "" : match.reason.message);
    GRAFT_NEED(graft_string_keep(storage, reason));
    return GRAFT_OK;
}

graft_status graft_rewrite_explain(graft_graph *graph, const graft_rules *rules, size_t rule,
                                   graft_node_id node, graft_arena *storage, graft_string *out_reason,
                                   graft_error *err) {
    GRAFT_REQUIRE(rules);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_reason);
    GRAFT_TRY(graft_check_inner_node(graph, node, err));
    if (rule >= rules->list.count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no rule %zu; there are %u", rule,
                          rules->list.count);
    return graft_explain_rule(graph, rules, &(graft_rewrite_options)GRAFT_REWRITE_OPTIONS_INIT, rule,
                              node.raw, storage, out_reason, err);
}
