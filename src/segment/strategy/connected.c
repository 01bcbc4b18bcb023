/* The `connected` strategy. One sweep merges most vertices with no check for cycles: it numbers waves, within
 * which every link can be contracted and between which links only go forward. The few clusters that remain
 * are then merged along data edges until no more can be. */
#include "base/union_find.h"
#include "segment/strategy/clusters.h"

typedef struct waves {
    uint32_t *wave, *parent; /* By vertex. Constants have wave 0. */
    graft_vertex *kinds;     /* An identity is like the member that it reads. */
    uint32_t last;
} waves;

static graft_vertex kind_of(const graft_problem *problem, const graft_vertex *kinds, uint32_t v) {
    graft_vertex vertex = problem->vertices[v];
    if (vertex.part > GRAFT_MEMBER)
        GRAFT_EACH_LINK (link, problem, v)
            if (link->value && kinds[link->from].part == GRAFT_MEMBER &&
                graft_fits(problem, vertex, kinds[link->from].class_id))
                return kinds[link->from];
    return vertex;
}

static void add_to_waves(const graft_problem *problem, const uint32_t *apart, waves *w, uint32_t v) {
    uint32_t class_id = (w->kinds[v] = kind_of(problem, w->kinds, v)).class_id, wave = 1, root = v;
    w->parent[v] = v;
    if (problem->vertices[v].constant) {
        w->wave[v] = 0;
        return;
    }
    GRAFT_EACH_LINK (link, problem, v) {
        bool joins = link->value && class_id && w->kinds[link->from].class_id == class_id &&
                     (!apart || apart[link->from] == apart[v]);
        wave = GRAFT_MAX(wave, w->wave[link->from] + !joins);
    }
    GRAFT_EACH_LINK (link, problem, v) {
        if (w->wave[link->from] != wave)
            continue;
        uint32_t other = graft_find_root(w->parent, link->from);
        root = w->parent[other] = w->parent[root] = GRAFT_MIN(root, other);
    }
    w->wave[v] = wave;
    w->last = GRAFT_MAX(w->last, wave);
}

/* Numbers the waves' connected parts in order. */
static bool cluster_waves(const graft_problem *problem, const uint32_t *apart, graft_arena *scratch,
                          graft_clusters *clusters) {
    waves w = {0};
    uint32_t *next_number;
    if (!GRAFT_ALLOC(scratch, w.wave, problem->count) || !GRAFT_ALLOC(scratch, w.parent, problem->count) ||
        !GRAFT_ALLOC(scratch, w.kinds, problem->count))
        return false;
    for (uint32_t v = 1; v < problem->count; v++)
        add_to_waves(problem, apart, &w, v);
    if (!GRAFT_ZEROED(scratch, next_number, w.last + 2))
        return false;
    for (uint32_t v = 1; v < problem->count; v++)
        next_number[w.wave[v] + 1] += w.parent[v] == v;
    next_number[1] = 1;
    for (uint32_t wave = 1; wave <= w.last; wave++)
        next_number[wave + 1] += next_number[wave];
    uint32_t *cluster_of = w.wave;
    *clusters = (graft_clusters){problem, cluster_of, next_number[w.last + 1]};
    if (!GRAFT_ZEROED(scratch, clusters->kinds, clusters->count))
        return false;
    cluster_of[0] = 0;
    for (uint32_t v = 1; v < problem->count; v++) {
        if (!w.wave[v])
            continue;
        cluster_of[v] = w.parent[v] == v ? next_number[w.wave[v]]++ : cluster_of[w.parent[v]];
        if (w.parent[v] == v || w.kinds[v].part == GRAFT_MEMBER)
            clusters->kinds[cluster_of[v]] = w.kinds[v];
    }
    return true;
}

typedef GRAFT_VEC(graft_link) edge_list;

static bool merge_along_edges(graft_clusters *clusters, const uint32_t *apart, graft_arena *scratch,
                              edge_list *waiting) {
    uint32_t *piece_of = NULL;
    if (apart && !GRAFT_ALLOC(scratch, piece_of, clusters->count))
        return false;
    for (uint32_t v = 1; apart && v < clusters->problem->count; v++)
        piece_of[clusters->cluster_of[v]] = apart[v];
    for (uint32_t to = 1; to < clusters->count; to++) {
        for (uint32_t at = clusters->sources.first[to];
             clusters->kinds[to].part && at < clusters->sources.first[to + 1]; at++) {
            uint32_t source = clusters->sources.items[at], from = source & ~GRAFT_DATA_BIT;
            if (source != from && clusters->kinds[from].part && (!apart || piece_of[from] == piece_of[to]) &&
                graft_try_merge(clusters, from, to) == GRAFT_NOT_YET &&
                !GRAFT_PUSH(scratch, waiting, (graft_link){from, to}))
                return false;
        }
    }
    return true;
}

/* Returns whether any merged. The list is turned round, so that merges that free each other in either
 * direction take few turns. */
static bool retry(graft_clusters *clusters, edge_list *waiting) {
    graft_link *edges = waiting->items;
    uint32_t count = waiting->count;
    bool merged = false;
    for (uint32_t i = 0; i < count / 2; i++) {
        graft_link edge = edges[i];
        edges[i] = edges[count - 1 - i];
        edges[count - 1 - i] = edge;
    }
    waiting->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        graft_merge result = graft_try_merge(clusters, edges[i].from, edges[i].value);
        merged |= result == GRAFT_MERGED;
        if (result == GRAFT_NOT_YET)
            edges[waiting->count++] = edges[i];
    }
    return merged;
}

bool graft_assign_connected(const graft_problem *problem, const uint32_t *apart, graft_arena *scratch,
                            graft_assignment *assignment) {
    graft_clusters clusters;
    edge_list waiting = {0};
    if (!cluster_waves(problem, apart, scratch, &clusters) || !graft_clusters_init(&clusters, scratch) ||
        !merge_along_edges(&clusters, apart, scratch, &waiting))
        return false;
    while (retry(&clusters, &waiting)) {
    }
    return graft_assign_clusters(&clusters, NULL, scratch, assignment);
}
