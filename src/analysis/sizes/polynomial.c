/* Sums and products. */
#include "analysis/sizes/expr.h"
#include "base/port.h"

static uint32_t degree_of(const graft_monomial *term) {
    uint32_t degree = 0;
    while (degree < GRAFT_MAX_DEGREE && term->atoms[degree])
        degree++;
    return degree;
}

/* Graded lexicographic order, which multiplying keeps, as long division needs. */
static int compare_atoms(const graft_monomial *a, const graft_monomial *b) {
    uint32_t a_degree = degree_of(a), b_degree = degree_of(b);
    if (a_degree != b_degree)
        return a_degree < b_degree ? -1 : 1;
    for (uint32_t i = 0; i < a_degree; i++)
        if (a->atoms[i] != b->atoms[i])
            return a->atoms[i] < b->atoms[i] ? -1 : 1;
    return 0;
}

bool graft_terms_of(const graft_exprs *pool, graft_expr e, graft_polynomial *polynomial) {
    int64_t number;
    if (graft_as_number(pool, e, &number)) {
        polynomial->count = number != 0;
        polynomial->terms[0] = (graft_monomial){number};
        return true;
    }
    const graft_expr_record *record = e ? graft_record_of(pool, e) : NULL;
    if (!record || record->kind >= GRAFT_EXPR_REAL)
        return false;
    polynomial->count = GRAFT_MAX(record->term_count, 1u);
    if (record->term_count)
        memcpy(polynomial->terms, record->terms, record->term_count * sizeof *record->terms);
    else
        polynomial->terms[0] = (graft_monomial){1, {e}};
    return true;
}

graft_expr graft_expr_of_terms(graft_exprs *pool, const graft_monomial *terms, uint32_t count) {
    if (!count || !terms->atoms[0])
        return graft_number(pool, count ? terms->factor : 0);
    if (count == 1 && terms->factor == 1 && !terms->atoms[1])
        return terms->atoms[0];
    return graft_expr_intern(
        pool, (graft_expr_record){GRAFT_EXPR_SUM, .term_count = (uint8_t)count, .terms = terms});
}

/* Factors can always be negated. */
static bool add_term(graft_polynomial *sum, graft_monomial term) {
    uint32_t at = 0;
    int order = 1;
    while (at < sum->count && (order = compare_atoms(&sum->terms[at], &term)) > 0)
        at++;
    graft_monomial *place = &sum->terms[at];
    if (!order) {
        if (graft_add_overflows(place->factor, term.factor, &place->factor) || place->factor == INT64_MIN)
            return false;
        if (!place->factor)
            memmove(place, place + 1, (--sum->count - at) * sizeof term);
        return true;
    }
    if (sum->count == GRAFT_MAX_TERMS || term.factor == INT64_MIN)
        return false;
    memmove(place + 1, place, (sum->count++ - at) * sizeof term);
    *place = term;
    return true;
}

static bool multiply_terms(const graft_monomial *a, const graft_monomial *b, graft_monomial *product) {
    uint32_t a_degree = degree_of(a), b_degree = degree_of(b);
    *product = (graft_monomial){0};
    if (a_degree + b_degree > GRAFT_MAX_DEGREE || graft_mul_overflows(a->factor, b->factor, &product->factor))
        return false;
    for (uint32_t i = 0, k = 0; i + k < a_degree + b_degree;) {
        graft_expr *next = &product->atoms[i + k];
        *next = k == b_degree || (i < a_degree && a->atoms[i] > b->atoms[k]) ? a->atoms[i++] : b->atoms[k++];
    }
    return true;
}

static bool divide_terms(const graft_monomial *a, const graft_monomial *b, graft_monomial *quotient) {
    if (a->factor == INT64_MIN || a->factor % b->factor)
        return false;
    *quotient = (graft_monomial){a->factor / b->factor};
    uint32_t matched = 0, b_degree = degree_of(b);
    for (uint32_t i = 0; i < GRAFT_MAX_DEGREE && a->atoms[i]; i++)
        if (matched < b_degree && a->atoms[i] == b->atoms[matched])
            matched++;
        else
            quotient->atoms[i - matched] = a->atoms[i];
    return matched == b_degree;
}

static bool add_multiple(graft_polynomial *sum, const graft_polynomial *other, const graft_monomial *times) {
    graft_monomial term;
    for (uint32_t i = 0; i < other->count; i++)
        if (!multiply_terms(&other->terms[i], times, &term) || !add_term(sum, term))
            return false;
    return true;
}

