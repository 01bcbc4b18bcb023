/* ONNX's sequences and optionals. An optional is a container of no item or one. */
#include "formats/onnx/shapes/rules.h"

/* Of a sequence that SplitToSequence makes, for its items to be told apart. */
enum { MAX_PARTS = 256 };

static const graft_fact *container(graft_eval *e, graft_type type, graft_contents contents) {
    return graft_container(e, graft_new_tensor(e, type, -1).fact, contents);
}

static const graft_fact *sequence_of(graft_eval *e, graft_facts items) {
    return container(e, GRAFT_TYPE_SEQUENCE,
                     (graft_contents){graft_number(e->pool, items.count), NULL, items.items});
}

const graft_fact *graft_onnx_sequence(graft_eval *e) {
    return sequence_of(e, graft_inputs_from(e, 0));
}

/* The place that an input names among the items, or -1. It may be one of `spare` past the last. */
static int64_t place_in(graft_eval *e, graft_contents contents, int64_t slot, int64_t spare) {
    int64_t count = contents.items ? graft_number_in(e->pool, contents.length) : 0, place = count + spare - 1;
    if (!contents.items || (graft_is_given(graft_in(e, slot)) &&
                            !graft_as_number(e->pool, graft_only_element(e, graft_in(e, slot)), &place)))
        return -1;
    place += place < 0 ? count : 0;
    return place >= 0 && place < count + spare ? place : -1;
}

const graft_fact *graft_onnx_sequence_at(graft_eval *e) {
    graft_contents contents = graft_contents_of(graft_in(e, 0));
    int64_t place = place_in(e, contents, 1, 0);
    return place >= 0 ? contents.items[place] : contents.any ? contents.any : &graft_unknown_fact;
}

/* With an item put in, or with NULL, one taken out. */
static const graft_fact *edited(graft_eval *e, const graft_fact *item, int64_t slot) {
    graft_contents contents = graft_contents_of(graft_in(e, 0));
    int64_t place = place_in(e, contents, slot, item != NULL), change = item ? 1 : -1;
    graft_expr length = graft_plus(e->pool, contents.length, change);
    if (place < 0)
        return container(e, GRAFT_TYPE_SEQUENCE, (graft_contents){length, graft_join(e, contents.any, item)});
    graft_facts items = graft_new_facts(e, (size_t)graft_number_in(e->pool, length));
    for (int64_t i = 0; i < items.count; i++)
        items.items[i] = i < place            ? contents.items[i]
                         : item && i == place ? item
                                              : contents.items[i - change];
    return sequence_of(e, items);
}

const graft_fact *graft_onnx_sequence_insert(graft_eval *e) {
    return edited(e, graft_in(e, 1), 2);
}

const graft_fact *graft_onnx_sequence_erase(graft_eval *e) {
    return edited(e, NULL, 1);
}

const graft_fact *graft_onnx_sequence_length(graft_eval *e) {
    return graft_scalar_holding(e, GRAFT_TYPE_INT64, graft_contents_of(graft_in(e, 0)).length);
}

