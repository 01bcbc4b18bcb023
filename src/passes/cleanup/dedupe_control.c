/* Drops control edges that add nothing: repeats, and those that a data edge or a longer path implies.
 *
 * Paths are found for 64 sources at a time, by one sweep from the first of them to their last waiter. */
#include "passes/cleanup/cleanup.h"
#include "passes/registry.h"

/* Sweeps share a budget of a few whole ones, but each may go this far, which keeps the pass linear. */
enum { SWEEP_WIDTH = 64, WHOLE_SWEEPS = 16, LEAST_SWEEP = 4096 };

typedef struct deduper {
    graft_cleanup cleanup;
    uint32_t *read_by; /* By node id: the last node seen to read it. */
    uint32_t *rank;    /* By node id: its place in the region's order. */
} deduper;

/* What a sweep knows of a node: its own bit, and the sources that it passes on to its readers. */
typedef struct swept {
    uint64_t own, passed;
} swept;

/* Whether it runs after all of its inputs, and is dead if any of them is. */
static bool is_strict(const graft_node *node) {
    return !(graft_ordering_traits(node) &
             (GRAFT_CALL_LIKE | GRAFT_TRAIT_MERGE | GRAFT_TRAIT_OWN_LIVENESS)) &&
           !graft_is_rim(node);
}

/* Whether a path through it orders its ends in the same iteration, whatever callers feed. */
static bool passes_on(const graft_cleanup *cleanup, const graft_node *node) {
    return is_strict(node) &&
           !(node->traits &
             (GRAFT_TRAIT_ENTER | GRAFT_TRAIT_EXIT | GRAFT_TRAIT_NEXT_ITERATION | GRAFT_TRAIT_INPUT)) &&
           !(graft_cleanup_marks(cleanup, node) & GRAFT_FED);
}

/* Whether waiting for it means no more than reading from it. */
static bool is_plain_source(const graft_cleanup *cleanup, const graft_node *node) {
    return !(graft_ordering_traits(node) & GRAFT_CALL_LIKE) && !graft_is_rim(node) &&
           !graft_feeding_skips_work(cleanup, node);
}

static bool drop_beside_data(deduper *d, uint32_t id) {
    graft_graph *graph = d->cleanup.graph;
    const graft_node *node = graft_node_at(graph, id);
    for (uint32_t slot = 0; slot < node->input_count; slot++)
        d->read_by[graft_edges_of(graph, node)[slot].from] = id;
    for (uint32_t edge = node->first_edge + node->input_count;
         edge < node->first_edge + graft_edge_count(node); edge++) {
        uint32_t source = graph->edges.items[edge].from;
        if (d->read_by[source] == id && is_plain_source(&d->cleanup, graft_node_at(graph, source)) &&
            !graft_write_edge(graph, edge, 0, 0))
            return false;
    }
    return true;
}

/* `state` is by rank, and zero outside the sweep. */
static bool sweep_node(deduper *d, uint32_t id, swept *state) {
    graft_graph *graph = d->cleanup.graph;
    const graft_node *node = graft_node_at(graph, id);
    const graft_edge *edges = graft_edges_of(graph, node);
    uint64_t direct = 0, indirect = 0;
    if (!is_strict(node))
        return true;
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
        direct |= state[d->rank[edges[slot].from]].own;
        indirect |= state[d->rank[edges[slot].from]].passed;
    }
    for (uint32_t slot = node->input_count; direct & indirect && slot < graft_edge_count(node); slot++)
        if (state[d->rank[edges[slot].from]].own & indirect &&
            !graft_write_edge(graph, node->first_edge + slot, 0, 0))
            return false;
    if (direct | indirect && passes_on(&d->cleanup, node))
        state[d->rank[id]].passed = direct | indirect;
    return true;
}

/* The rank of the last node within reach that waits for this one and has other inputs too, or 0. */
static uint32_t last_waiter(const deduper *d, uint32_t id, uint32_t reach) {
    const graft_graph *graph = d->cleanup.graph;
    uint32_t last = 0;
    GRAFT_EACH_WAITER (edge, graph, id) {
        uint32_t waiter = graph->edges.items[edge].to;
        if (d->rank[waiter] - d->rank[id] <= reach && graft_edge_count(graft_node_at(graph, waiter)) > 1 &&
            is_strict(graft_node_at(graph, waiter)))
            last = GRAFT_MAX(last, d->rank[waiter]);
    }
    return last && is_plain_source(&d->cleanup, graft_node_at(graph, id)) ? last : 0;
}

static bool drop_beside_paths(deduper *d, graft_u32_vec order, graft_arena *scratch) {
    graft_u32_vec sources = {0}; /* Their ranks. */
    swept *state;
    for (uint32_t rank = 0; rank < order.count; rank++)
        if (last_waiter(d, order.items[rank], order.count) && !GRAFT_PUSH(scratch, &sources, rank))
            return false;
    if (!sources.count || !GRAFT_ZEROED(scratch, state, order.count))
        return !sources.count;
    uint32_t longest =
        GRAFT_MAX(order.count / (sources.count / (SWEEP_WIDTH * WHOLE_SWEEPS) + 1), (uint32_t)LEAST_SWEEP);
    for (uint32_t next = 0; next < sources.count;) {
        uint32_t first = sources.items[next], last = first;
        for (uint64_t bit = 1; bit && next < sources.count; bit <<= 1, next++) {
            uint32_t source = sources.items[next], waiter = last_waiter(d, order.items[source], longest);
            state[source].own = bit;
            last = GRAFT_MAX(last, GRAFT_MAX(source, waiter));
        }
        for (uint32_t rank = first; rank <= last; rank++)
            if (!sweep_node(d, order.items[rank], state))
                return false;
        memset(state + first, 0, (last - first + 1) * sizeof *state);
    }
    return true;
}

static bool has_controls(const graft_node *node) {
    return node->control_count != 0;
}

static graft_status clean(void *pass, graft_u32_vec order, graft_arena *scratch, graft_error *err) {
    deduper *d = pass;
    graft_graph *graph = d->cleanup.graph;
    for (uint32_t rank = 0; rank < order.count; rank++) {
        const graft_node *node = graft_node_at(graph, order.items[rank]);
        d->rank[order.items[rank]] = rank;
        GRAFT_NEED(!node->control_count || !is_strict(node) || drop_beside_data(d, order.items[rank]));
    }
    GRAFT_NEED(drop_beside_paths(d, order, scratch));
    for (uint32_t rank = 0; rank < order.count; rank++) {
        const graft_node *node = graft_node_at(graph, order.items[rank]);
        uint32_t before = node->control_count;
        GRAFT_NEED(!before || graft_tidy_controls(graph, order.items[rank]));
        d->cleanup.removed += before - node->control_count;
    }
    return GRAFT_OK;
}

graft_status graft_dedupe_control_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    deduper d;
    GRAFT_TRY(graft_cleanup_begin(graph, context, &d.cleanup, err));
    GRAFT_NEED(GRAFT_ZEROED(d.cleanup.scratch, d.read_by, graph->nodes.count) &&
               GRAFT_ZEROED(d.cleanup.scratch, d.rank, graph->nodes.count));
    GRAFT_TRY(graft_clean_regions(graph, has_controls, clean, &d, err));
    return graft_pass_count(context, GRAFT_S("edges dropped"), d.cleanup.removed, err);
}
