/* Step 3 of a round, by costs: the candidates are cut into pipeline stages, or to fit memory limits. */
#include "segment/constraints/size.h"
#include "segment/costs/savings.h"
#include "segment/stages/tasks.h"

/* The search takes time and memory for each stage at each place. */
enum { MOST_STAGES = 256 };

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static graft_status check_stage_count(const graft_tasks *tasks, size_t stages, graft_error *err) {
    if (stages > tasks->sized)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "cannot make %zu stage%s: the main graph can have at most %u, one for each node or "
                          "group that computes on a back end",
                          stages, plural(stages), tasks->sized);
    if (stages > MOST_STAGES)
        return graft_fail(err, GRAFT_ERR_LIMIT, "cannot make %zu stages: the limit is %d", stages,
                          MOST_STAGES);
    if (stages && stages < tasks->parts)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "cannot make %zu stage%s: the graph already falls into %u segments; partition it "
                          "without stages to see why",
                          stages, plural(stages), tasks->parts);
    return GRAFT_OK;
}

static graft_status report_too_large(const graft_round *round, uint32_t unit, int64_t own, int64_t most,
                                     const char *what, graft_error *err) {
    return GRAFT_FAIL_AT(
        round->planner->graph, graft_last_node_of(round, unit), GRAFT_ERR_LIMIT,
        "%s alone has %lld %s, above the limit of %lld; raise that, or pin the node to the host",
        graft_count_with_key(&round->unit_vertices, unit) > 1 ? "its group" : "it", (long long)own, what,
        (long long)most);
}

/* Fails if a task is above a limit on its own. */
static graft_status check_tasks(const graft_round *round, const graft_tasks *tasks, graft_error *err) {
    const graft_pipeline *p = &tasks->pipeline;
    for (uint32_t task = 1; task < p->count; task++) {
        uint32_t unit = tasks->unit_of[task];
        graft_capacity own = {p->tasks[task].nodes}, most = p->capacities[p->tasks[task].part];
        GRAFT_EACH_LINK (link, p, task) {
            own.weight += p->flows[link->value].weight;
            own.live_bytes += p->flows[link->value].bytes;
        }
        for (uint32_t f = round->problem.first_value[unit]; f < round->problem.first_value[unit + 1]; f++)
            own.live_bytes += p->flows[f].bytes;
        const struct {
            int64_t own, most;
            const char *what;
        } limits[] = {{own.nodes, most.nodes, "nodes"},
                      {own.weight, most.weight, "bytes of weights"},
                      {own.live_bytes, most.live_bytes, "bytes of activations"}};
        for (size_t i = 0; i < GRAFT_COUNT(limits); i++)
            if (limits[i].own > limits[i].most)
                return report_too_large(round, unit, limits[i].own, limits[i].most, limits[i].what, err);
    }
    return GRAFT_OK;
}

/* Goes on with a message by the tightest limit of each kind. */
static graft_status name_limits(const graft_pipeline *p, graft_error *err) {
    static const char *const kinds[] = {"nodes", "bytes of weights", "bytes of activations"};
    int64_t limits[] = {INT64_MAX, INT64_MAX, INT64_MAX};
    for (uint32_t task = 1; task < p->count; task++) {
        graft_capacity most = p->capacities[p->tasks[task].part];
        limits[0] = GRAFT_MIN(limits[0], most.nodes);
        limits[1] = GRAFT_MIN(limits[1], most.weight);
        limits[2] = GRAFT_MIN(limits[2], most.live_bytes);
    }
    const char *joint = " of ";
    if (p->least_size > 1) {
        graft_error_append(err, "%sat least %u nodes that compute", joint, p->least_size);
        joint = " and ";
    }
    for (size_t i = 0; i < GRAFT_COUNT(limits); i++)
        if (limits[i] < INT64_MAX) {
            graft_error_append(err, "%sat most %lld %s", joint, (long long)limits[i], kinds[i]);
            joint = " and ";
        }
    return GRAFT_ERR_LIMIT;
}

static graft_status report_no_fit(graft_round *round, graft_tasks *tasks, graft_error *err) {
    uint32_t stages = tasks->pipeline.stages;
    graft_cuts cuts = {0};
    tasks->pipeline.stages = 0;
    if (stages)
        GRAFT_TRY(
            graft_cut_pipeline(&tasks->pipeline, &round->planner->graph->cancel, round->scratch, &cuts, err));
    if (!stages)
        graft_fail(err, GRAFT_ERR_LIMIT, "found no cuts into segments");
    else if (cuts.count > stages)
        graft_fail(err, GRAFT_ERR_LIMIT, "cannot make %u stage%s: it takes %u", stages, plural(stages),
                   cuts.count);
    else
        graft_fail(err, GRAFT_ERR_LIMIT, "found no cuts into %u stage%s", stages, plural(stages));
    return name_limits(&tasks->pipeline, err);
}

