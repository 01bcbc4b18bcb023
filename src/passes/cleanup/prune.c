/* Removes what no output and no effect needs. */
#include "analysis/calls.h"
#include "analysis/live_nodes.h"
#include "graph/dialect_flags.h"
#include "passes/cleanup/cleanup.h"
#include "passes/registry.h"
#include "passes/utils/dead_code.h"

static bool is_root(const graft_cleanup *cleanup, const graft_call_graph *calls, uint32_t id) {
    const graft_graph *graph = cleanup->graph;
    const graft_node *node = graft_node_at(graph, id);
    if (node->traits & GRAFT_TRAIT_HELD || graft_cleanup_marks(cleanup, node))
        return true;
    /* Where callers pick what runs, an effect that no output leads to never happens. */
    if (node->region == GRAFT_MAIN && graft_runs_on_demand(graph))
        return false;
    return graft_deep_traits(graph, calls, id) & (GRAFT_EFFECT_TRAITS | GRAFT_TRAIT_INPUT);
}

/* Empties the inputs that stand for captured values which no body reads any more. */
static bool release_captures(graft_graph *graph, uint32_t owner) {
    const graft_node *node = graft_node_at(graph, owner);
    const graft_node_extra *extra = graft_extra_of(graph, node);
    for (uint32_t index = 0; index < extra->capture_count; index++) {
        bool is_read = false;
        for (uint32_t i = 0; i < extra->body_count; i++) {
            graft_port inner =
                graft_port_at(graft_node_in_place(graph, extra->bodies[i], GRAFT_AT_CAPTURES), index);
            is_read |= inner.node.raw && graft_first_reader(graph, inner).node.raw;
        }
        if (!is_read &&
            !graft_connect(graph, owner, node->input_count - extra->capture_count + index, (graft_port){0}))
            return false;
    }
    return true;
}

static bool prune_region(graft_cleanup *cleanup, const graft_call_graph *calls, graft_live_nodes *live,
                         const graft_ties *ties, uint32_t region) {
    graft_graph *graph = cleanup->graph;
    if (graph->regions.count > GRAFT_MAIN + 1)
        for (uint32_t node = 0; (node = graft_any_next_node(graph, region, node));)
            if (graft_node_at(graph, node)->traits & GRAFT_TRAIT_HAS_BODY && !release_captures(graph, node))
                return false;
    for (uint32_t node = 0; (node = graft_any_next_node(graph, region, node));)
        if (!live->marks[node] && is_root(cleanup, calls, node) && !graft_mark_live(live, node))
            return false;
    return graft_mark_live(live, graft_node_in_place(graph, region, GRAFT_AT_RESULTS)) &&
           (region != GRAFT_MAIN || graft_mark_tied_live(live, ties)) &&
           graft_erase_dead_nodes(graph, live, region, &cleanup->removed);
}

graft_status graft_prune_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_cleanup cleanup;
    graft_call_graph calls;
    graft_live_nodes live;
    graft_ties ties = {0};
    size_t functions = 0;
    GRAFT_TRY(graft_cleanup_begin(graph, context, &cleanup, err));
    GRAFT_TRY(graft_call_graph_of(graph, cleanup.scratch, &calls, err));
    GRAFT_TRY(graft_list_ties(graph, cleanup.scratch, &ties, err));
    GRAFT_NEED(graft_live_nodes_init(&live, graph, cleanup.scratch));
    /* Backwards, so that a body comes before its owner's region. */
    for (uint32_t region = graph->regions.count - 1; region >= GRAFT_MAIN; region--)
        if ((graft_region_at(graph, region)->state & (GRAFT_REGION_LIVE | GRAFT_REGION_FROZEN)) ==
            GRAFT_REGION_LIVE)
            GRAFT_NEED(prune_region(&cleanup, &calls, &live, &ties, region));
    GRAFT_TRY(graft_erase_unused_functions(graph, true, cleanup.scratch, &functions, err));
    GRAFT_TRY(graft_pass_count(context, GRAFT_S("nodes removed"), cleanup.removed, err));
    return graft_pass_count(context, GRAFT_S("functions removed"), functions, err);
}
