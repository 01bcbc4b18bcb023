/* The vertices are the segments, the other nodes, and one for all shared state. An edge that cannot be cut is
 * entered both ways, so each strongly connected component has to run whole. A segment alone in its component
 * is a stage, and everything else joins the earliest host stage that it can. */
#include "passes/submodel/staging.h"

#include "analysis/branches.h"
#include "graph/walk.h"
#include "passes/submodel/cut.h"

typedef struct stager {
    const graft_graph *graph;
    const graft_call_graph *calls;
    graft_arena *scratch;
    graft_staging *staging;
    graft_branches branches;
    uint32_t *vertex_of;  /* By node id: itself, or a node that stands for its segment. */
    uint32_t *segment_at; /* By vertex, from 1. */
    uint32_t state;
    graft_u32_vec from, to;
    graft_groups into;      /* Edges by vertex. */
    uint32_t *component_of; /* By vertex. Components are numbered in topological order, with gaps. */
} stager;

static bool add_edge(stager *s, uint32_t from, uint32_t to, bool both_ways) {
    return from == to || (GRAFT_PUSH(s->scratch, &s->from, from) && GRAFT_PUSH(s->scratch, &s->to, to) &&
                          (!both_ways || add_edge(s, to, from, false)));
}

static bool can_cut(const stager *s, const graft_edge *edge) {
    const graft_node *from = graft_node_at(s->graph, edge->from), *to = graft_node_at(s->graph, edge->to);
    if (graft_is_conditional(&s->branches, from))
        return false;
    if (edge->port & GRAFT_CONTROL_BIT)
        return true;
    graft_type type = graft_port_record_of(s->graph, graft_edge_source(edge))->type;
    /* Some old ops name their state by a string. */
    bool names_state = type == GRAFT_TYPE_STRING && from->traits & GRAFT_TRAIT_STATEFUL &&
                       to->traits & (GRAFT_TRAIT_STATEFUL | GRAFT_FLOW_TRAITS);
    return !graft_is_handle(type) && !names_state &&
           !graft_is_opaque_value(s->graph, graft_edge_source(edge));
}

/* On the host too, a dequantize node waits for its one reader, so that the quantized tensor is what crosses.
 */
static bool waits_for_reader(const stager *s, const graft_edge *edge) {
    const graft_node *from = graft_node_at(s->graph, edge->from);
    bool waits = from->traits & GRAFT_TRAIT_DEQUANTIZE && from->port_count == 1 && !from->first_waiter &&
                 !s->segment_at[s->vertex_of[edge->from]] && !s->segment_at[s->vertex_of[edge->to]];
    if (waits)
        GRAFT_EACH_READER (other, s->graph, graft_port_at(edge->from, 0))
            if (s->graph->edges.items[other].to != edge->to)
                return false;
    return waits;
}

/* Two handles may stand for the same state, and a function may make one. */
static bool shares_state(const stager *s, uint32_t id) {
    const graft_node *node = graft_node_at(s->graph, id);
    bool shares =
        node->traits & GRAFT_TRAIT_BLOCKING ||
        (node->traits & GRAFT_TRAIT_CALL && graft_deep_traits(s->graph, s->calls, id) & GRAFT_TRAIT_STATEFUL);
    for (uint32_t index = 0; index < node->port_count; index++)
        shares |= graft_is_handle(s->graph->ports.items[node->first_port + index].type);
    return shares;
}

static bool add_edges(stager *s, const graft_ties *ties) {
    const graft_graph *graph = s->graph;
    const uint32_t *takes_part = s->staging->stage_of;
    graft_dependencies effects = {0};
    bool added = graft_add_effect_order(graph, GRAFT_MAIN, s->scratch, &effects);
    for (uint32_t i = 0; added && i < effects.count; i++)
        added = add_edge(s, s->vertex_of[effects.items[i].before.raw],
                         s->vertex_of[effects.items[i].after.raw], false);
    for (uint32_t i = 0; added && i < ties->count; i++)
        added = add_edge(s, s->vertex_of[ties->items[i].first], s->vertex_of[ties->items[i].second], true);
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN) {
        const graft_node *node = graft_node_at(graph, id);
        if (!takes_part[id])
            continue;
        added = added && (!shares_state(s, id) || add_edge(s, s->state, s->vertex_of[id], true));
        for (const graft_edge *edge = graft_edges_of(graph, node), *end = edge + graft_edge_count(node);
             added && edge < end; edge++)
            added = !takes_part[edge->from] || add_edge(s, s->vertex_of[edge->from], s->vertex_of[id],
                                                        !can_cut(s, edge) || waits_for_reader(s, edge));
    }
    return added && graft_group_by(s->scratch, s->to.items, s->to.count, graph->nodes.count, &s->into);
}

static bool find_components(stager *s) {
    graft_link *links;
    if (!GRAFT_ALLOC(s->scratch, links, s->to.count))
        return false;
    for (uint32_t i = 0; i < s->to.count; i++)
        links[i] = (graft_link){s->from.items[s->into.items[i]]};
    s->component_of = graft_find_components(s->graph->nodes.count, s->into.first, links, s->scratch);
    return s->component_of != NULL;
}

