/* The rewriter. A rewrite goes through four steps, of which only the last writes to the graph: match
 * the pattern, plan the replacement, check that the plan is safe, apply it.
 *
 * This header and rules.h are offered to passes that build on the rewriter, as layout does. */
#ifndef GRAFT_PASSES_REWRITE_REWRITER_H
#define GRAFT_PASSES_REWRITE_REWRITER_H

#include "analysis/demand.h"
#include "analysis/interface.h"
#include "analysis/shapes/shapes.h"
#include "graft/passes.h"
#include "graph/edit.h"
#include "graph/walk.h"
#include "passes/rewrite/rules.h"

/* graft_site.flags. */
enum {
    GRAFT_SITE_FED = 1 << 0,
    GRAFT_SITE_FETCHED = 1 << 1,
    GRAFT_SITE_DECLARED = 1 << 2, /* Fetched by name, not merely as a sink. */
    GRAFT_SITE_ANCHOR = 1 << 3,   /* Another node takes its device from it. */
    GRAFT_SITE_QUEUED = 1 << 4,
    GRAFT_SITE_NEW_TWIN = 1 << 5,
    GRAFT_SITE_UNTIDY = 1 << 6,
    GRAFT_SITE_COLOCATED = 1 << 7, /* It is placed with another node, or another with it. */
    GRAFT_SITE_LATE = 1 << 8       /* It is tried after the other nodes, and after its own producers. */
};

/* What the rewriter knows of a node. */
typedef struct graft_site {
    uint32_t flags;
    uint32_t fetched_ports; /* Callers may fetch the outputs below this. */
    uint32_t rank;          /* It never falls along an edge, back edges aside. */
    uint32_t stamp;         /* The last walk that met it. */
    uint32_t replacements;  /* How often it has been a root, which outdates what was inferred of it. */
    uint32_t attr_key;      /* Once known, equal for nodes with the same op, device and attributes. */
} graft_site;

/* Set in the first part of a memo's key, which is otherwise another memo's number. */
#define GRAFT_MEMO_RULE 0x80000000u
#define GRAFT_MEMO_HELPER 0x40000000u

typedef struct graft_memo {
    bool passes, fails;         /* The conditions that go by attributes. */
    uint32_t op, device, extra; /* Of the root's replacement, once it has been made. */
    uint32_t node;              /* A helper of the layout pass, to copy. */
} graft_memo;

typedef struct graft_rewriter {
    graft_graph *graph;
    graft_arena *arena;
    graft_pass_context *context; /* May be NULL. */
    graft_interface interface;   /* Of the main region, before any edit. */
    GRAFT_VEC(graft_site) sites; /* By node id. */
    uint32_t stamp, name_counter;
    graft_u32_vec pending, untidy;
    graft_symbols body_names;
    graft_string colocation, colocation_prefix; /* The attribute, and what precedes a node's name in it. */
    /* Those of all nodes that are colocated. With one, no colocation matters. */
    graft_tuples colocated_devices;
    graft_string device;         /* If set, a root's device must be empty or hold this. */
    graft_string assumed_device; /* The kind that runs the nodes that name none, if the caller has said. */
    bool splits_quantized;

    const graft_rules *rules;
    graft_u32_vec op_symbols; /* From the graph's to those of `rules`. */
    size_t *counts, *last_fired, rewrites, max_rewrites;
    bool checks_nodes; /* The dialect judges what each rule makes, the first time that it fires. */
    /* If set, it stands in for graft_apply_replacement, and may clear `accepted` and undo the rewrite. Memos
     * are then not kept, since they could outlast what they refer to. */
    graft_status (*apply)(void *user, graft_match *match);
    void *user;

    uint32_t region, region_traits;
    graft_arena region_arena;
    graft_u32_vec order;
    bool unsorted;

    graft_symbols stored_attrs;
    graft_tuples attr_keys, memo_keys;
    GRAFT_VEC(graft_memo) memos;
    graft_tuples inference_keys; /* These two last for one sweep. */
    GRAFT_VEC(graft_attr) inferences;
    graft_shapes *shapes; /* NULL until a rule asks. */

    GRAFT_VEC(graft_demand_summary) demand; /* By node id. */
    bool demand_known, sources_stale, roots_stale;
} graft_rewriter;

