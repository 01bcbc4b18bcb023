/* Finding nodes, ports and functions by name, and changing names. */
#include "base/arguments.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"

uint32_t graft_lookup_node(const graft_graph *graph, uint32_t region, graft_string name) {
    for (uint32_t home = region; home && name.size; home = graft_region_at(graph, home)->origin) {
        graft_probe probe = graft_table_probe(&graph->node_names, graft_name_hash(name, home));
        for (uint32_t id; (id = graft_probe_next(&probe));)
            if (id < graph->nodes.count && graft_node_at(graph, id)->region == region &&
                graft_string_equal(graft_name_of(graft_node_at(graph, id)), name))
                return id;
    }
    return 0;
}

graft_port graft_lookup_port(const graft_graph *graph, uint32_t region, graft_string name) {
    for (uint32_t home = region; home && graph->port_names.count;
         home = graft_region_at(graph, home)->origin) {
        graft_probe probe = graft_table_probe(&graph->port_names, graft_name_hash(name, home));
        for (uint32_t id; (id = graft_probe_next(&probe));) {
            const graft_port_info *info = &graph->infos.items[id < graph->infos.count ? id : 0];
            const graft_node *node = graft_node_at(graph, info->port.node.raw);
            if (node->region == region && info->port.index < node->port_count &&
                graft_port_record_of(graph, info->port)->info == id && graft_string_equal(info->name, name))
                return info->port;
        }
    }
    return (graft_port){0};
}

graft_region_id graft_find_function(const graft_graph *graph, graft_string name) {
    graft_probe probe = graft_table_probe(&graph->function_names, graft_name_hash(name, 0));
    for (graft_region_id id; (id.raw = graft_probe_next(&probe));)
        if (graft_region_kind_of(graph, id) == GRAFT_REGION_FUNCTION &&
            graft_string_equal(graft_region_at(graph, id.raw)->name, name))
            return id;
    return (graft_region_id){0};
}

graft_node_id graft_find_node(const graft_graph *graph, graft_region_id region, graft_string name) {
    return graft_node_id_of(graft_region_kind_of(graph, region) ? graft_lookup_node(graph, region.raw, name)
                                                                : 0);
}

void graft_suggest_name(const graft_graph *graph, uint32_t region, graft_string name, graft_error *err) {
    graft_nearest nearest = graft_nearest_to(name);
    const graft_u32_vec *order = &graft_region_at(graph, region)->order;
    for (uint32_t position = 0; err && position < order->count; position++) {
        const graft_node *node = graft_node_at(graph, order->items[position]);
        for (uint32_t index = 0; index < node->port_count; index++)
            graft_nearest_offer(&nearest,
                                graft_info_of(graph, graft_port_at(order->items[position], index))->name);
        if (!(node->traits & GRAFT_TRAIT_ABSENT))
            graft_nearest_offer(&nearest, graft_name_of(node));
    }
    graft_error_suggest(err, &nearest);
}

graft_status graft_find_port(const graft_graph *graph, graft_region_id region, graft_string name,
                             graft_port *out_port, graft_error *err) {
    GRAFT_REQUIRE(out_port);
    GRAFT_TRY(graft_check_region(graph, region, err));
    *out_port = graft_lookup_port(graph, region.raw, name);
    if (out_port->node.raw)
        return GRAFT_OK;
    graft_string node_name = name;
    uint32_t index = 0, id = graft_lookup_node(graph, region.raw, name);
    if (!id && graft_split_index(name, &node_name, &index))
        id = graft_lookup_node(graph, region.raw, node_name);
    if (!id) {
        graft_fail(err, GRAFT_ERR_NOT_FOUND, "no tensor or node is named \"%.*s\"", GRAFT_FMT(node_name));
        graft_suggest_name(graph, region.raw, node_name, err);
        return GRAFT_ERR_NOT_FOUND;
    }
    uint32_t port_count = graft_node_at(graph, id)->port_count;
    if (index >= port_count)
        return GRAFT_FAIL_AT(graph, id, GRAFT_ERR_NOT_FOUND, "there is no output %u; it has %u", index,
                             port_count);
    *out_port = graft_port_at(id, index);
    return GRAFT_OK;
}

static bool name_is_taken(const graft_graph *graph, uint32_t region, graft_string name) {
    for (; region; region = graft_parent_region(graph, region))
        if (graft_lookup_node(graph, region, name) || graft_lookup_port(graph, region, name).node.raw)
            return true;
    return false;
}

graft_string graft_fresh_name(const graft_graph *graph, uint32_t region, graft_string stem, uint32_t *counter,
                              graft_arena *storage) {
    char *text = graft_arena_alloc(storage, stem.size + GRAFT_NUMBER_SIZE, 1);
    if (!text)
        return (graft_string){0};
    graft_string name = {stem.size ? memcpy(text, stem.data, stem.size) : text, stem.size};
    text[stem.size] = '_';
    while (!name.size || name_is_taken(graph, region, name))
        name.size = (size_t)(graft_put_decimal(text + stem.size + 1, ++*counter) - text);
    return name;
}

