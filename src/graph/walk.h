/* The one depth-first walk that orders things: every vertex after its sources. It is inlined with its two
 * callbacks into each user, so the graph and the compact arrays of loaders and segmenters share it. */
#ifndef GRAFT_GRAPH_WALK_H
#define GRAFT_GRAPH_WALK_H

#include "base/sort.h"
#include "graph/graph.h"

enum { GRAFT_WALK_NEW, GRAFT_WALK_OPEN, GRAFT_WALK_DONE };

typedef struct graft_walk_step {
    uint32_t vertex, cursor;
} graft_walk_step;

typedef struct graft_walk {
    uint8_t *marks;
    graft_walk_step *path;
    uint32_t *order;
    uint32_t depth, count;
} graft_walk;

/* The next source of a vertex, or 0 when there are no more. The cursor starts at 0. */
typedef uint32_t graft_next_source(const void *subject, graft_walk_step *step);
/* Where the vertex's mark is. */
typedef uint32_t graft_mark_index(const void *subject, uint32_t vertex);

/* For `size` marks. The order goes into `storage` and the rest into `scratch`. */
static inline bool graft_walk_init(graft_walk *walk, uint32_t size, graft_arena *storage,
                                   graft_arena *scratch) {
    *walk = (graft_walk){0};
    return GRAFT_ALLOC(storage, walk->order, size) && GRAFT_ZEROED(scratch, walk->marks, size) &&
           GRAFT_ALLOC(scratch, walk->path, size);
}

/* Orders `root` and all that it needs. On meeting a cycle it returns the vertex on `path` that the last step
 * leads back to; calling it again with root 0 goes on without that edge. Returns 0 when done. */
GRAFT_INLINE uint32_t graft_walk_from(graft_walk *walk, uint32_t root, const void *subject,
                                      graft_next_source *next_source, graft_mark_index *mark_index) {
    uint8_t *marks = walk->marks;
    graft_walk_step *path = walk->path;
    uint32_t *order = walk->order, depth = walk->depth, count = walk->count, source = root;
    if (root && marks[mark_index(subject, root)] != GRAFT_WALK_NEW)
        return 0;
    for (;; source = next_source(subject, &path[depth - 1])) {
        if (source) {
            uint8_t *mark = &marks[mark_index(subject, source)];
            if (*mark == GRAFT_WALK_OPEN)
                break;
            if (*mark == GRAFT_WALK_NEW) {
                *mark = GRAFT_WALK_OPEN;
                path[depth++] = (graft_walk_step){source, 0};
            }
        } else if (root) {
            order[count++] = path[--depth].vertex;
            marks[mark_index(subject, path[depth].vertex)] = GRAFT_WALK_DONE;
            if (!depth)
                break;
        }
        root = 1; /* From here on, no source means that the vertex is finished. */
    }
    walk->depth = depth;
    walk->count = count;
    return source;
}

/* Each step of the walk waits for memory, so a vertex's first two sources are copied to where one load finds
 * them. */
typedef struct graft_first_sources {
    uint32_t from[2];
} graft_first_sources;

#define GRAFT_HAS_MORE 0x80000000u /* In the second source. */

/* Whether the first sources tell what comes next; that is 0 at the end. */
GRAFT_INLINE bool graft_next_of_first(const graft_first_sources *heads, graft_walk_step *step,
                                      uint32_t *from) {
    const graft_first_sources *head = &heads[step->vertex];
    for (*from = 0; !*from && step->cursor < 2;)
        *from = head->from[step->cursor++] & ~GRAFT_HAS_MORE;
    return *from || !(head->from[1] & GRAFT_HAS_MORE);
}

/* ---- links.c ---- */

/* One incoming edge in compact form. What `value` is, is up to the user. */
typedef struct graft_link {
    uint32_t from, value;
} graft_link;

/* Orders the vertices from 1 to below `count`, where the links into v are links[first[v]] up to
 * links[first[v + 1]]. Those from 0 are skipped, and so are those that close a cycle, which sets *cyclic. */
bool graft_order_links(uint32_t count, const uint32_t *first, const graft_link *links, graft_arena *storage,
                       uint32_t **order, bool *cyclic);

/* The same for a region's positions, so that each comes just before its first reader. The rim comes first. */
bool graft_order_from_sinks(uint32_t count, const uint32_t *first, const graft_link *links,
                            graft_arena *storage, uint32_t **order, bool *cyclic);

/* The vertices that the links from each vertex lead to. */
bool graft_reverse_links(uint32_t count, const uint32_t *first, const graft_link *links, graft_arena *storage,
                         graft_groups *successors);
/* By vertex, the number of its strongly connected component. The numbers are in topological order, from 1 to
 * below `count`, with gaps. NULL when out of memory. */
uint32_t *graft_find_components(uint32_t count, const uint32_t *first, const graft_link *links,
                                graft_arena *storage);

/* ---- order.c ---- */

/* graft_region_order, as node ids, with the rim: arguments and captures first, results last. */
graft_status graft_order_region(const graft_graph *graph, uint32_t region, const graft_dependency *extra,
                                size_t extra_count, graft_arena *storage, graft_u32_vec *order,
                                graft_error *err);

/* Some topological order, laid out as graft_order_region's: the order of memory, if loading left that valid.
 */
graft_status graft_quick_order(const graft_graph *graph, uint32_t region, graft_arena *storage,
                               graft_u32_vec *order, graft_error *err);

/* The dependencies that a dialect with GRAFT_DIALECT_EFFECTS_IN_ORDER implies, added to `list`. */
typedef GRAFT_VEC(graft_dependency) graft_dependencies;
bool graft_add_effect_order(const graft_graph *graph, uint32_t region, graft_arena *storage,
                            graft_dependencies *list);

#endif
