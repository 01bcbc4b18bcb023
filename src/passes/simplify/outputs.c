#include "passes/simplify/outputs.h"

#include "analysis/calls.h"
#include "analysis/interface.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "graph/walk.h"

/* Whether the value may take another name: it is a node's, and nobody outside knows it by its own. */
static bool may_rename(const graft_graph *graph, const graft_interface *interface, graft_port port) {
    const graft_node *node = graft_node_at(graph, port.node.raw);
    return port.node.raw && !graft_is_rim(node) &&
           !(node->traits & (GRAFT_TRAIT_HELD | GRAFT_TRAIT_IMPLICIT)) && !graft_is_annotated(node) &&
           !graft_reaches_rim(graph, graft_port_record_of(graph, port)->first_reader) &&
           !(node->region == GRAFT_MAIN && graft_marks_of(interface, node));
}

static bool is_plain_result(const graft_graph *graph, uint32_t id) {
    const uint32_t telling = GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_FENCE | GRAFT_TRAIT_MARKED | GRAFT_TRAIT_HELD;
    const graft_node *node = graft_node_at(graph, id);
    return (node->traits & telling) == GRAFT_TRAIT_IDENTITY && graft_edge_count(node) == 1 &&
           node->port_count == 1 && !node->first_waiter && !graft_is_annotated(node) &&
           graft_is_result(graph, id);
}

static graft_status hand_name_back(graft_graph *graph, uint32_t identity, graft_port input,
                                   graft_error *err) {
    graft_port output = graft_port_at(identity, 0);
    const graft_port_info info = *graft_info_of(graph, output);
    GRAFT_NEED(graft_move_readers(graph, output, input) && graft_erase_node(graph, identity));
    GRAFT_TRY(graft_port_rename(graph, input, info.name, err));
    GRAFT_NEED(graft_label_port(graph, input, info.name, info.source));
    return GRAFT_OK;
}

graft_status graft_remove_output_identities(graft_graph *graph, graft_arena *scratch, size_t *count,
                                            graft_error *err) {
    graft_interface interface;
    graft_call_graph calls;
    const bool *in_segment = NULL;
    for (uint32_t id = 1; !graft_names_nodes(graph) && id < graph->nodes.count; id++) {
        uint32_t region = graft_node_at(graph, id)->region;
        if (!region || !is_plain_result(graph, id) ||
            graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN)
            continue;
        if (!in_segment) {
            GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, scratch, &interface, err));
            GRAFT_TRY(graft_call_graph_of(graph, scratch, &calls, err));
            GRAFT_NEED(in_segment = graft_find_segment_regions(graph, &calls, scratch));
        }
        graft_port input = graft_node_input(graph, graft_node_id_of(id), 0);
        if (in_segment[region] || !may_rename(graph, &interface, input) ||
            (region == GRAFT_MAIN && graft_marks_of(&interface, graft_node_at(graph, id)) & GRAFT_FED))
            continue;
        GRAFT_TRY(hand_name_back(graph, id, input, err));
        ++*count;
    }
    return GRAFT_OK;
}
