/* The draw command: DOT as it is, or SVG from Graphviz. */
#include "../plan.h"
#include "../report/figures.h"
#include "../simplifying.h"

#include <ctype.h>

/* Graphviz would take minutes over more. */
enum { MOST_BOXES_LAID_OUT = 5000 };

static const graft_option picture_options[] = {
    {"output", "OUT", "where to write (also -o): a .dot file, or a .svg file, which needs Graphviz"},
    {"detail", "WHAT", "a box for each of the nodes, or of the segments (by the model's size)"},
    {0}};

/* Turns DOT into SVG. */
static graft_status to_svg(front_job *job, const graft_plan *plan, size_t boxes, graft_string *text) {
    if (boxes > MOST_BOXES_LAID_OUT)
        return graft_fail(&job->error, GRAFT_ERR_LIMIT,
                          "the picture has %zu boxes, and SVG is limited to %d; write a .dot file, or %s",
                          boxes, MOST_BOXES_LAID_OUT,
                          plan ? "make fewer segments with --max-segments"
                               : "give --ops or --except to get one box for each segment");
    return job->host->lay_out ? job->host->lay_out(job, *text, text)
                              : graft_fail(&job->error, GRAFT_ERR_UNSUPPORTED, "SVG needs Graphviz");
}

/* With no path, the picture is the job's report. */
static graft_status write_picture(front_job *job, const graft_plan *plan, const graft_figures *figures,
                                  front_detail detail, const char *path, bool as_svg) {
    size_t boxes = 0;
    FRONT_TRY(front_write_dot(job, plan, figures, detail, &job->text, &boxes));
    graft_string text = {job->text.text, job->text.size};
    job->text.size = 0;
    FRONT_TRY(front_begin_writing(job));
    if (as_svg)
        FRONT_TRY(to_svg(job, plan, boxes, &text));
    graft_cancel cancel = job->host->cancel;
    if (cancel.is_requested && cancel.is_requested(cancel.user))
        return graft_fail(&job->error, GRAFT_ERR_CANCELLED, "cancelled");
    if (path) {
        FRONT_TRY(graft_write_file(path, text, job->host->allocator, &job->error));
        front_print(job, "Wrote %s\n", path);
    } else if (as_svg) {
        front_buffer_sink(&job->text).write(&job->text, text.data, text.size);
    } else {
        job->text.size = text.size;
    }
    return GRAFT_OK;
}

/* In either case. */
static bool has_suffix(const char *path, const char *suffix) {
    const char *at = strrchr(path, '.');
    while (at && *at && tolower((unsigned char)*at) == *suffix)
        at++, suffix++;
    return at && !*at && !*suffix;
}

static graft_status read_detail(front_job *job, bool plans, front_detail *detail) {
    const char *text = front_value(job, "detail");
    if (!text)
        return GRAFT_OK;
    if (strcmp(text, "nodes") != 0 && strcmp(text, "segments") != 0)
        return front_misuse(job, "--detail: expected nodes or segments, found \"%s\"", text);
    *detail = strcmp(text, "nodes") ? FRONT_DETAIL_SEGMENTS : FRONT_DETAIL_NODES;
    return plans || *detail == FRONT_DETAIL_NODES
               ? GRAFT_OK
               : front_misuse(job, "--detail segments needs a back end or --stages, to make segments");
}

static graft_status draw(front_job *job) {
    const char *path;
    FRONT_TRY(front_required_value(job, "output", &path));
    bool as_svg = has_suffix(path, ".svg"), plans = front_has_backend(job);
    if (!as_svg && !has_suffix(path, ".dot") && !has_suffix(path, ".gv"))
        return front_misuse(job, "-o: expected a name that ends in .dot or .svg, found \"%s\"", path);
    /* A host asks for the picture itself by the suffix alone. */
    if (job->borrows && !strrchr(path + 1, '.'))
        path = NULL;
    for (size_t i = 0; graft_partition_option(i); i++)
        plans |= front_value(job, graft_partition_option(i)->name) != NULL;
    front_detail detail = FRONT_DETAIL_BY_SIZE;
    FRONT_TRY(read_detail(job, plans, &detail));
    graft_plan *plan = NULL;
    graft_partition_options options;
    bool simplifies = front_value(job, "simplify") || front_value(job, "exact") || front_value(job, "skip");
    FRONT_TRY(plans || simplifies ? front_prepare_plan(job, &options) : front_load(job, 0, true));
    if (simplifies && !plans)
        FRONT_TRY(front_simplify(job, NULL, NULL));
    if (plans)
        FRONT_TRY(front_make_plan(job, &options, &plan));
    const graft_figures *figures = NULL;
    graft_status status = plans ? front_find_figures(job, plan, &options, false, &figures) : GRAFT_OK;
    if (status == GRAFT_OK)
        status = write_picture(job, plan, figures, detail, path, as_svg);
    graft_plan_destroy(plan);
    front_end_phase(job, "draw");
    return status;
}

const front_command front_draw_command = {
    "draw",
    "draw a model, and its segments if a back end is given",
    "MODEL -o OUT.dot|OUT.svg [partition's options]",
    "  graft draw model.onnx -o segments.svg --simplify --backend qnn --dim batch=1\n"
    "  graft draw model.onnx -o segments.svg --except Softmax,MaxPool\n"
    "  graft draw frozen.pb -o model.dot\n",
    1,
    {picture_options, front_interface_options},
    draw,
    .plans = true,
};
