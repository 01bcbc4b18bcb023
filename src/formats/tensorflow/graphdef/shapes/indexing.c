/* TensorFlow's ops that take parts of a tensor, or put them in. */
#include "formats/tensorflow/graphdef/shapes/rules.h"

static graft_axis_span *new_spans(graft_eval *e, int32_t rank) {
    return rank < 0 ? NULL : graft_eval_alloc(e, (size_t)rank, sizeof(graft_axis_span));
}

const graft_fact *graft_tf_slice(graft_eval *e) {
    graft_exprs *pool = e->pool;
    graft_list starts = graft_tf_values(e, 1), sizes = graft_tf_values(e, 2);
    const graft_fact *x = graft_in(e, 0);
    if (x->rank < 0)
        x = graft_new_tensor(e, x->type, GRAFT_MAX(starts.count, sizes.count)).fact;
    graft_axis_span *spans = new_spans(e, x->rank);
    for (int32_t axis = 0; spans && axis < x->rank; axis++) {
        graft_expr start = graft_item(starts, axis), size = graft_item(sizes, axis);
        graft_expr rest = graft_sub(pool, x->dims[axis], start);
        size = graft_choose(pool, graft_less(pool, size, GRAFT_ZERO), rest, size);
        graft_require_at_least(e, graft_sub(pool, rest, size), 0);
        spans[axis] = (graft_axis_span){start, size, GRAFT_ONE, true};
    }
    return spans ? graft_op_slice(e, x, spans) : x;
}

/* A bit for each item of the subscript. */
typedef struct slice_masks {
    uint64_t open_start, open_end, ellipsis, new_axis, index;
} slice_masks;

static bool read_mask(graft_eval *e, const char *name, int32_t count, uint64_t *mask) {
    int64_t bits = 0;
    bool is_known = graft_as_number(e->pool, graft_attr_int(e, name, 0), &bits);
    *mask = (uint64_t)bits & (((uint64_t)1 << count) - 1);
    return is_known;
}

/* Where several masks have an item's bit, the ellipsis counts first and then the new axis. */
static bool read_masks(graft_eval *e, int32_t count, slice_masks *masks) {
    enum { MASK_BITS = 32 };
    if (count < 0 || count >= MASK_BITS || !read_mask(e, "begin_mask", count, &masks->open_start) ||
        !read_mask(e, "end_mask", count, &masks->open_end) ||
        !read_mask(e, "ellipsis_mask", count, &masks->ellipsis) ||
        !read_mask(e, "new_axis_mask", count, &masks->new_axis) ||
        !read_mask(e, "shrink_axis_mask", count, &masks->index))
        return false;
    masks->new_axis &= ~masks->ellipsis;
    return !(masks->ellipsis & (masks->ellipsis - 1));
}

static graft_axis_span span_of_index(graft_eval *e, graft_expr size, graft_expr index) {
    graft_exprs *pool = e->pool;
    index = graft_choose(pool, graft_less(pool, index, GRAFT_ZERO), graft_add(pool, index, size), index);
    if (graft_proves_at_most(pool, size, index) || graft_bounds_of(pool, index).high < 0)
        graft_conflict(e, "an index is past the end of its axis");
    return (graft_axis_span){index, GRAFT_ONE, GRAFT_ONE, true};
}

/* The bound that an open end of a range stands for. */
static graft_expr open_bound(graft_exprs *pool, graft_expr step, bool is_start) {
    return graft_number(pool, graft_proves_at_least(pool, step, 0) == is_start ? -INT32_MAX : INT32_MAX);
}

