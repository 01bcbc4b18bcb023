/* The report of a plan, and its form for people. */
#include "report.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 10, MOST_SUGGESTIONS = 5, OP_WIDTH = 20, MOST_OP_WIDTH = 48 };

static int widen_for(int width, graft_string op) {
    return op.size <= MOST_OP_WIDTH && (int)op.size > width ? (int)op.size : width;
}

static void describe_segments(front_job *job, const graft_plan *plan, const graft_partition_options *options,
                              front_buffer *text) {
    bool several_backends = options->backend_count > 1;
    size_t count = graft_plan_segment_count(plan), inside = front_covered_nodes(plan),
           bound = graft_plan_lower_bound(plan);
    size_t total = inside + graft_plan_left_out_count(plan);
    front_put_format(text, "%s: %zu of %zu nodes in %zu segment%s", job->operands[0], inside, total, count,
                     front_plural(count));
    if (options->stages)
        front_put(text, ", as a pipeline");
    else if (front_goes_by_savings(options))
        front_put(text, count ? ", chosen by time" : ", since none would save time");
    else if (count != bound)
        front_put_format(text, " (the lower bound for all eligible nodes is %zu)", bound);
    else if (count && !several_backends)
        front_put(text, ", the fewest possible");
    if (count && several_backends && !options->stages && !front_goes_by_savings(options))
        front_put(text, ", by the back ends' order of priority");
    front_put_letter(text, '\n');
    if (count)
        front_put_format(text, "\n  %-20s %7s %7s %7s%s\n", "segment", "nodes", "inputs", "outputs",
                         several_backends ? "  back end" : "");
    for (size_t i = 0; i < count && i < MOST_ROWS; i++) {
        const graft_segment *segment = graft_plan_segment(plan, i);
        front_put_format(text, "  %-20s %7zu %7zu %7zu%s%s\n", segment->name, segment->node_count,
                         front_count_activations(job, segment), segment->output_count,
                         several_backends ? "  " : "",
                         several_backends ? front_printable(job, graft_str(segment->backend)) : "");
    }
    if (count > MOST_ROWS)
        front_put_format(text, "  and %zu more; --json lists them all\n", count - MOST_ROWS);
}

static void describe_left_out(front_job *job, const graft_plan *plan, front_buffer *text) {
    front_tally groups = {0};
    const graft_left_out *outside;
    for (size_t i = 0; (outside = graft_plan_left_out(plan, i)); i++)
        if (outside->reason != GRAFT_REASON_SLOWER)
            front_tally_add(job, &groups, job->graphs[0], outside->node, outside->text);
    front_tally_sort(&groups);
    if (groups.count)
        front_put(text, "\nLeft out:\n");
    int width = OP_WIDTH;
    for (size_t i = 0; i < groups.count && i < MOST_ROWS; i++)
        width = widen_for(width, groups.rows[i].op);
    for (size_t i = 0; i < groups.count && i < MOST_ROWS; i++)
        front_put_format(text, "  %7zu  %-*s %s\n", groups.rows[i].count, width,
                         front_printable(job, groups.rows[i].op),
                         front_printable(job, graft_str(groups.rows[i].word)));
    if (groups.count > MOST_ROWS)
        front_put_format(text, "  and %zu more kinds; --json lists every node\n", groups.count - MOST_ROWS);
}

/* The nodes of one dropped segment share their text. */
static void describe_dropped(front_job *job, const graft_plan *plan, front_buffer *text) {
    front_tally_row rows[MOST_ROWS + 1] = {0};
    const graft_left_out *outside;
    for (size_t i = 0; (outside = graft_plan_left_out(plan, i)); i++) {
        front_tally_row *row = rows;
        while (row < rows + MOST_ROWS && row->word && row->word != outside->text)
            row++;
        if (outside->reason == GRAFT_REASON_SLOWER && !row->count++)
            *row = (front_tally_row){.word = outside->text, .first = outside->node, .count = 1};
    }
    for (size_t i = 0; i < MOST_ROWS && rows[i].count; i++)
        front_put_format(text, "%s  %7zu  from %s\n           %s\n", i ? "" : "\nFaster on the host:\n",
                         rows[i].count, front_printable(job, graft_node_label(job->graphs[0], rows[i].first)),
                         front_printable(job, graft_str(rows[i].word)));
    if (rows[MOST_ROWS].count)
        front_put_format(text, "  and %zu more; --json lists every node\n", rows[MOST_ROWS].count);
}

