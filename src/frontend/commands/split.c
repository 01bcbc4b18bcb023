/* The split command: a folder with one model for each stage, and plan.json. */
#include "../plan.h"
#include "../report/figures.h"
#include "../report/shapes.h"
#include "../simplifying.h"
#include "../sub_model.h"

#include <stdlib.h>

enum { PLAN_VERSION = 1, MOST_LISTED = 20 };

#define PLAN_NAME "plan.json"
#define STAGE_PREFIX "stage_"

typedef struct splitting {
    front_job *job;
    const graft_partition_options *options;
    const char *folder, *plan_path;
    graft_model_set *models;
    bool failed_to_write;
    json_t *plan;
    json_t *stages, *kept_on_host, *tensors;
    const graft_figures *figures; /* May be NULL. */
    json_t *costs;                /* By segment. */
    front_shapeless shapeless;
    graft_frozen *frozen; /* May be NULL. */
} splitting;

static void set_tensor(front_job *job, json_t *object, graft_string name, json_t *value) {
    front_set_named(job, object, front_is_utf8(name) ? name : graft_str(front_printable(job, name)), value);
}

static json_t *json_ranges(front_job *job, const graft_stage *stage) {
    json_t *ranges = json_object();
    for (size_t i = 0; i < stage->range_count; i++)
        set_tensor(job, ranges, stage->ranges[i].name,
                   json_pack("[ff]", (double)stage->ranges[i].min, (double)stage->ranges[i].max));
    return ranges;
}

static graft_status write_stage(void *user, const graft_graph *graph, const graft_stage *stage,
                                graft_error *err) {
    splitting *s = user;
    int digits = snprintf(NULL, 0, "%zu", stage->count - 1);
    const char *file, *stem = front_format(s->job, STAGE_PREFIX "%0*zu", digits, stage->index);
    front_show_activity(s->job,
                        front_format(s->job, "writing stage %zu of %zu", stage->index + 1, stage->count));
    FRONT_TRY(front_find_shapeless(s->job, graph, &s->shapeless, err));
    graft_status status = graft_model_set_add(s->models, graph, stem, &file, err);
    s->failed_to_write = status != GRAFT_OK;
    FRONT_TRY(status);
    json_t *entry =
        json_pack("{ss so so so so}", "file", file, "backend",
                  front_json_string(s->job, graft_str(stage->segment ? stage->segment->backend : "host")),
                  "inputs", front_json_strings(s->job, stage->inputs, stage->input_count), "outputs",
                  front_json_strings(s->job, stage->outputs, stage->output_count), "optional_inputs",
                  front_json_strings(s->job, stage->optional_inputs, stage->optional_input_count));
    for (size_t i = 0; i < stage->tensor_count; i++)
        set_tensor(s->job, s->tensors, stage->tensors[i].name,
                   front_json_tensor(s->job, &stage->tensors[i].inferred, false));
    if (stage->segment)
        front_set(s->job, entry, "segment", front_json_string(s->job, graft_str(stage->segment->name)));
    if (stage->segment && json_object_get(s->costs, stage->segment->name))
        front_set(s->job, entry, "cost", json_incref(json_object_get(s->costs, stage->segment->name)));
    if (stage->range_count)
        front_set(s->job, entry, "ranges", json_ranges(s->job, stage));
    return front_append(s->job, s->stages, entry) ? GRAFT_OK
                                                  : graft_fail(err, GRAFT_ERR_NO_MEMORY, "out of memory");
}

static void note_kept(void *user, const graft_segment *segment) {
    splitting *s = user;
    front_append(s->job, s->kept_on_host, front_json_string(s->job, graft_str(segment->name)));
}

static void name_untyped(void *user, graft_string tensor) {
    front_name_untyped(((splitting *)user)->job, tensor);
}

static graft_status write_plan(void *user, const char *prefix, graft_sink sink, graft_error *err) {
    splitting *s = user;
    json_t *plan = json_deep_copy(s->plan), *stage;
    bool is_whole = plan != NULL;
    size_t i;
    json_array_foreach(json_object_get(plan, "stages"), i, stage) {
        json_t *file = json_object_get(stage, "file");
        is_whole &= json_string_set(file, front_format(s->job, "%s%s", prefix, json_string_value(file))) == 0;
    }
    front_buffer text = {0};
    front_put_json(&text, plan);
    graft_status status = !is_whole || text.failed || s->job->is_out_of_memory
                              ? graft_fail(err, GRAFT_ERR_NO_MEMORY, "out of memory")
                          : sink.write(sink.user, text.text, text.size)
                              ? GRAFT_OK
                              : graft_fail(err, GRAFT_ERR_IO, "cannot write");
    free(text.text);
    json_decref(plan);
    return status;
}

