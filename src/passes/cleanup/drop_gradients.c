/* Takes their own gradients from the nodes of a model that will only be run, so that other passes may move
 * them. */
#include "analysis/calls.h"
#include "graph/journal.h"
#include "passes/registry.h"

graft_status graft_drop_gradients_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_string name = graft_str(graph->dialect.gradient_attr);
    size_t dropped = 0;
    for (uint32_t id = 1; name.size && id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        graft_attr attr;
        if (!node->region || !graft_is_annotated(node) ||
            graft_region_at(graph, node->region)->state & GRAFT_REGION_FROZEN)
            continue;
        GRAFT_TRY(graft_own_attr(graph, node, name, graft_pass_scratch(context), &attr, err));
        if (!graft_attr_is_set(&attr))
            continue;
        GRAFT_TRY(graft_node_remove_attr(graph, graft_node_id_of(id), name, err));
        dropped++;
    }
    /* Only a cast needs the mark, and without one the pass may have changed nothing. */
    uint32_t state = graft_region_at(graph, GRAFT_MAIN)->state;
    if (!(state & GRAFT_REGION_UNTRAINED) &&
        graft_symbol_find(&graph->ops, graft_str(graph->dialect.cast_op)))
        GRAFT_NEED(graft_write_region_state(graph, GRAFT_MAIN, state | GRAFT_REGION_UNTRAINED));
    return graft_pass_count(context, GRAFT_S("gradients dropped"), dropped, err);
}
