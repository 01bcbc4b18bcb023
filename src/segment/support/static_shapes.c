/* Back ends that compile for fixed sizes. */
#include "analysis/shapes/open_sizes.h"
#include "segment/support/support.h"

graft_status graft_require_static_shapes(const graft_graph *graph, const graft_settings *settings,
                                         size_t backend, graft_arena *scratch, graft_support *support,
                                         graft_error *err) {
    graft_live_nodes needed = {0};
    GRAFT_TRY(graft_shapes_update(settings->shapes, err));
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        graft_port tensor;
        if (!(support->backends[id] >> backend & 1) ||
            graft_node_at(graph, id)->traits & GRAFT_TRAIT_CONSTANT ||
            !graft_find_open_tensor(settings->shapes, graft_node_id_of(id), &tensor))
            continue;
        /* A trial only asks what one more op would gain. */
        if (!settings->assumed_op && graft_lowest_bit(support->backends[id]) == backend &&
            graft_is_left_to_caller(settings->shapes, tensor)) {
            if (!needed.marks)
                GRAFT_TRY(graft_mark_needed(graph, scratch, &needed, err));
            if (needed.marks[id] & GRAFT_LIVE) {
                const char *who =
                    graft_string_format(scratch, "back end \"%s\"", settings->backends[backend].name).data;
                return who ? graft_ask_for_sizes(settings->shapes, who, scratch, err) : graft_no_memory(err);
            }
        }
        GRAFT_NEED(graft_refuse(support, id, backend, GRAFT_REASON_UNKNOWN_SHAPE,
                                tensor.node.raw == id ? "the shape of an output is not static"
                                                      : "the shape of an input is not static"));
    }
    return GRAFT_OK;
}
