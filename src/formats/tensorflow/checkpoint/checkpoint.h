/* TensorFlow's checkpoint, which it calls a tensor bundle. PREFIX.index is a table from each tensor's name to
 * its type, shape, place and checksum. The elements are in the shards, PREFIX.data-NNNNN-of-NNNNN. */
#ifndef GRAFT_FORMATS_TENSORFLOW_CHECKPOINT_CHECKPOINT_H
#define GRAFT_FORMATS_TENSORFLOW_CHECKPOINT_CHECKPOINT_H

#include "formats/protobuf/map.h"
#include "formats/tensorflow/checkpoint/crc32c.h"
#include "formats/tensorflow/graphdef/graphdef.h"

/* Field numbers of BundleHeaderProto, BundleEntryProto and TensorSliceProto. */
enum { TF_HEADER_SHARDS = 1, TF_HEADER_BIG_ENDIAN, TF_HEADER_VERSION };
enum {
    TF_SAVED_TYPE = 1,
    TF_SAVED_SHAPE,
    TF_SAVED_SHARD,
    TF_SAVED_OFFSET,
    TF_SAVED_SIZE,
    TF_SAVED_CHECKSUM,
    TF_SAVED_SLICE
};
enum { TF_SLICE_EXTENT = 1, TF_EXTENT_START = 1, TF_EXTENT_LENGTH };

typedef struct graft_checkpoint {
    graft_arena *arena;
    const char *prefix;
    graft_map entries; /* The header has the empty key. */
    uint32_t shard_count;
    bool never_maps;
    graft_rights *rights; /* If set, it is narrowed to those of each shard that is read. */
    graft_crc_tables crc;
} graft_checkpoint;

/* A part of a tensor along one axis. A length of -1 stands for all of it. */
typedef struct graft_extent {
    int64_t start, length;
} graft_extent;

/* What to read: a tensor, or the part of it that one of a partitioned variable's nodes holds. */
typedef struct graft_saved_name {
    graft_string key;
    graft_string slice; /* As a restore op spells it, such as "100 8 0,50:-"; empty for the whole. */
} graft_saved_name;

/* ---- locate.c ---- */

/* The prefix of the checkpoint that a user means by `path`: a prefix, one of its files, or their folder. */
graft_status graft_locate_checkpoint(const char *path, graft_arena *arena, const char **prefix,
                                     graft_error *err);

/* ---- index.c ---- */

/* Reads and checks the index. The checkpoint lasts as long as the arena, and borrows `prefix`. */
graft_status graft_checkpoint_open(const char *prefix, graft_arena *arena, graft_checkpoint **checkpoint,
                                   graft_error *err);

/* The tensor's BundleEntryProto; `data` is NULL if there is none. */
static inline graft_string graft_checkpoint_entry(const graft_checkpoint *checkpoint, graft_string key) {
    uint32_t symbol = graft_symbol_find(&checkpoint->entries.keys, key);
    return symbol ? checkpoint->entries.values.items[symbol] : (graft_string){0};
}

/* ---- snappy.c ---- */

graft_status graft_snappy_expand(graft_string packed, graft_arena *arena, graft_string *bytes,
                                 graft_error *err);

/* ---- shards.c ---- */

/* The bytes that one element takes in memory: a graft_string for a string. 0 if the type cannot be read. */
size_t graft_saved_width(graft_type type);
/* The type and the shape that an entry states. */
graft_status graft_describe_entry(graft_string entry, graft_arena *storage, graft_tensor *tensor,
                                  graft_error *err);
/* Adds the elements of a described entry that is in one piece, and compares their checksum. */
graft_status graft_read_entry(const graft_checkpoint *checkpoint, graft_string entry, graft_arena *storage,
                              graft_tensor *tensor, graft_error *err);

/* ---- slices.c ---- */

/* The tensor lasts as long as `storage`. Large data is a mapping of its shard, unless it has to be put
 * together from slices. GRAFT_ERR_NOT_FOUND if the checkpoint has no tensor of that name. */
graft_status graft_checkpoint_read(const graft_checkpoint *checkpoint, graft_saved_name name, bool with_data,
                                   graft_arena *storage, graft_tensor *tensor, graft_error *err);

#endif
