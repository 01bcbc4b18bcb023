/* A GraphProto or a FunctionProto into a region.
 *
 * Each value goes straight into the graph's index of port names. Until the draft is committed, the node of
 * its port is a position. Bodies come after that, so they find outer values as any caller would. */
#include "formats/onnx/load/region.h"

/* How many items ahead memory is asked for. */
enum { AHEAD = 8 };

/* The value of this name in the region, or 0. The probe is then where it would go. */
GRAFT_INLINE uint32_t find_value(const graft_onnx_reader *r, graft_probe *probe, graft_string name) {
    uint32_t value;
    do
        value = graft_probe_next(probe);
    while (value && (value < r->first_value || !graft_string_equal(r->graph->infos.items[value].name, name)));
    return value;
}

static uint32_t value_named(const graft_onnx_reader *r, graft_string name) {
    graft_probe probe = graft_table_probe(&r->graph->port_names, graft_name_hash(name, r->region));
    return find_value(r, &probe, name);
}

/* Names a node as graft_node_label will. */
static graft_status blame(graft_onnx_reader *r, uint32_t position, graft_error *err) {
    if (position < GRAFT_AT_FIRST)
        return graft_blame_region(r->graph, r->region, GRAFT_ERR_INVALID, err);
    graft_draft_node *node = &r->draft.nodes.items[position];
    graft_cursor cursor = graft_cursor_over(graft_first_field(graft_span_text(r->graph, node->source)).bytes);
    for (graft_string output; !node->name.size && graft_next_bytes(&cursor, ONNX_NODE_OUTPUT, &output);)
        node->name = graft_span_of(r->graph, output);
    return graft_draft_blame(&r->draft, position, GRAFT_ERR_INVALID, err);
}

static graft_status index_values(graft_onnx_reader *r, uint32_t first, graft_error *err) {
    graft_graph *graph = r->graph;
    graft_table *table = &graph->port_names;
    const uint32_t *hashes = r->value_hashes.items;
    GRAFT_NEED(graft_table_reserve(&graph->arena, table, graph->infos.count - first));
    for (uint32_t value = first; value < graph->infos.count; value++) {
        if (value + AHEAD < graph->infos.count)
            GRAFT_PREFETCH(
                &table->slots[graft_table_probe(table, hashes[value - r->first_value + AHEAD]).at]);
        graft_port_info *info = &graph->infos.items[value];
        graft_probe probe = graft_table_probe(table, hashes[value - r->first_value]);
        uint32_t earlier = find_value(r, &probe, info->name);
        if (!earlier) {
            graft_table_put(table, &probe, value);
        } else if (value < r->initializer_end) {
            /* ONNX Runtime takes the last of two initializers with one name. */
            graft_port_info *hidden = &graph->infos.items[earlier];
            graft_port port = hidden->port;
            hidden->port = info->port;
            *info = (graft_port_info){.port = port};
        } else {
            graft_fail(err, GRAFT_ERR_INVALID, "the value \"%.*s\" is defined twice", GRAFT_FMT(info->name));
            return blame(r, info->port.node.raw, err);
        }
    }
    return GRAFT_OK;
}

static graft_string name_in(const graft_onnx_reader *r, graft_string entry) {
    return r->is_function ? entry : graft_last_bytes(entry, ONNX_VALUE_NAME);
}

/* An input that has an initializer is that node, whose mark is its place in the list, from 1. */
static graft_status read_inputs(graft_onnx_reader *r, graft_error *err) {
    graft_graph *graph = r->graph;
    uint32_t count = 0, overridable = 0;
    for (uint32_t i = 0; i < r->inputs.count; i++) {
        graft_string name = name_in(r, r->inputs.items[i]);
        uint32_t value = value_named(r, name);
        if (!value) {
            value = graph->infos.count;
            GRAFT_NEED(graft_onnx_add_value(r, name, GRAFT_AT_ARGUMENTS, count++));
        } else {
            graft_draft_node *node = &r->draft.nodes.items[graph->infos.items[value].port.node.raw];
            node->source_mark = i + 1;
            bool is_default = r->loader->onnx->ir_version >= ONNX_IR_UNLISTED_INITIALIZERS;
            if (is_default && !overridable)
                GRAFT_TRY(graft_onnx_implicit_kind(r, GRAFT_TRAIT_INPUT, &overridable, err));
            node->kind = is_default ? overridable : node->kind;
        }
        graph->infos.items[value].source = r->is_function ? (graft_string){0} : r->inputs.items[i];
    }
    GRAFT_NEED(graft_resize_ports(graph, graft_node_in_place(graph, r->region, GRAFT_AT_ARGUMENTS), count));
    return GRAFT_OK;
}

