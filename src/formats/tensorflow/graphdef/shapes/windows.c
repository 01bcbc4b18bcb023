/* TensorFlow's ops on images: convolutions, pooling, and moving blocks between axes. */
#include "formats/tensorflow/graphdef/shapes/rules.h"

typedef struct layout {
    int32_t rank, channel, first_spatial;
} layout;

/* False if the rank or the format is unknown, or if the channels are packed into vectors. */
static bool read_layout(graft_eval *e, int32_t rank, layout *axes) {
    graft_string format = graft_attr_text(e, "data_format", "NHWC");
    bool channels_first =
        graft_starts_with(format, GRAFT_S("NC")) || graft_string_is(format, "CHANNELS_FIRST");
    *axes = (layout){rank, channels_first ? 1 : rank - 1, channels_first ? 2 : 1};
    return format.data && rank >= 2 && rank <= GRAFT_MAX_RANK && !graft_ends_with(format, GRAFT_S("VECT_C"));
}

/* The first input, with that rank, and sizes to change. */
static graft_new_fact image_like(graft_eval *e, int32_t rank) {
    const graft_fact *x = graft_in(e, 0);
    return graft_copy_shape(
        e, x->rank == rank ? x : graft_same_shape(e, x, graft_new_tensor(e, x->type, rank).fact));
}

/* Each list has an item for every axis of the image, but `sizes` starts at the first spatial one. */
static void slide(graft_eval *e, graft_expr *dims, layout axes, graft_list sizes, graft_list strides,
                  graft_list dilations) {
    graft_string padding = graft_attr_text(e, "padding", NULL);
    bool is_explicit = graft_string_is(padding, "EXPLICIT");
    graft_list pads = is_explicit ? graft_attr_ints(e, "explicit_paddings") : (graft_list){0};
    graft_expr no_pad = graft_string_is(padding, "VALID") ? GRAFT_ZERO : GRAFT_UNKNOWN;
    for (int64_t i = 0, axis = axes.first_spatial; i < axes.rank - 2; i++, axis++) {
        graft_window window = {graft_item(sizes, i),
                               graft_item(strides, axis),
                               !dilations.count || dilations.count == GRAFT_LIST_ABSENT
                                   ? GRAFT_ONE
                                   : graft_item(dilations, axis),
                               is_explicit ? graft_item(pads, 2 * axis) : no_pad,
                               is_explicit ? graft_item(pads, 2 * axis + 1) : no_pad,
                               graft_string_is(padding, "SAME") ? GRAFT_PAD_SAME : GRAFT_ROUND_DOWN};
        graft_expr count = graft_window_count(e, dims[axis], window);
        /* The kernels round toward zero, so an image that is a little too small gives an empty one. */
        graft_require_at_least(e, count, window.stride == GRAFT_ONE ? 0 : -1);
        dims[axis] = graft_max(e->pool, count, GRAFT_ZERO);
    }
}

static bool leaves_remainder(graft_exprs *pool, graft_expr a, graft_expr b) {
    return graft_proves_at_least(pool, b, 1) &&
           graft_proves_unequal(pool, graft_floor_mod(pool, a, b), GRAFT_ZERO);
}

