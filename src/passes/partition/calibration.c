/* Calibration. The plan is recorded by applying it: a portable call runs anywhere, survives a save and any
 * other pass, and lists its taps in an attribute. */
#include "graft/calibration.h"
#include "base/arguments.h"

#include "analysis/branches.h"
#include "analysis/constants.h"
#include "analysis/interface.h"
#include "graph/dialect_flags.h"
#include "graph/walk.h"
#include "passes/partition/engine.h"
#include "passes/utils/plumbing.h"
#include "passes/utils/write_shapes.h"
#include "segment/plan.h"
#include "segment/support/engine_limits.h"

#include <math.h>

/* NULL when out of memory. */
static const char *private_name(const graft_graph *graph, const char *name, graft_arena *storage) {
    return graft_string_format(storage, "%s%s", graft_private_prefix(graph), name).data;
}

/* A type that is not known may well be a float. */
static bool has_range(graft_type type) {
    return !type || graft_kind_of_type(type & ~(graft_type)GRAFT_TYPE_REF) == GRAFT_FLOAT;
}

/* By node id: constants, variables, initializers that callers could override, and what is computed from those
 * alone. A back end finds their ranges without running the model. */
static graft_status find_weights(const graft_graph *graph, graft_arena *scratch, bool **is_weight,
                                 graft_error *err) {
    graft_call_graph calls;
    graft_interface interface;
    graft_u32_vec order;
    GRAFT_TRY(graft_call_graph_of(graph, scratch, &calls, err));
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, scratch, &interface, err));
    GRAFT_TRY(graft_quick_order(graph, GRAFT_MAIN, scratch, &order, err));
    GRAFT_NEED(GRAFT_ZEROED(scratch, *is_weight, graph->nodes.count));
    for (const uint32_t *id = order.items; id < order.items + order.count; id++) {
        const graft_node *node = graft_node_at(graph, *id);
        graft_port output = graft_port_at(*id, 0);
        bool reads_weights = node->input_count, reads_only_weights = true;
        for (uint32_t slot = 0; slot < node->input_count; slot++)
            reads_only_weights &= !graft_edges_of(graph, node)[slot].from ||
                                  (*is_weight)[graft_edges_of(graph, node)[slot].from];
        if (graft_is_rim(node) || !node->port_count || !reads_only_weights)
            continue;
        unsigned fed = graft_marks_of(&interface, node) & GRAFT_FED;
        (*is_weight)[*id] = (!fed && (node->traits & (GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_IMPLICIT) ||
                                      graft_origin_of(graph, &output, 0) == GRAFT_VARIABLE)) ||
                            graft_computes_constant(graph, &calls, *id, reads_weights, fed);
    }
    return GRAFT_OK;
}

static graft_status add_tap(graft_graph *graph, graft_shapes *shapes, const graft_segment *segment,
                            uint32_t slot, graft_arena *scratch, graft_string *name, graft_error *err) {
    graft_port source = graft_node_input(graph, segment->call, slot), tap = {0};
    graft_string suffix = graft_string_format(scratch, "tap_%u", slot);
    uint32_t counter = 0;
    GRAFT_NEED(suffix.data);
    graft_node_spec spec = {
        .name = graft_scoped_name(graph, GRAFT_MAIN, graft_str(segment->name), suffix, &counter, scratch),
        .device = graft_node_device(graph, segment->call),
        .inputs = &source,
        .input_count = 1};
    GRAFT_NEED(spec.name.data);
    GRAFT_TRY(graft_add_plumbing(graph, GRAFT_MAIN,
                                 (graft_node_request){GRAFT_ROLE_STUB, graft_str(segment->backend)}, spec,
                                 scratch, &tap.node.raw, err));
    GRAFT_NEED(graft_connect(graph, segment->call.raw, slot, tap));
    if (!graft_names_nodes(graph)) {
        GRAFT_NEED(graft_label_port(graph, tap, spec.name, graft_info_of(graph, source)->source));
        GRAFT_TRY(graft_region_add_result(graph, graft_main_region(), tap, err));
    }
    if (graft_describes_values(graph))
        GRAFT_TRY(graft_write_shapes_like(graph, shapes, tap.node.raw, &segment->inputs[slot], scratch, err));
    *name = graft_tensor_name(graph, tap, scratch);
    GRAFT_NEED(name->data);
    return GRAFT_OK;
}

