/* Writing a model to standard output, which the report must then stay out of. */
#include "cli.h"

#include <errno.h>

static graft_status fail_with_errno(front_job *job) {
    return graft_fail(&job->error, GRAFT_ERR_IO, "standard output: %s", strerror(errno));
}

graft_status cli_divert_report(front_job *job) {
    cli_state *state = job->user;
    const char *path = front_value(job, "output");
    if (!path)
        return GRAFT_OK;
    process_target target = strcmp(path, "-") ? process_target_of(path) : PROCESS_STANDARD_OUTPUT;
    if (target == PROCESS_STANDARD_OUTPUT && !(state->model_stream = process_copy_output()))
        return fail_with_errno(job);
    return target == PROCESS_ELSEWHERE || process_send_output_to_errors() ? GRAFT_OK : fail_with_errno(job);
}

graft_status cli_save(front_job *job, const graft_graph *graph, const char *path) {
    FILE *stream = ((cli_state *)job->user)->model_stream;
    if (!stream)
        return graft_save_file(graph, path, &job->error);
    const char *extension = strrchr(path, '.');
    graft_encoding encoding = extension && !strcmp(extension, ".pbtxt") ? GRAFT_TEXT : GRAFT_BINARY;
    graft_status status = graft_save_stream(graph, encoding, cli_stream_sink(stream), &job->error);
    return ferror(stream) || fflush(stream) != 0 ? fail_with_errno(job) : status;
}
