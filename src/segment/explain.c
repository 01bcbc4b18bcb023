/* Explaining a plan: why two nodes are apart. */
#include "base/arguments.h"
#include "segment/planner.h"

const graft_proof *graft_plan_proof(const graft_plan *plan, size_t index) {
    return index < plan->proofs.count ? &plan->proofs.items[index] : NULL;
}

typedef struct query {
    const graft_plan *plan;
    const graft_region_state *state;
    graft_arena *storage;
    uint32_t ends[2]; /* Vertices, the earlier segment's first. */
    graft_why *why;
} query;

/* Notes the path from `last` back along `came_from`, which is by state: twice the vertex, plus one once the
 * path has been through an obstacle. */
static bool note_path(const query *q, const uint32_t *came_from, uint32_t last) {
    graft_node_id *path;
    size_t length = 0;
    for (uint32_t state = last; state > 1; state = came_from[state])
        length++;
    if (!(q->why->path = GRAFT_ALLOC(q->storage, path, length)))
        return false;
    q->why->path_length = length;
    for (uint32_t state = last; state > 1; state = came_from[state]) {
        path[--length].raw = graft_node_of_vertex(q->state, state / 2);
        if (state % 2)
            q->why->obstacle = path[length];
    }
    return true;
}

/* A breadth-first search for a shortest path between the two through an obstacle. With `by_segment`, that is
 * any vertex outside their segments, and a path may go on from any vertex of a segment that it enters. */
static bool find_path(const query *q, bool by_segment, graft_arena *scratch) {
    const graft_problem *problem = &q->state->problem;
    const graft_assignment *assignment = &q->state->assignment;
    const uint32_t *segment_of = assignment->segment_of;
    uint32_t *came_from, *queue, count = 0, from = q->ends[0], to = q->ends[1];
    graft_groups successors, members;
    bool *entered;
    if (!GRAFT_ZEROED(scratch, came_from, 2 * (size_t)problem->count) ||
        !GRAFT_ALLOC(scratch, queue, 2 * (size_t)problem->count) ||
        !graft_successors(problem, scratch, &successors) ||
        !GRAFT_ZEROED(scratch, entered, 2 * ((size_t)assignment->segment_count + 1)) ||
        !graft_group_by(scratch, segment_of, problem->count, assignment->segment_count + 1, &members))
        return false;
    came_from[queue[count++] = 2 * from] = 1;
    for (uint32_t i = 0; i < count && !came_from[2 * to + 1]; i++) {
        uint32_t state = queue[i], v = state / 2, segment = segment_of[v];
        bool jumps = by_segment && segment && !entered[2 * segment + state % 2];
        entered[2 * segment + state % 2] = true;
        for (uint32_t turn = 0; turn <= jumps; turn++) {
            const graft_groups *ways = turn ? &members : &successors;
            for (uint32_t at = ways->first[turn ? segment : v]; at < ways->first[(turn ? segment : v) + 1];
                 at++) {
                uint32_t next = ways->items[at];
                bool blocks = by_segment
                                  ? segment_of[next] != segment_of[from] && segment_of[next] != segment_of[to]
                                  : !segment_of[next] || !graft_can_join(problem, problem->vertices[next],
                                                                         problem->vertices[from].class_id);
                uint32_t reached = 2 * next + (state % 2 || blocks);
                if (!came_from[reached])
                    came_from[queue[count++] = reached] = state;
            }
        }
    }
    return !came_from[2 * to + 1] || note_path(q, came_from, 2 * to + 1);
}

static graft_class class_of_segment(const graft_region_state *s, uint32_t vertex) {
    uint32_t v = 1;
    while (s->assignment.segment_of[v] != s->assignment.segment_of[vertex] ||
           s->problem.vertices[v].kind != GRAFT_VERTEX_COMPUTE)
        v++;
    return graft_class_of(&s->problem, s->problem.vertices[v].class_id);
}

