/* ONNX's ops that compute with elements, move them, or reduce them. */
#include "analysis/ops/minifloat.h"
#include "formats/onnx/shapes/rules.h"

static graft_expr number(graft_eval *e, int64_t value) {
    return graft_number(e->pool, value);
}

static const graft_fact *cast_to(graft_eval *e, graft_type type) {
    const graft_fact *x = graft_in(e, 0);
    const graft_minifloat *format = graft_minifloat_of(type);
    if (!format || format->bits != 8 || x->type == type)
        return graft_op_cast(e, x, type);
    /* Releases differ on what becomes of a number that is too large, unless it is finite and saturates. */
    const graft_fact *wide = graft_with_elements(e, graft_op_cast(e, x, GRAFT_TYPE_FLOAT32));
    const graft_fact *shape = graft_shaped_like(e, x, type);
    double largest = graft_minifloat_value(format, format->largest);
    bool saturates = graft_attr_int(e, "saturate", 1) == GRAFT_ONE;
    graft_result result;
    if (!wide || wide->form != GRAFT_BYTES || !graft_allocate_result(e, shape, false, &result))
        return shape;
    for (size_t i = 0; i < result.count; i++) {
        double value = graft_load_scalar(wide->type, wide->bytes, i).real;
        if (!(value - value == 0) || (!saturates && GRAFT_MAX(value, -value) > largest))
            return shape;
        graft_store_scalar(type, result.bytes, i,
                           (graft_scalar){.real = GRAFT_MAX(GRAFT_MIN(value, largest), -largest)});
    }
    return graft_end_result(e, &result);
}

const graft_fact *graft_onnx_cast(graft_eval *e) {
    int64_t code;
    return cast_to(e, graft_as_number(e->pool, graft_attr_int(e, "to", 0), &code)
                          ? graft_onnx_type_from_code((uint64_t)code)
                          : GRAFT_TYPE_UNKNOWN);
}

const graft_fact *graft_onnx_cast_like(graft_eval *e) {
    return cast_to(e, graft_in(e, 1)->type);
}

const graft_fact *graft_onnx_clip(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0), *shape = graft_shaped_like(e, x, x->type);
    /* With no bound, a float is still kept finite. */
    bool is_open = !graft_is_given(graft_in(e, 1)) || !graft_is_given(graft_in(e, 2));
    if (x->form == GRAFT_NO_ELEMENTS ||
        (is_open && x->form != GRAFT_EXPRS && graft_kind_of_type(x->type) == GRAFT_FLOAT) ||
        graft_eval_version(e) < 11)
        return shape;
    for (int slot = 1; slot <= 2; slot++)
        if (graft_is_given(graft_in(e, slot)))
            x = graft_op_binary(e, slot == 1 ? GRAFT_OP_MAX : GRAFT_OP_MIN, x, graft_in(e, slot));
    return graft_op_view(e, x, shape);
}

/* One whose value is an attribute of the enclosing function's call. */
const graft_fact *graft_onnx_constant(graft_eval *e) {
    static const char *const names[] = {"value",        "value_int",    "value_ints",   "value_float",
                                        "value_floats", "value_string", "value_strings"};
    for (size_t i = 0; i < GRAFT_COUNT(names); i++) {
        graft_attr attr = graft_eval_attr(e, names[i]);
        graft_tensor tensor;
        graft_status status = graft_attr_is_set(&attr)
                                  ? graft_onnx_tensor_of(&attr, e->scratch, &tensor, NULL)
                                  : GRAFT_ERR_NOT_FOUND;
        e->pool->out_of_memory |= status == GRAFT_ERR_NO_MEMORY;
        if (status == GRAFT_OK)
            return graft_fact_of_tensor(e, &tensor, 0);
    }
    return &graft_unknown_fact;
}

const graft_fact *graft_onnx_mod(graft_eval *e) {
    graft_expr is_fmod = graft_attr_int(e, "fmod", 0);
    return graft_op_binary(e,
                           !is_fmod                ? 0
                           : is_fmod == GRAFT_ZERO ? GRAFT_OP_MOD
                                                   : GRAFT_OP_FMOD,
                           graft_in(e, 0), graft_in(e, 1));
}

