/* Making inputs of inner tensors: what extraction and splitting share. */
#ifndef GRAFT_PASSES_SUBMODEL_CUT_H
#define GRAFT_PASSES_SUBMODEL_CUT_H

#include "analysis/interface.h"
#include "graft/submodel.h"
#include "graph/edit.h"
#include "passes/utils/write_shapes.h"

/* All that an input needs to stand for a tensor whose producer may be gone by then. */
typedef struct graft_cut {
    graft_port port;
    graft_string node_name;
    graft_port_info info;
    graft_type type;
    const graft_fact *fact;
    bool is_weight;
} graft_cut;

/* The cut tensors whose types are not known well enough. */
typedef struct graft_untyped {
    graft_symbols names;
    GRAFT_VEC(graft_type) types; /* Of each: unknown, or a container of unknown contents. */
} graft_untyped;

/* Names an input or output of a part after its label, if an edit has left it nameless. A save would make up
 * a name, and another one in each part. */
graft_status graft_name_end(graft_graph *graph, graft_port port, graft_arena *scratch, graft_error *err);

/* The jobs here go by an analysis from before their edits. */

/* A tensor that is added to `untyped` gets a stand-in type, so that the job can go on to find the others. The
 * job must then end in graft_check_untyped, and be undone. */
graft_status graft_describe_cut(const graft_shapes *shapes, graft_port port, graft_arena *storage,
                                graft_untyped *untyped, graft_cut *cut, graft_error *err);
/* Fails, naming them, if there are any. `more` may be NULL. */
graft_status graft_check_untyped(const graft_untyped *untyped, void (*more)(void *user, graft_string tensor),
                                 void *user, graft_error *err);

/* Adds inputs to the main region that are fed by the tensors' own names, and gives their ports. Where callers
 * name nodes, the cuts of one node are adjacent and ascending, and its name is free. The region
 * has no arguments yet. */
graft_status graft_add_inputs(graft_graph *graph, graft_shapes *shapes, const graft_cut *cuts, size_t count,
                              graft_arena *scratch, graft_port *inputs, graft_error *err);

/* graft_extract, inside the caller's transaction. With `whole`, the result is to do all that the model did
 * for these outputs: it keeps effects that always run, and any more of the model's inputs that it needs. */
graft_status graft_cut_down(graft_graph *graph, const graft_extract_options *options, bool whole,
                            graft_shapes *shapes, graft_arena *scratch, graft_untyped *untyped,
                            graft_error *err);

#endif
