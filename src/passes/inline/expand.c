/* Expanding one call.
 *
 * The nodes of a segment ran together before it was made, so they only get their names and edges back. Any
 * other call starts when all of its inputs are ready and live, and ends when all of its effects are over.
 * Where that can matter, a gate before the nodes and an exit after them keep it so. */
#include "analysis/values.h"
#include "graph/dialect_flags.h"
#include "passes/inline/inline.h"
#include "passes/utils/plumbing.h"
#include "passes/utils/rewiring.h"

typedef GRAFT_VEC(graft_source) sources;

typedef struct expansion {
    graft_inline_site *site;
    graft_graph *graph;
    graft_arena *scratch;
    uint32_t call, function, arguments, results;
    graft_string scope; /* What new names start with. */
    bool is_segment, needs_exit;
    graft_port *inputs; /* By argument. */
    uint32_t gate;      /* The inputs that pass it come from this node or later ones. */
    sources starts;     /* What the first nodes have to wait for. */
    graft_u32_vec first_nodes;
    graft_u32_vec sinks; /* Members whose stubs were outputs only because nothing used them. */
} expansion;

static bool list_controls(expansion *e, uint32_t id, sources *list) {
    const graft_node *node = graft_node_at(e->graph, id);
    for (uint32_t slot = node->input_count; slot < graft_edge_count(node); slot++) {
        const graft_edge *edge = &graft_edges_of(e->graph, node)[slot];
        if (edge->from && !GRAFT_PUSH(e->scratch, list, (graft_source){edge->from, edge->port}))
            return false;
    }
    return true;
}

static bool list_readers(expansion *e, uint32_t first_edge, graft_u32_vec *list) {
    GRAFT_EACH_EDGE_FROM (edge, e->graph, first_edge)
        if (!GRAFT_PUSH(e->scratch, list, e->graph->edges.items[edge].to))
            return false;
    return true;
}

static bool move_waiters(expansion *e, uint32_t node, uint32_t replacement) {
    return graft_hand_over_waiters(e->graph, node, replacement, e->site->scratch, &e->site->untidy);
}

static graft_string new_name(expansion *e, graft_string name) {
    return graft_scoped_name(e->graph, e->site->region, e->scope, name, &e->site->name_counter, e->scratch);
}

static graft_status add_forward(expansion *e, graft_node_spec spec, sources controls, uint32_t *node,
                                graft_error *err) {
    GRAFT_NEED(spec.name.data);
    GRAFT_TRY(graft_add_plumbing(e->graph, e->site->region, (graft_node_request){GRAFT_ROLE_FORWARD}, spec,
                                 e->scratch, node, err));
    for (uint32_t i = 0; i < controls.count; i++)
        GRAFT_NEED(graft_wait_for(e->graph, *node, controls.items[i]));
    return GRAFT_OK;
}

/* Replaces `ports`, the inputs of `spec`, by ones that wait for all of them and for `controls`, as *node
 * does. */
static graft_status add_barrier(expansion *e, graft_node_spec spec, graft_port *ports, sources controls,
                                uint32_t *node, graft_error *err) {
    if (spec.input_count < 2) {
        GRAFT_TRY(add_forward(e, spec, controls, node, err));
        if (spec.input_count)
            ports[0] = graft_port_at(*node, 0);
        return GRAFT_OK;
    }
    GRAFT_NEED(spec.name.data);
    GRAFT_TRY(graft_add_barrier(e->graph, e->site->region, spec.name, ports, spec.input_count,
                                &e->site->name_counter, e->scratch, node, err));
    for (uint32_t i = 0; i < controls.count; i++)
        GRAFT_NEED(graft_append_input(e->graph, *node, controls.items[i]));
    GRAFT_NEED(graft_tidy_controls(e->graph, *node));
    return GRAFT_OK;
}

