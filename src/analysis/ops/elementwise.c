/* Ops that work on each element alone, with broadcasting. */
#include "analysis/ops/recipe.h"
#include "analysis/shapes/format.h"

#include <float.h>
#include <math.h>

const graft_fact *graft_op_broadcast(graft_eval *e, const graft_fact *a, const graft_fact *b) {
    graft_exprs *pool = e->pool;
    if (a->rank < 0 || b->rank < 0)
        return graft_new_tensor(e, a->type, -1).fact;
    int32_t fitting = 0;
    while (fitting < b->rank && fitting < a->rank &&
           (graft_dim(b, -1 - fitting) == GRAFT_ONE ||
            (graft_dim(b, -1 - fitting) == graft_dim(a, -1 - fitting) && graft_dim(a, -1 - fitting))))
        fitting++;
    if (fitting == b->rank)
        return graft_shaped_like(e, a, a->type);
    graft_new_fact out = graft_new_tensor(e, a->type, GRAFT_MAX(a->rank, b->rank));
    for (int32_t back = 1; back <= out.fact->rank; back++) {
        graft_expr x = back <= a->rank ? a->dims[a->rank - back] : GRAFT_ONE;
        graft_expr y = back <= b->rank ? b->dims[b->rank - back] : GRAFT_ONE;
        if (x != y && x != GRAFT_ONE && y != GRAFT_ONE && graft_proves_unequal(pool, x, GRAFT_ONE) &&
            graft_proves_unequal(pool, y, GRAFT_ONE) && graft_proves_unequal(pool, x, y))
            return graft_conflict(e, "%s and %s do not broadcast", graft_list_text(e, graft_dims_of(a)),
                                  graft_list_text(e, graft_dims_of(b)));
        out.dims[out.fact->rank - back] = graft_broadcast(pool, x, y);
    }
    return out.fact;
}

static bool may_have_elements(const graft_fact *x) {
    return x->form >= GRAFT_BYTES && x->form <= GRAFT_STORED && graft_kind_of_type(x->type);
}

/* The bytes of `x` as broadcast to the result, in `room` if that is given. NULL when out of memory. */
static const char *spread(graft_eval *e, const graft_fact *x, const graft_result *result, char *room) {
    size_t width = graft_width_of(x->type);
    if (!result->count || (size_t)graft_count_of(e->pool, x) == result->count)
        return x->bytes;
    room = room ? room : graft_eval_alloc(e, result->count, width);
    return room && graft_copy_along(e, room, width, x, graft_broadcast_strides(e, x, result->shape)) ? room
                                                                                                     : NULL;
}

/* Where a runtime may take such a number for zero, nothing is computed from it, nor to it. */
static bool has_flushed(const graft_eval *e, graft_type type, const char *bytes, size_t count) {
    const graft_shape_format *format = e->graph ? graft_shape_format_of(e->graph) : NULL;
    if (graft_kind_of_type(type) != GRAFT_FLOAT || !bytes || !format || !format->flushes_denormals)
        return false;
    for (size_t i = 0; i < count; i++) {
        double size = fabs(graft_load_scalar(type, bytes, i).real);
        if (size > 0 && size < (type == GRAFT_TYPE_FLOAT64 ? DBL_MIN : FLT_MIN))
            return true;
    }
    return false;
}

/* `out` may be the room of an operand. Trained weights have denormals, which in a sum or product are as
 * nothing beside its rounding. */
static bool map(graft_eval *e, graft_mapping mapping, const char *a, const char *b, const graft_result *out) {
    bool minds = !e->may_round || mapping.operation < GRAFT_OP_ADD || mapping.operation > GRAFT_OP_DIV;
    return !(minds &&
             (has_flushed(e, mapping.from, a, out->count) || has_flushed(e, mapping.from, b, out->count))) &&
           graft_map_elements(e, mapping, a, b, out->bytes, out->count) &&
           !(minds && has_flushed(e, mapping.to, out->bytes, out->count));
}

