#include "analysis/frames.h"

#include "base/sets.h"

typedef struct flow {
    const graft_graph *graph;
    graft_arena *scratch;
    graft_sets sets;
    graft_dependencies extra;
    uint32_t *frame, *guards; /* By position, for what the node gives out. Frame 0 is the region's own. */
    graft_tuples frames;      /* The frame around it, and its name. */
    graft_symbols loop_names;
    graft_tuples conditions; /* A predicate and the side taken, or a node whose liveness is its own. */
    uint32_t *first_exit;    /* By frame. */
} flow;

static uint32_t guard(flow *f, graft_tuple condition) {
    uint32_t id = graft_tuple_intern(f->scratch, &f->conditions, condition);
    f->sets.failed |= !id;
    return graft_set_of(&f->sets, id);
}

static uint32_t guards_along(flow *f, const graft_edge *edge) {
    const graft_graph *graph = f->graph;
    const graft_node *from = graft_node_at(graph, edge->from);
    uint32_t guards = f->guards[from->position];
    if (!(from->traits & GRAFT_TRAIT_SWITCH) || edge->port & GRAFT_CONTROL_BIT)
        return guards;
    graft_port predicate = graft_node_input(graph, graft_node_id_of(edge->from), 1);
    return graft_set_union(&f->sets, guards,
                           guard(f, (graft_tuple){predicate.node.raw, predicate.index, edge->port}));
}

static graft_status enter_frame(flow *f, uint32_t enter, uint32_t *frame, graft_error *err) {
    const graft_graph *graph = f->graph;
    graft_arena *scratch = f->scratch;
    graft_string name = {0};
    graft_tuple key = {*frame};
    if (graph->dialect.loop_name)
        GRAFT_TRY(graph->dialect.loop_name(graph->dialect_state, graph, graft_node_id_of(enter), scratch,
                                           &name, err));
    GRAFT_NEED(graft_symbol_intern(scratch, &f->loop_names, name, &key.b) &&
               (*frame = graft_tuple_intern(scratch, &f->frames, key)));
    return GRAFT_OK;
}

static graft_status visit(flow *f, uint32_t id, graft_error *err) {
    const graft_graph *graph = f->graph;
    const graft_node *node = graft_node_at(graph, id);
    uint32_t frame = 0, guards = 0;
    for (const graft_edge *edge = graft_edges_of(graph, node), *end = edge + graft_edge_count(node);
         edge < end; edge++) {
        const graft_node *from = graft_node_at(graph, edge->from);
        if (graft_is_back_edge(from, node))
            continue;
        frame = GRAFT_MAX(frame, f->frame[from->position]);
        guards = graft_set_union(&f->sets, guards, guards_along(f, edge));
    }
    if (node->traits & GRAFT_TRAIT_ENTER)
        GRAFT_TRY(enter_frame(f, id, &frame, err));
    if (node->traits & GRAFT_TRAIT_EXIT && frame) {
        /* The loop counts as one step: all of its exits come after the first, and that after every entry.
         * Otherwise a path through a back edge would be hidden. */
        uint32_t *first = &f->first_exit[frame];
        GRAFT_NEED(!*first || GRAFT_PUSH(f->scratch, &f->extra, (graft_dependency){{*first}, {id}}));
        *first = *first ? *first : id;
        frame = f->frames.list.items[frame - 1].a;
    }
    /* An invariant is live in every iteration if it was live outside, so it keeps its guards. */
    bool inherits = !(node->traits & GRAFT_FLOW_TRAITS) ||
                    node->traits & (GRAFT_TRAIT_SWITCH | GRAFT_TRAIT_LOOP_CONDITION | GRAFT_TRAIT_INVARIANT);
    f->frame[node->position] = frame;
    f->guards[node->position] = inherits ? guards : guard(f, (graft_tuple){id, 0, UINT32_MAX});
    return GRAFT_OK;
}

graft_status graft_frames_of(const graft_graph *graph, uint32_t region, graft_u32_vec order,
                             graft_arena *storage, graft_frames *frames, graft_error *err) {
    uint32_t count = graft_region_at(graph, region)->order.count;
    flow f = {graph, storage, {storage}};
    GRAFT_NEED(GRAFT_ZEROED(storage, f.frame, count) && GRAFT_ZEROED(storage, f.guards, count) &&
               GRAFT_ZEROED(storage, f.first_exit, count));
    for (uint32_t i = 0; i < order.count; i++)
        GRAFT_TRY(visit(&f, order.items[i], err));
    for (uint32_t i = 0; i < order.count; i++) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        graft_dependency step = {{order.items[i]}, {f.first_exit[f.frame[node->position]]}};
        if (node->traits & GRAFT_TRAIT_ENTER && step.after.raw)
            GRAFT_NEED(GRAFT_PUSH(f.scratch, &f.extra, step));
    }
    GRAFT_NEED(!f.sets.failed);
    *frames = (graft_frames){f.frame, f.guards, f.extra};
    return GRAFT_OK;
}
