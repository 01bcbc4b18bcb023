/** Simplifying: folding constants and shape arithmetic, and removing what does nothing. See docs/simplify.md.
 */
#ifndef GRAFT_SIMPLIFY_H
#define GRAFT_SIMPLIFY_H

#include "graft/graph.h"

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

typedef struct graft_simplify_options {
    size_t struct_size;
    bool exact;       /**< Keep every bit of every result. */
    const char *skip; /**< The names of the simplifications to leave out, comma-separated. */
    /** Called at the end for each simplification that did something, with how often. */
    void (*report)(void *user, const graft_simplification *simplification, size_t count);
    void *user;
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

#ifdef __cplusplus
}
#endif
#endif
