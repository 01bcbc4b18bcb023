/* A runtime forms a quantized op from the op and the dequantize nodes before it. One that two ops share can
 * stay with neither, so a cut would hand on floats without their scale. */
#include "analysis/calls.h"
#include "analysis/interface.h"
#include "base/arguments.h"
#include "graft/partition.h"
#include "graph/edit.h"
#include "graph/walk.h"
#include "passes/partition/duplicate.h"

typedef struct separator {
    graft_graph *graph;
    graft_arena *scratch;
    bool *is_segment, *has_copies; /* By region id. */
    uint32_t *copy_for;            /* By a reader's id: the last copy that it was given. */
    uint32_t name_counter;
} separator;

/* Results, bodies and earlier segments know the tensor by its name. To another dequantize node, it is only a
 * scale, so no copy is ever copied. */
static bool may_get_copy(const graft_graph *graph, uint32_t reader) {
    return !(graft_node_at(graph, reader)->traits &
             (GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_MARKED | GRAFT_TRAIT_HAS_BODY | GRAFT_TRAIT_HELD |
              GRAFT_TRAIT_DEQUANTIZE | GRAFT_FLOW_TRAITS));
}

static bool is_shared(const graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    uint32_t first = 0;
    if (!(node->traits & GRAFT_TRAIT_DEQUANTIZE) || !node->region || node->port_count != 1)
        return false;
    GRAFT_EACH_READER (edge, graph, graft_port_at(id, 0)) {
        if (first && first != graph->edges.items[edge].to)
            return true;
        first = graph->edges.items[edge].to;
    }
    return false;
}

static graft_status separate_readers(separator *s, uint32_t id, graft_error *err) {
    graft_graph *graph = s->graph;
    graft_u32_vec edges = {0};
    uint32_t keeper = 0, first_copy = graph->nodes.count;
    bool is_kept_anyway = false;
    /* The first reader keeps the original, unless one that cannot have a copy needs it. */
    GRAFT_EACH_READER (edge, graph, graft_port_at(id, 0)) {
        uint32_t reader = graph->edges.items[edge].to;
        is_kept_anyway |= !may_get_copy(graph, reader);
        if (!keeper || graft_node_at(graph, reader)->position < graft_node_at(graph, keeper)->position)
            keeper = reader;
        GRAFT_NEED(!may_get_copy(graph, reader) || GRAFT_PUSH(s->scratch, &edges, edge));
    }
    for (uint32_t i = 0; i < edges.count; i++) {
        uint32_t reader = graph->edges.items[edges.items[i]].to;
        if (reader == keeper && !is_kept_anyway)
            continue;
        if (s->copy_for[reader] < first_copy)
            GRAFT_TRY(
                graft_duplicate_node(graph, id, &s->name_counter, s->scratch, &s->copy_for[reader], err));
        s->has_copies[graft_node_at(graph, id)->region] = true;
        GRAFT_NEED(graft_write_edge(graph, edges.items[i], s->copy_for[reader], 0));
    }
    return GRAFT_OK;
}

static graft_status separate(separator *s, graft_error *err) {
    graft_graph *graph = s->graph;
    graft_call_graph calls;
    GRAFT_TRY(graft_call_graph_of(graph, s->scratch, &calls, err));
    GRAFT_NEED((s->is_segment = graft_find_segment_regions(graph, &calls, s->scratch)) &&
               GRAFT_ZEROED(s->scratch, s->has_copies, graph->regions.count) &&
               GRAFT_ZEROED(s->scratch, s->copy_for, graph->nodes.count));
    for (uint32_t id = 1, count = graph->nodes.count; id < count; id++) {
        uint32_t region = graft_node_at(graph, id)->region;
        if (is_shared(graph, id) && !s->is_segment[region] &&
            !(graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN) &&
            !graft_is_declared_input(graph, graft_port_at(id, 0)))
            GRAFT_TRY(separate_readers(s, id, err));
    }
    GRAFT_EACH_REGION (region, graph)
        if (s->has_copies[region])
            GRAFT_TRY(graft_region_sort(graph, (graft_region_id){region}, NULL, 0, err));
    return GRAFT_OK;
}

graft_status graft_separate_quantized(graft_graph *graph, graft_error *err) {
    GRAFT_REQUIRE(graph);
    uint32_t id = 1;
    while (id < graph->nodes.count && !is_shared(graph, id))
        id++;
    if (id >= graph->nodes.count)
        return GRAFT_OK;
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = separate(&(separator){graph, &scratch}, err);
    graft_arena_release(&scratch);
    return graft_graph_end(graph, transaction, status);
}
