#include "segment/stages/orders.h"

bool graft_shuffler_init(graft_shuffler *s, const graft_pipeline *p, graft_arena *storage) {
    uint32_t *from, *to, count = 0, most = p->first_link[p->count];
    *s = (graft_shuffler){.count = p->count};
    if (!GRAFT_ALLOC(storage, from, most) || !GRAFT_ALLOC(storage, to, most) ||
        !GRAFT_ALLOC(storage, s->waiting, p->count) || !GRAFT_ALLOC(storage, s->ready, p->count))
        return false;
    for (uint32_t task = 1; task < p->count; task++)
        GRAFT_EACH_LINK (link, p, task) {
            from[count] = link->from;
            to[count] = task;
            count += link->from != 0;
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

static uint32_t draw_below(graft_shuffler *s, uint32_t end) {
    return graft_hash_number(++s->draws) % end;
}

/* Kahn's algorithm. It follows one branch, by taking one of the `fresh` tasks that the last has made ready,
 * but once in `patience` steps it jumps to any ready task. */
void graft_shuffle(graft_shuffler *s, bool backward, uint32_t *order) {
    const graft_groups *next = &s->neighbours[backward];
    uint32_t count = s->count, *waiting = s->waiting, *ready = s->ready;
    uint32_t depth = 0, patience = 1u << draw_below(s, 7);
    for (uint32_t task = 1; task < count; task++)
        if (!(waiting[task] = graft_count_with_key(&s->neighbours[!backward], task)))
            ready[depth++] = task;
    for (uint32_t done = 1, fresh = depth; depth; done++) {
        uint32_t choices = draw_below(s, patience) ? GRAFT_MAX(fresh, 1) : depth;
        uint32_t pick = depth - 1 - draw_below(s, choices);
        uint32_t task = order[backward ? count - done : done] = ready[pick];
        ready[pick] = ready[--depth];
        fresh = 0;
        for (uint32_t at = next->first[task]; at < next->first[task + 1]; at++)
            if (!--waiting[next->items[at]])
                ready[depth + fresh++] = next->items[at];
        depth += fresh;
    }
}
