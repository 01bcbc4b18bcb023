/* One walk in topological order. A switch adds a condition to each side, a node needs those of all its
 * inputs, and a merge of both sides of a switch has the switch's own again. A node that fits none of these
 * gets a condition of its own, which never resolves. */
#include "analysis/branches.h"

#include "base/keys.h"
#include "base/sets.h"
#include "graph/declared.h"

#define NO_SIDE UINT32_MAX

typedef struct condition {
    uint32_t subject; /* The port record of a predicate; with NO_SIDE, a node that is live. */
    uint32_t side;
} condition;

typedef struct frame_key {
    uint32_t outer, name;
} frame_key;

/* The guards on the two sides of a switch. */
typedef struct sides {
    uint32_t lower, higher;
} sides;

typedef struct guards {
    uint32_t outside, in_loops;
} guards;

typedef struct analysis {
    const graft_graph *graph;
    graft_arena *scratch;
    graft_branches *found;
    graft_sets sets; /* Its `failed` stands for all that `scratch` could not give. */
    graft_tuples conditions, frames, switches;
    graft_u32_vec before_switch; /* For each of `switches`: the guards of the switch itself. */
    graft_symbols loop_names;
    uint32_t *value;      /* By position: the port record that its first output hands on. */
    uint32_t *first_exit; /* By frame. */
} analysis;

static uint32_t add_condition(analysis *a, uint32_t set, condition added) {
    uint32_t id = GRAFT_INTERN_KEY(a->scratch, &a->conditions, added);
    a->sets.failed |= !id;
    return graft_set_union(&a->sets, set, graft_set_of(&a->sets, id));
}

static uint32_t own_condition(analysis *a, uint32_t node) {
    return add_condition(a, 0, (condition){node, NO_SIDE});
}

static uint32_t value_along(const analysis *a, const graft_edge *edge) {
    const graft_node *from = graft_node_at(a->graph, edge->from);
    return edge->port ? from->first_port + edge->port : a->value[from->position];
}

/* A predicate is the same through an identity, unless that is fed or reads a variable. */
static bool hands_on_value(const graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    return (node->traits & (GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_INPUT)) == GRAFT_TRAIT_IDENTITY &&
           node->input_count && !graft_reads_ref(graph, node) &&
           !graft_is_declared_input(graph, graft_port_at(id, 0));
}

static guards guards_of(const analysis *a, const graft_node *node) {
    return (guards){a->found->guards[node->position], a->found->loop_guards[node->position]};
}

static guards guards_of_side(analysis *a, const graft_node *node, uint32_t side) {
    guards found = guards_of(a, node);
    uint32_t predicate =
        node->input_count == 2 ? value_along(a, graft_edges_of(a->graph, node) + 1) : node->first_port;
    uint32_t *set = a->found->frame[node->position] ? &found.in_loops : &found.outside;
    *set = add_condition(a, *set, (condition){predicate, side});
    return found;
}

static guards guards_along(analysis *a, const graft_edge *edge) {
    const graft_node *from = graft_node_at(a->graph, edge->from);
    return from->traits & GRAFT_TRAIT_SWITCH && !(edge->port & GRAFT_CONTROL_BIT)
               ? guards_of_side(a, from, edge->port)
               : guards_of(a, from);
}

static sides sides_of(uint32_t left, uint32_t right) {
    return (sides){GRAFT_MIN(left, right), GRAFT_MAX(left, right)};
}

static bool note_switch(analysis *a, const graft_node *node) {
    uint32_t when_false = guards_of_side(a, node, 0).outside, when_true = guards_of_side(a, node, 1).outside;
    sides key = sides_of(when_false, when_true);
    uint32_t id = GRAFT_INTERN_KEY(a->scratch, &a->switches, key);
    return id && (id <= a->before_switch.count ||
                  GRAFT_PUSH(a->scratch, &a->before_switch, guards_of(a, node).outside));
}

static guards both(analysis *a, guards left, guards right) {
    left.outside = graft_set_union(&a->sets, left.outside, right.outside);
    left.in_loops = graft_set_union(&a->sets, left.in_loops, right.in_loops);
    return left;
}

static guards either(analysis *a, uint32_t merge, guards left, guards right) {
    sides key = sides_of(left.outside, right.outside);
    guards found = {key.lower, left.in_loops == right.in_loops ? left.in_loops : own_condition(a, merge)};
    if (key.lower && key.lower != key.higher) {
        uint32_t known = GRAFT_FIND_KEY(&a->switches, key);
        found.outside = known ? a->before_switch.items[known - 1] : own_condition(a, merge);
    }
    return found;
}

