/* The phases of planning that go by costs. The planner reaches them only through its options' `cost_model`,
 * so that a program which does not ask for them does not link them. */
#ifndef GRAFT_SEGMENT_COSTS_MODEL_H
#define GRAFT_SEGMENT_COSTS_MODEL_H

#include "segment/costs/savings.h"

struct graft_cost_phases {
    /* These two are for settings that go by savings. */
    graft_status (*plan_by_savings)(graft_planner *planner, graft_later_phases *finish, graft_error *err);
    double (*saving_of)(const graft_settings *settings, const graft_timing *timing,
                        const graft_segment *segment);
    /* Sets the plan's `timing`. `who`, such as "a pipeline", is named if the model's sizes are open. */
    graft_status (*time_nodes)(graft_planner *planner, const char *who, graft_error *err);
    graft_status (*place_by_bytes)(graft_round *round, graft_error *err);
    /* graft_split_by_cost, of stages/tasks.h. */
    graft_status (*split)(graft_round *round, const uint64_t *weights, size_t stages, graft_error *err);
};

#endif
