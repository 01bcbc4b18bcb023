#include "segment/context.h"

#include "graph/dialect_flags.h"

uint32_t *graft_context_array(graft_contexts *contexts) {
    return graft_arena_zeroed(contexts->scratch, contexts->interface->mark_count, sizeof(uint32_t));
}

bool graft_split_contexts(graft_contexts *contexts, const uint32_t *first, const uint32_t *second) {
    if (contexts->sets.failed || (!contexts->of && !(contexts->of = graft_context_array(contexts))))
        return false;
    graft_tuple last = {0};
    uint32_t last_id = 0;
    for (uint32_t position = 0; position < contexts->interface->mark_count; position++) {
        graft_tuple key = {contexts->of[position], first[position], second ? second[position] : 0};
        if (!last_id || memcmp(&key, &last, sizeof key) != 0)
            last_id = graft_tuple_intern(contexts->scratch, &contexts->distinct, last = key);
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

graft_status graft_find_contexts(graft_contexts *contexts, graft_error *err) {
    const graft_graph *graph = contexts->graph;
    uint32_t traits = contexts->support->region_traits[contexts->region];
    contexts->sets.arena = contexts->scratch;
    if (traits & GRAFT_TRAIT_ABSENT)
        return graft_graph_verify(graph, err); /* It names what is missing. */
    for (uint32_t i = 0; i < contexts->interface->feeds.count; i++)
        graft_exclude(contexts->support, contexts->interface->feeds.items[i].port.node.raw,
                      GRAFT_REASON_INPUT);
    GRAFT_TRY(graft_quick_order(graph, contexts->region, contexts->scratch, &contexts->order, err));
    if (traits & GRAFT_FLOW_TRAITS)
        GRAFT_TRY(graft_split_by_flow(contexts, err));
    if (contexts->extra.count)
        GRAFT_TRY(order_with_loops(contexts, err));
    GRAFT_NEED(graft_add_effect_order(graph, contexts->region, contexts->scratch, &contexts->extra));
    if (graft_runs_on_demand(graph))
        GRAFT_TRY(graft_split_by_demand(contexts, err));
    return traits & GRAFT_TRAIT_BLOCKING ? graft_split_by_blocking(contexts, err) : GRAFT_OK;
}
