/* Operations on single numbers, as the runtimes do them. Floats are computed as doubles, which gives the same
 * bits for the four basic operations and the square root. */
#include "analysis/ops/minifloat.h"
#include "analysis/ops/ops.h"

#include <math.h>

/* `order` is negative, 0 or positive, as a is to b. */
static bool compare(graft_operation operation, int order) {
    switch (operation) {
    case GRAFT_OP_EQUAL: return order == 0;
    case GRAFT_OP_NOT_EQUAL: return order != 0;
    case GRAFT_OP_LESS: return order < 0;
    case GRAFT_OP_LESS_EQUAL: return order <= 0;
    case GRAFT_OP_GREATER: return order > 0;
    default: return order >= 0;
    }
}

static bool divide_integers(graft_operation operation, graft_type type, int64_t a, int64_t b,
                            uint64_t *result) {
    bool wants_quotient = operation == GRAFT_OP_DIV || operation == GRAFT_OP_FLOOR_DIV;
    bool is_signed = graft_kind_of_type(type) == GRAFT_SIGNED;
    if (!b || (is_signed && b == -1 && a == -(int64_t)(((uint64_t)1 << (graft_type_bits(type) - 1)) - 1) - 1))
        return false;
    /* ONNX Runtime takes the remainder of `fmod` through doubles. */
    const int64_t exact = (int64_t)1 << 53;
    if (!is_signed) {
        *result = wants_quotient ? (uint64_t)a / (uint64_t)b : (uint64_t)a % (uint64_t)b;
        return operation != GRAFT_OP_FMOD || ((uint64_t)a | (uint64_t)b) < (uint64_t)exact;
    }
    bool adjusts =
        (operation == GRAFT_OP_FLOOR_DIV || operation == GRAFT_OP_MOD) && a % b && (a < 0) != (b < 0);
    *result = (uint64_t)(wants_quotient ? a / b - adjusts : a % b + (adjusts ? b : 0));
    return operation != GRAFT_OP_FMOD || (a > -exact && a < exact && b > -exact && b < exact);
}

/* Only small powers, which are the same by multiplying as through doubles. */
static bool raise_integer(int64_t base, int64_t exponent, uint64_t *result) {
    double power = pow((double)base, (double)exponent);
    *result = exponent >= 0 && fabs(power) < INT32_MAX ? (uint64_t)(int64_t)nearbyint(power) : 0;
    return exponent >= 0 && fabs(power) < INT32_MAX;
}

static bool compute_integer(graft_operation operation, graft_type type, int64_t a, int64_t b,
                            uint64_t *result) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    bool is_signed = graft_kind_of_type(type) == GRAFT_SIGNED, is_negative = is_signed && a < 0;
    int order = is_signed ? (a > b) - (a < b) : (x > y) - (x < y);
    switch (operation) {
    case GRAFT_OP_NEG: *result = 0 - x; break;
    case GRAFT_OP_ABS: *result = is_negative ? 0 - x : x; break;
    case GRAFT_OP_SIGN: *result = is_negative ? UINT64_MAX : x != 0; break;
    case GRAFT_OP_FLOOR:
    case GRAFT_OP_CEIL:
    case GRAFT_OP_ROUND: *result = x; break;
    case GRAFT_OP_RELU: *result = is_negative ? 0 : x; break;
    case GRAFT_OP_SQUARE: *result = x * x; break;
    case GRAFT_OP_BIT_NOT: *result = ~x; break;
    case GRAFT_OP_ADD: *result = x + y; break;
    case GRAFT_OP_SUB: *result = x - y; break;
    case GRAFT_OP_MUL: *result = x * y; break;
    case GRAFT_OP_DIV:
    case GRAFT_OP_FLOOR_DIV:
    case GRAFT_OP_MOD:
    case GRAFT_OP_FMOD: return divide_integers(operation, type, a, b, result);
    case GRAFT_OP_POW: return is_signed && raise_integer(a, b, result);
    case GRAFT_OP_MIN: *result = order < 0 ? x : y; break;
    case GRAFT_OP_MAX: *result = order < 0 ? y : x; break;
    case GRAFT_OP_AND: *result = x & y; break;
    case GRAFT_OP_OR: *result = x | y; break;
    case GRAFT_OP_XOR: *result = x ^ y; break;
    case GRAFT_OP_NOT: *result = !x; break;
    case GRAFT_OP_IS_NAN: *result = false; break;
    default: *result = compare(operation, order); return operation >= GRAFT_OP_EQUAL;
    }
    return true;
}

