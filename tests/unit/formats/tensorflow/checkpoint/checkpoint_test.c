/* The reader of checkpoints. The interop tests give it those that TensorFlow wrote. */
#include "checkpoints.h"

#include "formats/tensorflow/checkpoint/checkpoint.h"

#include <stdio.h>

#define SHARD "c.data-00000-of-00001"
/* Slices of the 2 x 3 matrix "m": how its entry lists them, and their keys. */
#define LIST_COLUMNS(start, count) "\x3a\x08\x0a\x00\x0a\x04\x08" start "\x10" count
#define KEY_OF_COLUMNS(start, count) GRAFT_S("\0m\0\1\1\2\x80\x7f" start count)

static graft_arena arena;
static const float matrix[] = {1, 2, 3, 4, 5, 6};

static graft_status read_as(const char *key, const char *slice, graft_tensor *tensor) {
    graft_checkpoint *checkpoint;
    GRAFT_TRY(graft_checkpoint_open("c", &arena, &checkpoint, &test_error));
    return graft_checkpoint_read(checkpoint, (graft_saved_name){graft_str(key), graft_str(slice)}, true,
                                 &arena, tensor, &test_error);
}

static graft_status read_matrix(void) {
    return read_as("m", "", &(graft_tensor){0});
}

static void assert_reads(const char *slice, const float *expected, size_t count) {
    graft_tensor tensor = {0};
    assert_ok(read_as("m", slice, &tensor));
    assert_int_equal(graft_shape_elements(tensor.shape), count);
    assert_int_equal(tensor.data.size, count * sizeof *expected);
    assert_memory_equal(tensor.data.data, expected, tensor.data.size);
}

static void write_matrix(graft_string more) {
    test_checkpoint checkpoint = test_new_checkpoint(&arena);
    test_add_matrix(&checkpoint, GRAFT_S("m"), 2, 3, matrix, more);
    test_write_checkpoint(checkpoint, "c");
}

static void write_slices(graft_string listed) {
    test_checkpoint checkpoint = test_new_checkpoint(&arena);
    test_add_matrix(&checkpoint, KEY_OF_COLUMNS("\x80", "\x81"), 2, 1, (float[]){1, 4}, GRAFT_S(""));
    test_add_matrix(&checkpoint, KEY_OF_COLUMNS("\x81", "\x82"), 2, 2, (float[]){2, 3, 5, 6}, GRAFT_S(""));
    test_add_matrix(&checkpoint, KEY_OF_COLUMNS("\x82", "\x81"), 2, 1, (float[]){3, 6}, GRAFT_S(""));
    test_add_matrix(&checkpoint, GRAFT_S("m"), 2, 3, NULL, listed);
    test_write_checkpoint(checkpoint, "c");
}

static void the_checksum_has_its_published_values(void **state) {
    (void)state;
    static graft_crc_tables tables;
    char rising[32];
    for (size_t i = 0; i < sizeof rising; i++)
        rising[i] = (char)i;
    graft_crc_init(&tables);
    assert_int_equal(graft_crc_extend(&tables, 0, GRAFT_S("123456789")), 0xE3069283u);
    for (size_t cut = 0; cut <= sizeof rising; cut++) {
        uint32_t first = graft_crc_extend(&tables, 0, (graft_string){rising, cut});
        assert_int_equal(graft_crc_extend(&tables, first, (graft_string){rising + cut, sizeof rising - cut}),
                         0x46DD794Eu);
    }
}

static void snappy_has_literals_and_three_kinds_of_copy(void **state) {
    (void)state;
    graft_string bytes, packed = GRAFT_S("\x0f\x04"
                                         "ab"
                                         "\x05\x02"
                                         "\xf0\x02"
                                         "xyz"
                                         "\x06\x03\0"
                                         "\x0b\x0c\0\0\0");
    assert_ok(graft_snappy_expand(packed, &arena, &bytes, &test_error));
    assert_text(bytes, "abababaxyzxyaba");
    while (packed.size--)
        assert_fails(graft_snappy_expand(packed, &arena, &bytes, &test_error), GRAFT_ERR_INVALID, "damaged");
    assert_fails(graft_snappy_expand(GRAFT_S("\x05\0a\x01\x02"), &arena, &bytes, &test_error),
                 GRAFT_ERR_INVALID, "damaged");
}

static void any_part_is_read_however_it_was_stored(void **state) {
    (void)state;
    for (int is_sliced = 0; is_sliced < 2; is_sliced++) {
        if (is_sliced)
            write_slices(GRAFT_S(LIST_COLUMNS("\0", "\1") LIST_COLUMNS("\1", "\2")));
        else
            write_matrix(GRAFT_S(""));
        assert_reads("", matrix, 6);
        assert_reads("2 3 1,1:-", matrix + 3, 3);
        assert_reads("2 3 -:1,2", (float[]){2, 3, 5, 6}, 4);
        assert_reads("2 3 0,2:0,2", (float[]){1, 2, 4, 5}, 4);
        for (const char *const *bad = (const char *[]){"2 4 -:-", "2 3 -", "2 3 -:2,2", "2 3 -:-:-", NULL};
             *bad; bad++)
            assert_fails(read_as("m", *bad, &(graft_tensor){0}), GRAFT_ERR_INVALID, "does not fit \"m\"");
    }
}

