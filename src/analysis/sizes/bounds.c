/* What is known of an expression's range: intervals first, and a small prover where those are too loose. */
#include "analysis/sizes/expr.h"
#include "base/port.h"

/* How many cases the prover looks at for one question, and how deep it goes. */
enum { PROOF_STEPS = 48, PROOF_DEPTH = 8 };

static const graft_bounds unbounded = {INT64_MIN, INT64_MAX};

static bool is_infinite(int64_t bound) {
    return bound == INT64_MIN || bound == INT64_MAX;
}

/* `infinity` is the end of the range that the two bounds guard. */
static int64_t add_bounds(int64_t a, int64_t b, int64_t infinity) {
    int64_t sum;
    if (a == infinity || b == infinity)
        return infinity;
    return !graft_add_overflows(a, b, &sum) ? sum : a < 0 ? INT64_MIN : INT64_MAX;
}

static int64_t multiply_bounds(int64_t a, int64_t b) {
    int64_t product;
    if (!a || !b)
        return 0;
    if (is_infinite(a) || is_infinite(b) || graft_mul_overflows(a, b, &product))
        return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
    return product;
}

static int64_t divide_bound(int64_t a, int64_t divisor) {
    return a / divisor - (a % divisor < 0);
}

static graft_bounds product_bounds(graft_bounds a, graft_bounds b) {
    const int64_t corners[] = {multiply_bounds(a.low, b.low), multiply_bounds(a.low, b.high),
                               multiply_bounds(a.high, b.low), multiply_bounds(a.high, b.high)};
    graft_bounds product = {corners[0], corners[0]};
    for (size_t i = 1; i < GRAFT_COUNT(corners); i++)
        product = (graft_bounds){GRAFT_MIN(product.low, corners[i]), GRAFT_MAX(product.high, corners[i])};
    return product;
}

/* The sum without its constant, which is where assumptions are kept, so that `n + m` and `n + m - 1` share
 * them. */
static graft_expr without_constant(graft_exprs *pool, graft_expr e, int64_t *constant) {
    const graft_expr_record *record = graft_record_of(pool, e);
    const graft_monomial *last = record->term_count ? &record->terms[record->term_count - 1] : NULL;
    *constant = last && !last->atoms[0] ? last->factor : 0;
    return *constant ? graft_expr_of_terms(pool, record->terms, record->term_count - 1u) : e;
}

static graft_bounds sum_bounds(graft_exprs *pool, graft_expr e, const graft_expr_record *record) {
    int64_t constant;
    graft_expr varying = without_constant(pool, e, &constant);
    graft_bounds sum = {constant, constant};
    for (uint32_t i = 0; i < (constant ? 1u : record->term_count); i++) {
        const graft_monomial *term = &record->terms[i];
        graft_bounds part =
            constant ? graft_bounds_of(pool, varying) : (graft_bounds){term->factor, term->factor};
        for (uint32_t k = 0; !constant && k < GRAFT_MAX_DEGREE && term->atoms[k]; k++)
            part = product_bounds(part, graft_bounds_of(pool, term->atoms[k]));
        sum = (graft_bounds){add_bounds(sum.low, part.low, INT64_MIN),
                             add_bounds(sum.high, part.high, INT64_MAX)};
    }
    return sum;
}

static graft_bounds function_bounds(unsigned kind, graft_bounds a, graft_bounds b) {
    int64_t high = GRAFT_MAX(a.high, b.high), least_divisor = GRAFT_MAX(b.low, 1);
    int64_t most_divisor = GRAFT_MAX(b.high, 1);
    switch (kind) {
    case GRAFT_EXPR_QUOTIENT:
        return (graft_bounds){
            a.low == INT64_MIN ? a.low : divide_bound(a.low, a.low < 0 ? least_divisor : most_divisor),
            a.high == INT64_MAX ? a.high : divide_bound(a.high, a.high < 0 ? most_divisor : least_divisor)};
    case GRAFT_EXPR_MIN: return (graft_bounds){GRAFT_MIN(a.low, b.low), GRAFT_MIN(a.high, b.high)};
    case GRAFT_EXPR_BROADCAST: return (graft_bounds){a.low > 0 && b.low > 0, high};
    case GRAFT_EXPR_NONZERO: return (graft_bounds){a.low > 0 || b.low > 0, high};
    default: return unbounded;
    }
}

