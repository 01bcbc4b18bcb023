/* ONNX's answers to the graph model's questions. */
#include "formats/onnx/onnx.h"

static bool is_initializer(const graft_graph *graph, const graft_node *node) {
    return graft_string_is(graft_op_of(graph, node), GRAFT_ONNX_INITIALIZER) &&
           (node->traits & GRAFT_TRAIT_IMPLICIT || !node->source_size);
}

graft_status graft_onnx_tensor_of(const graft_attr *attr, graft_arena *storage, graft_tensor *tensor,
                                  graft_error *err) {
    graft_string sparse = graft_last_bytes(attr->encoded, ONNX_ATTR_SPARSE);
    if (sparse.data)
        return graft_onnx_read_sparse(sparse, storage, tensor, err);
    if (attr->kind == GRAFT_ATTR_TENSOR && attr->count) {
        *tensor = attr->as.tensors[0];
        return GRAFT_OK;
    }
    int64_t count = (int64_t)attr->count;
    *tensor = (graft_tensor){.shape = {attr->is_list, graft_arena_copy(storage, &count, 1, sizeof count)}};
    GRAFT_NEED(tensor->shape.dims);
    if (attr->kind == GRAFT_ATTR_STRING) {
        tensor->type = GRAFT_TYPE_STRING;
        tensor->strings = attr->as.strings;
        tensor->string_count = attr->count;
    } else if (attr->kind == GRAFT_ATTR_INT || attr->kind == GRAFT_ATTR_FLOAT) {
        tensor->type = attr->kind == GRAFT_ATTR_INT ? GRAFT_TYPE_INT64 : GRAFT_TYPE_FLOAT32;
        tensor->data = (graft_string){attr->as.items, attr->count * graft_attr_item_size(attr->kind)};
    } else {
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "it has no plain tensor as its value");
    }
    return GRAFT_OK;
}

static graft_status constant(void *state, const graft_graph *graph, graft_node_id node, graft_arena *storage,
                             graft_tensor *tensor, graft_error *err) {
    (void)state;
    const graft_attr *attrs = NULL;
    size_t count = 0;
    graft_attr value;
    GRAFT_TRY(graft_blame_node(
        graph, node.raw,
        graft_own_attr(graph, graft_node_at(graph, node.raw), GRAFT_S("value"), storage, &value, err), err));
    if (!graft_attr_is_set(&value))
        GRAFT_TRY(graft_node_attrs(graph, node, storage, &attrs, &count, err));
    for (size_t i = 0; i < count; i++)
        if (graft_starts_with(attrs[i].name, GRAFT_S("value")) ||
            graft_string_is(attrs[i].name, "sparse_value"))
            value = attrs[i];
    return graft_blame_node(graph, node.raw, graft_onnx_tensor_of(&value, storage, tensor, err), err);
}

static graft_status describe_initializer(const graft_graph *graph, const graft_node *node,
                                         graft_arena *scratch, graft_node_facts *facts, graft_error *err) {
    graft_attr value;
    GRAFT_TRY(graft_own_attr(graph, node, GRAFT_S("value"), scratch, &value, err));
    if (value.kind != GRAFT_ATTR_TENSOR || value.is_list || node->input_count)
        return graft_fail(err, GRAFT_ERR_INVALID,
                          "an initializer has a tensor as its \"value\", and no inputs");
    uint32_t kind = node->traits & GRAFT_TRAIT_INPUT ? GRAFT_TRAIT_INPUT : GRAFT_TRAIT_CONSTANT;
    *facts = (graft_node_facts){GRAFT_TRAIT_IMPLICIT | kind, true, 1, &value.as.tensors->type};
    return GRAFT_OK;
}

static graft_status describe(void *state, const graft_graph *graph, graft_node_id id, graft_arena *scratch,
                             graft_node_facts *facts, graft_error *err) {
    const graft_onnx *onnx = state;
    const graft_node *node = graft_node_at(graph, id.raw);
    if (is_initializer(graph, node))
        return describe_initializer(graph, node, scratch, facts, err);
    graft_onnx_op op = graft_onnx_op_of(onnx, node->op);
    if (!op.type.size)
        return graft_fail(err, GRAFT_ERR_INVALID, "its op has no type; expected Op or domain.Op");
    facts->traits = graft_onnx_traits(onnx, &op, graft_op_of(graph, node), node->input_count,
                                      graft_onnx_traits_of_attrs(graph, node));
    /* See unknown_ops.c. What the loader decided outlasts edits. */
    const graft_region *region = graft_region_at(graph, node->region);
    bool in_function = region->kind == GRAFT_REGION_FUNCTION && region->source.data;
    if (node->source_size)
        facts->traits |= node->traits & GRAFT_TRAIT_IMMOVABLE;
    if (in_function && graft_onnx_is_unknown_op(facts->traits))
        facts->traits |= GRAFT_TRAIT_IMMOVABLE;
    /* For other ops, the number of outputs is the node's own choice. */
    bool single = graft_last_number(op.schema, ONNX_SCHEMA_SINGLE) != 0;
    uint32_t count = single ? 1 : node->port_count;
    graft_type *types;
    GRAFT_NEED(facts->output_types = GRAFT_ALLOC(scratch, types, count));
    facts->knows_output_count = single || node->source_size || facts->traits & GRAFT_TRAIT_MARKED;
    facts->output_count = count;
    return graft_onnx_output_types(onnx, id.raw, types, count, err);
}