const graft_fact *graft_onnx_shape(graft_eval *e) {
    int64_t start, end;
    bool is_known = graft_as_number(e->pool, graft_attr_int(e, "start", 0), &start) &&
                    graft_as_number(e->pool, graft_attr_int(e, "end", GRAFT_MAX_RANK), &end);
    return graft_vector_holding(e, GRAFT_TYPE_INT64,
                                is_known ? graft_sublist(graft_dims_of(graft_in(e, 0)), start, end)
                                         : (graft_list){GRAFT_LIST_UNKNOWN});
}

const graft_fact *graft_onnx_size(graft_eval *e) {
    return graft_scalar_holding(e, GRAFT_TYPE_INT64, graft_product(e->pool, graft_dims_of(graft_in(e, 0))));
}

const graft_fact *graft_onnx_reshape(graft_eval *e) {
    graft_expr allows_zero = graft_attr_int(e, "allowzero", 0);
    graft_list target = graft_operand(e, 1, "shape");
    if (!allows_zero)
        return graft_new_tensor(e, graft_in(e, 0)->type, target.count).fact;
    /* The specification forbids -1 beside a 0 that is allowed, but ONNX Runtime 1.32 runs it. */
    return graft_op_reshape(e, graft_in(e, 0), target,
                            allows_zero == GRAFT_ZERO ? GRAFT_ZERO_COPIES : GRAFT_ZERO_IS_SKIPPED);
}

const graft_fact *graft_onnx_flatten(graft_eval *e) {
    return graft_op_flatten(e, graft_in(e, 0), graft_attr_int(e, "axis", 1));
}

const graft_fact *graft_onnx_squeeze(graft_eval *e) {
    graft_list axes = graft_operand(e, 1, "axes");
    const graft_fact *x = graft_in(e, 0);
    if (axes.count)
        return graft_op_squeeze(e, x, axes);
    /* An empty list means all axes to ONNX Runtime's kernel, and none to its inference and other runtimes. */
    const graft_fact *squeezed = graft_op_squeeze(e, x, (graft_list){GRAFT_LIST_ABSENT});
    if (squeezed->rank != x->rank)
        graft_note_misjudged(e);
    return graft_join(e, x, squeezed);
}

const graft_fact *graft_onnx_unsqueeze(graft_eval *e) {
    return graft_op_unsqueeze(e, graft_in(e, 0), graft_operand(e, 1, "axes"));
}

const graft_fact *graft_onnx_transpose(graft_eval *e) {
    return graft_op_transpose(e, graft_in(e, 0), graft_attr_ints(e, "perm"));
}

const graft_fact *graft_onnx_expand(graft_eval *e) {
    return graft_op_expand(e, graft_in(e, 0), graft_elements(e, graft_in(e, 1)));
}

const graft_fact *graft_onnx_fill(graft_eval *e) {
    graft_attr value = graft_eval_attr(e, "value");
    const graft_tensor zero = {GRAFT_TYPE_FLOAT32};
    bool is_known = value.kind == GRAFT_ATTR_TENSOR || !graft_attr_is_set(&value);
    return graft_op_fill(e, graft_elements(e, graft_in(e, 0)),
                         is_known ? graft_fact_of_tensor(e, value.count ? value.as.tensors : &zero, 0)
                                  : &graft_unknown_fact);
}

const graft_fact *graft_onnx_tile(graft_eval *e) {
    /* The first version took a count and an axis, as floats. */
    return graft_op_tile(e, graft_in(e, 0),
                         e->input_count > 2 ? (graft_list){GRAFT_LIST_UNKNOWN}
                                            : graft_elements(e, graft_in(e, 1)));
}