static const graft_fact *compute_bytes(graft_eval *e, graft_operation operation, const graft_result *result,
                                       const graft_fact *a, const graft_fact *b) {
    char *room = result->width == graft_width_of(a->type) ? result->bytes : NULL;
    const char *left = spread(e, a, result, room),
               *right = a == b ? NULL : spread(e, b, result, left == room ? NULL : room);
    return !e->pool->out_of_memory &&
                   map(e, (graft_mapping){operation, a->type, result->shape->type}, left, right, result)
               ? graft_end_result(e, result)
               : result->shape;
}

/* A unary operation has `b` equal to `a`. */
static const graft_fact *compute(graft_eval *e, graft_operation operation, const graft_fact *shape,
                                 const graft_fact *a, const graft_fact *b) {
    graft_result result;
    bool is_unary = a == b;
    if (graft_kind_of_type(a->type) == GRAFT_FLOAT) {
        e->rounds |= graft_is_approximate(operation) || (operation && a->type > GRAFT_TYPE_FLOAT64);
        e->is_stepwise |= (operation >= GRAFT_OP_SIGN && operation <= GRAFT_OP_ROUND) ||
                          (operation >= GRAFT_OP_FLOOR_DIV && operation <= GRAFT_OP_FMOD) ||
                          operation >= GRAFT_OP_EQUAL;
    }
    if (e->rounds && !e->may_round && operation != GRAFT_OP_POW)
        return shape;
    if (!operation || !may_have_elements(a) || !may_have_elements(b) || a->type != b->type ||
        graft_count_of(e->pool, shape) > e->max_elements)
        return shape;
    const graft_fact *deferred = graft_defer_map(e, operation, shape, a, is_unary ? NULL : b);
    if (deferred)
        return deferred;
    if (!(a = graft_with_elements(e, a)) || !(b = is_unary ? a : graft_with_elements(e, b)) ||
        !graft_allocate_result(e, shape, a->form == GRAFT_EXPRS || b->form == GRAFT_EXPRS, &result))
        return shape;
    if (!result.symbolic)
        return compute_bytes(e, operation, &result, a, b);
    graft_strides left = graft_broadcast_strides(e, a, shape), right = graft_broadcast_strides(e, b, shape);
    if (!left.axes || !right.axes)
        return shape;
    for (size_t i = 0; i < result.count; i++) {
        graft_expr x = graft_element(e, a, graft_next_offset(&left)),
                   y = graft_element(e, b, graft_next_offset(&right));
        graft_expr item = graft_compute_expr(e, operation, a->type, x, y);
        memcpy(result.bytes + i * sizeof item, &item, sizeof item);
    }
    return graft_end_result(e, &result);
}

static graft_type result_type(graft_operation operation, const graft_fact *x) {
    return operation >= GRAFT_OP_EQUAL ? GRAFT_TYPE_BOOL : x->type;
}

const graft_fact *graft_op_unary(graft_eval *e, graft_operation operation, const graft_fact *x) {
    return compute(e, operation, graft_shaped_like(e, x, result_type(operation, x)), x, x);
}

/* Whether even bfloat16 holds each of these integers. */
static bool are_small(graft_eval *e, const graft_fact *x) {
    graft_list items = graft_elements(e, x);
    for (int32_t i = 0; i < items.count; i++) {
        graft_bounds bounds = graft_bounds_of(e->pool, graft_item(items, i));
        if (bounds.low < -256 || bounds.high > 256)
            return false;
    }
    return items.count >= 0;
}

const graft_fact *graft_op_binary(graft_eval *e, graft_operation operation, const graft_fact *a,
                                  const graft_fact *b) {
    const graft_fact *shape = graft_shaped_like(e, graft_op_broadcast(e, a, b), result_type(operation, a));
    /* A small integer exponent is as good in the base's type. A large one could turn from odd to even. */
    if (operation == GRAFT_OP_POW && a->type != b->type && graft_kind_of_type(b->type) == GRAFT_SIGNED &&
        may_have_elements(a) && are_small(e, b))
        b = graft_op_cast(e, b, a->type);
    return compute(e, operation, shape, a, b);
}

