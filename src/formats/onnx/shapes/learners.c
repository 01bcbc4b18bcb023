/* The ops of classical machine learning, and those that turn raw data into features. */
#include "formats/onnx/shapes/rules.h"

/* Of a list attribute of any kind; 0 if it is absent. */
static graft_expr length_of(graft_eval *e, const char *name) {
    graft_attr attr = graft_eval_attr(e, name);
    return attr.kind == GRAFT_ATTR_REFERENCE || attr.kind == GRAFT_ATTR_OPAQUE
               ? GRAFT_UNKNOWN
               : graft_number(e->pool, (int64_t)attr.count);
}

/* Of labels that are either strings or numbers. */
static graft_expr label_count(graft_eval *e, const char *strings, const char *numbers) {
    graft_expr first = length_of(e, strings), second = length_of(e, numbers);
    return first == GRAFT_ZERO ? second : second == GRAFT_ZERO ? first : GRAFT_UNKNOWN;
}

/* A vector is one sample. */
static graft_expr sample_count(graft_eval *e) {
    return graft_in(e, 0)->rank == 1 ? GRAFT_ONE : graft_dim(graft_in(e, 0), 0);
}

static const graft_fact *matrix(graft_eval *e, graft_expr rows, graft_expr columns) {
    return graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, (graft_list){2, (graft_expr[]){rows, columns}});
}

static const graft_fact *with_last_axis(graft_eval *e, graft_list dims, graft_expr size) {
    return graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, graft_append(e, dims, (graft_list){1, &size}));
}

const graft_fact *graft_onnx_decode_image(graft_eval *e) {
    graft_string format = graft_attr_text(e, "pixel_format", "RGB");
    return graft_op_formula(e, graft_str(!format.data                           ? "[new, new, new]"
                                         : graft_string_is(format, "Grayscale") ? "[new, new, 1]"
                                                                                : "[new, new, 3]"));
}

const graft_fact *graft_onnx_tf_idf(graft_eval *e) {
    graft_list indices = graft_attr_ints(e, "ngram_indexes");
    graft_expr last = graft_item(indices, 0);
    for (int32_t i = 1; i < indices.count; i++)
        last = graft_max(e->pool, last, indices.items[i]);
    return with_last_axis(e, graft_sublist(graft_dims_of(graft_in(e, 0)), 0, -1),
                          graft_plus(e->pool, last, 1));
}

const graft_fact *graft_onnx_cast_map(graft_eval *e) {
    bool is_sparse = graft_string_is(graft_attr_text(e, "map_form", "DENSE"), "SPARSE");
    return matrix(e, GRAFT_ONE, is_sparse ? graft_attr_int(e, "max_map", 1) : GRAFT_UNKNOWN);
}

const graft_fact *graft_onnx_dict_vectorizer(graft_eval *e) {
    return matrix(e, GRAFT_ONE, label_count(e, "string_vocabulary", "int64_vocabulary"));
}

const graft_fact *graft_onnx_feature_vectorizer(graft_eval *e) {
    graft_list widths = graft_attr_ints(e, "inputdimensions");
    graft_expr sum = graft_item(widths, 0);
    for (int32_t i = 1; i < widths.count; i++)
        sum = graft_add(e->pool, sum, widths.items[i]);
    return matrix(e, sample_count(e), sum);
}

const graft_fact *graft_onnx_one_hot_encoder(graft_eval *e) {
    return with_last_axis(e, graft_dims_of(graft_in(e, 0)), label_count(e, "cats_strings", "cats_int64s"));
}

/* A label and some scores for each sample. */
static const graft_fact *classified(graft_eval *e, graft_expr scores) {
    graft_expr samples = sample_count(e);
    graft_set_out(e, 1, matrix(e, samples, scores));
    return graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, (graft_list){1, &samples});
}

/* One function that tells two classes apart gives a score for each. */
const graft_fact *graft_onnx_linear_classifier(graft_eval *e) {
    graft_expr functions = length_of(e, "intercepts"),
               classes = label_count(e, "classlabels_strings", "classlabels_ints");
    bool is_binary = functions == GRAFT_ONE && classes == graft_number(e->pool, 2);
    return classified(e, is_binary || functions == classes ? classes : GRAFT_UNKNOWN);
}

/* Without probabilities, support vectors give a score for each pair of classes. */
const graft_fact *graft_onnx_svm_classifier(graft_eval *e) {
    graft_exprs *pool = e->pool;
    graft_expr two = graft_number(pool, 2),
               classes = label_count(e, "classlabels_strings", "classlabels_ints");
    graft_expr pairs = graft_floor_div(pool, graft_mul(pool, classes, graft_plus(pool, classes, -1)), two);
    graft_expr has_probabilities = graft_less(pool, GRAFT_ZERO, length_of(e, "prob_a"));
    bool has_vectors = graft_proves_at_least(pool, length_of(e, "vectors_per_class"), 1);
    return classified(e, has_vectors
                             ? graft_choose(pool, has_probabilities, classes, graft_max(pool, pairs, two))
                             : GRAFT_UNKNOWN);
}

const graft_fact *graft_onnx_tree_classifier(graft_eval *e) {
    return classified(e, label_count(e, "classlabels_strings", "classlabels_int64s"));
}

const graft_fact *graft_onnx_zip_map(graft_eval *e) {
    return graft_container(e, graft_new_tensor(e, GRAFT_TYPE_SEQUENCE, -1).fact,
                           (graft_contents){sample_count(e), &graft_unknown_fact});
}
