/* The draw command: DOT as it is, or SVG from Graphviz. */
#include "../costs.h"
#include "../plan.h"
#include "../simplifying.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

/* Graphviz would take minutes over more. */
enum { MOST_BOXES_LAID_OUT = 5000 };

static const cli_option picture_options[] = {
    {"output", "OUT", "where to write (also -o): a .dot file, or a .svg file, which needs Graphviz"}, {0}};

static graft_status fail_with(cli_job *job, const char *what, int code) {
    return graft_fail(&job->error, GRAFT_ERR_IO, "%s: %s", what, strerror(code));
}

static graft_status run_dot(cli_job *job, FILE *source, FILE *picture) {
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
    FILE *source = process_temporary_file(), *picture = process_temporary_file();
    graft_status status = lay_out(job, *text, source, picture, text);
    if (source)
        fclose(source);
    if (picture)
        fclose(picture);
    return status;
}

static graft_status write_picture(cli_job *job, const graft_plan *plan, const graft_figures *figures,
                                  const char *path, bool as_svg) {
    cli_buffer dot = {0};
    size_t boxes = 0;
    graft_status status = cli_write_dot(job, plan, figures, &dot, &boxes);
    if (dot.failed && status == GRAFT_OK)
        status = fail_with(job, path, ENOMEM);
    graft_string text = {dot.text, dot.size};
    cli_begin_writing();
    if (status == GRAFT_OK && as_svg)
        status = to_svg(job, plan, boxes, &text);
    if (status == GRAFT_OK && !cli_is_stopping())
        status = graft_write_file(path, text, job->allocator, &job->error);
    free(dot.text);
    return status;
}

/* In either case. */
static bool has_suffix(const char *path, const char *suffix) {
    const char *at = strrchr(path, '.');
    while (at && *at && tolower((unsigned char)*at) == *suffix)
        at++, suffix++;
    return at && !*at && !*suffix;
}

static graft_status draw(cli_job *job) {
    const char *path;
    CLI_TRY(cli_required(job, "output", &path));
    bool as_svg = has_suffix(path, ".svg"), plans = false;
    if (!as_svg && !has_suffix(path, ".dot") && !has_suffix(path, ".gv"))
        return cli_misuse(job, "-o: expected a name that ends in .dot or .svg, found \"%s\"", path);
    for (size_t i = 0; graft_partition_option(i); i++)
        plans |= cli_value(job, graft_partition_option(i)->name) != NULL;
    graft_plan *plan = NULL;
    graft_partition_options options;
    bool simplifies = cli_value(job, "simplify") || cli_value(job, "exact") || cli_value(job, "skip");
    CLI_TRY(plans || simplifies ? cli_prepare_plan(job, &options) : cli_load(job, 0, true));
    if (simplifies && !plans)
        CLI_TRY(cli_simplify(job, NULL, NULL));
    if (plans)
        CLI_TRY(cli_make_plan(job, &options, &plan));
    const graft_figures *figures = NULL;
    graft_status status =
        plans && options.stages ? cli_find_figures(job, plan, &options, true, &figures) : GRAFT_OK;
    if (status == GRAFT_OK)
        status = write_picture(job, plan, figures, path, as_svg);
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
    {picture_options, cli_interface_options},
    draw,
    .plans = true,
};
