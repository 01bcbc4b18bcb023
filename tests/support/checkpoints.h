/* Writes TensorFlow checkpoints of one shard, sound ones and wrong ones. */
#ifndef GRAFT_TESTS_CHECKPOINTS_H
#define GRAFT_TESTS_CHECKPOINTS_H

#include "base/output.h"
#include "folders.h"

typedef struct test_checkpoint {
    graft_buffer rows, shard;
} test_checkpoint;

/* One with only its header. */
test_checkpoint test_new_checkpoint(graft_arena *storage);
/* Adds a row of the index as it is. */
void test_add_row(test_checkpoint *checkpoint, graft_string key, graft_string value);
/* Adds a float32 matrix. With no `values`, `more` must list its slices; it is appended to the entry. */
void test_add_matrix(test_checkpoint *checkpoint, graft_string key, uint64_t rows, uint64_t columns,
                     const float *values, graft_string more);
/* Adds a scalar. */
void test_add_string(test_checkpoint *checkpoint, graft_string key, graft_string text);
/* Writes PREFIX.index and PREFIX.data-00000-of-00001. */
void test_write_checkpoint(test_checkpoint checkpoint, const char *prefix);

/* A sound index around one block, which may hold anything. */
graft_string test_index_around(graft_string block, bool is_compressed, graft_arena *storage);
void test_write_bytes(const char *path, graft_string bytes);

#endif
