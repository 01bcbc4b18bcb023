/* Step 3 of a round, by costs: the candidates are cut into pipeline stages, or to fit memory limits. */
#include "segment/constraints/size.h"
#include "segment/costs/ports.h"
#include "segment/stages/tasks.h"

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
    return graft_check_task_weights(round, &tasks, most, err);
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

static bool times_are_guesses(const graft_settings *settings) {
    return !settings->options.time_count && settings->options.link <= 0 && !settings->has_costs;
}

graft_status graft_split_by_cost(graft_round *round, const uint64_t *weights, size_t stages,
                                 graft_error *err) {
    graft_planner *p = round->planner;
    graft_tasks tasks;
    graft_cuts cuts;
    if (!stages && !round->limits_activations)
        return lessen_traffic(round, weights, err);
    const char *who = stages ? "a pipeline" : "a limit on activations";
    GRAFT_TRY(graft_check_stage_options(p, stages, who, err));
    GRAFT_TRY(graft_time_nodes(p, who, err));
    GRAFT_NEED(graft_list_tasks(round, weights, (uint32_t)GRAFT_MIN(stages, GRAFT_MOST_STAGES), &tasks));
    GRAFT_TRY(graft_check_tasks(round, &tasks, stages, err));
    if (!tasks.sized)
        return GRAFT_OK;
    if (stages && times_are_guesses(&p->settings) && p->settings.options.balance == GRAFT_BALANCE_TIME)
        GRAFT_TRY(graft_find_layers(round, &tasks, err));
    GRAFT_TRY(graft_cut_pipeline(&tasks.pipeline, &p->graph->cancel, round->scratch, &cuts, err));
    if (!cuts.count)
        return graft_report_no_fit(round, &tasks, err);
    GRAFT_NEED(adopt(round, &tasks, &cuts));
    return GRAFT_OK;
}
