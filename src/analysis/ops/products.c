/* The shapes of matrix products. Their elements are never computed. */
#include "analysis/ops/ops.h"

const graft_fact *graft_op_matmul(graft_eval *e, const graft_fact *a, const graft_fact *b) {
    if (a->rank < 0 || b->rank < 0)
        return graft_new_tensor(e, a->type, -1).fact;
    if (!a->rank || !b->rank ||
        graft_proves_unequal(e->pool, graft_dim(a, -1), graft_dim(b, b->rank > 1 ? -2 : -1)))
        return graft_conflict(e, "%s cannot be multiplied by %s", graft_list_text(e, graft_dims_of(a)),
                              graft_list_text(e, graft_dims_of(b)));
    const graft_fact first = {a->type, (int16_t)GRAFT_MAX(a->rank - 2, 0), .dims = a->dims};
    const graft_fact second = {a->type, (int16_t)GRAFT_MAX(b->rank - 2, 0), .dims = b->dims};
    const graft_fact *batch = graft_op_broadcast(e, &first, &second);
    graft_new_fact out =
        graft_new_tensor(e, a->type, batch->rank < 0 ? -1 : batch->rank + (a->rank > 1) + (b->rank > 1));
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        out.dims[axis] = axis < batch->rank                   ? batch->dims[axis]
                         : axis == batch->rank && a->rank > 1 ? graft_dim(a, -2)
                                                              : graft_dim(b, -1);
    graft_note_terms(e, out.fact, (graft_list){1, &a->dims[a->rank - 1]});
    return out.fact;
}

const graft_fact *graft_op_swap_last(graft_eval *e, const graft_fact *x, graft_expr swaps) {
    if (swaps == GRAFT_ZERO || x->rank < 2)
        return x;
    graft_new_fact out = graft_copy_shape(e, x);
    for (int32_t back = 1; out.dims && back <= 2; back++)
        out.dims[x->rank - back] = swaps ? graft_dim(x, back - 3) : GRAFT_UNKNOWN;
    return out.fact;
}

enum { LETTERS = 128 };

typedef struct subscripts {
    graft_expr sizes[LETTERS];
    uint8_t uses[LETTERS];
    bool starts_as_one[LETTERS];
    const graft_fact *ellipsis;
} subscripts;

/* How many letters a term has, and how many of them come before its "...", or -1. False if it is malformed.
 */
static bool count_letters(graft_string term, int32_t *letters, int32_t *before) {
    int32_t dots = 0;
    *letters = 0;
    *before = -1;
    for (size_t i = 0; i < term.size && *letters <= GRAFT_MAX_RANK; i++) {
        char c = (char)(term.data[i] | ('a' - 'A'));
        if (term.data[i] == '.' && dots++ < 3)
            *before = dots == 1 ? *letters : *before == *letters ? *before : GRAFT_MAX_RANK + 1;
        else if (c >= 'a' && c <= 'z')
            ++*letters;
        else if (term.data[i] != ' ')
            return false;
    }
    return dots % 3 == 0 && *before <= *letters && *letters <= GRAFT_MAX_RANK;
}

static bool read_term(graft_eval *e, graft_string term, const graft_fact *x, subscripts *known) {
    int32_t letters, before, seen = 0;
    if (!count_letters(term, &letters, &before) ||
        (x->rank >= 0 && (before < 0 ? x->rank != letters : x->rank < letters)))
        return false;
    if (before >= 0)
        known->ellipsis = graft_op_broadcast(
            e, known->ellipsis,
            graft_tensor_of(e, x->type, graft_sublist(graft_dims_of(x), before, before + x->rank - letters)));
    for (size_t i = 0; i < term.size; i++) {
        unsigned char c = (unsigned char)term.data[i];
        if (c == '.' || c == ' ')
            continue;
        graft_expr size = graft_dim(x, before >= 0 && seen >= before ? seen - letters : seen);
        known->sizes[c] = known->uses[c] ? graft_broadcast(e->pool, known->sizes[c], size) : size;
        known->starts_as_one[c] |= !known->uses[c] && size == GRAFT_ONE;
        known->uses[c] = known->uses[c] ? 2 : 1;
        seen++;
    }
    return true;
}

const graft_fact *graft_op_einsum(graft_eval *e, graft_string equation, bool *stretches) {
    graft_type type = graft_in(e, 0)->type;
    subscripts *known = graft_eval_alloc(e, 1, sizeof *known);
    graft_string operands, term;
    if (!known || !graft_string_split(&equation, '-', &operands))
        return &graft_unknown_fact;
    known->ellipsis = graft_new_tensor(e, type, 0).fact;
    uint32_t slot = 0;
    while (graft_string_split(&operands, ',', &term))
        if (!read_term(e, term, graft_in(e, slot++), known))
            return &graft_unknown_fact;
    int32_t letters, before;
    graft_list dims = {0}, all = {0};
    for (size_t c = 0; e->counts_work && c < LETTERS; c++)
        all = known->uses[c] ? graft_append(e, all, (graft_list){1, &known->sizes[c]}) : all;
    graft_note_terms(e, known->ellipsis, all);
    if (!equation.size) { /* With no arrow: the dots, and then the letters that stand once, in order. */
        dims = graft_dims_of(known->ellipsis);
        for (size_t c = 0; c < LETTERS; c++)
            dims = known->uses[c] == 1 ? graft_append(e, dims, (graft_list){1, &known->sizes[c]}) : dims;
    } else if (!count_letters(equation = graft_string_from(equation, 1), &letters, &before)) {
        return &graft_unknown_fact;
    }
    for (size_t i = 0, dots = 0; i < equation.size; i++) {
        unsigned char c = (unsigned char)equation.data[i];
        if (stretches && known->starts_as_one[c] && known->sizes[c] != GRAFT_ONE)
            *stretches = true;
        if (c != ' ' && (c != '.' || !dots++))
            dims = graft_append(
                e, dims, c == '.' ? graft_dims_of(known->ellipsis) : (graft_list){1, &known->sizes[c]});
    }
    return graft_tensor_of(e, type, dims);
}
