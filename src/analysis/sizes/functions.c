/* Division, minima, broadcasts and truth values, each brought into its canonical form. */
#include "analysis/sizes/expr.h"
#include "base/port.h"

static graft_expr substitute(graft_exprs *pool, graft_expr e, graft_expr atom, graft_expr value);

static graft_expr negate(graft_exprs *pool, graft_expr e) {
    return graft_sub(pool, GRAFT_ZERO, e);
}

static graft_expr operand(const graft_exprs *pool, graft_expr atom, bool second) {
    return second ? graft_record_of(pool, atom)->b : graft_record_of(pool, atom)->a;
}

/* The atom of this kind that is a term of its own, if there is just one. */
static graft_expr lone_atom(const graft_exprs *pool, graft_expr e, graft_expr_kind kind, int64_t *factor) {
    *factor = 1;
    if (!graft_expr_is(pool, e, GRAFT_EXPR_SUM))
        return graft_expr_is(pool, e, kind) ? e : GRAFT_UNKNOWN;
    const graft_expr_record *record = graft_record_of(pool, e);
    graft_expr found = GRAFT_UNKNOWN;
    for (const graft_monomial *term = record->terms; term < record->terms + record->term_count; term++) {
        if (term->atoms[1] || !graft_expr_is(pool, term->atoms[0], kind))
            continue;
        if (found)
            return GRAFT_UNKNOWN;
        found = term->atoms[0];
        *factor = term->factor;
    }
    return found;
}

/* `e`, where its term `factor * atom` takes one operand of the atom instead. */
static graft_expr with_operand(graft_exprs *pool, graft_expr e, graft_expr atom, int64_t factor,
                               bool second) {
    return graft_add(pool, e, graft_times(pool, graft_sub(pool, operand(pool, atom, second), atom), factor));
}

/* Splits `a` into `whole * divisor + rest`, with the factors of `rest` from 0 to below the divisor, and
 * cancels what those then share with it. */
GRAFT_NOINLINE bool reduce_fraction(graft_exprs *pool, graft_expr a, int64_t *divisor, graft_expr *whole,
                                    graft_expr *rest) {
    graft_polynomial all;
    graft_monomial wholes[GRAFT_MAX_TERMS], *rests = all.terms;
    uint32_t whole_count = 0, rest_count = 0;
    if (!graft_terms_of(pool, a, &all))
        return false;
    for (uint32_t i = 0; i < all.count; i++) {
        int64_t quotient = all.terms[i].factor / *divisor, remainder = all.terms[i].factor % *divisor;
        wholes[whole_count] = rests[rest_count] = all.terms[i];
        whole_count += (wholes[whole_count].factor = quotient - (remainder < 0)) != 0;
        rest_count += (rests[rest_count].factor = remainder < 0 ? remainder + *divisor : remainder) != 0;
    }
    bool has_constant = rest_count && !rests[rest_count - 1].atoms[0];
    int64_t common = graft_common_factor(rests, rest_count - has_constant, *divisor);
    for (uint32_t i = 0; i < rest_count; i++)
        rests[i].factor /= common;
    *divisor /= common;
    *whole = graft_expr_of_terms(pool, wholes, whole_count);
    *rest = graft_expr_of_terms(pool, rests, rest_count - (has_constant && !rests[rest_count - 1].factor));
    return true;
}

static graft_expr divide_by_number(graft_exprs *pool, graft_expr a, int64_t divisor) {
    int64_t factor, inner;
    /* Rounding down keeps order, so it goes inside a minimum or a maximum. */
    graft_expr atom = lone_atom(pool, a, GRAFT_EXPR_MIN, &factor);
    if (atom && factor % divisor && graft_record_of(pool, atom)->depth < GRAFT_MAX_EXPR_DEPTH / 2) {
        graft_expr first = divide_by_number(pool, with_operand(pool, a, atom, factor, false), divisor);
        graft_expr second = divide_by_number(pool, with_operand(pool, a, atom, factor, true), divisor);
        return factor > 0 ? graft_min(pool, first, second) : graft_max(pool, first, second);
    }
    graft_expr whole, rest;
    if (!reduce_fraction(pool, a, &divisor, &whole, &rest))
        return GRAFT_UNKNOWN;
    /* (x // m + y) // k is (x + m * y) // (m * k). */
    atom = lone_atom(pool, rest, GRAFT_EXPR_QUOTIENT, &factor);
    if (atom && factor == 1 && graft_as_number(pool, operand(pool, atom, true), &inner) &&
        !graft_mul_overflows(inner, divisor, &factor)) {
        graft_expr others = graft_times(pool, graft_sub(pool, rest, atom), inner);
        return graft_add(pool, whole,
                         divide_by_number(pool, graft_add(pool, operand(pool, atom, false), others), factor));
    }
    if (rest == GRAFT_ZERO)
        return whole;
    atom = graft_expr_of_pair(pool, GRAFT_EXPR_QUOTIENT, rest, graft_number(pool, divisor));
    graft_bounds bounds = graft_bounds_of(pool, atom);
    return graft_add(pool, whole, bounds.low == bounds.high ? graft_number(pool, bounds.low) : atom);
}

