#include "passes/partition/duplicate.h"

#include "graph/dialect_flags.h"
#include "passes/utils/plumbing.h"

graft_status graft_duplicate_node(graft_graph *graph, uint32_t id, uint32_t *name_counter,
                                  graft_arena *scratch, uint32_t *copy, graft_error *err) {
    const graft_node node = *graft_node_at(graph, id);
    graft_string name = graft_scoped_name(graph, node.region, graft_node_label(graph, graft_node_id_of(id)),
                                          GRAFT_S("copy"), name_counter, scratch);
    GRAFT_NEED(name.data && (*copy = graft_copy_node(graph, id, node.region, 0, name)) &&
               graft_index_node(graph, *copy) &&
               graft_resize_inputs(graph, *copy, node.input_count, node.control_count));
    for (uint32_t slot = 0; slot < graft_edge_count(&node); slot++) {
        graft_edge edge = graft_edges_of(graph, &node)[slot];
        GRAFT_NEED(
            graft_write_edge(graph, graft_node_at(graph, *copy)->first_edge + slot, edge.from, edge.port));
    }
    return graft_names_nodes(graph) ? GRAFT_OK : graft_port_rename(graph, graft_port_at(*copy, 0), name, err);
}
