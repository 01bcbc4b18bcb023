/* Lets the readers of an identity read its input. */
#include "graph/dialect_flags.h"
#include "passes/cleanup/cleanup.h"
#include "passes/registry.h"

/* More control inputs than this stay where they are, or a chain would pass them down again and again. */
enum { MOST_CONTROLS_MOVED = 8 };

static bool is_plain_identity(const graft_node *node) {
    return (node->traits & (GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_FENCE | GRAFT_TRAIT_MARKED)) ==
               GRAFT_TRAIT_IDENTITY &&
           node->input_count == 1 && node->port_count <= 1;
}

static uint32_t first_reader_of(const graft_graph *graph, const graft_node *identity) {
    return identity->port_count ? graph->ports.items[identity->first_port].first_reader : 0;
}

/* Whether it turns a ref into a value, which an unknown op's output may be too, or moves a tensor. */
static bool does_work(const graft_graph *graph, const graft_node *node, graft_port input) {
    const graft_node *from = graft_node_at(graph, input.node.raw);
    return graft_port_record_of(graph, input)->type & GRAFT_TYPE_REF ||
           (from->traits & GRAFT_TRAIT_UNKNOWN && graft_calls_need_types(graph)) ||
           (node->device && node->device != from->device);
}

/* Whether its readers and waiters can wait for what it does, with no more edges than before. */
static bool can_move_controls(const graft_graph *graph, const graft_node *node) {
    size_t users = 0;
    uint32_t traits = 0;
    const uint32_t lists[] = {first_reader_of(graph, node), node->first_waiter};
    for (size_t i = 0; i < GRAFT_COUNT(lists); i++) {
        traits |= graft_traits_of_readers(graph, lists[i]);
        GRAFT_EACH_EDGE_FROM (edge, graph, lists[i])
            users++;
    }
    for (uint32_t slot = node->input_count; slot < graft_edge_count(node); slot++)
        traits |= graft_node_at(graph, graft_edges_of(graph, node)[slot].from)->traits & GRAFT_CALL_LIKE;
    return node->control_count <= MOST_CONTROLS_MOVED && !(traits & (GRAFT_FLOW_TRAITS | GRAFT_CALL_LIKE)) &&
           users * node->control_count <= users + node->control_count;
}

/* Whether going round it could put a control edge beside a call's data edge, where the runtime drops it. */
static bool shields_call(const graft_graph *graph, const graft_node *node, const graft_node *from) {
    if (from->traits & GRAFT_CALL_LIKE && (from->first_waiter || node->first_waiter))
        return true;
    GRAFT_EACH_EDGE_FROM (edge, graph, first_reader_of(graph, node)) {
        const graft_node *reader = graft_node_at(graph, graph->edges.items[edge].to);
        if (graft_ordering_traits(reader) & GRAFT_CALL_LIKE && reader->control_count)
            return true;
    }
    return graft_traits_of_readers(graph, node->first_waiter) & GRAFT_CALL_LIKE;
}

static bool must_stay(const graft_cleanup *cleanup, uint32_t id) {
    const graft_graph *graph = cleanup->graph;
    const graft_node *node = graft_node_at(graph, id);
    graft_port input = graft_edge_source(graft_edges_of(graph, node));
    const graft_node *from = graft_node_at(graph, input.node.raw);
    if (!input.node.raw || does_work(graph, node, input) || graft_is_referred_to(cleanup, id))
        return true;
    /* A control edge cannot name a port, so it could not tell one branch from the other. */
    bool steers = from->traits & GRAFT_FLOW_TRAITS;
    if (node->first_waiter && (steers || graft_is_rim(from) || graft_feeding_skips_work(cleanup, from)))
        return true;
    if (steers && graft_traits_of_readers(graph, first_reader_of(graph, node)) & GRAFT_TRAIT_MERGE)
        return true;
    return graft_hides_switch(graph, graft_port_at(id, 0), input.node.raw) ||
           (node->control_count && !can_move_controls(graph, node)) ||
           (graft_drops_parallel_control(graph) && shields_call(graph, node, from));
}

/* Each user gets the identity's control inputs. That moves the user's edges, so users are listed first. */
static bool pass_controls_on(graft_graph *graph, uint32_t id, graft_arena *scratch) {
    const graft_node node = *graft_node_at(graph, id);
    const uint32_t lists[] = {first_reader_of(graph, &node), node.first_waiter};
    graft_u32_vec users = {0};
    for (size_t i = 0; i < GRAFT_COUNT(lists); i++)
        GRAFT_EACH_EDGE_FROM (edge, graph, lists[i])
            if (!GRAFT_PUSH(scratch, &users, graph->edges.items[edge].to))
                return false;
    for (uint32_t i = 0; i < users.count; i++) {
        for (uint32_t slot = node.input_count; slot < graft_edge_count(&node); slot++) {
            const graft_edge *control = &graft_edges_of(graph, &node)[slot];
            if (!graft_wait_for(graph, users.items[i], (graft_source){control->from, control->port}))
                return false;
        }
    }
    return true;
}

static graft_status clean(void *pass, graft_u32_vec order, graft_arena *scratch, graft_error *err) {
    graft_cleanup *cleanup = pass;
    graft_graph *graph = cleanup->graph;
    graft_u32_vec untidy = {0};
    for (uint32_t i = 0; i < order.count; i++) {
        uint32_t id = order.items[i];
        const graft_node *node = graft_node_at(graph, id);
        if (!is_plain_identity(node) || must_stay(cleanup, id))
            continue;
        GRAFT_NEED(!node->control_count || pass_controls_on(graph, id, scratch));
        graft_edge input = *graft_edges_of(graph, node);
        GRAFT_EACH_EDGE_FROM (edge, graph, first_reader_of(graph, node))
            GRAFT_NEED(graft_write_edge(graph, edge, input.from, input.port));
        GRAFT_NEED(graft_hand_over_waiters(graph, id, input.from, scratch, &untidy) &&
                   graft_erase_node(graph, id));
        cleanup->removed++;
    }
    GRAFT_NEED(graft_tidy_all(graph, &untidy, scratch));
    return GRAFT_OK;
}

graft_status graft_remove_identity_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_cleanup cleanup;
    GRAFT_TRY(graft_cleanup_begin(graph, context, &cleanup, err));
    GRAFT_TRY(graft_clean_regions(graph, is_plain_identity, clean, &cleanup, err));
    return graft_pass_count(context, GRAFT_S("nodes removed"), cleanup.removed, err);
}