static graft_axis_span sliced_span(graft_eval *e, graft_expr size, graft_expr start, graft_expr end,
                                   graft_expr step) {
    graft_exprs *pool = e->pool;
    if (graft_proves_at_least(pool, step, 0))
        return graft_clamped_span(e, size, start, end, step);
    /* Going down, a start before the front is the first element. The largest end is the front to ONNX
     * Runtime, and the back to the specification. */
    if (graft_bounds_of(pool, start).high <= -INT32_MAX)
        start = GRAFT_ZERO;
    else if (!graft_proves_at_least(pool, start, 0))
        start = graft_choose(pool, graft_less(pool, start, GRAFT_ZERO),
                             graft_max(pool, graft_add(pool, start, size), GRAFT_ZERO), start);
    if (graft_bounds_of(pool, end).low >= INT32_MAX) {
        end = GRAFT_UNKNOWN;
        if (step)
            graft_note_misjudged(e);
    }
    return graft_clamped_span(e, size, start, end, step);
}

const graft_fact *graft_onnx_slice(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_list starts = graft_operand(e, 1, "starts"), ends = graft_operand(e, 2, "ends");
    graft_list axes = e->input_count > 1 ? graft_elements(e, graft_in(e, 3)) : graft_attr_ints(e, "axes");
    graft_list steps = graft_elements(e, graft_in(e, 4));
    int32_t count = axes.count == GRAFT_LIST_ABSENT ? starts.count : axes.count;
    graft_axis_span *spans =
        x->rank < 0 || count < 0 ? NULL : graft_eval_alloc(e, (size_t)x->rank, sizeof *spans);
    for (int32_t i = 0, axis; spans && i < count; i++) {
        if (!graft_axis_in(e, axes.count < 0 ? number(e, i) : axes.items[i], x->rank, &axis) ||
            spans[axis].is_cut)
            return graft_new_tensor(e, x->type, x->rank).fact;
        spans[axis] = sliced_span(e, x->dims[axis], graft_item(starts, i), graft_item(ends, i),
                                  steps.count == GRAFT_LIST_ABSENT ? GRAFT_ONE : graft_item(steps, i));
    }
    return spans ? graft_op_slice(e, x, spans) : graft_new_tensor(e, x->type, x->rank).fact;
}

const graft_fact *graft_onnx_split(graft_eval *e) {
    graft_exprs *pool = e->pool;
    const graft_fact *x = graft_in(e, 0);
    graft_expr axis = graft_attr_int(e, "axis", 0), count = number(e, e->output_count);
    graft_list sizes = graft_operand(e, 1, "split");
    int32_t along;
    if ((sizes.count == GRAFT_LIST_ABSENT || !sizes.count) && graft_axis_in(e, axis, x->rank, &along)) {
        /* Only with num_outputs may the last part be smaller. */
        bool is_even = graft_attr_int(e, "num_outputs", 0) == GRAFT_ZERO;
        graft_expr part = (is_even ? graft_floor_div : graft_ceil_div)(pool, x->dims[along], count);
        graft_expr *items = graft_new_list(e, e->output_count, &sizes);
        for (int32_t i = 0; i < sizes.count; i++)
            items[i] = is_even || i + 1 < sizes.count
                           ? part
                           : graft_sub(pool, x->dims[along], graft_times(pool, part, i));
    }
    return graft_op_split(e, x, axis, sizes);
}

/* ONNX Runtime's kernel overlooks the shape of an empty part, but its inference does not. */
static void note_unequal_parts(graft_eval *e, int64_t along) {
    graft_expr numbers[GRAFT_MAX_RANK] = {GRAFT_UNKNOWN};
    int32_t rank = -1;
    for (uint32_t slot = 0; slot < e->input_count; slot++) {
        const graft_fact *part = e->inputs[slot];
        rank = rank < 0 ? part->rank : rank;
        if (part->rank >= 0 && part->rank != rank)
            graft_note_unfit(e, GRAFT_UNFIT_BY_RANKS);
        for (int32_t axis = 0; axis < part->rank; axis++) {
            if (axis == along || axis - rank == along || !graft_is_number(e->pool, part->dims[axis]))
                continue;
            if (numbers[axis] && numbers[axis] != part->dims[axis])
                graft_note_unfit(e, GRAFT_UNFIT_BY_SIZES);
            numbers[axis] = part->dims[axis];
        }
    }
}

