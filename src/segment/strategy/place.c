/* Placement. Most vertices have slack: they could be in several segments. The aim is the fewest ports, or
 * where the problem says what each costs, the least sum of that.
 *
 *   1. A sweep from the outputs back moves each vertex as late as possible, if that adds no ports. Moves that
 *      gain nothing are made too, since they let whole chains follow.
 *   2. A local search moves small sets of vertices either way, and keeps the moves that save ports. Its
 *      budget of steps is linear in the size.
 *   3. If that moved anything, another sweep sinks the constants to where their readers now are. */
#include "segment/strategy/timeline.h"

/* The readers of a value are counted by looking at each. Above this many, a hash table keeps the counts. */
enum { HIGH_FANOUT = 12 };

/* The search: how many vertices move as one, how many segments they may pass, and how long it goes on. */
enum { MOST_MOVED = 24, MOST_HOPS = 3, BASE_STEPS = 20000, VERTICES_PER_STEP = 8 };

/* The readers of a high-fan-out value that run at one segment's time. */
typedef struct use_key {
    uint32_t value, time;
} use_key;

typedef struct cached_use {
    use_key key;
    uint32_t id;
} cached_use;

typedef struct placer {
    graft_timeline *timeline;
    const graft_problem *problem;
    uint32_t *first_reader, *readers; /* By value, and after the values, by control_key. */
    graft_tuples use_keys;
    graft_u32_vec use_counts; /* By number in `use_keys`. */
    cached_use cache[8];      /* Direct-mapped, by segment. */
    bool has_high_fanout, failed;

    /* The attempt that is under way. */
    struct {
        uint32_t vertex, old_time;
    } moved[MOST_MOVED];
    uint32_t moved_count;
    bool later;
    int64_t cost, steps_left;
} placer;

static uint32_t reader_count(const placer *p, uint32_t value) {
    return p->first_reader[value + 1] - p->first_reader[value];
}

/* An index into `use_counts`; 0 if the key is new and `create` is false, or when out of memory. */
static uint32_t find_use_count(placer *p, uint32_t value, uint32_t time, bool create) {
    graft_arena *scratch = p->timeline->scratch;
    use_key key = {value, time};
    uint32_t id = create ? GRAFT_INTERN_KEY(scratch, &p->use_keys, key) : GRAFT_FIND_KEY(&p->use_keys, key);
    if (id == p->use_counts.count && !GRAFT_PUSH(scratch, &p->use_counts, 0))
        id = 0;
    p->failed |= create && !id;
    if (id)
        p->cache[time / 2 % GRAFT_COUNT(p->cache)] = (cached_use){key, id};
    return id;
}

/* How many readers of a high-fan-out value run at a segment's time. */
GRAFT_INLINE uint32_t *use_count(placer *p, uint32_t value, uint32_t time, bool create) {
    cached_use cached = p->cache[time / 2 % GRAFT_COUNT(p->cache)];
    uint32_t id = cached.key.value == value && cached.key.time == time
                      ? cached.id
                      : find_use_count(p, value, time, create);
    return &p->use_counts.items[id];
}

typedef struct reader_counts {
    uint32_t here, there, all;
} reader_counts;

GRAFT_INLINE reader_counts count_readers(placer *p, uint32_t value, uint32_t here, uint32_t there) {
    reader_counts counts = {.all = reader_count(p, value)};
    if (counts.all > HIGH_FANOUT) {
        counts.here = *use_count(p, value, here, false);
        counts.there = *use_count(p, value, there, false);
        return counts;
    }
    for (uint32_t at = p->first_reader[value]; at < p->first_reader[value + 1]; at++) {
        uint32_t time = p->timeline->time[p->readers[at]];
        counts.here += time == here;
        counts.there += time == there;
    }
    return counts;
}

static void init_use_counts(placer *p, uint32_t value_count) {
    const uint32_t *time = p->timeline->time;
    for (uint32_t value = 1; value < value_count; value++)
        for (uint32_t at = p->first_reader[value];
             reader_count(p, value) > HIGH_FANOUT && at < p->first_reader[value + 1]; at++)
            if (!graft_is_host_time(time[p->readers[at]]))
                ++*use_count(p, value, time[p->readers[at]], true);
}

