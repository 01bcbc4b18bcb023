/* The limits within which a back end takes an op. */
#include "analysis/constants.h"
#include "analysis/shapes/open_sizes.h"
#include "base/glob.h"
#include "graph/notation/print.h"
#include "graph/op_names.h"
#include "segment/support/support.h"

/* One node against one rule. A check that fails sets `objection`. */
typedef struct inspection {
    const graft_graph *graph;
    graft_node_id node;
    const graft_op_rule *rule;
    graft_arena *scratch;
    graft_error *objection; /* Its status is GRAFT_ERR_NOT_FOUND if a shape is unknown. */
    graft_shapes *shapes;
} inspection;

#define OBJECT(in, ...) (graft_fail((in)->objection, GRAFT_ERR_UNSUPPORTED, __VA_ARGS__), GRAFT_OK)

static bool takes_type(const inspection *in, graft_port port) {
    graft_type type = graft_port_type(in->graph, port);
    for (size_t i = 0; i < in->rule->type_count; i++)
        if (in->rule->types[i] == type && type)
            return true;
    return false;
}

static graft_status check_type(const inspection *in, graft_port port, const char *side, size_t index) {
    graft_type type = graft_port_type(in->graph, port);
    if (takes_type(in, port))
        return GRAFT_OK;
    return type ? OBJECT(in, "%s %zu is %s, which the back end does not take", side, index,
                         graft_type_name(type))
                : OBJECT(in, "the type of %s %zu is unknown", side, index);
}

static graft_status check_types(const inspection *in, graft_error *err) {
    (void)err;
    if (!in->rule->type_count)
        return GRAFT_OK;
    for (size_t slot = 0; !in->objection->status && slot < graft_node_input_count(in->graph, in->node);
         slot++) {
        graft_port input = graft_node_input(in->graph, in->node, slot), source = input;
        if (input.node.raw && !takes_type(in, input) &&
            graft_origin_of(in->graph, &source, GRAFT_TRAIT_IDENTITY) != GRAFT_CONSTANT)
            check_type(in, input, "input", slot);
    }
    for (uint32_t index = 0; !in->objection->status && index < graft_node_output_count(in->graph, in->node);
         index++)
        if (graft_is_computed(in->graph, graft_output_of(in->node, index)))
            check_type(in, graft_output_of(in->node, index), "output", index);
    return GRAFT_OK;
}

static bool is_whole(const graft_attr *attr) {
    return attr->kind == GRAFT_ATTR_INT || attr->kind == GRAFT_ATTR_BOOL;
}

/* People write 1 for true or 1.0, and a type by its name. */
static bool item_matches(const graft_attr *value, const graft_attr *allowed, size_t i) {
    if (is_whole(value) && is_whole(allowed))
        return value->as.ints[i] == allowed->as.ints[i];
    if (value->kind == GRAFT_ATTR_FLOAT && is_whole(allowed))
        return value->as.floats[i] == (float)allowed->as.ints[i];
    return value->kind == GRAFT_ATTR_TYPE && allowed->kind == GRAFT_ATTR_STRING &&
           graft_string_is(allowed->as.strings[i], graft_type_name(value->as.types[i]));
}

static bool value_matches(const graft_attr *value, const graft_attr *allowed) {
    if (value->kind == allowed->kind || value->is_list != allowed->is_list || value->count != allowed->count)
        return graft_attr_equal(value, allowed);
    for (size_t i = 0; i < value->count; i++)
        if (!item_matches(value, allowed, i))
            return false;
    return true;
}

static graft_status object_to_value(const inspection *in, graft_string name, const graft_attr *value,
                                    graft_error *err) {
    graft_string text = graft_value_text(value, in->scratch);
    GRAFT_NEED(text.data);
    return OBJECT(in, "attribute %.*s is %.*s, which the back end does not take", GRAFT_FMT(name),
                  GRAFT_FMT(text));
}

/* A float is compared as one, so that 0.2 is not above a maximum of 0.2. */
static bool lies_within(const graft_attr *value, const graft_attr_range *range) {
    bool within = is_whole(value) || value->kind == GRAFT_ATTR_FLOAT;
    for (size_t i = 0; within && i < value->count; i++)
        within = is_whole(value)
                     ? (double)value->as.ints[i] >= range->min && (double)value->as.ints[i] <= range->max
                     : value->as.floats[i] >= (float)range->min && value->as.floats[i] <= (float)range->max;
    return within;
}

