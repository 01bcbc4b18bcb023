/* What the commands share. They are built on the public API and Jansson alone.
 *
 * Reports make many small strings and JSON values. When one cannot be had, it is empty or missing, and the
 * job remembers that it is out of memory. It then writes no file, and fails at its end at the latest. */
#ifndef GRAFT_FRONTEND_JOB_H
#define GRAFT_FRONTEND_JOB_H

#include "frontend.h"

#include <jansson.h>
#include <stdio.h>

/* Returns from the function unless what was allocated is there. */
#define FRONT_NEED(job, allocated)                                                                           \
    do {                                                                                                     \
        if (!(allocated)) {                                                                                  \
            front_out_of_memory(job);                                                                        \
            return GRAFT_ERR_NO_MEMORY;                                                                      \
        }                                                                                                    \
    } while (0)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments name the loops' variables. */
#define EACH_REGION(region, graph)                                                                           \
    for (graft_region_id region = graft_main_region(); region.raw; region = graft_region_next(graph, region))
#define EACH_NODE(node, graph, region)                                                                       \
    for (graft_node_id node = graft_first_node(graph, region); node.raw; node = graft_next_node(graph, node))
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- commands.c ---- */

extern const graft_option front_output_options[], front_json_options[];

/* ---- job.c ---- */

graft_status front_out_of_memory(front_job *job);
/* Fails if memory has run out at any time. */
graft_status front_check_memory(front_job *job);
/* These call the host, if it listens. */
void front_tell(front_job *job, front_message kind, const char *line);
void front_show_activity(front_job *job, const char *what);
void front_end_phase(front_job *job, const char *name);
graft_status front_begin_writing(front_job *job);

#define front_warn(job, ...) front_tell(job, FRONT_WARNING, front_format(job, __VA_ARGS__))
/* Adds to the report for people. */
#define front_print(job, ...) front_put_format(&(job)->text, __VA_ARGS__)

/* ---- settings.c ---- */

static inline bool front_wants_text(const front_job *job) {
    return !front_value(job, "json");
}

static inline bool front_wants_json(const front_job *job) {
    return job->gives_data || front_value(job, "json");
}

graft_status front_required_value(front_job *job, const char *name, const char **value);
/* Leaves *value alone if the option was not given. */
graft_status front_read_count(front_job *job, const char *name, size_t *value);
/* Splits a comma-separated list, which may be NULL, into terminated items. */
graft_string *front_split_list(front_job *job, const char *list, size_t *count);

/* ---- model.c ---- */

extern const graft_option front_load_options[], front_interface_options[];

/* Loads an operand into job->graphs, unless it is borrowed. Then it applies --inputs, --outputs and sizes. */
graft_status front_load(front_job *job, size_t operand, bool allow_incomplete);
/* -o for a model. It is NULL only if the graph is borrowed. */
graft_status front_output_path(front_job *job, const char **path);
/* Does nothing if `path` is NULL. */
graft_status front_save(front_job *job, const graft_graph *graph, const char *path);
/* Puts the model's path before the message of a failure. Returns `status`. */
graft_status front_in_model(front_job *job, graft_status status);

/* ---- simplifying.c ---- */

/* --simplify; and --exact and --skip, which the simplify command has too. */
extern const graft_option front_simplify_options[], front_rewrite_options[];

/* ---- files/backend_file.c ---- */

/* NULL if the host has none of this name. */
const front_own_backend *front_find_own_backend(const front_job *job, const char *name);
/* `own` may be NULL. */
void front_take_hooks(graft_backend *backend, const front_own_backend *own);

/* ---- files/times_file.c ---- */

extern const graft_option front_times_options[];

/* Reads --times, if it is given. The model must be as it was loaded. */
graft_status front_read_times(front_job *job, graft_partition_options *options);
/* Leaves out the times of nodes that rewrites have removed since. */
graft_status front_drop_stale_times(front_job *job, graft_partition_options *options);

/* ---- text/json.c ---- */

/* Exact unless the text is not UTF-8. */
json_t *front_json_string(front_job *job, graft_string text);
json_t *front_json_strings(front_job *job, const graft_string *texts, size_t count);
/* Each takes its last argument. False once memory has run out. A key must be UTF-8 if it is to be written. */
bool front_append(front_job *job, json_t *list, json_t *value);
bool front_set(front_job *job, json_t *object, const char *key, json_t *value);
bool front_set_named(front_job *job, json_t *object, graft_string key, json_t *value);
bool front_merge(front_job *job, json_t *object, json_t *more);
void front_put_json(front_buffer *buffer, const json_t *value);
/* Takes the object, and makes it the job's report. */
graft_status front_report_json(front_job *job, json_t *object);

/* ---- files/read.c ---- */

/* Reads a whole file into the job's storage. */
graft_status front_read_file(front_job *job, const char *path, graft_string *bytes);
/* A whole file, less its byte order mark. */
graft_status front_read_text(front_job *job, const char *path, graft_string *text);
/* `flags` are Jansson's. The caller releases *root, which is NULL after a failure. */
graft_status front_read_json(front_job *job, const char *path, size_t flags, json_t **root);
/* The same for text that came from `path`. */
graft_status front_parse_json(front_job *job, const char *path, graft_string text, size_t flags,
                              json_t **root);

/* ---- files/ranges_file.c ---- */

/* finish-calibration, with its ranges from a JSON file. */
graft_pass front_finish_calibration_pass(front_job *job);

/* ---- text/text.c ---- */

/* The result lasts for the job. */
const char *front_format(front_job *job, const char *format, ...) GRAFT_PRINTF(2);
/* A model's text, made safe for a terminal and for JSON: control characters and bytes that are not UTF-8
 * become \xNN. */
const char *front_printable(front_job *job, graft_string text);
bool front_is_utf8(graft_string text);
/* As "1.25 MiB". */
const char *front_bytes_text(front_job *job, uint64_t bytes);
graft_nearest front_nearest_type(const char *name);

static inline const char *front_plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* ---- report/tally.c ---- */

/* Counts nodes by op and one more word, whose pointer tells it apart. */
typedef struct front_tally_row {
    graft_string op;
    const char *word;
    graft_node_id first;
    size_t count;
} front_tally_row;

typedef struct front_tally {
    front_tally_row *rows;
    size_t count, capacity;
} front_tally;

void front_tally_add(front_job *job, front_tally *tally, const graft_graph *graph, graft_node_id node,
                     const char *word);
/* Ends the counting: `rows` then has `count` rows, the most frequent first. */
void front_tally_sort(front_tally *tally);
/* The sorted ops of the first graph, its functions and its bodies, without the nodes that have these traits.
 */
front_tally front_tally_ops(front_job *job, uint32_t skipped_traits);
json_t *front_json_op_counts(front_job *job, const front_tally *ops);

typedef struct front_constants {
    json_int_t count, bytes;
} front_constants;

/* Those of the first graph, its functions and its bodies. */
front_constants front_count_constants(front_job *job);

#endif
