#include "analysis/ops/fact.h"

#include "base/port.h"

const graft_fact graft_unknown_fact = {.rank = -1, .is_kept = true};
const graft_fact graft_absent_fact = {.rank = -1, .form = GRAFT_ABSENT, .is_kept = true};

graft_list graft_sublist(graft_list list, int64_t start, int64_t end) {
    if (list.count <= 0)
        return (graft_list){list.count ? GRAFT_LIST_UNKNOWN : 0};
    start = start < 0 ? GRAFT_MAX(start + list.count, 0) : GRAFT_MIN(start, list.count);
    end = end < 0 ? end + list.count : GRAFT_MIN(end, list.count);
    return (graft_list){end > start ? (int32_t)(end - start) : 0, list.items + start};
}

graft_expr graft_product(graft_exprs *pool, graft_list list) {
    graft_expr product = list.count < 0 ? GRAFT_UNKNOWN : GRAFT_ONE;
    for (int32_t i = 0; i < list.count; i++)
        product = graft_mul(pool, product, list.items[i]);
    return product;
}

int64_t graft_count_of(const graft_exprs *pool, const graft_fact *x) {
    int64_t count = x->rank < 0 ? -1 : 1, size;
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (!graft_as_number(pool, x->dims[axis], &size) || size < 0 ||
            graft_mul_overflows(count, size, &count))
            return -1;
    return count;
}

bool graft_numbers_of(const graft_exprs *pool, const graft_fact *x, graft_arena *storage,
                      graft_shape *shape) {
    int64_t *dims;
    if (!GRAFT_ALLOC(storage, dims, (size_t)GRAFT_MAX(x->rank, 0)))
        return false;
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (!graft_as_number(pool, x->dims[axis], &dims[axis]))
            dims[axis] = -1;
    *shape = (graft_shape){x->rank, dims};
    return true;
}

static bool contents_equal(const graft_exprs *pool, const graft_contents *a, const graft_contents *b) {
    if (a->length != b->length || !a->items != !b->items || !graft_facts_equal(pool, a->any, b->any))
        return false;
    for (int64_t i = 0; a->items && i < graft_number_in(pool, a->length); i++)
        if (!graft_facts_equal(pool, a->items[i], b->items[i]))
            return false;
    return true;
}

bool graft_facts_equal(const graft_exprs *pool, const graft_fact *a, const graft_fact *b) {
    if (a == b || !a || !b)
        return a == b;
    if (a->type != b->type || a->rank != b->rank || a->form != b->form)
        return false;
    for (int32_t axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis])
            return false;
    size_t width = a->form == GRAFT_EXPRS ? sizeof(graft_expr) : graft_width_of(a->type);
    switch (a->form) {
    case GRAFT_BYTES:
    case GRAFT_EXPRS:
        return a->bytes == b->bytes || !memcmp(a->bytes, b->bytes, (size_t)graft_count_of(pool, a) * width);
    case GRAFT_STORED: return a->stored_in == b->stored_in;
    case GRAFT_CONTAINER: return contents_equal(pool, a->contents, b->contents);
    default: return true;
    }
}
