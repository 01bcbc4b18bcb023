/* A plan's figures, for people and as JSON. */
#include "figures.h"
#include "shapes.h"

/* Figures that nobody asked for list the tensors of only a few segments. */
enum { MOST_TENSORS = 4, FEW_SEGMENTS = 3 };

bool front_asks_for_figures(const graft_partition_options *options) {
    return options->backends[0].cost || options->time_count || options->link > 0 || options->stages ||
           options->max_activation_bytes;
}

graft_status front_find_figures(front_job *job, const graft_plan *plan,
                                const graft_partition_options *options, bool even_unasked,
                                const graft_figures **figures) {
    bool is_asked = front_asks_for_figures(options);
    *figures = NULL;
    graft_status status = is_asked || even_unasked
                              ? graft_plan_figures(plan, options, &job->storage, figures, &job->error)
                              : GRAFT_OK;
    return is_asked || status == GRAFT_ERR_NO_MEMORY || status == GRAFT_ERR_CANCELLED ? status : GRAFT_OK;
}

bool front_is_weight(front_job *job, graft_port port) {
    graft_tensor value;
    return graft_port_constant(job->graphs[0], port, &job->storage, &value, NULL) == GRAFT_OK;
}

size_t front_count_activations(front_job *job, const graft_segment *segment) {
    size_t count = 0;
    for (size_t i = 0; i < segment->input_count; i++)
        count += !front_is_weight(job, segment->inputs[i]);
    return count;
}

static const char *source_of(const graft_figures *figures) {
    return !figures->measured_count ? "estimated" : figures->estimated_count ? "partly measured" : "measured";
}

/* Whether the model itself takes or gives it. */
static bool is_models_own(const graft_graph *graph, graft_port port) {
    graft_node_id results = graft_region_results(graph, graft_main_region());
    for (graft_reader r = graft_first_reader(graph, port); r.node.raw; r = graft_next_reader(graph, r))
        if (r.node.raw == results.raw)
            return true;
    return !graft_node_input_count(graph, port.node);
}

/* What the cut made comes first, since a language model has dozens of inputs and outputs of its own. */
static void describe_tensors(front_job *job, const char *name, const char *verb, const graft_port *ports,
                             size_t count, front_buffer *text) {
    size_t seen = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        graft_port port = ports[i % count];
        graft_inferred tensor;
        if (front_is_weight(job, port) || is_models_own(job->graphs[0], port) != (i >= count) ||
            seen++ >= MOST_TENSORS || !front_try_to_infer(job, port, &tensor))
            continue;
        front_put_format(text, "  %-20s %-5s %s: %s%s\n", seen == 1 ? name : "", seen == 1 ? verb : "",
                         front_printable(job, graft_port_label(job->graphs[0], port, &job->storage)),
                         graft_type_name(tensor.type), front_shape_text(job, &tensor, false));
    }
    if (seen > MOST_TENSORS)
        front_put_format(text, "  %-26s and %zu more\n", "", seen - MOST_TENSORS);
}

void front_describe_whole(const graft_plan *plan, const graft_partition_options *options,
                          const graft_figures *figures, front_buffer *text) {
    double slowest = 0, left = figures->host_seconds;
    size_t idle = 0;
    for (size_t i = 0; i < graft_plan_segment_count(plan); i++) {
        slowest = figures->segments[i]->seconds > slowest ? figures->segments[i]->seconds : slowest;
        left -= figures->segments[i]->host_seconds;
    }
    for (size_t i = 0; options->stages && i < graft_plan_segment_count(plan); i++)
        idle += figures->segments[i]->seconds < slowest / 100;
    front_put_format(text, "\nThe host alone takes %s", graft_duration_of(figures->host_seconds).text);
    if (options->stages)
        front_put_format(text, ", and the slowest stage %s", graft_duration_of(slowest).text);
    else if (front_goes_by_savings(options))
        front_put_format(text, ", and this plan %s", graft_duration_of(figures->seconds).text);
    if (options->stages && left > slowest / 100)
        front_put_format(text, ".\nThe nodes that stay on the host take %s besides",
                         graft_duration_of(left).text);
    if (idle)
        front_put_format(text, ".\n%zu stage%s next to nothing to do, so fewer stages may do as well", idle,
                         idle == 1 ? " has" : "s have");
    if (!figures->measured_count)
        front_put(text, ".\nTimes are estimated from the shapes; --times FILE gives measured ones.\n");
    else if (figures->estimated_count)
        front_put_format(text, ".\nNodes' times on the host are measured for %zu and estimated for %zu.\n",
                         figures->measured_count, figures->estimated_count);
    else
        front_put(text, ".\nNodes' times on the host are measured.\n");
    if (figures->measured_count)
        front_put_format(text, "Those of transfers%s are estimated.\n",
                         options->backends[0].cost ? " and of back ends" : "");
    if (figures->unsized_count)
        front_put_format(text, "Only a run tells the sizes at %zu node%s, so these figures are rough.\n",
                         figures->unsized_count, front_plural(figures->unsized_count));
}

