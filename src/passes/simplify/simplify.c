/* Running all simplifications to a fixed point. */
#include "graft/simplify.h"

#include "graft/inline.h"
#include "graft/rewrite.h"
#include "passes/registry.h"
#include "passes/simplify/fold.h"
#include "passes/simplify/outputs.h"
#include "passes/utils/partition_options.h"
#include "passes/utils/write_shapes.h"

/* Each round can only open up a little for the next, so real models take three or four. */
enum { MAX_ROUNDS = 32 };

/* Those from TARGETS on are the dialect's rules whose names start so. */
enum { INLINE, FOLD, SIZES, BRANCHES, MERGE, IDENTITIES, PRUNE, LOWER, TARGETS };

static const graft_simplification simplifications[] = {
    {"inline", "expand the calls of functions"},
    {"fold", "compute what follows from constants and known sizes"},
    {"sizes", "compute equal sizes once"},
    {"branches", "take the branch of a condition that is known"},
    {"merge", "merge equal nodes and constants"},
    {"identities", "go round identities"},
    {"prune", "remove what no output needs"},
    {"lower", "rewrite ops into those that the back ends have"},
    {"targets", "give Reshape and Expand constant targets"},
    {"no-ops", "remove ops that change nothing"},
    {"chains", "shorten chains of Reshape, Squeeze, Transpose, Cast, Slice and Concat"},
    {"pads", "move padding into convolutions", true},
    {"weights", "move normalizations, scales and biases into weights", true},
    {"arithmetic", "use one op for several, as Div for Mul by Reciprocal", true},
};

enum { SIMPLIFICATION_COUNT = GRAFT_COUNT(simplifications) };

const graft_simplification *graft_simplification_at(size_t index) {
    return index < SIMPLIFICATION_COUNT ? &simplifications[index] : NULL;
}

typedef struct simplifier {
    graft_arena arena;
    graft_graph *graph;
    graft_shapes shapes;
    graft_folder folder;
    graft_rules *rules;
    bool has_settled;
    uint64_t settled_version; /* Of the graph, when no rule would fire any more. */
    bool applies[SIMPLIFICATION_COUNT];
    size_t counts[SIMPLIFICATION_COUNT];
} simplifier;

static size_t index_named(graft_string name) {
    size_t index = 0;
    while (index < SIMPLIFICATION_COUNT && !graft_string_is(name, simplifications[index].name))
        index++;
    return index;
}

static graft_status choose(simplifier *s, const graft_simplify_options *options, graft_error *err) {
    for (size_t i = 0; i < SIMPLIFICATION_COUNT; i++)
        s->applies[i] = !(options->exact && simplifications[i].rounds);
    graft_string rest = graft_str(options->skip);
    for (graft_string name; graft_string_split(&rest, ',', &name);) {
        size_t index = index_named(name = graft_string_trim(name));
        if (index < SIMPLIFICATION_COUNT) {
            s->applies[index] = false;
        } else if (name.size) {
            graft_nearest nearest = graft_nearest_to(name);
            for (size_t i = 0; i < SIMPLIFICATION_COUNT; i++)
                graft_nearest_offer(&nearest, graft_str(simplifications[i].name));
            graft_fail(err, GRAFT_ERR_ARGUMENT, "skip: there is no simplification named \"%.*s\"",
                       GRAFT_FMT(name));
            if (nearest.distance <= name.size) /* At most half of the letters differ. */
                graft_error_suggest(err, &nearest);
            return GRAFT_ERR_ARGUMENT;
        }
    }
    return GRAFT_OK;
}

/* A rule named "chains.cast" belongs to "chains". */
static size_t simplification_of(graft_string rule) {
    graft_string family = rule;
    graft_string_split(&rule, '.', &family);
    return index_named(family);
}

static bool keeps_rule(void *user, graft_string name) {
    size_t index = simplification_of(name);
    return index < SIMPLIFICATION_COUNT && ((const simplifier *)user)->applies[index];
}

