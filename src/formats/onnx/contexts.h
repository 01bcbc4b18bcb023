/* EPContext nodes that share what an execution provider compiled. */
#ifndef GRAFT_FORMATS_ONNX_CONTEXTS_H
#define GRAFT_FORMATS_ONNX_CONTEXTS_H

#include "graph/graph.h"

/* graft_codec.list_ties. */
graft_status graft_onnx_list_ties(const graft_graph *graph, graft_arena *storage, graft_ties *ties,
                                  graft_error *err);

#endif
