/* Planning from the command line, and reporting a plan. */
#ifndef GRAFT_CLI_PLAN_H
#define GRAFT_CLI_PLAN_H

#include "cli.h"

/* Reads the options of partitioning, and loads the model. */
graft_status cli_prepare_plan(cli_job *job, graft_partition_options *options);
/* The caller destroys the plan. */
graft_status cli_make_plan(cli_job *job, graft_partition_options *options, graft_plan **plan);

/* Whether the model is too large for a report to work out what nobody asked for. */
bool cli_is_large(const graft_graph *graph);

/* What is said of a plan is worked out before it is applied, and printed once the model is safely written. */
typedef cli_buffer cli_report;

graft_status cli_report_plan(cli_job *job, const graft_plan *plan, const graft_partition_options *options,
                             cli_report *report);
/* Prints the report if `status` is GRAFT_OK, and frees it. */
graft_status cli_finish_report(cli_job *job, cli_report report, graft_status status);

/* Warns of an op that neither the model nor its format knows. */
void cli_check_op(cli_job *job, const char *place, graft_string op);

/* The text of a description that ships with graft. `preface`, which may be NULL, starts the error. */
graft_status cli_find_shipped(cli_job *job, const char *name, const char *preface, graft_string *text);

/* Reads a back-end file, or the description of that name, into the job's storage. The model must be loaded.
 */
graft_status cli_read_backend(cli_job *job, const char *path, graft_backend *backend);

/* The model as Graphviz's DOT. `plan` may be NULL. */
graft_status cli_write_dot(cli_job *job, const graft_plan *plan, const graft_figures *figures,
                           cli_buffer *dot, size_t *box_count);

#endif
