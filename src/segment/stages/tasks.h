/* A round's candidates as a pipeline to cut. */
#ifndef GRAFT_SEGMENT_STAGES_TASKS_H
#define GRAFT_SEGMENT_STAGES_TASKS_H

#include "segment/planner.h"
#include "segment/stages/pipeline.h"

typedef struct graft_tasks {
    graft_pipeline pipeline;
    uint32_t *unit_of; /* By task. */
    uint32_t parts;    /* The candidates that are not empty. */
    uint32_t sized;    /* The tasks that have a compute node. */
} graft_tasks;

static inline bool graft_times_are_guesses(const graft_settings *settings) {
    return !settings->options.time_count && settings->options.link <= 0 && !settings->has_costs;
}

/* The node that stands for a unit. */
static inline uint32_t graft_last_node_of(const graft_round *round, uint32_t unit) {
    return graft_node_of_vertex(round->state,
                                round->unit_vertices.items[round->unit_vertices.first[unit + 1] - 1]);
}

/* ---- tasks.c ---- */

/* Each unit in a candidate is a task, but for the constants: those that are stored become flows with a
 * weight, which `weights` has by vertex, or NULL if they do not count. If the plan has no timing,
 * only the weights and sizes are filled in. */
bool graft_list_tasks(const graft_round *round, const uint64_t *weights, uint32_t stages, graft_tasks *tasks);

/* ---- layers.c ---- */

/* Sets the pipeline's `layers`. */
graft_status graft_find_layers(const graft_round *round, graft_tasks *tasks, graft_error *err);

/* ---- split.c ---- */

/* As graft_split_large, but it cuts by time and bytes: into `stages`, if that is not 0. */
graft_status graft_split_by_cost(graft_round *round, const uint64_t *weights, size_t stages,
                                 graft_error *err);

#endif
