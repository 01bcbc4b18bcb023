/* The inputs and outputs that callers declare. They are kept as names, and resolved when needed. */
#ifndef GRAFT_GRAPH_DECLARED_H
#define GRAFT_GRAPH_DECLARED_H

#include "graph/graph.h"

/* As a port's index: all of the node's outputs, or its effect if it has none. */
#define GRAFT_WHOLE_NODE UINT32_MAX

graft_status graft_resolve_declared(const graft_graph *graph, graft_string name, bool is_output,
                                    graft_port *port, graft_error *err);
bool graft_is_declared_input(const graft_graph *graph, graft_port port);
/* Fails if a declared name no longer resolves. */
graft_status graft_check_declared(const graft_graph *graph, graft_error *err);

#endif