static guards find_guards(analysis *a, uint32_t id, bool in_loop) {
    const graft_node *node = graft_node_at(a->graph, id);
    const graft_edge *edges = graft_edges_of(a->graph, node);
    /* A merge is live if any data input is. Within a loop, merges are not resolved. */
    bool picks = node->traits & GRAFT_TRAIT_MERGE && !in_loop;
    guards found = {0};
    for (uint32_t slot = 0; slot < (picks ? node->input_count : graft_edge_count(node)); slot++) {
        if (graft_is_back_edge(graft_node_at(a->graph, edges[slot].from), node))
            continue;
        guards along = guards_along(a, &edges[slot]);
        found = picks && slot ? either(a, id, found, along) : both(a, found, along);
    }
    /* An invariant is live in every iteration if it was live outside, so it keeps its guards. */
    bool inherits = picks || !(node->traits & GRAFT_FLOW_TRAITS) ||
                    node->traits & (GRAFT_TRAIT_SWITCH | GRAFT_TRAIT_LOOP_CONDITION | GRAFT_TRAIT_INVARIANT);
    if (!inherits)
        found.in_loops = own_condition(a, id);
    if (node->traits & GRAFT_TRAIT_OWN_LIVENESS)
        found.outside = own_condition(a, id);
    return found;
}

static graft_status enter_frame(analysis *a, uint32_t enter, uint32_t *frame, graft_error *err) {
    const graft_graph *graph = a->graph;
    graft_string name = {0};
    frame_key key = {*frame};
    if (graph->dialect.loop_name)
        GRAFT_TRY(graph->dialect.loop_name(graph->dialect_state, graph, graft_node_id_of(enter), a->scratch,
                                           &name, err));
    GRAFT_NEED(graft_symbol_intern(a->scratch, &a->loop_names, name, &key.name) &&
               (*frame = GRAFT_INTERN_KEY(a->scratch, &a->frames, key)));
    return GRAFT_OK;
}

/* All of a loop's exits come after the first, and that after every entry. */
static bool leave_frame(analysis *a, uint32_t node, uint32_t *frame) {
    uint32_t *first = &a->first_exit[*frame];
    *frame = GRAFT_KEY_AT(frame_key, &a->frames, *frame).outer;
    if (*first)
        return GRAFT_PUSH(a->scratch, &a->found->loop_order, (graft_dependency){{*first}, {node}});
    *first = node;
    return true;
}

static graft_status visit(analysis *a, uint32_t id, graft_error *err) {
    const graft_node *node = graft_node_at(a->graph, id);
    const graft_edge *edges = graft_edges_of(a->graph, node);
    uint32_t frame = 0;
    /* An inner frame has a higher number than the one around it. */
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++) {
        const graft_node *from = graft_node_at(a->graph, edges[slot].from);
        if (!graft_is_back_edge(from, node))
            frame = GRAFT_MAX(frame, a->found->frame[from->position]);
    }
    guards found = find_guards(a, id, frame != 0);
    if (node->traits & GRAFT_TRAIT_ENTER)
        GRAFT_TRY(enter_frame(a, id, &frame, err));
    if (node->traits & GRAFT_TRAIT_EXIT && frame)
        GRAFT_NEED(leave_frame(a, id, &frame));
    a->found->frame[node->position] = frame;
    a->found->guards[node->position] = found.outside;
    a->found->loop_guards[node->position] = found.in_loops;
    a->value[node->position] = hands_on_value(a->graph, id) ? value_along(a, edges) : node->first_port;
    if (node->traits & GRAFT_TRAIT_SWITCH && !frame && node->input_count == 2 && node->port_count <= 2)
        GRAFT_NEED(note_switch(a, node));
    return GRAFT_OK;
}

graft_status graft_branches_of(const graft_graph *graph, uint32_t region, graft_arena *storage,
                               graft_branches *branches, graft_error *err) {
    uint32_t traits = 0, count = graft_region_at(graph, region)->order.count;
    *branches = (graft_branches){0};
    GRAFT_EACH_NODE (node, graph, region)
        traits |= graft_node_at(graph, node)->traits;
    if (!(traits & GRAFT_FLOW_TRAITS))
        return GRAFT_OK;
    analysis a = {graph, storage, branches, {storage}};
    graft_u32_vec order;
    GRAFT_TRY(graft_quick_order(graph, region, storage, &order, err));
    GRAFT_NEED(GRAFT_ZEROED(storage, branches->frame, count) &&
               GRAFT_ZEROED(storage, branches->guards, count) &&
               GRAFT_ZEROED(storage, branches->loop_guards, count) && GRAFT_ZEROED(storage, a.value, count) &&
               GRAFT_ZEROED(storage, a.first_exit, count));
    for (uint32_t i = 0; i < order.count; i++)
        GRAFT_TRY(visit(&a, order.items[i], err));
    for (uint32_t i = 0; i < order.count; i++) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        graft_dependency step = {{order.items[i]}, {a.first_exit[branches->frame[node->position]]}};
        if (node->traits & GRAFT_TRAIT_ENTER && step.after.raw)
            GRAFT_NEED(GRAFT_PUSH(storage, &branches->loop_order, step));
    }
    GRAFT_NEED(!a.sets.failed);
    branches->count = count;
    return GRAFT_OK;
}
