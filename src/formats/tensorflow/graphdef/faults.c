/* What TensorFlow refuses when it imports a graph or runs a call, besides what an op's definition says. */
#include "formats/faults.h"

#include "formats/tensorflow/savedmodel/savedmodel.h"

static graft_status check_name(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_node *node = graft_node_at(graph, id);
    /* A function may use the names that TensorFlow keeps for itself. */
    if (node->region != GRAFT_MAIN && graft_starts_with(graft_name_of(node), GRAFT_S("_")))
        return GRAFT_OK;
    graft_tf state = {0}; /* The hook takes notes for edits, and this is none. */
    return graph->dialect.check_name(&state, graft_name_of(node), err);
}

/* Functions keep the `_class` of the graph that they were cut from, and TensorFlow ignores it there. */
static graft_status check_colocation(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_node *node = graft_node_at(graph, id);
    graft_attr groups = {0};
    size_t missing = 0;
    if (node->region == GRAFT_MAIN && node->traits & GRAFT_TF_COLOCATED)
        GRAFT_TRY(graft_own_attr(graph, node, GRAFT_S("_class"), inspector->scratch, &groups, err));
    for (size_t i = 0; groups.kind == GRAFT_ATTR_STRING && i < groups.count; i++) {
        if (!graft_starts_with(groups.as.strings[i], GRAFT_S("loc:@")))
            continue;
        graft_string name = graft_string_from(groups.as.strings[i], strlen("loc:@"));
        if (graft_lookup_node(graph, GRAFT_MAIN, name))
            continue;
        if (!missing++)
            graft_fail(err, GRAFT_ERR_INVALID, "its _class attribute is stale: no node is named");
        graft_error_append(err, "%s \"%.*s\"", missing > 1 ? " or" : "", GRAFT_FMT(name));
    }
    return missing ? GRAFT_ERR_INVALID : GRAFT_OK;
}

/* A meta graph lists the ops that its writer had, custom ones included. */
static bool is_listed(const graft_graph *graph, graft_string op) {
    const graft_tf_wrapper *wrapper = graph->model->wrapper;
    graft_string info = wrapper ? graft_last_bytes(wrapper->meta_graph, TF_META_INFO) : (graft_string){0};
    GRAFT_EACH_BYTES (def, graft_last_bytes(info, TF_INFO_OP_LIST), 1)
        if (graft_string_equal(graft_last_bytes(def, TF_OP_NAME), op))
            return true;
    return false;
}

static graft_status check_op_is_known(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_node *node = graft_node_at(graph, id);
    if (graft_tf_def_of(graft_tf_of(graph), node) ||
        graft_find_function(graph, graft_op_of(graph, node)).raw ||
        is_listed(graph, graft_op_of(graph, node)))
        return GRAFT_OK;
    graft_fail(err, GRAFT_ERR_INVALID, "no op or function has this name (--op-list describes custom ops)");
    graft_suggest_op(inspector, id, err);
    return GRAFT_ERR_INVALID;
}

/* An attribute whose functions get the node's inputs from `first_input` on. */
typedef struct callee_rule {
    char op[24], attr[12];
    uint32_t first_input;
    bool is_condition; /* It gives one value, not the node's outputs. */
} callee_rule;

/* Ops are listed without "Stateless" or "Stateful". */
static const callee_rule callee_rules[] = {
    {"PartitionedCall", "f"}, {"If", "then_branch", 1},   {"If", "else_branch", 1},
    {"Case", "branches", 1},  {"While", "cond", 0, true}, {"While", "body"},
};

static graft_status check_type(const graft_graph *graph, graft_port outside, graft_port inside,
                               const char *noun, uint32_t index, graft_error *err) {
    graft_type own = graft_port_type(graph, outside) & ~(graft_type)GRAFT_TYPE_REF,
               other = graft_port_type(graph, inside) & ~(graft_type)GRAFT_TYPE_REF;
    if (!own || !other || own == other)
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_INVALID, "%s %u is %s where function \"%.*s\" has %s", noun, index,
                      graft_type_name(own),
                      GRAFT_FMT(graft_region_name(graph, graft_node_region(graph, inside.node))),
                      graft_type_name(other));
}

static graft_status check_callee(const graft_graph *graph, graft_node_id call, const callee_rule *rule,
                                 graft_region_id function, graft_error *err) {
    const graft_node *node = graft_node_at(graph, call.raw);
    if (!function.raw || graft_region_at(graph, function.raw)->state & GRAFT_REGION_OPAQUE ||
        node->traits & GRAFT_TRAIT_OPEN_OUTPUTS || node->input_count < rule->first_input)
        return GRAFT_OK;
    graft_node_id arguments = graft_region_arguments(graph, function),
                  results = graft_region_results(graph, function);
    GRAFT_TRY(graft_check_port_counts(graph, function.raw, node->input_count - rule->first_input,
                                      rule->is_condition ? 1 : node->port_count, err));
    for (uint32_t slot = rule->first_input; slot < node->input_count; slot++)
        GRAFT_TRY(check_type(graph, graft_node_input(graph, call, slot),
                             graft_output_of(arguments, slot - rule->first_input), "input", slot, err));
    for (uint32_t index = 0; !rule->is_condition && index < node->port_count; index++)
        GRAFT_TRY(check_type(graph, graft_output_of(call, index), graft_node_input(graph, results, index),
                             "output", index, err));
    return GRAFT_OK;
}

static graft_status check_call(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_node *node = graft_node_at(graph, id);
    graft_string op = graft_op_of(graph, node);
    if (!(node->traits & GRAFT_TRAIT_CALL))
        return GRAFT_OK;
    op = graft_string_from(op, graft_starts_with(op, GRAFT_S("Stateless"))  ? strlen("Stateless")
                               : graft_starts_with(op, GRAFT_S("Stateful")) ? strlen("Stateful")
                                                                            : 0);
    for (const callee_rule *rule = callee_rules; rule < callee_rules + GRAFT_COUNT(callee_rules); rule++) {
        graft_attr attr = {0};
        if (graft_string_is(op, rule->op))
            GRAFT_TRY(graft_own_attr(graph, node, graft_str(rule->attr), inspector->scratch, &attr, err));
        for (size_t i = 0; attr.kind == GRAFT_ATTR_FUNCTION && i < attr.count; i++)
            GRAFT_TRY(check_callee(graph, graft_node_id_of(id), rule,
                                   graft_find_function(graph, attr.as.strings[i]), err));
    }
    return GRAFT_OK;
}

const graft_node_check graft_tf_node_checks[] = {
    {GRAFT_FAULT_NAME, check_name},
    {GRAFT_FAULT_REFERENCE, check_colocation},
    {GRAFT_FAULT_UNKNOWN_OP, check_op_is_known},
    {GRAFT_FAULT_OP, check_call},
    {0},
};