static double approximate(graft_operation operation, double x) {
    switch (operation) {
    case GRAFT_OP_RECIPROCAL: return 1 / x;
    case GRAFT_OP_RSQRT: return 1 / sqrt(x);
    case GRAFT_OP_EXP: return exp(x);
    case GRAFT_OP_LOG: return log(x);
    case GRAFT_OP_SIN: return sin(x);
    case GRAFT_OP_COS: return cos(x);
    case GRAFT_OP_ERF: return erf(x);
    case GRAFT_OP_SIGMOID: return 1 / (1 + exp(-x));
    default: return tanh(x);
    }
}

static bool is_small_integer(double x) {
    return x == floor(x) && fabs(x) < 1 << 24;
}

/* Where every way of approximating gives the same float. A logarithm is the exponent times log 2, plus that
 * of the mantissa, which for a power of two is 0. */
static bool is_certain(graft_operation operation, double a, double b, double result) {
    int exponent;
    if (operation == GRAFT_OP_POW)
        return is_small_integer(a) && is_small_integer(b) && is_small_integer(result);
    return operation == GRAFT_OP_LOG && frexp(a, &exponent) == 0.5 &&
           (float)(exponent - 1) * (float)log(2) == (float)result;
}

GRAFT_INLINE bool compute_real(const graft_eval *e, graft_operation operation, graft_type type, double a,
                               double b, double *result) {
    bool is_ordered = !isnan(a) && !isnan(b);
    switch (operation) {
    case GRAFT_OP_NEG: *result = -a; return true;
    case GRAFT_OP_ABS: *result = fabs(a); return true;
    case GRAFT_OP_SIGN: *result = (a > 0) - (a < 0); return is_ordered && (a != 0 || !signbit(a));
    case GRAFT_OP_FLOOR: *result = floor(a); return true;
    case GRAFT_OP_CEIL: *result = ceil(a); return true;
    case GRAFT_OP_ROUND: *result = nearbyint(a); return true;
    case GRAFT_OP_RELU: *result = a > 0 ? a : 0; return is_ordered && (a != 0 || !signbit(a));
    case GRAFT_OP_SQUARE: *result = a * a; return true;
    case GRAFT_OP_SQRT: *result = sqrt(a); return true;
    case GRAFT_OP_ADD: *result = a + b; return true;
    case GRAFT_OP_SUB: *result = a - b; return true;
    case GRAFT_OP_MUL: *result = a * b; return true;
    case GRAFT_OP_DIV: *result = a / b; return true;
    case GRAFT_OP_FLOOR_DIV:
        *result = floor(type == GRAFT_TYPE_FLOAT32 ? (float)(a / b) : a / b);
        return type <= GRAFT_TYPE_FLOAT64;
    case GRAFT_OP_FMOD: *result = fmod(a, b); return true;
    case GRAFT_OP_MOD:
        *result = fmod(a, b);
        *result += *result != 0 && (*result < 0) != (b < 0) ? b : 0;
        return isfinite(b) && *result != 0;
    case GRAFT_OP_POW: *result = pow(a, b); return e->may_round || is_certain(operation, a, b, *result);
    case GRAFT_OP_MIN:
    case GRAFT_OP_MAX:
        *result = (a < b) == (operation == GRAFT_OP_MIN) ? a : b;
        return is_ordered && (a != b || !signbit(a) == !signbit(b));
    default:
        /* An approximation that clamps its argument may turn NaN into a number. */
        *result = approximate(operation, a);
        return graft_is_approximate(operation) && e->may_round && !isnan(a);
    }
}

bool graft_is_approximate(graft_operation operation) {
    return (operation >= GRAFT_OP_RECIPROCAL && operation <= GRAFT_OP_TANH) || operation == GRAFT_OP_POW;
}

