/* How a graph's runtime behaves, as its dialect's flags state it. Code asks through these predicates alone,
 * so a search for one finds all that the behaviour affects. */
#ifndef GRAFT_GRAPH_DIALECT_FLAGS_H
#define GRAFT_GRAPH_DIALECT_FLAGS_H

#include "graph/graph.h"

/* TensorFlow feeds and fetches "node:index", so node names are part of the interface. ONNX names values. */
static inline bool graft_names_nodes(const graft_graph *graph) {
    return graph->dialect.flags & GRAFT_DIALECT_NAMES_NODES;
}

/* A TensorFlow session runs only what the fetches need. ONNX Runtime runs the whole graph. */
static inline bool graft_runs_on_demand(const graft_graph *graph) {
    return graph->dialect.flags & GRAFT_DIALECT_ON_DEMAND;
}

/* For a host runtime that runs stateful nodes in stored order. TensorFlow orders them by control edges. */
static inline bool graft_orders_effects(const graft_graph *graph) {
    return graph->dialect.flags & GRAFT_DIALECT_EFFECTS_IN_ORDER;
}

/* A TensorFlow call lists the type of each port. An ONNX function is untyped. */
static inline bool graft_calls_need_types(const graft_graph *graph) {
    return graph->dialect.flags & GRAFT_DIALECT_TYPED_CALLS;
}

/* TensorFlow drops a control edge that runs beside a data edge, and only then inlines calls. The edge is then
 * no longer implied if one of its ends was a call. */
static inline bool graft_drops_parallel_control(const graft_graph *graph) {
    return graph->dialect.flags & GRAFT_DIALECT_DROPS_PARALLEL_CONTROL;
}

/* TensorFlow has no way to write an omitted input. ONNX writes an empty name. */
static inline bool graft_forbids_empty_inputs(const graft_graph *graph) {
    return graph->dialect.flags & GRAFT_DIALECT_NO_EMPTY_INPUTS;
}

#endif
