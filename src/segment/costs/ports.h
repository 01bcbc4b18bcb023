/* Placement by bytes: `fewest` again, with each port costing what it moves. */
#ifndef GRAFT_SEGMENT_COSTS_PORTS_H
#define GRAFT_SEGMENT_COSTS_PORTS_H

#include "segment/planner.h"

/* As graft_time_nodes, but open sizes are no error: they set the planner's `lacks_sizes`. */
graft_status graft_look_for_timing(graft_planner *planner, graft_error *err);

/* Replaces an assignment of `fewest` by one whose ports move fewer bytes, if those are known. */
graft_status graft_place_by_bytes(graft_round *round, graft_error *err);

#endif
