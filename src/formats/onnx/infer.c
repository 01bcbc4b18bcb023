/* Element types, by the rules of the op table. A function is followed for each call, since calls may differ;
 * its ports keep a type only if all calls agree. */
#include "formats/onnx/onnx.h"
#include "graph/edit.h"
#include "graph/walk.h"

/* Nested calls can multiply without bound, so following them is given up after this much. */
enum { STEPS_FOR_EACH_NODE = 32, SPARE_STEPS = 1 << 20, MAX_DEPTH = 4 * GRAFT_MAX_NESTING };

/* The calls that are being followed, innermost first. */
typedef struct frame {
    const struct frame *outer;
    uint32_t call;
} frame;

typedef struct inference {
    const graft_onnx *onnx;
    const graft_graph *graph;
    graft_error *err;
    /* The rest is set only when a whole graph is typed. */
    graft_graph *target;
    graft_arena *scratch;
    graft_onnx_type *current; /* By port, for the calls in `calls`. */
    graft_u32_vec *orders;    /* By region; empty until it is first typed. */
    bool *typed;              /* By region. */
    const frame *calls;
    uint64_t steps_left;
    unsigned depth;
    bool gave_up;
} inference;

static graft_onnx_type type_of(const inference *in, graft_port port) {
    if (!port.node.raw)
        return 0;
    return in->current ? in->current[graft_port_number(in->graph, port)]
                       : graft_onnx_port_type(in->graph, port);
}

static graft_port input_of(const inference *in, const graft_node *node, uint64_t slot) {
    return slot < node->input_count ? graft_edge_source(&graft_edges_of(in->graph, node)[slot])
                                    : (graft_port){0};
}

static graft_onnx_type changed(graft_onnx_type type, uint64_t change) {
    switch (change) {
    case ONNX_TO_SEQUENCE: return type | ONNX_SEQUENCE;
    case ONNX_TO_OPTIONAL: return type | ONNX_OPTIONAL;
    case ONNX_TO_ELEMENT: return type & ~(uint32_t)(type & ONNX_SEQUENCE ? ONNX_SEQUENCE : ONNX_MAP);
    case ONNX_TO_PRESENT: return type & ~(uint32_t)ONNX_OPTIONAL;
    case ONNX_TO_OTHER_LABEL:
        return !type ? 0 : type == GRAFT_TYPE_STRING ? GRAFT_TYPE_INT64 : GRAFT_TYPE_STRING;
    default: return type;
    }
}

/* The node's attribute with references followed, or its default. Still a reference if the call is unknown. */
static graft_status bound_attr(const inference *in, uint32_t node, graft_string name, const frame *calls,
                               graft_arena *storage, graft_attr *attr) {
    const graft_node *record = graft_node_at(in->graph, node);
    GRAFT_TRY(graft_own_attr(in->graph, record, name, storage, attr, in->err));
    if (attr->kind == GRAFT_ATTR_REFERENCE && calls)
        GRAFT_TRY(bound_attr(in, calls->call, attr->as.strings[0], calls->outer, storage, attr));
    return graft_attr_is_set(attr) ? GRAFT_OK
                                   : in->graph->dialect.default_attr(in->graph->dialect_state, in->graph,
                                                                     graft_op_of(in->graph, record), name,
                                                                     storage, attr, in->err);
}

/* Whether the attribute decides the type, by naming one or, with `items`, by the kind of its own items. */
static bool type_in_attr(const graft_attr *attr, bool items, graft_onnx_type *type) {
    graft_string sparse = graft_last_bytes(attr->encoded, ONNX_ATTR_SPARSE);
    if (attr->kind == GRAFT_ATTR_OPAQUE)
        *type = sparse.data ? graft_onnx_type_from_code(graft_last_number(
                                  graft_last_bytes(sparse, ONNX_SPARSE_VALUES), ONNX_TENSOR_TYPE))
                            : graft_onnx_read_type(graft_last_bytes(attr->encoded, ONNX_ATTR_TYPE_PROTO));
    else if (!attr->count)
        return false;
    else if (attr->kind == GRAFT_ATTR_TENSOR)
        *type = attr->as.tensors->type;
    else if (attr->kind == GRAFT_ATTR_TYPE)
        *type = *attr->as.types & ONNX_ELEMENT_MASK;
    else if (items)
        *type = attr->kind == GRAFT_ATTR_INT      ? GRAFT_TYPE_INT64
                : attr->kind == GRAFT_ATTR_FLOAT  ? GRAFT_TYPE_FLOAT32
                : attr->kind == GRAFT_ATTR_STRING ? GRAFT_TYPE_STRING
                                                  : GRAFT_TYPE_UNKNOWN;
    else if (attr->kind == GRAFT_ATTR_INT)
        return (*type = graft_onnx_type_from_code((uint64_t)*attr->as.ints)) || *attr->as.ints;
    return true;
}

