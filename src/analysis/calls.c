#include "analysis/calls.h"

static graft_status add_named_callees(const graft_graph *graph, uint32_t node, graft_arena *storage,
                                      graft_arena *scratch, graft_calls *calls, graft_error *err) {
    uint32_t by_op = graft_find_function(graph, graft_node_op(graph, graft_node_id_of(node))).raw;
    GRAFT_NEED(!by_op || GRAFT_PUSH(storage, calls, (graft_call){node, by_op}));
    const graft_attr *attrs;
    size_t count;
    GRAFT_TRY(graft_node_attrs(graph, graft_node_id_of(node), scratch, &attrs, &count, err));
    for (const graft_attr *attr = attrs; count; attr++, count--)
        for (size_t i = 0; attr->kind == GRAFT_ATTR_FUNCTION && i < attr->count; i++)
            if (attr->as.strings[i].size)
                GRAFT_NEED(GRAFT_PUSH(
                    storage, calls, (graft_call){node, graft_find_function(graph, attr->as.strings[i]).raw}));
    return GRAFT_OK;
}

graft_status graft_calls_of(const graft_graph *graph, uint32_t node, graft_arena *storage, graft_calls *calls,
                            graft_error *err) {
    const graft_node_extra *extra = graft_extra_of(graph, graft_node_at(graph, node));
    for (uint32_t i = 0; i < extra->body_count; i++)
        GRAFT_NEED(GRAFT_PUSH(storage, calls, (graft_call){node, extra->bodies[i]}));
    if (!(graft_node_at(graph, node)->traits & GRAFT_TRAIT_CALL))
        return GRAFT_OK;
    graft_arena scratch;
    graft_arena_init(&scratch, storage->allocator);
    graft_status status = add_named_callees(graph, node, storage, &scratch, calls, err);
    graft_arena_release(&scratch);
    return status;
}

graft_status graft_call_graph_of(const graft_graph *graph, graft_arena *storage, graft_call_graph *call_graph,
                                 graft_error *err) {
    *call_graph = (graft_call_graph){0};
    uint32_t region_count = graph->regions.count, *effects, *callees, *callers;
    GRAFT_NEED(call_graph->effects = GRAFT_ZEROED(storage, effects, region_count));
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (node->traits & (GRAFT_EFFECT_TRAITS | GRAFT_TRAIT_RANDOM))
            effects[node->region] |= node->traits & (GRAFT_EFFECT_TRAITS | GRAFT_TRAIT_RANDOM);
        if (node->traits & (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY) && node->region)
            GRAFT_TRY(graft_calls_of(graph, id, storage, &call_graph->calls, err));
    }
    effects[0] = GRAFT_TRAIT_UNKNOWN;
    GRAFT_EACH_REGION (region, graph)
        if (graft_region_at(graph, region)->state & GRAFT_REGION_OPAQUE)
            effects[region] |= GRAFT_TRAIT_UNKNOWN;
    const graft_calls *calls = &call_graph->calls;
    GRAFT_NEED(GRAFT_ALLOC(storage, callees, calls->count) && GRAFT_ALLOC(storage, callers, calls->count));
    for (uint32_t i = 0; i < calls->count; i++) {
        callees[i] = calls->items[i].region;
        callers[i] = graft_node_at(graph, calls->items[i].node)->region;
    }
    GRAFT_NEED(graft_group_by(storage, callees, calls->count, region_count, &call_graph->by_callee) &&
               graft_group_by(storage, callers, calls->count, region_count, &call_graph->by_caller) &&
               graft_spread_to_callers(graph, call_graph, effects, storage));
    return GRAFT_OK;
}

bool graft_spread_to_callers(const graft_graph *graph, const graft_call_graph *call_graph, uint32_t *bits,
                             graft_arena *scratch) {
    graft_u32_vec changed = {0};
    for (uint32_t region = 0; region < graph->regions.count; region++)
        if (bits[region] && !GRAFT_PUSH(scratch, &changed, region))
            return false;
    while (changed.count) {
        uint32_t callee = changed.items[--changed.count];
        const graft_groups *calls = &call_graph->by_callee;
        for (uint32_t at = calls->first[callee]; at < calls->first[callee + 1]; at++) {
            uint32_t caller = graft_node_at(graph, call_graph->calls.items[calls->items[at]].node)->region;
            if (bits[callee] & ~bits[caller] && !GRAFT_PUSH(scratch, &changed, caller))
                return false;
            bits[caller] |= bits[callee];
        }
    }
    return true;
}

graft_calls graft_calls_by(const graft_call_graph *call_graph, uint32_t node) {
    const graft_calls *calls = &call_graph->calls;
    uint32_t at = 0, count = 0;
    for (uint32_t end = calls->count; at < end;) {
        uint32_t middle = at + (end - at) / 2;
        if (calls->items[middle].node < node)
            at = middle + 1;
        else
            end = middle;
    }
    while (at + count < calls->count && calls->items[at + count].node == node)
        count++;
    return (graft_calls){count ? calls->items + at : NULL, count};
}

uint32_t graft_bits_of_callees(const graft_call_graph *call_graph, uint32_t node, const uint32_t *bits) {
    const graft_calls calls = graft_calls_by(call_graph, node);
    uint32_t found = 0;
    for (uint32_t i = 0; i < calls.count; i++)
        found |= bits[calls.items[i].region];
    return found;
}

bool graft_has_annotated_node(const graft_graph *graph, uint32_t region) {
    GRAFT_EACH_NODE (node, graph, region)
        if (graft_is_annotated(graft_node_at(graph, node)))
            return true;
    return graft_is_annotated(graft_rim_of(graph, region, GRAFT_AT_ARGUMENTS));
}

bool *graft_find_segment_regions(const graft_graph *graph, const graft_call_graph *calls,
                                 graft_arena *storage) {
    bool *found;
    graft_u32_vec open = {0};
    if (!GRAFT_ZEROED(storage, found, graph->regions.count))
        return NULL;
    for (uint32_t i = 0; i < calls->calls.count; i++)
        if (graft_node_at(graph, calls->calls.items[i].node)->traits & GRAFT_TRAIT_MARKED &&
            !GRAFT_PUSH(storage, &open, calls->calls.items[i].region))
            return NULL;
    while (open.count) {
        uint32_t region = open.items[--open.count];
        for (uint32_t at = calls->by_caller.first[region];
             !found[region] && at < calls->by_caller.first[region + 1]; at++)
            if (!GRAFT_PUSH(storage, &open, calls->calls.items[calls->by_caller.items[at]].region))
                return NULL;
        found[region] = true;
    }
    return found;
}

graft_status graft_private_attr(const graft_graph *graph, uint32_t call, const char *name,
                                graft_arena *storage, graft_attr *attr, graft_error *err) {
    graft_string full = graft_string_format(storage, "%s%s", graft_private_prefix(graph), name);
    GRAFT_NEED(full.data);
    return graft_own_attr(graph, graft_node_at(graph, call), full, storage, attr, err);
}

graft_status graft_backend_of_call(const graft_graph *graph, uint32_t call, graft_arena *storage,
                                   const char **name, graft_error *err) {
    graft_attr marker;
    GRAFT_TRY(graft_private_attr(graph, call, "backend", storage, &marker, err));
    graft_string backend =
        marker.kind == GRAFT_ATTR_STRING && marker.count ? marker.as.strings[0] : GRAFT_S("default");
    GRAFT_NEED(graft_string_keep(storage, &backend));
    *name = backend.data;
    return GRAFT_OK;
}
