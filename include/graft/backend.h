/** Describing a back end: what it takes, how it grows segments, and the node that stands for one. See
 *  docs/backends.md. Callbacks may read the graph but not edit it, and must answer the same question in the
 *  same way. */
#ifndef GRAFT_BACKEND_H
#define GRAFT_BACKEND_H

#include "graft/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Nodes and ports are those of the graph as it was planned. Applying the plan moves the nodes into a
 *  function but keeps their ids. */
typedef struct graft_segment {
    const char *name; /**< Of its call and its function. Empty in callbacks. */
    const char *backend;
    graft_region_id region;
    const graft_node_id *nodes; /**< In topological order. */
    size_t node_count;
    /** Distinct tensors, ordered by their producer's stored place, then by output index. */
    const graft_port *inputs, *outputs;
    size_t input_count, output_count;
    const graft_node_id *copies; /**< Small constants that it shares with others, and so gets copies of. */
    size_t copy_count;
    graft_node_id call; /**< Zero until it has been applied. */
} graft_segment;

/** All that a segment runs, in topological order: its `copies`, and then its `nodes`. Once it has been
 *  applied, these are the nodes of its function. */
GRAFT_API graft_status graft_segment_nodes(const graft_graph *graph, const graft_segment *segment,
                                           graft_arena *storage, const graft_node_id **out_nodes,
                                           size_t *out_count, graft_error *err);

/** Every number in the attribute lies in the range, ends included. */
typedef struct graft_attr_range {
    const char *name;
    double min, max;
} graft_attr_range;

typedef enum graft_side { GRAFT_ALL_TENSORS = 0, GRAFT_ONE_INPUT, GRAFT_ONE_OUTPUT } graft_side;

/** Sizes lie in the range, ends included, whatever the model is fed. An input that is left out passes. */
typedef struct graft_size_range {
    int64_t min, max;
    graft_side side;
    uint32_t index; /**< Of the input or output. */
    bool one_axis;  /**< Otherwise the range is for each. */
    int32_t axis;   /**< Negative: from the end. */
} graft_size_range;

/** As a rule's `op`: every op that has no rule of its own. */
#define GRAFT_OTHER_OPS ""

/** An op, and the limits within which a back end takes it. What the model does not state fails a limit. */
typedef struct graft_op_rule {
    size_t struct_size;
    const char *op;
    const graft_type *types; /**< Allowed for each output, and each input that is not a constant. */
    size_t type_count;
    /** Allowed values, defaults applied. Those of one name are alternatives; one with no value allows the
     *  attribute to be absent. */
    const graft_attr *attrs;
    size_t attr_count;
    uint64_t ranks;                   /**< Bit r allows the first input to have rank r. 0: any. */
    int64_t min_version, max_version; /**< Of the op set. 0: no limit. */
    const char *device;               /**< A glob. */
    const uint32_t *constant_inputs;  /**< Slots that must be constant if they are given. */
    size_t constant_input_count;
    const graft_attr_range *attr_ranges; /**< More alternatives, beside those of `attrs`. */
    size_t attr_range_count;
    const graft_size_range *sizes; /**< All must hold. */
    size_t size_count;
} graft_op_rule;
#define GRAFT_OP_RULE_INIT                                                                                   \
    { sizeof(graft_op_rule) }

/** Grows segments under GRAFT_SELECTOR. It is offered only nodes that the back end supports, and one that
 *  would close a cycle stays out whatever it answers. Constants follow their readers unasked. A NULL callback
 *  agrees to everything. */
typedef struct graft_selector {
    size_t struct_size;
    void (*reset)(void *state); /**< Called before each offer of a seed. */
    bool (*select)(void *state, const graft_graph *graph, graft_node_id seed);
    bool (*select_input)(void *state, const graft_graph *graph, graft_node_id member, graft_node_id producer);
    bool (*select_output)(void *state, const graft_graph *graph, graft_node_id member, graft_node_id reader);
    /** Clears `keep` for the nodes that it does not want. If more then have to go, it is asked again. */
    void (*filter)(void *state, const graft_graph *graph, const graft_node_id *nodes, size_t count,
                   bool *keep);
    void *state;
} graft_selector;
#define GRAFT_SELECTOR_INIT                                                                                  \
    { sizeof(graft_selector) }

