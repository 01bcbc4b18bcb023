/* The state of giving one saved model its data files. data_files.c decides what is copied and what is packed.
 */
#ifndef GRAFT_FORMATS_ONNX_SAVE_DATA_FILES_H
#define GRAFT_FORMATS_ONNX_SAVE_DATA_FILES_H

#include "formats/onnx/external.h"
#include "formats/onnx/save/save.h"

/* What the target's folder has under a data file's name. */
typedef enum graft_onnx_presence {
    ONNX_FILE_ABSENT,
    ONNX_FILE_SAME,
    ONNX_FILE_DIFFERENT
} graft_onnx_presence;

typedef struct graft_onnx_data_file {
    graft_string location;
    graft_string owner; /* Of a whole file: a node that names it. */
    bool whole;
    bool is_computed; /* It is no file, but stands for all computed tensors. */
    const char *from;
    const char *name; /* The location without "." and "//", and with "/" between its parts. */
    graft_onnx_presence presence;
} graft_onnx_data_file;

typedef struct graft_onnx_file_job {
    graft_saving *saving;
    graft_arena *scratch;
    const char *source; /* The path of the model that the data lies beside. */
    const char *name;   /* Of the new model. */
    const graft_graph *graph;
    graft_string model;
    graft_onnx_data_list sources; /* The ranges of files that are read, by recipes too. */
    bool packs_all;               /* Not only the computed tensors. */

    graft_symbols locations;
    GRAFT_VEC(graft_onnx_data_file) files; /* By location, less 1. */
    graft_tuples starts;                   /* Distinct (location, offset) pairs of the tensors. */
    graft_onnx_data_list kept;             /* By start, less 1: the longest range from it. */
    uint64_t *packed_offsets;              /* The same; NULL unless the tensors are packed. */
    uint64_t packed_size;
    graft_string packed_name;

    graft_string *context_files; /* As in graft_onnx_with_files. */
    unsigned next_context;
} graft_onnx_file_job;

typedef struct graft_onnx_start_key {
    uint32_t location, offset_high, offset_low;
} graft_onnx_start_key;

static inline graft_tuple graft_onnx_start_of(const graft_onnx_file_job *j, graft_string location,
                                              uint64_t offset) {
    graft_onnx_start_key key = {graft_symbol_find(&j->locations, location), (uint32_t)(offset >> 32),
                                (uint32_t)offset};
    return GRAFT_TUPLE_OF(key);
}

static inline const graft_onnx_data_file *graft_onnx_file_of(const graft_onnx_file_job *j, uint32_t range) {
    return &j->files.items[GRAFT_KEY_AT(graft_onnx_start_key, &j->starts, range + 1).location - 1];
}

/* ---- folder.c ---- */

/* What the target's folder has, or will have, under this name. A name that cannot be used counts as a link.
 */
graft_status graft_onnx_find_plain_file(graft_onnx_file_job *j, const char *name, const char **path,
                                        graft_file_facts *facts, graft_error *err);
/* Records that the new model needs a file that was there already. False when out of memory. */
bool graft_onnx_note_reuse(graft_onnx_file_job *j, graft_file_facts facts);
/* Writes the file if its name is free, or keeps one that has just these contents. Otherwise *done is false.
 */
graft_status graft_onnx_try_name(graft_onnx_file_job *j, graft_new_file file, uint64_t size,
                                 bool knows_sources, bool *done, graft_error *err);

/* ---- pack.c ---- */

/* Writes the packed file, and points the tensors of j->model to it. */
graft_status graft_onnx_pack_tensors(graft_onnx_file_job *j, graft_error *err);

/* ---- blobs.c ---- */

/* Sets j->context_files, if any node's blob gets a file. */
graft_status graft_onnx_write_blobs(graft_onnx_file_job *j, graft_error *err);

#endif
