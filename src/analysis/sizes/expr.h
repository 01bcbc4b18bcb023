/* Size expressions: polynomials with integer coefficients, over symbols and a few functions.
 *
 * They are canonical and interned, so equal handles mean equal values; different handles may still be equal.
 * No function fails: overflow, an oversized result, an unknown operand and a lack of memory all give
 * GRAFT_UNKNOWN. The last also sets the pool's `out_of_memory`, which its owner checks. */
#ifndef GRAFT_ANALYSIS_SIZES_EXPR_H
#define GRAFT_ANALYSIS_SIZES_EXPR_H

#include "base/output.h"
#include "base/table.h"

/* Odd: a small integer, shifted left. Even: the index of a record, likewise. */
typedef uint32_t graft_expr;

enum { GRAFT_UNKNOWN = 0, GRAFT_ZERO = 1, GRAFT_ONE = 3 };

/* Past these an expression is unknown, which bounds the time of each operation. */
enum { GRAFT_MAX_TERMS = 16, GRAFT_MAX_DEGREE = 6, GRAFT_MAX_EXPR_DEPTH = 12, GRAFT_MAX_EXPR_WEIGHT = 250 };
/* Of those in one pool that are made of others. It bounds the memory. */
enum { GRAFT_MAX_COMPOUNDS = 1 << 20 };

typedef enum graft_expr_kind {
    GRAFT_EXPR_NUMBER, /* An integer too large for a handle. */
    GRAFT_EXPR_SUM,
    /* The atoms, of which a sum's terms are products. */
    GRAFT_EXPR_SYMBOL,
    GRAFT_EXPR_QUOTIENT, /* a // b, where b is positive. */
    GRAFT_EXPR_MIN,      /* Maxima are written with it too, so that there is one spelling. */
    GRAFT_EXPR_BROADCAST,
    GRAFT_EXPR_NONZERO, /* a, or b if a is 0. Neither is negative. */
    /* Elements of float tensors, which the integer operations do not take. */
    GRAFT_EXPR_REAL,
    GRAFT_EXPR_RATIO /* a / b, where b is positive, rounded to the element type. */
} graft_expr_kind;

/* What an expression's symbols stand for, besides named sizes of the inputs. */
enum { GRAFT_FROM_UNNAMED_INPUT = 1, GRAFT_FROM_DATA = 2 };

/* INT64_MIN and INT64_MAX mean that there is no bound. */
typedef struct graft_bounds {
    int64_t low, high;
} graft_bounds;

typedef struct graft_monomial {
    int64_t factor;
    graft_expr atoms[GRAFT_MAX_DEGREE]; /* Descending, and then zeros. */
} graft_monomial;

/* What tells one symbol from another. */
typedef struct graft_symbol_key {
    uint32_t name;                     /* In the pool's `names`, or 0. */
    uint32_t node, ordinal, call_site; /* Where a size with no name arises. */
    graft_bounds bounds;
} graft_symbol_key;

typedef struct graft_expr_record {
    uint8_t kind, origins, depth, term_count;
    uint16_t weight;     /* How many parts it has when it is written out. */
    bool is_placed;      /* For the pool's owner. */
    uint32_t bounded_at; /* The pool's `assumptions` when `bounds` were last worked out. */
    graft_bounds bounds;
    union {
        struct {
            graft_expr a, b;
        };
        graft_symbol_key symbol;
        const graft_monomial *terms;
        int64_t number;
        double real;
    };
} graft_expr_record;

typedef struct graft_min_memo {
    graft_expr a, b, min;
    uint32_t assumptions;
} graft_min_memo;

/* The pool. All zeros but `arena` is the empty one. */
typedef struct graft_exprs {
    graft_arena *arena;
    GRAFT_VEC(graft_expr_record) records;
    graft_table table;
    graft_symbols names;
    uint32_t assumptions; /* How often graft_assume_at_least has narrowed a bound. */
    uint32_t compound_count;
    bool out_of_memory;
    graft_min_memo recent[64];
} graft_exprs;

/* Records move when the pool grows. */
static inline graft_expr_record *graft_record_of(const graft_exprs *pool, graft_expr e) {
    return &pool->records.items[(e >> 1) - 1];
}

static inline bool graft_expr_is(const graft_exprs *pool, graft_expr e, graft_expr_kind kind) {
    return e & 1 ? kind == GRAFT_EXPR_NUMBER : e && graft_record_of(pool, e)->kind == kind;
}

static inline bool graft_is_number(const graft_exprs *pool, graft_expr e) {
    return graft_expr_is(pool, e, GRAFT_EXPR_NUMBER);
}

/* Of an expression that is a number. */
static inline int64_t graft_number_in(const graft_exprs *pool, graft_expr e) {
    return e & 1 ? (int64_t)(e >> 1) - (int64_t)(e & 0x80000000u) : graft_record_of(pool, e)->number;
}

static inline bool graft_as_number(const graft_exprs *pool, graft_expr e, int64_t *number) {
    return graft_is_number(pool, e) && (*number = graft_number_in(pool, e), true);
}

static inline unsigned graft_origins_of(const graft_exprs *pool, graft_expr e) {
    return !e ? GRAFT_FROM_DATA : e & 1 ? 0 : graft_record_of(pool, e)->origins;
}

