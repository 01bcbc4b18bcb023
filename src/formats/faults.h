/* Faults for which a runtime refuses a model, but which do not keep graft from working on it. */
#ifndef GRAFT_FORMATS_FAULTS_H
#define GRAFT_FORMATS_FAULTS_H

#include "formats/format.h"

typedef struct graft_inspector {
    const graft_graph *graph;
    graft_arena *scratch;   /* For one node. */
    graft_nearest *nearest; /* By op symbol: the closest known op, once it has been sought. */
    bool *name_is_used;     /* By the node that looking the name up gives. */
} graft_inspector;

/* One that fails with GRAFT_ERR_INVALID has found a fault. Its message does not name the node. */
typedef struct graft_node_check {
    graft_fault_kind kind;
    graft_status (*run)(graft_inspector *inspector, uint32_t node, graft_error *err);
} graft_node_check;

/* Each list ends with zeros. */
extern const graft_node_check graft_tf_node_checks[], graft_onnx_node_checks[];

/* Adds the op or function that is closest to the node's op to the message. */
void graft_suggest_op(graft_inspector *inspector, uint32_t node, graft_error *err);

/* Fails unless the function or body `id` takes `inputs` values and gives `outputs`. */
graft_status graft_check_port_counts(const graft_graph *graph, uint32_t id, size_t inputs, size_t outputs,
                                     graft_error *err);

#endif
