/** Listing all that is wrong with a graph. graft_graph_verify stops at the first fault. */
#ifndef GRAFT_VERIFY_H
#define GRAFT_VERIFY_H

#include "graft/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum graft_fault_kind {
    GRAFT_FAULT_STRUCTURE = 1,    /**< A cycle, or a bad edge, port or name. */
    GRAFT_FAULT_MISSING_PRODUCER, /**< An input comes from a node that an incomplete model lacks. */
    GRAFT_FAULT_OP,        /**< A node's attributes or ports are not what its op or function requires. */
    GRAFT_FAULT_MODEL,     /**< The file around the graph names something that the graph lacks. */
    GRAFT_FAULT_NAME,      /**< The runtime does not allow a node's name. */
    GRAFT_FAULT_REFERENCE, /**< An attribute names a node or a function that is not there. */
    GRAFT_FAULT_UNKNOWN_OP /**< It may be a custom op. */
} graft_fault_kind;

typedef struct graft_fault_sink {
    /** `fault` is valid during the call. Returning false ends the search with the fault as its failure. */
    bool (*report)(void *user, graft_fault_kind kind, const graft_error *fault);
    void *user;
    bool structure_only; /**< Seek only the first two kinds, as graft_graph_verify does. */
} graft_fault_sink;

/** Reports each fault, region by region in stored order, with at most one cycle for each region. Faults that
 *  the sink accepts are no failure. */
GRAFT_API graft_status graft_graph_find_faults(const graft_graph *graph, graft_fault_sink sink,
                                               graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
