/* ONNX's ops that change the size of a chosen axis, and whose elements are not worked out. */
#include "base/port.h"
#include "formats/onnx/shapes/rules.h"

static const graft_fact *rank_alone(graft_eval *e, const graft_fact *x) {
    return graft_new_tensor(e, GRAFT_TYPE_UNKNOWN, x->rank).fact;
}

static const graft_fact *resized(graft_eval *e, const graft_fact *x, int32_t axis, graft_expr size) {
    return graft_with_dim(e, graft_shaped_like(e, x, GRAFT_TYPE_UNKNOWN), axis, size);
}

const graft_fact *graft_onnx_center_crop_pad(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_list axes = graft_attr_ints(e, "axes"), sizes = graft_elements(e, graft_in(e, 1));
    uint64_t listed;
    if (axes.count == GRAFT_LIST_ABSENT && sizes.count >= 0)
        return graft_tensor_of(e, x->type, sizes);
    if (!graft_axes_in(e, axes, x->rank, &listed))
        return rank_alone(e, x);
    for (int32_t i = 0, axis; i < axes.count && graft_axis_in(e, axes.items[i], x->rank, &axis); i++)
        x = resized(e, x, axis, graft_item(sizes, i));
    return graft_shaped_like(e, x, x->type);
}

/* With no `axis` attribute, the input is taken as a vector. */
static bool axis_or_flat(graft_eval *e, const graft_fact **x, int32_t *axis) {
    graft_list given = graft_attr_ints(e, "axis");
    if (given.count != GRAFT_LIST_ABSENT)
        return graft_axis_in(e, graft_item(given, 0), (*x)->rank, axis);
    *x = graft_tensor_of(e, (*x)->type, graft_list_of(e, graft_product(e->pool, graft_dims_of(*x))));
    *axis = 0;
    return true;
}

const graft_fact *graft_onnx_compress(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0), *condition = graft_in(e, 1);
    int32_t axis;
    if (!axis_or_flat(e, &x, &axis))
        return graft_attr_int(e, "axis", 0) ? rank_alone(e, x) : &graft_unknown_fact;
    /* What the condition has past the end of the axis does not count. */
    graft_expr size = graft_dim(x, axis);
    bool fits = graft_proves_at_most(e->pool, graft_product(e->pool, graft_dims_of(condition)), size);
    return resized(e, x, axis, fits ? graft_dim(graft_op_nonzero(e, condition), 0) : graft_new_size(e, size));
}

const graft_fact *graft_onnx_unique(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    int32_t axis = 0;
    bool knows_axis = axis_or_flat(e, &x, &axis);
    graft_expr size = knows_axis ? graft_dim(x, axis) : GRAFT_UNKNOWN, count = graft_new_size(e, size);
    for (int64_t index = 1; index <= 3; index++)
        graft_set_out(e, index,
                      graft_tensor_of(e, GRAFT_TYPE_INT64, graft_list_of(e, index == 2 ? size : count)));
    return knows_axis                     ? resized(e, x, axis, count)
           : graft_attr_int(e, "axis", 0) ? rank_alone(e, x)
                                          : &graft_unknown_fact;
}

/* How many frequencies a real signal of this length has. */
static graft_expr one_side(graft_exprs *pool, graft_expr length) {
    return graft_plus(pool, graft_floor_div(pool, length, graft_number(pool, 2)), 1);
}

const graft_fact *graft_onnx_dft(graft_eval *e) {
    enum { AXIS_IS_INPUT = 20 };
    graft_exprs *pool = e->pool;
    const graft_fact *x = graft_in(e, 0);
    graft_expr given_axis = graft_is_given(graft_in(e, 2))
                                ? graft_only_element(e, graft_in(e, 2))
                                : graft_attr_int(e, "axis", graft_eval_version(e) < AXIS_IS_INPUT ? 1 : -2);
    graft_expr is_one_sided = graft_attr_int(e, "onesided", 0), is_inverse = graft_attr_int(e, "inverse", 0);
    bool gives_reals = is_one_sided != GRAFT_ZERO && is_inverse != GRAFT_ZERO;
    int32_t axis;
    /* ONNX Runtime takes two axes as a batch of real signals, and adds the last. */
    if (x->rank < 3)
        return &graft_unknown_fact;
    if (!is_one_sided || !is_inverse)
        return rank_alone(e, x);
    if (graft_axis_in(e, given_axis, x->rank, &axis)) {
        graft_expr length = graft_is_given(graft_in(e, 1)) ? graft_only_element(e, graft_in(e, 1))
                            : gives_reals ? graft_times(pool, graft_plus(pool, x->dims[axis], -1), 2)
                                          : x->dims[axis];
        x = resized(e, x, axis, is_one_sided != GRAFT_ZERO && !gives_reals ? one_side(pool, length) : length);
    } else if (is_one_sided != GRAFT_ZERO || graft_is_given(graft_in(e, 1))) {
        x = rank_alone(e, x);
    }
    return resized(e, x, -1, graft_number(pool, gives_reals ? 1 : 2));
}

