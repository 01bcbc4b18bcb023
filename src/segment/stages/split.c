/* Step 3 of a round, by costs: the candidates are cut into pipeline stages, or to fit memory limits. */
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

/* Fails if a task is above a limit on its own. */
static graft_status check_tasks(const graft_round *round, const graft_tasks *tasks, graft_error *err) {
    const graft_pipeline *p = &tasks->pipeline;
    const graft_graph *graph = round->planner->graph;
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
        uint32_t last = round->unit_vertices.items[round->unit_vertices.first[unit + 1] - 1];
        for (size_t i = 0; i < GRAFT_COUNT(limits); i++)
            if (limits[i].own > limits[i].most)
                return GRAFT_FAIL_AT(graph, graft_node_of_vertex(round->state, last), GRAFT_ERR_LIMIT,
                                     "%s alone has %lld %s, above the limit of %lld; raise that, or pin the "
                                     "node to the host",
                                     own.nodes > 1 ? "its group" : "it", (long long)limits[i].own,
                                     limits[i].what, (long long)limits[i].most);
    }
    return GRAFT_OK;
}

static graft_status report_no_fit(graft_round *round, graft_tasks *tasks, graft_error *err) {
    uint32_t stages = tasks->pipeline.stages;
    graft_cuts cuts = {0};
    tasks->pipeline.stages = 0;
    if (stages)
        GRAFT_TRY(
            graft_cut_pipeline(&tasks->pipeline, &round->planner->graph->cancel, round->scratch, &cuts, err));
    if (cuts.count > stages)
        return graft_fail(err, GRAFT_ERR_LIMIT, "cannot make %u stage%s within the limits, which take %u",
                          stages, plural(stages), cuts.count);
    return graft_fail(err, GRAFT_ERR_LIMIT, "found no cuts that meet the limits on size and memory");
}

static bool adopt(graft_round *round, const graft_tasks *tasks, const graft_cuts *cuts) {
    round->assignment.segment_count = cuts->count;
    if (!GRAFT_ZEROED(round->scratch, round->assignment.segment_of, round->problem.count))
        return false;
    for (uint32_t task = 1; task < tasks->pipeline.count; task++)
        round->assignment.segment_of[tasks->unit_of[task]] = cuts->stage_of[task];
    return graft_sink_into_pieces(round);
}

/* Limits on weights and size need no shapes, so next-fit comes first. If it has to cut, and the sizes are
 * known, as many pieces or fewer are cut where the traffic is least. */
static graft_status lessen_traffic(graft_round *round, const uint64_t *weights, graft_error *err) {
    graft_planner *p = round->planner;
    graft_round whole = *round;
    graft_tasks tasks;
    graft_cuts cuts;
    GRAFT_NEED(graft_split_large(round, weights));
    if (round->assignment.segment_count <= whole.assignment.segment_count || p->settings.assumed_op ||
        p->settings.options.strategy != GRAFT_FEWEST || p->settings.options.min_size > 1 ||
        round->lacks_sizes || round->state->contexts.region != GRAFT_MAIN || !p->settings.limits_weights)
        return GRAFT_OK;
    graft_status status = graft_time_nodes(p, "", err);
    round->lacks_sizes = status == GRAFT_ERR_UNSUPPORTED;
    if (round->lacks_sizes)
        return GRAFT_OK;
    GRAFT_TRY(status);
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
    GRAFT_TRY(graft_cut_pipeline(&tasks.pipeline, &p->graph->cancel, round->scratch, &cuts, err));
    if (!cuts.count)
        return report_no_fit(round, &tasks, err);
    GRAFT_NEED(adopt(round, &tasks, &cuts));
    return GRAFT_OK;
}
