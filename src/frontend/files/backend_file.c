/* Back-end descriptions in JSON. See docs/backends.md. */
#include "../plan.h"

#include <math.h>

enum { FILE_VERSION = 1, MOST_RANK = 63 };

typedef struct reader {
    front_job *job;
    const char *path;
} reader;

static graft_status refuse(const reader *r, const char *place, const char *problem) {
    return graft_fail(&r->job->error, GRAFT_ERR_INVALID, "%s: %s%s%s", r->path, place, *place ? ": " : "",
                      problem);
}

static graft_status refuse_name(const reader *r, const char *place, const char *kind, graft_nearest nearest) {
    return refuse(r, place,
                  front_format(r->job, "unknown %s \"%.*s\"; did you mean \"%.*s\"?", kind,
                               GRAFT_FMT(nearest.wanted), GRAFT_FMT(nearest.best)));
}

/* `keys` ends with NULL. */
static graft_status check_keys(const reader *r, const char *place, json_t *object, const char *const *keys) {
    if (!json_is_object(object))
        return refuse(r, place, "expected an object");
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry)) {
        graft_nearest nearest = graft_nearest_to(graft_str(json_object_iter_key(entry)));
        bool known = false;
        for (const char *const *key = keys; *key; key++) {
            known |= !strcmp(*key, nearest.wanted.data);
            graft_nearest_offer(&nearest, graft_str(*key));
        }
        if (!known)
            return refuse_name(r, place, "key", nearest);
    }
    return GRAFT_OK;
}

/* Where a list is expected, a single value is a list of one. */
static size_t item_count(const json_t *value) {
    return json_is_array(value) ? json_array_size(value) : value != NULL;
}

static json_t *item_at(json_t *value, size_t index) {
    return json_is_array(value) ? json_array_get(value, index) : value;
}

static graft_status read_text(const reader *r, const char *place, const json_t *value, const char **text) {
    if (value && !json_string_length(value))
        return refuse(r, place, "expected a string that is not empty");
    *text = value ? front_format(r->job, "%s", json_string_value(value)) : *text;
    return front_check_memory(r->job);
}

/* Some writers of JSON give 4 as 4.0. */
static bool is_whole(const json_t *value) {
    double real = json_real_value(value);
    return json_is_number(value) && real > -0x1p53 && real < 0x1p53 && real == (double)(int64_t)real;
}

static int64_t whole_of(const json_t *value) {
    return json_integer_value(value) + (is_whole(value) ? (int64_t)json_real_value(value) : 0);
}

static graft_status read_number(const reader *r, const char *place, const json_t *value, int64_t least,
                                int64_t most, int64_t *number) {
    if (value && (!is_whole(value) || whole_of(value) < least || whole_of(value) > most))
        return refuse(r, place,
                      front_format(r->job, "expected a whole number from %lld to %lld", (long long)least,
                                   (long long)most));
    *number = value ? whole_of(value) : *number;
    return GRAFT_OK;
}

/* A number, or {"min": N, "max": N}, which leaves alone what it does not give. */
static graft_status read_range(const reader *r, const char *place, json_t *value, int64_t least, int64_t most,
                               int64_t range[2]) {
    static const char *const keys[] = {"min", "max", NULL};
    if (json_is_object(value))
        FRONT_TRY(check_keys(r, place, value, keys));
    for (size_t end = 0; end < 2; end++)
        FRONT_TRY(read_number(r, place, json_is_object(value) ? json_object_get(value, keys[end]) : value,
                              least, most, &range[end]));
    return range[0] > range[1] ? refuse(r, place, "min is above max") : GRAFT_OK;
}

static graft_status check_not_empty(const reader *r, const char *place, const json_t *value) {
    return value && !item_count(value) ? refuse(r, place, "an empty list allows nothing") : GRAFT_OK;
}

