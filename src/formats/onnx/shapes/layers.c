/* ONNX's larger layers, whose outputs need more than a formula. */
#include "formats/onnx/shapes/rules.h"

const graft_fact *graft_onnx_layer_norm(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    int32_t first;
    if (e->output_count > 1 && graft_axis_in(e, graft_attr_int(e, "axis", -1), x->rank, &first)) {
        graft_type type =
            graft_attr_int(e, "stash_type", 1) == GRAFT_ONE ? GRAFT_TYPE_FLOAT32 : GRAFT_TYPE_UNKNOWN;
        graft_new_fact statistic = graft_copy_shape(e, graft_shaped_like(e, x, type));
        for (int32_t axis = first; axis < statistic.fact->rank; axis++)
            statistic.dims[axis] = GRAFT_ONE;
        graft_set_out(e, 1, statistic.fact);
        graft_set_out(e, 2, statistic.fact);
    }
    return graft_shaped_like(e, x, x->type);
}

const graft_fact *graft_onnx_projection(graft_eval *e) {
    const graft_fact *out = graft_rule_formula(e);
    graft_expr terms[] = {graft_dim(graft_in(e, 0), -1), graft_number(e->pool, e->rule->variant)};
    if (out)
        graft_note_terms(e, out, (graft_list){2, terms});
    return out;
}

/* For costs: an element of the result takes a term for each key, and so does one of the query. */
static const graft_fact *attended(graft_eval *e, const graft_fact *out) {
    const graft_fact *cache = e->output_count > 1 ? e->outputs[1] : NULL;
    const graft_fact *keys =
        cache && graft_dim(cache, 2) ? cache : graft_in(e, graft_is_given(graft_in(e, 1)));
    graft_expr terms[] = {graft_dim(keys, keys->rank == 4 ? 2 : 1), graft_number(e->pool, 2)};
    if (out)
        graft_note_terms(e, out, (graft_list){2, terms});
    return out;
}

const graft_fact *graft_onnx_recurrent(graft_eval *e) {
    for (int64_t weights = 1; weights <= 2; weights++)
        graft_note_terms(e, graft_in(e, weights), graft_sublist(graft_dims_of(graft_in(e, 0)), 0, 2));
    /* The recurrence weights are [directions, gates * hidden, hidden]. */
    return graft_op_formula(
        e, GRAFT_S("if(default(layout, 0), [in0[0], in0[1], in2[0], default(hidden_size, in2[2])],"
                   "   [in0[0], in2[0], in0[1], default(hidden_size, in2[2])]);"
                   "if(default(layout, 0), [in0[0], in2[0], default(hidden_size, in2[2])],"
                   "   [in2[0], in0[1], default(hidden_size, in2[2])])"));
}

/* ONNX Runtime also broadcasts the input to the slope. Before opset 7, a slope went by channel. */
const graft_fact *graft_onnx_prelu(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    if (graft_eval_version(e) < 7)
        return graft_shaped_like(e, x, x->type);
    const graft_fact *out = graft_op_broadcast(e, x, graft_in(e, 1));
    /* Its inference gives the input's shape. A number that is stated for an open size overrides that. */
    bool may_grow = x->rank >= 0 && out->rank > x->rank;
    for (int32_t axis = 0; out->rank == x->rank && axis < x->rank; axis++)
        may_grow |= out->dims[axis] != x->dims[axis] &&
                    (x->dims[axis] == GRAFT_ONE || !graft_is_number(e->pool, out->dims[axis]));
    if (may_grow)
        graft_note_misjudged(e);
    return out;
}

const graft_fact *graft_onnx_attention(graft_eval *e) {
#define WITH_PAST(length) "if(given(in4), in4[2], 0) + " length
    static const char heads_apart[] =
        "[in0[0], in0[1], in0[2], in2[3]];"
        "[in0[0], in1[1], " WITH_PAST("in1[2]") ", in1[3]];"
                                                "[in0[0], in1[1], " WITH_PAST(
                                                    "in1[2]") ", in2[3]];"
                                                              "[in0[0], in0[1], in0[2], " WITH_PAST(
                                                                  "in1[2]") "]";
    static const char heads_packed[] =
        "[in0[0], in0[1], q_num_heads * (in2[2] // kv_num_heads)];"
        "[in0[0], kv_num_heads, " WITH_PAST(
            "in1[1]") ", in1[2] // kv_num_heads];"
                      "[in0[0], kv_num_heads, " WITH_PAST(
                          "in1[1]") ", in2[2] // kv_num_heads];"
                                    "[in0[0], q_num_heads, in0[1], " WITH_PAST("in1[1]") "]";
#undef WITH_PAST
    int rank = graft_in(e, 0)->rank;
    if (rank < 0 || graft_in(e, 1)->rank != rank || graft_in(e, 2)->rank != rank)
        return graft_op_formula(
            e, GRAFT_S(
                   "if(len(in0) - 3, [in0[0], new, new, new], [in0[0], new, new]); [in0[0], new, new, new]"));
    return attended(e, graft_op_formula(e, graft_str(rank == 3 ? heads_packed : heads_apart)));
}

