/* Keeping quantized units whole. A runtime turns an op, the dequantize nodes before it and the quantize nodes
 * after it into one integer kernel. It knows them by their ops, so a rewrite takes all of a unit or none. */
#include "passes/rewrite/steps.h"

/* Runtimes drop identities before they look for units. */
enum { MOST_IDENTITIES = 8 };

static uint32_t traits_of(const graft_graph *graph, uint32_t id) {
    return graft_node_at(graph, id)->traits;
}

static uint32_t producer_of(const graft_graph *graph, uint32_t id, uint32_t slot) {
    const graft_node *node = graft_node_at(graph, id);
    for (unsigned hops = 0; hops <= MOST_IDENTITIES && slot < node->input_count; hops++) {
        const graft_edge *edge = &graft_edges_of(graph, node)[slot];
        node = graft_node_at(graph, edge->from);
        slot = edge->port;
        if (!(node->traits & GRAFT_TRAIT_IDENTITY))
            return edge->from;
    }
    return 0;
}

static bool can_be_quantized(const graft_graph *graph, uint32_t id) {
    return id && !graft_is_rim(graft_node_at(graph, id)) &&
           !(traits_of(graph, id) & (GRAFT_FLOW_TRAITS | GRAFT_TRAIT_MARKED | GRAFT_TRAIT_DEQUANTIZE));
}

static bool is_quantized_op(const graft_graph *graph, uint32_t id) {
    for (uint32_t slot = 0; can_be_quantized(graph, id) && slot < graft_node_at(graph, id)->input_count;
         slot++)
        if (traits_of(graph, producer_of(graph, id, slot)) & GRAFT_TRAIT_DEQUANTIZE)
            return true;
    return false;
}

/* Whether it is a quantized op, or an activation after one, which a runtime folds into the quantize node. */
static bool ends_unit(const graft_graph *graph, uint32_t id) {
    uint32_t before = producer_of(graph, id, 0);
    return is_quantized_op(graph, id) ||
           (can_be_quantized(graph, id) && !(traits_of(graph, before) & GRAFT_TRAIT_QUANTIZE) &&
            is_quantized_op(graph, before));
}

static bool are_bound(const graft_graph *graph, uint32_t producer, uint32_t reader, uint32_t slot) {
    if (traits_of(graph, producer) & GRAFT_TRAIT_DEQUANTIZE)
        return can_be_quantized(graph, reader);
    return traits_of(graph, reader) & GRAFT_TRAIT_QUANTIZE && slot == 0 && ends_unit(graph, producer);
}

/* A node of the same unit that the rewrite leaves; 0 if there is none. */
static uint32_t partner_left(const graft_match *match, uint32_t id) {
    const graft_graph *graph = match->graph;
    const graft_node *node = graft_node_at(graph, id);
    for (uint32_t slot = 0; slot < node->input_count; slot++) {
        uint32_t producer = producer_of(graph, id, slot);
        if (!graft_is_gone(match, producer) && are_bound(graph, producer, id, slot))
            return producer;
    }
    for (uint32_t index = 0; index < node->port_count; index++)
        for (graft_reader reader = graft_first_reader(graph, graft_port_at(id, index)); reader.node.raw;
             reader = graft_next_reader(graph, reader))
            if (!graft_is_gone(match, reader.node.raw) && are_bound(graph, id, reader.node.raw, reader.slot))
                return reader.node.raw;
    return 0;
}

graft_status graft_check_quantized(graft_match *match, uint32_t id) {
    const graft_rewriter *rewriter = match->rewriter;
    uint32_t partner = rewriter->region_traits & GRAFT_TRAIT_DEQUANTIZE && !rewriter->splits_quantized
                           ? partner_left(match, id)
                           : 0;
    return partner ? graft_decline(match, id, "is in a quantized unit with \"%.*s\", which the rule leaves",
                                   GRAFT_FMT(graft_node_label(match->graph, graft_node_id_of(partner))))
                   : GRAFT_OK;
}
