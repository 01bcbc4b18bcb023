#include "graph/graph.h"

void graft_graph_set_cancel(graft_graph *graph, graft_cancel cancel) {
    graph->cancel = cancel;
}