const graft_fact *graft_tf_strided_slice(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_list starts = graft_tf_values(e, 1), ends = graft_tf_values(e, 2), steps = graft_tf_values(e, 3),
               dims;
    int32_t count = GRAFT_MAX(starts.count, GRAFT_MAX(ends.count, steps.count)), unnamed = x->rank, axis = 0;
    graft_axis_span *spans = new_spans(e, x->rank);
    slice_masks masks;
    if (!spans || !read_masks(e, count, &masks))
        return &graft_unknown_fact;
    for (int32_t i = 0; i < count; i++)
        unnamed -= !((masks.ellipsis | masks.new_axis) >> i & 1);
    if (unnamed < 0)
        return graft_conflict(e, "it has subscripts for %d axes", x->rank - unnamed);
    graft_expr *sizes = graft_new_list(e, x->rank + count, &dims);
    if (!sizes)
        return &graft_unknown_fact;
    dims.count = 0;
    for (int32_t i = 0; i < count; i++) {
        graft_expr start = graft_item(starts, i), end = graft_item(ends, i), step = graft_item(steps, i);
        if (masks.ellipsis >> i & 1) {
            for (; unnamed; unnamed--)
                sizes[dims.count++] = x->dims[axis++];
        } else if (masks.new_axis >> i & 1) {
            sizes[dims.count++] = GRAFT_ONE;
        } else if (masks.index >> i & 1) {
            spans[axis] = span_of_index(e, x->dims[axis], start);
            axis++;
        } else if ((masks.open_start & masks.open_end) >> i & 1 && step == GRAFT_ONE) {
            sizes[dims.count++] = x->dims[axis++];
        } else {
            start = masks.open_start >> i & 1 ? open_bound(e->pool, step, true) : start;
            end = masks.open_end >> i & 1 ? open_bound(e->pool, step, false) : end;
            spans[axis] = graft_clamped_span(e, x->dims[axis], start, end, step);
            sizes[dims.count++] = spans[axis++].count;
        }
    }
    while (axis < x->rank)
        sizes[dims.count++] = x->dims[axis++];
    return graft_op_view(e, graft_op_slice(e, x, spans), graft_tensor_of(e, x->type, dims));
}

const graft_fact *graft_tf_reverse(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_axis_span *spans = new_spans(e, x->rank);
    uint64_t axes;
    if (!spans || !graft_axes_in(e, graft_tf_values(e, 1), x->rank, &axes))
        return graft_tf_shape_alone(e, x);
    for (int32_t axis = 0; axis < x->rank; axis++)
        spans[axis] = (graft_axis_span){graft_plus(e->pool, x->dims[axis], -1), x->dims[axis],
                                        graft_number(e->pool, -1), axes >> axis & 1};
    return graft_op_slice(e, x, spans);
}

static graft_expr size_along(graft_eval *e, const graft_fact *x, graft_expr axis) {
    int32_t index;
    return graft_axis_in(e, axis, x->rank, &index) ? x->dims[index] : GRAFT_UNKNOWN;
}

static const graft_fact *split_evenly(graft_eval *e, const graft_fact *x, graft_expr axis, graft_expr size) {
    graft_list parts;
    graft_expr *sizes = graft_new_list(e, e->output_count, &parts);
    for (int32_t i = 0; i < parts.count; i++)
        sizes[i] = size;
    return graft_op_split(e, x, axis, parts);
}

const graft_fact *graft_tf_split(graft_eval *e) {
    const graft_fact *x = graft_in(e, 1);
    graft_expr axis = graft_tf_value(e, 0), count = graft_number(e->pool, GRAFT_MAX(e->output_count, 1u));
    graft_expr size = graft_floor_div(e->pool, size_along(e, x, axis), count);
    return split_evenly(e, x, axis, size ? size : graft_new_size(e, GRAFT_UNKNOWN));
}

/* One size may be -1, for what is left. */
const graft_fact *graft_tf_split_v(graft_eval *e) {
    graft_exprs *pool = e->pool;
    graft_list given = graft_tf_values(e, 1), parts;
    graft_expr axis = graft_tf_value(e, 2), rest = size_along(e, graft_in(e, 0), axis);
    graft_expr *sizes = graft_new_list(e, given.count, &parts);
    for (int32_t i = 0; i < parts.count; i++)
        rest = graft_sub(pool, rest, graft_max(pool, given.items[i], GRAFT_ZERO));
    for (int32_t i = 0; i < parts.count; i++)
        sizes[i] = graft_choose(pool, graft_less(pool, given.items[i], GRAFT_ZERO), rest, given.items[i]);
    return graft_op_split(e, graft_in(e, 0), axis, parts);
}

