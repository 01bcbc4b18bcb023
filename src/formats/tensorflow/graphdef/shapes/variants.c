/* Ops that have the shapes of another op: the quantized ones, and the twins that MKL's layouts use. */
#include "formats/tensorflow/graphdef/shapes/rules.h"

/* The shape of the first output of `op`, given only the node's first inputs. */
static const graft_fact *shape_as(graft_eval *e, graft_string op, uint32_t input_count) {
    graft_eval plain = *e;
    plain.input_count = GRAFT_MIN(input_count, e->input_count);
    plain.output_count = GRAFT_MIN(e->output_count, 1u);
    const graft_fact *result = graft_tf_infer_as(&plain, op);
    plain.input_count = e->input_count;
    plain.output_count = e->output_count;
    *e = plain;
    return graft_shaped_like(e, result ? result : &graft_unknown_fact, GRAFT_TYPE_UNKNOWN);
}

/* The variant is the number of inputs that are no ranges. With 0, it is a concatenation. */
const graft_fact *graft_tf_quantized(graft_eval *e) {
    uint32_t operands = e->rule->variant ? (uint32_t)e->rule->variant : e->input_count / 3 + 1;
    for (uint32_t index = 1; index < e->output_count; index++)
        e->outputs[index] = graft_new_tensor(e, GRAFT_TYPE_FLOAT32, 0).fact;
    return shape_as(e, graft_str(e->rule->text), operands);
}

/* The op that a twin stands for; empty if it is none. */
static graft_string op_behind(graft_string op) {
    static const char *const prefixes[] = {"_MklNative", "__MklDummy", "_Mkl"};
    static const char *const renamed[][2] = {
        {"Conv2DWithBias", "Conv2D"}, {"Conv2DBackpropFilterWithBias", "Conv2DBackpropFilter"},
        {"FusedConv2D", "Conv2D"},    {"FusedDepthwiseConv2dNative", "DepthwiseConv2dNative"},
        {"FusedMatMul", "MatMul"},    {"Identity", "DeepCopy"},
        {"ToTf", "DeepCopy"},         {"InputConversion", "DeepCopy"}};
    for (size_t i = 0; i < GRAFT_COUNT(prefixes); i++) {
        if (!graft_starts_with(op, graft_str(prefixes[i])))
            continue;
        op = graft_string_from(op, strlen(prefixes[i]));
        for (size_t k = 0; k < GRAFT_COUNT(renamed); k++)
            if (graft_string_is(op, renamed[k][0]))
                return graft_str(renamed[k][1]);
        return op;
    }
    return (graft_string){0};
}

/* The shapes are those that the metadata describes, whatever the layout in memory. It follows the operands,
 * which matters to the rules that read all inputs. */
static const graft_fact *infer_twin(graft_eval *e) {
    graft_string own = graft_node_op(e->graph, graft_node_id_of(e->node)), op = op_behind(own);
    graft_tf_rule *infer = graft_tf_listed_rule(op)->infer;
    bool reads_all = infer == graft_rule_binary || infer == graft_tf_add_n || infer == graft_tf_concat;
    const graft_fact *first = shape_as(e, op, reads_all ? e->input_count / 2 : e->input_count);
    if (graft_ends_with(own, GRAFT_S("InputConversion")))
        graft_set_out(e, 1, graft_shaped_like(e, graft_in(e, 1), GRAFT_TYPE_UNKNOWN));
    if (graft_ends_with(own, GRAFT_S("FilterWithBias")))
        graft_set_out(e, 1, graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, graft_list_of(e, graft_dim(first, -1))));
    return first;
}

const graft_shape_rule *graft_tf_shape_rule(const graft_graph *graph, uint32_t node) {
    static const graft_shape_rule twin = {"", infer_twin};
    graft_string op = graft_node_op(graph, graft_node_id_of(node));
    if (graft_find_function(graph, op).raw)
        return NULL;
    const graft_shape_rule *rule = graft_tf_listed_rule(op);
    return rule ? rule : op_behind(op).size && graft_tf_listed_rule(op_behind(op)) ? &twin : NULL;
}
