/* Collapses the repeated inputs and outputs of calls. A call that has some gets a copy of its function with
 * fewer ports, so other callers are not disturbed; calls with the same repeats share the copy. */
#include "analysis/calls.h"
#include "analysis/interface.h"
#include "base/keys.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "passes/partition/engine.h"
#include "passes/registry.h"
#include "passes/utils/instantiate.h"

/* Equal for the ports of a call that become one. */
typedef struct port_key {
    uint32_t node, index;
    uint32_t own_slot; /* Set for a port that must stay apart. */
} port_key;

typedef struct deduper {
    graft_graph *graph;
    graft_arena *scratch;
    graft_interface interface;
    graft_engine engine; /* The dialect's, if it has one. */
    graft_symbols patterns;
    graft_u32_vec copies; /* By pattern, less one; 0 where there is none to share. */
    graft_u32_vec replaced;
    uint32_t name_counter;
    size_t removed;
} deduper;

typedef struct call_site {
    graft_node_id call;
    uint32_t function;
    bool by_name, is_engine;
    graft_arena *scratch;
    /* Each port's new index. One array: the function, then the inputs, then the outputs. */
    uint32_t *pattern, *input_to, *output_to;
    uint32_t inputs, outputs, kept_inputs, kept_outputs;
} call_site;

static graft_status portable_call(const graft_graph *graph, const call_site *c, bool stateful,
                                  graft_node_spec *spec, graft_error *err) {
    graft_node_request request = {GRAFT_ROLE_CALL, .function = {c->function}, .stateful = stateful};
    return graph->dialect.make_node
               ? graph->dialect.make_node(graph->dialect_state, graph, &request, c->scratch, spec, err)
               : GRAFT_OK;
}

/* Whether the node only hands its inputs to its function, and nothing else depends on their number. */
static graft_status is_plain_call(const deduper *d, call_site *c, bool *plain, graft_error *err) {
    const graft_graph *graph = d->graph;
    graft_string op = graft_node_op(graph, c->call);
    *plain = false;
    c->by_name = graft_string_equal(op, graft_region_at(graph, c->function)->name);
    c->is_engine = d->engine.op && graft_string_is(op, d->engine.op);
    if (c->is_engine) {
        bool compiled;
        GRAFT_TRY(graft_engine_is_compiled(graph, c->call, &d->engine, c->scratch, &compiled, err));
        *plain = !compiled;
        return GRAFT_OK;
    }
    if (c->by_name) {
        /* The copy would be an op without a definition, which a function cannot hold. */
        if (graft_calls_need_types(graph) && graft_node_at(graph, c->call.raw)->region != GRAFT_MAIN)
            return GRAFT_OK;
        *plain = !graph->dialect.may_inline || graph->dialect.may_inline(graph->dialect_state, graph, c->call,
                                                                         (graft_region_id){c->function});
        return GRAFT_OK;
    }
    for (int stateful = 0; stateful < 2; stateful++) {
        graft_node_spec spec = GRAFT_NODE_SPEC_INIT;
        GRAFT_TRY(portable_call(graph, c, stateful, &spec, err));
        *plain |= graft_string_equal(op, spec.op);
    }
    return GRAFT_OK;
}

/* What a result is, behind the identities that a format needs to give one value twice. */
static port_key source_of_result(const graft_graph *graph, const call_site *c, uint32_t index) {
    graft_port port =
        graft_node_input(graph, graft_region_results(graph, (graft_region_id){c->function}), index);
    for (uint32_t steps = 0; steps < graph->nodes.count; steps++) {
        const graft_node *node = graft_node_at(graph, port.node.raw);
        if ((node->traits & (GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_FENCE)) != GRAFT_TRAIT_IDENTITY ||
            node->control_count || node->input_count != 1)
            break;
        port = graft_node_input(graph, port.node, 0);
    }
    bool is_argument = graft_node_at(graph, port.node.raw)->position == GRAFT_AT_ARGUMENTS;
    return (port_key){port.node.raw, is_argument ? c->input_to[port.index] : port.index};
}

/* Callers know it by its name or its index, which would go. */
static bool is_visible(const deduper *d, graft_port output) {
    const graft_node *node = graft_node_at(d->graph, output.node.raw);
    return node->traits & GRAFT_TRAIT_HELD ||
           (node->region == GRAFT_MAIN && graft_marks_of(&d->interface, node)) ||
           (!graft_names_nodes(d->graph) &&
            graft_reaches_rim(d->graph, graft_port_record_of(d->graph, output)->first_reader));
}

