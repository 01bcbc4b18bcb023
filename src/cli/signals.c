/* Stopping cleanly.
 *
 * Ctrl-C ends the process at once, until it starts to write. From then on it only sets a flag. The library
 * sees that through its graft_cancel, and removes what it has half written.
 *
 * A mapped input that another program cuts short stops the job in the same way. */
#include "cli.h"

#include <signal.h>
#include <stdlib.h>

static volatile sig_atomic_t stop_cause, is_writing;

static void die(void) {
    cli_wipe_progress();
    if (stop_cause == PROCESS_LOST_INPUT) {
        process_put("graft: an input file was cut short, or could not be read, while it was in use\n");
        _Exit(EXIT_BAD_INPUT);
    }
    process_put("graft: interrupted\n");
    process_end_as_interrupted();
}

static void stop(process_stop cause, bool can_go_on) {
    stop_cause = (sig_atomic_t)cause;
    if (!is_writing || !can_go_on)
        die();
}

void cli_watch_signals(void) {
    process_watch_signals(stop);
}

void cli_begin_writing(front_job *job) {
    (void)job;
    is_writing = true;
}

bool cli_is_stopping(void *user) {
    (void)user;
    return stop_cause != 0;
}

void cli_die_if_stopping(void) {
    if (stop_cause)
        die();
}
