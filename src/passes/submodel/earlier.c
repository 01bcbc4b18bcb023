#include "passes/submodel/earlier.h"

#include "analysis/calls.h"
#include "base/keys.h"
#include "graft/inline.h"
#include "graph/walk.h"
#include "passes/utils/plumbing.h"

#include <math.h>

/* `function` is 0 if the call stays. */
static graft_status read_ranges(const graft_graph *graph, uint32_t call, uint32_t function,
                                graft_arena *storage, graft_earlier_segment *segment, graft_error *err) {
    graft_attr slots, mins, maxes;
    GRAFT_TRY(graft_private_attr(graph, call, "range_inputs", storage, &slots, err));
    GRAFT_TRY(graft_private_attr(graph, call, "range_min", storage, &mins, err));
    GRAFT_TRY(graft_private_attr(graph, call, "range_max", storage, &maxes, err));
    uint32_t arguments = function ? graft_node_in_place(graph, function, GRAFT_AT_ARGUMENTS) : 0;
    uint32_t count =
        function ? graft_node_at(graph, arguments)->port_count : graft_node_at(graph, call)->input_count;
    for (size_t i = 0; i < slots.count; i++) {
        if (slots.kind != GRAFT_ATTR_INT || mins.kind != GRAFT_ATTR_FLOAT || maxes.kind != GRAFT_ATTR_FLOAT ||
            mins.count != slots.count || maxes.count != slots.count || (uint64_t)slots.as.ints[i] >= count ||
            !isfinite(mins.as.floats[i]) || !isfinite(maxes.as.floats[i]))
            return GRAFT_FAIL_AT(
                graph, call, GRAFT_ERR_INVALID,
                "its ranges are damaged, or do not fit its inputs; calibrate the model again");
        graft_ranged_input input = {call, (uint32_t)slots.as.ints[i], mins.as.floats[i], maxes.as.floats[i]};
        if (!function) {
            GRAFT_NEED(GRAFT_PUSH(storage, &segment->ranges, input));
            continue;
        }
        for (graft_reader reader = graft_first_reader(graph, graft_port_at(arguments, input.slot));
             reader.node.raw; reader = graft_next_reader(graph, reader))
            GRAFT_NEED(GRAFT_PUSH(storage, &segment->ranges,
                                  (graft_ranged_input){reader.node.raw, reader.slot, input.min, input.max}));
    }
    return GRAFT_OK;
}

static graft_status describe(const graft_graph *graph, uint32_t call, uint32_t function, graft_arena *storage,
                             graft_earlier_segment *segment, graft_error *err) {
    GRAFT_VEC(graft_node_id) nodes = {0};
    const char *backend;
    GRAFT_TRY(graft_backend_of_call(graph, call, storage, &backend, err));
    graft_string name = graft_node_label(graph, graft_node_id_of(call));
    /* The call comes first, and is the whole segment for as long as it is there. */
    GRAFT_NEED(graft_string_keep(storage, &name) && GRAFT_PUSH(storage, &nodes, graft_node_id_of(call)));
    if (function)
        GRAFT_EACH_NODE (node, graph, function)
            GRAFT_NEED(GRAFT_PUSH(storage, &nodes, graft_node_id_of(node)));
    segment->view = (graft_segment){name.data,   backend,     graft_main_region(),
                                    nodes.items, nodes.count, .call = graft_node_id_of(call)};
    return read_ranges(graph, call, function, storage, segment, err);
}

/* The function of a portable call that no other node runs, whose nodes therefore keep their ids when it is
 * expanded; otherwise 0. */
static uint32_t own_function(const graft_graph *graph, const graft_call_graph *calls, graft_call call) {
    bool is_plain = call.region && graft_count_with_key(&calls->by_callee, call.region) == 1 &&
                    !(graft_region_at(graph, call.region)->state & GRAFT_REGION_ENTRY) &&
                    (!graph->dialect.may_inline ||
                     graph->dialect.may_inline(graph->dialect_state, graph, graft_node_id_of(call.node),
                                               (graft_region_id){call.region}));
    return is_plain ? call.region : 0;
}