static graft_type type_of(const graft_graph *graph, const graft_shapes *shapes, const graft_segment *segment,
                          uint32_t slot) {
    graft_type stated = graft_port_type(graph, graft_node_input(graph, segment->call, slot));
    return stated ? stated : graft_fact_of(shapes, segment->inputs[slot])->type;
}

static graft_status tap_segment(graft_graph *graph, graft_shapes *shapes, const graft_segment *segment,
                                const bool *is_weight, graft_arena *scratch, graft_error *err) {
    graft_string *names;
    const char *attr_name = private_name(graph, "taps", scratch);
    GRAFT_NEED(attr_name && GRAFT_ZEROED(scratch, names, segment->input_count));
    for (uint32_t slot = 0; slot < segment->input_count; slot++)
        if (!is_weight[segment->inputs[slot].node.raw] && has_range(type_of(graph, shapes, segment, slot)))
            GRAFT_TRY(add_tap(graph, shapes, segment, slot, scratch, &names[slot], err));
    graft_attr taps = graft_attr_list_of(attr_name, GRAFT_ATTR_STRING, names, segment->input_count);
    return graft_node_set_attr(graph, segment->call, &taps, err);
}

static graft_status apply_with_taps(graft_graph *graph, graft_plan *plan, graft_arena *scratch,
                                    size_t *untapped, graft_error *err) {
    graft_branches branches;
    const graft_segment *segment;
    if (graft_describes_values(graph))
        GRAFT_TRY(graft_shapes_update(plan->shapes, err));
    bool *is_weight;
    GRAFT_TRY(find_weights(graph, scratch, &is_weight, err));
    GRAFT_TRY(graft_plan_apply(plan, graph, err));
    GRAFT_TRY(graft_branches_of(graph, GRAFT_MAIN, scratch, &branches, err));
    for (size_t i = 0; (segment = graft_plan_segment(plan, i)); i++) {
        if (segment->region.raw == GRAFT_MAIN &&
            !graft_is_conditional(&branches, graft_node_at(graph, segment->call.raw)))
            GRAFT_TRY(tap_segment(graph, plan->shapes, segment, is_weight, scratch, err));
        else
            ++*untapped;
    }
    const graft_tap *taps;
    size_t count;
    GRAFT_TRY(graft_calibration_taps(graph, scratch, &taps, &count, err));
    if (!count)
        return graft_fail(
            err, GRAFT_ERR_NOT_FOUND, "there is nothing to calibrate: %s",
            *untapped ? "the segments are in loops, branches or functions, where nothing can be fetched; "
                        "`inline(all)` brings those of called functions out"
                      : "no new segment has a floating-point input other than weights");
    return graft_plan_segment_count(plan) ? graft_region_sort(graph, graft_main_region(), NULL, 0, err)
                                          : GRAFT_OK;
}

static graft_status plan_without_engines(graft_graph *graph, const graft_partition_options *given,
                                         graft_arena *scratch, graft_plan **plan, graft_error *err) {
    graft_partition_options options;
    graft_backend *backends;
    GRAFT_TRY(graft_read_options(&options, sizeof options, given, err));
    GRAFT_NEED(GRAFT_ALLOC(scratch, backends, options.backend_count));
    for (size_t i = 0; options.backends && i < options.backend_count; i++) {
        GRAFT_TRY(graft_read_options(&backends[i], sizeof *backends,
                                     (const char *)options.backends + i * options.backends->struct_size,
                                     err));
        backends[i].struct_size = sizeof *backends;
        backends[i].engine = NULL;
    }
    options.struct_size = sizeof options;
    options.backends = options.backends ? backends : NULL;
    return graft_prepare_and_plan(graph, &options, plan, err);
}

graft_status graft_calibrate(graft_graph *graph, const graft_partition_options *options, size_t *out_untapped,
                             graft_error *err) {
    GRAFT_REQUIRE(graph);
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_plan *plan = NULL;
    size_t untapped = 0;
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = plan_without_engines(graph, options, &scratch, &plan, err);
    if (status == GRAFT_OK)
        status = apply_with_taps(graph, plan, &scratch, &untapped, err);
    graft_plan_destroy(plan);
    graft_arena_release(&scratch);
    if (out_untapped)
        *out_untapped = untapped;
    return graft_graph_end(graph, transaction, status);
}

/* The calls that await ranges and their taps, both in topological order. */
typedef struct record {
    graft_u32_vec calls;
    GRAFT_VEC(graft_tap) taps;
} record;

