#include "passes/utils/rewiring.h"

uint32_t graft_traits_of_readers(const graft_graph *graph, uint32_t first_edge) {
    uint32_t traits = 0;
    GRAFT_EACH_EDGE_FROM (edge, graph, first_edge)
        traits |= graft_ordering_traits(graft_node_at(graph, graph->edges.items[edge].to));
    return traits;
}

bool graft_fans_out_loop_switch(const graft_graph *graph, graft_port port, uint32_t source) {
    graft_node_id from = graft_node_id_of(source);
    uint32_t readers = 0;
    if (graft_node_traits(graph, from) & GRAFT_TRAIT_SWITCH &&
        graft_node_traits(graph, graft_node_input(graph, from, 1).node) & GRAFT_TRAIT_LOOP_CONDITION &&
        port.index < graft_node_at(graph, port.node.raw)->port_count)
        GRAFT_EACH_READER (edge, graph, port)
            readers++;
    return readers > 1;
}

bool graft_hides_switch(const graft_graph *graph, graft_port port, uint32_t source) {
    if (graft_node_at(graph, source)->traits & GRAFT_TRAIT_SWITCH &&
        port.index < graft_node_at(graph, port.node.raw)->port_count)
        GRAFT_EACH_READER (edge, graph, port)
            if (!(graft_node_at(graph, graph->edges.items[edge].to)->traits & GRAFT_FLOW_TRAITS))
                return true;
    return graft_fans_out_loop_switch(graph, port, source);
}

bool graft_hand_over_waiters(graft_graph *graph, uint32_t node, uint32_t replacement, graft_arena *scratch,
                             graft_u32_vec *untidy) {
    GRAFT_EACH_WAITER (edge, graph, node) {
        uint32_t waiter = graph->edges.items[edge].to;
        if (!graft_write_edge(graph, edge, replacement, replacement ? GRAFT_CONTROL_BIT : 0) ||
            ((!replacement || graft_node_at(graph, waiter)->control_count > 1) &&
             !GRAFT_PUSH(scratch, untidy, waiter)))
            return false;
    }
    return true;
}
