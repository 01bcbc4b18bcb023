/** Pattern rewriting. docs/rewrite.md describes the rule language:
 *
 *      rule double_negation { a = Neg(x); b = Neg(a) => b = x }
 *
 *  Whatever a rule says, the rewriter loses no visible or fed value, carries control edges over, joins only
 *  nodes of one device, keeps quantized units whole, makes no cycle and gives new nodes unique names.
 */
#ifndef GRAFT_REWRITE_H
#define GRAFT_REWRITE_H

#include "graft/edit.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Parsed rules. They belong to no graph and never change, so threads may share them. */
typedef struct graft_rules graft_rules;
/** One place where a pattern matched. Valid during the callback that gets it. */
typedef struct graft_match graft_match;

/** What `@name` runs: a condition after `where`, or the replacement after `=>`. *accepted starts as true;
 *  clearing it declines the match. It must not edit the graph, and may be asked about one place again. */
typedef struct graft_rule_callback {
    const char *name;
    graft_status (*run)(void *user, graft_match *match, bool *accepted, graft_error *err);
    void *user; /**< Borrowed by the rules. */
} graft_rule_callback;

typedef struct graft_rules_options {
    size_t struct_size;
    const graft_allocator *allocator;
    const graft_rule_callback *callbacks;
    size_t callback_count;
    /** If set, only the rules for whose names it gives true are kept. */
    bool (*keep)(void *user, graft_string name);
    void *user;
} graft_rules_options;
#define GRAFT_RULES_OPTIONS_INIT                                                                             \
    { sizeof(graft_rules_options) }

/** Errors start with "line:column". `options` may be NULL. */
GRAFT_API graft_status graft_rules_parse(graft_string text, const graft_rules_options *options,
                                         graft_rules **out_rules, graft_error *err);
/** Accepts NULL. */
GRAFT_API void graft_rules_destroy(graft_rules *rules);
GRAFT_API size_t graft_rules_count(const graft_rules *rules);
/** Empty past the last. */
GRAFT_API graft_string graft_rule_name(const graft_rules *rules, size_t index);
/** An op that the replacement of rule `index` names; `at` counts them from 0. Empty past the last. */
GRAFT_API graft_string graft_rule_new_op(const graft_rules *rules, size_t index, size_t at);

/** The text of one of the dialect's rule sets or layout tables, such as "fuse"; empty if it has none. */
GRAFT_API graft_string graft_graph_preset(const graft_graph *graph, graft_string name);

typedef struct graft_rewrite_options {
    size_t struct_size;
    /** Past this many rewrites, the call fails with GRAFT_ERR_LIMIT and names the rules that still fire.
     *  0: ten for each node, plus 1,000. */
    size_t max_rewrites;
    size_t *counts; /**< If set, gets how often each rule fired. */
    /** The kind of device, such as "cpu", that will run the nodes that name none, for `placed` in a rule.
     *  NULL: it could be any. */
    const char *device;
    bool split_quantized; /**< A rule may replace part of a quantized unit. */
    bool keep_segments;   /**< The segments that graft has made stay as their back ends took them. */
} graft_rewrite_options;
#define GRAFT_REWRITE_OPTIONS_INIT                                                                           \
    { sizeof(graft_rewrite_options) }

/** Applies the rules in every region until none matches. `options` may be NULL. */
GRAFT_API graft_status graft_rewrite(graft_graph *graph, const graft_rules *rules,
                                     const graft_rewrite_options *options, graft_error *err);

/** Says why the rule with this index does not fire with `node` as its root; the reason is empty if it would.
 *  Changes nothing, and takes time in proportion to the graph. */
GRAFT_API graft_status graft_rewrite_explain(graft_graph *graph, const graft_rules *rules, size_t rule,
                                             graft_node_id node, graft_arena *storage,
                                             graft_string *out_reason, graft_error *err);

/* ---- For callbacks ---- */

GRAFT_API const graft_graph *graft_match_graph(const graft_match *match);
/** What a name of the pattern stands for; a node's name gives its output 0. Zero for any other name. */
GRAFT_API graft_port graft_match_port(const graft_match *match, const char *name);
/** Storage that lasts as long as the match. */
GRAFT_API graft_arena *graft_match_scratch(graft_match *match);

/** Plans a new node. Its inputs are inputs or outputs of matched nodes other than the root's outputs, or
 *  outputs of nodes planned earlier. The name is a hint, an empty device means the root's, and control inputs
 *  are the rewriter's business. *out_node serves only to name inputs within this match. */
GRAFT_API graft_status graft_match_add(graft_match *match, const graft_node_spec *spec,
                                       graft_node_id *out_node, graft_error *err);
/** Plans the root's replacement, which keeps the root's name and readers. A replacement callback that accepts
 *  calls this or graft_match_forward, once. */
GRAFT_API graft_status graft_match_replace(graft_match *match, const graft_node_spec *spec, graft_error *err);
/** Plans that the root's readers read `ports` instead, one for each output that the pattern gives it. */
GRAFT_API graft_status graft_match_forward(graft_match *match, const graft_port *ports, size_t count,
                                           graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
