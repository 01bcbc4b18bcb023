/* The shape functions and kernels, which name no format. Each gives the fact of its result, with the elements
 * where those follow and are few enough. Axes may count from the end. */
#ifndef GRAFT_ANALYSIS_OPS_OPS_H
#define GRAFT_ANALYSIS_OPS_OPS_H

#include "analysis/ops/eval.h"

/* ---- arithmetic.c ---- */

typedef enum graft_operation {
    /* Of one operand. */
    GRAFT_OP_NEG = 1,
    GRAFT_OP_ABS,
    GRAFT_OP_SIGN,
    GRAFT_OP_FLOOR,
    GRAFT_OP_CEIL,
    GRAFT_OP_ROUND, /* With ties to even. */
    GRAFT_OP_RELU,
    GRAFT_OP_SQUARE,
    GRAFT_OP_SQRT,
    GRAFT_OP_BIT_NOT,
    GRAFT_OP_RECIPROCAL, /* From here to TANH, runtimes approximate. */
    GRAFT_OP_RSQRT,
    GRAFT_OP_EXP,
    GRAFT_OP_LOG,
    GRAFT_OP_SIN,
    GRAFT_OP_COS,
    GRAFT_OP_ERF,
    GRAFT_OP_SIGMOID,
    GRAFT_OP_TANH,
    /* Of two. */
    GRAFT_OP_ADD,
    GRAFT_OP_SUB,
    GRAFT_OP_MUL,
    GRAFT_OP_DIV, /* Integers are rounded toward zero. */
    GRAFT_OP_FLOOR_DIV,
    GRAFT_OP_MOD,  /* With the sign of the divisor. */
    GRAFT_OP_FMOD, /* With the sign of the dividend. */
    GRAFT_OP_POW,
    GRAFT_OP_MIN,
    GRAFT_OP_MAX,
    GRAFT_OP_AND, /* Of bits or of truth values. */
    GRAFT_OP_OR,
    GRAFT_OP_XOR,
    /* With a truth value as the result. */
    GRAFT_OP_EQUAL,
    GRAFT_OP_NOT_EQUAL,
    GRAFT_OP_LESS,
    GRAFT_OP_LESS_EQUAL,
    GRAFT_OP_GREATER,
    GRAFT_OP_GREATER_EQUAL,
    GRAFT_OP_NOT, /* Of one operand again. */
    GRAFT_OP_IS_NAN
} graft_operation;

/* Whether runtimes get the last bits of a float result in ways of their own. */
bool graft_is_approximate(graft_operation operation);
/* One element, which is not yet rounded to its type. False where runtimes fail or differ. */
bool graft_compute(const graft_eval *e, graft_operation operation, graft_type type, graft_scalar a,
                   graft_scalar b, graft_scalar *result);
bool graft_convert(graft_type from, graft_type to, graft_scalar value, graft_scalar *result);
/* The same for several values, which the results replace. */
bool graft_compute_each(const graft_eval *e, graft_operation operation, graft_type type, graft_scalar *a,
                        const graft_scalar *b, size_t count);
bool graft_convert_each(graft_type from, graft_type to, graft_scalar *values, size_t count);
/* Whether the operation, or with 0 the cast, gives a float for all values where rounding is allowed. */
bool graft_never_gives_up(graft_operation operation, graft_type from, graft_type to);

/* ---- symbolic.c: the same for expressions ---- */

graft_expr graft_compute_expr(graft_eval *e, graft_operation operation, graft_type type, graft_expr a,
                              graft_expr b);
graft_expr graft_convert_expr(graft_eval *e, graft_type from, graft_type to, graft_expr value);

/* ---- elementwise.c ---- */

/* The shape alone, with the type of `a`. */
const graft_fact *graft_op_broadcast(graft_eval *e, const graft_fact *a, const graft_fact *b);
const graft_fact *graft_op_unary(graft_eval *e, graft_operation operation, const graft_fact *x);
const graft_fact *graft_op_binary(graft_eval *e, graft_operation operation, const graft_fact *a,
                                  const graft_fact *b);