static bool find_repeats(const deduper *d, call_site *c) {
    graft_tuples inputs = {0}, outputs = {0};
    if (!GRAFT_ALLOC(c->scratch, c->pattern, 1 + (size_t)c->inputs + c->outputs))
        return false;
    c->pattern[0] = c->function;
    c->input_to = c->pattern + 1;
    c->output_to = c->input_to + c->inputs;
    for (uint32_t i = 0; i < c->inputs; i++) {
        graft_port port = graft_node_input(d->graph, c->call, i);
        uint32_t number = GRAFT_INTERN_KEY(c->scratch, &inputs,
                                           (port_key){port.node.raw, port.index, port.node.raw ? 0 : i});
        if (!number)
            return false;
        c->input_to[i] = number - 1;
    }
    for (uint32_t i = 0; i < c->outputs; i++) {
        port_key key = source_of_result(d->graph, c, i);
        key.own_slot = GRAFT_FIND_KEY(&outputs, key) && is_visible(d, graft_output_of(c->call, i)) ? i : 0;
        uint32_t number = GRAFT_INTERN_KEY(c->scratch, &outputs, key);
        if (!number)
            return false;
        c->output_to[i] = number - 1;
    }
    c->kept_inputs = inputs.list.count;
    c->kept_outputs = outputs.list.count;
    return true;
}

static bool move_arguments(graft_graph *graph, const call_site *c, uint32_t from, uint32_t to) {
    bool moved = graft_resize_ports(graph, to, c->kept_inputs);
    for (uint32_t i = 0, next = 0; moved && i < c->inputs; i++) {
        if (c->input_to[i] == next)
            moved = graft_inherit_port(graph, graft_port_at(to, next++), graft_port_at(from, i));
        moved = moved && graft_write_readers_edited(
                             graph, graft_port_record_of(graph, graft_port_at(from, i))->first_reader);
        moved = moved && graft_move_readers(graph, graft_port_at(from, i), graft_port_at(to, c->input_to[i]));
    }
    GRAFT_EACH_WAITER (edge, graph, from)
        moved = moved && graft_write_edge(graph, edge, to,
                                          c->input_to[graft_edge_source(&graph->edges.items[edge]).index] |
                                              GRAFT_CONTROL_BIT);
    return moved;
}

/* Moves the nodes of a clone into a function that has only the ports that are kept. */
static bool move_body(graft_graph *graph, const call_site *c, uint32_t clone, uint32_t function) {
    const graft_u32_vec old = graft_region_at(graph, clone)->order;
    uint32_t old_results = old.items[GRAFT_AT_RESULTS],
             results = graft_node_in_place(graph, function, GRAFT_AT_RESULTS);
    graft_u32_vec order;
    bool moved = graft_new_order(graph, function, old.count, &order);
    for (uint32_t position = GRAFT_AT_FIRST; moved && position < old.count; position++) {
        order.items[order.count++] = old.items[position];
        moved = graft_write_place(graph, clone, position, 0);
    }
    moved = moved && graft_write_order(graph, function, order) &&
            move_arguments(graph, c, old.items[GRAFT_AT_ARGUMENTS],
                           graft_node_in_place(graph, function, GRAFT_AT_ARGUMENTS));
    for (uint32_t slot = 0, next = 0; moved && slot < graft_edge_count(graft_node_at(graph, old_results));
         slot++) {
        graft_edge edge = graft_edges_of(graph, graft_node_at(graph, old_results))[slot];
        if (slot >= c->outputs || c->output_to[slot] == next) {
            moved = graft_append_input(graph, results, (graft_source){edge.from, edge.port});
            next++;
        }
    }
    return moved && graft_erase_region(graph, clone);
}

/* Sets c->function to the copy. */
static graft_status copy_function(deduper *d, call_site *c, graft_error *err) {
    graft_graph *graph = d->graph;
    graft_string key = {(const char *)c->pattern, (1 + (size_t)c->inputs + c->outputs) * sizeof *c->pattern};
    uint32_t pattern, clone;
    GRAFT_NEED(graft_symbol_intern(d->scratch, &d->patterns, key, &pattern) &&
               (pattern <= d->copies.count || GRAFT_PUSH(d->scratch, &d->copies, 0)));
    if (d->copies.items[pattern - 1]) {
        c->function = d->copies.items[pattern - 1];
        return GRAFT_OK;
    }
    GRAFT_NEED((clone = graft_clone_function(graph, c->function, c->scratch)) &&
               GRAFT_PUSH(d->scratch, &d->replaced, c->function));
    uint64_t unbound = graph->version;
    GRAFT_TRY(graft_bind_attrs(graph, c->call.raw, clone, c->scratch, err));
    bool is_shared = graph->version == unbound;
    const graft_region old = *graft_region_at(graph, c->function);
    graft_region fields = {
        .kind = GRAFT_REGION_FUNCTION, .state = GRAFT_REGION_LIVE | GRAFT_REGION_EDITED, .origin = clone};
    /* A function that is an op's definition is a new op. Any other keeps its own attributes. */
    fields.source = c->by_name ? (graft_string){0} : old.source;
    do {
        fields.name = graft_string_format(&graph->arena, "%.*s_%u", GRAFT_FMT(old.name), ++d->name_counter);
        GRAFT_NEED(fields.name.data);
    } while (graft_find_function(graph, fields.name).raw || graft_graph_knows_op(graph, fields.name, NULL));
    GRAFT_NEED((c->function = graft_new_region(graph, fields)) && move_body(graph, c, clone, c->function));
    d->copies.items[pattern - 1] = is_shared ? c->function : 0;
    return GRAFT_OK;
}

