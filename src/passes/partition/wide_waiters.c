#include "passes/partition/wide_waiters.h"

#include "base/keys.h"
#include "base/sort.h"
#include "graph/edit.h"

typedef struct waiter {
    uint32_t region, count;
    const graft_edge *controls; /* As they were before their order was first disturbed. */
    uint32_t last_step;         /* In which an edge from the new call was kept. */
} waiter;

/* A step that fails and is undone leaves all of this true. */
struct graft_wide_waiters {
    graft_tuples ids;
    GRAFT_VEC(waiter) list; /* By index in `ids`. */
    uint32_t *stand_in;     /* By the id of a node that has moved: what others wait for in its place. */
    uint32_t step;
};

/* NULL unless the node has been noted, and has not moved into a segment since. */
static waiter *find(const graft_plan *plan, uint32_t id) {
    uint32_t index = plan->wide_waiters ? GRAFT_FIND_KEY(&plan->wide_waiters->ids, id) : 0;
    waiter *found = index ? &plan->wide_waiters->list.items[index - 1] : NULL;
    return found && found->region == graft_node_at(plan->graph, id)->region ? found : NULL;
}

static bool note(graft_plan *plan, uint32_t id) {
    const graft_node *node = graft_node_at(plan->graph, id);
    if (node->control_count <= GRAFT_WIDE_NODE || find(plan, id))
        return true;
    if (!plan->wide_waiters && !GRAFT_ZEROED(&plan->arena, plan->wide_waiters, 1))
        return false;
    struct graft_wide_waiters *all = plan->wide_waiters;
    waiter noted = {node->region, node->control_count,
                    graft_arena_copy(&plan->arena, graft_edges_of(plan->graph, node) + node->input_count,
                                     node->control_count, sizeof(graft_edge))};
    if (!noted.controls ||
        (!all->stand_in && !GRAFT_ALLOC(&plan->arena, all->stand_in, plan->graph->nodes.count)) ||
        !GRAFT_RESERVE(&plan->arena, &all->list, 1) || !GRAFT_INTERN_KEY(&plan->arena, &all->ids, id))
        return false;
    all->list.items[all->list.count++] = noted;
    return true;
}

static bool reorder(const graft_plan *plan, graft_graph *graph, uint32_t id) {
    const waiter *noted = find(plan, id);
    if (!noted)
        return true;
    /* Its run of edges has only shrunk, so it grows back in place. Resizing would move edges that the plan
     * names. */
    graft_node *node = graft_write_node(graph, id, GRAFT_EDITED_INPUTS);
    if (!node)
        return false;
    assert(graph->edges.items[node->first_edge + node->input_count + noted->count - 1].to == id);
    node->control_count = noted->count;
    for (uint32_t i = 0; i < noted->count; i++) {
        graft_source source = {noted->controls[i].from, noted->controls[i].port};
        if (graft_node_at(graph, source.from)->region != noted->region)
            source = graft_control_source(plan->wide_waiters->stand_in[source.from]);
        if (!graft_write_edge(graph, node->first_edge + node->input_count + i, source.from, source.port))
            return false;
    }
    return graft_tidy_controls(graph, id);
}

bool graft_note_wide_waiters(graft_plan *plan, graft_graph *graph, const graft_planned_segment *segment) {
    for (size_t i = 0; i < segment->view.node_count; i++) {
        uint32_t member = segment->view.nodes[i].raw;
        if (!reorder(plan, graph, member)) /* The call takes over its waits, in their order. */
            return false;
    }
    for (size_t i = 0; segment->boundary.is_waited_for && i < segment->view.node_count; i++)
        GRAFT_EACH_WAITER (edge, graph, segment->view.nodes[i].raw)
            if (!note(plan, graph->edges.items[edge].to))
                return false;
    return true;
}

static bool fill_with_last(graft_graph *graph, uint32_t edge) {
    uint32_t id = graph->edges.items[edge].to;
    const graft_node *node = graft_node_at(graph, id);
    graft_edge last = graft_edges_of(graph, node)[graft_edge_count(node) - 1];
    return graft_write_edge(graph, edge, last.from, last.port) &&
           graft_resize_inputs(graph, id, node->input_count, node->control_count - 1);
}

bool graft_tidy_wide_waiters(graft_plan *plan, graft_graph *graph, const graft_planned_segment *segment,
                             graft_u32_vec *untidy, graft_arena *scratch) {
    struct graft_wide_waiters *all = plan->wide_waiters;
    uint32_t source = segment->relay ? segment->relay_node : segment->view.call.raw, kept = 0;
    GRAFT_VEC(uint64_t) repeats = {0};
    if (!all || !all->list.count)
        return true;
    all->step++;
    for (size_t i = 0; i < segment->view.node_count; i++)
        all->stand_in[segment->view.nodes[i].raw] = source;
    GRAFT_EACH_WAITER (edge, graph, source) {
        waiter *noted = find(plan, graph->edges.items[edge].to);
        if (noted && noted->last_step == all->step && !GRAFT_PUSH(scratch, &repeats, edge))
            return false;
        if (noted)
            noted->last_step = all->step;
    }
    /* From the back, so that no repeat is moved into a gap. */
    uint64_t *spare;
    if (!GRAFT_ALLOC(scratch, spare, repeats.count))
        return false;
    graft_sort_keys(repeats.items, repeats.count, spare);
    while (repeats.count)
        if (!fill_with_last(graph, (uint32_t)repeats.items[--repeats.count]))
            return false;
    for (uint32_t i = 0; i < untidy->count; i++)
        if (!find(plan, untidy->items[i]))
            untidy->items[kept++] = untidy->items[i];
    untidy->count = kept;
    return true;
}

bool graft_reorder_wide_waiters(const graft_plan *plan, graft_graph *graph) {
    for (uint32_t i = 1; plan->wide_waiters && i <= plan->wide_waiters->list.count; i++)
        if (!reorder(plan, graph, GRAFT_KEY_AT(uint32_t, &plan->wide_waiters->ids, i)))
            return false;
    return true;
}
