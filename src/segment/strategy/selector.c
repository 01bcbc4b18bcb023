/* The selector strategy: region growing, as in MXNet's subgraph API. A back end's callbacks grow each segment
 * from a seed. Every unit is a cluster, and joins only by a merge that closes no cycle. */
#include "segment/planner.h"
#include "segment/strategy/clusters.h"

typedef struct grower {
    graft_round *round;
    const graft_graph *graph;
    graft_clusters clusters;
    const graft_selector *selector;
    uint32_t seed, class_id;
    bool *taken;           /* By unit: it is in a segment, or in the one that is growing. */
    uint32_t *accepted_by; /* By unit: the last seed whose selector agreed to it. */
    graft_u32_vec grown, deferred;
    /* For the filter. */
    graft_node_id *nodes;
    bool *keep;
    uint64_t *keys;      /* Room to sort all units, or all edges. */
    graft_status status; /* Once it is a failure, no callback is asked again. */
    graft_error *err;
} grower;

/* Follows each callback, and gives its answer unless it has failed. */
static bool answered(grower *g, bool answer) {
    g->status = graft_after_backend(g->graph, &g->round->planner->settings,
                                    graft_backend_of(&g->round->problem, g->class_id), g->err);
    return answer && g->status == GRAFT_OK;
}

static graft_node_id node_at(const grower *g, uint32_t at) {
    return graft_node_id_of(graft_node_of_vertex(g->round->state, g->round->unit_vertices.items[at]));
}

static void take(grower *g, uint32_t unit) {
    g->taken[unit] = true;
    g->grown.items[g->grown.count++] = unit;
}

/* Returns whether the unit could not join yet, but may later. */
static bool merge_or_defer(grower *g, uint32_t neighbour, uint32_t unit) {
    graft_merge result = graft_try_merge(&g->clusters, neighbour, unit);
    if (result == GRAFT_MERGED)
        take(g, unit);
    return result == GRAFT_NOT_YET;
}

static void try_add(grower *g, uint32_t from, graft_node_id member, uint32_t other,
                    bool (*select)(void *, const graft_graph *, graft_node_id, graft_node_id)) {
    const graft_round *round = g->round;
    uint32_t unit = round->unit_of[round->planner->vertex_of[other]];
    graft_vertex vertex = round->problem.vertices[unit];
    if (g->status != GRAFT_OK || g->taken[unit] || vertex.constant ||
        !graft_can_join(&round->problem, vertex, g->class_id))
        return;
    bool is_new = g->accepted_by[unit] != g->seed;
    if (is_new && select &&
        !answered(g, select(g->selector->state, g->graph, member, graft_node_id_of(other))))
        return;
    g->accepted_by[unit] = g->seed;
    if (merge_or_defer(g, from, unit) && is_new)
        g->deferred.items[g->deferred.count++] = unit;
}

static void try_add_neighbours(grower *g, uint32_t unit) {
    const graft_graph *graph = g->graph;
    for (uint32_t at = g->round->unit_vertices.first[unit]; at < g->round->unit_vertices.first[unit + 1];
         at++) {
        graft_node_id member = node_at(g, at);
        const graft_node *node = graft_node_at(graph, member.raw);
        for (uint32_t slot = 0; slot < node->input_count; slot++)
            if (graft_edges_of(graph, node)[slot].from)
                try_add(g, unit, member, graft_edges_of(graph, node)[slot].from, g->selector->select_input);
        /* Sorted, since the order of a port's readers depends on how the graph was built. */
        uint32_t count = 0;
        for (uint32_t index = 0; index < node->port_count; index++) {
            GRAFT_EACH_READER (edge, graph, graft_port_at(member.raw, index)) {
                uint32_t reader = graph->edges.items[edge].to;
                g->keys[count++] =
                    (uint64_t)g->round->unit_of[g->round->planner->vertex_of[reader]] << 32 | reader;
            }
        }
        graft_sort_keys(g->keys, count, g->keys + count);
        for (uint32_t i = 0; i < count; i++)
            if (!i || g->keys[i] != g->keys[i - 1])
                try_add(g, unit, member, (uint32_t)g->keys[i], g->selector->select_output);
    }
}

static void grow(grower *g) {
    g->grown.count = g->deferred.count = 0;
    take(g, g->seed);
    for (uint32_t done = 0; done < g->grown.count;) {
        while (done < g->grown.count)
            try_add_neighbours(g, g->grown.items[done++]);
        uint32_t count = g->deferred.count;
        g->deferred.count = 0;
        for (uint32_t i = 0; i < count; i++)
            if (!g->taken[g->deferred.items[i]] && merge_or_defer(g, g->seed, g->deferred.items[i]))
                g->deferred.items[g->deferred.count++] = g->deferred.items[i];
    }
}