/* Fills in the ports of `spec`. */
static graft_status rewire_call(graft_graph *graph, const call_site *c, graft_node_spec *spec,
                                graft_error *err) {
    graft_port *inputs;
    graft_type *types;
    GRAFT_NEED(GRAFT_ALLOC(c->scratch, inputs, c->kept_inputs) &&
               GRAFT_ALLOC(c->scratch, types, c->kept_outputs));
    for (uint32_t i = 0; i < c->inputs; i++)
        inputs[c->input_to[i]] = graft_node_input(graph, c->call, i);
    for (uint32_t i = 0, next = 0; i < c->outputs; i++) {
        graft_port output = graft_output_of(c->call, i);
        uint32_t to = c->output_to[i];
        types[to] = graft_port_type(graph, output);
        GRAFT_NEED(to == i ||
                   ((to != next || graft_inherit_port(graph, graft_output_of(c->call, to), output)) &&
                    graft_write_readers_edited(graph, graft_port_record_of(graph, output)->first_reader)));
        GRAFT_NEED(to == i || graft_move_readers(graph, output, graft_output_of(c->call, to)));
        next += to == next;
    }
    GRAFT_NEED(graft_resize_ports(graph, c->call.raw, c->kept_outputs));
    *spec = (graft_node_spec){sizeof *spec, .inputs = inputs, .input_count = c->kept_inputs,
                              .output_count = c->kept_outputs, .output_types = types};
    return graft_node_set_inputs(graph, c->call, inputs, c->kept_inputs, err);
}

/* The shapes that an engine lists for the ports that stay; NULL if it lists none. False when out of memory.
 */
static bool keep_shapes(const call_site *c, const graft_attr *attrs, size_t count, const char *name,
                        bool of_inputs, graft_shape **kept) {
    uint32_t ports = of_inputs ? c->inputs : c->outputs;
    *kept = NULL;
    for (size_t i = 0; name && i < count; i++) {
        if (!graft_string_is(attrs[i].name, name) || attrs[i].kind != GRAFT_ATTR_SHAPE ||
            attrs[i].count != ports)
            continue;
        if (!GRAFT_ALLOC(c->scratch, *kept, ports))
            return false;
        for (uint32_t port = ports; port--;)
            (*kept)[(of_inputs ? c->input_to : c->output_to)[port]] = attrs[i].as.shapes[port];
    }
    return true;
}

static graft_status redirect_call(deduper *d, const call_site *c, const graft_attr *attrs, size_t count,
                                  graft_error *err) {
    graft_graph *graph = d->graph;
    graft_string name = graft_region_at(graph, c->function)->name;
    graft_node_spec spec;
    /* Hints that go by a port's index. */
    for (size_t i = 0; i < count; i++)
        if (attrs[i].is_list &&
            (attrs[i].kind == GRAFT_ATTR_SHAPE || (attrs[i].kind == GRAFT_ATTR_INT && !c->is_engine)))
            GRAFT_TRY(graft_node_remove_attr(graph, c->call, attrs[i].name, err));
    GRAFT_TRY(rewire_call(graph, c, &spec, err));
    if (c->by_name)
        return graft_node_set_op(graph, c->call, name, err);
    if (c->is_engine) {
        graft_attr fallback = graft_attr_of(d->engine.function_attr, GRAFT_ATTR_FUNCTION, &name);
        GRAFT_TRY(graft_node_set_attr(graph, c->call, &fallback, err));
        graft_shape *inputs, *outputs;
        GRAFT_NEED(keep_shapes(c, attrs, count, d->engine.input_shapes_attr, true, &inputs) &&
                   keep_shapes(c, attrs, count, d->engine.output_shapes_attr, false, &outputs));
        return graft_list_engine_ports(graph, c->call, graft_find_function(graph, name), &d->engine, inputs,
                                       outputs, c->scratch, err);
    }
    GRAFT_TRY(portable_call(graph, c, false, &spec, err));
    for (size_t i = 0; i < spec.attr_count; i++)
        if (spec.attrs[i].is_list || spec.attrs[i].kind == GRAFT_ATTR_FUNCTION)
            GRAFT_TRY(graft_node_set_attr(graph, c->call, &spec.attrs[i], err));
    return GRAFT_OK;
}

