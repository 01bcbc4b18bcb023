/* Containers, and what holds where two paths meet. */
#include "analysis/ops/eval.h"

/* Containers within containers, and the items that are told apart. */
enum { MAX_NESTING = 4, MAX_ITEMS = 256 };

graft_contents graft_contents_of(const graft_fact *x) {
    return x->form == GRAFT_CONTAINER ? *x->contents : (graft_contents){GRAFT_UNKNOWN, &graft_unknown_fact};
}

static uint32_t nesting_of(const graft_fact *x) {
    uint32_t depth = 0;
    for (; x && x->form == GRAFT_CONTAINER; x = x->contents->any)
        depth++;
    return depth;
}

const graft_fact *graft_container(graft_eval *e, const graft_fact *shell, graft_contents contents) {
    int64_t count = 0;
    bool lists_items =
        contents.items && graft_as_number(e->pool, contents.length, &count) && count <= MAX_ITEMS;
    if (contents.items)
        contents.any = NULL;
    for (int64_t i = 0; contents.items && i < count; i++) {
        contents.any = graft_join(e, contents.any, contents.items[i]);
        lists_items &= contents.items[i]->form != GRAFT_CONTAINER;
    }
    struct {
        graft_fact fact;
        graft_contents contents;
    } *made = graft_eval_alloc(e, 1, sizeof *made);
    if (!made)
        return &graft_unknown_fact;
    made->contents = (graft_contents){
        contents.length, nesting_of(contents.any) < MAX_NESTING ? contents.any : &graft_unknown_fact,
        lists_items ? contents.items : NULL};
    made->fact = (graft_fact){shell->type, shell->rank, GRAFT_CONTAINER,
                              false,       shell->dims, .contents = &made->contents};
    return &made->fact;
}

static const graft_fact *join_contents(graft_eval *e, const graft_fact *shell, const graft_contents *a,
                                       const graft_contents *b) {
    graft_contents joined = {a->length == b->length ? a->length : GRAFT_UNKNOWN,
                             graft_join(e, a->any, b->any)};
    if (a->items && b->items && joined.length) {
        size_t count = (size_t)graft_number_in(e->pool, joined.length);
        const graft_fact **items = graft_eval_alloc(e, count, sizeof *items);
        for (size_t i = 0; items && i < count; i++)
            items[i] = graft_join(e, a->items[i], b->items[i]);
        joined.items = items;
    }
    return graft_container(e, shell, joined);
}

static bool has_elements(const graft_fact *x) {
    return x->form == GRAFT_BYTES || x->form == GRAFT_EXPRS;
}

const graft_fact *graft_join(graft_eval *e, const graft_fact *a, const graft_fact *b) {
    if (!a || !b || graft_facts_equal(e->pool, a, b))
        return a ? a : b;
    graft_new_fact out = graft_new_tensor(e, a->type == b->type ? a->type : GRAFT_TYPE_UNKNOWN,
                                          a->rank == b->rank ? a->rank : -1);
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        out.dims[axis] = a->dims[axis] == b->dims[axis] ? a->dims[axis] : GRAFT_UNKNOWN;
    if (a->form == GRAFT_CONTAINER && b->form == GRAFT_CONTAINER)
        return join_contents(e, out.fact, a->contents, b->contents);
    /* A shape of which one size varies is worth keeping in part. */
    int64_t count = has_elements(a) && has_elements(b) ? graft_count_of(e->pool, out.fact) : -1;
    graft_list shared;
    graft_expr *items = count <= GRAFT_MAX_RANK && out.fact->type ? graft_new_list(e, count, &shared) : NULL;
    for (size_t i = 0; items && i < (size_t)count; i++)
        items[i] = graft_element(e, a, i) == graft_element(e, b, i) ? graft_element(e, a, i) : GRAFT_UNKNOWN;
    return items ? graft_holding(e, out.fact, items) : out.fact;
}

static const graft_fact *without_data_sizes(graft_eval *e, const graft_fact *x) {
    if (!x)
        return NULL;
    graft_new_fact out = graft_copy_shape(e, x);
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        if (graft_origins_of(e->pool, out.dims[axis]) & GRAFT_FROM_DATA)
            out.dims[axis] = GRAFT_UNKNOWN;
    if (x->form != GRAFT_CONTAINER)
        return out.fact;
    return graft_container(e, out.fact,
                           (graft_contents){GRAFT_UNKNOWN, without_data_sizes(e, x->contents->any)});
}

const graft_fact *graft_across_turns(graft_eval *e, const graft_fact *x) {
    if (!x || x->form != GRAFT_CONTAINER)
        return x;
    return graft_container(e, x,
                           (graft_contents){x->contents->length, without_data_sizes(e, x->contents->any)});
}
