/* The state of loading one GraphDef. */
#ifndef GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_LOAD_H
#define GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_LOAD_H

#include "formats/tensorflow/graphdef/graphdef.h"
#include "graph/draft.h"

/* Most nodes share their op, device and attributes with others, so those are checked and described once. */
typedef struct graft_tf_seen {
    graft_span op, tail;
    uint32_t weights_start, weights_end; /* Within the tail: bytes that may differ. */
    uint32_t kind;
} graft_tf_seen;

typedef struct graft_tf_loader {
    graft_tf *tf;
    const graft_load_options *options;
    bool *irregular;
    unsigned depth; /* Of the GraphDef. */
    bool has_signatures;
    bool has_unknown_ops;
    graft_symbols apis; /* That functions implement. */

    /* For the region being loaded. */
    graft_draft draft;
    graft_tf_seen *seen; /* A cache, by hash. */
    uint32_t seen_mask;
    /* Kinds with one output, which constants share although their values differ. */
    graft_tuples single_kinds;
    graft_u32_vec kind_of_single;
} graft_tf_loader;

/* ---- load_node.c ---- */

/* `size` is that of the region's bytes. */
bool graft_tf_begin_region(graft_tf_loader *loader, uint32_t region, size_t size, graft_arena *scratch);
/* Checks a NodeDef and notes it in the draft. In a function, an input's `value` is the length of what
 * follows the producer's name. */
graft_status graft_tf_read_node(graft_tf_loader *loader, graft_string record, graft_error *err);
/* Commits the draft, and refuses cycles. */
graft_status graft_tf_end_region(graft_tf_loader *loader, graft_error *err);
/* Checks part of the message, `depth` levels below the GraphDef. */
graft_status graft_tf_check(graft_tf_loader *loader, const ProtobufCMessageDescriptor *type,
                            graft_string bytes, unsigned depth, graft_error *err);

/* ---- load_function.c ---- */

/* Makes an empty region for each function, and lets its name be used as an op. Only the first call does. */
graft_status graft_tf_read_signatures(graft_tf_loader *loader, graft_error *err);
graft_status graft_tf_load_function(graft_tf_loader *loader, uint32_t region, graft_arena *scratch,
                                    graft_error *err);

#endif