void front_describe_figures(front_job *job, const graft_plan *plan, const graft_partition_options *options,
                            const graft_figures *figures, size_t rows, front_buffer *text) {
    static const char row[] = "  %-20s %6s %10s %10s %11s %10s %10s\n";
    /* Nothing is known of a back end with no cost, unless it is a stage on a machine like the host. */
    bool has_time = options->backends[0].cost || options->stages || options->time_count || options->link > 0;
    const graft_segment *segment;
    if (graft_plan_segment_count(plan))
        front_put_format(text, "\n%s",
                         front_format(job, row, "segment", "work", has_time ? "time" : "host time", "weights",
                                      "activations", "in", "out"));
    for (size_t i = 0; i < rows && (segment = graft_plan_segment(plan, i)); i++) {
        const graft_segment_figures *own = figures->segments[i];
        front_put_format(text, row, segment->name, front_format(job, "%.1f%%", 100 * own->share),
                         graft_duration_of(has_time ? own->seconds : own->host_seconds).text,
                         front_bytes_text(job, own->weight_bytes),
                         front_bytes_text(job, own->peak_activation_bytes),
                         front_bytes_text(job, own->input_bytes), front_bytes_text(job, own->output_bytes));
    }
    front_describe_whole(plan, options, figures, text);
    if (!graft_plan_segment_count(plan) ||
        (!front_asks_for_figures(options) && graft_plan_segment_count(plan) > FEW_SEGMENTS))
        return;
    front_put(text, "\nTensors at the boundaries (--json lists them all):\n");
    for (size_t i = 0; i < rows && (segment = graft_plan_segment(plan, i)); i++) {
        bool takes = front_count_activations(job, segment);
        describe_tensors(job, segment->name, "takes", segment->inputs, segment->input_count, text);
        describe_tensors(job, takes ? "" : segment->name, "gives", segment->outputs, segment->output_count,
                         text);
    }
}

json_t *front_json_figures(const graft_figures *figures) {
    return json_pack(
        "{ss sf sf sI sI sI}", "times", source_of(figures), "host_seconds", figures->host_seconds, "seconds",
        figures->seconds, "measured_nodes", (json_int_t)figures->measured_count, "estimated_nodes",
        (json_int_t)figures->estimated_count, "unsized_nodes", (json_int_t)figures->unsized_count);
}

json_t *front_json_segment_figures(const graft_segment_figures *figures) {
    return json_pack("{sf sf sf sf sf sf sI sI sI sI}", "share", figures->share, "operations",
                     figures->operations, "seconds", figures->seconds, "compute_seconds",
                     figures->compute_seconds, "transfer_seconds", figures->transfer_seconds, "host_seconds",
                     figures->host_seconds, "weight_bytes", (json_int_t)figures->weight_bytes,
                     "peak_activation_bytes", (json_int_t)figures->peak_activation_bytes, "input_bytes",
                     (json_int_t)figures->input_bytes, "output_bytes", (json_int_t)figures->output_bytes);
}

json_t *front_json_boundary(front_job *job, const graft_port *ports, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        graft_inferred inferred;
        if (front_is_weight(job, ports[i]) || !front_try_to_infer(job, ports[i], &inferred))
            continue;
        json_t *tensor =
            json_pack("{so}", "name",
                      front_json_string(job, graft_port_label(job->graphs[0], ports[i], &job->storage)));
        front_merge(job, tensor, front_json_tensor(job, &inferred, false));
        front_append(job, list, tensor);
    }
    return list;
}
