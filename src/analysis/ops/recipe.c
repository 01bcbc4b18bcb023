/* Making recipes. Only steps that succeed for every value go into one, since it is too late to give up when
 * it is run. */
#include "analysis/ops/recipe.h"

#include "analysis/shapes/format.h"

const graft_recipe *graft_recipe_of_tensor(const graft_graph *graph, const graft_tensor *tensor) {
    const graft_recipe *recipe =
        graft_string_is(tensor->location, GRAFT_COMPUTED) && tensor->offset < graph->recipes.count
            ? graph->recipes.items[tensor->offset]
            : NULL;
    return recipe && (uint64_t)recipe->count * graft_width_of(recipe->type) == tensor->length ? recipe : NULL;
}

static const graft_recipe *new_recipe(graft_eval *e, graft_recipe fields) {
    fields.read = graft_read_recipe;
    fields.steps = 1;
    fields.is_external = fields.kind == GRAFT_RECIPE_FILE;
    for (size_t i = 0; i < 2 && fields.operands[i]; i++) {
        fields.steps += fields.operands[i]->steps;
        fields.permutes |= fields.operands[i]->permutes;
        fields.is_external |= fields.operands[i]->is_external;
    }
    graft_recipe *recipe =
        fields.steps <= GRAFT_MAX_RECIPE_STEPS ? graft_eval_alloc(e, 1, sizeof *recipe) : NULL;
    if (recipe)
        *recipe = fields;
    return recipe;
}

const graft_recipe *graft_recipe_of_fact(graft_eval *e, const graft_fact *x) {
    const graft_graph *graph = e->graph;
    const graft_shape_format *format = graft_shape_format_of(graph);
    if (x->form != GRAFT_STORED || e->only_probes)
        return NULL;
    if (x->stored_in & GRAFT_IN_RECIPE)
        return graft_deferred_recipe(e, x);
    graft_node_id node = graft_node_id_of(x->stored_in);
    graft_tensor tensor;
    if (!format || !format->read_external || !(graft_node_traits(graph, node) & GRAFT_TRAIT_CONSTANT))
        return NULL;
    int64_t count = graft_count_of(e->pool, x);
    graft_status status =
        graph->dialect.constant(graph->dialect_state, graph, node, e->scratch, &tensor, NULL);
    if (status == GRAFT_OK && tensor.location.size && tensor.type == x->type &&
        tensor.length / graft_width_of(x->type) == (uint64_t)count) {
        if (graft_recipe_of_tensor(graph, &tensor))
            return graft_recipe_of_tensor(graph, &tensor);
        /* Reading nothing tells whether the file can be read. */
        if ((status = format->read_external(graph, &tensor, &(char){0}, 0, e->scratch)) == GRAFT_OK)
            return new_recipe(
                e, (graft_recipe){GRAFT_RECIPE_FILE, x->type, count, tensor.location, tensor.offset});
    }
    e->pool->out_of_memory |= status == GRAFT_ERR_NO_MEMORY;
    return NULL;
}

bool graft_may_defer(graft_eval *e, const graft_fact *shape, const graft_fact *x) {
    int64_t count = e->recipes && !e->nudge && !e->conflict ? graft_count_of(e->pool, shape) : 0;
    int64_t bytes = count <= e->max_elements ? count * (int64_t)graft_width_of(shape->type) : 0;
    if (x->form != GRAFT_BYTES)
        return bytes >= GRAFT_LEAST_EXTERNAL && graft_recipe_of_fact(e, x);
    return bytes >= GRAFT_LEAST_EMBEDDED && e->recipes->may_read_model &&
           graft_lies_in_file(e->graph, x->bytes) && graft_shape_format_of(e->graph)->read_external;
}

static const graft_fact *fact_of(graft_eval *e, const graft_fact *shape, const graft_recipe *recipe) {
    graft_fact *fact = recipe ? graft_eval_alloc(e, 1, sizeof *fact) : NULL;
    if (!fact)
        return NULL;
    *fact = (graft_fact){shape->type, shape->rank, GRAFT_STORED,
                         false,       shape->dims, .stored_in = GRAFT_IN_RECIPE | e->recipes->list.count};
    e->pool->out_of_memory |= !GRAFT_PUSH(e->scratch, &e->recipes->list, recipe);
    return e->pool->out_of_memory ? NULL : fact;
}

static const graft_recipe *operand_of(graft_eval *e, const graft_fact *x) {
    const graft_recipe *recipe = graft_recipe_of_fact(e, x);
    if (recipe || !(x = graft_with_elements(e, x)) || x->form != GRAFT_BYTES)
        return recipe;
    int64_t count = graft_count_of(e->pool, x);
    return new_recipe(
        e, (graft_recipe){
               GRAFT_RECIPE_BYTES, x->type, count, {x->bytes, (size_t)count * graft_width_of(x->type)}});
}

static const graft_recipe *copy_of(graft_eval *e, const graft_recipe *source, graft_strides walk) {
    graft_box_axis *axes = source ? graft_box_of(e, walk) : NULL;
    int32_t rank = axes ? graft_tighten_box(axes, walk.rank) : 0;
    if (!axes || rank > GRAFT_MAX_RECIPE_RANK)
        return NULL;
    graft_recipe copy = {GRAFT_RECIPE_COPY,
                         source->type,
                         rank ? axes->count * axes->to : 1,
                         .offset = (uint64_t)walk.offset,
                         .operands = {source},
                         axes,
                         rank};
    if (rank == 1 && axes->from == 1 && copy.count == source->count)
        return source;
    for (int32_t axis = 1; axis < rank; axis++)
        copy.permutes |= axes[axis - 1].from && axes[axis].from > axes[axis - 1].from;
    /* Out of order twice over, a large tensor would be read an element at a time. */
    return copy.permutes && source->permutes ? NULL : new_recipe(e, copy);
}

const graft_fact *graft_defer_copy(graft_eval *e, const graft_fact *shape, const graft_fact *x,
                                   graft_strides walk) {
    return fact_of(e, shape, copy_of(e, operand_of(e, x), walk));
}

const graft_fact *graft_defer_map(graft_eval *e, graft_operation operation, const graft_fact *shape,
                                  const graft_fact *a, const graft_fact *b) {
    const graft_fact *operands[] = {a, b};
    if (!e->recipes || !graft_never_gives_up(operation, a->type, shape->type) ||
        !(graft_may_defer(e, shape, a) || (b && graft_may_defer(e, shape, b))))
        return NULL;
    graft_recipe map = {GRAFT_RECIPE_MAP, shape->type, graft_count_of(e->pool, shape),
                        .operation = operation};
    for (size_t i = 0; i < 2 && operands[i]; i++)
        if (!(map.operands[i] =
                  copy_of(e, operand_of(e, operands[i]), graft_broadcast_strides(e, operands[i], shape))))
            return NULL;
    return fact_of(e, shape, new_recipe(e, map));
}
