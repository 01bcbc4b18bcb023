/* The `fewest` strategy's schedule: segment k runs at time 2k, and the host at the odd times between.
 * No link goes back in time, so whatever the times are, the segments form no cycle. */
#ifndef GRAFT_SEGMENT_STRATEGY_TIMELINE_H
#define GRAFT_SEGMENT_STRATEGY_TIMELINE_H

#include "segment/strategy/problem.h"

typedef struct graft_timeline {
    const graft_problem *problem;
    graft_arena *scratch;
    uint32_t *time;          /* By vertex. */
    graft_u32_vec class_at;  /* By segment, from 1. */
    graft_u32_vec *by_class; /* Each class's segments, ascending. */
} graft_timeline;

static inline bool graft_is_host_time(uint32_t time) {
    return time % 2;
}

/* The class of the segment that runs at this time; 0 if none does. */
static inline uint32_t graft_class_at(const graft_timeline *timeline, uint32_t time) {
    return !graft_is_host_time(time) && time / 2 < timeline->class_at.count
               ? timeline->class_at.items[time / 2]
               : 0;
}

/* How many of the class's segments run before `time`. */
static inline uint32_t graft_segments_before(const graft_timeline *timeline, uint32_t class_id,
                                             uint32_t time) {
    const graft_u32_vec *segments = &timeline->by_class[class_id];
    if (segments->count + 1 == timeline->class_at.count) /* It has them all. */
        return GRAFT_MIN((time - 1) / 2, segments->count);
    uint32_t before = 0;
    for (uint32_t end = segments->count; before < end;) {
        uint32_t middle = before + (end - before) / 2;
        if (2 * segments->items[middle] < time)
            before = middle + 1;
        else
            end = middle;
    }
    return before;
}

/* Starting from the earliest times, moves vertices to where the segments have fewer ports, and sinks
 * constants to their readers. */
bool graft_place(graft_timeline *timeline);

#endif