static bool add_to_index(graft_graph *graph, graft_table *table, graft_string name, uint32_t region,
                         uint32_t value) {
    if (!graft_table_reserve(&graph->arena, table, 1))
        return false;
    /* Undoing leaves its entries behind, and an edit that is made again and again must not pile them up. */
    graft_probe probe = graft_table_probe(table, graft_name_hash(name, region));
    for (uint32_t listed; (listed = graft_probe_next(&probe));)
        if (listed == value)
            return true;
    graft_table_put(table, &probe, value);
    return true;
}

bool graft_index_node(graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    return !node->name_size || add_to_index(graph, &graph->node_names, graft_name_of(node), node->region, id);
}

bool graft_index_function(graft_graph *graph, uint32_t function) {
    return add_to_index(graph, &graph->function_names, graft_region_at(graph, function)->name, 0, function);
}

bool graft_label_port(graft_graph *graph, graft_port port, graft_string name, graft_string source) {
    uint32_t info = graph->infos.count;
    return GRAFT_PUSH(&graph->arena, &graph->infos, (graft_port_info){name, source, port}) &&
           graft_write_port(graph, port, graft_port_record_of(graph, port)->type, info) &&
           (!name.size ||
            add_to_index(graph, &graph->port_names, name, graft_node_at(graph, port.node.raw)->region, info));
}

graft_status graft_check_node_name(const graft_graph *graph, uint32_t region, graft_string name,
                                   graft_error *err) {
    if (name.size > INT32_MAX)
        return graft_fail(err, GRAFT_ERR_LIMIT, "a name is longer than 2 GiB");
    if (!name.size && graft_names_nodes(graph))
        return graft_fail(err, GRAFT_ERR_INVALID, "a node needs a name");
    if (graft_lookup_node(graph, region, name))
        return graft_fail(err, GRAFT_ERR_INVALID, "two nodes are named \"%.*s\"", GRAFT_FMT(name));
    return graph->dialect.check_name ? graph->dialect.check_name(graph->dialect_state, name, err) : GRAFT_OK;
}

static graft_status rename_node(graft_graph *graph, graft_node_id id, graft_string name, graft_error *err) {
    GRAFT_TRY(graft_check_inner_node(graph, id, err));
    if (graft_string_equal(graft_node_name(graph, id), name))
        return GRAFT_OK;
    GRAFT_TRY(graft_check_node_name(graph, graft_node_at(graph, id.raw)->region, name, err));
    GRAFT_NEED(graft_string_keep(&graph->arena, &name));
    graft_node *node = graft_write_node(graph, id.raw, GRAFT_EDITED_FIELDS);
    GRAFT_NEED(node);
    node->name = name.data;
    node->name_size = (uint32_t)name.size;
    GRAFT_NEED(graft_index_node(graph, id.raw) && graft_write_readers_edited(graph, node->first_waiter));
    for (uint32_t index = 0; index < node->port_count; index++)
        GRAFT_NEED(graft_write_readers_edited(
            graph, graft_port_record_of(graph, graft_output_of(id, index))->first_reader));
    return GRAFT_OK;
}

graft_status graft_node_rename(graft_graph *graph, graft_node_id node, graft_string name, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, rename_node(graph, node, name, err));
}

static graft_status rename_port(graft_graph *graph, graft_port port, graft_string name, graft_error *err) {
    GRAFT_TRY(graft_check_node(graph, port.node, err));
    uint32_t region = graft_node_at(graph, port.node.raw)->region;
    GRAFT_TRY(graft_admit_source(graph, region, port, err));
    if (graft_string_equal(graft_info_of(graph, port)->name, name))
        return GRAFT_OK;
    if (name.size && graft_lookup_port(graph, region, name).node.raw)
        return graft_fail(err, GRAFT_ERR_INVALID, "two tensors are named \"%.*s\"", GRAFT_FMT(name));
    /* Waiters need no mark: only an argument's go by its name, and an edited function spells all edges anew.
     */
    GRAFT_NEED(graft_string_keep(&graph->arena, &name) &&
               graft_label_port(graph, port, name, graft_info_of(graph, port)->source) &&
               graft_write_edited(graph, port.node.raw, GRAFT_EDITED_PORTS) &&
               graft_write_readers_edited(graph, graft_port_record_of(graph, port)->first_reader));
    return GRAFT_OK;
}

graft_status graft_port_rename(graft_graph *graph, graft_port port, graft_string name, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, rename_port(graph, port, name, err));
}