static graft_status dedupe_call(deduper *d, uint32_t id, graft_arena *scratch, graft_error *err) {
    graft_graph *graph = d->graph;
    const graft_node *node = graft_node_at(graph, id);
    call_site c = {{id}, .scratch = scratch, .inputs = node->input_count, .outputs = node->port_count};
    graft_calls calls = {0};
    GRAFT_TRY(graft_calls_of(graph, id, scratch, &calls, err));
    graft_region_id function = {c.function = calls.count == 1 ? calls.items[0].region : 0};
    if (graft_region_kind_of(graph, function) != GRAFT_REGION_FUNCTION ||
        (graft_region_at(graph, c.function)->state | graft_region_at(graph, node->region)->state) &
            GRAFT_REGION_FROZEN ||
        graft_node_output_count(graph, graft_region_arguments(graph, function)) != c.inputs ||
        graft_node_input_count(graph, graft_region_results(graph, function)) < c.outputs)
        return GRAFT_OK;
    /* An op that the dialect does not know has only the outputs that are read. */
    c.outputs = (uint32_t)graft_node_input_count(graph, graft_region_results(graph, function));
    bool plain;
    GRAFT_TRY(is_plain_call(d, &c, &plain, err));
    if (!plain || (c.outputs != node->port_count && !c.is_engine))
        return GRAFT_OK;
    GRAFT_NEED(c.outputs == node->port_count || graft_resize_ports(graph, id, c.outputs));
    GRAFT_NEED(find_repeats(d, &c));
    uint32_t repeats = c.inputs - c.kept_inputs + c.outputs - c.kept_outputs;
    const graft_attr *attrs;
    size_t count = 0;
    if (repeats)
        GRAFT_TRY(graft_node_attrs(graph, c.call, scratch, &attrs, &count, err));
    for (size_t i = 0; i < count; i++)
        repeats = attrs[i].kind == GRAFT_ATTR_REFERENCE ? 0 : repeats;
    /* A hand-written gradient goes by the ports, and captures tensors of this very function. */
    if (!repeats || graft_is_annotated(graft_node_at(graph, id)) ||
        graft_has_annotated_node(graph, c.function))
        return GRAFT_OK;
    d->removed += repeats;
    GRAFT_TRY(copy_function(d, &c, err));
    return redirect_call(d, &c, attrs, count, err);
}

/* Erasing one may leave another without callers. */
static graft_status erase_replaced(deduper *d, graft_error *err) {
    graft_graph *graph = d->graph;
    for (bool erased = d->replaced.count; erased;) {
        graft_call_graph calls;
        GRAFT_TRY(graft_call_graph_of(graph, d->scratch, &calls, err));
        erased = false;
        for (uint32_t i = 0; i < d->replaced.count; i++) {
            uint32_t function = d->replaced.items[i];
            if ((graft_region_at(graph, function)->state & (GRAFT_REGION_LIVE | GRAFT_REGION_ENTRY)) ==
                    GRAFT_REGION_LIVE &&
                calls.by_callee.first[function] == calls.by_callee.first[function + 1])
                GRAFT_NEED(erased = graft_erase_region(graph, function));
        }
    }
    return GRAFT_OK;
}

graft_status graft_dedupe_ports_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    deduper d = {graph, graft_pass_scratch(context)};
    graft_status status = graft_engine_preset(graph, "engine", d.scratch, &d.engine, err);
    if (status != GRAFT_ERR_NOT_FOUND)
        GRAFT_TRY(status);
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, d.scratch, &d.interface, err));
    /* Merging outputs can give a call that was already seen a repeated input. */
    for (size_t before = SIZE_MAX; before != d.removed;) {
        before = d.removed;
        for (uint32_t id = 1; id < graph->nodes.count; id++) {
            if (!graft_node_at(graph, id)->region || !(graft_node_at(graph, id)->traits & GRAFT_TRAIT_CALL))
                continue;
            graft_arena scratch;
            graft_arena_init(&scratch, d.scratch->allocator);
            status = dedupe_call(&d, id, &scratch, err);
            graft_arena_release(&scratch);
            GRAFT_TRY(status);
        }
    }
    GRAFT_TRY(erase_replaced(&d, err));
    return graft_pass_count(context, GRAFT_S("ports removed"), d.removed, err);
}
