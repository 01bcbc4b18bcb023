/* process.h for POSIX systems. */
#include "process.h"

#ifndef _WIN32
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-non-const-parameter): other systems write there. */
bool process_start(int *argc, char ***argv) {
    (void)argc, (void)argv;
    return true;
}

double process_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* ---- Signals ---- */

static void (*on_stop)(process_stop cause, bool can_go_on);
static void (*volatile on_tick)(void);
static volatile sig_atomic_t interruption;
static uintptr_t page_size;

static void handle(int signal_number, void (*handler)(int), unsigned flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, before;
    /* A signal that the caller ignores, as nohup does, stays ignored. */
    if (sigaction(signal_number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

static void interrupt(int signal_number) {
    interruption = signal_number;
    on_stop(PROCESS_INTERRUPTED, true);
}

static void give_up(int signal_number) {
    (void)signal_number;
    on_stop(PROCESS_LOST_INPUT, false);
}

/* A mapped file that another program cuts short raises SIGBUS. The zeros may lead to a crash in turn. */
static void lose_input(int signal_number, siginfo_t *info, void *context) {
    char *address = info->si_addr;
    (void)signal_number, (void)context;
    handle(SIGSEGV, give_up, 0);
    on_stop(PROCESS_LOST_INPUT, mmap(address - (uintptr_t)address % page_size, page_size, PROT_READ,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
}

void process_watch_signals(void (*handler)(process_stop cause, bool can_go_on)) {
    on_stop = handler;
    handle(SIGXFSZ, SIG_IGN, 0);
    handle(SIGINT, interrupt, SA_RESETHAND);
    handle(SIGTERM, interrupt, SA_RESETHAND);
    handle(SIGHUP, interrupt, SA_RESETHAND);
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = lose_input, .sa_flags = SA_SIGINFO}, NULL);
}

void process_end_as_interrupted(void) {
    raise(interruption);
}

bool process_has_terminal(void) {
    return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

static void ring(int signal_number) {
    (void)signal_number;
    on_tick();
}

static struct timeval interval_of(unsigned milliseconds) {
    return (struct timeval){(time_t)(milliseconds / 1000), (suseconds_t)(milliseconds % 1000 * 1000)};
}

void process_set_ticker(void (*tick)(void), unsigned first_milliseconds, unsigned next_milliseconds) {
    struct itimerval timer = {{0}};
    if (tick) {
        on_tick = tick;
        handle(SIGALRM, ring, SA_RESTART);
        timer = (struct itimerval){interval_of(next_milliseconds), interval_of(first_milliseconds)};
    }
    setitimer(ITIMER_REAL, &timer, NULL);
}

void process_put(const char *text) {
    ssize_t written = write(STDERR_FILENO, text, strlen(text));
    (void)written;
}

/* ---- Standard output ---- */

static bool is_one_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

process_target process_target_of(const char *path) {
    struct stat target, other;
    if (stat(path, &target) != 0 || (stat("/dev/null", &other) == 0 && is_one_file(&target, &other)))
        return PROCESS_ELSEWHERE;
    if (fstat(STDOUT_FILENO, &other) == 0 && is_one_file(&target, &other))
        return PROCESS_STANDARD_OUTPUT;
    return S_ISFIFO(target.st_mode) ? PROCESS_OTHER_PIPE : PROCESS_ELSEWHERE;
}

FILE *process_copy_output(void) {
#ifdef __wasm__
    /* Emscripten counts on its numbers being node's, so this takes one that node will not reach. */
    int copy = dup2(STDOUT_FILENO, 4000);
#else
    int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
#endif
    return copy < 0 ? NULL : fdopen(copy, "wb");
}

bool process_send_output_to_errors(void) {
    return dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
}

/* ---- Other programs ---- */

FILE *process_temporary_file(void) {
    return tmpfile();
}

#ifdef __wasm__
int process_run(const char *program, const char *argument, FILE *input, FILE *output, bool *succeeded) {
    (void)program, (void)argument, (void)input, (void)output;
    *succeeded = false;
    return ENOSYS;
}
#else
extern char **environ; /* NOLINT(readability-redundant-declaration): only some systems declare it. */

int process_run(const char *program, const char *argument, FILE *input, FILE *output, bool *succeeded) {
    char *const command[] = {(char *)program, (char *)argument, NULL};
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int code = posix_spawn_file_actions_init(&actions), result;
    if (code)
        return code;
    if (!(code = posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO)) &&
        !(code = posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO)))
        code = posix_spawnp(&child, program, &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code)
        return code;
    while (waitpid(child, &result, 0) < 0) {
        if (errno != EINTR)
            return errno;
        kill(child, SIGTERM);
    }
    *succeeded = WIFEXITED(result) && !WEXITSTATUS(result);
    return 0;
}
#endif
#endif