/* Where `first_reader` has v's control users. */
static uint32_t control_key(const graft_problem *problem, uint32_t v) {
    return problem->first_value[problem->count] + v;
}

/* Done only once some vertex has a choice: a chain has none. */
static bool index_readers(placer *p) {
    const graft_problem *problem = p->problem;
    graft_arena *scratch = p->timeline->scratch;
    uint32_t value_count = control_key(problem, 0), key_count = value_count + problem->count,
             link_count = problem->first_link[problem->count];
    graft_buckets buckets;
    if (!graft_buckets_init(scratch, key_count, &buckets) || !GRAFT_ALLOC(scratch, p->readers, link_count) ||
        !GRAFT_PUSH(scratch, &p->use_counts, 0))
        return false;
    bool has_high_fanout = false;
    for (const graft_link *link = problem->links; link < problem->links + link_count; link++) {
        if (link->value)
            has_high_fanout |= graft_buckets_count(buckets, link->value, 1) > HIGH_FANOUT;
        else
            graft_buckets_count(buckets, value_count + link->from, 1);
    }
    graft_buckets_sum(buckets);
    for (uint32_t v = 1; v < problem->count; v++)
        GRAFT_EACH_LINK (link, problem, v) {
            uint32_t key = link->value ? link->value : value_count + link->from;
            p->readers[graft_buckets_place(buckets, key)] = v;
        }
    p->first_reader = buckets.first;
    p->has_high_fanout = has_high_fanout;
    if (p->has_high_fanout)
        init_use_counts(p, value_count);
    return !p->failed;
}

static int64_t cost_of_ports(const graft_problem *problem, uint32_t value, int count) {
    return problem->port_costs ? count * problem->port_costs[value] : count;
}

/* The change in the cost of the ports if v moves from its segment to the one at `target`. */
static int64_t cost_of_move(placer *p, uint32_t v, uint32_t target) {
    const graft_problem *problem = p->problem;
    const uint32_t *time = p->timeline->time, home = time[v];
    int64_t cost = 0;
    /* Each value that v gives is an input of the segments that read it, and an output unless all readers are
     * beside v. */
    for (uint32_t value = problem->first_value[v]; value < problem->first_value[v + 1]; value++) {
        reader_counts n = count_readers(p, value, home, target);
        int outputs = problem->vertices[v].fetched ? 0 : (n.here == n.all) - (n.there == n.all);
        cost += cost_of_ports(problem, value, (n.here > 0) - (n.there > 0) + outputs);
    }
    /* The same for each value that v reads, at `home` and then at `target`. Constants follow at no cost. */
    GRAFT_EACH_LINK (link, problem, v) {
        graft_vertex source = problem->vertices[link->from];
        if (!link->value || source.kind >= GRAFT_VERTEX_GATED_CONSTANT)
            continue;
        reader_counts n = count_readers(p, link->value, home, target);
        int ports = time[link->from] == home ? n.here == n.all && !source.fetched : -(n.here == 1);
        ports += time[link->from] == target ? -(n.there + 1 == n.all && !source.fetched) : !n.there;
        cost += cost_of_ports(problem, link->value, ports);
    }
    return cost;
}

static void update_use_counts(placer *p, uint32_t v, uint32_t old_time, uint32_t time) {
    GRAFT_EACH_LINK (link, p->problem, v) {
        if (reader_count(p, link->value) <= HIGH_FANOUT)
            continue;
        if (!graft_is_host_time(old_time))
            --*use_count(p, link->value, old_time, true);
        if (!graft_is_host_time(time))
            ++*use_count(p, link->value, time, true);
    }
}

GRAFT_INLINE void move(placer *p, uint32_t v, uint32_t time) {
    if (p->has_high_fanout)
        update_use_counts(p, v, p->timeline->time[v], time);
    p->timeline->time[v] = time;
}