static graft_status check_attr(const inspection *in, graft_string name, graft_error *err) {
    const graft_graph *graph = in->graph;
    const graft_op_rule *rule = in->rule;
    graft_attr value;
    graft_status status = graft_node_attr(graph, in->node, name, in->scratch, &value, err);
    if (status == GRAFT_ERR_NOT_FOUND)
        value = (graft_attr){0};
    else
        GRAFT_TRY(status);
    for (size_t i = 0; i < rule->attr_count; i++)
        if (graft_string_equal(rule->attrs[i].name, name) &&
            (status == GRAFT_OK ? value_matches(&value, &rule->attrs[i])
                                : !graft_attr_is_set(&rule->attrs[i])))
            return GRAFT_OK;
    for (size_t i = 0; i < rule->attr_range_count; i++) {
        if (!graft_string_is(name, rule->attr_ranges[i].name))
            continue;
        if (!graft_attr_is_set(&value) && graph->dialect.implied_attr)
            GRAFT_TRY(graph->dialect.implied_attr(graph->dialect_state, graph, in->node, name, in->shapes,
                                                  in->scratch, &value, err));
        if (lies_within(&value, &rule->attr_ranges[i]))
            return GRAFT_OK;
    }
    if (status == GRAFT_OK || graft_attr_is_set(&value))
        return object_to_value(in, name, &value, err);
    return OBJECT(in, "attribute %.*s is not set", GRAFT_FMT(name));
}

static graft_status check_attrs(const inspection *in, graft_error *err) {
    for (size_t i = 0; !in->objection->status && i < in->rule->attr_count; i++)
        GRAFT_TRY(check_attr(in, in->rule->attrs[i].name, err));
    for (size_t i = 0; !in->objection->status && i < in->rule->attr_range_count; i++)
        GRAFT_TRY(check_attr(in, graft_str(in->rule->attr_ranges[i].name), err));
    return GRAFT_OK;
}

static graft_status check_size(const inspection *in, const graft_size_range *range, graft_port port,
                               const char *side, size_t index, graft_error *err) {
    graft_inferred inferred;
    GRAFT_TRY(graft_shapes_of(in->shapes, port, in->scratch, &inferred, err));
    int64_t rank = inferred.shape.rank,
            first = !range->one_axis ? 0 : range->axis + (range->axis < 0 ? rank : 0);
    if (rank < 0) {
        graft_fail(in->objection, GRAFT_ERR_NOT_FOUND, "the rank of %s %zu is unknown", side, index);
        return GRAFT_OK;
    }
    if (range->one_axis && (first < 0 || first >= rank))
        return OBJECT(in, "%s %zu has no axis %d, which the back end limits", side, index, (int)range->axis);
    for (int64_t axis = first; !in->objection->status && axis < (range->one_axis ? first + 1 : rank);
         axis++) {
        graft_size size = inferred.sizes[axis];
        if (size.max < range->min || size.min > range->max)
            return OBJECT(in, "axis %lld of %s %zu is %.*s, which the back end does not take",
                          (long long)axis, side, index, GRAFT_FMT(size.text));
        if (size.min < range->min || size.max > range->max)
            graft_fail(in->objection, GRAFT_ERR_NOT_FOUND,
                       "axis %lld of %s %zu is not known to be within the back end's range", (long long)axis,
                       side, index);
    }
    return GRAFT_OK;
}

static bool covers(const graft_size_range *range, graft_side side, size_t index) {
    return range->side == GRAFT_ALL_TENSORS || (range->side == side && range->index == index);
}

static graft_status check_sizes(const inspection *in, graft_error *err) {
    const graft_graph *graph = in->graph;
    for (size_t i = 0; i < in->rule->size_count; i++) {
        const graft_size_range *range = &in->rule->sizes[i];
        for (size_t slot = 0; !in->objection->status && slot < graft_node_input_count(graph, in->node);
             slot++)
            if (covers(range, GRAFT_ONE_INPUT, slot) && graft_node_input(graph, in->node, slot).node.raw)
                GRAFT_TRY(check_size(in, range, graft_node_input(graph, in->node, slot), "input", slot, err));
        for (uint32_t index = 0; !in->objection->status && index < graft_node_output_count(graph, in->node);
             index++)
            if (covers(range, GRAFT_ONE_OUTPUT, index) &&
                graft_is_computed(graph, graft_output_of(in->node, index)))
                GRAFT_TRY(check_size(in, range, graft_output_of(in->node, index), "output", index, err));
    }
    return GRAFT_OK;
}

static graft_status check_rank(const inspection *in, graft_error *err) {
    graft_port input = graft_node_input(in->graph, in->node, 0);
    graft_shape shape;
    if (!in->rule->ranks)
        return GRAFT_OK;
    if (!input.node.raw)
        return OBJECT(in, "it has no input 0, whose rank the back end limits");
    GRAFT_TRY(graft_static_shape(in->shapes, input, in->scratch, &shape, err));
    if (shape.rank < 0) {
        graft_fail(in->objection, GRAFT_ERR_NOT_FOUND, "the rank of input 0 is unknown");
        return GRAFT_OK;
    }
    return shape.rank < 64 && in->rule->ranks >> shape.rank & 1
               ? GRAFT_OK
               : OBJECT(in, "input 0 has rank %lld, which the back end does not take", (long long)shape.rank);
}

static graft_status check_version(const inspection *in, graft_error *err) {
    const graft_graph *graph = in->graph;
    (void)err;
    if (!in->rule->min_version && !in->rule->max_version)
        return GRAFT_OK;
    int64_t version = graft_op_version(graph, in->node);
    if (!version)
        return OBJECT(in, "its opset version is unknown");
    return version >= in->rule->min_version && (!in->rule->max_version || version <= in->rule->max_version)
               ? GRAFT_OK
               : OBJECT(in, "its opset version is %lld, which the back end does not take",
                        (long long)version);
}

