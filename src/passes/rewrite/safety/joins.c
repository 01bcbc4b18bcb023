/* Most rewrites only merge a node into its sole reader. The others make some node outside the match wait for
 * more than it did, which could close a cycle, make it dead, or have it ask for an input it never needed. */
#include "graph/dialect_flags.h"
#include "passes/rewrite/steps.h"

/* Few graphs have a join at all, so this waits for the first. */
static graft_status find_demand(graft_rewriter *rewriter, graft_error *err) {
    while (rewriter->demand.count < rewriter->graph->nodes.count)
        GRAFT_NEED(GRAFT_PUSH(rewriter->arena, &rewriter->demand, (graft_demand_summary){0}));
    GRAFT_TRY(graft_summarise_demand(rewriter->graph, rewriter->region, &rewriter->interface,
                                     &rewriter->region_arena, rewriter->demand.items, err));
    rewriter->demand_known = true;
    rewriter->sources_stale = rewriter->roots_stale = false;
    return GRAFT_OK;
}

static uint64_t sources_beyond(const graft_match *match, const graft_node *node, graft_source source) {
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
        const graft_edge *edge = &graft_edges_of(match->graph, node)[slot];
        if (edge->from == source.from && edge->port == source.port)
            return 0;
    }
    return match->rewriter->demand.items[source.from].sources;
}

graft_status graft_check_join(graft_match *match, uint32_t id) {
    graft_rewriter *rewriter = match->rewriter;
    const graft_replacement *plan = &match->plan;
    if (!rewriter->demand_known)
        GRAFT_TRY(find_demand(rewriter, match->err));
    const graft_node *node = graft_node_at(match->graph, id);
    graft_demand_summary own = rewriter->demand.items[id];
    uint64_t added = 0;
    for (uint32_t i = 0; i < plan->inputs.count; i++)
        added |= sources_beyond(match, node,
                                (graft_source){plan->inputs.items[i].node.raw, plan->inputs.items[i].index});
    for (uint32_t i = 0; i < plan->controls.count; i++)
        added |= sources_beyond(match, node, plan->controls.items[i]);
    if (added & GRAFT_SOURCES_GUARDED)
        return graft_decline(match, id, "would come to depend on a branch, a loop or a queue");
    if (!graft_runs_on_demand(match->graph))
        return GRAFT_OK;
    bool needs_no_more =
        !added || (!((added | own.sources) & GRAFT_SOURCES_UNTOLD) && !(added & ~own.sources));
    bool runs_together = own.root != GRAFT_SEVERAL_ROOTS;
    for (uint32_t i = 0; i < match->rule->nodes.count; i++)
        runs_together &= rewriter->demand.items[match->nodes[i]].root == own.root;
    runs_together |= !own.root; /* It never runs at all. */
    if (!(needs_no_more && !rewriter->sources_stale) && !(runs_together && !rewriter->roots_stale))
        return graft_decline(match, id, "would come to need an input or an effect that it does not now");
    /* A join that only one of the two views allows puts the other out of date until the next sweep. */
    rewriter->sources_stale |= !needs_no_more;
    rewriter->roots_stale |= !runs_together && added;
    return GRAFT_OK;
}

static bool visit(graft_rewriter *rewriter, uint32_t id, uint32_t lowest_rank) {
    graft_site *site = graft_site_of(rewriter, id);
    if (!id || site->rank < lowest_rank || site->stamp == rewriter->stamp)
        return true;
    site->stamp = rewriter->stamp;
    return GRAFT_PUSH(rewriter->arena, &rewriter->pending, id);
}

/* Searches upstream of what the plan reads, but only among the nodes that rank no lower than the match. */
graft_status graft_check_cycle(graft_match *match) {
    graft_error *err = match->err;
    graft_rewriter *rewriter = match->rewriter;
    const graft_replacement *plan = &match->plan;
    uint32_t lowest = UINT32_MAX;
    for (uint32_t i = 0; i < match->rule->nodes.count; i++)
        if (plan->gone >> i & 1)
            lowest = GRAFT_MIN(lowest, graft_site_of(rewriter, match->nodes[i])->rank);
    rewriter->stamp++;
    rewriter->pending.count = 0;
    for (uint32_t i = 0; i < plan->inputs.count; i++)
        GRAFT_NEED(visit(rewriter, plan->inputs.items[i].node.raw, lowest));
    for (uint32_t i = 0; i < plan->controls.count; i++)
        GRAFT_NEED(visit(rewriter, plan->controls.items[i].from, lowest));
    while (rewriter->pending.count) {
        uint32_t id = rewriter->pending.items[--rewriter->pending.count];
        const graft_node *node = graft_node_at(match->graph, id);
        if (graft_is_gone(match, id))
            return graft_decline(match, id,
                                 "leads to an input of the replacement, which would close a cycle");
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
            GRAFT_NEED(visit(rewriter, graft_edges_of(match->graph, node)[slot].from, lowest));
    }
    return GRAFT_OK;
}

static bool raise_readers(graft_rewriter *rewriter, uint32_t first_edge, uint32_t rank) {
    const graft_graph *graph = rewriter->graph;
    GRAFT_EACH_EDGE_FROM (id, graph, first_edge) {
        const graft_edge *edge = &graph->edges.items[id];
        if (graft_site_of(rewriter, edge->to)->rank >= rank ||
            graft_is_back_edge(graft_node_at(graph, edge->from), graft_node_at(graph, edge->to)))
            continue;
        graft_site_of(rewriter, edge->to)->rank = rank;
        if (!GRAFT_PUSH(rewriter->arena, &rewriter->pending, edge->to))
            return false;
    }
    return true;
}

bool graft_raise_rank(graft_rewriter *rewriter, uint32_t start, uint32_t least) {
    const graft_graph *graph = rewriter->graph;
    uint32_t rank = graft_site_of(rewriter, start)->rank =
        GRAFT_MAX(graft_site_of(rewriter, start)->rank, least);
    rewriter->pending.count = 0;
    bool allocated = GRAFT_PUSH(rewriter->arena, &rewriter->pending, start);
    while (allocated && rewriter->pending.count) {
        uint32_t id = rewriter->pending.items[--rewriter->pending.count];
        const graft_node *node = graft_node_at(graph, id);
        allocated = raise_readers(rewriter, node->first_waiter, rank);
        for (uint32_t index = 0; allocated && index < node->port_count; index++)
            allocated = raise_readers(
                rewriter, graft_port_record_of(graph, graft_port_at(id, index))->first_reader, rank);
    }
    return allocated;
}