graft_expr graft_with_bounds(graft_exprs *pool, graft_expr e, graft_bounds bounds) {
    if (e && !(e & 1)) {
        graft_bounds *kept = &graft_record_of(pool, e)->bounds;
        *kept = (graft_bounds){GRAFT_MAX(kept->low, bounds.low), GRAFT_MIN(kept->high, bounds.high)};
    }
    return e;
}

graft_bounds graft_bounds_of(graft_exprs *pool, graft_expr e) {
    int64_t number;
    if (graft_as_number(pool, e, &number))
        return (graft_bounds){number, number};
    if (!e)
        return unbounded;
    if (graft_record_of(pool, e)->bounded_at != pool->assumptions) {
        const graft_expr_record record = *graft_record_of(pool, e);
        graft_bounds found = unbounded;
        if (record.kind == GRAFT_EXPR_SUM)
            found = sum_bounds(pool, e, &record);
        else if (record.kind > GRAFT_EXPR_SYMBOL && record.kind < GRAFT_EXPR_REAL)
            found = function_bounds(record.kind, graft_bounds_of(pool, record.a),
                                    graft_bounds_of(pool, record.b));
        graft_record_of(pool, graft_with_bounds(pool, e, found))->bounded_at = pool->assumptions;
    }
    return graft_record_of(pool, e)->bounds;
}

typedef struct proof {
    graft_exprs *pool;
    uint32_t steps_left;
} proof;

static bool proves_not_negative(proof *p, graft_expr e, uint32_t depth);

/* An expression as `rest + cofactor * atom`. */
typedef struct linear_form {
    graft_expr rest, cofactor;
} linear_form;

static graft_expr with_value(graft_exprs *pool, linear_form form, graft_expr value) {
    return graft_add(pool, form.rest, graft_mul(pool, form.cofactor, value));
}

/* Puts in the atom's place what it may be, or a bound of it that makes the whole no larger. */
static bool proves_without(proof *p, graft_expr e, graft_expr atom, uint32_t depth) {
    graft_exprs *pool = p->pool;
    linear_form form;
    graft_factor_out(pool, e, atom, &form.cofactor, &form.rest);
    graft_bounds sign = graft_bounds_of(pool, form.cofactor), range = graft_bounds_of(pool, atom);
    bool rises = sign.low >= 0, falls = sign.high <= 0;
    unsigned kind = graft_record_of(pool, atom)->kind;
    graft_expr a = graft_record_of(pool, atom)->a, b = graft_record_of(pool, atom)->b;
    int64_t divisor;
    if (kind == GRAFT_EXPR_QUOTIENT && graft_as_number(pool, b, &divisor) && (rises || falls)) {
        /* divisor * atom is from a - (divisor - 1) to a, and an integer above -1 is not negative. */
        linear_form scaled = {graft_plus(pool, graft_times(pool, form.rest, divisor), divisor - 1),
                              form.cofactor};
        if (proves_not_negative(p, with_value(pool, scaled, graft_plus(pool, a, rises ? 1 - divisor : 0)),
                                depth))
            return true;
    } else if (kind == GRAFT_EXPR_QUOTIENT) {
        if (falls && graft_bounds_of(pool, a).low >= 0 &&
            proves_not_negative(p, with_value(pool, form, a), depth))
            return true;
    } else if (kind != GRAFT_EXPR_SYMBOL) {
        /* The atom is one of its operands, and a minimum is at most either. */
        bool either = kind == GRAFT_EXPR_MIN && falls;
        bool first = proves_not_negative(p, with_value(pool, form, a), depth);
        if (first == either ? first : proves_not_negative(p, with_value(pool, form, b), depth))
            return true;
    }
    int64_t bound = rises ? range.low : range.high;
    return (rises || falls) && !is_infinite(bound) &&
           proves_not_negative(p, with_value(pool, form, graft_number(pool, bound)), depth);
}

