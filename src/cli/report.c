/* A plan, for people and as JSON. */
#include "plan.h"

#include <stdlib.h>

enum { MOST_ROWS = 10, MOST_SUGGESTIONS = 5, MOST_STEPS = 9 };

typedef struct explanation {
    const graft_partition_options *options;
    const graft_suggestion *suggestions;
    size_t suggestion_count;
    graft_node_id asked[2]; /* By --why. */
    graft_why why;
} explanation;

static json_t *node_names(cli_job *job, const graft_node_id *nodes, size_t count) {
    json_t *names = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(names, cli_json_string(job, graft_node_label(job->graphs[0], nodes[i])));
    return names;
}

static json_t *port_names(cli_job *job, const graft_port *ports, size_t count) {
    json_t *names = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(
            names, cli_json_string(job, graft_port_label(job->graphs[0], ports[i], &job->storage)));
    return names;
}

/* Names are unique only within a region. */
static json_t *with_region(cli_job *job, json_t *entry, graft_region_id region) {
    if (region.raw != graft_main_region().raw)
        json_object_set_new(entry, "region", cli_json_string(job, graft_region_name(job->graphs[0], region)));
    return entry;
}

static size_t covered_nodes(const graft_plan *plan) {
    size_t inside = 0;
    for (size_t i = 0; i < graft_plan_segment_count(plan); i++)
        inside += graft_plan_segment(plan, i)->node_count;
    return inside;
}

static json_t *proofs_as_json(cli_job *job, const graft_plan *plan) {
    json_t *proofs = json_array();
    const graft_proof *proof;
    for (size_t i = 0; (proof = graft_plan_proof(plan, i)); i++) {
        json_t *path = json_array();
        for (size_t step = 0; step < proof->path_length; step++)
            json_array_append_new(
                path, cli_json_string(job, graft_node_label(job->graphs[0], proof->path[step].node)));
        json_t *entry = json_pack("{sI sI so}", "runs", (json_int_t)proof->runs, "classes",
                                  (json_int_t)proof->classes, "path", path);
        json_array_append_new(proofs, with_region(job, entry, proof->region));
    }
    return proofs;
}

static long long segments_saved(const graft_plan *plan, const graft_suggestion *suggestion) {
    return (long long)graft_plan_segment_count(plan) - (long long)suggestion->segment_count;
}

static const char *backend_name(const explanation *e, const graft_suggestion *suggestion) {
    const char *name = e->options->backends[suggestion->backend].name;
    return name ? name : "default";
}

static json_t *with_explanation(cli_job *job, const graft_plan *plan, const explanation *e, json_t *report) {
    json_t *next = json_array();
    for (size_t i = 0; i < e->suggestion_count; i++) {
        const graft_suggestion *suggestion = &e->suggestions[i];
        json_array_append_new(next, json_pack("{so so sI sI}", "op", cli_json_string(job, suggestion->op),
                                              "backend",
                                              cli_json_string(job, graft_str(backend_name(e, suggestion))),
                                              "nodes", (json_int_t)suggestion->node_count, "segments_saved",
                                              (json_int_t)segments_saved(plan, suggestion)));
    }
    json_object_set_new(report, "lower_bound_proof", proofs_as_json(job, plan));
    json_object_set_new(report, "implement_next", next);
    if (e->why.text)
        json_object_set_new(
            report, "why",
            json_pack("{so sb so so? so}", "nodes", node_names(job, e->asked, 2), "together", e->why.together,
                      "reason", cli_json_string(job, graft_str(e->why.text)), "obstacle",
                      e->why.obstacle.raw
                          ? cli_json_string(job, graft_node_label(job->graphs[0], e->why.obstacle))
                          : NULL,
                      "path", node_names(job, e->why.path, e->why.path_length)));
    return report;
}

static json_t *plan_as_json(cli_job *job, const graft_plan *plan) {
    const graft_graph *graph = job->graphs[0];
    json_t *segments = json_array(), *left_out = json_array();
    const graft_segment *segment;
    for (size_t i = 0; (segment = graft_plan_segment(plan, i)); i++) {
        json_t *entry = json_pack("{ss so so so so so}", "name", segment->name, "backend",
                                  cli_json_string(job, graft_str(segment->backend)), "nodes",
                                  node_names(job, segment->nodes, segment->node_count), "inputs",
                                  port_names(job, segment->inputs, segment->input_count), "outputs",
                                  port_names(job, segment->outputs, segment->output_count), "copies",
                                  node_names(job, segment->copies, segment->copy_count));
        json_array_append_new(segments, with_region(job, entry, segment->region));
    }
    const graft_left_out *outside;
    for (size_t i = 0; (outside = graft_plan_left_out(plan, i)); i++) {
        json_t *entry =
            json_pack("{so so so}", "node", cli_json_string(job, graft_node_label(graph, outside->node)),
                      "op", cli_json_string(job, graft_node_op(graph, outside->node)), "reason",
                      cli_json_string(job, graft_str(outside->text)));
        json_array_append_new(left_out, with_region(job, entry, graft_node_region(graph, outside->node)));
    }
    return json_pack("{sI sI so sI so}", "nodes",
                     (json_int_t)covered_nodes(plan) + (json_int_t)graft_plan_left_out_count(plan), "covered",
                     (json_int_t)covered_nodes(plan), "segments", segments, "lower_bound",
                     (json_int_t)graft_plan_lower_bound(plan), "left_out", left_out);
}

