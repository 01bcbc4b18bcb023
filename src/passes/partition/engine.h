/* Engine nodes: the attributes that follow from their ports. */
#ifndef GRAFT_PASSES_PARTITION_ENGINE_H
#define GRAFT_PASSES_PARTITION_ENGINE_H

#include "base/keys.h"
#include "graft/partition.h"
#include "graft/shapes.h"

/* What the caller knows of an engine node, beyond the graph. */
typedef struct graft_engine_facts {
    graft_shapes *shapes; /* As graft_infer_for_engine left it. */
    /* The ports that the call's inputs and outputs were then. NULL: the ones that it has now. */
    const graft_port *inputs, *outputs;
    const char *backend;       /* NULL: the one that the call's marker names. */
    const graft_tuples *stays; /* The ids of nodes that stay even if nothing reads them. May be NULL. */
    bool *dropped_calls;       /* Is set if a function that ran others has been removed. */
} graft_engine_facts;

/* Brings the analysis up to date if this engine states shapes or may ask for them, and otherwise costs
 * nothing. */
graft_status graft_infer_for_engine(graft_shapes *shapes, const graft_engine *engine, graft_error *err);
/* graft_call_to_engine, for a caller that converts many calls with one analysis. */
graft_status graft_make_engine(graft_graph *graph, graft_node_id call, const graft_engine *engine,
                               graft_engine_facts facts, const graft_attr *attrs, size_t attr_count,
                               graft_error *err);
/* Removes the functions that only engines' dropped functions ran, with the weights that they hold. */
graft_status graft_erase_compiled_callees(graft_graph *graph, graft_error *err);
/* Sets the attributes in which an engine node lists its ports, and names its function's arguments. Where
 * shapes are NULL, it takes those that the model states. */
graft_status graft_list_engine_ports(graft_graph *graph, graft_node_id node, graft_region_id function,
                                     const graft_engine *engine, const graft_shape *input_shapes,
                                     const graft_shape *output_shapes, graft_arena *scratch,
                                     graft_error *err);
graft_status graft_engine_is_compiled(const graft_graph *graph, graft_node_id node,
                                      const graft_engine *engine, graft_arena *scratch, bool *compiled,
                                      graft_error *err);

#endif
