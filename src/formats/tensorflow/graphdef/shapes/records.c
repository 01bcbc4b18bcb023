/* TensorFlow's ops that bring data in: parsers, iterators, queues and lookup tables. */
#include "formats/tensorflow/graphdef/shapes/rules.h"

static graft_facts listed_shapes(graft_eval *e, const char *name) {
    graft_attr attr = graft_eval_attr(e, name);
    graft_facts shapes = graft_new_facts(e, attr.kind == GRAFT_ATTR_SHAPE ? attr.count : 0);
    for (uint32_t i = 0; i < shapes.count; i++)
        shapes.items[i] = graft_fact_of_tensor(e, &(graft_tensor){.shape = attr.as.shapes[i]}, 0);
    return shapes;
}

const graft_fact *graft_tf_listed_shapes(graft_eval *e) {
    return graft_set_outputs(e, listed_shapes(e, e->rule->text));
}

/* The outputs are the sparse features' indices, values and shapes, then the dense features, then the ragged
 * ones. The variant is the rank of the batch, or -1 if the input tells. */
const graft_fact *graft_tf_parse_example(graft_eval *e) {
    const graft_fact *records = graft_in(e, 0);
    if (e->rule->variant >= 0)
        records = graft_same_shape(e, records, graft_new_tensor(e, records->type, e->rule->variant).fact);
    graft_list batch = graft_dims_of(records);
    graft_list extent = graft_append(e, batch, graft_list_of(e, GRAFT_UNKNOWN));
    graft_expr axes = extent.count < 0 ? GRAFT_UNKNOWN : graft_number(e->pool, extent.count);
    graft_facts dense = listed_shapes(e, "dense_shapes");
    graft_attr types = graft_eval_attr(e, "sparse_types");
    int64_t sparse = (int64_t)types.count;
    if (!types.is_list)
        return &graft_unknown_fact;
    for (int64_t i = 0; i < sparse; i++) {
        graft_expr dims[] = {graft_new_size(e, GRAFT_UNKNOWN), axes};
        graft_set_out(e, i, graft_tensor_of(e, GRAFT_TYPE_INT64, (graft_list){2, dims}));
        graft_set_out(e, sparse + i, graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, (graft_list){1, dims}));
        graft_set_out(e, 2 * sparse + i, graft_vector_holding(e, GRAFT_TYPE_INT64, extent));
    }
    for (int64_t index = 3 * sparse, i = 0; index < e->output_count; index++, i++)
        e->outputs[index] = i < dense.count
                                ? graft_tensor_of(e, GRAFT_TYPE_UNKNOWN,
                                                  graft_append(e, batch, graft_dims_of(dense.items[i])))
                                : graft_new_tensor(e, GRAFT_TYPE_UNKNOWN, 1).fact;
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}

/* The handle holds the components of one element. A queue refuses any of other shapes. */
const graft_fact *graft_tf_queue(graft_eval *e) {
    graft_facts shapes = listed_shapes(e, "shapes");
    const graft_fact *handle = graft_new_tensor(e, GRAFT_TYPE_RESOURCE, 0).fact;
    return shapes.count
               ? graft_container(e, handle,
                                 (graft_contents){graft_number(e->pool, shapes.count), NULL, shapes.items})
               : handle;
}

const graft_fact *graft_tf_dequeue(graft_eval *e) {
    graft_contents components = graft_contents_of(graft_in(e, 0));
    uint32_t count = components.items ? (uint32_t)graft_number_in(e->pool, components.length) : 0;
    for (uint32_t index = 0; index < e->output_count; index++)
        e->outputs[index] = index < count ? components.items[index] : &graft_unknown_fact;
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}

static const graft_fact *dequeue_batch(graft_eval *e, graft_expr count) {
    graft_tf_dequeue(e);
    for (uint32_t index = 0; index < e->output_count; index++)
        e->outputs[index] = graft_tf_stacked(e, count, e->outputs[index]);
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}

const graft_fact *graft_tf_dequeue_many(graft_eval *e) {
    return dequeue_batch(e, graft_tf_value(e, 1));
}

const graft_fact *graft_tf_dequeue_up_to(graft_eval *e) {
    return dequeue_batch(e, graft_new_size(e, graft_tf_value(e, 1)));
}

/* The handle holds the value of one key. The variant is 1 if the op declares its shape. */
const graft_fact *graft_tf_hash_table(graft_eval *e) {
    graft_list value = e->rule->variant ? graft_attr_ints(e, "value_shape") : (graft_list){0};
    return graft_container(e, graft_new_tensor(e, GRAFT_TYPE_RESOURCE, 0).fact,
                           (graft_contents){GRAFT_UNKNOWN, graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, value)});
}

const graft_fact *graft_tf_table_find(graft_eval *e) {
    const graft_fact *value = graft_contents_of(graft_in(e, 0)).any;
    return value ? graft_tensor_of(e, GRAFT_TYPE_UNKNOWN,
                                   graft_append(e, graft_dims_of(graft_in(e, 1)), graft_dims_of(value)))
                 : &graft_unknown_fact;
}