const graft_fact *graft_tf_conv(graft_eval *e) {
    graft_exprs *pool = e->pool;
    const graft_fact *filter = graft_in(e, 1);
    graft_list strides = graft_attr_ints(e, "strides");
    int32_t spatial = e->rule->variant & TF_SPATIAL_AXES;
    layout axes;
    if (!read_layout(e, spatial ? spatial + 2 : strides.count, &axes) ||
        (!spatial && graft_attr_int(e, "batch_dims", 1) != GRAFT_ONE) ||
        (axes.channel == 1 && !graft_string_is(graft_attr_text(e, "filter_format", "HWIO"), "HWIO")))
        return &graft_unknown_fact;
    graft_new_fact out = image_like(e, axes.rank);
    if (!out.dims)
        return out.fact;
    graft_expr *channels = &out.dims[axes.channel], group = graft_dim(filter, -2);
    graft_expr groups =
        e->rule->variant & TF_DEPTHWISE ? GRAFT_ONE : graft_exact_quotient(pool, *channels, group);
    if (leaves_remainder(pool, *channels, group) || leaves_remainder(pool, graft_dim(filter, -1), groups))
        return graft_conflict(e, "the filter does not fit the image's channels");
    *channels = e->rule->variant & TF_DEPTHWISE
                    ? graft_mul(pool, graft_same_size(e, group, *channels), graft_dim(filter, -1))
                    : graft_dim(filter, -1);
    /* The depthwise kernels ignore the attribute, which TensorFlow's own inference heeds. */
    graft_list dilations = graft_attr_ints(e, "dilations");
    for (int32_t axis = 0; e->rule->variant & TF_DEPTHWISE && axis < dilations.count; axis++)
        dilations.count = dilations.items[axis] == GRAFT_ONE ? dilations.count : GRAFT_LIST_UNKNOWN;
    slide(e, out.dims, axes, graft_dims_of(filter), strides, dilations);
    graft_note_terms(e, out.fact,
                     graft_sublist(graft_dims_of(filter), 0, e->rule->variant & TF_DEPTHWISE ? -2 : -1));
    return out.fact;
}

/* The sizes may be the two spatial ones alone. */
const graft_fact *graft_tf_conv_input_gradient(graft_eval *e) {
    graft_list sizes = graft_tf_values(e, 0);
    layout axes;
    graft_note_terms(e, graft_in(e, 2), graft_sublist(graft_dims_of(graft_in(e, 1)), 0, -1));
    if (sizes.count == 4)
        return graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, sizes);
    graft_new_fact out = graft_new_tensor(e, GRAFT_TYPE_UNKNOWN, 4);
    if (out.dims && sizes.count == 2 && read_layout(e, 4, &axes)) {
        out.dims[0] = graft_dim(graft_in(e, 2), 0);
        out.dims[axes.channel] = graft_dim(graft_in(e, 1), 2);
        memcpy(out.dims + axes.first_spatial, sizes.items, 2 * sizeof *sizes.items);
    }
    return out.fact;
}

const graft_fact *graft_tf_pool(graft_eval *e) {
    graft_list sizes = graft_operand(e, e->input_count == 3 ? 1 : -1, "ksize");
    graft_list strides = graft_operand(e, e->input_count == 3 ? 2 : -1, "strides");
    layout axes;
    if (!read_layout(e, e->rule->variant + 2, &axes))
        return &graft_unknown_fact;
    graft_new_fact out = image_like(e, axes.rank);
    if (!out.dims)
        return out.fact;
    slide(e, out.dims, axes, graft_sublist(sizes, axes.first_spatial, axes.rank), strides, (graft_list){0});
    out.dims[axes.channel] =
        graft_floor_div(e->pool, out.dims[axes.channel], graft_item(sizes, axes.channel));
    graft_note_terms(e, out.fact, sizes);
    if (graft_tf_output_type(e, 1) == GRAFT_TYPE_INT32 || graft_tf_output_type(e, 1) == GRAFT_TYPE_INT64)
        graft_set_out(e, 1, out.fact); /* Where the maxima are. */
    return out.fact;
}

const graft_fact *graft_tf_dilation(graft_eval *e) {
    graft_new_fact out = image_like(e, 4);
    if (out.dims)
        slide(e, out.dims, (layout){4, 3, 1}, graft_dims_of(graft_in(e, 1)), graft_attr_ints(e, "strides"),
              graft_attr_ints(e, "rates"));
    return out.fact;
}

const graft_fact *graft_tf_patches(graft_eval *e) {
    int32_t rank = e->rule->variant + 2;
    graft_list sizes = graft_attr_ints(e, "ksizes");
    graft_new_fact out = image_like(e, rank);
    if (!out.dims)
        return out.fact;
    slide(e, out.dims, (layout){rank, rank - 1, 1}, graft_sublist(sizes, 1, rank),
          graft_attr_ints(e, "strides"), graft_attr_ints(e, "rates"));
    out.dims[rank - 1] = graft_mul(e->pool, out.dims[rank - 1], graft_product(e->pool, sizes));
    return out.fact;
}

