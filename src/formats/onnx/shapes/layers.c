/* ONNX's larger layers, whose outputs need more than a formula. */
#include "formats/onnx/shapes/rules.h"

const graft_fact *graft_onnx_layer_norm(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    int32_t first;
    if (e->output_count > 1 && graft_axis_in(e, graft_attr_int(e, "axis", -1), x->rank, &first)) {
        graft_new_fact statistic = graft_copy_shape(e, graft_shaped_like(e, x, GRAFT_TYPE_UNKNOWN));
        for (int32_t axis = first; axis < statistic.fact->rank; axis++)
            statistic.dims[axis] = GRAFT_ONE;
        graft_set_out(e, 1, statistic.fact);
        graft_set_out(e, 2, statistic.fact);
    }
    return graft_shaped_like(e, x, x->type);
}

const graft_fact *graft_onnx_recurrent(graft_eval *e) {
    /* The recurrence weights are [directions, gates * hidden, hidden]. */
    return graft_op_formula(
        e, GRAFT_S("if(default(layout, 0), [in0[0], in0[1], in2[0], default(hidden_size, in2[2])],"
                   "   [in0[0], in2[0], in0[1], default(hidden_size, in2[2])]);"
                   "if(default(layout, 0), [in0[0], in2[0], default(hidden_size, in2[2])],"
                   "   [in2[0], in0[1], default(hidden_size, in2[2])])"));
}