const graft_fact *graft_onnx_split_to_sequence(graft_eval *e) {
    graft_exprs *pool = e->pool;
    const graft_fact *x = graft_in(e, 0), *split = graft_in(e, 1);
    graft_expr axis = graft_attr_int(e, "axis", 0), keeps = graft_attr_int(e, "keepdims", 1);
    int32_t along;
    /* With sizes, the specification ignores keepdims, and ONNX Runtime does not always. */
    if (!graft_axis_in(e, axis, x->rank, &along) || !keeps ||
        (graft_is_given(split) && (split->rank < 0 || keeps == GRAFT_ZERO)))
        return container(
            e, GRAFT_TYPE_SEQUENCE,
            (graft_contents){GRAFT_UNKNOWN,
                             graft_new_tensor(e, x->type, keeps == GRAFT_ONE ? x->rank : -1).fact});
    graft_list sizes = split->rank > 0 ? graft_elements(e, split) : (graft_list){GRAFT_LIST_UNKNOWN};
    graft_expr part = split->rank > 0         ? GRAFT_UNKNOWN
                      : graft_is_given(split) ? graft_only_element(e, split)
                                              : GRAFT_ONE;
    graft_expr length = split->rank > 0 ? split->dims[0] : graft_ceil_div(pool, x->dims[along], part),
               start = GRAFT_ZERO;
    bool lists_items = graft_is_number(pool, length) && graft_number_in(pool, length) <= MAX_PARTS;
    graft_facts items = graft_new_facts(e, lists_items ? (size_t)graft_number_in(pool, length) : 1);
    for (uint32_t i = 0; i < items.count; i++) {
        graft_expr size = split->rank > 0 ? graft_item(sizes, i)
                                          : graft_min(pool, part, graft_sub(pool, x->dims[along], start));
        if (!lists_items)
            size = graft_exact_quotient(pool, x->dims[along], part) ? part : GRAFT_UNKNOWN;
        items.items[i] = graft_op_narrow(e, x, along, lists_items ? start : GRAFT_UNKNOWN, size);
        if (keeps == GRAFT_ZERO)
            items.items[i] = graft_op_squeeze(e, items.items[i], (graft_list){1, &axis});
        start = graft_add(pool, start, size);
    }
    return lists_items ? sequence_of(e, items)
                       : container(e, GRAFT_TYPE_SEQUENCE, (graft_contents){length, graft_fact_at(items, 0)});
}

/* ONNX Runtime overlooks the shape of an empty item. */
static const graft_fact *stack_items(graft_eval *e, const graft_fact *const *items, size_t count,
                                     graft_expr axis) {
    const graft_fact *stack = graft_op_stack(e, items, count, axis);
    for (size_t i = 0; e->conflict && i < count; i++)
        if (!graft_proves_at_least(e->pool, graft_product(e->pool, graft_dims_of(items[i])), 1)) {
            e->conflict = NULL;
            return &graft_unknown_fact;
        }
    return stack;
}

const graft_fact *graft_onnx_concat_sequence(graft_eval *e) {
    graft_contents contents = graft_contents_of(graft_in(e, 0));
    graft_expr axis = graft_attr_int(e, "axis", 0), stacks = graft_attr_int(e, "new_axis", 0);
    if (!contents.any || !axis || !stacks)
        return &graft_unknown_fact;
    if (contents.items)
        return (stacks == GRAFT_ZERO ? graft_op_concat : stack_items)(
            e, contents.items, (size_t)graft_number_in(e->pool, contents.length), axis);
    const graft_fact *item = graft_shaped_like(e, contents.any, contents.any->type);
    if (stacks != GRAFT_ZERO)
        item = graft_op_unsqueeze(e, item, (graft_list){1, &axis});
    int64_t along = graft_number_in(e->pool, axis);
    return graft_with_dim(e, item, along, graft_mul(e->pool, graft_dim(item, along), contents.length));
}

const graft_fact *graft_onnx_optional(graft_eval *e) {
    bool has_item = graft_is_given(graft_in(e, 0));
    return container(e, GRAFT_TYPE_OPTIONAL,
                     (graft_contents){graft_number(e->pool, has_item), has_item ? graft_in(e, 0) : NULL});
}

const graft_fact *graft_onnx_optional_has(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0);
    graft_expr has = !graft_is_given(x)                          ? GRAFT_ZERO
                     : x->type && x->type != GRAFT_TYPE_OPTIONAL ? GRAFT_ONE
                                                                 : graft_contents_of(x).length;
    return graft_scalar_holding(e, GRAFT_TYPE_BOOL, has);
}

const graft_fact *graft_onnx_optional_get(graft_eval *e) {
    const graft_fact *x = graft_in(e, 0),
                     *item = x->type && x->type != GRAFT_TYPE_OPTIONAL ? x : graft_contents_of(x).any;
    return item ? item : &graft_unknown_fact;
}