/* Returns whether the filter keeps all of the segment. If not, that shrinks to what it keeps, less the nodes
 * that would then close a cycle. */
static bool passes_filter(grower *g) {
    const uint32_t *first = g->round->unit_vertices.first;
    uint32_t *units = g->grown.items, count = g->grown.count, node_count = 0;
    for (uint32_t i = 0; i < count; i++)
        g->keys[i] = units[i];
    graft_sort_keys(g->keys, count, g->keys + count);
    for (uint32_t i = 0; i < count; i++) {
        units[i] = (uint32_t)g->keys[i];
        for (uint32_t at = first[units[i]]; at < first[units[i] + 1]; at++) {
            g->keep[node_count] = true;
            g->nodes[node_count++] = node_at(g, at);
        }
    }
    g->selector->filter(g->selector->state, g->graph, g->nodes, node_count, g->keep);
    if (!answered(g, true) || !memchr(g->keep, false, node_count))
        return true;
    graft_split_cluster(&g->clusters, units, count);
    g->grown.count = 0;
    const bool *keep = g->keep;
    for (uint32_t i = 0; i < count; i++) {
        g->taken[units[i]] = false;
        g->clusters.summaries[units[i]] = g->round->problem.vertices[units[i]];
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t unit = units[i], size = graft_count_with_key(&g->round->unit_vertices, unit);
        if (!memchr(keep, false, size))
            merge_or_defer(g, g->grown.count ? units[0] : unit, unit);
        keep += size;
    }
    return false;
}

static bool is_seed(grower *g, uint32_t unit) {
    const graft_selector *selector = g->selector;
    for (uint32_t at = g->round->unit_vertices.first[unit]; at < g->round->unit_vertices.first[unit + 1];
         at++) {
        if (selector->reset)
            selector->reset(selector->state);
        if (selector->reset && !answered(g, true))
            return false;
        bool is_selected =
            !selector->select || answered(g, selector->select(selector->state, g->graph, node_at(g, at)));
        if (is_selected || g->status != GRAFT_OK)
            return is_selected;
    }
    return false;
}

graft_status graft_assign_selected(graft_round *round, graft_error *err) {
    const graft_problem *problem = &round->problem;
    graft_arena *scratch = round->scratch;
    uint32_t count = problem->count, node_count = round->state->problem.count, *cluster_of;
    size_t most_keys = count;
    for (uint32_t v = 1; v < node_count; v++)
        most_keys += graft_node_at(round->planner->graph, graft_node_of_vertex(round->state, v))->input_count;
    grower g = {round, round->planner->graph, .err = err};
    GRAFT_NEED(GRAFT_ALLOC(scratch, cluster_of, count));
    for (uint32_t unit = 0; unit < count; unit++)
        cluster_of[unit] = problem->vertices[unit].constant ? 0 : unit;
    g.clusters =
        (graft_clusters){problem, cluster_of, count,
                         graft_arena_copy(scratch, problem->vertices, count, sizeof *problem->vertices)};
    if (!g.clusters.summaries || !graft_clusters_init(&g.clusters, scratch) ||
        !GRAFT_ZEROED(scratch, g.taken, count) || !GRAFT_ZEROED(scratch, g.accepted_by, count) ||
        !GRAFT_RESERVE(scratch, &g.grown, count) || !GRAFT_RESERVE(scratch, &g.deferred, count) ||
        !GRAFT_ALLOC(scratch, g.nodes, node_count) || !GRAFT_ALLOC(scratch, g.keep, node_count) ||
        !GRAFT_ALLOC(scratch, g.keys, 2 * most_keys))
        return graft_no_memory(err);
    for (g.seed = 1; g.seed < count && g.status == GRAFT_OK; g.seed++) {
        if (problem->vertices[g.seed].kind != GRAFT_VERTEX_COMPUTE || g.taken[g.seed])
            continue;
        g.class_id = problem->vertices[g.seed].class_id;
        g.selector = round->planner->settings.backends[graft_backend_of(problem, g.class_id)].selector;
        if (!is_seed(&g, g.seed))
            continue;
        grow(&g);
        while (g.status == GRAFT_OK && g.selector->filter && g.grown.count && !passes_filter(&g)) {
        }
    }
    GRAFT_TRY(g.status);
    GRAFT_NEED(graft_assign_clusters(&g.clusters, g.taken, scratch, &round->assignment));
    return GRAFT_OK;
}
