/* What the library works out from a tensor's type and shape. */
#ifndef GRAFT_GRAPH_TYPES_H
#define GRAFT_GRAPH_TYPES_H

#include "graft/attr.h"

/* The bytes of all of a tensor's elements, packed. It is 0 for a type with no fixed size, and UINT64_MAX if
 * the shape is unknown or too large. */
uint64_t graft_dense_bytes(const graft_tensor *tensor);

#endif