static graft_status try_attr(const inference *in, uint32_t node, const graft_field *step,
                             graft_onnx_type *type, bool *applies) {
    graft_arena scratch;
    graft_attr attr;
    graft_arena_init(&scratch, in->graph->arena.allocator);
    graft_status status = bound_attr(in, node, step->bytes, in->calls, &scratch, &attr);
    *applies = status == GRAFT_OK && type_in_attr(&attr, step->tag >> 3 == ONNX_RULE_ITEMS, type);
    graft_arena_release(&scratch);
    return status;
}

GRAFT_INLINE graft_status apply_rule(const inference *in, uint32_t id, graft_string rule,
                                     graft_onnx_type *type) {
    graft_cursor cursor = graft_cursor_over(rule);
    uint64_t change = 0;
    bool applies = false;
    *type = 0;
    for (graft_field step; !applies && graft_next_field_inline(&cursor, &step);) {
        uint32_t kind = step.tag >> 3;
        if (kind == ONNX_RULE_INPUT || kind == ONNX_RULE_INPUT_IF_KNOWN) {
            graft_port input = input_of(in, graft_node_at(in->graph, id), step.number);
            *type = type_of(in, input);
            applies = kind == ONNX_RULE_INPUT ? input.node.raw : *type;
        } else if (kind == ONNX_RULE_FIXED) {
            *type = graft_onnx_type_from_code(step.number & ONNX_ELEMENT_MASK) |
                    ((uint32_t)step.number & ~(uint32_t)ONNX_ELEMENT_MASK);
            applies = true;
        } else if (kind == ONNX_RULE_CHANGE) {
            change = step.number;
        } else if (kind != ONNX_RULE_OPTIONAL) {
            GRAFT_TRY(try_attr(in, id, &step, type, &applies));
        }
    }
    *type = changed(*type, change);
    return GRAFT_OK;
}

static graft_onnx_type result_of(const inference *in, uint32_t region, uint32_t index) {
    return type_of(in, input_of(in, graft_rim_of(in->graph, region, GRAFT_AT_RESULTS), index));
}

static graft_onnx_type result_of_bodies(const inference *in, const graft_node *node, uint64_t flow,
                                        uint32_t index) {
    const graft_node_extra *extra = graft_extra_of(in->graph, node);
    graft_onnx_type type = 0;
    for (uint32_t i = 0; !type && i < extra->body_count; i++)
        type = result_of(in, extra->bodies[i], index + (flow == ONNX_FLOW_LOOP));
    return flow == ONNX_FLOW_MAP ? type | ONNX_SEQUENCE : type;
}

/* `callee` is 0 unless the node is a call whose function has been typed for it. */
GRAFT_INLINE graft_status output_type(const inference *in, uint32_t id, const graft_onnx_op *op,
                                      uint32_t callee, uint32_t index, graft_onnx_type *type) {
    const graft_node *node = graft_node_at(in->graph, id);
    uint64_t flow = node->traits & GRAFT_TRAIT_HAS_BODY ? graft_last_number(op->schema, ONNX_SCHEMA_FLOW) : 0;
    if (!flow && !callee) {
        graft_string schema =
            op->may_differ ? graft_onnx_signature_of(in->graph, node, op->schema, in->current) : op->schema;
        return apply_rule(in, id, index || op->may_differ ? graft_onnx_output_rule(schema, index) : op->rule,
                          type);
    }
    *type = callee ? result_of(in, callee, index) : result_of_bodies(in, node, flow, index);
    return GRAFT_OK;
}

graft_status graft_onnx_output_types(const graft_onnx *onnx, uint32_t node, graft_type *types, uint32_t count,
                                     graft_error *err) {
    inference in = {onnx, onnx->graph, err};
    graft_onnx_op op = graft_onnx_op_of(onnx, graft_node_at(in.graph, node)->op);
    /* A function's types hold for the calls that it had, so a new call must bring the same. */
    uint32_t callee = graft_onnx_callee(onnx, &op, graft_node_op(in.graph, graft_node_id_of(node)));
    const graft_node *call = graft_node_at(in.graph, node);
    for (uint32_t i = 0; callee && i < graft_rim_of(in.graph, callee, GRAFT_AT_ARGUMENTS)->port_count; i++)
        if (type_of(&in, input_of(&in, call, i)) !=
            type_of(&in, graft_port_at(graft_node_in_place(in.graph, callee, GRAFT_AT_ARGUMENTS), i)))
            callee = 0;
    for (uint32_t index = 0; index < count; index++) {
        GRAFT_TRY(output_type(&in, node, &op, callee, index, &types[index]));
        types[index] = graft_onnx_neutral_type(types[index]);
    }
    return GRAFT_OK;
}

