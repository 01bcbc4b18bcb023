/* What the command needs of an operating system beyond files. No library holds this folder: it has globals,
 * and it changes the whole process. Paths and arguments are UTF-8. */
#ifndef GRAFT_OS_PROCESS_H
#define GRAFT_OS_PROCESS_H

#include <stdbool.h>
#include <stdio.h>

/* Gives main's arguments as UTF-8, and makes the standard streams pass bytes unchanged. False if an argument
 * is not Unicode, or memory is out. */
bool process_start(int *argc, char ***argv);

/* A clock that never goes back. */
double process_seconds(void);

/* ---- Signals. Handlers run in a signal's context, or on another thread. ---- */

typedef enum process_stop {
    PROCESS_INTERRUPTED = 1, /* Ctrl-C and its like. A second one ends the process at once. */
    PROCESS_LOST_INPUT       /* A mapped file could not be read. Zeros stand in for it from now on. */
} process_stop;

/* The handler must not return unless `can_go_on`. */
void process_watch_signals(void (*handler)(process_stop cause, bool can_go_on));
/* Ends the process as the interruption would have. */
void process_end_as_interrupted(void);

/* Whether standard error is a terminal that this process may draw on. */
bool process_has_terminal(void);
/* Calls `tick` again and again, in place of the last one. NULL stops that. */
void process_set_ticker(void (*tick)(void), unsigned first_milliseconds, unsigned next_milliseconds);
/* Writes to standard error. A handler may call it. */
void process_put(const char *text);

/* ---- Standard output. Failures set errno. ---- */

typedef enum process_target { PROCESS_STANDARD_OUTPUT, PROCESS_OTHER_PIPE, PROCESS_ELSEWHERE } process_target;

/* Where writing to this path goes. The null device is always elsewhere. */
process_target process_target_of(const char *path);
/* A second stream to where standard output goes now, or NULL. */
FILE *process_copy_output(void);
bool process_send_output_to_errors(void);

/* ---- Other programs ---- */

/* Open for writing and reading, and removed when it is closed. NULL, with errno, after a failure. */
FILE *process_temporary_file(void);
/* Runs a program from PATH on these standard streams, and waits for it. Gives 0 or an errno value, which is
 * ENOSYS on a system that has no other programs. Neither string may need quoting. */
int process_run(const char *program, const char *argument, FILE *input, FILE *output, bool *succeeded);

/* ---- The heap. These are hints, and may do nothing. ---- */

/* Keeps freed memory for the next phase. */
void process_tune_heap(void);
/* Asks for huge pages under a block that realloc has just given. */
void process_advise_heap(void *block, size_t size);
/* Gives the holes of a large heap back to the system. */
void process_trim_heap(void);

#endif
