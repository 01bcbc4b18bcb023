/** Turning a TensorFlow model's variables into constants. Needs graft::graft. See docs/freeze.md. */
#ifndef GRAFT_FREEZE_H
#define GRAFT_FREEZE_H

#include "graft/model.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct graft_freeze_options {
    size_t struct_size;
    /** NULL: none if there are `outputs`, and otherwise "serving_default" or the model's only signature. */
    const char *signature;
    /** A checkpoint's prefix, one of its files, or its folder. NULL: the SavedModel's own, or the one that
     *  is named like the MetaGraph's file. If it is given, its values count even where the model's
     *  init op would overwrite them. */
    const char *checkpoint;
    const graft_string *inputs; /**< Tensors to start from. If there are any, they replace the signature's. */
    size_t input_count;
    const graft_string *outputs; /**< Tensors to end at, likewise. */
    size_t output_count;
    /** Accept more than the 2 GiB that one GraphDef can hold, for a caller that will split the graph. */
    bool any_size;
} graft_freeze_options;
#define GRAFT_FREEZE_OPTIONS_INIT                                                                            \
    { sizeof(graft_freeze_options) }

/** What was frozen. Its pointers are borrowed until the graph is destroyed. */
typedef struct graft_frozen {
    graft_model_entry signature; /**< All zeros if none was used. */
    const char *checkpoint;      /**< The prefix of the one that was read; NULL if none was needed. */
    size_t variable_count;
    uint64_t bytes; /**< Of their values. */
} graft_frozen;

/** Makes the graph a bare GraphDef that computes the outputs from the inputs, under the same tensor names,
 *  and declares those. Each variable becomes a constant with its saved value, and calls are inlined.
 *  `options` and `out_frozen` may be NULL.
 *
 *  The checkpoint is mapped, so its contents must not change until the graph is destroyed. Outputs that
 *  change a variable, or need other state such as a lookup table, are GRAFT_ERR_UNSUPPORTED. */
GRAFT_API graft_status graft_freeze(graft_graph *graph, const graft_freeze_options *options,
                                    graft_frozen *out_frozen, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
