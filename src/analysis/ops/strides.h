/* Walking a dense result while following where each element comes from. */
#ifndef GRAFT_ANALYSIS_OPS_STRIDES_H
#define GRAFT_ANALYSIS_OPS_STRIDES_H

#include "analysis/ops/dense.h"

typedef struct graft_stride {
    int64_t count, step, index;
} graft_stride;

typedef struct graft_strides {
    graft_stride *axes; /* NULL when out of memory. */
    int32_t rank;
    int64_t offset; /* In elements of the source. */
} graft_strides;

/* The sizes of `x`, which are numbers, and the steps of its dense layout. */
graft_strides graft_dense_strides(graft_eval *e, const graft_fact *x);
/* Walks `shape`, to which `x` broadcasts. */
graft_strides graft_broadcast_strides(graft_eval *e, const graft_fact *x, const graft_fact *shape);

/* The axes of the same walk, into a dense result. NULL when out of memory. */
graft_box_axis *graft_box_of(graft_eval *e, graft_strides walk);
/* Fills a dense result that is not empty. False when out of memory. */
bool graft_copy_along(graft_eval *e, char *out, size_t width, const graft_fact *x, graft_strides walk);

/* Gives the offset, and moves on. */
static inline size_t graft_next_offset(graft_strides *walk) {
    size_t offset = (size_t)walk->offset;
    for (graft_stride *axis = walk->axes + walk->rank; axis-- > walk->axes;) {
        walk->offset += axis->step;
        if (++axis->index < axis->count)
            break;
        walk->offset -= axis->step * axis->count;
        axis->index = 0;
    }
    return offset;
}

/* Copies `count` elements, in the result's form. */
static inline void graft_put_elements(const graft_result *result, size_t to, const graft_fact *source,
                                      size_t from, size_t count) {
    if (result->width == 4 && count == 1) /* The usual case, as one instruction. */
        memcpy(result->bytes + to * 4, source->bytes + from * 4, 4);
    else if (count)
        memcpy(result->bytes + to * result->width, source->bytes + from * result->width,
               count * result->width);
}

#endif
