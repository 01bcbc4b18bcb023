/* Attributes, from their stored form. Those that hold graphs are bodies, not attributes. */
#include "formats/onnx/onnx.h"

/* The field that holds the value of an attribute of this type. */
static uint32_t value_field(uint64_t kind) {
    return (uint32_t)kind + 1;
}

/* Old files leave the type out. */
static uint64_t kind_of(graft_string proto) {
    uint64_t kind = (uint32_t)graft_last_number(proto, ONNX_ATTR_TYPE);
    graft_cursor cursor = graft_cursor_over(proto);
    for (graft_field field;
         !kind && graft_next_known_field(&graft_onnx__attribute_proto__descriptor, &cursor, &field);)
        if (field.tag >> 3 > ONNX_ATTR_NAME && field.tag >> 3 <= ONNX_ATTR_GRAPHS)
            kind = (field.tag >> 3) - 1;
    return kind;
}

bool graft_onnx_holds_graphs(graft_string attr_proto) {
    return graft_onnx_attr_traits(attr_proto) & GRAFT_TRAIT_HAS_BODY;
}

static graft_status read_items(graft_string proto, uint32_t number, graft_arena *storage, graft_attr *attr,
                               graft_error *err) {
    static const uint64_t zeros[sizeof(graft_tensor) / sizeof(uint64_t) + 1];
    size_t size = graft_attr_item_size(attr->kind);
    graft_buffer items = {storage};
    graft_cursor cursor = graft_cursor_over(proto);
    bool numbers = attr->kind == GRAFT_ATTR_INT || attr->kind == GRAFT_ATTR_FLOAT;
    GRAFT_NEED(!numbers || graft_onnx_read_numbers(&graft_onnx__attribute_proto__descriptor, proto, number,
                                                   size, &items));
    for (graft_string bytes; !numbers && graft_next_bytes(&cursor, number, &bytes);) {
        graft_tensor tensor;
        const void *item = &bytes;
        if (attr->kind == GRAFT_ATTR_TENSOR) {
            GRAFT_TRY(graft_onnx_read_tensor(bytes, storage, &tensor, err));
            item = &tensor;
        }
        GRAFT_NEED(graft_buffer_append(&items, (graft_string){item, size}));
    }
    size_t count = items.bytes.count / size;
    attr->count = attr->is_list ? count : 1;
    attr->as.items = count ? (const void *)(items.bytes.items + (count - attr->count) * size) : zeros;
    return GRAFT_OK;
}

graft_status graft_onnx_decode_attr(graft_string proto, graft_arena *storage, graft_attr *attr,
                                    graft_error *err) {
    static const graft_attr_kind kinds[] = {GRAFT_ATTR_FLOAT, GRAFT_ATTR_INT, GRAFT_ATTR_STRING,
                                            GRAFT_ATTR_TENSOR, GRAFT_ATTR_OPAQUE};
    *attr = (graft_attr){attr->name};
    uint32_t traits = graft_onnx_attr_traits(proto);
    if (traits & GRAFT_TRAIT_HAS_BODY)
        return GRAFT_OK;
    attr->encoded = proto;
    if (traits & ONNX_TRAIT_REFERS) {
        attr->kind = GRAFT_ATTR_REFERENCE;
        return read_items(proto, ONNX_ATTR_REFERENCE, storage, attr, err);
    }
    uint64_t kind = kind_of(proto);
    attr->kind =
        kind && kind <= 2 * GRAFT_COUNT(kinds) ? kinds[(kind - 1) % ONNX_KIND_LIST] : GRAFT_ATTR_OPAQUE;
    if (attr->kind == GRAFT_ATTR_OPAQUE)
        return GRAFT_OK;
    if (attr->kind == GRAFT_ATTR_STRING && traits & GRAFT_TRAIT_CALL)
        attr->kind = GRAFT_ATTR_FUNCTION;
    attr->is_list = kind > ONNX_KIND_LIST;
    return read_items(proto, value_field(kind), storage, attr, err);
}

graft_string graft_onnx_find_attr(graft_string message, uint32_t number, graft_string name) {
    graft_cursor cursor = graft_cursor_over(message);
    graft_string found = {0};
    for (graft_string proto; graft_next_bytes(&cursor, number, &proto);)
        if (graft_string_equal(graft_last_bytes(proto, ONNX_ATTR_NAME), name))
            found = proto;
    return found;
}

