/* The ops of a back-end file, and their limits. */
#include "../plan.h"
#include "backend_file.h"

#include <math.h>

enum { MOST_RANK = 63 };

static graft_status check_not_empty(const front_reader *r, const char *place, const json_t *value) {
    return value && !front_item_count(value) ? front_refuse(r, place, "an empty list allows nothing")
                                             : GRAFT_OK;
}

static graft_status read_types(const front_reader *r, const char *place, json_t *value, graft_op_rule *rule) {
    if (!value)
        return GRAFT_OK;
    FRONT_TRY(check_not_empty(r, place, value));
    graft_type *types = front_allocate(r->job, rule->type_count = front_item_count(value), sizeof *types);
    FRONT_NEED(r->job, types);
    rule->types = types;
    for (size_t i = 0; i < rule->type_count; i++) {
        const char *name = NULL;
        FRONT_TRY(front_read_string(r, place, front_item_at(value, i), &name));
        if (!(types[i] = graft_type_from_name(graft_str(name))))
            return front_refuse_name(r, place, "type", front_nearest_type(name));
    }
    return GRAFT_OK;
}

static graft_status read_ranks(const front_reader *r, const char *place, json_t *value, uint64_t *ranks) {
    FRONT_TRY(check_not_empty(r, place, value));
    for (size_t i = 0; i < front_item_count(value); i++) {
        int64_t range[2] = {0, MOST_RANK};
        FRONT_TRY(front_read_range(r, place, front_item_at(value, i), 0, MOST_RANK, range));
        for (int64_t rank = range[0]; rank <= range[1]; rank++)
            *ranks |= (uint64_t)1 << rank;
    }
    return GRAFT_OK;
}

static graft_status read_slots(const front_reader *r, const char *place, json_t *value, graft_op_rule *rule) {
    uint32_t *slots =
        front_allocate(r->job, rule->constant_input_count = front_item_count(value), sizeof *slots);
    FRONT_NEED(r->job, slots);
    rule->constant_inputs = slots;
    for (size_t i = 0; i < rule->constant_input_count; i++) {
        int64_t slot = 0;
        FRONT_TRY(front_read_number(r, place, front_item_at(value, i), 0, UINT32_MAX, &slot));
        slots[i] = (uint32_t)slot;
    }
    return GRAFT_OK;
}

static graft_status read_value(const front_reader *r, const char *place, json_t *value, graft_attr *attr) {
    if (json_is_null(value))
        return GRAFT_OK;
    size_t count = attr->count = front_item_count(value), strings = 0, wholes = 0, reals = 0;
    int64_t *ints = front_allocate(r->job, count, sizeof *ints);
    float *floats = front_allocate(r->job, count, sizeof *floats);
    graft_string *texts = front_allocate(r->job, count, sizeof *texts);
    FRONT_NEED(r->job, ints && floats && texts);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = front_item_at(value, i);
        strings += json_is_string(item);
        wholes += front_is_whole(item) || json_is_boolean(item);
        reals += json_is_real(item) && !front_is_whole(item);
        ints[i] = front_whole_of(item) + json_is_true(item);
        floats[i] = (float)json_number_value(item);
        texts[i] = graft_str(json_is_string(item) ? front_format(r->job, "%s", json_string_value(item)) : "");
    }
    if (strings != count && wholes + reals != count)
        return front_refuse(r, place,
                            "expected numbers, booleans or strings, or lists of one of these kinds");
    attr->is_list = json_is_array(value);
    attr->kind = strings ? GRAFT_ATTR_STRING : reals ? GRAFT_ATTR_FLOAT : GRAFT_ATTR_INT;
    attr->as.items = strings ? (const void *)texts : reals ? (const void *)floats : ints;
    return GRAFT_OK;
}

static graft_status read_attr_range(const front_reader *r, const char *place, json_t *object,
                                    graft_attr_range *range) {
    static const char *const keys[] = {"min", "max", NULL};
    const json_t *min = json_object_get(object, "min"), *max = json_object_get(object, "max");
    FRONT_TRY(front_check_keys(r, place, object, keys));
    if ((!min && !max) || (min && !json_is_number(min)) || (max && !json_is_number(max)))
        return front_refuse(r, place, "expected a number as \"min\", \"max\" or both");
    range->min = min ? json_number_value(min) : -HUGE_VAL;
    range->max = max ? json_number_value(max) : HUGE_VAL;
    return range->min > range->max ? front_refuse(r, place, "min is above max") : GRAFT_OK;
}