const graft_fact *graft_onnx_stft(graft_eval *e) {
#define FRAME "if(given(in2), in2[0], values3[0])"
    return graft_op_formula(e, GRAFT_S("[in0[0], (in0[1] - " FRAME ") // values1[0] + 1,"
                                       " if(default(onesided, 1), " FRAME " // 2 + 1, " FRAME "), 2]"));
#undef FRAME
}

/* The bits that `count` digits of a radix need. */
static graft_expr bits_of_digits(graft_exprs *pool, graft_expr radix, graft_expr count) {
    int64_t base, digits, values = 1, bits = 0;
    if (!graft_as_number(pool, radix, &base) || !graft_as_number(pool, count, &digits) || base < 2)
        return GRAFT_UNKNOWN;
    while (digits-- > 0)
        if (graft_mul_overflows(values, base, &values))
            return GRAFT_UNKNOWN;
    while ((values - 1) >> bits)
        bits++;
    return graft_number(pool, bits);
}

const graft_fact *graft_onnx_pack(graft_eval *e) {
    graft_exprs *pool = e->pool;
    const graft_fact *x = graft_in(e, 0);
    graft_expr group = graft_attr_int(e, "group_size", 1), bits = graft_attr_int(e, "bits", 0);
    int64_t word;
    int32_t axis;
    if (!graft_axis_in(e, graft_attr_int(e, "axis", -1), x->rank, &axis) ||
        !graft_as_number(
            pool, graft_attr_int(e, "output_type", (int64_t)graft_onnx_code_of(GRAFT_TYPE_UINT8)), &word))
        return rank_alone(e, x);
    bits = bits == GRAFT_ZERO ? bits_of_digits(pool, graft_attr_int(e, "radix", 0), group) : bits;
    bits = graft_mul(pool, graft_ceil_div(pool, x->dims[axis], group), bits);
    return resized(
        e, x, axis,
        graft_ceil_div(pool, bits,
                       graft_number(pool, graft_type_bits(graft_onnx_type_from_code((uint64_t)word)))));
}

const graft_fact *graft_onnx_unpack(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    int32_t axis;
    return graft_axis_in(e, graft_attr_int(e, "axis", -1), x->rank, &axis)
               ? resized(e, x, axis, graft_only_element(e, graft_in(e, 1)))
               : rank_alone(e, x);
}

/* Each byte of a table of uint8 holds several elements of its last axis. */
const graft_fact *graft_onnx_gather_blocks(graft_eval *e) {
    const graft_fact *table = graft_in(e, 0);
    graft_expr per_item = table->type == GRAFT_TYPE_UINT8 ? graft_floor_div(e->pool, graft_number(e->pool, 8),
                                                                            graft_attr_int(e, "bits", 4))
                          : table->type                   ? GRAFT_ONE
                                                          : GRAFT_UNKNOWN;
    return graft_op_gather(e, resized(e, table, -1, graft_mul(e->pool, graft_dim(table, -1), per_item)),
                           graft_in(e, 1), graft_attr_int(e, "gather_axis", 0), GRAFT_ZERO);
}

/* The result's scale and zero point come first, and then each part with its own. */
const graft_fact *graft_onnx_quantized_concat(graft_eval *e) {
    graft_facts parts = graft_new_facts(e, e->input_count / 3);
    for (uint32_t i = 0; i < parts.count; i++)
        parts.items[i] = graft_shaped_like(e, graft_in(e, 2 + 3 * (int64_t)i), GRAFT_TYPE_UNKNOWN);
    return graft_op_concat(e, parts.items, parts.count, graft_attr_int(e, "axis", 0));
}