/* The checker forbids a function to read a value of the main graph, but ONNX Runtime runs that. The value
 * becomes an argument that no call gives and that is never saved. */
static graft_status borrow_from_main(graft_onnx_reader *r, graft_string name, graft_link *link,
                                     graft_error *err) {
    graft_graph *graph = r->graph;
    uint32_t arguments = graft_node_in_place(graph, r->region, GRAFT_AT_ARGUMENTS);
    *link = (graft_link){GRAFT_AT_ARGUMENTS, graft_node_at(graph, arguments)->port_count};
    r->loader->holds_all = true;
    for (uint32_t region = r->region; region; region = graft_parent_region(graph, region))
        graft_region_at(graph, region)->state |= GRAFT_REGION_FROZEN;
    GRAFT_NEED(graft_onnx_add_value(r, name, link->from, link->value) &&
               graft_resize_ports(graph, arguments, link->value + 1));
    return index_values(r, graph->infos.count - 1, err);
}

/* For a name that the region does not define: a captured value, or one that is missing. `reader` is the
 * position of the node that reads it. */
static graft_status resolve_outside(graft_onnx_reader *r, graft_string name, uint32_t reader, uint32_t slot,
                                    graft_link *link, graft_error *err) {
    graft_graph *graph = r->graph;
    for (uint32_t around = r->region; (around = graft_parent_region(graph, around));) {
        graft_port port = graft_lookup_port(graph, around, name);
        if (!port.node.raw)
            continue;
        GRAFT_NEED(graft_capture(graph, r->region, port, &port));
        *link = (graft_link){GRAFT_AT_CAPTURES, port.index};
        return GRAFT_OK;
    }
    if (r->region != GRAFT_MAIN && reader != GRAFT_AT_RESULTS &&
        graft_lookup_port(graph, GRAFT_MAIN, name).node.raw)
        return borrow_from_main(r, name, link, err);
    if (r->loader->options->allow_incomplete) {
        uint32_t kind;
        *link = (graft_link){r->draft.nodes.count};
        GRAFT_TRY(graft_onnx_implicit_kind(r, GRAFT_TRAIT_ABSENT, &kind, err));
        GRAFT_NEED(graft_onnx_add_value(r, name, link->from, 0) &&
                   graft_draft_add_node(&r->draft, name, GRAFT_S(""), 0, kind));
        return index_values(r, graph->infos.count - 1, err);
    }
    graft_nearest nearest = graft_nearest_to(name);
    for (uint32_t value = r->first_value; value < graph->infos.count; value++)
        if (graph->infos.items[value].port.node.raw != reader)
            graft_nearest_offer(&nearest, graph->infos.items[value].name);
    graft_fail(err, GRAFT_ERR_INVALID, "%s %u is missing: no value is named \"%.*s\"",
               reader == GRAFT_AT_RESULTS ? "output" : "input", slot, GRAFT_FMT(name));
    graft_error_suggest(err, &nearest);
    return blame(r, reader, err);
}

GRAFT_INLINE graft_status resolve(graft_onnx_reader *r, graft_string name, uint32_t hash, uint32_t reader,
                                  uint32_t slot, graft_link *link, graft_error *err) {
    graft_probe probe = graft_table_probe(&r->graph->port_names, hash);
    uint32_t value = name.size ? find_value(r, &probe, name) : 0;
    graft_port port = r->graph->infos.items[value].port;
    *link = (graft_link){port.node.raw, port.index};
    return value || (!name.size && reader != GRAFT_AT_RESULTS)
               ? GRAFT_OK
               : resolve_outside(r, name, reader, slot, link, err);
}

