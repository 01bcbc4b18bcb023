#include "segment/costs/model.h"

#include "segment/costs/figures.h"
#include "segment/costs/ports.h"
#include "segment/stages/tasks.h"

const graft_cost_phases *graft_cost_model(void) {
    static const graft_cost_phases phases = {.plan_by_savings = graft_plan_by_savings,
                                             .saving_of = graft_saving_of,
                                             .time_nodes = graft_time_nodes,
                                             .place_by_bytes = graft_place_by_bytes,
                                             .split = graft_split_by_cost};
    return &phases;
}