/* Cancels the number and the atoms that all terms of both have. */
static void cancel(graft_exprs *pool, graft_expr *a, graft_expr *b) {
    graft_polynomial top, bottom;
    if (!graft_terms_of(pool, *a, &top) || !graft_terms_of(pool, *b, &bottom))
        return;
    int64_t number =
        graft_common_factor(top.terms, top.count, graft_common_factor(bottom.terms, bottom.count, 0));
    for (uint32_t k = 0; k <= GRAFT_MAX_DEGREE; k++) {
        graft_expr common = k ? bottom.terms[0].atoms[k - 1] : graft_number(pool, number);
        if (common == GRAFT_ONE || graft_bounds_of(pool, common).low < 0)
            continue;
        graft_expr new_a = graft_exact_quotient(pool, *a, common),
                   new_b = graft_exact_quotient(pool, *b, common);
        if (new_a && new_b) {
            *a = new_a;
            *b = new_b;
        }
    }
}

graft_expr graft_floor_div(graft_exprs *pool, graft_expr a, graft_expr b) {
    int64_t number;
    if (!a || !b || b == GRAFT_ZERO || (graft_as_number(pool, a, &number) && number == INT64_MIN))
        return GRAFT_UNKNOWN;
    if (b == GRAFT_ONE)
        return a;
    if (!graft_proves_at_least(pool, b, 0))
        return graft_proves_at_most(pool, b, GRAFT_ZERO)
                   ? graft_floor_div(pool, negate(pool, a),
                                     graft_with_bounds(pool, negate(pool, b), (graft_bounds){0, INT64_MAX}))
                   : GRAFT_UNKNOWN;
    if (!graft_is_number(pool, b)) {
        graft_expr exact = graft_exact_quotient(pool, a, b);
        if (exact)
            return exact;
        cancel(pool, &a, &b);
    }
    return graft_as_number(pool, b, &number) ? divide_by_number(pool, a, number)
                                             : graft_expr_of_pair(pool, GRAFT_EXPR_QUOTIENT, a, b);
}

graft_expr graft_ceil_div(graft_exprs *pool, graft_expr a, graft_expr b) {
    return graft_is_number(pool, b) && graft_number_in(pool, b) > 0
               ? graft_floor_div(pool, graft_add(pool, a, graft_plus(pool, b, -1)), b)
               : negate(pool, graft_floor_div(pool, negate(pool, a), b));
}

graft_expr graft_trunc_div(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (!graft_proves_at_least(pool, b, 0))
        return graft_proves_at_most(pool, b, GRAFT_ZERO)
                   ? graft_trunc_div(pool, negate(pool, a),
                                     graft_with_bounds(pool, negate(pool, b), (graft_bounds){0, INT64_MAX}))
                   : GRAFT_UNKNOWN;
    graft_expr down = graft_floor_div(pool, a, b);
    return graft_proves_at_least(pool, a, 0)
               ? down
               : graft_max(pool, down, graft_min(pool, graft_ceil_div(pool, a, b), GRAFT_ZERO));
}

graft_expr graft_floor_mod(graft_exprs *pool, graft_expr a, graft_expr b) {
    graft_expr remainder = graft_sub(pool, a, graft_mul(pool, b, graft_floor_div(pool, a, b)));
    graft_bounds divisor = graft_bounds_of(pool, b);
    return divisor.low > 0 ? graft_with_bounds(pool, remainder,
                                               (graft_bounds){0, divisor.high - (divisor.high < INT64_MAX)})
                           : remainder;
}

/* With a - b = g * (p - n), where p and n have positive factors, it is a - g * p + g * min(p, n). */
GRAFT_NOINLINE graft_expr canonical_min(graft_exprs *pool, graft_expr a, graft_expr b) {
    graft_polynomial difference;
    graft_monomial negative[GRAFT_MAX_TERMS], *positive = difference.terms;
    uint32_t positive_count = 0, negative_count = 0;
    if (!graft_terms_of(pool, graft_sub(pool, a, b), &difference) || !difference.count)
        return GRAFT_UNKNOWN;
    int64_t common = graft_common_factor(difference.terms, difference.count, 0);
    for (uint32_t i = 0; i < difference.count; i++) {
        graft_monomial term = difference.terms[i];
        bool is_positive = term.factor > 0;
        term.factor /= is_positive ? common : -common;
        *(is_positive ? &positive[positive_count++] : &negative[negative_count++]) = term;
    }
    graft_expr p = graft_expr_of_terms(pool, positive, positive_count);
    graft_expr n = graft_expr_of_terms(pool, negative, negative_count);
    bool swaps = n & 1 ? false : p & 1 || p > n;
    graft_expr atom = graft_expr_of_pair(pool, GRAFT_EXPR_MIN, swaps ? n : p, swaps ? p : n);
    return graft_add(pool, a, graft_times(pool, graft_sub(pool, atom, p), common));
}

