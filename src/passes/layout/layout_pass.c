/* The layout passes, as the pipeline sees them. */
#include "passes/layout/layout.h"
#include "passes/registry.h"
#include "passes/utils/rule_text.h"

/* As graft_check_rule_ops. */
static bool check_table_ops(const graft_graph *graph, const graft_layout *table,
                            graft_pass_context *context) {
    static const char *const kinds[GRAFT_HELPER_COUNT] = {"dummy", "convert", "align"};
    graft_speller s = {graph, context, graft_pass_scratch(context)};
    bool done = true;
    for (size_t i = 0; done && graph->dialect.known_op && i < GRAFT_HELPER_COUNT; i++)
        done = !table->helpers[i].op.size ||
               graft_spell_op(&s, kinds[i], table->helpers[i].prefix, table->helpers[i].op);
    return done && graft_spell_rules(&s, "rule", &table->merges) &&
           graft_spell_rules(&s, "twin", &table->twin_rules);
}

typedef enum table_use { LAY_OUT, FIX, CHECK } table_use;

static graft_status use_table(graft_graph *graph, graft_pass_context *context, const graft_layout *table,
                              table_use use, bool is_preset, graft_error *err) {
    GRAFT_NEED(is_preset || check_table_ops(graph, table, context));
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
        GRAFT_TRY(graft_count_if_any(context, counters[i].what, counters[i].amount, err));
    return GRAFT_OK;
}

static graft_status table_pass(graft_graph *graph, graft_pass_context *context, table_use use,
                               graft_error *err) {
    graft_rule_text from;
    graft_layout *table;
    const char *fallback = use == LAY_OUT ? NULL : graph->dialect.metadata_preset;
    GRAFT_TRY(graft_find_rule_text(graph, context, "table", fallback, &from, err));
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
