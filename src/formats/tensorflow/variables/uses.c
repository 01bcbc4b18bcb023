/* The ops that make, read and hand on variables. */
#include "formats/tensorflow/variables/variables.h"

bool graft_tf_is_variable(const graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    graft_string op = graft_op_of(graph, node);
    return node->port_count == 1 && !node->input_count &&
           (graft_string_is(op, "VarHandleOp") || graft_string_is(op, "VariableV2") ||
            graft_string_is(op, "Variable"));
}

const graft_tf_reader *graft_tf_reader_of(graft_string op) {
    static const graft_tf_reader readers[] = {
        {"ReadVariableOp", "Identity", "T"},         {"ResourceGather", "GatherV2", "Tparams"},
        {"ResourceGatherNd", "GatherNd", "Tparams"}, {"VariableShape", "Shape", "T"},
        {"VarIsInitializedOp", "Const", ""},         {"IsVariableInitialized", "Const", ""},
    };
    for (size_t i = 0; i < GRAFT_COUNT(readers); i++)
        if (graft_string_is(op, readers[i].op))
            return &readers[i];
    return NULL;
}

graft_passing graft_tf_handle_passing(const graft_graph *graph, uint32_t node) {
    graft_string op = graft_op_of(graph, graft_node_at(graph, node));
    /* An engine has its weights compiled in, or reads them in its own way. */
    if (graft_string_is(op, "TRTEngineOp"))
        return (graft_passing){0};
    return graft_find_function(graph, op).raw ? (graft_passing){true} : graft_tf_passing_of(graph, node);
}

/* An op that graft does not know may well want the ref. */
static graft_status wants_ref(const graft_graph *graph, const graft_node *node, uint32_t slot, bool *wants,
                              graft_error *err) {
    const GraftTf__OpDef *def = graft_tf_def_of(graft_tf_of(graph), node);
    graft_node_facts inputs = {0};
    graft_arena scratch;
    *wants = !def;
    if (!def || !(node->traits & GRAFT_TRAIT_STATEFUL))
        return GRAFT_OK;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status =
        graft_tf_types_of(graft_tf_of(graph), node, def->input_arg, def->n_input_arg, &scratch, &inputs, err);
    *wants = slot >= inputs.output_count || inputs.output_types[slot] & GRAFT_TYPE_REF;
    graft_arena_release(&scratch);
    return status;
}

graft_status graft_tf_use_of(const graft_graph *graph, uint32_t id, uint32_t slot, graft_tf_use *use,
                             graft_error *err) {
    const graft_node *node = graft_node_at(graph, id);
    graft_string op = graft_op_of(graph, node);
    bool wants_handle = true;
    if (graft_port_type(graph, graft_node_input(graph, graft_node_id_of(id), slot)) & GRAFT_TYPE_REF)
        GRAFT_TRY(wants_ref(graph, node, slot, &wants_handle, err));
    bool forwards = node->traits & (GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_MERGE) ||
                    (!slot && (node->traits & GRAFT_FLOW_TRAITS || graft_string_is(op, "RefIdentity")));
    graft_passing passing = graft_tf_handle_passing(graph, id);
    *use = !wants_handle                                     ? GRAFT_TF_TAKES_VALUE
           : !slot && graft_tf_reader_of(op)                 ? GRAFT_TF_READS
           : forwards && node->port_count                    ? GRAFT_TF_FORWARDS
           : passing.is_known && slot >= passing.first_input ? GRAFT_TF_PASSES
                                                             : GRAFT_TF_CHANGES;
    return GRAFT_OK;
}

graft_status graft_tf_string_attr(const graft_graph *graph, uint32_t node, const char *name,
                                  graft_arena *storage, graft_string *text, graft_error *err) {
    graft_attr attr;
    GRAFT_TRY(graft_own_attr(graph, graft_node_at(graph, node), graft_str(name), storage, &attr, err));
    bool is_text = attr.kind == GRAFT_ATTR_STRING || attr.kind == GRAFT_ATTR_FUNCTION;
    *text = is_text && attr.count == 1 ? attr.as.strings[0] : GRAFT_S("");
    return GRAFT_OK;
}
