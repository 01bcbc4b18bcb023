/* Which nodes stay out of segments so that a model that passes onnx.checker's full check still does.
 *
 * Once the checker meets an op that it does not know, it forgives untyped values in the rest of that graph
 * or function. A call hides the op, so the saver states the types of the call's outputs instead. That takes
 * known types and a graph: the checker reads no value_info in a function. Elsewhere the op must stay in
 * sight, which also keeps outside the nodes that run its region. */
#include "analysis/calls.h"
#include "formats/onnx/onnx.h"
#include "graph/walk.h"

typedef struct region_facts {
    bool states_results, is_segment;
    /* What runs it may be unable to state its results' types, so the checker must find them as it did. */
    bool is_nested;
    /* The checker may be forgiving nodes that no edge joins to an unknown op, just for coming after it. So
     * those from the first such op to `last_fixed`, by position, must keep their order. */
    uint32_t first_unknown, last_fixed;
} region_facts;

static bool has_untyped_reader(const graft_graph *graph, const graft_node *node) {
    const graft_port_record *ports = &graph->ports.items[node->first_port];
    for (uint32_t index = 0; index < node->port_count; index++)
        if (!ports[index].type && ports[index].first_reader)
            return true;
    return false;
}

static bool states_its_results(const graft_graph *graph, uint32_t id) {
    const graft_region *region = graft_region_at(graph, id);
    graft_cursor cursor = graft_cursor_over(region->source);
    bool stated = region->kind != GRAFT_REGION_FUNCTION;
    for (graft_string output; stated && graft_next_bytes(&cursor, ONNX_GRAPH_OUTPUT, &output);)
        stated = id == GRAFT_MAIN || graft_onnx_read_type(graft_last_bytes(output, ONNX_VALUE_TYPE));
    return stated;
}

static void survey_regions(const graft_graph *graph, const graft_call_graph *calls, region_facts *regions,
                           uint32_t *hides_types) {
    for (uint32_t i = 0; i < calls->calls.count; i++) {
        graft_call call = calls->calls.items[i];
        const graft_node *caller = graft_node_at(graph, call.node);
        regions[call.region].is_nested |=
            caller->region != GRAFT_MAIN || caller->traits & GRAFT_TRAIT_HAS_BODY;
        regions[call.region].is_segment |= (caller->traits & GRAFT_TRAIT_MARKED) != 0;
    }
    GRAFT_EACH_REGION (region, graph) {
        region_facts *facts = &regions[region];
        facts->states_results = states_its_results(graph, region);
        facts->last_fixed = facts->is_nested && !facts->states_results ? UINT32_MAX : 0;
        GRAFT_EACH_NODE (id, graph, region) {
            const graft_node *node = graft_node_at(graph, id);
            if (!facts->is_segment && !facts->first_unknown && graft_onnx_is_unknown_op(node->traits))
                facts->first_unknown = node->position;
        }
        hides_types[region] = facts->first_unknown && !facts->states_results;
    }
}

/* Ids follow topological order. A segment also joins values that are unrelated, so it hands on nothing. */
static void mark_nodes(graft_graph *graph, const region_facts *regions, bool *follows_one_that_stays) {
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        graft_node *node = graft_node_at(graph, id);
        const region_facts *facts = &regions[node->region];
        if (!facts->first_unknown || graft_is_rim(node) || node->traits & GRAFT_TRAIT_MARKED)
            continue;
        bool forgiven = false;
        for (uint32_t slot = 0; slot < node->input_count; slot++)
            forgiven |= follows_one_that_stays[graft_edges_of(graph, node)[slot].from];
        bool stays = (node->position >= facts->first_unknown && node->position <= facts->last_fixed) ||
                     (graft_onnx_is_unknown_op(node->traits) && !forgiven &&
                      (!facts->states_results || has_untyped_reader(graph, node)));
        node->traits |= stays ? GRAFT_TRAIT_IMMOVABLE : 0;
        follows_one_that_stays[id] = forgiven || stays;
    }
}

graft_status graft_onnx_keep_unknown_ops_in_sight(graft_graph *graph, graft_arena *scratch,
                                                  graft_error *err) {
    graft_call_graph calls;
    region_facts *regions;
    uint32_t *hides_types; /* By region: an unknown op in it, at any depth, may leave its results untyped. */
    bool *marks;
    GRAFT_TRY(graft_call_graph_of(graph, scratch, &calls, err));
    GRAFT_NEED(GRAFT_ZEROED(scratch, regions, graph->regions.count) &&
               GRAFT_ZEROED(scratch, hides_types, graph->regions.count) &&
               GRAFT_ZEROED(scratch, marks, graph->nodes.count));
    survey_regions(graph, &calls, regions, hides_types);
    GRAFT_NEED(graft_spread_to_callers(graph, &calls, hides_types, scratch));
    for (uint32_t i = 0; i < calls.calls.count; i++) {
        const graft_node *caller = graft_node_at(graph, calls.calls.items[i].node);
        region_facts *facts = &regions[caller->region];
        bool can_state = caller->region == GRAFT_MAIN && !has_untyped_reader(graph, caller);
        if (hides_types[calls.calls.items[i].region])
            facts->last_fixed = can_state ? GRAFT_MAX(facts->last_fixed, caller->position) : UINT32_MAX;
    }
    mark_nodes(graph, regions, marks);
    return GRAFT_OK;
}
