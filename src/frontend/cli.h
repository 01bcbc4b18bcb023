/* What the commands share. The command is built on the public API and process.h alone. */
#ifndef GRAFT_CLI_CLI_H
#define GRAFT_CLI_CLI_H

#include "graft/graft.h"
#include "os/process/process.h"

#include <jansson.h>
#include <stdio.h>

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2, MOST_OPERANDS = 2 };

/* One whose value is "LIST" or "FILE..." may be repeated. */
typedef graft_option cli_option;

typedef struct cli_setting {
    const char *name, *value;
} cli_setting;

/* One run of one command. */
typedef struct cli_job {
    const struct cli_command *command;
    const char *operands[MOST_OPERANDS];
    cli_setting *settings; /* In the order given. */
    size_t setting_count;
    const graft_allocator *allocator;
    graft_arena storage;
    graft_graph *graphs[MOST_OPERANDS]; /* Destroyed when the job ends. */
    graft_shapes *shapes;               /* Of the first, once cli_shapes has made it. */
    bool has_no_shapes;                 /* Inference has failed, and is not to be tried for each tensor. */
    struct cli_lowering *lowered;       /* See simplifying.c. */
    graft_error error;
    bool misused; /* The failure is one of usage. */
    double phase_start;
    FILE *model_stream; /* What was standard output, if the model goes there. */
} cli_job;

typedef struct cli_command {
    const char *name, *summary, *usage, *examples;
    size_t operand_count;
    /* Lists of options that end with one that has no name. Those of loading are always there. */
    const cli_option *options[5];
    graft_status (*run)(cli_job *job);
    void (*more_help)(void); /* May be NULL. */
    bool plans;              /* It also has the options of graft_partition_option and --simplify. */
    bool reads_no_model;     /* Its operands may be left out, and it has no options of loading. */
} cli_command;

extern const cli_command cli_simplify_command, cli_partition_command, cli_draw_command, cli_run_command,
    cli_split_command, cli_extract_command, cli_diff_command, cli_convert_command, cli_info_command,
    cli_check_command, cli_backends_command;

#define CLI_TRY(call)                                                                                        \
    do {                                                                                                     \
        graft_status tried_ = (call);                                                                        \
        if (tried_ != GRAFT_OK)                                                                              \
            return tried_;                                                                                   \
    } while (0)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments name the loops' variables. */
#define EACH_REGION(region, graph)                                                                           \
    for (graft_region_id region = graft_main_region(); region.raw; region = graft_region_next(graph, region))
#define EACH_NODE(node, graph, region)                                                                       \
    for (graft_node_id node = graft_first_node(graph, region); node.raw; node = graft_next_node(graph, node))
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- options.c ---- */

extern const cli_option cli_output_options[], cli_json_options[];

/* Sets *help instead of failing if it was asked for. */
graft_status cli_parse_options(cli_job *job, int argc, char **argv, bool *help);
void cli_print_help(const cli_command *command);
/* NULL if it was not given; "" for a flag. The parts of a repeated LIST are joined. */
const char *cli_value(cli_job *job, const char *name);
graft_status cli_required(cli_job *job, const char *name, const char **value);
/* Leaves *value alone if the option was not given. */
graft_status cli_count(cli_job *job, const char *name, size_t *value);
/* Splits a comma-separated list, which may be NULL, into terminated items. */
graft_string *cli_split(cli_job *job, const char *list, size_t *count);
graft_status cli_misuse(cli_job *job, const char *format, ...) GRAFT_PRINTF(2);

/* ---- model.c ---- */

extern const cli_option cli_load_options[], cli_interface_options[];

/* Loads an operand into job->graphs, and declares --inputs and --outputs if the command has them. */
graft_status cli_load(cli_job *job, size_t operand, bool allow_incomplete);
graft_status cli_save(cli_job *job, const graft_graph *graph, const char *path);
/* Puts the model's path before the message of a failure. Returns `status`. */
graft_status cli_in_model(cli_job *job, graft_status status);
/* Reads a whole file into the job's storage. */
graft_status cli_read_file(cli_job *job, const char *path, graft_string *bytes);

