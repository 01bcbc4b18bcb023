/* What the clean-ups share. */
#include "passes/cleanup/cleanup.h"

#include "graph/walk.h"

graft_status graft_cleanup_begin(graft_graph *graph, graft_pass_context *context, graft_cleanup *cleanup,
                                 graft_error *err) {
    *cleanup = (graft_cleanup){graph, graft_pass_scratch(context)};
    return graft_interface_of(graph, GRAFT_MAIN, cleanup->scratch, &cleanup->interface, err);
}

graft_status graft_clean_regions(graft_graph *graph, bool (*wanted)(const graft_node *node),
                                 graft_region_cleaner *clean, void *pass, graft_error *err) {
    GRAFT_EACH_REGION (region, graph) {
        bool has_work = !wanted;
        for (uint32_t at = 1; !has_work && at < graft_region_at(graph, region)->order.count; at++)
            has_work = wanted(graft_node_at(graph, graft_node_in_place(graph, region, at)));
        if (!has_work || graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN)
            continue;
        graft_arena scratch;
        graft_arena_init(&scratch, graph->arena.allocator);
        graft_u32_vec order;
        graft_status status = graft_quick_order(graph, region, &scratch, &order, err);
        if (status == GRAFT_OK)
            status = clean(pass, order, &scratch, err);
        graft_arena_release(&scratch);
        GRAFT_TRY(status);
    }
    return GRAFT_OK;
}

bool graft_is_referred_to(const graft_cleanup *cleanup, uint32_t id) {
    const graft_graph *graph = cleanup->graph;
    const graft_node *node = graft_node_at(graph, id);
    return node->traits & GRAFT_TRAIT_HELD || graft_cleanup_marks(cleanup, node) ||
           graft_reaches_rim(graph, node->first_waiter) || graft_is_result(graph, id);
}
