/* The split command: a folder with one model for each stage, and plan.json. */
#include "../costs.h"
#include "../plan.h"
#include "../shapes.h"
#include "../simplifying.h"
#include "../sub_model.h"

#include <stdlib.h>

enum { PLAN_VERSION = 1, MOST_LISTED = 20 };

#define PLAN_NAME "plan.json"
#define STAGE_PREFIX "stage_"

typedef struct splitting {
    cli_job *job;
    const char *folder, *plan_path;
    graft_model_set *models;
    bool failed_to_write;
    json_t *plan;
    json_t *stages, *kept_on_host, *tensors;
    const graft_figures *figures; /* May be NULL. */
    json_t *costs;                /* By segment. */
    cli_shapeless shapeless;
} splitting;

static json_t *json_names(cli_job *job, const graft_string *names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, cli_json_string(job, names[i]));
    return list;
}

static json_t *json_ranges(cli_job *job, const graft_stage *stage) {
    json_t *ranges = json_object();
    for (size_t i = 0; i < stage->range_count; i++) {
        json_t *name = cli_json_string(job, stage->ranges[i].name);
        json_object_setn_new(ranges, json_string_value(name), json_string_length(name),
                             json_pack("[ff]", (double)stage->ranges[i].min, (double)stage->ranges[i].max));
        json_decref(name);
    }
    return ranges;
}

static graft_status write_stage(void *user, const graft_graph *graph, const graft_stage *stage,
                                graft_error *err) {
    splitting *s = user;
    int digits = snprintf(NULL, 0, "%zu", stage->count - 1);
    const char *file, *stem = cli_format(s->job, STAGE_PREFIX "%0*zu", digits, stage->index);
    CLI_TRY(cli_find_shapeless(s->job, graph, &s->shapeless, err));
    graft_status status = graft_model_set_add(s->models, graph, stem, &file, err);
    s->failed_to_write = status != GRAFT_OK;
    CLI_TRY(status);
    json_t *entry =
        json_pack("{ss so so so so}", "file", file, "backend",
                  cli_json_string(s->job, graft_str(stage->segment ? stage->segment->backend : "host")),
                  "inputs", json_names(s->job, stage->inputs, stage->input_count), "outputs",
                  json_names(s->job, stage->outputs, stage->output_count), "optional_inputs",
                  json_names(s->job, stage->optional_inputs, stage->optional_input_count));
    for (size_t i = 0; i < stage->tensor_count; i++) {
        json_t *name = cli_json_string(s->job, stage->tensors[i].name);
        json_object_setn_new(s->tensors, json_string_value(name), json_string_length(name),
                             cli_json_tensor(s->job, &stage->tensors[i].inferred, false));
        json_decref(name);
    }
    if (stage->segment)
        json_object_set_new(entry, "segment", cli_json_string(s->job, graft_str(stage->segment->name)));
    if (stage->segment && json_object_get(s->costs, stage->segment->name))
        json_object_set(entry, "cost", json_object_get(s->costs, stage->segment->name));
    if (stage->range_count)
        json_object_set_new(entry, "ranges", json_ranges(s->job, stage));
    return json_array_append_new(s->stages, entry) == 0
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_NO_MEMORY, "out of memory");
}

static void note_kept(void *user, const graft_segment *segment) {
    splitting *s = user;
    json_array_append_new(s->kept_on_host, cli_json_string(s->job, graft_str(segment->name)));
}

static graft_status write_plan(void *user, const char *prefix, graft_sink sink, graft_error *err) {
    splitting *s = user;
    json_t *plan = json_deep_copy(s->plan), *stage;
    bool is_whole = plan != NULL;
    size_t i;
    json_array_foreach(json_object_get(plan, "stages"), i, stage) {
        json_t *file = json_object_get(stage, "file");
        is_whole &= json_string_set(file, cli_format(s->job, "%s%s", prefix, json_string_value(file))) == 0;
    }
    char *text = is_whole ? json_dumps(plan, JSON_INDENT(2)) : NULL;
    graft_status status = !text ? graft_fail(err, GRAFT_ERR_NO_MEMORY, "out of memory")
                          : sink.write(sink.user, text, strlen(text))
                              ? GRAFT_OK
                              : graft_fail(err, GRAFT_ERR_IO, "cannot write");
    free(text);
    json_decref(plan);
    return status;
}

