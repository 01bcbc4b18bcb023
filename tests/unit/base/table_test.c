/* Hash tables. */
#include "base/table.h"
#include "check.h"

static void numbers_symbols_as_they_arrive(void **state) {
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    graft_symbols symbols = {0};
    (void)state;
    for (uint32_t i = 0, symbol; i < 6000; i++) {
        assert_true(
            graft_symbol_intern(&arena, &symbols, graft_string_format(&arena, "name%u", i % 3000), &symbol));
        assert_int_equal(symbol, i % 3000 + 1);
    }
    assert_text(graft_symbol_text(&symbols, 8), "name7");
    assert_int_equal(graft_symbol_find(&symbols, GRAFT_S("name3000")), 0);
    graft_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_symbols_as_they_arrive)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