static graft_status read_attrs(const front_reader *r, const char *place, json_t *object,
                               graft_op_rule *rule) {
    if (object && !json_is_object(object))
        return front_refuse(r, place, "expected an object");
    size_t count = 0;
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry))
        count += front_item_count(json_object_iter_value(entry));
    graft_attr *attrs = front_allocate(r->job, count, sizeof *attrs);
    graft_attr_range *ranges = front_allocate(r->job, count, sizeof *ranges);
    FRONT_NEED(r->job, attrs && ranges);
    rule->attrs = attrs;
    rule->attr_ranges = ranges;
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry)) {
        const char *name = front_format(r->job, "%s", json_object_iter_key(entry)),
                   *here = front_format(r->job, "%s.%s", place, name);
        json_t *values = json_object_iter_value(entry);
        FRONT_TRY(check_not_empty(r, here, values));
        for (size_t i = 0; i < front_item_count(values); i++) {
            if (json_is_object(front_item_at(values, i))) {
                ranges[rule->attr_range_count].name = name;
                FRONT_TRY(
                    read_attr_range(r, here, front_item_at(values, i), &ranges[rule->attr_range_count++]));
                continue;
            }
            attrs[rule->attr_count].name = graft_str(name);
            FRONT_TRY(read_value(r, here, front_item_at(values, i), &attrs[rule->attr_count++]));
        }
    }
    return GRAFT_OK;
}

#define AT(key) front_format(r->job, "%s." key, place), json_object_get(limits, key)

static graft_status read_size(const front_reader *r, const char *place, json_t *limits,
                              graft_size_range *range) {
    static const char *const keys[] = {"input", "output", "axis", "min", "max", NULL};
    int64_t input = -1, output = -1, axis = 0;
    *range = (graft_size_range){0, INT64_MAX, .one_axis = json_object_get(limits, "axis")};
    FRONT_TRY(front_check_keys(r, place, limits, keys));
    FRONT_TRY(front_read_number(r, AT("input"), 0, INT32_MAX, &input));
    FRONT_TRY(front_read_number(r, AT("output"), 0, INT32_MAX, &output));
    FRONT_TRY(front_read_number(r, AT("axis"), -MOST_RANK, MOST_RANK, &axis));
    FRONT_TRY(front_read_number(r, AT("min"), 0, INT64_MAX, &range->min));
    FRONT_TRY(front_read_number(r, AT("max"), 0, INT64_MAX, &range->max));
    if (input >= 0 ? output >= 0 : output < 0 && range->one_axis)
        return front_refuse(r, place,
                            "expected either \"input\" or \"output\", to say which tensor is meant");
    if (!json_object_get(limits, "min") && !json_object_get(limits, "max"))
        return front_refuse(r, place, "expected \"min\", \"max\" or both");
    range->side = input >= 0 ? GRAFT_ONE_INPUT : output >= 0 ? GRAFT_ONE_OUTPUT : GRAFT_ALL_TENSORS;
    range->index = (uint32_t)(input >= 0 ? input : output >= 0 ? output : 0);
    range->axis = (int32_t)axis;
    return range->min > range->max ? front_refuse(r, place, "min is above max") : GRAFT_OK;
}

/* Adds to those that the rule has from the top of the file. */
static graft_status read_sizes(const front_reader *r, const char *place, json_t *value, graft_op_rule *rule) {
    graft_size_range *sizes =
        front_allocate(r->job, rule->size_count + front_item_count(value), sizeof *sizes);
    FRONT_NEED(r->job, sizes);
    for (size_t i = 0; i < rule->size_count; i++)
        sizes[i] = rule->sizes[i];
    rule->sizes = sizes;
    for (size_t i = 0; i < front_item_count(value); i++)
        FRONT_TRY(read_size(r, json_is_array(value) ? front_format(r->job, "%s[%zu]", place, i) : place,
                            front_item_at(value, i), &sizes[rule->size_count++]));
    return GRAFT_OK;
}

