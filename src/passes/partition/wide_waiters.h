/* For applying segments one at a time under a node that waits for very many others.
 *
 * Each segment leaves such a node waiting for its call several times. To close those gaps in order would cost
 * the whole list for each segment. So the last control input fills each gap, and the order is put back once.
 */
#ifndef GRAFT_PASSES_PARTITION_WIDE_WAITERS_H
#define GRAFT_PASSES_PARTITION_WIDE_WAITERS_H

#include "segment/plan.h"

/* Each returns false when out of memory. */

/* Before a segment is applied, and before any other edit of that transaction. */
bool graft_note_wide_waiters(graft_plan *plan, graft_graph *graph, const graft_planned_segment *segment);
/* After it. Takes the nodes that it has dealt with off `untidy`. */
bool graft_tidy_wide_waiters(graft_plan *plan, graft_graph *graph, const graft_planned_segment *segment,
                             graft_u32_vec *untidy, graft_arena *scratch);
/* Gives them all the order that they would have if the segments had been applied at once. */
bool graft_reorder_wide_waiters(const graft_plan *plan, graft_graph *graph);

#endif
