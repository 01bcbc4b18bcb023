/* The names of ops, as users write them. */
#ifndef GRAFT_GRAPH_OP_NAMES_H
#define GRAFT_GRAPH_OP_NAMES_H

#include "graph/graph.h"

/* The graph's symbol for an op in any spelling that its dialect knows; 0 if no node has it. */
uint32_t graft_find_op(const graft_graph *graph, graft_string spelling);

#endif
