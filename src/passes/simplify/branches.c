/* Finding the conditions that are known, in the current region. */
#include "graph/edit.h"
#include "passes/simplify/fold.h"

/* A constant that waits for nothing is there from the start. The constants of a branch wait for its
 * predicate, and so come to wait for such a one. */
static bool drop_needless_waits(graft_folder *f, uint32_t id) {
    graft_graph *graph = f->graph;
    const graft_node *node = graft_node_at(graph, id);
    bool has_dropped = false;
    for (uint32_t slot = node->input_count; !graft_is_rim(node) && slot < graft_edge_count(node); slot++) {
        uint32_t from = graft_edges_of(graph, node)[slot].from;
        const graft_node *source = graft_node_at(graph, from);
        if (!(source->traits & GRAFT_TRAIT_CONSTANT) || graft_edge_count(source))
            continue;
        has_dropped = true;
        if (!graft_write_edge(graph, node->first_edge + slot, 0, 0))
            return false;
    }
    return !has_dropped || graft_tidy_controls(graph, id);
}

static graft_status note_branch(graft_folder *f, uint32_t id, graft_error *err) {
    graft_port condition = graft_node_input(f->graph, graft_node_id_of(id), 0);
    graft_taken_branch taken = {0, graft_follows_effect(f, condition.node.raw)};
    if (f->shapes->marks.items[id] & (GRAFT_SHAPE_FED | GRAFT_SHAPE_STATED) ||
        !graft_can_await(f->graph, condition))
        return GRAFT_OK;
    GRAFT_TRY(graft_find_taken_branch(&f->evaluator, id, &taken.region, err));
    if (taken.region)
        GRAFT_NEED(GRAFT_PUSH(f->scratch, &f->known_branches, (graft_known_branch){id, taken}));
    return GRAFT_OK;
}

graft_status graft_find_branches(graft_folder *f, graft_error *err) {
    uint32_t traits = 0;
    for (uint32_t i = 0; i < f->order.count; i++) {
        uint32_t id = f->order.items[i];
        const graft_node *node = graft_node_at(f->graph, id);
        traits |= node->traits;
        if (node->traits & (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY) && !(node->traits & GRAFT_TRAIT_MARKED))
            GRAFT_TRY(note_branch(f, id, err));
        GRAFT_NEED(!node->control_count || drop_needless_waits(f, id));
    }
    return traits & GRAFT_TRAIT_SWITCH ? graft_resolve_switches(f, err) : GRAFT_OK;
}

graft_status graft_take_branches(graft_folder *f, graft_error *err) {
    graft_taken_branch *taken;
    GRAFT_NEED(GRAFT_ZEROED(f->scratch, taken, f->graph->nodes.count));
    for (uint32_t i = 0; i < f->known_branches.count; i++)
        taken[f->known_branches.items[i].node] = f->known_branches.items[i].taken;
    return graft_inline_branches(f->graph, taken, &f->branches, err);
}
