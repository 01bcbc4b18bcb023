/* Editing the nodes that had handles, so that they work on values. Each keeps its name. */
#include "formats/tensorflow/freeze/freeze.h"

static graft_type input_type(const graft_graph *graph, uint32_t node, size_t slot) {
    return graft_port_type(graph, graft_node_input(graph, graft_node_id_of(node), slot)) &
           ~(graft_type)GRAFT_TYPE_REF;
}

/* graft_node_replace, but the node keeps its device and its control inputs. */
static graft_status become(graft_freezer *f, uint32_t id, graft_node_spec spec, graft_error *err) {
    graft_graph *graph = f->graph;
    const graft_node old = *graft_node_at(graph, id);
    const graft_edge *controls = graft_arena_copy(f->scratch, graft_edges_of(graph, &old) + old.input_count,
                                                  old.control_count, sizeof *controls);
    GRAFT_NEED(controls);
    spec.struct_size = sizeof spec;
    spec.device = graft_symbol_text(&graph->devices, old.device);
    GRAFT_TRY(graft_node_replace(graph, graft_node_id_of(id), &spec, err));
    for (uint32_t i = 0; i < old.control_count; i++)
        GRAFT_NEED(graft_append_input(graph, id, (graft_source){controls[i].from, controls[i].port}));
    return GRAFT_OK;
}

static graft_status constant_spec(graft_freezer *f, const graft_tensor *value, graft_node_spec *spec,
                                  graft_error *err) {
    *spec = (graft_node_spec)GRAFT_NODE_SPEC_INIT;
    return graft_tf_dialect.make_node(f->graph->dialect_state, f->graph,
                                      &(graft_node_request){GRAFT_ROLE_CONSTANT, .value = value}, f->scratch,
                                      spec, err);
}

graft_status graft_make_constant(graft_freezer *f, graft_frozen_variable *variable, graft_error *err) {
    graft_tensor declared;
    graft_node_spec spec;
    GRAFT_TRY(graft_tf_declared_value(f->graph, variable->node, f->scratch, &declared, err));
    GRAFT_TRY(constant_spec(f, &declared, &spec, err));
    GRAFT_TRY(become(f, variable->node, spec, err));
    /* Setting the attribute later would copy the weights. This one is new, so it can be filled in. */
    const graft_node *node = graft_node_at(f->graph, variable->node);
    variable->extra = node->extra;
    variable->value = (graft_tensor *)graft_edited_attr(f->graph, node, GRAFT_S("value"))->as.tensors;
    return GRAFT_OK;
}

/* Adds a node that is named after the one that it serves. */
static graft_status add_helper(graft_freezer *f, uint32_t owner, const char *role, graft_node_spec spec,
                               uint32_t *helper, graft_error *err) {
    const graft_node *node = graft_node_at(f->graph, owner);
    uint32_t counter = 0;
    graft_string stem = graft_string_format(f->scratch, "%.*s/%s", GRAFT_FMT(graft_name_of(node)), role);
    GRAFT_NEED(stem.data &&
               (spec.name = graft_fresh_name(f->graph, node->region, stem, &counter, f->scratch)).data);
    spec.device = graft_symbol_text(&f->graph->devices, node->device);
    return graft_add_node(f->graph, node->region, 0, &spec, 0, helper, err);
}

/* A saved variable is initialised. The answer waits for the value, to stay in its v1 branch or loop. */
static graft_status answer_true(graft_freezer *f, uint32_t node, graft_error *err) {
    graft_port value = graft_node_input(f->graph, graft_node_id_of(node), 0);
    graft_type type = input_type(f->graph, node, 0);
    graft_attr attr = graft_attr_of("T", GRAFT_ATTR_TYPE, &type);
    graft_tensor yes = {GRAFT_TYPE_BOOL, .data = GRAFT_S("\1")};
    graft_node_spec spec = {sizeof spec, GRAFT_S("Identity"), .inputs = &value, 1, .attrs = &attr, 1};
    uint32_t read;
    GRAFT_TRY(add_helper(f, node, "read", spec, &read, err));
    GRAFT_TRY(constant_spec(f, &yes, &spec, err));
    GRAFT_TRY(become(f, node, spec, err));
    GRAFT_NEED(graft_wait_for(f->graph, node, graft_control_source(read)));
    return GRAFT_OK;
}

