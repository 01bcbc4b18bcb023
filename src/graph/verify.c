/* The verifier: everything that passes may assume of a graph. */
#include "graft/verify.h"

#include "base/arguments.h"
#include "graph/declared.h"
#include "graph/dialect_flags.h"
#include "graph/walk.h"

static graft_status verify_edge(const graft_graph *graph, const graft_node *node, uint32_t id, uint32_t slot,
                                graft_error *err) {
    const graft_edge *edge = &graft_edges_of(graph, node)[slot];
    bool control = slot >= node->input_count;
    if (edge->to != id || edge->from >= graph->nodes.count || control != !!(edge->port & GRAFT_CONTROL_BIT))
        return graft_fail(err, GRAFT_ERR_INVALID, "input %u is corrupt", slot);
    /* A captured value that no body reads any more is let go in every dialect. */
    if (!edge->from && !control &&
        (!graft_forbids_empty_inputs(graph) || slot >= graft_own_input_count(graph, node)))
        return GRAFT_OK;
    const graft_node *from = graft_node_at(graph, edge->from);
    graft_string name = graft_name_of(from);
    if (!edge->from)
        return graft_fail(err, GRAFT_ERR_INVALID, "input %u is not connected", slot);
    if (from->traits & GRAFT_TRAIT_ABSENT)
        return graft_fail(err, GRAFT_ERR_INVALID, "input %u is missing: no node is named \"%.*s\"", slot,
                          GRAFT_FMT(name));
    if (from->region != node->region)
        return graft_fail(err, GRAFT_ERR_INVALID, "input %u comes from \"%.*s\", which is %s", slot,
                          GRAFT_FMT(name), from->region ? "in another region" : "removed");
    if (!control && edge->port >= from->port_count)
        return graft_fail(err, GRAFT_ERR_INVALID, "input %u is out of range: \"%.*s\" has no output %u", slot,
                          GRAFT_FMT(name), edge->port);
    return GRAFT_OK;
}

/* Every edge on the list must come from this source and be a current input of a live node. */
static graft_status verify_list(const graft_graph *graph, uint32_t first, uint32_t from, uint32_t port,
                                size_t *listed, graft_error *err) {
    for (uint32_t id = first, previous = 0; id; previous = id, id = graph->edges.items[id].next) {
        const graft_edge *edge = &graph->edges.items[id];
        const graft_node *reader = graft_node_at(graph, edge->to);
        if (edge->from != from ||
            (port & GRAFT_CONTROL_BIT ? !(edge->port & GRAFT_CONTROL_BIT) : edge->port != port) ||
            edge->previous != previous || !reader->region ||
            id - reader->first_edge >= graft_edge_count(reader))
            return graft_fail(err, GRAFT_ERR_INVALID, "its list of readers is corrupt");
        ++*listed;
    }
    return GRAFT_OK;
}

typedef struct edge_counts {
    size_t connected, listed;
} edge_counts;

static graft_status verify_ports(const graft_graph *graph, uint32_t id, edge_counts *counts,
                                 graft_error *err) {
    const graft_node *node = graft_node_at(graph, id);
    for (uint32_t index = 0; index < node->port_count; index++) {
        graft_port port = graft_port_at(id, index);
        GRAFT_TRY(verify_list(graph, graft_port_record_of(graph, port)->first_reader, id, index,
                              &counts->listed, err));
        graft_string name = graft_info_of(graph, port)->name;
        if (name.size && !graft_port_equal(graft_lookup_port(graph, node->region, name), port))
            return graft_fail(err, GRAFT_ERR_INVALID, "another tensor is also named \"%.*s\"",
                              GRAFT_FMT(name));
    }
    return verify_list(graph, node->first_waiter, id, GRAFT_CONTROL_BIT, &counts->listed, err);
}

static graft_status verify_bodies(const graft_graph *graph, uint32_t id, graft_error *err) {
    const graft_node *node = graft_node_at(graph, id);
    const graft_node_extra *extra = graft_extra_of(graph, node);
    for (uint32_t i = 0; i < extra->body_count; i++) {
        graft_region_id body = {extra->bodies[i]};
        if (graft_region_owner(graph, body).raw != id || extra->capture_count > node->input_count ||
            graft_node_output_count(graph, graft_region_captures(graph, body)) > extra->capture_count)
            return graft_fail(err, GRAFT_ERR_INVALID, "body %u does not match it", i);
    }
    return GRAFT_OK;
}

typedef struct search {
    const graft_graph *graph;
    graft_fault_sink sink;
    graft_error fault;
    bool is_broken; /* The region's edges cannot be followed. */
} search;

/* Hands on the outcome of one check, which wrote to s->fault. Fails if the search is to end. */
static graft_status note(search *s, graft_fault_kind kind, graft_status status) {
    if (status == GRAFT_OK || status == GRAFT_ERR_NO_MEMORY)
        return status;
    return s->sink.report && s->sink.report(s->sink.user, kind, &s->fault) ? GRAFT_OK : status;
}

