/* Printing reports, warnings and times. */
#include "cli.h"

static void print_buffer(front_buffer *buffer) {
    if (buffer->size)
        fwrite(buffer->text, 1, buffer->size, stdout);
    buffer->size = 0;
}

void cli_print_reports(front_job *job) {
    cli_pause_progress();
    print_buffer(&job->text);
    print_buffer(&job->json);
}

void cli_tell(front_job *job, front_message kind, const char *line) {
    static const char *const prefixes[] = {[FRONT_WARNING] = "graft: warning: ",
                                           [FRONT_NOTE] = "graft: note: ",
                                           [FRONT_DETAIL] = "graft: ",
                                           [FRONT_FAULT] = ""};
    const char *activity = cli_pause_progress();
    fprintf(stderr, "%s%s\n", prefixes[kind], line);
    cli_show_activity(job, activity);
}

static void print_time(front_job *job, const char *name, double seconds) {
    cli_pause_progress();
    if (front_value(job, "timing"))
        fprintf(stderr, "%s %.3f ms\n", name, seconds * 1e3);
    cli_show_activity(job, job->command->name);
}

void cli_end_phase(front_job *job, const char *name) {
    cli_state *state = job->user;
    double now = process_seconds();
    if (name)
        print_time(job, name, now - state->phase_start);
    state->phase_start = now;
}

void cli_end_pass(front_job *job, const graft_pass_report *report) {
    cli_print_reports(job);
    print_time(job, report->name, report->seconds);
}

static bool write_stream(void *stream, const void *bytes, size_t size) {
    cli_pause_progress();
    return fwrite(bytes, 1, size, stream) == size;
}

graft_sink cli_stream_sink(FILE *stream) {
    return (graft_sink){write_stream, stream};
}
