/** The graph model: reading it. graft/edit.h changes it.
 *
 *  A graph is a set of regions: the main one, functions, and bodies nested in nodes. A region holds nodes
 *  in a stored order, and edges never leave it. Three nodes, which walks skip, form its rim: the ports of
 *  `arguments` are its inputs, the inputs of `results` are its outputs, and the ports of `captures` are the
 *  outer values that a body reads, which are also the last inputs of its owner.
 *
 *  Given a stale or zero id, a getter returns zero or the empty string. Strings are borrowed until the
 *  graph is destroyed.
 */
#ifndef GRAFT_GRAPH_H
#define GRAFT_GRAPH_H

#include "graft/attr.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Any number of threads may read a graph, or exactly one may edit it. */
typedef struct graft_graph graft_graph;
typedef struct graft_dialect graft_dialect;

/** Zero means "none". An id survives other edits, and is not used again unless the edit that made it is
 *  undone. It belongs to one graph: another refuses it, or takes it for its own node of that number. */
typedef struct graft_node_id {
    uint32_t raw;
} graft_node_id;

typedef struct graft_region_id {
    uint32_t raw;
} graft_region_id;

/** One output of a node. With a zero node, it is an input that is left empty. */
typedef struct graft_port {
    graft_node_id node;
    uint32_t index;
} graft_port;

typedef struct graft_graph_options {
    size_t struct_size;
    const graft_allocator *allocator;
    const graft_dialect *dialect; /**< NULL: every op is pure and has the outputs that are used. */
    void *dialect_state;          /**< Borrowed; passed to the dialect's callbacks. */
} graft_graph_options;
#define GRAFT_GRAPH_OPTIONS_INIT                                                                             \
    { sizeof(graft_graph_options) }

/** Makes an empty graph. `options` may be NULL. graft/model.h makes graphs of the file formats. */
GRAFT_API graft_status graft_graph_create(const graft_graph_options *options, graft_graph **out_graph,
                                          graft_error *err);
/** Accepts NULL. */
GRAFT_API void graft_graph_destroy(graft_graph *graph);

/** Checks every invariant: edges, ports, names, nesting, and no cycles other than loops. */
GRAFT_API graft_status graft_graph_verify(const graft_graph *graph, graft_error *err);

typedef struct graft_graph_counts {
    size_t nodes, data_edges, control_edges, functions;
    size_t function_nodes; /**< How many of the nodes are in functions. */
} graft_graph_counts;

/** Over all regions. Takes time in proportion to the graph. */
GRAFT_API graft_graph_counts graft_graph_count(const graft_graph *graph);

/** The ops that the dialect knows, by index from 0; empty past the last. */
GRAFT_API graft_string graft_graph_known_op(const graft_graph *graph, size_t index);
/** Whether a node has had this op, or the dialect knows it. If not, and `nearest` is given, finds the
 *  closest op that is. */
GRAFT_API bool graft_graph_knows_op(const graft_graph *graph, graft_string op, graft_string *nearest);
/** For an op that a user has typed. GRAFT_ERR_NOT_FOUND, with the nearest op in the message, unless the graph
 *  knows the op or has a function of that name. */
GRAFT_API graft_status graft_graph_check_op_name(const graft_graph *graph, graft_string op, graft_error *err);

/* ---- Regions ---- */

typedef enum graft_region_kind {
    GRAFT_REGION_NONE = 0,
    GRAFT_REGION_MAIN,
    GRAFT_REGION_FUNCTION,
    GRAFT_REGION_BODY
} graft_region_kind;

static inline graft_region_id graft_main_region(void) {
    graft_region_id region = {1};
    return region;
}

/** Walks all regions, starting from graft_main_region(). Zero at the end. */
GRAFT_API graft_region_id graft_region_next(const graft_graph *graph, graft_region_id region);
GRAFT_API graft_region_id graft_find_function(const graft_graph *graph, graft_string name);
GRAFT_API graft_region_kind graft_region_kind_of(const graft_graph *graph, graft_region_id region);
/** A function's name, or the attribute under which a body's owner holds it. */
GRAFT_API graft_string graft_region_name(const graft_graph *graph, graft_region_id region);
GRAFT_API graft_node_id graft_region_owner(const graft_graph *graph, graft_region_id body);
GRAFT_API graft_node_id graft_region_arguments(const graft_graph *graph, graft_region_id region);
/** Its control inputs are the nodes that must run whenever the region does. */
GRAFT_API graft_node_id graft_region_results(const graft_graph *graph, graft_region_id region);
/** Zero if the body reads nothing from outside. */
GRAFT_API graft_node_id graft_region_captures(const graft_graph *graph, graft_region_id body);

/** Walks a region's nodes in stored order. Zero at the end. The node just returned may be removed
 *  during a walk, and nodes added during it are reached last. */
GRAFT_API graft_node_id graft_first_node(const graft_graph *graph, graft_region_id region);
GRAFT_API graft_node_id graft_next_node(const graft_graph *graph, graft_node_id node);

GRAFT_API graft_node_id graft_find_node(const graft_graph *graph, graft_region_id region, graft_string name);
/** Finds a tensor by a port's own name, by "node:index", or by "node" for its output 0. The error
 *  suggests the nearest name. */
GRAFT_API graft_status graft_find_port(const graft_graph *graph, graft_region_id region, graft_string name,
                                       graft_port *out_port, graft_error *err);

/* ---- Nodes ---- */

