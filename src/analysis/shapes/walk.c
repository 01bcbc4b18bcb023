/* Inferring one node, and one region. */
#include "graph/walk.h"
#include "analysis/constants.h"
#include "analysis/ops/ops.h"
#include "analysis/shapes/shapes.h"
#include "graph/dialect_flags.h"

bool graft_shapes_note_status(graft_shapes *shapes, graft_status status) {
    if (shapes->status == GRAFT_OK)
        shapes->status =
            status == GRAFT_OK && shapes->pool.out_of_memory ? graft_no_memory(shapes->error) : status;
    return shapes->status == GRAFT_OK;
}

static void *kept_copy(graft_shapes *shapes, const void *items, size_t count, size_t item_size) {
    void *copy = graft_arena_copy(&shapes->arena, items, count, item_size);
    shapes->pool.out_of_memory |= !copy;
    return copy;
}

static const graft_contents *keep_contents(graft_shapes *shapes, const graft_contents *contents) {
    graft_contents *kept = kept_copy(shapes, contents, 1, sizeof *kept);
    if (!kept)
        return NULL;
    size_t count = kept->items ? (size_t)graft_number_in(&shapes->pool, kept->length) : 0;
    const graft_fact **items = kept->items ? kept_copy(shapes, kept->items, count, sizeof *items) : NULL;
    for (size_t i = 0; items && i < count; i++)
        items[i] = graft_keep_fact(shapes, items[i]);
    kept->any = graft_keep_fact(shapes, kept->any);
    kept->items = items;
    return kept;
}

const graft_fact *graft_keep_fact(graft_shapes *shapes, const graft_fact *fact) {
    if (!fact || fact->is_kept)
        return fact;
    bool copies_elements = fact->form == GRAFT_EXPRS ||
                           (fact->form == GRAFT_BYTES && !graft_lies_in_file(shapes->graph, fact->bytes));
    size_t dims_size = (size_t)GRAFT_MAX(fact->rank, 0) * sizeof *fact->dims;
    size_t size = copies_elements
                      ? (size_t)graft_count_of(&shapes->pool, fact) *
                            (fact->form == GRAFT_EXPRS ? sizeof(graft_expr) : graft_width_of(fact->type))
                      : 0;
    graft_fact *kept = graft_arena_alloc(&shapes->arena, 1, sizeof *kept + dims_size + size);
    if (!kept) {
        shapes->pool.out_of_memory = true;
        return &graft_unknown_fact;
    }
    char *room = (char *)(kept + 1);
    *kept = *fact;
    kept->is_kept = true;
    kept->dims = dims_size ? memcpy(room, fact->dims, dims_size) : room;
    if (copies_elements)
        kept->bytes = size ? memcpy(room + dims_size, fact->bytes, size) : room;
    if (fact->form == GRAFT_CONTAINER && !(kept->contents = keep_contents(shapes, fact->contents)))
        return &graft_unknown_fact;
    return kept;
}

bool graft_begin_eval(graft_shapes *shapes, uint32_t id, graft_eval *e) {
    const graft_graph *graph = shapes->graph;
    const graft_node *node = graft_node_at(graph, id);
    graft_arena **scratch = &shapes->scratches[shapes->scope.depth];
    if (*scratch)
        graft_arena_release(*scratch);
    else if (GRAFT_ALLOC(&shapes->arena, *scratch, 1))
        graft_arena_init(*scratch, shapes->arena.allocator);
    uint32_t input_count = graft_own_input_count(graph, node);
    const graft_fact **facts =
        *scratch ? graft_arena_alloc(*scratch, (size_t)input_count + node->port_count, sizeof *facts) : NULL;
    shapes->pool.out_of_memory |= !facts;
    if (!graft_shapes_note_status(shapes, GRAFT_OK) || !facts)
        return false;
    *e = (graft_eval){&shapes->pool,
                      *scratch,
                      graph,
                      shapes,
                      NULL,
                      shapes->scope.calls,
                      id,
                      shapes->scope.call_site,
                      .input_count = input_count,
                      .output_count = node->port_count,
                      .inputs = facts,
                      .outputs = facts + input_count,
                      .max_elements = GRAFT_SMALL_TENSOR,
                      .surely_runs = shapes->scope.is_unconditional && !graft_runs_on_demand(graph)};
    const graft_edge *edges = graft_edges_of(graph, node);
    for (uint32_t slot = 0; slot < input_count; slot++)
        facts[slot] =
            edges[slot].from ? graft_fact_of(shapes, graft_edge_source(&edges[slot])) : &graft_absent_fact;
    for (uint32_t index = 0; index < node->port_count; index++)
        e->outputs[index] = NULL;
    return true;
}

