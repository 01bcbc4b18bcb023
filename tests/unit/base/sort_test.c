/* Sorting keys. */
#include "base/sort.h"
#include "check.h"

static void sorts_keys_of_any_count(void **state) {
    uint64_t keys[500], spare[500], seed = 2;
    (void)state;
    for (size_t count = 0; count <= 500; count += 25) {
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += keys[i] = (uint64_t)test_random(&seed, 1000) << 40 | test_random(&seed, 70000);
        graft_sort_keys(keys, count, spare);
        for (size_t i = 0; i < count; i++) {
            assert_true(!i || keys[i - 1] <= keys[i]);
            sum -= keys[i];
        }
        assert_int_equal(sum, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorts_keys_of_any_count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
