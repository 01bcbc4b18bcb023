/* The state of planning, shared by its phases. plan.c lists them. */
#ifndef GRAFT_SEGMENT_PLANNER_H
#define GRAFT_SEGMENT_PLANNER_H

#include "segment/costs/timing.h"
#include "segment/plan.h"
#include "segment/strategy/problem.h"

typedef struct graft_planner {
    graft_plan *plan;
    const graft_graph *graph;
    graft_settings settings;
    graft_arena *scratch;
    graft_call_graph calls;
    graft_support support;
    graft_boundaries boundaries;
    uint32_t *vertex_of; /* By node id, in its region's problem. */
    uint32_t next_number;
    size_t trial_segments; /* A trial only counts its segments. */
    bool *op_is_in_use;    /* By symbol. NULL until a segment's name is found among the ops. */
    bool lacks_sizes;      /* Timing was tried, but the model's sizes are open. */
} graft_planner;

/* Sets the plan's `timing`, for `who`, such as "a pipeline", to go by. */
static inline graft_status graft_time_nodes(graft_planner *planner, const char *who, graft_error *err) {
    return graft_need_timing(&planner->settings, &planner->calls, who, &planner->plan->arena,
                             &planner->plan->timing, err);
}

/* The planning of one region. */
typedef struct graft_region_state {
    graft_arena *scratch;
    graft_interface interface;
    graft_contexts contexts;
    graft_problem problem;
    graft_assignment assignment;
} graft_region_state;

static inline uint32_t graft_node_of_vertex(const graft_region_state *state, uint32_t vertex) {
    return state->contexts.order.items[vertex - 1];
}

/* One run of the strategy on what is left of a region. The vertices of its problem are called units: one for
 * each accepted segment, one for each group, and one for each other vertex of the region. */
typedef struct graft_round {
    graft_planner *planner;
    graft_region_state *state;
    graft_arena *scratch;
    graft_vertex *vertices;     /* Those of the region, as they are now. */
    uint32_t *backends;         /* By vertex: those that have not refused it. */
    uint32_t *unit_of;          /* By vertex. */
    graft_groups unit_vertices; /* Each unit's vertices. */
    graft_problem problem;
    graft_assignment assignment; /* Of the units. */
    bool limits_activations;
} graft_round;

/* ---- plan.c ---- */

/* A plan as if a back end supported one more op, or with other times. */
typedef struct graft_trial {
    uint32_t op, backend;       /* A symbol and an index. */
    graft_shapes *shapes;       /* One analysis serves all trials. */
    const graft_timing *timing; /* Likewise, if the plan has one. */
    size_t segment_count;
    double seconds_saved;
    uint64_t work;
    graft_plan **kept; /* If it is set, the plan goes there, for the caller to destroy. */
} graft_trial;

/* Fills in the trial's results. */
graft_status graft_plan_trial(const graft_graph *graph, const graft_partition_options *options,
                              graft_trial *trial, graft_error *err);

/* Notes one pass of planning over the whole problem. Unlike time, the sum is the same in every run. */
static inline void graft_add_work(graft_planner *planner, const graft_problem *problem) {
    enum { SETTING_UP = 100 };
    planner->plan->work += SETTING_UP + (uint64_t)problem->count + problem->first_link[problem->count];
}

/* ---- record.c ---- */

graft_status graft_record_region(graft_planner *planner, const graft_region_state *state, graft_error *err);
/* Tells the boundary routine where the region's nodes are. */
void graft_mark_sets(graft_planner *planner, const graft_region_state *state, const uint32_t *segment_of);

static inline void graft_view_boundary(const graft_boundary *boundary, graft_segment *view) {
    view->inputs = boundary->inputs;
    view->input_count = boundary->input_count;
    view->outputs = boundary->outputs;
    view->output_count = boundary->output_count;
    view->copies = boundary->copies;
    view->copy_count = boundary->copy_count;
}

/* ---- rounds.c ---- */

/* Fills in the region's assignment, within all constraints. */
graft_status graft_find_segments(graft_planner *planner, graft_region_state *state, graft_error *err);

/* ---- units.c ---- */

/* Some vertex of each vertex's group, or 0; *group_of is NULL if the region has none. */
bool graft_find_groups(const graft_planner *planner, const graft_region_state *state, graft_arena *scratch,
                       uint32_t **group_of);
/* Fills in the round from `vertices` on, but for the assignment. `refused` has back ends' bits by vertex. */
graft_status graft_form_units(graft_round *round, const graft_assignment *accepted, const uint32_t *refused,
                              const uint32_t *group_of, graft_error *err);

/* ---- selector.c, max_size.c ---- */

graft_status graft_assign_selected(graft_round *round, graft_error *err);
/* Splits the segments that are above a maximum, and leaves out the units that are so on their own. `bytes` is
 * by vertex, or NULL. */
bool graft_split_large(graft_round *round, const uint64_t *bytes);
/* Moves constants into the round's segments, as far as `max_size` leaves room. */
bool graft_sink_into_pieces(graft_round *round);

#endif
