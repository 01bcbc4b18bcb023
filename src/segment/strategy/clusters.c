/* Edge contraction with incremental cycle detection. Two clusters can merge unless a path through a third
 * joins them.
 *
 *   1. Interval labels on a spanning tree find most such paths in constant time.
 *   2. Otherwise a bidirectional search runs between the two clusters' places in a topological order, much
 *      like the two-way search of Haeupler, Kavitha, Mathew, Sen and Tarjan. It stops when either side runs
 *      out, so it costs only what the smaller side has. If the sides meet, the cluster at which they do
 *      answers further tries until it has joined one of the two.
 *   3. That side then moves past the merged cluster, which keeps the order topological. The order is an
 *      order-maintenance list, after Dietz and Sleator. */
#include "segment/strategy/clusters.h"

#include "base/union_find.h"

enum { GAP = 1 << 24, FORWARD = 0, BACKWARD = 1 };
/* Flags in `seen`, `reached_in` and `found_in`, below the search's number. BLOCKED: the path to here has a
 * cluster that could never join, so no later merge can clear it. */
enum { BLOCKED = 1, SEEN_BACKWARD = 2, NEXT_SEARCH = 4 };

/* The distinct edges into each cluster. */
static bool find_sources(graft_clusters *c, graft_arena *scratch) {
    const graft_problem *problem = c->problem;
    uint32_t *sources, *place_of, *from, *to, count = 0;
    graft_buckets buckets;
    if (!graft_buckets_init(scratch, c->count, &buckets) || !GRAFT_ZEROED(scratch, place_of, c->count) ||
        !GRAFT_ALLOC(scratch, from, problem->first_link[problem->count] + 1) ||
        !GRAFT_ALLOC(scratch, to, problem->first_link[problem->count] + 1))
        return false;
    for (uint32_t v = 1; v < problem->count; v++) {
        uint32_t own = c->cluster_of[v], before = count;
        GRAFT_EACH_LINK (link, problem, v) {
            uint32_t source = c->cluster_of[link->from];
            from[count] = source | (link->value ? GRAFT_DATA_BIT : 0);
            to[count] = own;
            count += (source != own) & (source != 0);
        }
        graft_buckets_count(buckets, own, count - before);
    }
    graft_buckets_sum(buckets);
    if (!GRAFT_ALLOC(scratch, sources, count))
        return false;
    for (uint32_t i = 0; i < count; i++)
        sources[graft_buckets_place(buckets, to[i])] = from[i];
    /* Parallel edges become one, in place. */
    uint32_t *first = buckets.first, kept = 0;
    for (uint32_t own = 1, at = 0; own < c->count; own++) {
        uint32_t start = kept;
        for (; at < first[own + 1]; at++) {
            uint32_t source = sources[at], *place = &place_of[source & ~GRAFT_DATA_BIT];
            if (*place > start)
                sources[*place - 1] |= source;
            else
                sources[(*place = ++kept) - 1] = source;
        }
        first[own] = start;
    }
    first[c->count] = kept;
    c->sources = (graft_groups){first, sources};
    c->targets.items = to; /* Its room is free now. */
    return true;
}

static bool find_targets(graft_clusters *c, graft_arena *scratch) {
    const graft_groups sources = c->sources;
    graft_buckets buckets;
    if (!graft_buckets_init(scratch, c->count, &buckets))
        return false;
    for (uint32_t at = 0; at < sources.first[c->count]; at++)
        graft_buckets_count(buckets, sources.items[at] & ~GRAFT_DATA_BIT, 1);
    graft_buckets_sum(buckets);
    for (uint32_t own = 1; own < c->count; own++)
        for (uint32_t at = sources.first[own]; at < sources.first[own + 1]; at++)
            c->targets.items[graft_buckets_place(buckets, sources.items[at] & ~GRAFT_DATA_BIT)] = own;
    c->targets.first = buckets.first;
    return true;
}

/* Builds the spanning tree. Along a path, a change of class adds 1 to `barriers` and a host cluster adds 2.
 * So if a descendant has at least 2 more than its ancestor, the path between them leaves their class, and
 * they can never merge. To find the most such pairs, each cluster's parent is its source with the most
 * barriers. */
