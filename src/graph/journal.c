#include "graph/journal.h"

enum {
    UNDO_EDGE,
    UNDO_NODE,
    UNDO_STATE,
    UNDO_PORT,
    UNDO_PLACE,
    UNDO_APPEND,
    UNDO_ORDER,
    UNDO_REGION,
    UNDO_DECLARED,
    UNDO_SIZES,
    UNDO_HOOK
};

/* What a graft_transaction holds. Tables only grow, so cutting them back undoes additions. */
typedef struct checkpoint {
    uint64_t version;
    uint32_t journal, nodes, edges, ports, infos, extras, regions;
    uint32_t depth; /* Of the open transactions, this one included. */
} checkpoint;
_Static_assert(sizeof(checkpoint) == sizeof(graft_transaction), "a transaction holds a checkpoint");

static bool is_recording(const graft_graph *graph) {
    return graph->open_transactions && !graph->forgoes_undo;
}

/* The journal must have room. */
GRAFT_INLINE void append(graft_graph *graph, graft_undo undo) {
    if (is_recording(graph))
        graph->journal.items[graph->journal.count++] = undo;
    graph->version = ++graph->last_version;
}

GRAFT_INLINE bool record(graft_graph *graph, graft_undo undo) {
    if (is_recording(graph) && !GRAFT_RESERVE(&graph->arena, &graph->journal, 1))
        return false;
    append(graph, undo);
    return true;
}

static bool record_saved(graft_graph *graph, graft_undo undo, graft_saved saved) {
    if (!GRAFT_RESERVE(&graph->arena, &graph->saved, 1) || !record(graph, undo))
        return false;
    if (is_recording(graph))
        graph->saved.items[graph->saved.count++] = saved;
    return true;
}

bool graft_write_region_state(graft_graph *graph, uint32_t region, uint32_t state) {
    if (!record(graph, (graft_undo){UNDO_REGION, region, graft_region_at(graph, region)->state}))
        return false;
    graft_region_at(graph, region)->state = state;
    return true;
}

/* Writes outside a transaction are part of loading, so they do not count as edits. */
static bool needs_mark(const graft_graph *graph, uint32_t region) {
    return !(graft_region_at(graph, region)->state & GRAFT_REGION_EDITED) && region &&
           graph->open_transactions;
}

static bool mark_region_edited(graft_graph *graph, uint32_t id) {
    while (needs_mark(graph, id)) {
        const graft_region *region = graft_region_at(graph, id);
        if (!graft_write_region_state(graph, id, region->state | GRAFT_REGION_EDITED))
            return false;
        id = graft_node_at(graph, region->owner)->region;
    }
    return true;
}

/* Whether a write to the region can be recorded with no call. The frequent writes go by `prepare` otherwise.
 */
GRAFT_INLINE bool is_prepared(const graft_graph *graph, uint32_t region) {
    return !needs_mark(graph, region) && graph->journal.count < graph->journal.capacity;
}

static bool prepare(graft_graph *graph, uint32_t region) {
    return mark_region_edited(graph, region) && GRAFT_RESERVE(&graph->arena, &graph->journal, 1);
}

bool graft_write_edited(graft_graph *graph, uint32_t id, uint32_t edited) {
    graft_node *node = graft_node_at(graph, id);
    if ((node->state & edited) != edited && graph->open_transactions) {
        if (!record(graph, (graft_undo){UNDO_STATE, id, node->state}))
            return false;
        node->state |= edited;
    }
    return mark_region_edited(graph, node->region);
}

/* Files refer to a captured value by its outer name, so its readers change when the owner's input does. */
GRAFT_NOINLINE bool mark_capture_readers(graft_graph *graph, uint32_t edge) {
    const graft_node *owner = graft_node_at(graph, graph->edges.items[edge].to);
    const graft_node_extra *extra = graft_extra_of(graph, owner);
    uint32_t index = edge - owner->first_edge - (owner->input_count - extra->capture_count);
    for (uint32_t i = 0; index < extra->capture_count && i < extra->body_count; i++) {
        uint32_t captures = graft_node_in_place(graph, extra->bodies[i], GRAFT_AT_CAPTURES);
        if (index < graft_node_at(graph, captures)->port_count &&
            !graft_write_readers_edited(
                graph, graft_port_record_of(graph, graft_port_at(captures, index))->first_reader))
            return false;
    }
    return true;
}

