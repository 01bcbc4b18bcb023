/** The layout pass, for back ends whose ops keep tensors in a layout of their own and describe it in a
 *  metadata tensor beside each. A table says which ops have such a twin. See docs/layout.md. */
#ifndef GRAFT_LAYOUT_H
#define GRAFT_LAYOUT_H

#include "graft/rewrite.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A parsed table. It belongs to no graph and never changes. */
typedef struct graft_layout graft_layout;

/** graft_graph_preset gives the text of the built-in tables. Errors start with "line:column". `options` may
 *  be NULL. */
GRAFT_API graft_status graft_layout_parse(graft_string text, const graft_rules_options *options,
                                          graft_layout **out_layout, graft_error *err);
/** Accepts NULL. */
GRAFT_API void graft_layout_destroy(graft_layout *layout);

typedef struct graft_layout_counts {
    size_t merges, twins, dummies, rewired, dropped_dummies, conversions;
    size_t skipped_functions; /**< The table has an op without a definition, which they cannot hold. */
} graft_layout_counts;

typedef struct graft_layout_options {
    size_t struct_size;
    bool skip_conversion;        /**< Leaves readers and callers with tensors in the back end's layout. */
    graft_layout_counts *counts; /**< If set, gets what was done. */
    bool split_quantized;        /**< A merge or a twin may replace part of a quantized unit. */
} graft_layout_options;
#define GRAFT_LAYOUT_OPTIONS_INIT                                                                            \
    { sizeof(graft_layout_options) }

/** Merges, rewrites nodes to their twins, fixes metadata edges and converts. `options` may be NULL. */
GRAFT_API graft_status graft_layout_apply(graft_graph *graph, const graft_layout *layout,
                                          const graft_layout_options *options, graft_error *err);

/** Where a node reads data from a twin but its metadata from a constant, rewires the metadata to the twin's
 *  matching output. Drops the dummies that nothing reads. `options` may be NULL. */
GRAFT_API graft_status graft_layout_fix_metadata(graft_graph *graph, const graft_layout *layout,
                                                 const graft_layout_options *options, graft_error *err);

/** Fails with GRAFT_ERR_INVALID at the first data edge and metadata edge that do not pair up. */
GRAFT_API graft_status graft_layout_verify(const graft_graph *graph, const graft_layout *layout,
                                           graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