static void label_tree(graft_clusters *c, uint32_t *parent_of) {
    graft_tree_label *all = c->tree;
    all[0] = (graft_tree_label){0};
    for (uint32_t own = 1; own < c->count; own++) {
        uint32_t best = 0;
        for (uint32_t at = c->sources.first[own]; at < c->sources.first[own + 1]; at++) {
            uint32_t source = c->sources.items[at] & ~GRAFT_DATA_BIT;
            if (all[source].barriers > all[best].barriers ||
                (all[source].barriers == all[best].barriers && source > best))
                best = source;
        }
        graft_vertex summary = c->summaries[own];
        uint32_t class_id = summary.kind == GRAFT_VERTEX_COMPUTE ? summary.class_id : all[best].class_id;
        all[own] = (graft_tree_label){
            0, 1,
            all[best].barriers + (summary.kind == GRAFT_VERTEX_HOST ? 2 : class_id != all[best].class_id),
            class_id};
        parent_of[own] = best;
    }
    /* Subtree sizes and offsets among siblings, bottom up; then preorder numbers, top down. */
    for (uint32_t own = c->count - 1; own; own--) {
        all[own].first = all[parent_of[own]].size;
        all[parent_of[own]].size += all[own].size;
    }
    for (uint32_t own = 1; own < c->count; own++)
        all[own].first += all[parent_of[own]].first;
}

bool graft_clusters_init(graft_clusters *c, graft_arena *scratch) {
    if (!find_sources(c, scratch) || !find_targets(c, scratch) ||
        !GRAFT_ALLOC(scratch, c->parent, c->count) || !GRAFT_ALLOC(scratch, c->all, c->count) ||
        !GRAFT_ALLOC(scratch, c->tree, c->count) || !GRAFT_ZEROED(scratch, c->obstacles, c->count) ||
        !GRAFT_ALLOC(scratch, c->sort_keys, 2 * (size_t)c->count) ||
        !GRAFT_ALLOC(scratch, c->frontiers[FORWARD].found, c->count) ||
        !GRAFT_ALLOC(scratch, c->frontiers[BACKWARD].found, c->count))
        return false;
    c->frontiers[FORWARD].edges = &c->targets;
    c->frontiers[BACKWARD].edges = &c->sources;
    label_tree(c, c->parent);
    for (uint32_t i = 0; i < c->count; i++) {
        c->parent[i] = i;
        c->all[i] =
            (graft_cluster){(uint64_t)i * GAP, i ? i - 1 : c->count - 1, i + 1 < c->count ? i + 1 : 0, i};
    }
    return true;
}

static void unlink_cluster(graft_cluster *all, uint32_t cluster) {
    all[all[cluster].previous].next = all[cluster].next;
    all[all[cluster].next].previous = all[cluster].previous;
}

/* Inserts into the list, and relabels the new clusters and as few after them as it takes to find a gap
 * larger than the square of their number. */
static void insert_after(graft_cluster *all, uint32_t anchor, const uint32_t *clusters, uint32_t count) {
    uint32_t last = anchor, end = all[anchor].next;
    for (uint32_t i = 0; i < count; i++) {
        all[last].next = clusters[i];
        all[clusters[i]].previous = last;
        last = clusters[i];
    }
    all[last].next = end;
    all[end].previous = last;
    uint64_t steps = count + 1, label = all[anchor].label;
    for (; count && end && all[end].label - label <= steps * steps; steps++)
        end = all[end].next;
    uint64_t gap = end ? (all[end].label - label) / steps : GAP;
    for (uint32_t cluster = all[anchor].next; cluster != end; cluster = all[cluster].next)
        all[cluster].label = label += gap;
}

/* A label and an index do not fit in one key, so this sorts by the low half, and then stably by the high. */
static void sort_by_label(const graft_clusters *c, uint32_t *clusters, uint32_t count) {
    uint64_t *keys = c->sort_keys;
    for (unsigned shift = 0; count > 1 && shift < 64; shift += 32) {
        for (uint32_t i = 0; i < count; i++)
            keys[i] = c->all[clusters[i]].label >> shift << 32 | i;
        graft_sort_keys(keys, count, keys + count);
        for (uint32_t i = 0; i < count; i++)
            keys[i] = clusters[(uint32_t)keys[i]];
        for (uint32_t i = 0; i < count; i++)
            clusters[i] = (uint32_t)keys[i];
    }
}

static void begin_part(graft_frontier *frontier, uint32_t part) {
    frontier->part = part;
    frontier->at = frontier->edges->first[part];
    frontier->end = frontier->edges->first[part + 1];
}

/* Whether an earlier search, which no split has outdated, found a path through a third cluster. */
static bool is_reached_from(graft_clusters *c, uint32_t cluster, uint32_t source) {
    const graft_cluster *record = &c->all[cluster];
    return record->reached_in > c->last_split + BLOCKED &&
           graft_find_root(c->parent, record->reached_from) == source;
}

typedef enum outcome { GOING_ON, RAN_OUT, MET, MET_BLOCKED } outcome;

