/* --times: a profile that ONNX Runtime wrote, or {"version": 1, "nodes": {NAME: SECONDS}}. */
#include "../job.h"

#include <stdlib.h>

enum { FILE_VERSION = 1 };

const graft_option front_times_options[] = {
    {"times", "FILE", "measured times of the nodes: an ONNX Runtime profile, or see docs/cost.md"}, {0}};

typedef struct reader {
    front_job *job;
    const char *path;
    json_t *labels;  /* Of the model's nodes, as keys. */
    json_t *unnamed; /* The labels of nodes with no name, by what a profile calls them. */
    json_t *times;   /* Seconds, by label. */
    size_t numbered; /* How many of the main graph's nodes a profile gives a number. */
} reader;

#define REFUSE(r, format, ...)                                                                               \
    graft_fail(&(r)->job->error, GRAFT_ERR_INVALID, "%s: " format, (r)->path, __VA_ARGS__)

static json_t *labels_of(front_job *job) {
    const graft_graph *graph = job->graphs[0];
    json_t *labels = json_object();
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region)
            front_set_named(job, labels, graft_node_label(graph, node), json_true());
    return labels;
}

static graft_status refuse_name(const reader *r, const char *name, const char *advice) {
    graft_nearest nearest = graft_nearest_to(graft_str(name));
    for (void *entry = json_object_iter(r->labels); entry; entry = json_object_iter_next(r->labels, entry))
        graft_nearest_offer(&nearest, graft_str(json_object_iter_key(entry)));
    if (!*advice && nearest.best.size && nearest.distance < nearest.wanted.size)
        advice = front_format(r->job, "; did you mean \"%s\"?", front_printable(r->job, nearest.best));
    return REFUSE(r, "it has a time for \"%s\", but the model has no node of that name%s",
                  front_printable(r->job, nearest.wanted), advice);
}

static graft_status check_time(const reader *r, const char *name, const json_t *time) {
    return json_is_number(time) && json_number_value(time) >= 0
               ? GRAFT_OK
               : REFUSE(r, "the time of \"%s\" is %s", front_printable(r->job, graft_str(name)),
                        json_is_number(time) ? "negative" : "not a number");
}

static graft_status read_simple(reader *r, json_t *root) {
    json_t *version = json_object_get(root, "version"), *nodes = json_object_get(root, "nodes"), *time;
    const char *name;
    if (version && json_number_value(version) != FILE_VERSION)
        return REFUSE(r, "version: this graft reads version %d, given as a number", FILE_VERSION);
    if (!json_is_object(nodes))
        return REFUSE(r, "expected an ONNX Runtime profile, or %s",
                      "{\"version\": 1, \"nodes\": {\"NAME\": SECONDS}}");
    json_object_foreach(root, name, time) {
        if (time != nodes && time != version)
            return REFUSE(r, "unknown key \"%s\"; expected \"version\" and \"nodes\"",
                          front_printable(r->job, graft_str(name)));
    }
    json_object_foreach(nodes, name, time) {
        FRONT_TRY(check_time(r, name, time));
        if (!json_object_get(r->labels, name))
            return refuse_name(r, name, "");
    }
    front_merge(r->job, r->times, json_incref(nodes));
    return GRAFT_OK;
}

/* A profile calls a node with no name by its op and its place among those that are no constants. */
static void number_nodes(reader *r) {
    const graft_graph *graph = r->job->graphs[0];
    EACH_NODE (node, graph, graft_main_region()) {
        graft_string op = graft_node_op(graph, node), label = graft_node_label(graph, node);
        if (graft_node_traits(graph, node) & GRAFT_TRAIT_IMPLICIT ||
            graft_string_equal(op, graft_str("Constant")))
            continue;
        const char *whole = front_format(r->job, "%.*s_%zu", GRAFT_FMT(op), r->numbered++),
                   *dot = strrchr(whole, '.');
        if (!graft_node_name(graph, node).size)
            front_set(r->job, r->unnamed, dot ? dot + 1 : whole, front_json_string(r->job, label));
    }
}

