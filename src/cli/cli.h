/* The command: a host for the jobs of src/frontend, with arguments, a terminal and signals. */
#ifndef GRAFT_CLI_CLI_H
#define GRAFT_CLI_CLI_H

#include "frontend/frontend.h"
#include "os/process/process.h"

#include <stdio.h>

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

/* The job's `user`. */
typedef struct cli_state {
    double phase_start;
    FILE *model_stream; /* What was standard output, if the model goes there. */
} cli_state;

/* ---- arguments.c ---- */

/* Sets *help instead of failing if it was asked for. */
graft_status cli_parse_arguments(front_job *job, int argc, char **argv, bool *help);
void cli_describe_command(const front_command *command, front_buffer *text);

/* ---- output.c ---- */

/* Prints and empties the job's reports. */
void cli_print_reports(front_job *job);
void cli_tell(front_job *job, front_message kind, const char *line);
/* With --timing, these print how long the phase or the pass took. */
void cli_end_phase(front_job *job, const char *name);
void cli_end_pass(front_job *job, const graft_pass_report *report);
graft_sink cli_stream_sink(FILE *stream);

/* ---- streams.c ---- */

/* If -o is "-" or a stream, makes what is printed on standard output go to standard error. */
graft_status cli_divert_report(front_job *job);
graft_status cli_save(front_job *job, const graft_graph *graph, const char *path);

/* ---- graphviz.c ---- */

graft_status cli_lay_out(front_job *job, graft_string dot, graft_string *svg);

/* ---- signals.c ---- */

void cli_watch_signals(void);
/* From now on, a signal lets the command remove what it has half written. */
void cli_begin_writing(front_job *job);
bool cli_is_stopping(void *user);
/* If a signal has asked the command to stop, ends the process as that signal would have. */
void cli_die_if_stopping(void);

/* ---- progress.c ---- */

void cli_start_progress(front_job *job);
/* What the line names from now on; NULL shows nothing. `what` must last until the next call. */
void cli_show_activity(front_job *job, const char *what);
/* Takes the line away, so that something can be printed. Returns the activity that it had. */
const char *cli_pause_progress(void);
void cli_note_progress(void *user, const char *what, uint64_t done, uint64_t total);
/* A signal handler may call it. */
void cli_wipe_progress(void);

/* ---- memory.c ---- */

const graft_allocator *cli_allocator(void);
void cli_trim_heap(front_job *job);

#endif
