#include "passes/utils/defer.h"

#include "graft/simplify.h"

/* A copy in the graph's own memory, or NULL. */
static const graft_recipe *keep(graft_graph *graph, const graft_recipe *recipe) {
    if (recipe->is_kept)
        return recipe;
    graft_recipe kept = *recipe;
    kept.is_kept = true;
    if ((kept.source.size && !graft_lies_in_file(graph, kept.source.data) &&
         !graft_string_keep(&graph->arena, &kept.source)) ||
        !(kept.axes = graft_arena_copy(&graph->arena, kept.axes, (size_t)kept.rank, sizeof *kept.axes)))
        return NULL;
    for (size_t i = 0; i < 2 && kept.operands[i]; i++)
        if (!(kept.operands[i] = keep(graph, kept.operands[i])))
            return NULL;
    return graft_arena_copy(&graph->arena, &kept, 1, sizeof kept);
}

bool graft_defer_data(graft_graph *graph, const graft_recipe *recipe, graft_tensor *tensor) {
    const graft_recipe own = {GRAFT_RECIPE_BYTES,
                              tensor->type,
                              graft_shape_elements(tensor->shape),
                              tensor->data,
                              .steps = 1,
                              .is_external = true,
                              .read = graft_read_recipe};
    if (!recipe && tensor->data.size < GRAFT_LEAST_EXTERNAL)
        return true;
    recipe = recipe ? recipe : &own;
    *tensor = (graft_tensor){tensor->type, tensor->shape, .location = recipe->source, recipe->offset,
                             (uint64_t)own.count * graft_width_of(own.type)};
    if (recipe->kind == GRAFT_RECIPE_FILE) /* Only its shape is new. */
        return true;
    tensor->location = GRAFT_S(GRAFT_COMPUTED);
    tensor->offset = graph->recipes.count;
    return (recipe = keep(graph, recipe)) && GRAFT_PUSH(&graph->arena, &graph->recipes, recipe);
}