graft_status graft_onnx_output_type(const graft_onnx *onnx, graft_port port, graft_type *type,
                                    graft_error *err) {
    inference in = {onnx, onnx->graph, err};
    graft_onnx_op op = graft_onnx_op_of(onnx, graft_node_at(in.graph, port.node.raw)->op);
    GRAFT_TRY(output_type(&in, port.node.raw, &op, 0, port.index, type));
    *type = graft_onnx_neutral_type(*type);
    return GRAFT_OK;
}

static graft_onnx_type stated_type(const graft_graph *graph, uint32_t port) {
    graft_string source = graph->infos.items[graph->ports.items[port].info].source;
    return source.size ? graft_onnx_read_type(graft_last_bytes(source, ONNX_VALUE_TYPE)) : 0;
}

/* What the file states comes first. */
GRAFT_INLINE void settle(inference *in, const graft_node *node, uint32_t index, graft_onnx_type found) {
    uint32_t port = node->first_port + index;
    graft_onnx_type stated = stated_type(in->graph, port), before = in->current[port];
    graft_onnx_type type = stated & ONNX_ELEMENT_MASK || (stated && !found) ? stated : found;
    graft_type *kept = &in->target->ports.items[port].type;
    in->current[port] = type;
    if (!in->typed[node->region])
        *kept = graft_onnx_neutral_type(type);
    else if (type != before)
        *kept = GRAFT_TYPE_UNKNOWN;
}

static graft_onnx_type argument_type(const inference *in, const graft_node *caller, uint64_t flow,
                                     uint32_t index) {
    enum { ITERATION, CONDITION };
    if (flow == ONNX_FLOW_LOOP && index <= CONDITION)
        return index == ITERATION ? GRAFT_TYPE_INT64 : GRAFT_TYPE_BOOL;
    uint32_t slot = index + (flow == ONNX_FLOW_BATCHED_SCAN);
    if (slot >= caller->input_count - graft_extra_of(in->graph, caller)->capture_count)
        return 0;
    graft_onnx_type type = type_of(in, input_of(in, caller, slot));
    return flow == ONNX_FLOW_MAP ? type & ~(uint32_t)ONNX_SEQUENCE : type;
}

static graft_status type_region(inference *in, uint32_t region, const graft_node *caller, uint64_t flow);

/* Types the regions that a node runs. *callee stays 0 unless a function was followed. */
static graft_status type_callees(inference *in, uint32_t id, const graft_onnx_op *op, uint32_t *callee) {
    const graft_node *node = graft_node_at(in->graph, id);
    const graft_node_extra *extra = graft_extra_of(in->graph, node);
    uint64_t flow = graft_last_number(op->schema, ONNX_SCHEMA_FLOW);
    for (uint32_t i = 0; i < extra->body_count; i++)
        GRAFT_TRY(type_region(in, extra->bodies[i], flow ? node : NULL, flow));
    uint32_t function = graft_onnx_callee(in->onnx, op, graft_op_of(in->graph, node));
    if (!function || (in->gave_up |= !in->steps_left || in->depth > MAX_DEPTH))
        return GRAFT_OK;
    frame call = {in->calls, id};
    in->calls = &call;
    graft_status status = type_region(in, *callee = function, node, 0);
    in->calls = call.outer;
    return status;
}

GRAFT_INLINE graft_status type_node(inference *in, uint32_t id) {
    const graft_node *node = graft_node_at(in->graph, id);
    const graft_onnx_op *op = &in->onnx->ops.items[node->op];
    uint32_t callee = 0;
    in->steps_left -= in->steps_left != 0;
    if (node->traits & (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY))
        GRAFT_TRY(type_callees(in, id, op, &callee));
    for (uint32_t index = 0; index < node->port_count; index++) {
        graft_onnx_type type;
        if (node->traits & GRAFT_TRAIT_IMPLICIT) {
            graft_field record = graft_first_field(graft_source_of(node));
            type =
                graft_onnx_type_from_code(graft_last_number(graft_onnx_values_of(&record), ONNX_TENSOR_TYPE));
        } else {
            GRAFT_TRY(
                graft_blame_node(in->graph, id, output_type(in, id, op, callee, index, &type), in->err));
        }
        settle(in, node, index, type);
    }
    return GRAFT_OK;
}

