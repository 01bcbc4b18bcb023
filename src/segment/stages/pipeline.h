/* Cutting a DAG into pipeline stages, on plain arrays. A task is what cannot be divided, a flow is a tensor
 * or a weight, and a load is what the stages are to share evenly, such as time. A place is a position in a
 * topological order. Costs are whole numbers, so that every platform finds the same cuts. */
#ifndef GRAFT_SEGMENT_STAGES_PIPELINE_H
#define GRAFT_SEGMENT_STAGES_PIPELINE_H

#include "base/cancel.h"
#include "segment/strategy/problem.h"

/* Above any sum of loads or of bytes, with room to add to it. */
#define GRAFT_ENDLESS (INT64_MAX / 4)

typedef struct graft_task {
    int64_t load;
    uint32_t part;  /* Tasks of different parts never share a stage, and no link leads to an earlier part. */
    uint32_t nodes; /* For a capacity. */
    uint32_t size;  /* For `least_size`. */
} graft_task;

typedef struct graft_flow {
    int64_t load;    /* On a stage that it enters or leaves. */
    int64_t bytes;   /* Traffic for each stage that it enters, and memory while it is live. */
    int64_t weight;  /* On each stage that reads it. */
    uint32_t source; /* A task, or 0 if it comes from outside. */
    bool is_output;  /* It leaves its stage wherever its readers are. */
} graft_flow;

/* The steps from `first` to `last`. A step is the run of one node, and a group's need not follow each other.
 */
typedef struct graft_span {
    uint32_t first, last;
} graft_span;

/* What a stage may hold. */
typedef struct graft_capacity {
    int64_t nodes, weight;
    int64_t live_bytes; /* Of the flows that it makes or reads, at any one step. */
} graft_capacity;

/* Tasks are numbered from 1 in topological order, part by part, and flows from 1; flow 0 is all zeros. */
typedef struct graft_pipeline {
    uint32_t count, flow_count; /* One more than the last. */
    const graft_task *tasks;
    const graft_flow *flows;
    /* As in graft_problem. A link's value is a flow, or 0, and it comes from that flow's source. */
    const uint32_t *first_link;
    const graft_link *links;
    uint32_t stages;                  /* 0: as few as the limits allow. */
    uint32_t least_size;              /* At least 1. */
    const graft_capacity *capacities; /* By part. */
    bool limits_live_bytes;
    /* Only with that limit: when each task runs, and each flow from its making to its last reading. */
    const graft_span *task_steps, *flow_steps;
    uint32_t last_step;
    /* By task: its layer of the model, a number below `count`, or 0. It is given only if the loads are
     * guesses, which are then worth less than whole layers. */
    const uint32_t *layers;
    const bool *is_barred; /* By place, or NULL: no stage may end there. */
} graft_pipeline;

typedef struct graft_cuts {
    uint32_t *stage_of; /* By task, from 1. */
    uint32_t count;     /* 0 if no cuts meet the limits. */
    int64_t slowest;    /* No stage has more load. */
    int64_t traffic;    /* Known only where it was minimised. */
} graft_cuts;

/* ---- search.c ---- */

/* Finds stages whose greatest load is least, and among nearly equal ones, those with the least traffic. That
 * is NP-hard, so it slices many orders. Unless it keeps layers whole, no slicing of the given order has a
 * lighter slowest stage. */
graft_status graft_cut_pipeline(const graft_pipeline *pipeline, const graft_cancel *cancel,
                                graft_arena *scratch, graft_cuts *cuts, graft_error *err);

/* ---- whole_layers.c ---- */

/* Replaces cuts that go through a layer by the best ones between layers, if those have no more traffic, and
 * are as fast, or nearly so with equally many layers in each stage. False when out of memory. */
bool graft_keep_layers_whole(const graft_pipeline *pipeline, graft_arena *scratch, graft_cuts *cuts);

/* ---- windows.c ---- */

/* The cuts from `first` to before `end`. Cut c lies after place c of an order. */
typedef struct graft_window {
    uint32_t first, end;
} graft_window;

typedef struct graft_placed_order {
    uint32_t *place_of;    /* By task. */
    uint32_t *last_read;   /* By flow: the place of its last reader. */
    graft_window *windows; /* By place: where a stage that ends there may start, within all limits. */
} graft_placed_order;

/* Live bytes are those in the given order, which is only an estimate for the stages of another. False when
 * out of memory. */
bool graft_place_order(const graft_pipeline *pipeline, const uint32_t *order, graft_arena *scratch,
                       graft_placed_order *placed);

/* ---- slice.c ---- */

/* The best cuts of one order, which is by place from 1 and keeps each part together. No stage gets more load
 * than `cuts->slowest`. It minimises that, or `by_traffic`, the traffic. If there are such cuts they replace
 * `cuts`, unless they have more traffic and that is what counts. False when out of memory. */
bool graft_slice_order(const graft_pipeline *pipeline, const uint32_t *order, bool by_traffic,
                       graft_arena *scratch, graft_cuts *cuts);

#endif
