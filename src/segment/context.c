#include "segment/context.h"

#include "analysis/branches.h"
#include "analysis/demand.h"
#include "base/keys.h"
#include "graph/dialect_flags.h"

/* A context is an earlier one, refined by two more facts. */
typedef struct context_key {
    uint32_t earlier, first, second;
} context_key;

uint32_t *graft_context_array(graft_contexts *contexts) {
    return graft_arena_zeroed(contexts->scratch, contexts->interface->mark_count, sizeof(uint32_t));
}

bool graft_split_contexts(graft_contexts *contexts, const uint32_t *first, const uint32_t *second) {
    if (!contexts->of && !(contexts->of = graft_context_array(contexts)))
        return false;
    context_key last = {0};
    uint32_t last_id = 0;
    for (uint32_t position = 0; position < contexts->interface->mark_count; position++) {
        context_key key = {contexts->of[position], first[position], second ? second[position] : 0};
        if (!last_id || memcmp(&key, &last, sizeof key) != 0) {
            last = key;
            last_id = GRAFT_INTERN_KEY(contexts->scratch, &contexts->distinct, key);
        }
        if (!(contexts->of[position] = last_id))
            return false;
    }
    return true;
}

static graft_status order_with_loops(graft_contexts *contexts, graft_error *err) {
    const graft_dependencies *extra = &contexts->extra;
    graft_u32_vec order;
    graft_status status = graft_order_region(contexts->graph, contexts->region, extra->items, extra->count,
                                             contexts->scratch, &order, err);
    if (status == GRAFT_OK)
        contexts->order = order;
    if (status != GRAFT_ERR_CYCLE)
        return status;
    /* A loop's result flows back into the same loop, so there is no telling which calls would wait forever.
     */
    contexts->extra.count = 0;
    GRAFT_EACH_NODE (node, contexts->graph, contexts->region)
        graft_exclude(contexts->support, node, GRAFT_REASON_TANGLED_LOOP);
    return GRAFT_OK;
}

/* One dead input kills a whole call, and a call cannot span two loop frames. */
static graft_status split_by_flow(graft_contexts *contexts, graft_error *err) {
    graft_branches branches;
    GRAFT_TRY(graft_branches_of(contexts->graph, contexts->region, contexts->scratch, &branches, err));
    contexts->extra = branches.loop_order;
    GRAFT_NEED(!branches.count || (graft_split_contexts(contexts, branches.frame, branches.loop_guards) &&
                                   graft_split_contexts(contexts, branches.guards, NULL)));
    return GRAFT_OK;
}

/* A runtime's optimiser may rewrite a reader right through a fed node, unless that reader is fetched. Behind
 * a stub it would not be, and the feed would be ignored. */
static void hold_fetched_readers(graft_contexts *contexts, graft_port feed) {
    const graft_graph *graph = contexts->graph;
    if (graft_node_at(graph, feed.node.raw)->traits & GRAFT_TRAIT_INPUT || feed.index == GRAFT_WHOLE_NODE)
        return;
    GRAFT_EACH_READER (edge, graph, feed) {
        uint32_t reader = graph->edges.items[edge].to;
        if (graft_marks_of(contexts->interface, graft_node_at(graph, reader)) & GRAFT_FETCHED)
            graft_exclude(contexts->support, reader, GRAFT_REASON_READS_FEED);
    }
}

/* A call runs whole, so its nodes must be needed by the same outputs. */
static graft_status split_by_demand(graft_contexts *contexts, const graft_demand_query *query,
                                    graft_error *err) {
    graft_demand demand;
    GRAFT_TRY(graft_demand_of(query, &demand, err));
    if (!demand.roots)
        return GRAFT_OK;
    GRAFT_NEED(graft_split_contexts(contexts, demand.roots, demand.roots_through_feeds));
    const uint32_t *stored = graft_region_at(contexts->graph, contexts->region)->order.items;
    for (uint32_t position = GRAFT_AT_FIRST; position < contexts->interface->mark_count; position++)
        if (!demand.roots[position] && stored[position])
            graft_exclude(contexts->support, stored[position], GRAFT_REASON_NOT_NEEDED);
    for (uint32_t i = 0; i < demand.inner_feeds.count; i++)
        hold_fetched_readers(contexts, demand.inner_feeds.items[i]);
    /* An optimiser drops a control edge when another path orders its ends, even a path through a node that is
     * then fed. A call must not make such a path, so its nodes have the same feeds before and after them. */
    GRAFT_NEED(!demand.feeds_before ||
               graft_split_contexts(contexts, demand.feeds_before, demand.feeds_after));
    return GRAFT_OK;
}

/* A node that a blocking node waits for must not come to wait for any blocking node that it did not before,
 * or the call would deadlock. */
static graft_status split_by_blocking(graft_contexts *contexts, const graft_demand_query *query,
                                      graft_error *err) {
    graft_blocking blocking;
    GRAFT_TRY(graft_blocking_of(query, &blocking, err));
    bool at_risk = false;
    for (uint32_t i = 0; blocking.waits_for && i < contexts->order.count; i++) {
        uint32_t id = contexts->order.items[i];
        const graft_node *node = graft_node_at(contexts->graph, id);
        bool holds_up = blocking.holds_up[node->position];
        /* Earlier calls count, or a second partition would find classes other than the first did. */
        at_risk |= holds_up && (contexts->support->backends[id] || node->traits & GRAFT_TRAIT_MARKED);
        if (!holds_up && blocking.waits_for[node->position])
            blocking.waits_for[node->position] = UINT32_MAX;
    }
    GRAFT_NEED(!at_risk || graft_split_contexts(contexts, blocking.waits_for, NULL));
    return GRAFT_OK;
}

graft_status graft_find_contexts(graft_contexts *contexts, graft_error *err) {
    const graft_graph *graph = contexts->graph;
    uint32_t traits = contexts->support->region_traits[contexts->region];
    if (traits & GRAFT_TRAIT_ABSENT)
        return graft_graph_verify(graph, err); /* It names what is missing. */
    for (uint32_t i = 0; i < contexts->interface->feeds.count; i++)
        graft_exclude(contexts->support, contexts->interface->feeds.items[i].port.node.raw,
                      GRAFT_REASON_INPUT);
    GRAFT_TRY(graft_quick_order(graph, contexts->region, contexts->scratch, &contexts->order, err));
    if (traits & GRAFT_FLOW_TRAITS)
        GRAFT_TRY(split_by_flow(contexts, err));
    if (contexts->extra.count)
        GRAFT_TRY(order_with_loops(contexts, err));
    GRAFT_NEED(graft_add_effect_order(graph, contexts->region, contexts->scratch, &contexts->extra));
    const graft_demand_query query = {
        graph,  contexts->calls, contexts->interface, contexts->scratch, contexts->region,
        traits, contexts->order};
    if (graft_runs_on_demand(graph))
        GRAFT_TRY(split_by_demand(contexts, &query, err));
    return traits & GRAFT_TRAIT_BLOCKING ? split_by_blocking(contexts, &query, err) : GRAFT_OK;
}
