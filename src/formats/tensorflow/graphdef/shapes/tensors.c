/* TensorFlow's ops that measure, reshape and build tensors. */
#include "formats/tensorflow/graphdef/shapes/rules.h"

const graft_fact *graft_tf_shape(graft_eval *e) {
    for (uint32_t index = 0; index < e->output_count; index++)
        e->outputs[index] =
            graft_vector_holding(e, graft_tf_output_type(e, index), graft_dims_of(graft_in(e, index)));
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}

const graft_fact *graft_tf_size(graft_eval *e) {
    return graft_scalar_holding(e, graft_tf_output_type(e, 0),
                                graft_product(e->pool, graft_dims_of(graft_in(e, 0))));
}

const graft_fact *graft_tf_rank(graft_eval *e) {
    int rank = graft_in(e, 0)->rank;
    return graft_scalar_holding(e, GRAFT_TYPE_INT32, rank < 0 ? GRAFT_UNKNOWN : graft_number(e->pool, rank));
}

const graft_fact *graft_tf_ensure_shape(graft_eval *e) {
    return graft_op_view(e, graft_in(e, 0),
                         graft_same_shape(e, graft_in(e, 0), graft_tf_declared(e, "shape")));
}

const graft_fact *graft_tf_reshape(graft_eval *e) {
    return graft_op_reshape(e, graft_in(e, 0), graft_tf_values(e, 1), GRAFT_ZERO_IS_SKIPPED);
}

const graft_fact *graft_tf_squeeze(graft_eval *e) {
    graft_list axes = graft_attr_ints(e, "squeeze_dims");
    return graft_op_squeeze(e, graft_in(e, 0), axes.count ? axes : (graft_list){GRAFT_LIST_ABSENT});
}

const graft_fact *graft_tf_expand_dims(graft_eval *e) {
    return graft_op_unsqueeze(e, graft_in(e, 0), graft_list_of(e, graft_tf_value(e, 1)));
}

/* The variant is 1 if it also conjugates. */
const graft_fact *graft_tf_transpose(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    return graft_op_transpose(e, e->rule->variant ? graft_tf_shape_alone(e, x) : x, graft_tf_values(e, 1));
}

/* Only the tensor is broadcast, not the shape. */
const graft_fact *graft_tf_broadcast_to(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_list dims = graft_tf_values(e, 1);
    return graft_op_view(e, graft_op_expand(e, x, dims), graft_tensor_of(e, x->type, dims));
}

const graft_fact *graft_tf_broadcast_args(graft_eval *e) {
    graft_type type = graft_in(e, 0)->type;
    const graft_fact *both = graft_op_broadcast(e, graft_tensor_of(e, type, graft_tf_values(e, 0)),
                                                graft_tensor_of(e, type, graft_tf_values(e, 1)));
    return graft_vector_holding(e, type, graft_dims_of(both));
}

/* The axes of the result on which one operand has size 1 or nothing. Equal shapes have none. */
static graft_list axes_to_sum(graft_eval *e, graft_list own, graft_list other) {
    graft_list axes = {GRAFT_LIST_UNKNOWN};
    int32_t rank = GRAFT_MAX(own.count, other.count), count = 0;
    bool are_equal = own.count == other.count, differ = !are_equal, is_clear = true;
    graft_expr *items = own.count < 0 || other.count < 0 ? NULL : graft_new_list(e, rank, &axes);
    if (!items)
        return axes;
    for (int32_t axis = 0; axis < rank; axis++) {
        graft_expr size = axis < rank - own.count ? GRAFT_ONE : graft_item(own, axis - rank);
        are_equal &= size && size == graft_item(other, axis);
        differ |= graft_proves_unequal(e->pool, size, graft_item(other, axis));
        is_clear &= size == GRAFT_ONE || graft_proves_unequal(e->pool, size, GRAFT_ONE);
        if (size == GRAFT_ONE)
            items[count++] = graft_number(e->pool, axis);
    }
    axes.count = are_equal ? 0 : is_clear && (differ || !count) ? count : GRAFT_LIST_UNKNOWN;
    return axes;
}

const graft_fact *graft_tf_reduced_axes(graft_eval *e) {
    graft_list a = graft_tf_values(e, 0), b = graft_tf_values(e, 1);
    graft_set_out(e, 1, graft_vector_holding(e, graft_in(e, 0)->type, axes_to_sum(e, b, a)));
    return graft_vector_holding(e, graft_in(e, 0)->type, axes_to_sum(e, a, b));
}

