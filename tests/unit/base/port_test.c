/* The plain C spellings of base/port.h, which no other test compiles. */
#define GRAFT_PLAIN_C
#include "check.h"

static void sums_overflow_just_past_the_limits(void **state) {
    int64_t sum;
    (void)state;
    assert_true(!graft_add_overflows(INT64_MAX - 1, 1, &sum) && sum == INT64_MAX);
    assert_true(!graft_add_overflows(INT64_MIN + 1, -1, &sum) && sum == INT64_MIN);
    assert_true(!graft_add_overflows(INT64_MIN, INT64_MAX, &sum) && sum == -1);
    assert_true(graft_add_overflows(INT64_MAX, 1, &sum));
    assert_true(graft_add_overflows(-1, INT64_MIN, &sum));
}

static void products_overflow_just_past_the_limits(void **state) {
    const int64_t half = INT64_C(1) << 62;
    int64_t product;
    uint64_t size;
    (void)state;
    assert_true(!graft_mul_overflows(half, -2, &product) && product == INT64_MIN);
    assert_true(!graft_mul_overflows(-7, -(INT64_MAX / 7), &product) && product == INT64_MAX);
    assert_true(!graft_mul_overflows(0, INT64_MIN, &product) && product == 0);
    assert_true(graft_mul_overflows(half, 2, &product));
    assert_true(graft_mul_overflows(half + 1, -2, &product));
    assert_true(graft_mul_overflows(INT64_MIN, -1, &product));
    assert_true(graft_mul_overflows(half, 4, &product));
    assert_true(!graft_unsigned_mul_overflows(UINT32_MAX, UINT32_MAX + UINT64_C(2), &size) &&
                size == UINT64_MAX);
    assert_true(graft_unsigned_mul_overflows(UINT64_C(1) << 32, UINT64_C(1) << 32, &size));
}

static void finds_every_bit(void **state) {
    (void)state;
    for (uint32_t bit = 0; bit < 64; bit++) {
        assert_int_equal(graft_lowest_bit(UINT64_MAX << bit), bit);
        assert_int_equal(graft_highest_bit(UINT64_MAX >> bit), 63 - bit);
    }
}

static void loads_the_first_byte_lowest(void **state) {
    (void)state;
    assert_true(graft_load_word("\x81\x02\x03\x04\x05\x06\x07\xf8") == UINT64_C(0xf807060504030281));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_overflow_just_past_the_limits),
                                       cmocka_unit_test(products_overflow_just_past_the_limits),
                                       cmocka_unit_test(finds_every_bit),
                                       cmocka_unit_test(loads_the_first_byte_lowest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