static graft_status read_taps(const graft_graph *graph, graft_node_id call, const graft_attr *names,
                              graft_arena *storage, record *found, graft_error *err) {
    if (names->count != graft_node_input_count(graph, call) ||
        (names->count && names->kind != GRAFT_ATTR_STRING))
        return graft_fail(err, GRAFT_ERR_INVALID, "its inputs have changed since it was given taps");
    GRAFT_NEED(GRAFT_PUSH(storage, &found->calls, call.raw));
    for (uint32_t slot = 0; slot < names->count; slot++) {
        graft_port port = graft_node_input(graph, call, slot), named;
        graft_string name = names->as.strings[slot];
        if (!name.size)
            continue;
        if (graft_find_port(graph, graft_main_region(), name, &named, NULL) != GRAFT_OK ||
            !graft_port_equal(named, port) ||
            (graft_node_traits(graph, port.node) & (GRAFT_TRAIT_MARKED | GRAFT_TRAIT_CALL)) !=
                GRAFT_TRAIT_MARKED ||
            graft_node_input_count(graph, port.node) != 1)
            return graft_fail(err, GRAFT_ERR_INVALID, "input %u no longer is its tap \"%.*s\"", slot,
                              GRAFT_FMT(name));
        GRAFT_NEED(GRAFT_PUSH(storage, &found->taps, (graft_tap){name, call, slot}));
    }
    return GRAFT_OK;
}

static graft_status read_record(const graft_graph *graph, graft_arena *storage, record *found,
                                graft_error *err) {
    graft_u32_vec order;
    const char *attr_name = private_name(graph, "taps", storage);
    GRAFT_NEED(attr_name);
    GRAFT_TRY(graft_order_region(graph, GRAFT_MAIN, NULL, 0, storage, &order, err));
    for (uint32_t i = 0; i < order.count; i++) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        graft_attr names = {0};
        if (node->traits & GRAFT_TRAIT_MARKED && node->traits & GRAFT_TRAIT_CALL)
            GRAFT_TRY(graft_own_attr(graph, node, graft_str(attr_name), storage, &names, err));
        if (graft_attr_is_set(&names))
            GRAFT_TRY(graft_blame_node(
                graph, order.items[i],
                read_taps(graph, graft_node_id_of(order.items[i]), &names, storage, found, err), err));
    }
    return GRAFT_OK;
}

graft_status graft_calibration_taps(const graft_graph *graph, graft_arena *storage,
                                    const graft_tap **out_taps, size_t *out_count, graft_error *err) {
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_taps);
    GRAFT_REQUIRE(out_count);
    record found = {0};
    GRAFT_TRY(read_record(graph, storage, &found, err));
    *out_taps = found.taps.items;
    *out_count = found.taps.count;
    return GRAFT_OK;
}

/* By tap. */
typedef struct ranges {
    int64_t *inputs;
    float *mins, *maxes;
} ranges;

static graft_status ask_for_ranges(const graft_calibration_options *options, const record *found, ranges all,
                                   graft_error *err) {
    for (uint32_t i = 0; i < found->taps.count; i++) {
        const graft_tap *tap = &found->taps.items[i];
        graft_range range = {NAN, NAN};
        graft_status status = GRAFT_CALL_BACK(err, options->range(options->user, tap, &range, err));
        if (status == GRAFT_OK && !(isfinite(range.min) && isfinite(range.max) && range.min <= range.max))
            status = graft_fail(err, GRAFT_ERR_INVALID,
                                "its range is from %g to %g; both must be finite, and in that order",
                                (double)range.min, (double)range.max);
        if (status != GRAFT_OK) {
            graft_error_prepend(err, "tap \"%.*s\"", GRAFT_FMT(tap->name));
            return status;
        }
        all.inputs[i] = tap->input;
        all.mins[i] = range.min;
        all.maxes[i] = range.max;
    }
    return GRAFT_OK;
}

