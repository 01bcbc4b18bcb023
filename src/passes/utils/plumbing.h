/* The small nodes that passes add, and their names. */
#ifndef GRAFT_PASSES_UTILS_PLUMBING_H
#define GRAFT_PASSES_UTILS_PLUMBING_H

#include "graph/edit.h"

/* Adds the dialect's node for a role, last in the region. `spec` has all but the op and attributes; if it has
 * no output types, there is one output for each input, of that type. */
graft_status graft_add_plumbing(graft_graph *graph, uint32_t region, graft_node_request request,
                                graft_node_spec spec, graft_arena *scratch, uint32_t *node, graft_error *err);

/* Turns a node into an identity of `input`. It keeps its name, its device, its control edges and the readers
 * of its first output; its other outputs must have none. */
graft_status graft_make_identity(graft_graph *graph, uint32_t node, graft_port input, graft_arena *scratch,
                                 graft_error *err);

/* Replaces each of `ports` by a new identity of it that waits for all of them, through the new node *join,
 * which the caller may give more to wait for. The identities are added after it, last in the region.
 * One identity of several tensors would not do: an optimiser may drop an input whose output goes unread, and
 * with it an effect or a dead branch. */
graft_status graft_add_barrier(graft_graph *graph, uint32_t region, graft_string name, graft_port *ports,
                               size_t count, uint32_t *counter, graft_arena *scratch, uint32_t *join,
                               graft_error *err);

/* For a node that was an output only because nothing used it. If something does now, later passes would not
 * know, so it becomes NAME/shared, and its name goes to *sink, a new sink over its first `count` outputs.
 * Otherwise *sink is 0. */
graft_status graft_keep_a_sink(graft_graph *graph, uint32_t id, uint32_t count, uint32_t *counter,
                               graft_arena *scratch, uint32_t *sink, graft_error *err);

/* A free name that starts with "scope/name". It lasts as long as the graph; `data` is NULL when out of
 * memory. */
graft_string graft_scoped_name(graft_graph *graph, uint32_t region, graft_string scope, graft_string name,
                               uint32_t *counter, graft_arena *scratch);

/* The name by which a runtime feeds and fetches it. `data` is NULL when out of memory. */
graft_string graft_tensor_name(const graft_graph *graph, graft_port port, graft_arena *storage);

#endif
