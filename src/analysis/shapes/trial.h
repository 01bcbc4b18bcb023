/* Facts for a pass that tries edits out and undoes many of them. An update would start again after each undo,
 * and follow each change downstream, so such a pass infers the nodes that it makes one by one instead. */
#ifndef GRAFT_ANALYSIS_SHAPES_TRIAL_H
#define GRAFT_ANALYSIS_SHAPES_TRIAL_H

#include "analysis/shapes/shapes.h"

/* Takes the facts to be current after edits of a region, or their undoing. New ports have none yet. */
graft_status graft_shapes_accept_edits(graft_shapes *shapes, uint32_t region, graft_error *err);
/* Infers a node's outputs, and not its readers'. If the node cannot run, *conflict says why, until the next
 * call. `conflict` may be NULL. */
graft_status graft_shapes_infer_alone(graft_shapes *shapes, uint32_t node, const char **conflict,
                                      graft_error *err);

#endif
