/* Order and cycles in graphs that are given as compact arrays of links. */
#include "graph/walk.h"

typedef struct link_arrays {
    const uint32_t *first;
    const graft_link *links;
    graft_first_sources *heads;
} link_arrays;

static void copy_first_sources(const link_arrays *arrays, uint32_t count) {
    for (uint32_t vertex = 1; vertex < count; vertex++) {
        uint32_t at = arrays->first[vertex], links = arrays->first[vertex + 1] - at;
        arrays->heads[vertex] = (graft_first_sources){
            {links ? arrays->links[at].from : 0,
             (links > 1 ? arrays->links[at + 1].from : 0) | (links > 2 ? GRAFT_HAS_MORE : 0)}};
    }
}

GRAFT_INLINE uint32_t next_link(const void *subject, graft_walk_step *step) {
    const link_arrays *arrays = subject;
    uint32_t from;
    if (graft_next_of_first(arrays->heads, step, &from))
        return from;
    for (uint32_t at; (at = arrays->first[step->vertex] + step->cursor) < arrays->first[step->vertex + 1];) {
        step->cursor++;
        if (at + 8 < arrays->first[step->vertex + 1])
            GRAFT_PREFETCH(&arrays->heads[arrays->links[at + 8].from]);
        if (arrays->links[at].from)
            return arrays->links[at].from;
    }
    return 0;
}

GRAFT_INLINE uint32_t vertex_itself(const void *subject, uint32_t vertex) {
    (void)subject;
    return vertex;
}

/* A vertex that `is_read` comes when another needs it, or else at the end. That array may be NULL. */
static bool order_links(uint32_t count, link_arrays arrays, const bool *is_read, graft_arena *storage,
                        graft_arena *scratch, uint32_t **order, bool *cyclic) {
    graft_walk walk;
    if (!graft_walk_init(&walk, count, storage, scratch) || !GRAFT_ALLOC(scratch, arrays.heads, count))
        return false;
    copy_first_sources(&arrays, count);
    for (; walk.count + 1 < count; is_read = NULL)
        for (uint32_t vertex = 1; vertex < count; vertex++)
            for (uint32_t root = vertex; !(is_read && is_read[vertex]) &&
                                         graft_walk_from(&walk, root, &arrays, next_link, vertex_itself);
                 root = 0)
                *cyclic = true;
    *order = walk.order;
    return true;
}

bool graft_order_links(uint32_t count, const uint32_t *first, const graft_link *links, graft_arena *storage,
                       uint32_t **order, bool *cyclic) {
    graft_arena scratch;
    graft_arena_init(&scratch, storage->allocator);
    bool allocated = order_links(count, (link_arrays){first, links}, NULL, storage, &scratch, order, cyclic);
    graft_arena_release(&scratch);
    return allocated;
}

bool graft_order_from_sinks(uint32_t count, const uint32_t *first, const graft_link *links,
                            graft_arena *storage, uint32_t **order, bool *cyclic) {
    graft_arena scratch;
    graft_arena_init(&scratch, storage->allocator);
    bool *is_read;
    if (GRAFT_ZEROED(&scratch, is_read, count)) {
        for (uint32_t at = 0; at < first[count]; at++)
            is_read[links[at].from] = true;
        memset(is_read, 0, GRAFT_AT_FIRST * sizeof *is_read);
    }
    bool allocated =
        is_read && order_links(count, (link_arrays){first, links}, is_read, storage, &scratch, order, cyclic);
    graft_arena_release(&scratch);
    return allocated;
}

bool graft_reverse_links(uint32_t count, const uint32_t *first, const graft_link *links, graft_arena *storage,
                         graft_groups *successors) {
    uint32_t link_count = first[count];
    graft_buckets buckets;
    if (!graft_buckets_init(storage, count, &buckets) || !GRAFT_ALLOC(storage, successors->items, link_count))
        return false;
    for (uint32_t at = first[1]; at < link_count; at++)
        graft_buckets_count(buckets, links[at].from, 1);
    graft_buckets_sum(buckets);
    for (uint32_t vertex = 1; vertex < count; vertex++)
        for (uint32_t at = first[vertex], end = first[vertex + 1]; at < end; at++)
            successors->items[graft_buckets_place(buckets, links[at].from)] = vertex;
    successors->first = buckets.first;
    return true;
}

/* Kosaraju's method: the last vertex to finish on the way up reaches, on the way down, only its own cycles.
 */
uint32_t *graft_find_components(uint32_t count, const uint32_t *first, const graft_link *links,
                                graft_arena *storage) {
    uint32_t *order, *component_of, *pending = NULL;
    graft_groups successors;
    bool cyclic = false;
    if (!graft_order_links(count, first, links, storage, &order, &cyclic) ||
        !GRAFT_ZEROED(storage, component_of, count) ||
        (cyclic && !(graft_reverse_links(count, first, links, storage, &successors) &&
                     GRAFT_ALLOC(storage, pending, count))))
        return NULL;
    for (uint32_t component = count - 1; component; component--) {
        uint32_t root = order[component - 1], depth = 0;
        if (component_of[root])
            continue;
        component_of[root] = component;
        if (cyclic)
            pending[depth++] = root;
        while (depth) {
            uint32_t vertex = pending[--depth];
            for (uint32_t at = successors.first[vertex]; at < successors.first[vertex + 1]; at++)
                if (!component_of[successors.items[at]])
                    component_of[pending[depth++] = successors.items[at]] = component;
        }
    }
    return component_of;
}