/* Gives a fact the port's type, a symbol for each unknown size, and sizes that are not negative. */
static const graft_fact *completed(graft_eval *e, graft_port port, const graft_fact *fact) {
    graft_exprs *pool = e->pool;
    graft_type type = graft_port_record_of(e->graph, port)->type & ~(graft_type)GRAFT_TYPE_REF;
    fact = fact && graft_is_given(fact) ? fact : &graft_unknown_fact;
    type = type ? type : fact->type;
    int32_t axis = 0;
    while (axis < fact->rank && (fact->dims[axis] & 1 ? graft_number_in(pool, fact->dims[axis])
                                                      : graft_bounds_of(pool, fact->dims[axis]).low) >= 0)
        axis++;
    if (axis >= fact->rank && type == fact->type)
        return fact;
    graft_new_fact out = graft_new_tensor(e, type, fact->rank);
    for (axis = 0; axis < out.fact->rank; axis++) {
        graft_require_at_least(e, fact->dims[axis], 0);
        out.dims[axis] = graft_max(pool, fact->dims[axis], GRAFT_ZERO);
        if (!out.dims[axis])
            out.dims[axis] = graft_is_model_input(e->graph, e->node) ? graft_unnamed_size(e, port, axis)
                                                                     : graft_new_size(e, GRAFT_UNKNOWN);
    }
    return fact->form == GRAFT_CONTAINER ? graft_container(e, out.fact, *fact->contents) : out.fact;
}

/* Runs the node's rule again, on inputs that have lost their sizes. */
static bool conflicts_by_ranks(const graft_eval *e) {
    graft_eval again = *e;
    graft_facts inputs = graft_inputs_from(&again, 0);
    if (!e->rule || inputs.count != e->input_count ||
        graft_node_at(e->graph, e->node)->traits & (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY))
        return true;
    for (uint32_t slot = 0; slot < inputs.count; slot++)
        if (inputs.items[slot]->form == GRAFT_NO_ELEMENTS)
            inputs.items[slot] =
                graft_new_tensor(&again, inputs.items[slot]->type, inputs.items[slot]->rank).fact;
    again.inputs = inputs.items;
    again.conflict = NULL;
    e->rule->infer(&again);
    return again.conflict != NULL;
}

void graft_note_unfit(graft_eval *e, graft_unfitness unfitness) {
    graft_shapes *shapes = e->shapes;
    if (shapes->scope.is_one_turn)
        return;
    shapes->marks.items[e->node] |= GRAFT_SHAPE_UNFIT;
    shapes->unfitness = GRAFT_MAX(shapes->unfitness, unfitness);
}

void graft_note_misjudged(graft_eval *e) {
    graft_note_unfit(e, GRAFT_UNFIT_BY_SIZES);
    e->shapes->is_misjudged |= !e->shapes->scope.is_one_turn;
}

