/* The graph's storage: flat tables of small records, indexed by 32-bit ids. Entry 0 of each is a dummy.
 * Tables move when they grow, so never hold a record pointer across an edit. */
#ifndef GRAFT_GRAPH_GRAPH_H
#define GRAFT_GRAPH_GRAPH_H

#include "base/cancel.h"
#include "base/error.h"
#include "base/table.h"
#include "base/text.h"
#include "graft/dialect.h"

enum {
    GRAFT_MAIN = 1,
    GRAFT_MAX_OUTPUTS = 1 << 24, /* Of one node. */
    GRAFT_WIDE_NODE = 64,  /* With more inputs than this, a node is too costly to go over for each of them. */
    GRAFT_MAX_NESTING = 32 /* Of bodies. Protobuf's own depth limit allows no more. */
};

/* Fixed places at the start of each region's stored order. Place 0 is never used. */
enum { GRAFT_AT_ARGUMENTS = 1, GRAFT_AT_CAPTURES, GRAFT_AT_RESULTS, GRAFT_AT_FIRST };

/* graft_node.state. The EDITED bits tell a saver what no longer matches `source`. */
enum {
    GRAFT_EDITED_INPUTS = 1 << 0, /* An input was reconnected, or what it reads was renamed. */
    GRAFT_EDITED_FIELDS = 1 << 1, /* The name, op, device, attributes or bodies. */
    GRAFT_EDITED_PORTS = 1 << 2,  /* The number or names of the outputs. */
    GRAFT_SPARE_EDGES = 1 << 3,   /* Its run of edges has room up to a power of two. */
    GRAFT_SPARE_PORTS = 1 << 4,
    GRAFT_FORMAT_STATE = 1 << 8 /* This bit and those above it are the loader's own. */
};

#define GRAFT_FLOW_TRAITS                                                                                    \
    (GRAFT_TRAIT_SWITCH | GRAFT_TRAIT_MERGE | GRAFT_TRAIT_ENTER | GRAFT_TRAIT_EXIT |                         \
     GRAFT_TRAIT_NEXT_ITERATION | GRAFT_TRAIT_LOOP_CONDITION | GRAFT_TRAIT_OWN_LIVENESS)
#define GRAFT_EFFECT_TRAITS (GRAFT_TRAIT_STATEFUL | GRAFT_TRAIT_BLOCKING | GRAFT_TRAIT_UNKNOWN)

typedef struct graft_node {
    uint32_t region; /* 0 once removed. */
    uint32_t position;
    uint32_t first_edge, input_count, control_count; /* One run: data inputs, then control inputs. */
    uint32_t first_port, port_count;
    uint32_t first_waiter; /* The control edges that leave it. */
    uint32_t traits, state;
    uint32_t op, device; /* Symbols. */
    uint32_t extra;
    uint32_t name_size, source_size;
    uint32_t source_mark; /* The loader's own; once the node is removed, the region that it was in. */
    const char *name;
    const char *source; /* Its record in the model file, if it came from one. */
} graft_node;

/* In graft_edge.port. */
#define GRAFT_CONTROL_BIT 0x80000000u

typedef struct graft_edge {
    uint32_t from; /* 0 for an empty input. */
    uint32_t port;
    uint32_t to;
    uint32_t next, previous; /* Among the readers of the port, or the waiters of the node. */
} graft_edge;

typedef struct graft_port_record {
    uint32_t first_reader;
    graft_type type;
    uint32_t info;
} graft_port_record;

/* What only some ports have. Never changed: an edit adds a new one. */
typedef struct graft_port_info {
    graft_string name;
    graft_string source; /* The file's description of the value, for the dialect. */
    graft_port port;
} graft_port_info;

/* What only some nodes have. Never changed: an edit adds a new one. */
typedef struct graft_node_extra {
    const graft_attr *attrs; /* They hide stored ones; one with no value hides without replacing. */
    const uint32_t *bodies;
    uint32_t attr_count, body_count, capture_count;
} graft_node_extra;

