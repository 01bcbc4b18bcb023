#include "checkpoints.h"

#include "formats/tensorflow/checkpoint/checkpoint.h"

#include <stdio.h>

/* A block ends with the places of its whole keys, and their number. */
#define BLOCK_END GRAFT_S("\0\0\0\0\1\0\0\0")

static void put(graft_buffer *buffer, graft_string bytes) {
    assert_true(graft_buffer_append(buffer, bytes));
}

static void put_varint(graft_buffer *buffer, uint64_t value) {
    char bytes[10];
    put(buffer, (graft_string){bytes, (size_t)(graft_put_varint(bytes, value) - bytes)});
}

static void put_number(graft_buffer *buffer, uint32_t field, uint64_t value) {
    put_varint(buffer, GRAFT_VARINT_TAG(field));
    put_varint(buffer, value);
}

static void put_field(graft_buffer *buffer, uint32_t field, const graft_buffer *contents) {
    put_varint(buffer, GRAFT_BYTES_TAG(field));
    put_varint(buffer, contents->bytes.count);
    put(buffer, graft_buffer_string(contents));
}

static void put_checksum(graft_buffer *buffer, graft_string bytes) {
    static graft_crc_tables tables;
    if (!tables.rows[0][1])
        graft_crc_init(&tables);
    uint32_t crc = graft_crc_masked(graft_crc_extend(&tables, 0, bytes));
    put(buffer, (graft_string){(const char *)&crc, sizeof crc});
}

static void put_row(graft_buffer *block, graft_string key, graft_string value) {
    put_varint(block, 0);
    put_varint(block, key.size);
    put_varint(block, value.size);
    put(block, key);
    put(block, value);
}

/* Appends the block to the file, and its offset and size to `handle`. */
static void put_block(graft_buffer *file, graft_string block, bool is_compressed, graft_buffer *handle) {
    size_t offset = file->bytes.count;
    put(file, block);
    put_varint(file, is_compressed);
    put_checksum(file, graft_string_from(graft_buffer_string(file), offset));
    put_varint(handle, offset);
    put_varint(handle, block.size);
}

graft_string test_index_around(graft_string block, bool is_compressed, graft_arena *storage) {
    enum { HANDLES_SIZE = 40 };
    graft_buffer file = {storage}, handle = {storage}, list = {storage}, footer = {storage};
    put_block(&file, block, is_compressed, &handle);
    put_row(&list, GRAFT_S("\xff"), graft_buffer_string(&handle));
    put(&list, BLOCK_END);
    put_block(&file, BLOCK_END, false, &footer);
    put_block(&file, graft_buffer_string(&list), false, &footer);
    while (footer.bytes.count < HANDLES_SIZE)
        put_varint(&footer, 0);
    put(&file, graft_buffer_string(&footer));
    put(&file, GRAFT_S("\x57\xfb\x80\x8b\x24\x75\x47\xdb"));
    return graft_buffer_string(&file);
}

test_checkpoint test_new_checkpoint(graft_arena *storage) {
    test_checkpoint checkpoint = {{storage}, {storage}};
    test_add_row(&checkpoint, GRAFT_S(""), GRAFT_S("\x08\x01"));
    return checkpoint;
}

void test_add_row(test_checkpoint *checkpoint, graft_string key, graft_string value) {
    put_row(&checkpoint->rows, key, value);
}

static void put_data(test_checkpoint *checkpoint, graft_buffer *entry, graft_string stored,
                     graft_string summed) {
    put_number(entry, TF_SAVED_OFFSET, checkpoint->shard.bytes.count);
    put_number(entry, TF_SAVED_SIZE, stored.size);
    put_varint(entry, GRAFT_TAG(TF_SAVED_CHECKSUM, GRAFT_WIRE_FIXED32));
    put_checksum(entry, summed);
    put(&checkpoint->shard, stored);
}

void test_add_string(test_checkpoint *checkpoint, graft_string key, graft_string text) {
    graft_arena *storage = checkpoint->rows.arena;
    graft_buffer entry = {storage}, stored = {storage}, summed = {storage};
    graft_string length = {(const char *)&(uint32_t){(uint32_t)text.size}, sizeof(uint32_t)};
    put(&summed, length);
    put_checksum(&summed, length);
    put(&summed, text);
    put_varint(&stored, text.size);
    put(&stored, graft_string_from(graft_buffer_string(&summed), length.size));
    put_number(&entry, TF_SAVED_TYPE, graft_tf_data_type(GRAFT_TYPE_STRING));
    put_data(checkpoint, &entry, graft_buffer_string(&stored), graft_buffer_string(&summed));
    test_add_row(checkpoint, key, graft_buffer_string(&entry));
}

void test_add_matrix(test_checkpoint *checkpoint, graft_string key, uint64_t rows, uint64_t columns,
                     const float *values, graft_string more) {
    graft_arena *storage = checkpoint->rows.arena;
    graft_buffer entry = {storage}, shape = {storage};
    for (int axis = 0; axis < 2; axis++) {
        graft_buffer dim = {storage};
        put_number(&dim, TF_DIM_SIZE, axis ? columns : rows);
        put_field(&shape, TF_SHAPE_DIM, &dim);
    }
    put_number(&entry, TF_SAVED_TYPE, graft_tf_data_type(GRAFT_TYPE_FLOAT32));
    put_field(&entry, TF_SAVED_SHAPE, &shape);
    if (values) {
        graft_string data = {(const char *)values, (size_t)(rows * columns) * sizeof *values};
        put_data(checkpoint, &entry, data, data);
    }
    put(&entry, more);
    test_add_row(checkpoint, key, graft_buffer_string(&entry));
}

void test_write_bytes(const char *path, graft_string bytes) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_true(!bytes.size || fwrite(bytes.data, bytes.size, 1, file) == 1);
    assert_int_equal(fclose(file), 0);
}

void test_write_checkpoint(test_checkpoint checkpoint, const char *prefix) {
    graft_arena *storage = checkpoint.rows.arena;
    put(&checkpoint.rows, BLOCK_END);
    test_write_bytes(graft_string_format(storage, "%s.index", prefix).data,
                     test_index_around(graft_buffer_string(&checkpoint.rows), false, storage));
    test_write_bytes(graft_string_format(storage, "%s.data-00000-of-00001", prefix).data,
                     graft_buffer_string(&checkpoint.shard));
}