const graft_fact *graft_tf_fill(graft_eval *e) {
    return graft_op_fill(e, graft_tf_values(e, 0), graft_in(e, 1));
}

const graft_fact *graft_tf_fill_like(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    const graft_fact *value =
        graft_scalar_holding(e, GRAFT_TYPE_INT32, graft_number(e->pool, e->rule->variant));
    return graft_op_fill(e, graft_dims_of(x), graft_op_cast(e, value, x->type));
}

const graft_fact *graft_tf_tile(graft_eval *e) {
    return graft_op_tile(e, graft_in(e, 0), graft_tf_values(e, 1));
}

const graft_fact *graft_tf_concat(graft_eval *e) {
    if (e->input_count < 2)
        return &graft_unknown_fact;
    uint32_t count = e->input_count - 1;
    return graft_op_concat(e, e->inputs + e->rule->variant, count,
                           graft_tf_value(e, e->rule->variant ? 0 : count));
}

const graft_fact *graft_tf_pack(graft_eval *e) {
    return graft_op_stack(e, e->inputs, e->input_count, graft_attr_int(e, "axis", 0));
}

const graft_fact *graft_tf_pad(graft_eval *e) {
    graft_list pairs = graft_tf_values(e, 1), sides[2];
    for (int32_t side = 0; side < 2; side++) {
        graft_expr *amounts = graft_new_list(e, pairs.count < 0 ? -1 : pairs.count / 2, &sides[side]);
        for (int32_t axis = 0; axis < sides[side].count; axis++)
            amounts[axis] = pairs.items[2 * axis + side];
    }
    return graft_op_pad(e, graft_in(e, 0), sides[0], sides[1], e->rule->variant ? graft_in(e, 2) : NULL);
}

const graft_fact *graft_tf_range(graft_eval *e) {
    return graft_op_range(e, graft_in(e, 0), graft_in(e, 1), graft_in(e, 2));
}

const graft_fact *graft_tf_one_hot(graft_eval *e) {
    graft_expr axis = graft_attr_int(e, "axis", -1);
    const graft_fact *shape = graft_op_unsqueeze(
        e, graft_shaped_like(e, graft_in(e, 0), graft_in(e, 2)->type), (graft_list){1, &axis});
    return axis ? graft_with_dim(e, shape, graft_number_in(e->pool, axis), graft_tf_value(e, 1)) : shape;
}

static bool names_main_diagonal(graft_eval *e) {
    graft_list band = graft_tf_values(e, 1);
    return graft_item(band, 0) == GRAFT_ZERO && graft_item(band, -1) == GRAFT_ZERO;
}

/* Of the later versions' bands and oblong matrices, nothing is inferred. */
const graft_fact *graft_tf_matrix_diag(graft_eval *e) {
    graft_expr automatic = graft_number(e->pool, -1);
    return names_main_diagonal(e) && graft_tf_value(e, 2) == automatic && graft_tf_value(e, 3) == automatic
               ? graft_tf_infer_as(e, GRAFT_S("MatrixDiag"))
               : &graft_unknown_fact;
}

const graft_fact *graft_tf_matrix_diag_part(graft_eval *e) {
    return names_main_diagonal(e) ? graft_tf_infer_as(e, GRAFT_S("MatrixDiagPart")) : &graft_unknown_fact;
}

/* The shape has -1 for a size that the longest row decides. The number of rows is an input of its own if
 * row ids describe them. */
const graft_fact *graft_tf_ragged_to_tensor(graft_eval *e) {
    graft_attr kinds = graft_eval_attr(e, "row_partition_types");
    const graft_fact *values = graft_in(e, 1);
    if (kinds.kind != GRAFT_ATTR_STRING || !kinds.count || values->rank < 1)
        return &graft_unknown_fact;
    int64_t ragged = (int64_t)kinds.count - graft_string_is(kinds.as.strings[0], "FIRST_DIM_SIZE");
    graft_list given = graft_in(e, 0)->rank == 1 ? graft_tf_values(e, 0) : (graft_list){0};
    graft_new_fact out = graft_new_tensor(e, values->type, ragged + values->rank);
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        out.dims[axis] = axis > ragged ? values->dims[axis - ragged]
                         : graft_proves_at_least(e->pool, graft_item(given, axis), 0) ? given.items[axis]
                                                                                      : GRAFT_UNKNOWN;
    return out.fact;
}