/* Even with no optimisation, the runtime casts float16, copies dequantize nodes, expands functions, and runs
 * bodies, whose nodes it numbers apart. The model's own node then keeps its estimate, or has a time that
 * includes theirs. */
static bool is_runtimes_own(const reader *r, const char *name, const json_t *arguments) {
    const char *op = json_string_value(json_object_get(arguments, "op_name")),
               *index = json_string_value(json_object_get(arguments, "node_index"));
    if (strstr(name, "_inlfunc_") || strstr(name, "InsertedPrecisionFreeCast_") ||
        strstr(name, "/duplicated"))
        return true;
    return op && index && !strcmp(name, front_format(r->job, "%s_%s", op, index)) &&
           (strtoull(index, NULL, 10) >= r->numbered ||
            graft_region_next(r->job->graphs[0], graft_main_region()).raw);
}

static graft_status read_event(reader *r, const json_t *event) {
    static const char suffix[] = "_kernel_time";
    const json_t *title = json_object_get(event, "name");
    size_t size = json_string_length(title) - strlen(suffix);
    if (json_string_length(title) < sizeof suffix || strcmp(json_string_value(title) + size, suffix) != 0)
        return GRAFT_OK;
    const char *name = front_format(r->job, "%.*s", (int)size, json_string_value(title));
    FRONT_TRY(check_time(r, name, json_object_get(event, "dur")));
    if (json_object_get(r->unnamed, name))
        name = json_string_value(json_object_get(r->unnamed, name));
    else if (is_runtimes_own(r, name, json_object_get(event, "args")) && !json_object_get(r->labels, name))
        return GRAFT_OK;
    else if (!json_object_get(r->labels, name))
        return refuse_name(r, name, "; profile this model with graph_optimization_level = ORT_DISABLE_ALL");
    /* The fastest run counts. The first is slow, and on a busy machine so are most runs of a long node. */
    const json_t *fastest = json_object_get(r->times, name);
    double seconds = json_number_value(json_object_get(event, "dur")) / 1e6;
    if (!fastest || seconds < json_number_value(fastest))
        front_set(r->job, r->times, name, json_real(seconds));
    return GRAFT_OK;
}

static graft_status read_times(reader *r, json_t *root, graft_partition_options *options) {
    const char *name;
    json_t *time;
    if (json_is_array(root))
        number_nodes(r);
    else
        FRONT_TRY(read_simple(r, root));
    for (size_t i = 0; i < json_array_size(root); i++)
        FRONT_TRY(read_event(r, json_array_get(root, i)));
    if (!json_object_size(r->times))
        return REFUSE(r, "it has the time of no node%s",
                      json_is_array(root) ? "; run the model before ending the profile" : "");
    graft_node_time *times = front_allocate(r->job, json_object_size(r->times), sizeof *times);
    FRONT_NEED(r->job, times);
    options->times = times;
    json_object_foreach(r->times, name, time) {
        times[options->time_count++] =
            (graft_node_time){front_format(r->job, "%s", name), json_number_value(time)};
    }
    return GRAFT_OK;
}

graft_status front_read_times(front_job *job, graft_partition_options *options) {
    const char *path = front_value(job, "times");
    json_t *root;
    if (!path)
        return GRAFT_OK;
    FRONT_TRY(front_read_json(job, path, JSON_DECODE_INT_AS_REAL, &root));
    reader r = {job, path, labels_of(job), json_object(), json_object()};
    graft_status status = read_times(&r, root, options);
    json_decref(r.labels);
    json_decref(r.unnamed);
    json_decref(r.times);
    json_decref(root);
    return status;
}

graft_status front_drop_stale_times(front_job *job, graft_partition_options *options) {
    if (!options->time_count)
        return GRAFT_OK;
    graft_node_time *kept = front_allocate(job, options->time_count, sizeof *kept);
    FRONT_NEED(job, kept);
    json_t *labels = labels_of(job);
    size_t count = 0;
    for (size_t i = 0; i < options->time_count; i++)
        if (json_object_get(labels, options->times[i].node))
            kept[count++] = options->times[i];
    json_decref(labels);
    options->times = kept;
    options->time_count = count;
    return GRAFT_OK;
}
