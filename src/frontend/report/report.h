/* What the two forms of a plan's report share. */
#ifndef GRAFT_FRONTEND_REPORT_H
#define GRAFT_FRONTEND_REPORT_H

#include "../plan.h"
#include "../simplifying.h"
#include "figures.h"
#include "shapes.h"
#include "why.h"

typedef struct front_explanation {
    const graft_partition_options *options;
    const graft_suggestion *suggestions;
    const double *seconds; /* Of each suggestion, if they are ranked by time. */
    size_t suggestion_count;
    const graft_figures *figures; /* May be NULL. */
    front_tally untried;          /* The unsupported ops that are not among the suggestions. */
    size_t saved_by_simplify;     /* Segments. */
    front_why why;
    front_shape_hints hints;
} front_explanation;

static inline size_t front_covered_nodes(const graft_plan *plan) {
    size_t inside = 0;
    for (size_t i = 0; i < graft_plan_segment_count(plan); i++)
        inside += graft_plan_segment(plan, i)->node_count;
    return inside;
}

static inline long long front_segments_saved(const graft_plan *plan, const graft_suggestion *suggestion) {
    return (long long)graft_plan_segment_count(plan) - (long long)suggestion->segment_count;
}

static inline const char *front_backend_name(const front_explanation *e, const graft_suggestion *suggestion) {
    const char *name = e->options->backends[suggestion->backend].name;
    return name ? name : "default";
}

void front_report_as_json(front_job *job, const graft_plan *plan, const front_explanation *e);

#endif