static graft_status make_node(void *state, const graft_graph *graph, const graft_node_request *request,
                              graft_arena *scratch, graft_node_spec *spec, graft_error *err) {
    (void)state;
    if (request->role == GRAFT_ROLE_CONSTANT) {
        graft_attr value = graft_attr_of("value", GRAFT_ATTR_TENSOR, request->value);
        spec->op = graft_str(request->region.raw == GRAFT_MAIN ? GRAFT_ONNX_INITIALIZER : "Constant");
        spec->attr_count = 1;
        GRAFT_NEED(spec->attrs = graft_arena_copy(scratch, &value, 1, sizeof value));
        return GRAFT_OK;
    }
    bool is_call = request->role == GRAFT_ROLE_CALL;
    if (!is_call && spec->input_count != 1)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "ONNX has no op that hands on %zu values",
                          spec->input_count);
    graft_onnx_attrs attrs = {0};
    const graft_string *backend = graft_arena_copy(scratch, &request->backend, 1, sizeof *backend);
    GRAFT_NEED(backend &&
               GRAFT_PUSH(scratch, &attrs, graft_attr_of(GRAFT_ONNX_MARKER, GRAFT_ATTR_STRING, backend)));
    if (is_call && graft_region_at(graph, request->function.raw)->origin != GRAFT_MAIN)
        GRAFT_TRY(graft_onnx_references(graph, request->function.raw, scratch, &attrs, err));
    spec->op = is_call ? graft_region_name(graph, request->function) : GRAFT_S("Identity");
    spec->attrs = attrs.items;
    spec->attr_count = request->role == GRAFT_ROLE_FORWARD ? 0 : attrs.count;
    return GRAFT_OK;
}

static graft_status default_attr(void *state, const graft_graph *graph, graft_string op, graft_string name,
                                 graft_arena *storage, graft_attr *attr, graft_error *err) {
    (void)graph;
    graft_string declared = graft_onnx_declared_attr(state, op, name);
    return graft_onnx_has_default(declared) ? graft_onnx_decode_attr(declared, storage, attr, err) : GRAFT_OK;
}

static graft_status shape(void *state, const graft_graph *graph, graft_port port, graft_arena *storage,
                          graft_shape *found, graft_error *err) {
    const graft_node *node = graft_node_at(graph, port.node.raw);
    graft_field record = graft_first_field(graft_source_of(node));
    if (!(node->traits & GRAFT_TRAIT_CONSTANT)) {
        GRAFT_NEED(graft_onnx_read_shape(graft_info_of(graph, port)->source, storage, found));
    } else if (graft_onnx_is_initializer_record(&record) && !node->extra) {
        bool sparse = record.tag == GRAFT_BYTES_TAG(ONNX_GRAPH_SPARSE);
        GRAFT_NEED(graft_onnx_read_dims(record.bytes, sparse, storage, found));
    } else {
        graft_tensor tensor;
        graft_status status = constant(state, graph, port.node, storage, &tensor, err);
        if (status != GRAFT_OK)
            return status == GRAFT_ERR_UNSUPPORTED ? GRAFT_OK : status;
        *found = tensor.shape;
    }
    return GRAFT_OK;
}

static int64_t op_version(void *state, const graft_graph *graph, graft_node_id id) {
    const graft_node *node = graft_node_at(graph, id.raw);
    return graft_onnx_version(state, node->region, graft_onnx_op_of(state, node->op).domain);
}

