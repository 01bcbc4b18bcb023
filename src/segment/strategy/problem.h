/* What a strategy works on: one region as a DAG in compressed sparse rows. Vertices are numbered from 1 in
 * topological order, and so are the values that they give. docs/architecture.md has a glossary. */
#ifndef GRAFT_SEGMENT_STRATEGY_PROBLEM_H
#define GRAFT_SEGMENT_STRATEGY_PROBLEM_H

#include "base/keys.h"
#include "segment/context.h"

/* From the least free to the most. A merged vertex takes the lowest kind among its parts. */
typedef enum graft_vertex_kind {
    GRAFT_VERTEX_HOST,           /* Stays outside. */
    GRAFT_VERTEX_COMPUTE,        /* Work for a back end. Every segment has at least one. */
    GRAFT_VERTEX_IDENTITY,       /* An identity or no-op: joins a neighbour's segment if it can. */
    GRAFT_VERTEX_GATED_CONSTANT, /* A constant with control inputs: the same, but it prefers its readers. */
    GRAFT_VERTEX_CONSTANT /* Computed from constants alone: sinks into a segment that has all its readers. */
} graft_vertex_kind;

typedef struct graft_vertex {
    uint32_t class_id; /* In `classes`; 0 on the host. */
    uint8_t kind;      /* A graft_vertex_kind. */
    bool fetched;      /* Its values must stay visible outside any segment. */
    bool constant;     /* Computed from constants alone, whether or not it stays on the host. */
} graft_vertex;

/* What vertices must have in common to share a segment. */
typedef struct graft_class {
    uint32_t backends; /* One bit each: a compute vertex's first choice, or all that take another kind. */
    uint32_t device;
    uint32_t context; /* When it runs; see context.h. */
} graft_class;

typedef struct graft_problem {
    uint32_t count; /* One more than the last vertex. */
    graft_vertex *vertices;
    /* The links into v start at first_link[v], and its values at first_value[v]. A value is linked to a
     * vertex only once. A link that only orders two vertices has value 0. */
    uint32_t *first_link, *first_value;
    graft_link *links;
    graft_tuples *classes;     /* Of graft_class. */
    uint32_t compute_classes;  /* How many of them have compute vertices. */
    const int64_t *port_costs; /* By value: what it costs as a port. NULL if each costs 1. */
} graft_problem;

/* Vertex v is node order[v - 1]. `vertex_of`, by node id, is filled in for the region's nodes. */
graft_status graft_problem_of(const graft_contexts *contexts, uint32_t *vertex_of, graft_problem *problem,
                              graft_error *err);

