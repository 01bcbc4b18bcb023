/* What the two forms of a plan's report share. */
#ifndef GRAFT_CLI_REPORT_H
#define GRAFT_CLI_REPORT_H

#include "costs.h"
#include "plan.h"
#include "shapes.h"
#include "simplifying.h"
#include "why.h"

typedef struct cli_explanation {
    const graft_partition_options *options;
    const graft_suggestion *suggestions;
    const double *seconds; /* Of each suggestion, if they are ranked by time. */
    size_t suggestion_count;
    const graft_figures *figures; /* May be NULL. */
    cli_tally untried;            /* The unsupported ops that are not among the suggestions. */
    size_t saved_by_simplify;     /* Segments. */
    cli_why why;
    cli_shape_hints hints;
} cli_explanation;

static inline size_t cli_covered_nodes(const graft_plan *plan) {
    size_t inside = 0;
    for (size_t i = 0; i < graft_plan_segment_count(plan); i++)
        inside += graft_plan_segment(plan, i)->node_count;
    return inside;
}

static inline long long cli_segments_saved(const graft_plan *plan, const graft_suggestion *suggestion) {
    return (long long)graft_plan_segment_count(plan) - (long long)suggestion->segment_count;
}

static inline const char *cli_backend_name(const cli_explanation *e, const graft_suggestion *suggestion) {
    const char *name = e->options->backends[suggestion->backend].name;
    return name ? name : "default";
}

/* False when out of memory. */
bool cli_report_as_json(cli_job *job, const graft_plan *plan, const cli_explanation *e, cli_report *report);

#endif