static const graft_fact *select_elements(graft_eval *e, const graft_fact *condition, const graft_fact *a,
                                         const graft_fact *b) {
    const graft_fact *shape = graft_op_broadcast(e, graft_op_broadcast(e, a, b), condition),
                     *choices[] = {b, a};
    graft_result result;
    if (!may_have_elements(condition) || !graft_begin_result(e, shape, choices, 2, &result) ||
        !(condition = graft_with_elements(e, condition)))
        return shape;
    if (condition->form == GRAFT_EXPRS && !result.symbolic && !graft_allocate_result(e, shape, true, &result))
        return shape;
    graft_strides tests = graft_broadcast_strides(e, condition, shape);
    graft_strides walks[] = {graft_broadcast_strides(e, b, shape), graft_broadcast_strides(e, a, shape)};
    if (!tests.axes || !walks[0].axes || !walks[1].axes)
        return shape;
    for (size_t i = 0; i < result.count; i++) {
        size_t from[] = {graft_next_offset(&walks[0]), graft_next_offset(&walks[1])};
        graft_expr holds = graft_element(e, condition, graft_next_offset(&tests));
        if (result.symbolic) {
            graft_expr item = graft_choose(e->pool, holds, graft_element(e, choices[1], from[1]),
                                           graft_element(e, choices[0], from[0]));
            memcpy(result.bytes + i * sizeof item, &item, sizeof item);
        } else {
            graft_put_elements(&result, i, choices[holds != GRAFT_ZERO], from[holds != GRAFT_ZERO], 1);
        }
    }
    return graft_end_result(e, &result);
}

const graft_fact *graft_op_cast(graft_eval *e, const graft_fact *x, graft_type type) {
    if (type && x->type == type)
        return x;
    const graft_fact *shape = graft_shaped_like(e, x, type);
    graft_result result;
    e->is_stepwise |= graft_kind_of_type(x->type) == GRAFT_FLOAT && graft_kind_of_type(type) != GRAFT_FLOAT;
    if (!may_have_elements(x) || !graft_kind_of_type(type))
        return shape;
    const graft_fact *deferred = graft_defer_map(e, 0, shape, x, NULL);
    if (deferred)
        return deferred;
    if (!(x = graft_with_elements(e, x)) || !graft_allocate_result(e, shape, x->form == GRAFT_EXPRS, &result))
        return shape;
    /* An element that has no value in the type is unknown. A selection may yet drop it. */
    if (!result.symbolic && !map(e, (graft_mapping){0, x->type, type}, x->bytes, NULL, &result) &&
        (has_flushed(e, x->type, x->bytes, result.count) || graft_kind_of_type(type) == GRAFT_FLOAT ||
         !graft_allocate_result(e, shape, true, &result)))
        return shape;
    for (size_t i = 0; result.symbolic && i < result.count; i++) {
        graft_expr item = graft_convert_expr(e, x->type, type, graft_element(e, x, i));
        memcpy(result.bytes + i * sizeof item, &item, sizeof item);
    }
    return graft_end_result(e, &result);
}

const graft_fact *graft_rule_unary(graft_eval *e) {
    return graft_op_unary(e, (graft_operation)e->rule->variant, graft_in(e, 0));
}

const graft_fact *graft_rule_binary(graft_eval *e) {
    const graft_fact *result = graft_in(e, 0);
    for (uint32_t slot = 1; slot < e->input_count; slot++)
        result = graft_op_binary(e, (graft_operation)e->rule->variant, result, e->inputs[slot]);
    return result;
}

const graft_fact *graft_rule_select(graft_eval *e) {
    return select_elements(e, graft_in(e, 0), graft_in(e, 1), graft_in(e, 2));
}

const graft_fact *graft_rule_same_shape(graft_eval *e) {
    const graft_fact *shape = graft_shaped_like(e, graft_in(e, 0), GRAFT_TYPE_UNKNOWN);
    for (uint32_t index = 1; index < e->output_count; index++)
        e->outputs[index] = shape;
    return shape;
}

const graft_fact *graft_rule_identity(graft_eval *e) {
    for (uint32_t slot = 1; slot < e->output_count; slot++)
        e->outputs[slot] = graft_in(e, slot);
    return graft_in(e, 0);
}