const graft_fact *graft_op_cast(graft_eval *e, const graft_fact *x, graft_type type);

/* Rules that need no dialect. The variant is the operation; with 0 they give the shape alone. */
const graft_fact *graft_rule_unary(graft_eval *e);
/* Over all inputs, from the left. */
const graft_fact *graft_rule_binary(graft_eval *e);
const graft_fact *graft_rule_select(graft_eval *e);
/* Each output has the shape of the first input, whatever its type. */
const graft_fact *graft_rule_same_shape(graft_eval *e);
/* Each output is the input of its index. */
const graft_fact *graft_rule_identity(graft_eval *e);

/* ---- reshape.c: the elements keep their order ---- */

/* What a reshape makes of empty axes. */
typedef enum graft_zero_rule {
    GRAFT_ZERO_COPIES,    /* A 0 takes the input's size on that axis. -1 beside an empty axis fails. */
    GRAFT_ZERO_IS_SKIPPED /* Beside a 0, -1 is worked out from the axes that are not empty. */
} graft_zero_rule;

/* A size of -1 takes what is left. */
const graft_fact *graft_op_reshape(graft_eval *e, const graft_fact *x, graft_list target,
                                   graft_zero_rule zeros);
/* With absent axes, all those of size 1. */
const graft_fact *graft_op_squeeze(graft_eval *e, const graft_fact *x, graft_list axes);
/* The axes are the result's. */
const graft_fact *graft_op_unsqueeze(graft_eval *e, const graft_fact *x, graft_list axes);
/* Into a matrix, whose columns start at this axis. */
const graft_fact *graft_op_flatten(graft_eval *e, const graft_fact *x, graft_expr axis);
/* The elements of `x` under a shape that is known to have as many. */
const graft_fact *graft_op_view(graft_eval *e, const graft_fact *x, const graft_fact *shape);

/* ---- strided.c: each element of the result is found by a stride for each axis ---- */

/* With an absent permutation, the axes are reversed. */
const graft_fact *graft_op_transpose(graft_eval *e, const graft_fact *x, graft_list permutation);
const graft_fact *graft_op_expand(graft_eval *e, const graft_fact *x, graft_list shape);
/* A tensor of these sizes, full of the one element of `value`. */
const graft_fact *graft_op_fill(graft_eval *e, graft_list dims, const graft_fact *value);
const graft_fact *graft_op_tile(graft_eval *e, const graft_fact *x, graft_list repeats);

/* The indices start, start + step and so on. All zeros is the whole axis. */
typedef struct graft_axis_span {
    graft_expr start, count, step;
    bool is_cut;
} graft_axis_span;

/* What Python's start:end:step takes of an axis. A bound of 2^31 - 1 or more, or its negative, is past the
 * end. */
graft_axis_span graft_clamped_span(graft_eval *e, graft_expr size, graft_expr start, graft_expr end,
                                   graft_expr step);
/* `spans` has one for each axis. */
const graft_fact *graft_op_slice(graft_eval *e, const graft_fact *x, const graft_axis_span *spans);
/* The same along one axis. */
const graft_fact *graft_op_narrow(graft_eval *e, const graft_fact *x, int32_t axis, graft_expr start,
                                  graft_expr count);
/* Sets the node's outputs to consecutive parts of these sizes, and gives the first. */
const graft_fact *graft_op_split(graft_eval *e, const graft_fact *x, graft_expr axis, graft_list sizes);

/* ---- assemble.c ---- */

const graft_fact *graft_op_concat(graft_eval *e, const graft_fact *const *parts, size_t count,
                                  graft_expr axis);
/* Along a new axis. */
const graft_fact *graft_op_stack(graft_eval *e, const graft_fact *const *parts, size_t count,
                                 graft_expr axis);