/* ResourceGather works on the first axis after the batch's. GatherV2 has to be told. */
static graft_status add_axis(graft_freezer *f, uint32_t gather, graft_port *axis, graft_error *err) {
    graft_graph *graph = f->graph;
    graft_attr batch;
    graft_node_spec spec;
    GRAFT_TRY(
        graft_own_attr(graph, graft_node_at(graph, gather), GRAFT_S("batch_dims"), f->scratch, &batch, err));
    int32_t number = batch.kind == GRAFT_ATTR_INT && batch.count ? (int32_t)batch.as.ints[0] : 0;
    graft_tensor value = {GRAFT_TYPE_INT32, .data = {(const char *)&number, sizeof number}};
    GRAFT_TRY(constant_spec(f, &value, &spec, err));
    GRAFT_TRY(add_helper(f, gather, "axis", spec, &axis->node.raw, err));
    /* In a v1 loop, a node without inputs would run outside the loop's frame. */
    graft_port table = graft_node_input(graph, graft_node_id_of(gather), 0);
    if (graft_node_at(graph, gather)->region != GRAFT_MAIN || !graft_node_input_count(graph, table.node))
        return GRAFT_OK;
    GRAFT_NEED(
        graft_wait_for(graph, axis->node.raw,
                       graft_control_after(graph, graft_node_input(graph, graft_node_id_of(gather), 1))));
    return GRAFT_OK;
}

static graft_status read_value(graft_freezer *f, uint32_t id, const graft_tf_reader *reader,
                               graft_error *err) {
    static const char *const kept[] = {"Tindices", "batch_dims", "out_type", "bad_indices_policy",
                                       "_output_shapes"};
    graft_graph *graph = f->graph;
    graft_type type = input_type(graph, id, 0), axis_type = GRAFT_TYPE_INT32;
    graft_attr attrs[GRAFT_COUNT(kept) + 2] = {graft_attr_of(reader->type_attr, GRAFT_ATTR_TYPE, &type)};
    graft_port inputs[3] = {graft_node_input(graph, graft_node_id_of(id), 0),
                            graft_node_input(graph, graft_node_id_of(id), 1)};
    graft_node_spec spec = {
        .op = graft_str(reader->value_op), .inputs = inputs, inputs[1].node.raw ? 2 : 1, .attrs = attrs, 1};
    if (!*reader->type_attr)
        return answer_true(f, id, err);
    for (size_t i = 0; i < GRAFT_COUNT(kept); i++) {
        graft_attr *attr = &attrs[spec.attr_count];
        GRAFT_TRY(graft_own_attr(graph, graft_node_at(graph, id), graft_str(kept[i]), f->scratch, attr, err));
        spec.attr_count += graft_attr_is_set(attr);
    }
    if (graft_string_is(spec.op, "GatherV2") && spec.input_count == 2) {
        attrs[spec.attr_count++] = graft_attr_of("Taxis", GRAFT_ATTR_TYPE, &axis_type);
        GRAFT_TRY(add_axis(f, id, &inputs[spec.input_count++], err));
    }
    return become(f, id, spec, err);
}

/* A handle was a scalar, which the value need not be. */
static graft_status open_shapes(graft_freezer *f, uint32_t id, const char *name, graft_held_types held,
                                graft_attr *attr, graft_error *err) {
    const graft_node *node = graft_node_at(f->graph, id);
    GRAFT_TRY(graft_own_attr(f->graph, node, graft_str(name), f->scratch, attr, err));
    if (attr->kind != GRAFT_ATTR_SHAPE)
        return GRAFT_OK;
    graft_shape *shapes = graft_arena_copy(f->scratch, attr->as.shapes, attr->count, sizeof *shapes);
    GRAFT_NEED(shapes);
    for (uint32_t index = 0; index < node->port_count && index < attr->count; index++)
        if (held[node->first_port + index])
            shapes[index] = (graft_shape){-1};
    *attr = graft_attr_list_of(name, GRAFT_ATTR_SHAPE, shapes, attr->count);
    return GRAFT_OK;
}

