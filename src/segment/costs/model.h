/* The phases of planning that go by costs. The planner reaches them only through its options' `cost_model`,
 * so that a program which does not ask for them does not link them. */
#ifndef GRAFT_SEGMENT_COSTS_MODEL_H
#define GRAFT_SEGMENT_COSTS_MODEL_H

#include "segment/planner.h"

struct graft_cost_phases {
    /* Sets the plan's `timing`. `who`, such as "a pipeline", is named if the model's sizes are open. */
    graft_status (*time_nodes)(graft_planner *planner, const char *who, graft_error *err);
};

#endif
