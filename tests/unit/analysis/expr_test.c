/* Size expressions, their bounds and the prover, against plain arithmetic. */
#include "analysis/sizes/expr.h"
#include "check.h"

#include <stdlib.h>

enum { SEEDS = 120, SYMBOLS = 3, POINTS = 24, ITEMS = 40, LARGEST = 100000 };

static const char *const names[SYMBOLS] = {"n", "m", "k"};

/* An expression beside what it should come to. It has no value where a node would fail, as by dividing by 0.
 */
typedef struct item {
    graft_expr e;
    int64_t at[POINTS];
    uint32_t defined;
} item;

typedef struct world {
    graft_arena arena;
    graft_exprs pool;
    uint64_t seed, start;
    item items[ITEMS]; /* The symbols come first. */
    uint32_t count, point;
} world;

static void begin(world *w, uint64_t seed) {
    static const int64_t sizes[] = {0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 13, 40};
    *w = (world){.seed = seed, .start = seed, .count = SYMBOLS};
    graft_arena_init(&w->arena, NULL);
    w->pool.arena = &w->arena;
    for (size_t i = 0; i < SYMBOLS; i++) {
        int64_t low = test_random(&w->seed, 4) == 0;
        w->items[i] =
            (item){graft_named_symbol(&w->pool, graft_str(names[i]), (graft_bounds){low, INT64_MAX}),
                   .defined = (1u << POINTS) - 1};
        for (size_t p = 0; p < POINTS; p++)
            w->items[i].at[p] = low + sizes[test_random(&w->seed, GRAFT_COUNT(sizes))];
    }
}

static int64_t floor_div(int64_t a, int64_t b) {
    return a / b - (a % b && (a < 0) != (b < 0));
}

enum {
    ADD,
    SUB,
    MUL,
    FLOOR_DIV,
    CEIL_DIV,
    TRUNC_DIV,
    MOD,
    MIN,
    MAX,
    LESS,
    EQUAL,
    BROADCAST,
    NONZERO,
    OPERATIONS
};

static graft_expr (*const operations[])(graft_exprs *, graft_expr, graft_expr) = {
    graft_add, graft_sub, graft_mul,  graft_floor_div, graft_ceil_div,  graft_trunc_div, graft_floor_mod,
    graft_min, graft_max, graft_less, graft_equal,     graft_broadcast, graft_nonzero_or};

static bool compute(uint32_t operation, int64_t a, int64_t b, int64_t *result) {
    if ((operation >= FLOOR_DIV && operation <= MOD && !b) ||
        (operation == BROADCAST && a != b && a != 1 && b != 1))
        return false;
    switch (operation) {
    case ADD: *result = a + b; break;
    case SUB: *result = a - b; break;
    case MUL: *result = a * b; break;
    case FLOOR_DIV: *result = floor_div(a, b); break;
    case CEIL_DIV: *result = -floor_div(-a, b); break;
    case TRUNC_DIV: *result = a / b; break;
    case MOD: *result = a - b * floor_div(a, b); break;
    case MIN: *result = GRAFT_MIN(a, b); break;
    case MAX: *result = GRAFT_MAX(a, b); break;
    case LESS: *result = a < b; break;
    case EQUAL: *result = a == b; break;
    case BROADCAST: *result = a == 1 ? b : a; break;
    default: *result = a ? a : b;
    }
    return llabs(*result) <= LARGEST;
}

static item any_item(world *w) {
    if (test_random(&w->seed, 3))
        return w->items[test_random(&w->seed, w->count)];
    int64_t number = (int64_t)test_random(&w->seed, 12) - 3;
    item constant = {graft_number(&w->pool, number), .defined = w->items[0].defined};
    for (size_t p = 0; p < POINTS; p++)
        constant.at[p] = number;
    return constant;
}

