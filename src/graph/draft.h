/* Fills an empty region in bulk, for loaders. Nodes are first noted in compact arrays, in file order, and
 * then numbered in topological order, so that every later pass walks memory nearly in sequence. */
#ifndef GRAFT_GRAPH_DRAFT_H
#define GRAFT_GRAPH_DRAFT_H

#include "graph/walk.h"

/* Within graph->file. */
typedef struct graft_span {
    uint32_t offset, size;
} graft_span;

/* What many nodes have in common. */
typedef struct graft_draft_kind {
    uint32_t op, device, traits, state;
    uint32_t port_count;
    const graft_type *types; /* May be NULL. */
} graft_draft_kind;

typedef struct graft_draft_node {
    graft_span name, source;
    uint32_t source_mark;
    uint32_t kind;
    uint32_t name_hash;
} graft_draft_node;

/* Nodes are indexed by their position in the region, so the first is GRAFT_AT_FIRST, and an input can come
 * from GRAFT_AT_ARGUMENTS or GRAFT_AT_CAPTURES. */
typedef struct graft_draft {
    graft_graph *graph;
    graft_arena *scratch;
    uint32_t region;
    GRAFT_VEC(graft_draft_kind) kinds;
    GRAFT_VEC(graft_draft_node) nodes;
    graft_u32_vec first_input;
    /* `from` is a position, or 0 for an empty input; `value` is the port, with GRAFT_CONTROL_BIT. A node's
     * control inputs come after its data inputs. */
    GRAFT_VEC(graft_link) inputs;
    /* For graft_draft_resolve: the node that each input names. Until then `from` is the name's hash. */
    GRAFT_VEC(graft_span) input_names;
    graft_table names; /* To positions. */
    uint64_t kind_ports;
    bool cyclic; /* Set by committing, for loops too. */
} graft_draft;

static inline graft_span graft_span_of(const graft_graph *graph, graft_string bytes) {
    return (graft_span){bytes.size ? (uint32_t)(bytes.data - graph->file.data) : 0, (uint32_t)bytes.size};
}

static inline graft_string graft_span_text(const graft_graph *graph, graft_span span) {
    return (graft_string){graph->file.data + span.offset, span.size};
}

/* The first region's table becomes the graph's own, so it is built in the graph's memory. */
static inline bool graft_draft_gives_table(const graft_draft *draft) {
    return !draft->graph->node_names.capacity;
}

bool graft_draft_init(graft_draft *draft, graft_graph *graph, uint32_t region, graft_arena *scratch);

/* Adds a node, whose inputs are those added since the node before it. */
GRAFT_INLINE bool graft_draft_add_node(graft_draft *draft, graft_string name, graft_string source,
                                       uint32_t source_mark, uint32_t kind) {
    graft_draft_node node = {graft_span_of(draft->graph, name), graft_span_of(draft->graph, source),
                             source_mark, kind, graft_name_hash(name, draft->region)};
    return GRAFT_PUSH(draft->scratch, &draft->nodes, node) &&
           GRAFT_PUSH(draft->scratch, &draft->first_input, draft->inputs.count);
}

GRAFT_INLINE bool graft_draft_add_named_input(graft_draft *draft, graft_string producer, uint32_t port) {
    return GRAFT_PUSH(draft->scratch, &draft->inputs,
                      (graft_link){graft_name_hash(producer, draft->region), port}) &&
           GRAFT_PUSH(draft->scratch, &draft->input_names, graft_span_of(draft->graph, producer));
}

/* Indexes the nodes by name. Where the dialect names nodes, a repeated name is an error; elsewhere the first
 * of that name is the one found. */
graft_status graft_draft_index(graft_draft *draft, graft_error *err);
/* The position of the node with this name, or 0. */
uint32_t graft_draft_find(const graft_draft *draft, graft_string name);

/* Turns every input's name into a position. A name that no node has is an error, or with `allow_absent`,
 * gets an ABSENT node. */
graft_status graft_draft_resolve(graft_draft *draft, bool allow_absent, graft_error *err);

/* Call it before allocating for a kind's outputs: a few bytes can ask for any number of them, so their total
 * is bounded by the size of the file. */
graft_status graft_draft_spend_ports(graft_draft *draft, size_t count, graft_error *err);

/* As graft_blame_node. */
graft_status graft_draft_blame(const graft_draft *draft, uint32_t position, graft_status status,
                               graft_error *err);

/* Says that an input refers to `name`, which does not exist, and suggests the nearest node. */
graft_status graft_draft_report_missing(const graft_draft *draft, uint32_t position, uint32_t slot,
                                        graft_string name, graft_error *err);

/* Makes the nodes, ports and edges. A port out of range is an error, unless the node's outputs are open. If
 * `cyclic` is then set, graft_order_region tells loops from faults. Call it outside any transaction. */
graft_status graft_draft_commit(graft_draft *draft, graft_error *err);

#endif
