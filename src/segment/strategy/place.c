/* Placement: most vertices could be in several segments. One sweep from the outputs back moves each to the
 * latest if that adds no ports. Moves that change nothing are made too, since they let whole chains follow.
 * A local search then moves small sets of vertices either way, for a number of steps that is linear in the
 * size.
 */
#include "segment/strategy/timeline.h"

/* Readers of a value are counted by looking at each, unless it has more than this. */
enum { FEW_READERS = 12 };

/* The search: how many vertices move as one, how many segments they may pass, and how long it goes on. */
enum { MOST_MOVED = 24, MOST_HOPS = 3, BASE_STEPS = 20000, VERTICES_PER_STEP = 8 };

typedef struct placer {
    graft_timeline *timeline;
    const graft_problem *problem;
    uint32_t *first_reader, *readers; /* By value; after the values, each vertex's waiters. */
    graft_tuples crowds;              /* A much-read value and a segment's time. */
    graft_u32_vec crowd_sizes;
    graft_tuple recent[8]; /* Crowds, each with its number. */
    bool has_crowds, failed;

    /* The attempt that is under way. */
    struct {
        uint32_t vertex, old_time;
    } moved[MOST_MOVED];
    uint32_t moved_count;
    bool later;
    int cost;
    int64_t steps_left;
} placer;

static uint32_t reader_count(const placer *p, uint32_t value) {
    return p->first_reader[value + 1] - p->first_reader[value];
}

/* The number of a crowd; 0 if it is new and not to be `made`, or when out of memory. */
static uint32_t find_crowd(placer *p, uint32_t value, uint32_t time, bool made) {
    graft_arena *scratch = p->timeline->scratch;
    graft_tuple key = {value, time};
    uint32_t crowd = made ? graft_tuple_intern(scratch, &p->crowds, key) : graft_tuple_find(&p->crowds, key);
    if (crowd == p->crowd_sizes.count && !GRAFT_PUSH(scratch, &p->crowd_sizes, 0))
        crowd = 0;
    p->failed |= made && !crowd;
    if (crowd)
        p->recent[time / 2 % GRAFT_COUNT(p->recent)] = (graft_tuple){value, time, crowd};
    return crowd;
}

/* How many readers of a much-read value run at a segment's time. */
GRAFT_INLINE uint32_t *crowd_size(placer *p, uint32_t value, uint32_t time, bool made) {
    graft_tuple recent = p->recent[time / 2 % GRAFT_COUNT(p->recent)];
    uint32_t crowd = recent.a == value && recent.b == time ? recent.c : find_crowd(p, value, time, made);
    return &p->crowd_sizes.items[crowd];
}

typedef struct reader_tally {
    uint32_t here, there, all;
} reader_tally;

GRAFT_INLINE reader_tally tally_readers(placer *p, uint32_t value, uint32_t here, uint32_t there) {
    reader_tally tally = {.all = reader_count(p, value)};
    if (tally.all > FEW_READERS) {
        tally.here = *crowd_size(p, value, here, false);
        tally.there = *crowd_size(p, value, there, false);
        return tally;
    }
    for (uint32_t at = p->first_reader[value]; at < p->first_reader[value + 1]; at++) {
        uint32_t time = p->timeline->time[p->readers[at]];
        tally.here += time == here;
        tally.there += time == there;
    }
    return tally;
}

static void count_crowds(placer *p, uint32_t value_count) {
    const uint32_t *time = p->timeline->time;
    for (uint32_t value = 1; value < value_count; value++)
        for (uint32_t at = p->first_reader[value];
             reader_count(p, value) > FEW_READERS && at < p->first_reader[value + 1]; at++)
            if (time[p->readers[at]] % 2 == 0)
                ++*crowd_size(p, value, time[p->readers[at]], true);
}

static uint32_t waiters_of(const graft_problem *problem, uint32_t v) {
    return problem->first_value[problem->count] + v;
}

