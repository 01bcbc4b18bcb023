/* A checkpoint's index, which is a LevelDB table: blocks of keys and values, a block that lists those blocks,
 * and a footer that says where that list is. */
#include "formats/tensorflow/checkpoint/checkpoint.h"

enum { FOOTER_SIZE = 48, MAGIC_SIZE = 8, TRAILER_SIZE = 5 };
enum { STORED, SNAPPY };
#define MAGIC 0xDB4775248B80FB57u

typedef struct table {
    graft_checkpoint *checkpoint;
    graft_string blocks; /* All but the footer. */
    uint64_t read_up_to;
} table;

typedef graft_status row_reader(table *t, graft_string key, graft_string value, graft_error *err);

static graft_status damaged(const char *how, graft_error *err) {
    graft_fail(err, GRAFT_ERR_INVALID, "it is damaged: %s", how);
    return GRAFT_ERR_INVALID;
}

/* A handle is a block's offset and size. After the block come its kind of compression and its checksum. */
static graft_status open_block(table *t, graft_cursor handle, graft_string *block, graft_error *err) {
    uint64_t offset, size;
    if (!graft_read_varint(&handle, &offset) || !graft_read_varint(&handle, &size) ||
        offset < t->read_up_to || offset > t->blocks.size || size > t->blocks.size - offset ||
        t->blocks.size - offset - size < TRAILER_SIZE)
        return damaged("a block is out of place", err);
    t->read_up_to = offset + size + TRAILER_SIZE;
    *block = (graft_string){t->blocks.data + offset, (size_t)size};
    const char *trailer = block->data + size;
    uint32_t crc = graft_crc_extend(&t->checkpoint->crc, 0, (graft_string){block->data, block->size + 1});
    if (graft_crc_masked(crc) != graft_load_fixed32(trailer + 1))
        return damaged("the checksum of a block is wrong", err);
    return *trailer == STORED   ? GRAFT_OK
           : *trailer == SNAPPY ? graft_snappy_expand(*block, t->checkpoint->arena, block, err)
                                : damaged("a block has an unknown kind of compression", err);
}

/* A row stores only the part of its key that differs from the one before. The block ends with a list of the
 * rows that store all of it, which is for searching, and with that list's length. */
static graft_status read_rows(table *t, graft_string block, row_reader *read_row, graft_error *err) {
    /* TensorFlow stores every 16th key whole, so a block's keys are at most that many times its size. */
    enum { MOST_GROWTH = 64 };
    uint64_t list_size =
        block.size < 4 ? 4 : 4 + 4 * (uint64_t)graft_load_fixed32(block.data + block.size - 4);
    if (list_size > block.size)
        return damaged("a block is too short", err);
    graft_cursor in = graft_cursor_over((graft_string){block.data, block.size - (size_t)list_size});
    graft_buffer key = {t->checkpoint->arena};
    for (uint64_t shared, own, value_size, key_bytes = 0; in.at < in.end; in.at += own + value_size) {
        if (!graft_read_varint(&in, &shared) || !graft_read_varint(&in, &own) ||
            !graft_read_varint(&in, &value_size) || shared > key.bytes.count ||
            own > (size_t)(in.end - in.at) || value_size > (size_t)(in.end - in.at) - own ||
            (key_bytes += shared + own) / MOST_GROWTH > block.size)
            return damaged("a row does not fit its block", err);
        key.bytes.count = (uint32_t)shared;
        GRAFT_NEED(graft_buffer_append(&key, (graft_string){in.at, (size_t)own}));
        GRAFT_TRY(
            read_row(t, graft_buffer_string(&key), (graft_string){in.at + own, (size_t)value_size}, err));
    }
    return GRAFT_OK;
}

static graft_status keep_entry(table *t, graft_string key, graft_string value, graft_error *err) {
    graft_arena *arena = t->checkpoint->arena;
    graft_map *entries = &t->checkpoint->entries;
    uint32_t symbol;
    GRAFT_NEED(graft_symbol_intern(arena, &entries->keys, key, &symbol));
    if (symbol != entries->values.count)
        return damaged("its rows are out of order", err);
    GRAFT_NEED(GRAFT_PUSH(arena, &entries->values, value));
    return GRAFT_OK;
}

static graft_status read_listed_block(table *t, graft_string key, graft_string handle, graft_error *err) {
    (void)key;
    graft_string block;
    GRAFT_TRY(open_block(t, graft_cursor_over(handle), &block, err));
    return read_rows(t, block, keep_entry, err);
}

/* The header is the first row, whose key is empty. */
static graft_status read_header(graft_checkpoint *checkpoint, graft_error *err) {
    enum { VERSION = 1, LEAST_READER = 2 };
    graft_string header =
        checkpoint->entries.values.count ? checkpoint->entries.values.items[0] : GRAFT_S("");
    uint64_t shards = graft_last_number(header, TF_HEADER_SHARDS);
    if (!shards || shards > INT32_MAX)
        return damaged("it does not say how many shards there are", err);
    checkpoint->shard_count = (uint32_t)shards;
    if (graft_last_number(header, TF_HEADER_BIG_ENDIAN))
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                          "a big-endian machine wrote it; load and save it on a little-endian one");
    if (graft_last_number(graft_last_bytes(header, TF_HEADER_VERSION), LEAST_READER) > VERSION)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "its format is newer than graft knows");
    return GRAFT_OK;
}

static graft_status read_index(graft_checkpoint *checkpoint, const char *path, graft_error *err) {
    graft_string file, list;
    GRAFT_TRY(graft_file_read(path, GRAFT_MAX_MESSAGE_SIZE, checkpoint->arena, &file, err));
    if (file.size < FOOTER_SIZE || graft_load_word(file.data + file.size - MAGIC_SIZE) != MAGIC)
        return graft_fail(err, GRAFT_ERR_INVALID, "it is truncated, or is not the index of a checkpoint");
    table t = {checkpoint, {file.data, file.size - FOOTER_SIZE}};
    graft_cursor footer = graft_cursor_over(graft_string_from(file, t.blocks.size));
    /* The first handle is of a block that checkpoints leave empty. */
    for (uint64_t i = 0, unused; i < 2; i++)
        graft_read_varint(&footer, &unused);
    GRAFT_TRY(open_block(&t, footer, &list, err));
    t.read_up_to = 0;
    GRAFT_TRY(read_rows(&t, list, read_listed_block, err));
    return read_header(checkpoint, err);
}

graft_status graft_checkpoint_open(const char *prefix, graft_arena *arena, graft_checkpoint **checkpoint,
                                   graft_error *err) {
    const char *path = graft_string_format(arena, "%s.index", prefix).data;
    GRAFT_NEED(path && GRAFT_ZEROED(arena, *checkpoint, 1));
    (*checkpoint)->arena = arena;
    (*checkpoint)->prefix = prefix;
    graft_crc_init(&(*checkpoint)->crc);
    return graft_blame(path, read_index(*checkpoint, path, err), err);
}
