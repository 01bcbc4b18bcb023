#include "analysis/shapes/evaluate.h"

#include "analysis/ops/ops.h"

#include <math.h>

/* Results are kept for the next evaluation up to this size, since several may share a first step. */
enum { KEPT_BYTES = 16 << 20 };
/* Of a tensor of which some elements are not defined, such as the integer of an infinite float. */
enum { MAX_PARTLY_KNOWN = 1 << 20 };

/* A kernel also makes room for its operands, such as a fill that has been put off. */
static void *allocate_counted(void *user, void *block, size_t size) {
    graft_evaluator *evaluator = user;
    evaluator->held_bytes += size;
    evaluator->made_bytes += size;
    return graft_reallocate(evaluator->shapes->arena.allocator, block, size);
}

static void release_counted(void *user, void *block) {
    graft_release(((graft_evaluator *)user)->shapes->arena.allocator, block);
}

bool graft_evaluator_init(graft_evaluator *evaluator, graft_shapes *shapes, bool may_round) {
    evaluator->shapes = shapes;
    evaluator->may_round = may_round;
    evaluator->held = (graft_u32_vec){0};
    evaluator->held_bytes = 0;
    evaluator->recipes = (graft_recipes){.may_read_model = evaluator->recipes.may_read_model};
    evaluator->counter = (graft_allocator){allocate_counted, release_counted, evaluator};
    graft_arena_init(&evaluator->storage, &evaluator->counter);
    return GRAFT_ZEROED(&shapes->arena, evaluator->values, shapes->facts.count);
}

void graft_evaluator_forget(graft_evaluator *evaluator) {
    while (evaluator->held.count)
        evaluator->values[evaluator->held.items[--evaluator->held.count]] = NULL;
    evaluator->held_bytes = 0;
    evaluator->recipes = (graft_recipes){.may_read_model = evaluator->recipes.may_read_model};
    graft_arena_release(&evaluator->storage);
}

static bool is_literal(const graft_fact *fact) {
    return fact->form == GRAFT_BYTES || fact->form == GRAFT_STORED || fact->form == GRAFT_ABSENT;
}

static const graft_fact *as_stored(graft_arena *arena, const graft_fact *fact, uint32_t node) {
    graft_fact *stored = graft_arena_copy(arena, fact, 1, sizeof *fact);
    if (stored) {
        stored->form = GRAFT_STORED;
        stored->stored_in = node;
    }
    return stored;
}

bool graft_evaluator_note_constant(graft_evaluator *evaluator, graft_port port, uint32_t constant) {
    graft_shapes *shapes = evaluator->shapes;
    const graft_fact **fact = &shapes->facts.items[graft_port_number(shapes->graph, port)];
    const graft_fact *stored =
        (*fact)->form == GRAFT_BYTES ? *fact : as_stored(&shapes->arena, *fact, constant);
    *fact = stored ? stored : *fact;
    return stored != NULL;
}

static bool begin(graft_evaluator *evaluator, uint32_t node, graft_eval *e) {
    if (!graft_begin_eval(evaluator->shapes, node, e) ||
        !(e->rule = graft_shape_rule_of(evaluator->shapes, node)))
        return false;
    e->surely_runs = false;
    e->may_round = evaluator->may_round;
    e->max_elements = INT32_MAX;
    e->max_exprs = MAX_PARTLY_KNOWN;
    return true;
}

graft_status graft_probe_kernel(graft_evaluator *evaluator, uint32_t node, graft_kernel_facts *kernel,
                                graft_error *err) {
    graft_eval e;
    evaluator->shapes->error = err;
    *kernel =
        (graft_kernel_facts){graft_node_at(evaluator->shapes->graph, node)->traits & GRAFT_TRAIT_IDENTITY};
    if (!kernel->exists && begin(evaluator, node, &e)) {
        const graft_fact **inputs = (const graft_fact **)e.inputs;
        for (uint32_t slot = 0; slot < e.input_count; slot++)
            GRAFT_NEED(is_literal(inputs[slot]) || (inputs[slot] = as_stored(e.scratch, inputs[slot], 0)));
        e.only_probes = true;
        const graft_fact *first = e.rule->infer(&e);
        *kernel = (graft_kernel_facts){first && !e.conflict && (e.has_kernel || is_literal(first)), e.rounds,
                                       e.is_stepwise};
    }
    graft_shapes_note_status(evaluator->shapes, GRAFT_OK);
    return evaluator->shapes->status;
}

graft_status graft_find_taken_branch(graft_evaluator *evaluator, uint32_t node, uint32_t *region,
                                     graft_error *err) {
    graft_eval e = {0};
    evaluator->shapes->error = err;
    if (begin(evaluator, node, &e)) {
        e.finds_branch = true;
        e.rule->infer(&e);
    }
    *region = e.branch;
    graft_shapes_note_status(evaluator->shapes, GRAFT_OK);
    return evaluator->shapes->status;
}

static const graft_fact *value_of(const graft_evaluator *evaluator, graft_port port) {
    const graft_fact *fact = port.node.raw ? graft_fact_of(evaluator->shapes, port) : &graft_absent_fact;
    return is_literal(fact) ? fact : evaluator->values[graft_port_number(evaluator->shapes->graph, port)];
}

