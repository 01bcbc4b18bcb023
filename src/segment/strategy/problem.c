/* Phase 3: building the problem from a region and its contexts. */
#include "segment/strategy/problem.h"

#include "analysis/constants.h"

typedef struct builder {
    const graft_contexts *contexts;
    graft_problem *problem;
    graft_tuples *classes;
    uint32_t *vertex_of;
    uint32_t *last_reader; /* By value. */
    uint32_t link_count;
    graft_class last_class; /* Neighbours mostly share one, which saves a lookup. */
    uint32_t last_class_id;
} builder;

static void add_link(builder *b, uint32_t to, graft_link link) {
    graft_add_link(b->problem, &b->link_count, b->last_reader, to, link);
}

/* Returns whether the node has inputs and all of them are constant data. */
static bool add_links(builder *b, uint32_t vertex, const graft_node *node) {
    const graft_graph *graph = b->contexts->graph;
    const graft_problem *problem = b->problem;
    bool constant = node->input_count && !node->control_count;
    for (const graft_edge *edge = graft_edges_of(graph, node), *end = edge + graft_edge_count(node);
         edge < end; edge++) {
        if (!edge->from ||
            (node->traits & GRAFT_TRAIT_MERGE && graft_is_back_edge(graft_node_at(graph, edge->from), node)))
            continue;
        uint32_t from = b->vertex_of[edge->from];
        constant &= problem->vertices[from].constant;
        add_link(
            b, vertex,
            (graft_link){from, edge->port & GRAFT_CONTROL_BIT ? 0 : problem->first_value[from] + edge->port});
    }
    return constant;
}

static bool describe_vertex(builder *b, uint32_t id, bool reads_constants, graft_vertex *vertex) {
    const graft_contexts *contexts = b->contexts;
    const graft_node *node = graft_node_at(contexts->graph, id);
    unsigned marks = contexts->interface->feeds.count + contexts->interface->fetches.count
                         ? contexts->interface->marks[node->position]
                         : 0;
    uint32_t backends = contexts->support->backends[id];
    *vertex = (graft_vertex){
        .fetched = marks & GRAFT_FETCHED,
        .constant = graft_computes_constant(contexts->graph, contexts->calls, id, reads_constants, marks)};
    if (!backends)
        return true;
    vertex->kind = vertex->constant                                            ? GRAFT_VERTEX_CONSTANT
                   : node->traits & GRAFT_TRAIT_CONSTANT                       ? GRAFT_VERTEX_GATED_CONSTANT
                   : node->traits & (GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_NO_OP) ? GRAFT_VERTEX_IDENTITY
                                                                               : GRAFT_VERTEX_COMPUTE;
    graft_class key = {graft_class_backends(*vertex, backends), node->device,
                       contexts->of ? contexts->of[node->position] : 0};
    if (memcmp(&key, &b->last_class, sizeof key) != 0) {
        b->last_class = key;
        b->last_class_id = GRAFT_INTERN_KEY(contexts->scratch, b->classes, key);
    }
    return (vertex->class_id = b->last_class_id) != 0;
}

bool graft_count_compute_classes(graft_problem *problem, graft_arena *scratch) {
    bool *seen;
    if (!GRAFT_ZEROED(scratch, seen, problem->classes->list.count + 1))
        return false;
    problem->compute_classes = 0;
    for (uint32_t v = 1; v < problem->count; v++) {
        if (problem->vertices[v].kind == GRAFT_VERTEX_COMPUTE && !seen[problem->vertices[v].class_id]) {
            seen[problem->vertices[v].class_id] = true;
            problem->compute_classes++;
        }
    }
    return true;
}

bool graft_allocate_problem(graft_problem *problem, uint32_t count, size_t links, graft_arena *scratch) {
    problem->count = count;
    if (!GRAFT_ALLOC(scratch, problem->vertices, count) ||
        !GRAFT_ALLOC(scratch, problem->first_link, count + 1) ||
        !GRAFT_ALLOC(scratch, problem->first_value, count + 1) ||
        !GRAFT_ALLOC(scratch, problem->links, links + 1))
        return false;
    problem->vertices[0] = (graft_vertex){0};
    problem->first_link[0] = problem->first_link[1] = problem->first_value[0] = 0;
    problem->first_value[1] = 1;
    return true;
}

graft_status graft_problem_of(const graft_contexts *contexts, uint32_t *vertex_of, graft_problem *problem,
                              graft_error *err) {
    const graft_graph *graph = contexts->graph;
    const graft_dependencies *extra = &contexts->extra;
    const uint32_t *order = contexts->order.items;
    graft_arena *scratch = contexts->scratch;
    uint32_t count = contexts->order.count + 1, *extra_targets;
    size_t edge_count = extra->count, value_count = 1;
    for (uint32_t v = 1; v < count; v++)
        vertex_of[order[v - 1]] = v;
    /* For a region that is most of the graph, the whole tables are a close bound, and save a pass over the
     * nodes. */
    bool is_most = count > graph->nodes.count / 2;
    edge_count += is_most ? graph->edges.count : 0;
    value_count += is_most ? graph->ports.count : 0;
    for (uint32_t v = 1; !is_most && v < count; v++) {
        edge_count += graft_edge_count(graft_node_at(graph, order[v - 1]));
        value_count += graft_node_at(graph, order[v - 1])->port_count;
    }
    builder b = {contexts, problem, .vertex_of = vertex_of};
    graft_groups extra_into = {0};
    GRAFT_NEED(graft_allocate_problem(problem, count, edge_count, scratch) &&
               GRAFT_ZEROED(scratch, b.classes, 1) && GRAFT_ZEROED(scratch, b.last_reader, value_count) &&
               GRAFT_ALLOC(scratch, extra_targets, extra->count));
    problem->classes = b.classes;
    for (uint32_t i = 0; i < extra->count; i++)
        extra_targets[i] = vertex_of[extra->items[i].after.raw];
    GRAFT_NEED(!extra->count || graft_group_by(scratch, extra_targets, extra->count, count, &extra_into));
    for (uint32_t v = 1; v < count; v++) {
        const graft_node *node = graft_node_at(graph, order[v - 1]);
        GRAFT_NEED(describe_vertex(&b, order[v - 1], add_links(&b, v, node), &problem->vertices[v]));
        for (uint32_t at = extra->count ? extra_into.first[v] : 0;
             extra->count && at < extra_into.first[v + 1]; at++)
            add_link(&b, v, (graft_link){vertex_of[extra->items[extra_into.items[at]].before.raw]});
        problem->first_link[v + 1] = b.link_count;
        problem->first_value[v + 1] = problem->first_value[v] + node->port_count;
    }
    assert(graft_problem_is_valid(problem));
    GRAFT_NEED(graft_count_compute_classes(problem, scratch));
    return GRAFT_OK;
}
