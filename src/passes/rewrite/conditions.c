/* Testing a rule's conditions. */
#include "base/arguments.h"
#include "graph/notation/print.h"
#include "passes/rewrite/steps.h"

static bool is_numeric(const graft_attr *value) {
    return value->kind == GRAFT_ATTR_INT || value->kind == GRAFT_ATTR_BOOL || value->kind == GRAFT_ATTR_FLOAT;
}

static long double number_at(const graft_attr *value, size_t index) {
    return value->kind == GRAFT_ATTR_FLOAT ? (long double)value->as.floats[index]
                                           : (long double)value->as.ints[index];
}

static bool numbers_relate(long double a, graft_relation relation, long double b) {
    switch (relation) {
    case GRAFT_LESS: return a < b;
    case GRAFT_AT_MOST: return a <= b;
    case GRAFT_GREATER: return a > b;
    case GRAFT_AT_LEAST: return a >= b;
    case GRAFT_NEAR: return (a - b) * (a - b) <= 1e-10 * b * b;
    default: return a == b;
    }
}

/* Lists relate item by item. GRAFT_UNEQUAL is asked as GRAFT_EQUAL. */
static bool relate(const graft_attr *a, graft_relation relation, const graft_attr *b) {
    if (!is_numeric(a) || !is_numeric(b))
        return relation <= GRAFT_UNEQUAL && graft_attr_equal(a, b);
    bool holds = a->is_list == b->is_list && a->count == b->count;
    for (size_t i = 0; holds && i < a->count; i++)
        holds = numbers_relate(number_at(a, i), relation, number_at(b, i));
    return holds;
}

/* An attribute that each call sets equals nothing, not even itself. */
static bool is_known(const graft_attr *value) {
    return graft_attr_is_set(value) && value->kind != GRAFT_ATTR_REFERENCE;
}

static bool is_proved(graft_match *match, const graft_attr *a, graft_relation relation, const graft_attr *b) {
    if (a->kind == GRAFT_ATTR_SIZES || b->kind == GRAFT_ATTR_SIZES)
        return graft_sizes_relate(match, a, relation, b);
    return is_known(b) && relate(a, relation, b) != (relation == GRAFT_UNEQUAL);
}

static graft_status test(graft_match *match, const graft_condition *condition, graft_attr *left,
                         bool *holds) {
    *holds = true;
    if (condition->callback)
        return GRAFT_CALL_BACK(match->err,
                               condition->callback->run(condition->callback->user, match, holds, match->err));
    *holds = false;
    GRAFT_TRY(graft_evaluate_sizes(match, &condition->left, left));
    if (!is_known(left))
        return GRAFT_OK;
    if (condition->relation == GRAFT_TRUE) {
        const int64_t zero = 0;
        const graft_attr falsehood = graft_attr_of(NULL, GRAFT_ATTR_INT, &zero);
        *holds = (is_numeric(left) || left->kind == GRAFT_ATTR_SIZES) && !left->is_list &&
                 is_proved(match, left, GRAFT_UNEQUAL, &falsehood);
        return GRAFT_OK;
    }
    /* It must differ from all of the choices, but equal only one. */
    bool needs_all = condition->relation == GRAFT_UNEQUAL;
    *holds = needs_all;
    for (uint32_t i = 0; *holds == needs_all && i < condition->choices.count; i++) {
        graft_attr right;
        GRAFT_TRY(graft_evaluate_sizes(match, &condition->choices.items[i], &right));
        *holds = is_proved(match, left, condition->relation, &right);
    }
    return GRAFT_OK;
}

static graft_status explain(graft_match *match, const graft_condition *condition, const graft_attr *left) {
    graft_error *err = match->err;
    if (condition->callback)
        return graft_decline(match, 0, "%.*s does not hold", GRAFT_FMT(condition->text));
    graft_string text = left->kind == GRAFT_ATTR_SIZES ? graft_sizes_text(match, left)
                        : graft_attr_is_set(left)      ? graft_value_text(left, &match->scratch)
                                                       : GRAFT_S("unknown");
    GRAFT_NEED(text.data);
    return graft_decline(match, 0, "%.*s does not hold: the value is %.*s", GRAFT_FMT(condition->text),
                         GRAFT_FMT(text));
}

graft_status graft_check_conditions(graft_match *match) {
    const graft_memo known =
        match->memo && !match->explains ? *graft_memo_of(match, match->memo) : (graft_memo){0};
    match->accepted = !known.fails;
    for (uint32_t i = 0; match->accepted && i < match->rule->conditions.count; i++, match->progress++) {
        const graft_condition *condition = &match->rule->conditions.items[i];
        graft_attr left = {0};
        bool holds = known.passes && condition->by_attrs;
        if (!holds)
            GRAFT_TRY(test(match, condition, &left, &holds));
        match->accepted = holds;
        if (!holds && match->memo)
            graft_memo_of(match, match->memo)->fails = condition->by_attrs;
        if (!holds && match->explains)
            return explain(match, condition, &left);
    }
    if (match->accepted && match->memo)
        graft_memo_of(match, match->memo)->passes = true;
    return GRAFT_OK;
}
