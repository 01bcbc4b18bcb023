/* Simplifying and lowering by a job's options, and saying what they did or would do. */
#ifndef GRAFT_FRONTEND_SIMPLIFYING_H
#define GRAFT_FRONTEND_SIMPLIFYING_H

#include "job.h"

/* Obeys --exact and --skip. `partition` has the back ends, if any; `rewrites`, if given, gets the counts. */
graft_status front_simplify(front_job *job, const graft_partition_options *partition, json_t *rewrites);

/* These two tell what front_simplify has lowered. */
json_t *front_lowered_as_json(front_job *job);
const char *front_lowered_as_text(front_job *job);

/* The segments that a plan would have with --simplify. SIZE_MAX if that is not known, or would take long to
 * find. The model ends up as it was. */
size_t front_segments_if_simplified(front_job *job, const graft_partition_options *partition);

#endif