static void describe_segments(cli_job *job, const graft_plan *plan, bool several_backends, FILE *text) {
    size_t count = graft_plan_segment_count(plan), inside = covered_nodes(plan),
           bound = graft_plan_lower_bound(plan);
    size_t total = inside + graft_plan_left_out_count(plan);
    fprintf(text, "%s: %zu of %zu nodes in %zu segment%s", job->operands[0], inside, total, count,
            cli_plural(count));
    if (count != bound)
        fprintf(text, " (the lower bound for all eligible nodes is %zu)", bound);
    fputs(count && count == bound ? ", the fewest possible\n" : "\n", text);
    if (count)
        fprintf(text, "\n  %-20s %7s %7s %7s%s\n", "segment", "nodes", "inputs", "outputs",
                several_backends ? "  back end" : "");
    for (size_t i = 0; i < count && i < MOST_ROWS; i++) {
        const graft_segment *segment = graft_plan_segment(plan, i);
        fprintf(text, "  %-20s %7zu %7zu %7zu%s%s\n", segment->name, segment->node_count,
                segment->input_count, segment->output_count, several_backends ? "  " : "",
                several_backends ? cli_printable(job, graft_str(segment->backend)) : "");
    }
    if (count > MOST_ROWS)
        fprintf(text, "  and %zu more; --json lists them all\n", count - MOST_ROWS);
}

static void describe_left_out(cli_job *job, const graft_plan *plan, FILE *text) {
    cli_tally groups = {0};
    const graft_left_out *outside;
    for (size_t i = 0; (outside = graft_plan_left_out(plan, i)); i++)
        cli_tally_add(job, &groups, job->graphs[0], outside->node, outside->text);
    cli_tally_sort(&groups);
    if (groups.count)
        fputs("\nLeft out:\n", text);
    for (size_t i = 0; i < groups.count && i < MOST_ROWS; i++)
        fprintf(text, "  %7zu  %-20s %s\n", groups.rows[i].count, cli_printable(job, groups.rows[i].op),
                cli_printable(job, graft_str(groups.rows[i].word)));
    if (groups.count > MOST_ROWS)
        fprintf(text, "  and %zu more kinds; --json lists every node\n", groups.count - MOST_ROWS);
}

static const char *label_of(cli_job *job, graft_node_id node) {
    return cli_printable(job, graft_node_label(job->graphs[0], node));
}

static void describe_step(cli_job *job, graft_node_id node, size_t skipped, const char *note, FILE *text) {
    if (skipped)
        fprintf(text, "    (%zu more)\n", skipped);
    fprintf(text, "  %s (%s)%s\n", label_of(job, node),
            cli_printable(job, graft_node_op(job->graphs[0], node)), note);
}

/* The proof of the region with the largest share, by the steps at which its path is cut. */
static void describe_bound(cli_job *job, const graft_plan *plan, FILE *text) {
    const graft_proof *proof = graft_plan_proof(plan, 0), *other;
    for (size_t i = 1; (other = graft_plan_proof(plan, i)); i++)
        proof = other->runs > proof->runs ? other : proof;
    if (graft_plan_lower_bound(plan) < 2 || !proof)
        return;
    fprintf(text, "\nLower bound %zu", graft_plan_lower_bound(plan));
    if (graft_plan_proof(plan, 1))
        fprintf(text, ", summed over functions and bodies; in %s",
                proof->region.raw == graft_main_region().raw
                    ? "the main graph"
                    : cli_printable(job, graft_region_name(job->graphs[0], proof->region)));
    if (proof->classes > proof->runs) {
        fprintf(text, ": nodes fall into %zu classes by back end, device and when they run.\n",
                proof->classes);
        return;
    }
    fprintf(text, ": this path needs %zu segment%s.\n", proof->runs, cli_plural(proof->runs));
    size_t shown = 0, at = 0;
    for (size_t skipped = 0; at < proof->path_length && shown < MOST_STEPS; at++) {
        if (at && !proof->path[at].separates) {
            skipped++;
            continue;
        }
        describe_step(job, proof->path[at].node, skipped, "", text);
        skipped = 0;
        shown++;
    }
    if (at < proof->path_length)
        fprintf(text, "  and %zu more nodes; --json lists them all\n", proof->path_length - at);
}

