/* The state of graft_split. split.c describes the stages, and show_stages.c hands them to the caller. */
#ifndef GRAFT_PASSES_SUBMODEL_SPLITTER_H
#define GRAFT_PASSES_SUBMODEL_SPLITTER_H

#include "analysis/reachable.h"
#include "passes/submodel/cut.h"
#include "passes/submodel/earlier.h"
#include "passes/submodel/staging.h"
#include "segment/plan.h"

typedef struct graft_split_stage {
    graft_stage view;
    const graft_node_id *nodes;
    uint32_t node_count;
    graft_boundary boundary;
    graft_cut *cuts; /* For the inputs that are not carried. */
    uint32_t cut_count;
    graft_tuples outputs; /* Ports, or whole nodes. */
    GRAFT_VEC(graft_stage_tensor) tensors;
    bool has_effects;
} graft_split_stage;

typedef struct graft_splitter {
    graft_graph *graph;
    const graft_plan *plan;
    graft_split_options options;
    graft_arena *scratch;
    uint32_t first_new; /* Nodes from this id on stand for declared inputs. */
    bool ends_at_sinks; /* No outputs are declared. */
    graft_interface interface;
    graft_call_graph calls;
    graft_groups calls_by_stage;
    graft_reach reach;
    graft_earlier_segments earlier;
    graft_staging staging;
    graft_split_stage *stages; /* From 1. */
    graft_untyped untyped;
    graft_shapes shapes;
} graft_splitter;

/* It leaves the graph in pieces, so the caller must undo its edits. */
graft_status graft_show_stages(graft_splitter *s, graft_error *err);

#endif