static graft_status note_node(search *s, uint32_t id, graft_fault_kind kind, graft_status status) {
    if (status == GRAFT_OK)
        return GRAFT_OK;
    s->is_broken |= kind == GRAFT_FAULT_STRUCTURE;
    return note(s, kind, graft_blame_node(s->graph, id, status, &s->fault));
}

/* Where inputs name nodes, a colon in the absent node's name is what is left of a malformed port. */
static bool lacks_producer(const graft_graph *graph, const graft_edge *edge) {
    const graft_node *from = graft_node_at(graph, edge->from < graph->nodes.count ? edge->from : 0);
    return from->traits & GRAFT_TRAIT_ABSENT &&
           !(graft_names_nodes(graph) && from->name_size && memchr(from->name, ':', from->name_size));
}

graft_status graft_check_op(const graft_graph *graph, uint32_t id, graft_error *err) {
    if (!graph->dialect.check_node || graft_node_at(graph, id)->traits & GRAFT_TRAIT_IMPLICIT)
        return GRAFT_OK;
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status =
        graph->dialect.check_node(graph->dialect_state, graph, graft_node_id_of(id), &scratch, err);
    graft_arena_release(&scratch);
    return status;
}

static graft_status verify_node(search *s, uint32_t id, edge_counts *counts) {
    const graft_graph *graph = s->graph;
    const graft_node *node = graft_node_at(graph, id);
    graft_error *err = &s->fault;
    if (graft_names_nodes(graph) && !graft_is_rim(node) &&
        graft_lookup_node(graph, node->region, graft_name_of(node)) != id)
        GRAFT_TRY(
            note_node(s, id, GRAFT_FAULT_STRUCTURE,
                      graft_fail(err, GRAFT_ERR_INVALID, "its name is empty or another node has it too")));
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
        const graft_edge *edge = &graft_edges_of(graph, node)[slot];
        GRAFT_TRY(note_node(
            s, id, lacks_producer(graph, edge) ? GRAFT_FAULT_MISSING_PRODUCER : GRAFT_FAULT_STRUCTURE,
            verify_edge(graph, node, id, slot, err)));
        counts->connected += edge->from != 0;
    }
    GRAFT_TRY(note_node(s, id, GRAFT_FAULT_STRUCTURE, verify_ports(graph, id, counts, err)));
    GRAFT_TRY(note_node(s, id, GRAFT_FAULT_STRUCTURE, verify_bodies(graph, id, err)));
    return s->sink.structure_only ? GRAFT_OK
                                  : note_node(s, id, GRAFT_FAULT_OP, graft_check_op(graph, id, err));
}

static graft_status verify_region(search *s, uint32_t region, graft_arena *scratch) {
    const graft_graph *graph = s->graph;
    graft_u32_vec order = graft_region_at(graph, region)->order;
    graft_error *err = &s->fault;
    edge_counts counts = {0};
    s->is_broken = false;
    for (uint32_t position = 0; position < order.count; position++) {
        uint32_t id = order.items[position];
        if (id &&
            (graft_node_at(graph, id)->region != region || graft_node_at(graph, id)->position != position))
            return note(s, GRAFT_FAULT_STRUCTURE,
                        graft_fail(err, GRAFT_ERR_INVALID, "place %u of region %u holds a node of another",
                                   position, region));
        if (id)
            GRAFT_TRY(verify_node(s, id, &counts));
    }
    if (s->is_broken)
        return GRAFT_OK;
    if (counts.connected != counts.listed)
        return note(s, GRAFT_FAULT_STRUCTURE,
                    graft_fail(err, GRAFT_ERR_INVALID, "region %u has %zu edges but lists %zu readers",
                               region, counts.connected, counts.listed));
    if (region == GRAFT_MAIN)
        GRAFT_TRY(note(s, GRAFT_FAULT_STRUCTURE, graft_check_declared(graph, err)));
    return note(s, GRAFT_FAULT_STRUCTURE, graft_order_region(graph, region, NULL, 0, scratch, &order, err));
}

graft_status graft_graph_find_faults(const graft_graph *graph, graft_fault_sink sink, graft_error *err) {
    GRAFT_REQUIRE(graph);
    search s = {graph, sink};
    GRAFT_EACH_REGION (region, graph) {
        graft_arena scratch;
        graft_arena_init(&scratch, graph->arena.allocator);
        graft_status status = verify_region(&s, region, &scratch);
        graft_arena_release(&scratch);
        if (status != GRAFT_OK)
            return graft_fail(err, status, "%s", s.fault.message);
    }
    return GRAFT_OK;
}

graft_status graft_graph_verify(const graft_graph *graph, graft_error *err) {
    return graft_graph_find_faults(graph, (graft_fault_sink){.structure_only = true}, err);
}
