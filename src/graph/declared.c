#include "graph/declared.h"

#include "base/arguments.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"

graft_status graft_resolve_declared(const graft_graph *graph, graft_string name, bool is_output,
                                    graft_port *port, graft_error *err) {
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
        GRAFT_TRY(graft_resolve_declared(graph, kept[i], are_outputs, &port, err));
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

graft_status graft_check_declared(const graft_graph *graph, graft_error *err) {
    graft_port port;
    for (const graft_declaration *declared = graph->declared; declared; declared = declared->earlier) {
        for (size_t i = 0; i < declared->signature.input_count; i++)
            GRAFT_TRY(graft_resolve_declared(graph, declared->signature.inputs[i], false, &port, err));
        for (size_t i = 0; i < declared->signature.output_count; i++)
            GRAFT_TRY(graft_resolve_declared(graph, declared->signature.outputs[i], true, &port, err));
    }
    return GRAFT_OK;
}

bool graft_is_declared_input(const graft_graph *graph, graft_port port) {
    if (graft_node_at(graph, port.node.raw)->region != GRAFT_MAIN)
        return false;
    for (const graft_declaration *declared = graph->declared; declared; declared = declared->earlier) {
        if (!graft_symbol_find(&declared->input_names, graft_node_name(graph, port.node)) &&
            !graft_symbol_find(&declared->input_names, graft_port_name(graph, port)))
            continue;
        for (size_t i = 0; i < declared->signature.input_count; i++) {
            graft_port fed;
            graft_status status =
                graft_find_port(graph, graft_main_region(), declared->signature.inputs[i], &fed, NULL);
            if (status == GRAFT_OK && graft_port_equal(fed, port))
                return true;
        }
    }
    return false;
}
