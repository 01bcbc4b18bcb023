/* Ops that combine the elements along axes. */
#include "analysis/ops/ops.h"
#include "analysis/ops/strides.h"

#include <float.h>
#include <math.h>

/* Adding more floats than this one by one loses visibly more than a runtime's partial sums do. */
enum { MOST_FLOATS = 1 << 16 };

/* Runtimes add and multiply floats in an order of their own, and the narrow ones as float32. */
static bool is_computable(graft_eval *e, graft_operation operation, const graft_fact *x) {
    graft_number_kind kind = graft_kind_of_type(x->type);
    int64_t count = x->form == GRAFT_NO_ELEMENTS ? -1 : graft_count_of(e->pool, x);
    bool rounds = kind == GRAFT_FLOAT && operation < GRAFT_OP_MIN;
    e->rounds |= rounds;
    return operation && kind && count > 0 && count <= e->max_elements &&
           (!rounds || (e->may_round && x->type <= GRAFT_TYPE_FLOAT64 && count <= MOST_FLOATS));
}

static double as_real(graft_type type, const char *bytes, size_t index) {
    graft_scalar real;
    graft_convert(type, GRAFT_TYPE_FLOAT64, graft_load_scalar(type, bytes, index), &real);
    return real.real;
}

/* Some runtimes wrap a sum or product of integers, and others take it through doubles and clamp it. */
static bool is_disputed(graft_operation operation, graft_type type, double a, double b) {
    if (graft_kind_of_type(type) == GRAFT_FLOAT || (operation != GRAFT_OP_ADD && operation != GRAFT_OP_MUL))
        return false;
    unsigned bits = GRAFT_MIN(graft_type_bits(type) - (graft_kind_of_type(type) == GRAFT_SIGNED), 53u);
    double limit = (double)((uint64_t)1 << bits), total = operation == GRAFT_OP_ADD ? a + b : a * b;
    return GRAFT_MAX(total, -total) >= limit || GRAFT_MAX(b, -b) > 0x1p53;
}

/* result[to] = result[with] `operation` x[from], or x[from] alone if it is the first. */
static bool accumulate(graft_eval *e, graft_operation operation, const graft_result *result, size_t to,
                       size_t with, const graft_fact *x, size_t from, bool is_first) {
    graft_scalar value;
    if (is_first) {
        graft_put_elements(result, to, x, from, 1);
    } else if (result->symbolic) {
        graft_expr *items = (graft_expr *)(void *)result->bytes;
        items[to] = graft_compute_expr(e, operation, x->type, items[with], x->exprs[from]);
    } else if (!is_disputed(operation, x->type, as_real(x->type, result->bytes, with),
                            as_real(x->type, x->bytes, from)) &&
               graft_compute(e, operation, x->type, graft_load_scalar(x->type, result->bytes, with),
                             graft_load_scalar(x->type, x->bytes, from), &value)) {
        graft_store_scalar(x->type, result->bytes, to, value);
    } else {
        return false;
    }
    return true;
}

/* Weight normalization takes the norms of whole weights, so this adds in doubles and has no limit. `kept` is
 * `shape` with the reduced axes. */
static const graft_fact *euclidean_norm(graft_eval *e, const graft_fact *x, const graft_fact *kept,
                                        const graft_fact *shape) {
    int64_t count = x->form == GRAFT_NO_ELEMENTS ? -1 : graft_count_of(e->pool, x);
    graft_result result;
    e->rounds = true;
    if (x->type != GRAFT_TYPE_FLOAT32 || !e->may_round || count <= 0 || count > e->max_elements ||
        !graft_begin_result(e, shape, &x, 1, &result) || result.symbolic)
        return shape;
    graft_strides walk = graft_broadcast_strides(e, kept, x);
    double *sums = graft_eval_alloc(e, result.count, sizeof *sums);
    if (!walk.axes || !sums)
        return shape;
    memset(sums, 0, result.count * sizeof *sums);
    for (size_t i = 0; i < (size_t)count; i++) {
        float item;
        memcpy(&item, x->bytes + i * sizeof item, sizeof item);
        sums[graft_next_offset(&walk)] += (double)item * item;
    }
    for (size_t i = 0; i < result.count; i++) {
        /* A runtime's sum of floats would have overflowed or lost its digits. */
        if (!(sums[i] == 0 || (sums[i] > FLT_MIN / FLT_EPSILON && sums[i] < FLT_MAX / 2)))
            return shape;
        graft_store_scalar(x->type, result.bytes, i, (graft_scalar){.real = sqrt(sums[i])});
    }
    return graft_end_result(e, &result);
}