static bool adopt(graft_round *round, const graft_tasks *tasks, const graft_cuts *cuts) {
    round->assignment.segment_count = cuts->count;
    if (!GRAFT_ZEROED(round->scratch, round->assignment.segment_of, round->problem.count))
        return false;
    for (uint32_t task = 1; task < tasks->pipeline.count; task++)
        round->assignment.segment_of[tasks->unit_of[task]] = cuts->stage_of[task];
    return graft_sink_into_pieces(round);
}

/* A back end's own limit only says which nodes it can take, but no plan meets the caller's if one node is
 * above it. `whole` is the round before next-fit left such nodes out. */
static graft_status check_weights(const graft_round *round, const graft_round *whole, const uint64_t *weights,
                                  graft_error *err) {
    int64_t most = graft_tighter_limit(round->planner->settings.options.max_weight_bytes, 0);
    bool leaves_out = false;
    graft_tasks tasks;
    for (uint32_t unit = 1; unit < round->problem.count; unit++)
        leaves_out |=
            round->problem.vertices[unit].kind == GRAFT_VERTEX_COMPUTE && !round->assignment.segment_of[unit];
    if (!leaves_out || most == INT64_MAX || round->planner->settings.assumed_op)
        return GRAFT_OK;
    GRAFT_NEED(graft_list_tasks(whole, weights, 0, &tasks));
    for (uint32_t task = 1; task < tasks.pipeline.count; task++) {
        int64_t own = 0;
        GRAFT_EACH_LINK (link, &tasks.pipeline, task)
            own += tasks.pipeline.flows[link->value].weight;
        if (own > most && tasks.pipeline.tasks[task].size)
            return report_too_large(round, tasks.unit_of[task], own, most, "bytes of weights", err);
    }
    return GRAFT_OK;
}

/* Limits on weights and size need no shapes, so next-fit comes first. If it has to cut, and the sizes are
 * known, as many pieces or fewer are cut where the traffic is least. */
static graft_status lessen_traffic(graft_round *round, const uint64_t *weights, graft_error *err) {
    graft_planner *p = round->planner;
    graft_round whole = *round;
    graft_tasks tasks;
    graft_cuts cuts;
    GRAFT_NEED(graft_split_large(round, weights));
    GRAFT_TRY(check_weights(round, &whole, weights, err));
    if (round->assignment.segment_count <= whole.assignment.segment_count || p->settings.assumed_op ||
        p->settings.options.strategy != GRAFT_FEWEST || p->settings.options.min_size > 1 ||
        round->state->contexts.region != GRAFT_MAIN || !p->settings.limits_weights)
        return GRAFT_OK;
    GRAFT_TRY(graft_look_for_timing(p, err));
    if (p->lacks_sizes)
        return GRAFT_OK;
    GRAFT_NEED(graft_list_tasks(&whole, weights, 0, &tasks));
    GRAFT_TRY(graft_cut_pipeline(&tasks.pipeline, &p->graph->cancel, round->scratch, &cuts, err));
    GRAFT_NEED(!cuts.count || cuts.count > round->assignment.segment_count || adopt(round, &tasks, &cuts));
    return GRAFT_OK;
}

graft_status graft_split_by_cost(graft_round *round, const uint64_t *weights, size_t stages,
                                 graft_error *err) {
    graft_planner *p = round->planner;
    graft_tasks tasks;
    graft_cuts cuts;
    if (!stages && !round->limits_activations)
        return lessen_traffic(round, weights, err);
    const char *who = stages ? "a pipeline" : "a limit on activations";
    if (p->settings.options.strategy != GRAFT_FEWEST)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "%s needs the strategy \"fewest\"", who);
    if ((unsigned)p->settings.options.balance > GRAFT_BALANCE_WEIGHTS)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no balance %d",
                          (int)p->settings.options.balance);
    if (p->settings.options.max_segments &&
        p->settings.options.max_segments < stages + p->support.earlier_calls && stages)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "cannot make %zu stage%s and keep at most %zu segments",
                          stages, plural(stages), p->settings.options.max_segments);
    GRAFT_TRY(graft_time_nodes(p, who, err));
    GRAFT_NEED(graft_list_tasks(round, weights, (uint32_t)GRAFT_MIN(stages, MOST_STAGES), &tasks));
    GRAFT_TRY(check_stage_count(&tasks, stages, err));
    GRAFT_TRY(check_tasks(round, &tasks, err));
    if (!tasks.sized)
        return GRAFT_OK;
    if (stages && graft_times_are_guesses(&p->settings) && p->settings.options.balance == GRAFT_BALANCE_TIME)
        GRAFT_TRY(graft_find_layers(round, &tasks, err));
    GRAFT_TRY(graft_cut_pipeline(&tasks.pipeline, &p->graph->cancel, round->scratch, &cuts, err));
    if (!cuts.count)
        return report_no_fit(round, &tasks, err);
    GRAFT_NEED(adopt(round, &tasks, &cuts));
    return GRAFT_OK;
}