/* Under another version of their domain, the function's nodes could mean something else. */
static bool may_inline(void *state, const graft_graph *graph, graft_node_id call, graft_region_id function) {
    const graft_region *callee = graft_region_at(graph, function.raw);
    bool same = graft_string_equal(graft_node_op(graph, call), callee->name);
    graft_cursor cursor = graft_cursor_over(graft_onnx_header(state, function.raw));
    for (graft_string opset; same && graft_next_bytes(&cursor, ONNX_FUNCTION_OPSET, &opset);) {
        graft_string domain = graft_onnx_plain_domain(graft_last_bytes(opset, ONNX_OPSET_DOMAIN));
        same = graft_onnx_version(state, function.raw, domain) ==
               graft_onnx_version(state, graft_node_region(graph, call).raw, domain);
    }
    return same;
}

static graft_status check_attr_types(const graft_graph *graph, const graft_node *node, graft_string schema,
                                     graft_arena *scratch, graft_error *err) {
    graft_cursor cursor = graft_cursor_over(schema);
    for (graft_string declared; graft_onnx_next_declaration(&cursor, &declared);) {
        graft_attr attr;
        GRAFT_TRY(
            graft_own_attr(graph, node, graft_last_bytes(declared, ONNX_ATTR_NAME), scratch, &attr, err));
        if (!graft_attr_is_set(&attr))
            continue;
        uint64_t wanted = graft_last_number(declared, ONNX_ATTR_TYPE),
                 given = attr.encoded.size ? graft_last_number(attr.encoded, ONNX_ATTR_TYPE)
                                           : graft_onnx_stored_kind(&attr, wanted);
        if (given && given != wanted)
            return graft_fail(err, GRAFT_ERR_INVALID, "the attribute \"%.*s\" must be of the type %s",
                              GRAFT_FMT(attr.name),
                              protobuf_c_enum_descriptor_get_value(
                                  &graft_onnx__attribute_proto__attribute_type__descriptor, (int)wanted)
                                  ->name);
    }
    return GRAFT_OK;
}

static graft_status check_node(void *state, const graft_graph *graph, graft_node_id id, graft_arena *scratch,
                               graft_error *err) {
    const graft_node *node = graft_node_at(graph, id.raw);
    const graft_node_extra *extra = graft_extra_of(graph, node);
    graft_onnx_op op = graft_onnx_op_of(state, node->op);
    /* The entry is that of the model's version. */
    if (op_version(state, graph, id) != graft_onnx_version(state, GRAFT_MAIN, op.domain))
        return GRAFT_OK;
    /* A loaded node is judged with the model's imports; see faults.c. */
    int64_t since = (int64_t)graft_last_number(op.schema, ONNX_SCHEMA_SINCE),
            version = op_version(state, graph, id);
    bool is_edited = !node->source_size || node->state & GRAFT_EDITED_FIELDS;
    if (is_edited && version && since > version)
        return graft_fail(err, GRAFT_ERR_INVALID, "its op came with opset %lld, and the model imports %lld",
                          (long long)since, (long long)version);
    uint32_t least = (uint32_t)graft_last_number(op.schema, ONNX_SCHEMA_MIN_INPUTS);
    if (node->input_count - extra->capture_count < least)
        return graft_fail(err, GRAFT_ERR_INVALID, "its op needs at least %u input%s, and it has %u", least,
                          least == 1 ? "" : "s", node->input_count - extra->capture_count);
    GRAFT_EACH_BYTES (name, op.schema, ONNX_SCHEMA_REQUIRED) {
        graft_attr attr;
        GRAFT_TRY(graft_own_attr(graph, node, name, scratch, &attr, err));
        bool found = graft_attr_is_set(&attr);
        for (uint32_t i = 0; i < extra->body_count; i++)
            found |= graft_string_equal(graft_region_at(graph, extra->bodies[i])->name, name);
        if (!found)
            return graft_fail(err, GRAFT_ERR_INVALID, "it lacks the attribute \"%.*s\"", GRAFT_FMT(name));
    }
    if (is_edited && op.schema.size && !op.may_differ)
        GRAFT_TRY(graft_onnx_check_signature(graph, node, op.schema, err));
    return check_attr_types(graph, node, op.schema, scratch, err);
}

const graft_dialect graft_onnx_dialect = {
    .struct_size = sizeof(graft_dialect),
    .name = "onnx",
    .describe = describe,
    .make_node = make_node,
    .default_attr = default_attr,
    .constant = constant,
    .shape = shape,
    .known_op = graft_onnx_known_op,
    .preset = graft_onnx_preset,
    .preset_names = "fuse, simplify, lower",
    .op_version = op_version,
    .may_inline = may_inline,
    .private_prefix = "__graft_",
    .check_node = check_node,
    .respell_op = graft_onnx_respell_op,
    .implied_attr = graft_onnx_implied_attr,
    .scopes = graft_onnx_scopes,
    .set_scopes = graft_onnx_set_scopes,
    .default_attrs = graft_onnx_default_attrs,
};
