/* The weights move into the function before it is compiled. The compiler then sees a function whose arguments
 * are just the inputs that the engine node will have. */
#include "passes/partition/engine_weights.h"
#include "analysis/calls.h"

#include "analysis/constants.h"
#include "graph/edit.h"
#include "segment/boundary.h"
#include "segment/support/engine_limits.h"

static bool must_stay(const graft_graph *graph, const graft_tuples *stays, uint32_t node) {
    graft_port port;
    if (stays && graft_tuple_find(stays, (graft_tuple){node}))
        return true;
    for (const graft_declaration *declared = graph->declared; declared; declared = declared->earlier)
        for (size_t i = 0; i < declared->signature.output_count; i++)
            if (graft_resolve_declared(graph, declared->signature.outputs[i], true, &port, NULL) ==
                    GRAFT_OK &&
                port.node.raw == node)
                return true;
    return false;
}

/* The step from an identity towards its constant; a zero port from the constant itself. */
static graft_port source_of(const graft_graph *graph, graft_port port) {
    return graft_node_input(graph, port.node, port.index);
}

/* Whether the weight would stay in the model without this reader. One from around a body always does. */
static bool is_shared(const graft_graph *graph, const graft_tuples *stays, graft_port port) {
    for (; port.node.raw; port = source_of(graph, port)) {
        const graft_node *node = graft_node_at(graph, port.node.raw);
        if (graft_is_rim(node) || node->port_count > 1 || node->first_waiter ||
            graph->edges.items[graft_port_record_of(graph, port)->first_reader].next ||
            must_stay(graph, stays, port.node.raw))
            return true;
    }
    return false;
}

/* *constant is 0 if the input stays. A shared one does, so that it is stored once, unless it is small. */
static graft_status find_taken(const graft_graph *graph, const graft_engine *engine,
                               const graft_tuples *stays, graft_port input, uint32_t *constant,
                               graft_error *err) {
    uint64_t bytes;
    *constant = graft_engine_weight(engine, graph, input);
    if (!*constant || engine->flags & GRAFT_ENGINE_TAKES_SHARED_WEIGHTS ||
        !graft_engine_takes_type(engine, graph, input) || !is_shared(graph, stays, input))
        return GRAFT_OK;
    GRAFT_TRY(graft_constant_bytes(graph, *constant, &bytes, err));
    *constant = bytes > GRAFT_COPY_LIMIT ? 0 : *constant;
    return GRAFT_OK;
}

static bool copy_into(graft_graph *graph, uint32_t constant, uint32_t function, graft_port *copy) {
    graft_string name = graft_name_of(graft_node_at(graph, constant));
    uint32_t counter = 0;
    if (name.size && graft_lookup_node(graph, function, name) &&
        !(name = graft_fresh_name(graph, function, name, &counter, &graph->arena)).data)
        return false;
    *copy = graft_port_at(graft_copy_node(graph, constant, function, 0, name), 0);
    return copy->node.raw != 0;
}

/* `places` has what stands for each argument: a constant, or an argument that is no later. */
static bool replace_arguments(graft_graph *graph, uint32_t arguments, const graft_port *places,
                              uint32_t kept) {
    for (graft_port old = graft_port_at(arguments, 0);
         old.index < graft_node_at(graph, arguments)->port_count; old.index++)
        if (!graft_port_equal(old, places[old.index]) &&
            (!graft_inherit_port(graph, places[old.index], old) ||
             !graft_move_readers(graph, old, places[old.index])))
            return false;
    GRAFT_EACH_WAITER (edge, graph, arguments) {
        graft_source source =
            graft_control_after(graph, places[graft_edge_source(&graph->edges.items[edge]).index]);
        if (!graft_write_edge(graph, edge, source.from, source.port))
            return false;
    }
    return graft_resize_ports(graph, arguments, kept);
}

static bool remove_if_unused(graft_graph *graph, const graft_tuples *stays, graft_port port) {
    while (graft_node_exists(graph, port.node) && !graft_is_rim(graft_node_at(graph, port.node.raw)) &&
           !graft_node_is_used(graph, port.node.raw) && !must_stay(graph, stays, port.node.raw)) {
        graft_port source = source_of(graph, port);
        if (!graft_erase_node(graph, port.node.raw))
            return false;
        port = source;
    }
    return true;
}

/* Calibration lists the inputs that have ranges, which weights do not. */
static graft_status renumber_ranges(graft_graph *graph, graft_node_id call, const graft_port *places,
                                    uint32_t count, graft_arena *scratch, graft_error *err) {
    graft_attr slots;
    int64_t *renumbered;
    GRAFT_TRY(graft_private_attr(graph, call.raw, "range_inputs", scratch, &slots, err));
    if (slots.kind != GRAFT_ATTR_INT)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_ALLOC(scratch, renumbered, slots.count));
    for (size_t i = 0; i < slots.count; i++) {
        if ((uint64_t)slots.as.ints[i] >= count ||
            !graft_is_rim(graft_node_at(graph, places[slots.as.ints[i]].node.raw)))
            return graft_fail(err, GRAFT_ERR_INVALID,
                              "its ranges do not fit its inputs; calibrate the model again");
        renumbered[i] = places[slots.as.ints[i]].index;
    }
    graft_attr attr = {slots.name, GRAFT_ATTR_INT, .is_list = true, .count = slots.count,
                       .as.ints = renumbered};
    return graft_put_attrs(graph, call, &attr, 1, err);
}

graft_status graft_take_weights(graft_graph *graph, graft_node_id call, graft_region_id function,
                                const graft_engine *engine, graft_engine_facts *facts, graft_arena *scratch,
                                graft_error *err) {
    uint32_t count = graft_node_at(graph, call.raw)->input_count, kept = 0, taken = 0,
             arguments = graft_node_in_place(graph, function.raw, GRAFT_AT_ARGUMENTS);
    if (!graft_engine_takes_weights(engine))
        return GRAFT_OK;
    if (graft_node_at(graph, arguments)->port_count != count)
        return graft_fail(err, GRAFT_ERR_INVALID, "its inputs are not its function's arguments");
    graft_port *places, *inputs, *weights, *earlier;
    GRAFT_NEED(GRAFT_ALLOC(scratch, places, count) && GRAFT_ALLOC(scratch, inputs, count) &&
               GRAFT_ALLOC(scratch, weights, count) && GRAFT_ALLOC(scratch, earlier, count));
    for (uint32_t slot = 0, constant; slot < count; slot++) {
        graft_port input = graft_node_input(graph, call, slot);
        GRAFT_TRY(find_taken(graph, engine, facts->stays, input, &constant, err));
        if (constant) {
            GRAFT_NEED(copy_into(graph, constant, function.raw, &places[slot]));
            weights[taken++] = input;
        } else {
            places[slot] = graft_port_at(arguments, kept);
            earlier[kept] = facts->inputs ? facts->inputs[slot] : input;
            inputs[kept++] = input;
        }
    }
    if (!taken)
        return GRAFT_OK;
    facts->inputs = earlier;
    GRAFT_TRY(renumber_ranges(graph, call, places, count, scratch, err));
    GRAFT_NEED(replace_arguments(graph, arguments, places, kept));
    GRAFT_TRY(graft_node_set_inputs(graph, call, inputs, kept, err));
    for (uint32_t i = 0; i < taken; i++)
        GRAFT_NEED(remove_if_unused(graph, facts->stays, weights[i]));
    return graft_region_sort(graph, function, NULL, 0, err);
}