const graft_fact *graft_tf_bias_add(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0), *bias = graft_in(e, 1);
    layout axes;
    if (!read_layout(e, x->rank, &axes))
        return graft_tf_shape_alone(e, x);
    const graft_fact *shape =
        graft_with_dim(e, x, axes.channel, graft_same_size(e, x->dims[axes.channel], graft_dim(bias, 0)));
    return x->form != GRAFT_NO_ELEMENTS && axes.channel == x->rank - 1
               ? graft_op_view(e, graft_op_binary(e, GRAFT_OP_ADD, x, bias), shape)
               : shape;
}

const graft_fact *graft_tf_bias_gradient(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    layout axes;
    return graft_tensor_of(
        e, x->type, graft_list_of(e, read_layout(e, x->rank, &axes) ? x->dims[axes.channel] : GRAFT_UNKNOWN));
}

static graft_expr scaled(graft_exprs *pool, graft_expr size, graft_expr factor, bool grows) {
    return (grows ? graft_mul : graft_floor_div)(pool, size, factor);
}

const graft_fact *graft_tf_depth_blocks(graft_eval *e) {
    graft_expr block = graft_attr_int(e, "block_size", 0);
    layout axes;
    if (!read_layout(e, 4, &axes) || !graft_proves_at_least(e->pool, block, 1))
        return &graft_unknown_fact;
    graft_new_fact out = image_like(e, 4);
    for (int32_t axis = axes.first_spatial; out.dims && axis < axes.first_spatial + 2; axis++) {
        out.dims[axis] = scaled(e->pool, out.dims[axis], block, !e->rule->variant);
        out.dims[axes.channel] = scaled(e->pool, out.dims[axes.channel], block, e->rule->variant);
    }
    return out.fact;
}

/* The first versions have square blocks, whose size is an attribute. */
const graft_fact *graft_tf_batch_blocks(graft_eval *e) {
    graft_exprs *pool = e->pool;
    bool is_square = e->input_count == 2, leaves_space = e->rule->variant;
    graft_list blocks = graft_operand(e, is_square ? -1 : 1, "block_size"),
               margins = graft_tf_values(e, 2 - is_square);
    graft_new_fact out = graft_copy_shape(e, graft_in(e, 0));
    blocks = is_square ? graft_append(e, blocks, blocks) : blocks;
    if (blocks.count < 0 || blocks.count >= out.fact->rank)
        return graft_new_tensor(e, out.fact->type, out.fact->rank).fact;
    for (int64_t i = 0; i < blocks.count; i++) {
        graft_expr margin = graft_add(pool, graft_item(margins, 2 * i), graft_item(margins, 2 * i + 1));
        graft_expr *size = &out.dims[1 + i], block = blocks.items[i];
        *size = leaves_space ? graft_floor_div(pool, graft_add(pool, *size, margin), block)
                             : graft_sub(pool, graft_mul(pool, *size, block), margin);
        out.dims[0] = scaled(pool, out.dims[0], block, leaves_space);
    }
    return out.fact;
}

/* Each window is padded to a power of two, and half of its spectrum is kept. */
const graft_fact *graft_tf_spectrogram(graft_eval *e) {
    const graft_fact *audio = graft_in(e, 0);
    graft_window window = {graft_attr_int(e, "window_size", 0), graft_attr_int(e, "stride", 0), GRAFT_ONE,
                           GRAFT_ZERO, GRAFT_ZERO};
    int64_t size, padded = 1;
    if (!graft_as_number(e->pool, window.size, &size) || size > INT32_MAX)
        return &graft_unknown_fact;
    while (padded < size)
        padded *= 2;
    graft_expr dims[] = {graft_dim(audio, 1),
                         graft_max(e->pool, graft_window_count(e, graft_dim(audio, 0), window), GRAFT_ZERO),
                         graft_number(e->pool, padded / 2 + 1)};
    return graft_tensor_of(e, audio->type, (graft_list){3, dims});
}
