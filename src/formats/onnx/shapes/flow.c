/* ONNX's ops that run a body. */
#include "analysis/shapes/shapes.h"
#include "formats/onnx/shapes/rules.h"

/* The slots of a Loop, and of its body's arguments. The body's results lack the first. */
enum { ITERATION, CONDITION, FIRST_CARRIED };
/* Of a loop that is followed turn by turn. */
enum { MAX_TURNS = 16 };

const graft_fact *graft_onnx_if(graft_eval *e) {
    const uint32_t branches[] = {graft_region_in(e, "else_branch"), graft_region_in(e, "then_branch")};
    return graft_op_branch(e, branches, GRAFT_COUNT(branches), graft_only_element(e, graft_in(e, 0)),
                           (graft_facts){0});
}

static const graft_fact *stacked(graft_eval *e, const graft_fact *item, graft_expr axis, graft_expr count) {
    const graft_fact *widened =
        graft_op_unsqueeze(e, graft_shaped_like(e, item, item->type), (graft_list){1, &axis});
    return axis ? graft_with_dim(e, widened, graft_number_in(e->pool, axis), count) : widened;
}

/* With no turn at all, the runtime goes by what it knows of the body's output beforehand: a size that it does
 * not know is 0, and without a rank there is no item. */
static const graft_fact *item_of_any_count(graft_eval *e, uint32_t body, uint32_t index,
                                           const graft_fact *item, graft_expr count) {
    if (graft_proves_at_least(e->pool, count, 1))
        return item;
    graft_port port =
        graft_node_input(e->graph, graft_region_results(e->graph, (graft_region_id){body}), index);
    const graft_fact *stated = port.node.raw ? graft_onnx_shape_format.stated(e, port) : &graft_unknown_fact;
    graft_new_fact both =
        graft_new_tensor(e, item->type, !item->rank || stated->rank == item->rank ? item->rank : -1);
    for (int32_t axis = 0; axis < both.fact->rank; axis++)
        if (graft_is_number(e->pool, item->dims[axis]) && stated->dims[axis] == item->dims[axis])
            both.dims[axis] = item->dims[axis];
    return both.fact;
}

/* Whether each turn puts one item into the sequence that it carries in this slot of the node. */
static bool grows_by_one(const graft_graph *graph, uint32_t body, uint32_t slot) {
    graft_region_id region = {body};
    graft_node_id last = graft_node_input(graph, graft_region_results(graph, region), slot - 1).node;
    graft_port before = graft_node_input(graph, last, 0);
    return graft_string_is(graft_node_op(graph, last), "SequenceInsert") &&
           before.node.raw == graft_region_arguments(graph, region).raw && before.index == slot;
}

/* Sets the carried outputs by following each turn of a loop that has settled. PyTorch exports as_strided as
 * a loop that adds an axis in each turn, so no one shape holds for them all. */
static void unroll(graft_eval *e, const graft_loop *loop, graft_expr count) {
    bool changes = false;
    int64_t turns;
    for (uint32_t slot = FIRST_CARRIED; slot < e->input_count; slot++)
        changes |= !graft_facts_equal(e->pool, e->inputs[slot], loop->arguments.items[slot]);
    /* Not in trials, where the turns of nested loops would multiply. */
    if (!changes || e->shapes->scope.is_trial || !graft_as_number(e->pool, count, &turns) ||
        turns > MAX_TURNS)
        return;
    graft_facts arguments = graft_inputs_from(e, 0);
    for (uint32_t turn = 0; arguments.count && turn < turns; turn++) {
        graft_expr number = graft_number(e->pool, turn);
        arguments.items[ITERATION] = graft_holding(e, loop->arguments.items[ITERATION], &number);
        arguments.items[CONDITION] = loop->arguments.items[CONDITION];
        graft_facts results = graft_run_turn(e, loop->body, turn, arguments);
        for (uint32_t slot = FIRST_CARRIED; slot < arguments.count; slot++)
            arguments.items[slot] = graft_fact_at(results, slot - 1);
    }
    for (uint32_t slot = FIRST_CARRIED; slot < arguments.count; slot++)
        graft_set_out(e, slot - FIRST_CARRIED, arguments.items[slot]);
    graft_run_region(e, loop->body, loop->arguments);
}

