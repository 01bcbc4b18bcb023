/* What a strategy works on: one region as a compact acyclic graph. Vertices are numbered from 1 in
 * topological order, and so are the values that they give. */
#ifndef GRAFT_SEGMENT_STRATEGY_PROBLEM_H
#define GRAFT_SEGMENT_STRATEGY_PROBLEM_H

#include "segment/context.h"

typedef enum graft_part {
    GRAFT_HOST,     /* Stays outside. */
    GRAFT_MEMBER,   /* Goes into a segment. Only these make one, and count towards its size. */
    GRAFT_FLEXIBLE, /* An identity or no-op: joins a neighbour's segment if it can. */
    GRAFT_TETHERED, /* A constant with control inputs: the same, but it prefers its readers. */
    GRAFT_FOLLOWER  /* Computed from constants alone: joins a segment that has all of its readers. */
} graft_part;

typedef struct graft_vertex {
    uint32_t class_id; /* In `classes`; 0 on the host. */
    uint8_t part;      /* A graft_part. */
    bool fetched;
    bool constant;
} graft_vertex;

typedef struct graft_problem {
    uint32_t count; /* One more than the last vertex. */
    graft_vertex *vertices;
    /* The links into v start at first_link[v], and its values at first_value[v]. A value is linked to a
     * vertex only once. A link that only orders two vertices has value 0. */
    uint32_t *first_link, *first_value;
    graft_link *links;
    /* Back ends (a member has one bit, others all that they could go to), device and context. */
    graft_tuples *classes;
    uint32_t member_classes; /* How many of them have members. */
} graft_problem;

/* Vertex v is node order[v - 1]. `vertex_of`, by node id, is filled in for the region's nodes. */
graft_status graft_problem_of(const graft_contexts *contexts, uint32_t *vertex_of, graft_problem *problem,
                              graft_error *err);

/* Allocates the arrays for `count` vertices, and fills in vertex 0. */
bool graft_allocate_problem(graft_problem *problem, uint32_t count, size_t links, graft_arena *scratch);
bool graft_count_member_classes(graft_problem *problem, graft_arena *scratch);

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

static inline graft_tuple graft_class_of(const graft_problem *problem, uint32_t class_id) {
    return problem->classes->list.items[class_id - 1];
}

/* The index of the back end that a member's class stands for. */
static inline uint32_t graft_backend_of(const graft_problem *problem, uint32_t class_id) {
    return graft_lowest_bit(graft_class_of(problem, class_id).a);
}

/* The vertices that each vertex links to. */
static inline bool graft_successors(const graft_problem *problem, graft_arena *scratch,
                                    graft_groups *successors) {
    return graft_reverse_links(problem->count, problem->first_link, problem->links, scratch, successors);
}

/* Whether a vertex may be in a segment whose members have this class. */
static inline bool graft_fits(const graft_problem *problem, graft_vertex vertex, uint32_t class_id) {
    if (vertex.class_id == class_id || vertex.part <= GRAFT_MEMBER || !class_id)
        return vertex.class_id == class_id && class_id;
    graft_tuple own = graft_class_of(problem, vertex.class_id), other = graft_class_of(problem, class_id);
    return own.a & other.a && own.b == other.b && (own.c == other.c || vertex.part == GRAFT_FOLLOWER);
}

/* The first time of a vertex's readers and waiters, and the last of its readers. Segment k runs at time 2k,
 * and the host at the odd times between. */
typedef struct graft_window {
    uint32_t first;
    unsigned last : 31, waited_for : 1;
} graft_window;

/* Tells the sources of v when it runs. */
static inline void graft_widen_windows(const graft_problem *problem, uint32_t v, uint32_t time,
                                       graft_window *windows) {
    GRAFT_EACH_LINK (link, problem, v) {
        graft_window *of_source = &windows[link->from];
        of_source->first = GRAFT_MIN(of_source->first, time);
        if (link->value)
            of_source->last = GRAFT_MAX(of_source->last, time) & INT32_MAX;
        else
            of_source->waited_for = true;
    }
}

/* Whether a follower may join the segment of this class at `readers.first`. Later nodes may wait for it, so
 * long as it is needed only when that segment is. */
static inline bool graft_may_follow(const graft_problem *problem, uint32_t v, graft_window readers,
                                    uint32_t class_id) {
    graft_vertex vertex = problem->vertices[v];
    return readers.first == readers.last && !vertex.fetched && graft_fits(problem, vertex, class_id) &&
           (!readers.waited_for ||
            graft_class_of(problem, vertex.class_id).c == graft_class_of(problem, class_id).c);
}

/* A strategy's answer. Segments are numbered from 1 in an order in which they can run. */
typedef struct graft_assignment {
    uint32_t *segment_of; /* By vertex; 0 on the host. */
    uint32_t segment_count;
    uint32_t most_runs; /* On any path, if the strategy happened to count them. */
} graft_assignment;

/* The strategies. Each segment that is used has a member. */
bool graft_assign_fewest(const graft_problem *problem, graft_arena *scratch, graft_assignment *assignment);
/* Vertices that differ in `apart`, which may be NULL, never share a segment. */
bool graft_assign_connected(const graft_problem *problem, const uint32_t *apart, graft_arena *scratch,
                            graft_assignment *assignment);

/* ---- followers.c ---- */

/* The class of each segment's members; 0 if it has none. NULL when out of memory. */
uint32_t *graft_segment_classes(const graft_problem *problem, const graft_assignment *assignment,
                                graft_arena *scratch);

/* Gives up the segments that have no member, and puts each follower where all of its readers are. If `room`
 * is given, by segment, a follower takes up what `parts` says of it. */
bool graft_attach_followers(const graft_problem *problem, const graft_groups *parts, uint32_t *room,
                            graft_arena *scratch, graft_assignment *assignment);

/* ---- contract.c ---- */

/* Gives the vertices with the same non-zero `unit_of` one number, and each other its own, from 1 to below
 * *count. The numbers are in topological order, so the units must not close a cycle. */
uint32_t *graft_number_units(const graft_problem *problem, const uint32_t *unit_of, uint32_t unit_count,
                             graft_arena *scratch, uint32_t *count);

/* Makes one vertex of those that have the same number. It is like the last of them. */
bool graft_contract(const graft_problem *problem, const uint32_t *number, uint32_t count,
                    graft_arena *scratch, graft_problem *contracted);

/* Gives the same number, below the count of vertices, to those that the units would put on one cycle or in
 * one unit. NULL when out of memory. */
uint32_t *graft_cycles_of_units(const graft_problem *problem, const uint32_t *unit_of, uint32_t unit_count,
                                graft_arena *scratch);

/* ---- bound.c ---- */

/* The most runs of members on any path from a vertex on, and the class of the run that a vertex before it
 * could extend: 0 if some such path does not allow that. */
typedef struct graft_runs {
    uint32_t count, open_class;
} graft_runs;

/* By vertex. Entry 0 has the most of all. NULL when out of memory. */
graft_runs *graft_count_runs(const graft_problem *problem, graft_arena *scratch);

/* Fills in all but the region. `nodes` is by vertex, less one. */
bool graft_prove_bound(const graft_problem *problem, const uint32_t *nodes, graft_arena *storage,
                       graft_arena *scratch, graft_proof *proof);

#endif