/* A node id with this bit is an index into graft_replacement.added. */
#define GRAFT_PLANNED 0x80000000u

typedef struct graft_forward {
    uint32_t node, count;
    graft_port *targets;
    bool needs_stub;
} graft_forward;

typedef struct graft_setting {
    uint32_t node;
    graft_attr attr;
} graft_setting;

typedef struct graft_replacement {
    GRAFT_VEC(graft_node_spec) added;
    graft_node_spec root; /* It has no op if the root is forwarded. */
    bool root_is_shared;  /* Its attributes are those of the memo. */

    GRAFT_VEC(graft_forward) forwards;
    GRAFT_VEC(graft_setting) settings;

    /* Worked out by graft_check_replacement. */
    uint32_t gone;                    /* A bit for each matched node that is removed or replaced. */
    GRAFT_VEC(graft_port) inputs;     /* What it reads from the nodes that stay. */
    GRAFT_VEC(graft_source) controls; /* What it has to wait for. */
    graft_u32_vec constants;          /* Those that it no longer reads. */
    graft_attr colocation;
    bool joins; /* Some node outside comes to depend on more than it did. */
} graft_replacement;

struct graft_match {
    graft_rewriter *rewriter;
    graft_graph *graph;
    const graft_rule *rule;
    graft_arena scratch;
    graft_error *err;
    graft_port ports[GRAFT_MAX_RULE_NAMES];  /* By slot. For remaining inputs: their node and first slot. */
    uint32_t nodes[GRAFT_MAX_PATTERN_NODES]; /* In the order of the rule's nodes. */
    uint32_t tries;
    const graft_term *counted; /* The last count of readers, which each sibling tried would repeat. */
    graft_port counted_port;
    int64_t count;

    uint32_t memo; /* Its number; 0 if there is none. */

    graft_replacement plan;
    bool planning; /* A replacement callback is running. */
    bool accepted;

    uint32_t root_output; /* The one that a clause is asked about. */
    uint32_t inference_depth, inferences;
    bool inference_cut;
    graft_attr inferred;

    bool explains;
    uint32_t progress, best_progress; /* The reason kept is that of the attempt that got furthest. */
    graft_error reason;
};

static inline graft_site *graft_site_of(const graft_rewriter *rewriter, uint32_t node) {
    return &rewriter->sites.items[node];
}

/* Nodes lie all over the model file, so a sweep asks for their bytes ahead of time. */
static inline void graft_prefetch_attrs(const graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    for (uint32_t offset = 0; offset < GRAFT_MIN(node->source_size, 256u); offset += 64)
        GRAFT_PREFETCH(node->source + node->source_size - 1 - offset);
}

/* ---- rewriter.c ---- */

/* Call graft_rewriter_release afterwards, whatever the result. */
graft_status graft_rewriter_start(graft_rewriter *rewriter, graft_graph *graph, graft_arena *arena,
                                  graft_pass_context *context, graft_error *err);
void graft_rewriter_release(graft_rewriter *rewriter);
/* `max_rewrites` may be 0 for the default. */
bool graft_rewriter_use(graft_rewriter *rewriter, const graft_rules *rules, size_t max_rewrites);
/* Makes a region the current one, and sets `order` and the ranks. */
graft_status graft_rewriter_enter(graft_rewriter *rewriter, uint32_t region, graft_error *err);
/* Forgets what `infer` clauses have found. */
void graft_rewriter_drop_inferences(graft_rewriter *rewriter);
/* Applies the rules in the current region until none matches. */
graft_status graft_rewriter_settle(graft_rewriter *rewriter, graft_error *err);
/* Puts the new nodes of the current region ahead of their readers. */
graft_status graft_rewriter_leave(graft_rewriter *rewriter, graft_error *err);
/* NULL when out of memory. */
const graft_op_use *graft_rewriter_op_use(graft_rewriter *rewriter, uint32_t node);

/* ---- gradients.c ---- */