/* ---- expr.c ---- */

/* The handle of the record with this kind and contents; the other fields are worked out. */
graft_expr graft_expr_intern(graft_exprs *pool, graft_expr_record record);
graft_expr graft_expr_of_pair(graft_exprs *pool, graft_expr_kind kind, graft_expr a, graft_expr b);

static inline graft_expr graft_number(graft_exprs *pool, int64_t number) {
    return number >= -(1 << 30) && number < 1 << 30
               ? (graft_expr)number << 1 | 1
               : graft_expr_intern(pool, (graft_expr_record){GRAFT_EXPR_NUMBER, .number = number});
}

graft_expr graft_real(graft_exprs *pool, double real);
graft_expr graft_named_symbol(graft_exprs *pool, graft_string name, graft_bounds bounds);
graft_expr graft_symbol(graft_exprs *pool, graft_symbol_key key, unsigned origins);
bool graft_depends_on(const graft_exprs *pool, graft_expr e, graft_expr atom);

/* ---- polynomial.c ---- */

/* An expression as its terms, in descending graded order, so that a constant is last. */
typedef struct graft_polynomial {
    uint32_t count;
    graft_monomial terms[GRAFT_MAX_TERMS];
} graft_polynomial;

/* False if the expression is unknown or no integer. */
bool graft_terms_of(const graft_exprs *pool, graft_expr e, graft_polynomial *polynomial);
graft_expr graft_expr_of_terms(graft_exprs *pool, const graft_monomial *terms, uint32_t count);

graft_expr graft_add(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_sub(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_mul(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_plus(graft_exprs *pool, graft_expr a, int64_t number);
graft_expr graft_times(graft_exprs *pool, graft_expr a, int64_t number);
/* The polynomial that gives `a` when it is multiplied by `b`; unknown if there is none. */
graft_expr graft_exact_quotient(graft_exprs *pool, graft_expr a, graft_expr b);
/* Splits `e` into `rest + cofactor * atom`. */
void graft_factor_out(graft_exprs *pool, graft_expr e, graft_expr atom, graft_expr *cofactor,
                      graft_expr *rest);
/* The greatest common divisor of the terms' factors and `with`. */
int64_t graft_common_factor(const graft_monomial *terms, uint32_t count, int64_t with);

/* ---- bounds.c ---- */

/* By interval arithmetic, which is quick but may be loose. */
graft_bounds graft_bounds_of(graft_exprs *pool, graft_expr e);
/* Whether a <= b is proved. */
bool graft_proves_at_most(graft_exprs *pool, graft_expr a, graft_expr b);
bool graft_proves_at_least(graft_exprs *pool, graft_expr e, int64_t number);
bool graft_proves_unequal(graft_exprs *pool, graft_expr a, graft_expr b);
/* Narrows the bound for good, and those of the symbols where that follows. True if it was news. */
bool graft_assume_at_least(graft_exprs *pool, graft_expr e, int64_t low);
/* Records bounds that hold whatever the symbols are, but that interval arithmetic does not find. */
graft_expr graft_with_bounds(graft_exprs *pool, graft_expr e, graft_bounds bounds);

/* ---- functions.c ---- */

/* A divisor is taken not to be 0, since the node would fail. */
graft_expr graft_floor_div(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_ceil_div(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_trunc_div(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_floor_mod(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_min(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_max(graft_exprs *pool, graft_expr a, graft_expr b);
/* The size of two axes that broadcast. */
graft_expr graft_broadcast(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_nonzero_or(graft_exprs *pool, graft_expr a, graft_expr b);
/* Whether it is proved that `b` is 0 whenever `a` is. Neither is negative. */
bool graft_zero_implies(graft_exprs *pool, graft_expr a, graft_expr b);
/* These give, and take, 1 for true and 0 for false. */
graft_expr graft_less(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_equal(graft_exprs *pool, graft_expr a, graft_expr b);
graft_expr graft_choose(graft_exprs *pool, graft_expr condition, graft_expr a, graft_expr b);

/* ---- expr_text.c ---- */

/* Python's syntax, with `broadcast` as a function. An unknown is "?", and a symbol with no name
 * `prefix` and a number. False when out of memory. */
bool graft_print_expr(graft_exprs *pool, graft_expr e, const char *prefix, graft_buffer *text);

typedef struct graft_expr_reader {
    graft_exprs *pool;
    graft_string rest;
    /* Gives a name its meaning. It may read on, or set `failed`. */
    graft_expr (*resolve)(struct graft_expr_reader *reader, graft_string name);
    void *user;
    uint32_t depth;
    bool failed; /* `rest` then starts at the fault. */
} graft_expr_reader;

/* Reads as far as the expression goes. */
graft_expr graft_read_expr(graft_expr_reader *reader);
/* Skips white space, and then `token` if it comes next. */
bool graft_accept(graft_expr_reader *reader, const char *token);
void graft_expect(graft_expr_reader *reader, const char *token);
/* Empty if no name comes next. */
graft_string graft_read_name(graft_expr_reader *reader);
bool graft_is_identifier(graft_string text);

#endif
