#include "segment/stages/tasks.h"

#include "segment/constraints/size.h"

typedef struct lister {
    const graft_round *round;
    const graft_timing *timing;
    const uint64_t *weights;
    bool by_weights;
    double scale; /* The load of a second. */
    graft_task *tasks;
    graft_flow *flows;             /* The round's values, and then one for each unit's weights. */
    uint32_t *task_of;             /* By unit. */
    uint32_t *counted_for, *stack; /* By unit: the last task that was found to read this constant. */
    GRAFT_VEC(graft_link) links;
} lister;

/* Loads are scaled so that all of them add up to no more than this. */
#define WHOLE_LOAD 0x1p52

static const graft_device_timing *device_of(const lister *l, uint32_t unit) {
    uint32_t class_id = l->round->problem.vertices[unit].class_id;
    return &l->timing->backends[class_id ? graft_backend_of(&l->round->problem, class_id) : 0];
}

static void choose_scale(lister *l) {
    const graft_planner *p = l->round->planner;
    double seconds = 1e-9, bytes = 0;
    for (uint32_t port = 0; port < p->graph->ports.count; port++)
        bytes += (double)l->timing->costs.bytes[port];
    for (size_t i = 0; i < p->settings.options.backend_count; i++) {
        seconds += bytes / l->timing->backends[i].link;
        for (uint32_t id = 1; id < p->graph->nodes.count; id++)
            seconds += l->timing->backends[i].seconds[id];
    }
    l->scale = l->by_weights ? 0 : WHOLE_LOAD / seconds;
}

static int64_t load_of(const lister *l, double seconds) {
    return l->scale > 0 ? (int64_t)(seconds * l->scale) : 0;
}

/* Fills in the unit's flows, and its task if it has one. A unit's values are those of its vertices, in turn.
 */
static void describe_unit(lister *l, uint32_t unit) {
    const graft_round *round = l->round;
    const graft_planner *p = round->planner;
    const uint32_t *vertices = round->unit_vertices.items + round->unit_vertices.first[unit];
    uint32_t count = graft_count_with_key(&round->unit_vertices, unit), task = l->task_of[unit];
    graft_flow *flow = &l->flows[round->problem.first_value[unit]];
    graft_set_size size = graft_size_of(round->vertices, l->weights, vertices, count);
    int64_t weight = (int64_t)size.weight_bytes;
    l->flows[round->problem.first_value[round->problem.count] + unit] =
        (graft_flow){l->by_weights ? weight : 0, .weight = weight};
    l->tasks[task] = (graft_task){0, round->assignment.segment_of[unit], count, (uint32_t)size.compute_nodes};
    for (uint32_t i = 0; l->timing && i < count; i++) {
        const graft_device_timing *device = device_of(l, unit);
        uint32_t id = graft_node_of_vertex(round->state, vertices[i]);
        const graft_node *node = graft_node_at(p->graph, id);
        l->tasks[task].load += load_of(l, device->seconds[id]);
        for (uint32_t index = 0; index < node->port_count; index++) {
            uint64_t bytes = graft_moved_bytes(&l->timing->costs, graft_port_at(id, index));
            *flow++ = (graft_flow){load_of(l, (double)bytes / device->link), (int64_t)bytes, 0, task,
                                   p->boundaries.fetched[node->first_port + index]};
        }
    }
}

/* The unit's own links, and one for its weights and for each of those upstream. */
static bool link_task(lister *l, uint32_t root) {
    const graft_problem *problem = &l->round->problem;
    graft_arena *scratch = l->round->scratch;
    GRAFT_EACH_LINK (link, problem, root)
        if (!GRAFT_PUSH(scratch, &l->links, (graft_link){l->task_of[link->from], link->value}))
            return false;
    l->stack[0] = root;
    for (uint32_t depth = l->weights != NULL; depth;) {
        uint32_t unit = l->stack[--depth], flow = problem->first_value[problem->count] + unit;
        if (l->flows[flow].weight && !GRAFT_PUSH(scratch, &l->links, (graft_link){0, flow}))
            return false;
        GRAFT_EACH_LINK (link, problem, unit)
            if (link->value && problem->vertices[link->from].constant && l->counted_for[link->from] != root)
                l->counted_for[l->stack[depth++] = link->from] = root;
    }
    return true;
}

static bool find_capacities(const graft_round *round, graft_tasks *tasks) {
    const graft_settings *settings = &round->planner->settings;
    const graft_partition_options *options = &settings->options;
    const uint32_t *class_of = graft_segment_classes(&round->problem, &round->assignment, round->scratch);
    graft_capacity *all;
    if (!class_of || !GRAFT_ALLOC(round->scratch, all, round->assignment.segment_count + 1))
        return false;
    for (uint32_t part = 1; part <= round->assignment.segment_count; part++) {
        if (!class_of[part])
            continue;
        const graft_backend *backend = &settings->backends[graft_backend_of(&round->problem, class_of[part])];
        all[part] = (graft_capacity){
            graft_tighter_limit(options->max_size, 0),
            graft_tighter_limit(options->max_weight_bytes, backend->max_weight_bytes),
            graft_tighter_limit(options->max_activation_bytes, backend->max_activation_bytes)};
        tasks->pipeline.limits_live_bytes |= all[part].live_bytes < INT64_MAX;
        tasks->parts++;
    }
    tasks->pipeline.capacities = all;
    return true;
}