/* Calls `run`, perhaps twice, so that it changes nothing that is differentiated or compiled. */
typedef graft_status (*graft_rewriting)(void *user, graft_error *err);
graft_status graft_rewrite_for_inference(graft_graph *graph, graft_rewriting run, void *user,
                                         graft_error *err);

/* ---- rewrite.c ---- */

/* graft_rewrite, within the caller's transaction. `context` may be NULL. */
graft_status graft_run_rules(graft_graph *graph, const graft_rules *rules,
                             const graft_rewrite_options *options, graft_pass_context *context,
                             graft_error *err);
/* The same for rules that are not graft's own, and so may change shapes. */
graft_status graft_run_callers_rules(graft_graph *graph, const graft_rules *rules,
                                     const graft_rewrite_options *options, graft_pass_context *context,
                                     graft_error *err);
/* graft_rewrite_explain, under these options. */
graft_status graft_explain_rule(graft_graph *graph, const graft_rules *rules,
                                const graft_rewrite_options *options, size_t rule, uint32_t node,
                                graft_arena *storage, graft_string *reason, graft_error *err);

/* ---- spelling.c ---- */

typedef struct graft_speller {
    const graft_graph *graph;
    graft_pass_context *context;
    graft_arena *scratch;
    graft_symbols seen;
    unsigned warnings;
} graft_speller;

/* These warn of each op that neither the dialect nor the model has. False when out of memory. */
bool graft_spell_op(graft_speller *s, const char *kind, graft_string name, graft_string op);
bool graft_spell_rules(graft_speller *s, const char *kind, const graft_rules *rules);
bool graft_check_rule_ops(const graft_graph *graph, const graft_rules *rules, graft_pass_context *context);

/* ---- match.c ---- */

/* Release `scratch` afterwards, and between rewrites. */
void graft_match_init(graft_match *match, graft_rewriter *rewriter, graft_error *err);
/* Sets `accepted` if the rule can fire with this root, and then holds a checked plan. */
graft_status graft_match_rule(graft_match *match, const graft_rule *rule, uint32_t root);

/* ---- memo.c ---- */

/* *attr_key is 0 for a node whose attributes cannot be compared cheaply. False when out of memory. */
bool graft_find_attr_key(graft_rewriter *rewriter, uint32_t id, uint32_t *attr_key);
/* Valid until the next call. NULL when out of memory. */
graft_memo *graft_memo_for(graft_rewriter *rewriter, graft_tuple key);

/* ---- plan.c ---- */

/* Sets the attributes of `spec`. */
graft_status graft_plan_attrs(graft_match *match, const graft_attr_templates *templates,
                              graft_node_spec *spec);

/* ---- apply.c ---- */

graft_status graft_apply_replacement(graft_match *match);
/* Call it after a run of rewrites, which may leave empty or repeated control inputs. */
bool graft_rewriter_tidy(graft_rewriter *rewriter);
/* `stem`, or a numbered form of it, that no scope has. */
graft_status graft_rewriter_name(graft_rewriter *rewriter, graft_string stem, graft_arena *storage,
                                 graft_string *name, graft_error *err);
/* Gives a node that was just made or replaced a site, like that of `model`, and names for its outputs. */
graft_status graft_rewriter_adopt(graft_rewriter *rewriter, uint32_t id, uint32_t model, graft_error *err);
/* Adds a node to the current region, with the name in `spec` made unique. */
graft_status graft_rewriter_add(graft_rewriter *rewriter, graft_node_spec spec, uint32_t model,
                                graft_arena *scratch, uint32_t *node, graft_error *err);
/* Sets the op and attributes of a node that only hands on the inputs of `spec`. */
graft_status graft_rewriter_stub(const graft_rewriter *rewriter, graft_node_spec *spec, graft_arena *scratch,
                                 graft_error *err);
/* Adds a control input, unless a data input implies it. */
bool graft_rewriter_wait(graft_rewriter *rewriter, uint32_t node, graft_source source);
/* Removes a constant if nothing reads it and no caller sees it. */
bool graft_rewriter_drop(graft_rewriter *rewriter, uint32_t constant);

#endif
