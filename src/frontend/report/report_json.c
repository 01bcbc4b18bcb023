/* A plan as JSON. */
#include "../text/json_writer.h"
#include "report.h"

static void write_nodes(front_json_writer *out, const char *key, const graft_node_id *nodes, size_t count) {
    front_json_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        front_json_text(out, NULL, graft_node_label(out->job->graphs[0], nodes[i]));
    front_json_close(out, ']');
}

static void write_ports(front_json_writer *out, const char *key, const graft_port *ports, size_t count) {
    front_json_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        front_json_text(out, NULL, graft_port_label(out->job->graphs[0], ports[i], &out->job->storage));
    front_json_close(out, ']');
}

static void write_inputs(front_json_writer *out, const graft_segment *segment, bool weights) {
    front_json_open(out, weights ? "weights" : "inputs", '[');
    for (size_t i = 0; i < segment->input_count; i++)
        if (front_is_weight(out->job, segment->inputs[i]) == weights)
            front_json_text(out, NULL,
                            graft_port_label(out->job->graphs[0], segment->inputs[i], &out->job->storage));
    front_json_close(out, ']');
}

/* Names are unique only within a region. */
static void close_with_region(front_json_writer *out, graft_region_id region) {
    if (region.raw != graft_main_region().raw)
        front_json_text(out, "region", graft_region_name(out->job->graphs[0], region));
    front_json_close(out, '}');
}

static void write_segments(front_json_writer *out, const graft_plan *plan, const graft_figures *figures) {
    const graft_segment *segment;
    front_json_open(out, "segments", '[');
    for (size_t i = 0; (segment = graft_plan_segment(plan, i)); i++) {
        front_json_open(out, NULL, '{');
        front_json_text(out, "name", graft_str(segment->name));
        front_json_text(out, "backend", graft_str(segment->backend));
        write_nodes(out, "nodes", segment->nodes, segment->node_count);
        write_inputs(out, segment, false);
        write_inputs(out, segment, true);
        write_ports(out, "outputs", segment->outputs, segment->output_count);
        write_nodes(out, "copies", segment->copies, segment->copy_count);
        if (figures) {
            front_json_value(out, "cost", front_json_segment_figures(figures->segments[i]));
            front_json_value(out, "takes",
                             front_json_boundary(out->job, segment->inputs, segment->input_count));
            front_json_value(out, "gives",
                             front_json_boundary(out->job, segment->outputs, segment->output_count));
        }
        close_with_region(out, segment->region);
    }
    front_json_close(out, ']');
}

static void write_left_out(front_json_writer *out, const graft_plan *plan) {
    const graft_graph *graph = out->job->graphs[0];
    const graft_left_out *outside;
    front_json_open(out, "left_out", '[');
    for (size_t i = 0; (outside = graft_plan_left_out(plan, i)); i++) {
        front_json_open(out, NULL, '{');
        front_json_text(out, "node", graft_node_label(graph, outside->node));
        front_json_text(out, "op", graft_node_op(graph, outside->node));
        front_json_text(out, "reason", graft_str(outside->text));
        close_with_region(out, graft_node_region(graph, outside->node));
    }
    front_json_close(out, ']');
}

static void write_proofs(front_json_writer *out, const graft_plan *plan) {
    const graft_proof *proof;
    front_json_open(out, "lower_bound_proof", '[');
    for (size_t i = 0; (proof = graft_plan_proof(plan, i)); i++) {
        front_json_open(out, NULL, '{');
        front_json_number(out, "runs", (long long)proof->runs);
        front_json_number(out, "classes", (long long)proof->classes);
        front_json_open(out, "path", '[');
        for (size_t step = 0; step < proof->path_length; step++)
            front_json_text(out, NULL, graft_node_label(out->job->graphs[0], proof->path[step].node));
        front_json_close(out, ']');
        close_with_region(out, proof->region);
    }
    front_json_close(out, ']');
}

static void write_suggestions(front_json_writer *out, const graft_plan *plan, const front_explanation *e) {
    front_json_open(out, "implement_next", '[');
    for (size_t i = 0; i < e->suggestion_count; i++) {
        const graft_suggestion *suggestion = &e->suggestions[i];
        front_json_open(out, NULL, '{');
        front_json_text(out, "op", suggestion->op);
        front_json_text(out, "backend", graft_str(front_backend_name(e, suggestion)));
        front_json_number(out, "nodes", (long long)suggestion->node_count);
        front_json_number(out, "segments_saved", front_segments_saved(plan, suggestion));
        if (e->seconds)
            front_json_value(out, front_goes_by_savings(e->options) ? "seconds_saved" : "host_seconds",
                             json_real(e->seconds[i]));
        front_json_close(out, '}');
    }
    front_json_close(out, ']');
    front_json_open(out, "not_tried", '[');
    for (size_t i = 0; i < e->untried.count; i++) {
        front_json_open(out, NULL, '{');
        front_json_text(out, "op", e->untried.rows[i].op);
        front_json_number(out, "nodes", (long long)e->untried.rows[i].count);
        front_json_close(out, '}');
    }
    front_json_close(out, ']');
}

static void write_hints(front_json_writer *out, const front_shape_hints *hints) {
    front_json_open(out, "unknown_shapes", '{');
    front_json_number(out, "nodes", (long long)hints->node_count);
    front_json_open(out, "try", '[');
    for (size_t i = 0; i < hints->option_count; i++)
        front_json_text(out, NULL, graft_str(hints->options[i]));
    front_json_close(out, ']');
    front_json_close(out, '}');
}

void front_report_as_json(front_job *job, const graft_plan *plan, const front_explanation *e) {
    front_json_writer out = {job};
    long long covered = (long long)front_covered_nodes(plan);
    front_json_open(&out, NULL, '{');
    front_json_number(&out, "nodes", covered + (long long)graft_plan_left_out_count(plan));
    front_json_number(&out, "covered", covered);
    write_segments(&out, plan, e->figures);
    if (e->figures)
        front_json_value(&out, "cost", front_json_figures(e->figures));
    front_json_number(&out, "lower_bound", (long long)graft_plan_lower_bound(plan));
    write_left_out(&out, plan);
    write_proofs(&out, plan);
    write_suggestions(&out, plan, e);
    if (front_value(job, "simplify"))
        front_json_value(&out, "lowered", front_lowered_as_json(job));
    if (e->saved_by_simplify)
        front_json_number(&out, "segments_saved_by_simplify", (long long)e->saved_by_simplify);
    if (e->hints.node_count)
        write_hints(&out, &e->hints);
    if (e->why.names)
        front_json_value(&out, "why", front_why_as_json(job, &e->why));
    front_json_close(&out, '}');
}
