/* Transposing, broadcasting, tiling and slicing, which differ only in their strides. */
#include "analysis/ops/recipe.h"

graft_strides graft_dense_strides(graft_eval *e, const graft_fact *x) {
    graft_strides walk = {graft_eval_alloc(e, (size_t)x->rank, sizeof *walk.axes), x->rank};
    int64_t step = graft_count_of(e->pool, x) != 0;
    for (int32_t axis = x->rank; walk.axes && axis--; step *= walk.axes[axis].count)
        walk.axes[axis] = (graft_stride){graft_number_in(e->pool, x->dims[axis]), step};
    return walk;
}

graft_strides graft_broadcast_strides(graft_eval *e, const graft_fact *x, const graft_fact *shape) {
    graft_strides walk = graft_dense_strides(e, shape), own = graft_dense_strides(e, x);
    if (!walk.axes || !own.axes)
        return (graft_strides){0};
    for (int32_t axis = 0, missing = shape->rank - x->rank; axis < shape->rank; axis++)
        walk.axes[axis].step =
            axis < missing || own.axes[axis - missing].count == 1 ? 0 : own.axes[axis - missing].step;
    return walk;
}

graft_box_axis *graft_box_of(graft_eval *e, graft_strides walk) {
    graft_box_axis *axes = walk.axes ? graft_eval_alloc(e, (size_t)walk.rank, sizeof *axes) : NULL;
    int64_t step = 1;
    for (int32_t axis = walk.rank; axes && axis--; step *= axes[axis].count)
        axes[axis] = (graft_box_axis){walk.axes[axis].count, walk.axes[axis].step, step};
    return axes;
}

bool graft_copy_along(graft_eval *e, char *out, size_t width, const graft_fact *x, graft_strides walk) {
    graft_box_axis *axes = graft_box_of(e, walk);
    if (axes)
        graft_copy_box(out, x->bytes + (size_t)walk.offset * width, width, axes, walk.rank);
    return axes != NULL;
}

/* The result has no bytes yet if it may become a recipe. */
static bool begin_copy(graft_eval *e, const graft_fact *shape, const graft_fact **x, graft_result *result) {
    if (!graft_may_defer(e, shape, *x))
        return graft_begin_result(e, shape, x, 1, result);
    *result = (graft_result){shape, .count = (size_t)graft_count_of(e->pool, shape)};
    return true;
}

static const graft_fact *copy_along(graft_eval *e, graft_result *result, const graft_fact *x,
                                    graft_strides walk) {
    const graft_fact *shape = result->shape,
                     *deferred = result->bytes ? NULL : graft_defer_copy(e, shape, x, walk);
    if (deferred)
        return deferred;
    return (result->bytes || graft_begin_result(e, shape, &x, 1, result)) &&
                   (!result->count || graft_copy_along(e, result->bytes, result->width, x, walk))
               ? graft_end_result(e, result)
               : shape;
}

const graft_fact *graft_op_transpose(graft_eval *e, const graft_fact *x, graft_list permutation) {
    bool reverses = permutation.count == GRAFT_LIST_ABSENT;
    if (x->rank >= 0 && permutation.count >= 0 && permutation.count != x->rank)
        return graft_conflict(e, "the permutation %s does not fit", graft_list_text(e, permutation));
    graft_new_fact out = graft_new_tensor(e, x->type, x->rank < 0 ? permutation.count : x->rank);
    int32_t from[GRAFT_MAX_RANK], rank = out.fact->rank;
    uint64_t seen = 0;
    for (int32_t axis = 0; axis < rank; axis++) {
        from[axis] = rank - 1 - axis;
        if (!reverses && !graft_axis_in(e, graft_item(permutation, axis), rank, &from[axis]))
            return out.fact;
        if (seen >> from[axis] & 1)
            return graft_conflict(e, "the permutation %s repeats an axis", graft_list_text(e, permutation));
        seen |= (uint64_t)1 << from[axis];
        out.dims[axis] = graft_dim(x, from[axis]);
    }
    graft_result result;
    if (!begin_copy(e, out.fact, &x, &result))
        return out.fact;
    graft_strides walk = graft_dense_strides(e, x), source = graft_dense_strides(e, x);
    for (int32_t axis = 0; walk.axes && source.axes && axis < rank; axis++)
        walk.axes[axis] = source.axes[from[axis]];
    return copy_along(e, &result, x, walk);
}

static const graft_fact *broadcast_to(graft_eval *e, const graft_fact *x, const graft_fact *shape) {
    graft_result result;
    return begin_copy(e, shape, &x, &result) ? copy_along(e, &result, x, graft_broadcast_strides(e, x, shape))
                                             : shape;
}

const graft_fact *graft_op_expand(graft_eval *e, const graft_fact *x, graft_list shape) {
    for (int32_t axis = 0; axis < shape.count; axis++)
        graft_require_at_least(e, shape.items[axis], 0);
    return broadcast_to(e, x, graft_op_broadcast(e, x, graft_tensor_of(e, x->type, shape)));
}

const graft_fact *graft_op_fill(graft_eval *e, graft_list dims, const graft_fact *value) {
    const graft_fact *shape = graft_tensor_of(e, value->type, dims);
    return graft_count_of(e->pool, value) == 1
               ? broadcast_to(e, graft_op_view(e, value, graft_new_tensor(e, value->type, 0).fact), shape)
               : shape;
}

