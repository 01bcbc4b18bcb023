/* A round's problem: the accepted segments become host vertices, and each group becomes one vertex, so no
 * strategy can split it. */
#include "analysis/constants.h"
#include "base/union_find.h"
#include "segment/planner.h"

/* The one node that reads anything of `id`; 0 if there are none or several, or a region's result is among
 * them. */
static uint32_t only_reader(const graft_graph *graph, uint32_t id) {
    uint32_t only = 0;
    for (uint32_t index = 0; index < graft_node_at(graph, id)->port_count; index++) {
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, index)) {
            if (only && only != graph->edges.items[edge].to)
                return 0;
            only = graph->edges.items[edge].to;
        }
    }
    return graft_node_at(graph, only)->traits & (GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_MARKED) ? 0 : only;
}

static bool is_only_quantized(const graft_graph *graph, graft_port port) {
    graft_reader reader = graft_first_reader(graph, port);
    while (graft_node_traits(graph, reader.node) & GRAFT_TRAIT_QUANTIZE && !reader.slot)
        reader = graft_next_reader(graph, reader);
    return !reader.node.raw;
}

/* An op, the dequantize nodes that only it reads, and the quantize nodes that alone read its outputs. */
static void join_quantized(const graft_planner *p, const graft_region_state *s, uint32_t *group_of) {
    const graft_graph *graph = p->graph;
    for (uint32_t v = 1; v < s->problem.count; v++) {
        uint32_t id = graft_node_of_vertex(s, v);
        uint32_t op = graft_node_at(graph, id)->traits & GRAFT_TRAIT_DEQUANTIZE ? only_reader(graph, id) : 0;
        if (!op || graft_node_at(graph, op)->traits & GRAFT_FLOW_TRAITS)
            continue;
        graft_unite(group_of, v, p->vertex_of[op]);
        for (uint32_t index = 0; index < graft_node_at(graph, op)->port_count; index++) {
            if (!is_only_quantized(graph, graft_port_at(op, index)))
                continue;
            GRAFT_EACH_READER (edge, graph, graft_port_at(op, index))
                graft_unite(group_of, v, p->vertex_of[graph->edges.items[edge].to]);
        }
    }
}

/* No stage can end at an opaque value, so its producer and readers are a group. With no `group_of`, this only
 * tells whether there is one. */
static bool join_opaque_values(const graft_planner *p, const graft_region_state *s, uint32_t *group_of) {
    const graft_graph *graph = p->graph;
    bool has_any = false;
    for (uint32_t v = 1; v < s->problem.count; v++) {
        const graft_node *node = graft_node_at(graph, graft_node_of_vertex(s, v));
        for (uint32_t slot = 0; !graft_is_rim(node) && slot < node->input_count; slot++) {
            graft_port port = graft_edge_source(&graft_edges_of(graph, node)[slot]);
            if (!port.node.raw || !graft_is_opaque_value(graph, port) ||
                graft_is_rim(graft_node_at(graph, port.node.raw)) ||
                graft_is_required_input(graft_node_at(graph, port.node.raw)))
                continue;
            has_any = true;
            if (group_of)
                graft_unite(group_of, v, p->vertex_of[port.node.raw]);
        }
    }
    return has_any;
}

bool graft_find_groups(const graft_planner *p, const graft_region_state *s, graft_arena *scratch,
                       uint32_t **group_of) {
    bool quantized = !p->settings.options.split_quantized &&
                     p->support.region_traits[s->contexts.region] & GRAFT_TRAIT_DEQUANTIZE;
    bool opaque = (p->settings.options.standalone || p->settings.options.stages) &&
                  s->contexts.region == GRAFT_MAIN && join_opaque_values(p, s, NULL);
    *group_of = NULL;
    if (!quantized && !opaque && !p->support.group)
        return true;
    if (!GRAFT_ZEROED(scratch, *group_of, s->problem.count))
        return false;
    uint32_t *parent = *group_of;
    for (uint32_t v = 1; p->support.group && v < s->problem.count; v++)
        if (p->support.group[graft_node_of_vertex(s, v)])
            graft_unite(parent, v, p->vertex_of[p->support.group[graft_node_of_vertex(s, v)]]);
    if (quantized)
        join_quantized(p, s, parent);
    if (opaque)
        join_opaque_values(p, s, parent);
    for (uint32_t v = 1; v < s->problem.count; v++)
        parent[v] = parent[parent[v]];
    return true;
}

