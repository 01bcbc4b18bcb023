#include "analysis/interface.h"

static bool expose(const graft_graph *graph, graft_interface *interface, graft_exposed exposed, uint8_t mark,
                   graft_arena *storage) {
    interface->marks[graft_node_at(graph, exposed.port.node.raw)->position] |= mark;
    return GRAFT_PUSH(storage, mark == GRAFT_FED ? &interface->feeds : &interface->fetches, exposed);
}

static graft_status expose_signature(const graft_graph *graph, const graft_signature *signature,
                                     graft_arena *storage, graft_interface *interface, graft_error *err) {
    graft_exposed exposed = {
        .signature = signature->separate || !signature->output_count ? 0 : ++interface->signature_count};
    for (size_t i = 0; i < signature->input_count + signature->output_count; i++) {
        bool is_output = i >= signature->input_count;
        GRAFT_TRY(graft_resolve_declared(
            graph, is_output ? signature->outputs[i - signature->input_count] : signature->inputs[i],
            is_output, &exposed.port, err));
        GRAFT_NEED(expose(graph, interface, exposed, is_output ? GRAFT_FETCHED : GRAFT_FED, storage));
    }
    return GRAFT_OK;
}

graft_status graft_interface_of(const graft_graph *graph, uint32_t region, graft_arena *storage,
                                graft_interface *interface, graft_error *err) {
    *interface = (graft_interface){.mark_count = graft_region_at(graph, region)->order.count};
    GRAFT_NEED(GRAFT_ZEROED(storage, interface->marks, interface->mark_count));
    if (region != GRAFT_MAIN)
        return GRAFT_OK;
    for (const graft_declaration *declared = graph->declared; declared; declared = declared->earlier)
        GRAFT_TRY(expose_signature(graph, &declared->signature, storage, interface, err));
    if (interface->signature_count || graft_edge_count(graft_rim_of(graph, region, GRAFT_AT_RESULTS)))
        return GRAFT_OK;
    /* By id, which is the order of memory; there is only one main region to pay for the whole table. */
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (node->region == GRAFT_MAIN && !(node->traits & GRAFT_TRAIT_IMPLICIT) &&
            !graft_node_is_used(graph, id))
            GRAFT_NEED(expose(graph, interface, (graft_exposed){graft_port_at(id, GRAFT_WHOLE_NODE)},
                              GRAFT_FETCHED, storage));
    }
    return GRAFT_OK;
}
