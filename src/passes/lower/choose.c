/* Which nodes to lower. A plan needs as many segments as a path has separate runs of device nodes. Lowering
 * a node can join two runs, lengthen one or start a new one. One pass from each end finds the fewest runs
 * that any choice allows, and a third lowers every node that keeps within that number. */
#include "passes/lower/lowerer.h"

/* The worst of the paths on one side of a node. */
typedef struct runs {
    uint32_t count;
    uint32_t open; /* The back ends in which the node would continue the nearest run of all such paths. */
} runs;

static runs worse_of(runs a, runs b) {
    return a.count == b.count ? (runs){a.count, a.open & b.open} : a.count > b.count ? a : b;
}

/* Takes the paths through one more node, which goes to the best of `backends` or, if it may, the host. */
static runs extended(runs paths, uint32_t backends, bool may_be_on_host) {
    return paths.open & backends ? (runs){paths.count, paths.open & backends}
           : may_be_on_host      ? (runs){paths.count, 0}
                                 : (runs){paths.count + 1, backends};
}

static runs at_best(runs paths, const graft_lowering_site *site) {
    if (site->is_constant || site->is_fused)
        return paths;
    return site->must_move ? extended(paths, site->targets, false)
                           : extended(paths, site->backend | site->targets, !site->backend);
}

static uint32_t runs_through(runs before, runs after, uint32_t backend) {
    return before.count + after.count + (backend != 0) - (before.open & backend ? 1 : 0) -
           (after.open & backend ? 1 : 0);
}

/* The first of the node's targets that needs no more than `most` runs, or no more than staying would. */
static uint32_t choose(const graft_lowering_site *site, runs before, runs after, uint32_t most,
                       bool only_joins) {
    uint32_t targets = site->targets & (only_joins ? before.open & after.open : UINT32_MAX);
    if (site->is_constant) /* It follows its readers. */
        return graft_first_backend(targets & after.open);
    most = GRAFT_MAX(most, site->must_move ? 0 : runs_through(before, after, site->backend));
    for (uint32_t rest = targets; rest; rest &= rest - 1)
        if (runs_through(before, after, graft_first_backend(rest)) <= most)
            return graft_first_backend(rest);
    return site->must_move ? graft_first_backend(targets) : 0;
}

static bool needs_host(const graft_lowerer *l, uint32_t id) {
    const graft_node *node = graft_node_at(l->graph, id);
    const graft_lowering_site *site = &l->sites[id];
    return !graft_is_rim(node) && !(node->traits & (GRAFT_TRAIT_INPUT | GRAFT_TRAIT_IDENTITY)) &&
           !(site->backend || site->targets || site->is_constant || site->is_fused);
}

bool graft_choose_lowerings(graft_lowerer *l, graft_u32_vec order, bool only_joins, graft_arena *scratch,
                            bool *is_whole) {
    const graft_graph *graph = l->graph;
    runs *after, *through; /* By position. `through` includes the node itself. */
    uint32_t most = 0, positions = graft_region_at(graph, l->rewriter.region)->order.count;
    if (!GRAFT_ZEROED(scratch, after, positions) || !GRAFT_ZEROED(scratch, through, positions))
        return false;
    *is_whole = l->rewriter.region == GRAFT_MAIN;
    for (uint32_t i = order.count; i--;) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        runs paths = at_best(after[node->position], &l->sites[order.items[i]]);
        most = l->sites[order.items[i]].is_constant ? most : GRAFT_MAX(most, paths.count);
        *is_whole &= !needs_host(l, order.items[i]);
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
            uint32_t from = graft_edges_of(graph, node)[slot].from;
            runs *known = &after[graft_node_at(graph, from)->position];
            *known = from ? worse_of(*known, paths) : *known;
        }
    }
    /* One segment in place of the host is no more stages than before. */
    most = GRAFT_MAX(most, (uint32_t)*is_whole);
    for (uint32_t i = 0; i < order.count; i++) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        graft_lowering_site *site = &l->sites[order.items[i]];
        runs before = {0};
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
            uint32_t from = graft_edges_of(graph, node)[slot].from;
            before = from ? worse_of(before, through[graft_node_at(graph, from)->position]) : before;
        }
        site->chosen = choose(site, before, after[node->position], most, only_joins);
        uint32_t backend = site->chosen ? site->chosen : site->backend;
        through[node->position] =
            site->is_constant || site->is_fused ? before : extended(before, backend, !backend);
    }
    return true;
}
