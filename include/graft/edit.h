/** The graph model: changing it. Each call succeeds whole or changes nothing, and costs what it touches.
 *  Edits do not look for cycles; graft_graph_verify does. */
#ifndef GRAFT_EDIT_H
#define GRAFT_EDIT_H

#include "graft/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Groups edits so that they can be undone together. Transactions nest, and end in reverse order. */
typedef struct graft_transaction {
    uint64_t opaque[5];
} graft_transaction;

GRAFT_API graft_transaction graft_graph_begin(graft_graph *graph);
/** Keeps the edits if `status` is GRAFT_OK and otherwise undoes them, which cannot fail and makes the
 *  ids that they gave out meaningless. Inner transactions that are still open end with it. Returns `status`,
 *  or GRAFT_ERR_ARGUMENT if none is open at its depth. Each may be ended once, on its own graph. */
GRAFT_API graft_status graft_graph_end(graft_graph *graph, graft_transaction transaction,
                                       graft_status status);

/** Everything in it is copied. */
typedef struct graft_node_spec {
    size_t struct_size;
    graft_string op, name, device;
    const graft_port *inputs;
    size_t input_count;
    const graft_node_id *controls; /**< Repeats are dropped. */
    size_t control_count;
    const graft_attr *attrs;
    size_t attr_count;
    /** Used where the dialect does not know the op's outputs. Reading a later output then adds it. */
    size_t output_count;
    const graft_type *output_types; /**< May be NULL. */
} graft_node_spec;
#define GRAFT_NODE_SPEC_INIT                                                                                 \
    { sizeof(graft_node_spec) }

/** Adds a node at the end of the stored order. `out_node` may be NULL. */
GRAFT_API graft_status graft_node_add(graft_graph *graph, graft_region_id region, const graft_node_spec *spec,
                                      graft_node_id *out_node, graft_error *err);
/** Adds a constant in the dialect's own form, such as an ONNX initializer or a Const. `name` finds its port,
 *  and `value` is copied. */
GRAFT_API graft_status graft_constant_add(graft_graph *graph, graft_region_id region, graft_string name,
                                          const graft_tensor *value, graft_port *out_port, graft_error *err);
/** Gives a node another op, device, inputs, control inputs and attributes, and drops its bodies. It keeps
 *  its id, place, readers and port names, and its name unless `spec` has one. */
GRAFT_API graft_status graft_node_replace(graft_graph *graph, graft_node_id node, const graft_node_spec *spec,
                                          graft_error *err);
/** Removes nodes and their bodies. Fails if a node that stays reads or waits for one of them. */
GRAFT_API graft_status graft_nodes_remove(graft_graph *graph, const graft_node_id *nodes, size_t count,
                                          graft_error *err);

GRAFT_API graft_status graft_node_rename(graft_graph *graph, graft_node_id node, graft_string name,
                                         graft_error *err);
GRAFT_API graft_status graft_node_set_op(graft_graph *graph, graft_node_id node, graft_string op,
                                         graft_error *err);
GRAFT_API graft_status graft_node_set_device(graft_graph *graph, graft_node_id node, graft_string device,
                                             graft_error *err);
GRAFT_API graft_status graft_node_set_attr(graft_graph *graph, graft_node_id node, const graft_attr *attr,
                                           graft_error *err);
GRAFT_API graft_status graft_node_remove_attr(graft_graph *graph, graft_node_id node, graft_string name,
                                              graft_error *err);

/** Reconnects one data input. */
GRAFT_API graft_status graft_node_set_input(graft_graph *graph, graft_node_id node, size_t slot,
                                            graft_port source, graft_error *err);
/** Replaces all data inputs, whose number may change. Captured values stay last. */
GRAFT_API graft_status graft_node_set_inputs(graft_graph *graph, graft_node_id node, const graft_port *inputs,
                                             size_t count, graft_error *err);
/** Makes `node` wait for `source`, unless it already does. */
GRAFT_API graft_status graft_node_add_control(graft_graph *graph, graft_node_id node, graft_node_id source,
                                              graft_error *err);
GRAFT_API graft_status graft_node_remove_control(graft_graph *graph, graft_node_id node, graft_node_id source,
                                                 graft_error *err);

/** Makes every reader of `port` read `replacement`, except the node that produces `replacement`. */
GRAFT_API graft_status graft_port_replace_uses(graft_graph *graph, graft_port port, graft_port replacement,
                                               graft_error *err);
/** The same for each output that is read, by index, and for the control edges that leave `node`. */
GRAFT_API graft_status graft_node_replace_uses(graft_graph *graph, graft_node_id node,
                                               graft_node_id replacement, graft_error *err);

/** Names are unique among a region's ports. The empty name removes it. */
GRAFT_API graft_status graft_port_rename(graft_graph *graph, graft_port port, graft_string name,
                                         graft_error *err);
GRAFT_API graft_status graft_port_set_type(graft_graph *graph, graft_port port, graft_type type,
                                           graft_error *err);

GRAFT_API graft_status graft_function_add(graft_graph *graph, graft_string name, graft_region_id *out_region,
                                          graft_error *err);
/** Does not look for callers. */
GRAFT_API graft_status graft_function_remove(graft_graph *graph, graft_region_id function, graft_error *err);
/** Nests an empty body in `owner`, under the attribute `name`. */
GRAFT_API graft_status graft_body_add(graft_graph *graph, graft_node_id owner, graft_string name,
                                      graft_region_id *out_region, graft_error *err);
/** Gives the port by which `body` reads `outer`, a port of any region around it. */
GRAFT_API graft_status graft_body_capture(graft_graph *graph, graft_region_id body, graft_port outer,
                                          graft_port *out_port, graft_error *err);
/** `out_port` may be NULL. */
GRAFT_API graft_status graft_region_add_argument(graft_graph *graph, graft_region_id region,
                                                 graft_string name, graft_type type, graft_port *out_port,
                                                 graft_error *err);
GRAFT_API graft_status graft_region_add_result(graft_graph *graph, graft_region_id region, graft_port port,
                                               graft_error *err);

/** Stores the region's nodes in the order that graft_region_order gives. */
GRAFT_API graft_status graft_region_sort(graft_graph *graph, graft_region_id region,
                                         const graft_dependency *extra, size_t extra_count, graft_error *err);

/** One way in which callers run the main region. Passes keep each declared input feedable and each
 *  declared output fetchable, under its name. With no outputs declared, here or by the model, they keep
 *  every node that nothing reads. */
typedef struct graft_signature {
    size_t struct_size;
    const graft_string *inputs;
    size_t input_count;
    const graft_string *outputs; /**< Tensors, or nodes that are run for their effect. */
    size_t output_count;
    /** The outputs are not one set that is fetched together, but names that must each stay valid. They
     *  do not count as "outputs declared". */
    bool separate;
} graft_signature;
#define GRAFT_SIGNATURE_INIT                                                                                 \
    { sizeof(graft_signature) }

/** Adds a signature. A name that the main region lacks is an error that suggests the nearest. */
GRAFT_API graft_status graft_graph_declare(graft_graph *graph, const graft_signature *signature,
                                           graft_error *err);
/** Sets aside the signatures declared so far, by the caller or by the model file: their names stay valid,
 *  as if they were `separate`. */
GRAFT_API graft_status graft_graph_undeclare(graft_graph *graph, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