static graft_status resolve_inputs(graft_onnx_reader *r, graft_error *err) {
    graft_draft *draft = &r->draft;
    const graft_table *table = &r->graph->port_names;
    graft_link *links = draft->inputs.items;
    for (uint32_t input = 0, reader = GRAFT_AT_FIRST; input < draft->inputs.count; input++) {
        if (input + 2 * AHEAD < draft->inputs.count && table->capacity) {
            GRAFT_PREFETCH(&table->slots[graft_table_probe(table, links[input + 2 * AHEAD].from).at]);
            GRAFT_PREFETCH(r->graph->file.data + draft->input_names.items[input + 2 * AHEAD].offset);
        }
        while (draft->first_input.items[reader + 1] <= input)
            reader++;
        GRAFT_TRY(resolve(r, graft_span_text(r->graph, draft->input_names.items[input]), links[input].from,
                          reader, input - draft->first_input.items[reader], &links[input], err));
    }
    GRAFT_NEED(GRAFT_RESERVE(&r->scratch, &r->results, r->outputs.count));
    for (uint32_t i = 0; i < r->outputs.count; i++) {
        graft_string name = name_in(r, r->outputs.items[i]);
        GRAFT_TRY(resolve(r, name, graft_name_hash(name, r->region), GRAFT_AT_RESULTS, i,
                          &r->results.items[r->results.count++], err));
    }
    return GRAFT_OK;
}

/* The first description that has a type counts. */
static void attach_descriptions(graft_onnx_reader *r, const graft_onnx_strings *list) {
    graft_port_info *infos = r->graph->infos.items;
    for (uint32_t i = 0, value = 0; i < list->count; i++) {
        graft_string name = graft_last_bytes(list->items[i], ONNX_VALUE_NAME);
        /* They mostly come in the order of the values. */
        if (++value < r->first_value || value >= r->graph->infos.count ||
            !graft_string_equal(infos[value].name, name))
            value = value_named(r, name);
        if (value && !graft_last_bytes(infos[value].source, ONNX_VALUE_TYPE).size)
            infos[value].source = list->items[i];
    }
}

static bool connect_values(graft_onnx_reader *r) {
    graft_graph *graph = r->graph;
    const uint32_t *id_at = graft_region_at(graph, r->region)->order.items;
    for (uint32_t value = r->first_value; value < graph->infos.count; value++) {
        graft_port *port = &graph->infos.items[value].port;
        port->node.raw = id_at[port->node.raw];
        graft_port_record_of(graph, *port)->info = value;
    }
    bool connected = graft_resize_inputs(graph, id_at[GRAFT_AT_RESULTS], r->results.count, 0);
    for (uint32_t i = 0; connected && i < r->results.count; i++)
        connected = graft_connect(graph, id_at[GRAFT_AT_RESULTS], i,
                                  graft_port_at(id_at[r->results.items[i].from], r->results.items[i].value));
    return connected;
}

/* No edge leads from the scale and the zero point that an annotation names. */
static void hold_quantization_parameters(graft_onnx_reader *r) {
    graft_onnx_strings fields = r->loader->onnx->other_fields.items[r->region];
    for (uint32_t i = 0; i < fields.count; i++) {
        graft_field field = graft_first_field(fields.items[i]);
        graft_cursor cursor = graft_cursor_over(field.bytes);
        for (graft_string entry; field.tag == GRAFT_BYTES_TAG(ONNX_GRAPH_ANNOTATION) &&
                                 graft_next_bytes(&cursor, ONNX_ANNOTATION_PARAMETER, &entry);) {
            uint32_t value = value_named(r, graft_last_bytes(entry, ONNX_ENTRY_VALUE));
            graft_node *node = graft_node_at(r->graph, r->graph->infos.items[value].port.node.raw);
            if (value && !graft_is_rim(node))
                node->traits |= GRAFT_TRAIT_HELD;
        }
    }
}

/* ONNX forbids shadowing, but its checker accepts an initializer that shadows. Where a sibling body reads the
 * outer value, ONNX Runtime feeds that to both. */