/* Host stages have even levels and segments odd ones. Each key is a level, and a segment's component. */
static bool find_keys(stager *s, uint64_t *keys) {
    uint32_t count = s->graph->nodes.count;
    graft_groups members;
    if (!graft_group_by(s->scratch, s->component_of, count, count, &members))
        return false;
    for (uint32_t component = 1; component < count; component++) {
        const uint32_t *first = members.items + members.first[component],
                       *end = members.items + members.first[component + 1];
        uint64_t level = 0;
        for (const uint32_t *vertex = first; vertex < end; vertex++)
            for (uint32_t at = s->into.first[*vertex]; at < s->into.first[*vertex + 1]; at++)
                level = GRAFT_MAX(level, keys[s->component_of[s->from.items[s->into.items[at]]]] >> 32);
        keys[component] = end - first == 1 && s->segment_at[*first] ? (level | 1) << 32 | component
                                                                    : (level + level % 2) << 32;
    }
    return true;
}

/* A first host stage that no segment after it waits for is spared, if there is a second to do its work. */
static void delay_first_host_stage(const stager *s, uint64_t *keys) {
    const uint64_t second = (uint64_t)2 << 32;
    bool has_second = false;
    for (uint32_t i = 0; i < s->to.count; i++) {
        uint64_t from = keys[s->component_of[s->from.items[i]]], to = keys[s->component_of[s->to.items[i]]];
        if (!from && to >> 32 == 1)
            return;
        has_second |= to == second;
    }
    for (uint32_t component = 1; has_second && component < s->graph->nodes.count; component++)
        keys[component] = keys[component] ? keys[component] : second;
}

static bool number_stages(stager *s) {
    const graft_graph *graph = s->graph;
    graft_staging *staging = s->staging;
    uint32_t count = graph->nodes.count, used = 0;
    uint64_t *keys, *sorted;
    graft_tuples stages = {0};
    if (!GRAFT_ZEROED(s->scratch, keys, count) || !GRAFT_ALLOC(s->scratch, sorted, 2 * (size_t)count) ||
        !find_keys(s, keys))
        return false;
    delay_first_host_stage(s, keys);
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN)
        if (staging->stage_of[id] && s->vertex_of[id] == id)
            sorted[used++] = keys[s->component_of[id]];
    graft_sort_keys(sorted, used, sorted + used);
    for (uint32_t i = 0; i < used; i++)
        if (!graft_tuple_intern(s->scratch, &stages,
                                (graft_tuple){(uint32_t)(sorted[i] >> 32), (uint32_t)sorted[i]}))
            return false;
    staging->count = stages.list.count;
    if (!GRAFT_ZEROED(s->scratch, staging->segment_of, staging->count + 1))
        return false;
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN) {
        if (!staging->stage_of[id])
            continue;
        uint64_t key = keys[s->component_of[s->vertex_of[id]]];
        uint32_t stage = graft_tuple_find(&stages, (graft_tuple){(uint32_t)(key >> 32), (uint32_t)key});
        staging->stage_of[id] = stage;
        if ((uint32_t)key)
            staging->segment_of[stage] = staging->segments.items[s->segment_at[s->vertex_of[id]] - 1];
        else if (s->segment_at[id])
            staging->is_dissolved[s->segment_at[id] - 1] = true;
    }
    return true;
}

graft_status graft_assign_stages(const graft_graph *graph, const graft_call_graph *calls,
                                 graft_arena *scratch, graft_staging *staging, graft_error *err) {
    stager s = {graph, calls, scratch, staging,
                .state = graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_RESULTS)};
    GRAFT_TRY(graft_branches_of(graph, GRAFT_MAIN, scratch, &s.branches, err));
    GRAFT_NEED(GRAFT_ALLOC(scratch, s.vertex_of, graph->nodes.count) &&
               GRAFT_ZEROED(scratch, s.segment_at, graph->nodes.count) &&
               GRAFT_ZEROED(scratch, staging->is_dissolved, staging->segments.count));
    for (uint32_t id = 0; id < graph->nodes.count; id++)
        s.vertex_of[id] = id;
    for (uint32_t index = 0; index < staging->segments.count; index++) {
        const graft_segment *segment = staging->segments.items[index];
        uint32_t vertex = 0;
        for (const graft_node_id *node = segment->nodes; node < segment->nodes + segment->node_count;
             node++) {
            if (node->raw >= graph->nodes.count || !staging->stage_of[node->raw])
                continue;
            s.vertex_of[node->raw] = vertex = vertex ? vertex : node->raw;
            s.segment_at[vertex] = index + 1;
        }
    }
    graft_ties ties = {0};
    GRAFT_TRY(graft_list_ties(graph, scratch, &ties, err));
    GRAFT_NEED(add_edges(&s, &ties) && find_components(&s) && number_stages(&s));
    return GRAFT_OK;
}