bool graft_write_readers_edited(graft_graph *graph, uint32_t first_edge) {
    GRAFT_EACH_EDGE_FROM (id, graph, first_edge)
        if (!graft_write_edited(graph, graph->edges.items[id].to, GRAFT_EDITED_INPUTS) ||
            !mark_capture_readers(graph, id))
            return false;
    return true;
}

graft_node *graft_write_node(graft_graph *graph, uint32_t id, uint32_t edited) {
    graft_node *node = graft_node_at(graph, id);
    if (!graph->open_transactions)
        return node;
    if (!mark_region_edited(graph, node->region) || !GRAFT_RESERVE(&graph->arena, &graph->saved_nodes, 1) ||
        !record(graph, (graft_undo){UNDO_NODE, id}))
        return NULL;
    if (is_recording(graph))
        graph->saved_nodes.items[graph->saved_nodes.count++] = *node;
    node->state |= edited;
    return node;
}

GRAFT_INLINE void move_edge(graft_graph *graph, uint32_t id, uint32_t from, uint32_t port,
                            uint32_t previous) {
    graft_edge *edges = graph->edges.items, *edge = &edges[id];
    if (edge->from) {
        *(edge->previous ? &edges[edge->previous].next : graft_list_head(graph, edge->from, edge->port)) =
            edge->next;
        edges[edge->next].previous = edge->previous;
    }
    *edge = (graft_edge){from, port, edge->to};
    graft_link_edge(graph, id, previous);
}

GRAFT_NOINLINE bool prepare_and_write_edge(graft_graph *graph, uint32_t id, uint32_t from, uint32_t port) {
    return prepare(graph, graft_node_at(graph, graph->edges.items[id].to)->region) &&
           graft_write_edge(graph, id, from, port);
}

bool graft_write_edge(graft_graph *graph, uint32_t id, uint32_t from, uint32_t port) {
    const graft_edge *edge = &graph->edges.items[id];
    if (edge->from == from && edge->port == port)
        return true;
    graft_node *reader = graft_node_at(graph, edge->to);
    /* The reader's old state rides in the same entry: this is the most frequent edit by far. */
    uint32_t kind = UNDO_EDGE | (reader->state & GRAFT_EDITED_INPUTS) << 8;
    if (!is_prepared(graph, reader->region))
        return prepare_and_write_edge(graph, id, from, port);
    append(graph, (graft_undo){kind, id, edge->from, edge->port, edge->previous});
    if (graph->open_transactions)
        reader->state |= GRAFT_EDITED_INPUTS;
    else if (from > edge->to && !graft_is_rim(reader) && !graft_is_rim(graft_node_at(graph, from)))
        graft_region_at(graph, reader->region)->first_sorted =
            0; /* A loader has added an edge against the ids. */
    move_edge(graph, id, from, port, 0);
    return !(reader->traits & GRAFT_TRAIT_HAS_BODY) || mark_capture_readers(graph, id);
}

bool graft_write_port(graft_graph *graph, graft_port port, graft_type type, uint32_t info) {
    graft_port_record *entry = graft_port_record_of(graph, port);
    if (entry->type == type && entry->info == info)
        return true;
    if (!record(graph, (graft_undo){UNDO_PORT, (uint32_t)(entry - graph->ports.items), entry->type,
                                    entry->info, port.node.raw}))
        return false;
    entry->type = type;
    entry->info = info;
    return true;
}

static void put_in_place(graft_graph *graph, uint32_t region, uint32_t position, uint32_t node) {
    uint32_t *place = &graft_region_at(graph, region)->order.items[position];
    graft_node_at(graph, *place)->region = 0;
    *place = node;
    if (node) {
        graft_node_at(graph, node)->region = region;
        graft_node_at(graph, node)->position = position;
    }
}

