/* The bytes that are live at once in a stage. Its nodes run in the order of their steps, whichever order of
 * the tasks chose them. */
#ifndef GRAFT_SEGMENT_STAGES_PEAKS_H
#define GRAFT_SEGMENT_STAGES_PEAKS_H

#include "base/sort.h"
#include "segment/stages/starts.h"

typedef struct graft_live_bytes {
    graft_starts tree; /* By step, and negated, so that its root has the peak. */
    graft_groups made; /* Flows by source. */
} graft_live_bytes;

/* Nothing is live at first. False when out of memory. */
bool graft_live_bytes_init(graft_live_bytes *live, const graft_pipeline *pipeline, graft_arena *scratch);

static inline void graft_add_live_bytes(graft_live_bytes *live, graft_span steps, int64_t bytes) {
    graft_add_to_starts(live->tree, steps.first, steps.last + 1, (graft_start){-bytes});
}

static inline int64_t graft_peak_bytes(const graft_live_bytes *live) {
    return -live->tree.entries[1].load;
}

/* By flow: steps that cover its life in any stage that is a stretch of the given order. NULL when out of
 * memory. */
graft_span *graft_lives_in_given_order(const graft_pipeline *pipeline, graft_arena *scratch);

/* By stage, from 1. NULL when out of memory. */
int64_t *graft_stage_peaks(const graft_pipeline *pipeline, const graft_cuts *cuts, graft_arena *scratch);

#endif
