/* The draw command: DOT as it is, or SVG from Graphviz. */
#include "plan.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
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

static graft_status write_svg(cli_job *job, const graft_plan *plan, FILE *picture) {
    FILE *source = tmpfile();
    size_t boxes = 0;
    if (!source)
        return fail_with(job, "cannot make a temporary file", errno);
    graft_status status = cli_write_dot(job, plan, source, &boxes);
    if (status == GRAFT_OK && boxes > MOST_BOXES_LAID_OUT)
        status = graft_fail(&job->error, GRAFT_ERR_LIMIT,
                            "the picture has %zu boxes, and SVG is limited to %d; write a .dot file, or %s",
                            boxes, MOST_BOXES_LAID_OUT,
                            plan ? "make fewer segments with --max-segments"
                                 : "give --ops or --except to get one box for each segment");
    if (status == GRAFT_OK)
        status = run_dot(job, source, picture);
    fclose(source);
    return status;
}

/* Beside the target, which it replaces only when it is whole. */
static graft_status write_picture(cli_job *job, const graft_plan *plan, const char *path, bool as_svg) {
    size_t boxes;
    const char *partial = cli_format(job, "%s.%ld.part", path, (long)getpid());
    FILE *picture = fopen(partial, "wx");
    if (!picture)
        return fail_with(job, path, errno);
    graft_status status = as_svg ? write_svg(job, plan, picture) : cli_write_dot(job, plan, picture, &boxes);
    bool written = !ferror(picture);
    written &= !fclose(picture);
    if (status == GRAFT_OK && (!written || rename(partial, path)))
        status = fail_with(job, path, errno);
    if (status != GRAFT_OK)
        remove(partial);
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
    cli_begin_writing();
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
