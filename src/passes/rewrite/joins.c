/* Most rewrites only merge a node into its sole reader. The others make some node outside the match wait for
 * more than it did, which could close a cycle, make it dead, or have it ask for an input it never needed. */
#include "graph/dialect_flags.h"
#include "passes/rewrite/rewriter.h"

/* In graft_dependence.sources, above the bits that stand for one node each. */
#define SOURCE_BITS 62
#define UNTOLD (UINT64_C(1) << 62)  /* There are more than the bits tell, or a feed may cut some off. */
#define GUARDED (UINT64_C(1) << 63) /* Control flow or a blocking node lies upstream. */

#define SEVERAL_SETS UINT32_MAX

static void add_fetch_set(graft_dependence *needs, uint32_t set) {
    if (set)
        needs->fetch_set = needs->fetch_set && needs->fetch_set != set ? SEVERAL_SETS : set;
}

static void find_sources(graft_rewriter *engine, const graft_u32_vec *order) {
    const graft_graph *graph = engine->graph;
    unsigned used = 0;
    for (uint32_t i = 0; i < order->count; i++) {
        uint32_t id = order->items[i];
        const graft_node *node = graft_node_at(graph, id);
        uint64_t sources = node->traits & (GRAFT_FLOW_TRAITS | GRAFT_TRAIT_BLOCKING) ? GUARDED : 0;
        bool fed = graft_site_of(engine, id)->flags & GRAFT_SITE_FED;
        if (fed || node->traits & (GRAFT_TRAIT_INPUT | GRAFT_EFFECT_TRAITS | GRAFT_TRAIT_CALL))
            sources |=
                used < SOURCE_BITS && !(fed && graft_edge_count(node)) ? UINT64_C(1) << used++ : UNTOLD;
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
            sources |= engine->needs.items[graft_edges_of(graph, node)[slot].from].sources;
        engine->needs.items[id] = (graft_dependence){sources};
    }
}

static void find_fetch_sets(graft_rewriter *engine, const graft_u32_vec *order) {
    const graft_graph *graph = engine->graph;
    const graft_interface *interface = &engine->interface;
    graft_dependence *needs = engine->needs.items;
    needs[graft_node_in_place(graph, engine->region, GRAFT_AT_RESULTS)].fetch_set = SEVERAL_SETS - 1;
    for (uint32_t i = 0; engine->region == GRAFT_MAIN && i < interface->fetches.count; i++) {
        const graft_exposed *fetch = &interface->fetches.items[i];
        add_fetch_set(&needs[fetch->port.node.raw],
                      fetch->signature ? fetch->signature : interface->signature_count + 1 + i);
    }
    for (uint32_t i = order->count; i-- > 0;) {
        uint32_t id = order->items[i];
        const graft_node *node = graft_node_at(graph, id);
        bool untold =
            node->traits & GRAFT_TRAIT_NEXT_ITERATION || graft_site_of(engine, id)->flags & GRAFT_SITE_FED;
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
            add_fetch_set(&needs[graft_edges_of(graph, node)[slot].from],
                          untold ? SEVERAL_SETS : needs[id].fetch_set);
    }
}

/* Few graphs have a join at all, so this waits for the first. */
static graft_status find_needs(graft_rewriter *engine, graft_error *err) {
    graft_u32_vec order;
    GRAFT_TRY(graft_order_region(engine->graph, engine->region, NULL, 0, &engine->region_arena, &order, err));
    while (engine->needs.count < engine->graph->nodes.count)
        GRAFT_NEED(GRAFT_PUSH(engine->arena, &engine->needs, (graft_dependence){0}));
    find_sources(engine, &order);
    find_fetch_sets(engine, &order);
    engine->needs_known = true;
    engine->sources_stale = engine->fetch_sets_stale = false;
    return GRAFT_OK;
}

static uint64_t sources_beyond(const graft_match *match, const graft_node *node, graft_source source) {
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
        const graft_edge *edge = &graft_edges_of(match->graph, node)[slot];
        if (edge->from == source.from && edge->port == source.port)
            return 0;
    }
    return match->engine->needs.items[source.from].sources;
}

