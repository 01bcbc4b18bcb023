/* Folded numbers have the same bits on every platform. */
#include "analysis/ops/ops.h"
#include "graphs.h"

/* Each exact result is so near the middle of two doubles that rounding it to the x87's 64 bits first would
 * pick the other. */
static void doubles_are_rounded_once(void **state) {
    static const struct {
        graft_operation operation;
        double a, b, expected;
    } rows[] = {
        {GRAFT_OP_ADD, 1, 0x1.0000000000001p-53, 0x1.0000000000001p+0},
        {GRAFT_OP_SUB, 1, 0x1.0000000000001p-54, 0x1.fffffffffffffp-1},
        {GRAFT_OP_MUL, 0x1.4dcfc135bf67bp+0, 0x1.7436da6419a11p+0, 0x1.e5596b5a4c939p+0},
        {GRAFT_OP_DIV, 0x1.17f54ca3b0d32p+0, 0x1.fb356c3134c37p+0, 0x1.1a9a51bee1a23p-1},
    };
    (void)state;
    for (size_t i = 0; i < GRAFT_COUNT(rows); i++) {
        graft_scalar a = {.real = rows[i].a}, b = {.real = rows[i].b}, result;
        assert_true(graft_compute(&(graft_eval){0}, rows[i].operation, GRAFT_TYPE_FLOAT64, a, b, &result));
        assert_memory_equal(&result.real, &rows[i].expected, sizeof result.real);
    }
}

static void a_large_integer_is_rounded_once(void **state) {
    graft_scalar value = {.integer = ((int64_t)1 << 60) + ((int64_t)1 << 36) + 1}, result;
    (void)state;
    assert_true(graft_convert(GRAFT_TYPE_INT64, GRAFT_TYPE_FLOAT32, value, &result));
    assert_true(result.real == 0x1.000002p60);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(doubles_are_rounded_once),
                                       cmocka_unit_test(a_large_integer_is_rounded_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
