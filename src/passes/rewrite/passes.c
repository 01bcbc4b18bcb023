/* The rewriting passes: where their rules and tables come from, and what they report. */
#include "base/file.h"
#include "passes/layout/layout.h"
#include "passes/registry.h"

enum { LARGEST_FILE = 16 << 20 };

typedef struct source {
    graft_string text;
    const char *name;
    bool is_preset;
} source;

static graft_status read_file(source *from, graft_arena *storage, graft_error *err) {
    graft_status status = graft_read_option_file(from->name, LARGEST_FILE, storage, &from->text, err);
    if (status == GRAFT_OK && !from->text.size)
        status = graft_fail(err, GRAFT_ERR_INVALID, "it is empty");
    if (status != GRAFT_OK)
        graft_error_prepend(err, "%s", from->name);
    return status;
}

/* Ends the message with the presets to choose from. */
static graft_status list_presets(const graft_graph *graph, graft_status status, graft_error *err) {
    if (graph->dialect.preset_names)
        graft_error_append(err, "; the presets for this model are %s", graph->dialect.preset_names);
    return status;
}

static graft_status read_preset(const graft_graph *graph, const char *name, source *from, graft_error *err) {
    *from = (source){graft_graph_preset(graph, graft_str(name)), name, true};
    if (from->text.size)
        return GRAFT_OK;
    return list_presets(
        graph, graft_fail(err, GRAFT_ERR_NOT_FOUND, "this kind of model has no preset \"%s\"", name), err);
}

/* From the option `file_option`, "text" or "preset", else from the preset `fallback`, which may be NULL. */
static graft_status find_source(const graft_graph *graph, graft_pass_context *context,
                                const char *file_option, const char *fallback, source *from,
                                graft_error *err) {
    const char *path = graft_pass_option(context, file_option), *text = graft_pass_option(context, "text"),
               *preset = graft_pass_option(context, "preset");
    int given = !!path + !!text + !!preset;
    *from = (source){graft_str(text), path ? path : "text"};
    if (given > 1 || (!given && !fallback))
        return list_presets(graph,
                            graft_fail(err, GRAFT_ERR_ARGUMENT,
                                       "give one of %s=FILE, text=\"...\" and preset=NAME", file_option),
                            err);
    if (path)
        return read_file(from, graft_pass_scratch(context), err);
    return text ? GRAFT_OK : read_preset(graph, preset ? preset : fallback, from, err);
}

static graft_status count(graft_pass_context *context, graft_string what, size_t amount, graft_error *err) {
    return amount ? graft_pass_count(context, what, amount, err) : GRAFT_OK;
}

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
    GRAFT_TRY(is_preset ? graft_rewrite_for_inference(graph, run_rules, &run, err) : run_rules(&run, err));
    for (uint32_t i = 0; i < rules->list.count; i++)
        GRAFT_TRY(count(context, graft_rule_name(rules, i), options.counts[i], err));
    return GRAFT_OK;
}

static graft_status rules_pass(graft_graph *graph, graft_pass_context *context, const char *fallback,
                               graft_error *err) {
    source from;
    graft_rules *rules;
    GRAFT_TRY(find_source(graph, context, "rules", fallback, &from, err));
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

typedef enum table_use { LAY_OUT, FIX, CHECK } table_use;

static graft_status use_table(graft_graph *graph, graft_pass_context *context, const graft_layout *table,
                              table_use use, bool is_preset, graft_error *err) {
    GRAFT_NEED(is_preset || graft_check_table_ops(graph, table, context));
    if (use == CHECK)
        return graft_layout_verify(graph, table, err);
    bool converts = true;
    graft_layout_counts done;
    GRAFT_TRY(graft_pass_option_bool(context, "convert", &converts, err));
    graft_layout_options options = {sizeof options, !converts, &done};
    GRAFT_TRY(graft_pass_option_bool(context, "split-quantized", &options.split_quantized, err));
    GRAFT_TRY(graft_run_layout(graph, table, &options, use == FIX, context, err));
    const graft_pass_counter counters[] = {
        {GRAFT_S("merges"), done.merges},
        {GRAFT_S("twins"), done.twins},
        {GRAFT_S("dummies"), done.dummies},
        {GRAFT_S("edges rewired"), done.rewired},
        {GRAFT_S("dummies dropped"), done.dropped_dummies},
        {GRAFT_S("conversions"), done.conversions},
        {GRAFT_S("functions skipped"), done.skipped_functions},
    };
    for (size_t i = 0; i < GRAFT_COUNT(counters); i++)
        GRAFT_TRY(count(context, counters[i].what, counters[i].amount, err));
    return GRAFT_OK;
}

static graft_status table_pass(graft_graph *graph, graft_pass_context *context, table_use use,
                               graft_error *err) {
    source from;
    graft_layout *table;
    const char *fallback = use == LAY_OUT ? NULL : graph->dialect.metadata_preset;
    GRAFT_TRY(find_source(graph, context, "table", fallback, &from, err));
    graft_status status = graft_layout_parse(
        from.text, &(graft_rules_options){sizeof(graft_rules_options), graph->arena.allocator}, &table, err);
    if (status == GRAFT_OK)
        status = use_table(graph, context, table, use, from.is_preset, err);
    else
        graft_error_prepend_file(err, graft_str(from.name));
    graft_layout_destroy(table);
    return status;
}

graft_status graft_layout_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    return table_pass(graph, context, LAY_OUT, err);
}

graft_status graft_fix_metadata_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    return table_pass(graph, context, FIX, err);
}

graft_status graft_check_metadata_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    return table_pass(graph, context, CHECK, err);
}
