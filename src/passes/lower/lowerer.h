/* What the files of lowering share.
 *
 * Only a back end knows whether it takes a node, so a rule is tried on the graph itself, and undone if it
 * leads nowhere (attempt.c). That finds the nodes that could move to a back end. Counting the runs on each
 * path then says which of them should (choose.c), and those attempts are made again and kept (lower.c). */
#ifndef GRAFT_PASSES_LOWER_LOWERER_H
#define GRAFT_PASSES_LOWER_LOWERER_H

#include "analysis/shapes/evaluate.h"
#include "analysis/shapes/trial.h"
#include "graft/simplify.h"
#include "passes/rewrite/rewriter.h"
#include "segment/support/support.h"

typedef struct graft_rule_set {
    graft_rules *rules; /* NULL for a back end that has none. */
    graft_u32_vec op_symbols;
    const char *owner; /* The back end's name; NULL for the dialect's rules. */
} graft_rule_set;

/* A node of the graph as it was planned. Sets of back ends have one bit for each. */
typedef struct graft_lowering_site {
    uint32_t backend; /* The one whose segment it is in; none for the host. */
    uint32_t allowed; /* Those to which a rule may move it. */
    uint32_t targets; /* Those to which a rule with this root can. */
    uint32_t chosen;
    bool is_constant;
    bool is_fused;  /* The rule of a later node takes it along. */
    bool must_move; /* Its rule also takes nodes that are in a segment already. */
} graft_lowering_site;

typedef struct graft_lowering_count {
    const graft_rule *rule;
    uint32_t op, backend;
    size_t count;
    graft_u32_vec replaced, made; /* Ops, each once. */
} graft_lowering_count;

typedef struct graft_lowerer {
    graft_arena arena;
    graft_graph *graph;
    graft_partition_options planning;
    graft_settings settings;
    graft_node_support support;
    graft_shapes shapes;
    graft_evaluator evaluator;
    GRAFT_VEC(const graft_fact *) values; /* The evaluator's, which grow with the graph. */
    graft_rewriter rewriter;
    graft_match match;
    graft_error fault;
    bool is_exact;
    bool only_joins, is_whole; /* See graft_choose_lowerings. */

    /* The dialect's rules with no special prefix, its "spell." and "tidy." rules, and each back end's own. */
    graft_rule_set standard, spellings, tidying, own[GRAFT_MAX_BACKENDS], *current;
    graft_rules *preset; /* The first three sets are parts of it. */
    graft_call_graph calls;
    graft_lowering_site *sites; /* By node id. */
    uint32_t site_count;
    GRAFT_VEC(graft_lowering_count) counts;

    /* The attempt in progress. */
    uint32_t target; /* A back end's index. */
    uint32_t rewrites_left;
    bool keeps_result; /* Otherwise it is undone even if it succeeds. */
    bool may_chain;    /* What the back end does not take may be rewritten further. */
    uint32_t gone[GRAFT_MAX_PATTERN_NODES], gone_count; /* The nodes that its first rule replaces. */
    uint32_t gone_ops[GRAFT_MAX_PATTERN_NODES];
} graft_lowerer;

/* Of a set of back ends, the one with the highest priority, as a set. */
static inline uint32_t graft_first_backend(uint32_t backends) {
    return backends & (0 - backends);
}

/* ---- attempt.c ---- */

/* Call it after each edit or undoing, so that the rewriter and the shapes keep up. */
graft_status graft_note_lowering_edits(graft_lowerer *l, graft_error *err);
void graft_use_rule_set(graft_lowerer *l, graft_rule_set *set);
/* Looks for rules that turn the node, and perhaps some before it, into nodes that `target` takes. */
graft_status graft_attempt_lowering(graft_lowerer *l, uint32_t node, bool *succeeded, graft_error *err);
/* A rewriter's `apply`, for rules that improve nodes which are on a back end already. It applies the match
 * only if the same back end takes the result as it is. */
graft_status graft_apply_if_taken(void *lowerer, graft_match *match);

/* ---- fold.c ---- */

/* Makes the node a constant, if it reads only constants and its result is not much larger than they are. */
graft_status graft_fold_made_node(graft_lowerer *l, uint32_t id, bool *folded, graft_error *err);

/* ---- counts.c ---- */

/* The nodes from `first_made` on are new, and one of l->gone may live on as another op. False when out of
 * memory. */
bool graft_count_lowering(graft_lowerer *l, const graft_rule *rule, uint32_t op, uint32_t first_made);

/* ---- choose.c ---- */

/* Sets `chosen` for the nodes of a region, given in topological order. With `only_joins`, a node moves only
 * to a back end that it then has on both sides. *is_whole: no node is left on the host. */
bool graft_choose_lowerings(graft_lowerer *l, graft_u32_vec order, bool only_joins, graft_arena *scratch,
                            bool *is_whole);

#endif