static const char *difference_of(const query *q) {
    graft_class a = class_of_segment(q->state, q->ends[0]), b = class_of_segment(q->state, q->ends[1]);
    if (a.backends != b.backends)
        return "they go to different back ends";
    if (a.device != b.device)
        return "they are on different devices";
    if (a.context == b.context)
        return NULL;
    return q->plan->has_keys ? "they have different keys, or do not always run together"
                             : "they do not always run together: they are in different branches or loops, or "
                               "different outputs need them";
}

static bool explain_segments(query *q, graft_arena *scratch) {
    graft_why *why = q->why;
    if ((why->text = difference_of(q)))
        return true;
    why->text = "a path between them goes through a node that cannot join them";
    if (!find_path(q, false, scratch))
        return false;
    if (why->path)
        return true;
    why->text = "merging their segments would close a cycle";
    if (!find_path(q, true, scratch))
        return false;
    if (!why->path)
        why->text = "no path forbids it: the strategy or a maximum size keeps their segments apart";
    return true;
}

static const char *reason_of(const graft_plan *plan, graft_node_id node) {
    for (uint32_t i = 0; i < plan->left_out.count; i++)
        if (plan->left_out.items[i].node.raw == node.raw)
            return plan->left_out.items[i].text;
    const graft_node *record = graft_node_at(plan->graph, node.raw);
    if (graft_is_rim(record) || record->traits & GRAFT_TRAIT_INPUT)
        return graft_reason_text(GRAFT_REASON_INPUT);
    return "a stored value, which segments read as an input";
}

static graft_status check_asked(const graft_graph *graph, graft_node_id node, graft_error *err) {
    GRAFT_TRY(graft_check_node(graph, node, err));
    return graft_node_at(graph, node.raw)->position == GRAFT_AT_ARGUMENTS
               ? GRAFT_OK
               : graft_check_inner_node(graph, node, err);
}

graft_status graft_plan_why(const graft_plan *plan, graft_node_id first, graft_node_id second,
                            graft_arena *storage, graft_why *out_why, graft_error *err) {
    GRAFT_REQUIRE(plan);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_why);
    const graft_graph *graph = plan->graph;
    if (!plan->explains)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the plan was made without `explain`");
    GRAFT_TRY(graft_check_unapplied(plan, err));
    GRAFT_TRY(check_asked(graph, first, err));
    GRAFT_TRY(check_asked(graph, second, err));
    query q = {plan, .storage = storage, .why = out_why};
    uint32_t region = graft_node_region(graph, first).raw;
    for (uint32_t i = 0; i < plan->region_states.count; i++)
        q.state =
            plan->region_states.items[i]->contexts.region == region ? plan->region_states.items[i] : q.state;
    *out_why = (graft_why){.text = "they are in different functions or bodies"};
    if (region != graft_node_region(graph, second).raw)
        return GRAFT_OK;
    out_why->text = "their function or body is not cut: it goes with its caller, or is left as it is";
    if (!q.state)
        return GRAFT_OK;
    const uint32_t *segment_of = q.state->assignment.segment_of;
    for (uint32_t v = 1; v < q.state->problem.count; v++) {
        q.ends[0] = graft_node_of_vertex(q.state, v) == first.raw ? v : q.ends[0];
        q.ends[1] = graft_node_of_vertex(q.state, v) == second.raw ? v : q.ends[1];
    }
    uint32_t a = q.ends[0], b = q.ends[1];
    if (!segment_of[a] || !segment_of[b]) {
        out_why->obstacle = segment_of[a] ? second : first;
        out_why->text = reason_of(plan, out_why->obstacle);
        return GRAFT_OK;
    }
    *out_why = (graft_why){segment_of[a] == segment_of[b], "they are in the same segment"};
    q.ends[0] = segment_of[a] < segment_of[b] ? a : b;
    q.ends[1] = segment_of[a] < segment_of[b] ? b : a;
    graft_arena scratch;
    graft_arena_init(&scratch, storage->allocator);
    bool allocated = out_why->together || explain_segments(&q, &scratch);
    graft_arena_release(&scratch);
    GRAFT_NEED(allocated);
    return GRAFT_OK;
}