static bool proves_not_negative(proof *p, graft_expr e, uint32_t depth) {
    graft_exprs *pool = p->pool;
    graft_bounds bounds = graft_bounds_of(pool, e);
    if (bounds.low >= 0 || bounds.high < 0 || !e || !p->steps_left || depth == PROOF_DEPTH)
        return bounds.low >= 0;
    p->steps_left--;
    const graft_expr_record *record = graft_record_of(pool, e);
    if (record->kind != GRAFT_EXPR_SUM)
        return record->kind > GRAFT_EXPR_SYMBOL && record->kind < GRAFT_EXPR_REAL &&
               proves_without(p, e, e, depth + 1);
    /* For a linear sum of symbols, intervals are exact. */
    const graft_monomial *terms = record->terms;
    for (uint32_t i = 0, count = record->term_count; i < count; i++)
        for (uint32_t k = 0; k < GRAFT_MAX_DEGREE && terms[i].atoms[k] && p->steps_left; k++)
            if ((terms[i].atoms[1] || !graft_expr_is(pool, terms[i].atoms[k], GRAFT_EXPR_SYMBOL)) &&
                proves_without(p, e, terms[i].atoms[k], depth + 1))
                return true;
    return false;
}

bool graft_proves_at_most(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (!a || !b)
        return false;
    /* No value is outside 64 bits, so this also holds for the largest and the smallest number. */
    if (a == b || graft_bounds_of(pool, a).high <= graft_bounds_of(pool, b).low)
        return true;
    return proves_not_negative(&(proof){pool, PROOF_STEPS}, graft_sub(pool, b, a), 0);
}

bool graft_proves_at_least(graft_exprs *pool, graft_expr e, int64_t number) {
    return e & 1 ? graft_number_in(pool, e) >= number
                 : graft_proves_at_most(pool, graft_number(pool, number), e);
}

bool graft_proves_unequal(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (a == b || (graft_is_number(pool, a) && graft_is_number(pool, b)))
        return a != b;
    graft_expr difference = graft_sub(pool, a, b);
    if (graft_expr_is(pool, difference, GRAFT_EXPR_SUM)) {
        const graft_expr_record *record = graft_record_of(pool, difference);
        const graft_monomial *last = &record->terms[record->term_count - 1];
        if (!last->atoms[0] && last->factor % graft_common_factor(record->terms, record->term_count - 1u, 0))
            return true; /* As for 2 * n and 1. */
    }
    return graft_proves_at_least(pool, difference, 1) ||
           graft_proves_at_most(pool, difference, graft_number(pool, -1));
}

static void assume_of_term(graft_exprs *pool, graft_monomial term, int64_t low) {
    if (term.factor < 0)
        return;
    if (!term.atoms[1]) {
        graft_assume_at_least(pool, term.atoms[0], divide_bound(low - 1, term.factor) + 1);
        return;
    }
    for (uint32_t k = 0; low > 0 && k < GRAFT_MAX_DEGREE && term.atoms[k]; k++)
        if (graft_bounds_of(pool, term.atoms[k]).low == 0)
            graft_assume_at_least(pool, term.atoms[k], 1);
}

bool graft_assume_at_least(graft_exprs *pool, graft_expr e, int64_t low) {
    graft_bounds bounds = graft_bounds_of(pool, e);
    int64_t constant, divisor;
    if (!e || bounds.low >= low || bounds.high < low)
        return false;
    e = without_constant(pool, e, &constant);
    if (!e || graft_add_overflows(low, -constant, &low) || is_infinite(low))
        return false;
    graft_with_bounds(pool, e, (graft_bounds){low, INT64_MAX});
    pool->assumptions++;
    const graft_expr_record record = *graft_record_of(pool, e);
    if (record.term_count == 1) {
        assume_of_term(pool, record.terms[0], low);
    } else if (record.kind == GRAFT_EXPR_QUOTIENT && graft_as_number(pool, record.b, &divisor)) {
        if (!graft_mul_overflows(low, divisor, &low))
            graft_assume_at_least(pool, record.a, low);
    } else if (record.kind == GRAFT_EXPR_MIN || (record.kind == GRAFT_EXPR_BROADCAST && low > 0)) {
        low = record.kind == GRAFT_EXPR_MIN ? low : 1;
        graft_assume_at_least(pool, record.a, low);
        graft_assume_at_least(pool, record.b, low);
    }
    return true;
}
