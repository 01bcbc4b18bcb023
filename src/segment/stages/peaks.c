#include "segment/stages/peaks.h"

bool graft_live_bytes_init(graft_live_bytes *live, const graft_pipeline *p, graft_arena *scratch) {
    uint32_t *sources;
    graft_start *entries;
    if (!GRAFT_ALLOC(scratch, sources, p->flow_count) ||
        !GRAFT_ALLOC(scratch, entries, 4 * ((size_t)p->last_step + 1)))
        return false;
    for (uint32_t flow = 0; flow < p->flow_count; flow++)
        sources[flow] = p->flows[flow].source;
    live->tree = graft_clear_starts(entries, p->last_step + 1);
    return graft_group_by(scratch, sources, p->flow_count, p->count, &live->made);
}

/* The last step at which this task may need the flow. */
static uint32_t last_use(const graft_pipeline *p, uint32_t flow, uint32_t task) {
    return GRAFT_MIN(p->flow_steps[flow].last, p->task_steps[task].last);
}

/* Its life in the stage that makes it, if no other task reads it. One from outside is there from the start.
 */
static graft_span own_life(const graft_pipeline *p, uint32_t flow) {
    uint32_t source = p->flows[flow].source, born = p->flow_steps[flow].first;
    if (!source)
        return (graft_span){0};
    return (graft_span){born,
                        p->flows[flow].is_output ? p->last_step : GRAFT_MAX(born, last_use(p, flow, source))};
}

/* A flow that crosses a cut is live to the last step before that, and from the first step after it. Those are
 * its own steps, unless the nodes of a group run in between those of other tasks. */
graft_span *graft_lives_in_given_order(const graft_pipeline *p, graft_arena *scratch) {
    graft_span *lives;
    uint32_t *first_after; /* By task: the first step of those after it. */
    if (!GRAFT_ALLOC(scratch, lives, p->flow_count) || !GRAFT_ALLOC(scratch, first_after, p->count))
        return NULL;
    first_after[p->count - 1] = p->last_step;
    for (uint32_t task = p->count - 1; task; task--)
        first_after[task - 1] = GRAFT_MIN(first_after[task], p->task_steps[task].first);
    for (uint32_t flow = 0; flow < p->flow_count; flow++)
        lives[flow] = own_life(p, flow);
    for (uint32_t task = 1, last_before = 0; task < p->count; task++) {
        GRAFT_EACH_LINK (link, p, task) {
            graft_span *life = &lives[link->value];
            uint32_t last = GRAFT_MAX(last_before, last_use(p, link->value, task));
            life->first = GRAFT_MIN(life->first, first_after[p->flows[link->value].source]);
            life->last = GRAFT_MAX(life->last, last);
        }
        last_before = GRAFT_MAX(last_before, p->task_steps[task].last);
    }
    return lives;
}

typedef struct measurer {
    const graft_pipeline *pipeline;
    graft_live_bytes live;
    uint32_t *last_stage; /* By flow: the last that reads it. */
    uint32_t *seen_in;    /* By flow: the stage that `lives` is for. */
    graft_span *lives;
    uint32_t *flows, flow_count; /* Those of this stage. */
} measurer;

static void note_use(measurer *m, uint32_t flow, uint32_t task, uint32_t stage) {
    const graft_pipeline *p = m->pipeline;
    graft_span *life = &m->lives[flow];
    if (m->seen_in[flow] != stage) {
        m->seen_in[m->flows[m->flow_count++] = flow] = stage;
        *life = p->flows[flow].source == task ? own_life(p, flow) : (graft_span){0};
    }
    uint32_t last = m->last_stage[flow] > stage ? p->last_step : last_use(p, flow, task);
    life->last = GRAFT_MAX(life->last, last);
}

static int64_t peak_of(measurer *m, const graft_groups *stages, uint32_t stage) {
    const graft_pipeline *p = m->pipeline;
    const graft_groups *made = &m->live.made;
    m->flow_count = 0;
    for (uint32_t at = stages->first[stage]; at < stages->first[stage + 1]; at++) {
        uint32_t task = stages->items[at];
        GRAFT_EACH_LINK (link, p, task)
            note_use(m, link->value, task, stage);
        for (uint32_t i = made->first[task]; i < made->first[task + 1]; i++)
            note_use(m, made->items[i], task, stage);
    }
    for (uint32_t i = 0; i < m->flow_count; i++)
        graft_add_live_bytes(&m->live, m->lives[m->flows[i]], p->flows[m->flows[i]].bytes);
    int64_t peak = graft_peak_bytes(&m->live);
    for (uint32_t i = 0; i < m->flow_count; i++)
        graft_add_live_bytes(&m->live, m->lives[m->flows[i]], -p->flows[m->flows[i]].bytes);
    return peak;
}

int64_t *graft_stage_peaks(const graft_pipeline *p, const graft_cuts *cuts, graft_arena *scratch) {
    measurer m = {p};
    graft_groups stages;
    int64_t *peaks;
    if (!graft_live_bytes_init(&m.live, p, scratch) || !GRAFT_ZEROED(scratch, m.last_stage, p->flow_count) ||
        !GRAFT_ZEROED(scratch, m.seen_in, p->flow_count) || !GRAFT_ALLOC(scratch, m.lives, p->flow_count) ||
        !GRAFT_ALLOC(scratch, m.flows, p->flow_count) || !GRAFT_ZEROED(scratch, peaks, cuts->count + 1) ||
        !graft_group_by(scratch, cuts->stage_of, p->count, cuts->count + 1, &stages))
        return NULL;
    for (uint32_t task = 1; task < p->count; task++)
        GRAFT_EACH_LINK (link, p, task)
            m.last_stage[link->value] = GRAFT_MAX(m.last_stage[link->value], cuts->stage_of[task]);
    for (uint32_t stage = 1; stage <= cuts->count; stage++)
        peaks[stage] = peak_of(&m, &stages, stage);
    return peaks;
}
