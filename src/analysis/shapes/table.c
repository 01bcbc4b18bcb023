/* The table of facts: filling it, and keeping it current under edits. */
#include "analysis/shapes/shapes.h"

enum { STEPS_FOR_EACH_NODE = 32, SPARE_STEPS = 1 << 20 };

static void clear(graft_shapes *shapes) {
    memset(&shapes->is_complete, 0, sizeof *shapes - offsetof(graft_shapes, is_complete));
    shapes->pool.arena = &shapes->arena;
}

void graft_shapes_init(graft_shapes *shapes, const graft_graph *graph, bool trusts_edits) {
    graft_arena_init(&shapes->arena, graph->arena.allocator);
    shapes->graph = graph;
    shapes->trusts_edits = trusts_edits;
    clear(shapes);
}

void graft_shapes_release(graft_shapes *shapes) {
    for (size_t depth = 0; depth < GRAFT_MAX_SHAPE_DEPTH && shapes->scratches[depth]; depth++)
        graft_arena_release(shapes->scratches[depth]);
    graft_arena_release(&shapes->arena);
    clear(shapes);
}

graft_status graft_shapes_create(const graft_graph *graph, graft_shapes **out_shapes, graft_error *err) {
    GRAFT_REQUIRE(out_shapes);
    *out_shapes = NULL;
    GRAFT_REQUIRE(graph);
    GRAFT_NEED(*out_shapes = graft_new_owner(graph->arena.allocator, sizeof **out_shapes));
    graft_shapes_init(*out_shapes, graph, false);
    return GRAFT_OK;
}

void graft_shapes_destroy(graft_shapes *shapes) {
    if (shapes)
        graft_shapes_release(shapes);
    graft_destroy_owner(shapes);
}

/* Lengthens a vector with zeros. */
#define GROW(shapes, vec, size)                                                                              \
    ((size) <= (vec)->count ||                                                                               \
     (GRAFT_RESERVE(&(shapes)->arena, vec, (size) - (vec)->count) &&                                         \
      (memset((vec)->items + (vec)->count, 0, ((size) - (vec)->count) * sizeof *(vec)->items),               \
       (vec)->count = (size))))

bool graft_shapes_grow_tables(graft_shapes *shapes) {
    const graft_graph *graph = shapes->graph;
    uint32_t function_ports = graph->regions.count > GRAFT_MAIN + 1 ? graph->ports.count : 0;
    shapes->steps_left = (uint64_t)graph->nodes.count * STEPS_FOR_EACH_NODE + SPARE_STEPS;
    return GROW(shapes, &shapes->facts, graph->ports.count) &&
           GROW(shapes, &shapes->joined, function_ports) &&
           GROW(shapes, &shapes->marks, graph->nodes.count) &&
           GROW(shapes, &shapes->regions, graph->regions.count) &&
           GROW(shapes, &shapes->rules, graph->ops.strings.count + 1);
}

static void mark_fed(graft_shapes *shapes) {
    for (const graft_declaration *declared = shapes->graph->declared; declared; declared = declared->earlier)
        for (size_t i = 0; i < declared->signature.input_count; i++) {
            graft_port port;
            if (graft_find_port(shapes->graph, graft_main_region(), declared->signature.inputs[i], &port,
                                NULL) == GRAFT_OK)
                shapes->marks.items[port.node.raw] |= GRAFT_SHAPE_FED;
        }
}

static graft_status infer_all(graft_shapes *shapes, graft_error *err) {
    graft_shapes_release(shapes);
    shapes->error = err;
    GRAFT_NEED(graft_shapes_grow_tables(shapes));
    mark_fed(shapes);
    graft_read_inputs(shapes);
    shapes->scope.is_unconditional = true;
    shapes->regions.items[GRAFT_MAIN].is_inferred = true;
    graft_infer_main(shapes);
    graft_run_other_functions(shapes);
    graft_shapes_note_status(shapes, GRAFT_OK);
    return shapes->status;
}

/* Nodes to infer again. Each goes after those of its inputs that are on the list too. */
typedef struct refresh {
    graft_shapes *shapes;
    graft_arena *scratch;
    graft_u32_vec queue, path;
    bool must_restart; /* Starting again is needed, or quicker. */
} refresh;

static void add_stale(refresh *r, uint32_t id) {
    uint8_t *mark = &r->shapes->marks.items[id];
    if (graft_node_at(r->shapes->graph, id)->region && !(*mark & GRAFT_SHAPE_STALE)) {
        *mark |= GRAFT_SHAPE_STALE;
        r->shapes->pool.out_of_memory |= !GRAFT_PUSH(r->scratch, &r->queue, id);
    }
}

/* For a node that has only got another input, or learnt more of one. After trusted edits its facts still
 * hold, and a wide node keeps them: inferring it again for each of its inputs would take quadratic time. */
static void add_reader(refresh *r, uint32_t id) {
    if (!r->shapes->trusts_edits || graft_node_at(r->shapes->graph, id)->input_count <= GRAFT_WIDE_NODE)
        add_stale(r, id);
}

