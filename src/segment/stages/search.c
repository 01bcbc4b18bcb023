/* Local search over topological orders. Most orders keep the best stages so far together and shuffle the
 * tasks within each, so slicing finds those stages again or better ones. The rest start afresh. */
#include "segment/stages/orders.h"
#include "segment/stages/peaks.h"

/* An order takes up to a step for each task and stage, so large problems get fewer orders. */
enum { MOST_ORDERS = 400, FEWEST_ORDERS = 2, STEPS_IN_ALL_ORDERS = 400000 };
/* The slowest stage may take one part in this many longer, to save traffic. */
enum { NEARLY = 200 };

typedef struct searcher {
    const graft_pipeline *pipeline;
    const graft_cancel *cancel;
    graft_arena *scratch; /* For one order. */
    graft_cuts *cuts;
    graft_shuffler shuffler;
    uint32_t *order, *keys;      /* Room for one order, and for the key that sorts each of its places. */
    uint32_t tried[MOST_ORDERS]; /* The hashes of the orders that have been sliced for this aim. */
    uint32_t tried_count;
} searcher;

/* For any order but the given one, slicing only estimates the stages' live bytes. */
static bool slice_and_check_peaks(searcher *s, const uint32_t *order, bool by_traffic) {
    const graft_pipeline *p = s->pipeline;
    graft_cuts found = *s->cuts;
    const int64_t *peaks;
    if (!(found.stage_of = graft_arena_copy(s->scratch, found.stage_of, p->count, sizeof *found.stage_of)) ||
        !graft_slice_order(p, order, by_traffic, s->scratch, &found) ||
        !(peaks = graft_stage_peaks(p, &found, s->scratch)))
        return false;
    for (uint32_t task = 1; task < p->count; task++)
        if (peaks[found.stage_of[task]] > p->capacities[p->tasks[task].part].live_bytes)
            return true;
    found.stage_of = memcpy(s->cuts->stage_of, found.stage_of, p->count * sizeof *found.stage_of);
    *s->cuts = found;
    return true;
}

/* A graph with few branches has few orders, and slicing one again finds nothing new. */
static bool is_new_order(searcher *s, const uint32_t *order) {
    uint32_t hash = 0;
    for (uint32_t at = 1; at < s->pipeline->count; at++)
        hash += graft_hash_number((uint64_t)at << 32 | order[at]);
    for (uint32_t i = 0; i < s->tried_count; i++)
        if (s->tried[i] == hash)
            return false;
    s->tried[s->tried_count++] = hash;
    return true;
}

/* Turn 0 has the given order. */
static bool try_order(searcher *s, uint32_t turn, bool by_traffic) {
    const graft_pipeline *p = s->pipeline;
    uint32_t *order = s->order, *keys = s->keys;
    graft_groups sorted;
    graft_arena_release(s->scratch);
    for (uint32_t task = 0; task < p->count; task++)
        order[task] = task;
    if (turn)
        graft_shuffle(&s->shuffler, turn % 2, order);
    bool afresh = !s->cuts->count || turn % 3 == 1;
    for (uint32_t at = 1; at < p->count; at++)
        keys[at] = afresh ? p->tasks[order[at]].part : s->cuts->stage_of[order[at]];
    uint32_t last_key = afresh ? p->tasks[p->count - 1].part : s->cuts->count;
    if (!graft_group_by(s->scratch, keys, p->count, last_key + 1, &sorted))
        return false;
    for (uint32_t at = 1; at < p->count; at++)
        sorted.items[at] = order[sorted.items[at]];
    if (!is_new_order(s, sorted.items))
        return true;
    return turn && p->limits_live_bytes ? slice_and_check_peaks(s, sorted.items, by_traffic)
                                        : graft_slice_order(p, sorted.items, by_traffic, s->scratch, s->cuts);
}

static graft_status try_orders(searcher *s, uint32_t first, uint32_t end, bool by_traffic, graft_error *err) {
    s->tried_count = 0;
    for (uint32_t turn = first; turn < end; turn++) {
        GRAFT_TRY(graft_check_progress(s->cancel, "orders of the nodes tried", turn, end, err));
        GRAFT_NEED(try_order(s, turn, by_traffic));
    }
    return GRAFT_OK;
}

/* Slicing is quick under a tight bound, so the bound starts just above the mean, and rises until it is met.
 */
static graft_status slice_given_order(searcher *s, graft_error *err) {
    const graft_pipeline *p = s->pipeline;
    int64_t work = 0, transfers = 0;
    for (uint32_t task = 1; task < p->count; task++)
        work += p->tasks[task].load;
    for (uint32_t flow = 1; flow < p->flow_count; flow++)
        *(p->flows[flow].source ? &transfers : &work) += p->flows[flow].load;
    int64_t mean = work / p->stages;
    for (int64_t slack = mean / 64 + transfers / p->flow_count + 1;
         !s->cuts->count && s->cuts->slowest < GRAFT_ENDLESS; slack *= 4) {
        s->cuts->slowest = slack > work + transfers ? GRAFT_ENDLESS : mean + slack;
        GRAFT_TRY(try_orders(s, 0, 1, false, err));
    }
    return GRAFT_OK;
}

static graft_status search(searcher *s, graft_arena *storage, graft_error *err) {
    const graft_pipeline *p = s->pipeline;
    graft_cuts *cuts = s->cuts;
    uint32_t orders = STEPS_IN_ALL_ORDERS / p->count / GRAFT_MAX(p->stages, 4);
    orders = GRAFT_MIN(GRAFT_MAX(orders, FEWEST_ORDERS), MOST_ORDERS);
    if (!p->stages)
        return try_orders(s, 0, orders, true, err);
    /* First the least load of the slowest stage, and then the least traffic at nearly that load. */
    GRAFT_TRY(slice_given_order(s, err));
    int64_t of_given_order = cuts->slowest;
    GRAFT_TRY(try_orders(s, 1, orders, false, err));
    if (!cuts->count)
        return GRAFT_OK;
    cuts->slowest = GRAFT_MIN(cuts->slowest + cuts->slowest / NEARLY, of_given_order);
    GRAFT_TRY(try_orders(s, 0, (orders + 1) / 2, true, err));
    GRAFT_NEED(!p->layers || graft_keep_layers_whole(p, storage, cuts));
    return GRAFT_OK;
}

graft_status graft_cut_pipeline(const graft_pipeline *pipeline, const graft_cancel *cancel,
                                graft_arena *scratch, graft_cuts *cuts, graft_error *err) {
    graft_arena for_order;
    searcher s = {pipeline, cancel, &for_order, cuts};
    *cuts = (graft_cuts){.slowest = pipeline->stages ? 0 : GRAFT_ENDLESS, .traffic = GRAFT_ENDLESS};
    GRAFT_NEED(GRAFT_ZEROED(scratch, cuts->stage_of, pipeline->count) &&
               GRAFT_ALLOC(scratch, s.order, pipeline->count) &&
               GRAFT_ZEROED(scratch, s.keys, pipeline->count) &&
               graft_shuffler_init(&s.shuffler, pipeline, scratch));
    graft_arena_init(&for_order, scratch->allocator);
    graft_status status = search(&s, scratch, err);
    graft_arena_release(&for_order);
    return status;
}
