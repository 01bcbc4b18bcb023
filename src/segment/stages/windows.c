/* The limits on a stage, by a sliding window. A longer stage has more of all that is limited, so both ends of
 * the range of its starts only move forward. */
#include "segment/stages/peaks.h"

typedef struct slider {
    const graft_pipeline *pipeline;
    const uint32_t *order;
    uint32_t *users;         /* By flow: how many places in the window make or read it. */
    const graft_span *lives; /* By flow, or NULL if live bytes do not count. */
    graft_live_bytes live;
    int64_t nodes, weight;
} slider;

/* `sign` is 1 for a place that joins the window, and -1 for one that leaves it. */
static void count_flow(slider *s, uint32_t id, int sign) {
    const graft_flow *flow = &s->pipeline->flows[id];
    if (sign > 0 ? s->users[id]++ : --s->users[id])
        return;
    s->weight += sign * flow->weight;
    if (s->lives)
        graft_add_live_bytes(&s->live, s->lives[id], sign * flow->bytes);
}

static void count_place(slider *s, uint32_t at, int sign) {
    uint32_t task = s->order[at];
    s->nodes += sign * (int64_t)s->pipeline->tasks[task].nodes;
    GRAFT_EACH_LINK (link, s->pipeline, task)
        count_flow(s, link->value, sign);
    for (uint32_t i = 0; s->lives && i < graft_count_with_key(&s->live.made, task); i++)
        count_flow(s, s->live.made.items[s->live.made.first[task] + i], sign);
}

static bool fits(const slider *s, graft_capacity most) {
    return s->nodes <= most.nodes && s->weight <= most.weight &&
           (!s->lives || graft_peak_bytes(&s->live) <= most.live_bytes);
}

static bool find_places(const graft_pipeline *p, const uint32_t *order, graft_arena *scratch,
                        graft_placed_order *placed) {
    if (!GRAFT_ZEROED(scratch, placed->place_of, p->count) ||
        !GRAFT_ZEROED(scratch, placed->last_read, p->flow_count))
        return false;
    for (uint32_t at = 1; at < p->count; at++) {
        uint32_t task = order[at];
        placed->place_of[task] = at;
        GRAFT_EACH_LINK (link, p, task)
            placed->last_read[link->value] = at;
    }
    return true;
}

bool graft_place_order(const graft_pipeline *p, const uint32_t *order, graft_arena *scratch,
                       graft_placed_order *placed) {
    slider s = {p, order};
    graft_window window = {0};
    if (!find_places(p, order, scratch, placed) || !GRAFT_ALLOC(scratch, placed->windows, p->count) ||
        !GRAFT_ZEROED(scratch, s.users, p->flow_count))
        return false;
    if (p->limits_live_bytes &&
        !(graft_live_bytes_init(&s.live, p, scratch) && (s.lives = graft_lives_in_given_order(p, scratch))))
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