static bool override_initializers(graft_graph *graph, uint32_t owner) {
    const graft_node_extra extra = *graft_extra_of(graph, graft_node_at(graph, owner));
    uint32_t first = graft_node_at(graph, owner)->input_count - extra.capture_count;
    for (uint32_t slot = first; slot < first + extra.capture_count; slot++) {
        graft_port outer = graft_node_input(graph, graft_node_id_of(owner), slot), captured;
        graft_string name = graft_info_of(graph, graft_follow_captures(graph, outer))->name;
        for (uint32_t i = 0; i < extra.body_count; i++) {
            graft_port inner = graft_lookup_port(graph, extra.bodies[i], name);
            if (!inner.node.raw || graft_is_rim(graft_node_at(graph, inner.node.raw)) ||
                !(graft_node_at(graph, inner.node.raw)->traits & GRAFT_TRAIT_IMPLICIT))
                continue;
            if (!graft_capture(graph, extra.bodies[i], outer, &captured))
                return false;
            GRAFT_EACH_READER (edge, graph, inner)
                if (!graft_write_edge(graph, edge, captured.node.raw, captured.index))
                    return false;
        }
    }
    return true;
}

static graft_status load_bodies(graft_onnx_loader *loader, uint32_t owner, graft_error *err) {
    graft_graph *graph = loader->graph;
    GRAFT_EACH_BYTES (attr, graft_onnx_node_proto(graft_node_at(graph, owner)), ONNX_NODE_ATTR) {
        graft_cursor cursor = graft_cursor_over(attr);
        for (graft_field field; graft_next_field(&cursor, &field);) {
            if (field.tag != GRAFT_BYTES_TAG(ONNX_ATTR_GRAPH) &&
                field.tag != GRAFT_BYTES_TAG(ONNX_ATTR_GRAPHS))
                continue;
            uint32_t body = graft_new_body(graph, owner, graft_last_bytes(attr, ONNX_ATTR_NAME));
            GRAFT_NEED(body);
            graft_region_at(graph, body)->source = field.bytes;
            GRAFT_TRY(graft_onnx_load_region(loader, body, err));
        }
    }
    GRAFT_NEED(override_initializers(graph, owner));
    return GRAFT_OK;
}

static graft_status read_region(graft_onnx_reader *r, graft_error *err) {
    graft_graph *graph = r->graph;
    graft_cursor nodes = {0};
    size_t node_count = 0;
    GRAFT_NEED(graft_draft_init(&r->draft, graph, r->region, &r->scratch) &&
               GRAFT_PUSH(&r->scratch, &r->draft.kinds, (graft_draft_kind){0}) &&
               GRAFT_PUSH(&r->scratch, &r->keys, (graft_onnx_kind_key){0}));
    GRAFT_TRY(graft_onnx_read_fields(r, graft_region_at(graph, r->region)->source, &nodes, &node_count, err));
    GRAFT_NEED(graft_table_reserve(&graph->arena, &graph->port_names,
                                   node_count + r->value_hashes.count + r->inputs.count));
    GRAFT_TRY(index_values(r, r->first_value, err));
    GRAFT_TRY(read_inputs(r, err));
    GRAFT_TRY(graft_onnx_read_nodes(r, nodes, node_count, err));
    GRAFT_TRY(index_values(r, r->initializer_end, err));
    GRAFT_TRY(resolve_inputs(r, err));
    if (!r->is_function)
        attach_descriptions(r, &r->outputs);
    attach_descriptions(r, &r->value_infos);
    GRAFT_TRY(graft_draft_index(&r->draft, err));
    GRAFT_TRY(graft_draft_commit(&r->draft, err));
    GRAFT_NEED(connect_values(r));
    if (!r->is_function)
        hold_quantization_parameters(r);
    for (uint32_t i = 0; i < r->owners.count; i++)
        GRAFT_TRY(load_bodies(r->loader, graft_node_in_place(graph, r->region, r->owners.items[i]), err));
    graft_u32_vec order;
    return (r->draft.cyclic || r->owners.count) && !r->loader->options->allow_incomplete
               ? graft_order_region(graph, r->region, NULL, 0, &r->scratch, &order, err)
               : GRAFT_OK;
}

graft_status graft_onnx_load_region(graft_onnx_loader *loader, uint32_t region, graft_error *err) {
    graft_graph *graph = loader->graph;
    graft_onnx_reader r = {loader,
                           graph,
                           .region = region,
                           .is_function = graft_region_at(graph, region)->kind == GRAFT_REGION_FUNCTION,
                           .unchecked = region == GRAFT_MAIN,
                           .first_value = graph->infos.count};
    graft_arena_init(&r.scratch, graph->arena.allocator);
    graft_status status = read_region(&r, err);
    graft_arena_release(&r.scratch);
    return status;
}
