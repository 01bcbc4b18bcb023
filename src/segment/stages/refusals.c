/* Why the stages that were asked for cannot be made. */
#include "segment/stages/peaks.h"
#include "segment/stages/tasks.h"

/* The fields of a graft_capacity, by number. */
enum { NODES, WEIGHTS, ACTIVATIONS, LIMITS };
static const char *const limit_names[LIMITS] = {"nodes", "bytes of weights", "bytes of activations"};

static int64_t amount_of(graft_capacity capacity, int limit) {
    return limit == NODES ? capacity.nodes : limit == WEIGHTS ? capacity.weight : capacity.live_bytes;
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

graft_status graft_check_stage_options(const graft_planner *p, size_t stages, const char *who,
                                       graft_error *err) {
    const graft_partition_options *options = &p->settings.options;
    if (options->strategy != GRAFT_FEWEST)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "%s needs the strategy \"fewest\"", who);
    if ((unsigned)options->balance > GRAFT_BALANCE_WEIGHTS)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no balance %d", (int)options->balance);
    if (stages && options->max_segments && options->max_segments < stages + p->support.earlier_calls)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "cannot make %zu stage%s and keep at most %zu segments",
                          stages, plural(stages), options->max_segments);
    return GRAFT_OK;
}

static graft_status check_stage_count(const graft_tasks *tasks, size_t stages, graft_error *err) {
    if (stages > tasks->sized)
        return graft_fail(
            err, GRAFT_ERR_ARGUMENT,
            "cannot make %zu stage%s: the main graph can have at most %u, one for each node or "
            "group that computes on a back end%s",
            stages, plural(stages), tasks->sized,
            tasks->sized ? ""
                         : ". If the work is inside a function, as in a SavedModel, freeze or inline first");
    if (stages > GRAFT_MOST_STAGES)
        return graft_fail(err, GRAFT_ERR_LIMIT, "cannot make %zu stages: the limit is %d", stages,
                          GRAFT_MOST_STAGES);
    if (stages && stages < tasks->parts)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "cannot make %zu stage%s: the graph already falls into %u segments; partition it "
                          "without stages to see why",
                          stages, plural(stages), tasks->parts);
    return GRAFT_OK;
}

static graft_status check_task(const graft_round *round, const graft_tasks *tasks, uint32_t task,
                               int64_t live_bytes, graft_capacity most, graft_error *err) {
    const graft_pipeline *p = &tasks->pipeline;
    graft_capacity needs = {p->tasks[task].nodes, .live_bytes = live_bytes};
    GRAFT_EACH_LINK (link, p, task)
        needs.weight += p->flows[link->value].weight;
    uint32_t unit = tasks->unit_of[task];
    for (int limit = 0; limit < LIMITS; limit++)
        if (amount_of(needs, limit) > amount_of(most, limit))
            return GRAFT_FAIL_AT(
                round->planner->graph, graft_last_node_of(round, unit), GRAFT_ERR_LIMIT,
                "%s alone has %lld %s, above the limit of %lld; raise that, or pin the node to the host",
                graft_count_with_key(&round->unit_vertices, unit) > 1 ? "its group" : "it",
                (long long)amount_of(needs, limit), limit_names[limit], (long long)amount_of(most, limit));
    return GRAFT_OK;
}

/* By task, with each in a stage of its own. NULL when out of memory. */
static int64_t *peaks_alone(const graft_pipeline *p, graft_arena *scratch) {
    graft_cuts apart = {.count = p->count - 1};
    if (!GRAFT_ALLOC(scratch, apart.stage_of, p->count))
        return NULL;
    for (uint32_t task = 0; task < p->count; task++)
        apart.stage_of[task] = task;
    return graft_stage_peaks(p, &apart, scratch);
}

graft_status graft_check_tasks(const graft_round *round, const graft_tasks *tasks, size_t stages,
                               graft_error *err) {
    const graft_pipeline *p = &tasks->pipeline;
    const int64_t *peaks = NULL;
    GRAFT_TRY(check_stage_count(tasks, stages, err));
    GRAFT_NEED(!p->limits_live_bytes || (peaks = peaks_alone(p, round->scratch)));
    for (uint32_t task = 1; task < p->count; task++)
        GRAFT_TRY(
            check_task(round, tasks, task, peaks ? peaks[task] : 0, p->capacities[p->tasks[task].part], err));
    return GRAFT_OK;
}

graft_status graft_check_task_weights(const graft_round *round, const graft_tasks *tasks, int64_t most,
                                      graft_error *err) {
    for (uint32_t task = 1; task < tasks->pipeline.count; task++)
        if (tasks->pipeline.tasks[task].size)
            GRAFT_TRY(check_task(round, tasks, task, 0, (graft_capacity){INT64_MAX, most, INT64_MAX}, err));
    return GRAFT_OK;
}

/* Goes on with a message by the tightest limit of each kind. */
static void name_limits(const graft_pipeline *p, graft_error *err) {
    const char *joint = " of ";
    if (p->least_size > 1) {
        graft_error_append(err, "%sat least %u nodes that compute", joint, p->least_size);
        joint = " and ";
    }
    for (int limit = 0; limit < LIMITS; limit++) {
        int64_t most = INT64_MAX;
        for (uint32_t task = 1; task < p->count; task++)
            most = GRAFT_MIN(most, amount_of(p->capacities[p->tasks[task].part], limit));
        if (most < INT64_MAX) {
            graft_error_append(err, "%sat most %lld %s", joint, (long long)most, limit_names[limit]);
            joint = " and ";
        }
    }
}

graft_status graft_report_no_fit(const graft_round *round, const graft_tasks *tasks, graft_error *err) {
    graft_pipeline any_number = tasks->pipeline;
    uint32_t stages = any_number.stages;
    graft_cuts fewest = {0};
    any_number.stages = 0;
    if (stages)
        GRAFT_TRY(
            graft_cut_pipeline(&any_number, &round->planner->graph->cancel, round->scratch, &fewest, err));
    if (!stages)
        graft_fail(err, GRAFT_ERR_LIMIT, "found no cuts into segments");
    else if (fewest.count > stages)
        graft_fail(err, GRAFT_ERR_LIMIT, "cannot make %u stage%s: it takes %u stages", stages, plural(stages),
                   fewest.count);
    else
        graft_fail(err, GRAFT_ERR_LIMIT, "found no cuts into %u stage%s", stages, plural(stages));
    name_limits(&tasks->pipeline, err);
    return GRAFT_ERR_LIMIT;
}
