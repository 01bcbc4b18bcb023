/* Reading regions, nodes and ports by the ids that callers give. */
#include "base/arguments.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"

/* Stale ids lead to the dummy records, whose fields are all zero. */
static const graft_node *node_or_dummy(const graft_graph *graph, graft_node_id node) {
    return graft_node_at(graph, graft_node_exists(graph, node) ? node.raw : 0);
}

static const graft_region *region_or_dummy(const graft_graph *graph, graft_region_id region) {
    bool live =
        region.raw < graph->regions.count && graft_region_at(graph, region.raw)->state & GRAFT_REGION_LIVE;
    return graft_region_at(graph, live ? region.raw : 0);
}

static const graft_port_record *port_or_dummy(const graft_graph *graph, graft_port port) {
    return port.index < node_or_dummy(graph, port.node)->port_count ? graft_port_record_of(graph, port)
                                                                    : graph->ports.items;
}

graft_region_id graft_region_next(const graft_graph *graph, graft_region_id region) {
    size_t skipped = region_or_dummy(graph, region)->dead_after;
    for (size_t id = (size_t)region.raw + 1 + skipped; id < graph->regions.count; id++)
        if (graph->regions.items[id].state & GRAFT_REGION_LIVE)
            return (graft_region_id){(uint32_t)id};
    return (graft_region_id){0};
}

graft_region_kind graft_region_kind_of(const graft_graph *graph, graft_region_id region) {
    return region_or_dummy(graph, region)->kind;
}

graft_string graft_region_name(const graft_graph *graph, graft_region_id region) {
    return region_or_dummy(graph, region)->name;
}

graft_node_id graft_region_owner(const graft_graph *graph, graft_region_id body) {
    return graft_node_id_of(region_or_dummy(graph, body)->owner);
}

static graft_node_id rim_node(const graft_graph *graph, graft_region_id region, uint32_t position) {
    return graft_node_id_of(
        graft_region_kind_of(graph, region) ? graft_node_in_place(graph, region.raw, position) : 0);
}

graft_node_id graft_region_arguments(const graft_graph *graph, graft_region_id region) {
    return rim_node(graph, region, GRAFT_AT_ARGUMENTS);
}

graft_node_id graft_region_results(const graft_graph *graph, graft_region_id region) {
    return rim_node(graph, region, GRAFT_AT_RESULTS);
}

graft_node_id graft_region_captures(const graft_graph *graph, graft_region_id body) {
    return rim_node(graph, body, GRAFT_AT_CAPTURES);
}

graft_node_id graft_first_node(const graft_graph *graph, graft_region_id region) {
    return graft_node_id_of(
        graft_region_kind_of(graph, region) ? graft_node_from_place(graph, region.raw, GRAFT_AT_FIRST) : 0);
}

graft_node_id graft_next_node(const graft_graph *graph, graft_node_id node) {
    const graft_node *record = graft_node_at(graph, node.raw < graph->nodes.count ? node.raw : 0);
    uint32_t region = record->region ? record->region : record->source_mark;
    return graft_node_id_of(
        graft_node_from_place(graph, region, GRAFT_MAX(record->position + 1, GRAFT_AT_FIRST)));
}

bool graft_node_exists(const graft_graph *graph, graft_node_id node) {
    return node.raw < graph->nodes.count && graft_node_at(graph, node.raw)->region;
}

uint32_t graft_node_id_limit(const graft_graph *graph) {
    return graph->nodes.count;
}

graft_string graft_node_name(const graft_graph *graph, graft_node_id node) {
    return graft_name_of(node_or_dummy(graph, node));
}

graft_string graft_node_label(const graft_graph *graph, graft_node_id node) {
    const graft_node *record = node_or_dummy(graph, node);
    graft_string label = graft_name_of(record);
    for (uint32_t index = 0; !label.size && index < record->port_count; index++)
        label = graft_info_of(graph, graft_output_of(node, index))->name;
    return label.size ? label : graft_op_of(graph, record);
}

graft_string graft_node_op(const graft_graph *graph, graft_node_id node) {
    return graft_op_of(graph, node_or_dummy(graph, node));
}

graft_opset graft_node_opset(const graft_graph *graph, graft_node_id node) {
    graft_opset opset = {GRAFT_S(""), graft_node_op(graph, node)};
    if (!graft_node_exists(graph, node) || graft_is_rim(graft_node_at(graph, node.raw)))
        return opset;
    if (graph->codec && graph->codec->split_op)
        graph->codec->split_op(graph, node.raw, &opset);
    opset.version = graft_op_version(graph, node);
    return opset;
}

graft_string graft_node_device(const graft_graph *graph, graft_node_id node) {
    return graft_symbol_text(&graph->devices, node_or_dummy(graph, node)->device);
}