static double figure(const json_t *stage, const char *key) {
    return json_number_value(json_object_get(json_object_get(stage, "cost"), key));
}

static void print_figures(front_job *job, const json_t *stage) {
    front_print(job, "; %.1f%% of the work, %s, %s of weights, %s out", 100 * figure(stage, "share"),
                graft_duration_of(figure(stage, "seconds")).text,
                front_bytes_text(job, (uint64_t)figure(stage, "weight_bytes")),
                front_bytes_text(job, (uint64_t)figure(stage, "output_bytes")));
}

/* The planner gives a back end all that it can take, down to a few sums between two host nodes. */
static void describe_slight(const splitting *s, const graft_plan *plan, front_buffer *text) {
    size_t count = 0;
    for (size_t i = 0; i < graft_plan_segment_count(plan); i++)
        count += s->figures->segments[i]->share < 0.001;
    if (count > 1)
        front_put_format(text,
                         "\n%zu segments do under 0.1%% of the work each; --min-size N keeps those of fewer "
                         "than N nodes on the host.\n",
                         count);
}

static graft_status print_summary(splitting *s, const graft_plan *plan) {
    bool has_figures = s->figures && (front_asks_for_figures(s->options) || s->options->max_weight_bytes);
    front_job *job = s->job;
    size_t count = json_array_size(s->stages), kept = json_array_size(s->kept_on_host);
    for (size_t i = 0; i < count && i < MOST_LISTED; i++) {
        const json_t *stage = json_array_get(s->stages, i);
        size_t inputs = json_array_size(json_object_get(stage, "inputs")),
               outputs = json_array_size(json_object_get(stage, "outputs"));
        front_print(job, "%s  %s, %zu input%s, %zu output%s",
                    json_string_value(json_object_get(stage, "file")),
                    front_printable(s->job, graft_str(json_string_value(json_object_get(stage, "backend")))),
                    inputs, front_plural(inputs), outputs, front_plural(outputs));
        if (has_figures && json_object_get(stage, "cost"))
            print_figures(job, stage);
        front_print(job, "\n");
    }
    if (count > MOST_LISTED)
        front_print(job, "and %zu more\n", count - MOST_LISTED);
    if (has_figures)
        front_describe_whole(plan, s->options, s->figures, &job->text);
    if (kept)
        front_print(
            job,
            "Kept on the host: %zu segment%s inside a loop, a branch or a function that the host runs, or "
            "tied to shared state. --simplify brings out those of plain calls.\n",
            kept, front_plural(kept));
    size_t end_of_stages = job->text.size;
    front_put(&job->text, front_lowered_as_text(job));
    if (front_has_backend(job))
        FRONT_TRY(front_describe_host(job, plan, &job->text));
    if (s->figures && !front_asks_for_figures(s->options))
        describe_slight(s, plan, &job->text);
    front_print(job, "%sWrote %zu stage%s and %s\n", job->text.size > end_of_stages ? "\n" : "", count,
                front_plural(count), s->plan_path);
    return GRAFT_OK;
}

/* A plan that cannot be read, or that names anything but stages, is no reason to remove a file. */
static graft_status retire_old_stages(splitting *s) {
    json_t *old, *stage;
    size_t i;
    graft_status status = GRAFT_OK;
    FRONT_NEED(s->job, front_read_json(s->job, s->plan_path, 0, &old) != GRAFT_ERR_NO_MEMORY);
    json_array_foreach(json_object_get(old, "stages"), i, stage) {
        const char *file = json_string_value(json_object_get(stage, "file"));
        if (status == GRAFT_OK && file && !strncmp(file, STAGE_PREFIX, strlen(STAGE_PREFIX)) &&
            !strpbrk(file, "/\\"))
            status = graft_model_set_retire(s->models, file, &s->job->error);
    }
    json_decref(old);
    return status;
}