const graft_fact *graft_onnx_concat(graft_eval *e) {
    graft_expr axis = graft_attr_int(e, "axis", 1);
    const graft_fact *out = graft_op_concat(e, e->inputs, e->input_count, axis);
    int64_t along;
    if (!e->conflict && graft_as_number(e->pool, axis, &along))
        note_unequal_parts(e, along);
    return out;
}

const graft_fact *graft_onnx_pad(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_list pads = graft_operand(e, 1, "pads"), axes = graft_elements(e, graft_in(e, 3));
    pads = pads.count == GRAFT_LIST_ABSENT ? graft_attr_ints(e, "paddings") : pads;
    graft_list before = graft_sublist(pads, 0, pads.count / 2),
               after = graft_sublist(pads, pads.count / 2, pads.count);
    if (axes.count != GRAFT_LIST_ABSENT) {
        graft_list listed[] = {before, after};
        graft_expr *fronts = graft_new_list(e, x->rank, &before), *backs = graft_new_list(e, x->rank, &after);
        uint64_t padded;
        if (!fronts || !backs || !graft_axes_in(e, axes, x->rank, &padded))
            return graft_new_tensor(e, x->type, x->rank).fact;
        for (int32_t axis = 0; axis < x->rank; axis++)
            fronts[axis] = backs[axis] = GRAFT_ZERO;
        for (int32_t i = 0, axis; i < axes.count && graft_axis_in(e, axes.items[i], x->rank, &axis); i++) {
            fronts[axis] = graft_item(listed[0], i);
            backs[axis] = graft_item(listed[1], i);
        }
    }
    bool is_constant =
        e->input_count > 1 && graft_string_is(graft_attr_text(e, "mode", "constant"), "constant");
    return graft_op_pad(e, x, before, after, is_constant ? graft_in(e, 2) : NULL);
}

const graft_fact *graft_onnx_range(graft_eval *e) {
    return graft_op_range(e, graft_in(e, 0), graft_in(e, 1), graft_in(e, 2));
}

const graft_fact *graft_onnx_trilu(graft_eval *e) {
    graft_expr upper = graft_attr_int(e, "upper", 1);
    graft_expr diagonal = graft_is_given(graft_in(e, 1)) ? graft_only_element(e, graft_in(e, 1)) : GRAFT_ZERO;
    return graft_op_triangle(e, graft_in(e, 0), upper ? diagonal : GRAFT_UNKNOWN, upper != GRAFT_ZERO);
}

/* Notes a constant index that is out of range, as when a sequence is longer than a table of positions. The
 * indices go through `depth` axes from `first` in turn. A runtime may skip its check if the data is empty. */
static void check_indices(graft_eval *e, graft_expr first, graft_expr depth) {
    enum { MOST_CHECKED = 1 << 16 };
    const graft_fact *x = graft_in(e, 0), *indices = graft_in(e, 1);
    int64_t count = graft_count_of(e->pool, indices), usual = e->max_elements, axes;
    int32_t axis;
    if (e->only_probes || count > MOST_CHECKED || graft_count_of(e->pool, x) <= 0 ||
        graft_kind_of_type(indices->type) != GRAFT_SIGNED || !graft_axis_in(e, first, x->rank, &axis) ||
        !graft_as_number(e->pool, depth, &axes) || axes < 1 || axes > x->rank - axis)
        return;
    e->max_elements = MOST_CHECKED;
    indices = graft_with_elements(e, indices);
    e->max_elements = usual;
    for (int64_t i = 0; indices && indices->form == GRAFT_BYTES && i < count && !e->conflict; i++) {
        int64_t size = graft_number_in(e->pool, x->dims[axis + i % axes]),
                index = graft_load_scalar(indices->type, indices->bytes, (size_t)i).integer;
        if (index < -size || index >= size)
            graft_conflict(e, "index %lld is outside an axis of size %lld", (long long)index,
                           (long long)size);
    }
}