static item combine(world *w, uint32_t operation, item a, item b) {
    if (operation >= BROADCAST &&
        !(graft_proves_at_least(&w->pool, a.e, 0) && graft_proves_at_least(&w->pool, b.e, 0)))
        return (item){GRAFT_UNKNOWN};
    item result = {operations[operation](&w->pool, a.e, b.e)};
    for (uint32_t p = 0; p < POINTS; p++)
        if ((a.defined & b.defined) >> p & 1 && compute(operation, a.at[p], b.at[p], &result.at[p]))
            result.defined |= 1u << p;
    return result;
}

static item choice(world *w) {
    item a = any_item(w), b = any_item(w), condition = combine(w, LESS, a, any_item(w));
    item result = {graft_choose(&w->pool, condition.e, a.e, b.e), .defined = condition.defined & b.defined};
    for (size_t p = 0; p < POINTS; p++)
        result.at[p] = condition.at[p] ? a.at[p] : b.at[p];
    return result;
}

static graft_string text_of(world *w, graft_expr e) {
    graft_buffer text = {&w->arena};
    assert_true(graft_print_expr(&w->pool, e, "?", &text));
    return graft_buffer_string(&text);
}

/* A name is its symbol, or that symbol's size at one of the points. */
static graft_expr resolve(graft_expr_reader *reader, graft_string name) {
    const world *w = reader->user;
    for (size_t i = 0; i < SYMBOLS; i++)
        if (graft_string_is(name, names[i]))
            return w->point == POINTS ? w->items[i].e : graft_number(reader->pool, w->items[i].at[w->point]);
    reader->failed = true;
    return GRAFT_UNKNOWN;
}

static graft_expr read_at(world *w, graft_string text, uint32_t point) {
    graft_expr_reader reader = {&w->pool, text, resolve, w};
    w->point = point;
    graft_expr e = graft_read_expr(&reader);
    return reader.rest.size ? GRAFT_UNKNOWN : e;
}

static void expect(world *w, bool holds, const char *what, graft_expr a, graft_expr b, uint32_t p) {
    if (!holds)
        fail_msg("seed %d: %s: %.*s and %.*s at n=%d, m=%d, k=%d", (int)w->start, what,
                 GRAFT_FMT(text_of(w, a)), GRAFT_FMT(text_of(w, b)), (int)w->items[0].at[p],
                 (int)w->items[1].at[p], (int)w->items[2].at[p]);
}

/* Its text, read with numbers for the names, is its value. Gives how many claims the prover made. */
static size_t check(world *w, item x) {
    graft_exprs *pool = &w->pool;
    const item other = any_item(w);
    graft_string text = text_of(w, x.e);
    graft_bounds bounds = graft_bounds_of(pool, x.e);
    bool at_most = graft_proves_at_most(pool, x.e, other.e),
         unequal = graft_proves_unequal(pool, x.e, other.e);
    bool implies =
        bounds.low >= 0 && graft_proves_at_least(pool, other.e, 0) && graft_zero_implies(pool, x.e, other.e);
    for (uint32_t p = 0; p < POINTS; p++) {
        if (!(x.defined >> p & 1))
            continue;
        graft_expr value = graft_number(pool, x.at[p]);
        expect(w, read_at(w, text, p) == value, "wrong value", x.e, value, p);
        expect(w, bounds.low <= x.at[p] && x.at[p] <= bounds.high, "out of bounds", x.e, value, p);
        if (!(other.defined >> p & 1))
            continue;
        expect(w, !at_most || x.at[p] <= other.at[p], "not at most", x.e, other.e, p);
        expect(w, !unequal || x.at[p] != other.at[p], "equal", x.e, other.e, p);
        expect(w, !implies || x.at[p] || !other.at[p], "only one is zero", x.e, other.e, p);
    }
    return (size_t)at_most + unequal + implies;
}

/* As a node that always runs does. The points on which it would fail drop out. */
static void assume(world *w, item x, int64_t low) {
    if (graft_bounds_of(&w->pool, x.e).high < low)
        return;
    graft_assume_at_least(&w->pool, x.e, low);
    for (uint32_t p = 0; p < POINTS; p++)
        for (uint32_t i = 0; (x.at[p] < low || !(x.defined >> p & 1)) && i < w->count; i++)
            w->items[i].defined &= ~(1u << p);
}