static void slices_must_cover_the_tensor_once(void **state) {
    (void)state;
    write_slices(GRAFT_S(LIST_COLUMNS("\1", "\2")));
    assert_fails(read_matrix(), GRAFT_ERR_INVALID, "only a part");
    write_slices(GRAFT_S(LIST_COLUMNS("\1", "\2") LIST_COLUMNS("\2", "\1")));
    assert_fails(read_matrix(), GRAFT_ERR_INVALID, "overlap");
    write_slices(GRAFT_S(LIST_COLUMNS("\0", "\3")));
    assert_fails(read_matrix(), GRAFT_ERR_INVALID, "a slice is missing");
}

static void a_fault_of_a_shard_names_it(void **state) {
    (void)state;
    write_matrix(GRAFT_S(""));
    assert_fails(read_as("n", "", &(graft_tensor){0}), GRAFT_ERR_NOT_FOUND,
                 "checkpoint c has no tensor \"n\"");
    test_write_file(SHARD, "twenty-four other bytes.");
    assert_fails(read_matrix(), GRAFT_ERR_INVALID, SHARD ": the checksum is wrong");
    test_write_file(SHARD, "short");
    assert_fails(read_matrix(), GRAFT_ERR_IO, SHARD ": it ends too soon");
    assert_int_equal(remove(SHARD), 0);
    assert_fails(read_matrix(), GRAFT_ERR_IO, SHARD ": cannot open it");
    write_matrix(GRAFT_S("\x28\x04"));
    assert_fails(read_matrix(), GRAFT_ERR_INVALID, "do not fit its shape");
    write_matrix(GRAFT_S("\x18\x01"));
    assert_fails(read_matrix(), GRAFT_ERR_INVALID, "a shard that there cannot be");
    write_matrix(GRAFT_S("\x08\x15"));
    assert_fails(read_matrix(), GRAFT_ERR_UNSUPPORTED, "its type is variant");
}

static void no_damage_to_the_index_gives_another_value(void **state) {
    (void)state;
    graft_string index;
    write_matrix(GRAFT_S(""));
    assert_ok(graft_file_read("c.index", SIZE_MAX / 2, &arena, &index, &test_error));
    char *bytes = graft_arena_copy(&arena, index.data, index.size, 1);
    for (size_t at = 0; at < index.size; at++) {
        test_write_bytes("c.index", (graft_string){index.data, at});
        assert_fails(read_matrix(), GRAFT_ERR_INVALID, "c.index: it is truncated");
        bytes[at] ^= 1;
        test_write_bytes("c.index", (graft_string){bytes, index.size});
        bytes[at] ^= 1;
        graft_status status = read_matrix();
        if (status == GRAFT_OK) /* The byte is padding. */
            assert_reads("", matrix, 6);
        else
            assert_fails(status, GRAFT_ERR_INVALID, "c.index: it is ");
    }
}

static void a_header_may_rule_the_checkpoint_out(void **state) {
    (void)state;
    const graft_string headers[] = {GRAFT_S("\x08\x01\x10\x01"), GRAFT_S("\x08\x01\x1a\x02\x10\x02")};
    for (size_t i = 0; i < GRAFT_COUNT(headers); i++) {
        test_checkpoint checkpoint = {{&arena}, {&arena}};
        test_add_row(&checkpoint, GRAFT_S(""), headers[i]);
        test_write_checkpoint(checkpoint, "c");
        assert_fails(read_matrix(), GRAFT_ERR_UNSUPPORTED, i ? "newer" : "big-endian");
    }
}

static void a_large_tensor_is_mapped_from_its_own_place(void **state) {
    (void)state;
    enum { COUNT = 50000 };
    float *values = graft_arena_alloc(&arena, COUNT, sizeof *values);
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)i;
    test_checkpoint checkpoint = test_new_checkpoint(&arena);
    test_add_matrix(&checkpoint, GRAFT_S("before"), 1, COUNT - 1, values + 1, GRAFT_S(""));
    test_add_matrix(&checkpoint, GRAFT_S("m"), 1, COUNT, values, GRAFT_S(""));
    test_write_checkpoint(checkpoint, "c");
    assert_reads("", values, COUNT);
    graft_arena_release(&arena); /* Windows does not remove a mapped file. */
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    write_slices(GRAFT_S(LIST_COLUMNS("\0", "\1") LIST_COLUMNS("\1", "\2")));
    test_write_file("checkpoint", "model_checkpoint_path: \"/elsewhere/c\"");
    test_allocator counter = {.has_failed = true};
    for (long successes = 0; counter.has_failed; successes++) {
        graft_arena own;
        graft_checkpoint *checkpoint;
        const char *prefix;
        test_allocator_init(&counter);
        counter.successes_left = successes;
        graft_arena_init(&own, &counter.allocator);
        graft_status status = graft_locate_checkpoint(".", &own, &prefix, &test_error);
        status = status ? status : graft_checkpoint_open(prefix, &own, &checkpoint, &test_error);
        status = status ? status
                        : graft_checkpoint_read(checkpoint, (graft_saved_name){GRAFT_S("m")}, true, &own,
                                                &(graft_tensor){0}, &test_error);
        assert_int_equal(status, counter.has_failed ? GRAFT_ERR_NO_MEMORY : GRAFT_OK);
        graft_arena_release(&own);
        assert_int_equal(counter.live_blocks, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_has_its_published_values),
        cmocka_unit_test(snappy_has_literals_and_three_kinds_of_copy),
        in_folder(any_part_is_read_however_it_was_stored),
        in_folder(slices_must_cover_the_tensor_once),
        in_folder(a_fault_of_a_shard_names_it),
        in_folder(no_damage_to_the_index_gives_another_value),
        in_folder(a_header_may_rule_the_checkpoint_out),
        in_folder(a_large_tensor_is_mapped_from_its_own_place),
        in_folder(any_allocation_may_fail),
    };
    graft_arena_init(&arena, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failed;
}
