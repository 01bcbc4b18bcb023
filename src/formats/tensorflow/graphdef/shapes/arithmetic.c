/* TensorFlow's element-wise ops, reductions and products, where they need more than a neutral rule. */
#include "formats/tensorflow/graphdef/shapes/rules.h"

const graft_fact *graft_tf_add_n(graft_eval *e) {
    const graft_fact *shape = graft_tf_shape_alone(e, graft_in(e, 0)), *sum = graft_in(e, 0);
    for (uint32_t slot = 1; slot < e->input_count; slot++)
        shape = graft_same_shape(e, shape, e->inputs[slot]);
    /* The kernel adds in an order of its own. */
    if (graft_kind_of_type(shape->type) == GRAFT_FLOAT && e->input_count > 2 && !e->may_round)
        return shape;
    for (uint32_t slot = 1; slot < e->input_count; slot++)
        sum = graft_op_binary(e, GRAFT_OP_ADD, sum, e->inputs[slot]);
    return graft_op_view(e, sum, shape);
}

static bool surely_broadcast(const graft_fact *a, const graft_fact *b) {
    for (int32_t back = 1; back <= GRAFT_MIN(a->rank, b->rank); back++) {
        graft_expr x = graft_dim(a, -back), y = graft_dim(b, -back);
        if (x != y && x != GRAFT_ONE && y != GRAFT_ONE)
            return false;
    }
    return true;
}

/* Python's == asks for a scalar, not an error, where the shapes do not broadcast. */
const graft_fact *graft_tf_equal(graft_eval *e) {
    return surely_broadcast(graft_in(e, 0), graft_in(e, 1)) ||
                   graft_attr_int(e, "incompatible_shape_error", 1) == GRAFT_ONE
               ? graft_rule_binary(e)
               : &graft_unknown_fact;
}

const graft_fact *graft_tf_truncate_div(graft_eval *e) {
    bool is_float = graft_kind_of_type(graft_in(e, 0)->type) == GRAFT_FLOAT;
    return graft_op_binary(e, is_float ? 0 : GRAFT_OP_DIV, graft_in(e, 0), graft_in(e, 1));
}

/* The kernel for integers gives zeros, so it is not worked out here. */
const graft_fact *graft_tf_round(graft_eval *e) {
    bool is_float = graft_kind_of_type(graft_in(e, 0)->type) == GRAFT_FLOAT;
    return graft_op_unary(e, is_float ? GRAFT_OP_ROUND : 0, graft_in(e, 0));
}

const graft_fact *graft_tf_squared_difference(graft_eval *e) {
    return graft_op_unary(e, GRAFT_OP_SQUARE,
                          graft_op_binary(e, GRAFT_OP_SUB, graft_in(e, 0), graft_in(e, 1)));
}

const graft_fact *graft_tf_clip(graft_eval *e) {
    const graft_fact *capped = graft_op_binary(e, GRAFT_OP_MIN, graft_in(e, 0), graft_in(e, 2));
    return graft_op_view(e, graft_op_binary(e, GRAFT_OP_MAX, capped, graft_in(e, 1)),
                         graft_tf_shape_alone(e, graft_in(e, 0)));
}

/* The first version does not broadcast, but a vector of conditions chooses rows. */
const graft_fact *graft_tf_select(graft_eval *e) {
    const graft_fact *condition = graft_in(e, 0),
                     *shape = graft_same_shape(e, graft_in(e, 1), graft_in(e, 2));
    if (condition->rank > 1)
        shape = graft_same_shape(e, shape, condition);
    if (condition->rank != 0 && condition->rank != shape->rank)
        return shape;
    return graft_op_view(e, graft_rule_select(e), shape);
}

const graft_fact *graft_tf_cast(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_type type = graft_tf_output_type(e, 0);
    bool chops = x->form != GRAFT_NO_ELEMENTS && graft_kind_of_type(type) == GRAFT_FLOAT &&
                 graft_attr_int(e, "Truncate", 0) != GRAFT_ZERO;
    return chops ? graft_shaped_like(e, x, type) : graft_op_cast(e, x, type);
}

const graft_fact *graft_tf_bitcast(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_type type = graft_tf_output_type(e, 0);
    size_t from = graft_width_of(x->type), to = graft_width_of(type);
    graft_list dims = graft_dims_of(x);
    if (!from || !to)
        return &graft_unknown_fact;
    if (from > to)
        dims = graft_append(e, dims, graft_list_of(e, graft_number(e->pool, (int64_t)(from / to))));
    return graft_tensor_of(e, type, from < to ? graft_sublist(dims, 0, -1) : dims);
}

const graft_fact *graft_tf_reduce(graft_eval *e) {
    return graft_op_reduce(e, (graft_operation)e->rule->variant, graft_in(e, 0), graft_tf_values(e, 1),
                           graft_attr_int(e, "keep_dims", 0));
}

const graft_fact *graft_tf_arg_reduce(graft_eval *e) {
    return graft_op_reduce(e, 0, graft_in(e, 0), graft_list_of(e, graft_tf_value(e, 1)), GRAFT_ZERO);
}

const graft_fact *graft_tf_cumsum(graft_eval *e) {
    return graft_attr_int(e, "exclusive", 0) == GRAFT_ZERO && graft_attr_int(e, "reverse", 0) == GRAFT_ZERO
               ? graft_op_cumulate(e, graft_in(e, 0), graft_tf_value(e, 1))
               : graft_rule_same_shape(e);
}

static const graft_fact *matrix_in(graft_eval *e, int64_t slot, const char *transposes) {
    const graft_fact *x = graft_in(e, slot);
    if (x->rank != 2)
        x = graft_same_shape(e, x, graft_new_tensor(e, x->type, 2).fact);
    return graft_op_swap_last(e, x, graft_attr_int(e, transposes, 0));
}

const graft_fact *graft_tf_matmul(graft_eval *e) {
    const graft_fact *a = matrix_in(e, 0, "transpose_a");
    return graft_op_matmul(e, a, matrix_in(e, 1, "transpose_b"));
}

const graft_fact *graft_tf_batch_matmul(graft_eval *e) {
    return graft_op_matmul(e, graft_op_swap_last(e, graft_in(e, 0), graft_attr_int(e, "adj_x", 0)),
                           graft_op_swap_last(e, graft_in(e, 1), graft_attr_int(e, "adj_y", 0)));
}

const graft_fact *graft_tf_einsum(graft_eval *e) {
    return graft_op_einsum(e, graft_attr_text(e, "equation", NULL), NULL);
}
