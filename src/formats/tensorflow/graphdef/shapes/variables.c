/* TensorFlow's variables. One has the shape that it declares, and a checkpoint is taken to agree with that.
 * But most assignments do not check the shape, so each of those has to show that it keeps it.
 *
 * A resource handle is a container. It holds the variable's value, and its length is the variable's key. */
#include "analysis/shapes/variables.h"
#include "formats/tensorflow/graphdef/shapes/rules.h"

/* How far a ref or a restored value is followed upstream. */
enum { MAX_HOPS = 64 };

/* Nodes with one name share their storage. A key that two variables happen to share only loses shapes. */
static uint32_t key_of(graft_eval *e, uint32_t variable) {
    enum { SMALL_NUMBERS = (1 << 30) - 1 };
    const graft_node *node = graft_node_at(e->graph, variable);
    graft_attr shared;
    graft_status status = graft_own_attr(e->graph, node, GRAFT_S("shared_name"), e->scratch, &shared, NULL);
    e->pool->out_of_memory |= status == GRAFT_ERR_NO_MEMORY;
    bool is_shared =
        status == GRAFT_OK && shared.kind == GRAFT_ATTR_STRING && shared.count && shared.as.strings->size;
    return 1 + graft_hash(is_shared ? *shared.as.strings : graft_name_of(node), 0) % SMALL_NUMBERS;
}

static const graft_node *source_of(const graft_graph *graph, const graft_node *node, uint32_t slot) {
    return graft_node_at(graph, slot < node->input_count ? graft_edges_of(graph, node)[slot].from : 0);
}

static bool assigns_checkpoint(const graft_eval *e) {
    const graft_node *source = source_of(e->graph, graft_node_at(e->graph, e->node), 1);
    for (int hops = 0; hops < MAX_HOPS && source->traits & GRAFT_TRAIT_IDENTITY && source->input_count == 1;
         hops++)
        source = source_of(e->graph, source, 0);
    return source->region && graft_starts_with(graft_op_of(e->graph, source), GRAFT_S("Restore"));
}

static bool may_reshape(graft_eval *e, bool validates_by_default) {
    return graft_attr_int(e, "validate_shape", validates_by_default) != GRAFT_ONE && !assigns_checkpoint(e);
}

/* In the first version of the op, a scalar's shape also stood for an unknown one. */
static bool is_declared_scalar(graft_eval *e) {
    GRAFT_EACH_READER (edge, e->graph, graft_port_at(e->node, 0))
        if (graft_string_is(graft_node_op(e->graph, graft_node_id_of(e->graph->edges.items[edge].to)),
                            "Assign"))
            return true;
    return !e->rule->variant;
}

/* Each reader of a ref sees it at another time, so a size that can change has no symbol that they could
 * share. */
const graft_fact *graft_tf_ref_variable(graft_eval *e) {
    const graft_fact *value = graft_variable_shape(e, key_of(e, e->node), graft_tf_declared(e, "shape"));
    return graft_count_of(e->pool, value) < 0 || (!value->rank && e->output_count && !is_declared_scalar(e))
               ? &graft_unknown_fact
               : value;
}

static uint32_t key_of_ref(graft_eval *e) {
    const graft_node *source = source_of(e->graph, graft_node_at(e->graph, e->node), 0);
    for (int hops = 0; hops < MAX_HOPS && source->region && !(source->traits & GRAFT_TRAIT_MERGE); hops++) {
        if (!source->input_count)
            return key_of(e, (uint32_t)(source - e->graph->nodes.items));
        if (!graft_reads_ref(e->graph, source))
            break;
        source = source_of(e->graph, source, 0);
    }
    return GRAFT_ANY_VARIABLE;
}

const graft_fact *graft_tf_assign_ref(graft_eval *e) {
    if (may_reshape(e, true))
        graft_note_assignment(e, key_of_ref(e), graft_in(e, 0), graft_in(e, 1));
    return graft_rule_same_shape(e);
}

const graft_fact *graft_tf_variable_handle(graft_eval *e) {
    uint32_t key = key_of(e, e->node);
    graft_attr type = graft_eval_attr(e, "dtype");
    const graft_fact *value = graft_tensor_of(
        e, type.kind == GRAFT_ATTR_TYPE && type.count ? *type.as.types : 0, graft_attr_ints(e, "shape"));
    return graft_container(e, graft_new_tensor(e, GRAFT_TYPE_RESOURCE, 0).fact,
                           (graft_contents){graft_number(e->pool, key), graft_variable_shape(e, key, value)});
}

static const graft_fact *value_of(const graft_fact *handle) {
    const graft_fact *value = graft_contents_of(handle).any;
    return value ? value : &graft_unknown_fact;
}

const graft_fact *graft_tf_assign_variable(graft_eval *e) {
    int64_t key = GRAFT_ANY_VARIABLE;
    graft_as_number(e->pool, graft_contents_of(graft_in(e, 0)).length, &key);
    if (may_reshape(e, false))
        graft_note_assignment(e, (uint32_t)key, value_of(graft_in(e, 0)), graft_in(e, 1));
    return &graft_unknown_fact;
}

const graft_fact *graft_tf_read_variable(graft_eval *e) {
    const graft_fact *value = value_of(graft_in(e, 0));
    /* Older files state a captured variable's shape only where it is read. It does not depend on the inputs.
     */
    if (graft_in(e, 0)->form != GRAFT_CONTAINER && !e->rule->text && e->output_count)
        return graft_variable_shape(e, GRAFT_ANY_VARIABLE, graft_tf_stated(e, graft_port_at(e->node, 0)));
    graft_facts operands = e->rule->text ? graft_inputs_from(e, 0) : (graft_facts){0};
    if (!operands.count)
        return value;
    const graft_fact *const *inputs = e->inputs;
    operands.items[0] = value;
    e->inputs = operands.items;
    const graft_fact *result = graft_tf_infer_as(e, graft_str(e->rule->text));
    e->inputs = inputs;
    return result;
}
