/* The line that a terminal shows while a job is slow, such as "graft: saving, 3 s: 1,200 MB written".
 *
 * The job only notes where it is. A timer draws the line, so that its clock goes on even while the job waits.
 * That happens in a signal handler, which may not call printf. */
#include "cli.h"

#include <signal.h>

/* A quick job shows nothing, and nor does a very short activity of a slow one. */
enum { QUIET_MILLISECONDS = 700, SOON_MILLISECONDS = 20, TICK_MILLISECONDS = 250 };
enum { MEGABYTE = 1000 * 1000 };

#define WIPE "\r\033[K"
/* A line that wrapped in a narrow window could not be wiped. */
#define NO_WRAP "\033[?7l"
#define WRAP "\033[?7h"

static bool is_wanted;
static double start;
static volatile sig_atomic_t is_shown;
static const char *volatile activity; /* Changes only while the timer is stopped. */
/* A tick in the middle of an update may show a wrong number, until the next one. */
static const char *volatile counted;
static volatile uint64_t counted_done, counted_total;

typedef struct line {
    char text[256];
    size_t size;
} line;

static void put(line *l, const char *text) {
    while (*text && l->size + 1 < sizeof l->text)
        l->text[l->size++] = *text++;
}

/* With commas between thousands. */
static void put_number(line *l, uint64_t number) {
    char digits[32] = {0}, *at = digits + sizeof digits - 1;
    for (int count = 0; number || !count; number /= 10, count++) {
        if (count && count % 3 == 0)
            *--at = ',';
        *--at = (char)('0' + number % 10);
    }
    put(l, at);
}

static void put_count(line *l, const char *what, uint64_t done, uint64_t total) {
    const size_t bytes_size = strlen("bytes");
    bool in_megabytes = !strncmp(what, "bytes", bytes_size) && (total ? total : done) >= MEGABYTE;
    uint64_t unit = in_megabytes ? MEGABYTE : 1;
    put(l, ": ");
    put_number(l, done / unit);
    if (total) {
        put(l, " of ");
        put_number(l, total / unit);
    }
    put(l, in_megabytes ? " MB" : " ");
    put(l, in_megabytes ? what + bytes_size : what);
}

static void draw(void) {
    line l = {{0}};
    const char *what = counted;
    put(&l, WIPE NO_WRAP "graft: ");
    put(&l, activity);
    put(&l, ", ");
    put_number(&l, (uint64_t)(process_seconds() - start + 0.5));
    put(&l, " s");
    if (what)
        put_count(&l, what, counted_done, counted_total);
    put(&l, WRAP);
    is_shown = true;
    process_put(l.text);
}

void cli_start_progress(front_job *job) {
    is_wanted = process_has_terminal() && !front_value(job, "json");
    start = process_seconds();
    cli_show_activity(job, "loading");
}

void cli_wipe_progress(void) {
    if (is_shown)
        process_put(WIPE);
    is_shown = false;
}

void cli_show_activity(front_job *job, const char *what) {
    (void)job;
    if (!is_wanted)
        return;
    process_set_ticker(NULL, 0, 0);
    cli_wipe_progress();
    activity = what;
    counted = NULL;
    if (!what)
        return;
    double quiet = QUIET_MILLISECONDS - (process_seconds() - start) * 1e3;
    process_set_ticker(draw, quiet > SOON_MILLISECONDS ? (unsigned)quiet : SOON_MILLISECONDS,
                       TICK_MILLISECONDS);
}

const char *cli_pause_progress(void) {
    const char *paused = activity;
    cli_show_activity(NULL, NULL);
    return paused;
}

void cli_note_progress(void *user, const char *what, uint64_t done, uint64_t total) {
    (void)user;
    counted_done = done;
    counted_total = total;
    counted = what;
}