/* The time of the nearest segment of the class from `time` on, or from `time` back; 0 if there is none. */
GRAFT_INLINE uint32_t nearest_segment(const graft_timeline *timeline, uint32_t class_id, uint32_t time,
                                      bool later) {
    const graft_u32_vec *segments = &timeline->by_class[class_id];
    uint32_t index = later ? graft_segments_before(timeline, class_id, time)
                           : graft_segments_before(timeline, class_id, time + 1) - 1;
    return index < segments->count ? 2 * segments->items[index] : 0;
}

/* One step of a sweep. `readers.first` is as late as v can be. */
static void move_late(placer *p, uint32_t v, graft_live_range readers, bool moves_compute) {
    const graft_timeline *timeline = p->timeline;
    graft_vertex vertex = p->problem->vertices[v];
    uint32_t time = timeline->time[v], host_time = (readers.first - 1) | 1;
    if (vertex.kind == GRAFT_VERTEX_HOST) {
        timeline->time[v] = host_time;
    } else if (vertex.kind == GRAFT_VERTEX_CONSTANT) {
        move(p, v,
             graft_may_sink(p->problem, v, readers, graft_class_at(timeline, readers.first)) ? readers.first
                                                                                             : host_time);
    } else if (time == readers.first) {
        return;
    } else if (vertex.kind == GRAFT_VERTEX_GATED_CONSTANT || graft_is_host_time(time)) {
        move(p, v,
             graft_can_join(p->problem, vertex, graft_class_at(timeline, readers.first)) ? readers.first
                                                                                         : host_time);
    } else if (moves_compute) {
        uint32_t target = nearest_segment(timeline, graft_class_at(timeline, time), readers.first, false);
        p->failed |= target != time && !p->first_reader && !index_readers(p);
        if (target != time && !p->failed && cost_of_move(p, v, target) <= 0)
            move(p, v, target);
    }
}

static void sweep(placer *p, graft_live_range *readers, bool moves_compute) {
    const graft_problem *problem = p->problem;
    for (uint32_t v = 0; v < problem->count; v++)
        readers[v] = (graft_live_range){2 * p->timeline->class_at.count - 1};
    for (uint32_t v = problem->count - 1; v && !p->failed; v--) {
        move_late(p, v, readers[v], moves_compute);
        graft_extend_live_ranges(problem, v, p->timeline->time[v], readers);
    }
}

/* Moves v as little as it must to be at `time` or beyond. Constants make way by themselves, in the last
 * sweep. */
static bool push(placer *p, uint32_t v, uint32_t time) {
    const graft_problem *problem = p->problem;
    uint32_t old = p->timeline->time[v];
    p->steps_left--;
    if ((p->later ? old >= time : old <= time) || problem->vertices[v].constant)
        return true;
    time = graft_is_host_time(old)
               ? (time - !p->later) | 1
               : nearest_segment(p->timeline, graft_class_at(p->timeline, old), time, p->later);
    if (!time || p->moved_count == MOST_MOVED)
        return false;
    p->steps_left -= problem->first_link[v + 1] - problem->first_link[v] + problem->first_value[v + 1] -
                     problem->first_value[v];
    p->cost += graft_is_host_time(old) ? 0 : cost_of_move(p, v, time);
    p->moved[p->moved_count].vertex = v;
    p->moved[p->moved_count++].old_time = old;
    move(p, v, time);
    return true;
}

static bool push_readers(placer *p, uint32_t first_key, uint32_t end_key, uint32_t time) {
    for (uint32_t at = p->first_reader[first_key]; at < p->first_reader[end_key]; at++)
        if (!push(p, p->readers[at], time))
            return false;
    return true;
}