static graft_status check_device(const inspection *in, graft_error *err) {
    const char *device = graft_node_device(in->graph, in->node).data;
    (void)err;
    return !in->rule->device || graft_glob_matches(in->rule->device, device)
               ? GRAFT_OK
               : OBJECT(in, "its device, \"%s\", is not \"%s\"", device, in->rule->device);
}

/* A weight that is stored quantized is a constant all the same. */
static graft_status check_constants(const inspection *in, graft_error *err) {
    (void)err;
    for (size_t i = 0; i < in->rule->constant_input_count; i++) {
        uint32_t slot = in->rule->constant_inputs[i];
        graft_port input = graft_node_input(in->graph, in->node, slot);
        graft_origin origin =
            input.node.raw
                ? graft_origin_of(in->graph, &input,
                                  GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_QUANTIZE | GRAFT_TRAIT_DEQUANTIZE)
                : GRAFT_CONSTANT;
        if (origin != GRAFT_CONSTANT)
            return OBJECT(in, "input %u is %s", slot, graft_origin_text(origin));
    }
    return GRAFT_OK;
}

/* Ranks and sizes come last, so that an unknown shape is blamed only if nothing else stands in the way. */
static graft_status inspect(const inspection *in, graft_error *err) {
    static graft_status (*const checks[])(const inspection *, graft_error *) = {
        check_version, check_device, check_types, check_attrs, check_constants, check_rank, check_sizes};
    graft_status status = in->objection->status = GRAFT_OK;
    for (size_t i = 0; i < GRAFT_COUNT(checks) && status == GRAFT_OK && !in->objection->status; i++)
        status = checks[i](in, err);
    graft_arena_release(in->scratch);
    return graft_blame_node(in->graph, in->node.raw, status, err);
}

graft_status graft_apply_op_rules(const graft_graph *graph, const graft_settings *settings, size_t backend,
                                  graft_arena *scratch, graft_support *support, graft_error *err) {
    const graft_op_rule *rules = settings->backends[backend].rules;
    uint32_t count = (uint32_t)settings->backends[backend].rule_count, *ops;
    graft_groups by_op;
    if (!count)
        return GRAFT_OK;
    uint32_t others = graph->ops.strings.count + 1;
    GRAFT_NEED(GRAFT_ALLOC(scratch, ops, count));
    for (uint32_t i = 0; i < count; i++)
        ops[i] = strcmp(rules[i].op, GRAFT_OTHER_OPS) ? graft_find_op(graph, graft_str(rules[i].op)) : others;
    GRAFT_NEED(graft_group_by(scratch, ops, count, others + 1, &by_op));
    graft_arena node_scratch;
    graft_arena_init(&node_scratch, scratch->allocator);
    graft_error objection;
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (!(support->backends[id] >> backend & 1) || node->traits & GRAFT_TRAIT_CONSTANT ||
            (node->op == settings->assumed_op && backend == settings->assumed_backend))
            continue;
        uint32_t op = graft_count_with_key(&by_op, node->op) ? node->op : others;
        objection.status = GRAFT_OK;
        /* Backwards, so that the objection that remains is the first rule's. */
        for (uint32_t at = by_op.first[op + 1]; at > by_op.first[op]; at--) {
            GRAFT_TRY(inspect(
                &(inspection){
                    graph, {id}, &rules[by_op.items[at - 1]], &node_scratch, &objection, settings->shapes},
                err));
            if (!objection.status)
                break;
        }
        graft_reason reason =
            objection.status == GRAFT_ERR_NOT_FOUND ? GRAFT_REASON_UNKNOWN_SHAPE : GRAFT_REASON_LIMIT;
        GRAFT_NEED(!objection.status || graft_refuse(support, id, backend, reason, objection.message));
    }
    return GRAFT_OK;
}

graft_status graft_meets_op_rules(const graft_graph *graph, const graft_settings *settings, size_t backend,
                                  uint32_t node, bool *meets, graft_error *err) {
    const graft_op_rule *rules = settings->backends[backend].rules;
    graft_arena scratch;
    graft_error objection;
    bool has_rules = false;
    graft_arena_init(&scratch, graph->arena.allocator);
    *meets = false;
    for (int for_others = 0; for_others < 2 && !has_rules; for_others++) {
        for (size_t i = 0; !*meets && i < settings->backends[backend].rule_count; i++) {
            if (for_others ? strcmp(rules[i].op, GRAFT_OTHER_OPS) != 0
                           : graft_find_op(graph, graft_str(rules[i].op)) != graft_node_at(graph, node)->op)
                continue;
            GRAFT_TRY(inspect(&(inspection){graph, {node}, &rules[i], &scratch, &objection, settings->shapes},
                              err));
            has_rules = true;
            *meets = !objection.status;
        }
    }
    *meets |= !has_rules;
    return GRAFT_OK;
}
