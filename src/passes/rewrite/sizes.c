/* Sizes in rules: what the shape analysis says of a tensor, and comparing sizes that are no numbers. */
#include "passes/rewrite/steps.h"

static graft_exprs *pool_of(const graft_match *match) {
    return &match->rewriter->shapes->pool;
}

graft_expr graft_size_at(const graft_match *match, const graft_attr *value, size_t index) {
    return value->kind == GRAFT_ATTR_SIZES ? (graft_expr)value->as.ints[index]
                                           : graft_number(pool_of(match), value->as.ints[index]);
}

graft_status graft_make_sizes(graft_match *match, graft_list sizes, bool is_list, graft_attr *value) {
    graft_error *err = match->err;
    const graft_exprs *pool = pool_of(match);
    bool are_numbers = true;
    int64_t *items;
    *value = (graft_attr){0};
    GRAFT_NEED(!pool->out_of_memory && GRAFT_ALLOC(&match->scratch, items, (size_t)sizes.count));
    for (int32_t i = 0; i < sizes.count; i++) {
        if (!sizes.items[i] && !is_list)
            return GRAFT_OK;
        are_numbers &= graft_as_number(pool, sizes.items[i], &items[i]);
    }
    for (int32_t i = 0; !are_numbers && i < sizes.count; i++)
        items[i] = sizes.items[i];
    *value =
        graft_attr_list_of(NULL, are_numbers ? GRAFT_ATTR_INT : GRAFT_ATTR_SIZES, items, (size_t)sizes.count);
    value->is_list = is_list;
    return GRAFT_OK;
}

graft_status graft_rewriter_fact(graft_rewriter *rewriter, graft_port port, const graft_fact **fact,
                                 graft_error *err) {
    if (!rewriter->shapes) {
        GRAFT_NEED(GRAFT_ALLOC(rewriter->arena, rewriter->shapes, 1));
        graft_shapes_init(rewriter->shapes, rewriter->graph, true);
    }
    GRAFT_TRY(graft_shapes_update(rewriter->shapes, err));
    *fact = port.index < graft_node_at(rewriter->graph, port.node.raw)->port_count
                ? graft_fact_of(rewriter->shapes, graft_follow_captures(rewriter->graph, port))
                : &graft_unknown_fact;
    return GRAFT_OK;
}

graft_eval graft_rule_eval(graft_match *match) {
    return (graft_eval){pool_of(match), &match->scratch, match->graph, match->rewriter->shapes,
                        .max_elements = GRAFT_SMALL_TENSOR};
}

graft_status graft_evaluate_shape(graft_match *match, graft_port port, graft_term_kind kind,
                                  graft_attr *value) {
    const graft_fact *fact;
    GRAFT_TRY(graft_rewriter_fact(match->rewriter, port, &fact, match->err));
    if (fact->rank < 0)
        return GRAFT_OK;
    if (kind == GRAFT_TERM_ELEMENTS) {
        graft_eval e = graft_rule_eval(match);
        graft_list elements = graft_elements(&e, fact);
        return elements.count < 0 || graft_kind_of_type(fact->type) == GRAFT_FLOAT
                   ? GRAFT_OK
                   : graft_make_sizes(match, elements, true, value);
    }
    if (kind == GRAFT_TERM_DIMS)
        return graft_make_sizes(match, graft_dims_of(fact), true, value);
    graft_expr size = kind == GRAFT_TERM_RANK ? graft_number(pool_of(match), fact->rank)
                                              : graft_product(pool_of(match), graft_dims_of(fact));
    return graft_make_sizes(match, (graft_list){1, &size}, false, value);
}

graft_status graft_pick_size(graft_match *match, const graft_attr *sizes, size_t index, graft_attr *value) {
    return graft_make_sizes(match, (graft_list){1, &(graft_expr){graft_size_at(match, sizes, index)}}, false,
                            value);
}

graft_status graft_total_of_sizes(graft_match *match, const graft_attr *sizes, bool is_product,
                                  graft_attr *value) {
    graft_expr total = is_product ? GRAFT_ONE : GRAFT_ZERO;
    for (size_t i = 0; i < sizes->count; i++)
        total =
            graft_proves_at_least(pool_of(match), graft_size_at(match, sizes, i), 0)
                ? (is_product ? graft_mul : graft_add)(pool_of(match), total, graft_size_at(match, sizes, i))
                : GRAFT_UNKNOWN;
    return graft_make_sizes(match, (graft_list){1, &total}, false, value);
}

void graft_integers_to_sizes(graft_match *match, int64_t *items, size_t count) {
    for (size_t i = 0; i < count; i++)
        items[i] = graft_number(pool_of(match), items[i]);
}

static bool is_proved(graft_exprs *pool, graft_expr a, graft_relation relation, graft_expr b) {
    switch (relation) {
    case GRAFT_UNEQUAL: return graft_proves_unequal(pool, a, b);
    case GRAFT_LESS: return graft_proves_at_most(pool, graft_plus(pool, a, 1), b);
    case GRAFT_AT_MOST: return graft_proves_at_most(pool, a, b);
    case GRAFT_GREATER: return graft_proves_at_most(pool, graft_plus(pool, b, 1), a);
    case GRAFT_AT_LEAST: return graft_proves_at_most(pool, b, a);
    default: return a && a == b;
    }
}

bool graft_sizes_relate(graft_match *match, const graft_attr *a, graft_relation relation,
                        const graft_attr *b) {
    bool is_unequal = relation == GRAFT_UNEQUAL;
    if (!graft_holds_sizes(a) || !graft_holds_sizes(b))
        return false;
    if (a->is_list != b->is_list || a->count != b->count)
        return is_unequal;
    for (size_t i = 0; i < a->count; i++)
        if (is_proved(pool_of(match), graft_size_at(match, a, i), relation, graft_size_at(match, b, i)) ==
            is_unequal)
            return is_unequal;
    return !is_unequal;
}

graft_string graft_sizes_text(graft_match *match, const graft_attr *sizes) {
    graft_buffer text = {&match->scratch};
    bool written = graft_buffer_append(&text, graft_str(sizes->is_list ? "[" : ""));
    for (size_t i = 0; written && i < sizes->count; i++)
        written = graft_buffer_append(&text, graft_str(i ? ", " : "")) &&
                  graft_print_expr(pool_of(match), graft_size_at(match, sizes, i), "?", &text);
    return written && graft_buffer_append(&text, graft_str(sizes->is_list ? "]" : ""))
               ? graft_buffer_string(&text)
               : (graft_string){0};
}