/* Makes each node wait for each source, through one more node if that would take very many edges. */
static graft_status wait_for_all(expansion *e, graft_u32_vec nodes, sources awaited, graft_error *err) {
    enum { FEW_EDGES = 64 };
    graft_source join = {0, GRAFT_CONTROL_BIT};
    if ((size_t)nodes.count * awaited.count > (size_t)FEW_EDGES + nodes.count + awaited.count) {
        GRAFT_TRY(add_forward(e, (graft_node_spec){.name = new_name(e, GRAFT_S("join"))}, awaited, &join.from,
                              err));
        awaited = (sources){&join, 1};
        e->site->needs_sort = true;
    }
    for (uint32_t i = 0; awaited.count && i < nodes.count; i++) {
        GRAFT_NEED(GRAFT_PUSH(e->site->scratch, &e->site->untidy, nodes.items[i]));
        for (uint32_t j = 0; j < awaited.count; j++)
            GRAFT_NEED(graft_append_input(e->graph, nodes.items[i], awaited.items[j]));
    }
    return GRAFT_OK;
}

static bool stands_in_for(const expansion *e, const graft_node *stub, uint32_t member) {
    const graft_edge *edges = graft_edges_of(e->graph, stub);
    bool same = stub->control_count == !stub->input_count && stub->port_count <= stub->input_count;
    for (uint32_t slot = 0; same && slot < stub->input_count; slot++)
        same = edges[slot].from == e->call &&
               graft_port_equal(graft_node_input(e->graph, graft_node_id_of(e->results), edges[slot].port),
                                graft_port_at(member, slot));
    return same;
}

/* A stub gives its name back to its member, and a relay its waiters to the call. */
static bool retire(expansion *e, uint32_t id) {
    graft_graph *graph = e->graph;
    const graft_node *node = graft_node_at(graph, id);
    if (!node->region || (node->traits & (GRAFT_TRAIT_MARKED | GRAFT_TRAIT_CALL)) != GRAFT_TRAIT_MARKED)
        return true;
    uint32_t member = graft_lookup_node(graph, e->function, graft_name_of(node));
    unsigned marks = graft_marks_of(&e->site->interface, node);
    bool held = node->traits & GRAFT_TRAIT_HELD;
    if (marks & GRAFT_FED || !stands_in_for(e, node, member) || (!member && (marks || held)))
        return true;
    if (member && marks && !held && !e->site->interface.signature_count && !graft_node_is_used(graph, id) &&
        !GRAFT_PUSH(e->scratch, &e->sinks, member))
        return false;
    if (member && held) {
        if (!graft_write_node(graph, member, 0))
            return false;
        graft_node_at(graph, member)->traits |= GRAFT_TRAIT_HELD;
    }
    for (uint32_t index = 0; index < node->port_count; index++)
        if (!graft_move_readers(graph, graft_port_at(id, index), graft_port_at(member, index)))
            return false;
    return move_waiters(e, id, member ? member : e->call) && graft_erase_node(graph, id);
}

static bool retire_stand_ins(expansion *e) {
    const graft_node *call = graft_node_at(e->graph, e->call);
    graft_u32_vec users = {0};
    bool done = list_readers(e, call->first_waiter, &users);
    for (uint32_t index = 0; done && index < call->port_count; index++)
        done = list_readers(e, e->graph->ports.items[call->first_port + index].first_reader, &users);
    for (uint32_t i = 0; done && i < users.count; i++)
        done = retire(e, users.items[i]);
    return done;
}

/* Handles go round the gate, which would pull them all onto one device. */
static graft_status add_gate(expansion *e, graft_error *err) {
    graft_graph *graph = e->graph;
    uint32_t count = graft_node_at(graph, e->arguments)->port_count, *argument_of;
    graft_port *gated;
    GRAFT_NEED(GRAFT_ALLOC(e->scratch, gated, count) && GRAFT_ALLOC(e->scratch, argument_of, count));
    graft_node_spec spec = {.name = new_name(e, GRAFT_S("inputs")), .inputs = gated};
    for (uint32_t i = 0; i < count; i++) {
        graft_port input = e->inputs[i];
        if (graft_port_type(graph, input) == GRAFT_TYPE_RESOURCE &&
            !(graft_node_traits(graph, input.node) & GRAFT_TRAIT_SWITCH)) {
            GRAFT_NEED(GRAFT_PUSH(e->scratch, &e->starts, graft_control_after(graph, input)));
        } else if (input.node.raw) {
            argument_of[spec.input_count] = i;
            gated[spec.input_count++] = input;
        }
    }
    GRAFT_TRY(add_barrier(e, spec, gated, e->starts, &e->gate, err));
    for (uint32_t i = 0; i < spec.input_count; i++)
        e->inputs[argument_of[i]] = gated[i];
    e->starts.count = 0;
    GRAFT_NEED(GRAFT_PUSH(e->scratch, &e->starts, graft_control_source(e->gate)));
    return GRAFT_OK;
}

