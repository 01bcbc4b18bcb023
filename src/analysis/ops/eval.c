/* A rule's view of its node, and the small facts and lists that it builds. */
#include "analysis/ops/eval.h"

#include <stdarg.h>
#include <stdio.h>

void *graft_eval_alloc(graft_eval *e, size_t count, size_t item_size) {
    void *items = graft_arena_zeroed(e->scratch, count, item_size);
    e->pool->out_of_memory |= !items;
    return items;
}

int64_t graft_eval_version(const graft_eval *e) {
    return graft_op_version(e->graph, graft_node_id_of(e->node));
}

static graft_attr bound_attr(graft_eval *e, uint32_t node, graft_string name, const graft_call_frame *calls) {
    const graft_node *record = graft_node_at(e->graph, node);
    graft_attr attr;
    graft_status status = graft_own_attr(e->graph, record, name, e->scratch, &attr, NULL);
    e->has_read_call |= status == GRAFT_OK && attr.kind == GRAFT_ATTR_REFERENCE;
    if (status == GRAFT_OK && attr.kind == GRAFT_ATTR_REFERENCE && calls)
        attr = bound_attr(e, calls->call, attr.as.strings[0], calls->outer);
    if (status == GRAFT_OK && node != e->node && !graft_attr_is_set(&attr))
        status = graft_default_attr(e->graph, graft_op_of(e->graph, record), name, e->scratch, &attr, NULL);
    e->pool->out_of_memory |= status == GRAFT_ERR_NO_MEMORY;
    return status == GRAFT_OK ? attr : (graft_attr){name, GRAFT_ATTR_OPAQUE};
}

graft_attr graft_eval_attr(graft_eval *e, const char *name) {
    return bound_attr(e, e->node, graft_str(name), e->calls);
}

static bool holds_integers(const graft_attr *attr) {
    return attr->kind == GRAFT_ATTR_INT || attr->kind == GRAFT_ATTR_BOOL;
}

graft_expr graft_attr_int(graft_eval *e, const char *name, int64_t fallback) {
    graft_attr attr = graft_eval_attr(e, name);
    if (!graft_attr_is_set(&attr))
        return graft_number(e->pool, fallback);
    return holds_integers(&attr) && attr.count == 1 ? graft_number(e->pool, *attr.as.ints) : GRAFT_UNKNOWN;
}

graft_list graft_attr_ints(graft_eval *e, const char *name) {
    graft_attr attr = graft_eval_attr(e, name);
    graft_list list = {graft_attr_is_set(&attr) ? GRAFT_LIST_UNKNOWN : GRAFT_LIST_ABSENT};
    bool is_shape = attr.kind == GRAFT_ATTR_SHAPE && attr.count == 1;
    if (!is_shape && !holds_integers(&attr) && !(attr.is_list && !attr.count))
        return list;
    const int64_t *numbers = is_shape ? attr.as.shapes->dims : attr.as.ints;
    graft_expr *items = graft_new_list(e, is_shape ? attr.as.shapes->rank : (int64_t)attr.count, &list);
    for (int32_t i = 0; i < list.count; i++)
        items[i] = is_shape && numbers[i] < 0 ? GRAFT_UNKNOWN : graft_number(e->pool, numbers[i]);
    return list;
}

graft_string graft_attr_text(graft_eval *e, const char *name, const char *fallback) {
    graft_attr attr = graft_eval_attr(e, name);
    if (attr.kind == GRAFT_ATTR_STRING && attr.count == 1)
        return attr.as.strings->size ? *attr.as.strings : GRAFT_S("");
    return graft_str(graft_attr_is_set(&attr) ? NULL : fallback);
}

graft_list graft_operand(graft_eval *e, int64_t slot, const char *name) {
    return graft_is_given(graft_in(e, slot)) ? graft_elements(e, graft_in(e, slot))
                                             : graft_attr_ints(e, name);
}

graft_expr *graft_new_list(graft_eval *e, int64_t count, graft_list *list) {
    graft_expr *items =
        count >= 0 && count <= INT32_MAX ? graft_eval_alloc(e, (size_t)count, sizeof *items) : NULL;
    *list = (graft_list){items ? (int32_t)count : GRAFT_LIST_UNKNOWN, items};
    return items;
}

graft_list graft_list_of(graft_eval *e, graft_expr item) {
    graft_list list;
    graft_expr *items = graft_new_list(e, 1, &list);
    if (items)
        *items = item;
    return list;
}

graft_list graft_append(graft_eval *e, graft_list front, graft_list back) {
    graft_list list;
    graft_expr *items =
        graft_new_list(e, front.count < 0 || back.count < 0 ? -1 : (int64_t)front.count + back.count, &list);
    for (int32_t i = 0; i < list.count; i++)
        items[i] = i < front.count ? front.items[i] : back.items[i - front.count];
    return list;
}

graft_new_fact graft_new_tensor(graft_eval *e, graft_type type, int64_t rank) {
    rank = rank < 0 || rank > GRAFT_MAX_RANK ? -1 : rank;
    graft_fact *fact = graft_eval_alloc(e, 1, sizeof *fact + (size_t)(rank + 1) * sizeof(graft_expr));
    if (!fact)
        return (graft_new_fact){&graft_unknown_fact};
    graft_expr *dims = rank < 0 ? NULL : (graft_expr *)(fact + 1);
    *fact = (graft_fact){type, (int16_t)rank, .dims = dims};
    return (graft_new_fact){fact, dims};
}

static graft_new_fact new_tensor_of(graft_eval *e, graft_type type, graft_list dims) {
    graft_new_fact out = graft_new_tensor(e, type, dims.count);
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        out.dims[axis] = dims.items[axis];
    return out;
}

