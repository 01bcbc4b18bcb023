/* Tensor lists, and the TensorArrays of version 1. Both are containers of the shapes that have been put in.
 *
 * An item that was never set reads as zeros, of the declared shape if that is complete and otherwise of the
 * other items'. A TensorArray's handle holds its length and its declared shape. What has been written travels
 * with its `flow`, the scalar that orders the reads after the writes. */
#include "formats/tensorflow/graphdef/shapes/rules.h"

/* An `element_shape`: -1 stands for any size or, as a scalar, for any rank. */
static const graft_fact *declared_item(graft_eval *e, int64_t slot, bool *is_partial) {
    const graft_fact *given = graft_in(e, slot);
    graft_list sizes = given->rank == 1 ? graft_elements(e, given) : (graft_list){GRAFT_LIST_UNKNOWN};
    graft_new_fact item = graft_new_tensor(e, GRAFT_TYPE_UNKNOWN, sizes.count);
    *is_partial = given->rank == 0;
    for (int32_t axis = 0; axis < item.fact->rank; axis++) {
        *is_partial |= graft_bounds_of(e->pool, sizes.items[axis]).high < 0;
        item.dims[axis] =
            graft_proves_at_least(e->pool, sizes.items[axis], 0) ? sizes.items[axis] : GRAFT_UNKNOWN;
    }
    return item.fact;
}

static const graft_fact *unset_item(graft_eval *e, int64_t slot) {
    bool is_partial;
    const graft_fact *item = declared_item(e, slot, &is_partial);
    return is_partial ? NULL : item;
}

static const graft_fact *item_in(graft_eval *e, int64_t slot) {
    return graft_shaped_like(e, graft_in(e, slot), GRAFT_TYPE_UNKNOWN);
}

static const graft_fact *row_of(graft_eval *e, const graft_fact *x) {
    return graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, graft_sublist(graft_dims_of(x), 1, GRAFT_MAX_RANK));
}

static const graft_fact *holding(graft_eval *e, uint32_t output, graft_expr length, const graft_fact *item) {
    return graft_container(e, graft_new_tensor(e, graft_tf_output_type(e, output), 0).fact,
                           (graft_contents){length, item});
}

static graft_expr length_in(graft_eval *e) {
    return graft_contents_of(graft_in(e, 0)).length;
}

/* The container at `slot`, with one more item. */
static const graft_fact *also_holding(graft_eval *e, int64_t slot, graft_expr length,
                                      const graft_fact *item) {
    return holding(e, 0, length, graft_join(e, graft_contents_of(graft_in(e, slot)).any, item));
}

static const graft_fact *narrowed(graft_eval *e, const graft_fact *declared, const graft_fact *item) {
    return item ? graft_same_shape(e, declared, item) : declared;
}

static const graft_fact *concatenated(graft_eval *e, const graft_fact *item) {
    graft_set_out(e, 1, graft_tensor_of(e, GRAFT_TYPE_INT64, graft_list_of(e, length_in(e))));
    return item->rank > 0 ? graft_with_dim(e, item, 0, GRAFT_UNKNOWN) : &graft_unknown_fact;
}

/* ---- Tensor lists ---- */

const graft_fact *graft_tf_list_empty(graft_eval *e) {
    return holding(e, 0, GRAFT_ZERO, unset_item(e, 0));
}

const graft_fact *graft_tf_list_reserve(graft_eval *e) {
    return holding(e, 0, graft_tf_value(e, 1), unset_item(e, 0));
}

const graft_fact *graft_tf_list_from_tensor(graft_eval *e) {
    return holding(e, 0, graft_dim(graft_in(e, 0), 0), row_of(e, graft_in(e, 0)));
}

const graft_fact *graft_tf_list_scatter(graft_eval *e) {
    return holding(e, 0, GRAFT_UNKNOWN, graft_join(e, unset_item(e, 2), row_of(e, graft_in(e, 0))));
}

const graft_fact *graft_tf_list_scatter_into(graft_eval *e) {
    return also_holding(e, 0, GRAFT_UNKNOWN, row_of(e, graft_in(e, 1)));
}

