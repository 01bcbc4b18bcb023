/* A TensorFlow checkpoint. The input is a kind, two bytes with the size of the index, the index, and the
 * shard. No mutation would get a block's checksum right, so in two of three kinds the index is a block to be
 * wrapped. */
#include "fuzz.h"

#include "checkpoints.h"
#include "formats/tensorflow/checkpoint/checkpoint.h"

enum { WHOLE_INDEX, BLOCK, COMPRESSED_BLOCK, KINDS };

/* The first row of a tensor, read on its own, is how the whole starts. */
static void compare_first_row(const graft_checkpoint *checkpoint, graft_string key, const graft_tensor *whole,
                              graft_arena *storage) {
    graft_string slice = GRAFT_S("");
    graft_tensor row;
    for (int64_t axis = 0; axis < whole->shape.rank; axis++)
        slice = graft_string_format(storage, "%s%lld ", slice.data, (long long)whole->shape.dims[axis]);
    for (int64_t axis = 0; axis < whole->shape.rank; axis++)
        slice = graft_string_format(storage, "%s%s", slice.data, axis ? ":-" : "0,1");
    REQUIRE(SUCCEEDS(
        graft_checkpoint_read(checkpoint, (graft_saved_name){key, slice}, true, storage, &row, &fuzz_error)));
    REQUIRE(graft_starts_with(whole->data, row.data) && row.string_count <= whole->string_count);
    for (size_t i = 0; i < row.string_count; i++)
        REQUIRE(graft_string_equal(row.strings[i], whole->strings[i]));
}

static void read_all(graft_arena *storage) {
    graft_checkpoint *checkpoint;
    if (!SUCCEEDS(graft_checkpoint_open("c", storage, &checkpoint, &fuzz_error)))
        return;
    for (uint32_t i = 0; i < checkpoint->entries.keys.strings.count; i++) {
        graft_string key = checkpoint->entries.keys.strings.items[i];
        graft_tensor tensor;
        if (!SUCCEEDS(graft_checkpoint_read(checkpoint, (graft_saved_name){key}, true, storage, &tensor,
                                            &fuzz_error)))
            continue;
        size_t count = (size_t)graft_shape_elements(tensor.shape);
        REQUIRE(tensor.type == GRAFT_TYPE_STRING
                    ? tensor.string_count == count
                    : tensor.data.size == count * graft_saved_width(tensor.type));
        if (count)
            compare_first_row(checkpoint, key, &tensor, storage);
    }
}

void fuzz(graft_string input, graft_arena *storage) {
    if (input.size < 3)
        return;
    const unsigned char *head = (const unsigned char *)input.data;
    graft_string index = {input.data + 3, GRAFT_MIN((size_t)(head[1] | head[2] << 8), input.size - 3)};
    int kind = head[0] % KINDS;
    REQUIRE(!test_enter_folder(NULL));
    test_write_bytes(
        "c.index", kind == WHOLE_INDEX ? index : test_index_around(index, kind == COMPRESSED_BLOCK, storage));
    test_write_bytes("c.data-00000-of-00001", graft_string_from(input, 3 + index.size));
    read_all(storage);
    REQUIRE(!test_leave_folder(NULL));
}
