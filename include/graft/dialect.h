/** A dialect holds all that graft knows of a format's ops. A host runtime that describes its own graph
 *  writes one; every callback may be NULL. One that fails must do so through graft_fail, which stops the call
 *  that asked it. Only `constant` may say GRAFT_ERR_UNSUPPORTED or GRAFT_ERR_NOT_FOUND for "unknown". */
#ifndef GRAFT_DIALECT_H
#define GRAFT_DIALECT_H

#include "graft/edit.h"

#ifdef __cplusplus
extern "C" {
#endif

/** What a pass must know about a node. A node with no traits is a pure function of its inputs. */
enum {
    GRAFT_TRAIT_CONSTANT = 1 << 0,  /**< Holds a fixed value, and has no data inputs. */
    GRAFT_TRAIT_IDENTITY = 1 << 1,  /**< Hands each input on unchanged. */
    GRAFT_TRAIT_NO_OP = 1 << 2,     /**< Only joins control edges. */
    GRAFT_TRAIT_INPUT = 1 << 3,     /**< Callers feed it. */
    GRAFT_TRAIT_STATEFUL = 1 << 4,  /**< Reads or changes state, or has another effect. */
    GRAFT_TRAIT_BLOCKING = 1 << 5,  /**< May wait for another node that no edge leads to, as a queue does. */
    GRAFT_TRAIT_RANDOM = 1 << 6,    /**< May be moved, but never copied, merged or taken as a constant. */
    GRAFT_TRAIT_UNKNOWN = 1 << 7,   /**< The dialect does not know the op, so it could do anything. */
    GRAFT_TRAIT_IMMOVABLE = 1 << 8, /**< Would not work inside a function. */
    GRAFT_TRAIT_MARKED = 1 << 9,    /**< A call or a stub that graft made. */
    GRAFT_TRAIT_CALL = 1 << 10,     /**< Runs functions, named by its op or by its attributes. */
    GRAFT_TRAIT_COMMUTATIVE = 1 << 11,
    /** Inputs: data, predicate. Of its outputs, only the one that the predicate picks is live. */
    GRAFT_TRAIT_SWITCH = 1 << 12,
    GRAFT_TRAIT_MERGE = 1 << 13,          /**< Runs once any one data input is live. */
    GRAFT_TRAIT_ENTER = 1 << 14,          /**< Takes a value into a loop's frame. */
    GRAFT_TRAIT_INVARIANT = 1 << 15,      /**< With ENTER: every iteration sees the value. */
    GRAFT_TRAIT_EXIT = 1 << 16,           /**< Takes a value out of its frame. */
    GRAFT_TRAIT_NEXT_ITERATION = 1 << 17, /**< Its edge to a MERGE node is a loop's back edge. */
    GRAFT_TRAIT_LOOP_CONDITION = 1 << 18,
    GRAFT_TRAIT_OWN_LIVENESS = 1 << 19, /**< Whether it is live does not follow from its inputs. */
    /** Stands for something that the format does not count as a node, such as an ONNX initializer or a
     *  region's rim. It is neither counted nor reported, and never moves. */
    GRAFT_TRAIT_IMPLICIT = 1 << 20,
    GRAFT_TRAIT_HELD = 1 << 21,         /**< The model file refers to this very node, so it stays as it is. */
    GRAFT_TRAIT_ABSENT = 1 << 22,       /**< Stands for a producer that an incomplete model lacks. */
    GRAFT_TRAIT_OPEN_OUTPUTS = 1 << 23, /**< Its outputs are not known: it has those that are used. */
    GRAFT_TRAIT_HAS_BODY = 1 << 24,     /**< Set by graft. */
    GRAFT_TRAIT_QUANTIZE = 1 << 25,     /**< Ends a quantized unit: it stays with the op that it reads. */
    GRAFT_TRAIT_DEQUANTIZE = 1 << 26,   /**< Starts one: it stays with the op that reads it. */
    /** It has a purpose beyond its value, such as stopping gradients, so no other node can stand for it. With
     *  IMMOVABLE, as for a gradient of its own, it is not merged or moved out of its function either. */
    GRAFT_TRAIT_FENCE = 1 << 27,
    GRAFT_TRAIT_DIALECT = 1 << 28 /**< This bit and those above it are the dialect's own. */
};

enum {
    /** Callers feed and fetch by node name. Names are required and unique, and a fetched node that moves
     *  leaves a stub. Without this, they use port names, which calls take over. */
    GRAFT_DIALECT_NAMES_NODES = 1 << 0,
    /** The runtime runs only what the fetched outputs need, so a call must not widen that. */
    GRAFT_DIALECT_ON_DEMAND = 1 << 1,
    /** Stateful nodes run in stored order, which then counts as edges. */
    GRAFT_DIALECT_EFFECTS_IN_ORDER = 1 << 2,
    /** A call needs the type of each of its ports. */
    GRAFT_DIALECT_TYPED_CALLS = 1 << 3,
    /** The runtime inlines calls after dropping each control edge that runs beside a data edge. */
    GRAFT_DIALECT_DROPS_PARALLEL_CONTROL = 1 << 4,
    /** No data input may be left empty. */
    GRAFT_DIALECT_NO_EMPTY_INPUTS = 1 << 5
};

/** A dialect's answer about one node. It starts as all zeros. */
typedef struct graft_node_facts {
    uint32_t traits;
    bool knows_output_count;        /**< If false, the node keeps the outputs it has. */
    size_t output_count;            /**< Or how many types are given. */
    const graft_type *output_types; /**< May be NULL. An unknown type leaves the port's type as it is. */
} graft_node_facts;

typedef enum graft_role {
    GRAFT_ROLE_CALL = 1, /**< Runs `function`. */
    GRAFT_ROLE_STUB,     /**< Hands on its inputs under a name that callers use. It may have none. */
    GRAFT_ROLE_RELAY,    /**< Only passes a control edge on. */
    GRAFT_ROLE_FORWARD,  /**< As a stub, but an ordinary node with no marker. */
    GRAFT_ROLE_INPUT,    /**< Callers feed its one output. Only with GRAFT_DIALECT_NAMES_NODES. */
    GRAFT_ROLE_CONSTANT  /**< Holds `value`. Only folding, and rules that make constants, ask for one. */
} graft_role;

typedef struct graft_node_request {
    graft_role role;
    graft_string backend; /**< For the marker, which calls, stubs and relays all carry. */
    graft_region_id function;
    bool stateful;     /**< The function holds a stateful node. */
    graft_shape shape; /**< Of an input. */
    const graft_tensor *value;
    graft_region_id region; /**< Where a constant will stand. */
} graft_node_request;

struct graft_dialect {
    size_t struct_size;
    const char *name;
    uint32_t flags;

    /** Called when a node has been added, or its op or attributes have changed. */
    graft_status (*describe)(void *state, const graft_graph *graph, graft_node_id node, graft_arena *scratch,
                             graft_node_facts *facts, graft_error *err);
    /** Sets the op and attributes of a node that graft needs; the rest of `spec` is filled in. */
    graft_status (*make_node)(void *state, const graft_graph *graph, const graft_node_request *request,
                              graft_arena *scratch, graft_node_spec *spec, graft_error *err);
    /** Leaves `attr` alone if the op has no such default. */
    graft_status (*default_attr)(void *state, const graft_graph *graph, graft_string op, graft_string name,
                                 graft_arena *storage, graft_attr *attr, graft_error *err);
    /** The value of a CONSTANT node. */
    graft_status (*constant)(void *state, const graft_graph *graph, graft_node_id node, graft_arena *storage,
                             graft_tensor *tensor, graft_error *err);
    /** Leaves `shape` alone if the model does not state it. */
    graft_status (*shape)(void *state, const graft_graph *graph, graft_port port, graft_arena *storage,
                          graft_shape *shape, graft_error *err);
    /** The name that the ENTER nodes of one loop share. */
    graft_status (*loop_name)(void *state, const graft_graph *graph, graft_node_id enter,
                              graft_arena *storage, graft_string *name, graft_error *err);
    /** The known ops by index from 0; empty past the last. */
    graft_string (*known_op)(void *state, size_t index);
    /** Fails if the format does not allow this name for a node. */
    graft_status (*check_name)(void *state, graft_string name, graft_error *err);
    /** Text that a pass takes as data, such as a rule set; empty if the dialect has none of that name. */
    graft_string (*preset)(void *state, graft_string name);
    /** The version of the op set in which the node's op is defined; 0 if the format has none. */
    int64_t (*op_version)(void *state, const graft_graph *graph, graft_node_id node);
    /** Whether the node does nothing but run `function` once on its inputs, so that the function's nodes can
     *  take its place. NULL: only if its op is the function's name. */
    bool (*may_inline)(void *state, const graft_graph *graph, graft_node_id call, graft_region_id function);
    /** The runtime ignores attributes whose names start with this. NULL: "graft_". */
    const char *private_prefix;
    /** Fails, saying what, if the node lacks an attribute or an input that its op requires. */
    graft_status (*check_node)(void *state, const graft_graph *graph, graft_node_id node,
                               graft_arena *scratch, graft_error *err);
    /** The attribute, a list of strings, that places a node with others, and what precedes a node's name in
     * each string. A node that has it must have one of the dialect's own traits. NULL: the format has none.
     */
    const char *colocation_attr, *colocation_prefix;
    /** The attribute that is true on a call whose function is compiled, and so must keep its ops. */
    const char *compiled_attr;
    /** The rule sets and layout tables of `preset`, as a message lists them. */
    const char *preset_names;
    /** The layout table that `fix-metadata` and `check-metadata` use unless told. */
    const char *metadata_preset;
    /** The attribute that gives a node a gradient of its own, and with it the traits FENCE and IMMOVABLE. */
    const char *gradient_attr;
    /** The shapes of a node's outputs in terms of its inputs and attributes, such as "[in0[0], units]". See
     *  docs/shapes.md. Leaves `formula` empty for an op that it does not know. */
    graft_status (*shape_formula)(void *state, const graft_graph *graph, graft_node_id node,
                                  graft_arena *storage, graft_string *formula, graft_error *err);
    /** The op that users mean by another spelling, which may be written into `room`; otherwise `spelling`. */
    graft_string (*respell_op)(void *state, graft_string spelling, char *room, size_t room_size);
    /** The numbers that an absent attribute stands for where it has no fixed default, such as a stride of 1
     * on each axis. One may stand for all. Leaves `attr` alone if they are not known. */
    graft_status (*implied_attr)(void *state, const graft_graph *graph, graft_node_id node, graft_string name,
                                 struct graft_shapes *shapes, graft_arena *storage, graft_attr *attr,
                                 graft_error *err);
    /** The paths of the source modules that a node came from, outermost first, for pins and groups. */
    graft_status (*scopes)(void *state, const graft_graph *graph, graft_node_id node, graft_arena *storage,
                           const graft_string **out_scopes, size_t *out_count, graft_error *err);
    /** Gives a node that a rule has just made the `scopes` of the one that it stands for. */
    graft_status (*set_scopes)(void *state, graft_graph *graph, graft_node_id node,
                               const graft_string *scopes, size_t count, graft_error *err);
    /** The op that changes a tensor's type, if inside a call its gradient passes through integers. */
    const char *cast_op;
    /** All the defaults of a node's op, with their names, for graft_node_full_attrs. `shapes` may be NULL. */
    graft_status (*default_attrs)(void *state, const graft_graph *graph, graft_node_id node,
                                  struct graft_shapes *shapes, graft_arena *storage,
                                  const graft_attr **out_attrs, size_t *out_count, graft_error *err);
};
#define GRAFT_DIALECT_INIT                                                                                   \
    { sizeof(graft_dialect) }

GRAFT_API const graft_dialect *graft_graph_dialect(const graft_graph *graph);

#ifdef __cplusplus
}
#endif
#endif
