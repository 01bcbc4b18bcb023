/* Walking all that a segment runs. */
#include "base/arguments.h"
#include "graft/backend.h"
#include "graph/graph.h"

graft_status graft_segment_nodes(const graft_graph *graph, const graft_segment *segment, graft_arena *storage,
                                 const graft_node_id **out_nodes, size_t *out_count, graft_error *err) {
    GRAFT_REQUIRE(segment);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_nodes);
    GRAFT_REQUIRE(out_count);
    GRAFT_REQUIRE_AS(segment->nodes && segment->node_count, "nodes");
    GRAFT_REQUIRE_ITEMS(segment->copies, segment->copy_count);
    GRAFT_TRY(graft_check_node(graph, segment->nodes[0], err));
    graft_region_id region = graft_node_region(graph, segment->nodes[0]);
    if (region.raw != segment->region.raw)
        return graft_region_order(graph, region, GRAFT_REVERSE_POST_ORDER, NULL, 0, storage, out_nodes,
                                  out_count, err);
    graft_node_id *nodes;
    *out_count = segment->copy_count + segment->node_count;
    GRAFT_NEED(*out_nodes = GRAFT_ALLOC(storage, nodes, *out_count));
    for (size_t i = 0; i < *out_count; i++)
        nodes[i] = i < segment->copy_count ? segment->copies[i] : segment->nodes[i - segment->copy_count];
    return GRAFT_OK;
}
