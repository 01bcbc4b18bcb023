/* A round's candidates as a pipeline to cut. */
#ifndef GRAFT_SEGMENT_STAGES_TASKS_H
#define GRAFT_SEGMENT_STAGES_TASKS_H

#include "segment/planner.h"
#include "segment/stages/pipeline.h"

/* The search takes time and memory for each stage at each place. */
enum { GRAFT_MOST_STAGES = 256 };

typedef struct graft_tasks {
    graft_pipeline pipeline;
    uint32_t *unit_of; /* By task. */
    uint32_t parts;    /* The candidates that are not empty. */
    uint32_t sized;    /* The tasks that have a compute node. */
} graft_tasks;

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

/* ---- refusals.c ---- */

/* `who`, such as "a pipeline", is named in the message. */
graft_status graft_check_stage_options(const graft_planner *planner, size_t stages, const char *who,
                                       graft_error *err);

/* Fails if the tasks cannot make this many stages, or if one is above a limit on its own. */
graft_status graft_check_tasks(const graft_round *round, const graft_tasks *tasks, size_t stages,
                               graft_error *err);

/* Fails if a task that computes has more than `most` bytes of weights. */
graft_status graft_check_task_weights(const graft_round *round, const graft_tasks *tasks, int64_t most,
                                      graft_error *err);

/* The error for a search that found no cuts. It names the limits, and how many stages would meet them. */
graft_status graft_report_no_fit(const graft_round *round, const graft_tasks *tasks, graft_error *err);

/* ---- split.c ---- */

/* As graft_split_large, but it cuts by time and bytes: into `stages`, if that is not 0. */
graft_status graft_split_by_cost(graft_round *round, const uint64_t *weights, size_t stages,
                                 graft_error *err);

#endif
