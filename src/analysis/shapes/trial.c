#include "analysis/shapes/trial.h"

graft_status graft_shapes_accept_edits(graft_shapes *shapes, uint32_t region, graft_error *err) {
    const graft_graph *graph = shapes->graph;
    /* The ids of what was undone will be given out again. */
    shapes->facts.count = GRAFT_MIN(shapes->facts.count, graph->ports.count);
    shapes->joined.count = GRAFT_MIN(shapes->joined.count, graph->ports.count);
    shapes->marks.count = GRAFT_MIN(shapes->marks.count, graph->nodes.count);
    shapes->regions.items[region].order.count = 0;
    /* An update might start again, and free the facts that the caller holds. */
    GRAFT_NEED(graft_shapes_grow_tables(shapes));
    shapes->seen = graft_journal_now(graph);
    return GRAFT_OK;
}

graft_status graft_shapes_infer_alone(graft_shapes *shapes, uint32_t node, const char **conflict,
                                      graft_error *err) {
    const graft_region_shapes *regions = shapes->regions.items;
    uint32_t region = graft_node_at(shapes->graph, node)->region, call_site = regions[region].call_site;
    graft_eval e;
    shapes->error = err;
    /* The scope is not unconditional: the node may not last, so no bound is learnt from it. */
    shapes->scope = (graft_shape_scope){
        .call_site =
            call_site ? call_site : regions[graft_outermost_region(shapes->graph, region)].call_site};
    graft_infer_node(shapes, node);
    if (conflict && graft_begin_eval(shapes, node, &e) && (e.rule = graft_shape_rule_of(shapes, node))) {
        e.rule->infer(&e);
        *conflict = e.conflict;
    }
    shapes->scope = (graft_shape_scope){0};
    graft_shapes_note_status(shapes, GRAFT_OK);
    return shapes->status;
}
