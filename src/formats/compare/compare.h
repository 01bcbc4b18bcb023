/* Comparing what two models hold besides their graphs. */
#ifndef GRAFT_FORMATS_COMPARE_H
#define GRAFT_FORMATS_COMPARE_H

#include "formats/format.h"
#include "graft/diff.h"

typedef struct graft_comparison {
    const graft_graph *graphs[2];
    graft_diff_options options;
    graft_arena *scratch;
    bool same, stopped;
    bool interfaces_differ; /* The graphs' do. */
} graft_comparison;

static inline const char *graft_ordinal(size_t side) {
    return side ? "second" : "first";
}

/* ---- models.c ---- */

void graft_note_difference(graft_comparison *c, graft_difference_kind kind, const char *format, ...)
    GRAFT_PRINTF(3);

/* Notes the first difference between two checked, regular messages, as one of `what "name"`. The `data` of
 * one that is absent is NULL. The order of map entries, explicit defaults, unknown fields and notes do not
 * count. */
graft_status graft_compare_messages(graft_comparison *c, const char *what, graft_string name,
                                    const ProtobufCMessageDescriptor *type, const graft_string *messages,
                                    graft_error *err);
/* The same for one field of the two. */
graft_status graft_compare_field(graft_comparison *c, const char *what, graft_string name,
                                 const ProtobufCMessageDescriptor *type, uint32_t number,
                                 const graft_string *messages, graft_error *err);

/* Values under names, from both models. */
typedef struct graft_pairing {
    graft_symbols names;
    GRAFT_VEC(graft_string) values; /* Two for each name. `data` is NULL where a model has none. */
} graft_pairing;

/* A later value replaces an earlier one. False when out of memory. */
bool graft_pair_up(graft_arena *arena, graft_pairing *pairing, size_t side, graft_string name,
                   graft_string value);

/* ---- files.c ---- */

/* Adds the path of the file `name` of the folder, or of all files below it, under their names in `folder`. */
graft_status graft_pair_files(graft_comparison *c, graft_pairing *files, size_t side, const char *folder,
                              const char *name, graft_error *err);
/* The values are paths. */
graft_status graft_compare_files(graft_comparison *c, const graft_pairing *files, graft_error *err);
graft_status graft_read_range(const char *path, uint64_t offset, size_t size, char *bytes, graft_error *err);

/* ---- The formats' parts ---- */

graft_status graft_tf_compare(graft_comparison *c, graft_error *err);
graft_status graft_onnx_compare(graft_comparison *c, graft_error *err);
/* Sets up the reading of external data, or notes why it cannot be compared. */
graft_status graft_onnx_prepare_comparison(graft_comparison *c, graft_diff_options *for_graphs,
                                           graft_error *err);

#endif
