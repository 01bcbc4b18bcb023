/* Simplifying and lowering from the command line, and saying what they did or would do. */
#ifndef GRAFT_CLI_SIMPLIFYING_H
#define GRAFT_CLI_SIMPLIFYING_H

#include "cli.h"

/* Obeys --exact and --skip. `partition` has the back ends, if any; `rewrites`, if given, gets the counts. */
graft_status cli_simplify(cli_job *job, const graft_partition_options *partition, json_t *rewrites);

/* These two tell what cli_simplify has lowered. */
json_t *cli_lowered_as_json(cli_job *job);
const char *cli_lowered_as_text(cli_job *job);

/* The segments that a plan would have with --simplify. SIZE_MAX if that is not known, or would take long to
 * find. The model ends up as it was. */
size_t cli_segments_if_simplified(cli_job *job, const graft_partition_options *partition);

#endif
