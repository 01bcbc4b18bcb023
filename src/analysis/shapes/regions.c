/* Running bodies and functions: calls, branches and loops. */
#include "analysis/calls.h"
#include "analysis/shapes/shapes.h"

/* The turns of a loop that are tried, after which its values are given up. */
enum { MAX_TRIALS = 8 };

graft_facts graft_new_facts(graft_eval *e, size_t count) {
    const graft_fact **items = graft_eval_alloc(e, count, sizeof *items);
    return (graft_facts){items, items ? (uint32_t)count : 0};
}

graft_facts graft_inputs_from(graft_eval *e, uint32_t slot) {
    graft_facts facts = graft_new_facts(e, slot < e->input_count ? e->input_count - slot : 0);
    for (uint32_t i = 0; i < facts.count; i++)
        facts.items[i] = e->inputs[slot + i];
    return facts;
}

const graft_fact *graft_set_outputs(graft_eval *e, graft_facts facts) {
    for (uint32_t index = 0; index < e->output_count; index++)
        e->outputs[index] = graft_fact_at(facts, index);
    return graft_fact_at(facts, 0);
}

uint32_t graft_region_in(graft_eval *e, const char *name) {
    const graft_node_extra *extra = graft_extra_of(e->graph, graft_node_at(e->graph, e->node));
    for (uint32_t i = 0; i < extra->body_count; i++)
        if (graft_string_is(graft_region_at(e->graph, extra->bodies[i])->name, name))
            return extra->bodies[i];
    graft_attr attr = graft_eval_attr(e, name);
    return attr.kind == GRAFT_ATTR_FUNCTION && attr.count == 1
               ? graft_find_function(e->graph, *attr.as.strings).raw
               : 0;
}

static graft_facts results_of(graft_eval *e, uint32_t region) {
    graft_node_id rim = graft_region_results(e->graph, (graft_region_id){region});
    graft_facts results = graft_new_facts(e, graft_node_input_count(e->graph, rim));
    for (uint32_t i = 0; i < results.count; i++)
        results.items[i] = graft_fact_of(e->shapes, graft_node_input(e->graph, rim, i));
    return results;
}

static graft_facts run_in_scope(graft_eval *e, uint32_t region, graft_facts arguments,
                                graft_shape_scope scope) {
    graft_shapes *shapes = e->shapes;
    const graft_shape_scope outer = shapes->scope;
    graft_region_shapes *state = &shapes->regions.items[region];
    scope.depth = outer.depth + 1;
    shapes->scope = scope;
    state->is_running = true;
    graft_infer_region(shapes, region, arguments);
    state->is_running = false;
    shapes->scope = outer;
    return results_of(e, region);
}

/* A port's sizes are all known, so one on which the calls differ gets a symbol that is the port's own. */
static const graft_fact *with_symbols(graft_eval *e, uint32_t port, const graft_fact *fact) {
    int32_t axis = 0;
    while (fact && axis < fact->rank && fact->dims[axis])
        axis++;
    if (!fact || axis >= fact->rank)
        return fact;
    graft_new_fact out = graft_copy_shape(e, fact);
    for (; axis < out.fact->rank; axis++) {
        graft_symbol_key key = {0, port, (uint32_t)axis, .call_site = UINT32_MAX, .bounds = {0, INT64_MAX}};
        out.dims[axis] = out.dims[axis] ? out.dims[axis] : graft_symbol(e->pool, key, GRAFT_FROM_DATA);
    }
    return fact->form == GRAFT_CONTAINER ? graft_container(e, out.fact, *fact->contents) : out.fact;
}

/* Adds the call that has just been run to what holds for all, and leaves that in the table. */
static void join_call(graft_eval *e, graft_region_shapes *state, uint32_t first_written,
                      graft_shape_scope scope) {
    graft_shapes *shapes = e->shapes;
    if (!scope.is_trial) {
        state->has_many_calls |= state->is_inferred && state->call_site != scope.call_site;
        state->call_site = scope.call_site;
        state->is_inferred = true;
    }
    for (; shapes->written.count > first_written; shapes->written.count--) {
        uint32_t port = shapes->written.items[shapes->written.count - 1];
        const graft_fact **fact = &shapes->facts.items[port], **joined = &shapes->joined.items[port];
        if (!scope.is_trial) {
            const graft_fact *both =
                with_symbols(e, port, graft_join(e, state->has_many_calls ? *joined : NULL, *fact));
            *joined = graft_facts_equal(e->pool, both, *joined) ? *joined : graft_keep_fact(shapes, both);
        }
        *fact = *joined ? *joined : *fact;
    }
}

static bool repeats_last_call(const graft_shapes *shapes, const graft_region_shapes *state,
                              graft_facts arguments) {
    if (!state->last_results.items || state->last_version != shapes->graph->version ||
        state->last_arguments.count != arguments.count)
        return false;
    for (uint32_t i = 0; i < arguments.count; i++)
        if (!graft_facts_equal(&shapes->pool, state->last_arguments.items[i], arguments.items[i]))
            return false;
    return true;
}