/* graft_region.state. */
enum {
    GRAFT_REGION_LIVE = 1 << 0,
    GRAFT_REGION_EDITED = 1 << 1, /* It, or a body within it, no longer matches `source`. */
    GRAFT_REGION_FROZEN = 1 << 2, /* Passes leave it alone. */
    GRAFT_REGION_OPAQUE = 1 << 3, /* Frozen, and its nodes were not loaded: it could do anything. */
    GRAFT_REGION_ENTRY = 1 << 4   /* A function that the model file lets callers run directly. */
};

/* In the state of the main region only. */
enum {
    GRAFT_REGION_CUT = 1 << 8, /* It is a sub-model, so what the file says of the whole no longer holds. */
    /* A caller's edit or rule, in any region, may have changed shapes. A save then states the inferred ones
     * in place of the file's, which a runtime would trust. */
    GRAFT_REGION_RESHAPED = 1 << 9,
    GRAFT_REGION_UNTRAINED = 1 << 10 /* Nobody will ask for a gradient, so a call may change one. */
};

/* Two nodes of the main region that work only in one model, though no edge joins them. */
typedef struct graft_tie {
    uint32_t first, second;
} graft_tie;

typedef GRAFT_VEC(graft_tie) graft_ties;

typedef struct graft_region {
    graft_string name, source;
    graft_u32_vec order; /* Node ids by position; 0 where one was removed. */
    graft_region_kind kind;
    uint32_t state;
    uint32_t owner;
    /* Until it is edited: its nodes have the ids from this on, in topological order. */
    uint32_t first_sorted;
    uint32_t origin; /* Nodes that moved here are still indexed by name under this region. */
    /* Lets a walk skip this many of the next regions, which are not live. It is not journaled: only split
     * sets it, while a stage is shown and the graph is read-only. */
    uint32_t dead_after;
    /* If not 0, it is frozen, and the runtime may run any function with the same number in its place. The
     * numbers are less than the count of regions. */
    uint32_t implements;
} graft_region;

/* How a node hands its inputs to the functions that it runs. Their results are its outputs. */
typedef struct graft_passing {
    bool is_known;
    uint32_t first_input;  /* The one that is the first argument. */
    const char *loop_body; /* If it is a loop: the attribute that names the function that gives the next. */
} graft_passing;

/* `stored` has no data for an attribute that only the codec's `stored_attr` can decode. */
typedef bool graft_attr_visitor(void *user, graft_string name, graft_string stored);

/* Where a format keeps what it has found out, from one question to the next. */
typedef struct graft_codec_memo {
    graft_arena *arena;
    void **kept; /* It points to NULL at first. */
} graft_codec_memo;

/* How a file format takes part in the graph. */
typedef struct graft_codec {
    /* Decodes one attribute of a node's `source`. Leaves `attr` alone if there is none. */
    graft_status (*stored_attr)(void *state, graft_string source, graft_string name, graft_arena *storage,
                                graft_attr *attr, graft_error *err);
    /* Calls `found` for each, and stops with false if that does. Of two with one name, the later counts. */
    bool (*list_attrs)(graft_string source, graft_attr_visitor *found, void *user);
    /* Decodes what `list_attrs` gave as `stored`, into an attribute that has its name. */
    graft_status (*decode_attr)(graft_string stored, graft_arena *storage, graft_attr *attr,
                                graft_error *err);
    /* Frees what is not in the graph's arena. May be NULL. */
    void (*destroy)(void *state);
    bool marks_attrs; /* A source_mark other than 0 is where the attributes start in `source`. */
    /* Appends pairs: a region, and a function that nothing calls but that differentiating the region needs.
     * False when out of memory. May be NULL. */
    bool (*list_gradients)(const graft_graph *graph, graft_arena *storage, graft_u32_vec *owners,
                           graft_u32_vec *functions);
    /* Appends the ties of the graph's nodes. May be NULL. */
    graft_status (*list_ties)(const graft_graph *graph, graft_arena *storage, graft_ties *ties,
                              graft_error *err);
    /* Whether the runtime can run calls in the bodies of this node. NULL: it always can. */
    bool (*bodies_may_call)(const graft_graph *graph, const graft_node *owner);
    const struct graft_shape_format *shapes;
    /* Fills in the domain and the op. May be NULL. */
    void (*split_op)(const graft_graph *graph, uint32_t node, graft_opset *opset);

    /* For weights. Each may be NULL. */
    graft_passing (*passing_of)(const graft_graph *graph, uint32_t call);
    /* Turns the data of a constant, which has a known type and shape, into the form that graft_tensor
     * documents, and reads it if it is in another file. */
    graft_status (*settle_data)(const graft_graph *graph, uint32_t constant, graft_arena *storage,
                                graft_tensor *tensor, graft_error *err);
    /* Whether the node's output is the value of the variable that its first input stands for. */
    bool (*reads_variable)(const graft_graph *graph, uint32_t node);
    /* A variable's value in the checkpoint, or GRAFT_ERR_NOT_FOUND. `variable` is where its handle comes
     * from: a node without inputs, or an argument of a function that nothing calls. */
    graft_status (*saved_value)(const graft_graph *graph, graft_port variable, graft_codec_memo memo,
                                bool with_data, graft_arena *storage, graft_tensor *tensor, graft_error *err);
} graft_codec;