static bool is_bare_constant(const graft_node *node) {
    return node->traits & GRAFT_TRAIT_CONSTANT && !graft_edge_count(node);
}

/* A segment's constant need not wait if its readers do, except that it has to be in their loop. */
static bool runs_freely(const expansion *e, const graft_node *node) {
    const graft_graph *graph = e->graph;
    return e->is_segment && is_bare_constant(node) && node->port_count == 1 && !node->first_waiter &&
           !graft_is_in_loop(&e->site->branches, graft_node_at(graph, e->call)) &&
           !(graft_traits_of_readers(graph, graph->ports.items[node->first_port].first_reader) &
             GRAFT_TRAIT_IMPLICIT);
}

static bool find_first_nodes(expansion *e) {
    const graft_graph *graph = e->graph;
    bool *is_free; /* By position. */
    if (!GRAFT_ZEROED(e->scratch, is_free, graft_region_at(graph, e->function)->order.count))
        return false;
    GRAFT_EACH_NODE (id, graph, e->function)
        is_free[graft_node_at(graph, id)->position] = runs_freely(e, graft_node_at(graph, id));
    GRAFT_EACH_NODE (id, graph, e->function) {
        const graft_node *node = graft_node_at(graph, id);
        bool follows = is_free[node->position];
        for (const graft_edge *edge = graft_edges_of(graph, node), *end = edge + graft_edge_count(node);
             edge < end; edge++)
            follows |= edge->from == e->arguments
                           ? e->gate && e->inputs[graft_edge_source(edge).index].node.raw >= e->gate
                           : edge->from && !is_free[graft_node_at(graph, edge->from)->position];
        if (!follows && !GRAFT_PUSH(e->scratch, &e->first_nodes, id))
            return false;
    }
    return true;
}

static bool connect_arguments(expansion *e) {
    graft_graph *graph = e->graph;
    for (uint32_t index = 0; index < graft_node_at(graph, e->arguments)->port_count; index++)
        if (!graft_move_readers(graph, graft_port_at(e->arguments, index), e->inputs[index]))
            return false;
    GRAFT_EACH_WAITER (id, graph, e->arguments) {
        graft_edge edge = graph->edges.items[id];
        graft_source source = e->gate ? graft_control_source(e->gate)
                                      : graft_control_after(graph, e->inputs[graft_edge_source(&edge).index]);
        if (!graft_write_edge(graph, id, source.from, source.port) ||
            !GRAFT_PUSH(e->site->scratch, &e->site->untidy, edge.to))
            return false;
    }
    return true;
}

/* A constant that was copied into the segment becomes the one that it was copied from. */
static graft_status merge_copy(expansion *e, uint32_t id, bool *merged, graft_error *err) {
    graft_graph *graph = e->graph;
    const graft_node *node = graft_node_at(graph, id);
    uint32_t original =
        graft_names_nodes(graph)
            ? graft_lookup_node(graph, e->site->region, graft_name_of(node))
            : graft_lookup_port(graph, e->site->region, graft_info_of(graph, graft_port_at(id, 0))->name)
                  .node.raw;
    const graft_node *other = graft_node_at(graph, original);
    if (!is_bare_constant(other) || other->op != node->op || other->device != node->device ||
        graft_marks_of(&e->site->interface, other) & GRAFT_FED)
        return GRAFT_OK;
    graft_values own, others;
    GRAFT_TRY(graft_values_of(graph, id, e->scratch, &own, err));
    GRAFT_TRY(graft_values_of(graph, original, e->scratch, &others, err));
    *merged = graft_values_equal(own, others);
    e->site->needs_sort |= *merged && other->position < e->site->interface.mark_count &&
                           other->position > graft_node_at(graph, e->call)->position;
    GRAFT_NEED(!*merged || (graft_move_readers(graph, graft_port_at(id, 0), graft_port_at(original, 0)) &&
                            graft_erase_node(graph, id)));
    return GRAFT_OK;
}

