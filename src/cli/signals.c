/* Progress on a terminal, and stopping cleanly.
 *
 * Ctrl-C ends the process at once, until it starts to write. From then on it makes every allocation and every
 * write to a file fail. The library already removes half-written files when that happens, so nothing else has
 * to watch for the signal.
 *
 * A mapped input that another program cuts short raises SIGBUS. That stops the job in the same way. */
#include "cli.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

enum { QUIET_MICROSECONDS = 700000, TICK_MICROSECONDS = 250000 };

static volatile sig_atomic_t stopping_signal, is_writing, on_terminal, line_shown, ticks;
static _Atomic(const char *) activity;
static struct rlimit file_size_limit;
static uintptr_t page_size;

static void put(const char *text) {
    ssize_t written = write(STDERR_FILENO, text, strlen(text));
    (void)written;
}

static void die(int signal_number) {
    put(line_shown ? "\r\033[K" : "");
    if (stopping_signal == SIGBUS) {
        put("graft: an input file was cut short, or could not be read, while it was in use\n");
        _exit(EXIT_BAD_INPUT);
    }
    put("graft: interrupted\n");
    raise(signal_number);
}

static void stop(int signal_number) {
    stopping_signal = signal_number;
    if (is_writing)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, file_size_limit.rlim_max});
    else
        die(signal_number);
}

static void handle(int signal_number, void (*handler)(int), unsigned flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, before;
    /* A signal that the caller ignores, as nohup does, stays ignored. */
    if (sigaction(signal_number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

/* While writing, zeros stand in for the lost page, so that the job gets as far as clearing up. */
static void lose_input(int signal_number, siginfo_t *info, void *context) {
    char *address = info->si_addr;
    (void)context;
    stop(signal_number);
    handle(SIGSEGV, die, 0);
    if (mmap(address - (uintptr_t)address % page_size, page_size, PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        die(signal_number);
}

static void tick(int signal_number) {
    static const char *const dots[] = {"", ".", "..", "..."};
    (void)signal_number;
    line_shown = true;
    put("\r\033[Kgraft: ");
    put(activity);
    put(dots[++ticks % 4]);
}

void cli_watch_signals(void) {
    getrlimit(RLIMIT_FSIZE, &file_size_limit);
    handle(SIGXFSZ, SIG_IGN, 0);
    /* A second signal ends the process at once. */
    handle(SIGINT, stop, SA_RESETHAND);
    handle(SIGTERM, stop, SA_RESETHAND);
    handle(SIGHUP, stop, SA_RESETHAND);
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = lose_input, .sa_flags = SA_SIGINFO}, NULL);
    on_terminal = tcgetpgrp(STDERR_FILENO) == getpgrp();
    if (on_terminal)
        handle(SIGALRM, tick, SA_RESTART);
}

void cli_begin_writing(void) {
    is_writing = true;
}

bool cli_is_stopping(void) {
    return stopping_signal != 0;
}

void cli_show_activity(const char *what) {
    if (!on_terminal)
        return;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (line_shown)
        put("\r\033[K");
    line_shown = false;
    activity = what;
    if (what)
        setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_MICROSECONDS}, {0, QUIET_MICROSECONDS}}, NULL);
}

void cli_die_if_stopping(void) {
    if (!stopping_signal)
        return;
    setrlimit(RLIMIT_FSIZE, &file_size_limit);
    die(stopping_signal);
}
