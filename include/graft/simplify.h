/** Simplifying: folding constants and shape arithmetic, and removing what does nothing. See docs/simplify.md.
 */
#ifndef GRAFT_SIMPLIFY_H
#define GRAFT_SIMPLIFY_H

#include "graft/partition.h"

#ifdef __cplusplus
extern "C" {
#endif

/** One kind of rewrite that simplifying does. */
typedef struct graft_simplification {
    const char *name;
    const char *summary;
    bool rounds; /**< It may change the last bits of a result. */
} graft_simplification;

/** By index from 0; NULL past the last. */
GRAFT_API const graft_simplification *graft_simplification_at(size_t index);

/** What one rule of lowering has done. See docs/lower.md. */
typedef struct graft_lowering {
    graft_string op; /**< The op that the back end did not take, or that its own rule replaced. */
    graft_string rule;
    const char *backend;
    size_t count;
    /** The ops that the rule has replaced, and those that stand in their place, besides constants. Each is a
     *  comma-separated list, and `made` is empty if the nodes were simply removed. */
    graft_string replaced, made;
} graft_lowering;

typedef struct graft_simplify_options {
    size_t struct_size;
    bool exact;       /**< Keep every bit of every result. */
    const char *skip; /**< The names of the simplifications to leave out, comma-separated. */
    /** Called at the end for each simplification that did something, with how often. */
    void (*report)(void *user, const graft_simplification *simplification, size_t count);
    void *user;
    /** If there are any, ops are then rewritten into those that they take. In priority order. */
    const graft_backend *backends;
    size_t backend_count;
    /** How the model will be partitioned, or NULL. Lowering keeps to its pins and groups, and uses its back
     * ends unless others are given. */
    const graft_partition_options *partition;
    /** Called for each op and rule of lowering. What it gets lasts for the call. */
    void (*lowered)(void *user, const graft_lowering *lowering);
    /** Saves memory if the model is saved next. Large new weights that follow from those inside an ONNX model
     *  are left as GRAFT_COMPUTED too. The save works them out, and writes them inside the model. */
    bool defer_weights;
} graft_simplify_options;
#define GRAFT_SIMPLIFY_OPTIONS_INIT                                                                          \
    { sizeof(graft_simplify_options) }

/** Applies them all, in bodies and functions too, until none finds anything. `options` may be NULL. */
GRAFT_API graft_status graft_simplify(graft_graph *graph, const graft_simplify_options *options,
                                      graft_error *err);

/** The `location` of a tensor that follows from external data, and that no file holds until the model is
 *  saved. Its `offset` means something only to its own graph. */
#define GRAFT_COMPUTED "/computed"

/** Works out the `length` bytes of such a tensor. */
GRAFT_API graft_status graft_tensor_compute(const graft_graph *graph, const graft_tensor *tensor, void *bytes,
                                            graft_error *err);

/** Only the last step of simplifying: rewrites ops into those that the back ends take. It ignores `skip` and
 * `report`. *out_count, which may be NULL, gets the number of rewrites. */
GRAFT_API graft_status graft_lower(graft_graph *graph, const graft_simplify_options *options,
                                   size_t *out_count, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
