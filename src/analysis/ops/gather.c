/* Ops that read or write at indices that a tensor gives. */
#include "analysis/ops/ops.h"
#include "analysis/ops/strides.h"

/* With bytes, and of an integer type; otherwise NULL. */
static const graft_fact *literal_indices(graft_eval *e, const graft_fact *indices) {
    indices = graft_kind_of_type(indices->type) == GRAFT_SIGNED ? graft_with_elements(e, indices) : NULL;
    return indices && indices->form == GRAFT_BYTES ? indices : NULL;
}

/* Counts an index from the front. One that is out of range leaves the elements unknown: some kernels allow
 * it. */
static bool index_at(const graft_fact *indices, size_t at, int64_t size, size_t *index) {
    int64_t value = graft_load_scalar(indices->type, indices->bytes, at).integer;
    if (value < -size || value >= size)
        return false;
    *index = (size_t)(value < 0 ? value + size : value);
    return true;
}

/* The product of the sizes from one axis up to another, of a tensor that has elements and is not empty. */
static size_t extent(const graft_exprs *pool, const graft_fact *x, int32_t from, int32_t to) {
    size_t product = 1;
    while (from < to)
        product *= (size_t)graft_number_in(pool, x->dims[from++]);
    return product;
}

const graft_fact *graft_op_gather(graft_eval *e, const graft_fact *x, const graft_fact *indices,
                                  graft_expr axis, graft_expr batch_axes) {
    int64_t batch;
    int32_t along;
    e->reads_part = true;
    if (x->rank < 0 || indices->rank < 0 || !graft_as_number(e->pool, batch_axes, &batch) ||
        batch > indices->rank || batch < -indices->rank)
        return graft_new_tensor(e, x->type, -1).fact;
    batch += batch < 0 ? indices->rank : 0;
    graft_new_fact out = graft_new_tensor(e, x->type, x->rank - 1 + indices->rank - batch);
    if (!graft_axis_in(e, axis, x->rank, &along))
        return out.fact;
    for (int32_t i = 0, added = indices->rank - (int32_t)batch; i < out.fact->rank; i++)
        out.dims[i] = i < along           ? x->dims[i]
                      : i < along + added ? indices->dims[batch + i - along]
                                          : x->dims[i - added + 1];
    graft_result result;
    if (batch || x->form == GRAFT_NO_ELEMENTS || !(indices = literal_indices(e, indices)) ||
        !graft_begin_result(e, out.fact, &x, 1, &result))
        return out.fact;
    int64_t size = graft_number_in(e->pool, x->dims[along]);
    size_t run = result.count ? extent(e->pool, x, along + 1, x->rank) : 1,
           count = (size_t)graft_count_of(e->pool, indices);
    for (size_t i = 0, index; i < result.count / run; i++) {
        if (!index_at(indices, i % count, size, &index))
            return out.fact;
        graft_put_elements(&result, i * run, x, (i / count * (size_t)size + index) * run, run);
    }
    return graft_end_result(e, &result);
}

const graft_fact *graft_op_gather_elements(graft_eval *e, const graft_fact *x, const graft_fact *indices,
                                           graft_expr axis) {
    const graft_fact *shape = indices->rank < 0 ? graft_new_tensor(e, x->type, x->rank).fact
                                                : graft_shaped_like(e, indices, x->type);
    graft_result result;
    int32_t along;
    e->reads_part = true;
    if (x->rank != indices->rank || !graft_axis_in(e, axis, x->rank, &along) ||
        x->form == GRAFT_NO_ELEMENTS || !(indices = literal_indices(e, indices)) ||
        !graft_begin_result(e, shape, &x, 1, &result))
        return shape;
    graft_strides walk = graft_dense_strides(e, x);
    if (!walk.axes)
        return shape;
    const graft_stride indexed = walk.axes[along];
    for (int32_t i = 0; i < x->rank; i++) {
        int64_t count = graft_number_in(e->pool, shape->dims[i]);
        if (i != along && count > walk.axes[i].count)
            return shape;
        walk.axes[i] = (graft_stride){count, i == along ? 0 : walk.axes[i].step};
    }
    for (size_t i = 0, index; i < result.count; i++) {
        if (!index_at(indices, i, indexed.count, &index))
            return shape;
        graft_put_elements(&result, i, x, graft_next_offset(&walk) + index * (size_t)indexed.step, 1);
    }
    return graft_end_result(e, &result);
}

