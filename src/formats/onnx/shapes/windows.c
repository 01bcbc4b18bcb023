/* ONNX's convolutions, poolings and resizing. */
#include "formats/onnx/shapes/rules.h"

#include <math.h>

/* What the attributes say of all spatial axes. */
typedef struct windows {
    graft_list sizes, strides, dilations, pads;
    graft_string auto_pad;
    int32_t count, first_axis, channel_axis;
} windows;

static graft_expr item_or(graft_list list, int32_t index, graft_expr fallback) {
    return list.count == GRAFT_LIST_ABSENT || !list.count ? fallback : graft_item(list, index);
}

static bool has_channels_last(graft_eval *e) {
    return e->rule->variant & ONNX_CHANNELS_LAST ||
           (e->rule->variant & ONNX_CHANNELS_BY_ATTR && graft_attr_int(e, "channels_last", 0) != GRAFT_ZERO);
}

static windows read_windows(graft_eval *e, const graft_fact *weights) {
    windows all = {graft_attr_ints(e, "kernel_shape"), graft_attr_ints(e, "strides"),
                   graft_attr_ints(e, "dilations"), graft_attr_ints(e, "pads"),
                   graft_attr_text(e, "auto_pad", "NOTSET")};
    if (all.sizes.count <= 0)
        all.sizes = graft_sublist(graft_dims_of(weights), 2, GRAFT_MAX_RANK);
    all.count = graft_in(e, 0)->rank >= 2 ? graft_in(e, 0)->rank - 2 : all.sizes.count;
    bool channels_last = has_channels_last(e);
    all.first_axis = channels_last ? 1 : 2;
    all.channel_axis = channels_last ? all.count + 1 : 1;
    return all;
}

static graft_window window_at(const windows *all, int32_t index, graft_rounding rounding) {
    bool is_explicit =
        graft_string_is(all->auto_pad, "NOTSET") || (all->auto_pad.data && !all->auto_pad.size);
    graft_expr implied = graft_string_is(all->auto_pad, "VALID") ? GRAFT_ZERO : GRAFT_UNKNOWN;
    return (graft_window){graft_item(all->sizes, index),
                          item_or(all->strides, index, GRAFT_ONE),
                          item_or(all->dilations, index, GRAFT_ONE),
                          is_explicit ? item_or(all->pads, index, GRAFT_ZERO) : implied,
                          is_explicit ? item_or(all->pads, all->count + index, GRAFT_ZERO) : implied,
                          graft_starts_with(all->auto_pad, GRAFT_S("SAME")) ? GRAFT_PAD_SAME : rounding};
}

static graft_new_fact new_image(graft_eval *e, const windows *all, graft_expr channels) {
    graft_new_fact out =
        graft_new_tensor(e, GRAFT_TYPE_UNKNOWN, all->count < 0 ? -1 : (int64_t)all->count + 2);
    if (out.dims) {
        out.dims[0] = graft_dim(graft_in(e, 0), 0);
        out.dims[all->channel_axis] = channels;
    }
    return out;
}

const graft_fact *graft_onnx_conv(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0), *weights = graft_in(e, e->rule->variant & ONNX_WEIGHTS_SLOT);
    windows all = read_windows(e, weights);
    graft_expr channels = graft_mul(e->pool, graft_dim(weights, 1), graft_attr_int(e, "group", 1));
    if ((x->rank >= 0 && weights->rank >= 0 && x->rank != weights->rank) ||
        graft_proves_unequal(e->pool, graft_dim(x, all.channel_axis), channels))
        return graft_conflict(e, "its weights do not fit its input");
    graft_new_fact out = new_image(e, &all, graft_dim(weights, 0));
    for (int32_t i = 0; out.dims && i < all.count; i++) {
        graft_expr *size = &out.dims[all.first_axis + i];
        *size = graft_window_count(e, graft_dim(x, all.first_axis + i), window_at(&all, i, GRAFT_ROUND_DOWN));
        graft_require_at_least(e, *size, 1);
    }
    graft_note_terms(e, out.fact, graft_sublist(graft_dims_of(weights), 1, GRAFT_MAX_RANK));
    return out.fact;
}

