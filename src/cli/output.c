/* Printing warnings, times and JSON. */
#include "frontend/cli.h"

#include <stdarg.h>

void cli_warn(const char *format, ...) {
    va_list arguments;
    cli_show_activity(NULL);
    va_start(arguments, format);
    fputs("graft: warning: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void cli_print_time(cli_job *job, const char *name, double seconds) {
    cli_show_activity(strcmp(name, "save") ? job->command->name : NULL);
    if (cli_value(job, "timing"))
        fprintf(stderr, "%s %.3f ms\n", name, seconds * 1e3);
}

void cli_end_phase(cli_job *job, const char *name) {
    double now = process_seconds();
    if (name)
        cli_print_time(job, name, now - job->phase_start);
    job->phase_start = now;
}

graft_status cli_print_json(cli_job *job, json_t *object) {
    cli_show_activity(NULL);
    bool written = object && json_dumpf(object, stdout, JSON_INDENT(2)) == 0 && putchar('\n') != EOF;
    json_decref(object);
    return written ? GRAFT_OK : graft_fail(&job->error, GRAFT_ERR_IO, "the JSON could not be written");
}

static bool write_stream(void *stream, const void *bytes, size_t size) {
    cli_show_activity(NULL);
    return fwrite(bytes, 1, size, stream) == size;
}

graft_sink cli_stream_sink(FILE *stream) {
    return (graft_sink){write_stream, stream};
}