/* In min(a, min(x, y)), x drops out if a is no larger. This keeps chains of slices small. */
static graft_expr flattened_min(graft_exprs *pool, graft_expr a, graft_expr b) {
    int64_t factor;
    graft_expr difference = graft_sub(pool, b, a);
    graft_expr atom = lone_atom(pool, difference, GRAFT_EXPR_MIN, &factor);
    for (int second = 0; atom && second < 2; second++) {
        graft_expr one = with_operand(pool, difference, atom, factor, second);
        if (factor > 0 && graft_proves_at_least(pool, one, 0))
            return graft_add(
                pool, a, graft_min(pool, GRAFT_ZERO, with_operand(pool, difference, atom, factor, !second)));
    }
    return GRAFT_UNKNOWN;
}

static graft_expr find_min(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (graft_proves_at_most(pool, a, b))
        return a;
    if (graft_proves_at_most(pool, b, a))
        return b;
    graft_expr min = flattened_min(pool, a, b);
    min = min ? min : flattened_min(pool, b, a);
    min = min ? min : canonical_min(pool, a, b);
    graft_bounds first = graft_bounds_of(pool, a), second = graft_bounds_of(pool, b);
    return graft_with_bounds(
        pool, min, (graft_bounds){GRAFT_MIN(first.low, second.low), GRAFT_MIN(first.high, second.high)});
}

graft_expr graft_min(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (!a || !b)
        return GRAFT_UNKNOWN;
    if (a == b || a & b & 1)
        return a == b || graft_number_in(pool, a) < graft_number_in(pool, b) ? a : b;
    /* Each layer of a model asks the same. */
    graft_min_memo *memo =
        &pool->recent[graft_hash_number((uint64_t)a << 32 | b) % GRAFT_COUNT(pool->recent)];
    if (memo->a != a || memo->b != b || memo->assumptions != pool->assumptions) {
        graft_expr min = find_min(pool, a, b);
        *memo = (graft_min_memo){a, b, min, pool->assumptions};
    }
    return memo->min;
}

graft_expr graft_max(graft_exprs *pool, graft_expr a, graft_expr b) {
    graft_expr min = graft_min(pool, a, b);
    if (!min || min == a || min == b)
        return !min ? GRAFT_UNKNOWN : min == a ? b : a;
    graft_bounds first = graft_bounds_of(pool, a), second = graft_bounds_of(pool, b);
    return graft_with_bounds(
        pool, graft_add(pool, a, graft_sub(pool, b, min)),
        (graft_bounds){GRAFT_MAX(first.low, second.low), GRAFT_MAX(first.high, second.high)});
}

/* Whether `a` is 1 whenever `b` is. Then they broadcast to `b`. */
static bool is_absorbed(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (a == b || a == GRAFT_ONE || graft_proves_unequal(pool, b, GRAFT_ONE))
        return true;
    if (graft_expr_is(pool, a, GRAFT_EXPR_BROADCAST))
        return is_absorbed(pool, operand(pool, a, false), b) && is_absorbed(pool, operand(pool, a, true), b);
    if (graft_expr_is(pool, b, GRAFT_EXPR_BROADCAST))
        return is_absorbed(pool, a, operand(pool, b, false)) || is_absorbed(pool, a, operand(pool, b, true));
    if (graft_expr_is(pool, a, GRAFT_EXPR_NONZERO) && operand(pool, a, false) == b)
        return true;
    if (!graft_expr_is(pool, b, GRAFT_EXPR_SUM))
        return substitute(pool, a, b, GRAFT_ONE) == GRAFT_ONE;
    return graft_proves_at_most(pool, a, b) && graft_proves_at_most(pool, graft_min(pool, b, GRAFT_ONE), a);
}

graft_expr graft_broadcast(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (a == b || b == GRAFT_ONE)
        return a;
    if (a == GRAFT_ONE || graft_is_number(pool, b))
        return b;
    if (graft_is_number(pool, a))
        return a;
    if (!a || !b)
        return graft_proves_unequal(pool, a | b, GRAFT_ONE) ? a | b : GRAFT_UNKNOWN;
    /* If either will do, the simpler one. */
    const graft_expr_record *first = graft_record_of(pool, a), *second = graft_record_of(pool, b);
    bool b_is_simpler = first->origins != second->origins ? second->origins < first->origins
                        : first->weight != second->weight ? second->weight < first->weight
                                                          : b < a;
    graft_expr simple = b_is_simpler ? b : a, other = b_is_simpler ? a : b;
    if (is_absorbed(pool, other, simple))
        return simple;
    return is_absorbed(pool, simple, other) ? other
                                            : graft_expr_of_pair(pool, GRAFT_EXPR_BROADCAST, simple, other);
}

