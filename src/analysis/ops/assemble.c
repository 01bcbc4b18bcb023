/* Ops that build a tensor from parts, or from nothing. */
#include "analysis/ops/ops.h"
#include "analysis/ops/strides.h"

#include <math.h>

static bool may_be_empty(graft_exprs *pool, const graft_fact *x) {
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (graft_bounds_of(pool, x->dims[axis]).low < 1)
            return true;
    return x->rank < 0;
}

/* Runtimes overlook the other sizes of an empty part, so one that is always empty says nothing of the rest.
 */
static bool is_empty(const graft_fact *x) {
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (x->dims[axis] == GRAFT_ZERO)
            return true;
    return false;
}

const graft_fact *graft_op_concat(graft_eval *e, const graft_fact *const *parts, size_t count,
                                  graft_expr axis) {
    graft_exprs *pool = e->pool;
    const graft_fact *model = count ? parts[0] : &graft_unknown_fact;
    for (size_t i = 1; i < count; i++)
        if (is_empty(model) ? !is_empty(parts[i])
                            : !is_empty(parts[i]) &&
                                  (model->rank < 0 || (parts[i]->rank >= 0 && parts[i]->rank != model->rank &&
                                                       may_be_empty(pool, model))))
            model = parts[i];
    int32_t along;
    if (!graft_axis_in(e, axis, model->rank, &along))
        return graft_new_tensor(e, model->type, model->rank).fact;
    graft_new_fact out = graft_copy_shape(e, model);
    for (size_t i = 0; out.dims && i < count; i++) {
        const graft_fact *part = parts[i];
        bool fits = part->rank < 0 || part->rank == model->rank;
        for (int32_t other = 0; fits && other < part->rank; other++)
            if (other != along && part->dims[other] != out.dims[other] &&
                (fits = !graft_proves_unequal(pool, part->dims[other], out.dims[other])) && !is_empty(part))
                out.dims[other] = graft_same_size(e, out.dims[other], part->dims[other]);
        if (!fits && (may_be_empty(pool, part) || may_be_empty(pool, model)))
            return graft_new_tensor(e, model->type, part->rank == model->rank ? model->rank : -1).fact;
        if (!fits)
            return graft_conflict(e, "%s and %s differ beside axis %d",
                                  graft_list_text(e, graft_dims_of(model)),
                                  graft_list_text(e, graft_dims_of(part)), along);
        out.dims[along] = graft_add(pool, i ? out.dims[along] : GRAFT_ZERO, graft_dim(part, along));
    }
    graft_result result;
    const graft_fact **sources =
        graft_count_of(pool, out.fact) < 0 ? NULL : graft_eval_alloc(e, count, sizeof *sources);
    if (!sources ||
        !graft_begin_result(e, out.fact, memcpy(sources, parts, count * sizeof *sources), count, &result))
        return out.fact;
    size_t rows =
        result.count ? (size_t)graft_number_in(pool, graft_product(pool, (graft_list){along, out.dims})) : 0;
    for (size_t row = 0, at = 0; row < rows; row++)
        for (size_t i = 0; i < count; i++) {
            int64_t size = graft_count_of(pool, sources[i]);
            if (size < 0)
                return out.fact;
            graft_put_elements(&result, at, sources[i], row * ((size_t)size / rows), (size_t)size / rows);
            at += (size_t)size / rows;
        }
    return graft_end_result(e, &result);
}

const graft_fact *graft_op_stack(graft_eval *e, const graft_fact *const *parts, size_t count,
                                 graft_expr axis) {
    const graft_fact **rows = graft_eval_alloc(e, count, sizeof *rows), *shape = &graft_unknown_fact;
    for (size_t i = 0; i < count; i++)
        shape = graft_same_shape(e, parts[i], shape);
    for (size_t i = 0; rows && i < count; i++)
        rows[i] = graft_op_unsqueeze(e, graft_op_view(e, parts[i], shape), (graft_list){1, &axis});
    return rows ? graft_op_concat(e, rows, count, axis) : &graft_unknown_fact;
}

const graft_fact *graft_op_pad(graft_eval *e, const graft_fact *x, graft_list before, graft_list after,
                               const graft_fact *value) {
    graft_exprs *pool = e->pool;
    if (x->rank >= 0 && before.count >= 0 && before.count != x->rank)
        return graft_conflict(e, "it has amounts for %d axes", before.count);
    graft_new_fact out = graft_new_tensor(e, x->type, GRAFT_MAX(x->rank, before.count));
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        out.dims[axis] = graft_add(pool, graft_dim(x, axis),
                                   graft_add(pool, graft_item(before, axis), graft_item(after, axis)));
    int64_t count = graft_count_of(pool, out.fact);
    if (!value || count < 0 || count > e->max_elements || x->form == GRAFT_NO_ELEMENTS)
        return out.fact;
    if (!graft_is_given(value))
        value = graft_op_cast(e, graft_scalar_holding(e, GRAFT_TYPE_INT32, GRAFT_ZERO), x->type);
    /* Axis by axis, it is a concatenation. */
    for (int32_t axis = 0; axis < out.fact->rank; axis++) {
        graft_expr front = before.items[axis], back = after.items[axis];
        if (!graft_is_number(pool, front) || graft_number_in(pool, front) < 0 ||
            !graft_proves_at_least(pool, back, 0))
            return out.fact;
        const graft_fact *parts[] = {
            graft_op_fill(e, graft_dims_of(graft_with_dim(e, x, axis, front)), value), x,
            graft_op_fill(e, graft_dims_of(graft_with_dim(e, x, axis, back)), value)};
        if (front != GRAFT_ZERO || back != GRAFT_ZERO)
            x = graft_op_concat(e, parts, GRAFT_COUNT(parts), graft_number(pool, axis));
    }
    return graft_op_view(e, x, out.fact);
}

