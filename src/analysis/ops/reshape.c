/* Ops that change the shape and leave the elements in their order. */
#include "analysis/ops/ops.h"

const graft_fact *graft_op_view(graft_eval *e, const graft_fact *x, const graft_fact *shape) {
    int64_t count = x->form >= GRAFT_BYTES && x->form <= GRAFT_STORED ? graft_count_of(e->pool, shape) : -1;
    graft_fact *view =
        count >= 0 && count == graft_count_of(e->pool, x) ? graft_eval_alloc(e, 1, sizeof *view) : NULL;
    if (!view)
        return shape;
    *view = *x;
    view->rank = shape->rank;
    view->dims = shape->dims;
    view->is_kept = false;
    return view;
}

/* The products of the input's sizes and of the others, without those that both have, which would only make
 * them large. Gives whether one of those may be 0. */
static bool unshared_products(graft_exprs *pool, const graft_fact *x, graft_list others, int32_t skipped,
                              graft_expr *given, graft_expr *taken) {
    uint64_t matched = 0;
    bool may_be_empty = false;
    *given = x->rank < 0 ? GRAFT_UNKNOWN : GRAFT_ONE;
    *taken = GRAFT_ONE;
    for (int32_t i = 0; i < others.count; i++) {
        int32_t axis = 0;
        while (axis < x->rank &&
               (matched >> axis & 1 || x->dims[axis] != others.items[i] || !others.items[i]))
            axis++;
        if (i != skipped && axis < x->rank) {
            matched |= (uint64_t)1 << axis;
            may_be_empty |= graft_bounds_of(pool, others.items[i]).low < 1;
        } else if (i != skipped) {
            *taken = graft_mul(pool, *taken, others.items[i]);
        }
    }
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (!(matched >> axis & 1))
            *given = graft_mul(pool, *given, x->dims[axis]);
    return may_be_empty;
}

/* A size that is 0 at run time takes the input's instead. With no size left free, that gives the same number
 * of elements only if another axis is empty, or the same as with the size itself. */
static graft_expr size_or_copy(graft_eval *e, const graft_fact *x, graft_list target, int32_t axis,
                               bool has_free_size) {
    graft_exprs *pool = e->pool;
    graft_expr size = target.items[axis];
    if (!size || graft_bounds_of(pool, size).low > 0)
        return size;
    if (x->rank >= 0 && axis >= x->rank) {
        graft_require_at_least(e, size, 1);
        return size;
    }
    graft_expr copied = graft_nonzero_or(pool, size, graft_dim(x, axis));
    if (copied == size || has_free_size ||
        !graft_zero_implies(pool, size, graft_product(pool, graft_dims_of(x))))
        return copied;
    for (int32_t other = 0; other < target.count; other++)
        if (other != axis && other < x->rank && !graft_proves_at_least(pool, target.items[other], 1) &&
            !graft_proves_at_least(pool, x->dims[other], 1))
            return copied;
    return size;
}

static const graft_fact *misfit(graft_eval *e, const graft_fact *x, graft_list target) {
    return graft_conflict(e, "the shape %s cannot become %s", graft_list_text(e, graft_dims_of(x)),
                          graft_list_text(e, target));
}