static graft_facts kept_facts(graft_shapes *shapes, graft_facts facts) {
    const graft_fact **items = graft_arena_alloc(&shapes->arena, facts.count, sizeof *items);
    shapes->pool.out_of_memory |= !items;
    for (uint32_t i = 0; items && i < facts.count; i++)
        items[i] = graft_keep_fact(shapes, facts.items[i]);
    return (graft_facts){items, items ? facts.count : 0};
}

static graft_facts run_function(graft_eval *e, uint32_t function, graft_facts arguments,
                                graft_shape_scope scope) {
    graft_shapes *shapes = e->shapes;
    graft_region_shapes *state = &shapes->regions.items[function];
    uint32_t first_written = shapes->written.count;
    scope.in_function = true;
    scope.call_site = graft_tuple_intern(&shapes->arena, &shapes->call_sites,
                                         (graft_tuple){scope.call_site, e->node, function});
    e->pool->out_of_memory |= !scope.call_site;
    if (repeats_last_call(shapes, state, arguments)) {
        state->has_many_calls |= state->call_site != scope.call_site;
        return state->last_results;
    }
    uint64_t specific_uses = shapes->specific_uses;
    uint32_t conflicts = shapes->conflicts.count;
    graft_facts results = run_in_scope(e, function, arguments, scope);
    join_call(e, state, first_written, scope);
    if (!scope.is_trial && shapes->specific_uses == specific_uses && shapes->conflicts.count == conflicts) {
        state->last_arguments = kept_facts(shapes, arguments);
        state->last_results = kept_facts(shapes, results);
        state->last_version = e->graph->version;
    }
    return results;
}

static graft_facts run_region(graft_eval *e, uint32_t region, graft_facts arguments, bool is_unconditional) {
    graft_shapes *shapes = e->shapes;
    graft_shape_scope scope = shapes->scope;
    graft_region_shapes *state = &shapes->regions.items[region];
    const graft_region *record = graft_region_at(e->graph, region);
    scope.is_unconditional &= is_unconditional;
    if (!region || record->state & GRAFT_REGION_OPAQUE || e->finds_branch)
        return (graft_facts){0};
    if (record->kind == GRAFT_REGION_BODY) {
        state->run_by = e->node;
        state->is_inferred = true;
        state->call_site = scope.call_site;
        return run_in_scope(e, region, arguments, scope);
    }
    if (state->is_running || !shapes->steps_left || scope.depth >= GRAFT_MAX_NESTING)
        return (graft_facts){0};
    if (!state->callers.count || state->callers.items[state->callers.count - 1] != e->node)
        e->pool->out_of_memory |= !GRAFT_PUSH(&shapes->arena, &state->callers, e->node);
    /* An argument that the call does not give is left out, whatever the function states of it. */
    graft_facts padded = graft_new_facts(e, graft_rim_of(e->graph, region, GRAFT_AT_ARGUMENTS)->port_count);
    for (uint32_t i = 0; i < padded.count; i++)
        padded.items[i] = i < arguments.count                   ? arguments.items[i]
                          : record->state & GRAFT_REGION_FROZEN ? &graft_unknown_fact
                                                                : &graft_absent_fact;
    scope.calls = &(graft_call_frame){scope.calls, e->node};
    graft_facts results = run_function(e, region, padded, scope);
    state->run_by = e->node;
    return results;
}

graft_facts graft_run_region(graft_eval *e, uint32_t region, graft_facts arguments) {
    return run_region(e, region, arguments, false);
}

const graft_fact *graft_op_call(graft_eval *e, uint32_t function, graft_facts arguments) {
    return graft_set_outputs(e, run_region(e, function, arguments, true));
}

const graft_fact *graft_op_branch(graft_eval *e, const uint32_t *branches, uint32_t count, graft_expr chosen,
                                  graft_facts arguments) {
    graft_facts joined = graft_new_facts(e, e->output_count);
    int64_t index;
    if (graft_as_number(e->pool, chosen, &index) && index >= 0 && index < count &&
        arguments.count + 1 == e->input_count)
        e->branch = branches[index];
    for (uint32_t branch = 0; branch < count; branch++) {
        graft_facts results = graft_run_region(e, branches[branch], arguments);
        for (uint32_t i = 0;
             i < joined.count && !graft_proves_unequal(e->pool, chosen, graft_number(e->pool, branch)); i++)
            joined.items[i] = graft_join(e, joined.items[i], graft_fact_at(results, i));
    }
    return graft_set_outputs(e, joined);
}