graft_region_id graft_node_region(const graft_graph *graph, graft_node_id node) {
    return (graft_region_id){node_or_dummy(graph, node)->region};
}

uint32_t graft_node_traits(const graft_graph *graph, graft_node_id node) {
    return node_or_dummy(graph, node)->traits;
}

size_t graft_node_input_count(const graft_graph *graph, graft_node_id node) {
    return node_or_dummy(graph, node)->input_count;
}

graft_port graft_node_input(const graft_graph *graph, graft_node_id node, size_t slot) {
    const graft_node *record = node_or_dummy(graph, node);
    return slot < record->input_count ? graft_edge_source(graft_edges_of(graph, record) + slot)
                                      : (graft_port){0};
}

size_t graft_node_capture_count(const graft_graph *graph, graft_node_id node) {
    return graft_extra_of(graph, node_or_dummy(graph, node))->capture_count;
}

size_t graft_node_control_count(const graft_graph *graph, graft_node_id node) {
    return node_or_dummy(graph, node)->control_count;
}

graft_port graft_node_control(const graft_graph *graph, graft_node_id node, size_t slot) {
    const graft_node *record = node_or_dummy(graph, node);
    return slot < record->control_count
               ? graft_edge_source(graft_edges_of(graph, record) + record->input_count + slot)
               : (graft_port){0};
}

size_t graft_node_output_count(const graft_graph *graph, graft_node_id node) {
    return node_or_dummy(graph, node)->port_count;
}

size_t graft_node_body_count(const graft_graph *graph, graft_node_id node) {
    return graft_extra_of(graph, node_or_dummy(graph, node))->body_count;
}

graft_region_id graft_node_body(const graft_graph *graph, graft_node_id node, size_t index) {
    const graft_node_extra *extra = graft_extra_of(graph, node_or_dummy(graph, node));
    return (graft_region_id){index < extra->body_count ? extra->bodies[index] : 0};
}

bool graft_node_is_used(const graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    for (uint32_t index = 0; index < node->port_count; index++)
        if (graph->ports.items[node->first_port + index].first_reader)
            return true;
    return node->first_waiter != 0;
}

graft_type graft_port_type(const graft_graph *graph, graft_port port) {
    return port_or_dummy(graph, port)->type;
}

graft_status graft_port_shape(const graft_graph *graph, graft_port port, graft_arena *storage,
                              graft_shape *out_shape, graft_error *err) {
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_shape);
    *out_shape = (graft_shape){.rank = -1};
    if (port_or_dummy(graph, port) == graph->ports.items)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "node id %u has no output %u", port.node.raw, port.index);
    if (!graph->dialect.shape)
        return GRAFT_OK;
    return graph->dialect.shape(graph->dialect_state, graph, graft_follow_captures(graph, port), storage,
                                out_shape, err);
}

graft_string graft_port_name(const graft_graph *graph, graft_port port) {
    if (port_or_dummy(graph, port) == graph->ports.items)
        return (graft_string){0};
    return graft_info_of(graph, graft_follow_captures(graph, port))->name;
}

graft_string graft_port_label(const graft_graph *graph, graft_port port, graft_arena *storage) {
    if (port_or_dummy(graph, port) == graph->ports.items)
        return GRAFT_S("");
    port = graft_follow_captures(graph, port);
    const graft_node *node = graft_node_at(graph, port.node.raw);
    graft_string own = graft_info_of(graph, port)->name, name = graft_name_of(node);
    /* In such a dialect only the rim's ports are known by their own names. */
    if (own.size && (graft_is_rim(node) || !graft_names_nodes(graph)))
        return own;
    if (graft_is_rim(node))
        return graft_string_format(storage, "%%input%u", port.index);
    if (!name.size)
        return graft_string_format(storage, "%%%u:%u", port.node.raw, port.index);
    return port.index ? graft_string_format(storage, "%.*s:%u", GRAFT_FMT(name), port.index) : name;
}

static graft_reader reader_at(const graft_graph *graph, uint32_t id) {
    if (!id || id >= graph->edges.count)
        return (graft_reader){0};
    const graft_edge *edge = &graph->edges.items[id];
    const graft_node *node = graft_node_at(graph, edge->to);
    uint32_t slot = id - node->first_edge - (edge->port & GRAFT_CONTROL_BIT ? node->input_count : 0);
    return (graft_reader){{edge->to}, slot, edge->next};
}

graft_reader graft_first_reader(const graft_graph *graph, graft_port port) {
    return reader_at(graph, port_or_dummy(graph, port)->first_reader);
}

graft_reader graft_first_waiter(const graft_graph *graph, graft_node_id node) {
    return reader_at(graph, node_or_dummy(graph, node)->first_waiter);
}

graft_reader graft_next_reader(const graft_graph *graph, graft_reader reader) {
    return reader_at(graph, reader.next);
}
