/* The parts of inlining. */
#ifndef GRAFT_PASSES_INLINE_INLINE_H
#define GRAFT_PASSES_INLINE_INLINE_H

#include "analysis/branches.h"
#include "analysis/interface.h"
#include "passes/inline_branches.h"

/* The region whose calls are being expanded. */
typedef struct graft_inline_site {
    graft_graph *graph;
    uint32_t region;
    graft_arena *scratch;
    graft_interface interface;
    graft_branches branches;
    bool has_effects;
    /* It is a segment, which may later be expanded without a gate where there are effects or branches. */
    bool may_lose_gate;
    uint32_t name_counter;
    graft_u32_vec untidy; /* Nodes with repeated or emptied control inputs. */
    bool needs_sort;
} graft_inline_site;

/* Moves the nodes of `function` to the end of the call's region, and removes the function and the call. */
graft_status graft_expand_call(graft_inline_site *site, uint32_t call, uint32_t function, bool has_effects,
                               graft_arena *scratch, graft_error *err);

/* Makes a plain call of a node that is known to take this branch. */
bool graft_open_branch(graft_graph *graph, uint32_t node, graft_taken_branch taken);

#endif
