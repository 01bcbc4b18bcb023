#include "passes/utils/write_shapes.h"

typedef struct writer {
    graft_graph *graph;
    graft_shapes *shapes;
    bool only_stated;
    const bool *wanted;   /* If set, only the main region is written. */
    const bool *withheld; /* By node, or NULL. If set, bodies and functions get nothing new either. */
} writer;

static bool is_wanted(const writer *w, graft_port port) {
    const graft_graph *graph = w->graph;
    const graft_node *node = graft_node_at(graph, port.node.raw);
    if (graft_is_model_input(graph, port.node.raw))
        return !w->wanted;
    bool adds =
        !w->only_stated && !(w->withheld && (w->withheld[port.node.raw] || node->region != GRAFT_MAIN));
    return adds || (w->wanted && w->wanted[node->first_port + port.index]) ||
           w->shapes->marks.items[port.node.raw] & GRAFT_SHAPE_STATED ||
           graft_shape_format_of(graph)->states(graph, port);
}

/* As much of a fact as hides from the runtime that a branch is unfit: see find_withheld. An input or an
 * output is invalid without a rank, so that stays unless ranks alone give the branch away. */
static const graft_fact *blurred(graft_shapes *shapes, const graft_fact *fact, graft_arena *scratch) {
    if (shapes->unfitness != GRAFT_UNFIT_BY_SIZES || fact->form == GRAFT_CONTAINER)
        return shapes->unfitness == GRAFT_UNFIT_BY_RANKS ? NULL : fact;
    graft_eval e = {&shapes->pool, scratch, shapes->graph, shapes};
    graft_new_fact out = graft_new_tensor(&e, fact->type, fact->rank);
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        out.dims[axis] = graft_is_number(e.pool, fact->dims[axis]) ? GRAFT_UNKNOWN : fact->dims[axis];
    return out.fact;
}

/* An output is restated even if it is withheld, but one that has no rank must not gain it. */
static bool would_give_rank_away(const writer *w, graft_port port, graft_arena *scratch) {
    graft_shapes *shapes = w->shapes;
    graft_eval e = {&shapes->pool, scratch, w->graph, shapes};
    return shapes->unfitness == GRAFT_UNFIT_BY_RANKS && !graft_is_model_input(w->graph, port.node.raw) &&
           !(shapes->marks.items[port.node.raw] & GRAFT_SHAPE_STATED) &&
           graft_stated_fact(&e, port, false)->rank < 0;
}

static graft_status write_node(const writer *w, uint32_t id, graft_arena *scratch, graft_error *err) {
    uint32_t count = graft_node_at(w->graph, id)->port_count;
    const graft_fact **facts;
    bool has_any = false;
    GRAFT_NEED(GRAFT_ALLOC(scratch, facts, count));
    for (graft_port port = graft_port_at(id, 0); port.index < count; port.index++) {
        facts[port.index] = is_wanted(w, port) ? graft_fact_of(w->shapes, port) : NULL;
        if (facts[port.index] && w->withheld && w->withheld[id] &&
            (w->wanted || would_give_rank_away(w, port, scratch)))
            facts[port.index] = blurred(w->shapes, facts[port.index], scratch);
        has_any |= facts[port.index] != NULL;
    }
    GRAFT_NEED(!w->shapes->pool.out_of_memory);
    return has_any
               ? graft_shape_format_of(w->graph)->write(w->graph, id, &w->shapes->pool, facts, scratch, err)
               : GRAFT_OK;
}

static graft_status write_nodes(const writer *w, graft_error *err) {
    const graft_graph *graph = w->graph;
    graft_status status = GRAFT_OK;
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    for (uint32_t id = 1; status == GRAFT_OK && graft_shape_format_of(graph) && id < w->shapes->marks.count;
         id++) {
        uint32_t region = graft_node_at(graph, id)->region;
        if (region && (!w->wanted || region == GRAFT_MAIN) &&
            (graft_region_at(graph, region)->state & (GRAFT_REGION_LIVE | GRAFT_REGION_FROZEN)) ==
                GRAFT_REGION_LIVE)
            status = write_node(w, id, &scratch, err);
        graft_arena_release(&scratch);
    }
    return status;
}

static bool withhold(graft_arena *scratch, bool *withheld, graft_u32_vec *pending, uint32_t id) {
    if (!id || withheld[id])
        return true;
    withheld[id] = true;
    return GRAFT_PUSH(scratch, pending, id);
}

/* ONNX Runtime refuses a model once it can see that a branch cannot run, even one that is never taken. So the
 * nodes that lead to one that is unfit get no new shapes, and none does if it misjudges a node. `withheld`
 * stays NULL if there are none. */
static graft_status find_withheld(writer *w, graft_arena *scratch, graft_error *err) {
    const graft_graph *graph = w->graph;
    const graft_shapes *shapes = w->shapes;
    graft_u32_vec pending = {0};
    bool *withheld = NULL;
    for (uint32_t id = 1; id < shapes->marks.count; id++)
        if ((shapes->is_misjudged || shapes->marks.items[id] & GRAFT_SHAPE_UNFIT) &&
            graft_node_at(graph, id)->region)
            GRAFT_NEED((withheld || GRAFT_ZEROED(scratch, withheld, graph->nodes.count)) &&
                       withhold(scratch, withheld, &pending, id));
    while (withheld && pending.count) {
        const graft_node *node = graft_node_at(graph, pending.items[--pending.count]);
        graft_u32_vec callers = shapes->regions.items[node->region].callers;
        GRAFT_NEED(withhold(scratch, withheld, &pending, graft_region_at(graph, node->region)->owner));
        for (uint32_t slot = 0; slot < node->input_count; slot++)
            GRAFT_NEED(withhold(scratch, withheld, &pending, graft_edges_of(graph, node)[slot].from));
        for (uint32_t i = 0; i < callers.count; i++)
            GRAFT_NEED(withhold(scratch, withheld, &pending, callers.items[i]));
    }
    w->withheld = withheld;
    return GRAFT_OK;
}

static graft_status write_shapes(writer w, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, w.graph->arena.allocator);
    bool adds = !w.only_stated || w.wanted;
    graft_status status =
        adds && graft_describes_values(w.graph) ? find_withheld(&w, &scratch, err) : GRAFT_OK;
    if (status == GRAFT_OK)
        status = write_nodes(&w, err);
    graft_arena_release(&scratch);
    return status;
}

graft_status graft_write_shapes(graft_graph *graph, graft_shapes *shapes, bool only_stated,
                                graft_error *err) {
    return write_shapes((writer){graph, shapes, only_stated}, err);
}

graft_status graft_write_main_shapes(graft_graph *graph, graft_shapes *shapes, const bool *wanted,
                                     graft_error *err) {
    return write_shapes((writer){graph, shapes, true, wanted}, err);
}

graft_status graft_write_shapes_like(graft_graph *graph, graft_shapes *shapes, uint32_t node,
                                     const graft_port *like, graft_arena *scratch, graft_error *err) {
    uint32_t count = graft_node_at(graph, node)->port_count;
    const graft_fact **facts;
    GRAFT_NEED(GRAFT_ALLOC(scratch, facts, count));
    for (uint32_t index = 0; index < count; index++)
        facts[index] =
            like[index].node.raw ? blurred(shapes, graft_fact_of(shapes, like[index]), scratch) : NULL;
    GRAFT_NEED(!shapes->pool.out_of_memory);
    return graft_shape_format_of(graph)->write(graph, node, &shapes->pool, facts, scratch, err);
}
