/* Writing a model to standard output, which the report must then stay out of. */
#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static graft_status fail_with_errno(cli_job *job) {
    return graft_fail(&job->error, GRAFT_ERR_IO, "standard output: %s", strerror(errno));
}

static bool is_one_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

graft_status cli_divert_report(cli_job *job) {
    const char *path = cli_value(job, "output");
    struct stat target = {0}, other;
    if (!path)
        return GRAFT_OK;
    bool is_dash = !strcmp(path, "-");
    if (!is_dash &&
        (stat(path, &target) != 0 || (stat("/dev/null", &other) == 0 && is_one_file(&target, &other))))
        return GRAFT_OK;
    if (is_dash || (fstat(STDOUT_FILENO, &other) == 0 && is_one_file(&target, &other))) {
        int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (copy < 0 || !(job->model_stream = fdopen(copy, "wb")))
            return fail_with_errno(job);
    } else if (!S_ISFIFO(target.st_mode)) {
        return GRAFT_OK;
    }
    return dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ? fail_with_errno(job) : GRAFT_OK;
}

graft_status cli_save_to_stream(cli_job *job, const graft_graph *graph, const char *path) {
    const char *extension = strrchr(path, '.');
    graft_encoding encoding = extension && !strcmp(extension, ".pbtxt") ? GRAFT_TEXT : GRAFT_BINARY;
    graft_status status = graft_save_stream(graph, encoding, cli_stream_sink(job->model_stream), &job->error);
    return ferror(job->model_stream) || fflush(job->model_stream) != 0 ? fail_with_errno(job) : status;
}