/* Gives a vertex that is not on the host the class for these back ends. */
static bool set_backends(const graft_round *round, graft_vertex *vertex, uint32_t backends) {
    const graft_region_state *s = round->state;
    if (!backends) {
        *vertex = (graft_vertex){.fetched = vertex->fetched, .constant = vertex->constant};
        return true;
    }
    graft_class key = graft_class_of(&s->problem, vertex->class_id);
    backends = graft_class_backends(*vertex, backends);
    if (key.backends != backends) {
        key.backends = backends;
        vertex->class_id = GRAFT_INTERN_KEY(s->scratch, s->problem.classes, key);
    }
    return vertex->class_id != 0;
}

/* The vertices as this round sees them. What was computed from a constant that is now inside an accepted
 * segment is no longer constant. */
static bool update_vertices(graft_round *round, const uint32_t *accepted, const uint32_t *refused) {
    const graft_problem *problem = &round->state->problem;
    round->vertices[0] = (graft_vertex){0};
    for (uint32_t v = 1; v < problem->count; v++) {
        graft_vertex vertex = accepted[v] ? (graft_vertex){0} : problem->vertices[v];
        if (vertex.constant)
            GRAFT_EACH_LINK (link, problem, v)
                vertex.constant &= round->vertices[link->from].constant;
        if (vertex.kind == GRAFT_VERTEX_CONSTANT && !vertex.constant)
            vertex.kind = GRAFT_VERTEX_COMPUTE;
        round->backends[v] =
            accepted[v]
                ? 0
                : round->planner->support.backends[graft_node_of_vertex(round->state, v)] & ~refused[v];
        if (!set_backends(round, &vertex, round->backends[v]))
            return false;
        round->vertices[v] = vertex;
    }
    return true;
}

/* Keeps small constants from sinking, so that segments copy them. Otherwise one that an accepted segment
 * copies would lose a reader when that becomes a call, could then sink, and would change a later segment's
 * size in a second partition. */
static graft_status force_small_copies(graft_round *round, const uint32_t *group_of, graft_error *err) {
    const graft_planner *p = round->planner;
    bool counts = p->settings.options.max_size;
    for (size_t i = 0; i < p->settings.options.backend_count; i++)
        counts |= p->settings.backends[i].accepts != NULL;
    for (uint32_t v = 1; counts && v < round->state->problem.count; v++) {
        uint32_t id = graft_node_of_vertex(round->state, v);
        uint64_t bytes;
        if (round->vertices[v].kind != GRAFT_VERTEX_CONSTANT ||
            !(graft_node_at(p->graph, id)->traits & GRAFT_TRAIT_CONSTANT) || (group_of && group_of[v]))
            continue;
        GRAFT_TRY(graft_constant_bytes(p->graph, id, &bytes, err));
        round->vertices[v].fetched |= bytes <= GRAFT_COPY_LIMIT;
    }
    return GRAFT_OK;
}

/* What the vertices of a group have in common. */
typedef struct group_summary {
    uint32_t backends, device, context, size;
    graft_vertex vertex;
    bool has_context;
} group_summary;

