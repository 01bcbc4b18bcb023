/* Operations on single elements that are expressions.
 *
 * A float is followed as a fraction. One whose denominator is a power of two is exact. Any other has been
 * rounded, but not across an integer, so it can still be rounded to one or have one added. */
#include "analysis/ops/ops.h"

#include <math.h>

static graft_expr truth_of(graft_exprs *pool, graft_operation operation, graft_expr a, graft_expr b) {
    switch (operation) {
    case GRAFT_OP_EQUAL: return graft_equal(pool, a, b);
    case GRAFT_OP_NOT_EQUAL: return graft_sub(pool, GRAFT_ONE, graft_equal(pool, a, b));
    case GRAFT_OP_LESS: return graft_less(pool, a, b);
    case GRAFT_OP_GREATER: return graft_less(pool, b, a);
    case GRAFT_OP_LESS_EQUAL: return graft_sub(pool, GRAFT_ONE, graft_less(pool, b, a));
    case GRAFT_OP_GREATER_EQUAL: return graft_sub(pool, GRAFT_ONE, graft_less(pool, a, b));
    case GRAFT_OP_NOT: return graft_equal(pool, a, GRAFT_ZERO);
    default: return a ? GRAFT_ZERO : GRAFT_UNKNOWN;
    }
}

static graft_expr compute_logic(graft_exprs *pool, graft_operation operation, graft_expr a, graft_expr b) {
    switch (operation) {
    case GRAFT_OP_AND: return a == GRAFT_ZERO || b == GRAFT_ZERO ? GRAFT_ZERO : graft_min(pool, a, b);
    case GRAFT_OP_OR: return a == GRAFT_ONE || b == GRAFT_ONE ? GRAFT_ONE : graft_max(pool, a, b);
    case GRAFT_OP_XOR: return truth_of(pool, GRAFT_OP_NOT_EQUAL, a, b);
    case GRAFT_OP_NOT: return graft_sub(pool, GRAFT_ONE, a);
    default: return operation >= GRAFT_OP_EQUAL ? truth_of(pool, operation, a, b) : GRAFT_UNKNOWN;
    }
}

static graft_expr compute_integer(graft_exprs *pool, graft_operation operation, graft_expr a, graft_expr b) {
    int64_t exponent;
    graft_expr power = GRAFT_ONE;
    switch (operation) {
    case GRAFT_OP_NEG: return graft_sub(pool, GRAFT_ZERO, a);
    case GRAFT_OP_ABS: return graft_max(pool, a, graft_sub(pool, GRAFT_ZERO, a));
    case GRAFT_OP_SIGN: return graft_max(pool, graft_min(pool, a, GRAFT_ONE), graft_number(pool, -1));
    case GRAFT_OP_FLOOR:
    case GRAFT_OP_CEIL:
    case GRAFT_OP_ROUND: return a;
    case GRAFT_OP_RELU: return graft_max(pool, a, GRAFT_ZERO);
    case GRAFT_OP_SQUARE: return graft_mul(pool, a, a);
    case GRAFT_OP_ADD: return graft_add(pool, a, b);
    case GRAFT_OP_SUB: return graft_sub(pool, a, b);
    case GRAFT_OP_MUL: return graft_mul(pool, a, b);
    case GRAFT_OP_DIV: return graft_trunc_div(pool, a, b);
    case GRAFT_OP_FLOOR_DIV: return graft_floor_div(pool, a, b);
    case GRAFT_OP_MOD: return graft_floor_mod(pool, a, b);
    case GRAFT_OP_FMOD:
        return graft_proves_at_least(pool, a, 0) && graft_proves_at_least(pool, b, 0)
                   ? graft_floor_mod(pool, a, b)
                   : graft_sub(pool, a, graft_mul(pool, b, graft_trunc_div(pool, a, b)));
    case GRAFT_OP_POW:
        if (!graft_as_number(pool, b, &exponent) || exponent < 0 || exponent > 3)
            return GRAFT_UNKNOWN;
        while (exponent--)
            power = graft_mul(pool, power, a);
        return power;
    case GRAFT_OP_MIN: return graft_min(pool, a, b);
    case GRAFT_OP_MAX: return graft_max(pool, a, b);
    default: return operation >= GRAFT_OP_EQUAL ? truth_of(pool, operation, a, b) : GRAFT_UNKNOWN;
    }
}

typedef struct fraction {
    graft_expr top, bottom;
    bool is_exact;
} fraction;

enum { LARGEST_DENOMINATOR = 256 };

static fraction fraction_of(graft_exprs *pool, graft_expr value) {
    if (graft_expr_is(pool, value, GRAFT_EXPR_RATIO)) {
        const graft_expr_record *ratio = graft_record_of(pool, value);
        int64_t bottom;
        bool is_exact = graft_as_number(pool, ratio->b, &bottom) && !(bottom & (bottom - 1));
        return (fraction){ratio->a, ratio->b, is_exact};
    }
    if (!graft_expr_is(pool, value, GRAFT_EXPR_REAL))
        return (fraction){value, GRAFT_ONE, true};
    double real = graft_record_of(pool, value)->real;
    for (int64_t bottom = 1; bottom <= LARGEST_DENOMINATOR && fabs(real) < 1 << 24; bottom *= 2, real *= 2)
        if (real == floor(real))
            return (fraction){graft_number(pool, (int64_t)real), graft_number(pool, bottom), true};
    return (fraction){GRAFT_UNKNOWN};
}