const graft_fact *graft_tf_list_set(graft_eval *e) {
    bool may_grow = graft_attr_int(e, "resize_if_index_out_of_bounds", 0) != GRAFT_ZERO;
    return also_holding(e, 0, may_grow ? GRAFT_UNKNOWN : length_in(e), item_in(e, 2));
}

const graft_fact *graft_tf_list_push(graft_eval *e) {
    return also_holding(e, 0, graft_plus(e->pool, length_in(e), 1), item_in(e, 1));
}

const graft_fact *graft_tf_list_resize(graft_eval *e) {
    return also_holding(e, 0, graft_tf_value(e, 1), NULL);
}

const graft_fact *graft_tf_list_item(graft_eval *e) {
    bool is_partial;
    return narrowed(e, declared_item(e, e->rule->variant, &is_partial),
                    graft_contents_of(graft_in(e, 0)).any);
}

const graft_fact *graft_tf_list_pop(graft_eval *e) {
    graft_set_out(e, 1, graft_tf_list_item(e));
    return also_holding(e, 0, graft_plus(e->pool, length_in(e), -1), NULL);
}

const graft_fact *graft_tf_list_length(graft_eval *e) {
    return graft_scalar_holding(e, GRAFT_TYPE_INT32, length_in(e));
}

const graft_fact *graft_tf_list_stack(graft_eval *e) {
    graft_expr stated = graft_attr_int(e, "num_elements", -1);
    return graft_tf_stacked(e, graft_proves_at_least(e->pool, stated, 0) ? stated : length_in(e),
                            graft_tf_list_item(e));
}

static graft_expr index_count(graft_eval *e) {
    return graft_product(e->pool, graft_dims_of(graft_in(e, 1)));
}

const graft_fact *graft_tf_list_gather(graft_eval *e) {
    return graft_tf_stacked(e, index_count(e), graft_tf_list_item(e));
}

/* Without items, the other sizes are whatever the op declares. */
const graft_fact *graft_tf_list_concat(graft_eval *e) {
    const graft_fact *item = graft_contents_of(graft_in(e, 0)).any;
    return concatenated(e, item ? item : &graft_unknown_fact);
}

/* ---- TensorArrays ---- */

const graft_fact *graft_tf_array(graft_eval *e) {
    const graft_fact *item = graft_tf_declared(e, "element_shape");
    graft_expr length =
        graft_attr_int(e, "dynamic_size", 0) == GRAFT_ZERO ? graft_tf_value(e, 0) : GRAFT_UNKNOWN;
    graft_set_out(e, 1, holding(e, 1, GRAFT_UNKNOWN, NULL));
    return graft_container(
        e, graft_tensor_of(e, GRAFT_TYPE_RESOURCE, graft_list_of(e, graft_number(e->pool, 2))),
        (graft_contents){length, item});
}

/* The array of a gradient has no handle of that kind, and borrows the flow of another. */
const graft_fact *graft_tf_array_read(graft_eval *e) {
    const graft_fact *handle = graft_in(e, 0), *flow = graft_in(e, (int64_t)e->input_count - 1);
    if (handle->form != GRAFT_CONTAINER || !handle->contents->any)
        return &graft_unknown_fact;
    return narrowed(e, handle->contents->any, graft_contents_of(flow).any);
}

const graft_fact *graft_tf_array_gather(graft_eval *e) {
    return graft_tf_stacked(e, index_count(e),
                            narrowed(e, graft_tf_declared(e, "element_shape"), graft_tf_array_read(e)));
}

const graft_fact *graft_tf_array_concat(graft_eval *e) {
    return concatenated(e, graft_tf_array_read(e));
}

const graft_fact *graft_tf_array_write(graft_eval *e) {
    return also_holding(e, 3, GRAFT_UNKNOWN, item_in(e, 2));
}

const graft_fact *graft_tf_array_scatter(graft_eval *e) {
    return also_holding(e, 3, GRAFT_UNKNOWN, row_of(e, graft_in(e, 2)));
}

const graft_fact *graft_tf_array_split(graft_eval *e) {
    return also_holding(e, 3, GRAFT_UNKNOWN, graft_tf_stacked(e, GRAFT_UNKNOWN, row_of(e, graft_in(e, 1))));
}
