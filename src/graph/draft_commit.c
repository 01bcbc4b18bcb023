/* Turning a draft into the graph's own records. */
#include "base/sort.h"
#include "graph/draft.h"
#include "graph/edit.h"

/* How many nodes ahead memory is asked for. */
enum { AHEAD = 8 };

/* Fills in the records of one node. Its edges are not linked yet. */
static void make_node(graft_draft *draft, uint32_t position, const uint32_t *id_at) {
    graft_graph *graph = draft->graph;
    const graft_draft_node *noted = &draft->nodes.items[position];
    const graft_draft_kind *kind = &draft->kinds.items[noted->kind];
    uint32_t id = graph->nodes.count++, first = draft->first_input.items[position];
    uint32_t edge_count = draft->first_input.items[position + 1] - first, control_count = 0;
    graft_edge *edges = graph->edges.items + graph->edges.count;
    for (uint32_t slot = 0; slot < edge_count; slot++) {
        graft_link input = draft->inputs.items[first + slot];
        edges[slot] = (graft_edge){id_at[input.from], input.value, id};
        control_count += input.value >> 31;
    }
    graft_port_record *ports = graph->ports.items + graph->ports.count;
    for (uint32_t index = 0; index < kind->port_count; index++)
        ports[index] = (graft_port_record){.type = kind->types ? kind->types[index] : GRAFT_TYPE_UNKNOWN};
    graph->nodes.items[id] = (graft_node){.region = draft->region,
                                          .position = position,
                                          .first_edge = graph->edges.count,
                                          .input_count = edge_count - control_count,
                                          .control_count = control_count,
                                          .first_port = graph->ports.count,
                                          .port_count = kind->port_count,
                                          .traits = kind->traits,
                                          .state = kind->state,
                                          .op = kind->op,
                                          .device = kind->device,
                                          .name = graph->file.data + noted->name.offset,
                                          .name_size = noted->name.size,
                                          .source = graph->file.data + noted->source.offset,
                                          .source_size = noted->source.size,
                                          .source_mark = noted->source_mark};
    graph->edges.count += edge_count;
    graph->ports.count += kind->port_count;
}

static graft_status check_port_total(const graft_graph *graph, uint64_t extra, graft_error *err) {
    uint64_t limit = ((uint64_t)1 << 22) + graph->file.size / 2;
    if (graph->ports.count + extra <= limit)
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_LIMIT,
                      "the nodes have more than %llu outputs, the limit for a file of this size",
                      (unsigned long long)limit);
}

graft_status graft_draft_spend_ports(graft_draft *draft, size_t count, graft_error *err) {
    return check_port_total(draft->graph, draft->kind_ports += count, err);
}

static graft_status open_port(graft_graph *graph, uint32_t id, graft_error *err) {
    const graft_edge *edge = &graph->edges.items[id];
    const graft_node *reader = graft_node_at(graph, edge->to), *producer = graft_node_at(graph, edge->from);
    graft_status status = GRAFT_OK;
    if (producer->traits & GRAFT_TRAIT_OPEN_OUTPUTS)
        status = check_port_total(graph, edge->port, err);
    if (status == GRAFT_OK)
        status = graft_admit_source(graph, reader->region, graft_edge_source(edge), err);
    if (status == GRAFT_ERR_INVALID) {
        graft_string name = graft_name_of(producer), op = graft_op_of(graph, producer);
        graft_fail(err, status,
                   "input %u is out of range: it reads output %u of \"%.*s\" (%.*s), which has %u",
                   id - reader->first_edge, edge->port, GRAFT_FMT(name), GRAFT_FMT(op), producer->port_count);
    }
    return graft_blame_node(graph, edge->to, status, err);
}

static graft_status link_edges(graft_graph *graph, uint32_t first, graft_error *err) {
    for (uint32_t id = first; id < graph->edges.count; id++) {
        const graft_edge *edge = &graph->edges.items[id];
        if (edge->port >= graft_node_at(graph, edge->from)->port_count && !(edge->port & GRAFT_CONTROL_BIT) &&
            edge->from)
            GRAFT_TRY(open_port(graph, id, err));
        graft_link_edge(graph, id, 0);
    }
    return GRAFT_OK;
}

static bool hand_over_names(graft_draft *draft, const uint32_t *id_at) {
    graft_graph *graph = draft->graph;
    bool whole = graft_draft_gives_table(draft);
    if (!whole && !graft_table_reserve(&graph->arena, &graph->node_names, draft->names.count))
        return false;
    for (graft_slot *slot = draft->names.slots; slot < draft->names.slots + draft->names.capacity; slot++) {
        slot->value = id_at[slot->value];
        if (!whole && slot->value)
            graft_table_insert(&graph->node_names, slot->hash, slot->value);
    }
    if (whole)
        graph->node_names = draft->names;
    return true;
}

/* A depth-first order scatters the neighbours of a densely connected graph, so the nodes of an unsorted file
 * are numbered by depth instead, each source along with its first reader. */