static void describe_hints(const front_shape_hints *hints, front_buffer *text) {
    if (!hints->node_count)
        return;
    front_put_format(
        text, "\nUnknown shapes kept %zu node%s out; `graft info --shapes` says where they are lost.\n",
        hints->node_count, front_plural(hints->node_count));
    for (size_t i = 0; i < hints->option_count && i < MOST_ROWS; i++)
        front_put_format(text, "%s  %s\n", i ? "" : "They come from sizes that these would fix:\n",
                         hints->options[i]);
    if (hints->option_count > MOST_ROWS)
        front_put_format(text, "  and %zu more; --json lists them all\n", hints->option_count - MOST_ROWS);
}

graft_status front_describe_host(front_job *job, const graft_plan *plan, front_buffer *text) {
    front_shape_hints hints = {0};
    FRONT_TRY(front_find_shape_hints(job, plan, &hints));
    describe_left_out(job, plan, text);
    describe_dropped(job, plan, text);
    describe_hints(&hints, text);
    return GRAFT_OK;
}

/* The proof of the region with the largest share, by the steps at which its path is cut. */
static void describe_bound(front_job *job, const graft_plan *plan, bool several_backends,
                           front_buffer *text) {
    const graft_proof *proof = graft_plan_proof(plan, 0), *other;
    for (size_t i = 1; (other = graft_plan_proof(plan, i)); i++)
        proof = other->runs > proof->runs ? other : proof;
    if (graft_plan_lower_bound(plan) < 2 || !proof)
        return;
    front_put_format(text, "\nLower bound %zu%s", graft_plan_lower_bound(plan),
                     several_backends ? " in this order of priority" : "");
    if (graft_plan_proof(plan, 1))
        front_put_format(text, ", summed over functions and bodies; in %s",
                         proof->region.raw == graft_main_region().raw
                             ? "the main graph"
                             : front_printable(job, graft_region_name(job->graphs[0], proof->region)));
    if (proof->classes > proof->runs) {
        front_put_format(text, ": nodes fall into %zu classes by back end, device and when they run.\n",
                         proof->classes);
        return;
    }
    front_put_format(text, ": this path needs %zu segment%s.\n", proof->runs, front_plural(proof->runs));
    size_t shown = 0, at = 0;
    for (size_t skipped = 0; at < proof->path_length && shown < FRONT_MOST_STEPS; at++) {
        if (at && !proof->path[at].separates) {
            skipped++;
            continue;
        }
        front_describe_step(job, proof->path[at].node, skipped, "", text);
        skipped = 0;
        shown++;
    }
    if (at < proof->path_length)
        front_put_format(text, "  and %zu more nodes; --json lists them all\n", proof->path_length - at);
}

static void describe_suggestions(front_job *job, const graft_plan *plan, const front_explanation *e,
                                 front_buffer *text) {
    if (e->saved_by_simplify)
        front_put_format(text, "\n--simplify would save %zu segment%s, with the ops that the back end has.\n",
                         e->saved_by_simplify, front_plural(e->saved_by_simplify));
    if (e->suggestion_count)
        front_put(text, "\nWhat to implement next:\n");
    int width = OP_WIDTH;
    for (size_t i = 0; i < e->suggestion_count && i < MOST_SUGGESTIONS; i++)
        width = widen_for(width, e->suggestions[i].op);
    for (size_t i = 0; i < e->suggestion_count && i < MOST_SUGGESTIONS; i++) {
        const graft_suggestion *suggestion = &e->suggestions[i];
        long long saved = front_segments_saved(plan, suggestion);
        front_put_format(text, "  %-*s ", width, front_printable(job, suggestion->op));
        if (e->seconds && front_goes_by_savings(e->options))
            front_put_format(text, "%s %s", e->seconds[i] < 0 ? "costs" : "saves",
                             graft_duration_of(fabs(e->seconds[i])).text);
        else if (e->seconds)
            front_put_format(text, "takes %s off the host", graft_duration_of(e->seconds[i]).text);
        front_put_format(text, "%s%s %lld segment%s (%zu node%s)", e->seconds ? ", and " : "",
                         saved < 0 ? "adds" : "saves", llabs(saved), front_plural((size_t)llabs(saved)),
                         suggestion->node_count, front_plural(suggestion->node_count));
        if (e->options->backend_count > 1)
            front_put_format(text, " in %s",
                             front_printable(job, graft_str(front_backend_name(e, suggestion))));
        front_put_letter(text, '\n');
    }
    if (e->suggestion_count > MOST_SUGGESTIONS)
        front_put_format(text, "  and %zu more; --json lists them\n", e->suggestion_count - MOST_SUGGESTIONS);
    if (e->untried.count)
        front_put_format(text, "  %zu more op%s not tried, to keep this quick; --suggest %zu tries all\n",
                         e->untried.count, e->untried.count == 1 ? " was" : "s were",
                         e->untried.count + e->suggestion_count);
}

