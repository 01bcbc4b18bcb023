/* The warning for an op that a user names and that is probably misspelt. */
#ifndef GRAFT_PASSES_UTILS_OP_WARNING_H
#define GRAFT_PASSES_UTILS_OP_WARNING_H

#include "graft/passes.h"

/* Warns, and returns true, if neither the dialect nor the model has the op. `place` is where it was named. */
bool graft_warn_of_unknown_op(const graft_graph *graph, graft_pass_context *context, const char *place,
                              graft_string op);

#endif
