/* TensorFlow's answers to the graph model's questions. */
#include "formats/tensorflow/graphdef/graphdef.h"
#include "formats/tensorflow/graphdef/op_table.h"

static graft_status describe(void *state, const graft_graph *graph, graft_node_id node, graft_arena *scratch,
                             graft_node_facts *facts, graft_error *err) {
    return graft_tf_describe(state, graft_node_at(graph, node.raw), scratch, facts, err);
}

static graft_status make_node(void *state, const graft_graph *graph, const graft_node_request *request,
                              graft_arena *scratch, graft_node_spec *spec, graft_error *err) {
    const graft_tf *tf = state;
    struct {
        graft_attr attrs[4];
        graft_string function, backend;
    } * made;
    graft_type *types;
    GRAFT_NEED(GRAFT_ALLOC(scratch, made, 1) && GRAFT_ALLOC(scratch, types, spec->input_count));
    for (size_t i = 0; i < spec->input_count; i++)
        types[i] = graft_port_record_of(graph, spec->inputs[i])->type & ~(graft_type)GRAFT_TYPE_REF;
    made->function = graft_region_name(graph, request->function);
    made->backend = request->backend;
    graft_attr *attr = made->attrs;
    if (request->role == GRAFT_ROLE_CALL) {
        spec->op = graft_str(request->stateful ? "StatefulPartitionedCall" : "PartitionedCall");
        *attr++ = graft_attr_list_of("Tin", GRAFT_ATTR_TYPE, types, spec->input_count);
        *attr++ = graft_attr_list_of("Tout", GRAFT_ATTR_TYPE, spec->output_types, spec->output_count);
        *attr++ = graft_attr_of("f", GRAFT_ATTR_FUNCTION, &made->function);
    } else if (request->role == GRAFT_ROLE_CONSTANT) {
        spec->op = GRAFT_S("Const");
        *attr++ = graft_attr_of("dtype", GRAFT_ATTR_TYPE, &request->value->type);
        *attr++ = graft_attr_of("value", GRAFT_ATTR_TENSOR, request->value);
    } else if (request->role == GRAFT_ROLE_INPUT) {
        spec->op = GRAFT_S("Placeholder");
        *attr++ = graft_attr_of("dtype", GRAFT_ATTR_TYPE, spec->output_types);
        if (request->shape.rank >= 0 || tf->producer > 21)
            *attr++ = graft_attr_of("shape", GRAFT_ATTR_SHAPE, &request->shape);
    } else {
        spec->op = graft_str(!spec->input_count ? "NoOp" : spec->input_count == 1 ? "Identity" : "IdentityN");
        *attr = graft_attr_list_of("T", GRAFT_ATTR_TYPE, types, spec->input_count);
        attr->is_list = spec->input_count > 1;
        attr += spec->input_count != 0;
    }
    if (request->role < GRAFT_ROLE_FORWARD)
        *attr++ = graft_attr_of(GRAFT_TF_MARKER, GRAFT_ATTR_STRING, &made->backend);
    spec->attrs = made->attrs;
    spec->attr_count = (size_t)(attr - made->attrs);
    return GRAFT_OK;
}

/* The attribute's item at `index`, or NULL if the node has no such item of that kind. */
static graft_status find_item(const graft_graph *graph, graft_node_id node, const char *name,
                              graft_attr_kind kind, size_t index, graft_arena *storage, const void **item,
                              graft_error *err) {
    graft_attr attr;
    GRAFT_TRY(graft_own_attr(graph, graft_node_at(graph, node.raw), graft_str(name), storage, &attr, err));
    *item = attr.kind == kind && index < attr.count
                ? (const char *)attr.as.items + index * graft_attr_item_size(kind)
                : NULL;
    return GRAFT_OK;
}

static graft_status constant(void *state, const graft_graph *graph, graft_node_id node, graft_arena *storage,
                             graft_tensor *tensor, graft_error *err) {
    (void)state;
    const void *value;
    GRAFT_TRY(find_item(graph, node, "value", GRAFT_ATTR_TENSOR, 0, storage, &value, err));
    if (!value)
        return graft_blame_node(graph, node.raw,
                                graft_fail(err, GRAFT_ERR_UNSUPPORTED, "it has no plain tensor as its value"),
                                err);
    *tensor = *(const graft_tensor *)value;
    return GRAFT_OK;
}

/* A function states its arguments' shapes by index, which holds until the arguments change. */
static graft_status argument_shape(const graft_graph *graph, graft_port port, graft_arena *storage,
                                   graft_shape *found, graft_error *err) {
    enum { ARG_ATTRS_ATTR = 1 };
    const graft_node *node = graft_node_at(graph, port.node.raw);
    graft_cursor cursor = graft_cursor_over(graft_region_at(graph, node->region)->source);
    graft_string value = {0};
    graft_attr shapes = {0};
    for (graft_field entry; !(node->state & GRAFT_EDITED_PORTS) && graft_next_field(&cursor, &entry);)
        if (entry.tag == GRAFT_BYTES_TAG(TF_FUNCTION_ARG_ATTR) &&
            graft_last_number(entry.bytes, TF_ENTRY_KEY) == port.index)
            value = graft_tf_map_value(graft_last_bytes(entry.bytes, TF_ENTRY_VALUE), ARG_ATTRS_ATTR,
                                       GRAFT_S("_output_shapes"));
    if (value.data)
        GRAFT_TRY(graft_tf_decode_attr(value, storage, &shapes, err));
    if (shapes.kind == GRAFT_ATTR_SHAPE && shapes.count)
        *found = shapes.as.shapes[0];
    return GRAFT_OK;
}