static graft_expr ratio_of(graft_exprs *pool, graft_expr top, graft_expr bottom) {
    if (!graft_proves_at_least(pool, bottom, 1))
        return graft_proves_at_most(pool, bottom, graft_number(pool, -1))
                   ? ratio_of(pool, graft_sub(pool, GRAFT_ZERO, top),
                              graft_with_bounds(pool, graft_sub(pool, GRAFT_ZERO, bottom),
                                                (graft_bounds){1, INT64_MAX}))
                   : GRAFT_UNKNOWN;
    graft_expr whole = graft_exact_quotient(pool, top, bottom);
    if (whole || (graft_is_number(pool, bottom) && graft_number_in(pool, bottom) > 1 << 24))
        return whole;
    return graft_expr_of_pair(pool, GRAFT_EXPR_RATIO, top, bottom);
}

static graft_expr compute_real(graft_exprs *pool, graft_operation operation, fraction a, fraction b) {
    if (!a.top || !b.top)
        return GRAFT_UNKNOWN;
    graft_expr left = graft_mul(pool, a.top, b.bottom), right = graft_mul(pool, b.top, a.bottom);
    graft_expr common = graft_mul(pool, a.bottom, b.bottom);
    bool are_exact = a.is_exact && b.is_exact;
    switch (operation) {
    case GRAFT_OP_FLOOR: return graft_floor_div(pool, a.top, a.bottom);
    case GRAFT_OP_CEIL: return graft_ceil_div(pool, a.top, a.bottom);
    case GRAFT_OP_ROUND: return a.bottom == GRAFT_ONE ? a.top : GRAFT_UNKNOWN;
    case GRAFT_OP_NEG:
    case GRAFT_OP_ABS:
    case GRAFT_OP_RELU: return ratio_of(pool, compute_integer(pool, operation, a.top, GRAFT_ZERO), a.bottom);
    case GRAFT_OP_ADD:
    case GRAFT_OP_SUB:
    case GRAFT_OP_MIN:
    case GRAFT_OP_MAX:
        if (!are_exact && a.bottom != GRAFT_ONE && b.bottom != GRAFT_ONE)
            return GRAFT_UNKNOWN;
        return ratio_of(pool, compute_integer(pool, operation, left, right), common);
    case GRAFT_OP_MUL:
        return are_exact ? ratio_of(pool, graft_mul(pool, a.top, b.top), common) : GRAFT_UNKNOWN;
    case GRAFT_OP_DIV: return are_exact ? ratio_of(pool, left, right) : GRAFT_UNKNOWN;
    case GRAFT_OP_FLOOR_DIV:
        return are_exact && graft_proves_at_least(pool, right, 1) ? graft_floor_div(pool, left, right)
                                                                  : GRAFT_UNKNOWN;
    default:
        return are_exact && operation >= GRAFT_OP_EQUAL ? truth_of(pool, operation, left, right)
                                                        : GRAFT_UNKNOWN;
    }
}

/* For an element that is a plain number, beside others that are not. */
static bool scalar_of(const graft_exprs *pool, graft_expr item, bool is_float, graft_scalar *value) {
    if (graft_expr_is(pool, item, GRAFT_EXPR_REAL)) {
        value->real = graft_record_of(pool, item)->real;
        return true;
    }
    if (!graft_as_number(pool, item, &value->integer))
        return false;
    if (is_float)
        value->real = (double)value->integer;
    return true;
}

static graft_expr expr_of(graft_eval *e, graft_type type, graft_scalar value) {
    char bytes[sizeof value];
    graft_store_scalar(type, bytes, 0, value);
    return graft_element(e, &(graft_fact){type, 0, GRAFT_BYTES, .bytes = bytes}, 0);
}

graft_expr graft_compute_expr(graft_eval *e, graft_operation operation, graft_type type, graft_expr a,
                              graft_expr b) {
    graft_exprs *pool = e->pool;
    graft_number_kind kind = graft_kind_of_type(type);
    graft_scalar x, y, result;
    if (scalar_of(pool, a, kind == GRAFT_FLOAT, &x) && scalar_of(pool, b, kind == GRAFT_FLOAT, &y))
        return graft_compute(e, operation, type, x, y, &result)
                   ? expr_of(e, operation >= GRAFT_OP_EQUAL ? GRAFT_TYPE_BOOL : type, result)
                   : GRAFT_UNKNOWN;
    if (kind != GRAFT_FLOAT)
        return kind == GRAFT_TRUTH ? compute_logic(pool, operation, a, b)
                                   : compute_integer(pool, operation, a, b);
    graft_expr real = compute_real(pool, operation, fraction_of(pool, a), fraction_of(pool, b));
    /* Fractions have no -0. Only terms that cancel are sure to give +0. */
    bool has_sign = operation != GRAFT_OP_ADD && operation != GRAFT_OP_SUB && operation < GRAFT_OP_EQUAL;
    return real == GRAFT_ZERO && has_sign ? GRAFT_UNKNOWN : real;
}

graft_expr graft_convert_expr(graft_eval *e, graft_type from, graft_type to, graft_expr value) {
    graft_exprs *pool = e->pool;
    graft_number_kind source = graft_kind_of_type(from), target = graft_kind_of_type(to);
    graft_scalar number, converted;
    if (scalar_of(pool, value, source == GRAFT_FLOAT, &number))
        return graft_convert(from, to, number, &converted) ? expr_of(e, to, converted) : GRAFT_UNKNOWN;
    fraction parts = fraction_of(pool, value);
    if (target == GRAFT_TRUTH)
        return source == GRAFT_TRUTH ? value : truth_of(pool, GRAFT_OP_NOT_EQUAL, parts.top, GRAFT_ZERO);
    return target == GRAFT_FLOAT ? value : graft_trunc_div(pool, parts.top, parts.bottom);
}
