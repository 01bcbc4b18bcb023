/* What to implement next. Each figure comes from planning again, so it holds under the caller's constraints.
 * On a large graph there is time for only a few such trials, and the likeliest ops get them. */
#include "base/arguments.h"
#include "graft/cost.h"
#include "segment/planner.h"

#include <stdlib.h>

/* The trials may take this many times the plan's work, or this much in all, which is some 20 ms. */
enum { PLANS_ALLOWED = 2, WORK_ALLOWED = 500000 };
/* Placement searches a small graph for about this long, which the plan's work does not count. */
enum { SEARCH_WORK = 8000 };

typedef struct candidate {
    uint32_t op;
    size_t cuts;    /* How many of its nodes cut the path of a proof. Only such an op can lower the bound. */
    double seconds; /* What its nodes take on the host, or what a trial has saved. 0 without times. */
    graft_suggestion suggestion;
} candidate;

static int most_helpful_first(const void *left, const void *right) {
    const candidate *first = left, *second = right;
    const graft_suggestion *a = &first->suggestion, *b = &second->suggestion;
    if (first->seconds != second->seconds)
        return first->seconds < second->seconds ? 1 : -1;
    if (a->segment_count != b->segment_count)
        return a->segment_count < b->segment_count ? -1 : 1;
    return a->node_count != b->node_count ? (a->node_count < b->node_count ? 1 : -1)
                                          : graft_string_compare(a->op, b->op);
}

static int likeliest_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return a->cuts != b->cuts ? (a->cuts < b->cuts ? 1 : -1) : most_helpful_first(a, b);
}

/* `ops` is zeroed, by symbol. Moves the unsupported ones to its front, and returns how many there are. */
static size_t find_candidates(const graft_plan *plan, bool by_time, candidate *ops) {
    const graft_graph *graph = plan->graph;
    size_t count = 0;
    for (uint32_t i = 0; i < plan->left_out.count; i++) {
        graft_left_out entry = plan->left_out.items[i];
        if (entry.reason == GRAFT_REASON_UNSUPPORTED || entry.reason == GRAFT_REASON_LIMIT) {
            const graft_node *node = graft_node_at(graph, entry.node.raw);
            ops[node->op].suggestion.node_count++;
            ops[node->op].seconds +=
                by_time ? plan->timing->host[entry.node.raw] * plan->timing->runs[node->region] : 0;
        }
    }
    for (uint32_t i = 0; i < plan->proofs.count; i++) {
        const graft_proof *proof = &plan->proofs.items[i];
        for (const graft_path_step *step = proof->path; step < proof->path + proof->path_length; step++)
            if (step->separates)
                ops[graft_node_at(graph, step->node.raw)->op].cuts++;
    }
    for (uint32_t op = 1; op <= graph->ops.strings.count; op++) {
        ops[op].op = op;
        ops[op].suggestion.op = graft_symbol_text(&graph->ops, op);
        if (ops[op].suggestion.node_count)
            ops[count++] = ops[op];
    }
    qsort(ops, count, sizeof *ops, likeliest_first);
    return count;
}

graft_status graft_plan_suggest_timed(const graft_plan *plan, const graft_partition_options *options,
                                      graft_arena *storage, const graft_suggestion **out_suggestions,
                                      const double **out_seconds, size_t *out_count, graft_error *err) {
    GRAFT_REQUIRE(plan);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_suggestions);
    GRAFT_REQUIRE(out_seconds);
    GRAFT_REQUIRE(out_count);
    GRAFT_TRY(graft_check_unapplied(plan, err));
    if (!options)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "no options are given");
    graft_partition_options own;
    candidate *ops, *tried;
    graft_suggestion *suggestions;
    double *seconds;
    GRAFT_TRY(graft_read_options(&own, sizeof own, options, err));
    GRAFT_NEED(GRAFT_ZEROED(storage, ops, plan->graph->ops.strings.count + 1));
    bool by_time = plan->goes_by_savings || (plan->timing && own.time_count);
    size_t found = find_candidates(plan, by_time, ops), count = 0;
    found = GRAFT_MIN(found, own.suggestions ? own.suggestions : (size_t)GRAFT_MAX_SUGGESTIONS);
    GRAFT_NEED(GRAFT_ALLOC(storage, tried, found) && GRAFT_ALLOC(storage, suggestions, found) &&
               GRAFT_ALLOC(storage, seconds, found));
    uint64_t search = GRAFT_MIN(8 * plan->work, (uint64_t)SEARCH_WORK), spent = 0, next = plan->work + search,
             allowed = own.suggestions ? UINT64_MAX : GRAFT_MAX(PLANS_ALLOWED * next, (uint64_t)WORK_ALLOWED);
    graft_shapes *shapes;
    GRAFT_TRY(graft_shapes_create(plan->graph, &shapes, err));
    graft_status status = GRAFT_OK;
    for (size_t i = 0; status == GRAFT_OK && i < found * own.backend_count && spent + next <= allowed; i++) {
        const candidate *op = &ops[i / own.backend_count];
        graft_trial trial = {op->op, (uint32_t)(i % own.backend_count), shapes, plan->timing};
        status = graft_plan_trial(plan->graph, options, &trial, err);
        spent += next = trial.work + search;
        candidate result = {
            .seconds = plan->goes_by_savings ? trial.seconds_saved - plan->seconds_saved : op->seconds,
            .suggestion = {op->suggestion.op, trial.backend, op->suggestion.node_count, trial.segment_count}};
        if (!trial.backend || most_helpful_first(&result, &tried[count - 1]) < 0) {
            count += !trial.backend;
            tried[count - 1] = result;
        }
    }
    graft_shapes_destroy(shapes);
    GRAFT_TRY(status);
    qsort(tried, count, sizeof *tried, most_helpful_first);
    for (size_t i = 0; i < count; i++) {
        suggestions[i] = tried[i].suggestion;
        seconds[i] = tried[i].seconds;
    }
    *out_suggestions = suggestions;
    *out_seconds = by_time ? seconds : NULL;
    *out_count = count;
    return GRAFT_OK;
}

graft_status graft_plan_suggest(const graft_plan *plan, const graft_partition_options *options,
                                graft_arena *storage, const graft_suggestion **out_suggestions,
                                size_t *out_count, graft_error *err) {
    const double *seconds;
    return graft_plan_suggest_timed(plan, options, storage, out_suggestions, &seconds, out_count, err);
}
