/* Checking ids, and saying where in the graph a failure is. */
#include "base/arguments.h"
#include "graph/graph.h"

graft_status graft_check_node(const graft_graph *graph, graft_node_id node, graft_error *err) {
    GRAFT_REQUIRE(graph);
    if (graft_node_exists(graph, node))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_ARGUMENT, "node id %u is not a node of this graph", node.raw);
}

graft_status graft_check_inner_node(const graft_graph *graph, graft_node_id node, graft_error *err) {
    GRAFT_TRY(graft_check_node(graph, node, err));
    if (graft_is_rim(graft_node_at(graph, node.raw)))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "node id %u is part of a region's rim", node.raw);
    return GRAFT_OK;
}

graft_status graft_check_region(const graft_graph *graph, graft_region_id region, graft_error *err) {
    GRAFT_REQUIRE(graph);
    if (graft_region_kind_of(graph, region))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_ARGUMENT, "region id %u is not a region of this graph", region.raw);
}

graft_status graft_blame_region(const graft_graph *graph, uint32_t id, graft_status status,
                                graft_error *err) {
    const graft_region *region = graft_region_at(graph, id);
    if (status == GRAFT_OK || !id || id == GRAFT_MAIN)
        return status;
    graft_error_prepend(err, "%s \"%.*s\"", region->owner ? "body" : "function", GRAFT_FMT(region->name));
    return region->owner ? graft_blame_node(graph, region->owner, status, err) : status;
}

graft_status graft_blame_node(const graft_graph *graph, uint32_t id, graft_status status, graft_error *err) {
    const graft_node *node = graft_node_at(graph, id);
    if (status == GRAFT_OK)
        return status;
    if (graft_is_rim(node)) {
        graft_error_prepend(err, node->position == GRAFT_AT_RESULTS ? "outputs" : "inputs");
    } else {
        graft_string label = graft_node_label(graph, graft_node_id_of(id)), op = graft_op_of(graph, node);
        graft_error_prepend(err, "node \"%.*s\" (%.*s)", GRAFT_FMT(label), GRAFT_FMT(op));
    }
    return graft_blame_region(graph, node->region, status, err);
}