const graft_fact *graft_op_tile(graft_eval *e, const graft_fact *x, graft_list repeats) {
    if (x->rank >= 0 && repeats.count >= 0 && repeats.count != x->rank)
        return graft_conflict(e, "the repeats %s do not fit", graft_list_text(e, repeats));
    graft_new_fact out = graft_new_tensor(e, x->type, GRAFT_MAX(x->rank, repeats.count));
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        out.dims[axis] = graft_mul(e->pool, graft_dim(x, axis), graft_item(repeats, axis));
    graft_result result;
    if (!begin_copy(e, out.fact, &x, &result))
        return out.fact;
    /* Each axis becomes two, of which the outer one stands still. */
    graft_strides source = graft_dense_strides(e, x);
    graft_strides walk = {graft_eval_alloc(e, 2 * (size_t)x->rank, sizeof *walk.axes), 2 * x->rank};
    for (size_t axis = 0; walk.axes && source.axes && result.count && axis < (size_t)x->rank; axis++) {
        walk.axes[2 * axis].count = graft_number_in(e->pool, repeats.items[axis]);
        walk.axes[2 * axis + 1] = source.axes[axis];
    }
    return copy_along(e, &result, x, walk);
}

/* Where an index lands between `low` and `size + low`, which are 0 going up and -1 going down. */
static graft_expr clamped_index(graft_exprs *pool, graft_expr index, graft_expr size, graft_expr low) {
    graft_expr high = graft_add(pool, size, low);
    graft_bounds bounds = graft_bounds_of(pool, index);
    if (bounds.low >= INT32_MAX || bounds.high <= -INT32_MAX)
        return bounds.low > 0 ? high : low;
    if (graft_proves_at_least(pool, index, 0))
        return graft_min(pool, index, high);
    graft_expr from_end = graft_max(pool, graft_add(pool, index, size), low);
    return graft_choose(pool, graft_less(pool, index, GRAFT_ZERO), from_end, graft_min(pool, index, high));
}

graft_axis_span graft_clamped_span(graft_eval *e, graft_expr size, graft_expr start, graft_expr end,
                                   graft_expr step) {
    graft_exprs *pool = e->pool;
    graft_axis_span span = {.step = step, .is_cut = true};
    bool goes_up = graft_proves_at_least(pool, step, 0);
    if (step == GRAFT_ZERO) {
        graft_conflict(e, "its step is 0");
    } else if (goes_up || graft_proves_at_most(pool, step, GRAFT_ZERO)) {
        graft_expr low = graft_number(pool, goes_up ? 0 : -1);
        span.start = clamped_index(pool, start, size, low);
        end = clamped_index(pool, end, size, low);
        graft_expr distance = goes_up ? graft_sub(pool, end, span.start) : graft_sub(pool, span.start, end);
        graft_bounds steps = graft_bounds_of(pool, step);
        distance = graft_max(pool, distance, GRAFT_ZERO);
        span.count = steps.low >= INT32_MAX || steps.high <= -INT32_MAX
                         ? graft_min(pool, distance, GRAFT_ONE)
                         : graft_ceil_div(pool, distance, goes_up ? step : graft_sub(pool, GRAFT_ZERO, step));
    }
    if (!span.count)
        span.count = graft_new_size(e, size);
    return span;
}

const graft_fact *graft_op_slice(graft_eval *e, const graft_fact *x, const graft_axis_span *spans) {
    graft_new_fact out = graft_copy_shape(e, x);
    e->reads_part = true;
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        out.dims[axis] = spans[axis].is_cut ? spans[axis].count : out.dims[axis];
    graft_result result;
    if (!begin_copy(e, out.fact, &x, &result))
        return out.fact;
    graft_strides walk = graft_dense_strides(e, x);
    for (int32_t axis = 0; walk.axes && result.count && axis < x->rank; axis++) {
        graft_stride *stride = &walk.axes[axis];
        int64_t start, step, count = graft_number_in(e->pool, out.dims[axis]);
        if (!spans[axis].is_cut)
            continue;
        if (!graft_as_number(e->pool, spans[axis].start, &start) ||
            !graft_as_number(e->pool, spans[axis].step, &step))
            return out.fact;
        step = count > 1 ? step : 1;
        if (start < 0 || start >= stride->count || count > stride->count || step > stride->count ||
            step < -stride->count || start + (count - 1) * step < 0 ||
            start + (count - 1) * step >= stride->count)
            return graft_conflict(e, "it reads past the end of axis %d", axis);
        walk.offset += start * stride->step;
        *stride = (graft_stride){count, stride->step * step};
    }
    return copy_along(e, &result, x, walk);
}

const graft_fact *graft_op_narrow(graft_eval *e, const graft_fact *x, int32_t axis, graft_expr start,
                                  graft_expr count) {
    graft_axis_span *spans = axis < x->rank ? graft_eval_alloc(e, (size_t)x->rank, sizeof *spans) : NULL;
    if (!spans)
        return &graft_unknown_fact;
    spans[axis] = (graft_axis_span){start, count, GRAFT_ONE, true};
    return graft_op_slice(e, x, spans);
}

const graft_fact *graft_op_split(graft_eval *e, const graft_fact *x, graft_expr axis, graft_list sizes) {
    int32_t index = 0;
    bool knows_axis = graft_axis_in(e, axis, x->rank, &index);
    graft_expr start = GRAFT_ZERO;
    for (uint32_t i = 0; i < e->output_count; i++) {
        graft_expr size = graft_item(sizes, i);
        e->outputs[i] = knows_axis ? graft_op_narrow(e, x, index, start, size)
                                   : graft_new_tensor(e, x->type, x->rank).fact;
        start = graft_add(e->pool, start, size);
    }
    if (knows_axis && sizes.count == (int64_t)e->output_count &&
        graft_proves_unequal(e->pool, start, x->dims[index]))
        return graft_conflict(e, "the parts %s do not add up to axis %d", graft_list_text(e, sizes), index);
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}
