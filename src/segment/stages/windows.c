/* The limits on a stage, by a sliding window. A longer stage has more of all that is limited, so both ends of
 * the range of its starts only move forward. */
#include "segment/stages/starts.h"

typedef struct slider {
    const graft_pipeline *pipeline;
    const uint32_t *order;
    graft_placed_order run; /* The order in which flows live and die. */
    uint32_t *users;        /* By flow: how many places in the window make or read it. */
    graft_groups made;      /* Flows by source. */
    graft_starts live;      /* By place, the live bytes, negated so that the root has their peak. */
    int64_t nodes, weight;
} slider;

/* `sign` is 1 for a place that joins the window, and -1 for one that leaves it. */
static void count_flow(slider *s, uint32_t id, int sign) {
    const graft_flow *flow = &s->pipeline->flows[id];
    if (sign > 0 ? s->users[id]++ : --s->users[id])
        return;
    s->weight += sign * flow->weight;
    uint32_t born = s->run.place_of[flow->source], end = flow->source && flow->is_output
                                                             ? s->pipeline->count
                                                             : GRAFT_MAX(born, s->run.last_read[id]) + 1;
    if (s->pipeline->limits_live_bytes)
        graft_add_to_starts(s->live, born, end, (graft_start){-sign * flow->bytes});
}

static void count_place(slider *s, uint32_t at, int sign) {
    uint32_t task = s->order[at];
    s->nodes += sign * (int64_t)s->pipeline->tasks[task].nodes;
    GRAFT_EACH_LINK (link, s->pipeline, task)
        count_flow(s, link->value, sign);
    for (uint32_t i = 0; s->made.first && i < graft_count_with_key(&s->made, task); i++)
        count_flow(s, s->made.items[s->made.first[task] + i], sign);
}

static bool prepare_live_bytes(slider *s, graft_arena *scratch) {
    const graft_pipeline *p = s->pipeline;
    uint32_t *sources;
    graft_start *entries;
    if (!GRAFT_ALLOC(scratch, sources, p->flow_count) || !GRAFT_ALLOC(scratch, entries, 4 * (size_t)p->count))
        return false;
    for (uint32_t flow = 0; flow < p->flow_count; flow++)
        sources[flow] = p->flows[flow].source;
    s->live = graft_clear_starts(entries, p->count);
    return graft_group_by(scratch, sources, p->flow_count, p->count, &s->made);
}

static bool fits(const slider *s, graft_capacity most) {
    return s->nodes <= most.nodes && s->weight <= most.weight &&
           (!s->live.entries || -s->live.entries[1].load <= most.live_bytes);
}

/* With no `order`, it is the given one. */
static bool find_places(const graft_pipeline *p, const uint32_t *order, graft_arena *scratch,
                        graft_placed_order *placed) {
    if (!GRAFT_ZEROED(scratch, placed->place_of, p->count) ||
        !GRAFT_ZEROED(scratch, placed->last_read, p->flow_count))
        return false;
    for (uint32_t at = 1; at < p->count; at++) {
        uint32_t task = order ? order[at] : at;
        placed->place_of[task] = at;
        GRAFT_EACH_LINK (link, p, task)
            placed->last_read[link->value] = at;
    }
    return true;
}

bool graft_place_order(const graft_pipeline *p, const uint32_t *order, bool runs_so, graft_arena *scratch,
                       graft_placed_order *placed) {
    slider s = {p, order};
    graft_window window = {0};
    if (!find_places(p, order, scratch, placed) || !GRAFT_ALLOC(scratch, placed->windows, p->count) ||
        !GRAFT_ZEROED(scratch, s.users, p->flow_count))
        return false;
    s.run = *placed;
    if (p->limits_live_bytes &&
        !(prepare_live_bytes(&s, scratch) && (runs_so || find_places(p, NULL, scratch, &s.run))))
        return false;
    for (uint32_t at = 1, size = 0; at < p->count; at++) {
        graft_task task = p->tasks[order[at]];
        count_place(&s, at, 1);
        while (window.first < at &&
               (!fits(&s, p->capacities[task.part]) || p->tasks[order[window.first + 1]].part != task.part))
            count_place(&s, ++window.first, -1);
        for (size += task.size; size >= p->least_size;)
            size -= p->tasks[order[++window.end]].size;
        placed->windows[at] = (graft_window){window.first, p->is_barred && p->is_barred[at] ? 0 : window.end};
    }
    return true;
}
