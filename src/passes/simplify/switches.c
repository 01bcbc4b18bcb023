/* Control flow made of switches and merges, where a predicate is known. The side that is never taken is dead,
 * and so is all that needs it. Dead nodes go unless callers or a live node can see them. Then a merge with
 * one live input, and a switch with no dead readers, only hand a value on. */
#include "analysis/live_nodes.h"
#include "graph/edit.h"
#include "passes/simplify/fold.h"
#include "passes/utils/dead_code.h"
#include "passes/utils/plumbing.h"

typedef struct flow {
    bool is_decided;               /* It is a switch, of which only `live_port` can be live. */
    bool is_dead;                  /* In every run. */
    bool has_fetched_later_output; /* More of it than its first output is referred to. */
    uint32_t live_port;
} flow;

static bool decide(graft_folder *f, uint32_t id, flow *own) {
    const graft_graph *graph = f->graph;
    const graft_node *node = graft_node_at(graph, id);
    if (!(node->traits & GRAFT_TRAIT_SWITCH) || node->input_count != 2 || !node->region ||
        f->shapes->marks.items[id] & GRAFT_SHAPE_FED)
        return false;
    graft_port predicate = graft_node_input(graph, graft_node_id_of(id), 1);
    const graft_fact *fact = graft_fact_of(f->shapes, predicate);
    if (fact->form != GRAFT_BYTES || fact->rank || graft_kind_of_type(fact->type) == GRAFT_FLOAT ||
        !graft_kind_of_type(fact->type) ||
        graft_node_traits(graph, predicate.node) & GRAFT_TRAIT_LOOP_CONDITION)
        return false;
    uint64_t port = (uint64_t)graft_load_scalar(fact->type, fact->bytes, 0).integer;
    *own = (flow){port < node->port_count, .live_port = (uint32_t)port};
    return own->is_decided;
}

static bool is_dead_edge(const flow *flows, const graft_edge *edge) {
    const flow *source = &flows[edge->from];
    return source->is_dead ||
           (source->is_decided && !(edge->port & GRAFT_CONTROL_BIT) && edge->port != source->live_port);
}

static bool is_dead(const graft_folder *f, const flow *flows, uint32_t id) {
    const graft_node *node = graft_node_at(f->graph, id);
    const graft_edge *edges = graft_edges_of(f->graph, node);
    bool merges = node->traits & GRAFT_TRAIT_MERGE;
    uint32_t dead = 0, others = 0;
    /* A node that sends a tensor away sends its deadness too. */
    if (graft_is_rim(node) || node->traits & (GRAFT_TRAIT_OWN_LIVENESS | GRAFT_TRAIT_BLOCKING) ||
        f->shapes->marks.items[id] & GRAFT_SHAPE_FED)
        return false;
    for (uint32_t slot = 0; slot < (merges ? node->input_count : graft_edge_count(node)); slot++) {
        dead += is_dead_edge(flows, &edges[slot]);
        others += !is_dead_edge(flows, &edges[slot]) &&
                  !graft_is_back_edge(graft_node_at(f->graph, edges[slot].from), node);
    }
    return dead && !(merges && others);
}

/* False if a loop whose entry is dead could come alive by its back edge. */
static bool spread_deadness(const graft_folder *f, flow *flows) {
    for (uint32_t i = 0; i < f->order.count; i++)
        flows[f->order.items[i]].is_dead = is_dead(f, flows, f->order.items[i]);
    for (uint32_t i = 0; i < f->order.count; i++) {
        const graft_node *node = graft_node_at(f->graph, f->order.items[i]);
        bool is_dead_merge = node->traits & GRAFT_TRAIT_MERGE && flows[f->order.items[i]].is_dead;
        for (uint32_t slot = 0; is_dead_merge && slot < node->input_count; slot++)
            if (!is_dead_edge(flows, &graft_edges_of(f->graph, node)[slot]))
                return false;
    }
    return true;
}