static bool relabel(graft_graph *graph, graft_port port, graft_string name, graft_string source) {
    bool renamed = !graft_string_equal(graft_info_of(graph, port)->name, name);
    return name.data && graft_label_port(graph, port, name, source) &&
           (!renamed || (graft_write_edited(graph, port.node.raw, GRAFT_EDITED_PORTS) &&
                         graft_write_readers_edited(graph, graft_port_record_of(graph, port)->first_reader)));
}

static bool keeps_name(const expansion *e, graft_port port, graft_string name) {
    graft_port holder = e->is_segment ? graft_lookup_port(e->graph, e->site->region, name) : (graft_port){0};
    return e->is_segment &&
           (!holder.node.raw ||
            (holder.node.raw == e->call && !e->needs_exit &&
             graft_port_equal(graft_node_input(e->graph, graft_node_id_of(e->results), holder.index), port)));
}

/* The values of the node's bodies must not hide those that are around them now. */
static bool rename_inner_values(expansion *e, uint32_t owner) {
    graft_graph *graph = e->graph;
    const graft_node_extra extra = *graft_extra_of(graph, graft_node_at(graph, owner));
    bool done = true;
    for (uint32_t i = 0; i < extra.body_count; i++) {
        const graft_u32_vec order = graft_region_at(graph, extra.bodies[i])->order;
        for (uint32_t at = 1; done && at < order.count; at++) {
            for (graft_port port = graft_port_at(order.items[at], 0);
                 done && port.index < graft_node_at(graph, port.node.raw)->port_count; port.index++) {
                graft_port_info info = *graft_info_of(graph, port);
                done =
                    !info.name.size || relabel(graph, port,
                                               graft_scoped_name(graph, extra.bodies[i], e->scope, info.name,
                                                                 &e->site->name_counter, e->scratch),
                                               info.source);
            }
            done = done && rename_inner_values(e, order.items[at]);
        }
    }
    return done;
}

/* Names are chosen before the node moves, so that a lookup cannot find the node itself. */
static bool move_node(expansion *e, uint32_t id) {
    graft_graph *graph = e->graph;
    uint32_t region = e->site->region, device = graft_node_at(graph, e->call)->device;
    graft_node *node = graft_node_at(graph, id);
    graft_string name = graft_name_of(node), *port_names;
    bool renames = name.size && (!e->is_segment || graft_lookup_node(graph, region, name));
    if ((renames && !(name = new_name(e, name)).data) ||
        !GRAFT_ALLOC(e->scratch, port_names, node->port_count))
        return false;
    for (uint32_t index = 0; index < node->port_count; index++) {
        graft_port port = graft_port_at(id, index);
        port_names[index] = graft_info_of(graph, port)->name;
        if (port_names[index].size && !keeps_name(e, port, port_names[index]) &&
            !(port_names[index] = new_name(e, port_names[index])).data)
            return false;
    }
    if (renames || (device && !node->device)) {
        if (!graft_write_node(graph, id, GRAFT_EDITED_FIELDS) ||
            !graft_write_readers_edited(graph, node->first_waiter))
            return false;
        node->name = name.data;
        node->name_size = (uint32_t)name.size;
        node->device = node->device ? node->device : device;
    }
    bool moved = graft_write_place(graph, e->function, node->position, 0) &&
                 graft_write_place(graph, region, graft_region_at(graph, region)->order.count, id) &&
                 graft_index_node(graph, id);
    for (uint32_t index = 0; moved && index < node->port_count; index++) {
        graft_port port = graft_port_at(id, index);
        moved = (!renames ||
                 graft_write_readers_edited(graph, graft_port_record_of(graph, port)->first_reader)) &&
                (!port_names[index].size ||
                 relabel(graph, port, port_names[index], graft_info_of(graph, port)->source));
    }
    return moved && (e->is_segment || rename_inner_values(e, id));
}

/* What a function states of its values need not hold for each call, and its symbols are its own. Runtimes
 * ignore it there, but would trust it outside. The same goes for the segments in the function. */
