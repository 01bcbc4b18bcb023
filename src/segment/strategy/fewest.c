/* The `fewest` strategy is list scheduling, as soon as possible: each compute vertex takes the earliest
 * segment of its class that runs after its sources. With one class that meets the lower bound. With several
 * it is a heuristic, in which the critical path goes first: the vertices with the most runs ahead of them. */
#include "segment/strategy/timeline.h"

static bool schedule(graft_timeline *timeline, uint32_t v) {
    const graft_problem *problem = timeline->problem;
    graft_vertex vertex = problem->vertices[v];
    uint32_t ready = 1;
    for (uint32_t at = problem->first_link[v]; at < problem->first_link[v + 1]; at++)
        ready = GRAFT_MAX(ready, timeline->time[problem->links[at].from]);
    bool can_join_at_ready = graft_can_join(problem, vertex, graft_class_at(timeline, ready));
    timeline->time[v] = can_join_at_ready ? ready : ready | 1;
    if (can_join_at_ready || vertex.kind != GRAFT_VERTEX_COMPUTE)
        return true;
    graft_u32_vec *segments = &timeline->by_class[vertex.class_id];
    uint32_t passed = graft_segments_before(timeline, vertex.class_id, ready);
    if (passed == segments->count && !(GRAFT_PUSH(timeline->scratch, segments, timeline->class_at.count) &&
                                       GRAFT_PUSH(timeline->scratch, &timeline->class_at, vertex.class_id)))
        return false;
    timeline->time[v] = 2 * segments->items[passed];
    return true;
}

static bool schedule_all(graft_timeline *timeline, uint32_t *most_runs) {
    const graft_problem *problem = timeline->problem;
    graft_groups by_priority = {0};
    if (problem->compute_classes > 1) {
        const graft_runs *ahead = graft_count_runs(problem, timeline->scratch);
        uint32_t *slack = timeline->time;
        for (uint32_t v = 0; ahead && v < problem->count; v++)
            slack[v] = ahead[0].count - ahead[v].count;
        if (!ahead ||
            !graft_group_by(timeline->scratch, slack, problem->count, ahead[0].count + 1, &by_priority))
            return false;
        *most_runs = ahead[0].count;
    }
    for (uint32_t i = 1; i < problem->count; i++)
        if (!schedule(timeline, by_priority.items ? by_priority.items[i] : i))
            return false;
    if (problem->compute_classes == 1)
        *most_runs = timeline->class_at.count - 1;
    return true;
}

#ifndef NDEBUG
static bool links_go_forward(const graft_timeline *timeline) {
    for (uint32_t v = 1; v < timeline->problem->count; v++)
        GRAFT_EACH_LINK (link, timeline->problem, v)
            if (timeline->time[link->from] > timeline->time[v])
                return false;
    return true;
}
#endif

bool graft_assign_fewest(const graft_problem *problem, graft_arena *scratch, graft_assignment *assignment) {
    graft_timeline timeline = {problem, scratch};
    *assignment = (graft_assignment){0};
    if (!GRAFT_ALLOC(scratch, timeline.time, problem->count) || !GRAFT_PUSH(scratch, &timeline.class_at, 0) ||
        !GRAFT_ZEROED(scratch, timeline.by_class, problem->classes->list.count + 1) ||
        !schedule_all(&timeline, &assignment->most_runs) || !graft_place(&timeline))
        return false;
    assert(links_go_forward(&timeline));
    /* Times become segment numbers, in place. */
    assignment->segment_of = timeline.time;
    assignment->segment_count = timeline.class_at.count - 1;
    bool *has_compute;
    if (!GRAFT_ZEROED(scratch, has_compute, 2 * (size_t)timeline.class_at.count))
        return false;
    for (uint32_t v = 1; v < problem->count; v++)
        has_compute[problem->vertices[v].kind == GRAFT_VERTEX_COMPUTE ? timeline.time[v] : 0] = true;
    timeline.time[0] = 0;
    for (uint32_t v = 1; v < problem->count; v++)
        timeline.time[v] = has_compute[timeline.time[v]] ? timeline.time[v] / 2 : 0;
    return true;
}