GRAFT_NOINLINE bool prepare_and_write_place(graft_graph *graph, uint32_t region, uint32_t position,
                                            uint32_t node) {
    graft_u32_vec *order = &graft_region_at(graph, region)->order;
    return prepare(graph, region) && GRAFT_RESERVE(&graph->arena, order, position == order->count) &&
           graft_write_place(graph, region, position, node);
}

bool graft_write_place(graft_graph *graph, uint32_t region, uint32_t position, uint32_t node) {
    graft_u32_vec *order = &graft_region_at(graph, region)->order;
    bool appends = position == order->count;
    if (!is_prepared(graph, region) || position == order->capacity)
        return prepare_and_write_place(graph, region, position, node);
    append(graph, (graft_undo){appends ? UNDO_APPEND : UNDO_PLACE, region, position,
                               appends ? 0 : order->items[position], node});
    if (appends)
        order->items[order->count++] = 0;
    if (!graph->open_transactions && position >= GRAFT_AT_FIRST)
        graft_region_at(graph, region)->first_sorted = 0;
    put_in_place(graph, region, position, node);
    return true;
}

static void put_order(graft_graph *graph, uint32_t region, graft_u32_vec order) {
    graft_region_at(graph, region)->order = order;
    for (uint32_t position = 0; position < order.count; position++) {
        if (position + 16 < order.count)
            GRAFT_PREFETCH(graft_node_at(graph, order.items[position + 16]));
        if (order.items[position]) {
            graft_node *node = graft_node_at(graph, order.items[position]);
            node->region = region;
            node->position = position;
        }
    }
}

bool graft_write_order(graft_graph *graph, uint32_t region, graft_u32_vec order) {
    if (!mark_region_edited(graph, region) ||
        !record_saved(graph, (graft_undo){UNDO_ORDER, region},
                      (graft_saved){.order = graft_region_at(graph, region)->order}))
        return false;
    put_order(graph, region, order);
    return true;
}

bool graft_write_declared(graft_graph *graph, const graft_declaration *declared) {
    if (!record_saved(graph, (graft_undo){UNDO_DECLARED}, (graft_saved){.declared = graph->declared}))
        return false;
    graph->declared = declared;
    return true;
}

bool graft_write_sizes(graft_graph *graph, const graft_size_statement *sizes) {
    if (!record_saved(graph, (graft_undo){UNDO_SIZES}, (graft_saved){.sizes = graph->sizes}))
        return false;
    graph->sizes = sizes;
    return true;
}

bool graft_write_hook(graft_graph *graph, const graft_undo_hook *hook) {
    return record_saved(graph, (graft_undo){UNDO_HOOK}, (graft_saved){.hook = hook});
}

uint32_t graft_node_changed_by(const graft_graph *graph, uint32_t entry) {
    graft_undo undo = graph->journal.items[entry];
    switch (undo.kind & 0xff) {
    case UNDO_EDGE: return graph->edges.items[undo.id].to;
    case UNDO_NODE: return undo.id;
    case UNDO_STATE: return 0;
    case UNDO_PORT: return undo.c;
    case UNDO_PLACE:
    case UNDO_APPEND: return undo.c ? undo.c : undo.b;
    case UNDO_REGION: {
        const graft_region *region = graft_region_at(graph, undo.id);
        bool is_flag = !((region->state ^ undo.a) & ~(uint32_t)(GRAFT_REGION_EDITED | GRAFT_REGION_RESHAPED));
        return is_flag ? 0 : region->owner ? region->owner : GRAFT_ANY_NODE;
    }
    default: return GRAFT_ANY_NODE;
    }
}

bool graft_is_rewiring(const graft_graph *graph, uint32_t entry) {
    return (graph->journal.items[entry].kind & 0xff) == UNDO_EDGE;
}