enum {
    GRAFT_ENGINE_NEEDS_PORTS = 1 << 0, /**< It must have an input and an output. */
    GRAFT_ENGINE_NEEDS_RANKS = 1 << 1, /**< Its list of input shapes is empty unless every rank is known. */
    GRAFT_ENGINE_PURE = 1 << 2,        /**< It holds no stateful node, whatever the back end takes. */
    /** Constant inputs move into the function before it is compiled, and leave the model. One of over 1 KiB
     *  that something else also reads stays an input, so that it is stored once. */
    GRAFT_ENGINE_TAKES_WEIGHTS = 1 << 3,
    GRAFT_ENGINE_TAKES_SHARED_WEIGHTS = 1 << 4, /**< It takes those too, as copies. */
    GRAFT_ENGINE_OUTSIDE_FUNCTIONS = 1 << 5     /**< It cannot stand in a function. */
};

/** A back end's own op, in place of the portable call. See docs/engines.md. */
typedef struct graft_engine {
    size_t struct_size;
    const char *op;
    /** The attribute that names the segment's function, which stays in the model as a fallback. NULL: the
     *  function is removed once it has been compiled, and its nodes' ids go stale. */
    const char *function_attr;
    /** The attributes that list the ports' types and shapes. NULL: the op has no such attribute. */
    const char *input_types_attr, *output_types_attr, *input_shapes_attr, *output_shapes_attr;
    const char *compiled_attr; /**< If this one is not empty on a node, its ports are fixed. May be NULL. */
    const graft_attr *attrs;   /**< The same on every node. */
    size_t attr_count;
    /** Gives more attributes, such as a compiled blob, which replace others of the same name and are copied
     *  at once. `call` still is the portable call. A failure undoes the whole edit. May be NULL. */
    graft_status (*make_attrs)(void *user, const graft_graph *graph, graft_node_id call,
                               graft_region_id function, graft_arena *storage, const graft_attr **out_attrs,
                               size_t *out_count, graft_error *err);
    void *user;
    /** The types that may enter or leave it. None: any. Planning keeps to this and the other limits. */
    const graft_type *port_types;
    size_t port_type_count;
    const char *excluded_devices; /**< A glob. NULL: it runs on any device. */
    const char *argument_prefix; /**< The function's arguments are named this and their index. May be NULL. */
    const char *is_compiled_attr; /**< A flag that says whether `compiled_attr` is filled. May be NULL. */
    uint64_t flags;
    /** The attributes that get the node's own name and its back end's. Each may be NULL. */
    const char *name_attr, *backend_attr;
} graft_engine;
#define GRAFT_ENGINE_INIT                                                                                    \
    { sizeof(graft_engine) }

/** Fills in an engine from the dialect's preset of this name. TensorFlow's "engine" is TRTEngineOp. ONNX has
 *  "EPContext", and "EPContext-files", whose blobs a save to a file puts beside the model. */
GRAFT_API graft_status graft_engine_preset(const graft_graph *graph, const char *name, graft_arena *storage,
                                           graft_engine *out_engine, graft_error *err);

/** Turns a call that graft made into an engine node, which keeps its id, name, edges and marker. `attrs`
 *  replace all others of the same name. A call outside the engine's limits is GRAFT_ERR_UNSUPPORTED. If
 *  the node states shapes, the whole graph's are inferred, and kept until an edit of another kind. */
GRAFT_API graft_status graft_call_to_engine(graft_graph *graph, graft_node_id call,
                                            const graft_engine *engine, const graft_attr *attrs,
                                            size_t attr_count, graft_error *err);