/* Allocates the arrays for `count` vertices, and fills in vertex 0. */
bool graft_allocate_problem(graft_problem *problem, uint32_t count, size_t links, graft_arena *scratch);
bool graft_count_compute_classes(graft_problem *problem, graft_arena *scratch);

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is the name of the loop's variable. */
#define GRAFT_EACH_LINK(link, problem, v)                                                                    \
    for (const graft_link *link = (problem)->links + (problem)->first_link[v],                               \
                          *link##_end = (problem)->links + (problem)->first_link[(v) + 1];                   \
         link < link##_end; link++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Appends a link into `to` unless it has that value already. `last_reader` is by value. */
static inline void graft_add_link(graft_problem *problem, uint32_t *link_count, uint32_t *last_reader,
                                  uint32_t to, graft_link link) {
    problem->links[*link_count] = link;
    *link_count += !link.value || last_reader[link.value] != to;
    last_reader[link.value] = to;
}

static inline graft_class graft_class_of(const graft_problem *problem, uint32_t class_id) {
    assert(class_id >= 1 && class_id <= problem->classes->list.count);
    return GRAFT_KEY_AT(graft_class, problem->classes, class_id);
}

/* A class's `backends`, from all that could take the vertex. The lowest bit has the highest priority. */
static inline uint32_t graft_class_backends(graft_vertex vertex, uint32_t backends) {
    return vertex.kind == GRAFT_VERTEX_COMPUTE ? backends & (0 - backends) : backends;
}

/* The index of the back end that a compute vertex's class stands for. */
static inline uint32_t graft_backend_of(const graft_problem *problem, uint32_t class_id) {
    return graft_lowest_bit(graft_class_of(problem, class_id).backends);
}

/* The vertices that each vertex links to. */
static inline bool graft_successors(const graft_problem *problem, graft_arena *scratch,
                                    graft_groups *successors) {
    return graft_reverse_links(problem->count, problem->first_link, problem->links, scratch, successors);
}

/* Whether a vertex may be in a segment whose compute vertices have this class. */
static inline bool graft_can_join(const graft_problem *problem, graft_vertex vertex, uint32_t class_id) {
    if (vertex.class_id == class_id || vertex.kind <= GRAFT_VERTEX_COMPUTE || !class_id)
        return vertex.class_id == class_id && class_id;
    graft_class own = graft_class_of(problem, vertex.class_id), other = graft_class_of(problem, class_id);
    return own.backends & other.backends && own.device == other.device &&
           (own.context == other.context || vertex.kind == GRAFT_VERTEX_CONSTANT);
}

/* When a vertex is used, in the times of timeline.h: `first` by data or control, and `last` by data. */
typedef struct graft_live_range {
    uint32_t first;
    unsigned last : 31, has_control_user : 1;
} graft_live_range;

/* Records that v uses its sources at `time`. */
static inline void graft_extend_live_ranges(const graft_problem *problem, uint32_t v, uint32_t time,
                                            graft_live_range *ranges) {
    GRAFT_EACH_LINK (link, problem, v) {
        graft_live_range *of_source = &ranges[link->from];
        of_source->first = GRAFT_MIN(of_source->first, time);
        if (link->value)
            of_source->last = GRAFT_MAX(of_source->last, time) & INT32_MAX;
        else
            of_source->has_control_user = true;
    }
}

/* Whether a constant may join the segment of this class that runs at `readers.first`. It may have control
 * users outside, so long as it runs in the same context as that segment. */
static inline bool graft_may_sink(const graft_problem *problem, uint32_t v, graft_live_range readers,
                                  uint32_t class_id) {
    graft_vertex vertex = problem->vertices[v];
    return readers.first == readers.last && !vertex.fetched && graft_can_join(problem, vertex, class_id) &&
           (!readers.has_control_user ||
            graft_class_of(problem, vertex.class_id).context == graft_class_of(problem, class_id).context);
}

/* A strategy's answer. Segments are numbered from 1 in an order in which they can run. */
typedef struct graft_assignment {
    uint32_t *segment_of; /* By vertex; 0 on the host. */
    uint32_t segment_count;
    uint32_t most_runs; /* On any path, if the strategy happened to count them. */
} graft_assignment;

/* The strategies. Each segment that is not empty has a compute vertex. */
bool graft_assign_fewest(const graft_problem *problem, graft_arena *scratch, graft_assignment *assignment);
/* Vertices that differ in `apart`, which may be NULL, never share a segment. */
bool graft_assign_connected(const graft_problem *problem, const uint32_t *apart, graft_arena *scratch,
                            graft_assignment *assignment);

/* ---- invariants.c ---- */

/* For assertions: the vertices are in topological order, and each link carries a value of its source. */
bool graft_problem_is_valid(const graft_problem *problem);
/* For assertions: no segment holds a host vertex, and no link leads to an earlier segment. */
bool graft_assignment_is_valid(const graft_problem *problem, const graft_assignment *assignment);

/* ---- sink.c ---- */

/* The class of each segment's compute vertices; 0 if it has none. NULL when out of memory. */
uint32_t *graft_segment_classes(const graft_problem *problem, const graft_assignment *assignment,
                                graft_arena *scratch);

/* Dissolves the segments that have no compute vertex, and moves each constant into the segment that has all
 * of its readers. If `room` is given, it has how many more nodes each segment may take, and `unit_vertices`
 * the nodes of each vertex. */
bool graft_sink_constants(const graft_problem *problem, const graft_groups *unit_vertices, uint32_t *room,
                          graft_arena *scratch, graft_assignment *assignment);

/* ---- contract.c ---- */

/* Gives the vertices with the same non-zero `unit_of` one number, and each other its own, from 1 to below
 * *count. The numbers are in topological order, so the units must not close a cycle. */
uint32_t *graft_number_units(const graft_problem *problem, const uint32_t *unit_of, uint32_t unit_count,
                             graft_arena *scratch, uint32_t *count);

/* The quotient graph: one vertex for those that have the same number, with the kind and class of the last. */
bool graft_contract(const graft_problem *problem, const uint32_t *number, uint32_t count,
                    graft_arena *scratch, graft_problem *contracted);

/* The strongly connected components of the graph in which each unit is one vertex. By vertex, and below the
 * count of vertices. NULL when out of memory. */
uint32_t *graft_cycles_of_units(const graft_problem *problem, const uint32_t *unit_of, uint32_t unit_count,
                                graft_arena *scratch);

/* ---- bound.c ---- */

/* A run is a stretch of a path that could be one segment. `count` is the most runs on any path from a vertex
 * on. A predecessor of `open_class` extends the first run of all such paths; it is 0 if no class does. */
typedef struct graft_runs {
    uint32_t count, open_class;
} graft_runs;

/* By vertex. Entry 0 has the most of all. NULL when out of memory. */
graft_runs *graft_count_runs(const graft_problem *problem, graft_arena *scratch);

/* Fills in all but the region. `nodes` is by vertex, less one. */
bool graft_prove_bound(const graft_problem *problem, const uint32_t *nodes, graft_arena *storage,
                       graft_arena *scratch, graft_proof *proof);

#endif