bool graft_compute(const graft_eval *e, graft_operation operation, graft_type type, graft_scalar a,
                   graft_scalar b, graft_scalar *result) {
    if (graft_kind_of_type(type) != GRAFT_FLOAT) {
        uint64_t bits = 0;
        bool computed = compute_integer(operation, type, a.integer, b.integer, &bits);
        memcpy(result, &bits, sizeof bits);
        return computed;
    }
    /* A runtime with no kernels for the narrow types keeps float32 from one op to the next. */
    if (type > GRAFT_TYPE_FLOAT64 && !e->may_round)
        return false;
    if (operation < GRAFT_OP_EQUAL) {
        bool computed = compute_real(e, operation, type, a.real, b.real, &result->real);
        if (e->nudge && (type > GRAFT_TYPE_FLOAT64 || (graft_is_approximate(operation) &&
                                                       !is_certain(operation, a.real, b.real, result->real))))
            result->real *= 1 + e->nudge * (type > GRAFT_TYPE_FLOAT64 ? 0x1p-7 : 0x1p-21);
        return computed;
    }
    result->integer =
        isnan(a.real) || isnan(b.real)
            ? operation == GRAFT_OP_NOT_EQUAL || operation == GRAFT_OP_IS_NAN
            : operation < GRAFT_OP_NOT && compare(operation, (a.real > b.real) - (a.real < b.real));
    return operation != GRAFT_OP_NOT;
}

bool graft_convert(graft_type from, graft_type to, graft_scalar value, graft_scalar *result) {
    graft_number_kind source = graft_kind_of_type(from), target = graft_kind_of_type(to);
    *result = value;
    if (source != GRAFT_FLOAT && target == GRAFT_FLOAT) {
        /* Through a double, a large integer would be rounded twice. */
        if (to == GRAFT_TYPE_FLOAT64)
            result->real = source == GRAFT_SIGNED ? (double)value.integer : (double)(uint64_t)value.integer;
        else
            result->real = source == GRAFT_SIGNED ? (float)value.integer : (float)(uint64_t)value.integer;
    } else if (source == GRAFT_FLOAT && target == GRAFT_TRUTH) {
        result->integer = value.real != 0;
    } else if (source == GRAFT_FLOAT && target != GRAFT_FLOAT) {
        /* What does not fit is undefined in C++, and so differs between machines. */
        double limit = ldexp(1, (int)GRAFT_MIN(graft_type_bits(to) - (target == GRAFT_SIGNED), 63));
        if (!(trunc(value.real) >= (target == GRAFT_SIGNED ? -limit : 0) && value.real < limit))
            return false;
        result->integer = (int64_t)value.real;
    } else if (from == GRAFT_TYPE_FLOAT64 && to > GRAFT_TYPE_FLOAT64 && target == GRAFT_FLOAT) {
        /* Some releases round once and some go through float32. */
        const graft_minifloat *format = graft_minifloat_of(to);
        return graft_minifloat_bits(format, value.real) == graft_minifloat_bits(format, (float)value.real);
    }
    return source && target;
}

/* The operations on weights each get a loop of their own. */
#define COMPUTE_EACH(constant)                                                                               \
    case constant:                                                                                           \
        for (size_t i = 0; i < count; i++)                                                                   \
            compute_real(e, constant, type, a[i].real, b[i].real, &a[i].real);                               \
        return true

bool graft_compute_each(const graft_eval *e, graft_operation operation, graft_type type, graft_scalar *a,
                        const graft_scalar *b, size_t count) {
    if (graft_kind_of_type(type) == GRAFT_FLOAT && !e->nudge && (type <= GRAFT_TYPE_FLOAT64 || e->may_round))
        switch (operation) {
            COMPUTE_EACH(GRAFT_OP_ADD);
            COMPUTE_EACH(GRAFT_OP_SUB);
            COMPUTE_EACH(GRAFT_OP_MUL);
            COMPUTE_EACH(GRAFT_OP_DIV);
        default: break;
        }
    for (size_t i = 0; i < count; i++)
        if (!graft_compute(e, operation, type, a[i], b[i], &a[i]))
            return false;
    return true;
}

bool graft_convert_each(graft_type from, graft_type to, graft_scalar *values, size_t count) {
    /* Between such floats, storing does all the work. */
    if (graft_kind_of_type(from) == GRAFT_FLOAT && graft_never_gives_up(0, from, to))
        return true;
    for (size_t i = 0; i < count; i++)
        if (!graft_convert(from, to, values[i], &values[i]))
            return false;
    return true;
}

bool graft_never_gives_up(graft_operation operation, graft_type from, graft_type to) {
    if (graft_kind_of_type(to) != GRAFT_FLOAT)
        return false;
    if (!operation)
        return from != GRAFT_TYPE_FLOAT64 || to <= GRAFT_TYPE_FLOAT64;
    return operation == GRAFT_OP_NEG || operation == GRAFT_OP_ABS || operation == GRAFT_OP_SQUARE ||
           operation == GRAFT_OP_SQRT || (operation >= GRAFT_OP_RECIPROCAL && operation <= GRAFT_OP_DIV);
}
