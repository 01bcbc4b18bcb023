/* Whether a node has what its op requires. */
#include "formats/tensorflow/graphdef/graphdef.h"

/* `type` is as an op's definition spells it, such as "list(int)". */
static bool has_type(const graft_attr *attr, graft_string type) {
    static const char names[][7] = {
        [GRAFT_ATTR_INT] = "int",       [GRAFT_ATTR_BOOL] = "bool",    [GRAFT_ATTR_FLOAT] = "float",
        [GRAFT_ATTR_STRING] = "string", [GRAFT_ATTR_TYPE] = "type",    [GRAFT_ATTR_SHAPE] = "shape",
        [GRAFT_ATTR_TENSOR] = "tensor", [GRAFT_ATTR_FUNCTION] = "func"};
    bool is_list = graft_starts_with(type, GRAFT_S("list("));
    return attr->kind >= GRAFT_COUNT(names) ||
           (attr->is_list == is_list &&
            graft_starts_with(graft_string_from(type, is_list ? strlen("list(") : 0),
                              graft_str(names[attr->kind])));
}

static graft_status check_attrs(const graft_graph *graph, const graft_node *node, const GraftTf__OpDef *def,
                                graft_arena *scratch, graft_error *err) {
    graft_error list = {0};
    size_t missing = 0;
    for (size_t i = 0; i < def->n_attr; i++) {
        graft_string name = graft_pb_string(def->attr[i]->name), type = graft_pb_string(def->attr[i]->type);
        graft_attr attr;
        GRAFT_TRY(graft_own_attr(graph, node, name, scratch, &attr, err));
        if (graft_attr_is_set(&attr) && !has_type(&attr, type))
            return graft_fail(err, GRAFT_ERR_INVALID, "the attribute \"%.*s\" must be of the type %.*s",
                              GRAFT_FMT(name), GRAFT_FMT(type));
        if (!graft_attr_is_set(&attr) && !def->attr[i]->default_value)
            graft_error_append(&list, "%s\"%.*s\"", missing++ ? ", " : "", GRAFT_FMT(name));
    }
    return missing ? graft_fail(err, GRAFT_ERR_INVALID, "the required attribute%s %s %s missing",
                                missing > 1 ? "s" : "", list.message, missing > 1 ? "are" : "is")
                   : GRAFT_OK;
}

/* Where both types are known. Whether they are refs is left to TensorFlow. */
static graft_status check_types(const graft_graph *graph, const graft_node *node, const graft_type *expected,
                                graft_error *err) {
    for (uint32_t slot = 0; slot < node->input_count; slot++) {
        graft_port source = graft_edge_source(&graft_edges_of(graph, node)[slot]);
        if (source.index >= graft_node_at(graph, source.node.raw)->port_count)
            continue;
        graft_type wanted = expected[slot] & ~(graft_type)GRAFT_TYPE_REF,
                   given = graft_port_record_of(graph, source)->type & ~(graft_type)GRAFT_TYPE_REF;
        if (wanted && given && wanted != given)
            return graft_fail(err, GRAFT_ERR_INVALID, "input %u is %s where its op takes %s", slot,
                              graft_type_name(given), graft_type_name(wanted));
    }
    return GRAFT_OK;
}

graft_status graft_tf_check_node(void *state, const graft_graph *graph, graft_node_id id,
                                 graft_arena *scratch, graft_error *err) {
    const graft_node *node = graft_node_at(graph, id.raw);
    const GraftTf__OpDef *def = graft_tf_def_of(state, node);
    graft_node_facts inputs;
    if (!def)
        return GRAFT_OK;
    GRAFT_TRY(graft_tf_types_of(state, node, def->input_arg, def->n_input_arg, scratch, &inputs, err));
    graft_status status = check_attrs(graph, node, def, scratch, err);
    if (status == GRAFT_ERR_NO_MEMORY || !inputs.knows_output_count)
        return status;
    if (inputs.output_count == node->input_count)
        return status == GRAFT_OK ? check_types(graph, node, inputs.output_types, err) : status;
    if (status == GRAFT_OK)
        graft_fail(err, GRAFT_ERR_INVALID, "it has");
    else
        graft_error_append(err, ", and it has");
    graft_error_append(err, " %u input%s where its op takes %zu", node->input_count,
                       node->input_count == 1 ? "" : "s", inputs.output_count);
    return GRAFT_ERR_INVALID;
}
