/* Vertex contraction: making one vertex of several. */
#include "segment/strategy/problem.h"

/* Numbers the units by their first vertices, and links them. They may form cycles. */
static uint32_t *link_units(const graft_problem *problem, const uint32_t *unit_of, uint32_t unit_count,
                            graft_arena *scratch, graft_problem *units) {
    uint32_t *number, *unit_number, count = 1, link_count = 0;
    graft_groups members;
    if (!GRAFT_ZEROED(scratch, number, problem->count) || !GRAFT_ZEROED(scratch, unit_number, unit_count + 1))
        return NULL;
    for (uint32_t v = 1; v < problem->count; v++) {
        uint32_t *shared = &unit_number[unit_of[v]];
        number[v] = *shared = unit_of[v] && *shared ? *shared : count++;
    }
    *units = (graft_problem){count};
    if (!graft_group_by(scratch, number, problem->count, count, &members) ||
        !GRAFT_ZEROED(scratch, units->first_link, count + 1) ||
        !GRAFT_ALLOC(scratch, units->links, problem->first_link[problem->count]))
        return NULL;
    for (uint32_t i = 1; i < problem->count; i++) {
        uint32_t v = members.items[i];
        GRAFT_EACH_LINK (link, problem, v)
            if (number[link->from] != number[v])
                units->links[link_count++] = (graft_link){number[link->from]};
        units->first_link[number[v] + 1] = link_count;
    }
    return number;
}

uint32_t *graft_number_units(const graft_problem *problem, const uint32_t *unit_of, uint32_t unit_count,
                             graft_arena *scratch, uint32_t *count) {
    graft_problem units;
    uint32_t *number = link_units(problem, unit_of, unit_count, scratch, &units), *order;
    bool cyclic = false;
    if (!number || !graft_order_links(units.count, units.first_link, units.links, scratch, &order, &cyclic))
        return NULL;
    assert(!cyclic);
    uint32_t *rank = units.first_link; /* Its room is free now. */
    for (uint32_t i = 1; i < units.count; i++)
        rank[order[i - 1]] = i;
    for (uint32_t v = 1; v < problem->count; v++)
        number[v] = rank[number[v]];
    *count = units.count;
    return number;
}

uint32_t *graft_cycles_of_units(const graft_problem *problem, const uint32_t *unit_of, uint32_t unit_count,
                                graft_arena *scratch) {
    graft_problem units;
    uint32_t *number = link_units(problem, unit_of, unit_count, scratch, &units), *component_of;
    if (!number ||
        !(component_of = graft_find_components(units.count, units.first_link, units.links, scratch)))
        return NULL;
    for (uint32_t v = 1; v < problem->count; v++)
        number[v] = component_of[number[v]];
    return number;
}

bool graft_contract(const graft_problem *problem, const uint32_t *number, uint32_t count,
                    graft_arena *scratch, graft_problem *contracted) {
    uint32_t *new_first_value, *last_reader, link_count = 0;
    graft_groups members;
    contracted->classes = problem->classes;
    if (!graft_group_by(scratch, number, problem->count, count, &members) ||
        !graft_allocate_problem(contracted, count, problem->first_link[problem->count], scratch) ||
        !GRAFT_ALLOC(scratch, new_first_value, problem->count) ||
        !GRAFT_ZEROED(scratch, last_reader, problem->first_value[problem->count]))
        return false;
    for (uint32_t i = 1, value_count = 1; i < problem->count; i++) {
        uint32_t v = members.items[i], to = number[v];
        GRAFT_EACH_LINK (link, problem, v) {
            uint32_t index = link->value - problem->first_value[link->from];
            graft_link moved = {number[link->from], link->value ? new_first_value[link->from] + index : 0};
            if (moved.from != to)
                graft_add_link(contracted, &link_count, last_reader, to, moved);
        }
        new_first_value[v] = value_count;
        value_count += problem->first_value[v + 1] - problem->first_value[v];
        contracted->vertices[to] = problem->vertices[v];
        contracted->first_link[to + 1] = link_count;
        contracted->first_value[to + 1] = value_count;
    }
    /* Strategies count on a constant having nothing but constants upstream. */
    for (uint32_t v = 1; v < count; v++) {
        graft_vertex *vertex = &contracted->vertices[v];
        GRAFT_EACH_LINK (link, contracted, v)
            vertex->constant &= contracted->vertices[link->from].constant;
        if (vertex->kind == GRAFT_VERTEX_CONSTANT && !vertex->constant)
            vertex->kind = GRAFT_VERTEX_IDENTITY;
    }
    assert(graft_problem_is_valid(contracted));
    return graft_count_compute_classes(contracted, scratch);
}