static void undo_entry(graft_graph *graph, graft_undo undo) {
    switch (undo.kind & 0xff) {
    case UNDO_EDGE: {
        graft_node *reader = graft_node_at(graph, graph->edges.items[undo.id].to);
        reader->state = (reader->state & ~(uint32_t)GRAFT_EDITED_INPUTS) | undo.kind >> 8;
        move_edge(graph, undo.id, undo.a, undo.b, undo.c);
        break;
    }
    case UNDO_NODE:
        *graft_node_at(graph, undo.id) = graph->saved_nodes.items[--graph->saved_nodes.count];
        break;
    case UNDO_STATE: graft_node_at(graph, undo.id)->state = undo.a; break;
    case UNDO_PORT:
        graph->ports.items[undo.id].type = undo.a;
        graph->ports.items[undo.id].info = undo.b;
        break;
    case UNDO_PLACE: put_in_place(graph, undo.id, undo.a, undo.b); break;
    case UNDO_APPEND:
        put_in_place(graph, undo.id, undo.a, 0);
        graft_region_at(graph, undo.id)->order.count--;
        break;
    case UNDO_ORDER: put_order(graph, undo.id, graph->saved.items[--graph->saved.count].order); break;
    case UNDO_REGION: graft_region_at(graph, undo.id)->state = undo.a; break;
    case UNDO_SIZES: graph->sizes = graph->saved.items[--graph->saved.count].sizes; break;
    case UNDO_HOOK: {
        const graft_undo_hook *hook = graph->saved.items[--graph->saved.count].hook;
        hook->undo(graph, hook);
        break;
    }
    default: graph->declared = graph->saved.items[--graph->saved.count].declared; break;
    }
}

graft_transaction graft_graph_begin(graft_graph *graph) {
    checkpoint start = {graph->version,      graph->journal.count, graph->nodes.count,
                        graph->edges.count,  graph->ports.count,   graph->infos.count,
                        graph->extras.count, graph->regions.count, ++graph->open_transactions};
    graft_transaction transaction;
    memcpy(&transaction, &start, sizeof start);
    return transaction;
}

graft_transaction graft_begin_job(graft_graph *graph) {
    graph->job_depth = graph->job_depth ? graph->job_depth : graph->open_transactions + 1;
    return graft_graph_begin(graph);
}

bool graft_write_reshaped(graft_graph *graph) {
    uint32_t state = graft_region_at(graph, GRAFT_MAIN)->state | GRAFT_REGION_EDITED | GRAFT_REGION_RESHAPED;
    return !graph->codec || graft_is_reshaped(graph) || graft_write_region_state(graph, GRAFT_MAIN, state);
}

graft_status graft_end_reshaping(graft_graph *graph, graft_transaction transaction, graft_status status,
                                 graft_error *err) {
    if (status == GRAFT_OK && graph->job_depth == graph->open_transactions && !graft_write_reshaped(graph))
        status = graft_no_memory(err);
    return graft_graph_end(graph, transaction, status);
}

graft_status graft_graph_end(graft_graph *graph, graft_transaction transaction, graft_status status) {
    checkpoint start;
    memcpy(&start, &transaction, sizeof start);
    if (!graph || !start.depth || start.depth > graph->open_transactions)
        return GRAFT_ERR_ARGUMENT;
    if (status != GRAFT_OK && !graph->forgoes_undo) {
        while (graph->journal.count > start.journal)
            undo_entry(graph, graph->journal.items[--graph->journal.count]);
        graph->version = start.version;
        graph->nodes.count = start.nodes;
        graph->edges.count = start.edges;
        graph->ports.count = start.ports;
        graph->infos.count = start.infos;
        graph->extras.count = start.extras;
        graph->regions.count = start.regions;
    }
    graph->open_transactions = start.depth - 1;
    graph->job_depth = graph->job_depth < start.depth ? graph->job_depth : 0;
    if (graph->open_transactions)
        return status;
    graph->saved_nodes.count = graph->saved.count = 0;
    /* Analyses catch up by these entries, until going over the whole graph would cost them no more. */
    if (graph->journal.count > graph->nodes.count)
        graph->journal.count = 0;
    return status;
}
