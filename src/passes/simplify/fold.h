/* The simplifications that go by inferred facts, not by patterns. */
#ifndef GRAFT_PASSES_SIMPLIFY_FOLD_H
#define GRAFT_PASSES_SIMPLIFY_FOLD_H

#include "analysis/calls.h"
#include "analysis/interface.h"
#include "analysis/shapes/evaluate.h"

/* What a node needs besides the values of its inputs. */
typedef struct graft_node_ties {
    bool is_bound; /* It, or a node before it, has an effect or is control flow. */
    uint64_t
        inputs; /* A bit for each of the model's inputs before it; the last stands for all further ones. */
} graft_node_ties;

/* One sweep over a graph. It goes by the facts from before its own edits. */
typedef struct graft_folder {
    graft_graph *graph;
    bool folds, shares_sizes, is_exact;
    uint32_t first_made;   /* Rules have made the nodes from this id on, and count on their being folded. */
    graft_arena *arena;    /* It lasts for all sweeps. */
    graft_u32_vec refused; /* The nodes whose kernels have given up. */
    size_t folded, shared;

    graft_shapes *shapes;
    graft_arena *scratch;
    graft_interface interface;
    graft_call_graph calls;
    graft_node_ties *ties; /* By node. */
    bool *was_used;        /* By node: before the sweep. */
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

/* ---- constants.c, share_sizes.c: each for the current region ---- */

/* Once, before the first region. */
graft_status graft_start_folding(graft_folder *f, graft_error *err);
graft_status graft_fold_constants(graft_folder *f, graft_error *err);
graft_status graft_share_sizes(graft_folder *f, graft_error *err);

#endif