/* For an identity, a call, a branch or a loop, whose attributes list the types that it hands on. */
static graft_status hand_on_values(graft_freezer *f, uint32_t id, graft_held_types held, graft_error *err) {
    graft_graph *graph = f->graph;
    const graft_node node = *graft_node_at(graph, id);
    graft_string op = graft_op_of(graph, &node);
    graft_passing passing = graft_tf_handle_passing(graph, id);
    graft_type *inputs, *outputs;
    GRAFT_NEED(GRAFT_ALLOC(f->scratch, inputs, node.input_count) &&
               GRAFT_ALLOC(f->scratch, outputs, node.port_count));
    for (uint32_t slot = 0; slot < node.input_count; slot++)
        inputs[slot] = input_type(graph, id, slot);
    for (uint32_t index = 0; index < node.port_count; index++)
        outputs[index] = graft_port_type(graph, graft_port_at(id, index));
    graft_attr attrs[8] = {
        {GRAFT_S("_read_only_resource_inputs")}, {GRAFT_S("_handle_dtypes")}, {GRAFT_S("_handle_shapes")}};
    size_t count = 3;
    GRAFT_TRY(open_shapes(f, id, "output_shapes", held, &attrs[count++], err));
    GRAFT_TRY(open_shapes(f, id, "_output_shapes", held, &attrs[count++], err));
    if (passing.is_known && !passing.loop_body) {
        uint32_t first = GRAFT_MIN(passing.first_input, node.input_count);
        attrs[count++] = graft_attr_list_of("Tin", GRAFT_ATTR_TYPE, inputs + first, node.input_count - first);
        attrs[count++] = graft_attr_list_of("Tout", GRAFT_ATTR_TYPE, outputs, node.port_count);
    } else if (passing.loop_body || graft_string_is(op, "IdentityN")) {
        attrs[count++] = graft_attr_list_of("T", GRAFT_ATTR_TYPE, inputs, node.input_count);
    } else {
        attrs[count++] = graft_attr_of("T", GRAFT_ATTR_TYPE, inputs);
    }
    /* As an op, a function keeps the types that it was loaded with. */
    bool calls_by_name = graft_find_function(graph, op).raw;
    if (calls_by_name)
        attrs[count++] = graft_attr_of("f", GRAFT_ATTR_FUNCTION, &op);
    GRAFT_TRY(graft_put_attrs(graph, graft_node_id_of(id), attrs, count, err));
    return graft_node_set_op(graph, graft_node_id_of(id),
                             calls_by_name                           ? GRAFT_S("StatefulPartitionedCall")
                             : graft_starts_with(op, GRAFT_S("Ref")) ? graft_string_from(op, strlen("Ref"))
                                                                     : op,
                             err);
}

graft_status graft_take_values(graft_freezer *f, uint32_t id, graft_held_types held, graft_error *err) {
    const graft_node *node = graft_node_at(f->graph, id);
    const graft_tf_reader *reader = graft_tf_reader_of(graft_op_of(f->graph, node));
    if (graft_string_is(graft_op_of(f->graph, node), "AssignVariableOp")) /* Of a Keras seed. */
        return become(f, id, (graft_node_spec){.op = GRAFT_S("NoOp")}, err);
    if (!graft_is_rim(node))
        return reader ? read_value(f, id, reader, err) : hand_on_values(f, id, held, err);
    /* The function's signature is then written anew, from the types of its ports. */
    GRAFT_NEED(graft_write_edited(f->graph, id, GRAFT_EDITED_PORTS));
    return GRAFT_OK;
}
