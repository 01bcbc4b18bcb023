/* Phase 5: writing a region's assignment into the plan: segments with their names and boundaries, and the
 * reason for each node that is left out. */
#include "analysis/constants.h"
#include "graph/dialect_flags.h"
#include "segment/constraints/size.h"
#include "segment/planner.h"

/* The table of ops also holds those of removed nodes and of undone edits, which must not sway the names. */
static bool find_ops_in_use(graft_planner *p) {
    const graft_graph *graph = p->graph;
    if (!GRAFT_ZEROED(p->scratch, p->op_is_in_use, graph->ops.strings.count + 1))
        return false;
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        p->op_is_in_use[graft_node_at(graph, id)->op] |= graft_node_at(graph, id)->region != 0;
    return true;
}

static bool is_free(const graft_planner *p, uint32_t region, graft_string name) {
    const graft_graph *graph = p->graph;
    uint32_t op = graft_symbol_find(&graph->ops, name);
    return !graft_lookup_node(graph, region, name) && !graft_find_function(graph, name).raw &&
           !(op && (!p->op_is_in_use || p->op_is_in_use[op]));
}

static bool name_segment(graft_planner *p, uint32_t region, bool needs_relay,
                         graft_planned_segment *segment) {
    char text[GRAFT_MAX_PREFIX + GRAFT_NUMBER_SIZE];
    const char *prefix = p->settings.options.name_prefix;
    char *number = (char *)memcpy(text, prefix, strlen(prefix) + 1) + strlen(prefix);
    graft_string name = {text}, relay = {text};
    do {
        name.size = (size_t)(graft_put_decimal(number, p->next_number++) - text);
        memcpy(text + name.size, "/done", sizeof "/done");
        relay.size = name.size + strlen("/done");
        if (!p->op_is_in_use && graft_symbol_find(&p->graph->ops, name) && !find_ops_in_use(p))
            return false;
    } while (!is_free(p, region, name) || (needs_relay && !is_free(p, region, relay)));
    if (!graft_string_keep(&p->plan->arena, &name) ||
        (needs_relay && !graft_string_keep(&p->plan->arena, &relay)))
        return false;
    segment->view.name = name.data;
    graft_string next = {text, (size_t)(graft_put_decimal(number, p->next_number) - text)};
    graft_table_prefetch(&p->graph->node_names, graft_name_hash(next, region));
    segment->relay = needs_relay ? relay.data : NULL;
    return true;
}

/* Notes what applying has to know about the members. */
static bool inspect_members(graft_planner *p, const graft_region_state *s, const uint32_t *vertices,
                            graft_planned_segment *segment) {
    const graft_graph *graph = p->graph;
    GRAFT_VEC(graft_stub) stubs = {0};
    uint32_t last_effect = 0;
    for (size_t i = 0; i < segment->view.node_count; i++) {
        graft_vertex vertex = s->problem.vertices[vertices[i]];
        graft_stub stub = {segment->view.nodes[i].raw};
        const graft_node *node = graft_node_at(graph, stub.member);
        bool has_effect = graft_deep_traits(graph, &p->calls, stub.member) & GRAFT_EFFECT_TRAITS;
        segment->place = GRAFT_MAX(segment->place, node->position);
        last_effect = has_effect ? GRAFT_MAX(last_effect, node->position) : last_effect;
        if (vertex.kind == GRAFT_VERTEX_COMPUTE && !segment->view.backend) {
            const graft_backend *backend =
                &p->settings.backends[graft_backend_of(&s->problem, vertex.class_id)];
            segment->view.backend = backend->name;
            segment->engine = backend->engine;
        }
        if (!vertex.fetched || !graft_names_nodes(graph))
            continue;
        while (stub.output_count < node->port_count &&
               p->boundaries.fetched[node->first_port + stub.output_count])
            stub.output_count++;
        stub.position = node->position;
        stub.first_output = graft_first_output_of(graph, &segment->boundary, stub.member);
        if (!GRAFT_PUSH(&p->plan->arena, &stubs, stub))
            return false;
    }
    if (p->settings.options.max_segments)
        segment->size =
            (uint32_t)graft_size_of(s->problem.vertices, NULL, vertices, (uint32_t)segment->view.node_count)
                .compute_nodes;
    assert(segment->view.backend);
    segment->stateful = last_effect != 0;
    if (last_effect && graft_orders_effects(graph))
        segment->place = last_effect;
    segment->stubs = stubs.items;
    segment->stub_count = stubs.count;
    return true;
}

static graft_status add_segment(graft_planner *p, const graft_region_state *s, const uint32_t *vertices,
                                const graft_node_id *nodes, uint32_t count, graft_error *err) {
    uint32_t region = s->contexts.region;
    graft_planned_segment segment = {.view = {.region = {region}, .nodes = nodes, .node_count = count},
                                     .region_index = p->plan->regions.count};
    graft_boundary *boundary = &segment.boundary;
    GRAFT_TRY(graft_boundary_of(&p->boundaries, nodes, count, &p->plan->arena, boundary, err));
    graft_view_boundary(boundary, &segment.view);
    /* A lost control edge shows only where there are effects or dead branches, here or around a caller. */
    bool needs_relay = graft_drops_parallel_control(p->graph) &&
                       (region != GRAFT_MAIN ||
                        p->support.region_traits[region] & (GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS));
    if (needs_relay)
        GRAFT_TRY(graft_has_parallel_control(&p->boundaries, nodes, count, boundary, &needs_relay, err));
    GRAFT_NEED(inspect_members(p, s, vertices, &segment) && name_segment(p, region, needs_relay, &segment) &&
               GRAFT_PUSH(&p->plan->arena, &p->plan->segments, segment));
    return GRAFT_OK;
}