static graft_status read_types(const reader *r, const char *place, json_t *value, graft_op_rule *rule) {
    if (!value)
        return GRAFT_OK;
    FRONT_TRY(check_not_empty(r, place, value));
    graft_type *types = front_allocate(r->job, rule->type_count = item_count(value), sizeof *types);
    FRONT_NEED(r->job, types);
    rule->types = types;
    for (size_t i = 0; i < rule->type_count; i++) {
        const char *name = NULL;
        FRONT_TRY(read_text(r, place, item_at(value, i), &name));
        if (!(types[i] = graft_type_from_name(graft_str(name))))
            return refuse_name(r, place, "type", front_nearest_type(name));
    }
    return GRAFT_OK;
}

static graft_status read_ranks(const reader *r, const char *place, json_t *value, uint64_t *ranks) {
    FRONT_TRY(check_not_empty(r, place, value));
    for (size_t i = 0; i < item_count(value); i++) {
        int64_t range[2] = {0, MOST_RANK};
        FRONT_TRY(read_range(r, place, item_at(value, i), 0, MOST_RANK, range));
        for (int64_t rank = range[0]; rank <= range[1]; rank++)
            *ranks |= (uint64_t)1 << rank;
    }
    return GRAFT_OK;
}

static graft_status read_slots(const reader *r, const char *place, json_t *value, graft_op_rule *rule) {
    uint32_t *slots = front_allocate(r->job, rule->constant_input_count = item_count(value), sizeof *slots);
    FRONT_NEED(r->job, slots);
    rule->constant_inputs = slots;
    for (size_t i = 0; i < rule->constant_input_count; i++) {
        int64_t slot = 0;
        FRONT_TRY(read_number(r, place, item_at(value, i), 0, UINT32_MAX, &slot));
        slots[i] = (uint32_t)slot;
    }
    return GRAFT_OK;
}

static graft_status read_value(const reader *r, const char *place, json_t *value, graft_attr *attr) {
    if (json_is_null(value))
        return GRAFT_OK;
    size_t count = attr->count = item_count(value), strings = 0, wholes = 0, reals = 0;
    int64_t *ints = front_allocate(r->job, count, sizeof *ints);
    float *floats = front_allocate(r->job, count, sizeof *floats);
    graft_string *texts = front_allocate(r->job, count, sizeof *texts);
    FRONT_NEED(r->job, ints && floats && texts);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = item_at(value, i);
        strings += json_is_string(item);
        wholes += is_whole(item) || json_is_boolean(item);
        reals += json_is_real(item) && !is_whole(item);
        ints[i] = whole_of(item) + json_is_true(item);
        floats[i] = (float)json_number_value(item);
        texts[i] = graft_str(json_is_string(item) ? front_format(r->job, "%s", json_string_value(item)) : "");
    }
    if (strings != count && wholes + reals != count)
        return refuse(r, place, "expected numbers, booleans or strings, or lists of one of these kinds");
    attr->is_list = json_is_array(value);
    attr->kind = strings ? GRAFT_ATTR_STRING : reals ? GRAFT_ATTR_FLOAT : GRAFT_ATTR_INT;
    attr->as.items = strings ? (const void *)texts : reals ? (const void *)floats : ints;
    return GRAFT_OK;
}

static graft_status read_attr_range(const reader *r, const char *place, json_t *object,
                                    graft_attr_range *range) {
    static const char *const keys[] = {"min", "max", NULL};
    const json_t *min = json_object_get(object, "min"), *max = json_object_get(object, "max");
    FRONT_TRY(check_keys(r, place, object, keys));
    if ((!min && !max) || (min && !json_is_number(min)) || (max && !json_is_number(max)))
        return refuse(r, place, "expected a number as \"min\", \"max\" or both");
    range->min = min ? json_number_value(min) : -HUGE_VAL;
    range->max = max ? json_number_value(max) : HUGE_VAL;
    return range->min > range->max ? refuse(r, place, "min is above max") : GRAFT_OK;
}