const graft_fact *graft_tf_unpack(graft_eval *e) {
    graft_expr axis = graft_attr_int(e, "axis", 0);
    split_evenly(e, graft_in(e, 0), axis, GRAFT_ONE);
    for (uint32_t index = 0; index < e->output_count; index++)
        e->outputs[index] = graft_op_squeeze(e, e->outputs[index], (graft_list){1, &axis});
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}

/* A negative index does not count from the end: it is an error on a CPU, and gives zeros on a GPU. */
static const graft_fact *indices_in(graft_eval *e, int64_t slot) {
    const graft_fact *indices = graft_in(e, slot);
    graft_list items = graft_elements(e, indices);
    bool are_plain = items.count >= 0;
    for (int32_t i = 0; are_plain && i < items.count; i++)
        are_plain = graft_proves_at_least(e->pool, items.items[i], 0);
    return are_plain ? indices : graft_tf_shape_alone(e, indices);
}

const graft_fact *graft_tf_gather(graft_eval *e) {
    graft_expr batch_axes = graft_attr_int(e, "batch_dims", 0);
    graft_expr axis = e->input_count > 2                              ? graft_tf_value(e, 2)
                      : graft_proves_at_least(e->pool, batch_axes, 0) ? batch_axes
                                                                      : GRAFT_UNKNOWN;
    return graft_op_gather(e, graft_in(e, 0), indices_in(e, 1), axis, batch_axes);
}

const graft_fact *graft_tf_gather_nd(graft_eval *e) {
    return graft_op_gather_nd(e, graft_in(e, 0), indices_in(e, 1), GRAFT_ZERO);
}

const graft_fact *graft_tf_scatter_update(graft_eval *e) {
    return graft_op_scatter_nd(e, graft_in(e, 0), indices_in(e, 1), graft_in(e, 2));
}

static const graft_fact *with_rows(graft_eval *e, const graft_fact *x, int64_t slot_of_rows,
                                   const graft_fact *updates) {
    graft_list last = graft_list_of(e, graft_number(e->pool, -1));
    return graft_op_scatter_nd(e, x, graft_op_unsqueeze(e, indices_in(e, slot_of_rows), last), updates);
}

const graft_fact *graft_tf_invert_permutation(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    const graft_fact *places = graft_op_range(e, graft_scalar_holding(e, x->type, GRAFT_ZERO),
                                              graft_scalar_holding(e, x->type, graft_dim(x, 0)),
                                              graft_scalar_holding(e, x->type, GRAFT_ONE));
    return with_rows(e, graft_tf_shape_alone(e, x), 0, places);
}

/* Gradients of reductions build their shapes with it. */
const graft_fact *graft_tf_stitch(graft_eval *e) {
    uint32_t count = e->input_count / 2;
    const graft_fact *row = graft_new_tensor(e, graft_in(e, count)->type, -1).fact;
    graft_expr rows = GRAFT_ZERO;
    for (uint32_t i = 0; i < count; i++) {
        graft_list indices = graft_tf_values(e, i), dims = graft_dims_of(e->inputs[count + i]);
        rows = indices.count < 0 ? GRAFT_UNKNOWN : rows;
        for (int32_t k = 0; k < indices.count; k++)
            rows = graft_max(e->pool, rows, graft_plus(e->pool, indices.items[k], 1));
        if (e->inputs[i]->rank >= 0)
            row = graft_same_shape(
                e, row,
                graft_tensor_of(e, row->type, graft_sublist(dims, e->inputs[i]->rank, GRAFT_MAX_RANK)));
    }
    const graft_fact *result = graft_tf_stacked(e, rows, row);
    for (uint32_t i = 0; i < count; i++)
        result = with_rows(e, result, i, e->inputs[count + i]);
    return result;
}

const graft_fact *graft_tf_where(graft_eval *e) {
    return graft_op_nonzero(e, graft_in(e, 0));
}