const graft_fact *graft_op_reshape(graft_eval *e, const graft_fact *x, graft_list target,
                                   graft_zero_rule zeros) {
    bool zero_copies = zeros == GRAFT_ZERO_COPIES;
    e->is_view = true;
    graft_exprs *pool = e->pool;
    const graft_expr minus_one = graft_number(pool, -1);
    graft_new_fact out = graft_new_tensor(e, x->type, target.count);
    int32_t rank = out.fact->rank, free_axis = -1, doubtful_count = 0, doubtful = 0;
    for (int32_t axis = 0; axis < rank; axis++) {
        graft_expr size = target.items[axis];
        if (graft_bounds_of(pool, size).high < -1 || (size == minus_one && free_axis >= 0))
            return misfit(e, x, target);
        if (size == minus_one) {
            free_axis = axis;
        } else if (!graft_proves_at_least(pool, size, 0)) {
            doubtful = axis;
            doubtful_count++;
        }
    }
    for (int32_t axis = 0; axis < rank; axis++) {
        graft_expr size = target.items[axis];
        if (axis == free_axis || (free_axis < 0 && doubtful_count && !graft_proves_at_least(pool, size, 0)))
            continue;
        size = graft_max(pool, size, GRAFT_ZERO);
        out.dims[axis] = zero_copies && size == target.items[axis]
                             ? size_or_copy(e, x, target, axis, free_axis >= 0 || doubtful_count)
                         : zero_copies ? graft_nonzero_or(pool, size, graft_dim(x, axis))
                                       : size;
    }
    if (rank < 0 || (free_axis < 0 && doubtful_count > 1))
        return out.fact;
    /* One size that may be -1, or is unknown, also has to take what is left, unless the others leave it open.
     */
    int32_t solved = free_axis >= 0 ? free_axis : doubtful_count ? doubtful : -1;
    graft_expr given, taken;
    bool may_be_empty = unshared_products(pool, x, graft_dims_of(out.fact), solved, &given, &taken);
    if (solved < 0)
        return !may_be_empty && graft_proves_unequal(pool, given, taken) ? misfit(e, x, target)
                                                                         : graft_op_view(e, x, out.fact);
    /* Where empty axes are skipped, those that both shapes have still cancel. */
    bool skips = free_axis >= 0 && zeros == GRAFT_ZERO_IS_SKIPPED;
    if ((free_axis < 0 || skips) && (!graft_proves_at_least(pool, taken, 1) ||
                                     (may_be_empty && !(skips && graft_proves_at_least(pool, given, 1)))))
        return out.fact;
    for (int32_t axis = 0; axis < rank && !skips; axis++)
        if (axis != solved)
            graft_require_at_least(e, out.dims[axis], 1);
    out.dims[solved] = graft_floor_div(pool, given, taken);
    if (e->conflict || (!(skips && may_be_empty) &&
                        graft_proves_unequal(pool, graft_mul(pool, out.dims[solved], taken), given))) {
        e->conflict = NULL;
        return misfit(e, x, target);
    }
    return graft_op_view(e, x, out.fact);
}

const graft_fact *graft_op_squeeze(graft_eval *e, const graft_fact *x, graft_list axes) {
    uint64_t dropped = 0;
    e->is_view = true;
    if (axes.count != GRAFT_LIST_ABSENT && !graft_axes_in(e, axes, x->rank, &dropped))
        return graft_new_tensor(e, x->type, axes.count == 1 && x->rank > 0 ? x->rank - 1 : -1).fact;
    graft_list kept;
    graft_expr *sizes = graft_new_list(e, x->rank, &kept);
    kept.count = sizes ? 0 : GRAFT_LIST_UNKNOWN;
    for (int32_t axis = 0; sizes && axis < x->rank; axis++) {
        bool is_not_one = graft_proves_unequal(e->pool, x->dims[axis], GRAFT_ONE);
        if (dropped >> axis & 1 && is_not_one)
            return graft_conflict(e, "axis %d is not of size 1", axis);
        if (axes.count == GRAFT_LIST_ABSENT && !is_not_one && x->dims[axis] != GRAFT_ONE)
            return graft_new_tensor(e, x->type, -1).fact;
        if (axes.count == GRAFT_LIST_ABSENT ? is_not_one : !(dropped >> axis & 1))
            sizes[kept.count++] = x->dims[axis];
    }
    return graft_op_view(e, x, graft_tensor_of(e, x->type, kept));
}

const graft_fact *graft_op_unsqueeze(graft_eval *e, const graft_fact *x, graft_list axes) {
    graft_new_fact out =
        graft_new_tensor(e, x->type, x->rank < 0 || axes.count < 0 ? -1 : (int64_t)x->rank + axes.count);
    uint64_t added;
    e->is_view = true;
    if (!graft_axes_in(e, axes, out.fact->rank, &added))
        return out.fact;
    for (int32_t axis = 0, from = 0; axis < out.fact->rank; axis++) {
        if (!(added >> axis & 1) && from == x->rank)
            return graft_conflict(e, "the axes %s repeat", graft_list_text(e, axes));
        out.dims[axis] = added >> axis & 1 ? GRAFT_ONE : x->dims[from++];
    }
    return graft_op_view(e, x, out.fact);
}

const graft_fact *graft_op_flatten(graft_eval *e, const graft_fact *x, graft_expr axis) {
    graft_new_fact out = graft_new_tensor(e, x->type, 2);
    int64_t at;
    e->is_view = true;
    if (out.dims && graft_as_number(e->pool, axis, &at)) {
        out.dims[0] = at ? graft_product(e->pool, graft_sublist(graft_dims_of(x), 0, at)) : GRAFT_ONE;
        out.dims[1] = graft_product(e->pool, graft_sublist(graft_dims_of(x), at, GRAFT_MAX_RANK));
    }
    return graft_op_view(e, x, out.fact);
}
