#include "segment/costs/model.h"

const graft_cost_phases *graft_cost_model(void) {
    static const graft_cost_phases phases = {.time_nodes = graft_time_nodes};
    return &phases;
}