static void describe_suggestions(cli_job *job, const graft_plan *plan, const explanation *e, FILE *text) {
    if (e->suggestion_count)
        fputs("\nWhat to implement next:\n", text);
    for (size_t i = 0; i < e->suggestion_count && i < MOST_SUGGESTIONS; i++) {
        const graft_suggestion *suggestion = &e->suggestions[i];
        long long saved = segments_saved(plan, suggestion);
        fprintf(text, "  %-20s %s %lld segment%s (%zu node%s)", cli_printable(job, suggestion->op),
                saved < 0 ? "adds" : "saves", llabs(saved), cli_plural((size_t)llabs(saved)),
                suggestion->node_count, cli_plural(suggestion->node_count));
        if (e->options->backend_count > 1)
            fprintf(text, " in %s", cli_printable(job, graft_str(backend_name(e, suggestion))));
        fputc('\n', text);
    }
    if (e->suggestion_count > MOST_SUGGESTIONS)
        fprintf(text, "  and %zu more; --json lists them\n", e->suggestion_count - MOST_SUGGESTIONS);
}

static void describe_why(cli_job *job, const explanation *e, FILE *text) {
    const graft_why *why = &e->why;
    fprintf(text, "\n%s and %s: ", label_of(job, e->asked[0]), label_of(job, e->asked[1]));
    if (why->obstacle.raw && !why->path_length)
        fprintf(text, "%s is left out: ", label_of(job, why->obstacle));
    fprintf(text, "%s\n", cli_printable(job, graft_str(why->text)));
    for (size_t at = 0, skipped = 0; at < why->path_length; at++) {
        bool is_obstacle = why->path[at].raw == why->obstacle.raw;
        if (is_obstacle || at < MOST_STEPS || at + 1 == why->path_length) {
            describe_step(job, why->path[at], skipped, is_obstacle ? "  <- cannot join" : "", text);
            skipped = 0;
        } else {
            skipped++;
        }
    }
}

/* The first with this label: the main graph's, or else a function's. */
static graft_status find_labelled(cli_job *job, graft_string label, graft_node_id *found) {
    const graft_graph *graph = job->graphs[0];
    graft_nearest nearest = graft_nearest_to(label);
    for (int suggesting = 0; suggesting < 2; suggesting++) {
        EACH_REGION (region, graph) {
            EACH_NODE (node, graph, region) {
                *found = node;
                if (graft_string_equal(graft_node_label(graph, node), label))
                    return GRAFT_OK;
                if (suggesting)
                    graft_nearest_offer(&nearest, graft_node_label(graph, node));
            }
        }
    }
    return graft_fail(&job->error, GRAFT_ERR_NOT_FOUND,
                      "--why: no node is named \"%s\"; did you mean \"%.*s\"?", label.data,
                      GRAFT_FMT(nearest.best));
}

static graft_status explain(cli_job *job, const graft_plan *plan, explanation *e) {
    size_t count;
    const graft_string *labels = cli_split(job, cli_value(job, "why"), &count);
    if (count) {
        CLI_TRY(find_labelled(job, labels[0], &e->asked[0]));
        CLI_TRY(find_labelled(job, labels[1], &e->asked[1]));
        CLI_TRY(graft_plan_why(plan, e->asked[0], e->asked[1], &job->storage, &e->why, &job->error));
    }
    return graft_plan_suggest(plan, e->options, &job->storage, &e->suggestions, &e->suggestion_count,
                              &job->error);
}

graft_status cli_report_plan(cli_job *job, const graft_plan *plan, const graft_partition_options *options,
                             cli_report *report) {
    explanation e = {options};
    if (options->explain)
        CLI_TRY(explain(job, plan, &e));
    if (cli_value(job, "json")) {
        report->json = with_explanation(job, plan, &e, plan_as_json(job, plan));
        return GRAFT_OK;
    }
    size_t size;
    FILE *text = open_memstream(&report->text, &size);
    if (!text)
        return graft_fail(&job->error, GRAFT_ERR_NO_MEMORY, "out of memory");
    describe_segments(job, plan, options->backend_count > 1, text);
    describe_left_out(job, plan, text);
    describe_bound(job, plan, text);
    describe_suggestions(job, plan, &e, text);
    if (e.why.text)
        describe_why(job, &e, text);
    if (!options->explain)
        fputs("\nWithout -o, or with --json, the report also says what to implement next.\n", text);
    fclose(text);
    return GRAFT_OK;
}

graft_status cli_finish_report(cli_job *job, cli_report report, graft_status status) {
    if (status == GRAFT_OK && report.text)
        fputs(report.text, stdout);
    else if (status == GRAFT_OK)
        status = cli_print_json(job, json_incref(report.json));
    json_decref(report.json);
    free(report.text);
    return status;
}
