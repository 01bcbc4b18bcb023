/* The simplifications that go by inferred facts, not by patterns. */
#ifndef GRAFT_PASSES_SIMPLIFY_FOLD_H
#define GRAFT_PASSES_SIMPLIFY_FOLD_H

#include "analysis/calls.h"
#include "analysis/interface.h"
#include "analysis/shapes/evaluate.h"
#include "passes/inline_branches.h"

/* What a node needs besides the values of its inputs. */
typedef struct graft_node_ties {
    bool follows_effect; /* It, or a node before it, has an effect or is control flow. */
    uint64_t
        inputs; /* A bit for each of the model's inputs before it; the last stands for all further ones. */
} graft_node_ties;

typedef struct graft_known_branch {
    uint32_t node;
    graft_taken_branch taken;
} graft_known_branch;

/* One sweep over a graph. It goes by the facts from before its own edits. */
typedef struct graft_folder {
    graft_graph *graph;
    bool folds, shares_sizes, is_exact;
    uint32_t first_made;   /* Rules have made the nodes from this id on, and count on their being folded. */
    graft_arena *arena;    /* It lasts for all sweeps. */
    graft_u32_vec refused; /* The nodes whose kernels have given up. */
    bool takes_branches;
    size_t folded, shared, branches;
    uint64_t growth, spare_work; /* In bytes, over all sweeps. */

    graft_shapes *shapes;
    graft_arena *scratch;
    graft_interface interface;
    graft_call_graph calls;
    graft_node_ties *ties; /* By node. */
    bool *goes_if_unused;  /* By node: it was there only for the nodes that used it. */
    uint32_t node_count;   /* Before the sweep. Tables by node have no others. */
    GRAFT_VEC(graft_known_branch) known_branches;
    graft_evaluator evaluator;
    struct graft_fold_candidate *candidates; /* By node. */
    uint32_t name_counter;
    uint32_t region;
    graft_u32_vec order; /* Of the region, with its rim. */
} graft_folder;

/* Sets the fields from `shapes` on itself. */
graft_status graft_fold(graft_folder *folder, graft_shapes *shapes, graft_error *err);

/* Whether callers or the model file refer to this very node. */
static inline bool graft_is_visible(const graft_folder *f, const graft_node *node) {
    return node->traits & GRAFT_TRAIT_HELD ||
           (node->region == GRAFT_MAIN && graft_marks_of(&f->interface, node));
}

/* A constant that the sweep has added may have to wait for something. */
static inline bool graft_follows_effect(const graft_folder *f, uint32_t node) {
    return node < f->node_count ? f->ties[node].follows_effect
                                : graft_node_at(f->graph, node)->control_count != 0;
}

/* A control edge cannot name a port, so it could not tell one side of a switch from the other. */
static inline bool graft_can_await(const graft_graph *graph, graft_port port) {
    return !(graft_node_at(graph, port.node.raw)->traits & GRAFT_TRAIT_SWITCH);
}

/* ---- constants.c, share_sizes.c, waits.c, branches.c, switches.c: each for the current region ---- */

/* Once, before the first region. */
graft_status graft_start_folding(graft_folder *f, graft_error *err);
graft_status graft_fold_constants(graft_folder *f, graft_error *err);
graft_status graft_share_sizes(graft_folder *f, graft_error *err);
graft_status graft_bypass_awaited_sizes(graft_folder *f, graft_error *err);
graft_status graft_find_branches(graft_folder *f, graft_error *err);
graft_status graft_resolve_switches(graft_folder *f, graft_error *err);
/* Once, after the last region. It moves nodes, so the sweep's order and interface are stale afterwards. */
graft_status graft_take_branches(graft_folder *f, graft_error *err);

#endif
