/* A node into a NodeProto, and an initializer into a TensorProto. What was not edited keeps its bytes. */
#include "formats/onnx/save/save.h"

void graft_onnx_emit_renamed(graft_emitter *emitter, uint32_t number, graft_string message,
                             uint32_t name_number, graft_string name) {
    if (graft_string_equal(graft_last_bytes(message, name_number), name)) {
        graft_emit_bytes(emitter, number, message);
        return;
    }
    graft_open_field renamed = graft_emit_open(emitter, number);
    graft_emit_bytes(emitter, name_number, name);
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; graft_next_field(&cursor, &field);)
        if (field.tag != GRAFT_BYTES_TAG(name_number))
            graft_emit_raw(emitter, graft_field_record(&field));
    graft_emit_close(emitter, renamed);
}

static void emit_stored_initializer(graft_emitter *emitter, const graft_field *record, graft_string name) {
    if (record->tag == GRAFT_BYTES_TAG(ONNX_GRAPH_INITIALIZER)) {
        graft_onnx_emit_renamed(emitter, ONNX_GRAPH_INITIALIZER, record->bytes, ONNX_TENSOR_NAME, name);
        return;
    }
    graft_open_field sparse = graft_emit_open(emitter, ONNX_GRAPH_SPARSE);
    graft_cursor cursor = graft_cursor_over(record->bytes);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        if (field.tag == GRAFT_BYTES_TAG(ONNX_SPARSE_VALUES))
            graft_onnx_emit_renamed(emitter, ONNX_SPARSE_VALUES, field.bytes, ONNX_TENSOR_NAME, name);
        else
            graft_emit_raw(emitter, graft_field_record(&field));
    }
    graft_emit_close(emitter, sparse);
}

graft_status graft_onnx_emit_initializer(graft_onnx_saver *saver, uint32_t id, graft_error *err) {
    const graft_node *node = graft_node_at(saver->graph, id);
    graft_string name = graft_onnx_value_name(saver, graft_port_at(id, 0));
    graft_field record = graft_first_field(graft_source_of(node));
    if (graft_onnx_is_initializer_record(&record) &&
        !graft_edited_attr(saver->graph, node, GRAFT_S("value"))) {
        emit_stored_initializer(saver->emitter, &record, name);
        return GRAFT_OK;
    }
    graft_attr value;
    GRAFT_TRY(graft_own_attr(saver->graph, node, GRAFT_S("value"), saver->scratch, &value, err));
    graft_status status =
        value.kind == GRAFT_ATTR_TENSOR && value.count
            ? graft_onnx_emit_tensor(saver, ONNX_GRAPH_INITIALIZER, value.as.tensors, name, err)
            : graft_fail(err, GRAFT_ERR_INVALID, "it has no tensor as its \"value\"");
    return graft_blame_node(saver->graph, id, status, err);
}

/* The bodies that the node holds under one name. `stored` is the attribute that they came in, if any. */
static graft_status emit_bodies(graft_onnx_saver *s, const graft_node *node, graft_string name,
                                graft_string stored, graft_error *err) {
    const graft_node_extra *extra = graft_extra_of(s->graph, node);
    uint32_t count = 0;
    for (uint32_t i = 0; i < extra->body_count; i++)
        count += graft_string_equal(graft_region_at(s->graph, extra->bodies[i])->name, name);
    if (!count)
        return GRAFT_OK;
    bool is_list = count > 1 || graft_last_bytes(stored, ONNX_ATTR_GRAPHS).data;
    graft_open_field attr = graft_emit_open(s->emitter, ONNX_NODE_ATTR);
    graft_emit_bytes(s->emitter, ONNX_ATTR_NAME, name);
    for (uint32_t i = 0; i < extra->body_count; i++)
        if (graft_string_equal(graft_region_at(s->graph, extra->bodies[i])->name, name))
            GRAFT_TRY(graft_onnx_emit_graph(s, is_list ? ONNX_ATTR_GRAPHS : ONNX_ATTR_GRAPH, extra->bodies[i],
                                            err));
    graft_cursor cursor = graft_cursor_over(stored);
    for (graft_field field; graft_next_field(&cursor, &field);)
        if (field.tag != GRAFT_BYTES_TAG(ONNX_ATTR_NAME) && field.tag != GRAFT_BYTES_TAG(ONNX_ATTR_GRAPH) &&
            field.tag != GRAFT_BYTES_TAG(ONNX_ATTR_GRAPHS) && field.tag != GRAFT_VARINT_TAG(ONNX_ATTR_TYPE))
            graft_emit_raw(s->emitter, graft_field_record(&field));
    graft_emit_number(s->emitter, ONNX_ATTR_TYPE, ONNX_KIND_GRAPH + (is_list ? ONNX_KIND_LIST : 0));
    graft_emit_close(s->emitter, attr);
    return GRAFT_OK;
}

