/* Calibration ranges from a JSON file: {"TAP": [MIN, MAX]} or {"TAP": {"min": MIN, "max": MAX}}. */
#include "../job.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define TAP_SUFFIX "/tap_"

enum { FILE_VERSION = 1 };

typedef struct range_file {
    front_job *job;
    const char *path;
    json_t *json; /* Each range is taken out once it is used. */
    json_t *used; /* The names of the taps that have taken one, without ":0". */
} range_file;

static float to_float(const json_t *number) {
    double value = json_number_value(number);
    return value > FLT_MAX ? INFINITY : value < -FLT_MAX ? -INFINITY : (float)value;
}

static graft_string without_index(graft_string name) {
    name.size -= name.size > 2 && memcmp(name.data + name.size - 2, ":0", 2) == 0 ? 2 : 0;
    return name;
}

static graft_status find_range(void *user, const graft_tap *tap, graft_range *range, graft_error *err) {
    const range_file *file = user;
    graft_string name = tap->name;
    if (!json_object_getn(file->json, name.data, name.size))
        name = without_index(name);
    json_t *entry = json_object_getn(file->json, name.data, name.size);
    if (!entry)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "%s has no range for it", file->path);
    bool is_pair = json_array_size(entry) == 2;
    const json_t *min = is_pair ? json_array_get(entry, 0) : json_object_get(entry, "min");
    const json_t *max = is_pair ? json_array_get(entry, 1) : json_object_get(entry, "max");
    if (!json_is_number(min) || !json_is_number(max))
        return graft_fail(err, GRAFT_ERR_INVALID, "%s: expected its range as [MIN, MAX], two finite numbers",
                          file->path);
    *range = (graft_range){to_float(min), to_float(max)};
    json_object_deln(file->json, name.data, name.size);
    front_set_named(file->job, file->used, without_index(tap->name), json_true());
    return GRAFT_OK;
}

static graft_status read_ranges(range_file *file, graft_error *err) {
    front_job *job = file->job;
    graft_status status = front_read_json(job, file->path, JSON_DECODE_INT_AS_REAL, &file->json);
    if (status != GRAFT_OK) {
        graft_error fault = job->error;
        return graft_fail(
            err, status, "%s%s", fault.message,
            status == GRAFT_ERR_INVALID ? "; expected JSON in which each range is two finite numbers" : "");
    }
    if (!json_is_object(file->json))
        return graft_fail(err, GRAFT_ERR_INVALID, "%s: expected an object that gives each tap's range",
                          file->path);
    const json_t *version = json_object_get(file->json, "version");
    if (version && json_number_value(version) != FILE_VERSION)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "%s: version: this graft reads version %d", file->path,
                          FILE_VERSION);
    return GRAFT_OK;
}

/* Whether it names an input that a segment has, but that needs no tap. graft 0.1 tapped those too. */
static bool is_untapped(const graft_graph *graph, const range_file *file, const char *name,
                        const char *suffix) {
    graft_node_id call =
        graft_find_node(graph, graft_main_region(), (graft_string){name, (size_t)(suffix - name)});
    return call.raw && strtoul(suffix + strlen(TAP_SUFFIX), NULL, 10) < graft_node_input_count(graph, call) &&
           !json_object_getn(file->used, name, without_index(graft_str(name)).size);
}

/* Taps are numbered alike in every model, so only one that is left over betrays another plan's file. */
static graft_status refuse_unused(const graft_graph *graph, const range_file *file, graft_error *err) {
    const char *name;
    json_t *entry;
    json_object_foreach(file->json, name, entry) {
        const char *suffix = strstr(name, TAP_SUFFIX);
        if (suffix && !is_untapped(graph, file, name, suffix))
            return graft_fail(err, GRAFT_ERR_INVALID,
                              "%s: \"%s\" is no tap of this model, or is given twice; were the ranges "
                              "collected from another model?",
                              file->path, name);
    }
    return GRAFT_OK;
}

static graft_status finish(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    range_file file = {graft_pass_user(context), graft_pass_option(context, "ranges")};
    const char *preset = graft_pass_option(context, "engine");
    graft_engine engine;
    graft_calibration_options options = {sizeof options, find_range, &file, preset ? &engine : NULL};
    if (!file.path)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "it needs ranges=FILE");
    file.used = json_object();
    graft_status status =
        preset ? graft_engine_preset(graph, preset, graft_pass_scratch(context), &engine, err) : GRAFT_OK;
    if (status == GRAFT_OK)
        status = read_ranges(&file, err);
    if (status == GRAFT_OK)
        status = graft_finish_calibration(graph, &options, err);
    if (status == GRAFT_OK)
        status = refuse_unused(graph, &file, err);
    json_decref(file.json);
    json_decref(file.used);
    return status;
}

graft_pass front_finish_calibration_pass(front_job *job) {
    return (graft_pass){"finish-calibration",
                        "remove the taps, and give the ranges in a JSON file to the segments",
                        "ranges, engine", finish, job};
}
