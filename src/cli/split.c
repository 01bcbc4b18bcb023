/* The split command: a folder with one model for each stage, and plan.json. */
#include "plan.h"
#include "toolbox.h"

#include <errno.h>
#include <sys/stat.h>

enum { PLAN_VERSION = 1, MOST_LISTED = 20 };

typedef struct splitting {
    cli_job *job;
    const char *folder, *plan_path;
    bool is_open;
    json_t *stages, *kept_on_host;
    cli_shapeless shapeless;
} splitting;

static const char *path_in(splitting *s, const char *file) {
    size_t size = strlen(s->folder) + strlen(file) + 2;
    char *path = cli_allocate(s->job, size, 1);
    snprintf(path, size, "%s/%s", s->folder, file);
    return path;
}

static graft_status fail_on(const char *path, graft_error *err) {
    return graft_fail(err, GRAFT_ERR_IO, "%s: %s", path, strerror(errno));
}

/* An older plan goes first, so that a run that fails leaves no plan that names a mix of files. */
static graft_status open_folder(splitting *s, graft_error *err) {
    if (s->is_open)
        return GRAFT_OK;
    s->is_open = true;
    if (mkdir(s->folder, 0777) != 0 && errno != EEXIST)
        return fail_on(s->folder, err);
    return remove(s->plan_path) == 0 || errno == ENOENT ? GRAFT_OK : fail_on(s->plan_path, err);
}

static bool is_the_model(const splitting *s, const char *path) {
    struct stat model, file;
    return stat(s->job->operands[0], &model) == 0 && stat(path, &file) == 0 && model.st_dev == file.st_dev &&
           model.st_ino == file.st_ino;
}

static json_t *json_names(cli_job *job, const graft_string *names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, cli_json_string(job, names[i]));
    return list;
}

static graft_status write_stage(void *user, const graft_graph *graph, const graft_stage *stage,
                                graft_error *err) {
    splitting *s = user;
    char file[64];
    const char *suffix = strcmp(graft_graph_format(graph), "onnx") == 0 ? "onnx" : "pb";
    int digits = snprintf(NULL, 0, "%zu", stage->count - 1);
    snprintf(file, sizeof file, "stage_%0*zu.%s", digits < 20 ? digits : 20, stage->index, suffix);
    /* A stage of an earlier split may be the model that is being split. */
    if (is_the_model(s, path_in(s, file)))
        snprintf(file, sizeof file, "stage_%zu_part.%s", stage->index, suffix);
    CLI_TRY(open_folder(s, err));
    CLI_TRY(cli_find_shapeless(s->job, graph, &s->shapeless, err));
    CLI_TRY(graft_save_file(graph, path_in(s, file), err));
    json_t *entry =
        json_pack("{ss so so so so}", "file", file, "backend",
                  cli_json_string(s->job, graft_str(stage->segment ? stage->segment->backend : "host")),
                  "inputs", json_names(s->job, stage->inputs, stage->input_count), "outputs",
                  json_names(s->job, stage->outputs, stage->output_count), "optional_inputs",
                  json_names(s->job, stage->optional_inputs, stage->optional_input_count));
    if (stage->segment)
        json_object_set_new(entry, "segment", json_string(stage->segment->name));
    return json_array_append_new(s->stages, entry) == 0
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_NO_MEMORY, "out of memory");
}

static void note_kept(void *user, const graft_segment *segment) {
    json_array_append_new(((splitting *)user)->kept_on_host, json_string(segment->name));
}

static graft_status write_plan(splitting *s, const json_t *plan) {
    const char *draft = path_in(s, "plan.json.part");
    CLI_TRY(open_folder(s, &s->job->error));
    if (json_dump_file(plan, draft, JSON_INDENT(2)) == 0 && rename(draft, s->plan_path) == 0)
        return GRAFT_OK;
    graft_status status = fail_on(s->plan_path, &s->job->error);
    remove(draft);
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
    printf("Wrote %zu stage%s and %s\n", count, cli_plural(count), s->plan_path);
}

static graft_status write_folder(splitting *s, const graft_plan *plan, graft_extract_options sub_model,
                                 json_t *json) {
    cli_job *job = s->job;
    graft_split_options options = {sizeof options,  write_stage,         note_kept, s,
                                   sub_model.types, sub_model.type_count};
    graft_status status = graft_split(job->graphs[0], plan, &options, &job->error);
    CLI_TRY(s->is_open ? status : cli_in_model(job, status));
    CLI_TRY(write_plan(s, json));
    cli_end_phase(job, "split");
    cli_note_shapeless(job, &s->shapeless);
    if (cli_value(job, "json"))
        return cli_print_json(job, json_incref(json));
    print_summary(s);
    return GRAFT_OK;
}

graft_status cli_split_model(cli_job *job) {
    splitting s = {job};
    graft_extract_options sub_model;
    graft_partition_options options;
    graft_plan *plan;
    CLI_TRY(cli_required(job, "output", &s.folder));
    CLI_TRY(cli_sub_model_options(job, &sub_model));
    CLI_TRY(cli_prepare_plan(job, &options));
    CLI_TRY(cli_unwrap(job, sub_model));
    CLI_TRY(cli_make_plan(job, &options, &plan));
    s.plan_path = path_in(&s, "plan.json");
    s.stages = json_array();
    s.kept_on_host = json_array();
    json_t *json =
        json_pack("{si so so}", "version", PLAN_VERSION, "stages", s.stages, "kept_on_host", s.kept_on_host);
    graft_status status = json ? write_folder(&s, plan, sub_model, json)
                               : graft_fail(&job->error, GRAFT_ERR_NO_MEMORY, "out of memory");
    json_decref(json);
    graft_plan_destroy(plan);
    return status;
}