static bool run_kernel(graft_evaluator *evaluator, uint32_t id, int nudge) {
    graft_shapes *shapes = evaluator->shapes;
    const graft_node *node = graft_node_at(shapes->graph, id);
    graft_eval e = {0};
    bool has_rule = begin(evaluator, id, &e);
    if (!e.inputs)
        return false;
    for (uint32_t slot = 0; slot < e.input_count; slot++)
        ((const graft_fact **)e.inputs)[slot] =
            value_of(evaluator, graft_node_input(shapes->graph, graft_node_id_of(id), slot));
    e.scratch = &evaluator->storage;
    e.nudge = nudge;
    e.recipes = &evaluator->recipes;
    graft_set_out(&e, 0, has_rule ? e.rule->infer(&e) : graft_rule_identity(&e));
    for (uint32_t index = 0; index < e.output_count; index++) {
        const graft_fact *value = e.outputs[index] && !e.conflict ? e.outputs[index] : &graft_unknown_fact;
        if (!GRAFT_PUSH(&shapes->arena, &evaluator->held, node->first_port + index))
            return false;
        evaluator->values[node->first_port + index] = value;
    }
    return !e.pool->out_of_memory;
}

/* Depth first, with each node and the slot that it has come to on a stack. NULL when out of memory. */
static const graft_fact *evaluate(graft_evaluator *evaluator, graft_port port, int nudge,
                                  const graft_recipe **recipe) {
    const graft_graph *graph = evaluator->shapes->graph;
    graft_arena *storage = &evaluator->storage;
    graft_u32_vec path = {0};
    for (graft_port next = port; !value_of(evaluator, port);) {
        if (!value_of(evaluator, next) &&
            !(GRAFT_PUSH(storage, &path, next.node.raw) && GRAFT_PUSH(storage, &path, 0)))
            return NULL;
        uint32_t id = path.items[path.count - 2], slot = path.items[path.count - 1]++;
        next = graft_node_input(graph, graft_node_id_of(id), slot);
        if (slot < graft_node_at(graph, id)->input_count)
            continue;
        path.count -= 2;
        if (!run_kernel(evaluator, id, nudge))
            return NULL;
    }
    graft_eval e = {
        &evaluator->shapes->pool,      storage, graph, evaluator->shapes, .max_elements = INT32_MAX,
        .recipes = &evaluator->recipes};
    const graft_fact *value = value_of(evaluator, port);
    if (recipe && graft_may_defer(&e, value, value) && (*recipe = graft_recipe_of_fact(&e, value)))
        return value;
    value = graft_with_elements(&e, value);
    return e.pool->out_of_memory ? NULL : value && value->form == GRAFT_BYTES ? value : &graft_unknown_fact;
}

static bool are_close(const graft_exprs *pool, const graft_fact *a, const graft_fact *b) {
    if (graft_kind_of_type(a->type) != GRAFT_FLOAT || b->form != GRAFT_BYTES)
        return graft_facts_equal(pool, a, b);
    double largest = 0, furthest = 0;
    for (size_t i = 0, count = (size_t)graft_count_of(pool, a); i < count; i++) {
        double x = graft_load_scalar(a->type, a->bytes, i).real,
               y = graft_load_scalar(b->type, b->bytes, i).real;
        if ((!isfinite(x) || !isfinite(y)) && x != y && !(isnan(x) && isnan(y)))
            return false;
        largest = isfinite(x) ? fmax(largest, fabs(x)) : largest;
        furthest = isfinite(x) ? fmax(furthest, fabs(x - y)) : furthest;
    }
    return furthest <= largest * (a->type > GRAFT_TYPE_FLOAT64 ? 0x1p-4 : 0x1p-14);
}

/* Whether the result stays the same when each approximation is a little off, in either direction. */
static graft_status is_stable(graft_evaluator *evaluator, graft_port port, bool *stable, graft_error *err) {
    graft_shapes *shapes = evaluator->shapes;
    const graft_fact *results[2];
    for (int i = 0; i < 2; i++) {
        for (uint32_t at = 0; at < evaluator->held.count; at++)
            evaluator->values[evaluator->held.items[at]] = NULL;
        GRAFT_NEED(results[i] = evaluate(evaluator, port, 2 * i - 1, NULL));
    }
    *stable = results[0]->form == GRAFT_BYTES && are_close(&shapes->pool, results[0], results[1]);
    graft_evaluator_forget(evaluator);
    return GRAFT_OK;
}

graft_status graft_evaluate_port(graft_evaluator *evaluator, graft_port port, bool doubts_rounding,
                                 graft_tensor *tensor, const graft_recipe **recipe, graft_error *err) {
    const graft_exprs *pool = &evaluator->shapes->pool;
    bool stable = true;
    evaluator->shapes->error = err;
    *tensor = (graft_tensor){.shape.rank = -1};
    *recipe = NULL;
    GRAFT_TRY(graft_check_cancel(&evaluator->shapes->graph->cancel, err));
    if (evaluator->held_bytes > KEPT_BYTES || doubts_rounding)
        graft_evaluator_forget(evaluator);
    if (doubts_rounding)
        GRAFT_TRY(is_stable(evaluator, port, &stable, err));
    const graft_fact *value = stable ? evaluate(evaluator, port, 0, recipe) : &graft_unknown_fact,
                     *expected = graft_fact_of(evaluator->shapes, port);
    int64_t *dims;
    GRAFT_NEED(value && GRAFT_ALLOC(&evaluator->storage, dims, (size_t)GRAFT_MAX(value->rank, 0)));
    if ((value->form != GRAFT_BYTES && !*recipe) || value->type != expected->type ||
        value->rank != expected->rank)
        return GRAFT_OK;
    for (int32_t axis = 0; axis < value->rank; axis++)
        dims[axis] = graft_number_in(pool, value->dims[axis]);
    if (*recipe) {
        /* Steps that ran at once may have read whole weights. */
        evaluator->held_bytes += KEPT_BYTES / 16;
        *tensor = (graft_tensor){value->type, {value->rank, dims}};
        return GRAFT_OK;
    }
    size_t size = (size_t)graft_count_of(pool, value) * graft_width_of(value->type);
    *tensor = (graft_tensor){value->type, {value->rank, dims}, {value->bytes, size}};
    return GRAFT_OK;
}
