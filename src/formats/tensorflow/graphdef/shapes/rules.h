/* The rules that read TensorFlow's attributes and call the neutral shape functions. table.c says which op has
 * which. */
#ifndef GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_SHAPES_RULES_H
#define GRAFT_FORMATS_TENSORFLOW_GRAPHDEF_SHAPES_RULES_H

#include "analysis/ops/ops.h"
#include "analysis/shapes/format.h"
#include "formats/tensorflow/graphdef/graphdef.h"

typedef const graft_fact *graft_tf_rule(graft_eval *e);

/* The op's definition gives it. */
static inline graft_type graft_tf_output_type(const graft_eval *e, uint32_t index) {
    return index < e->output_count ? graft_port_record_of(e->graph, graft_port_at(e->node, index))->type &
                                         ~(graft_type)GRAFT_TYPE_REF
                                   : GRAFT_TYPE_UNKNOWN;
}

static inline graft_list graft_tf_values(graft_eval *e, int64_t slot) {
    return graft_elements(e, graft_in(e, slot));
}

static inline graft_expr graft_tf_value(graft_eval *e, int64_t slot) {
    return graft_only_element(e, graft_in(e, slot));
}

/* Without elements or contents. */
static inline const graft_fact *graft_tf_shape_alone(graft_eval *e, const graft_fact *x) {
    return graft_shaped_like(e, x, x->type);
}

/* A tensor of the shape that an attribute gives. */
static inline const graft_fact *graft_tf_declared(graft_eval *e, const char *name) {
    return graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, graft_attr_ints(e, name));
}

/* The shape of `count` items along a new first axis. */
static inline const graft_fact *graft_tf_stacked(graft_eval *e, graft_expr count, const graft_fact *item) {
    return graft_tensor_of(e, item->type, graft_append(e, (graft_list){1, &count}, graft_dims_of(item)));
}

/* ---- arithmetic.c ---- */

graft_tf_rule graft_tf_add_n, graft_tf_equal, graft_tf_truncate_div, graft_tf_round,
    graft_tf_squared_difference, graft_tf_clip, graft_tf_select, graft_tf_cast, graft_tf_bitcast,
    graft_tf_reduce, graft_tf_arg_reduce, graft_tf_cumsum, graft_tf_matmul, graft_tf_batch_matmul,
    graft_tf_einsum;

/* ---- tensors.c ---- */

graft_tf_rule graft_tf_shape, graft_tf_size, graft_tf_rank, graft_tf_ensure_shape, graft_tf_reshape,
    graft_tf_squeeze, graft_tf_expand_dims, graft_tf_transpose, graft_tf_broadcast_to,
    graft_tf_broadcast_args, graft_tf_reduced_axes, graft_tf_fill, graft_tf_tile, graft_tf_pack,
    graft_tf_range, graft_tf_one_hot, graft_tf_matrix_diag, graft_tf_matrix_diag_part,
    graft_tf_ragged_to_tensor;
/* The variant is the value. */
graft_tf_rule graft_tf_fill_like;
/* The variant is 1 if the axis comes before the parts. */
graft_tf_rule graft_tf_concat;
/* The variant is 1 if it pads with a constant. */
graft_tf_rule graft_tf_pad;

/* ---- indexing.c ---- */

graft_tf_rule graft_tf_slice, graft_tf_strided_slice, graft_tf_reverse, graft_tf_split, graft_tf_split_v,
    graft_tf_unpack, graft_tf_gather, graft_tf_gather_nd, graft_tf_scatter_update,
    graft_tf_invert_permutation, graft_tf_stitch, graft_tf_where;

/* ---- windows.c ---- */

/* The variant is the number of spatial axes, or 0 if the strides tell, plus these. */
enum { TF_SPATIAL_AXES = 7, TF_DEPTHWISE = 8 };
graft_tf_rule graft_tf_conv, graft_tf_pool;
graft_tf_rule graft_tf_conv_input_gradient, graft_tf_bias_add, graft_tf_bias_gradient, graft_tf_dilation,
    graft_tf_patches, graft_tf_spectrogram;
/* The variant is 1 if blocks move out of the spatial axes, and 0 if they move into them. */
graft_tf_rule graft_tf_depth_blocks, graft_tf_batch_blocks;

/* ---- flow.c ---- */

/* The text names the attribute that has the function. */
graft_tf_rule graft_tf_call;
graft_tf_rule graft_tf_if, graft_tf_case, graft_tf_while;

/* ---- variables.c ---- */

graft_tf_rule graft_tf_ref_variable, graft_tf_assign_ref, graft_tf_variable_handle, graft_tf_assign_variable;
/* Reads the variable that the first input names. The text, if any, is the op that is then applied to it. */
graft_tf_rule graft_tf_read_variable;

/* ---- lists.c ---- */

/* The variant is the slot of the `element_shape`. */
graft_tf_rule graft_tf_list_item, graft_tf_list_stack, graft_tf_list_gather;
graft_tf_rule graft_tf_list_empty, graft_tf_list_reserve, graft_tf_list_from_tensor, graft_tf_list_scatter,
    graft_tf_list_scatter_into, graft_tf_list_set, graft_tf_list_push, graft_tf_list_pop,
    graft_tf_list_resize, graft_tf_list_length, graft_tf_list_concat;
graft_tf_rule graft_tf_array, graft_tf_array_read, graft_tf_array_gather, graft_tf_array_concat,
    graft_tf_array_write, graft_tf_array_scatter, graft_tf_array_split;

/* ---- records.c ---- */

/* The text names the attribute that lists the outputs' shapes. */
graft_tf_rule graft_tf_listed_shapes;
graft_tf_rule graft_tf_parse_example, graft_tf_queue, graft_tf_dequeue, graft_tf_dequeue_many,
    graft_tf_dequeue_up_to, graft_tf_hash_table, graft_tf_table_find;

/* ---- stated.c ---- */

const graft_fact *graft_tf_stated(graft_eval *e, graft_port port);

/* ---- table.c ---- */

/* The row of the table; NULL if there is none. */
const graft_shape_rule *graft_tf_listed_rule(graft_string op);
/* Applies the rule of another op to the node. */
const graft_fact *graft_tf_infer_as(graft_eval *e, graft_string op);

/* ---- variants.c ---- */

/* The text is the op on real numbers. The outputs after the first are the ends of its range. */
graft_tf_rule graft_tf_quantized;
const graft_shape_rule *graft_tf_shape_rule(const graft_graph *graph, uint32_t node);

#endif
