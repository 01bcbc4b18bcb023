/* Buffered output. */
#include "base/output.h"
#include "check.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(output_passes_on_pieces_larger_than_its_buffer),
                                       cmocka_unit_test(output_passes_on_whole_blocks_until_the_end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
