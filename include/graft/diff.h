/** Comparing graphs. */
#ifndef GRAFT_DIFF_H
#define GRAFT_DIFF_H

#include "graft/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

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
