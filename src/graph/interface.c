#include "graph/interface.h"

#include "base/arguments.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"

static graft_status resolve(const graft_graph *graph, graft_string name, bool is_output, graft_port *port,
                            graft_error *err) {
    uint32_t node = is_output && !graft_lookup_port(graph, GRAFT_MAIN, name).node.raw
                        ? graft_lookup_node(graph, GRAFT_MAIN, name)
                        : 0;
    if (node && !graft_node_at(graph, node)->port_count) {
        *port = graft_port_at(node, GRAFT_WHOLE_NODE);
        return GRAFT_OK;
    }
    /* An op that the dialect does not know may have an output that no node reads. */
    graft_string node_name = name;
    uint32_t index;
    graft_split_index(name, &node_name, &index);
    node = graft_names_nodes(graph) ? graft_lookup_node(graph, GRAFT_MAIN, node_name) : 0;
    graft_status status = graft_find_port(graph, graft_main_region(), name, port, err);
    if (status != GRAFT_OK && graft_node_at(graph, node)->traits & GRAFT_TRAIT_UNKNOWN) {
        *port = graft_port_at(node, GRAFT_WHOLE_NODE);
        return GRAFT_OK;
    }
    if (status != GRAFT_OK)
        graft_error_prepend(err, "declared %s", is_output ? "output" : "input");
    return status;
}

static graft_status keep_names(graft_graph *graph, const graft_string **names, size_t count, bool are_outputs,
                               graft_error *err) {
    graft_string *kept = graft_arena_copy(&graph->arena, *names, count, sizeof *kept);
    GRAFT_NEED(kept);
    for (size_t i = 0; i < count; i++) {
        graft_port port;
        GRAFT_TRY(resolve(graph, kept[i], are_outputs, &port, err));
        /* Where nodes are not what callers name, it is the value's name that lasts. */
        if (!graft_names_nodes(graph) && graft_port_name(graph, port).size)
            kept[i] = graft_port_name(graph, port);
        GRAFT_NEED(graft_string_keep(&graph->arena, &kept[i]));
    }
    *names = kept;
    return GRAFT_OK;
}

static graft_status declare(graft_graph *graph, graft_signature signature, graft_error *err) {
    graft_declaration *declaration;
    GRAFT_NEED(GRAFT_ALLOC(&graph->arena, declaration, 1));
    *declaration = (graft_declaration){graph->declared, signature};
    for (size_t i = 0; i < signature.input_count; i++) {
        graft_string node_name = signature.inputs[i];
        uint32_t unused;
        graft_split_index(node_name, &node_name, &unused);
        GRAFT_NEED(
            graft_symbol_intern(&graph->arena, &declaration->input_names, signature.inputs[i], &unused) &&
            graft_symbol_intern(&graph->arena, &declaration->input_names, node_name, &unused));
    }
    GRAFT_NEED(graft_write_declared(graph, declaration));
    return GRAFT_OK;
}

graft_status graft_graph_declare(graft_graph *graph, const graft_signature *signature, graft_error *err) {
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE(signature);
    graft_signature kept;
    GRAFT_TRY(graft_read_options(&kept, sizeof kept, signature, err));
    GRAFT_REQUIRE_AS(kept.inputs || !kept.input_count, "inputs");
    GRAFT_REQUIRE_AS(kept.outputs || !kept.output_count, "outputs");
    GRAFT_TRY(keep_names(graph, &kept.inputs, kept.input_count, false, err));
    GRAFT_TRY(keep_names(graph, &kept.outputs, kept.output_count, true, err));
    return declare(graph, kept, err);
}

static graft_status undeclare(graft_graph *graph, graft_error *err) {
    const graft_declaration *old = graph->declared;
    GRAFT_NEED(graft_write_declared(graph, NULL));
    for (; old; old = old->earlier) {
        graft_signature signature = old->signature;
        signature.separate = true;
        GRAFT_TRY(declare(graph, signature, err));
    }
    return GRAFT_OK;
}

graft_status graft_graph_undeclare(graft_graph *graph, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, undeclare(graph, err));
}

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
        GRAFT_TRY(resolve(graph,
                          is_output ? signature->outputs[i - signature->input_count] : signature->inputs[i],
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
    if (interface->signature_count ||
        graft_edge_count(graft_node_at(graph, graft_node_in_place(graph, region, GRAFT_AT_RESULTS))))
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