static bool forget_descriptions(graft_graph *graph, uint32_t function, bool with_segments) {
    GRAFT_EACH_NODE (id, graph, function) {
        const graft_node *node = graft_node_at(graph, id);
        for (graft_port port = graft_port_at(id, 0); port.index < node->port_count; port.index++) {
            graft_port_info info = *graft_info_of(graph, port);
            if (info.source.size && !(graft_label_port(graph, port, info.name, (graft_string){0}) &&
                                      graft_write_edited(graph, id, 0)))
                return false;
        }
        uint32_t segment = with_segments && node->traits & GRAFT_TRAIT_MARKED
                               ? graft_find_function(graph, graft_op_of(graph, node)).raw
                               : 0;
        if (segment && !forget_descriptions(graph, segment, false))
            return false;
    }
    return true;
}

static graft_status move_nodes(expansion *e, graft_error *err) {
    graft_graph *graph = e->graph;
    GRAFT_NEED(e->is_segment || !graph->port_names.count || forget_descriptions(graph, e->function, true));
    for (uint32_t at = GRAFT_AT_FIRST; at < graft_region_at(graph, e->function)->order.count; at++) {
        uint32_t id = graft_node_in_place(graph, e->function, at);
        bool merged = false;
        if (id && runs_freely(e, graft_node_at(graph, id)))
            GRAFT_TRY(merge_copy(e, id, &merged, err));
        GRAFT_NEED(!id || merged || move_node(e, id));
    }
    return GRAFT_OK;
}

/* Each result takes the name of the call's output. A port has only one, so some need an identity for it. */
static graft_status name_results(expansion *e, graft_port *results, uint32_t first_position,
                                 graft_error *err) {
    graft_graph *graph = e->graph;
    graft_tuples named = {0};
    for (uint32_t index = 0; index < graft_node_at(graph, e->call)->port_count; index++) {
        graft_port_info output = *graft_info_of(graph, graft_port_at(e->call, index));
        if (!output.name.size || !results[index].node.raw)
            continue;
        uint32_t count = named.list.count;
        GRAFT_NEED(graft_tuple_intern(e->scratch, &named,
                                      (graft_tuple){results[index].node.raw, results[index].index}));
        if (named.list.count == count ||
            graft_node_at(graph, results[index].node.raw)->position < first_position) {
            graft_port input = results[index];
            results[index].index = 0;
            GRAFT_TRY(add_forward(
                e,
                (graft_node_spec){.name = new_name(e, GRAFT_S("result")), .inputs = &input, .input_count = 1},
                (sources){0}, &results[index].node.raw, err));
        }
        graft_type type = graft_port_type(graph, graft_port_at(e->call, index));
        const graft_port_record *record = graft_port_record_of(graph, results[index]);
        GRAFT_NEED(graft_write_port(graph, results[index], type ? type : record->type, record->info) &&
                   relabel(graph, results[index], output.name, output.source));
    }
    return GRAFT_OK;
}

static graft_status connect_results(expansion *e, uint32_t first_position, bool is_named, graft_error *err) {
    graft_graph *graph = e->graph;
    const graft_node call = *graft_node_at(graph, e->call);
    uint32_t count = graft_node_at(graph, e->results)->input_count, exit = 0;
    graft_port *results;
    sources effects = {0};
    graft_u32_vec waiters = {0};
    GRAFT_NEED(GRAFT_ALLOC(e->scratch, results, count) && list_controls(e, e->results, &effects) &&
               list_readers(e, call.first_waiter, &waiters) && graft_erase_node(graph, e->call));
    for (uint32_t index = 0; index < count; index++)
        results[index] = graft_node_input(graph, graft_node_id_of(e->results), index);
    if (e->needs_exit) {
        GRAFT_NEED(count || !e->gate || GRAFT_PUSH(e->scratch, &effects, graft_control_source(e->gate)));
        graft_node_spec spec = {.name =
                                    call.name_size ? graft_name_of(&call) : new_name(e, GRAFT_S("outputs")),
                                .device = graft_symbol_text(&graph->devices, call.device),
                                .inputs = results,
                                .input_count = count};
        GRAFT_TRY(add_barrier(e, spec, results, effects, &exit, err));
        uint32_t named = exit;
        if (is_named && count > 1)
            GRAFT_TRY(add_forward(e, spec, (sources){0}, &named, err));
        graft_node_at(graph, named)->traits |= call.traits & GRAFT_TRAIT_HELD;
    }
    if (graph->port_names.count)
        GRAFT_TRY(name_results(e, results, first_position, err));
    for (uint32_t index = 0; index < call.port_count; index++)
        GRAFT_NEED(graft_move_readers(graph, graft_port_at(e->call, index), results[index]));
    GRAFT_NEED(move_waiters(e, e->call, exit));
    return exit ? GRAFT_OK : wait_for_all(e, waiters, effects, err);
}