/* A constant's context counts only if it has a reader outside. */
static void add_to_summary(const graft_round *round, uint32_t v, bool read_outside, group_summary *c) {
    graft_vertex vertex = round->vertices[v];
    graft_class own =
        vertex.class_id ? graft_class_of(&round->state->problem, vertex.class_id) : (graft_class){0};
    if (!c->size++)
        *c = (group_summary){UINT32_MAX, own.device, .size = 1, .vertex = vertex};
    c->backends &= own.device == c->device ? round->backends[v] : 0;
    if (vertex.kind != GRAFT_VERTEX_CONSTANT || read_outside || vertex.fetched) {
        c->backends = c->has_context && c->context != own.context ? 0 : c->backends;
        c->has_context = true;
        c->context = own.context;
        c->vertex.class_id = vertex.class_id;
    }
    c->vertex.kind = GRAFT_MIN(c->vertex.kind, vertex.kind);
    c->vertex.fetched |= vertex.fetched;
    c->vertex.constant &= vertex.constant;
}

/* Sums up the groups, and sends to the host those that cannot be in one segment. `in_group` is what
 * `group_of` was before it took in the vertices on paths between. NULL when out of memory. */
static group_summary *summarise_groups(graft_round *round, uint32_t *group_of, const uint32_t *in_group,
                                       graft_reason reason) {
    const graft_problem *problem = &round->state->problem;
    group_summary *groups;
    bool *read_outside;
    if (!GRAFT_ZEROED(round->scratch, groups, problem->count) ||
        !GRAFT_ZEROED(round->scratch, read_outside, problem->count))
        return NULL;
    for (uint32_t v = 1; v < problem->count; v++)
        GRAFT_EACH_LINK (link, problem, v)
            read_outside[link->from] |= group_of[link->from] != group_of[v];
    for (uint32_t v = 1; v < problem->count; v++)
        if (group_of[v])
            add_to_summary(round, v, read_outside[v], &groups[group_of[v]]);
    for (uint32_t v = 1; v < problem->count; v++) {
        if (!group_of[v] || groups[group_of[v]].backends)
            continue;
        group_of[v] = 0;
        if (!in_group[v] || !round->backends[v])
            continue;
        round->planner->support.reason[graft_node_of_vertex(round->state, v)] = (uint8_t)reason;
        set_backends(round, &round->vertices[v], round->backends[v] = 0);
    }
    return groups;
}

/* Adds the groups to `unit_of`, and gives each one's vertices the same kind and class in `merged`. A group is
 * first widened to its convex hull, by the vertices on paths that leave it and come back. */
static bool add_groups(graft_round *round, const uint32_t *given, uint32_t *unit_of, uint32_t accepted_count,
                       graft_vertex **merged) {
    const graft_problem *problem = &round->state->problem;
    uint32_t count = problem->count,
             *group_of = graft_arena_copy(round->scratch, given, count, sizeof *given), *widened;
    bool *has_group;
    if (!group_of || !summarise_groups(round, group_of, given, GRAFT_REASON_GROUP) ||
        !GRAFT_ZEROED(round->scratch, has_group, count) ||
        !(widened = graft_arena_copy(round->scratch, unit_of, count, sizeof *unit_of)))
        return false;
    for (uint32_t v = 1; v < count; v++)
        widened[v] = group_of[v] ? accepted_count + group_of[v] : widened[v];
    if (!(widened = graft_cycles_of_units(problem, widened, accepted_count + count, round->scratch)))
        return false;
    for (uint32_t v = 1; v < count; v++)
        has_group[widened[v]] |= group_of[v] != 0;
    for (uint32_t v = 1; v < count; v++)
        widened[v] = has_group[widened[v]] ? widened[v] : 0;
    const group_summary *groups = summarise_groups(round, widened, group_of, GRAFT_REASON_GROUP_CYCLE);
    if (!groups || !(*merged = graft_arena_copy(round->scratch, round->vertices, count, sizeof **merged)))
        return false;
    for (uint32_t v = 1; v < count; v++) {
        if (!widened[v])
            continue;
        unit_of[v] = accepted_count + widened[v];
        (*merged)[v] = groups[widened[v]].vertex;
        if (!set_backends(round, &(*merged)[v], round->backends[v] = groups[widened[v]].backends))
            return false;
    }
    return true;
}