static graft_status emit_attr(graft_onnx_saver *s, const graft_node *node, const graft_attr *attr,
                              graft_error *err) {
    if (!graft_attr_is_set(attr))
        return GRAFT_OK;
    bool needs_type = !attr->encoded.size && attr->kind != GRAFT_ATTR_STRING;
    return graft_onnx_emit_attr(
        s, attr,
        needs_type ? graft_onnx_declared_attr(s->onnx, graft_op_of(s->graph, node), attr->name)
                   : (graft_string){0},
        err);
}

/* An EPContext node whose blob this save has put in a file names that instead. */
static graft_status emit_edited_attr(graft_onnx_saver *s, const graft_node *node, graft_attr attr,
                                     graft_error *err) {
    static const int64_t not_embedded = 0;
    const graft_string *file = s->context_files ? &s->context_files[node - s->graph->nodes.items] : NULL;
    if (file && file->size && graft_string_is(attr.name, "ep_cache_context"))
        attr = graft_attr_of("ep_cache_context", GRAFT_ATTR_STRING, file);
    if (file && file->size && graft_string_is(attr.name, "embed_mode"))
        attr = graft_attr_of("embed_mode", GRAFT_ATTR_INT, &not_embedded);
    return graft_string_is(attr.name, GRAFT_ONNX_OWN_FILE) ? GRAFT_OK : emit_attr(s, node, &attr, err);
}

static graft_status emit_attrs(graft_onnx_saver *s, const graft_node *node, graft_error *err) {
    const graft_graph *graph = s->graph;
    graft_string proto = graft_onnx_node_proto(node);
    GRAFT_EACH_BYTES (stored, proto, ONNX_NODE_ATTR) {
        graft_string name = graft_last_bytes(stored, ONNX_ATTR_NAME);
        if (graft_onnx_holds_graphs(stored))
            GRAFT_TRY(emit_bodies(s, node, name, stored, err));
        else if (!graft_edited_attr(graph, node, name))
            graft_emit_bytes(s->emitter, ONNX_NODE_ATTR, stored);
    }
    if (node->source_size && !proto.data && !graft_edited_attr(graph, node, GRAFT_S("value"))) {
        graft_attr value;
        GRAFT_TRY(graft_own_attr(graph, node, GRAFT_S("value"), s->scratch, &value, err));
        GRAFT_TRY(emit_attr(s, node, &value, err));
    }
    const graft_node_extra *extra = graft_extra_of(graph, node);
    for (uint32_t i = 0; i < extra->attr_count; i++)
        GRAFT_TRY(emit_edited_attr(s, node, extra->attrs[i], err));
    for (uint32_t i = 0; i < extra->body_count; i++) {
        graft_string name = graft_region_at(graph, extra->bodies[i])->name;
        bool written = graft_onnx_holds_graphs(graft_onnx_find_attr(proto, ONNX_NODE_ATTR, name));
        for (uint32_t earlier = 0; earlier < i && !written; earlier++)
            written = graft_string_equal(graft_region_at(graph, extra->bodies[earlier])->name, name);
        if (!written)
            GRAFT_TRY(emit_bodies(s, node, name, (graft_string){0}, err));
    }
    return GRAFT_OK;
}

/* A runtime refuses attributes that came after it, so these are of the oldest release that takes the node. */
static graft_status emit_defaults(graft_onnx_saver *s, const graft_node *node, graft_string schema,
                                  graft_error *err) {
    graft_string signature = graft_onnx_signature_of(s->graph, node, schema, NULL);
    graft_string oldest = {0};
    graft_cursor cursor = graft_cursor_over(schema);
    if (!graft_next_bytes(&cursor, ONNX_SCHEMA_EARLIER, &oldest))
        oldest = schema;
    cursor = graft_cursor_over(signature.size ? signature : oldest);
    for (graft_string declared; graft_onnx_next_declaration(&cursor, &declared);) {
        graft_attr own;
        GRAFT_TRY(graft_own_attr(s->graph, node, graft_last_bytes(declared, ONNX_ATTR_NAME), s->scratch, &own,
                                 err));
        if (!graft_attr_is_set(&own) && graft_onnx_has_default(declared))
            graft_emit_bytes(s->emitter, ONNX_NODE_ATTR, declared);
    }
    return GRAFT_OK;
}

