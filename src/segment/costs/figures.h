/* Segments in bytes and seconds. */
#ifndef GRAFT_SEGMENT_COSTS_FIGURES_H
#define GRAFT_SEGMENT_COSTS_FIGURES_H

#include "graft/cost.h"
#include "segment/costs/timing.h"

/* All but the share, the weights and the peak. */
graft_segment_figures graft_time_segment(graft_device_timing device, const graft_timing *timing,
                                         const graft_segment *segment);

/* The seconds that it saves in one run of the model. */
double graft_saving_of(const graft_settings *settings, const graft_timing *timing,
                       const graft_segment *segment);

#endif