const graft_fact *graft_op_reduce(graft_eval *e, graft_operation operation, const graft_fact *x,
                                  graft_list axes, graft_expr keeps_axes) {
    uint64_t reduced = UINT64_MAX;
    bool is_whole = axes.count == GRAFT_LIST_ABSENT, keeps = keeps_axes != GRAFT_ZERO;
    if (!keeps_axes || x->rank < 0)
        return graft_new_tensor(e, x->type, is_whole && !keeps ? 0 : -1).fact;
    if (!is_whole && !graft_axes_in(e, axes, x->rank, &reduced)) {
        graft_new_fact vague = graft_new_tensor(e, x->type,
                                                keeps             ? x->rank
                                                : axes.count == 1 ? x->rank - 1
                                                                  : -1);
        for (int32_t axis = 0; keeps && axis < vague.fact->rank; axis++)
            vague.dims[axis] = x->dims[axis] == GRAFT_ONE ? GRAFT_ONE : GRAFT_UNKNOWN;
        return vague.fact;
    }
    graft_new_fact kept = graft_copy_shape(e, x);
    graft_list rest;
    graft_expr *sizes = graft_new_list(e, x->rank, &rest);
    if (!sizes || !kept.dims)
        return &graft_unknown_fact;
    rest.count = 0;
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (reduced >> axis & 1)
            kept.dims[axis] = GRAFT_ONE;
        else
            sizes[rest.count++] = x->dims[axis];
    const graft_fact *shape = keeps ? kept.fact : graft_tensor_of(e, x->type, rest);
    /* Runtimes disagree on whether a norm over no axes drops the sign. */
    if (operation == GRAFT_OP_SQRT)
        return rest.count < x->rank ? euclidean_norm(e, x, kept.fact, shape) : shape;
    graft_result result;
    if (!is_computable(e, operation, x) || !graft_begin_result(e, shape, &x, 1, &result))
        return shape;
    graft_strides walk = graft_broadcast_strides(e, kept.fact, x);
    /* The results are first reached in their own order. */
    for (size_t i = 0, count = (size_t)graft_count_of(e->pool, x), started = 0; i < count; i++) {
        size_t to = walk.axes ? graft_next_offset(&walk) : 0;
        if (!walk.axes || !accumulate(e, operation, &result, to, to, x, i, to == started))
            return shape;
        started += to == started;
    }
    return graft_end_result(e, &result);
}

const graft_fact *graft_op_cumulate(graft_eval *e, const graft_fact *x, graft_expr axis) {
    const graft_fact *shape = graft_shaped_like(e, x, x->type);
    graft_result result;
    int32_t along;
    if (!is_computable(e, GRAFT_OP_ADD, x) || !graft_axis_in(e, axis, x->rank, &along) ||
        !graft_begin_result(e, shape, &x, 1, &result))
        return shape;
    graft_strides walk = graft_dense_strides(e, x);
    for (size_t i = 0; i < result.count; i++, graft_next_offset(&walk))
        if (!walk.axes || !accumulate(e, GRAFT_OP_ADD, &result, i, i - (size_t)walk.axes[along].step, x, i,
                                      !walk.axes[along].index))
            return shape;
    return graft_end_result(e, &result);
}