static graft_status read_attrs(const reader *r, const char *place, json_t *object, graft_op_rule *rule) {
    if (object && !json_is_object(object))
        return refuse(r, place, "expected an object");
    size_t count = 0;
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry))
        count += item_count(json_object_iter_value(entry));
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
        for (size_t i = 0; i < item_count(values); i++) {
            if (json_is_object(item_at(values, i))) {
                ranges[rule->attr_range_count].name = name;
                FRONT_TRY(read_attr_range(r, here, item_at(values, i), &ranges[rule->attr_range_count++]));
                continue;
            }
            attrs[rule->attr_count].name = graft_str(name);
            FRONT_TRY(read_value(r, here, item_at(values, i), &attrs[rule->attr_count++]));
        }
    }
    return GRAFT_OK;
}

#define AT(key) front_format(r->job, "%s." key, place), json_object_get(limits, key)

static graft_status read_size(const reader *r, const char *place, json_t *limits, graft_size_range *range) {
    static const char *const keys[] = {"input", "output", "axis", "min", "max", NULL};
    int64_t input = -1, output = -1, axis = 0;
    *range = (graft_size_range){0, INT64_MAX, .one_axis = json_object_get(limits, "axis")};
    FRONT_TRY(check_keys(r, place, limits, keys));
    FRONT_TRY(read_number(r, AT("input"), 0, INT32_MAX, &input));
    FRONT_TRY(read_number(r, AT("output"), 0, INT32_MAX, &output));
    FRONT_TRY(read_number(r, AT("axis"), -MOST_RANK, MOST_RANK, &axis));
    FRONT_TRY(read_number(r, AT("min"), 0, INT64_MAX, &range->min));
    FRONT_TRY(read_number(r, AT("max"), 0, INT64_MAX, &range->max));
    if (input >= 0 ? output >= 0 : output < 0 && range->one_axis)
        return refuse(r, place, "expected either \"input\" or \"output\", to say which tensor is meant");
    if (!json_object_get(limits, "min") && !json_object_get(limits, "max"))
        return refuse(r, place, "expected \"min\", \"max\" or both");
    range->side = input >= 0 ? GRAFT_ONE_INPUT : output >= 0 ? GRAFT_ONE_OUTPUT : GRAFT_ALL_TENSORS;
    range->index = (uint32_t)(input >= 0 ? input : output >= 0 ? output : 0);
    range->axis = (int32_t)axis;
    return range->min > range->max ? refuse(r, place, "min is above max") : GRAFT_OK;
}

/* Adds to those that the rule has from the top of the file. */
static graft_status read_sizes(const reader *r, const char *place, json_t *value, graft_op_rule *rule) {
    graft_size_range *sizes = front_allocate(r->job, rule->size_count + item_count(value), sizeof *sizes);
    FRONT_NEED(r->job, sizes);
    for (size_t i = 0; i < rule->size_count; i++)
        sizes[i] = rule->sizes[i];
    rule->sizes = sizes;
    for (size_t i = 0; i < item_count(value); i++)
        FRONT_TRY(read_size(r, json_is_array(value) ? front_format(r->job, "%s[%zu]", place, i) : place,
                            item_at(value, i), &sizes[rule->size_count++]));
    return GRAFT_OK;
}

static graft_status read_limits(const reader *r, const char *place, json_t *limits, graft_op_rule *rule) {
    static const char *const keys[] = {"op",     "types",           "attrs", "rank", "opset",
                                       "device", "constant_inputs", "sizes", NULL};
    int64_t versions[2] = {0, INT64_MAX};
    FRONT_TRY(check_keys(r, place, limits, keys));
    FRONT_TRY(read_types(r, AT("types"), rule));
    FRONT_TRY(read_attrs(r, AT("attrs"), rule));
    FRONT_TRY(read_ranks(r, AT("rank"), &rule->ranks));
    FRONT_TRY(read_range(r, AT("opset"), 1, INT32_MAX, versions));
    FRONT_TRY(read_text(r, AT("device"), &rule->device));
    FRONT_TRY(read_slots(r, AT("constant_inputs"), rule));
    FRONT_TRY(read_sizes(r, AT("sizes"), rule));
    rule->min_version = versions[0];
    rule->max_version = versions[1] == INT64_MAX ? 0 : versions[1];
    return GRAFT_OK;
}