/* A bound that was learnt from a node has to outlast that node, since it holds wherever the original ran. */
static bool keep_bounds(simplifier *s) {
    graft_graph *graph = s->graph;
    graft_exprs *pool = &s->shapes.pool;
    for (uint32_t i = 0; i < s->shapes.named_sizes.count; i++) {
        graft_expr size = s->shapes.named_sizes.items[i];
        graft_bounds bounds = graft_bounds_of(pool, size);
        if (!graft_expr_is(pool, size, GRAFT_EXPR_SYMBOL) ||
            bounds.low == graft_record_of(pool, size)->symbol.bounds.low)
            continue;
        graft_size_statement range = {graph->sizes, .name = pool->names.strings.items[i], .low = bounds.low,
                                      .high = bounds.high};
        const graft_size_statement *kept = graft_string_keep(&graph->arena, &range.name)
                                               ? graft_arena_copy(&graph->arena, &range, 1, sizeof range)
                                               : NULL;
        if (!kept || !graft_write_sizes(graph, kept))
            return false;
    }
    return true;
}

static void count_pass(void *user, const graft_pass_report *report) {
    *(size_t *)user += report->counter_count ? report->counters[0].amount : 0;
}

static graft_status run_pass(simplifier *s, size_t index, const char *pass, graft_error *err) {
    graft_pipeline_options options = {sizeof options, .report = count_pass, .user = &s->counts[index]};
    return s->applies[index] ? graft_pipeline_run(s->graph, pass, &options, err) : GRAFT_OK;
}

static graft_status inline_calls(simplifier *s, graft_error *err) {
    graft_inline_options options = {sizeof options, .all = true, .keep_segments = true};
    size_t count = 0;
    if (s->applies[INLINE] && s->graph->regions.count > GRAFT_MAIN + 1)
        GRAFT_TRY(graft_inline(s->graph, &options, &count, err));
    s->counts[INLINE] += count;
    return GRAFT_OK;
}

static graft_status apply_rules(simplifier *s, graft_error *err) {
    graft_rewrite_options options = {sizeof options, .keep_segments = true};
    size_t count = graft_rules_count(s->rules);
    if (!count || (s->has_settled && s->settled_version == s->graph->version))
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_ALLOC(&s->arena, options.counts, count));
    s->folder.first_made = s->graph->nodes.count;
    GRAFT_TRY(graft_rewrite(s->graph, s->rules, &options, err));
    s->has_settled = true;
    s->settled_version = s->graph->version;
    for (size_t i = 0; i < count; i++)
        s->counts[simplification_of(graft_rule_name(s->rules, i))] += options.counts[i];
    return GRAFT_OK;
}

static graft_status fold(simplifier *s, graft_error *err) {
    graft_shapes_release(&s->shapes);
    GRAFT_TRY(graft_fold(&s->folder, &s->shapes, err));
    GRAFT_NEED(keep_bounds(s));
    s->folder.first_made = UINT32_MAX;
    return GRAFT_OK;
}

static graft_status run_round(simplifier *s, graft_error *err) {
    GRAFT_TRY(inline_calls(s, err));
    GRAFT_TRY(fold(s, err));
    GRAFT_TRY(run_pass(s, IDENTITIES, "remove-identity", err));
    if (s->applies[IDENTITIES])
        GRAFT_TRY(graft_remove_output_identities(s->graph, &s->arena, &s->counts[IDENTITIES], err));
    GRAFT_TRY(run_pass(s, MERGE, "cse", err));
    GRAFT_TRY(run_pass(s, PRUNE, "prune", err));
    return apply_rules(s, err);
}

/* It comes last, since the other rules would not keep to the back ends' ops. */
static graft_status lower(simplifier *s, const graft_simplify_options *options, graft_error *err) {
    if (s->applies[LOWER] && (options->backend_count || options->partition))
        GRAFT_TRY(graft_lower(s->graph, options, &s->counts[LOWER], err));
    if (!s->counts[LOWER])
        return GRAFT_OK;
    GRAFT_TRY(run_pass(s, MERGE, "cse", err));
    return run_pass(s, PRUNE, "prune", err);
}