static void find_untried(front_job *job, const graft_plan *plan, front_explanation *e) {
    const graft_left_out *outside;
    front_tally *ops = &e->untried;
    for (size_t i = 0; (outside = graft_plan_left_out(plan, i)); i++)
        if (outside->reason == GRAFT_REASON_UNSUPPORTED || outside->reason == GRAFT_REASON_LIMIT)
            front_tally_add(job, ops, job->graphs[0], outside->node, NULL);
    front_tally_sort(ops);
    size_t kept = 0;
    for (size_t row = 0; row < ops->count; row++) {
        bool was_tried = false;
        for (size_t i = 0; i < e->suggestion_count; i++)
            was_tried |= graft_string_equal(e->suggestions[i].op, ops->rows[row].op);
        if (!was_tried)
            ops->rows[kept++] = ops->rows[row];
    }
    ops->count = kept;
}

static graft_status explain(front_job *job, const graft_plan *plan, front_explanation *e) {
    FRONT_TRY(front_ask_why(job, plan, &e->why));
    if (e->options->stages)
        return GRAFT_OK;
    FRONT_TRY(graft_plan_suggest_timed(plan, e->options, &job->storage, &e->suggestions, &e->seconds,
                                       &e->suggestion_count, &job->error));
    find_untried(job, plan, e);
    size_t count = graft_plan_segment_count(plan);
    if (count > 1 && !front_value(job, "simplify") && !front_goes_by_savings(e->options)) {
        size_t simplified = front_segments_if_simplified(job, e->options);
        e->saved_by_simplify = simplified < count ? count - simplified : 0;
    }
    return GRAFT_OK;
}

graft_status front_report_plan(front_job *job, const graft_plan *plan,
                               const graft_partition_options *options) {
    front_explanation e = {options};
    FRONT_TRY(front_find_shape_hints(job, plan, &e.hints));
    /* Writing a model does not wait for figures that nobody asked for. */
    bool even_unasked =
        (front_value(job, "json") || !front_applies_plan(job)) && !front_is_large(job->graphs[0]);
    FRONT_TRY(front_find_figures(job, plan, options, even_unasked, &e.figures));
    if (options->explain)
        FRONT_TRY(explain(job, plan, &e));
    if (front_wants_json(job))
        front_report_as_json(job, plan, &e);
    if (!front_wants_text(job))
        return front_check_memory(job);
    front_buffer *text = &job->text;
    describe_segments(job, plan, options, text);
    if (e.figures && (graft_plan_segment_count(plan) || front_goes_by_savings(options)))
        front_describe_figures(job, plan, options, e.figures, MOST_ROWS, text);
    front_put(text, front_lowered_as_text(job));
    describe_left_out(job, plan, text);
    describe_dropped(job, plan, text);
    describe_hints(&e.hints, text);
    if (!options->stages && !front_goes_by_savings(options))
        describe_bound(job, plan, options->backend_count > 1, text);
    describe_suggestions(job, plan, &e, text);
    if (e.why.names)
        front_describe_why(job, &e.why, text);
    if (!options->explain && !options->stages && !job->borrows)
        front_put(text, "\nWithout -o, or with --json, the report also says what to implement next.\n");
    return front_check_memory(job);
}