/* A misspelt attribute is always absent, so a limit that allows that would pass every node unnoticed. */
static void check_spelling(const reader *r, const char *place, const char *op, graft_string name) {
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

static graft_status read_ops(const reader *r, json_t *entries, graft_op_rule defaults,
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
        return refuse(r, "ops", "expected a list of ops");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(entries); i++)
        count += item_count(names_in(json_array_get(entries, i)));
    graft_op_rule *rules = front_allocate(r->job, count, sizeof *rules);
    FRONT_NEED(r->job, rules);
    backend->rules = rules;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i), *names = names_in(entry);
        const char *place = front_format(r->job, "ops[%zu]", i);
        graft_op_rule rule = defaults;
        if (json_is_object(entry))
            FRONT_TRY(read_limits(r, place, entry, &rule));
        if (!item_count(names))
            return refuse(r, place, "it names no op; expected the key \"op\"");
        for (size_t at = 0; at < item_count(names); at++) {
            FRONT_TRY(read_text(r, place, item_at(names, at), &rule.op));
            front_check_op(r->job, front_format(r->job, "%s: %s", r->path, place), graft_str(rule.op));
            for (size_t limit = 0; limit < rule.attr_count; limit++)
                if (rule.attrs[limit].kind == GRAFT_ATTR_NONE)
                    check_spelling(r, place, rule.op, rule.attrs[limit].name);
            rules[backend->rule_count++] = rule;
        }
    }
    return GRAFT_OK;
}

static graft_status read_flag(const reader *r, json_t *root, const char *key, bool *flag) {
    const json_t *value = json_object_get(root, key);
    *flag = json_is_true(value);
    return value && !json_is_boolean(value) ? refuse(r, key, "expected true or false") : GRAFT_OK;
}

static graft_status read_bytes(const reader *r, const char *place, const json_t *value, uint64_t *bytes) {
    int64_t number = 0;
    if (json_is_string(value))
        return graft_parse_bytes(front_format(r->job, "%s: %s", r->path, place), json_string_value(value),
                                 bytes, &r->job->error) == GRAFT_OK
                   ? GRAFT_OK
                   : (r->job->error.status = GRAFT_ERR_INVALID);
    FRONT_TRY(read_number(r, place, value, 1, INT64_MAX, &number));
    *bytes = (uint64_t)number;
    return GRAFT_OK;
}

/* A rule with a misspelt op never fires, or makes a model that no runtime loads. */
static void check_new_ops(const reader *r, const graft_rules *rules) {
    graft_string op;
    for (size_t i = 0; i < graft_rules_count(rules); i++)
        for (size_t at = 0; (op = graft_rule_new_op(rules, i, at)).size; at++)
            front_check_op(
                r->job, front_format(r->job, "%s: rule %.*s", r->path, GRAFT_FMT(graft_rule_name(rules, i))),
                op);
}

/* `place` is empty for the whole of the rules, and otherwise names one of their files. */
static graft_status check_rewrites(const reader *r, const char *place, graft_string text) {
    graft_rules *rules = NULL;
    graft_error fault;
    graft_status status = graft_rules_parse(text, NULL, &rules, &fault);
    FRONT_NEED(r->job, status != GRAFT_ERR_NO_MEMORY);
    if (status == GRAFT_OK && !place[0])
        check_new_ops(r, rules);
    graft_rules_destroy(rules);
    return status == GRAFT_OK ? GRAFT_OK
                              : refuse(r, "rules", front_format(r->job, "%s%s", place, fault.message));
}

static const char *file_name(const char *path) {
#ifdef _WIN32
    static const char separators[] = "/\\:";
#else
    static const char separators[] = "/";
#endif
    for (const char *end; (end = strpbrk(path, separators));)
        path = end + 1;
    return path;
}

