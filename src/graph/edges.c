/* Connecting and disconnecting. */
#include "base/arguments.h"
#include "base/keys.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"

graft_status graft_admit_source(graft_graph *graph, uint32_t region, graft_port source, graft_error *err) {
    if (!source.node.raw && graft_forbids_empty_inputs(graph))
        return graft_fail(err, GRAFT_ERR_INVALID, "this format does not allow an input to be left empty");
    if (!source.node.raw)
        return GRAFT_OK;
    GRAFT_TRY(graft_check_node(graph, source.node, err));
    const graft_node *node = graft_node_at(graph, source.node.raw);
    graft_status status = GRAFT_OK;
    if (node->region != region)
        status = graft_fail(err, GRAFT_ERR_ARGUMENT, "it is in another region than its reader");
    else if (source.index < node->port_count)
        return GRAFT_OK;
    else if (!(node->traits & GRAFT_TRAIT_OPEN_OUTPUTS) || source.index >= GRAFT_MAX_OUTPUTS)
        status = graft_fail(err, GRAFT_ERR_INVALID, "there is no output %u; it has %u", source.index,
                            node->port_count);
    else
        GRAFT_NEED(graft_resize_ports(graph, source.node.raw, source.index + 1));
    return graft_blame_node(graph, source.node.raw, status, err);
}

static bool move_source(graft_graph *graph, uint32_t from_edge, uint32_t to_edge) {
    graft_edge edge = graph->edges.items[from_edge];
    return from_edge == to_edge || (graft_write_edge(graph, from_edge, 0, 0) &&
                                    graft_write_edge(graph, to_edge, edge.from, edge.port));
}

static bool move_sources(graft_graph *graph, uint32_t from_edge, uint32_t to_edge, uint32_t count) {
    /* The runs may overlap. */
    for (uint32_t i = 0; i < count && from_edge != to_edge; i++) {
        uint32_t offset = to_edge > from_edge ? count - 1 - i : i;
        if (!move_source(graph, from_edge + offset, to_edge + offset))
            return false;
    }
    return true;
}

static bool clear_sources(graft_graph *graph, uint32_t edge, uint32_t end) {
    for (; edge < end; edge++)
        if (!graft_write_edge(graph, edge, 0, 0))
            return false;
    return true;
}

bool graft_resize_inputs(graft_graph *graph, uint32_t id, uint32_t input_count, uint32_t control_count) {
    const graft_node old = *graft_node_at(graph, id);
    if (input_count == old.input_count && control_count == old.control_count)
        return true;
    uint32_t kept_inputs = GRAFT_MIN(input_count, old.input_count), first = old.first_edge;
    uint32_t kept_controls = GRAFT_MIN(control_count, old.control_count), controls = first + old.input_count;
    size_t room = graft_run_room(graft_edge_count(&old), old.state & GRAFT_SPARE_EDGES,
                                 (size_t)input_count + control_count);
    if (room) {
        if (!GRAFT_RESERVE(&graph->arena, &graph->edges, room))
            return false;
        first = graph->edges.count;
        for (size_t i = 0; i < room; i++)
            graph->edges.items[graph->edges.count++] = (graft_edge){.to = id};
    }
    if (!clear_sources(graph, old.first_edge + kept_inputs, controls) ||
        !clear_sources(graph, controls + kept_controls, controls + old.control_count) ||
        !move_sources(graph, old.first_edge, first, kept_inputs) ||
        !move_sources(graph, controls, first + input_count, kept_controls))
        return false;
    graft_node *node = graft_write_node(graph, id, GRAFT_EDITED_INPUTS);
    if (!node)
        return false;
    if (room)
        node->state =
            (node->state & ~(uint32_t)GRAFT_SPARE_EDGES) | (graft_edge_count(&old) ? GRAFT_SPARE_EDGES : 0);
    node->first_edge = first;
    node->input_count = input_count;
    node->control_count = control_count;
    return true;
}

bool graft_connect(graft_graph *graph, uint32_t node, uint32_t slot, graft_port source) {
    return graft_write_edge(graph, graft_node_at(graph, node)->first_edge + slot, source.node.raw,
                            source.node.raw ? source.index : 0);
}

graft_status graft_connect_inputs(graft_graph *graph, uint32_t node, const graft_port *inputs, size_t count,
                                  graft_error *err) {
    for (uint32_t slot = 0; slot < count; slot++) {
        GRAFT_TRY(graft_admit_source(graph, graft_node_at(graph, node)->region, inputs[slot], err));
        GRAFT_NEED(graft_connect(graph, node, slot, inputs[slot]));
    }
    return GRAFT_OK;
}

bool graft_move_readers(graft_graph *graph, graft_port port, graft_port replacement) {
    GRAFT_EACH_READER (edge, graph, port)
        if (!graft_write_edge(graph, edge, replacement.node.raw, replacement.index))
            return false;
    return true;
}