/* A pass may have given a segment a node without inputs, which would run outside the loop. */
static bool would_leave_loop(const expansion *e, const graft_node *call) {
    if (e->starts.count || !graft_is_in_loop(&e->site->branches, call))
        return false;
    GRAFT_EACH_NODE (id, e->graph, e->function)
        if (!graft_edge_count(graft_node_at(e->graph, id)))
            return true;
    return false;
}

/* A pass may have removed the identity after a loop's switch while that was in the segment. */
static graft_status shield_switches(expansion *e, graft_error *err) {
    for (uint32_t index = 0; index < graft_node_at(e->graph, e->arguments)->port_count; index++) {
        graft_port input = e->inputs[index];
        if (!graft_fans_out_loop_switch(e->graph, graft_port_at(e->arguments, index), input.node.raw))
            continue;
        graft_node_spec spec = {.name = new_name(e, GRAFT_S("input")), .inputs = &input, .input_count = 1};
        e->inputs[index].index = 0;
        GRAFT_TRY(add_forward(e, spec, (sources){0}, &e->inputs[index].node.raw, err));
    }
    return GRAFT_OK;
}

graft_status graft_expand_call(graft_inline_site *site, uint32_t call, uint32_t function, bool has_effects,
                               graft_arena *scratch, graft_error *err) {
    graft_graph *graph = site->graph;
    const graft_node record = *graft_node_at(graph, call);
    expansion e = {site,
                   graph,
                   scratch,
                   call,
                   function,
                   graft_node_in_place(graph, function, GRAFT_AT_ARGUMENTS),
                   graft_node_in_place(graph, function, GRAFT_AT_RESULTS),
                   graft_node_label(graph, graft_node_id_of(call)),
                   .is_segment = record.traits & GRAFT_TRAIT_MARKED};
    const graft_node arguments = *graft_node_at(graph, e.arguments);
    uint32_t first_position = graft_region_at(graph, site->region)->order.count;
    bool on_demand = graft_runs_on_demand(graph);
    GRAFT_NEED(GRAFT_ALLOC(scratch, e.inputs, arguments.port_count) && list_controls(&e, call, &e.starts) &&
               (!e.is_segment || !graft_names_nodes(graph) || retire_stand_ins(&e)));
    for (uint32_t index = 0; index < arguments.port_count; index++)
        e.inputs[index] = graft_node_input(graph, graft_node_id_of(call), index);
    if (e.is_segment
            ? would_leave_loop(&e, &record)
            : (e.starts.count || arguments.first_waiter || graft_is_conditional(&site->branches, &record) ||
               (on_demand && (site->has_effects || site->may_lose_gate) && record.input_count)))
        GRAFT_TRY(add_gate(&e, err));
    else
        GRAFT_TRY(shield_switches(&e, err));
    bool is_named = graft_names_nodes(graph) &&
                    (graft_marks_of(&site->interface, &record) || record.traits & GRAFT_TRAIT_HELD);
    bool is_awaited = graft_node_at(graph, call)->first_waiter,
         must_run = graft_node_at(graph, e.results)->control_count;
    e.needs_exit = is_named || (e.is_segment ? is_awaited && !must_run
                                             : is_awaited || must_run || (on_demand && has_effects));
    GRAFT_NEED((!e.starts.count || find_first_nodes(&e)) && connect_arguments(&e));
    GRAFT_TRY(move_nodes(&e, err));
    GRAFT_TRY(wait_for_all(&e, e.first_nodes, e.starts, err));
    GRAFT_TRY(connect_results(&e, first_position, is_named, err));
    GRAFT_NEED(graft_erase_region(graph, function));
    for (uint32_t i = 0, sink; i < e.sinks.count; i++)
        GRAFT_TRY(graft_keep_a_sink(graph, e.sinks.items[i],
                                    graft_node_at(graph, e.sinks.items[i])->port_count, &site->name_counter,
                                    scratch, &sink, err));
    return GRAFT_OK;
}