static graft_status simplify(simplifier *s, const graft_simplify_options *options, graft_error *err) {
    graft_graph *graph = s->graph;
    graft_rules_options reading = {sizeof reading, graph->arena.allocator, .keep = keeps_rule, .user = s};
    GRAFT_TRY(choose(s, options, err));
    GRAFT_TRY(graft_rules_parse(graft_graph_preset(graph, GRAFT_S("simplify")), &reading, &s->rules, err));
    s->folder =
        (graft_folder){graph, s->applies[FOLD], s->applies[SIZES], options->exact, UINT32_MAX, &s->arena};
    s->folder.evaluator.recipes.may_read_model = options->defer_weights;
    s->folder.takes_branches = s->applies[BRANCHES];
    for (uint32_t round = 0;; round++) {
        uint64_t version = graph->version;
        uint32_t refused = s->folder.refused.count;
        GRAFT_TRY(run_round(s, err));
        if (graph->version == version && s->folder.refused.count == refused)
            break;
        if (round == MAX_ROUNDS) { /* What is left is right, only not as small. */
            GRAFT_TRY(fold(s, err));
            break;
        }
    }
    GRAFT_TRY(lower(s, options, err));
    /* A runtime believes the shapes that a model states, stale ones too. */
    if (graft_describes_values(graph)) {
        GRAFT_TRY(graft_shapes_update(&s->shapes, err));
        GRAFT_TRY(graft_write_shapes(graph, &s->shapes, true, err));
    }
    s->counts[FOLD] = s->folder.folded;
    s->counts[BRANCHES] = s->folder.branches;
    s->counts[SIZES] = s->folder.shared;
    for (size_t i = 0; options->report && i < SIMPLIFICATION_COUNT; i++) {
        if (s->counts[i])
            options->report(options->user, &simplifications[i], s->counts[i]);
        GRAFT_TRY(graft_check_cancel(&graph->cancel, err));
    }
    return GRAFT_OK;
}

static graft_status run(graft_graph *graph, const graft_simplify_options *given, graft_error *err) {
    graft_simplify_options options;
    GRAFT_TRY(graft_read_options(&options, sizeof options, given, err));
    simplifier *s = graft_new_owner(graph->arena.allocator, sizeof *s);
    GRAFT_NEED(s);
    s->graph = graph;
    graft_shapes_init(&s->shapes, graph, true);
    graft_status status = simplify(s, &options, err);
    graft_rules_destroy(s->rules);
    graft_shapes_release(&s->shapes);
    graft_destroy_owner(s);
    return status;
}

graft_status graft_simplify(graft_graph *graph, const graft_simplify_options *options, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, run(graph, options, err));
}

static void count_for_pass(void *context, const graft_simplification *simplification, size_t count) {
    graft_pass_count(context, graft_str(simplification->name), count, NULL);
}

graft_status graft_simplify_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_simplify_options options = {sizeof options, .skip = graft_pass_option(context, "skip"),
                                      .report = count_for_pass, .user = context};
    GRAFT_TRY(graft_pass_option_bool(context, "exact", &options.exact, err));
    graft_partition_options partition;
    if (graft_pass_option(context, "backend") || graft_pass_option(context, "ops") ||
        graft_pass_option(context, "except")) {
        GRAFT_TRY(graft_partition_pass_options(graph, context, &partition, err));
        options.partition = &partition;
    }
    return graft_simplify(graph, &options, err);
}

graft_status graft_fold_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_simplify_options options = {
        sizeof options, .report = count_for_pass, .user = context,
        .skip = "inline,merge,identities,prune,no-ops,chains,pads,weights,arithmetic"};
    GRAFT_TRY(graft_pass_option_bool(context, "exact", &options.exact, err));
    return graft_simplify(graph, &options, err);
}