static graft_status read_rule_file(const reader *r, const char *name, const char **rules) {
    bool is_absolute = strchr("/\\", name[0]) || name[1] == ':';
    int folder_size = is_absolute ? 0 : (int)(file_name(r->path) - r->path);
    const char *path = front_format(r->job, "%.*s%s", folder_size, r->path, name);
    graft_string text;
    if (front_read_text(r->job, path, &text) != GRAFT_OK)
        return refuse(r, "rules", front_format(r->job, "%s", r->job->error.message));
    *rules = front_format(r->job, "%.*s", (int)text.size, text.data);
    return check_rewrites(r, front_format(r->job, "%s:", path), text);
}

/* Either the rules themselves, line by line, or their files. A rule has a brace. */
static graft_status read_rewrites(const reader *r, json_t *value, const char **rewrites) {
    bool are_lines = false;
    for (size_t i = 0; i < item_count(value); i++) {
        if (!json_is_string(item_at(value, i)))
            return refuse(r, "rules", "expected rules or the name of their file, or a list of either");
        are_lines |= strchr(json_string_value(item_at(value, i)), '{') != NULL;
    }
    const char *text = NULL;
    for (size_t i = 0; i < item_count(value); i++) {
        const char *item = json_string_value(item_at(value, i));
        if (!are_lines) {
            FRONT_TRY(read_text(r, "rules", item_at(value, i), &item));
            FRONT_TRY(read_rule_file(r, item, &item));
        }
        text = front_format(r->job, "%s%s\n", text ? text : "", item);
    }
    *rewrites = text;
    return text ? check_rewrites(r, "", graft_str(text)) : GRAFT_OK;
}

/* A number, or for bytes also a text such as "2G". */
static graft_status read_amount(const reader *r, json_t *object, const char *place, const char *key,
                                double *amount) {
    const json_t *value = json_object_get(object, key);
    bool is_time = !strcmp(key, "launch"), is_bytes = !is_time && strcmp(key, "speed") != 0;
    uint64_t bytes = 0;
    place = front_format(r->job, "%s.%s", place, key);
    if (is_bytes && json_is_string(value))
        FRONT_TRY(read_bytes(r, place, value, &bytes));
    *amount = bytes ? (double)bytes : json_number_value(value);
    return value && ((!bytes && !json_is_number(value)) || *amount < (is_time ? 0 : 1))
               ? refuse(r, place,
                        is_time    ? "expected a number of seconds, 0 or more"
                        : is_bytes ? "expected a number of bytes a second, 1 or more"
                                   : "expected a number of operations a second, 1 or more")
               : GRAFT_OK;
}

static graft_status read_cost(const reader *r, json_t *object, graft_backend *backend) {
    static const char *const keys[] = {"speed", "bandwidth", "link", "launch", "host", NULL};
    static const char *const host_keys[] = {"speed", "bandwidth", NULL};
    if (!object)
        return GRAFT_OK;
    json_t *host = json_object_get(object, "host");
    graft_cost *cost = front_allocate(r->job, 1, sizeof *cost);
    FRONT_NEED(r->job, cost);
    cost->struct_size = sizeof *cost;
    backend->cost = cost;
    FRONT_TRY(check_keys(r, "cost", object, keys));
    if (host)
        FRONT_TRY(check_keys(r, "cost.host", host, host_keys));
    FRONT_TRY(read_amount(r, object, "cost", "speed", &cost->speed));
    FRONT_TRY(read_amount(r, object, "cost", "bandwidth", &cost->bandwidth));
    FRONT_TRY(read_amount(r, object, "cost", "link", &cost->link));
    FRONT_TRY(read_amount(r, object, "cost", "launch", &cost->launch));
    FRONT_TRY(read_amount(r, host, "cost.host", "speed", &cost->host_speed));
    return read_amount(r, host, "cost.host", "bandwidth", &cost->host_bandwidth);
}

/* Formats share some names of ops, so another format's list would match a few of them by chance. */
static graft_status check_format(const reader *r, const json_t *value) {
    const char *own = graft_graph_dialect(r->job->graphs[0])->name, *format = own;
    FRONT_TRY(read_text(r, "format", value, &format));
    return strcmp(format, own)
               ? refuse(r, "format",
                        front_format(r->job, "it is for \"%s\" models, but this one is \"%s\"", format, own))
               : GRAFT_OK;
}

