/* What freeze, extract and split share of freezing. */
#ifndef GRAFT_FRONTEND_FREEZING_H
#define GRAFT_FRONTEND_FREEZING_H

#include "job.h"

extern const graft_option front_freeze_options[];

/* Freezes the first graph, by --signature, --checkpoint, --inputs and --outputs. */
graft_status front_freeze(front_job *job, bool any_size, graft_frozen *frozen);
/* One sentence, without its full stop. */
const char *front_frozen_as_text(front_job *job, const graft_frozen *frozen);
json_t *front_frozen_as_json(front_job *job, const graft_frozen *frozen);

/* Whether the main region has a variable, or other state that is not in the graph. */
bool front_has_state(const graft_graph *graph);

#endif