/* Which slice of `x` one row of coordinates names. */
static bool slice_at(const graft_exprs *pool, const graft_fact *x, const graft_fact *indices, size_t row,
                     int32_t depth, size_t *slice) {
    *slice = 0;
    for (int32_t axis = 0; axis < depth; axis++) {
        int64_t size = graft_number_in(pool, x->dims[axis]);
        size_t index;
        if (!index_at(indices, row * (size_t)depth + (size_t)axis, size, &index))
            return false;
        *slice = *slice * (size_t)size + index;
    }
    return true;
}

const graft_fact *graft_op_gather_nd(graft_eval *e, const graft_fact *x, const graft_fact *indices,
                                     graft_expr batch_axes) {
    int64_t batch, depth;
    e->reads_part = true;
    if (!graft_as_number(e->pool, batch_axes, &batch) ||
        !graft_as_number(e->pool, graft_dim(indices, -1), &depth) || batch < 0 || batch > x->rank ||
        depth > x->rank - batch)
        return graft_new_tensor(e, x->type, -1).fact;
    const graft_fact *shape =
        graft_tensor_of(e, x->type,
                        graft_append(e, graft_sublist(graft_dims_of(indices), 0, -1),
                                     graft_sublist(graft_dims_of(x), batch + depth, x->rank)));
    graft_result result;
    if (batch || x->form == GRAFT_NO_ELEMENTS || !(indices = literal_indices(e, indices)) ||
        !graft_begin_result(e, shape, &x, 1, &result))
        return shape;
    size_t run = result.count ? extent(e->pool, x, (int32_t)depth, x->rank) : 1;
    for (size_t row = 0, slice; row < result.count / run; row++) {
        if (!slice_at(e->pool, x, indices, row, (int32_t)depth, &slice))
            return shape;
        graft_put_elements(&result, row * run, x, slice * run, run);
    }
    return graft_end_result(e, &result);
}

const graft_fact *graft_op_scatter_nd(graft_eval *e, const graft_fact *x, const graft_fact *indices,
                                      const graft_fact *updates) {
    const graft_fact *shape = graft_shaped_like(e, x, x->type), *sources[] = {x, updates};
    graft_result result;
    int64_t depth;
    if (!graft_as_number(e->pool, graft_dim(indices, -1), &depth) || depth < 1 || depth > x->rank ||
        !(indices = literal_indices(e, indices)) || !graft_begin_result(e, shape, sources, 2, &result) ||
        !result.count)
        return shape;
    size_t run = extent(e->pool, x, (int32_t)depth, x->rank),
           rows = (size_t)(graft_count_of(e->pool, indices) / depth);
    bool *written = graft_eval_alloc(e, result.count / run, sizeof *written);
    if (!written || graft_count_of(e->pool, updates) != (int64_t)(rows * run))
        return shape;
    graft_put_elements(&result, 0, sources[0], 0, result.count);
    for (size_t row = 0, slice; row < rows; row++) {
        /* Which of two updates of one place wins is not defined. */
        if (!slice_at(e->pool, x, indices, row, (int32_t)depth, &slice) || written[slice])
            return shape;
        written[slice] = true;
        graft_put_elements(&result, slice * run, sources[1], row * run, run);
    }
    return graft_end_result(e, &result);
}

const graft_fact *graft_op_nonzero(graft_eval *e, const graft_fact *x) {
    graft_exprs *pool = e->pool;
    graft_expr dims[] = {GRAFT_UNKNOWN, x->rank < 0 ? GRAFT_UNKNOWN : graft_number(pool, x->rank)};
    const graft_fact *mask = graft_with_elements(e, graft_op_cast(e, x, GRAFT_TYPE_BOOL));
    int64_t count = graft_count_of(pool, x), found = 0;
    bool is_literal = mask && mask->form == GRAFT_BYTES && count <= e->max_elements;
    for (int64_t i = 0; is_literal && i < count; i++)
        found += mask->bytes[i] != 0;
    dims[0] =
        is_literal ? graft_number(pool, found) : graft_new_size(e, graft_product(pool, graft_dims_of(x)));
    const graft_fact *shape = graft_tensor_of(e, GRAFT_TYPE_INT64, (graft_list){2, dims});
    graft_result result;
    graft_strides walk = is_literal ? graft_dense_strides(e, x) : (graft_strides){0};
    if (!walk.axes || !graft_allocate_result(e, shape, false, &result))
        return shape;
    for (size_t i = 0, at = 0; at < result.count; i++, graft_next_offset(&walk))
        for (int32_t axis = 0; mask->bytes[i] && axis < x->rank; axis++)
            graft_store_scalar(GRAFT_TYPE_INT64, result.bytes, at++, (graft_scalar){walk.axes[axis].index});
    return graft_end_result(e, &result);
}
