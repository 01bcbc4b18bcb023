/* What ONNX asks of local functions: no recursion, and attributes handed on from call to call. */
#include "analysis/calls.h"
#include "formats/onnx/onnx.h"
#include "graph/walk.h"

static uint32_t next_callee(const void *subject, graft_walk_step *step) {
    const graft_call_graph *calls = subject;
    const graft_groups *groups = &calls->by_caller;
    for (uint32_t at; (at = groups->first[step->vertex] + step->cursor) < groups->first[step->vertex + 1];) {
        step->cursor++;
        if (calls->calls.items[groups->items[at]].region)
            return calls->calls.items[groups->items[at]].region;
    }
    return 0;
}

static uint32_t region_itself(const void *subject, uint32_t region) {
    (void)subject;
    return region;
}

static graft_status report_recursion(const graft_graph *graph, const graft_walk *walk, uint32_t closing,
                                     graft_error *err) {
    uint32_t at = 0;
    while (walk->path[at].vertex != closing)
        at++;
    graft_string name = graft_region_at(graph, closing)->name;
    graft_fail(err, GRAFT_ERR_INVALID, "function \"%.*s\" is recursive:", GRAFT_FMT(name));
    for (; at < walk->depth; at++) {
        const graft_region *region = graft_region_at(graph, walk->path[at].vertex);
        if (region->kind == GRAFT_REGION_FUNCTION)
            graft_error_append(err, " \"%.*s\" calls", GRAFT_FMT(region->name));
    }
    graft_error_append(err, " \"%.*s\"", GRAFT_FMT(name));
    return GRAFT_ERR_INVALID;
}

graft_status graft_onnx_check_calls(const graft_graph *graph, bool limit_depth, graft_arena *scratch,
                                    graft_error *err) {
    graft_call_graph calls;
    graft_walk walk;
    uint32_t *depths;
    GRAFT_TRY(graft_call_graph_of(graph, scratch, &calls, err));
    GRAFT_NEED(graft_walk_init(&walk, graph->regions.count, scratch, scratch) &&
               GRAFT_ZEROED(scratch, depths, graph->regions.count));
    GRAFT_EACH_REGION (region, graph) {
        uint32_t closing = graft_region_at(graph, region)->kind == GRAFT_REGION_FUNCTION
                               ? graft_walk_from(&walk, region, &calls, next_callee, region_itself)
                               : 0;
        if (closing)
            return report_recursion(graph, &walk, closing, err);
    }
    for (uint32_t i = 0; limit_depth && i < walk.count; i++) {
        graft_walk_step step = {walk.order[i]};
        const graft_region *region = graft_region_at(graph, step.vertex);
        uint32_t below = 0;
        for (uint32_t callee; (callee = next_callee(&calls, &step));)
            below = GRAFT_MAX(below, depths[callee]);
        if ((depths[step.vertex] = below + (region->kind == GRAFT_REGION_FUNCTION)) > ONNX_MAX_CALL_DEPTH)
            return graft_fail(err, GRAFT_ERR_LIMIT,
                              "calls from function \"%.*s\" would nest more than %d deep, which ONNX forbids",
                              GRAFT_FMT(region->name), ONNX_MAX_CALL_DEPTH);
    }
    return GRAFT_OK;
}

/* A reference that an edit made has no type of its own, and the call's op has none to give it. */
static bool state_type(const graft_graph *graph, const graft_node *user, graft_string name,
                       graft_arena *storage, graft_attr *reference) {
    graft_string declared = graft_onnx_declared_attr(graph->dialect_state, graft_op_of(graph, user), name);
    graft_field type = graft_last_field(declared, GRAFT_VARINT_TAG(ONNX_ATTR_TYPE));
    char header[2 * GRAFT_NUMBER_SIZE];
    char *end = graft_put_varint(graft_put_varint(header, GRAFT_VARINT_TAG(ONNX_ATTR_TYPE)), type.number);
    end = graft_put_varint(graft_put_varint(end, GRAFT_BYTES_TAG(ONNX_ATTR_REFERENCE)), reference->name.size);
    graft_buffer encoded = {storage};
    bool allocated = graft_buffer_append(&encoded, (graft_string){header, (size_t)(end - header)}) &&
                     graft_buffer_append(&encoded, reference->name);
    reference->encoded = graft_buffer_string(&encoded);
    return allocated;
}

static graft_status add_references(const graft_graph *graph, uint32_t region, graft_arena *storage,
                                   graft_symbols *seen, graft_onnx_attrs *forwarded, graft_error *err) {
    GRAFT_EACH_NODE (id, graph, region) {
        const graft_node *node = graft_node_at(graph, id);
        const graft_node_extra *extra = graft_extra_of(graph, node);
        for (uint32_t i = 0; i < extra->body_count; i++)
            GRAFT_TRY(add_references(graph, extra->bodies[i], storage, seen, forwarded, err));
        const graft_attr *attr = NULL;
        size_t count = 0;
        if (node->traits & ONNX_TRAIT_REFERS)
            GRAFT_TRY(graft_node_attrs(graph, graft_node_id_of(id), storage, &attr, &count, err));
        for (; count; attr++, count--) {
            if (attr->kind != GRAFT_ATTR_REFERENCE || graft_symbol_find(seen, attr->as.strings[0]))
                continue;
            graft_attr same = *attr;
            uint32_t symbol;
            same.name = attr->as.strings[0];
            GRAFT_NEED(same.encoded.size || state_type(graph, node, attr->name, storage, &same));
            GRAFT_NEED(graft_symbol_intern(storage, seen, same.name, &symbol) &&
                       GRAFT_PUSH(storage, forwarded, same));
        }
    }
    return GRAFT_OK;
}

graft_status graft_onnx_references(const graft_graph *graph, uint32_t function, graft_arena *storage,
                                   graft_onnx_attrs *forwarded, graft_error *err) {
    graft_symbols seen = {0};
    return add_references(graph, function, storage, &seen, forwarded, err);
}
