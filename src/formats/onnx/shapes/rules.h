/* The rules that read ONNX's attributes and call the neutral shape functions. table.c says which op has
 * which. */
#ifndef GRAFT_FORMATS_ONNX_SHAPES_RULES_H
#define GRAFT_FORMATS_ONNX_SHAPES_RULES_H

#include "analysis/ops/ops.h"
#include "analysis/shapes/format.h"
#include "formats/onnx/onnx.h"

typedef const graft_fact *graft_onnx_rule(graft_eval *e);

/* ---- tensors.c ---- */

graft_onnx_rule graft_onnx_cast, graft_onnx_cast_like, graft_onnx_clip, graft_onnx_constant, graft_onnx_mod,
    graft_onnx_shape, graft_onnx_size, graft_onnx_reshape, graft_onnx_flatten, graft_onnx_squeeze,
    graft_onnx_unsqueeze, graft_onnx_transpose, graft_onnx_expand, graft_onnx_fill, graft_onnx_tile,
    graft_onnx_slice, graft_onnx_split, graft_onnx_concat, graft_onnx_pad, graft_onnx_range, graft_onnx_trilu,
    graft_onnx_gather, graft_onnx_gather_elements, graft_onnx_gather_nd, graft_onnx_scatter_nd,
    graft_onnx_nonzero, graft_onnx_reduce, graft_onnx_arg_reduce, graft_onnx_cumsum, graft_onnx_top_k,
    graft_onnx_one_hot, graft_onnx_einsum;
/* The variant is the slot of the second matrix. */
graft_onnx_rule graft_onnx_matmul, graft_onnx_gemm, graft_onnx_quantized_gemm;
graft_onnx_rule graft_onnx_fused_matmul;

/* ---- axes.c ---- */

graft_onnx_rule graft_onnx_center_crop_pad, graft_onnx_compress, graft_onnx_unique, graft_onnx_dft,
    graft_onnx_stft, graft_onnx_pack, graft_onnx_unpack, graft_onnx_gather_blocks,
    graft_onnx_quantized_concat;

/* ---- windows.c ---- */

/* The variant is the slot of the weights, plus one of these for images whose channels come last, always or if
 * `channels_last` says so. */
enum { ONNX_WEIGHTS_SLOT = 0xff, ONNX_CHANNELS_LAST = 1 << 8, ONNX_CHANNELS_BY_ATTR = 1 << 9 };
graft_onnx_rule graft_onnx_conv, graft_onnx_conv_transpose, graft_onnx_pool, graft_onnx_global_pool,
    graft_onnx_unpool, graft_onnx_resize;

/* ---- layers.c ---- */

graft_onnx_rule graft_onnx_layer_norm, graft_onnx_recurrent, graft_onnx_prelu, graft_onnx_attention,
    graft_onnx_linear_attention, graft_onnx_group_query_attention, graft_onnx_multi_head_attention,
    graft_onnx_loss, graft_onnx_optimizer, graft_onnx_gradient;

/* A formula for an op that multiplies its first input by as many matrices as the variant says. */
graft_onnx_rule graft_onnx_projection;

/* ---- learners.c ---- */

graft_onnx_rule graft_onnx_decode_image, graft_onnx_tf_idf, graft_onnx_cast_map, graft_onnx_dict_vectorizer,
    graft_onnx_feature_vectorizer, graft_onnx_one_hot_encoder, graft_onnx_linear_classifier,
    graft_onnx_svm_classifier, graft_onnx_tree_classifier, graft_onnx_zip_map;

/* ---- flow.c ---- */

graft_onnx_rule graft_onnx_if, graft_onnx_loop, graft_onnx_scan, graft_onnx_sequence_map;

/* ---- sequences.c ---- */

graft_onnx_rule graft_onnx_sequence, graft_onnx_sequence_at, graft_onnx_sequence_insert,
    graft_onnx_sequence_erase, graft_onnx_sequence_length, graft_onnx_split_to_sequence,
    graft_onnx_concat_sequence, graft_onnx_optional, graft_onnx_optional_has, graft_onnx_optional_get;

/* ---- stated.c ---- */

/* Puts the fact in a ValueInfoProto, if it makes a whole type. One of the model's interface keeps a rank and
 * its own names for sizes. */
graft_status graft_onnx_restate(graft_exprs *pool, const graft_fact *fact, bool is_interface,
                                graft_arena *storage, graft_string *description, graft_error *err);
/* The same for a description of the port, unless it is one that ONNX Runtime needs as it is. */
graft_status graft_onnx_restate_port(const graft_graph *graph, graft_port port, graft_exprs *pool,
                                     const graft_fact *fact, graft_arena *storage, graft_string *description,
                                     graft_error *err);

/* ---- table.c and runtime_table.c ---- */

#define FORMULA(text) graft_rule_formula, 0, text

typedef struct graft_onnx_rule_table {
    const graft_shape_rule *rows; /* Sorted by op. */
    size_t count;
} graft_onnx_rule_table;

extern const graft_onnx_rule_table graft_onnx_standard_rules, graft_onnx_runtime_rules;

const graft_shape_rule *graft_onnx_shape_rule(const graft_graph *graph, uint32_t node);

#endif
