/* Which sizes of which variables assignments may change. */
#include "analysis/shapes/variables.h"

#include "analysis/shapes/shapes.h"

/* In place of an axis. */
enum { RANK = GRAFT_MAX_RANK };

/* Each walk may find one more variable that is assigned from the last, so in the end all are given up. */
enum { MAX_WALKS = 8 };

static bool may_change(const graft_shapes *shapes, uint32_t key, int32_t axis) {
    return graft_tuple_find(&shapes->reshaped, (graft_tuple){key, (uint32_t)axis}) != 0;
}

static void note_change(graft_shapes *shapes, uint32_t key, int32_t axis) {
    shapes->has_new_reshapes |= !may_change(shapes, key, axis);
    shapes->pool.out_of_memory |=
        !graft_tuple_intern(&shapes->arena, &shapes->reshaped, (graft_tuple){key, (uint32_t)axis});
}

const graft_fact *graft_variable_shape(graft_eval *e, uint32_t key, const graft_fact *declared) {
    if (!e->shapes->reshaped.list.count)
        return declared;
    if (may_change(e->shapes, GRAFT_ANY_VARIABLE, RANK) || may_change(e->shapes, key, RANK))
        return graft_new_tensor(e, declared->type, -1).fact;
    graft_new_fact left = graft_copy_shape(e, declared);
    for (int32_t axis = 0; axis < left.fact->rank; axis++)
        left.dims[axis] = may_change(e->shapes, key, axis) ? GRAFT_UNKNOWN : left.dims[axis];
    return left.fact;
}

void graft_note_assignment(graft_eval *e, uint32_t key, const graft_fact *held, const graft_fact *value) {
    uint32_t outermost = e->node;
    for (const graft_call_frame *call = e->calls; call; call = call->outer)
        outermost = call->call;
    /* A function that is run alone has the variables of whoever calls it. */
    if (graft_outermost_region(e->graph, graft_node_at(e->graph, outermost)->region) != GRAFT_MAIN)
        return;
    if (key == GRAFT_ANY_VARIABLE || (held->rank >= 0 && held->rank != value->rank))
        note_change(e->shapes, key, RANK);
    for (int32_t axis = 0; held->rank == value->rank && axis < held->rank; axis++)
        if (held->dims[axis] && held->dims[axis] != value->dims[axis])
            note_change(e->shapes, key, axis);
}

void graft_infer_main(graft_shapes *shapes) {
    for (uint32_t walks = 1; graft_shapes_note_status(shapes, GRAFT_OK); walks++) {
        if (walks == MAX_WALKS)
            note_change(shapes, GRAFT_ANY_VARIABLE, RANK);
        shapes->has_new_reshapes = false;
        graft_infer_region(shapes, GRAFT_MAIN, (graft_facts){0});
        if (!shapes->has_new_reshapes || walks == MAX_WALKS)
            break;
        /* A variable that a function declares is no argument of it. */
        for (uint32_t region = 0; region < shapes->regions.count; region++)
            shapes->regions.items[region].last_results = (graft_facts){0};
    }
    shapes->has_new_reshapes = false;
}
