#include "segment/costs/ports.h"

/* Inferring shapes takes longer than planning, so a larger graph gets it only if an option needs costs. */
enum { MOST_NODES_UNASKED = 5000 };

graft_status graft_look_for_timing(graft_planner *p, graft_error *err) {
    graft_status status = p->lacks_sizes ? GRAFT_OK : graft_time_nodes(p, "", err);
    p->lacks_sizes |= status == GRAFT_ERR_UNSUPPORTED;
    return p->lacks_sizes ? GRAFT_OK : status;
}

/* Sums the costs of the ports between vertices. False when out of memory. */
static bool sum_ports(const graft_problem *problem, const graft_assignment *assignment, graft_arena *scratch,
                      double *sum) {
    const uint32_t *segment_of = assignment->segment_of;
    uint32_t *entered; /* By value: one more than the last segment that it entered, where the host is 0. */
    graft_groups members;
    if (!GRAFT_ZEROED(scratch, entered, problem->first_value[problem->count]) ||
        !graft_group_by(scratch, segment_of, problem->count, assignment->segment_count + 1, &members))
        return false;
    *sum = 0;
    for (uint32_t i = 1; i < problem->count; i++) {
        uint32_t v = members.items[i], segment = segment_of[v];
        GRAFT_EACH_LINK (link, problem, v) {
            if (segment_of[link->from] == segment || entered[link->value] == segment + 1)
                continue;
            bool leaves =
                segment_of[link->from] && !entered[link->value] && !problem->vertices[link->from].fetched;
            *sum += (double)problem->port_costs[link->value] * (leaves + (segment != 0));
            entered[link->value] = segment + 1;
        }
    }
    return true;
}

graft_status graft_place_by_bytes(graft_round *round, graft_error *err) {
    graft_planner *p = round->planner;
    const graft_partition_options *options = &p->settings.options;
    bool is_asked = p->settings.has_costs || options->time_count || options->link > 0 || options->stages;
    if (!is_asked && (p->settings.assumed_op || p->graph->nodes.count > MOST_NODES_UNASKED))
        return GRAFT_OK;
    GRAFT_TRY(graft_look_for_timing(p, err));
    if (p->lacks_sizes || (!is_asked && p->plan->timing->costs.unsized_count))
        return GRAFT_OK;
    graft_problem weighed = round->problem;
    int64_t *cost;
    GRAFT_NEED(weighed.port_costs = GRAFT_ZEROED(round->scratch, cost, weighed.first_value[weighed.count]));
    /* A unit's values are those of its vertices, in turn. A byte more makes fewer ports win a tie. */
    for (uint32_t i = 1; i < round->state->problem.count; i++) {
        const uint32_t *vertices = round->unit_vertices.items;
        uint32_t id = graft_node_of_vertex(round->state, vertices ? vertices[i] : i);
        for (uint32_t index = 0; index < graft_node_at(p->graph, id)->port_count; index++)
            *++cost = 1 + (int64_t)graft_moved_bytes(&p->plan->timing->costs, graft_port_at(id, index));
    }
    /* The search is local, so the placement by count may happen to be the better one. */
    graft_assignment by_bytes;
    double before, after;
    GRAFT_NEED(graft_assign_fewest(&weighed, round->scratch, &by_bytes) &&
               sum_ports(&weighed, &round->assignment, round->scratch, &before) &&
               sum_ports(&weighed, &by_bytes, round->scratch, &after));
    if (after < before)
        round->assignment = by_bytes;
    return GRAFT_OK;
}