static graft_status read_description(const reader *r, json_t *root, graft_backend *backend) {
    static const char *const keys[] = {
        "version",  "name",          "description", "source",          "format",
        "stateful", "static_shapes", "max_weights", "rules",           "types",
        "sizes",    "ops",           "cost",        "max_activations", NULL};
    int64_t version = FILE_VERSION;
    FRONT_TRY(read_number(r, "version", json_object_get(root, "version"), 1, INT32_MAX, &version));
    if (version != FILE_VERSION)
        return refuse(r, "version", front_format(r->job, "this graft reads version %d", FILE_VERSION));
    FRONT_TRY(check_keys(r, "", root, keys));
    FRONT_TRY(check_format(r, json_object_get(root, "format")));
    const char *file = file_name(r->path);
    *backend =
        (graft_backend){sizeof *backend, front_format(r->job, "%.*s", (int)strcspn(file, "."), file), ""};
    graft_op_rule defaults = GRAFT_OP_RULE_INIT;
    FRONT_TRY(read_text(r, "name", json_object_get(root, "name"), &backend->name));
    FRONT_TRY(read_flag(r, root, "stateful", &backend->stateful));
    FRONT_TRY(read_flag(r, root, "static_shapes", &backend->static_shapes));
    FRONT_TRY(read_bytes(r, "max_weights", json_object_get(root, "max_weights"), &backend->max_weight_bytes));
    FRONT_TRY(read_bytes(r, "max_activations", json_object_get(root, "max_activations"),
                         &backend->max_activation_bytes));
    FRONT_TRY(read_cost(r, json_object_get(root, "cost"), backend));
    FRONT_TRY(read_rewrites(r, json_object_get(root, "rules"), &backend->rewrites));
    FRONT_TRY(read_types(r, "types", json_object_get(root, "types"), &defaults));
    FRONT_TRY(read_sizes(r, "sizes", json_object_get(root, "sizes"), &defaults));
    return read_ops(r, json_object_get(root, "ops"), defaults, backend);
}

static graft_status read_file_or_shipped(front_job *job, const char *path, json_t **root) {
    graft_string text;
    graft_status status = front_read_text(job, path, &text);
    FRONT_NEED(job, status != GRAFT_ERR_NO_MEMORY);
    /* A file comes before a description of its name, so a new description never changes what a command means.
     */
    if (status != GRAFT_OK && !strpbrk(path, "./\\")) {
        graft_error unread = job->error;
        status = front_find_shipped(job, path, unread.message, &text);
    }
    FRONT_TRY(status);
    return front_parse_json(job, path, text, 0, root);
}

const front_own_backend *front_find_own_backend(const front_job *job, const char *name) {
    for (size_t i = 0; i < job->backend_count; i++)
        if (!strcmp(job->backends[i].name, name))
            return &job->backends[i];
    return NULL;
}

void front_take_hooks(graft_backend *backend, const front_own_backend *own) {
    if (!own)
        return;
    backend->supports = own->hooks.supports;
    backend->accepts = own->hooks.accepts;
    backend->check = own->hooks.check;
    backend->user = own->hooks.user;
}

graft_status front_read_backend(front_job *job, const char *name, graft_backend *backend) {
    const front_own_backend *own = front_find_own_backend(job, name);
    const char *path = own ? own->base : name;
    json_t *root = NULL, *keys = NULL;
    graft_status status = path ? read_file_or_shipped(job, path, &root) : GRAFT_OK;
    if (status == GRAFT_OK && own)
        status = front_parse_json(job, name, own->keys, 0, &keys);
    if (json_is_object(root) && keys)
        front_merge(job, root, json_incref(keys));
    if (status == GRAFT_OK)
        status = read_description(&(reader){job, path ? path : name}, path ? root : keys, backend);
    front_take_hooks(backend, own);
    json_decref(root);
    json_decref(keys);
    return status;
}