/* Follows one edge of one side of the search. If the sides meet, `third` is a cluster between the ends. */
GRAFT_INLINE outcome advance(graft_clusters *c, uint32_t direction, uint32_t class_id, uint32_t *third) {
    graft_frontier *frontier = &c->frontiers[direction];
    graft_cluster *all = c->all;
    uint32_t here = frontier->found[frontier->done], goal = c->frontiers[!direction].found[0];
    if (frontier->at == frontier->end) {
        uint32_t part = all[frontier->part].next_part;
        if (part == here && ++frontier->done == frontier->count)
            return RAN_OUT;
        begin_part(frontier, part == here ? frontier->found[frontier->done] : part);
        return GOING_ON;
    }
    uint32_t there = graft_find_root(c->parent, frontier->edges->items[frontier->at++] & ~GRAFT_DATA_BIT);
    uint32_t own_mark = c->search + (direction == BACKWARD ? SEEN_BACKWARD : 0),
             blocked = all[here].seen & BLOCKED;
    if ((direction == BACKWARD ? all[there].label < all[goal].label : all[there].label > all[goal].label) ||
        (all[there].seen & ~(uint32_t)BLOCKED) == own_mark || (there == goal && !frontier->done))
        return GOING_ON;
    *third = there == goal ? here : there;
    if (all[there].seen >= c->search)
        return blocked || all[there].seen & BLOCKED ? MET_BLOCKED : MET;
    graft_vertex summary = c->summaries[there];
    blocked |= summary.kind == GRAFT_VERTEX_HOST ||
               (summary.kind == GRAFT_VERTEX_COMPUTE && class_id && summary.class_id != class_id);
    if (direction == BACKWARD && is_reached_from(c, there, goal))
        return blocked || all[there].reached_in & BLOCKED ? MET_BLOCKED : MET;
    all[there].seen = own_mark | blocked;
    frontier->found[frontier->count++] = there;
    return GOING_ON;
}

/* Merges the two ends. The merged cluster takes the place of the end whose side did not run out, and what the
 * other side found moves past it. */
static void merge(graft_clusters *c, uint32_t direction, graft_vertex summary) {
    graft_cluster *all = c->all;
    graft_frontier *frontier = &c->frontiers[direction];
    uint32_t gone = frontier->found[0], root = c->frontiers[!direction].found[0], ring = all[gone].next_part;
    for (uint32_t i = 0; i < frontier->count; i++)
        unlink_cluster(all, frontier->found[i]);
    sort_by_label(c, frontier->found + 1, frontier->count - 1);
    insert_after(all, direction == BACKWARD ? all[root].previous : root, frontier->found + 1,
                 frontier->count - 1);
    all[gone].next_part = all[root].next_part;
    all[root].next_part = ring;
    c->parent[gone] = root;
    c->summaries[root] = summary;
}

static bool tree_separates(const graft_tree_label *above, const graft_tree_label *below) {
    return below->first - above->first < above->size && below->barriers >= above->barriers + 2;
}

static void start_search(graft_clusters *c, uint32_t first, uint32_t last) {
    if (c->search > UINT32_MAX - 2 * NEXT_SEARCH) {
        for (uint32_t i = 0; i < c->count; i++)
            c->all[i].seen = c->all[i].reached_in = c->obstacles[i].found_in = 0;
        c->search = c->last_split = 0;
    }
    c->search += NEXT_SEARCH;
    for (uint32_t direction = FORWARD; direction <= BACKWARD; direction++) {
        graft_frontier *frontier = &c->frontiers[direction];
        begin_part(frontier, frontier->found[0] = direction == BACKWARD ? last : first);
        frontier->count = 1;
        frontier->done = 0;
        c->all[frontier->found[0]].seen = c->search + (direction == BACKWARD ? SEEN_BACKWARD : 0);
    }
}

/* Follows edges from both ends in turn. `steps` is how many pairs it may follow, and then how many are left.
 */
static outcome search(graft_clusters *c, uint32_t class_id, uint64_t *steps, uint32_t *direction,
                      uint32_t *third) {
    outcome result = GOING_ON;
    uint64_t left = *steps;
    for (; !result && left; left--)
        if (!(result = advance(c, *direction = BACKWARD, class_id, third)))
            result = advance(c, *direction = FORWARD, class_id, third);
    *steps = left;
    return result;
}

/* The first obstacle that a search meets tends to be the next to merge. So this goes on for a few times as
 * long, and picks one of all that it meets as if at random, which is likely to outlast half of the others. */
static uint32_t pick_lasting(graft_clusters *c, uint32_t class_id, uint64_t steps_taken, uint32_t picked) {
    uint64_t steps = 4 * steps_taken;
    for (uint32_t direction, third = 0; search(c, class_id, &steps, &direction, &third) > RAN_OUT;)
        if (graft_hash_number(third + c->search) < graft_hash_number(picked + c->search))
            picked = third;
    return picked;
}

