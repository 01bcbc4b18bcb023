/* What the saver's files share. */
#ifndef GRAFT_FORMATS_ONNX_SAVE_H
#define GRAFT_FORMATS_ONNX_SAVE_H

#include "base/keys.h"
#include "formats/onnx/onnx.h"
#include "graft/shapes.h"
#include "graph/edit.h"

/* graft_onnx_saver.regions. */
enum {
    ONNX_REWRITE = 1 << 0, /* Its stored bytes will not do. */
    ONNX_UNSORTED = 1 << 1,
    ONNX_HAS_INITIALIZERS = 1 << 2,
    ONNX_HAS_DESCRIPTIONS = 1 << 3, /* Some of its nodes' outputs have a ValueInfoProto. */
    ONNX_REFERS = 1 << 4,           /* A node in it, at any depth, refers to an attribute of the function. */
    ONNX_DROPS_SHAPES = 1 << 5,     /* For a body that has moved into a function: see descriptions.c. */
    ONNX_MENDS_SHAPES = 1 << 6
};

/* A domain that a function or one of its bodies uses. */
typedef struct graft_onnx_use {
    uint32_t function, domain;
} graft_onnx_use;

typedef struct graft_onnx_saver {
    const graft_graph *graph;
    const graft_onnx *onnx;
    graft_emitter *emitter;
    graft_arena *scratch;
    int64_t ir_version; /* To be written. */
    uint8_t *regions;   /* By id. */

    /* The names that are made up: by (node, index) for a port, and by (results node, slot, 1) for the copy
     * that an output needs. */
    graft_tuples made_for;
    graft_onnx_strings made_names;
    uint64_t next_name;

    graft_symbols domains;          /* Those that any node uses. */
    graft_u32_vec last_user;        /* By domain: the main region or the function; 0 if there is none. */
    GRAFT_VEC(graft_onnx_use) uses; /* By ascending function. */
    uint32_t *domain_of;            /* By op symbol, from 1; 0 until it is needed. */
    uint64_t types;                 /* A bit for each graft_type that an edited region has. */
    bool nests_calls, has_foreign_ops;
    graft_shapes *shapes;              /* NULL until a shape has to be checked. */
    const graft_string *context_files; /* See graft_onnx_with_files. */
} graft_onnx_saver;

/* An EPContext node with this attribute holds its blob only until a save can give that a file. */
#define GRAFT_ONNX_OWN_FILE "__graft_own_file"

typedef struct graft_onnx_with_files {
    const graft_graph *graph;
    /* By node: the name of the file that has its blob, or empty. NULL: all blobs stay in their nodes. */
    const graft_string *context_files;
} graft_onnx_with_files;

/* graft_onnx_emit, with that struct as its subject. */
graft_status graft_onnx_emit_with_files(graft_emitter *emitter, const void *subject, graft_error *err);

static inline bool graft_onnx_is_initializer(const graft_node *node) {
    return (node->traits & (GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_ABSENT)) == GRAFT_TRAIT_IMPLICIT;
}

/* ---- prepare.c ---- */

/* Settles names, domains and the flags of the main region or a function, and of the bodies in it. */
graft_status graft_onnx_prepare(graft_onnx_saver *saver, uint32_t region, graft_error *err);

/* What a name is made for: a node's output, or the copy that one of its inputs reads. */
typedef struct graft_onnx_name_key {
    uint32_t node, index, is_copy;
} graft_onnx_name_key;

/* Empty if none was made. */
static inline graft_string graft_onnx_made_name(const graft_onnx_saver *saver, graft_onnx_name_key key) {
    uint32_t made = saver->made_names.count ? GRAFT_FIND_KEY(&saver->made_for, key) : 0;
    return made ? saver->made_names.items[made - 1] : (graft_string){0};
}

