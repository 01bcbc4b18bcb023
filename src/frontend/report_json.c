/* A plan as JSON. */
#include "json_writer.h"
#include "report.h"

static void write_nodes(cli_json_writer *out, const char *key, const graft_node_id *nodes, size_t count) {
    cli_json_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        cli_json_text(out, NULL, graft_node_label(out->job->graphs[0], nodes[i]));
    cli_json_close(out, ']');
}

static void write_ports(cli_json_writer *out, const char *key, const graft_port *ports, size_t count) {
    cli_json_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        cli_json_text(out, NULL, graft_port_label(out->job->graphs[0], ports[i], &out->job->storage));
    cli_json_close(out, ']');
}

/* Names are unique only within a region. */
static void close_with_region(cli_json_writer *out, graft_region_id region) {
    if (region.raw != graft_main_region().raw)
        cli_json_text(out, "region", graft_region_name(out->job->graphs[0], region));
    cli_json_close(out, '}');
}

static void write_segments(cli_json_writer *out, const graft_plan *plan, const graft_figures *figures) {
    const graft_segment *segment;
    cli_json_open(out, "segments", '[');
    for (size_t i = 0; (segment = graft_plan_segment(plan, i)); i++) {
        cli_json_open(out, NULL, '{');
        cli_json_text(out, "name", graft_str(segment->name));
        cli_json_text(out, "backend", graft_str(segment->backend));
        write_nodes(out, "nodes", segment->nodes, segment->node_count);
        write_ports(out, "inputs", segment->inputs, segment->input_count);
        write_ports(out, "outputs", segment->outputs, segment->output_count);
        write_nodes(out, "copies", segment->copies, segment->copy_count);
        if (figures) {
            cli_json_value(out, "cost", cli_json_segment_figures(figures->segments[i]));
            cli_json_value(out, "takes", cli_json_boundary(out->job, segment->inputs, segment->input_count));
            cli_json_value(out, "gives",
                           cli_json_boundary(out->job, segment->outputs, segment->output_count));
        }
        close_with_region(out, segment->region);
    }
    cli_json_close(out, ']');
}

static void write_left_out(cli_json_writer *out, const graft_plan *plan) {
    const graft_graph *graph = out->job->graphs[0];
    const graft_left_out *outside;
    cli_json_open(out, "left_out", '[');
    for (size_t i = 0; (outside = graft_plan_left_out(plan, i)); i++) {
        cli_json_open(out, NULL, '{');
        cli_json_text(out, "node", graft_node_label(graph, outside->node));
        cli_json_text(out, "op", graft_node_op(graph, outside->node));
        cli_json_text(out, "reason", graft_str(outside->text));
        close_with_region(out, graft_node_region(graph, outside->node));
    }
    cli_json_close(out, ']');
}

static void write_proofs(cli_json_writer *out, const graft_plan *plan) {
    const graft_proof *proof;
    cli_json_open(out, "lower_bound_proof", '[');
    for (size_t i = 0; (proof = graft_plan_proof(plan, i)); i++) {
        cli_json_open(out, NULL, '{');
        cli_json_number(out, "runs", (long long)proof->runs);
        cli_json_number(out, "classes", (long long)proof->classes);
        cli_json_open(out, "path", '[');
        for (size_t step = 0; step < proof->path_length; step++)
            cli_json_text(out, NULL, graft_node_label(out->job->graphs[0], proof->path[step].node));
        cli_json_close(out, ']');
        close_with_region(out, proof->region);
    }
    cli_json_close(out, ']');
}

static void write_suggestions(cli_json_writer *out, const graft_plan *plan, const cli_explanation *e) {
    cli_json_open(out, "implement_next", '[');
    for (size_t i = 0; i < e->suggestion_count; i++) {
        const graft_suggestion *suggestion = &e->suggestions[i];
        cli_json_open(out, NULL, '{');
        cli_json_text(out, "op", suggestion->op);
        cli_json_text(out, "backend", graft_str(cli_backend_name(e, suggestion)));
        cli_json_number(out, "nodes", (long long)suggestion->node_count);
        cli_json_number(out, "segments_saved", cli_segments_saved(plan, suggestion));
        if (e->seconds)
            cli_json_value(out, cli_goes_by_savings(e->options) ? "seconds_saved" : "host_seconds",
                           json_real(e->seconds[i]));
        cli_json_close(out, '}');
    }
    cli_json_close(out, ']');
    cli_json_open(out, "not_tried", '[');
    for (size_t i = 0; i < e->untried.count; i++) {
        cli_json_open(out, NULL, '{');
        cli_json_text(out, "op", e->untried.rows[i].op);
        cli_json_number(out, "nodes", (long long)e->untried.rows[i].count);
        cli_json_close(out, '}');
    }
    cli_json_close(out, ']');
}

static void write_hints(cli_json_writer *out, const cli_shape_hints *hints) {
    cli_json_open(out, "unknown_shapes", '{');
    cli_json_number(out, "nodes", (long long)hints->node_count);
    cli_json_open(out, "try", '[');
    for (size_t i = 0; i < hints->option_count; i++)
        cli_json_text(out, NULL, graft_str(hints->options[i]));
    cli_json_close(out, ']');
    cli_json_close(out, '}');
}

bool cli_report_as_json(cli_job *job, const graft_plan *plan, const cli_explanation *e, cli_report *report) {
    cli_json_writer out = {job};
    long long covered = (long long)cli_covered_nodes(plan);
    cli_json_open(&out, NULL, '{');
    cli_json_number(&out, "nodes", covered + (long long)graft_plan_left_out_count(plan));
    cli_json_number(&out, "covered", covered);
    write_segments(&out, plan, e->figures);
    if (e->figures)
        cli_json_value(&out, "cost", cli_json_figures(e->figures));
    cli_json_number(&out, "lower_bound", (long long)graft_plan_lower_bound(plan));
    write_left_out(&out, plan);
    write_proofs(&out, plan);
    write_suggestions(&out, plan, e);
    if (cli_value(job, "simplify"))
        cli_json_value(&out, "lowered", cli_lowered_as_json(job));
    if (e->saved_by_simplify)
        cli_json_number(&out, "segments_saved_by_simplify", (long long)e->saved_by_simplify);
    if (e->hints.node_count)
        write_hints(&out, &e->hints);
    if (e->why.names)
        cli_json_value(&out, "why", cli_why_as_json(job, &e->why));
    cli_json_close(&out, '}');
    *report = out.buffer;
    return !out.buffer.failed;
}