/* A canonical order of the units. Strategies break ties by the order of vertices, so it must be the same
 * before and after the accepted segments become calls, or a second partition could find a segment that the
 * first did not. Eligible units go by how many others lie before them on a path, and then by the hash of
 * their names. */
static bool order_by_content(graft_round *round, const graft_problem *current, uint32_t count) {
    const graft_graph *graph = round->planner->graph;
    uint32_t *depth, *rank, *names;
    uint64_t *keys;
    graft_groups unit_vertices, by_depth;
    if (!graft_group_by(round->scratch, round->unit_of, current->count, count, &unit_vertices) ||
        !GRAFT_ZEROED(round->scratch, depth, count) || !GRAFT_ZEROED(round->scratch, names, count) ||
        !GRAFT_ALLOC(round->scratch, keys, 2 * (size_t)count))
        return false;
    uint32_t deepest = 0;
    for (uint32_t i = 1; i < current->count; i++) {
        uint32_t v = unit_vertices.items[i], unit = round->unit_of[v];
        graft_vertex vertex = current->vertices[v];
        bool eligible = vertex.kind != GRAFT_VERTEX_HOST && !vertex.constant;
        depth[unit] = GRAFT_MAX(depth[unit], eligible ? 2u : 1u);
        /* Eligible units have even depths. */
        GRAFT_EACH_LINK (link, current, v)
            if (round->unit_of[link->from] != unit)
                depth[unit] = GRAFT_MAX(depth[unit], (depth[round->unit_of[link->from]] | 1) + eligible);
        if (eligible)
            names[unit] += graft_hash(
                graft_node_label(graph, graft_node_id_of(graft_node_of_vertex(round->state, v))), 0);
        deepest = GRAFT_MAX(deepest, depth[unit]);
    }
    if (!graft_group_by(round->scratch, depth, count, deepest + 1, &by_depth))
        return false;
    for (uint32_t i = 0; i < count; i++)
        keys[i] = (uint64_t)names[by_depth.items[i]] << 32 | by_depth.items[i];
    for (uint32_t level = 2; level <= deepest; level += 2)
        graft_sort_keys(keys + by_depth.first[level], by_depth.first[level + 1] - by_depth.first[level],
                        keys + count);
    rank = depth;
    for (uint32_t i = 0; i < count; i++)
        rank[(uint32_t)keys[i]] = i;
    for (uint32_t v = 1; v < current->count; v++)
        round->unit_of[v] = rank[round->unit_of[v]];
    return true;
}

graft_status graft_form_units(graft_round *round, const graft_assignment *accepted, const uint32_t *refused,
                              const uint32_t *group_of, graft_error *err) {
    const graft_region_state *s = round->state;
    graft_arena *scratch = round->scratch;
    graft_problem current = s->problem;
    uint32_t count,
        *unit_of = graft_arena_copy(scratch, accepted->segment_of, current.count, sizeof *unit_of);
    bool has_calls = accepted->segment_count ||
                     round->planner->support.region_traits[s->contexts.region] & GRAFT_TRAIT_MARKED;
    GRAFT_NEED(unit_of && (current.vertices = GRAFT_ALLOC(scratch, round->vertices, current.count)) &&
               GRAFT_ALLOC(scratch, round->backends, current.count) &&
               update_vertices(round, accepted->segment_of, refused));
    if (has_calls)
        GRAFT_TRY(force_small_copies(round, group_of, err));
    GRAFT_NEED(
        (!group_of || add_groups(round, group_of, unit_of, accepted->segment_count, &current.vertices)) &&
        (round->unit_of = graft_number_units(&current, unit_of, accepted->segment_count + current.count,
                                             scratch, &count)) &&
        (!has_calls || order_by_content(round, &current, count)) &&
        graft_group_by(scratch, round->unit_of, current.count, count, &round->unit_vertices) &&
        graft_contract(&current, round->unit_of, count, scratch, &round->problem));
    return GRAFT_OK;
}
