/* Interned sets. */
#include "base/sets.h"
#include "check.h"

static void sets_are_equal_exactly_when_their_elements_are(void **state) {
    enum { SETS = 300, ELEMENTS = 12 };
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    graft_sets sets = {&arena};
    uint64_t seed = 1;
    uint32_t ids[SETS], bits[SETS];
    (void)state;
    for (uint32_t i = 0; i < SETS; i++) {
        uint32_t a = i ? test_random(&seed, i) : 0, b = i ? test_random(&seed, i) : 0;
        /* Fourth powers lie both close together and far apart. */
        ids[i] = i < ELEMENTS ? graft_set_of(&sets, i * i * i * i) : graft_set_union(&sets, ids[a], ids[b]);
        bits[i] = i < ELEMENTS ? 1u << i : bits[a] | bits[b];
        for (uint32_t j = 0; j < i; j++)
            assert_int_equal(ids[i] == ids[j], bits[i] == bits[j]);
    }
    graft_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sets_are_equal_exactly_when_their_elements_are)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
