/* The draw command: DOT as it is, or SVG from Graphviz. */
#include "../plan.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): only some systems declare it. */

/* Graphviz would take minutes over more. */
enum { MOST_BOXES_LAID_OUT = 5000 };

static const cli_option picture_options[] = {
    {"output", "OUT", "where to write (also -o): a .dot file, or a .svg file, which needs Graphviz"}, {0}};

static graft_status fail_with(cli_job *job, const char *what, int code) {
    return graft_fail(&job->error, GRAFT_ERR_IO, "%s: %s", what, strerror(code));
}

static graft_status run_dot(cli_job *job, FILE *source, FILE *picture) {
    char *const command[] = {"dot", "-Tsvg", NULL};
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int code = fflush(source) || fseek(source, 0, SEEK_SET) ? errno : posix_spawn_file_actions_init(&actions),
        result;
    if (code)
        return fail_with(job, "cannot prepare the input for dot", code);
    if (!(code = posix_spawn_file_actions_adddup2(&actions, fileno(source), STDIN_FILENO)) &&
        !(code = posix_spawn_file_actions_adddup2(&actions, fileno(picture), STDOUT_FILENO)))
        code = posix_spawnp(&child, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code)
        return fail_with(job, "SVG needs Graphviz; install it, or write a .dot file. Running dot", code);
    while (waitpid(child, &result, 0) < 0) {
        if (errno != EINTR)
            return fail_with(job, "waiting for dot", errno);
        kill(child, SIGTERM);
    }
    return WIFEXITED(result) && !WEXITSTATUS(result)
               ? GRAFT_OK
               : graft_fail(&job->error, GRAFT_ERR_IO, "Graphviz's dot failed");
}

/* Graphviz reads and writes temporary files, so neither side can block the other. */
static graft_status lay_out(cli_job *job, graft_string dot, FILE *source, FILE *picture, graft_string *svg) {
    if (!source || !picture || fwrite(dot.data, 1, dot.size, source) != dot.size)
        return fail_with(job, "cannot make a temporary file", errno);
    CLI_TRY(run_dot(job, source, picture));
    long size = fseek(picture, 0, SEEK_END) == 0 ? ftell(picture) : -1;
    char *bytes = size < 0 ? NULL : cli_allocate(job, (size_t)size, 1);
    if (!bytes || fseek(picture, 0, SEEK_SET) != 0 || fread(bytes, 1, (size_t)size, picture) != (size_t)size)
        return fail_with(job, "cannot read what dot wrote", errno);
    *svg = (graft_string){bytes, (size_t)size};
    return GRAFT_OK;
}

/* Turns DOT into SVG. */
static graft_status to_svg(cli_job *job, const graft_plan *plan, size_t boxes, graft_string *text) {
    if (boxes > MOST_BOXES_LAID_OUT)
        return graft_fail(&job->error, GRAFT_ERR_LIMIT,
                          "the picture has %zu boxes, and SVG is limited to %d; write a .dot file, or %s",
                          boxes, MOST_BOXES_LAID_OUT,
                          plan ? "make fewer segments with --max-segments"
                               : "give --ops or --except to get one box for each segment");
    FILE *source = tmpfile(), *picture = tmpfile();
    graft_status status = lay_out(job, *text, source, picture, text);
    if (source)
        fclose(source);
    if (picture)
        fclose(picture);
    return status;
}

static graft_status write_picture(cli_job *job, const graft_plan *plan, const char *path, bool as_svg) {
    char *dot = NULL;
    size_t size = 0, boxes = 0;
    FILE *stream = open_memstream(&dot, &size);
    if (!stream)
        return fail_with(job, path, errno);
    graft_status status = cli_write_dot(job, plan, stream, &boxes);
    bool is_whole = !ferror(stream);
    if ((fclose(stream) != 0 || !is_whole) && status == GRAFT_OK)
        status = fail_with(job, path, ENOMEM);
    graft_string text = {dot, size};
    cli_begin_writing();
    if (status == GRAFT_OK && as_svg)
        status = to_svg(job, plan, boxes, &text);
    if (status == GRAFT_OK)
        status = graft_write_file(path, text, job->allocator, &job->error);
    free(dot);
    return status;
}

static graft_status draw(cli_job *job) {
    const char *path;
    CLI_TRY(cli_required(job, "output", &path));
    const char *suffix = strrchr(path, '.') ? strrchr(path, '.') : "";
    bool as_svg = !strcasecmp(suffix, ".svg"), plans = false;
    if (!as_svg && strcasecmp(suffix, ".dot") != 0 && strcasecmp(suffix, ".gv") != 0)
        return cli_misuse(job, "-o: expected a name that ends in .dot or .svg, found \"%s\"", path);
    for (const cli_option *option = cli_plan_options; option->name; option++)
        plans |= cli_value(job, option->name) != NULL;
    graft_plan *plan = NULL;
    graft_partition_options options;
    CLI_TRY(plans ? cli_prepare_plan(job, &options) : cli_load(job, 0, true));
    if (plans)
        CLI_TRY(cli_make_plan(job, &options, &plan));
    graft_status status = write_picture(job, plan, path, as_svg);
    graft_plan_destroy(plan);
    cli_end_phase(job, "draw");
    if (status == GRAFT_OK)
        printf("Wrote %s\n", path);
    return status;
}

const cli_command cli_draw_command = {
    "draw",
    "draw a model, and its segments if a back end is given",
    "MODEL -o OUT.dot|OUT.svg [partition's options]",
    "  graft draw frozen.pb -o model.dot\n"
    "  graft draw model.onnx -o segments.svg --except Softmax,MaxPool\n",
    1,
    {picture_options, cli_plan_options, cli_interface_options},
    draw,
};
