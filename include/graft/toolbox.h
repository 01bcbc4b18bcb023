/** What a converter needs after partitioning: expanding calls, cutting sub-models out, running a plan in
 *  stages, and comparing graphs. See docs/cleanups.md and docs/split-and-extract.md. */
#ifndef GRAFT_TOOLBOX_H
#define GRAFT_TOOLBOX_H

#include "graft/partition.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Inlining ---- */

/** Inlining refuses to add more nodes than this. See docs/limits.md. */
enum { GRAFT_MAX_INLINED_NODES = 1 << 24 };

typedef struct graft_inline_options {
    size_t struct_size;
    bool all; /**< Every call that can safely be expanded, not only those that graft made. */
} graft_inline_options;
#define GRAFT_INLINE_OPTIONS_INIT                                                                            \
    { sizeof(graft_inline_options) }

/** Replaces calls by their functions' nodes. `options` and `out_count` may be NULL. */
GRAFT_API graft_status graft_inline(graft_graph *graph, const graft_inline_options *options,
                                    size_t *out_count, graft_error *err);

/* ---- Sub-models ---- */

/** The element type of a tensor whose type the model does not tell. */
typedef struct graft_type_hint {
    graft_string tensor;
    graft_type type;
} graft_type_hint;

typedef struct graft_extract_options {
    size_t struct_size;
    const graft_string *inputs; /**< With none, those of the model's own inputs that the outputs need. */
    size_t input_count;
    const graft_string *outputs;
    size_t output_count;
    const graft_type_hint *types;
    size_t type_count;
    /** The error for inputs of unknown type names as many as it has room for. This is told of the rest. */
    void (*more_untyped)(void *user, graft_string tensor);
    void *user;
} graft_extract_options;
#define GRAFT_EXTRACT_OPTIONS_INIT                                                                           \
    { sizeof(graft_extract_options) }

/** Cuts the graph down to what computes the outputs from the inputs, which become its interface. To keep the
 *  whole graph too, call it inside a transaction, save, and roll back. */
GRAFT_API graft_status graft_extract(graft_graph *graph, const graft_extract_options *options,
                                     graft_error *err);

/** A tensor has one name in all stages, by which it is fed and fetched. */
typedef struct graft_stage {
    size_t index, count;
    const graft_segment *segment; /**< NULL for a host stage. */
    const graft_string *inputs;
    size_t input_count;
    const graft_string *outputs; /**< Tensors, and nodes without any that are run for their effect. */
    size_t output_count;
    const graft_string *optional_inputs; /**< Inputs of the model that have a default. */
    size_t optional_input_count;
} graft_stage;

typedef struct graft_split_options {
    size_t struct_size;
    /** Called for each stage in execution order. During the call the graph holds that stage alone, ready to
     *  be saved. If the model cannot be split, it is not called at all. */
    graft_status (*stage)(void *user, const graft_graph *graph, const graft_stage *stage, graft_error *err);
    /** If set, is told of each segment that cannot run on its own, and so is part of a host stage. */
    void (*kept_on_host)(void *user, const graft_segment *segment);
    void *user;
    const graft_type_hint *types;
    size_t type_count;
    void (*more_untyped)(void *user, graft_string tensor); /**< As in graft_extract_options. */
} graft_split_options;
#define GRAFT_SPLIT_OPTIONS_INIT                                                                             \
    { sizeof(graft_split_options) }

/** Presents a plan that has not been applied as a chain of standalone models. The graph ends as it was. Fails
 *  if it has been changed since it was planned. */
GRAFT_API graft_status graft_split(graft_graph *graph, const graft_plan *plan,
                                   const graft_split_options *options, graft_error *err);

/* ---- Comparing ---- */

typedef enum graft_difference_kind {
    GRAFT_DIFFERS_IN_NODES = 1, /**< Only one graph has the node. */
    GRAFT_DIFFERS_IN_FUNCTIONS,
    GRAFT_DIFFERS_IN_INTERFACE,
    GRAFT_DIFFERS_IN_OP,
    GRAFT_DIFFERS_IN_DEVICE,
    GRAFT_DIFFERS_IN_INPUTS,
    GRAFT_DIFFERS_IN_CONTROLS,
    GRAFT_DIFFERS_IN_OUTPUTS,
    GRAFT_DIFFERS_IN_ATTRS,
    GRAFT_DIFFERS_IN_MODEL, /**< What lies around the graph, such as a signature. From graft_model_diff. */
    GRAFT_DIFFERS_IN_FILES  /**< A file that goes with the model, such as its variables. From the same. */
} graft_difference_kind;

typedef struct graft_difference {
    graft_difference_kind kind;
    graft_node_id first, second; /**< Zero where there is none. */
    const char *message;         /**< Valid during the callback. */
} graft_difference;

typedef struct graft_diff_options {
    size_t struct_size;
    /** Returning false ends the comparison. NULL: it ends at the first difference. */
    bool (*found)(void *user, const graft_difference *difference);
    void *user;
    /** Reads the `tensor->length` bytes of an external tensor of `graph`. NULL: locations are compared. */
    graft_status (*read_external)(void *user, const graft_graph *graph, const graft_tensor *tensor,
                                  char *out_bytes, graft_error *err);
} graft_diff_options;
#define GRAFT_DIFF_OPTIONS_INIT                                                                              \
    { sizeof(graft_diff_options) }

/** Pairs nodes by name and compares their ops, devices, edges, attributes and bodies. The order of nodes,
 *  functions, attributes and control inputs does not count. `options` may be NULL. */
GRAFT_API graft_status graft_graph_diff(const graft_graph *first, const graft_graph *second,
                                        const graft_diff_options *options, bool *out_same, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
