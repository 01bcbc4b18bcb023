/* A rewrite that does without an input still waits for it, to stay in its branch and after effects. Shape
 * arithmetic that is only waited for can go: its waiters wait for its inputs instead. */
#include "graph/edit.h"
#include "passes/simplify/fold.h"
#include "passes/utils/rewiring.h"

/* So that the control edges cannot multiply. */
enum { MOST_WAITERS = 16, MOST_EDGES = 16 };

static bool is_awaited_size(const graft_folder *f, uint32_t id) {
    const uint32_t stays = GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS | GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY |
                           GRAFT_TRAIT_INPUT | GRAFT_TRAIT_MARKED | GRAFT_TRAIT_FENCE;
    const graft_graph *graph = f->graph;
    const graft_node *node = graft_node_at(graph, id);
    if (!node->region || !node->first_waiter || graft_is_rim(node) || node->traits & stays ||
        !node->port_count || graft_edge_count(node) > MOST_EDGES || graft_is_visible(f, node) ||
        graft_traits_of_readers(graph, node->first_waiter) & (GRAFT_FLOW_TRAITS | GRAFT_CALL_LIKE))
        return false;
    for (graft_port port = graft_port_at(id, 0); port.index < node->port_count; port.index++)
        if (graft_port_record_of(graph, port)->first_reader ||
            (graft_fact_of(f->shapes, port)->form != GRAFT_EXPRS && !(node->traits & GRAFT_TRAIT_CONSTANT)))
            return false;
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
        uint32_t from = graft_edges_of(graph, node)[slot].from;
        if (graft_follows_effect(f, from) &&
            (graft_ordering_traits(graft_node_at(graph, from)) & (GRAFT_TRAIT_SWITCH | GRAFT_CALL_LIKE) ||
             (from < f->node_count && f->shapes->marks.items[from] & GRAFT_SHAPE_FED)))
            return false;
    }
    return true;
}

static bool bypass(graft_folder *f, uint32_t id) {
    graft_graph *graph = f->graph;
    uint32_t waiters[MOST_WAITERS], count = 0;
    GRAFT_EACH_WAITER (edge, graph, id) {
        uint32_t waiter = graph->edges.items[edge].to;
        if (count == MOST_WAITERS || graft_is_rim(graft_node_at(graph, waiter)))
            return true;
        waiters[count++] = waiter;
    }
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t slot = 0; slot < graft_edge_count(graft_node_at(graph, id)); slot++) {
            uint32_t from = graft_edges_of(graph, graft_node_at(graph, id))[slot].from;
            if (graft_follows_effect(f, from) &&
                !graft_wait_for(graph, waiters[i], graft_control_source(from)))
                return false;
        }
    }
    GRAFT_EACH_WAITER (edge, graph, id)
        if (!graft_write_edge(graph, edge, 0, 0))
            return false;
    if (!graft_erase_node(graph, id))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!graft_tidy_controls(graph, waiters[i]))
            return false;
    return true;
}

graft_status graft_bypass_awaited_sizes(graft_folder *f, graft_error *err) {
    for (uint32_t i = f->order.count; i--;)
        GRAFT_NEED(!is_awaited_size(f, f->order.items[i]) || bypass(f, f->order.items[i]));
    return GRAFT_OK;
}