const graft_fact *graft_onnx_conv_transpose(graft_eval *e) {
    graft_exprs *pool = e->pool;
    const graft_fact *x = graft_in(e, 0), *weights = graft_in(e, e->rule->variant & ONNX_WEIGHTS_SLOT);
    windows all = read_windows(e, weights);
    graft_list given = graft_attr_ints(e, "output_shape"), extra = graft_attr_ints(e, "output_padding");
    graft_new_fact out =
        new_image(e, &all, graft_mul(pool, graft_dim(weights, 1), graft_attr_int(e, "group", 1)));
    for (int32_t i = 0; out.dims && i < all.count; i++) {
        graft_window window = window_at(&all, i, GRAFT_ROUND_DOWN);
        graft_expr count = graft_dim(x, all.first_axis + i), *size = &out.dims[all.first_axis + i];
        if (window.rounding == GRAFT_PAD_SAME)
            window.before = window.after = GRAFT_ZERO;
        *size = graft_add(pool, graft_window_extent(e, count, window), item_or(extra, i, GRAFT_ZERO));
        /* Where the windows leave gaps, ONNX Runtime gives less than the specification. */
        if (window.rounding == GRAFT_PAD_SAME)
            *size = graft_proves_at_most(pool, graft_mul(pool, count, window.stride), *size)
                        ? graft_mul(pool, count, window.stride)
                        : GRAFT_UNKNOWN;
        *size = item_or(given, i - all.count, *size);
    }
    graft_note_terms(e, x, graft_sublist(graft_dims_of(weights), 1, GRAFT_MAX_RANK));
    return out.fact;
}

/* Before opset 22, ONNX Runtime's inference counts a window that its kernel drops. That matters only to an
 * If, whose results get their memory beforehand. */
static void note_miscount(graft_eval *e, graft_expr size, graft_window window, graft_expr count) {
    enum { COUNTS_RIGHTLY = 22 };
    if (window.rounding != GRAFT_ROUND_UP || e->graph->regions.count == GRAFT_MAIN + 1 ||
        !graft_is_number(e->pool, size) || graft_eval_version(e) >= COUNTS_RIGHTLY)
        return;
    window.rounding = GRAFT_ROUND_DOWN;
    if (graft_window_count(e, graft_add(e->pool, size, graft_plus(e->pool, window.stride, -1)), window) !=
        count)
        graft_note_unfit(e, GRAFT_ALL_FIT);
}

const graft_fact *graft_onnx_pool(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    windows all = read_windows(e, &graft_unknown_fact);
    graft_expr rounds_up = graft_attr_int(e, "ceil_mode", 0);
    graft_new_fact out = new_image(e, &all, graft_dim(x, all.channel_axis));
    for (int32_t i = 0; out.dims && rounds_up && i < all.count; i++) {
        graft_window window =
            window_at(&all, i, rounds_up == GRAFT_ZERO ? GRAFT_ROUND_TO_ZERO : GRAFT_ROUND_UP);
        /* ONNX Runtime pads as if there were no dilation. */
        if (window.rounding != GRAFT_PAD_SAME || window.dilation == GRAFT_ONE)
            out.dims[all.first_axis + i] = graft_window_count(e, graft_dim(x, all.first_axis + i), window);
        else if (window.dilation && window.size != GRAFT_ONE)
            graft_note_misjudged(e);
        note_miscount(e, graft_dim(x, all.first_axis + i), window, out.dims[all.first_axis + i]);
        if (!out.dims[all.first_axis + i] && e->output_count > 1)
            out.dims[all.first_axis + i] = graft_new_size(e, GRAFT_UNKNOWN);
    }
    graft_note_terms(e, out.fact, all.sizes);
    graft_set_out(e, 1, out.fact);
    return out.fact;
}

const graft_fact *graft_onnx_global_pool(graft_eval *e) {
    graft_new_fact out = graft_copy_shape(e, graft_in(e, 0));
    int32_t first = has_channels_last(e) ? 1 : 2;
    for (int32_t i = 0; i < out.fact->rank - 2; i++)
        out.dims[first + i] = GRAFT_ONE;
    return out.fact;
}