/* The name under which a value is saved; empty if it is omitted. */
static inline graft_string graft_onnx_value_name(const graft_onnx_saver *saver, graft_port port) {
    if (!port.node.raw)
        return (graft_string){0};
    if (graft_node_at(saver->graph, port.node.raw)->position == GRAFT_AT_CAPTURES)
        port = graft_follow_captures(saver->graph, port);
    graft_string made = graft_onnx_made_name(saver, (graft_onnx_name_key){port.node.raw, port.index});
    return made.size ? made : graft_info_of(saver->graph, port)->name;
}

/* ---- descriptions.c ---- */

/* Whether a runtime can work out the port's type. After an EPContext, say, only the graph knows it. */
graft_status graft_onnx_type_follows(const graft_onnx_saver *saver, graft_port port, bool *follows,
                                     graft_error *err);
/* Whether the value of a node's output needs a value_info, unless the graph lists it otherwise. */
graft_status graft_onnx_needs_description(const graft_onnx_saver *saver, graft_port port, bool *needs,
                                          graft_error *err);
/* Whether a function that is written anew needs value_info. A segment's call describes its results too. */
graft_status graft_onnx_describes_values(const graft_onnx_saver *saver, uint32_t function, bool *describes,
                                         graft_error *err);
/* What is done to the shapes of a body that has moved into a function, as flags for `regions`. Dropping
 * leaves those that the next function names. */
uint8_t graft_onnx_shapes_after_move(const graft_onnx_saver *saver, uint32_t body);
/* Whether the runtime reads the shape that a body states for this input or output. */
bool graft_onnx_shape_is_read(const graft_onnx_saver *saver, uint32_t body, bool is_output, uint32_t index);
/* Puts the inferred shape in a ValueInfoProto of the port, if the graph has GRAFT_REGION_RESHAPED. */
graft_status graft_onnx_renew_description(graft_onnx_saver *saver, graft_port port, graft_arena *storage,
                                          graft_string *description, graft_error *err);
/* Replaces a ValueInfoProto of the port if inference proves its shape wrong. */
graft_status graft_onnx_mend_description(graft_onnx_saver *saver, graft_port port, graft_arena *storage,
                                         graft_string *description, graft_error *err);

static inline bool graft_onnx_may_describe(const graft_onnx_saver *saver, uint32_t region) {
    return saver->regions[region] & ONNX_HAS_DESCRIPTIONS || saver->has_foreign_ops;
}

/* ---- region.c ---- */

graft_status graft_onnx_emit_graph(graft_onnx_saver *saver, uint32_t number, uint32_t region,
                                   graft_error *err);
/* The fields of a FunctionProto that the graph model holds: inputs, outputs, nodes and value_info. */
graft_status graft_onnx_emit_function_body(graft_onnx_saver *saver, uint32_t region, graft_error *err);

/* ---- node.c ---- */

/* An initializer becomes a Constant, which is what a function needs. */
graft_status graft_onnx_emit_node(graft_onnx_saver *saver, uint32_t number, uint32_t id, graft_error *err);
graft_status graft_onnx_emit_initializer(graft_onnx_saver *saver, uint32_t id, graft_error *err);
/* A message whose one field `name_number` is `name`, and whose others are those of `message`. */
void graft_onnx_emit_renamed(graft_emitter *emitter, uint32_t number, graft_string message,
                             uint32_t name_number, graft_string name);

/* ---- write_attr.c ---- */

graft_status graft_onnx_emit_tensor(graft_onnx_saver *saver, uint32_t number, const graft_tensor *tensor,
                                    graft_string name, graft_error *err);
/* The fields that say where a tensor's data is. */
void graft_onnx_emit_location(graft_emitter *emitter, graft_string location, uint64_t offset,
                              uint64_t length);
/* `declared` is the op's declaration of the attribute, if it has one. */
graft_status graft_onnx_emit_attr(graft_onnx_saver *saver, const graft_attr *attr, graft_string declared,
                                  graft_error *err);

#endif
