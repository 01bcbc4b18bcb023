/** Replacing calls by their functions. See docs/cleanups.md. */
#ifndef GRAFT_INLINE_H
#define GRAFT_INLINE_H

#include "graft/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Inlining refuses to add more nodes than this. See docs/limits.md. */
enum { GRAFT_MAX_INLINED_NODES = 1 << 24 };

typedef struct graft_inline_options {
    size_t struct_size;
    bool all;           /**< Every call that can safely be expanded, not only those that graft made. */
    bool keep_segments; /**< But not those that graft made. */
    const graft_node_id *calls; /**< If there are any, only those of these that would be expanded anyway. */
    size_t call_count;
} graft_inline_options;
#define GRAFT_INLINE_OPTIONS_INIT                                                                            \
    { sizeof(graft_inline_options) }

/** Replaces calls by their functions' nodes. `options` and `out_count` may be NULL. */
GRAFT_API graft_status graft_inline(graft_graph *graph, const graft_inline_options *options,
                                    size_t *out_count, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