static graft_status read_limits(const front_reader *r, const char *place, json_t *limits,
                                graft_op_rule *rule) {
    static const char *const keys[] = {"op",     "types",           "attrs", "rank", "opset",
                                       "device", "constant_inputs", "sizes", NULL};
    int64_t versions[2] = {0, INT64_MAX};
    FRONT_TRY(front_check_keys(r, place, limits, keys));
    FRONT_TRY(read_types(r, AT("types"), rule));
    FRONT_TRY(read_attrs(r, AT("attrs"), rule));
    FRONT_TRY(read_ranks(r, AT("rank"), &rule->ranks));
    FRONT_TRY(front_read_range(r, AT("opset"), 1, INT32_MAX, versions));
    FRONT_TRY(front_read_string(r, AT("device"), &rule->device));
    FRONT_TRY(read_slots(r, AT("constant_inputs"), rule));
    FRONT_TRY(read_sizes(r, AT("sizes"), rule));
    rule->min_version = versions[0];
    rule->max_version = versions[1] == INT64_MAX ? 0 : versions[1];
    return GRAFT_OK;
}

/* A misspelt attribute is always absent, so a limit that allows that would pass every node unnoticed. */
static void check_spelling(const front_reader *r, const char *place, const char *op, graft_string name) {
    enum { TWO_EDITS = 4 };
    const graft_graph *graph = r->job->graphs[0];
    graft_nearest nearest = graft_nearest_to(name);
    bool known = false;
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region) {
            if (known || !graft_string_equal(graft_node_op(graph, node), graft_str(op)))
                continue;
            const graft_attr *attrs;
            graft_attr attr;
            size_t count;
            known =
                graft_node_attr(graph, node, name, &r->job->storage, &attr, NULL) != GRAFT_ERR_NOT_FOUND ||
                graft_node_attrs(graph, node, &r->job->storage, &attrs, &count, NULL) != GRAFT_OK;
            for (size_t i = 0; !known && i < count; i++)
                graft_nearest_offer(&nearest, attrs[i].name);
        }
    if (!known && nearest.distance <= TWO_EDITS && nearest.distance < name.size)
        front_warn(r->job, "%s: %s: no %s in the model has the attribute \"%s\"; did you mean \"%s\"?",
                   r->path, place, front_printable(r->job, graft_str(op)), front_printable(r->job, name),
                   front_printable(r->job, nearest.best));
}

/* An op's name, or the names in "op" of an object. */
static json_t *names_in(json_t *entry) {
    return json_is_object(entry) ? json_object_get(entry, "op") : entry;
}

static graft_status read_ops(const front_reader *r, json_t *entries, graft_op_rule defaults,
                             graft_backend *backend) {
    if (!entries) {
        graft_op_rule *all = front_allocate(r->job, 1, sizeof *all);
        FRONT_NEED(r->job, all);
        *all = defaults;
        all->op = GRAFT_OTHER_OPS;
        backend->rules = all;
        backend->rule_count = 1;
        return GRAFT_OK;
    }
    if (!json_is_array(entries))
        return front_refuse(r, "ops", "expected a list of ops");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(entries); i++)
        count += front_item_count(names_in(json_array_get(entries, i)));
    graft_op_rule *rules = front_allocate(r->job, count, sizeof *rules);
    FRONT_NEED(r->job, rules);
    backend->rules = rules;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i), *names = names_in(entry);
        const char *place = front_format(r->job, "ops[%zu]", i);
        graft_op_rule rule = defaults;
        if (json_is_object(entry))
            FRONT_TRY(read_limits(r, place, entry, &rule));
        if (!front_item_count(names))
            return front_refuse(r, place, "it names no op; expected the key \"op\"");
        for (size_t at = 0; at < front_item_count(names); at++) {
            FRONT_TRY(front_read_string(r, place, front_item_at(names, at), &rule.op));
            front_check_op(r->job, front_format(r->job, "%s: %s", r->path, place), graft_str(rule.op));
            for (size_t limit = 0; limit < rule.attr_count; limit++)
                if (rule.attrs[limit].kind == GRAFT_ATTR_NONE)
                    check_spelling(r, place, rule.op, rule.attrs[limit].name);
            rules[backend->rule_count++] = rule;
        }
    }
    return GRAFT_OK;
}

graft_status front_read_op_rules(const front_reader *r, json_t *root, graft_backend *backend) {
    graft_op_rule defaults = GRAFT_OP_RULE_INIT;
    FRONT_TRY(read_types(r, "types", json_object_get(root, "types"), &defaults));
    FRONT_TRY(read_sizes(r, "sizes", json_object_get(root, "sizes"), &defaults));
    return read_ops(r, json_object_get(root, "ops"), defaults, backend);
}
