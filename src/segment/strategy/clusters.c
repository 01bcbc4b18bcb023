/* Two clusters can merge unless a longer path joins them. Most such paths show at once in a tree of longest
 * paths. Otherwise a search runs from both ends, between their places in a topological order, and stops when
 * either end runs out, so it costs only what the smaller side has. That side is then moved past the merged
 * cluster, which keeps the order. */
#include "segment/strategy/clusters.h"

#include "base/union_find.h"

enum { GAP = 1 << 24, FORWARD = 0, BACKWARD = 1 };
/* In `seen` and `reached_in`, below the search's number. */
enum { FENCED = 1, FROM_BEHIND = 2, NEXT_SEARCH = 4 };

static bool find_sources(graft_clusters *c, graft_arena *scratch) {
    const graft_problem *problem = c->problem;
    uint32_t *first, *sources, *place_of, *from, *to, count = 0;
    if (!GRAFT_ZEROED(scratch, first, c->count + 2) || !GRAFT_ZEROED(scratch, place_of, c->count) ||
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
        first[own + 2] += count - before;
    }
    for (uint32_t i = 0; i < c->count; i++)
        first[i + 2] += first[i + 1];
    if (!GRAFT_ALLOC(scratch, sources, count))
        return false;
    for (uint32_t i = 0; i < count; i++)
        sources[first[to[i] + 1]++] = from[i];
    uint32_t kept = 0;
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
    c->targets.items = to;
    return true;
}

static bool find_targets(graft_clusters *c, graft_arena *scratch) {
    const graft_groups sources = c->sources;
    uint32_t *first;
    if (!(c->targets.first = GRAFT_ZEROED(scratch, first, c->count + 2)))
        return false;
    for (uint32_t at = 0; at < sources.first[c->count]; at++)
        first[(sources.items[at] & ~GRAFT_DATA_BIT) + 2]++;
    for (uint32_t i = 0; i < c->count; i++)
        first[i + 2] += first[i + 1];
    for (uint32_t own = 1; own < c->count; own++)
        for (uint32_t at = sources.first[own]; at < sources.first[own + 1]; at++)
            c->targets.items[first[(sources.items[at] & ~GRAFT_DATA_BIT) + 1]++] = own;
    return true;
}

/* Each cluster hangs below the source with the most fences before it. The host counts as two and a change of
 * class as one, so two more fences further down mean that something between cannot join. */
static void trace_lineage(graft_clusters *c, uint32_t *above) {
    graft_lineage *all = c->lineage;
    all[0] = (graft_lineage){0};
    for (uint32_t own = 1; own < c->count; own++) {
        uint32_t best = 0;
        for (uint32_t at = c->sources.first[own]; at < c->sources.first[own + 1]; at++) {
            uint32_t source = c->sources.items[at] & ~GRAFT_DATA_BIT;
            if (all[source].fences > all[best].fences ||
                (all[source].fences == all[best].fences && source > best))
                best = source;
        }
        graft_vertex kind = c->kinds[own];
        uint32_t class_id = kind.part == GRAFT_MEMBER ? kind.class_id : all[best].class_id;
        all[own] = (graft_lineage){0, 1, all[best].fences + (kind.part ? class_id != all[best].class_id : 2),
                                   class_id};
        above[own] = best;
    }
    for (uint32_t own = c->count - 1; own; own--) {
        all[own].first = all[above[own]].size;
        all[above[own]].size += all[own].size;
    }
    for (uint32_t own = 1; own < c->count; own++)
        all[own].first += all[above[own]].first;
}

