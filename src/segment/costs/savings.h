/* Planning for the least time, when back ends say what they cost. */
#ifndef GRAFT_SEGMENT_COSTS_SAVINGS_H
#define GRAFT_SEGMENT_COSTS_SAVINGS_H

#include "segment/planner.h"

/* A pipeline keeps all its stages, whatever they cost. */
static inline bool graft_goes_by_savings(const graft_settings *settings) {
    return settings->has_costs && !settings->options.stages;
}

/* The phases of planning that follow the first. */
typedef graft_status graft_later_phases(graft_planner *planner, graft_error *err);

/* ---- savings.c ---- */

graft_status graft_plan_by_savings(graft_planner *planner, graft_later_phases *finish, graft_error *err);

/* ---- fastest_path.c ---- */

/* Takes from each node's `backends` those before the one that suits it best, or all if that is the host. */
graft_status graft_prefer_fastest(const graft_timing *timing, graft_arena *scratch, uint32_t *backends,
                                  graft_error *err);

/* With back end `first` in the lead, and the later ones to fall back on. */
static inline uint32_t graft_led_by(uint32_t backends, uint32_t first) {
    return backends >> first & 1 ? backends >> first << first : backends;
}

#endif
