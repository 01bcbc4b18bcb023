/* Progress on a terminal, and stopping cleanly.
 *
 * Ctrl-C ends the process at once, until it starts to write. From then on it only sets a flag. The library
 * sees that through its graft_cancel, and removes what it has half written.
 *
 * A mapped input that another program cuts short stops the job in the same way. */
#include "cli.h"

#include <signal.h>
#include <stdlib.h>

enum { QUIET_MILLISECONDS = 700, TICK_MILLISECONDS = 250 };

static volatile sig_atomic_t stop_cause, is_writing, on_terminal, line_shown, ticks;
static const char *volatile activity; /* Changes only while the ticker is stopped. */

static void die(void) {
    process_put(line_shown ? "\r\033[K" : "");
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

static void tick(void) {
    static const char *const dots[] = {"", ".", "..", "..."};
    line_shown = true;
    process_put("\r\033[Kgraft: ");
    process_put(activity);
    process_put(dots[++ticks % 4]);
}

void cli_watch_signals(void) {
    process_watch_signals(stop);
    on_terminal = process_has_terminal();
}

void cli_begin_writing(front_job *job) {
    (void)job;
    is_writing = true;
}

bool cli_is_stopping(void *user) {
    (void)user;
    return stop_cause != 0;
}

void cli_show_activity(front_job *job, const char *what) {
    (void)job;
    if (!on_terminal)
        return;
    process_set_ticker(NULL, 0, 0);
    if (line_shown)
        process_put("\r\033[K");
    line_shown = false;
    activity = what;
    if (what)
        process_set_ticker(tick, QUIET_MILLISECONDS, TICK_MILLISECONDS);
}

void cli_die_if_stopping(void) {
    if (stop_cause)
        die();
}
