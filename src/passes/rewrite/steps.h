/* What the steps of a rewrite share with each other, and with no other pass. */
#ifndef GRAFT_PASSES_REWRITE_STEPS_H
#define GRAFT_PASSES_REWRITE_STEPS_H

#include "passes/rewrite/rewriter.h"

static inline graft_port graft_port_of(const graft_match *match, graft_rule_operand operand) {
    graft_port port = match->ports[operand.slot];
    port.index += operand.index;
    return port;
}

/* The node's index among the matched ones; their number if it is not one. */
static inline uint32_t graft_matched_index(const graft_match *match, uint32_t node) {
    uint32_t index = 0;
    while (index < match->rule->nodes.count && match->nodes[index] != node)
        index++;
    return index;
}

static inline bool graft_is_gone(const graft_match *match, uint32_t node) {
    return (uint64_t)match->plan.gone >> graft_matched_index(match, node) & 1;
}

static inline graft_forward *graft_forward_of(const graft_match *match, uint32_t node) {
    for (uint32_t i = 0; i < match->plan.forwards.count; i++)
        if (match->plan.forwards.items[i].node == node)
            return &match->plan.forwards.items[i];
    return NULL;
}

/* ---- match.c ---- */

/* The value that the first fitting clause of this name gives for a tensor. */
graft_status graft_infer(graft_match *match, uint32_t first_clause, graft_port port, graft_attr *value);
/* Clears `accepted`, and keeps the reason if it is wanted: `node "name" (Op) ` and the rest. Returns
 * GRAFT_OK, so that a step can end with it. */
graft_status graft_decline(graft_match *match, uint32_t node, const char *format, ...) GRAFT_PRINTF(3);
/* Returns from the calling step if `call` fails or declines the match. */
#define GRAFT_STEP(match, call)                                                                              \
    do {                                                                                                     \
        graft_status step_ = (call);                                                                         \
        if (step_ != GRAFT_OK || !(match)->accepted)                                                         \
            return step_;                                                                                    \
    } while (0)

/* ---- memo.c ---- */

/* Sets `memo` for the matched nodes. */
bool graft_recall(graft_match *match);

static inline graft_memo *graft_memo_of(const graft_match *match, uint32_t memo) {
    return memo ? &match->rewriter->memos.items[memo - 1] : NULL;
}

/* ---- term.c, conditions.c ---- */

/* The value is not set if it is unknown, or holds a size that is no number. */
graft_status graft_evaluate(graft_match *match, const graft_term *term, graft_attr *value);
/* The same, but such a value has the kind GRAFT_ATTR_SIZES. */
graft_status graft_evaluate_sizes(graft_match *match, const graft_term *term, graft_attr *value);
graft_status graft_check_conditions(graft_match *match);
/* Whether each device that the node could be bound to has `kind` in its name. */
bool graft_is_on(const graft_rewriter *rewriter, uint32_t node, graft_string kind);

/* ---- tensors.c ---- */

/* value, values or splat. */
graft_status graft_evaluate_values(graft_match *match, graft_port port, graft_term_kind kind,
                                   graft_attr *value);
/* Whether folding can read the tensor. This does not read it. */
graft_status graft_has_known_elements(graft_match *match, graft_port port, bool *known);
graft_status graft_evaluate_limits(graft_match *match, graft_port port, graft_attr *value);

/* ---- sizes.c ---- */

/* A kind of value that only rules have: `ints` holds a graft_expr for each size, and not all are numbers. */
#define GRAFT_ATTR_SIZES ((graft_attr_kind)(GRAFT_ATTR_OPAQUE + 1))

static inline bool graft_holds_sizes(const graft_attr *value) {
    return value->kind == GRAFT_ATTR_INT || value->kind == GRAFT_ATTR_SIZES;
}

/* What the run's shape analysis knows of a port now. The first call starts it. */
graft_status graft_rewriter_fact(graft_rewriter *rewriter, graft_port port, const graft_fact **fact,
                                 graft_error *err);
/* rank, dims, size or elements. */
graft_status graft_evaluate_shape(graft_match *match, graft_port port, graft_term_kind kind,
                                  graft_attr *value);

/* These are for use once the analysis has started, as it has if some value has the kind GRAFT_ATTR_SIZES. */
/* For calling the evaluator apart from any node. */
graft_eval graft_rule_eval(graft_match *match);
/* Of a value that holds sizes. */
graft_expr graft_size_at(const graft_match *match, const graft_attr *value, size_t index);
/* Plain integers if all are numbers. A list may hold unknown sizes, as where a function's calls differ. */
graft_status graft_make_sizes(graft_match *match, graft_list sizes, bool is_list, graft_attr *value);
graft_status graft_pick_size(graft_match *match, const graft_attr *sizes, size_t index, graft_attr *value);
graft_status graft_total_of_sizes(graft_match *match, const graft_attr *sizes, bool is_product,
                                  graft_attr *value);
void graft_integers_to_sizes(graft_match *match, int64_t *items, size_t count);
/* Whether the relation is proved for every run. */
bool graft_sizes_relate(graft_match *match, const graft_attr *a, graft_relation relation,
                        const graft_attr *b);
/* `data` is NULL when out of memory. */
graft_string graft_sizes_text(graft_match *match, const graft_attr *sizes);

/* ---- plan.c ---- */

graft_status graft_plan_replacement(graft_match *match);

/* ---- safety/ ---- */

graft_status graft_check_replacement(graft_match *match);
/* Declines if the readers or waiters of a node must not come to depend on all that the plan reads. */
graft_status graft_check_join(graft_match *match, uint32_t id);
graft_status graft_check_cycle(graft_match *match);
/* Declines if a node that goes is in a quantized unit with one that stays. */
graft_status graft_check_quantized(graft_match *match, uint32_t id);
/* Raises a node's rank to at least `least`, and those downstream to its own. */
bool graft_raise_rank(graft_rewriter *rewriter, uint32_t start, uint32_t least);

#endif