/* Widens the carried arguments by what a turn gives. True if any has changed. */
static bool widen(graft_eval *e, graft_loop *loop, graft_facts results) {
    bool changed = false;
    for (uint32_t i = 0; i < loop->carried_count && loop->first_argument + i < loop->arguments.count; i++) {
        const graft_fact **carried = &loop->arguments.items[loop->first_argument + i];
        const graft_fact *next = graft_fact_at(results, loop->first_result + i);
        const graft_fact *both = graft_join(
            e, *carried, graft_facts_equal(e->pool, *carried, next) ? next : graft_across_turns(e, next));
        changed |= !graft_facts_equal(e->pool, *carried, both);
        *carried = both;
    }
    return changed;
}

graft_facts graft_run_loop(graft_eval *e, graft_loop *loop) {
    graft_shapes *shapes = e->shapes;
    bool was_trial = shapes->scope.is_trial, changed = true;
    graft_facts results = {0};
    shapes->scope.is_trial = true;
    for (uint32_t trial = 0; changed && trial < MAX_TRIALS && shapes->steps_left; trial++)
        changed = widen(e, loop, results = graft_run_region(e, loop->body, loop->arguments));
    shapes->scope.is_trial = was_trial;
    if (changed)
        widen(e, loop, (graft_facts){0});
    return changed || !was_trial ? graft_run_region(e, loop->body, loop->arguments) : results;
}

void graft_note_turns(graft_eval *e, uint32_t region, graft_expr count) {
    double turns = graft_likely_size(e->pool, count);
    /* Exporters write the largest integer for a loop that only its condition ends. */
    e->shapes->regions.items[region].turns = turns < INT32_MAX ? (uint32_t)turns : 0;
}

graft_facts graft_run_turn(graft_eval *e, uint32_t body, uint32_t turn, graft_facts arguments) {
    graft_shapes *shapes = e->shapes;
    const graft_shape_scope outer = shapes->scope;
    shapes->marks.items[e->node] |= GRAFT_SHAPE_UNROLLED;
    shapes->scope.is_trial = shapes->scope.is_one_turn = true;
    shapes->scope.call_site = graft_tuple_intern(&shapes->arena, &shapes->call_sites,
                                                 (graft_tuple){outer.call_site, e->node, turn});
    e->pool->out_of_memory |= !shapes->scope.call_site;
    graft_facts results = graft_run_region(e, body, arguments);
    shapes->scope = outer;
    return results;
}

void graft_run_other_regions(graft_eval *e) {
    graft_shapes *shapes = e->shapes;
    graft_calls calls = {0};
    if (!graft_shapes_note_status(shapes,
                                  graft_calls_of(e->graph, e->node, e->scratch, &calls, shapes->error)))
        return;
    for (uint32_t i = 0; i < calls.count; i++) {
        uint32_t region = calls.items[i].region;
        graft_region_shapes *state = &shapes->regions.items[region];
        if (state->run_by != e->node && graft_region_at(e->graph, region)->kind == GRAFT_REGION_BODY)
            graft_run_region(e, region, (graft_facts){0});
        else if (state->run_by != e->node && !state->is_open)
            shapes->has_new_open_functions = state->is_open = true;
    }
    for (uint32_t i = 0; i < calls.count; i++)
        shapes->regions.items[calls.items[i].region].run_by = 0;
}

/* With what the file states of its arguments. */
static void run_alone(graft_shapes *shapes, uint32_t function) {
    graft_region_shapes *state = &shapes->regions.items[function];
    graft_eval e;
    state->is_open = state->has_run_alone = true;
    if (!(graft_region_at(shapes->graph, function)->state & GRAFT_REGION_OPAQUE) &&
        graft_begin_eval(shapes, graft_node_in_place(shapes->graph, function, GRAFT_AT_RESULTS), &e))
        run_function(&e, function, (graft_facts){0}, (graft_shape_scope){0});
    state->is_inferred = true;
}

void graft_run_other_functions(graft_shapes *shapes) {
    const graft_graph *graph = shapes->graph;
    graft_call_graph call_graph = {0};
    /* Those that nothing calls go first, since they may tell the rest their arguments. */
    for (bool roots_only = true;; roots_only = false) {
        shapes->has_new_open_functions = false;
        GRAFT_EACH_REGION (region, graph) {
            const graft_region_shapes *state = &shapes->regions.items[region];
            const graft_region *record = graft_region_at(graph, region);
            bool is_due = state->is_open || record->state & GRAFT_REGION_ENTRY;
            if (record->kind != GRAFT_REGION_FUNCTION || state->has_run_alone ||
                (!is_due && state->is_inferred))
                continue;
            if (!is_due && !call_graph.effects &&
                !graft_shapes_note_status(
                    shapes, graft_call_graph_of(graph, &shapes->arena, &call_graph, shapes->error)))
                return;
            if (is_due || !roots_only ||
                call_graph.by_callee.first[region] == call_graph.by_callee.first[region + 1])
                run_alone(shapes, region);
        }
        if (!roots_only && !shapes->has_new_open_functions)
            return;
    }
}