/* The caller releases s->plan, s->costs and s->models. */
static graft_status write_folder(splitting *s, const graft_plan *plan, graft_extract_options sub_model) {
    front_job *job = s->job;
    graft_split_options options = {sizeof options,  write_stage,         note_kept, s,
                                   sub_model.types, sub_model.type_count};
    options.more_untyped = name_untyped;
    s->stages = json_array();
    s->kept_on_host = json_array();
    s->tensors = json_object();
    s->plan = json_pack("{si so so so}", "version", PLAN_VERSION, "stages", s->stages, "kept_on_host",
                        s->kept_on_host, "tensors", s->tensors);
    if (s->figures)
        front_set(job, s->plan, "cost", front_json_figures(s->figures));
    s->costs = json_object();
    for (size_t i = 0; s->figures && i < graft_plan_segment_count(plan); i++)
        front_set(job, s->costs, graft_plan_segment(plan, i)->name,
                  front_json_segment_figures(s->figures->segments[i]));
    for (size_t i = 0; s->figures && i < s->figures->earlier_count; i++)
        front_set_named(job, s->costs, graft_node_label(job->graphs[0], s->figures->earlier_calls[i]),
                        front_json_segment_figures(s->figures->earlier_segments[i]));
    if (job->lowered)
        front_set(job, s->plan, "lowered", front_lowered_as_json(job));
    if (s->frozen)
        front_set(job, s->plan, "frozen", front_frozen_as_json(job, s->frozen));
    FRONT_NEED(job, s->plan);
    FRONT_TRY(front_begin_writing(job));
    FRONT_TRY(graft_model_set_create(s->folder, job->host->allocator, &s->models, &job->error));
    FRONT_TRY(retire_old_stages(s));
    graft_status status = graft_split(job->graphs[0], plan, &options, &job->error);
    FRONT_TRY(s->failed_to_write ? status : front_in_model(job, status));
    FRONT_TRY(graft_model_set_commit(s->models, PLAN_NAME, write_plan, s, &job->error));
    front_end_phase(job, "split");
    front_note_shapeless(job, &s->shapeless);
    if (front_wants_text(job))
        FRONT_TRY(print_summary(s, plan));
    return front_wants_json(job) ? front_report_json(job, json_incref(s->plan)) : GRAFT_OK;
}

static bool is_partitioned(const graft_graph *graph) {
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region)
            if (graft_node_traits(graph, node) & GRAFT_TRAIT_MARKED)
                return true;
    return false;
}

static graft_status split(front_job *job) {
    graft_extract_options sub_model;
    graft_partition_options options;
    splitting s = {job, &options};
    graft_plan *plan;
    FRONT_TRY(front_required_value(job, "output", &s.folder));
    if (!strcmp(s.folder, "-"))
        return front_misuse(job, "-o: split writes a folder, which standard output cannot hold");
    FRONT_TRY(front_sub_model_options(job, &sub_model));
    FRONT_TRY(front_prepare_plan(job, &options));
    options.standalone = true;
    /* With no op list, a partitioned model is split as it stands: what it left on the host stays there. */
    static const graft_backend idle = {sizeof idle, .ops = ""};
    if (!front_has_backend(job) && is_partitioned(job->graphs[0]))
        options.backends = &idle;
    FRONT_TRY(front_unwrap(job, sub_model, true, &s.frozen));
    FRONT_TRY(front_make_plan(job, &options, &plan));
    s.plan_path = front_format(job, "%s/" PLAN_NAME, s.folder);
    graft_status status = front_in_model(
        job, front_find_figures(job, plan, &options, !front_is_large(job->graphs[0]), &s.figures));

    status = status == GRAFT_OK ? write_folder(&s, plan, sub_model) : status;
    graft_model_set_destroy(s.models);
    json_decref(s.plan);
    json_decref(s.costs);
    graft_plan_destroy(plan);
    return status;
}

static const graft_option folder_options[] = {
    {"output", "DIR", "the folder for the stages and plan.json (also -o)"}, {0}};

const front_command front_split_command = {
    "split",
    "cut a model into stages for a device and the host, each in its own file",
    "MODEL -o DIR [--ops LIST | --except LIST | --backend FILE...] [OPTIONS]",
    "  graft split model.onnx -o stages --simplify --backend qnn --dim batch=1\n"
    "  graft split model.onnx -o pipeline --simplify --stages 4 --dim batch=1\n"
    "  graft split model.onnx -o stages --except Softmax,MaxPool\n"
    "  graft split frozen.pb -o stages --ops Conv2D,BiasAdd,Relu --outputs logits\n",
    1,
    {folder_options, front_interface_options, front_freeze_options, front_type_options, front_json_options},
    split,
    .plans = true,
};
