/* TensorFlow's ops that run functions. */
#include "formats/tensorflow/graphdef/shapes/rules.h"

const graft_fact *graft_tf_call(graft_eval *e) {
    uint32_t function = graft_region_in(e, e->rule->text);
    return function ? graft_op_call(e, function, graft_inputs_from(e, 0)) : NULL;
}

/* Any condition but a scalar holds if it is not empty. */
const graft_fact *graft_tf_if(graft_eval *e) {
    const uint32_t branches[] = {graft_region_in(e, "else_branch"), graft_region_in(e, "then_branch")};
    const graft_fact *condition = graft_in(e, 0);
    graft_expr holds =
        condition->rank ? GRAFT_UNKNOWN : graft_only_element(e, graft_op_cast(e, condition, GRAFT_TYPE_BOOL));
    return graft_op_branch(e, branches, GRAFT_COUNT(branches), holds, graft_inputs_from(e, 1));
}

/* An index that is out of range means the last branch. */
const graft_fact *graft_tf_case(graft_eval *e) {
    graft_attr names = graft_eval_attr(e, "branches");
    uint32_t count = names.kind == GRAFT_ATTR_FUNCTION ? (uint32_t)names.count : 0;
    uint32_t *branches = count ? graft_eval_alloc(e, count, sizeof *branches) : NULL;
    if (!branches)
        return &graft_unknown_fact;
    for (uint32_t i = 0; i < count; i++)
        branches[i] = graft_find_function(e->graph, names.as.strings[i]).raw;
    int64_t index;
    graft_expr chosen = graft_as_number(e->pool, graft_tf_value(e, 0), &index)
                            ? graft_number(e->pool, index >= 0 && index < count ? index : count - 1)
                            : GRAFT_UNKNOWN;
    return graft_op_branch(e, branches, count, chosen, graft_inputs_from(e, 1));
}

const graft_fact *graft_tf_while(graft_eval *e) {
    graft_loop loop = {graft_region_in(e, "body"), graft_inputs_from(e, 0), .carried_count = e->input_count};
    /* tf.while_loop carries its own counter first, and then `maximum_iterations`, which is -1 without one. */
    bool counts = graft_only_element(e, graft_in(e, 0)) == GRAFT_ZERO;
    graft_note_turns(e, loop.body, counts ? graft_only_element(e, graft_in(e, 1)) : GRAFT_UNKNOWN);
    graft_run_loop(e, &loop);
    graft_run_region(e, graft_region_in(e, "cond"), loop.arguments);
    return graft_set_outputs(e, loop.arguments);
}