static void expressions_agree_with_arithmetic(void **state) {
    (void)state;
    size_t known = 0, claims = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        world w;
        begin(&w, seed);
        for (uint32_t step = SYMBOLS; step < ITEMS; step++) {
            uint32_t operation = test_random(&w.seed, OPERATIONS + 1);
            item first = any_item(&w),
                 x = operation == OPERATIONS ? choice(&w) : combine(&w, operation, first, any_item(&w));
            if (!x.e)
                continue;
            claims += check(&w, x);
            w.items[w.count] = x;
            w.count += x.defined && !graft_is_number(&w.pool, x.e);
            if (!test_random(&w.seed, 30))
                assume(&w, x, test_random(&w.seed, 3));
        }
        /* Later expressions must not have narrowed the bounds of earlier ones by mistake. */
        for (uint32_t i = 0; i < w.count; i++)
            claims += check(&w, w.items[i]);
        known += w.count;
        graft_arena_release(&w.arena);
    }
    assert_true(known > SEEDS * ITEMS / 3 && claims > SEEDS * 5);
}

static const struct text_case {
    const char *text, *canonical;
} texts[] = {
    {"m + n - m", "n"},
    {"(n + 1) * (n - 1)", "n*n-1"},
    {"(4 * n + 2) // 2", "2*n+1"},
    {"n // 2 // 2", "n//4"},
    {"n * m // m", "n"},
    {"2 * n % 2", "0"},
    {"Min(128, n, 200)", "min(n,128)"},
    {"max(n, -1)", "n"},
    {"broadcast(min(n, 128), n)", "n"},
    {"broadcast(m, n)", "broadcast(n,m)"},
    {"n // 0", "?"},
    {"n +", "?"},
    {"(n", "?"},
    {"n + other", "?"},
    {"9223372036854775807 + 1", "?"},
    {"4294967296 * n * 4294967296", "?"},
    {"99999999999999999999", "?"},
    {"n * n * n * n * n * n * n", "?"},
    {"(n + m + k + 1) * (n + m + k + 1) * (n + m + k + 1)", "?"},
    {"((((((((((((((((((((((((((((((((((((((((n))))))))))))))))))))))))))))))))))))))))", "?"},
};

static void reads_and_prints(void **state) {
    const struct text_case *row = *state;
    world w;
    begin(&w, 0);
    graft_expr e = read_at(&w, graft_str(row->text), POINTS);
    assert_text(text_of(&w, e), row->canonical);
    assert_int_equal(read_at(&w, graft_str(row->canonical), POINTS), e);
    graft_arena_release(&w.arena);
}

/* Each step could double the size. The records that the pool makes stand for the work. */
static void growth_ends_in_unknown_with_bounded_work(void **state) {
    (void)state;
    enum { STEPS = 2000, RECORDS_FOR_EACH = 200 };
    world w;
    begin(&w, 0);
    graft_expr a = w.items[0].e, b = w.items[1].e;
    size_t restarts = 0;
    for (uint32_t step = 0; step < STEPS; step++) {
        graft_expr mixed =
            graft_add(&w.pool, graft_times(&w.pool, a, 1 + step % 5), graft_sub(&w.pool, w.items[2].e, b));
        b = a;
        a = operations[FLOOR_DIV + step % (EQUAL + 1 - FLOOR_DIV)](&w.pool, mixed,
                                                                   graft_number(&w.pool, 2 + step % 11));
        if (!a) {
            restarts++;
            a = w.items[step % SYMBOLS].e;
            b = GRAFT_ONE;
        }
        assert_true(a & 1 || graft_record_of(&w.pool, a)->weight <= GRAFT_MAX_EXPR_WEIGHT);
    }
    assert_true(restarts > 10 && w.pool.records.count < STEPS * RECORDS_FOR_EACH);
    graft_arena_release(&w.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(expressions_agree_with_arithmetic),
                                       cmocka_unit_test(growth_ends_in_unknown_with_bounded_work)};
    return cmocka_run_group_tests(tests, NULL, NULL) + run_table(texts, reads_and_prints);
}