bool graft_append_input(graft_graph *graph, uint32_t id, graft_source source) {
    const graft_node *node = graft_node_at(graph, id);
    bool control = source.port & GRAFT_CONTROL_BIT;
    uint32_t slot = control ? graft_edge_count(node) : node->input_count;
    return graft_resize_inputs(graph, id, node->input_count + !control, node->control_count + control) &&
           graft_write_edge(graph, node->first_edge + slot, source.from, source.port);
}

/* Searches from both ends at once, so that it costs the shorter of the two lists. */
static bool waits_for(const graft_graph *graph, uint32_t id, graft_source source) {
    const graft_node *node = graft_node_at(graph, id);
    const graft_edge *control = graft_edges_of(graph, node) + node->input_count,
                     *end = control + node->control_count;
    for (uint32_t waiter = graft_node_at(graph, source.from)->first_waiter; waiter && control < end;
         control++) {
        const graft_edge *edge = &graph->edges.items[waiter];
        if ((edge->to == id && edge->port == source.port) ||
            (control->from == source.from && control->port == source.port))
            return true;
        waiter = edge->next;
    }
    return false;
}

bool graft_wait_for(graft_graph *graph, uint32_t node, graft_source source) {
    return node == source.from || waits_for(graph, node, source) || graft_append_input(graph, node, source);
}

static bool tidy_controls(graft_graph *graph, uint32_t id, graft_arena *scratch) {
    enum { FEW = 16 };
    const graft_node *node = graft_node_at(graph, id);
    const graft_edge *controls = graft_edges_of(graph, node) + node->input_count;
    uint32_t first = node->first_edge + node->input_count, kept = 0;
    graft_tuples seen = {0};
    for (uint32_t i = 0; i < node->control_count; i++) {
        graft_edge edge = controls[i];
        if (!edge.from)
            continue;
        uint32_t rank = 0; /* Among the distinct sources. */
        if (node->control_count <= FEW) {
            while (rank < kept && (controls[rank].from != edge.from || controls[rank].port != edge.port))
                rank++;
        } else {
            rank = GRAFT_INTERN_KEY(scratch, &seen, (graft_port){{edge.from}, edge.port}) - 1;
            if (rank == UINT32_MAX)
                return false;
        }
        if (rank == kept && !move_source(graph, first + i, first + kept++))
            return false;
    }
    return graft_resize_inputs(graph, id, node->input_count, kept);
}

bool graft_tidy_controls(graft_graph *graph, uint32_t node) {
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    bool done = tidy_controls(graph, node, &scratch);
    graft_arena_release(&scratch);
    return done;
}

bool graft_tidy_all(graft_graph *graph, const graft_u32_vec *untidy, graft_arena *scratch) {
    graft_tuples nodes = {0};
    for (uint32_t i = 0; i < untidy->count; i++)
        if (!GRAFT_INTERN_KEY(scratch, &nodes, untidy->items[i]))
            return false;
    for (uint32_t i = 0; i < nodes.list.count; i++)
        if (!graft_tidy_controls(graph, GRAFT_KEY_AT(uint32_t, &nodes, i + 1)))
            return false;
    return true;
}

static graft_status set_input(graft_graph *graph, graft_node_id id, size_t slot, graft_port source,
                              graft_error *err) {
    GRAFT_TRY(graft_check_node(graph, id, err));
    const graft_node *node = graft_node_at(graph, id.raw);
    if (slot >= node->input_count)
        return GRAFT_FAIL_AT(graph, id.raw, GRAFT_ERR_ARGUMENT, "there is no input %zu; it has %u", slot,
                             node->input_count);
    GRAFT_TRY(graft_admit_source(graph, node->region, source, err));
    GRAFT_NEED(graft_connect(graph, id.raw, (uint32_t)slot, source));
    return GRAFT_OK;
}

graft_status graft_node_set_input(graft_graph *graph, graft_node_id node, size_t slot, graft_port source,
                                  graft_error *err) {
    GRAFT_RETURN_RESHAPING(graph, set_input(graph, node, slot, source, err));
}

static graft_status set_inputs(graft_graph *graph, graft_node_id id, const graft_port *inputs, size_t count,
                               graft_error *err) {
    GRAFT_REQUIRE_ITEMS(inputs, count);
    GRAFT_TRY(graft_check_node(graph, id, err));
    const graft_node *node = graft_node_at(graph, id.raw);
    if (count > INT32_MAX || (graft_is_rim(node) && node->position != GRAFT_AT_RESULTS))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "node id %u cannot take %zu inputs", id.raw, count);
    uint32_t captures = graft_extra_of(graph, node)->capture_count, old_count = node->input_count - captures;
    uint32_t new_count = (uint32_t)count;
    GRAFT_NEED(
        graft_resize_inputs(graph, id.raw, GRAFT_MAX(old_count, new_count) + captures, node->control_count) &&
        move_sources(graph, node->first_edge + old_count, node->first_edge + new_count, captures) &&
        graft_resize_inputs(graph, id.raw, new_count + captures, node->control_count));
    return graft_connect_inputs(graph, id.raw, inputs, count, err);
}

