/* The `connected` strategy: greedy edge contraction.
 *
 *   1. One sweep layers the graph by longest path, where a data edge within a class has length 0 and any
 *      other link 1. Each connected component of a level becomes a cluster. That needs no check for cycles,
 *      since links between levels only go forward.
 *   2. The few clusters that remain are merged along data edges, with the check of clusters.c.
 *   3. Edges that were in the way of each other are tried again until none merges. */
#include "base/union_find.h"
#include "segment/strategy/clusters.h"

typedef struct levels {
    uint32_t *level, *parent; /* By vertex. Constants have level 0. */
    graft_vertex *summaries;  /* An identity takes the kind and class of the compute vertex that it reads. */
    uint32_t last;
} levels;

static graft_vertex summary_of(const graft_problem *problem, const graft_vertex *summaries, uint32_t v) {
    graft_vertex vertex = problem->vertices[v];
    if (vertex.kind > GRAFT_VERTEX_COMPUTE)
        GRAFT_EACH_LINK (link, problem, v)
            if (link->value && summaries[link->from].kind == GRAFT_VERTEX_COMPUTE &&
                graft_can_join(problem, vertex, summaries[link->from].class_id))
                return summaries[link->from];
    return vertex;
}

static void add_to_levels(const graft_problem *problem, const uint32_t *apart, levels *l, uint32_t v) {
    uint32_t class_id = (l->summaries[v] = summary_of(problem, l->summaries, v)).class_id, level = 1,
             root = v;
    l->parent[v] = v;
    if (problem->vertices[v].constant) {
        l->level[v] = 0;
        return;
    }
    GRAFT_EACH_LINK (link, problem, v) {
        bool joins = link->value && class_id && l->summaries[link->from].class_id == class_id &&
                     (!apart || apart[link->from] == apart[v]);
        level = GRAFT_MAX(level, l->level[link->from] + !joins);
    }
    GRAFT_EACH_LINK (link, problem, v) {
        if (l->level[link->from] != level)
            continue;
        uint32_t other = graft_find_root(l->parent, link->from);
        root = l->parent[other] = l->parent[root] = GRAFT_MIN(root, other);
    }
    l->level[v] = level;
    l->last = GRAFT_MAX(l->last, level);
}

/* Step 1. Clusters are numbered level by level. */
static bool cluster_levels(const graft_problem *problem, const uint32_t *apart, graft_arena *scratch,
                           graft_clusters *clusters) {
    levels l = {0};
    uint32_t *next_number;
    if (!GRAFT_ALLOC(scratch, l.level, problem->count) || !GRAFT_ALLOC(scratch, l.parent, problem->count) ||
        !GRAFT_ALLOC(scratch, l.summaries, problem->count))
        return false;
    for (uint32_t v = 1; v < problem->count; v++)
        add_to_levels(problem, apart, &l, v);
    if (!GRAFT_ZEROED(scratch, next_number, l.last + 2))
        return false;
    for (uint32_t v = 1; v < problem->count; v++)
        next_number[l.level[v] + 1] += l.parent[v] == v;
    next_number[1] = 1;
    for (uint32_t level = 1; level <= l.last; level++)
        next_number[level + 1] += next_number[level];
    uint32_t *cluster_of = l.level;
    *clusters = (graft_clusters){problem, cluster_of, next_number[l.last + 1]};
    if (!GRAFT_ZEROED(scratch, clusters->summaries, clusters->count))
        return false;
    cluster_of[0] = 0;
    for (uint32_t v = 1; v < problem->count; v++) {
        if (!l.level[v])
            continue;
        cluster_of[v] = l.parent[v] == v ? next_number[l.level[v]]++ : cluster_of[l.parent[v]];
        if (l.parent[v] == v || l.summaries[v].kind == GRAFT_VERTEX_COMPUTE)
            clusters->summaries[cluster_of[v]] = l.summaries[v];
    }
    return true;
}

typedef struct cluster_edge {
    uint32_t from, to;
} cluster_edge;

typedef GRAFT_VEC(cluster_edge) edge_list;

/* Step 2. */
static bool merge_along_edges(graft_clusters *clusters, const uint32_t *apart, graft_arena *scratch,
                              edge_list *deferred) {
    uint32_t *piece_of = NULL;
    if (apart && !GRAFT_ALLOC(scratch, piece_of, clusters->count))
        return false;
    for (uint32_t v = 1; apart && v < clusters->problem->count; v++)
        piece_of[clusters->cluster_of[v]] = apart[v];
    for (uint32_t to = 1; to < clusters->count; to++) {
        for (uint32_t at = clusters->sources.first[to];
             clusters->summaries[to].kind != GRAFT_VERTEX_HOST && at < clusters->sources.first[to + 1];
             at++) {
            uint32_t source = clusters->sources.items[at], from = source & ~GRAFT_DATA_BIT;
            if (source != from && clusters->summaries[from].kind != GRAFT_VERTEX_HOST &&
                (!apart || piece_of[from] == piece_of[to]) &&
                graft_try_merge(clusters, from, to) == GRAFT_NOT_YET &&
                !GRAFT_PUSH(scratch, deferred, (cluster_edge){from, to}))
                return false;
        }
    }
    return true;
}

/* One pass of step 3. Returns whether any merged. Passes alternate in direction, so a chain of merges that
 * free each other takes few passes whichever way it runs. */
static bool retry(graft_clusters *clusters, edge_list *deferred) {
    cluster_edge *edges = deferred->items;
    uint32_t count = deferred->count;
    bool merged = false;
    for (uint32_t i = 0; i < count / 2; i++) {
        cluster_edge edge = edges[i];
        edges[i] = edges[count - 1 - i];
        edges[count - 1 - i] = edge;
    }
    deferred->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        graft_merge result = graft_try_merge(clusters, edges[i].from, edges[i].to);
        merged |= result == GRAFT_MERGED;
        if (result == GRAFT_NOT_YET)
            edges[deferred->count++] = edges[i];
    }
    return merged;
}

bool graft_assign_connected(const graft_problem *problem, const uint32_t *apart, graft_arena *scratch,
                            graft_assignment *assignment) {
    graft_clusters clusters;
    edge_list deferred = {0};
    if (!cluster_levels(problem, apart, scratch, &clusters) || !graft_clusters_init(&clusters, scratch) ||
        !merge_along_edges(&clusters, apart, scratch, &deferred))
        return false;
    while (retry(&clusters, &deferred)) {
    }
    return graft_assign_clusters(&clusters, NULL, scratch, assignment);
}
