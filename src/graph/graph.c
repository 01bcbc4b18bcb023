/* Making a graph, and reading it. */
#include "base/arguments.h"
#include "graft/rewrite.h"
#include "graph/edit.h"

static graft_status set_up(graft_graph *graph, const graft_graph_options *options, graft_error *err) {
    graft_arena *arena = &graph->arena;
    GRAFT_TRY(graft_read_options(&graph->dialect, sizeof graph->dialect, options->dialect, err));
    if (!options->dialect)
        graph->dialect = (graft_dialect){sizeof(graft_dialect), "plain", GRAFT_DIALECT_NAMES_NODES};
    graph->dialect_state = options->dialect_state;
    GRAFT_NEED(
        GRAFT_PUSH(arena, &graph->nodes, (graft_node){0}) &&
        GRAFT_PUSH(arena, &graph->edges, (graft_edge){0}) &&
        GRAFT_PUSH(arena, &graph->ports, (graft_port_record){0}) &&
        GRAFT_PUSH(arena, &graph->infos, (graft_port_info){0}) &&
        GRAFT_PUSH(arena, &graph->extras, (graft_node_extra){0}) &&
        GRAFT_PUSH(arena, &graph->regions, (graft_region){0}) &&
        graft_new_region(graph, (graft_region){.kind = GRAFT_REGION_MAIN, .state = GRAFT_REGION_LIVE}));
    return GRAFT_OK;
}

graft_status graft_graph_create(const graft_graph_options *options, graft_graph **out_graph,
                                graft_error *err) {
    GRAFT_REQUIRE(out_graph);
    graft_graph_options settings;
    *out_graph = NULL;
    GRAFT_TRY(graft_read_options(&settings, sizeof settings, options, err));
    GRAFT_TRY(graft_check_allocator(settings.allocator, err));
    graft_graph *graph = graft_new_owner(settings.allocator, sizeof *graph);
    GRAFT_NEED(graph);
    graft_status status = set_up(graph, &settings, err);
    if (status == GRAFT_OK)
        *out_graph = graph;
    else
        graft_graph_destroy(graph);
    return status;
}

void graft_graph_destroy(graft_graph *graph) {
    if (!graph)
        return;
    if (graph->codec && graph->codec->destroy)
        graph->codec->destroy(graph->dialect_state);
    if (graph->release_model)
        graph->release_model(graph->model);
    graft_destroy_owner(graph);
}

const graft_dialect *graft_graph_dialect(const graft_graph *graph) {
    return &graph->dialect;
}

graft_graph_counts graft_graph_count(const graft_graph *graph) {
    graft_graph_counts counts = {0};
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (node->region && !(node->traits & GRAFT_TRAIT_IMPLICIT)) {
            counts.nodes++;
            uint32_t outermost = node->region;
            while (graft_region_at(graph, outermost)->owner)
                outermost = graft_parent_region(graph, outermost);
            counts.function_nodes += outermost != GRAFT_MAIN;
            counts.data_edges += node->input_count;
            counts.control_edges += node->control_count;
        }
    }
    GRAFT_EACH_REGION (region, graph)
        counts.functions += graft_region_at(graph, region)->kind == GRAFT_REGION_FUNCTION;
    return counts;
}

graft_string graft_graph_preset(const graft_graph *graph, graft_string name) {
    return graph->dialect.preset ? graph->dialect.preset(graph->dialect_state, name) : (graft_string){0};
}

graft_string graft_graph_known_op(const graft_graph *graph, size_t index) {
    return graph->dialect.known_op ? graph->dialect.known_op(graph->dialect_state, index) : (graft_string){0};
}

bool graft_graph_knows_op(const graft_graph *graph, graft_string op, graft_string *nearest) {
    if (graft_symbol_find(&graph->ops, op))
        return true;
    graft_string known;
    for (size_t i = 0; (known = graft_graph_known_op(graph, i)).size; i++)
        if (graft_string_equal(known, op))
            return true;
    if (nearest) {
        graft_nearest search = graft_nearest_to(op);
        for (uint32_t i = 0; i < graph->ops.strings.count; i++)
            graft_nearest_offer(&search, graph->ops.strings.items[i]);
        for (size_t i = 0; (known = graft_graph_known_op(graph, i)).size; i++)
            graft_nearest_offer(&search, known);
        *nearest = search.best;
    }
    return false;
}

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

graft_status graft_check_node(const graft_graph *graph, graft_node_id node, graft_error *err) {
    GRAFT_REQUIRE(graph);
    if (graft_node_exists(graph, node))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_ARGUMENT, "node id %u is not a node of this graph", node.raw);
}

graft_status graft_check_inner_node(const graft_graph *graph, graft_node_id node, graft_error *err) {
    GRAFT_TRY(graft_check_node(graph, node, err));
    if (graft_is_rim(graft_node_at(graph, node.raw)))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "node id %u is part of a region's rim", node.raw);
    return GRAFT_OK;
}

graft_status graft_check_region(const graft_graph *graph, graft_region_id region, graft_error *err) {
    GRAFT_REQUIRE(graph);
    if (graft_region_kind_of(graph, region))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_ARGUMENT, "region id %u is not a region of this graph", region.raw);
}

graft_status graft_blame_region(const graft_graph *graph, uint32_t id, graft_status status,
                                graft_error *err) {
    const graft_region *region = graft_region_at(graph, id);
    if (status == GRAFT_OK || !id || id == GRAFT_MAIN)
        return status;
    graft_error_prepend(err, "%s \"%.*s\"", region->owner ? "body" : "function", GRAFT_FMT(region->name));
    return region->owner ? graft_blame_node(graph, region->owner, status, err) : status;
}

graft_status graft_blame_node(const graft_graph *graph, uint32_t id, graft_status status, graft_error *err) {
    const graft_node *node = graft_node_at(graph, id);
    if (status == GRAFT_OK)
        return status;
    if (graft_is_rim(node)) {
        graft_error_prepend(err, node->position == GRAFT_AT_RESULTS ? "outputs" : "inputs");
    } else {
        graft_string label = graft_node_label(graph, graft_node_id_of(id)), op = graft_op_of(graph, node);
        graft_error_prepend(err, "node \"%.*s\" (%.*s)", GRAFT_FMT(label), GRAFT_FMT(op));
    }
    return graft_blame_region(graph, node->region, status, err);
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
    if (own.size && (graft_is_rim(node) || !(graph->dialect.flags & GRAFT_DIALECT_NAMES_NODES)))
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