const graft_fact *graft_onnx_unpool(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    if (graft_is_given(graft_in(e, 2)))
        return graft_tensor_of(e, x->type, graft_elements(e, graft_in(e, 2)));
    windows all = read_windows(e, &graft_unknown_fact);
    graft_new_fact out = new_image(e, &all, graft_dim(x, all.channel_axis));
    for (int32_t i = 0; out.dims && i < all.count; i++)
        out.dims[all.first_axis + i] =
            graft_window_extent(e, graft_dim(x, all.first_axis + i), window_at(&all, i, GRAFT_ROUND_DOWN));
    return out.fact;
}

static graft_list scales_of(graft_eval *e) {
    if (e->input_count > 1)
        return graft_elements(e, graft_in(e, e->input_count > 2 ? 2 : 1));
    graft_attr attr = graft_eval_attr(e, "scales");
    graft_list scales;
    graft_expr *items = graft_new_list(e, attr.kind == GRAFT_ATTR_FLOAT ? (int64_t)attr.count : -1, &scales);
    for (int32_t i = 0; i < scales.count; i++)
        items[i] = graft_real(e->pool, attr.as.floats[i]);
    return scales;
}

/* One scale for all the axes, so that the result fits inside the sizes, or covers them. */
static void keep_aspect(graft_eval *e, const graft_fact *x, graft_expr *dims, uint64_t axes,
                        graft_string policy) {
    bool fits_inside = graft_string_is(policy, "not_larger"),
         is_known = fits_inside || graft_string_is(policy, "not_smaller");
    float scale = fits_inside ? INFINITY : 0;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        int64_t from, to;
        if (axes >> axis & 1 && (is_known = is_known && graft_as_number(e->pool, x->dims[axis], &from) &&
                                            graft_as_number(e->pool, dims[axis], &to) && from > 0 &&
                                            from < 1 << 24 && to < 1 << 24))
            scale = (fits_inside ? fminf : fmaxf)(scale, (float)to / (float)from);
    }
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (axes >> axis & 1)
            dims[axis] =
                is_known
                    ? graft_number(e->pool,
                                   (int64_t)roundf(scale * (float)graft_number_in(e->pool, x->dims[axis])))
                    : GRAFT_UNKNOWN;
}

const graft_fact *graft_onnx_resize(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_list axes = graft_attr_ints(e, "axes"), scales = scales_of(e),
               sizes = graft_elements(e, graft_in(e, 3));
    bool has_sizes = sizes.count != GRAFT_LIST_ABSENT && sizes.count,
         is_whole = axes.count == GRAFT_LIST_ABSENT || !axes.count;
    if (x->rank < 0 && is_whole)
        x = graft_new_tensor(e, x->type, has_sizes ? sizes.count : scales.count).fact;
    graft_new_fact out = graft_copy_shape(e, x);
    uint64_t resized = UINT64_MAX;
    if (!out.dims || (!is_whole && !graft_axes_in(e, axes, x->rank, &resized)))
        return graft_new_tensor(e, x->type, x->rank).fact;
    /* The specification scales the cropped part, and ONNX Runtime the whole. */
    bool crops = !has_sizes && graft_string_is(graft_attr_text(e, "coordinate_transformation_mode", ""),
                                               "tf_crop_and_resize");
    for (int32_t i = 0, axis = 0;
         is_whole ? (axis = i) < x->rank : i < axes.count && graft_axis_in(e, axes.items[i], x->rank, &axis);
         i++)
        out.dims[axis] = has_sizes ? graft_item(sizes, i)
                         : crops   ? GRAFT_UNKNOWN
                                   : graft_scaled_size(e, x->dims[axis], graft_item(scales, i));
    graft_string policy = graft_attr_text(e, "keep_aspect_ratio_policy", "stretch");
    if (has_sizes && !graft_string_is(policy, "stretch"))
        keep_aspect(e, x, out.dims, resized, policy);
    return out.fact;
}