/* ---- simplifying.c ---- */

/* --simplify, and then the options that steer it. */
extern const cli_option cli_simplify_options[];

/* ---- times_file.c ---- */

extern const cli_option cli_times_options[];

/* ---- streams.c ---- */

/* If -o is "-" or a stream, makes what is printed on standard output go to standard error. */
graft_status cli_divert_report(cli_job *job);
graft_status cli_save_to_stream(cli_job *job, const graft_graph *graph, const char *path);

/* ---- json_file.c ---- */

/* A whole file, less its byte order mark. */
graft_status cli_read_text(cli_job *job, const char *path, graft_string *text);
/* `flags` are Jansson's. The caller releases *root, which is NULL after a failure. */
graft_status cli_read_json(cli_job *job, const char *path, size_t flags, json_t **root);
/* The same for text that came from `path`. */
graft_status cli_parse_json(cli_job *job, const char *path, graft_string text, size_t flags, json_t **root);

/* ---- calibration.c ---- */

/* finish-calibration, with its ranges from a JSON file. */
graft_pass cli_finish_calibration_pass(cli_job *job);

/* ---- output.c ---- */

void cli_warn(const char *format, ...) GRAFT_PRINTF(1);
/* With --timing, prints the time since the last phase ended. */
void cli_end_phase(cli_job *job, const char *name);
void cli_print_time(cli_job *job, const char *name, double seconds);
/* Takes the object. */
graft_status cli_print_json(cli_job *job, json_t *object);
graft_sink cli_stream_sink(FILE *stream);

/* ---- text.c ---- */

/* The result lasts for the job. */
const char *cli_format(cli_job *job, const char *format, ...) GRAFT_PRINTF(2);
/* A model's text, made safe for a terminal and for JSON: control characters and bytes that are not UTF-8
 * become \xNN. */
const char *cli_printable(cli_job *job, graft_string text);
/* Exact unless the text is not UTF-8. */
json_t *cli_json_string(cli_job *job, graft_string text);
graft_nearest cli_nearest_type(const char *name);

static inline const char *cli_plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* ---- buffer.c ---- */

/* Text that grows. It starts as zeros, and the caller frees `text`, which is not terminated. */
typedef struct cli_buffer {
    char *text;
    size_t size, capacity;
    bool failed; /* Memory ran out. */
} cli_buffer;

/* Where the next `size` bytes go; NULL when out of memory. The caller adds what it wrote to `size`. */
char *cli_buffer_room(cli_buffer *buffer, size_t size);
void cli_put_letter(cli_buffer *buffer, char letter);
void cli_put(cli_buffer *buffer, const char *text);
void cli_put_format(cli_buffer *buffer, const char *format, ...) GRAFT_PRINTF(2);

/* ---- tally.c ---- */

/* Counts nodes by op and one more word, whose pointer tells it apart. */
typedef struct cli_tally_row {
    graft_string op;
    const char *word;
    graft_node_id first;
    size_t count;
} cli_tally_row;

typedef struct cli_tally {
    cli_tally_row *rows;
    size_t count, capacity;
} cli_tally;

void cli_tally_add(cli_job *job, cli_tally *tally, const graft_graph *graph, graft_node_id node,
                   const char *word);
/* Ends the counting: `rows` then has `count` rows, the most frequent first. */
void cli_tally_sort(cli_tally *tally);

/* ---- signals.c ---- */

void cli_watch_signals(void);
/* From now on, a signal lets the command remove what it has half written. */
void cli_begin_writing(void);
bool cli_is_stopping(void);
/* If a signal has asked the command to stop, ends the process as that signal would have. */
void cli_die_if_stopping(void);
/* Wipes the progress line. If `what` then takes long, a terminal shows it; NULL shows nothing. */
void cli_show_activity(const char *what);

/* ---- memory.c ---- */

const graft_allocator *cli_allocator(void);
/* Zeroed storage that lasts for the job. The command exits if there is none. */
void *cli_allocate(cli_job *job, size_t count, size_t item_size);
/* Gives the holes of a large heap back to the system, before a phase that could not use them. */
void cli_trim_heap(void);

#endif