static void note_conflict(graft_eval *e) {
    graft_shapes *shapes = e->shapes;
    graft_shape_conflict conflict = {e->node, e->node};
    for (const graft_call_frame *call = e->calls; call; call = call->outer)
        conflict.marked = call->call;
    if (!shapes->scope.is_unconditional)
        graft_note_unfit(e, graft_names_nodes(e->graph) ? GRAFT_ALL_FIT
                            : conflicts_by_ranks(e)     ? GRAFT_UNFIT_BY_RANKS
                                                        : GRAFT_UNFIT_BY_SIZES);
    if (!shapes->scope.is_unconditional || shapes->marks.items[conflict.marked] & GRAFT_SHAPE_CONFLICT)
        return;
    graft_buffer shapes_text = {e->scratch};
    bool written = true;
    for (uint32_t slot = 0; written && slot < GRAFT_MIN(e->input_count, 4u); slot++)
        written =
            graft_buffer_append(&shapes_text, graft_str(slot ? ", " : "")) &&
            graft_buffer_append(&shapes_text, graft_str(graft_list_text(e, graft_dims_of(e->inputs[slot]))));
    conflict.text = graft_string_format(&shapes->arena, "%s; the shapes of its inputs are %.*s%s",
                                        e->conflict, GRAFT_FMT(graft_buffer_string(&shapes_text)),
                                        e->input_count > 4 ? " and more" : "")
                        .data;
    e->pool->out_of_memory |=
        !written || !conflict.text || !GRAFT_PUSH(&shapes->arena, &shapes->conflicts, conflict);
    shapes->marks.items[conflict.marked] |= GRAFT_SHAPE_CONFLICT;
}

/* A tensor that is fed in place of an inner one has its rank, and for a constant its shape. */
static const graft_fact *as_fed(graft_eval *e, const graft_fact *fact) {
    if (!fact || graft_is_model_input(e->graph, e->node))
        return fact;
    return graft_node_at(e->graph, e->node)->traits & GRAFT_TRAIT_CONSTANT
               ? graft_shaped_like(e, fact, fact->type)
               : graft_new_tensor(e, fact->type, fact->rank).fact;
}

/* Gives unknown sizes their symbols, and stores the outputs. True if any has changed. */
static bool store_outputs(graft_eval *e) {
    graft_shapes *shapes = e->shapes;
    uint8_t *mark = &shapes->marks.items[e->node];
    uint32_t first = graft_node_at(e->graph, e->node)->first_port;
    for (uint32_t index = 0; index < e->output_count && !e->conflict; index++) {
        graft_port port = graft_port_at(e->node, index);
        const graft_fact *set = *mark & GRAFT_SHAPE_STATED ? graft_fact_from_caller(e, port) : NULL;
        e->outputs[index] = completed(e, port,
                                      set                       ? set
                                      : *mark & GRAFT_SHAPE_FED ? as_fed(e, e->outputs[index])
                                                                : e->outputs[index]);
    }
    if (e->conflict)
        note_conflict(e);
    bool changed = false;
    for (uint32_t index = 0; index < e->output_count; index++) {
        const graft_fact *fact =
            e->conflict ? completed(e, graft_port_at(e->node, index), NULL) : e->outputs[index];
        if (!graft_facts_equal(e->pool, shapes->facts.items[first + index], fact)) {
            shapes->facts.items[first + index] = graft_keep_fact(shapes, fact);
            changed = true;
        }
        if (graft_is_model_input(e->graph, e->node))
            graft_place_symbols(shapes, graft_port_at(e->node, index), fact);
        if (shapes->scope.in_function)
            e->pool->out_of_memory |= !GRAFT_PUSH(&shapes->arena, &shapes->written, first + index);
    }
    *mark |= e->has_assumed ? GRAFT_SHAPE_ASSUMED : 0;
    shapes->specific_uses += e->symbol_count || e->has_read_call;
    return changed;
}

static const graft_fact *infer_constant(graft_eval *e) {
    graft_tensor tensor;
    bool is_known;
    graft_status status =
        graft_try_constant(e->graph, e->node, e->scratch, &tensor, &is_known, e->shapes->error);
    if (!graft_shapes_note_status(e->shapes, status))
        return NULL;
    return is_known ? graft_fact_of_tensor(e, &tensor, e->node)
                    : graft_stated_fact(e, graft_port_at(e->node, 0), false);
}

static const graft_fact *infer_stated(graft_eval *e, bool is_input) {
    for (uint32_t index = 0; index < e->output_count; index++)
        e->outputs[index] = graft_stated_fact(e, graft_port_at(e->node, index), is_input);
    return e->output_count ? e->outputs[0] : NULL;
}

