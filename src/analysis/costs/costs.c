#include "analysis/costs/costs.h"

#include "analysis/constants.h"
#include "analysis/shapes/open_sizes.h"
#include "graph/walk.h"

static double elements_of(graft_exprs *pool, const graft_fact *fact) {
    double count = graft_is_given(fact);
    for (int32_t axis = 0; axis < fact->rank; axis++)
        count *= graft_likely_size(pool, fact->dims[axis]);
    return GRAFT_MIN(count, (double)GRAFT_MAX_TENSOR_BYTES);
}

static uint64_t bytes_of(graft_exprs *pool, const graft_fact *fact) {
    enum { USUAL_BITS = 32 }; /* For strings, and types that are not known. */
    double count = 1;
    if (fact->type == GRAFT_TYPE_RESOURCE) /* Only the handle is passed on. */
        return 0;
    for (; fact && fact->form == GRAFT_CONTAINER; fact = fact->contents->any)
        count *= graft_likely_size(pool, fact->contents->length);
    if (!fact)
        return 0;
    size_t bits = graft_type_bits(fact->type);
    count *= elements_of(pool, fact) * (double)(bits ? bits : USUAL_BITS) / 8;
    return (uint64_t)GRAFT_MIN(count + 0.875, (double)GRAFT_MAX_TENSOR_BYTES);
}

/* Runs the node's shape function again, for what it notes of the work. */
static bool find_work(graft_shapes *shapes, graft_costs *costs, uint32_t id) {
    graft_work *work = &costs->work[id];
    graft_port open;
    const graft_graph *graph = shapes->graph;
    const graft_node *node = graft_node_at(graph, id);
    graft_eval e;
    if (!graft_begin_eval(shapes, id, &e))
        return false;
    e.surely_runs = false;
    e.only_probes = e.counts_work = true;
    if ((e.rule = graft_shape_rule_of(shapes, id)))
        e.rule->infer(&e);
    double written = 0, given = 0, largest = 0;
    bool is_known = node->port_count > 0;
    for (uint32_t index = 0; index < node->port_count; index++) {
        const graft_fact *fact = graft_fact_of(shapes, graft_port_at(id, index));
        if (index && !graft_port_record_of(graph, graft_port_at(id, index))->first_reader)
            continue;
        written += (double)graft_bytes_of(costs, graft_port_at(id, index));
        given += elements_of(e.pool, fact);
        is_known &= fact->form == GRAFT_BYTES; /* Such as a shape. */
    }
    if (is_known || (e.is_view && given == elements_of(e.pool, graft_in(&e, 0))))
        return true;
    costs->unsized_count += graft_find_open_tensor(shapes, graft_node_id_of(id), &open);
    work->traffic = written;
    for (uint32_t slot = 0; slot < e.input_count; slot++) {
        double read = (double)bytes_of(e.pool, e.inputs[slot]);
        work->traffic += e.reads_part ? GRAFT_MIN(read, written) : read;
        largest = GRAFT_MAX(largest, elements_of(e.pool, e.inputs[slot]));
    }
    work->operations = e.operations > 0 ? e.operations : e.reads_part ? given : GRAFT_MAX(given, largest);
    return true;
}

static graft_status cost_region(graft_shapes *shapes, const graft_call_graph *calls, uint32_t region,
                                graft_arena *scratch, graft_costs *costs, graft_error *err) {
    const uint32_t idle = GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_NO_OP |
                          GRAFT_TRAIT_INPUT | GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY |
                          GRAFT_FLOW_TRAITS;
    const graft_graph *graph = shapes->graph;
    graft_interface interface;
    graft_u32_vec order;
    GRAFT_TRY(graft_check_cancel(&graph->cancel, err));
    GRAFT_TRY(graft_interface_of(graph, region, scratch, &interface, err));
    GRAFT_TRY(graft_quick_order(graph, region, scratch, &order, err));
    for (uint32_t i = 0; i < order.count; i++) {
        uint32_t id = order.items[i];
        const graft_node *node = graft_node_at(graph, id);
        if (graft_is_rim(node))
            continue;
        bool reads_constants = node->input_count && !node->control_count;
        for (uint32_t slot = 0; slot < node->input_count; slot++) {
            graft_port input = graft_edge_source(&graft_edges_of(graph, node)[slot]);
            if (input.node.raw && costs->is_constant[input.node.raw])
                costs->work[id].weights += (double)graft_bytes_of(costs, input);
            else if (input.node.raw)
                reads_constants = false;
        }
        costs->is_constant[id] =
            graft_computes_constant(graph, calls, id, reads_constants, graft_marks_of(&interface, node));
        if (!costs->is_constant[id] && !(node->traits & idle))
            GRAFT_NEED(find_work(shapes, costs, id));
    }
    return GRAFT_OK;
}