/* Done only once some vertex has a choice: a chain has none. */
static bool index_readers(placer *p) {
    const graft_problem *problem = p->problem;
    graft_arena *scratch = p->timeline->scratch;
    uint32_t value_count = waiters_of(problem, 0), key_count = value_count + problem->count,
             link_count = problem->first_link[problem->count], *first;
    if (!GRAFT_ZEROED(scratch, first, key_count + 2) || !GRAFT_ALLOC(scratch, p->readers, link_count) ||
        !GRAFT_PUSH(scratch, &p->crowd_sizes, 0))
        return false;
    for (const graft_link *link = problem->links; link < problem->links + link_count; link++)
        first[(link->value ? link->value : value_count + link->from) + 2]++;
    for (uint32_t key = 0; key < key_count; key++) {
        p->has_crowds |= first[key + 2] > FEW_READERS && key < value_count;
        first[key + 2] += first[key + 1];
    }
    for (uint32_t v = 1; v < problem->count; v++)
        GRAFT_EACH_LINK (link, problem, v)
            p->readers[first[(link->value ? link->value : value_count + link->from) + 1]++] = v;
    p->first_reader = first;
    if (p->has_crowds)
        count_crowds(p, value_count);
    return !p->failed;
}

/* The change in the number of ports if v moves from its segment to the one at `target`. */
static int cost_of_move(placer *p, uint32_t v, uint32_t target) {
    const graft_problem *problem = p->problem;
    const uint32_t *time = p->timeline->time, home = time[v];
    int cost = 0;
    for (uint32_t value = problem->first_value[v]; value < problem->first_value[v + 1]; value++) {
        reader_tally n = tally_readers(p, value, home, target);
        cost += (n.here > 0) - (n.there > 0) +
                (problem->vertices[v].fetched ? 0 : (n.here == n.all) - (n.there == n.all));
    }
    GRAFT_EACH_LINK (link, problem, v) {
        graft_vertex source = problem->vertices[link->from];
        if (!link->value || source.part >= GRAFT_TETHERED)
            continue;
        reader_tally n = tally_readers(p, link->value, home, target);
        cost += time[link->from] == home ? n.here == n.all && !source.fetched : -(n.here == 1);
        cost += time[link->from] == target ? -(n.there + 1 == n.all && !source.fetched) : !n.there;
    }
    return cost;
}

static void move_in_crowds(placer *p, uint32_t v, uint32_t old_time, uint32_t time) {
    GRAFT_EACH_LINK (link, p->problem, v) {
        if (reader_count(p, link->value) <= FEW_READERS)
            continue;
        if (old_time % 2 == 0)
            --*crowd_size(p, link->value, old_time, true);
        if (time % 2 == 0)
            ++*crowd_size(p, link->value, time, true);
    }
}