graft_merge graft_try_merge(graft_clusters *c, uint32_t a, uint32_t b) {
    /* Step 1. */
    if (tree_separates(&c->tree[a], &c->tree[b]) || tree_separates(&c->tree[b], &c->tree[a]))
        return GRAFT_NEVER;
    a = graft_find_root(c->parent, a);
    b = graft_find_root(c->parent, b);
    if (a == b)
        return GRAFT_MERGED;
    /* The less free of the two decides the kind and class of the whole. */
    bool a_leads = c->summaries[a].kind <= c->summaries[b].kind;
    graft_vertex summary = c->summaries[a_leads ? a : b], other = c->summaries[a_leads ? b : a];
    if (summary.kind <= GRAFT_VERTEX_COMPUTE ? !graft_can_join(c->problem, other, summary.class_id)
                                             : summary.class_id != other.class_id)
        return summary.kind <= GRAFT_VERTEX_COMPUTE ? GRAFT_NEVER : GRAFT_NOT_YET;
    uint32_t first = c->all[a].label < c->all[b].label ? a : b, last = first == a ? b : a,
             direction = FORWARD;
    if (is_reached_from(c, last, first) && c->all[last].reached_in & BLOCKED)
        return GRAFT_NEVER;
    /* Step 2. */
    graft_obstacle *obstacle = &c->obstacles[b];
    bool is_retry =
        obstacle->found_in > c->last_split + BLOCKED && graft_find_root(c->parent, obstacle->other) == a;
    uint32_t third = is_retry ? graft_find_root(c->parent, obstacle->third) : a;
    if (third != a && third != b)
        return obstacle->found_in & BLOCKED ? GRAFT_NEVER : GRAFT_NOT_YET;
    start_search(c, first, last);
    uint32_t class_id = summary.kind == GRAFT_VERTEX_COMPUTE ? summary.class_id : 0;
    uint64_t steps = UINT64_MAX;
    outcome result = search(c, class_id, &steps, &direction, &third);
    if (result == RAN_OUT) {
        /* Step 3. */
        merge(c, direction, summary);
        return GRAFT_MERGED;
    }
    c->all[last].reached_from = first;
    c->all[last].reached_in = c->search | (result == MET_BLOCKED);
    if (is_retry && result == MET)
        third = pick_lasting(c, class_id, UINT64_MAX - steps, third);
    *obstacle = (graft_obstacle){a, third, c->all[last].reached_in};
    return result == MET_BLOCKED ? GRAFT_NEVER : GRAFT_NOT_YET;
}

void graft_split_cluster(graft_clusters *c, const uint32_t *parts, uint32_t count) {
    uint32_t root = graft_find_root(c->parent, parts[0]);
    unlink_cluster(c->all, root);
    insert_after(c->all, c->all[root].previous, parts, count);
    for (uint32_t i = 0; i < count; i++)
        c->parent[parts[i]] = c->all[parts[i]].next_part = parts[i];
    c->last_split = c->search;
}

#ifndef NDEBUG
static bool order_is_topological(graft_clusters *c) {
    for (uint32_t own = 1; own < c->count; own++) {
        uint32_t to = graft_find_root(c->parent, own);
        for (uint32_t at = c->sources.first[own]; at < c->sources.first[own + 1]; at++) {
            uint32_t from = graft_find_root(c->parent, c->sources.items[at] & ~GRAFT_DATA_BIT);
            if (from != to && c->all[from].label >= c->all[to].label)
                return false;
        }
    }
    return true;
}
#endif

bool graft_assign_clusters(graft_clusters *c, const bool *chosen, graft_arena *scratch,
                           graft_assignment *assignment) {
    assert(order_is_topological(c));
    uint32_t *number = c->frontiers[FORWARD].found; /* Its room is free now. */
    *assignment = (graft_assignment){0};
    if (!GRAFT_ALLOC(scratch, assignment->segment_of, c->problem->count))
        return false;
    number[0] = 0;
    for (uint32_t cluster = c->all[0].next; cluster; cluster = c->all[cluster].next)
        number[cluster] = c->summaries[cluster].kind == GRAFT_VERTEX_COMPUTE && (!chosen || chosen[cluster])
                              ? ++assignment->segment_count
                              : 0;
    for (uint32_t cluster = 1; cluster < c->count; cluster++)
        number[cluster] = number[graft_find_root(c->parent, cluster)];
    for (uint32_t v = 0; v < c->problem->count; v++)
        assignment->segment_of[v] = number[c->cluster_of[v]];
    return graft_sink_constants(c->problem, NULL, NULL, scratch, assignment);
}