/* Callees come first. A region that runs itself, directly or not, adds nothing to its callers. */
static bool add_callees(const graft_call_graph *calls, graft_arena *scratch, graft_costs *costs) {
    const graft_graph *graph = costs->graph;
    graft_u32_vec *ready = &costs->regions;
    uint32_t *waiting;
    if (!GRAFT_ZEROED(scratch, waiting, graph->regions.count))
        return false;
    for (uint32_t i = 0; i < calls->calls.count; i++)
        waiting[graft_node_at(graph, calls->calls.items[i].node)->region] +=
            calls->calls.items[i].region != 0;
    GRAFT_EACH_REGION (region, graph)
        if (!waiting[region])
            ready->items[ready->count++] = region;
    for (uint32_t i = 0; i < ready->count; i++) {
        uint32_t region = ready->items[i];
        graft_work sum = {0};
        GRAFT_EACH_NODE (id, graph, region) {
            sum.operations += costs->work[id].operations;
            sum.traffic += costs->work[id].traffic;
        }
        for (uint32_t at = calls->by_callee.first[region]; at < calls->by_callee.first[region + 1]; at++) {
            uint32_t id = calls->calls.items[calls->by_callee.items[at]].node;
            graft_work *work = &costs->work[id];
            if (!costs->is_constant[id]) { /* Calls within calls multiply, so the sums are capped. */
                work->operations = GRAFT_MIN(work->operations + costs->turns[region] * sum.operations, 1e30);
                work->traffic = GRAFT_MIN(work->traffic + costs->turns[region] * sum.traffic, 1e30);
            }
            if (!--waiting[graft_node_at(graph, id)->region])
                ready->items[ready->count++] = graft_node_at(graph, id)->region;
        }
    }
    return true;
}

static graft_status require_sizes(graft_shapes *shapes, const char *who, graft_arena *scratch,
                                  graft_error *err) {
    const graft_graph *graph = shapes->graph;
    graft_live_nodes needed = {0};
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN) {
        graft_port tensor;
        if (!graft_node_at(graph, id)->input_count ||
            !graft_find_open_tensor(shapes, graft_node_id_of(id), &tensor) ||
            !graft_is_left_to_caller(shapes, tensor))
            continue;
        if (!needed.marks)
            GRAFT_TRY(graft_mark_needed(graph, scratch, &needed, err));
        if (needed.marks[id] & GRAFT_LIVE)
            return graft_ask_for_sizes(shapes, who, scratch, err);
    }
    return GRAFT_OK;
}

static graft_status find_costs(graft_shapes *shapes, const graft_call_graph *calls, const char *who,
                               graft_arena *scratch, graft_costs *costs, graft_error *err) {
    const graft_graph *graph = shapes->graph;
    GRAFT_TRY(graft_shapes_update(shapes, err));
    GRAFT_TRY(require_sizes(shapes, who, scratch, err));
    shapes->error = err;
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        for (uint32_t index = 0; node->region && index < node->port_count; index++)
            costs->bytes[node->first_port + index] =
                bytes_of(&shapes->pool, graft_fact_of(shapes, graft_port_at(id, index)));
    }
    GRAFT_EACH_REGION (region, graph) {
        costs->turns[region] = GRAFT_MAX(shapes->regions.items[region].turns, 1);
        GRAFT_TRY(cost_region(shapes, calls, region, scratch, costs, err));
    }
    GRAFT_NEED(graft_shapes_note_status(shapes, GRAFT_OK) && add_callees(calls, scratch, costs));
    return GRAFT_OK;
}

graft_status graft_costs_of(graft_shapes *shapes, const graft_call_graph *calls, const char *who,
                            graft_arena *storage, graft_costs *costs, graft_error *err) {
    const graft_graph *graph = shapes->graph;
    *costs = (graft_costs){graph};
    GRAFT_NEED(GRAFT_RESERVE(storage, &costs->regions, graph->regions.count) &&
               GRAFT_ZEROED(storage, costs->turns, graph->regions.count) &&
               GRAFT_ZEROED(storage, costs->bytes, graph->ports.count) &&
               GRAFT_ZEROED(storage, costs->work, graph->nodes.count) &&
               GRAFT_ZEROED(storage, costs->is_constant, graph->nodes.count));
    graft_arena scratch;
    graft_arena_init(&scratch, storage->allocator);
    graft_status status = find_costs(shapes, calls, who, &scratch, costs, err);
    /* Memory may have run out in the shapes' own pool. Their next use must then start again. */
    shapes->is_complete &= !shapes->pool.out_of_memory && shapes->status == GRAFT_OK;
    graft_arena_release(&scratch);
    return status;
}