static bool order_by_depth(const graft_draft *draft, uint32_t *order, uint32_t count, graft_arena *scratch) {
    const uint32_t *first = draft->first_input.items;
    const graft_link *inputs = draft->inputs.items;
    uint32_t *depth_at, *depths, deepest = 0;
    graft_groups by_depth;
    if (!GRAFT_ZEROED(scratch, depth_at, draft->nodes.count) || !GRAFT_ALLOC(scratch, depths, count))
        return false;
    /* Until the end, a source's entry is the complement of its first reader's depth. */
    for (uint32_t i = 0; i < count; i++) {
        if (i + 2 * AHEAD < count) {
            GRAFT_PREFETCH(&first[order[i + 2 * AHEAD]]);
            GRAFT_PREFETCH(inputs + first[order[i + AHEAD]]);
        }
        uint32_t position = order[i], depth = 0;
        for (uint32_t at = first[position]; at < first[position + 1]; at++)
            depth =
                GRAFT_MAX(depth, (int32_t)depth_at[inputs[at].from] > 0 ? depth_at[inputs[at].from] + 1 : 1);
        for (uint32_t at = first[position]; at < first[position + 1]; at++)
            if ((int32_t)depth_at[inputs[at].from] <= 0)
                depth_at[inputs[at].from] = GRAFT_MAX(depth_at[inputs[at].from], ~depth);
        depths[i] = depth_at[position] = depth;
        deepest = GRAFT_MAX(deepest, depth);
    }
    for (uint32_t i = 0; i < count; i++)
        if (!depths[i] && depth_at[order[i]])
            depths[i] = ~depth_at[order[i]];
    if (!graft_group_by(scratch, depths, count, deepest + 1, &by_depth))
        return false;
    for (uint32_t i = 0; i < count; i++)
        by_depth.items[i] = order[by_depth.items[i]];
    memcpy(order, by_depth.items, count * sizeof *order);
    return true;
}

static bool is_sorted(const graft_draft *draft) {
    const uint32_t *first = draft->first_input.items;
    for (uint32_t position = GRAFT_AT_FIRST; position < draft->nodes.count; position++)
        for (uint32_t at = first[position]; at < first[position + 1]; at++)
            if (draft->inputs.items[at].from >= position)
                return false;
    return true;
}

/* Gives the positions of the nodes in the order of their ids. */
static bool choose_order(graft_draft *draft, uint32_t **order) {
    uint32_t count = draft->nodes.count - GRAFT_AT_FIRST;
    if (is_sorted(draft)) {
        if (!GRAFT_ALLOC(draft->scratch, *order, count))
            return false;
        for (uint32_t i = 0; i < count; i++)
            (*order)[i] = GRAFT_AT_FIRST + i;
        return true;
    }
    if (!graft_order_from_sinks(draft->nodes.count, draft->first_input.items, draft->inputs.items,
                                draft->scratch, order, &draft->cyclic))
        return false;
    *order += GRAFT_AT_FIRST - 1;
    /* With few more edges than nodes, depth-first order is as good. */
    if (draft->cyclic || draft->inputs.count < count + count / 2)
        return true;
    graft_arena scratch;
    graft_arena_init(&scratch, draft->scratch->allocator);
    bool allocated = order_by_depth(draft, *order, count, &scratch);
    graft_arena_release(&scratch);
    return allocated;
}

/* For the nodes ahead: their notes, then their inputs, then the ids of their first and last sources. */
GRAFT_INLINE void prefetch_node(const graft_draft *draft, const uint32_t *order, const uint32_t *id_at) {
    const uint32_t *first = draft->first_input.items;
    const graft_draft_node *later = &draft->nodes.items[order[3 * AHEAD]];
    GRAFT_PREFETCH(later);
    GRAFT_PREFETCH(&later->kind);
    GRAFT_PREFETCH(&first[order[3 * AHEAD]]);
    GRAFT_PREFETCH_PAST(draft->inputs.items, first[order[2 * AHEAD]] * sizeof *draft->inputs.items);
    uint32_t start = first[order[AHEAD]], end = first[order[AHEAD] + 1];
    if (start < end) {
        GRAFT_PREFETCH(&id_at[draft->inputs.items[start].from]);
        GRAFT_PREFETCH(&id_at[draft->inputs.items[end - 1].from]);
    }
}

graft_status graft_draft_commit(graft_draft *draft, graft_error *err) {
    graft_graph *graph = draft->graph;
    uint32_t count = draft->nodes.count, *order, first_edge = graph->edges.count;
    uint64_t port_count = 0;
    GRAFT_TRY(graft_check_cancel(&graph->cancel, err));
    for (uint32_t position = GRAFT_AT_FIRST; position < count; position++)
        port_count += draft->kinds.items[draft->nodes.items[position].kind].port_count;
    GRAFT_TRY(check_port_total(graph, port_count, err));
    graft_u32_vec stored;
    /* The room left over spares a partition from moving the tables: at most, it adds an edge and a port for
     * each there is of either. */
    GRAFT_NEED(
        choose_order(draft, &order) && graft_new_order(graph, draft->region, count, &stored) &&
        GRAFT_RESERVE(&graph->arena, &graph->nodes, (size_t)count + count / 2) &&
        GRAFT_RESERVE(&graph->arena, &graph->edges, 2 * (size_t)draft->inputs.count + (size_t)port_count) &&
        GRAFT_RESERVE(&graph->arena, &graph->ports, 2 * (size_t)port_count + draft->inputs.count));
    count -= GRAFT_AT_FIRST;
    for (uint32_t i = 0; i < count; i++)
        stored.items[order[i]] = graph->nodes.count + i;
    stored.count += count;
    graft_region_at(graph, draft->region)->order = stored;
    graft_region_at(graph, draft->region)->first_sorted = draft->cyclic ? 0 : graph->nodes.count;
    for (uint32_t i = 0; i < count; i++) {
        if (i + 3 * AHEAD < count)
            prefetch_node(draft, order + i, stored.items);
        make_node(draft, order[i], stored.items);
    }
    GRAFT_NEED(!draft->names.capacity || hand_over_names(draft, stored.items));
    return link_edges(graph, first_edge, err);
}
