/* Folded weights stay outside the model if those that they follow from are there. */
#include "passes/simplify/fold.h"

graft_status graft_is_external(graft_folder *f, uint32_t constant, bool *is_external, graft_error *err) {
    graft_eval e = {&f->shapes->pool, f->scratch, f->graph};
    const graft_fact *fact = graft_fact_of(f->shapes, graft_port_at(constant, 0));
    graft_arena scratch;
    graft_arena_init(e.scratch = &scratch, f->graph->arena.allocator);
    const graft_recipe *recipe = graft_recipe_of_fact(&e, fact);
    *is_external = recipe && recipe->is_external;
    graft_arena_release(&scratch);
    GRAFT_NEED(!e.pool->out_of_memory);
    return GRAFT_OK;
}
