/* Conditions form a tree: each is its parent, a predicate and the side taken. A merge of both sides gives the
 * parent back. What does not fit that form gets a condition of its own, which never resolves. */
#include "analysis/liveness.h"

#include "graph/walk.h"

typedef struct analysis {
    const graft_graph *graph;
    graft_arena *scratch;
    graft_node_liveness *of;
    graft_tuples conditions;
    bool failed;
} analysis;

static uint32_t condition_of(analysis *a, graft_tuple parts) {
    uint32_t id = graft_tuple_intern(a->scratch, &a->conditions, parts);
    a->failed |= !id;
    return id;
}

static uint32_t own_condition(analysis *a, uint32_t node) {
    return condition_of(a, (graft_tuple){0, node, UINT32_MAX});
}

static graft_tuple parts_of(const analysis *a, uint32_t condition) {
    return a->conditions.list.items[condition - 1];
}

static uint32_t value_along(const analysis *a, const graft_edge *edge) {
    const graft_node *from = graft_node_at(a->graph, edge->from);
    return edge->port ? from->first_port + edge->port : a->of[from->position].value;
}

static uint32_t condition_along(analysis *a, const graft_edge *edge) {
    const graft_node *from = graft_node_at(a->graph, edge->from);
    graft_node_liveness source = a->of[from->position];
    if (!(from->traits & GRAFT_TRAIT_SWITCH) || edge->port & GRAFT_CONTROL_BIT || source.loops)
        return source.condition;
    if (from->input_count != 2 || from->port_count > 2)
        return own_condition(a, edge->from);
    return condition_of(
        a, (graft_tuple){source.condition, value_along(a, graft_edges_of(a->graph, from) + 1), edge->port});
}

static uint32_t both(analysis *a, uint32_t node, uint32_t left, uint32_t right) {
    uint32_t inner = GRAFT_MAX(left, right), outer = GRAFT_MIN(left, right), ancestor = inner;
    while (outer && ancestor > outer)
        ancestor = parts_of(a, ancestor).a;
    return !outer || ancestor == outer ? inner : own_condition(a, node);
}

static uint32_t either(analysis *a, uint32_t node, uint32_t left, uint32_t right) {
    if (!left || !right || left == right)
        return GRAFT_MIN(left, right);
    graft_tuple first = parts_of(a, left), second = parts_of(a, right);
    bool opposite = first.a == second.a && first.b == second.b && (first.c ^ second.c) == 1;
    return opposite ? first.a : own_condition(a, node);
}

static void visit(analysis *a, uint32_t id) {
    const graft_node *node = graft_node_at(a->graph, id);
    const graft_edge *edges = graft_edges_of(a->graph, node);
    graft_node_liveness found = {.value = node->first_port};
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
        found.loops =
            GRAFT_MAX(found.loops, a->of[graft_node_at(a->graph, edges[slot].from)->position].loops);
    /* Within a loop only the condition under which it was entered is followed. */
    bool picks = node->traits & GRAFT_TRAIT_MERGE && !found.loops;
    for (uint32_t slot = 0; slot < (picks ? node->input_count : graft_edge_count(node)); slot++) {
        uint32_t along = condition_along(a, &edges[slot]);
        found.condition = slot ? (picks ? either : both)(a, id, found.condition, along) : along;
    }
    if (node->traits & GRAFT_TRAIT_OWN_LIVENESS)
        found.condition = own_condition(a, id);
    if (node->traits & GRAFT_TRAIT_IDENTITY && node->input_count)
        found.value = value_along(a, edges);
    found.loops += (node->traits & GRAFT_TRAIT_ENTER) != 0;
    found.loops -= node->traits & GRAFT_TRAIT_EXIT && found.loops;
    a->of[node->position] = found;
}

graft_status graft_liveness_of(const graft_graph *graph, uint32_t region, graft_arena *storage,
                               graft_liveness *liveness, graft_error *err) {
    uint32_t traits = 0, count = graft_region_at(graph, region)->order.count;
    *liveness = (graft_liveness){0};
    GRAFT_EACH_NODE (node, graph, region)
        traits |= graft_node_at(graph, node)->traits;
    if (!(traits & GRAFT_FLOW_TRAITS))
        return GRAFT_OK;
    analysis a = {graph, storage};
    graft_u32_vec order;
    GRAFT_TRY(graft_quick_order(graph, region, storage, &order, err));
    GRAFT_NEED(GRAFT_ZEROED(storage, a.of, count));
    for (uint32_t i = 0; i < order.count; i++)
        visit(&a, order.items[i]);
    GRAFT_NEED(!a.failed);
    *liveness = (graft_liveness){a.of, count};
    return GRAFT_OK;
}