/* Runtimes count and step in different ways, which agree on integers, halves and the like. */
static bool is_plain_real(const graft_exprs *pool, graft_expr item) {
    double real = graft_expr_is(pool, item, GRAFT_EXPR_REAL) ? graft_record_of(pool, item)->real * 256 : 0;
    return real == floor(real) && fabs(real) < 1 << 28 && !graft_expr_is(pool, item, GRAFT_EXPR_RATIO);
}

/* Where all three are numbers, and the count is the same in single and in double precision. */
static graft_expr rounded_count(graft_exprs *pool, graft_expr start, graft_expr limit, graft_expr step) {
    if (!graft_expr_is(pool, start, GRAFT_EXPR_REAL) || !graft_expr_is(pool, limit, GRAFT_EXPR_REAL) ||
        !graft_expr_is(pool, step, GRAFT_EXPR_REAL))
        return GRAFT_UNKNOWN;
    double distance = graft_record_of(pool, limit)->real - graft_record_of(pool, start)->real;
    double by = graft_record_of(pool, step)->real, count = ceil(distance / by);
    return fabs(count) < 1 << 24 && count == ceil((float)distance / by) &&
                   count == ceilf((float)distance / (float)by)
               ? graft_number(pool, (int64_t)GRAFT_MAX(count, 0))
               : GRAFT_UNKNOWN;
}

const graft_fact *graft_op_range(graft_eval *e, const graft_fact *start, const graft_fact *limit,
                                 const graft_fact *step) {
    graft_exprs *pool = e->pool;
    graft_type type = start->type;
    graft_expr first = graft_only_element(e, start), end = graft_only_element(e, limit),
               by = graft_only_element(e, step);
    bool is_float = graft_kind_of_type(type) == GRAFT_FLOAT;
    bool is_plain = is_plain_real(pool, first) && is_plain_real(pool, end) && is_plain_real(pool, by);
    e->rounds |= !is_plain;
    graft_expr count = rounded_count(pool, first, end, by);
    if (!is_float) {
        count = graft_max(pool, graft_ceil_div(pool, graft_sub(pool, end, first), by), GRAFT_ZERO);
    } else if (!count && is_plain) {
        count = graft_compute_expr(e, GRAFT_OP_DIV, type,
                                   graft_compute_expr(e, GRAFT_OP_SUB, type, end, first), by);
        count = graft_convert_expr(e, type, GRAFT_TYPE_INT64,
                                   graft_compute_expr(e, GRAFT_OP_CEIL, type, count, count));
        count = graft_max(pool, count, GRAFT_ZERO);
    }
    const graft_fact *shape = graft_tensor_of(e, type, (graft_list){1, &count});
    graft_result result;
    start = graft_with_elements(e, start);
    step = graft_with_elements(e, step);
    if (!start || !step || !first || !by || step->type != type || !(is_plain || e->may_round) ||
        !graft_allocate_result(e, shape, start->form == GRAFT_EXPRS || step->form == GRAFT_EXPRS, &result))
        return shape;
    for (size_t i = 0; i < result.count; i++) {
        graft_scalar value = {0};
        if (result.symbolic) {
            first = i ? graft_compute_expr(e, GRAFT_OP_ADD, type, first, by) : first;
            memcpy(result.bytes + i * sizeof first, &first, sizeof first);
        } else if (!i) {
            graft_put_elements(&result, 0, start, 0, 1);
        } else if (graft_compute(e, GRAFT_OP_ADD, type, graft_load_scalar(type, result.bytes, i - 1),
                                 graft_load_scalar(type, step->bytes, 0), &value)) {
            graft_store_scalar(type, result.bytes, i, value);
        } else {
            return shape;
        }
    }
    return graft_end_result(e, &result);
}

const graft_fact *graft_op_triangle(graft_eval *e, const graft_fact *x, graft_expr diagonal, bool upper) {
    const graft_fact *shape = graft_shaped_like(e, x, x->type);
    graft_result result;
    int64_t offset;
    if (x->rank < 2 || x->form == GRAFT_EXPRS || !graft_as_number(e->pool, diagonal, &offset) ||
        !graft_begin_result(e, shape, &x, 1, &result))
        return shape;
    size_t rows = (size_t)graft_number_in(e->pool, graft_dim(x, -2)),
           columns = (size_t)graft_number_in(e->pool, graft_dim(x, -1));
    for (size_t i = 0; i < result.count; i++) {
        int64_t above = (int64_t)(i % columns) - (int64_t)(i / columns % rows);
        if (upper ? above >= offset : above <= offset)
            graft_put_elements(&result, i, x, i, 1);
    }
    return graft_end_result(e, &result);
}