uint32_t graft_onnx_attr_traits(graft_string attr_proto) {
    uint32_t traits = 0;
    graft_cursor cursor = graft_cursor_over(attr_proto);
    for (graft_field field; graft_next_field_inline(&cursor, &field);) {
        uint32_t number = graft_bytes_field_number(&field);
        if (number == ONNX_ATTR_NAME && graft_string_equal(field.bytes, GRAFT_S(GRAFT_ONNX_MARKER)))
            traits |= GRAFT_TRAIT_MARKED;
        else if (number == ONNX_ATTR_DOC && graft_string_is(field.bytes, GRAFT_ONNX_FUNCTION_NOTE))
            traits |= GRAFT_TRAIT_CALL;
        else if (number == ONNX_ATTR_REFERENCE && field.bytes.size)
            traits |= ONNX_TRAIT_REFERS;
        else if (number == ONNX_ATTR_GRAPH || number == ONNX_ATTR_GRAPHS)
            traits |= GRAFT_TRAIT_HAS_BODY;
    }
    return traits;
}

uint32_t graft_onnx_traits_of_attrs(const graft_graph *graph, const graft_node *node) {
    uint32_t traits = 0;
    GRAFT_EACH_BYTES (proto, graft_onnx_node_proto(node), ONNX_NODE_ATTR)
        if (!graft_edited_attr(graph, node, graft_last_bytes(proto, ONNX_ATTR_NAME)))
            traits |= graft_onnx_attr_traits(proto);
    const graft_node_extra *extra = graft_extra_of(graph, node);
    for (uint32_t i = 0; i < extra->attr_count; i++) {
        const graft_attr *attr = &extra->attrs[i];
        traits |= attr->kind == GRAFT_ATTR_REFERENCE ? ONNX_TRAIT_REFERS : 0;
        traits |= attr->kind == GRAFT_ATTR_FUNCTION ? GRAFT_TRAIT_CALL : 0;
        traits |= attr->kind && graft_string_is(attr->name, GRAFT_ONNX_MARKER) ? GRAFT_TRAIT_MARKED : 0;
    }
    return traits & ~(uint32_t)GRAFT_TRAIT_HAS_BODY;
}

/* An initializer has one attribute, as a Constant does. */
static graft_status initializer_value(const graft_field *record, graft_arena *storage, graft_attr *attr,
                                      graft_error *err) {
    graft_tensor *tensor;
    GRAFT_NEED(GRAFT_ALLOC(storage, tensor, 1));
    *attr = graft_attr_of("value", GRAFT_ATTR_TENSOR, tensor);
    return record->tag == GRAFT_BYTES_TAG(ONNX_GRAPH_SPARSE)
               ? graft_onnx_read_sparse(record->bytes, storage, tensor, err)
               : graft_onnx_read_tensor(record->bytes, storage, tensor, err);
}

static graft_status stored_attr(void *state, graft_string source, graft_string name, graft_arena *storage,
                                graft_attr *attr, graft_error *err) {
    (void)state;
    graft_field record = graft_first_field(source);
    if (graft_onnx_is_initializer_record(&record))
        return graft_string_is(name, "value") ? initializer_value(&record, storage, attr, err) : GRAFT_OK;
    graft_string proto = graft_onnx_find_attr(record.bytes, ONNX_NODE_ATTR, name);
    return proto.size ? graft_onnx_decode_attr(proto, storage, attr, err) : GRAFT_OK;
}

static bool list_attrs(graft_string source, graft_attr_visitor *found, void *user) {
    graft_field record = graft_first_field(source);
    if (graft_onnx_is_initializer_record(&record))
        return found(user, GRAFT_S("value"), (graft_string){0});
    GRAFT_EACH_BYTES (proto, record.bytes, ONNX_NODE_ATTR)
        if (!found(user, graft_last_bytes(proto, ONNX_ATTR_NAME), proto.size ? proto : (graft_string){0}))
            return false;
    return true;
}

/* ONNX Runtime expands functions, and standard ops such as SequenceMap that are defined as one. It copies
 * their bodies in an order that is no longer topological once it has expanded a call in them. */
static bool bodies_may_call(const graft_graph *graph, const graft_node *owner) {
    if (owner->traits & (GRAFT_TRAIT_CALL | ONNX_TRAIT_FOREIGN))
        return !(owner->traits & GRAFT_TRAIT_CALL);
    uint64_t flow =
        graft_last_number(graft_onnx_op_of(graph->dialect_state, owner->op).schema, ONNX_SCHEMA_FLOW);
    return flow && flow != ONNX_FLOW_MAP;
}

static void split_op(const graft_graph *graph, uint32_t node, graft_opset *opset) {
    graft_onnx_op op = graft_onnx_op_of(graph->dialect_state, graft_node_at(graph, node)->op);
    opset->domain = op.domain;
    opset->op = op.type;
}

const graft_codec graft_onnx_codec = {.stored_attr = stored_attr,
                                      .list_attrs = list_attrs,
                                      .decode_attr = graft_onnx_decode_attr,
                                      .list_ties = graft_onnx_list_ties,
                                      .bodies_may_call = bodies_may_call,
                                      .shapes = &graft_onnx_shape_format,
                                      .split_op = split_op,
                                      .settle_data = graft_onnx_settle_data};