/* An engine node without a function is no call, and unlike a stub, it does more than hand values on. */
static graft_status add_bare_engines(const graft_graph *graph, graft_arena *storage,
                                     graft_earlier_segments *segments, graft_error *err) {
    const uint32_t telling = GRAFT_TRAIT_MARKED | GRAFT_TRAIT_CALL | GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_NO_OP;
    GRAFT_EACH_NODE (node, graph, GRAFT_MAIN) {
        graft_earlier_segment segment = {0};
        if ((graft_node_at(graph, node)->traits & telling) != GRAFT_TRAIT_MARKED)
            continue;
        GRAFT_TRY(describe(graph, node, 0, storage, &segment, err));
        GRAFT_NEED(GRAFT_PUSH(storage, segments, segment));
    }
    return GRAFT_OK;
}

graft_status graft_expand_earlier(graft_graph *graph, graft_arena *storage, graft_earlier_segments *segments,
                                  graft_error *err) {
    GRAFT_VEC(graft_node_id) plain = {0};
    graft_call_graph calls;
    GRAFT_TRY(graft_call_graph_of(graph, storage, &calls, err));
    for (uint32_t i = 0; i < calls.calls.count; i++) {
        graft_call call = calls.calls.items[i];
        const graft_node *node = graft_node_at(graph, call.node);
        if (node->region != GRAFT_MAIN || !(node->traits & GRAFT_TRAIT_MARKED) ||
            (i && calls.calls.items[i - 1].node == call.node))
            continue;
        graft_earlier_segment segment = {0};
        uint32_t function = own_function(graph, &calls, call);
        GRAFT_TRY(describe(graph, call.node, function, storage, &segment, err));
        GRAFT_NEED(GRAFT_PUSH(storage, segments, segment) &&
                   (!function || GRAFT_PUSH(storage, &plain, segment.view.call)));
    }
    if (graph->codec) /* A host's dialect need not describe its stubs. */
        GRAFT_TRY(add_bare_engines(graph, storage, segments, err));
    if (!plain.count)
        return GRAFT_OK;
    GRAFT_TRY(graft_inline(graph,
                           &(graft_inline_options){sizeof(graft_inline_options), .calls = plain.items,
                                                   .call_count = plain.count},
                           NULL, err));
    for (graft_earlier_segment *segment = segments->items; segment < segments->items + segments->count;
         segment++) {
        graft_segment *view = &segment->view;
        if (!graft_node_exists(graph, view->call)) {
            view->nodes++;
            view->node_count--;
        } else if (view->node_count > 1) { /* Inlining has declined. */
            *segment = (graft_earlier_segment){*view};
            GRAFT_TRY(describe(graph, view->call.raw, 0, storage, segment, err));
        }
    }
    return GRAFT_OK;
}

bool graft_name_ranges(const graft_graph *graph, const graft_earlier_segment *segment, graft_arena *storage,
                       graft_stage *stage) {
    GRAFT_VEC(graft_stage_range) ranges = {0};
    graft_tuples seen = {0};
    for (uint32_t i = 0; i < segment->ranges.count; i++) {
        graft_ranged_input input = segment->ranges.items[i];
        graft_node_id reader = {input.reader};
        graft_port port =
            graft_node_exists(graph, reader) ? graft_node_input(graph, reader, input.slot) : (graft_port){0};
        if (!port.node.raw || GRAFT_FIND_KEY(&seen, port))
            continue;
        graft_stage_range range = {graft_tensor_name(graph, port, storage), input.min, input.max};
        if (!range.name.data || !GRAFT_INTERN_KEY(storage, &seen, port) ||
            !GRAFT_PUSH(storage, &ranges, range))
            return false;
    }
    stage->ranges = ranges.items;
    stage->range_count = ranges.count;
    return true;
}