/* Pushes `root`, and transitively each vertex that would otherwise be on the wrong side of it. */
static bool push_closure(placer *p, uint32_t root, uint32_t target) {
    const graft_problem *problem = p->problem;
    uint32_t done = p->moved_count;
    bool possible = push(p, root, target);
    while (possible && done < p->moved_count) {
        uint32_t v = p->moved[done++].vertex, time = p->timeline->time[v];
        if (p->later)
            possible = push_readers(p, problem->first_value[v], problem->first_value[v + 1], time) &&
                       push_readers(p, control_key(problem, v), control_key(problem, v + 1), time);
        else
            GRAFT_EACH_LINK (link, problem, v)
                possible = possible && push(p, link->from, time);
    }
    return possible;
}

static void undo_moves(placer *p, uint32_t moved_count, int64_t cost) {
    for (; p->moved_count > moved_count; p->moved_count--)
        move(p, p->moved[p->moved_count - 1].vertex, p->moved[p->moved_count - 1].old_time);
    p->cost = cost;
}

/* Moves v from `home` as well, unless that adds ports. */
static void try_move(placer *p, uint32_t v, uint32_t home, uint32_t target) {
    uint32_t moved_count = p->moved_count;
    int64_t cost = p->cost;
    if (p->timeline->time[v] == home && (!push_closure(p, v, target) || p->cost > cost))
        undo_moves(p, moved_count, cost);
}

static void try_move_readers(placer *p, uint32_t value, uint32_t home, uint32_t target) {
    for (uint32_t at = p->first_reader[value];
         reader_count(p, value) <= HIGH_FANOUT && at < p->first_reader[value + 1]; at++)
        try_move(p, p->readers[at], home, target);
}

/* Moves v, and the neighbours that it leaves behind, to further and further segments until that saves a port.
 */
static bool improve(placer *p, uint32_t root, bool later) {
    const graft_problem *problem = p->problem;
    uint32_t home = p->timeline->time[root], class_id = graft_class_at(p->timeline, home), target = home;
    bool possible = true;
    p->later = later;
    for (uint32_t hop = 0; hop < MOST_HOPS && possible; hop++) {
        p->moved_count = 0;
        p->cost = 0;
        target = nearest_segment(p->timeline, class_id, later ? target + 1 : target - 1, later);
        possible = target && push_closure(p, root, target);
        for (uint32_t i = 0; possible && p->cost >= 0 && i < p->moved_count && p->steps_left > 0; i++) {
            uint32_t v = p->moved[i].vertex, from = p->moved[i].old_time, to = p->timeline->time[v];
            for (uint32_t value = problem->first_value[v];
                 !graft_is_host_time(from) && value < problem->first_value[v + 1]; value++)
                try_move_readers(p, value, from, to);
            for (uint32_t at = problem->first_link[v];
                 !graft_is_host_time(from) && at < problem->first_link[v + 1] && p->steps_left > 0; at++) {
                try_move(p, problem->links[at].from, from, to);
                try_move_readers(p, problem->links[at].value, from, to);
            }
        }
        if (possible && p->cost < 0)
            return true;
        undo_moves(p, 0, 0);
    }
    return false;
}

/* Returns whether anything moved. */
static bool search(placer *p) {
    const graft_problem *problem = p->problem;
    uint32_t gains = 0, unchanged = 0;
    p->steps_left = BASE_STEPS + problem->count / VERTICES_PER_STEP;
    for (uint32_t v = 1; unchanged++ < problem->count && p->steps_left > 0 && !p->failed;
         v = v + 1 < problem->count ? v + 1 : 1) {
        if (!graft_is_host_time(p->timeline->time[v]) &&
            problem->vertices[v].kind < GRAFT_VERTEX_GATED_CONSTANT &&
            (improve(p, v, false) || improve(p, v, true))) {
            gains++;
            unchanged = 0;
        }
    }
    return gains != 0;
}

bool graft_place(graft_timeline *timeline) {
    placer p = {timeline, timeline->problem};
    graft_live_range *readers;
    if (!GRAFT_ALLOC(timeline->scratch, readers, p.problem->count))
        return false;
    /* Step 1. It indexes the readers only if some vertex has slack. */
    sweep(&p, readers, true);
    /* Steps 2 and 3. */
    if (p.first_reader && !p.failed && search(&p))
        sweep(&p, readers, false);
    return !p.failed;
}