/** What one run of a node takes, as its shapes suggest. */
typedef struct graft_work {
    double operations; /**< A product and a sum are two. */
    double traffic;    /**< The bytes that it reads and writes. */
    double weights;    /**< The bytes of the constants that it reads. */
} graft_work;

/** A node's measured time on the host. Times of one name add up. */
typedef struct graft_node_time {
    const char *node; /**< As graft_node_label gives it. */
    double seconds;
} graft_node_time;

/** How fast a back end is. See docs/cost.md. */
typedef struct graft_cost {
    size_t struct_size;
    double speed;          /**< Operations a second. 0: the host's. */
    double bandwidth;      /**< Of its memory, in bytes a second. 0: the host's. */
    double link;           /**< Bytes a second to it and from it. 0: the host's bandwidth. */
    double launch;         /**< Seconds to start one segment. */
    double host_speed;     /**< 0: another back end's figure, or else 50e9. */
    double host_bandwidth; /**< Likewise, or else 10e9. */
    /** Replaces the estimate that follows from those figures. It is asked once about each node that takes
     * time on the host, supported or not. May be NULL. */
    double (*seconds)(void *user, const graft_graph *graph, graft_node_id node, const graft_work *work,
                      double estimate);
    void *user;
} graft_cost;
#define GRAFT_COST_INIT                                                                                      \
    { sizeof(graft_cost) }

typedef struct graft_backend {
    size_t struct_size;
    const char *name;   /**< NULL: "default". */
    const char *ops;    /**< Comma-separated. NULL: every op, or with `rules`, only theirs. */
    const char *except; /**< Ops to leave out, likewise. */
    /** Asked about each node that the lists and rules allow and that can be moved safely. It may set *reason,
     *  which is copied at once. */
    bool (*supports)(void *user, const graft_graph *graph, graft_node_id node, const char **reason);
    void *user;
    const graft_op_rule *rules; /**< A node whose op has rules must meet one of them. */
    size_t rule_count;
    bool stateful; /**< It takes the stateful ops that it supports, where a call can hold them safely. */
    /** Vetoes a tensor as a segment's input or output. The reader or producer then leaves the back end. */
    bool (*allows_input)(void *user, const graft_graph *graph, graft_port tensor, graft_node_id reader);
    bool (*allows_output)(void *user, const graft_graph *graph, graft_port tensor);
    /** Vetoes a finished segment, whose nodes then go to the next back end or the host. It is asked once
     *  about each set of nodes, and may set *reason. */
    bool (*accepts)(void *user, const graft_graph *graph, const graft_segment *segment, const char **reason);
    const graft_selector *selector;
    const graft_engine *engine; /**< NULL: portable calls. Borrowed by the plan. */
    /** It takes only nodes whose tensors all have static shapes. If it would lose one to a size that the
     *  model's inputs leave open, planning fails with GRAFT_ERR_UNSUPPORTED, and names those sizes. */
    bool static_shapes;
    uint64_t max_weight_bytes; /**< As in graft_partition_options, for its own segments. 0: no limit. */
    const char *rewrites;   /**< Its own rules for lowering, as docs/rewrite.md writes them. May be NULL. */
    const graft_cost *cost; /**< With it, only segments that save time are kept. May be NULL. */
    uint64_t max_activation_bytes; /**< As in graft_partition_options, for its own segments. 0: no limit. */
    /** Asked after each call of the callbacks above, of the selector's and of the cost's. If it fails, so
     *  does planning, at once and with its message. May be NULL. */
    graft_status (*check)(void *user, graft_error *err);
} graft_backend;
#define GRAFT_BACKEND_INIT                                                                                   \
    { sizeof(graft_backend) }

/** The type, shape and bytes, or external location, of a constant tensor, seen through identities and
 *  captures. Anything else, a variable or a fed constant included, is GRAFT_ERR_NOT_FOUND, and the message
 *  says what it is. It gives the tensor as it is stored; graft_port_weight gives dense bytes. */
GRAFT_API graft_status graft_port_constant(const graft_graph *graph, graft_port port, graft_arena *storage,
                                           graft_tensor *out_tensor, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