graft_new_fact graft_copy_shape(graft_eval *e, const graft_fact *x) {
    return new_tensor_of(e, x->type, graft_dims_of(x));
}

const graft_fact *graft_tensor_of(graft_eval *e, graft_type type, graft_list dims) {
    return new_tensor_of(e, type, dims).fact;
}

const graft_fact *graft_shaped_like(graft_eval *e, const graft_fact *x, graft_type type) {
    return x->form == GRAFT_NO_ELEMENTS && x->type == type ? x : graft_tensor_of(e, type, graft_dims_of(x));
}

const graft_fact *graft_with_dim(graft_eval *e, const graft_fact *x, int64_t axis, graft_expr size) {
    graft_new_fact out = graft_copy_shape(e, x);
    int32_t index;
    if (graft_axis_in(e, graft_number(e->pool, axis), out.fact->rank, &index))
        out.dims[index] = size;
    return out.fact;
}

graft_expr graft_new_size(graft_eval *e, graft_expr limit) {
    graft_bounds bounds = {0, GRAFT_MAX(graft_bounds_of(e->pool, limit).high, 0)};
    return graft_symbol(e->pool, (graft_symbol_key){0, e->node, e->symbol_count++, e->call_site, bounds},
                        GRAFT_FROM_DATA);
}

/* Lower is better: numbers, then what follows from the inputs, and of those the shorter. */
static uint32_t vagueness(const graft_exprs *pool, graft_expr size) {
    if (!size || graft_is_number(pool, size))
        return size ? 0 : UINT32_MAX;
    return (uint32_t)graft_record_of(pool, size)->origins << 16 | graft_record_of(pool, size)->weight;
}

graft_expr graft_same_size(graft_eval *e, graft_expr a, graft_expr b) {
    if (a != b && a && b && graft_proves_unequal(e->pool, a, b))
        graft_conflict(e, "the sizes %s must be equal",
                       graft_list_text(e, (graft_list){2, (graft_expr[]){a, b}}));
    return vagueness(e->pool, b) < vagueness(e->pool, a) ? b : a;
}

const graft_fact *graft_same_shape(graft_eval *e, const graft_fact *a, const graft_fact *b) {
    if (a->rank < 0 || b->rank < 0)
        return graft_shaped_like(e, a->rank < 0 ? b : a, a->type);
    if (a->rank != b->rank)
        return graft_conflict(e, "the ranks %d and %d must be equal", a->rank, b->rank);
    graft_new_fact out = graft_copy_shape(e, a);
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        out.dims[axis] = graft_same_size(e, a->dims[axis], b->dims[axis]);
    return out.fact;
}

void graft_require_at_least(graft_eval *e, graft_expr size, int64_t low) {
    if (graft_bounds_of(e->pool, size).high < low)
        graft_conflict(e, "it needs a size of at least %lld, and comes to %s", (long long)low,
                       graft_list_text(e, (graft_list){1, &size}));
    else if (e->surely_runs && !e->conflict)
        e->has_assumed |= graft_assume_at_least(e->pool, size, low);
}

const graft_fact *graft_conflict(graft_eval *e, const char *format, ...) {
    enum { SIZE = 300 };
    char *text = e->conflict ? NULL : graft_eval_alloc(e, SIZE, 1);
    if (text) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, SIZE, format, arguments);
        va_end(arguments);
        e->conflict = text;
    }
    return &graft_unknown_fact;
}

const char *graft_list_text(graft_eval *e, graft_list list) {
    graft_buffer text = {e->scratch};
    bool written = graft_buffer_append(&text, graft_str(list.count < 0 ? "[..." : "["));
    for (int32_t i = 0; written && i < GRAFT_MIN(list.count, GRAFT_MAX_RANK); i++)
        written = graft_buffer_append(&text, graft_str(i ? "," : "")) &&
                  graft_print_expr(e->pool, list.items[i], "?", &text);
    written = written && graft_buffer_append(&text, (graft_string){"]", sizeof "]"});
    e->pool->out_of_memory |= !written;
    return written ? text.bytes.items : "";
}

bool graft_axis_in(graft_eval *e, graft_expr axis, int32_t rank, int32_t *index) {
    int64_t number;
    if (rank < 0 || !graft_as_number(e->pool, axis, &number))
        return false;
    if (number < -rank || number >= rank) {
        graft_conflict(e, "there is no axis %lld among %d", (long long)number, rank);
        return false;
    }
    *index = (int32_t)(number < 0 ? number + rank : number);
    return true;
}

bool graft_axes_in(graft_eval *e, graft_list axes, int32_t rank, uint64_t *mask) {
    *mask = 0;
    for (int32_t i = 0, axis; i < axes.count; i++) {
        if (rank > GRAFT_MAX_RANK || !graft_axis_in(e, axes.items[i], rank, &axis))
            return false;
        *mask |= (uint64_t)1 << axis;
    }
    return axes.count >= 0 && rank >= 0;
}

double graft_likely_size(graft_exprs *pool, graft_expr size) {
    int64_t high = size ? graft_bounds_of(pool, size).high : 1;
    return high >= 0 && (high < INT32_MAX || graft_is_number(pool, size)) ? (double)high : 1;
}

void graft_note_terms(graft_eval *e, const graft_fact *x, graft_list sizes) {
    if (!e->counts_work)
        return;
    double count = 2;
    sizes = graft_append(e, sizes, graft_dims_of(x));
    for (int32_t i = 0; i < sizes.count && count < 1e30; i++)
        count *= graft_likely_size(e->pool, sizes.items[i]);
    e->operations += count;
}
