/* Planning by a job's options, and reporting a plan. */
#ifndef GRAFT_FRONTEND_PLAN_H
#define GRAFT_FRONTEND_PLAN_H

#include "job.h"

/* Reads the options of partitioning, and loads the model. */
graft_status front_prepare_plan(front_job *job, graft_partition_options *options);
/* The caller destroys the plan. */
graft_status front_make_plan(front_job *job, graft_partition_options *options, graft_plan **plan);

/* Whether the model is too large for a report to work out what nobody asked for. */
bool front_is_large(const graft_graph *graph);

/* Whether the job says which ops a back end has. */
bool front_has_backend(const front_job *job);

static inline bool front_applies_plan(const front_job *job) {
    return job->edits || front_value(job, "output");
}

/* Writes the job's report. The plan must not have been applied. */
graft_status front_report_plan(front_job *job, const graft_plan *plan,
                               const graft_partition_options *options);

/* The part of that report which says why nodes stay on the host. */
graft_status front_describe_host(front_job *job, const graft_plan *plan, front_buffer *text);

/* Warns of an op that neither the model nor its format knows. */
void front_check_op(front_job *job, const char *place, graft_string op);

/* Reads a back-end file, or the description of that name, into the job's storage. The model must be loaded.
 */
graft_status front_read_backend(front_job *job, const char *name, graft_backend *backend);

typedef enum front_detail { FRONT_DETAIL_BY_SIZE, FRONT_DETAIL_NODES, FRONT_DETAIL_SEGMENTS } front_detail;

/* The model as Graphviz's DOT. `plan` may be NULL. */
graft_status front_write_dot(front_job *job, const graft_plan *plan, const graft_figures *figures,
                             front_detail detail, front_buffer *dot, size_t *box_count);

#endif
