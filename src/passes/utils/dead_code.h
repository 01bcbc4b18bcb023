/* Removing what the analyses find that nothing needs. */
#ifndef GRAFT_PASSES_UTILS_DEAD_CODE_H
#define GRAFT_PASSES_UTILS_DEAD_CODE_H

#include "analysis/live_nodes.h"

/* Removes the region's nodes that are not live, and adds to *count. No node may have been added since the
 * start. */
bool graft_erase_dead_nodes(graft_graph *graph, const graft_live_nodes *live, uint32_t region, size_t *count);

/* Removes the functions that nothing runs, and adds to *count. With `whole_model`, those stay that the model
 * file lets callers run. */
graft_status graft_erase_unused_functions(graft_graph *graph, bool whole_model, graft_arena *scratch,
                                          size_t *count, graft_error *err);

#endif
