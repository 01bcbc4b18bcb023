/* Inferring the nodes of a region whose loops are made of switches and merges. Each loop is swept until the
 * facts at its head stop changing, and only then does the walk go past its exits. */
#include "analysis/branches.h"
#include "analysis/shapes/shapes.h"

/* The sweeps over a loop, after which its values are given up. */
enum { MAX_SWEEPS = 12 };

typedef struct frame {
    graft_u32_vec nodes; /* In topological order, without those of the loops within it. */
    uint32_t depth;
    uint32_t first_exit;
} frame;

typedef struct loops {
    graft_shapes *shapes;
    graft_branches branches;
    frame *frames;
    uint32_t count;
    bool has_calls;
} loops;

bool graft_heads_loop(const graft_graph *graph, const graft_node *node) {
    for (uint32_t slot = 0; node->traits & GRAFT_TRAIT_MERGE && slot < node->input_count; slot++)
        if (graft_is_back_edge(graft_node_at(graph, graft_edges_of(graph, node)[slot].from), node))
            return node->port_count != 0;
    return false;
}

static frame *frame_of(const loops *l, const graft_node *node) {
    return &l->frames[l->count > 1 ? l->branches.frame[node->position] : 0];
}

static frame *frame_before(const loops *l, const graft_node *node) {
    const graft_graph *graph = l->shapes->graph;
    return frame_of(l, node->input_count ? graft_node_at(graph, graft_edges_of(graph, node)->from) : node);
}

/* With NULL they start anew, from the values that enter the loop. */
static void set_heads(graft_shapes *shapes, const frame *f, const graft_fact *fact) {
    for (uint32_t i = 0; i < f->nodes.count; i++) {
        const graft_node *node = graft_node_at(shapes->graph, f->nodes.items[i]);
        if (graft_heads_loop(shapes->graph, node))
            shapes->facts.items[node->first_port] = fact;
    }
}

static void settle(const loops *l, const frame *f);

/* Whether the facts at the head of the loop have changed. */
static bool sweep(const loops *l, const frame *f) {
    graft_shapes *shapes = l->shapes;
    bool changed = false;
    for (uint32_t i = 0; i < f->nodes.count && shapes->status == GRAFT_OK; i++) {
        uint32_t id = f->nodes.items[i];
        const graft_node *node = graft_node_at(shapes->graph, id);
        if (node->traits & GRAFT_TRAIT_EXIT && frame_before(l, node)->first_exit == id)
            settle(l, frame_before(l, node));
        changed |= graft_infer_node(shapes, id) && graft_heads_loop(shapes->graph, node);
    }
    return changed;
}

static void settle(const loops *l, const frame *f) {
    graft_shapes *shapes = l->shapes;
    const graft_shape_scope outer = shapes->scope;
    bool changed = true;
    shapes->scope.is_unconditional = false;
    shapes->scope.is_trial = true;
    set_heads(shapes, f, NULL);
    for (uint32_t sweeps = 0; changed && sweeps < MAX_SWEEPS && shapes->steps_left; sweeps++)
        changed = sweep(l, f);
    shapes->scope.is_trial = outer.is_trial;
    if (changed)
        set_heads(shapes, f, &graft_unknown_fact);
    /* Functions keep no facts from a trial. */
    if (changed || (l->has_calls && !outer.is_trial))
        sweep(l, f);
    shapes->scope = outer;
}

/* Sorts the nodes into `count` frames. Sets *depth to that of the deepest. */
static bool group(loops *l, graft_u32_vec order, graft_arena *scratch, uint32_t *depth) {
    if (!GRAFT_ZEROED(scratch, l->frames, l->count))
        return false;
    for (uint32_t i = 0; i < order.count; i++) {
        const graft_node *node = graft_node_at(l->shapes->graph, order.items[i]);
        frame *own = frame_of(l, node), *before = frame_before(l, node);
        if (graft_is_rim(node))
            continue;
        if (own > before && !own->depth)
            own->depth = before->depth + 1;
        *depth = GRAFT_MAX(*depth, own->depth);
        if (node->traits & GRAFT_TRAIT_EXIT && own < before && !before->first_exit)
            before->first_exit = order.items[i];
        l->has_calls |= (node->traits & (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY)) != 0;
        if (!GRAFT_PUSH(scratch, &own->nodes, order.items[i]))
            return false;
    }
    return true;
}

static graft_status infer_loops(loops *l, uint32_t region, graft_u32_vec plain_order, graft_arena *scratch,
                                graft_error *err) {
    const graft_graph *graph = l->shapes->graph;
    graft_u32_vec order;
    uint32_t depth = 0;
    GRAFT_TRY(graft_branches_of(graph, region, scratch, &l->branches, err));
    for (uint32_t position = 0; position < l->branches.count; position++)
        l->count = GRAFT_MAX(l->count, l->branches.frame[position] + 1);
    graft_status ordered = graft_order_region(graph, region, l->branches.loop_order.items,
                                              l->branches.loop_order.count, scratch, &order, NULL);
    GRAFT_NEED(ordered != GRAFT_ERR_NO_MEMORY && (ordered != GRAFT_OK || group(l, order, scratch, &depth)));
    /* A loop that waits for its own exit, or loops nested past the limit, get one sweep as part of the
     * region. */
    if (ordered != GRAFT_OK || depth > GRAFT_MAX_NESTING) {
        l->count = 1;
        GRAFT_NEED(group(l, plain_order, scratch, &depth));
    }
    set_heads(l->shapes, l->frames, &graft_unknown_fact);
    sweep(l, l->frames);
    for (const frame *f = l->frames + 1; f < l->frames + l->count; f++)
        if (!f->first_exit)
            settle(l, f);
    return GRAFT_OK;
}

void graft_infer_loops(graft_shapes *shapes, uint32_t region, graft_u32_vec order) {
    graft_arena scratch;
    graft_arena_init(&scratch, shapes->arena.allocator);
    graft_shapes_note_status(
        shapes, infer_loops(&(loops){shapes, .count = 1}, region, order, &scratch, shapes->error));
    graft_arena_release(&scratch);
}