const graft_fact *graft_onnx_linear_attention(graft_eval *e) {
#define HEADS(fallback) "if(default(v_num_heads, 0), v_num_heads, " fallback ")"
#define VALUE_SIZE "(in2[2] // " HEADS("kv_num_heads") ")"
#define STATE HEADS("kv_num_heads") ", in0[2] // q_num_heads, " VALUE_SIZE
    return graft_op_formula(e, GRAFT_S("[in0[0], in0[1], " HEADS(
                                   "q_num_heads") " * " VALUE_SIZE "];"
                                                  "[in0[0], " STATE "]; [in0[0], in0[1], " STATE "]"));
#undef STATE
#undef VALUE_SIZE
#undef HEADS
}

/* With no key, the query holds all three. The cache grows to the total length, unless it has room already. */
const graft_fact *graft_onnx_group_query_attention(graft_eval *e) {
#define HEAD_SIZE "(in0[2] // (num_heads + if(given(in1), 0, 2 * kv_num_heads)))"
#define LENGTH "if(default(sliding_window_cache, 0), new, max(values6[0], if(given(in3), in3[2], 0)))"
#define CACHE(past)                                                                                          \
    "[in0[0], kv_num_heads, " LENGTH ", if(given(" past "), " past                                           \
    "[3], if(default(kv_cache_bit_width, 0), new, " HEAD_SIZE "))];"
    return attended(
        e, graft_op_formula(e, GRAFT_S("[in0[0], in0[1], if(given(in1), in0[2], num_heads * " HEAD_SIZE
                                       ")];" CACHE("in3") CACHE("in4") "[in0[0], num_heads, in0[1], new]")));
#undef CACHE
#undef LENGTH
#undef HEAD_SIZE
}

const graft_fact *graft_onnx_multi_head_attention(graft_eval *e) {
#define LENGTH "if(given(in8), new, if(given(in6), in6[2], 0) + in1[1])"
    static const char plain[] = "[in0[0], in0[1], in2[2]];"
                                "[in0[0], num_heads, " LENGTH ", in1[2] // num_heads];"
                                "[in0[0], num_heads, " LENGTH ", in2[2] // num_heads];"
                                "[in0[0], num_heads, in0[1], " LENGTH "]";
#undef LENGTH
    /* Packed into the query or the key, or with the heads apart. */
    static const char other[] =
        "[in0[0], in0[1], if(len(in0) - 3, in0[2] * in0[4],"
        " if(given(in2), if(len(in2) - 3, in2[1] * in2[3], in2[2]), in0[2]))]; [in0[0], num_heads, new, new]";
    return attended(
        e, graft_op_formula(
               e, graft_str(graft_in(e, 1)->rank == 3 && graft_in(e, 2)->rank == 3 ? plain : other)));
}

const graft_fact *graft_onnx_loss(graft_eval *e) {
    graft_string reduction = graft_attr_text(e, "reduction", "mean");
    return graft_op_formula(e, graft_str(!reduction.data                      ? "?; in0"
                                         : graft_string_is(reduction, "none") ? "in1; in0"
                                                                              : "[]; in0"));
}

/* After the rate and the step come the tensors, their gradients, and their states. All but the gradients come
 * out again. */
const graft_fact *graft_onnx_optimizer(graft_eval *e) {
    int64_t tensors = (int64_t)e->input_count - 2 - e->output_count;
    for (int64_t index = 0; index < e->output_count; index++)
        e->outputs[index] = graft_shaped_like(e, graft_in(e, 2 + index + (index < tensors ? 0 : tensors)),
                                              GRAFT_TYPE_UNKNOWN);
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}

const graft_fact *graft_onnx_gradient(graft_eval *e) {
    for (uint32_t index = 0; index < e->output_count; index++)
        e->outputs[index] = graft_shaped_like(e, graft_in(e, index), graft_in(e, index)->type);
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}
