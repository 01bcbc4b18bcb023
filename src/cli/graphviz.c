/* Running Graphviz, for pictures in SVG. */
#include "cli.h"

#include <errno.h>

static graft_status fail_with(front_job *job, const char *what, int code) {
    return graft_fail(&job->error, GRAFT_ERR_IO, "%s: %s", what, strerror(code));
}

static graft_status run_dot(front_job *job, FILE *source, FILE *picture) {
    bool succeeded = false;
    if (fflush(source) || fseek(source, 0, SEEK_SET))
        return fail_with(job, "cannot prepare the input for dot", errno);
    int code = process_run("dot", "-Tsvg", source, picture, &succeeded);
    if (code == ENOSYS)
        return graft_fail(&job->error, GRAFT_ERR_UNSUPPORTED,
                          "SVG needs Graphviz, and this build of graft cannot run other programs; write a "
                          ".dot file, and run `dot -Tsvg` on it");
    if (code)
        return fail_with(job, "SVG needs Graphviz; install it, or write a .dot file. Running dot", code);
    return succeeded ? GRAFT_OK : graft_fail(&job->error, GRAFT_ERR_IO, "Graphviz's dot failed");
}

/* Graphviz reads and writes temporary files, so neither side can block the other. */
static graft_status lay_out(front_job *job, graft_string dot, FILE *source, FILE *picture,
                            graft_string *svg) {
    if (!source || !picture || fwrite(dot.data, 1, dot.size, source) != dot.size)
        return fail_with(job, "cannot make a temporary file", errno);
    FRONT_TRY(run_dot(job, source, picture));
    long size = fseek(picture, 0, SEEK_END) == 0 ? ftell(picture) : -1;
    char *bytes = size < 0 ? NULL : front_allocate(job, (size_t)size, 1);
    if (!bytes || fseek(picture, 0, SEEK_SET) != 0 || fread(bytes, 1, (size_t)size, picture) != (size_t)size)
        return fail_with(job, "cannot read what dot wrote", errno);
    *svg = (graft_string){bytes, (size_t)size};
    return GRAFT_OK;
}

graft_status cli_lay_out(front_job *job, graft_string dot, graft_string *svg) {
    FILE *source = process_temporary_file(), *picture = process_temporary_file();
    graft_status status = lay_out(job, dot, source, picture, svg);
    if (source)
        fclose(source);
    if (picture)
        fclose(picture);
    return status;
}