static graft_status shape(void *state, const graft_graph *graph, graft_port port, graft_arena *storage,
                          graft_shape *found, graft_error *err) {
    const graft_tf *tf = state;
    uint32_t traits = graft_node_traits(graph, port.node);
    const graft_node *node = graft_node_at(graph, port.node.raw);
    if (node->position == GRAFT_AT_ARGUMENTS && graft_port_type(graph, port) != GRAFT_TYPE_RESOURCE)
        return argument_shape(graph, port, storage, found, err);
    const void *item = NULL;
    if (traits & GRAFT_TRAIT_CONSTANT) {
        GRAFT_TRY(find_item(graph, port.node, "value", GRAFT_ATTR_TENSOR, 0, storage, &item, err));
        item = item ? &((const graft_tensor *)item)->shape : NULL;
    } else if (traits & GRAFT_TRAIT_INPUT) {
        GRAFT_TRY(find_item(graph, port.node, "shape", GRAFT_ATTR_SHAPE, 0, storage, &item, err));
        /* Up to producer 21, an empty shape meant an unknown one. */
        if (item && !((const graft_shape *)item)->rank && tf->producer <= 21)
            item = NULL;
    }
    if (!item || ((const graft_shape *)item)->rank < 0)
        GRAFT_TRY(
            find_item(graph, port.node, "_output_shapes", GRAFT_ATTR_SHAPE, port.index, storage, &item, err));
    if (item)
        *found = *(const graft_shape *)item;
    return GRAFT_OK;
}

static graft_status loop_name(void *state, const graft_graph *graph, graft_node_id enter,
                              graft_arena *storage, graft_string *name, graft_error *err) {
    (void)state;
    const void *item;
    GRAFT_TRY(find_item(graph, enter, "frame_name", GRAFT_ATTR_STRING, 0, storage, &item, err));
    if (item)
        *name = *(const graft_string *)item;
    return GRAFT_OK;
}

static graft_string known_op(void *state, size_t index) {
    const graft_symbols *added = &((const graft_tf *)state)->added_names;
    return index < added->strings.count ? added->strings.items[index]
                                        : graft_tf_builtin_op_name(index - added->strings.count);
}

static graft_status check_name(void *state, graft_string name, graft_error *err) {
    ((graft_tf *)state)->has_reserved_names |= graft_tf_reserved_rank(name) != 0;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        bool anywhere =
            (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
        if (!anywhere && !(i && c && strchr("_-/>", c)))
            return graft_fail(err, GRAFT_ERR_INVALID,
                              "TensorFlow does not allow the name \"%.*s\": it must start with a letter, "
                              "a digit or a dot, and may go on with _ - / > as well",
                              GRAFT_FMT(name));
    }
    return GRAFT_OK;
}

/* Whether the attributes of a node or a function ask for the call to stay one. */
static bool asks_to_stay(graft_string message, uint32_t number) {
    static const char *const flags[] = {"_noinline", "_XlaMustCompile", "_XlaCompile"};
    for (size_t i = 0; i < GRAFT_COUNT(flags); i++)
        if (graft_last_number(graft_tf_map_value(message, number, graft_str(flags[i])), TF_VALUE_BOOL))
            return true;
    return graft_tf_map_value(message, number, GRAFT_S("_tpu_replicate")).data != NULL;
}

static bool may_inline(void *state, const graft_graph *graph, graft_node_id call, graft_region_id function) {
    (void)state;
    graft_string op = graft_node_op(graph, call);
    /* A branch has an input more than its function, so it is inlined only once that input has decided. */
    static const char *const ops[] = {
        "PartitionedCall", "StatefulPartitionedCall", "If", "StatelessIf", "Case", "StatelessCase"};
    bool is_plain = graft_string_equal(op, graft_region_name(graph, function));
    for (size_t i = 0; i < GRAFT_COUNT(ops); i++)
        is_plain |= graft_string_is(op, ops[i]);
    return is_plain && !asks_to_stay(graft_source_of(graft_node_at(graph, call.raw)), TF_NODE_ATTR) &&
           !asks_to_stay(graft_region_at(graph, function.raw)->source, TF_FUNCTION_ATTR) &&
           /* Whether a node's own gradient counts, and what it may capture, depends on its function. */
           !(graft_node_traits(graph, call) & GRAFT_TRAIT_FENCE) &&
           !graft_has_annotated_node(graph, function.raw);
}

static graft_string preset(void *state, graft_string name) {
    graft_string engine = graft_tf_engine_preset(name);
    return engine.size ? engine : graft_tf_preset(state, name);
}

const graft_dialect graft_tf_dialect = {
    .struct_size = sizeof(graft_dialect),
    .name = "tensorflow",
    .flags = GRAFT_DIALECT_NAMES_NODES | GRAFT_DIALECT_ON_DEMAND | GRAFT_DIALECT_TYPED_CALLS |
             GRAFT_DIALECT_NO_EMPTY_INPUTS | GRAFT_DIALECT_DROPS_PARALLEL_CONTROL,
    .describe = describe,
    .make_node = make_node,
    .default_attr = graft_tf_default_attr,
    .constant = constant,
    .shape = shape,
    .loop_name = loop_name,
    .known_op = known_op,
    .check_name = check_name,
    .preset = preset,
    .may_inline = may_inline,
    .private_prefix = "_graft_",
    .check_node = graft_tf_check_node,
    .colocation_attr = "_class",
    .colocation_prefix = "loc:@",
    .compiled_attr = "_XlaMustCompile",
    .preset_names = "fuse, lower, simplify, mkl and mkl-native",
    .metadata_preset = "mkl",
    .gradient_attr = GRAFT_TF_GRADIENT,
    .cast_op = "Cast",
    .default_attrs = graft_tf_default_attrs,
};
