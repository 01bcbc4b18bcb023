/* Working out the elements of tensors that are too large, or too inexact, for inference to carry. */
#ifndef GRAFT_ANALYSIS_SHAPES_EVALUATE_H
#define GRAFT_ANALYSIS_SHAPES_EVALUATE_H

#include "analysis/ops/recipe.h"
#include "analysis/shapes/shapes.h"

/* What running a node's kernel would come to. */
typedef struct graft_kernel_facts {
    bool exists, rounds, is_stepwise;
} graft_kernel_facts;

typedef struct graft_evaluator {
    graft_shapes *shapes; /* As of its last update. */
    bool may_round;
    graft_arena storage;
    const graft_fact **values; /* By port: what has been worked out, and is still in `storage`. */
    graft_u32_vec held;        /* Those ports. */
    graft_allocator counter;   /* That of `storage`. It adds to the next two. */
    uint64_t held_bytes,
        made_bytes;        /* The latter is for all evaluations, and outlasts graft_evaluator_init. */
    graft_recipes recipes; /* Those in `storage`. */
} graft_evaluator;

/* Takes `values` from the analysis's memory. False when out of memory. Release `storage` afterwards. */
bool graft_evaluator_init(graft_evaluator *evaluator, graft_shapes *shapes, bool may_round);

/* For a node whose inputs' elements can all be worked out. It computes nothing. */
graft_status graft_probe_kernel(graft_evaluator *evaluator, uint32_t node, graft_kernel_facts *kernel,
                                graft_error *err);

/* The body or function that the node is known to choose; 0 if there is none. */
graft_status graft_find_taken_branch(graft_evaluator *evaluator, uint32_t node, uint32_t *region,
                                     graft_error *err);

/* Runs the kernels of a port's node, and of those before it, as far back as elements are known. The tensor
 * lasts until the next call. Its type is unknown if a kernel gave up or, with `doubts_rounding`, if the last
 * bits of an approximation could decide the result. If *recipe is set, that stands for its data. */
graft_status graft_evaluate_port(graft_evaluator *evaluator, graft_port port, bool doubts_rounding,
                                 graft_tensor *tensor, const graft_recipe **recipe, graft_error *err);

/* Drops what has been worked out, and releases `storage`. */
void graft_evaluator_forget(graft_evaluator *evaluator);

/* Makes later evaluations read the constant that now stands at this port. */
bool graft_evaluator_note_constant(graft_evaluator *evaluator, graft_port port, uint32_t constant);

#endif
