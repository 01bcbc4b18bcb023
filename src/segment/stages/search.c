/* Local search over topological orders. Most orders keep the best stages so far together and shuffle the
 * tasks within each, so slicing finds those stages again or better ones. The rest start afresh. */
#include "base/sort.h"
#include "segment/stages/pipeline.h"

/* An order takes up to a step for each task and stage, so large problems get fewer orders. */
enum { MOST_ORDERS = 400, FEWEST_ORDERS = 2, STEPS_IN_ALL_ORDERS = 400000 };
/* The slowest stage may take one part in this many longer, to save traffic, or to share out whole layers
 * equally. */
enum { NEARLY = 200, ROUGHLY = 10 };

typedef struct searcher {
    const graft_pipeline *pipeline;
    const graft_cancel *cancel;
    graft_arena *scratch; /* For one order. */
    graft_cuts *cuts;
    graft_groups neighbours[2]; /* The tasks after each, and those before it. */
    uint32_t parts, draws;
    uint32_t tried[MOST_ORDERS],
        tried_count; /* The hashes of the orders that have been sliced for this aim. */
} searcher;

static uint32_t draw_below(searcher *s, uint32_t end) {
    return graft_hash_number(++s->draws) % end;
}

/* Kahn's algorithm, from either end. It follows one branch, but now and then jumps to another. */
static bool shuffle(searcher *s, bool backward, uint32_t *order) {
    const graft_groups *next = &s->neighbours[backward];
    uint32_t count = s->pipeline->count, *waiting, *ready, depth = 0, patience = 1u << draw_below(s, 7);
    if (!GRAFT_ALLOC(s->scratch, waiting, count) || !GRAFT_ALLOC(s->scratch, ready, count))
        return false;
    for (uint32_t task = 1; task < count; task++)
        if (!(waiting[task] = graft_count_with_key(&s->neighbours[!backward], task)))
            ready[depth++] = task;
    for (uint32_t done = 1, fresh = depth; depth; done++) {
        uint32_t pick = depth - 1 - draw_below(s, draw_below(s, patience) ? GRAFT_MAX(fresh, 1) : depth);
        uint32_t task = order[backward ? count - done : done] = ready[pick];
        ready[pick] = ready[--depth];
        fresh = 0;
        for (uint32_t at = next->first[task]; at < next->first[task + 1]; at++)
            if (!--waiting[next->items[at]])
                ready[depth + fresh++] = next->items[at];
        depth += fresh;
    }
    return true;
}

static bool copy_cuts(const searcher *s, graft_arena *storage, graft_cuts *copy) {
    *copy = *s->cuts;
    copy->stage_of = graft_arena_copy(storage, copy->stage_of, s->pipeline->count, sizeof *copy->stage_of);
    return copy->stage_of != NULL;
}

static void adopt(searcher *s, graft_cuts better) {
    better.stage_of =
        memcpy(s->cuts->stage_of, better.stage_of, s->pipeline->count * sizeof *better.stage_of);
    *s->cuts = better;
}