const graft_fact *graft_onnx_gather(graft_eval *e) {
    graft_expr axis = graft_attr_int(e, "axis", 0);
    check_indices(e, axis, GRAFT_ONE);
    return graft_op_gather(e, graft_in(e, 0), graft_in(e, 1), axis, GRAFT_ZERO);
}

const graft_fact *graft_onnx_gather_elements(graft_eval *e) {
    return graft_op_gather_elements(e, graft_in(e, 0), graft_in(e, 1), graft_attr_int(e, "axis", 0));
}

const graft_fact *graft_onnx_gather_nd(graft_eval *e) {
    graft_expr batch_axes = graft_attr_int(e, "batch_dims", 0);
    check_indices(e, batch_axes, graft_dim(graft_in(e, 1), -1));
    return graft_op_gather_nd(e, graft_in(e, 0), graft_in(e, 1), batch_axes);
}

const graft_fact *graft_onnx_scatter_nd(graft_eval *e) {
    bool replaces = graft_string_is(graft_attr_text(e, "reduction", "none"), "none");
    return graft_op_scatter_nd(e, graft_in(e, 0), replaces ? graft_in(e, 1) : &graft_unknown_fact,
                               graft_in(e, 2));
}

const graft_fact *graft_onnx_nonzero(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    const graft_fact *found = graft_op_transpose(e, graft_op_nonzero(e, x), (graft_list){GRAFT_LIST_ABSENT});
    /* A scalar has one coordinate in ONNX Runtime, and none in the specification. */
    return x->rank ? found : graft_with_dim(e, found, 0, GRAFT_UNKNOWN);
}

/* ONNX Runtime's kernels take an axis of a scalar, which its inference refuses. */
static const graft_fact *reduced(graft_eval *e, graft_operation operation, graft_list axes) {
    const graft_fact *x = graft_in(e, 0);
    if (x->rank || axes.count <= 0)
        return graft_op_reduce(e, operation, x, axes, graft_attr_int(e, "keepdims", 1));
    graft_note_unfit(e, GRAFT_UNFIT_BY_RANKS);
    return graft_new_tensor(e, x->type, -1).fact;
}

const graft_fact *graft_onnx_reduce(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_list axes = graft_operand(e, 1, "axes");
    if (axes.count == GRAFT_LIST_ABSENT || !axes.count) {
        graft_expr does_nothing = graft_attr_int(e, "noop_with_empty_axes", 0);
        axes.count = !does_nothing ? GRAFT_LIST_UNKNOWN : does_nothing == GRAFT_ZERO ? GRAFT_LIST_ABSENT : 0;
    }
    /* ONNX Runtime 1.24 ignores a negative axis of an empty tensor, but not in its inference. */
    for (int32_t i = 0; i < axes.count; i++)
        if (graft_is_number(e->pool, axes.items[i]) && graft_number_in(e->pool, axes.items[i]) < 0 &&
            graft_product(e->pool, graft_dims_of(x)) == GRAFT_ZERO) {
            graft_note_misjudged(e);
            return graft_new_tensor(e, x->type, -1).fact;
        }
    return reduced(e, (graft_operation)e->rule->variant, axes);
}

const graft_fact *graft_onnx_arg_reduce(graft_eval *e) {
    graft_list axes = graft_list_of(e, graft_attr_int(e, "axis", 0));
    return graft_shaped_like(e, reduced(e, 0, axes), GRAFT_TYPE_INT64);
}

const graft_fact *graft_onnx_cumsum(graft_eval *e) {
    bool is_plain =
        graft_attr_int(e, "exclusive", 0) == GRAFT_ZERO && graft_attr_int(e, "reverse", 0) == GRAFT_ZERO;
    return graft_op_cumulate(e, graft_in(e, 0),
                             is_plain ? graft_only_element(e, graft_in(e, 1)) : GRAFT_UNKNOWN);
}