bool graft_zero_implies(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (!a || !b)
        return false;
    if (a == b || b == GRAFT_ZERO || graft_proves_at_least(pool, a, 1) || graft_exact_quotient(pool, b, a))
        return true;
    if (a & 1)
        return false;
    const graft_expr_record record = *graft_record_of(pool, a);
    if (record.kind != GRAFT_EXPR_SUM && substitute(pool, b, a, GRAFT_ZERO) == GRAFT_ZERO)
        return true;
    if (record.kind == GRAFT_EXPR_MIN || record.kind == GRAFT_EXPR_BROADCAST)
        return graft_zero_implies(pool, record.a, b) && graft_zero_implies(pool, record.b, b);
    if (record.kind == GRAFT_EXPR_NONZERO)
        return graft_zero_implies(pool, record.a, b) || graft_zero_implies(pool, record.b, b);
    if (record.term_count != 1)
        return graft_proves_at_most(pool, b, a);
    for (uint32_t k = 0; k < GRAFT_MAX_DEGREE && record.terms->atoms[k]; k++)
        if (!graft_zero_implies(pool, record.terms->atoms[k], b))
            return false;
    return true;
}

graft_expr graft_nonzero_or(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (a == GRAFT_ZERO)
        return b;
    return graft_proves_at_least(pool, a, 1) || graft_zero_implies(pool, a, b)
               ? a
               : graft_expr_of_pair(pool, GRAFT_EXPR_NONZERO, a, b);
}

graft_expr graft_less(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (graft_proves_at_most(pool, b, a))
        return GRAFT_ZERO;
    if (graft_bounds_of(pool, a).high < graft_bounds_of(pool, b).low)
        return GRAFT_ONE;
    return graft_min(pool, graft_max(pool, graft_sub(pool, b, a), GRAFT_ZERO), GRAFT_ONE);
}

graft_expr graft_equal(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (!a || !b || a == b)
        return a && b ? GRAFT_ONE : GRAFT_UNKNOWN;
    if (graft_proves_unequal(pool, a, b))
        return GRAFT_ZERO;
    graft_expr unequal = graft_add(pool, graft_less(pool, a, b), graft_less(pool, b, a));
    return graft_with_bounds(pool, graft_sub(pool, GRAFT_ONE, unequal), (graft_bounds){0, 1});
}

graft_expr graft_choose(graft_exprs *pool, graft_expr condition, graft_expr a, graft_expr b) {
    if (condition == GRAFT_ONE || condition == GRAFT_ZERO || a == b)
        return condition == GRAFT_ONE ? a : b;
    graft_bounds first = graft_bounds_of(pool, a), second = graft_bounds_of(pool, b);
    return graft_with_bounds(
        pool, graft_add(pool, b, graft_mul(pool, condition, graft_sub(pool, a, b))),
        (graft_bounds){GRAFT_MIN(first.low, second.low), GRAFT_MAX(first.high, second.high)});
}

static graft_expr substitute(graft_exprs *pool, graft_expr e, graft_expr atom, graft_expr value) {
    if (e == atom || !graft_depends_on(pool, e, atom))
        return e == atom ? value : e;
    const graft_expr_record record = *graft_record_of(pool, e);
    if (record.kind == GRAFT_EXPR_SUM) {
        graft_expr sum = GRAFT_ZERO;
        for (const graft_monomial *term = record.terms; term < record.terms + record.term_count; term++) {
            graft_expr product = graft_number(pool, term->factor);
            for (uint32_t k = 0; k < GRAFT_MAX_DEGREE && term->atoms[k]; k++)
                product = graft_mul(pool, product, substitute(pool, term->atoms[k], atom, value));
            sum = graft_add(pool, sum, product);
        }
        return sum;
    }
    if (record.kind <= GRAFT_EXPR_SYMBOL || record.kind >= GRAFT_EXPR_REAL)
        return e;
    graft_expr a = substitute(pool, record.a, atom, value), b = substitute(pool, record.b, atom, value);
    if (a == record.a && b == record.b)
        return e;
    switch (record.kind) {
    case GRAFT_EXPR_QUOTIENT: return graft_floor_div(pool, a, b);
    case GRAFT_EXPR_MIN: return graft_min(pool, a, b);
    case GRAFT_EXPR_BROADCAST: return graft_broadcast(pool, a, b);
    default: return graft_nonzero_or(pool, a, b);
    }
}
