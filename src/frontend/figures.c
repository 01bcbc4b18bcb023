/* A plan's figures, for people and as JSON. */
#include "costs.h"
#include "shapes.h"

enum { MOST_TENSORS = 3 };

graft_status cli_find_figures(cli_job *job, const graft_plan *plan, const graft_partition_options *options,
                              bool welcome, const graft_figures **figures) {
    bool is_asked = options->backends[0].cost || options->time_count || options->link > 0 ||
                    options->stages || options->max_activation_bytes;
    *figures = NULL;
    graft_status status = is_asked || welcome
                              ? graft_plan_figures(plan, options, &job->storage, figures, &job->error)
                              : GRAFT_OK;
    return is_asked || status == GRAFT_ERR_NO_MEMORY || status == GRAFT_ERR_CANCELLED ? status : GRAFT_OK;
}

bool cli_is_weight(cli_job *job, graft_port port) {
    graft_tensor value;
    return graft_port_constant(job->graphs[0], port, &job->storage, &value, NULL) == GRAFT_OK;
}

/* Three digits, in the largest unit that leaves a whole part. */
static const char *scaled(cli_job *job, double amount, double step, const char *const *units) {
    for (; amount >= 999.5 && units[1]; units++)
        amount /= step;
    return cli_format(job, amount >= 999.5 ? "%.0f %s" : "%.3g %s", amount, *units);
}

const char *cli_duration(cli_job *job, double seconds) {
    static const char *const units[] = {"us", "ms", "s", NULL};
    return scaled(job, seconds * 1e6, 1000, units);
}

static const char *size_text(cli_job *job, uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    return scaled(job, (double)bytes, 1024, units);
}

static const char *source_of(const graft_figures *figures) {
    return !figures->measured_count ? "estimated" : figures->estimated_count ? "partly measured" : "measured";
}

static void describe_tensors(cli_job *job, const char *verb, const graft_port *ports, size_t count,
                             cli_buffer *text) {
    size_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        graft_inferred tensor;
        if (cli_is_weight(job, ports[i]) || seen++ >= MOST_TENSORS ||
            !cli_try_to_infer(job, ports[i], &tensor))
            continue;
        cli_put_format(text, "    %-5s %s: %s%s\n", seen == 1 ? verb : "",
                       cli_printable(job, graft_port_label(job->graphs[0], ports[i], &job->storage)),
                       graft_type_name(tensor.type), cli_shape_text(job, &tensor, false));
    }
    if (seen > MOST_TENSORS)
        cli_put_format(text, "          and %zu more; --json lists them all\n", seen - MOST_TENSORS);
}

static void describe_whole(cli_job *job, const graft_plan *plan, const graft_partition_options *options,
                           const graft_figures *figures, cli_buffer *text) {
    double slowest = 0;
    for (size_t i = 0; i < graft_plan_segment_count(plan); i++)
        slowest = figures->segments[i]->seconds > slowest ? figures->segments[i]->seconds : slowest;
    cli_put_format(text, "\nThe host alone takes %s", cli_duration(job, figures->host_seconds));
    if (options->stages)
        cli_put_format(text, ", and the slowest stage %s", cli_duration(job, slowest));
    else if (cli_goes_by_savings(options))
        cli_put_format(text, ", and this plan %s", cli_duration(job, figures->seconds));
    if (!figures->measured_count)
        cli_put(text, ".\nTimes are estimated from the shapes; --times FILE gives measured ones.\n");
    else if (figures->estimated_count)
        cli_put_format(text, ".\nNodes' times on the host are measured for %zu and estimated for %zu.\n",
                       figures->measured_count, figures->estimated_count);
    else
        cli_put(text, ".\nNodes' times on the host are measured.\n");
    if (figures->measured_count)
        cli_put_format(text, "Those of transfers%s are estimated.\n",
                       options->backends[0].cost ? " and of back ends" : "");
    if (figures->unsized_count)
        cli_put_format(text, "Only a run tells the sizes at %zu node%s, so these figures are rough.\n",
                       figures->unsized_count, cli_plural(figures->unsized_count));
}

void cli_describe_figures(cli_job *job, const graft_plan *plan, const graft_partition_options *options,
                          const graft_figures *figures, size_t rows, cli_buffer *text) {
    static const char row[] = "  %-20s %6s %10s %10s %11s %10s %10s\n";
    /* Nothing is known of a back end with no cost, unless it is a stage on a machine like the host. */
    bool has_time = options->backends[0].cost || options->stages || options->time_count || options->link > 0;
    const graft_segment *segment;
    if (graft_plan_segment_count(plan))
        cli_put_format(text, "\n%s",
                       cli_format(job, row, "segment", "work", has_time ? "time" : "host time", "weights",
                                  "activations", "in", "out"));
    for (size_t i = 0; i < rows && (segment = graft_plan_segment(plan, i)); i++) {
        const graft_segment_figures *own = figures->segments[i];
        cli_put_format(text, row, segment->name, cli_format(job, "%.1f%%", 100 * own->share),
                       cli_duration(job, has_time ? own->seconds : own->host_seconds),
                       size_text(job, own->weight_bytes), size_text(job, own->peak_activation_bytes),
                       size_text(job, own->input_bytes), size_text(job, own->output_bytes));
        describe_tensors(job, "takes", segment->inputs, segment->input_count, text);
        describe_tensors(job, "gives", segment->outputs, segment->output_count, text);
    }
    describe_whole(job, plan, options, figures, text);
}

json_t *cli_json_figures(const graft_figures *figures) {
    return json_pack(
        "{ss sf sf sI sI sI}", "times", source_of(figures), "host_seconds", figures->host_seconds, "seconds",
        figures->seconds, "measured_nodes", (json_int_t)figures->measured_count, "estimated_nodes",
        (json_int_t)figures->estimated_count, "unsized_nodes", (json_int_t)figures->unsized_count);
}

json_t *cli_json_segment_figures(const graft_segment_figures *figures) {
    return json_pack("{sf sf sf sf sf sf sI sI sI sI}", "share", figures->share, "operations",
                     figures->operations, "seconds", figures->seconds, "compute_seconds",
                     figures->compute_seconds, "transfer_seconds", figures->transfer_seconds, "host_seconds",
                     figures->host_seconds, "weight_bytes", (json_int_t)figures->weight_bytes,
                     "peak_activation_bytes", (json_int_t)figures->peak_activation_bytes, "input_bytes",
                     (json_int_t)figures->input_bytes, "output_bytes", (json_int_t)figures->output_bytes);
}

json_t *cli_json_boundary(cli_job *job, const graft_port *ports, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        graft_inferred inferred;
        if (cli_is_weight(job, ports[i]) || !cli_try_to_infer(job, ports[i], &inferred))
            continue;
        json_t *tensor = json_pack(
            "{so}", "name", cli_json_string(job, graft_port_label(job->graphs[0], ports[i], &job->storage)));
        json_object_update_new(tensor, cli_json_tensor(job, &inferred, false));
        json_array_append_new(list, tensor);
    }
    return list;
}