/* Numbers the vertices in the model's order, part by part. By vertex; NULL when out of memory. */
static uint32_t *number_steps(const graft_round *round) {
    uint32_t count = round->state->problem.count, *step_of;
    graft_groups by_part;
    if (!GRAFT_ZEROED(round->scratch, step_of, count))
        return NULL;
    for (uint32_t v = 1; v < count; v++)
        step_of[v] = round->assignment.segment_of[round->unit_of[v]];
    if (!graft_group_by(round->scratch, step_of, count, round->assignment.segment_count + 1, &by_part))
        return NULL;
    for (uint32_t step = 0; step < count; step++)
        step_of[by_part.items[step]] = step;
    return step_of;
}

/* Exporters put constants first, so those of a group would stretch its steps, though they take no room. */
static bool find_steps(const lister *l, graft_pipeline *pipeline) {
    const graft_round *round = l->round;
    const graft_graph *graph = round->planner->graph;
    const uint32_t *step_of = number_steps(round);
    graft_span *tasks, *flow;
    if (!step_of || !(pipeline->task_steps = GRAFT_ALLOC(round->scratch, tasks, pipeline->count)) ||
        !(pipeline->flow_steps = GRAFT_ZEROED(round->scratch, flow, pipeline->flow_count)))
        return false;
    pipeline->last_step = round->state->problem.count - 1;
    for (uint32_t task = 0; task < pipeline->count; task++)
        tasks[task] = (graft_span){pipeline->last_step, 0};
    for (uint32_t i = 1; i <= pipeline->last_step; i++) {
        uint32_t v = round->unit_vertices.items[i], id = graft_node_of_vertex(round->state, v);
        graft_span *task = &tasks[l->task_of[round->unit_of[v]]];
        if (!l->timing->costs.is_constant[id])
            *task = (graft_span){GRAFT_MIN(task->first, step_of[v]), step_of[v]};
        for (uint32_t index = 0; index < graft_node_at(graph, id)->port_count; index++) {
            *++flow = (graft_span){step_of[v], step_of[v]};
            GRAFT_EACH_READER (edge, graph, graft_port_at(id, index))
                flow->last =
                    GRAFT_MAX(flow->last, step_of[round->planner->vertex_of[graph->edges.items[edge].to]]);
        }
    }
    return true;
}

bool graft_list_tasks(const graft_round *round, const uint64_t *weights, uint32_t stages,
                      graft_tasks *tasks) {
    const graft_problem *problem = &round->problem;
    const graft_partition_options *options = &round->planner->settings.options;
    graft_arena *scratch = round->scratch;
    lister l = {round, round->planner->plan->timing, weights,
                stages && options->balance == GRAFT_BALANCE_WEIGHTS};
    uint32_t count = 1, flow_count = problem->first_value[problem->count] + problem->count, *first_link;
    graft_groups by_part;
    if (!graft_group_by(scratch, round->assignment.segment_of, problem->count,
                        round->assignment.segment_count + 1, &by_part) ||
        !GRAFT_ZEROED(scratch, l.task_of, problem->count) || !GRAFT_ALLOC(scratch, l.tasks, problem->count) ||
        !GRAFT_ZEROED(scratch, l.counted_for, problem->count) ||
        !GRAFT_ALLOC(scratch, l.stack, problem->count) || !GRAFT_ZEROED(scratch, l.flows, flow_count) ||
        !GRAFT_ZEROED(scratch, first_link, problem->count + 1) || !GRAFT_RESERVE(scratch, &l.links, 1))
        return false;
    *tasks = (graft_tasks){.unit_of = by_part.items};
    for (uint32_t i = by_part.first[1]; i < problem->count; i++) {
        uint32_t unit = by_part.items[i];
        if (problem->vertices[unit].kind != GRAFT_VERTEX_CONSTANT)
            tasks->unit_of[l.task_of[unit] = count++] = unit;
    }
    if (l.timing)
        choose_scale(&l);
    for (uint32_t unit = 1; unit < problem->count; unit++) {
        describe_unit(&l, unit);
        if (!l.task_of[unit])
            GRAFT_EACH_LINK (link, problem, unit)
                l.flows[link->value].is_output = true;
    }
    for (uint32_t task = 1; task < count; task++) {
        if (!link_task(&l, tasks->unit_of[task]))
            return false;
        first_link[task + 1] = l.links.count;
        tasks->sized += l.tasks[task].size != 0;
    }
    size_t least_size = stages ? GRAFT_MIN(GRAFT_MAX(options->min_size, 1), UINT32_MAX) : 1;
    tasks->pipeline = (graft_pipeline){count,      flow_count,    l.tasks, l.flows,
                                       first_link, l.links.items, stages,  (uint32_t)least_size};
    return find_capacities(round, tasks) &&
           (!tasks->pipeline.limits_live_bytes || find_steps(&l, &tasks->pipeline));
}