const graft_fact *graft_onnx_top_k(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0), *top = graft_new_tensor(e, x->type, x->rank).fact;
    graft_expr count = graft_item(graft_operand(e, 1, "k"), 0);
    int32_t axis;
    if (graft_axis_in(e, graft_attr_int(e, "axis", -1), x->rank, &axis))
        top = graft_with_dim(e, x, axis, count ? count : graft_new_size(e, x->dims[axis]));
    graft_set_out(e, 1, graft_shaped_like(e, top, GRAFT_TYPE_INT64));
    return top;
}

const graft_fact *graft_onnx_one_hot(graft_eval *e) {
    const graft_fact *indices = graft_shaped_like(e, graft_in(e, 0), graft_in(e, 2)->type);
    graft_expr axis = graft_attr_int(e, "axis", -1),
               depth = graft_only_element(e, graft_op_cast(e, graft_in(e, 1), GRAFT_TYPE_INT64));
    /* ONNX Runtime's kernel takes a scalar, which its inference refuses. */
    if (!indices->rank)
        graft_note_unfit(e, GRAFT_UNFIT_BY_RANKS);
    const graft_fact *widened = graft_op_unsqueeze(e, indices, (graft_list){1, &axis});
    return axis ? graft_with_dim(e, widened, graft_number_in(e->pool, axis), depth) : widened;
}

const graft_fact *graft_onnx_matmul(graft_eval *e) {
    return graft_op_matmul(e, graft_shaped_like(e, graft_in(e, 0), GRAFT_TYPE_UNKNOWN),
                           graft_in(e, e->rule->variant));
}

static const graft_fact *as_matrix(graft_eval *e, int64_t slot, const char *transposes) {
    const graft_fact *x = graft_in(e, slot);
    return graft_op_swap_last(e, x->rank == 2 ? x : graft_new_tensor(e, x->type, 2).fact,
                              graft_attr_int(e, transposes, 0));
}

const graft_fact *graft_onnx_gemm(graft_eval *e) {
    enum { WITH_BATCHES = 29 };
    const graft_fact *a = graft_in(e, 0);
    a = a->rank != 2 && graft_eval_version(e) >= WITH_BATCHES
            ? graft_op_swap_last(e, a, graft_attr_int(e, "transA", 0))
            : as_matrix(e, 0, "transA");
    return graft_op_matmul(e, graft_shaped_like(e, a, GRAFT_TYPE_UNKNOWN),
                           as_matrix(e, e->rule->variant, "transB"));
}

/* With no zero point for its result, it gives floats. */
const graft_fact *graft_onnx_quantized_gemm(graft_eval *e) {
    const graft_fact *zero_point = graft_in(e, 8);
    return graft_shaped_like(e, graft_onnx_gemm(e),
                             graft_is_given(zero_point) ? zero_point->type : GRAFT_TYPE_FLOAT32);
}

/* With `batches_move`, the rows are the first axis instead of the last but one. */
static const graft_fact *fused_operand(graft_eval *e, int64_t slot, const char *transposes,
                                       const char *batches_move) {
    const graft_fact *x = graft_in(e, slot);
    graft_expr moves = graft_attr_int(e, batches_move, 0);
    graft_list dims = graft_dims_of(x);
    if (!moves)
        x = graft_new_tensor(e, x->type, x->rank).fact;
    else if (moves != GRAFT_ZERO && x->rank > 2)
        x = graft_tensor_of(
            e, x->type,
            graft_append(e, graft_append(e, graft_sublist(dims, 1, -1), graft_sublist(dims, 0, 1)),
                         graft_sublist(dims, -1, x->rank)));
    return graft_op_swap_last(e, x, graft_attr_int(e, transposes, 0));
}

const graft_fact *graft_onnx_fused_matmul(graft_eval *e) {
    return graft_op_matmul(e, fused_operand(e, 0, "transA", "transBatchA"),
                           fused_operand(e, 1, "transB", "transBatchB"));
}

const graft_fact *graft_onnx_einsum(graft_eval *e) {
    bool stretches = false;
    const graft_fact *out = graft_op_einsum(e, graft_attr_text(e, "equation", NULL), &stretches);
    /* ONNX Runtime's inference takes a letter's first size. */
    if (stretches)
        graft_note_misjudged(e);
    return out;
}
