/* The only code that writes to the graph's tables once they are loaded. Inside a transaction each write is
 * recorded so that it can be undone; a loader writes outside any, and pays nothing. No arguments are checked.
 * Each function returns false when out of memory. */
#ifndef GRAFT_GRAPH_JOURNAL_H
#define GRAFT_GRAPH_JOURNAL_H

#include "base/arguments.h"
#include "graph/graph.h"

/* graft_graph_begin for graft's own work, which sees to the shapes that the model states. */
graft_transaction graft_begin_job(graft_graph *graph);
/* graft_graph_end for an edit that may change shapes. Unless it is part of another job, it sets
 * GRAFT_REGION_RESHAPED. */
graft_status graft_end_reshaping(graft_graph *graph, graft_transaction transaction, graft_status status,
                                 graft_error *err);

/* Each returns the status of `call`, with its edits undone if it failed. */
#define GRAFT_RETURN_ATOMIC(graph, call)                                                                     \
    do {                                                                                                     \
        GRAFT_REQUIRE(graph);                                                                                \
        graft_transaction transaction_ = graft_begin_job(graph);                                             \
        return graft_graph_end(graph, transaction_, call);                                                   \
    } while (0)
#define GRAFT_RETURN_RESHAPING(graph, call)                                                                  \
    do {                                                                                                     \
        GRAFT_REQUIRE(graph);                                                                                \
        graft_transaction transaction_ = graft_begin_job(graph);                                             \
        return graft_end_reshaping(graph, transaction_, call, err);                                          \
    } while (0)

/* Points an edge at another source, or at none. `port` carries GRAFT_CONTROL_BIT. */
bool graft_write_edge(graft_graph *graph, uint32_t edge, uint32_t from, uint32_t port);
/* Saves the node's record and sets `edited` bits; the caller may then change any field but the region and
 * the position, until the next edit. NULL when out of memory. */
graft_node *graft_write_node(graft_graph *graph, uint32_t id, uint32_t edited);
/* Only sets `edited` bits. */
bool graft_write_edited(graft_graph *graph, uint32_t node, uint32_t edited);
/* Sets GRAFT_EDITED_INPUTS on the readers along a list of edges, and on those in bodies that capture them. */
bool graft_write_readers_edited(graft_graph *graph, uint32_t first_edge);
bool graft_write_port(graft_graph *graph, graft_port port, graft_type type, uint32_t info);
/* Puts a node, or none, at a position, which may be the one past the end. The node that was there is then
 * in no region. */
bool graft_write_place(graft_graph *graph, uint32_t region, uint32_t position, uint32_t node);
/* Replaces the stored order, rim included, by `order`, which is in the graph's arena. Every node in it then
 * belongs to the region. */
bool graft_write_order(graft_graph *graph, uint32_t region, graft_u32_vec order);
bool graft_write_region_state(graft_graph *graph, uint32_t region, uint32_t state);
/* Sets GRAFT_REGION_RESHAPED. */
bool graft_write_reshaped(graft_graph *graph);
bool graft_write_declared(graft_graph *graph, const graft_declaration *declared);
bool graft_write_sizes(graft_graph *graph, const graft_size_statement *sizes);
/* Call it before the change. `hook` is in the graph's arena. */
bool graft_write_hook(graft_graph *graph, const graft_undo_hook *hook);

/* A moment in a graph's history, from which an analysis catches up with the edits. */
typedef struct graft_journal_place {
    uint64_t version, writes;
    uint32_t entries;
} graft_journal_place;

static inline graft_journal_place graft_journal_now(const graft_graph *graph) {
    return (graft_journal_place){graph->version, graph->last_version, graph->journal.count};
}

/* Whether the entries from that moment on are all that has happened: none was undone, dropped or left out. */
static inline bool graft_journal_reaches(const graft_graph *graph, graft_journal_place place) {
    return place.entries + (graph->last_version - place.writes) == graph->journal.count;
}

#define GRAFT_ANY_NODE UINT32_MAX
/* The node whose inputs, outputs or meaning an entry changed, or 0 if none. */
uint32_t graft_node_changed_by(const graft_graph *graph, uint32_t entry);
/* Whether all that the entry did was to give one of that node's inputs another source. */
bool graft_is_rewiring(const graft_graph *graph, uint32_t entry);

/* The head of the list that an edge from this source is on. */
static inline uint32_t *graft_list_head(const graft_graph *graph, uint32_t from, uint32_t port) {
    graft_node *node = graft_node_at(graph, from);
    return port & GRAFT_CONTROL_BIT ? &node->first_waiter
                                    : &graph->ports.items[node->first_port + port].first_reader;
}

/* Links an edge in after `previous`, or first if that is 0. For the journal and for loading. */
static inline void graft_link_edge(graft_graph *graph, uint32_t id, uint32_t previous) {
    graft_edge *edges = graph->edges.items, *edge = &edges[id];
    if (!edge->from)
        return;
    uint32_t *link = previous ? &edges[previous].next : graft_list_head(graph, edge->from, edge->port);
    edge->previous = previous;
    edge->next = *link;
    *link = id;
    edges[edge->next].previous = id; /* The dummy takes the write if there is no next edge. */
}

#endif