/* The loader numbers nodes in topological order before it knows what their bodies capture. */
static graft_status find_order(inference *in, uint32_t region) {
    graft_error *err = in->err;
    const graft_u32_vec *stored = &graft_region_at(in->graph, region)->order;
    graft_u32_vec *order = &in->orders[region];
    uint32_t first = UINT32_MAX, count = stored->count - GRAFT_AT_FIRST;
    for (uint32_t i = 0; i < count; i++)
        first = GRAFT_MIN(first, stored->items[GRAFT_AT_FIRST + i]);
    if (in->graph->extras.count > 1) {
        graft_status status = graft_order_region(in->graph, region, NULL, 0, in->scratch, order, err);
        if (status != GRAFT_ERR_CYCLE)
            return status;
    }
    GRAFT_NEED(GRAFT_ALLOC(in->scratch, order->items, count));
    for (order->count = 0; order->count < count; order->count++)
        order->items[order->count] = first + order->count;
    return GRAFT_OK;
}

/* `caller` gives the arguments their types, if it is not NULL. */
static graft_status type_region(inference *in, uint32_t region, const graft_node *caller, uint64_t flow) {
    const graft_node *arguments = graft_rim_of(in->graph, region, GRAFT_AT_ARGUMENTS);
    const graft_node *captures = graft_rim_of(in->graph, region, GRAFT_AT_CAPTURES);
    for (uint32_t index = 0; index < arguments->port_count; index++)
        settle(in, arguments, index, caller ? argument_type(in, caller, flow, index) : 0);
    for (uint32_t index = 0; index < captures->port_count; index++) {
        graft_port port = graft_port_at(graft_node_in_place(in->graph, region, GRAFT_AT_CAPTURES), index);
        settle(in, captures, index, type_of(in, graft_follow_captures(in->graph, port)));
    }
    if (!in->typed[region])
        GRAFT_TRY(find_order(in, region));
    const graft_u32_vec order = in->orders[region];
    in->depth++;
    for (uint32_t i = 0; i < order.count; i++)
        if (!graft_is_rim(graft_node_at(in->graph, order.items[i])))
            GRAFT_TRY(type_node(in, order.items[i]));
    in->depth--;
    in->typed[region] = true;
    return GRAFT_OK;
}

/* With some calls not followed, the types that the others gave a function may not hold for all. */
static void forget_function_types(inference *in) {
    graft_graph *graph = in->target;
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        uint32_t outermost = node->region;
        while (graft_region_at(graph, outermost)->owner)
            outermost = graft_node_at(graph, graft_region_at(graph, outermost)->owner)->region;
        for (uint32_t port = node->first_port;
             outermost != GRAFT_MAIN && port < node->first_port + node->port_count; port++)
            graph->ports.items[port].type = graft_onnx_neutral_type(stated_type(graph, port));
    }
}

/* A port's type cannot say what a sequence holds, so its description does, where the file gave it none. */
static bool describe_wrapped_values(inference *in) {
    graft_graph *graph = in->target;
    for (uint32_t port = 1; port < graph->ports.count; port++) {
        const graft_port_record *record = &graph->ports.items[port];
        graft_port_info *info = &graph->infos.items[record->info];
        if (in->current[port] > ONNX_ELEMENT_MASK && record->type && record->info && !info->source.size &&
            !(info->source = graft_onnx_describe_type(in->current[port], &graph->arena)).data)
            return false;
    }
    return true;
}

graft_status graft_onnx_infer_types(graft_graph *graph, graft_arena *scratch, graft_error *err) {
    inference in = {graph->dialect_state,
                    graph,
                    err,
                    graph,
                    scratch,
                    .steps_left = (uint64_t)graph->nodes.count * STEPS_FOR_EACH_NODE + SPARE_STEPS};
    GRAFT_NEED(GRAFT_ZEROED(scratch, in.current, graph->ports.count) &&
               GRAFT_ZEROED(scratch, in.orders, graph->regions.count) &&
               GRAFT_ZEROED(scratch, in.typed, graph->regions.count));
    GRAFT_EACH_REGION (region, graph)
        if (!in.typed[region] && !graft_region_at(graph, region)->owner)
            GRAFT_TRY(type_region(&in, region, NULL, 0));
    if (in.gave_up)
        forget_function_types(&in);
    GRAFT_NEED(describe_wrapped_values(&in));
    return GRAFT_OK;
}