/* Whether the node's outputs, but for `kept`, can go, and an identity can give that one. */
static bool has_one_output(const graft_folder *f, const flow *flows, uint32_t id, uint32_t kept) {
    const graft_node *node = graft_node_at(f->graph, id);
    for (uint32_t index = 0; index < node->port_count; index++)
        if (index != kept && graft_port_record_of(f->graph, graft_port_at(id, index))->first_reader)
            return false;
    graft_type type = graft_port_type(f->graph, graft_port_at(id, kept));
    return !flows[id].has_fetched_later_output && !flows[id].is_dead && !graft_is_annotated(node) &&
           !(node->traits & (GRAFT_TRAIT_HELD | GRAFT_TRAIT_MARKED)) && !(type & GRAFT_TYPE_REF) &&
           !(f->shapes->marks.items[id] & (GRAFT_SHAPE_FED | GRAFT_SHAPE_STATED));
}

/* A merge runs whether or not the nodes that it waits for are dead, which an identity would not. */
static graft_status resolve_merge(graft_folder *f, const flow *flows, uint32_t id, graft_error *err) {
    const graft_node *node = graft_node_at(f->graph, id);
    const graft_edge *edges = graft_edges_of(f->graph, node), *live = NULL;
    for (const graft_edge *edge = edges; edge < edges + node->input_count; edge++) {
        if (graft_is_back_edge(graft_node_at(f->graph, edge->from), node) ||
            (live && !is_dead_edge(flows, edge)))
            return GRAFT_OK;
        live = is_dead_edge(flows, edge) ? live : edge;
    }
    if (!live || node->control_count || !has_one_output(f, flows, id, 0))
        return GRAFT_OK;
    f->branches++;
    return graft_make_identity(f->graph, id, graft_edge_source(live), f->scratch, err);
}

static graft_status resolve_switch(graft_folder *f, const flow *flows, uint32_t id, graft_error *err) {
    graft_graph *graph = f->graph;
    graft_port predicate = graft_node_input(graph, graft_node_id_of(id), 1);
    if (graft_is_visible(f, graft_node_at(graph, id)) || !has_one_output(f, flows, id, flows[id].live_port) ||
        !graft_can_await(graph, predicate))
        return GRAFT_OK;
    f->branches++;
    GRAFT_NEED(!flows[id].live_port ||
               graft_move_readers(graph, graft_port_at(id, flows[id].live_port), graft_port_at(id, 0)));
    GRAFT_TRY(
        graft_make_identity(graph, id, graft_node_input(graph, graft_node_id_of(id), 0), f->scratch, err));
    GRAFT_NEED(!graft_follows_effect(f, predicate.node.raw) ||
               graft_wait_for(graph, id, graft_control_after(graph, predicate)));
    return GRAFT_OK;
}

static bool erase_dead(graft_folder *f, const flow *flows) {
    graft_live_nodes live;
    size_t erased = 0;
    bool done = graft_live_nodes_init(&live, f->graph, f->scratch) &&
                graft_mark_live(&live, graft_node_in_place(f->graph, f->region, GRAFT_AT_RESULTS));
    GRAFT_EACH_NODE (id, f->graph, f->region)
        if (done && (!flows[id].is_dead || graft_is_visible(f, graft_node_at(f->graph, id))))
            done = graft_mark_live(&live, id);
    return done && graft_erase_dead_nodes(f->graph, &live, f->region, &erased);
}

graft_status graft_resolve_switches(graft_folder *f, graft_error *err) {
    graft_graph *graph = f->graph;
    flow *flows = NULL, own;
    for (uint32_t i = 0; i < f->order.count; i++) {
        if (!decide(f, f->order.items[i], &own))
            continue;
        GRAFT_NEED(flows || GRAFT_ZEROED(f->scratch, flows, graph->nodes.count));
        flows[f->order.items[i]] = own;
    }
    if (!flows || !spread_deadness(f, flows))
        return GRAFT_OK;
    for (uint32_t i = 0; i < f->interface.fetches.count; i++) {
        graft_port port = f->interface.fetches.items[i].port;
        flows[port.node.raw].has_fetched_later_output |= port.index && port.index != GRAFT_WHOLE_NODE;
    }
    for (uint32_t i = 0; i < f->order.count; i++)
        if (graft_node_at(graph, f->order.items[i])->traits & GRAFT_TRAIT_MERGE)
            GRAFT_TRY(resolve_merge(f, flows, f->order.items[i], err));
    GRAFT_NEED(erase_dead(f, flows));
    for (uint32_t i = 0; i < f->order.count; i++)
        if (flows[f->order.items[i]].is_decided && graft_node_at(graph, f->order.items[i])->region)
            GRAFT_TRY(resolve_switch(f, flows, f->order.items[i], err));
    return GRAFT_OK;
}
