/* An export guards its reads of variables with stateful calls and control edges, and keeps its gradients. A
 * frozen graph needs none of that, and each would leave extra nodes or a call behind when inlining. */
#include "formats/tensorflow/freeze/freeze.h"
#include "graph/walk.h"

#define UNSAFE_TRAITS (GRAFT_EFFECT_TRAITS | GRAFT_TRAIT_RANDOM)

static bool is_editable(const graft_graph *graph, uint32_t region) {
    return region && !(graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN);
}

/* NULL unless the node is stateful only on account of the functions that it runs. */
static const char *stateless_twin(const graft_graph *graph, const graft_node *node) {
    static const char twins[][2][24] = {{"StatefulPartitionedCall", "PartitionedCall"},
                                        {"While", "StatelessWhile"},
                                        {"If", "StatelessIf"},
                                        {"Case", "StatelessCase"}};
    for (size_t i = 0; node->traits & GRAFT_TRAIT_CALL && i < GRAFT_COUNT(twins); i++)
        if (graft_string_is(graft_op_of(graph, node), twins[i][0]) && is_editable(graph, node->region))
            return twins[i][1];
    return NULL;
}

/* Sets the call graph's `effects` to what they are afterwards. */
static graft_status make_stateless(graft_freezer *f, graft_call_graph *calls, graft_error *err) {
    graft_graph *graph = f->graph;
    GRAFT_EACH_REGION (region, graph) {
        calls->effects[region] =
            graft_region_at(graph, region)->state & GRAFT_REGION_OPAQUE ? GRAFT_TRAIT_UNKNOWN : 0;
        GRAFT_EACH_NODE (id, graph, region)
            if (!stateless_twin(graph, graft_node_at(graph, id)))
                calls->effects[region] |= graft_node_at(graph, id)->traits & UNSAFE_TRAITS;
    }
    GRAFT_NEED(graft_spread_to_callers(graph, calls, calls->effects, f->scratch));
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const char *twin = stateless_twin(graph, graft_node_at(graph, id));
        if (twin && !graft_bits_of_callees(calls, id, calls->effects))
            GRAFT_TRY(graft_node_set_op(graph, graft_node_id_of(id), graft_str(twin), err));
    }
    return GRAFT_OK;
}

/* Waiting for a node matters if it, or anything before it, has an effect or decides what runs. */
static graft_status drop_waits(graft_freezer *f, const graft_call_graph *calls, uint32_t region,
                               bool *matters, graft_error *err) {
    graft_graph *graph = f->graph;
    graft_u32_vec order;
    GRAFT_TRY(graft_quick_order(graph, region, f->scratch, &order, err));
    for (uint32_t i = 0; i < order.count; i++) {
        uint32_t id = order.items[i];
        const graft_node node = *graft_node_at(graph, id);
        bool has_gaps = false;
        matters[id] = graft_deep_traits(graph, calls, id) & (UNSAFE_TRAITS | GRAFT_FLOW_TRAITS);
        for (uint32_t slot = 0; slot < graft_edge_count(&node); slot++) {
            uint32_t from = graph->edges.items[node.first_edge + slot].from;
            const graft_node *source = graft_node_at(graph, from);
            bool is_guard = source->traits & GRAFT_TRAIT_NO_OP ? !source->control_count
                                                               : from < f->node_count && f->had_handle[from];
            matters[id] |= matters[from];
            if (slot >= node.input_count && is_guard && !matters[from] && !graft_is_rim(source)) {
                GRAFT_NEED(graft_write_edge(graph, node.first_edge + slot, 0, GRAFT_CONTROL_BIT));
                has_gaps = true;
            }
        }
        GRAFT_NEED(!has_gaps || graft_tidy_controls(graph, id));
    }
    return GRAFT_OK;
}

/* A node's own gradient ties it to its function. One in the main region does no harm, unless on a call. */
static graft_status drop_gradient(graft_graph *graph, uint32_t id, graft_error *err) {
    const graft_node *node = graft_node_at(graph, id);
    if (!is_editable(graph, node->region) ||
        (node->region == GRAFT_MAIN && !(node->traits & GRAFT_TRAIT_CALL)))
        return GRAFT_OK;
    uint32_t for_gradients = node->traits & (graft_is_rim(node) ? GRAFT_ANNOTATED : GRAFT_TRAIT_HELD);
    if (for_gradients) {
        GRAFT_NEED(graft_write_node(graph, id, 0));
        graft_node_at(graph, id)->traits &= ~for_gradients;
    }
    return graft_is_annotated(graft_node_at(graph, id))
               ? graft_node_remove_attr(graph, graft_node_id_of(id), GRAFT_S(GRAFT_TF_GRADIENT), err)
               : GRAFT_OK;
}

graft_status graft_loosen_calls(graft_freezer *f, graft_error *err) {
    graft_graph *graph = f->graph;
    graft_call_graph calls;
    bool *matters; /* By node. */
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        GRAFT_TRY(drop_gradient(graph, id, err));
    GRAFT_TRY(graft_call_graph_of(graph, f->scratch, &calls, err));
    GRAFT_TRY(make_stateless(f, &calls, err));
    GRAFT_NEED(GRAFT_ZEROED(f->scratch, matters, graph->nodes.count));
    GRAFT_EACH_REGION (region, graph)
        if (is_editable(graph, region))
            GRAFT_TRY(drop_waits(f, &calls, region, matters, err));
    return GRAFT_OK;
}
