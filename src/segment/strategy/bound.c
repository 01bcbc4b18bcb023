/* The lower bound. Two compute vertices cannot share a segment if a path between them has a vertex that
 * cannot join them, so a path needs a segment for each of its runs. This is the longest path in a DAG, by
 * dynamic programming in reverse topological order. */
#include "segment/strategy/problem.h"

static graft_runs runs_through(const graft_problem *problem, graft_vertex vertex, graft_runs after) {
    if (graft_can_join(problem, vertex, after.open_class))
        return after;
    return vertex.kind == GRAFT_VERTEX_COMPUTE ? (graft_runs){after.count + 1, vertex.class_id}
                                               : (graft_runs){after.count};
}

graft_runs *graft_count_runs(const graft_problem *problem, graft_arena *scratch) {
    graft_runs *all;
    uint32_t most = 0;
    if (!GRAFT_ZEROED(scratch, all, problem->count))
        return NULL;
    for (uint32_t v = problem->count - 1; v; v--) {
        graft_runs own = all[v] = runs_through(problem, problem->vertices[v], all[v]);
        most = GRAFT_MAX(most, own.count);
        GRAFT_EACH_LINK (link, problem, v) {
            graft_runs *before = &all[link->from];
            if (own.count > before->count)
                *before = own;
            else if (own.count == before->count && own.open_class != before->open_class)
                before->open_class = 0;
        }
    }
    all[0].count = most;
    return all;
}

/* How many more runs begin from this vertex on, if one of `open_class` is under way. */
static uint32_t runs_ahead(graft_runs runs, uint32_t open_class) {
    return runs.count - (open_class && runs.open_class == open_class);
}

/* The proof is one path with the most runs, read back from the table. */
bool graft_prove_bound(const graft_problem *problem, const uint32_t *nodes, graft_arena *storage,
                       graft_arena *scratch, graft_proof *proof) {
    const graft_runs *runs = graft_count_runs(problem, scratch);
    GRAFT_VEC(graft_path_step) path = {0};
    graft_groups successors;
    if (!runs || !graft_successors(problem, scratch, &successors))
        return false;
    uint32_t next = 1, open_class = 0;
    while (problem->vertices[next].kind != GRAFT_VERTEX_COMPUTE || runs[next].count != runs[0].count)
        next++;
    while (next) {
        uint32_t v = next, most = 0;
        graft_vertex vertex = problem->vertices[v];
        bool separates = path.count && !graft_can_join(problem, vertex, open_class);
        if (separates || !path.count)
            open_class = vertex.kind == GRAFT_VERTEX_COMPUTE ? vertex.class_id : 0;
        if (!GRAFT_PUSH(storage, &path, (graft_path_step){{nodes[v - 1]}, separates}))
            return false;
        next = 0;
        for (uint32_t at = successors.first[v]; at < successors.first[v + 1]; at++)
            if (runs_ahead(runs[successors.items[at]], open_class) > most)
                most = runs_ahead(runs[next = successors.items[at]], open_class);
    }
    *proof = (graft_proof){proof->region, runs[0].count, problem->compute_classes, path.items, path.count};
    return true;
}