/* A group's constant is never copied: it stays with the group, on the host too. */
void graft_mark_sets(graft_planner *p, const graft_region_state *s, const uint32_t *segment_of) {
    for (uint32_t v = 1; v < s->problem.count; v++) {
        uint32_t id = graft_node_of_vertex(s, v);
        p->boundaries.set_of[id] = segment_of[v];
        if (s->problem.vertices[v].constant)
            p->boundaries.copying[id] = s->problem.vertices[v].kind == GRAFT_VERTEX_CONSTANT &&
                                                !segment_of[v] &&
                                                !(p->support.group && p->support.group[id]) &&
                                                graft_node_at(p->graph, id)->traits & GRAFT_TRAIT_CONSTANT
                                            ? GRAFT_MAY_COPY
                                            : 0;
    }
}

static graft_status add_segments(graft_planner *p, const graft_region_state *s, graft_error *err) {
    const uint32_t *order = s->contexts.order.items, *segment_of = s->assignment.segment_of;
    graft_planned_region planned = {s->contexts.region, p->plan->segments.count,
                                    .stored_count = s->interface.mark_count, .was_sorted = true};
    graft_groups members;
    graft_node_id *nodes;
    GRAFT_NEED(
        graft_group_by(s->scratch, segment_of, s->problem.count, s->assignment.segment_count + 1, &members) &&
        GRAFT_RESERVE(&p->plan->arena, &p->plan->segments,
                      GRAFT_MIN(s->assignment.segment_count, s->problem.count - members.first[1])) &&
        GRAFT_RESERVE(&p->plan->arena, &p->plan->left_out, members.first[1]) &&
        GRAFT_ALLOC(&p->plan->arena, nodes, s->problem.count - members.first[1]));
    graft_mark_sets(p, s, segment_of);
    for (uint32_t v = 2; planned.was_sorted && v + 1 < s->problem.count; v++)
        planned.was_sorted =
            graft_node_at(p->graph, order[v - 2])->position < graft_node_at(p->graph, order[v - 1])->position;
    for (uint32_t segment = 1; segment <= s->assignment.segment_count; segment++) {
        const uint32_t *vertices = members.items + members.first[segment];
        uint32_t count = members.first[segment + 1] - members.first[segment];
        for (uint32_t i = 0; i < count; i++)
            nodes[i].raw = order[vertices[i] - 1];
        if (count)
            GRAFT_TRY(add_segment(p, s, vertices, nodes, count, err));
        nodes += count;
    }
    planned.segment_count = p->plan->segments.count - planned.first_segment;
    GRAFT_NEED(!planned.segment_count || GRAFT_PUSH(&p->plan->arena, &p->plan->regions, planned));
    return GRAFT_OK;
}

static graft_reason reason_for(const graft_planner *p, uint32_t node, graft_vertex vertex) {
    if (vertex.constant && p->boundaries.copying[node] == GRAFT_COPIED)
        return GRAFT_REASON_COPIED;
    if (p->support.reason[node])
        return p->support.reason[node];
    return vertex.kind == GRAFT_VERTEX_IDENTITY ? GRAFT_REASON_TRIVIAL : GRAFT_REASON_CONSTANT;
}

static const char *text_for(const graft_planner *p, graft_node_id node, graft_reason reason) {
    bool has_own_words = reason == GRAFT_REASON_UNSUPPORTED || reason == GRAFT_REASON_LIMIT ||
                         reason == GRAFT_REASON_UNKNOWN_SHAPE || reason == GRAFT_REASON_SEGMENT_VETO ||
                         reason == GRAFT_REASON_SLOWER;
    if (has_own_words && p->support.text && p->support.text[node.raw])
        return graft_symbol_text(&p->support.texts, p->support.text[node.raw]).data;
    graft_port value = graft_output_of(node, 0);
    if (reason == GRAFT_REASON_STATEFUL && graft_node_output_count(p->graph, node) &&
        graft_origin_of(p->graph, &value, 0) == GRAFT_VARIABLE)
        return "stateful: checkpoint variables and other resources are not constants";
    return graft_reason_text(reason);
}

static bool add_left_out(graft_planner *p, const graft_region_state *s) {
    graft_plan *plan = p->plan;
    for (uint32_t v = 1; v < s->problem.count; v++) {
        uint32_t node = s->contexts.order.items[v - 1], later = GRAFT_MIN(v + 64, s->problem.count - 1);
        GRAFT_PREFETCH(
            &graft_node_at(p->graph, s->assignment.segment_of[later] ? 0 : graft_node_of_vertex(s, later))
                 ->traits);
        if (s->assignment.segment_of[v] || graft_node_at(p->graph, node)->traits & GRAFT_TRAIT_IMPLICIT)
            continue;
        graft_left_out entry = {{node}, reason_for(p, node, s->problem.vertices[v])};
        entry.text = text_for(p, entry.node, entry.reason);
        if (!GRAFT_PUSH(&plan->arena, &plan->left_out, entry) ||
            (entry.reason == GRAFT_REASON_COPIED && s->problem.vertices[v].fetched &&
             !GRAFT_INTERN_KEY(&plan->arena, &plan->fetched_constants, node)))
            return false;
    }
    return true;
}

graft_status graft_record_region(graft_planner *p, const graft_region_state *s, graft_error *err) {
    GRAFT_TRY(add_segments(p, s, err));
    GRAFT_NEED(add_left_out(p, s));
    return GRAFT_OK;
}