/* An amount for each axis, which may be negative. `value` is absent for zeros, and NULL if it is no constant.
 */
const graft_fact *graft_op_pad(graft_eval *e, const graft_fact *x, graft_list before, graft_list after,
                               const graft_fact *value);
const graft_fact *graft_op_range(graft_eval *e, const graft_fact *start, const graft_fact *limit,
                                 const graft_fact *step);
/* Zeroes what is below, or above, a diagonal of the last two axes. */
const graft_fact *graft_op_triangle(graft_eval *e, const graft_fact *x, graft_expr diagonal, bool upper);

/* ---- gather.c ---- */

const graft_fact *graft_op_gather(graft_eval *e, const graft_fact *x, const graft_fact *indices,
                                  graft_expr axis, graft_expr batch_axes);
/* The result has the shape of the indices, each of which replaces one coordinate. */
const graft_fact *graft_op_gather_elements(graft_eval *e, const graft_fact *x, const graft_fact *indices,
                                           graft_expr axis);
/* The last axis of the indices holds coordinates. */
const graft_fact *graft_op_gather_nd(graft_eval *e, const graft_fact *x, const graft_fact *indices,
                                     graft_expr batch_axes);
const graft_fact *graft_op_scatter_nd(graft_eval *e, const graft_fact *x, const graft_fact *indices,
                                      const graft_fact *updates);
/* The coordinates of the elements that are not 0, one to a row. */
const graft_fact *graft_op_nonzero(graft_eval *e, const graft_fact *x);

/* ---- reduce.c ---- */

/* With absent axes, over all. With the operation 0, the shape alone, and with SQRT, the Euclidean norm. */
const graft_fact *graft_op_reduce(graft_eval *e, graft_operation operation, const graft_fact *x,
                                  graft_list axes, graft_expr keeps_axes);
/* Running sums that include each element. */
const graft_fact *graft_op_cumulate(graft_eval *e, const graft_fact *x, graft_expr axis);

/* ---- products.c ---- */

/* As NumPy's, with vectors and broadcast batches. */
const graft_fact *graft_op_matmul(graft_eval *e, const graft_fact *a, const graft_fact *b);
/* `x` with its last two axes swapped if `swaps` is not 0. The shape alone. */
const graft_fact *graft_op_swap_last(graft_eval *e, const graft_fact *x, graft_expr swaps);
/* Over the node's inputs. `stretches`, which may be NULL, is set if a letter of the result has size 1 where
 * it first stands, but perhaps not later. */
const graft_fact *graft_op_einsum(graft_eval *e, graft_string equation, bool *stretches);

/* ---- window.c: one spatial axis of a convolution or a pooling ---- */

typedef enum graft_rounding {
    GRAFT_ROUND_DOWN,
    GRAFT_ROUND_TO_ZERO, /* So a window that is a little larger than the input still fits once. */
    GRAFT_ROUND_UP,      /* A last window that would start in the padding is dropped. */
    GRAFT_PAD_SAME       /* The padding is whatever gives size / stride, rounded up. */
} graft_rounding;

typedef struct graft_window {
    graft_expr size, stride, dilation, before, after;
    graft_rounding rounding;
} graft_window;

graft_expr graft_window_count(graft_eval *e, graft_expr size, graft_window window);
/* The size that `count` windows cover, less the padding, as a transposed convolution has it. */
graft_expr graft_window_extent(graft_eval *e, graft_expr count, graft_window window);
/* The size times a float32 scale, rounded down as float32 arithmetic does. */
graft_expr graft_scaled_size(graft_eval *e, graft_expr size, graft_expr scale);

/* ---- formula.c ---- */

/* Sets the node's outputs as a formula of docs/shapes.md says, and gives the first. NULL if it is malformed.
 */
const graft_fact *graft_op_formula(graft_eval *e, graft_string formula);
/* The rule's text is the formula. */
const graft_fact *graft_rule_formula(graft_eval *e);

#endif