static const graft_fact *stored_fact(const graft_shapes *shapes, uint32_t node, uint32_t index) {
    return shapes->facts.items[graft_node_at(shapes->graph, node)->first_port + index];
}

/* At the head of a loop, what held in earlier sweeps stays in, so that the sweeps end. */
static const graft_fact *infer_merge(graft_eval *e) {
    const graft_node *node = graft_node_at(e->graph, e->node);
    const graft_edge *edges = graft_edges_of(e->graph, node);
    const graft_fact *merged = NULL;
    for (uint32_t slot = 0; slot < e->input_count; slot++) {
        if (!edges[slot].from || !graft_is_back_edge(graft_node_at(e->graph, edges[slot].from), node))
            merged = graft_join(e, merged, e->inputs[slot]);
        else if (e->output_count && stored_fact(e->shapes, e->node, 0))
            merged = graft_join(e, graft_join(e, merged, stored_fact(e->shapes, e->node, 0)),
                                graft_across_turns(e, e->inputs[slot]));
    }
    graft_set_out(e, 1, graft_new_tensor(e, GRAFT_TYPE_UNKNOWN, 0).fact);
    return merged;
}

const graft_shape_rule *graft_shape_rule_of(graft_shapes *shapes, uint32_t id) {
    static const graft_shape_rule none;
    const graft_shape_format *format = graft_shape_format_of(shapes->graph);
    const graft_shape_rule **rule = &shapes->rules.items[graft_node_at(shapes->graph, id)->op];
    if (!*rule && !(format && (*rule = format->rule_of(shapes->graph, id))))
        *rule = &none;
    return (*rule)->infer ? *rule : NULL;
}

static const graft_fact *infer_by_dialect(graft_eval *e) {
    const graft_graph *graph = e->graph;
    graft_error *err = e->shapes->error;
    graft_string formula = {0};
    graft_status status = GRAFT_CALL_BACK(err, graph->dialect.shape_formula(graph->dialect_state, graph,
                                                                            graft_node_id_of(e->node),
                                                                            e->scratch, &formula, err));
    const graft_fact *first = status == GRAFT_OK && formula.size ? graft_op_formula(e, formula) : NULL;
    if (status == GRAFT_OK && formula.size && !first)
        status =
            graft_fail(err, GRAFT_ERR_INVALID, "its shape formula \"%.*s\" is malformed", GRAFT_FMT(formula));
    graft_shapes_note_status(e->shapes, graft_blame_node(graph, e->node, status, err));
    return first;
}

/* NULL if nothing knows the op. */
static const graft_fact *apply_rule(graft_eval *e, uint32_t traits) {
    const graft_graph *graph = e->graph;
    const graft_fact *first;
    if (traits & GRAFT_TRAIT_CONSTANT)
        return infer_constant(e);
    if (traits & GRAFT_TRAIT_INPUT)
        return infer_stated(e, true);
    if ((e->rule = graft_shape_rule_of(e->shapes, e->node)))
        return e->rule->infer(e);
    if (graph->dialect.shape_formula && (first = infer_by_dialect(e)))
        return first;
    if (traits & GRAFT_TRAIT_MERGE)
        return infer_merge(e);
    if (traits & GRAFT_TRAIT_SWITCH) {
        for (uint32_t index = 1; index < e->output_count; index++)
            e->outputs[index] = graft_in(e, 0);
        return graft_in(e, 0);
    }
    if (traits & (GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_ENTER | GRAFT_TRAIT_EXIT | GRAFT_TRAIT_NEXT_ITERATION |
                  GRAFT_TRAIT_LOOP_CONDITION))
        return graft_rule_identity(e);
    uint32_t function = traits & GRAFT_TRAIT_CALL
                            ? graft_find_function(graph, graft_node_op(graph, graft_node_id_of(e->node))).raw
                            : 0;
    return function ? graft_op_call(e, function, graft_inputs_from(e, 0)) : NULL;
}