graft_status graft_check_join(graft_match *match, uint32_t id) {
    graft_rewriter *engine = match->engine;
    const graft_replacement *plan = &match->plan;
    if (!engine->needs_known)
        GRAFT_TRY(find_needs(engine, match->err));
    const graft_node *node = graft_node_at(match->graph, id);
    graft_dependence own = engine->needs.items[id];
    uint64_t added = 0;
    for (uint32_t i = 0; i < plan->inputs.count; i++)
        added |= sources_beyond(match, node,
                                (graft_source){plan->inputs.items[i].node.raw, plan->inputs.items[i].index});
    for (uint32_t i = 0; i < plan->controls.count; i++)
        added |= sources_beyond(match, node, plan->controls.items[i]);
    if (added & GUARDED)
        return graft_decline(match, id, "would come to depend on a branch, a loop or a queue");
    if (!graft_runs_on_demand(match->graph))
        return GRAFT_OK;
    bool needs_no_more = !added || (!((added | own.sources) & UNTOLD) && !(added & ~own.sources));
    bool runs_together = own.fetch_set != SEVERAL_SETS;
    for (uint32_t i = 0; i < match->rule->nodes.count; i++)
        runs_together &= engine->needs.items[match->nodes[i]].fetch_set == own.fetch_set;
    runs_together |= !own.fetch_set; /* It never runs at all. */
    if (!(needs_no_more && !engine->sources_stale) && !(runs_together && !engine->fetch_sets_stale))
        return graft_decline(match, id, "would come to need an input or an effect that it does not now");
    /* A join that only one of the two views allows puts the other out of date until the next sweep. */
    engine->sources_stale |= !needs_no_more;
    engine->fetch_sets_stale |= !runs_together && added;
    return GRAFT_OK;
}

static bool visit(graft_rewriter *engine, uint32_t id, uint32_t lowest_rank) {
    graft_site *site = graft_site_of(engine, id);
    if (!id || site->rank < lowest_rank || site->stamp == engine->stamp)
        return true;
    site->stamp = engine->stamp;
    return GRAFT_PUSH(engine->arena, &engine->pending, id);
}

/* Searches upstream of what the plan reads, but only among the nodes that rank no lower than the match. */
graft_status graft_check_cycle(graft_match *match) {
    graft_error *err = match->err;
    graft_rewriter *engine = match->engine;
    const graft_replacement *plan = &match->plan;
    uint32_t lowest = UINT32_MAX;
    for (uint32_t i = 0; i < match->rule->nodes.count; i++)
        if (plan->gone >> i & 1)
            lowest = GRAFT_MIN(lowest, graft_site_of(engine, match->nodes[i])->rank);
    engine->stamp++;
    engine->pending.count = 0;
    for (uint32_t i = 0; i < plan->inputs.count; i++)
        GRAFT_NEED(visit(engine, plan->inputs.items[i].node.raw, lowest));
    for (uint32_t i = 0; i < plan->controls.count; i++)
        GRAFT_NEED(visit(engine, plan->controls.items[i].from, lowest));
    while (engine->pending.count) {
        uint32_t id = engine->pending.items[--engine->pending.count];
        const graft_node *node = graft_node_at(match->graph, id);
        if (graft_is_gone(match, id))
            return graft_decline(match, id,
                                 "leads to an input of the replacement, which would close a cycle");
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
            GRAFT_NEED(visit(engine, graft_edges_of(match->graph, node)[slot].from, lowest));
    }
    return GRAFT_OK;
}

static bool raise_readers(graft_rewriter *engine, uint32_t first_edge, uint32_t rank) {
    const graft_graph *graph = engine->graph;
    GRAFT_EACH_EDGE_FROM (id, graph, first_edge) {
        const graft_edge *edge = &graph->edges.items[id];
        if (graft_site_of(engine, edge->to)->rank >= rank ||
            graft_is_back_edge(graft_node_at(graph, edge->from), graft_node_at(graph, edge->to)))
            continue;
        graft_site_of(engine, edge->to)->rank = rank;
        if (!GRAFT_PUSH(engine->arena, &engine->pending, edge->to))
            return false;
    }
    return true;
}

bool graft_raise_rank(graft_rewriter *engine, uint32_t start, uint32_t least) {
    const graft_graph *graph = engine->graph;
    uint32_t rank = graft_site_of(engine, start)->rank = GRAFT_MAX(graft_site_of(engine, start)->rank, least);
    engine->pending.count = 0;
    bool allocated = GRAFT_PUSH(engine->arena, &engine->pending, start);
    while (allocated && engine->pending.count) {
        uint32_t id = engine->pending.items[--engine->pending.count];
        const graft_node *node = graft_node_at(graph, id);
        allocated = raise_readers(engine, node->first_waiter, rank);
        for (uint32_t index = 0; allocated && index < node->port_count; index++)
            allocated = raise_readers(
                engine, graft_port_record_of(graph, graft_port_at(id, index))->first_reader, rank);
    }
    return allocated;
}