GRAFT_INLINE void move(placer *p, uint32_t v, uint32_t time) {
    if (p->has_crowds)
        move_in_crowds(p, v, p->timeline->time[v], time);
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

/* `readers.first` is as late as v can be. */
static void settle(placer *p, uint32_t v, graft_window readers, bool moves_members) {
    const graft_timeline *timeline = p->timeline;
    graft_vertex vertex = p->problem->vertices[v];
    uint32_t time = timeline->time[v], host_time = (readers.first - 1) | 1;
    if (vertex.part == GRAFT_HOST) {
        timeline->time[v] = host_time;
    } else if (vertex.part == GRAFT_FOLLOWER) {
        move(p, v,
             graft_may_follow(p->problem, v, readers, graft_class_at(timeline, readers.first)) ? readers.first
                                                                                               : host_time);
    } else if (time == readers.first) {
        return;
    } else if (vertex.part == GRAFT_TETHERED || time % 2) {
        move(p, v,
             graft_fits(p->problem, vertex, graft_class_at(timeline, readers.first)) ? readers.first
                                                                                     : host_time);
    } else if (moves_members) {
        uint32_t target = nearest_segment(timeline, graft_class_at(timeline, time), readers.first, false);
        p->failed |= target != time && !p->first_reader && !index_readers(p);
        if (target != time && !p->failed && cost_of_move(p, v, target) <= 0)
            move(p, v, target);
    }
}

static void sweep(placer *p, graft_window *readers, bool moves_members) {
    const graft_problem *problem = p->problem;
    for (uint32_t v = 0; v < problem->count; v++)
        readers[v] = (graft_window){2 * p->timeline->class_at.count - 1};
    for (uint32_t v = problem->count - 1; v && !p->failed; v--) {
        settle(p, v, readers[v], moves_members);
        graft_widen_windows(problem, v, p->timeline->time[v], readers);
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
    time = old % 2 ? (time - !p->later) | 1
                   : nearest_segment(p->timeline, graft_class_at(p->timeline, old), time, p->later);
    if (!time || p->moved_count == MOST_MOVED)
        return false;
    p->steps_left -= problem->first_link[v + 1] - problem->first_link[v] + problem->first_value[v + 1] -
                     problem->first_value[v];
    p->cost += old % 2 ? 0 : cost_of_move(p, v, time);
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

/* Pushes v, and all that is in its way. */
static bool push_closure(placer *p, uint32_t root, uint32_t target) {
    const graft_problem *problem = p->problem;
    uint32_t done = p->moved_count;
    bool possible = push(p, root, target);
    while (possible && done < p->moved_count) {
        uint32_t v = p->moved[done++].vertex, time = p->timeline->time[v];
        if (p->later)
            possible = push_readers(p, problem->first_value[v], problem->first_value[v + 1], time) &&
                       push_readers(p, waiters_of(problem, v), waiters_of(problem, v + 1), time);
        else
            GRAFT_EACH_LINK (link, problem, v)
                possible = possible && push(p, link->from, time);
    }
    return possible;
}

static void take_back(placer *p, uint32_t moved_count, int cost) {
    for (; p->moved_count > moved_count; p->moved_count--)
        move(p, p->moved[p->moved_count - 1].vertex, p->moved[p->moved_count - 1].old_time);
    p->cost = cost;
}

/* Brings v along from `home`, if that costs nothing. */
static void invite(placer *p, uint32_t v, uint32_t home, uint32_t target) {
    uint32_t moved_count = p->moved_count;
    int cost = p->cost;
    if (p->timeline->time[v] == home && (!push_closure(p, v, target) || p->cost > cost))
        take_back(p, moved_count, cost);
}

static void invite_readers(placer *p, uint32_t value, uint32_t home, uint32_t target) {
    for (uint32_t at = p->first_reader[value];
         reader_count(p, value) <= FEW_READERS && at < p->first_reader[value + 1]; at++)
        invite(p, p->readers[at], home, target);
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
                 from % 2 == 0 && value < problem->first_value[v + 1]; value++)
                invite_readers(p, value, from, to);
            for (uint32_t at = problem->first_link[v];
                 from % 2 == 0 && at < problem->first_link[v + 1] && p->steps_left > 0; at++) {
                invite(p, problem->links[at].from, from, to);
                invite_readers(p, problem->links[at].value, from, to);
            }
        }
        if (possible && p->cost < 0)
            return true;
        take_back(p, 0, 0);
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
        if (p->timeline->time[v] % 2 == 0 && problem->vertices[v].part < GRAFT_TETHERED &&
            (improve(p, v, false) || improve(p, v, true))) {
            gains++;
            unchanged = 0;
        }
    }
    return gains != 0;
}

bool graft_place(graft_timeline *timeline) {
    placer p = {timeline, timeline->problem};
    graft_window *readers;
    if (!GRAFT_ALLOC(timeline->scratch, readers, p.problem->count))
        return false;
    sweep(&p, readers, true);
    if (p.first_reader && !p.failed && search(&p))
        sweep(&p, readers, false);
    return !p.failed;
}