/* The rim, a new body and the head of a loop are inferred only with their whole region. */
static void refresh_node(refresh *r, uint32_t id) {
    graft_shapes *shapes = r->shapes;
    const graft_graph *graph = shapes->graph;
    const graft_node *node = graft_node_at(graph, id);
    uint32_t owner = graft_region_at(graph, node->region)->owner,
             outermost = graft_outermost_region(graph, node->region);
    const graft_region_shapes *state = &shapes->regions.items[node->region],
                              *function = &shapes->regions.items[outermost];
    if (outermost != GRAFT_MAIN && !shapes->trusts_edits) {
        r->must_restart |= function->is_open || !function->is_inferred;
        for (uint32_t i = 0; i < function->callers.count; i++)
            add_stale(r, function->callers.items[i]);
        return;
    }
    for (uint32_t around = shapes->trusts_edits ? 0 : owner; around;
         around = graft_region_at(graph, graft_node_at(graph, around)->region)->owner)
        if (shapes->marks.items[around] & GRAFT_SHAPE_UNROLLED) {
            add_stale(r, around);
            return;
        }
    if (owner && (graft_is_rim(node) || !state->is_inferred)) {
        add_stale(r, owner);
        return;
    }
    if (!state->is_inferred || graft_is_rim(node) || graft_heads_loop(graph, node)) {
        r->must_restart |=
            !state->is_inferred || (node->position != GRAFT_AT_RESULTS &&
                                    !(shapes->trusts_edits && node->port_count &&
                                      shapes->facts.items[node->first_port + node->port_count - 1]));
        return;
    }
    shapes->scope =
        (graft_shape_scope){.call_site = state->call_site ? state->call_site : function->call_site,
                            .is_unconditional = node->region == GRAFT_MAIN};
    if (!graft_infer_node(shapes, id))
        return;
    for (uint32_t index = 0; index < node->port_count; index++) {
        if (outermost != GRAFT_MAIN)
            shapes->joined.items[node->first_port + index] = shapes->facts.items[node->first_port + index];
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, index))
            add_reader(r, graph->edges.items[edge].to);
    }
}

/* Depth first, with the node and the slot that it has come to on the path. */
static void refresh_from(refresh *r, uint32_t root, uint64_t *budget) {
    graft_shapes *shapes = r->shapes;
    for (uint32_t next = root; !r->must_restart && graft_shapes_note_status(shapes, GRAFT_OK);) {
        if (shapes->marks.items[next] & GRAFT_SHAPE_STALE) {
            r->must_restart |= !shapes->trusts_edits && shapes->marks.items[next] & GRAFT_SHAPE_ASSUMED;
            shapes->marks.items[next] &= (uint8_t)~GRAFT_SHAPE_STALE;
            shapes->pool.out_of_memory |=
                !GRAFT_PUSH(r->scratch, &r->path, next) || !GRAFT_PUSH(r->scratch, &r->path, 0);
            next = 0;
            continue;
        }
        if (!r->path.count)
            return;
        uint32_t id = r->path.items[r->path.count - 2], *slot = &r->path.items[r->path.count - 1];
        const graft_node *node = graft_node_at(shapes->graph, id);
        next = *slot < node->input_count ? graft_edges_of(shapes->graph, node)[*slot].from : 0;
        if ((*slot)++ == node->input_count) {
            r->path.count -= 2;
            r->must_restart |= !(*budget)--;
            refresh_node(r, id);
        }
    }
}

/* False if everything has to be inferred again. */
static bool follow_edits(graft_shapes *shapes, graft_arena *scratch) {
    const graft_graph *graph = shapes->graph;
    refresh r = {shapes, scratch};
    if (!graft_journal_reaches(graph, shapes->seen) || !graft_shapes_grow_tables(shapes))
        return false;
    for (uint32_t at = shapes->seen.entries; at < graph->journal.count; at++) {
        uint32_t id = graft_node_changed_by(graph, at);
        if (id == GRAFT_ANY_NODE || (!shapes->trusts_edits && shapes->marks.items[id] & GRAFT_SHAPE_ASSUMED))
            return false;
        shapes->regions.items[graft_node_at(graph, id)->region].order.count = 0;
        (graft_is_rewiring(graph, at) ? add_reader : add_stale)(&r, id);
    }
    uint64_t budget = 2 * (uint64_t)graph->nodes.count;
    for (uint32_t i = 0; i < r.queue.count; i++)
        refresh_from(&r, r.queue.items[i], &budget);
    shapes->scope = (graft_shape_scope){0};
    if (shapes->has_new_open_functions && !r.must_restart)
        graft_run_other_functions(shapes);
    return !r.must_restart && !shapes->has_new_reshapes;
}

graft_status graft_shapes_update(graft_shapes *shapes, graft_error *err) {
    const graft_graph *graph = shapes->graph;
    graft_status status = GRAFT_OK;
    if (!shapes->is_complete || shapes->seen.version != graph->version) {
        graft_arena scratch;
        graft_arena_init(&scratch, shapes->arena.allocator);
        shapes->error = err;
        bool has_followed = shapes->is_complete && follow_edits(shapes, &scratch);
        graft_arena_release(&scratch);
        if (shapes->is_complete && !graft_shapes_note_status(shapes, GRAFT_OK))
            status = shapes->status;
        else if (!has_followed)
            status = infer_all(shapes, err);
    }
    shapes->is_complete = status == GRAFT_OK;
    shapes->seen = graft_journal_now(graph);
    shapes->seen_nodes = graph->nodes.count;
    return status;
}