/* A tap that has since been declared as an input or an output stays. */
static graft_status remove_taps(graft_graph *graph, const record *found, graft_arena *scratch,
                                graft_error *err) {
    graft_interface interface;
    graft_node_id results = graft_region_results(graph, graft_main_region());
    GRAFT_VEC(graft_port) outputs = {0};
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, scratch, &interface, err));
    for (const graft_tap *tap = found->taps.items; tap < found->taps.items + found->taps.count; tap++) {
        graft_port port = graft_node_input(graph, tap->call, tap->input),
                   source = graft_node_input(graph, port.node, 0);
        const graft_node *node = graft_node_at(graph, port.node.raw);
        if (graft_marks_of(&interface, node) || node->first_waiter || node->control_count)
            continue;
        GRAFT_EACH_READER (edge, graph, port) {
            graft_port replacement = graph->edges.items[edge].to == results.raw ? (graft_port){0} : source;
            GRAFT_NEED(graft_write_edge(graph, edge, replacement.node.raw, replacement.index));
        }
        GRAFT_NEED(graft_erase_node(graph, port.node.raw));
    }
    for (size_t slot = 0; slot < graft_node_input_count(graph, results); slot++) {
        graft_port output = graft_node_input(graph, results, slot);
        GRAFT_NEED(!output.node.raw || GRAFT_PUSH(scratch, &outputs, output));
    }
    return graft_node_set_inputs(graph, results, outputs.items, outputs.count, err);
}

static graft_status finish(graft_graph *graph, const graft_calibration_options *options, graft_shapes *shapes,
                           graft_arena *scratch, graft_error *err) {
    record found = {0};
    ranges all;
    graft_engine engine;
    bool dropped_calls = false;
    graft_engine_facts facts = {shapes, .dropped_calls = &dropped_calls};
    GRAFT_TRY(graft_read_options(&engine, sizeof engine, options->engine, err));
    GRAFT_REQUIRE_ITEMS(engine.port_types, engine.port_type_count);
    GRAFT_TRY(read_record(graph, scratch, &found, err));
    if (!found.taps.count)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "the model has no taps; run `calibrate` on it first");
    const char *taps = private_name(graph, "taps", scratch),
               *inputs = private_name(graph, "range_inputs", scratch),
               *mins = private_name(graph, "range_min", scratch),
               *maxes = private_name(graph, "range_max", scratch);
    GRAFT_NEED(taps && inputs && mins && maxes && GRAFT_ALLOC(scratch, all.inputs, found.taps.count) &&
               GRAFT_ALLOC(scratch, all.mins, found.taps.count) &&
               GRAFT_ALLOC(scratch, all.maxes, found.taps.count));
    GRAFT_TRY(ask_for_ranges(options, &found, all, err));
    GRAFT_TRY(remove_taps(graph, &found, scratch, err));
    if (options->engine)
        GRAFT_TRY(graft_infer_for_engine(shapes, options->engine, err));
    for (uint32_t i = 0, first = 0, end = 0; i < found.calls.count; i++, first = end) {
        graft_node_id call = {found.calls.items[i]};
        while (end < found.taps.count && found.taps.items[end].call.raw == call.raw)
            end++;
        const graft_attr attrs[] = {
            graft_attr_list_of(inputs, GRAFT_ATTR_INT, all.inputs + first, end - first),
            graft_attr_list_of(mins, GRAFT_ATTR_FLOAT, all.mins + first, end - first),
            graft_attr_list_of(maxes, GRAFT_ATTR_FLOAT, all.maxes + first, end - first)};
        GRAFT_TRY(graft_node_remove_attr(graph, call, graft_str(taps), err));
        for (size_t j = 0; j < GRAFT_COUNT(attrs); j++)
            GRAFT_TRY(graft_node_set_attr(graph, call, &attrs[j], err));
        /* The segments were planned for portable calls, so one that the engine cannot be stays a call. */
        if (options->engine && !graft_engine_objection(&engine, graph, call))
            GRAFT_TRY(graft_make_engine(graph, call, options->engine, facts, NULL, 0, err));
    }
    return dropped_calls ? graft_erase_compiled_callees(graph, err) : GRAFT_OK;
}

graft_status graft_finish_calibration(graft_graph *graph, const graft_calibration_options *options,
                                      graft_error *err) {
    GRAFT_REQUIRE(graph);
    graft_calibration_options own;
    GRAFT_TRY(graft_read_options(&own, sizeof own, options, err));
    if (!own.range)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "finishing a calibration needs a callback for the ranges");
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_shapes shapes;
    graft_shapes_init(&shapes, graph, false);
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = finish(graph, &own, &shapes, &scratch, err);
    graft_shapes_release(&shapes);
    graft_arena_release(&scratch);
    return graft_graph_end(graph, transaction, status);
}
