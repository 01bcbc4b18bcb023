/* Which tensors are constant, and how large they are. */
#ifndef GRAFT_ANALYSIS_CONSTANTS_H
#define GRAFT_ANALYSIS_CONSTANTS_H

#include "graph/graph.h"

typedef enum graft_origin { GRAFT_COMPUTED, GRAFT_CONSTANT, GRAFT_VARIABLE, GRAFT_FEEDABLE } graft_origin;

/* Follows `port` back through captures and the nodes with a trait in `through`, to what gives its value. */
graft_origin graft_origin_of(const graft_graph *graph, graft_port *port, uint32_t through);

/* Completes "it is ...". */
const char *graft_origin_text(graft_origin origin);

/* The bytes of a CONSTANT node's value; UINT64_MAX if it cannot be read. False when out of memory. */
bool graft_constant_bytes(const graft_graph *graph, uint32_t node, uint64_t *bytes);

#endif
