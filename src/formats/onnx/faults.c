/* What the checker or ONNX Runtime refuses, besides what the dialect checks of each node. */
#include "formats/faults.h"

#include "formats/onnx/onnx.h"

/* ONNX Runtime makes up new names for the nodes of a function, and takes a Constant for an initializer. */
static graft_status check_name(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_node *node = graft_node_at(graph, id);
    uint32_t namesake = graft_lookup_node(graph, node->region, graft_name_of(node));
    if (!namesake || node->traits & GRAFT_TRAIT_CONSTANT ||
        graft_region_at(graph, node->region)->kind == GRAFT_REGION_FUNCTION)
        return GRAFT_OK;
    if (!inspector->name_is_used[namesake]) {
        inspector->name_is_used[namesake] = true;
        return GRAFT_OK;
    }
    return graft_fail(err, GRAFT_ERR_INVALID, "another node has its name, which ONNX Runtime refuses");
}

static bool is_in_domain(graft_string name, graft_string domain) {
    graft_string rest = graft_string_from(name, GRAFT_MIN(domain.size + 1, name.size));
    return rest.size && graft_starts_with(name, domain) && name.data[domain.size] == '.' &&
           !memchr(rest.data, '.', rest.size);
}

/* Any op of another domain may be a custom one, and a model has no way to say so. */
static bool knows_domain(const graft_graph *graph, graft_string domain) {
    graft_string known;
    bool found = !domain.size || graft_string_is(domain, GRAFT_ONNX_DOMAIN);
    for (size_t i = 0; !found && (known = graft_graph_known_op(graph, i)).size; i++)
        found = is_in_domain(known, domain);
    for (uint32_t id = GRAFT_MAIN; !found && id < graph->regions.count; id++)
        found = graft_region_kind_of(graph, (graft_region_id){id}) == GRAFT_REGION_FUNCTION &&
                is_in_domain(graft_region_at(graph, id)->name, domain);
    return found;
}

static graft_status check_op_is_known(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_onnx *onnx = graph->dialect_state;
    const graft_node *node = graft_node_at(graph, id);
    graft_onnx_op op = graft_onnx_op_of(onnx, node->op);
    if (op.schema.size || graft_onnx_callee(onnx, &op, graft_op_of(graph, node)) ||
        !knows_domain(graph, op.domain))
        return GRAFT_OK;
    graft_fail(err, GRAFT_ERR_INVALID, "no op or function has this name");
    graft_suggest_op(inspector, id, err);
    return GRAFT_ERR_INVALID;
}

/* Saving imports what the nodes of an edit need. */
static graft_status check_import(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_onnx *onnx = graph->dialect_state;
    const graft_node *node = graft_node_at(graph, id);
    graft_onnx_op op = graft_onnx_op_of(onnx, node->op);
    if (!node->source_size || node->state & GRAFT_EDITED_FIELDS || onnx->ir_version < ONNX_IR_OPSETS)
        return GRAFT_OK;
    uint32_t symbol = graft_symbol_find(&onnx->domains, op.domain);
    if (op.domain.size ? !symbol : !onnx->versions.items[0])
        return graft_fail(err, GRAFT_ERR_INVALID, "the model does not import its domain, \"%.*s\"",
                          GRAFT_FMT(op.domain));
    int64_t since = (int64_t)graft_last_number(op.schema, ONNX_SCHEMA_SINCE),
            version = graft_onnx_version(onnx, GRAFT_MAIN, op.domain);
    if (since <= version || since <= graft_onnx_version(onnx, node->region, op.domain))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_INVALID, "its op came with opset %lld, and the model imports %lld",
                      (long long)since, (long long)version);
}

/* The dialect refuses this of an edited node. A loaded one is let through, so that passes can run. */
static graft_status check_signature(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_onnx *onnx = graph->dialect_state;
    const graft_node *node = graft_node_at(graph, id);
    graft_onnx_op op = graft_onnx_op_of(onnx, node->op);
    bool is_judged =
        node->source_size && !(node->state & GRAFT_EDITED_FIELDS) && op.schema.size && !op.may_differ &&
        graft_onnx_version(onnx, node->region, op.domain) == graft_onnx_version(onnx, GRAFT_MAIN, op.domain);
    return is_judged ? graft_onnx_check_signature(graph, node, op.schema, err) : GRAFT_OK;
}

/* Whether the function cannot do without this input. */
static bool is_required(const graft_graph *graph, graft_port argument) {
    GRAFT_EACH_READER (edge, graph, argument) {
        const graft_node *reader = graft_node_at(graph, graph->edges.items[edge].to);
        if (graft_is_rim(reader))
            return true;
        graft_onnx_op op = graft_onnx_op_of(graph->dialect_state, reader->op);
        /* Optional inputs may lie between the first and the last required one, and before them in a Loop. */
        uint64_t slot = edge - reader->first_edge,
                 least = graft_last_number(op.schema, ONNX_SCHEMA_MIN_INPUTS);
        if (least && (!slot || slot + 1 == least) && !(reader->traits & GRAFT_TRAIT_HAS_BODY))
            return true;
    }
    return false;
}

/* A call may leave out the last of its optional inputs. ONNX Runtime crashes if it leaves out an output. */
static graft_status check_call(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_node *node = graft_node_at(graph, id);
    graft_onnx_op op = graft_onnx_op_of(graph->dialect_state, node->op);
    uint32_t function = graft_onnx_callee(graph->dialect_state, &op, graft_op_of(graph, node));
    if (!function || graft_region_at(graph, function)->state & GRAFT_REGION_OPAQUE)
        return GRAFT_OK;
    uint32_t arguments = graft_node_in_place(graph, function, GRAFT_AT_ARGUMENTS),
             given = graft_own_input_count(graph, node), takes = graft_node_at(graph, arguments)->port_count;
    bool suffices = given <= takes;
    for (uint32_t index = given; suffices && index < takes; index++)
        suffices = !is_required(graph, graft_port_at(arguments, index));
    return graft_check_port_counts(graph, function, suffices ? takes : given, node->port_count, err);
}

static graft_status check_bodies(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_node *node = graft_node_at(graph, id);
    const graft_node_extra *extra = graft_extra_of(graph, node);
    uint64_t flow =
        graft_last_number(graft_onnx_op_of(graph->dialect_state, node->op).schema, ONNX_SCHEMA_FLOW);
    uint32_t given = graft_own_input_count(graph, node);
    /* An If keeps its condition, and the first Scan its lengths. A Loop's body also gives the condition. */
    given -= given && (flow == ONNX_FLOW_IF || flow == ONNX_FLOW_BATCHED_SCAN);
    for (uint32_t i = 0; flow && i < extra->body_count; i++)
        GRAFT_TRY(graft_check_port_counts(graph, extra->bodies[i], given,
                                          node->port_count + (flow == ONNX_FLOW_LOOP), err));
    return GRAFT_OK;
}

const graft_node_check graft_onnx_node_checks[] = {
    {GRAFT_FAULT_NAME, check_name},
    {GRAFT_FAULT_UNKNOWN_OP, check_op_is_known},
    {GRAFT_FAULT_OP, check_import},
    {GRAFT_FAULT_OP, check_call},
    {GRAFT_FAULT_OP, check_bodies},
    {GRAFT_FAULT_OP, check_signature},
    {0},
};