graft_status graft_node_set_inputs(graft_graph *graph, graft_node_id node, const graft_port *inputs,
                                   size_t count, graft_error *err) {
    GRAFT_RETURN_RESHAPING(graph, set_inputs(graph, node, inputs, count, err));
}

static graft_status check_neighbours(const graft_graph *graph, graft_node_id node, graft_node_id source,
                                     graft_error *err) {
    GRAFT_TRY(graft_check_node(graph, node, err));
    GRAFT_TRY(graft_check_inner_node(graph, source, err));
    const graft_node *record = graft_node_at(graph, node.raw);
    if (graft_is_rim(record) && record->position != GRAFT_AT_RESULTS)
        return graft_check_inner_node(graph, node, err);
    if (record->region == graft_node_at(graph, source.raw)->region && node.raw != source.raw)
        return GRAFT_OK;
    return GRAFT_FAIL_AT(graph, node.raw, GRAFT_ERR_ARGUMENT, "expected another node of the same region");
}

static graft_status add_control(graft_graph *graph, graft_node_id node, graft_node_id source,
                                graft_error *err) {
    GRAFT_TRY(check_neighbours(graph, node, source, err));
    GRAFT_NEED(graft_wait_for(graph, node.raw, graft_control_source(source.raw)));
    return GRAFT_OK;
}

graft_status graft_node_add_control(graft_graph *graph, graft_node_id node, graft_node_id source,
                                    graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, add_control(graph, node, source, err));
}

static graft_status remove_control(graft_graph *graph, graft_node_id id, graft_node_id source,
                                   graft_error *err) {
    GRAFT_TRY(check_neighbours(graph, id, source, err));
    const graft_node *node = graft_node_at(graph, id.raw);
    for (uint32_t slot = node->input_count; slot < graft_edge_count(node); slot++)
        if (graft_edges_of(graph, node)[slot].from == source.raw)
            GRAFT_NEED(graft_write_edge(graph, node->first_edge + slot, 0, 0));
    GRAFT_NEED(graft_tidy_controls(graph, id.raw));
    return GRAFT_OK;
}

graft_status graft_node_remove_control(graft_graph *graph, graft_node_id node, graft_node_id source,
                                       graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, remove_control(graph, node, source, err));
}

static graft_status replace_port_uses(graft_graph *graph, graft_port port, graft_port replacement,
                                      graft_error *err) {
    GRAFT_TRY(graft_check_node(graph, port.node, err));
    GRAFT_TRY(graft_check_node(graph, replacement.node, err));
    uint32_t region = graft_node_at(graph, port.node.raw)->region;
    GRAFT_TRY(graft_admit_source(graph, region, port, err));
    GRAFT_TRY(graft_admit_source(graph, region, replacement, err));
    GRAFT_EACH_READER (edge, graph, port)
        if (graph->edges.items[edge].to != replacement.node.raw)
            GRAFT_NEED(graft_write_edge(graph, edge, replacement.node.raw, replacement.index));
    return GRAFT_OK;
}

graft_status graft_port_replace_uses(graft_graph *graph, graft_port port, graft_port replacement,
                                     graft_error *err) {
    GRAFT_RETURN_RESHAPING(graph, replace_port_uses(graph, port, replacement, err));
}

static graft_status replace_node_uses(graft_graph *graph, graft_node_id id, graft_node_id replacement,
                                      graft_error *err) {
    GRAFT_TRY(check_neighbours(graph, id, replacement, err));
    for (uint32_t index = 0; index < graft_node_at(graph, id.raw)->port_count; index++)
        if (graft_port_record_of(graph, graft_output_of(id, index))->first_reader)
            GRAFT_TRY(replace_port_uses(graph, graft_output_of(id, index),
                                        graft_output_of(replacement, index), err));
    graft_source source = graft_control_source(replacement.raw);
    /* Tidying moves edges about, so the walk starts again after it. */
    for (uint32_t edge = graft_node_at(graph, id.raw)->first_waiter; edge;) {
        uint32_t waiter = graph->edges.items[edge].to, next = graph->edges.items[edge].next;
        if (waiter != replacement.raw) {
            bool repeats = waits_for(graph, waiter, source);
            GRAFT_NEED(graft_write_edge(graph, edge, source.from, source.port) &&
                       (!repeats || graft_tidy_controls(graph, waiter)));
            next = repeats ? graft_node_at(graph, id.raw)->first_waiter : next;
        }
        edge = next;
    }
    return GRAFT_OK;
}

graft_status graft_node_replace_uses(graft_graph *graph, graft_node_id node, graft_node_id replacement,
                                     graft_error *err) {
    GRAFT_RETURN_RESHAPING(graph, replace_node_uses(graph, node, replacement, err));
}