/* The present name of the value in the place where the stored node has `name`; empty if that is gone. */
static graft_string present_name(const graft_onnx_saver *s, uint32_t id, graft_string name) {
    const graft_node *node = graft_node_at(s->graph, id);
    const graft_edge *edges = graft_edges_of(s->graph, node);
    for (uint32_t slot = 0; slot < node->input_count; slot++)
        if (graft_string_equal(graft_onnx_value_name(s, graft_edge_source(&edges[slot])), name))
            return name;
    for (uint32_t side = ONNX_NODE_INPUT; side <= ONNX_NODE_OUTPUT; side++) {
        graft_cursor cursor = graft_cursor_over(graft_onnx_node_proto(node));
        uint32_t count = side == ONNX_NODE_INPUT ? node->input_count : node->port_count;
        graft_string stored;
        for (uint32_t i = 0; i < count && graft_next_bytes(&cursor, side, &stored); i++)
            if (graft_string_equal(stored, name))
                return graft_onnx_value_name(s, side == ONNX_NODE_INPUT ? graft_edge_source(&edges[i])
                                                                        : graft_port_at(id, i));
    }
    return (graft_string){0};
}

/* A sharding spec must name one of its node's inputs or outputs. */
static void emit_devices(graft_onnx_saver *s, uint32_t id, graft_string configuration) {
    graft_open_field open = graft_emit_open(s->emitter, ONNX_NODE_DEVICES);
    graft_cursor cursor = graft_cursor_over(configuration);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        if (field.tag != GRAFT_BYTES_TAG(ONNX_DEVICES_SHARDING)) {
            graft_emit_raw(s->emitter, graft_field_record(&field));
            continue;
        }
        graft_string stored = graft_last_bytes(field.bytes, ONNX_SHARDING_TENSOR),
                     name = present_name(s, id, stored);
        graft_onnx_emit_renamed(s->emitter, ONNX_DEVICES_SHARDING, field.bytes, ONNX_SHARDING_TENSOR,
                                name.size ? name : stored);
    }
    graft_emit_close(s->emitter, open);
}

/* Everything but the inputs and outputs. */
static graft_status emit_fields(graft_onnx_saver *s, uint32_t id, graft_error *err) {
    const graft_node *node = graft_node_at(s->graph, id);
    graft_onnx_op op = graft_onnx_is_initializer(node) ? (graft_onnx_op){.type = GRAFT_S("Constant")}
                                                       : graft_onnx_op_of(s->onnx, node->op);
    graft_string proto = graft_onnx_node_proto(node);
    if (node->device)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "it has a device, which ONNX cannot store");
    if (node->name_size)
        graft_emit_bytes(s->emitter, ONNX_NODE_NAME, graft_name_of(node));
    graft_emit_bytes(s->emitter, ONNX_NODE_OP, op.type);
    GRAFT_TRY(emit_attrs(s, node, err));
    if (node->traits & ONNX_TRAIT_NEEDS_DEFAULTS && node->region != GRAFT_MAIN)
        GRAFT_TRY(emit_defaults(s, node, op.schema, err));
    if (op.domain.size || graft_last_bytes(proto, ONNX_NODE_DOMAIN).data)
        graft_emit_bytes(s->emitter, ONNX_NODE_DOMAIN, op.domain);
    if (op.overload.size)
        graft_emit_bytes(s->emitter, ONNX_NODE_OVERLOAD, op.overload);
    graft_cursor cursor = graft_cursor_over(proto);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        uint32_t number = graft_bytes_field_number(&field);
        if (number == ONNX_NODE_DEVICES)
            emit_devices(s, id, field.bytes);
        else if (!number ||
                 (number > ONNX_NODE_ATTR && number != ONNX_NODE_DOMAIN && number != ONNX_NODE_OVERLOAD))
            graft_emit_raw(s->emitter, graft_field_record(&field));
    }
    return GRAFT_OK;
}

graft_status graft_onnx_emit_node(graft_onnx_saver *saver, uint32_t number, uint32_t id, graft_error *err) {
    const graft_graph *graph = saver->graph;
    const graft_node *node = graft_node_at(graph, id);
    const graft_edge *edges = graft_edges_of(graph, node);
    uint32_t input_count = node->input_count - graft_extra_of(graph, node)->capture_count;
    graft_open_field field = graft_emit_open(saver->emitter, number);
    for (uint32_t slot = 0; slot < input_count; slot++)
        graft_emit_bytes(saver->emitter, ONNX_NODE_INPUT,
                         graft_onnx_value_name(saver, graft_edge_source(&edges[slot])));
    for (uint32_t index = 0; index < node->port_count; index++)
        graft_emit_bytes(saver->emitter, ONNX_NODE_OUTPUT,
                         graft_onnx_value_name(saver, graft_port_at(id, index)));
    /* The loader's mark is where the other fields start. */
    if (node->source_mark && !(node->state & GRAFT_EDITED_FIELDS) &&
        !(node->traits & (GRAFT_TRAIT_HAS_BODY | GRAFT_TRAIT_IMPLICIT | ONNX_TRAIT_NEEDS_DEFAULTS)))
        graft_emit_raw(saver->emitter, graft_string_from(graft_source_of(node), node->source_mark));
    else
        GRAFT_TRY(graft_blame_node(graph, id, emit_fields(saver, id, err), err));
    graft_emit_close(saver->emitter, field);
    return GRAFT_OK;
}
