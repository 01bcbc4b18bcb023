/* The best cuts of one order, by dynamic programming. Cut c lies after place c, so a stage from cut i to cut
 * j holds places i + 1 to j. For each stage in turn, its end j moves along the order, and a tree (starts.h)
 * keeps its load from every start i. Cuts that leave too much load before or after them are never looked at.
 */
#include "segment/stages/starts.h"

/* Taking in a place adds this to the stages that start at the cuts from `first` to before `end`. */
typedef struct change {
    uint32_t first, end;
    int64_t load, traffic;
} change;

typedef struct place {
    uint32_t changes_end;
    int64_t work; /* Up to here. A stage has at least the difference between its ends as its load. */
} place;

/* The best stages up to a cut. */
typedef struct prefix {
    int64_t value;
    uint32_t cut, before; /* The prefix that it extends. */
} prefix;

typedef struct slicer {
    const graft_pipeline *pipeline;
    const uint32_t *order;
    bool by_traffic;
    int64_t most_load;
    graft_arena *scratch;
    place *places;
    const graft_window *windows;
    GRAFT_VEC(change) changes;
    GRAFT_VEC(prefix) prefixes;
    graft_start *entries;
} slicer;

static bool add_change(slicer *s, change added) {
    return !(added.load || added.traffic) || GRAFT_PUSH(s->scratch, &s->changes, added);
}

/* A flow enters the stages that start after it was last made or read. It leaves those that hold its source,
 * until they hold its last reader too. */
static bool list_changes(slicer *s) {
    const graft_pipeline *p = s->pipeline;
    graft_placed_order placed;
    uint32_t *seen;
    int64_t *sent;
    if (!graft_place_order(p, s->order, s->scratch, &placed) || !GRAFT_ZEROED(s->scratch, sent, p->count) ||
        !GRAFT_ZEROED(s->scratch, seen, p->flow_count))
        return false;
    const uint32_t *place_of = placed.place_of, *last_read = placed.last_read;
    s->windows = placed.windows;
    for (uint32_t f = 1; f < p->flow_count; f++) {
        seen[f] = place_of[p->flows[f].source];
        sent[p->flows[f].source] += p->flows[f].is_output || last_read[f] ? p->flows[f].load : 0;
    }
    for (uint32_t at = 1; at < p->count; at++) {
        int64_t work = p->tasks[s->order[at]].load, own = work + sent[s->order[at]];
        GRAFT_EACH_LINK (link, p, s->order[at]) {
            const graft_flow *flow = &p->flows[link->value];
            bool stays = flow->source && !flow->is_output && last_read[link->value] == at;
            if (!link->value || seen[link->value] == at)
                continue;
            work += seen[link->value] ? 0 : flow->load;
            if (!add_change(s, (change){seen[link->value], at, flow->load, flow->bytes}) ||
                (stays && !add_change(s, (change){0, place_of[flow->source], -flow->load})))
                return false;
            seen[link->value] = at;
        }
        if (!add_change(s, (change){0, at, own}))
            return false;
        s->places[at] = (place){s->changes.count, .work = s->places[at - 1].work + work};
    }
    return true;
}

/* The tree's number for the first start at or after a cut, where `base` is that of start 0. */
static uint32_t start_at(graft_starts starts, uint32_t base, uint32_t cut) {
    return GRAFT_MIN(GRAFT_MAX(cut, base) - base, starts.width);
}

/* Extends the prefixes from `first` on, which are at consecutive cuts, by one stage with `later` more to
 * come. Without a number of stages, the new prefixes are extended too, and each stage costs more than any
 * traffic.
 */
static bool add_stage(slicer *s, uint32_t first, uint32_t later, int64_t stage_cost) {
    const graft_pipeline *p = s->pipeline;
    const place *places = s->places;
    uint32_t known = s->prefixes.count, base = s->prefixes.items[first].cut, last = p->count - 1;
    uint32_t count = p->stages ? known - first : p->count, kept = known;
    graft_starts starts = graft_clear_starts(s->entries, count);
    for (uint32_t at = base + 1; at <= last; at++) {
        uint32_t newest = GRAFT_MIN(at - 1 - base, count - 1);
        if (places[at].work - places[base + newest].work > s->most_load ||
            s->windows[at].first > base + newest + 1)
            break;
        if (newest == at - 1 - base)
            graft_add_to_starts(starts, newest, newest + 1,
                                (graft_start){0, s->prefixes.items[first + newest].value + stage_cost});
        for (uint32_t i = places[at - 1].changes_end; i < places[at].changes_end; i++) {
            change c = s->changes.items[i];
            graft_add_to_starts(starts, start_at(starts, base, c.first), start_at(starts, base, c.end),
                                (graft_start){c.load, s->by_traffic ? c.traffic : 0});
        }
        graft_start_query query = {start_at(starts, base, s->windows[at].first),
                                   GRAFT_MIN(start_at(starts, base, s->windows[at].end), count), s->most_load,
                                   s->by_traffic, GRAFT_ENDLESS};
        if (!p->stages ||
            (later ? (places[last].work - places[at].work) / later <= s->most_load : at == last))
            graft_find_start(starts, &query);
        bool found = query.value < GRAFT_ENDLESS;
        if ((found || !p->stages || s->prefixes.count > known) &&
            !GRAFT_PUSH(s->scratch, &s->prefixes, (prefix){query.value, at, first + query.start}))
            return false;
        kept = found ? s->prefixes.count : kept;
    }
    s->prefixes.count = kept;
    return true;
}

static void read_cuts(const slicer *s, int64_t stage_cost, graft_cuts *cuts) {
    const prefix *all = s->prefixes.items, *whole = &all[s->prefixes.count - 1];
    uint32_t count = 0;
    for (const prefix *at = whole; at->cut; at = &all[at->before])
        count++;
    int64_t value = whole->value - count * stage_cost;
    if (s->by_traffic && cuts->count && (count == cuts->count ? value > cuts->traffic : count > cuts->count))
        return;
    cuts->count = count;
    *(s->by_traffic ? &cuts->traffic : &cuts->slowest) = value;
    for (const prefix *at = whole; at->cut; at = &all[at->before], count--)
        for (uint32_t i = all[at->before].cut + 1; i <= at->cut; i++)
            cuts->stage_of[s->order[i]] = count;
}

bool graft_slice_order(const graft_pipeline *p, const uint32_t *order, bool by_traffic, graft_arena *scratch,
                       graft_cuts *cuts) {
    slicer s = {p, order, by_traffic, cuts->slowest, scratch};
    if (!GRAFT_ZEROED(scratch, s.places, p->count) ||
        !GRAFT_ALLOC(scratch, s.entries, 4 * (size_t)p->count) ||
        !GRAFT_PUSH(scratch, &s.prefixes, (prefix){0}) || !list_changes(&s))
        return false;
    int64_t stage_cost = p->stages ? 0 : GRAFT_ENDLESS / 2 / p->count;
    for (uint32_t later = GRAFT_MAX(p->stages, 1), first = 0; later--;) {
        uint32_t next = s.prefixes.count;
        if (!add_stage(&s, first, later, stage_cost))
            return false;
        if (s.prefixes.count == next)
            return true;
        first = next;
    }
    if (s.prefixes.items[s.prefixes.count - 1].cut == p->count - 1)
        read_cuts(&s, stage_cost, cuts);
    return true;
}
