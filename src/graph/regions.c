/* Functions, nested bodies and their rims. */
#include "base/arguments.h"
#include "graph/edit.h"

static uint32_t add_rim_node(graft_graph *graph, uint32_t region, uint32_t position) {
    return graft_new_node(graph, region, position, (graft_node){.traits = GRAFT_TRAIT_IMPLICIT});
}

uint32_t graft_new_region(graft_graph *graph, graft_region fields) {
    uint32_t id = graph->regions.count;
    fields.order = (graft_u32_vec){.count = GRAFT_AT_FIRST, .capacity = GRAFT_AT_FIRST};
    if (!GRAFT_ZEROED(&graph->arena, fields.order.items, GRAFT_AT_FIRST) ||
        !GRAFT_PUSH(&graph->arena, &graph->regions, fields) || !add_rim_node(graph, id, GRAFT_AT_ARGUMENTS) ||
        !add_rim_node(graph, id, GRAFT_AT_RESULTS))
        return 0;
    return fields.kind != GRAFT_REGION_FUNCTION || graft_index_function(graph, id) ? id : 0;
}

bool graft_new_order(graft_graph *graph, uint32_t region, size_t count, graft_u32_vec *order) {
    *order = (graft_u32_vec){0};
    if (!GRAFT_RESERVE(&graph->arena, order, GRAFT_AT_FIRST + count))
        return false;
    memcpy(order->items, graft_region_at(graph, region)->order.items, GRAFT_AT_FIRST * sizeof *order->items);
    order->count = GRAFT_AT_FIRST;
    return true;
}

uint32_t graft_new_body(graft_graph *graph, uint32_t owner, graft_string name) {
    graft_node_extra extra = *graft_extra_of(graph, graft_node_at(graph, owner));
    uint32_t *bodies;
    if (!GRAFT_ALLOC(&graph->arena, bodies, extra.body_count + 1))
        return 0;
    for (uint32_t i = 0; i < extra.body_count; i++)
        bodies[i] = extra.bodies[i];
    uint32_t body = graft_new_region(
        graph,
        (graft_region){.name = name, .kind = GRAFT_REGION_BODY, .state = GRAFT_REGION_LIVE, .owner = owner});
    bodies[extra.body_count++] = body;
    extra.bodies = bodies;
    return body && graft_set_extra(graph, owner, extra) ? body : 0;
}

bool graft_erase_region(graft_graph *graph, uint32_t id) {
    const graft_region *region = graft_region_at(graph, id);
    for (uint32_t position = 0; position < region->order.count; position++)
        if (region->order.items[position] && !graft_erase_node(graph, region->order.items[position]))
            return false;
    return graft_write_region_state(graph, id, region->state & ~(uint32_t)GRAFT_REGION_LIVE);
}

/* Searches the port's readers and the owner's captures at once, so that it costs the shorter list. */
static uint32_t capture_index(const graft_graph *graph, uint32_t owner, graft_port outer) {
    const graft_node *node = graft_node_at(graph, owner);
    uint32_t count = graft_extra_of(graph, node)->capture_count,
             first = node->first_edge + node->input_count - count;
    uint32_t reader = graft_port_record_of(graph, outer)->first_reader;
    for (uint32_t index = 0; index < count && reader; index++, reader = graph->edges.items[reader].next) {
        if (graft_port_equal(graft_edge_source(&graph->edges.items[first + index]), outer))
            return index;
        if (reader - first < count)
            return reader - first;
    }
    return count;
}

bool graft_capture(graft_graph *graph, uint32_t body, graft_port outer, graft_port *inner) {
    uint32_t owner = graft_region_at(graph, body)->owner, parent = graft_parent_region(graph, body);
    if (graft_node_at(graph, outer.node.raw)->region != parent &&
        !graft_capture(graph, parent, outer, &outer))
        return false;
    graft_node_extra extra = *graft_extra_of(graph, graft_node_at(graph, owner));
    uint32_t index = capture_index(graph, owner, outer);
    if (index == extra.capture_count++ &&
        (!graft_append_input(graph, owner, (graft_source){outer.node.raw, outer.index}) ||
         !graft_set_extra(graph, owner, extra)))
        return false;
    uint32_t captures = graft_node_in_place(graph, body, GRAFT_AT_CAPTURES);
    if (!captures && !(captures = add_rim_node(graph, body, GRAFT_AT_CAPTURES)))
        return false;
    *inner = graft_port_at(captures, index);
    return graft_resize_ports(graph, captures,
                              GRAFT_MAX(index + 1, graft_node_at(graph, captures)->port_count)) &&
           graft_write_port(graph, *inner, graft_port_record_of(graph, outer)->type, 0);
}

graft_port graft_follow_captures(const graft_graph *graph, graft_port port) {
    for (const graft_node *node;
         (node = graft_node_at(graph, port.node.raw))->position == GRAFT_AT_CAPTURES;) {
        const graft_node *owner = graft_node_at(graph, graft_region_at(graph, node->region)->owner);
        uint32_t first = graft_own_input_count(graph, owner);
        port = graft_edge_source(&graft_edges_of(graph, owner)[first + port.index]);
    }
    return port;
}

