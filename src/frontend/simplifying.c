#include "simplifying.h"

#include "freezing.h"
#include "plan.h"
#include "report/shapes.h"

enum { MOST_ROWS = 10 };

const graft_option front_simplify_options[] = {
    {"simplify", NULL, "simplify the model, and lower it for the back ends, first"},
    {0},
};

const graft_option front_rewrite_options[] = {
    {"exact", NULL, "keep every bit of every result"},
    {"skip", "LIST", "the rewrites to leave out"},
    {0},
};

/* They are kept with the most frequent first. */
typedef struct front_lowering {
    struct front_lowering *next;
    const char *op, *rule, *backend, *replaced, *made;
    size_t count;
} front_lowering;

typedef struct listener {
    front_job *job;
    json_t *rewrites;
} listener;

static void note_rewrite(void *user, const graft_simplification *simplification, size_t count) {
    const listener *l = user;
    front_set(l->job, l->rewrites, simplification->name, json_integer((json_int_t)count));
}

static void note_lowering(void *user, const graft_lowering *lowering) {
    front_job *job = ((listener *)user)->job;
    front_lowering *entry = front_allocate(job, 1, sizeof *entry), **place = &job->lowered;
    if (!entry)
        return;
    while (*place && (*place)->count >= lowering->count)
        place = &(*place)->next;
    *entry = (front_lowering){*place,
                              front_printable(job, lowering->op),
                              front_printable(job, lowering->rule),
                              front_printable(job, graft_str(lowering->backend)),
                              front_printable(job, lowering->replaced),
                              front_printable(job, lowering->made),
                              lowering->count};
    *place = entry;
}

/* Folding may show a fault that inference alone could not see, such as a position past the end of a table. */
static graft_status check_sizes(front_job *job) {
    graft_shapes *shapes;
    if (!front_value(job, "dim") && !front_value(job, "shape"))
        return GRAFT_OK;
    FRONT_TRY(front_shapes(job, &shapes));
    return graft_shapes_check(shapes, &job->error);
}

graft_status front_simplify(front_job *job, const graft_partition_options *partition, json_t *rewrites) {
    graft_simplify_options options = {sizeof options,
                                      front_value(job, "exact"),
                                      front_value(job, "skip"),
                                      rewrites ? note_rewrite : NULL,
                                      &(listener){job, rewrites},
                                      .partition = partition,
                                      .lowered = note_lowering,
                                      .defer_weights = !job->borrows};
    front_show_activity(job, "simplifying");
    graft_status status = graft_simplify(job->graphs[0], &options, &job->error);
    job->misused = status == GRAFT_ERR_ARGUMENT && !strncmp(job->error.message, "skip", strlen("skip"));
    status = status == GRAFT_OK ? check_sizes(job) : status;
    front_end_phase(job, "simplify");
    if (status == GRAFT_OK && graft_model_outline_of(job->graphs[0]).meta_graph_count &&
        front_has_state(job->graphs[0]))
        front_tell(job, FRONT_NOTE,
                   "variables stay variables, so nothing was folded into them; to fold weights, run `graft "
                   "freeze` first");
    return job->misused ? status : front_in_model(job, status);
}

static json_t *json_ops(front_job *job, const char *list) {
    size_t count;
    const graft_string *ops = front_split_list(job, list, &count);
    return front_json_strings(job, ops, count);
}

json_t *front_lowered_as_json(front_job *job) {
    json_t *list = json_array();
    for (const front_lowering *each = job->lowered; each; each = each->next)
        front_append(job, list,
                     json_pack("{ss ss ss sI so so}", "op", each->op, "rule", each->rule, "backend",
                               each->backend, "nodes", (json_int_t)each->count, "replaced",
                               json_ops(job, each->replaced), "made", json_ops(job, each->made)));
    return list;
}

const char *front_lowered_as_text(front_job *job) {
    const char *text = job->lowered ? "\nLowered:\n" : "";
    size_t rows = 0;
    for (const front_lowering *each = job->lowered; each; each = each->next)
        if (rows++ < MOST_ROWS)
            text =
                front_format(job, "%s  %7zu  %s -> %s  (rule %s, for %s)\n", text, each->count,
                             each->replaced, *each->made ? each->made : "nothing", each->rule, each->backend);
    return rows > MOST_ROWS ? front_format(job, "%s  and %zu more kinds\n", text, rows - MOST_ROWS) : text;
}

size_t front_segments_if_simplified(front_job *job, const graft_partition_options *partition) {
    graft_graph *graph = job->graphs[0];
    size_t count = SIZE_MAX;
    if (!partition->suggestions && front_is_large(graph))
        return count;
    graft_partition_options planning = *partition;
    /* Rewriting weights takes time in proportion to their bytes. */
    graft_simplify_options options = {sizeof options, .skip = "weights", .partition = partition};
    graft_plan *plan = NULL;
    planning.explain = false;
    planning.time_count = 0;
    graft_transaction trial = graft_graph_begin(graph);
    if (graft_simplify(graph, &options, NULL) == GRAFT_OK &&
        (partition->split_quantized || graft_separate_quantized(graph, NULL) == GRAFT_OK) &&
        graft_plan_create(graph, &planning, &plan, NULL) == GRAFT_OK)
        count = graft_plan_segment_count(plan);
    graft_plan_destroy(plan);
    graft_graph_end(graph, trial, GRAFT_ERR_CANCELLED);
    return count;
}