const graft_fact *graft_onnx_loop(graft_eval *e) {
    graft_loop loop = {graft_region_in(e, "body"),
                       graft_new_facts(e, GRAFT_MAX(e->input_count, (uint32_t)FIRST_CARRIED)), CONDITION, 0};
    if (!loop.arguments.count)
        return &graft_unknown_fact;
    uint32_t carried = loop.arguments.count - FIRST_CARRIED;
    loop.carried_count = carried + 1;
    for (uint32_t slot = FIRST_CARRIED; slot < e->input_count; slot++)
        loop.arguments.items[slot] = e->inputs[slot];
    /* Both are scalars or vectors of one, as the body states them. A turn starts only if the condition holds.
     */
    graft_node_id rim = graft_region_arguments(e->graph, (graft_region_id){loop.body});
    for (uint32_t slot = ITERATION; slot < FIRST_CARRIED; slot++) {
        int rank = slot < graft_node_output_count(e->graph, rim)
                       ? graft_onnx_shape_format.stated(e, graft_output_of(rim, slot))->rank
                       : -1;
        graft_expr one = GRAFT_ONE;
        const graft_fact *shape = graft_tensor_of(e, slot == ITERATION ? GRAFT_TYPE_INT64 : GRAFT_TYPE_BOOL,
                                                  (graft_list){rank > 1 ? -1 : rank, &one});
        loop.arguments.items[slot] = slot == CONDITION ? graft_holding(e, shape, &one) : shape;
    }
    graft_facts results = graft_run_loop(e, &loop);
    bool starts = !graft_is_given(graft_in(e, 1)) || graft_only_element(e, graft_in(e, 1)) == GRAFT_ONE;
    graft_expr most = graft_max(e->pool, graft_only_element(e, graft_in(e, 0)), GRAFT_ZERO);
    bool has_turn = starts && (!graft_is_given(graft_in(e, 0)) || graft_proves_at_least(e->pool, most, 1));
    graft_expr count = starts && most && graft_only_element(e, graft_fact_at(results, 0)) == GRAFT_ONE
                           ? most
                           : graft_new_size(e, most);
    for (uint32_t index = 0; index < e->output_count; index++) {
        const graft_fact *last = graft_fact_at(results, 1 + index);
        e->outputs[index] =
            index >= carried
                ? stacked(e, has_turn ? last : item_of_any_count(e, loop.body, 1 + index, last, count),
                          GRAFT_ZERO, count)
            : has_turn ? graft_across_turns(e, last)
                       : loop.arguments.items[FIRST_CARRIED + index];
        if (index < carried && grows_by_one(e->graph, loop.body, FIRST_CARRIED + index)) {
            graft_expr length =
                graft_add(e->pool, graft_contents_of(e->inputs[FIRST_CARRIED + index]).length, count);
            e->outputs[index] = graft_container(
                e, e->outputs[index], (graft_contents){length, graft_contents_of(e->outputs[index]).any});
        }
    }
    graft_note_turns(e, loop.body, count);
    unroll(e, &loop, count);
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}

static graft_expr listed_axis(graft_list axes, uint32_t index) {
    return axes.count == GRAFT_LIST_ABSENT ? GRAFT_ZERO : graft_item(axes, index);
}

static const graft_fact *without_axis(graft_eval *e, const graft_fact *x, graft_expr axis, graft_expr *size) {
    int32_t index;
    if (graft_axis_in(e, axis, x->rank, &index))
        *size = graft_same_size(e, *size, x->dims[index]);
    return graft_op_reduce(e, 0, x, (graft_list){1, &axis}, GRAFT_ZERO);
}

const graft_fact *graft_onnx_scan(graft_eval *e) {
    /* The first version takes the sequences' lengths first, and has a batch axis before all others. */
    bool is_batched = graft_eval_version(e) < 9;
    graft_facts arguments = graft_inputs_from(e, is_batched);
    graft_list input_axes = graft_attr_ints(e, "scan_input_axes"),
               output_axes = graft_attr_ints(e, "scan_output_axes");
    graft_expr batch = GRAFT_UNKNOWN, count = GRAFT_UNKNOWN;
    int64_t scanned;
    if (!graft_as_number(e->pool, graft_attr_int(e, "num_scan_inputs", 0), &scanned) || scanned < 0 ||
        scanned > arguments.count)
        return &graft_unknown_fact;
    /* Unlike a Loop's, the states keep their shapes, so one turn stands for all. */
    uint32_t states = arguments.count - (uint32_t)scanned;
    for (uint32_t i = 0; i < arguments.count; i++) {
        const graft_fact **argument = &arguments.items[i];
        *argument = graft_shaped_like(e, *argument, (*argument)->type);
        if (is_batched)
            *argument = without_axis(e, *argument, GRAFT_ZERO, &batch);
        if (i >= states)
            *argument = without_axis(e, *argument, listed_axis(input_axes, i - states), &count);
    }
    graft_facts results = graft_run_region(e, graft_region_in(e, "body"), arguments);
    graft_note_turns(e, graft_region_in(e, "body"), is_batched ? graft_mul(e->pool, batch, count) : count);
    for (uint32_t index = 0; index < e->output_count; index++) {
        const graft_fact *output = index < states ? arguments.items[index]
                                                  : stacked(e, graft_fact_at(results, index),
                                                            listed_axis(output_axes, index - states), count);
        e->outputs[index] = is_batched ? stacked(e, output, GRAFT_ZERO, batch) : output;
    }
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}

const graft_fact *graft_onnx_sequence_map(graft_eval *e) {
    graft_facts arguments = graft_inputs_from(e, 0);
    for (uint32_t i = 0; i < arguments.count; i++) {
        const graft_fact *any = graft_contents_of(arguments.items[i]).any;
        if (arguments.items[i]->type == GRAFT_TYPE_SEQUENCE || !arguments.items[i]->type)
            arguments.items[i] = any ? any : &graft_unknown_fact;
    }
    graft_facts results = graft_run_region(e, graft_region_in(e, "body"), arguments);
    graft_note_turns(e, graft_region_in(e, "body"), graft_contents_of(graft_in(e, 0)).length);
    const graft_fact *shell = graft_new_tensor(e, GRAFT_TYPE_SEQUENCE, -1).fact;
    for (uint32_t index = 0; index < e->output_count; index++)
        e->outputs[index] =
            graft_across_turns(e, graft_container(e, shell,
                                                  (graft_contents){graft_contents_of(graft_in(e, 0)).length,
                                                                   graft_fact_at(results, index)}));
    return e->output_count ? e->outputs[0] : &graft_unknown_fact;
}
