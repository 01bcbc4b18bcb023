/* Random topological orders of a pipeline's tasks. Every run draws the same ones. */
#ifndef GRAFT_SEGMENT_STAGES_ORDERS_H
#define GRAFT_SEGMENT_STAGES_ORDERS_H

#include "base/sort.h"
#include "segment/stages/pipeline.h"

typedef struct graft_shuffler {
    graft_groups neighbours[2]; /* The tasks after each, and those before it. */
    uint32_t *waiting, *ready;  /* Room for drawing one order. */
    uint32_t count, draws;
} graft_shuffler;

/* False when out of memory. */
bool graft_shuffler_init(graft_shuffler *shuffler, const graft_pipeline *pipeline, graft_arena *storage);

/* Fills in `order` from place 1 on, working from its end if `backward`. */
void graft_shuffle(graft_shuffler *shuffler, bool backward, uint32_t *order);

#endif
