/* The split command: a folder with one model for each stage, and plan.json.
 *
 * Putting plan.json in place is the one step that replaces an older split. Until then a stage whose name is
 * taken has a passing one, and afterwards the stages are written again under their own. */
#include "plan.h"
#include "sub_model.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PLAN_VERSION = 1, MOST_LISTED = 20 };

#define PASSING_MARK ".graft-"

typedef struct splitting {
    cli_job *job;
    const char *folder, *plan_path;
    bool is_open, made_folder, may_replace, has_passing_names;
    json_t *plan;
    json_t *stages, *kept_on_host;
    cli_shapeless shapeless;
} splitting;

static const char *path_in(splitting *s, const char *file) {
    return cli_format(s->job, "%s/%s", s->folder, file);
}

/* Where a stage's external data goes if it is packed. */
static const char *data_path(splitting *s, const char *file) {
    return cli_format(s->job, "%s/%s.data", s->folder, file);
}

static graft_status open_folder(splitting *s, graft_error *err) {
    if (s->is_open)
        return GRAFT_OK;
    s->is_open = true;
    s->made_folder = mkdir(s->folder, 0777) == 0;
    return s->made_folder || errno == EEXIST
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_IO, "%s: %s", s->folder, strerror(errno));
}

static bool is_taken(const char *path) {
    return lstat(path, &(struct stat){0}) == 0;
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

static const char *name_stage(splitting *s, const graft_graph *graph, const graft_stage *stage) {
    const char *suffix = strcmp(graft_graph_format(graph), "onnx") == 0 ? "onnx" : "pb";
    int digits = snprintf(NULL, 0, "%zu", stage->count - 1);
    const char *file = cli_format(s->job, "stage_%0*zu.%s", digits, stage->index, suffix);
    /* A stage of an earlier split may be the model that is being split. */
    if (is_the_model(s, path_in(s, file)))
        file = cli_format(s->job, "stage_%zu_part.%s", stage->index, suffix);
    const char *name = file;
    for (unsigned attempt = 0;
         !s->may_replace && (is_taken(path_in(s, name)) || is_taken(data_path(s, name))); attempt++) {
        name = cli_format(s->job, PASSING_MARK "%ld-%u-%s", (long)getpid(), attempt, file);
        s->has_passing_names = true;
    }
    return name;
}

static graft_status write_stage(void *user, const graft_graph *graph, const graft_stage *stage,
                                graft_error *err) {
    splitting *s = user;
    const char *file = name_stage(s, graph, stage);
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

static graft_status write_plan(splitting *s) {
    CLI_TRY(open_folder(s, &s->job->error));
    char *text = json_dumps(s->plan, JSON_INDENT(2));
    graft_status status =
        text ? graft_write_file(s->plan_path, graft_str(text), s->job->allocator, &s->job->error)
             : graft_fail(&s->job->error, GRAFT_ERR_NO_MEMORY, "out of memory");
    free(text);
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

static void remove_stages(splitting *s) {
    for (size_t i = 0; i < json_array_size(s->stages); i++) {
        const char *file = json_string_value(json_object_get(json_array_get(s->stages, i), "file"));
        remove(path_in(s, file));
        remove(data_path(s, file));
    }
}

/* Those that killed runs left go too, unless the model that is being split may be one of them. */
static void remove_passing_stages(splitting *s) {
    const char *pattern = strstr(s->job->operands[0], PASSING_MARK)
                              ? cli_format(s->job, PASSING_MARK "%ld-*-stage_*", (long)getpid())
                              : PASSING_MARK "*-stage_*";
    DIR *folder = opendir(s->folder);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (fnmatch(pattern, entry->d_name, 0) == 0)
            remove(path_in(s, entry->d_name));
    closedir(folder);
}

/* The caller releases s->plan. */
static graft_status write_folder(splitting *s, const graft_plan *plan, graft_extract_options sub_model) {
    cli_job *job = s->job;
    graft_split_options options = {sizeof options,  write_stage,         note_kept, s,
                                   sub_model.types, sub_model.type_count};
    s->stages = json_array();
    s->kept_on_host = json_array();
    s->plan = json_pack("{si so so}", "version", PLAN_VERSION, "stages", s->stages, "kept_on_host",
                        s->kept_on_host);
    if (!s->plan) {
        s->stages = NULL;
        return graft_fail(&job->error, GRAFT_ERR_NO_MEMORY, "out of memory");
    }
    graft_status status = graft_split(job->graphs[0], plan, &options, &job->error);
    CLI_TRY(s->is_open ? status : cli_in_model(job, status));
    return write_plan(s);
}

/* The split is whole already, so a failure only leaves it with its passing names. */
static void give_lasting_names(splitting *s, const graft_plan *plan, graft_extract_options sub_model) {
    splitting again = {s->job, s->folder, s->plan_path, .may_replace = true};
    if (write_folder(&again, plan, sub_model) != GRAFT_OK) {
        cli_warn("%s; the stages keep the names that plan.json gives", s->job->error.message);
        json_decref(again.plan);
        return;
    }
    remove_passing_stages(s);
    json_decref(s->plan);
    *s = again;
}

static graft_status replace_folder(splitting *s, const graft_plan *plan, graft_extract_options sub_model) {
    graft_status status = write_folder(s, plan, sub_model);
    if (status != GRAFT_OK) {
        remove_stages(s);
        if (s->made_folder)
            rmdir(s->folder);
        return status;
    }
    if (s->has_passing_names)
        give_lasting_names(s, plan, sub_model);
    cli_end_phase(s->job, "split");
    cli_note_shapeless(s->job, &s->shapeless);
    if (cli_value(s->job, "json"))
        return cli_print_json(s->job, json_incref(s->plan));
    print_summary(s);
    return GRAFT_OK;
}

static graft_status split(cli_job *job) {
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
    cli_begin_writing();
    graft_status status = replace_folder(&s, plan, sub_model);
    json_decref(s.plan);
    graft_plan_destroy(plan);
    return status;
}

const cli_command cli_split_command = {
    "split",
    "write one model for each stage of a partition, and plan.json",
    "MODEL -o DIR (--ops LIST | --except LIST | --backend FILE...) [OPTIONS]",
    "  graft split model.onnx -o stages --except Softmax,MaxPool\n"
    "  graft split frozen.pb -o stages --ops Conv2D,BiasAdd,Relu --outputs logits\n",
    1,
    {cli_output_options, cli_plan_options, cli_interface_options, cli_type_options, cli_json_options},
    split,
};