typedef struct graft_undo {
    uint32_t kind, id, a, b, c;
} graft_undo;

/* Declared names, newest first. Never changed. */
typedef struct graft_declaration {
    const struct graft_declaration *earlier;
    graft_signature signature;
    graft_symbols input_names; /* Each with and without its ":index". */
} graft_declaration;

/* What a caller has stated of a port's shape or of a named size, newest first. Never changed. */
typedef struct graft_size_statement {
    const struct graft_size_statement *earlier;
    graft_port port; /* Zero for a named size. */
    const graft_string *sizes;
    uint32_t rank;
    bool outdates_file;       /* The model stated another shape, so its other shapes are suspect. */
    graft_string name, value; /* With no value, it has the range below. */
    int64_t low, high;
} graft_size_statement;

/* Takes back a change to something outside the graph's tables. It is the start of its owner's own struct. */
typedef struct graft_undo_hook {
    void (*undo)(graft_graph *graph, const struct graft_undo_hook *hook);
} graft_undo_hook;

typedef union graft_saved {
    const graft_undo_hook *hook;
    graft_u32_vec order;
    const graft_declaration *declared;
    const graft_size_statement *sizes;
} graft_saved;

struct graft_graph {
    graft_arena arena;
    graft_dialect dialect;
    void *dialect_state;
    const graft_codec *codec;  /* NULL if the graph has no file format. */
    graft_string file;         /* The bytes that `source` spans lie in; they live as long as the graph. */
    struct graft_model *model; /* The formats layer's own. */
    void (*release_model)(struct graft_model *model);
    graft_cancel cancel;
    /* While a back end compiles a function: that, and the call whose inputs then stand for its arguments. */
    uint32_t compiled_function, compiled_call;
    const struct graft_earlier_shapes *earlier_shapes; /* Is set for as long. */
    struct graft_weight_cache *cache;                  /* See graft_borrow_cache. */
    graft_lock cache_lock;
    struct graft_engine_shapes *engine_shapes; /* See graft_call_to_engine. */

    GRAFT_VEC(graft_node) nodes;
    GRAFT_VEC(graft_edge) edges;
    GRAFT_VEC(graft_port_record) ports;
    GRAFT_VEC(graft_port_info) infos;
    GRAFT_VEC(graft_node_extra) extras;
    GRAFT_VEC(graft_region) regions;
    graft_symbols ops, devices;
    const graft_declaration *declared;
    const graft_size_statement *sizes;

    /* Of computed tensors, by their `offset`. It only grows, so undoing has nothing to do here. */
    GRAFT_VEC(const struct graft_recipe *) recipes;

    bool has_set_locations; /* Some edit, even one that was undone, has set a tensor that has a location. */

    /* Entries are never taken out: a lookup checks what it finds, so undoing has nothing to do here. */
    graft_table node_names, port_names, function_names;

