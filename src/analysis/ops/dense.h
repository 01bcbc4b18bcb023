/* The inner loops of the kernels, over plain bytes. Weights go through them, so they are the ones to be fast.
 */
#ifndef GRAFT_ANALYSIS_OPS_DENSE_H
#define GRAFT_ANALYSIS_OPS_DENSE_H

#include "analysis/ops/ops.h"

/* An operation on each element or, without one, a cast. */
typedef struct graft_mapping {
    graft_operation operation;
    graft_type from, to;
} graft_mapping;

/* `b` is NULL if there is one operand. `out` may be an operand whose elements are as wide. False where
 * graft_compute or graft_convert is. */
bool graft_map_elements(const graft_eval *e, graft_mapping mapping, const char *a, const char *b, char *out,
                        size_t count);

/* The steps are in elements. */
typedef struct graft_box_axis {
    int64_t count, from, to;
} graft_box_axis;

/* Drops and joins axes as far as that describes the same copy, and gives the new rank. */
int32_t graft_tighten_box(graft_box_axis *axes, int32_t rank);
/* No axis may be empty. It rearranges `axes`. */
void graft_copy_box(char *to, const char *from, size_t width, graft_box_axis *axes, int32_t rank);

#endif
