/* Edits for passes and loaders, below the public ones: they check no ids and open no transaction, so a
 * pass calls them inside its own. Those that return bool fail only when out of memory. */
#ifndef GRAFT_GRAPH_EDIT_H
#define GRAFT_GRAPH_EDIT_H

#include "graph/journal.h"

/* A source as graft_write_edge takes it. */
typedef struct graft_source {
    uint32_t from, port;
} graft_source;

static inline graft_source graft_control_source(uint32_t node) {
    return (graft_source){node, GRAFT_CONTROL_BIT};
}

/* For waiting until a tensor is there. Only on the rim does a control edge name the port. */
static inline graft_source graft_control_after(const graft_graph *graph, graft_port port) {
    return (graft_source){port.node.raw,
                          GRAFT_CONTROL_BIT |
                              (graft_is_rim(graft_node_at(graph, port.node.raw)) ? port.index : 0)};
}

/* The room that a node's run of edges or ports needs in a new place to hold `wanted`, or 0 if it fits where
 * it is. A run that grows again is rounded up, so that growing one at a time stays linear. */
static inline size_t graft_run_room(uint32_t count, bool has_spare, size_t wanted) {
    size_t rounded = 1;
    while (rounded < count)
        rounded *= 2;
    if (wanted <= (has_spare && count ? rounded : count))
        return 0;
    while (rounded < wanted)
        rounded *= 2;
    return count ? rounded : wanted;
}

/* ---- edges.c ---- */

/* Checks that a node of `region` may read `source`, and adds the port if its node's outputs are open. */
graft_status graft_admit_source(graft_graph *graph, uint32_t region, graft_port source, graft_error *err);
/* Sets the number of data and control inputs. Inputs that remain keep their sources; new ones are empty. */
bool graft_resize_inputs(graft_graph *graph, uint32_t node, uint32_t input_count, uint32_t control_count);
bool graft_connect(graft_graph *graph, uint32_t node, uint32_t slot, graft_port source);
/* Admits and connects the first `count` inputs, which the node already has. */
graft_status graft_connect_inputs(graft_graph *graph, uint32_t node, const graft_port *inputs, size_t count,
                                  graft_error *err);
bool graft_move_readers(graft_graph *graph, graft_port port, graft_port replacement);
/* Appends a data input, or with GRAFT_CONTROL_BIT a control input, even if it is a repeat. */
bool graft_append_input(graft_graph *graph, uint32_t node, graft_source source);
/* Appends a control input unless the node has it, or is that source itself. */
bool graft_wait_for(graft_graph *graph, uint32_t node, graft_source source);
/* Closes up the node's control inputs, dropping emptied ones and all but the first of repeats. */
bool graft_tidy_controls(graft_graph *graph, uint32_t node);
/* The same for each node of a list that may have repeats. */
bool graft_tidy_all(graft_graph *graph, const graft_u32_vec *untidy, graft_arena *scratch);

/* ---- nodes.c ---- */

/* A node with no inputs or outputs, at `position` or, if that is 0, last. 0 when out of memory. */
uint32_t graft_new_node(graft_graph *graph, uint32_t region, uint32_t position, graft_node fields);
/* graft_node_add, into a vacant `position` unless that is 0, with `traits` added for good. */
graft_status graft_add_node(graft_graph *graph, uint32_t region, uint32_t position,
                            const graft_node_spec *spec, uint32_t traits, uint32_t *node, graft_error *err);
/* Sets the op, attributes and output of a constant that will stand in `region`. They may point into `value`.
 */
graft_status graft_constant_spec(const graft_graph *graph, uint32_t region, const graft_tensor *value,
                                 graft_arena *scratch, graft_node_spec *spec, graft_error *err);
/* A copy under `name`, which must outlive the graph, with the same outputs but no inputs, port names or
 * bodies, placed as graft_new_node does. 0 when out of memory. */
uint32_t graft_copy_node(graft_graph *graph, uint32_t original, uint32_t region, uint32_t position,
                         graft_string name);
/* Disconnects the node's inputs and removes it with its bodies. The caller sees to its readers. */
bool graft_erase_node(graft_graph *graph, uint32_t node);
/* Asks the dialect again for the node's traits and outputs. */
graft_status graft_describe_node(graft_graph *graph, uint32_t node, graft_error *err);
bool graft_set_extra(graft_graph *graph, uint32_t node, graft_node_extra extra);
/* Ports that are cut off must have no readers. */
bool graft_resize_ports(graft_graph *graph, uint32_t node, uint32_t count);
/* Gives a port the type, name and description of another. */
bool graft_inherit_port(graft_graph *graph, graft_port port, graft_port model);

/* ---- attrs.c ---- */

/* Sets several attributes at the cost of one; those without a value are removed. They are not checked. */
graft_status graft_put_attrs(graft_graph *graph, graft_node_id id, const graft_attr *given, size_t count,
                             graft_error *err);

/* ---- names.c ---- */

/* Fails unless a new node of the region may take this name. */
graft_status graft_check_node_name(const graft_graph *graph, uint32_t region, graft_string name,
                                   graft_error *err);
bool graft_index_node(graft_graph *graph, uint32_t node);
bool graft_index_function(graft_graph *graph, uint32_t function);
/* Names a port and gives it the file's description of its value. Both must outlive the graph. Readers are
 * not marked as edited. */
bool graft_label_port(graft_graph *graph, graft_port port, graft_string name, graft_string source);

/* ---- regions.c ---- */

/* An empty region, live or not as `fields.state` says. Its name must outlive the graph. 0 when out of
 * memory. */
uint32_t graft_new_region(graft_graph *graph, graft_region fields);
/* Adds a body to its owner. The name must outlive the graph. 0 when out of memory. */
uint32_t graft_new_body(graft_graph *graph, uint32_t owner, graft_string name);
bool graft_erase_region(graft_graph *graph, uint32_t region);
/* graft_body_capture. */
bool graft_capture(graft_graph *graph, uint32_t body, graft_port outer, graft_port *inner);
/* What a port stands for: a captured value is followed outwards to where it is made. */
graft_port graft_follow_captures(const graft_graph *graph, graft_port port);
/* A stored order with the region's rim and room for `count` nodes, for graft_write_order. */
bool graft_new_order(graft_graph *graph, uint32_t region, size_t count, graft_u32_vec *order);

#endif
