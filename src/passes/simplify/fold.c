/* One sweep of folding: what each node is tied to, the rewrites, and removing what they leave unread. */
#include "passes/simplify/fold.h"

#include "graph/edit.h"
#include "graph/walk.h"

static void find_ties(graft_folder *f) {
    const graft_graph *graph = f->graph;
    unsigned inputs = 0;
    for (uint32_t i = 0; i < f->order.count; i++) {
        uint32_t id = f->order.items[i];
        const graft_node *node = graft_node_at(graph, id);
        graft_node_ties ties = {!graft_is_rim(node) && graft_deep_traits(graph, &f->calls, id) &
                                                           (GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS)};
        if (node->traits & GRAFT_TRAIT_INPUT || f->shapes->marks.items[id] & GRAFT_SHAPE_FED)
            ties.inputs = (uint64_t)1 << GRAFT_MIN(inputs, 63u), inputs++;
        for (const graft_edge *edge = graft_edges_of(graph, node), *end = edge + graft_edge_count(node);
             edge < end; edge++) {
            ties.follows_effect |= f->ties[edge->from].follows_effect;
            ties.inputs |= f->ties[edge->from].inputs;
        }
        f->ties[id] = ties;
        f->goes_if_unused[id] =
            graft_node_is_used(graph, id) && !graft_is_rim(node) && !graft_is_visible(f, node) &&
            !(graft_deep_traits(graph, &f->calls, id) & (GRAFT_EFFECT_TRAITS | GRAFT_TRAIT_INPUT));
    }
}

/* A node that has lost its last reader would otherwise become an output of a model that declares none. */
static bool remove_unread(graft_folder *f) {
    graft_graph *graph = f->graph;
    for (uint32_t i = f->order.count; i--;) {
        uint32_t id = f->order.items[i];
        if (id < f->node_count && f->goes_if_unused[id] && graft_node_at(graph, id)->region &&
            !graft_node_is_used(graph, id) && !graft_erase_node(graph, id))
            return false;
    }
    return true;
}

static graft_status fold_regions(graft_folder *f, graft_error *err) {
    graft_graph *graph = f->graph;
    const bool *in_segment;
    GRAFT_TRY(graft_shapes_update(f->shapes, err));
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, f->scratch, &f->interface, err));
    GRAFT_TRY(graft_call_graph_of(graph, f->scratch, &f->calls, err));
    GRAFT_NEED(GRAFT_ZEROED(f->scratch, f->ties, graph->nodes.count) &&
               GRAFT_ZEROED(f->scratch, f->goes_if_unused, graph->nodes.count) &&
               (in_segment = graft_find_segment_regions(graph, &f->calls, f->scratch)));
    f->node_count = graph->nodes.count;
    f->known_branches.count = f->known_branches.capacity = 0;
    GRAFT_TRY(graft_start_folding(f, err));
    GRAFT_EACH_REGION (region, graph) {
        if (graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN || in_segment[region])
            continue;
        f->region = region;
        GRAFT_TRY(graft_quick_order(graph, region, f->scratch, &f->order, err));
        find_ties(f);
        GRAFT_TRY(graft_fold_constants(f, err));
        if (f->shares_sizes)
            GRAFT_TRY(graft_share_sizes(f, err));
        GRAFT_TRY(graft_bypass_awaited_sizes(f, err));
        if (f->takes_branches)
            GRAFT_TRY(graft_find_branches(f, err));
        GRAFT_NEED(remove_unread(f));
    }
    if (!f->known_branches.count)
        return GRAFT_OK;
    GRAFT_TRY(graft_take_branches(f, err));
    GRAFT_TRY(graft_quick_order(graph, GRAFT_MAIN, f->scratch, &f->order, err));
    GRAFT_NEED(remove_unread(f));
    return GRAFT_OK;
}

graft_status graft_fold(graft_folder *f, graft_shapes *shapes, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, f->graph->arena.allocator);
    graft_arena_init(&f->evaluator.storage, f->graph->arena.allocator);
    f->shapes = shapes;
    f->scratch = &scratch;
    graft_status status = fold_regions(f, err);
    graft_arena_release(&f->evaluator.storage);
    graft_arena_release(&scratch);
    return status;
}