static graft_expr add_signed(graft_exprs *pool, graft_expr a, graft_expr b, int64_t sign) {
    if (a & b & 1)
        return graft_number(pool, graft_number_in(pool, a) + sign * graft_number_in(pool, b));
    graft_polynomial sum, other;
    return graft_terms_of(pool, a, &sum) && graft_terms_of(pool, b, &other) &&
                   add_multiple(&sum, &other, &(graft_monomial){sign})
               ? graft_expr_of_terms(pool, sum.terms, sum.count)
               : GRAFT_UNKNOWN;
}

graft_expr graft_add(graft_exprs *pool, graft_expr a, graft_expr b) {
    return a == GRAFT_ZERO ? b : b == GRAFT_ZERO ? a : add_signed(pool, a, b, 1);
}

graft_expr graft_sub(graft_exprs *pool, graft_expr a, graft_expr b) {
    return b == GRAFT_ZERO ? a : a && a == b ? GRAFT_ZERO : add_signed(pool, a, b, -1);
}

graft_expr graft_mul(graft_exprs *pool, graft_expr a, graft_expr b) {
    if (a & b & 1)
        return graft_number(pool, graft_number_in(pool, a) * graft_number_in(pool, b));
    if (a == GRAFT_ZERO || b == GRAFT_ONE)
        return a;
    if (b == GRAFT_ZERO || a == GRAFT_ONE)
        return b;
    graft_polynomial left, right, product;
    product.count = 0;
    if (!graft_terms_of(pool, a, &left) || !graft_terms_of(pool, b, &right))
        return GRAFT_UNKNOWN;
    for (uint32_t i = 0; i < right.count; i++)
        if (!add_multiple(&product, &left, &right.terms[i]))
            return GRAFT_UNKNOWN;
    return graft_expr_of_terms(pool, product.terms, product.count);
}

graft_expr graft_plus(graft_exprs *pool, graft_expr a, int64_t number) {
    return graft_add(pool, a, graft_number(pool, number));
}

graft_expr graft_times(graft_exprs *pool, graft_expr a, int64_t number) {
    return graft_mul(pool, a, graft_number(pool, number));
}

/* Long division. Each step gives the quotient a new term, so the limit on terms ends it. */
graft_expr graft_exact_quotient(graft_exprs *pool, graft_expr a, graft_expr b) {
    graft_polynomial remainder, divisor, quotient;
    quotient.count = 0;
    if (!graft_terms_of(pool, a, &remainder) || !graft_terms_of(pool, b, &divisor) || !divisor.count)
        return GRAFT_UNKNOWN;
    while (remainder.count) {
        graft_monomial step;
        if (!divide_terms(remainder.terms, divisor.terms, &step) || !add_term(&quotient, step))
            return GRAFT_UNKNOWN;
        step.factor = -step.factor;
        if (!add_multiple(&remainder, &divisor, &step))
            return GRAFT_UNKNOWN;
    }
    return graft_expr_of_terms(pool, quotient.terms, quotient.count);
}

void graft_factor_out(graft_exprs *pool, graft_expr e, graft_expr atom, graft_expr *cofactor,
                      graft_expr *rest) {
    graft_polynomial all;
    graft_monomial multiples[GRAFT_MAX_TERMS];
    uint32_t multiple_count = 0, rest_count = 0;
    *cofactor = *rest = GRAFT_UNKNOWN;
    if (!graft_terms_of(pool, e, &all))
        return;
    for (uint32_t i = 0; i < all.count; i++)
        if (divide_terms(&all.terms[i], &(graft_monomial){1, {atom}}, &multiples[multiple_count]))
            multiple_count++;
        else
            all.terms[rest_count++] = all.terms[i];
    *cofactor = graft_expr_of_terms(pool, multiples, multiple_count);
    *rest = graft_expr_of_terms(pool, all.terms, rest_count);
}

int64_t graft_common_factor(const graft_monomial *terms, uint32_t count, int64_t with) {
    for (uint32_t i = 0; i < count; i++)
        for (int64_t other = terms[i].factor < 0 ? -terms[i].factor : terms[i].factor; other;) {
            int64_t remainder = with % other;
            with = other;
            other = remainder;
        }
    return with;
}
