/** Weights as dense bytes, wherever and however the model stores them. See docs/weights.md. */
#ifndef GRAFT_WEIGHTS_H
#define GRAFT_WEIGHTS_H

#include "graft/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/** It lasts as long as both the graph and the storage that it was read into. */
typedef struct graft_weight {
    graft_type type;
    graft_shape shape;
    /** Every element, little-endian, in row-major order and not aligned. Elements of less than a byte are
     *  packed, lowest bits first. Where a file has them so, this is a span of that file. */
    graft_string data;
    graft_port source; /**< The constant or the variable. Ports that read one weight have the same. */
    bool is_variable;  /**< It is the value in the checkpoint, which a run of the model could change. */
} graft_weight;

/** Remembers where searches for weights have led, and follows the graph's edits. A graph has one of its own,
 *  which serves one thread at a time. Threads that read many weights at once are faster with one each. */
typedef struct graft_weight_cache graft_weight_cache;

/** Borrows the graph. */
GRAFT_API graft_status graft_weight_cache_create(const graft_graph *graph, graft_weight_cache **out_cache,
                                                 graft_error *err);
/** Accepts NULL. */
GRAFT_API void graft_weight_cache_destroy(graft_weight_cache *cache);

typedef struct graft_weight_options {
    size_t struct_size;
    bool without_data;         /**< Leaves `data` empty, for a caller that only asks what the weight is. */
    graft_weight_cache *cache; /**< NULL: the graph's own. */
} graft_weight_options;
#define GRAFT_WEIGHT_OPTIONS_INIT                                                                            \
    { sizeof(graft_weight_options) }

/** The value that a port has in every run. It is followed through identities, captures and calls, and a
 *  function's argument has one if all callers pass the same. `options` may be NULL.
 *
 *  A value that is computed at run time, or that callers can feed, is GRAFT_ERR_NOT_FOUND. One that has no
 *  dense form, such as strings, is GRAFT_ERR_UNSUPPORTED. The message says which. */
GRAFT_API graft_status graft_port_weight(const graft_graph *graph, graft_port port,
                                         const graft_weight_options *options, graft_arena *storage,
                                         graft_weight *out_weight, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