    GRAFT_VEC(graft_undo) journal;
    GRAFT_VEC(graft_node) saved_nodes;
    GRAFT_VEC(graft_saved) saved;
    uint32_t open_transactions;
    uint32_t job_depth; /* That of the outermost of them that is graft's own, or 0: see graft_begin_job. */
    bool forgoes_undo;  /* Nothing is recorded, and a failure leaves the graph fit only to be destroyed. */
    uint64_t version;   /* Equal versions mean an equal graph. */
    uint64_t last_version;
};

static inline bool graft_lies_in_file(const graft_graph *graph, const char *bytes) {
    return (uintptr_t)bytes - (uintptr_t)graph->file.data < graph->file.size;
}

static inline graft_node_id graft_node_id_of(uint32_t node) {
    return (graft_node_id){node};
}

static inline graft_port graft_port_at(uint32_t node, uint32_t index) {
    return (graft_port){{node}, index};
}

static inline graft_node *graft_node_at(const graft_graph *graph, uint32_t node) {
    return &graph->nodes.items[node];
}

static inline graft_region *graft_region_at(const graft_graph *graph, uint32_t region) {
    return &graph->regions.items[region];
}

static inline bool graft_is_reshaped(const graft_graph *graph) {
    return graft_region_at(graph, GRAFT_MAIN)->state & GRAFT_REGION_RESHAPED;
}

static inline graft_edge *graft_edges_of(const graft_graph *graph, const graft_node *node) {
    return &graph->edges.items[node->first_edge];
}

static inline uint32_t graft_edge_count(const graft_node *node) {
    return node->input_count + node->control_count;
}

static inline graft_port graft_edge_source(const graft_edge *edge) {
    return graft_port_at(edge->from, edge->port & ~GRAFT_CONTROL_BIT);
}

/* Its index in graph->ports, and in any other table by port. */
static inline uint32_t graft_port_number(const graft_graph *graph, graft_port port) {
    return graft_node_at(graph, port.node.raw)->first_port + port.index;
}

static inline graft_port_record *graft_port_record_of(const graft_graph *graph, graft_port port) {
    return &graph->ports.items[graft_port_number(graph, port)];
}

static inline const graft_port_info *graft_info_of(const graft_graph *graph, graft_port port) {
    return &graph->infos.items[graft_port_record_of(graph, port)->info];
}

static inline const graft_node_extra *graft_extra_of(const graft_graph *graph, const graft_node *node) {
    return &graph->extras.items[node->extra];
}

static inline graft_string graft_name_of(const graft_node *node) {
    return (graft_string){node->name, node->name_size};
}

static inline graft_string graft_source_of(const graft_node *node) {
    return (graft_string){node->source, node->source_size};
}

static inline graft_string graft_op_of(const graft_graph *graph, const graft_node *node) {
    return graft_symbol_text(&graph->ops, node->op);
}

/* The node at a place of the stored order, such as GRAFT_AT_RESULTS. */
static inline uint32_t graft_node_in_place(const graft_graph *graph, uint32_t region, uint32_t position) {
    return graft_region_at(graph, region)->order.items[position];
}

/* One of a region's hidden nodes, by its place. */
static inline graft_node *graft_rim_of(const graft_graph *graph, uint32_t region, uint32_t position) {
    return graft_node_at(graph, graft_node_in_place(graph, region, position));
}

/* The region around a body; 0 for any other. */
static inline uint32_t graft_parent_region(const graft_graph *graph, uint32_t region) {
    return graft_node_at(graph, graft_region_at(graph, region)->owner)->region;
}

/* The main region or the function that a region is, or is in. */
static inline uint32_t graft_outermost_region(const graft_graph *graph, uint32_t region) {
    while (graft_region_at(graph, region)->owner)
        region = graft_parent_region(graph, region);
    return region;
}

/* Its data inputs, less the values that its bodies capture. */
static inline uint32_t graft_own_input_count(const graft_graph *graph, const graft_node *node) {
    return node->input_count - graft_extra_of(graph, node)->capture_count;
}

/* Whether a tensor of this type stands for state, not for a value. */
static inline bool graft_is_handle(graft_type type) {
    return type & GRAFT_TYPE_REF || type == GRAFT_TYPE_RESOURCE;
}

