/* The containers and text helpers. */
#include "base/arguments.h"
#include "base/error.h"
#include "base/output.h"
#include "base/sets.h"
#include "base/sort.h"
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

static void output_passes_on_pieces_larger_than_its_buffer(void **state) {
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    graft_buffer collected = {&arena};
    char room[GRAFT_OUTPUT_ROOM];
    graft_output out = graft_output_to(graft_buffer_sink(&collected), room, sizeof room);
    (void)state;
    graft_output_int(&out, INT64_MIN);
    graft_output_bytes(&out, graft_string_format(&arena, "%0300d", 7));
    graft_output_text(&out, "!");
    assert_ok(graft_output_finish(&out, &test_error));
    assert_text(graft_buffer_string(&collected),
                graft_string_format(&arena, "-9223372036854775808%0300d!", 7).data);
    graft_arena_release(&arena);
}

static bool take_whole_blocks(void *buffer, const void *bytes, size_t size) {
    assert_int_equal(((graft_buffer *)buffer)->bytes.count % 128, 0);
    return graft_buffer_append(buffer, (graft_string){bytes, size});
}

static void output_passes_on_whole_blocks_until_the_end(void **state) {
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    graft_buffer collected = {&arena}, expected = {&arena};
    char room[128 + GRAFT_OUTPUT_ROOM];
    graft_output out = graft_output_to((graft_sink){take_whole_blocks, &collected}, room, sizeof room);
    (void)state;
    for (int size = 1; size < 500; size++) {
        graft_output_bytes(&out, graft_string_format(&arena, "%*s", size, "x"));
        graft_output_int(&out, size);
        assert_true(graft_buffer_append(&expected, graft_string_format(&arena, "%*s%d", size, "x", size)));
    }
    assert_ok(graft_output_finish(&out, &test_error));
    assert_true(graft_string_equal(graft_buffer_string(&collected), graft_buffer_string(&expected)));
    graft_arena_release(&arena);
}

static void parses_integers_to_their_limits(void **state) {
    int64_t value;
    (void)state;
    assert_true(graft_parse_int(GRAFT_S("-9223372036854775808"), &value) && value == INT64_MIN);
    assert_false(graft_parse_int(GRAFT_S("9223372036854775808"), &value));
    assert_false(graft_parse_int(GRAFT_S("-"), &value));
    assert_false(graft_parse_int(GRAFT_S("1x"), &value));
}

static void finds_the_nearest_name(void **state) {
    const char *const names[] = {"Softplus", "MaxPool3D", "MaxPool", "Softmax", "LogSoftmax"};
    graft_nearest typo = graft_nearest_to(GRAFT_S("Sofmax")), lower = graft_nearest_to(GRAFT_S("maxpool"));
    (void)state;
    for (size_t i = 0; i < GRAFT_COUNT(names); i++) {
        graft_nearest_offer(&typo, graft_str(names[i]));
        graft_nearest_offer(&lower, graft_str(names[i]));
    }
    assert_text(typo.best, "Softmax");
    assert_text(lower.best, "MaxPool");
}

static void messages_stay_on_one_line_and_within_bounds(void **state) {
    (void)state;
    graft_fail(&test_error, GRAFT_ERR_INVALID, "bad \x1b[2J\nname");
    graft_error_prepend(&test_error, "node %d", 3);
    assert_string_equal(test_error.message, "node 3: bad ?[2J?name");
    graft_error_append(&test_error, "%02000d", 0);
    assert_true(graft_ends_with(graft_str(test_error.message), GRAFT_S("0...")));
}

static void options_of_other_versions_are_read_by_size(void **state) {
    struct {
        size_t struct_size, known, newer;
    } given = {sizeof given, 5, 0};
    struct {
        size_t struct_size, known;
    } ours;
    (void)state;
    assert_ok(graft_read_options(&ours, sizeof ours, &given, &test_error));
    assert_int_equal(ours.known, 5);
    given.newer = 1;
    assert_fails(graft_read_options(&ours, sizeof ours, &given, &test_error), GRAFT_ERR_UNSUPPORTED, "newer");
    given.struct_size = sizeof(size_t);
    assert_ok(graft_read_options(&ours, sizeof ours, &given, &test_error));
    assert_int_equal(ours.known, 0);
    given.struct_size = 0;
    assert_fails(graft_read_options(&ours, sizeof ours, &given, &test_error), GRAFT_ERR_ARGUMENT, "_INIT");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sets_are_equal_exactly_when_their_elements_are),
                                       cmocka_unit_test(sorts_keys_of_any_count),
                                       cmocka_unit_test(numbers_symbols_as_they_arrive),
                                       cmocka_unit_test(output_passes_on_pieces_larger_than_its_buffer),
                                       cmocka_unit_test(output_passes_on_whole_blocks_until_the_end),
                                       cmocka_unit_test(parses_integers_to_their_limits),
                                       cmocka_unit_test(finds_the_nearest_name),
                                       cmocka_unit_test(messages_stay_on_one_line_and_within_bounds),
                                       cmocka_unit_test(options_of_other_versions_are_read_by_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