GRAFT_API bool graft_node_exists(const graft_graph *graph, graft_node_id node);
/** Every node's id is below this, which suits a table by id. Undoing edits takes it back to what it was. */
GRAFT_API uint32_t graft_node_id_limit(const graft_graph *graph);
GRAFT_API graft_string graft_node_name(const graft_graph *graph, graft_node_id node);
/** For reports: the node's name, or if it has none, the name of its first named output, or its op. */
GRAFT_API graft_string graft_node_label(const graft_graph *graph, graft_node_id node);
GRAFT_API graft_string graft_node_op(const graft_graph *graph, graft_node_id node);
GRAFT_API graft_string graft_node_device(const graft_graph *graph, graft_node_id node);
GRAFT_API graft_region_id graft_node_region(const graft_graph *graph, graft_node_id node);
/** The GRAFT_TRAIT_ bits of graft/dialect.h. */
GRAFT_API uint32_t graft_node_traits(const graft_graph *graph, graft_node_id node);

/** The op set in which a node's op is defined. Without op sets, the domain is empty and the version 0. */
typedef struct graft_opset {
    graft_string domain; /**< Empty for ONNX's own. */
    graft_string op;     /**< Without the domain. */
    int64_t version;     /**< What the node's function imports, or else the model. */
} graft_opset;

GRAFT_API graft_opset graft_node_opset(const graft_graph *graph, graft_node_id node);

/** Data inputs, captured values included. */
GRAFT_API size_t graft_node_input_count(const graft_graph *graph, graft_node_id node);
GRAFT_API graft_port graft_node_input(const graft_graph *graph, graft_node_id node, size_t slot);
/** How many of the last inputs are values that the node's bodies capture. */
GRAFT_API size_t graft_node_capture_count(const graft_graph *graph, graft_node_id node);

GRAFT_API size_t graft_node_control_count(const graft_graph *graph, graft_node_id node);
/** The node that this one waits for. The index matters only when that is `arguments`. */
GRAFT_API graft_port graft_node_control(const graft_graph *graph, graft_node_id node, size_t slot);

GRAFT_API size_t graft_node_output_count(const graft_graph *graph, graft_node_id node);

GRAFT_API size_t graft_node_body_count(const graft_graph *graph, graft_node_id node);
GRAFT_API graft_region_id graft_node_body(const graft_graph *graph, graft_node_id node, size_t index);

/** Decodes an attribute into `storage`; an absent one takes the op's default. Without either, the
 *  status is GRAFT_ERR_NOT_FOUND. */
GRAFT_API graft_status graft_node_attr(const graft_graph *graph, graft_node_id node, graft_string name,
                                       graft_arena *storage, graft_attr *out_attr, graft_error *err);
/** The attributes that the node itself has, sorted by name. */
GRAFT_API graft_status graft_node_attrs(const graft_graph *graph, graft_node_id node, graft_arena *storage,
                                        const graft_attr **out_attrs, size_t *out_count, graft_error *err);
struct graft_shapes;
/** Those, and the defaults that its op has in its op set, sorted by name. With `shapes`, which may be NULL,
 *  the defaults that have an item for each axis are included, such as a convolution's strides. */
GRAFT_API graft_status graft_node_full_attrs(const graft_graph *graph, graft_node_id node,
                                             struct graft_shapes *shapes, graft_arena *storage,
                                             const graft_attr **out_attrs, size_t *out_count,
                                             graft_error *err);

/* ---- Ports ---- */

static inline graft_port graft_output_of(graft_node_id node, uint32_t index) {
    graft_port port = {node, index};
    return port;
}

static inline bool graft_port_equal(graft_port a, graft_port b) {
    return a.node.raw == b.node.raw && a.index == b.index;
}

GRAFT_API graft_type graft_port_type(const graft_graph *graph, graft_port port);
/** The shape that the model states; its rank is -1 if it states none. */
GRAFT_API graft_status graft_port_shape(const graft_graph *graph, graft_port port, graft_arena *storage,
                                        graft_shape *out_shape, graft_error *err);
/** The port's own name, which arguments and ONNX values have. */
GRAFT_API graft_string graft_port_name(const graft_graph *graph, graft_port port);
/** The name that finds the port: its own, else "node" for output 0 and "node:index" for the others.
 *  `data` is NULL when out of memory. */
GRAFT_API graft_string graft_port_label(const graft_graph *graph, graft_port port, graft_arena *storage);

/** One edge, seen from its source. A node that reads a port twice is two readers. */
typedef struct graft_reader {
    graft_node_id node; /**< Zero at the end. */
    uint32_t slot;      /**< Among the node's data inputs, or among its control inputs. */
    uint32_t next;      /**< Private. */
} graft_reader;

/** The edge just returned may be reconnected during a walk; any other edit ends the walk. */
GRAFT_API graft_reader graft_first_reader(const graft_graph *graph, graft_port port);
/** Starts a walk over the control edges that leave `node`. */
GRAFT_API graft_reader graft_first_waiter(const graft_graph *graph, graft_node_id node);
GRAFT_API graft_reader graft_next_reader(const graft_graph *graph, graft_reader reader);

/* ---- Order ---- */

typedef struct graft_dependency {
    graft_node_id before, after;
} graft_dependency;

typedef enum graft_order_kind {
    /** Topological: producers first. It is the stored order, with each node pulled ahead of its first
     *  reader where it has to be, so a sorted region keeps its order. */
    GRAFT_REVERSE_POST_ORDER = 0,
    GRAFT_POST_ORDER /**< The reverse of that: readers first. */
} graft_order_kind;

/** Orders a region's nodes by data edges, control edges and `extra`, in linear time. A loop's back edge
 *  is ignored; any other cycle is GRAFT_ERR_CYCLE, and the message lists its nodes. */
GRAFT_API graft_status graft_region_order(const graft_graph *graph, graft_region_id region,
                                          graft_order_kind kind, const graft_dependency *extra,
                                          size_t extra_count, graft_arena *storage,
                                          const graft_node_id **out_nodes, size_t *out_count,
                                          graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