/* Whether it holds other tensors, and the model does not say of what type. */
static inline bool graft_is_undescribed_container(const graft_graph *graph, graft_port port) {
    graft_type type = graft_port_record_of(graph, port)->type;
    return (type == GRAFT_TYPE_SEQUENCE || type == GRAFT_TYPE_MAP || type == GRAFT_TYPE_OPTIONAL) &&
           !graft_info_of(graph, port)->source.size;
}

/* Whether it is a value that one model cannot hand to the next, such as a TensorFlow tensor list. */
static inline bool graft_is_opaque_value(const graft_graph *graph, graft_port port) {
    return graft_port_record_of(graph, port)->type == GRAFT_TYPE_VARIANT ||
           graft_is_undescribed_container(graph, port);
}

static inline bool graft_is_rim(const graft_node *node) {
    return node->position < GRAFT_AT_FIRST;
}

static inline bool graft_is_back_edge(const graft_node *from, const graft_node *to) {
    return to->traits & GRAFT_TRAIT_MERGE && from->traits & GRAFT_TRAIT_NEXT_ITERATION;
}

static inline uint32_t graft_node_from_place(const graft_graph *graph, uint32_t region, uint32_t position) {
    const graft_u32_vec *order = &graft_region_at(graph, region)->order;
    while (position < order->count && !order->items[position])
        position++;
    return position < order->count ? order->items[position] : 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is the name of the loop's variable. */
#define GRAFT_EACH_REGION(id, graph)                                                                         \
    for (uint32_t id = GRAFT_MAIN; id; id = graft_region_next(graph, (graft_region_id){id}).raw)

/* In stored order, without the rim. The current node may be removed. */
#define GRAFT_EACH_NODE(id, graph, region)                                                                   \
    for (uint32_t id = graft_node_from_place(graph, region, GRAFT_AT_FIRST); id;                             \
         id = graft_node_from_place(graph, region, graft_node_at(graph, id)->position + 1))

/* Edge ids. The current edge may be reconnected. */
#define GRAFT_EACH_EDGE_FROM(id, graph, first)                                                               \
    for (uint32_t id = (first), id##_next; id && (id##_next = (graph)->edges.items[id].next, true);          \
         id = id##_next)
#define GRAFT_EACH_READER(id, graph, port)                                                                   \
    GRAFT_EACH_EDGE_FROM (id, graph, graft_port_record_of(graph, port)->first_reader)
#define GRAFT_EACH_WAITER(id, graph, node)                                                                   \
    GRAFT_EACH_EDGE_FROM (id, graph, graft_node_at(graph, node)->first_waiter)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether the results of the region are among the readers along a list of edges. */
static inline bool graft_reaches_rim(const graft_graph *graph, uint32_t first_edge) {
    GRAFT_EACH_EDGE_FROM (edge, graph, first_edge)
        if (graft_is_rim(graft_node_at(graph, graph->edges.items[edge].to)))
            return true;
    return false;
}

/* Whether the region returns one of the node's outputs. */
static inline bool graft_is_result(const graft_graph *graph, uint32_t node) {
    for (uint32_t index = 0; index < graft_node_at(graph, node)->port_count; index++)
        if (graft_reaches_rim(graph, graft_port_record_of(graph, graft_port_at(node, index))->first_reader))
            return true;
    return false;
}

/* What a ref holds depends on when it is read. */
static inline bool graft_reads_ref(const graft_graph *graph, const graft_node *node) {
    for (const graft_edge *edge = graft_edges_of(graph, node), *end = edge + node->input_count; edge < end;
         edge++)
        if (edge->from && graft_port_record_of(graph, graft_edge_source(edge))->type & GRAFT_TYPE_REF)
            return true;
    return false;
}

/* Whether any edge leaves the node. */
bool graft_node_is_used(const graft_graph *graph, uint32_t node);

/* ---- checks.c ---- */

/* These fail with GRAFT_ERR_ARGUMENT for a stale id. */
graft_status graft_check_node(const graft_graph *graph, graft_node_id node, graft_error *err);
/* The same, and refuses a node of the rim. */
graft_status graft_check_inner_node(const graft_graph *graph, graft_node_id node, graft_error *err);
graft_status graft_check_region(const graft_graph *graph, graft_region_id region, graft_error *err);

/* Puts `node "name" (Op)`, and the function that it is in, before the message. Returns `status`. */
graft_status graft_blame_node(const graft_graph *graph, uint32_t id, graft_status status, graft_error *err);
/* graft_fail, blamed on a node. Needs `err` in scope. */
#define GRAFT_FAIL_AT(graph, node, status, ...)                                                              \
    graft_blame_node(graph, node, graft_fail(err, status, __VA_ARGS__), err)
/* The same for the function or body alone; nothing for the main region. */
graft_status graft_blame_region(const graft_graph *graph, uint32_t id, graft_status status, graft_error *err);

/* ---- The dialect's answers, where it gives none too ---- */

static inline int64_t graft_op_version(const graft_graph *graph, graft_node_id node) {
    return graph->dialect.op_version ? graph->dialect.op_version(graph->dialect_state, graph, node) : 0;
}

/* Leaves `attr` alone if the op has no such default. */
static inline graft_status graft_default_attr(const graft_graph *graph, graft_string op, graft_string name,
                                              graft_arena *storage, graft_attr *attr, graft_error *err) {
    return graph->dialect.default_attr
               ? graph->dialect.default_attr(graph->dialect_state, graph, op, name, storage, attr, err)
               : GRAFT_OK;
}

static inline const char *graft_private_prefix(const graft_graph *graph) {
    return graph->dialect.private_prefix ? graph->dialect.private_prefix : "graft_";
}

static inline graft_status graft_list_ties(const graft_graph *graph, graft_arena *storage, graft_ties *ties,
                                           graft_error *err) {
    return graph->codec && graph->codec->list_ties ? graph->codec->list_ties(graph, storage, ties, err)
                                                   : GRAFT_OK;
}

static inline bool graft_bodies_may_call(const graft_graph *graph, const graft_node *owner) {
    return !graph->codec || !graph->codec->bodies_may_call || graph->codec->bodies_may_call(graph, owner);
}

/* Fails if the node lacks an attribute or an input that its op requires. The message does not name it. */
graft_status graft_check_op(const graft_graph *graph, uint32_t id, graft_error *err);

/* ---- attrs.c ---- */

static inline bool graft_attr_is_set(const graft_attr *attr) {
    return attr->kind != GRAFT_ATTR_NONE || attr->is_list;
}

/* The node's own attribute, without defaults; not set if there is none. The record need not be in the
 * graph yet. */
graft_status graft_own_attr(const graft_graph *graph, const graft_node *node, graft_string name,
                            graft_arena *storage, graft_attr *attr, graft_error *err);
/* The attribute that an edit set or removed, or NULL. */
const graft_attr *graft_edited_attr(const graft_graph *graph, const graft_node *node, graft_string name);
graft_status graft_check_attr(const graft_attr *attr, graft_error *err);
/* Makes the attribute refer to the graph's own memory. */
bool graft_attr_keep(graft_graph *graph, graft_attr *attr);
size_t graft_attr_item_size(graft_attr_kind kind);

/* ---- names.c ---- */

static inline uint32_t graft_name_hash(graft_string name, uint32_t region) {
    return graft_hash(name, region);
}

/* 0, or a zero port, if there is none. */
uint32_t graft_lookup_node(const graft_graph *graph, uint32_t region, graft_string name);
graft_port graft_lookup_port(const graft_graph *graph, uint32_t region, graft_string name);
/* Adds the region's closest node or port name to the message. */
void graft_suggest_name(const graft_graph *graph, uint32_t region, graft_string name, graft_error *err);
/* `stem`, or `stem_N` with N counting on from *counter, whichever is first free as a node and a port name
 * in the region and in those around it. `data` is NULL when out of memory. */
graft_string graft_fresh_name(const graft_graph *graph, uint32_t region, graft_string stem, uint32_t *counter,
                              graft_arena *storage);

#endif