static graft_status add_function(graft_graph *graph, graft_string name, graft_region_id *out_region,
                                 graft_error *err) {
    GRAFT_REQUIRE(out_region);
    if (!name.size)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "a function needs a name");
    if (graft_find_function(graph, name).raw)
        return graft_fail(err, GRAFT_ERR_INVALID, "two functions are named \"%.*s\"", GRAFT_FMT(name));
    GRAFT_NEED(graft_string_keep(&graph->arena, &name));
    out_region->raw = graft_new_region(
        graph, (graft_region){.name = name, .kind = GRAFT_REGION_FUNCTION, .state = GRAFT_REGION_LIVE});
    GRAFT_NEED(out_region->raw);
    return GRAFT_OK;
}

graft_status graft_function_add(graft_graph *graph, graft_string name, graft_region_id *out_region,
                                graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, add_function(graph, name, out_region, err));
}

graft_status graft_function_remove(graft_graph *graph, graft_region_id function, graft_error *err) {
    GRAFT_REQUIRE(graph);
    if (graft_region_kind_of(graph, function) != GRAFT_REGION_FUNCTION)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "region id %u is not a function of this graph",
                          function.raw);
    GRAFT_RETURN_ATOMIC(graph, graft_erase_region(graph, function.raw) ? GRAFT_OK : graft_no_memory(err));
}

static graft_status add_body(graft_graph *graph, graft_node_id owner, graft_string name,
                             graft_region_id *out_region, graft_error *err) {
    GRAFT_REQUIRE(out_region);
    GRAFT_TRY(graft_check_inner_node(graph, owner, err));
    unsigned depth = 0;
    for (uint32_t region = graft_node_at(graph, owner.raw)->region; region;
         region = graft_parent_region(graph, region))
        depth++;
    if (depth > GRAFT_MAX_NESTING)
        return graft_fail(err, GRAFT_ERR_LIMIT, "bodies are nested more than %d deep", GRAFT_MAX_NESTING);
    GRAFT_NEED(graft_string_keep(&graph->arena, &name) &&
               (out_region->raw = graft_new_body(graph, owner.raw, name)));
    return GRAFT_OK;
}

graft_status graft_body_add(graft_graph *graph, graft_node_id owner, graft_string name,
                            graft_region_id *out_region, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, add_body(graph, owner, name, out_region, err));
}

static graft_status capture(graft_graph *graph, graft_region_id body, graft_port outer, graft_port *out_port,
                            graft_error *err) {
    GRAFT_REQUIRE(out_port);
    GRAFT_TRY(graft_check_region(graph, body, err));
    GRAFT_TRY(graft_check_node(graph, outer.node, err));
    uint32_t around = graft_parent_region(graph, body.raw);
    while (around && around != graft_node_at(graph, outer.node.raw)->region)
        around = graft_parent_region(graph, around);
    if (!around)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "a body can capture only from the regions around it");
    GRAFT_TRY(graft_admit_source(graph, around, outer, err));
    GRAFT_NEED(graft_capture(graph, body.raw, outer, out_port));
    return GRAFT_OK;
}

graft_status graft_body_capture(graft_graph *graph, graft_region_id body, graft_port outer,
                                graft_port *out_port, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, capture(graph, body, outer, out_port, err));
}

static graft_status add_argument(graft_graph *graph, graft_region_id region, graft_string name,
                                 graft_type type, graft_port *out_port, graft_error *err) {
    GRAFT_TRY(graft_check_region(graph, region, err));
    uint32_t arguments = graft_node_in_place(graph, region.raw, GRAFT_AT_ARGUMENTS);
    graft_port port = graft_port_at(arguments, graft_node_at(graph, arguments)->port_count);
    GRAFT_NEED(graft_resize_ports(graph, arguments, port.index + 1));
    GRAFT_TRY(graft_port_set_type(graph, port, type, err));
    if (out_port)
        *out_port = port;
    return graft_port_rename(graph, port, name, err);
}

graft_status graft_region_add_argument(graft_graph *graph, graft_region_id region, graft_string name,
                                       graft_type type, graft_port *out_port, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, add_argument(graph, region, name, type, out_port, err));
}

static graft_status add_result(graft_graph *graph, graft_region_id region, graft_port port,
                               graft_error *err) {
    GRAFT_TRY(graft_check_region(graph, region, err));
    GRAFT_TRY(graft_check_node(graph, port.node, err));
    GRAFT_TRY(graft_admit_source(graph, region.raw, port, err));
    GRAFT_NEED(graft_append_input(graph, graft_node_in_place(graph, region.raw, GRAFT_AT_RESULTS),
                                  (graft_source){port.node.raw, port.index}));
    return GRAFT_OK;
}

graft_status graft_region_add_result(graft_graph *graph, graft_region_id region, graft_port port,
                                     graft_error *err) {
    GRAFT_RETURN_RESHAPING(graph, add_result(graph, region, port, err));
}