static void print_summary(splitting *s) {
    size_t count = json_array_size(s->stages), kept = json_array_size(s->kept_on_host);
    for (size_t i = 0; i < count && i < MOST_LISTED; i++) {
        const json_t *stage = json_array_get(s->stages, i);
        size_t inputs = json_array_size(json_object_get(stage, "inputs")),
               outputs = json_array_size(json_object_get(stage, "outputs"));
        printf("%s  %s, %zu input%s, %zu output%s\n", json_string_value(json_object_get(stage, "file")),
               cli_printable(s->job, graft_str(json_string_value(json_object_get(stage, "backend")))), inputs,
               cli_plural(inputs), outputs, cli_plural(outputs));
    }
    if (count > MOST_LISTED)
        printf("and %zu more\n", count - MOST_LISTED);
    if (kept)
        printf("Kept on the host: %zu segment%s inside a loop, a branch or a function, or tied to shared "
               "state. The pass inline(all) brings those of called functions out.\n",
               kept, cli_plural(kept));
    if (s->job->lowered)
        puts(cli_lowered_as_text(s->job));
    printf("Wrote %zu stage%s and %s\n", count, cli_plural(count), s->plan_path);
}

/* A plan that cannot be read, or that names anything but stages, is no reason to remove a file. */
static graft_status retire_old_stages(splitting *s) {
    json_t *old, *stage;
    size_t i;
    graft_status status = GRAFT_OK;
    cli_read_json(s->job, s->plan_path, 0, &old);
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
    cli_job *job = s->job;
    graft_split_options options = {sizeof options,  write_stage,         note_kept, s,
                                   sub_model.types, sub_model.type_count};
    options.more_untyped = cli_name_untyped;
    s->stages = json_array();
    s->kept_on_host = json_array();
    s->tensors = json_object();
    s->plan = json_pack("{si so so so}", "version", PLAN_VERSION, "stages", s->stages, "kept_on_host",
                        s->kept_on_host, "tensors", s->tensors);
    if (s->figures)
        json_object_set_new(s->plan, "cost", cli_json_figures(s->figures));
    s->costs = json_object();
    for (size_t i = 0; s->figures && i < graft_plan_segment_count(plan); i++)
        json_object_set_new(s->costs, graft_plan_segment(plan, i)->name,
                            cli_json_segment_figures(s->figures->segments[i]));
    if (job->lowered)
        json_object_set_new(s->plan, "lowered", cli_lowered_as_json(job));
    if (!s->plan)
        return graft_fail(&job->error, GRAFT_ERR_NO_MEMORY, "out of memory");
    CLI_TRY(graft_model_set_create(s->folder, job->allocator, &s->models, &job->error));
    CLI_TRY(retire_old_stages(s));
    graft_status status = graft_split(job->graphs[0], plan, &options, &job->error);
    CLI_TRY(s->failed_to_write ? status : cli_in_model(job, status));
    CLI_TRY(graft_model_set_commit(s->models, PLAN_NAME, write_plan, s, &job->error));
    cli_end_phase(job, "split");
    cli_note_shapeless(job, &s->shapeless);
    if (cli_value(job, "json"))
        return cli_print_json(job, json_incref(s->plan));
    print_summary(s);
    return GRAFT_OK;
}

static bool is_partitioned(const graft_graph *graph) {
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region)
            if (graft_node_traits(graph, node) & GRAFT_TRAIT_MARKED)
                return true;
    return false;
}

static graft_status split(cli_job *job) {
    splitting s = {job};
    graft_extract_options sub_model;
    graft_partition_options options;
    graft_plan *plan;
    CLI_TRY(cli_required(job, "output", &s.folder));
    if (!strcmp(s.folder, "-"))
        return cli_misuse(job, "-o: split writes a folder, which standard output cannot hold");
    CLI_TRY(cli_sub_model_options(job, &sub_model));
    CLI_TRY(cli_prepare_plan(job, &options));
    /* With no op list, a partitioned model is split as it stands: what it left on the host stays there. */
    static const graft_backend idle = {sizeof idle, .ops = ""};
    if (!cli_value(job, "ops") && !cli_value(job, "except") && !cli_value(job, "backend") &&
        is_partitioned(job->graphs[0]))
        options.backends = &idle;
    CLI_TRY(cli_unwrap(job, sub_model));
    CLI_TRY(cli_make_plan(job, &options, &plan));
    s.plan_path = cli_format(job, "%s/" PLAN_NAME, s.folder);
    graft_status status =
        cli_in_model(job, cli_find_figures(job, plan, &options, !cli_is_large(job->graphs[0]), &s.figures));
    cli_begin_writing();
    status = status == GRAFT_OK ? write_folder(&s, plan, sub_model) : status;
    graft_model_set_destroy(s.models);
    json_decref(s.plan);
    json_decref(s.costs);
    graft_plan_destroy(plan);
    return status;
}

const cli_command cli_split_command = {
    "split",
    "write one model for each stage of a partition, and plan.json",
    "MODEL -o DIR [--ops LIST | --except LIST | --backend FILE...] [OPTIONS]",
    "  graft split model.onnx -o stages --except Softmax,MaxPool\n"
    "  graft split frozen.pb -o stages --ops Conv2D,BiasAdd,Relu --outputs logits\n",
    1,
    {cli_output_options, cli_interface_options, cli_type_options, cli_json_options},
    split,
    .plans = true,
};
