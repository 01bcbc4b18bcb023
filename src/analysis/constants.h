/* Which tensors are constant, and how large they are. */
#ifndef GRAFT_ANALYSIS_CONSTANTS_H
#define GRAFT_ANALYSIS_CONSTANTS_H

#include "analysis/calls.h"
#include "analysis/interface.h"

typedef enum graft_origin { GRAFT_RUN_TIME, GRAFT_CONSTANT, GRAFT_VARIABLE, GRAFT_FEEDABLE } graft_origin;

/* Follows `port` back through captures and the nodes with a trait in `through`, to what gives its value. */
graft_origin graft_origin_of(const graft_graph *graph, graft_port *port, uint32_t through);

/* The CONSTANT node that a rewrite may take for the value of `port`, or 0. Rules ask at every node, so this
 * looks through only a few identities. */
uint32_t graft_constant_behind(const graft_graph *graph, graft_port port);

/* One step of constant propagation, for a walk in topological order: whether the node gives the same in every
 * run. `reads_constants`: it has inputs, all of them constant data. `marks` are those of its interface. */
static inline bool graft_computes_constant(const graft_graph *graph, const graft_call_graph *calls,
                                           uint32_t id, bool reads_constants, unsigned marks) {
    const graft_node *node = graft_node_at(graph, id);
    if (marks & GRAFT_FED)
        return false;
    if (node->traits & GRAFT_TRAIT_CONSTANT)
        return !graft_edge_count(node);
    /* An output is not counted: it has to be computed where it is, like any other work. */
    uint32_t varying =
        GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS | GRAFT_TRAIT_RANDOM | GRAFT_TRAIT_INPUT | GRAFT_TRAIT_MARKED;
    return reads_constants && !marks && !(graft_deep_traits(graph, calls, id) & varying) &&
           !graft_is_result(graph, id);
}

/* Completes "it is ...". */
const char *graft_origin_text(graft_origin origin);

/* For analyses that can do without the value of a CONSTANT node. It fails only if they have to stop. */
graft_status graft_try_constant(const graft_graph *graph, uint32_t node, graft_arena *storage,
                                graft_tensor *tensor, bool *is_known, graft_error *err);

/* The bytes of a CONSTANT node's value; UINT64_MAX if it cannot be read. */
graft_status graft_constant_bytes(const graft_graph *graph, uint32_t node, uint64_t *bytes, graft_error *err);

#endif