bool graft_infer_node(graft_shapes *shapes, uint32_t id) {
    uint32_t traits = graft_node_at(shapes->graph, id)->traits;
    graft_eval e;
    if (!graft_shapes_note_status(shapes, graft_check_progress_at(&shapes->graph->cancel, "shapes inferred",
                                                                  ++shapes->steps, 0, shapes->error)) ||
        !graft_begin_eval(shapes, id, &e))
        return false;
    shapes->steps_left -= shapes->steps_left != 0;
    shapes->marks.items[id] &= (uint8_t) ~(GRAFT_SHAPE_CONFLICT | GRAFT_SHAPE_NO_RULE);
    const graft_fact *first = apply_rule(&e, traits);
    if (!first && e.output_count) {
        shapes->marks.items[id] |= GRAFT_SHAPE_NO_RULE;
        first = graft_may_trust_stated(&e) ? infer_stated(&e, false) : NULL;
    }
    graft_set_out(&e, 0, first);
    if (traits & (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY))
        graft_run_other_regions(&e);
    return store_outputs(&e);
}

static void infer_rim(graft_shapes *shapes, uint32_t region, graft_facts arguments) {
    const graft_graph *graph = shapes->graph;
    uint32_t captures = graft_node_in_place(graph, region, GRAFT_AT_CAPTURES);
    graft_eval e;
    if (!graft_begin_eval(shapes, graft_node_in_place(graph, region, GRAFT_AT_ARGUMENTS), &e))
        return;
    for (uint32_t index = 0; index < e.output_count; index++)
        e.outputs[index] = index < arguments.count && arguments.items[index]
                               ? arguments.items[index]
                               : graft_stated_fact(&e, graft_port_at(e.node, index), region == GRAFT_MAIN);
    /* An argument that a call leaves out stays absent for the nodes that read it. */
    store_outputs(&e);
    for (uint32_t index = 0; index < GRAFT_MIN(e.output_count, arguments.count); index++)
        if (arguments.items[index] && !graft_is_given(arguments.items[index]))
            shapes->facts.items[graft_node_at(graph, e.node)->first_port + index] = &graft_absent_fact;
    if (!captures || !graft_begin_eval(shapes, captures, &e))
        return;
    graft_node_id owner = graft_region_owner(graph, (graft_region_id){region});
    uint32_t first = graft_own_input_count(graph, graft_node_at(graph, owner.raw));
    for (uint32_t index = 0; index < e.output_count; index++)
        e.outputs[index] = graft_fact_of(shapes, graft_node_input(graph, owner, first + index));
    store_outputs(&e);
}

static bool has_loops(const graft_graph *graph, graft_u32_vec order) {
    for (uint32_t i = 0; i < order.count; i++)
        if (graft_node_at(graph, order.items[i])->traits & GRAFT_TRAIT_NEXT_ITERATION)
            return true;
    return false;
}

void graft_infer_region(graft_shapes *shapes, uint32_t region, graft_facts arguments) {
    graft_region_shapes *state = &shapes->regions.items[region];
    if (!state->order.count &&
        !graft_shapes_note_status(
            shapes, graft_quick_order(shapes->graph, region, &shapes->arena, &state->order, shapes->error)))
        return;
    infer_rim(shapes, region, arguments);
    if (has_loops(shapes->graph, state->order)) {
        graft_infer_loops(shapes, region, state->order);
        return;
    }
    for (uint32_t i = 0; i < state->order.count && shapes->status == GRAFT_OK; i++)
        if (!graft_is_rim(graft_node_at(shapes->graph, state->order.items[i])))
            graft_infer_node(shapes, state->order.items[i]);
}

const graft_shape_rule *graft_find_shape_rule(const graft_shape_rule *rules, size_t count, graft_string op) {
    for (size_t low = 0; low < count;) {
        size_t middle = low + (count - low) / 2;
        int order = graft_string_compare(graft_str(rules[middle].op), op);
        if (!order)
            return &rules[middle];
        if (order < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return NULL;
}