/* Whichever order chose a stage's tasks, they run in the given one, so its peak has to fit in that too. */
static bool slice_and_check_peaks(searcher *s, const uint32_t *order, bool by_traffic) {
    const graft_pipeline *p = s->pipeline;
    graft_cuts found;
    graft_groups stages;
    graft_placed_order placed;
    if (!copy_cuts(s, s->scratch, &found) || !graft_slice_order(p, order, by_traffic, s->scratch, &found) ||
        !graft_group_by(s->scratch, found.stage_of, p->count, found.count + 1, &stages) ||
        !graft_place_order(p, stages.items, true, s->scratch, &placed))
        return false;
    for (uint32_t stage = 1; stage <= found.count; stage++)
        if (placed.windows[stages.first[stage + 1] - 1].first >= stages.first[stage])
            return true;
    adopt(s, found);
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
    uint32_t *order, *keys;
    graft_groups sorted;
    graft_arena_release(s->scratch);
    if (!GRAFT_ALLOC(s->scratch, order, p->count) || !GRAFT_ZEROED(s->scratch, keys, p->count))
        return false;
    for (uint32_t task = 0; task < p->count; task++)
        order[task] = task;
    if (turn && !shuffle(s, turn % 2, order))
        return false;
    bool afresh = !s->cuts->count || turn % 3 == 1;
    for (uint32_t at = 1; at < p->count; at++)
        keys[at] = afresh ? p->tasks[order[at]].part : s->cuts->stage_of[order[at]];
    if (!graft_group_by(s->scratch, keys, p->count, GRAFT_MAX(s->parts, s->cuts->count) + 1, &sorted))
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

static bool find_neighbours(searcher *s, graft_arena *storage) {
    const graft_pipeline *p = s->pipeline;
    uint32_t *from, *to, count = 0, most = p->first_link[p->count];
    if (!GRAFT_ALLOC(storage, from, most) || !GRAFT_ALLOC(storage, to, most))
        return false;
    for (uint32_t task = 1; task < p->count; task++) {
        s->parts = GRAFT_MAX(s->parts, p->tasks[task].part);
        GRAFT_EACH_LINK (link, p, task) {
            from[count] = link->from;
            to[count] = task;
            count += link->from != 0;
        }
    }
    for (int backward = 0; backward < 2; backward++) {
        graft_groups *next = &s->neighbours[backward];
        if (!graft_group_by(storage, backward ? to : from, count, p->count, next))
            return false;
        for (uint32_t i = 0; i < count; i++)
            next->items[i] = (backward ? from : to)[next->items[i]];
    }
    return true;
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

/* A layer counts for the stage with its heaviest task, since exporters share its small ones with other
 * layers. One with no load does not count. `heaviest` is by layer and `layers_in` by stage, and both are all
 * zeros. */
static bool has_equal_layers(const graft_pipeline *p, const graft_cuts *cuts, uint32_t *heaviest,
                             uint32_t *layers_in) {
    for (uint32_t task = 1; task < p->count; task++) {
        uint32_t *best = &heaviest[p->layers[task]];
        if (p->tasks[task].load > (*best ? p->tasks[*best].load : 0))
            *best = task;
    }
    for (uint32_t layer = 1; layer < p->count; layer++)
        layers_in[cuts->stage_of[heaviest[layer]]]++;
    for (uint32_t stage = 2; stage <= cuts->count; stage++)
        if (layers_in[stage] != layers_in[1])
            return false;
    return true;
}

/* If the cuts go through a layer, it takes the best ones between layers, unless those are slower or have more
 * traffic. Stages of equally many layers may seem a little slower: a model's layers are alike, so such stages
 * stay even, whatever the input's size and however wrong the guesses are. */
static bool keep_layers_whole(searcher *s, graft_arena *scratch) {
    graft_pipeline whole = *s->pipeline;
    graft_cuts found;
    uint32_t *order, *heaviest, *layers_in;
    bool *is_barred, cuts_a_layer = false;
    if (!(whole.is_barred = GRAFT_ZEROED(scratch, is_barred, whole.count)) ||
        !GRAFT_ZEROED(scratch, order, whole.count) || !GRAFT_ZEROED(scratch, heaviest, whole.count) ||
        !GRAFT_ZEROED(scratch, layers_in, whole.stages + 1) || !copy_cuts(s, scratch, &found))
        return false;
    for (uint32_t task = whole.count - 1, earliest = whole.count; task; task--) {
        is_barred[order[task] = task] = earliest <= task;
        GRAFT_EACH_LINK (link, &whole, task)
            if (whole.layers[task] && whole.layers[link->from] == whole.layers[task] &&
                whole.tasks[link->from].part == whole.tasks[task].part) {
                earliest = GRAFT_MIN(earliest, link->from);
                cuts_a_layer |= found.stage_of[link->from] != found.stage_of[task];
            }
    }
    found.count = 0;
    found.traffic = GRAFT_ENDLESS;
    found.slowest += found.slowest / ROUGHLY;
    if (cuts_a_layer && !(graft_slice_order(&whole, order, false, scratch, &found) &&
                          graft_slice_order(&whole, order, true, scratch, &found)))
        return false;
    if (found.count && found.traffic <= s->cuts->traffic &&
        (found.slowest <= s->cuts->slowest || has_equal_layers(&whole, &found, heaviest, layers_in)))
        adopt(s, found);
    return true;
}

static graft_status search(searcher *s, graft_arena *storage, graft_error *err) {
    const graft_pipeline *p = s->pipeline;
    graft_cuts *cuts = s->cuts;
    uint32_t orders = STEPS_IN_ALL_ORDERS / p->count / GRAFT_MAX(p->stages, 4);
    orders = GRAFT_MIN(GRAFT_MAX(orders, FEWEST_ORDERS), MOST_ORDERS);
    if (!p->stages)
        return try_orders(s, 0, orders, true, err);
    GRAFT_TRY(slice_given_order(s, err));
    int64_t of_given_order = cuts->slowest;
    GRAFT_TRY(try_orders(s, 1, orders, false, err));
    if (!cuts->count)
        return GRAFT_OK;
    cuts->slowest = GRAFT_MIN(cuts->slowest + cuts->slowest / NEARLY, of_given_order);
    GRAFT_TRY(try_orders(s, 0, (orders + 1) / 2, true, err));
    GRAFT_NEED(!p->layers || keep_layers_whole(s, storage));
    return GRAFT_OK;
}

graft_status graft_cut_pipeline(const graft_pipeline *pipeline, const graft_cancel *cancel,
                                graft_arena *scratch, graft_cuts *cuts, graft_error *err) {
    graft_arena for_order;
    searcher s = {pipeline, cancel, &for_order, cuts};
    *cuts = (graft_cuts){.slowest = pipeline->stages ? 0 : GRAFT_ENDLESS, .traffic = GRAFT_ENDLESS};
    GRAFT_NEED(GRAFT_ZEROED(scratch, cuts->stage_of, pipeline->count) && find_neighbours(&s, scratch));
    graft_arena_init(&for_order, scratch->allocator);
    graft_status status = search(&s, scratch, err);
    graft_arena_release(&for_order);
    return status;
}
