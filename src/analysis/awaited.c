#include "analysis/awaited.h"

#include "analysis/calls.h"

/* What lies upstream of a node. */
enum { AN_EFFECT = 1, A_MISSING_INPUT = 2 };

typedef struct flood {
    graft_live_nodes *live;
    uint8_t *upstream; /* By node id. */
    graft_u32_vec pending;
} flood;

static bool reach(flood *f, uint32_t node, unsigned found) {
    if (!(found & ~f->upstream[node]))
        return true;
    f->upstream[node] |= (uint8_t)found;
    return GRAFT_PUSH(f->live->scratch, &f->pending, node);
}

static bool pass_on(flood *f, uint32_t id) {
    const graft_graph *graph = f->live->graph;
    bool allocated = true;
    for (graft_port port = graft_port_at(id, 0); port.index < graft_node_at(graph, id)->port_count;
         port.index++)
        if (!graft_is_cut(f->live, port))
            GRAFT_EACH_READER (edge, graph, port)
                allocated &= reach(f, graph->edges.items[edge].to, f->upstream[id]);
    GRAFT_EACH_WAITER (edge, graph, id)
        allocated &= reach(f, graph->edges.items[edge].to, f->upstream[id]);
    return allocated;
}

static bool is_awaited_cut(const graft_live_nodes *live, uint32_t id) {
    const graft_node *node = graft_node_at(live->graph, id);
    return live->marks[id] & GRAFT_HAS_CUT && node->first_waiter && !(node->traits & GRAFT_TRAIT_INPUT);
}

graft_status graft_keep_awaited_effects(graft_live_nodes *live, const graft_interface *interface,
                                        graft_error *err) {
    const graft_graph *graph = live->graph;
    bool any = false;
    for (uint32_t i = 0; i < interface->feeds.count; i++)
        any |= is_awaited_cut(live, interface->feeds.items[i].port.node.raw);
    if (!any)
        return GRAFT_OK;
    graft_call_graph calls;
    flood f = {live};
    GRAFT_TRY(graft_call_graph_of(graph, live->scratch, &calls, err));
    GRAFT_NEED(GRAFT_ZEROED(live->scratch, f.upstream, graph->nodes.count));
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN) {
        const graft_node *node = graft_node_at(graph, id);
        bool is_missing = graft_is_required_input(node) && !(graft_marks_of(interface, node) & GRAFT_FED);
        GRAFT_NEED(reach(&f, id,
                         is_missing                                                   ? A_MISSING_INPUT
                         : graft_deep_traits(graph, &calls, id) & GRAFT_EFFECT_TRAITS ? AN_EFFECT
                                                                                      : 0));
    }
    while (f.pending.count)
        GRAFT_NEED(pass_on(&f, f.pending.items[--f.pending.count]));
    for (uint32_t i = 0; i < interface->feeds.count; i++) {
        uint32_t id = interface->feeds.items[i].port.node.raw;
        if (is_awaited_cut(live, id) && f.upstream[id] == AN_EFFECT)
            live->marks[id] |= GRAFT_STILL_AWAITED;
    }
    return GRAFT_OK;
}