bool graft_clusters_init(graft_clusters *c, graft_arena *scratch) {
    if (!find_sources(c, scratch) || !find_targets(c, scratch) ||
        !GRAFT_ALLOC(scratch, c->parent, c->count) || !GRAFT_ALLOC(scratch, c->all, c->count) ||
        !GRAFT_ALLOC(scratch, c->lineage, c->count) ||
        !GRAFT_ALLOC(scratch, c->fronts[FORWARD].found, c->count) ||
        !GRAFT_ALLOC(scratch, c->fronts[BACKWARD].found, c->count))
        return false;
    c->fronts[FORWARD].edges = &c->targets;
    c->fronts[BACKWARD].edges = &c->sources;
    trace_lineage(c, c->parent);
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

/* Spreads the labels of the new clusters, and of as few after them as leave room for more. */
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

/* Sorts by label: a heap sort, since labels are too wide to share a key with their cluster. */
static void sift(const graft_cluster *all, uint32_t *heap, uint32_t at, uint32_t count) {
    uint32_t item = heap[at];
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && all[heap[child + 1]].label > all[heap[child]].label;
        if (all[heap[child]].label <= all[item].label)
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

static void sort_by_label(const graft_cluster *all, uint32_t *clusters, uint32_t count) {
    for (uint32_t at = count / 2; at; at--)
        sift(all, clusters, at - 1, count);
    while (count > 1) {
        uint32_t last = clusters[--count];
        clusters[count] = clusters[0];
        clusters[0] = last;
        sift(all, clusters, 0, count);
    }
}

static void begin_part(graft_front *front, uint32_t part) {
    front->part = part;
    front->at = front->edges->first[part];
    front->end = front->edges->first[part + 1];
}

static bool is_reached_from(graft_clusters *c, uint32_t cluster, uint32_t source) {
    const graft_cluster *record = &c->all[cluster];
    return record->reached_in > c->last_split + FENCED &&
           graft_find_root(c->parent, record->reached_from) == source;
}

typedef enum outcome { GOING_ON, RAN_OUT, MET, MET_FENCED } outcome;

/* Tries one edge. */
GRAFT_INLINE outcome advance(graft_clusters *c, uint32_t way, uint32_t class_id) {
    graft_front *front = &c->fronts[way];
    graft_cluster *all = c->all;
    uint32_t here = front->found[front->done], goal = c->fronts[!way].found[0];
    if (front->at == front->end) {
        uint32_t part = all[front->part].next_part;
        if (part == here && ++front->done == front->count)
            return RAN_OUT;
        begin_part(front, part == here ? front->found[front->done] : part);
        return GOING_ON;
    }
    uint32_t there = graft_find_root(c->parent, front->edges->items[front->at++] & ~GRAFT_DATA_BIT);
    uint32_t own_mark = c->search + (way ? FROM_BEHIND : 0), fenced = all[here].seen & FENCED;
    if ((way ? all[there].label < all[goal].label : all[there].label > all[goal].label) ||
        (all[there].seen & ~(uint32_t)FENCED) == own_mark || (there == goal && !front->done))
        return GOING_ON;
    if (all[there].seen >= c->search)
        return fenced || all[there].seen & FENCED ? MET_FENCED : MET;
    graft_vertex kind = c->kinds[there];
    fenced |= !kind.part || (kind.part == GRAFT_MEMBER && class_id && kind.class_id != class_id);
    if (way && is_reached_from(c, there, goal))
        return fenced || all[there].reached_in & FENCED ? MET_FENCED : MET;
    all[there].seen = own_mark | fenced;
    front->found[front->count++] = there;
    return GOING_ON;
}

/* The side that ran out goes past the other end, whose place the merged cluster takes. */
static void merge(graft_clusters *c, uint32_t way, graft_vertex kind) {
    graft_cluster *all = c->all;
    graft_front *front = &c->fronts[way];
    uint32_t gone = front->found[0], root = c->fronts[!way].found[0], ring = all[gone].next_part;
    for (uint32_t i = 0; i < front->count; i++)
        unlink_cluster(all, front->found[i]);
    sort_by_label(all, front->found + 1, front->count - 1);
    insert_after(all, way ? all[root].previous : root, front->found + 1, front->count - 1);
    all[gone].next_part = all[root].next_part;
    all[root].next_part = ring;
    c->parent[gone] = root;
    c->kinds[root] = kind;
}

static bool is_fenced_off(const graft_lineage *above, const graft_lineage *below) {
    return below->first - above->first < above->size && below->fences >= above->fences + 2;
}

static void start_search(graft_clusters *c, uint32_t first, uint32_t last) {
    if (c->search > UINT32_MAX - 2 * NEXT_SEARCH) {
        for (uint32_t i = 0; i < c->count; i++)
            c->all[i].seen = c->all[i].reached_in = 0;
        c->search = c->last_split = 0;
    }
    c->search += NEXT_SEARCH;
    for (uint32_t way = FORWARD; way <= BACKWARD; way++) {
        graft_front *front = &c->fronts[way];
        begin_part(front, front->found[0] = way ? last : first);
        front->count = 1;
        front->done = 0;
        c->all[front->found[0]].seen = c->search + (way ? FROM_BEHIND : 0);
    }
}

graft_merge graft_try_merge(graft_clusters *c, uint32_t a, uint32_t b) {
    if (is_fenced_off(&c->lineage[a], &c->lineage[b]) || is_fenced_off(&c->lineage[b], &c->lineage[a]))
        return GRAFT_NEVER;
    a = graft_find_root(c->parent, a);
    b = graft_find_root(c->parent, b);
    if (a == b)
        return GRAFT_MERGED;
    bool a_leads = c->kinds[a].part <= c->kinds[b].part;
    graft_vertex kind = c->kinds[a_leads ? a : b], other = c->kinds[a_leads ? b : a];
    if (kind.part <= GRAFT_MEMBER ? !graft_fits(c->problem, other, kind.class_id)
                                  : kind.class_id != other.class_id)
        return kind.part <= GRAFT_MEMBER ? GRAFT_NEVER : GRAFT_NOT_YET;
    uint32_t first = c->all[a].label < c->all[b].label ? a : b, last = first == a ? b : a, way = FORWARD;
    if (is_reached_from(c, last, first) && c->all[last].reached_in & FENCED)
        return GRAFT_NEVER;
    start_search(c, first, last);
    uint32_t class_id = kind.part == GRAFT_MEMBER ? kind.class_id : 0;
    outcome result;
    while (!(result = advance(c, way = BACKWARD, class_id)) &&
           !(result = advance(c, way = FORWARD, class_id))) {
    }
    if (result == RAN_OUT) {
        merge(c, way, kind);
        return GRAFT_MERGED;
    }
    c->all[last].reached_from = first;
    c->all[last].reached_in = c->search | (result == MET_FENCED);
    return result == MET_FENCED ? GRAFT_NEVER : GRAFT_NOT_YET;
}

void graft_split_cluster(graft_clusters *c, const uint32_t *parts, uint32_t count) {
    uint32_t root = graft_find_root(c->parent, parts[0]);
    unlink_cluster(c->all, root);
    insert_after(c->all, c->all[root].previous, parts, count);
    for (uint32_t i = 0; i < count; i++)
        c->parent[parts[i]] = c->all[parts[i]].next_part = parts[i];
    c->last_split = c->search;
}

bool graft_assign_clusters(graft_clusters *c, const bool *chosen, graft_arena *scratch,
                           graft_assignment *assignment) {
    uint32_t *number = c->fronts[FORWARD].found;
    *assignment = (graft_assignment){0};
    if (!GRAFT_ALLOC(scratch, assignment->segment_of, c->problem->count))
        return false;
    number[0] = 0;
    for (uint32_t cluster = c->all[0].next; cluster; cluster = c->all[cluster].next)
        number[cluster] = c->kinds[cluster].part == GRAFT_MEMBER && (!chosen || chosen[cluster])
                              ? ++assignment->segment_count
                              : 0;
    for (uint32_t cluster = 1; cluster < c->count; cluster++)
        number[cluster] = number[graft_find_root(c->parent, cluster)];
    for (uint32_t v = 0; v < c->problem->count; v++)
        assignment->segment_of[v] = number[c->cluster_of[v]];
    return graft_attach_followers(c->problem, NULL, NULL, scratch, assignment);
}
