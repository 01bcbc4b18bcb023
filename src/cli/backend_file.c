/* Back-end descriptions in JSON. See docs/backends.md. */
#include "plan.h"

enum { FILE_VERSION = 1, MOST_RANK = 63 };

typedef struct reader {
    cli_job *job;
    const char *path;
} reader;

static graft_status refuse(const reader *r, const char *place, const char *problem) {
    return graft_fail(&r->job->error, GRAFT_ERR_INVALID, "%s: %s%s%s", r->path, place, *place ? ": " : "",
                      problem);
}

static graft_status refuse_name(const reader *r, const char *place, const char *kind, graft_nearest nearest) {
    return refuse(r, place,
                  cli_format(r->job, "unknown %s \"%.*s\"; did you mean \"%.*s\"?", kind,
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
    *text = value ? cli_format(r->job, "%s", json_string_value(value)) : *text;
    return GRAFT_OK;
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
                      cli_format(r->job, "expected a whole number from %lld to %lld", (long long)least,
                                 (long long)most));
    *number = value ? whole_of(value) : *number;
    return GRAFT_OK;
}

/* A number, or {"min": N, "max": N}, which leaves alone what it does not give. */
static graft_status read_range(const reader *r, const char *place, json_t *value, int64_t least, int64_t most,
                               int64_t range[2]) {
    static const char *const keys[] = {"min", "max", NULL};
    if (json_is_object(value))
        CLI_TRY(check_keys(r, place, value, keys));
    for (size_t end = 0; end < 2; end++)
        CLI_TRY(read_number(r, place, json_is_object(value) ? json_object_get(value, keys[end]) : value,
                            least, most, &range[end]));
    return range[0] > range[1] ? refuse(r, place, "min is above max") : GRAFT_OK;
}

static graft_status check_not_empty(const reader *r, const char *place, const json_t *value) {
    return value && !item_count(value) ? refuse(r, place, "an empty list allows nothing") : GRAFT_OK;
}

static graft_status read_types(const reader *r, const char *place, json_t *value, graft_op_rule *rule) {
    if (!value)
        return GRAFT_OK;
    CLI_TRY(check_not_empty(r, place, value));
    graft_type *types = cli_allocate(r->job, rule->type_count = item_count(value), sizeof *types);
    rule->types = types;
    for (size_t i = 0; i < rule->type_count; i++) {
        const char *name = NULL;
        CLI_TRY(read_text(r, place, item_at(value, i), &name));
        if (!(types[i] = graft_type_from_name(graft_str(name))))
            return refuse_name(r, place, "type", cli_nearest_type(name));
    }
    return GRAFT_OK;
}

static graft_status read_ranks(const reader *r, const char *place, json_t *value, uint64_t *ranks) {
    CLI_TRY(check_not_empty(r, place, value));
    for (size_t i = 0; i < item_count(value); i++) {
        int64_t range[2] = {0, MOST_RANK};
        CLI_TRY(read_range(r, place, item_at(value, i), 0, MOST_RANK, range));
        for (int64_t rank = range[0]; rank <= range[1]; rank++)
            *ranks |= (uint64_t)1 << rank;
    }
    return GRAFT_OK;
}

static graft_status read_slots(const reader *r, const char *place, json_t *value, graft_op_rule *rule) {
    uint32_t *slots = cli_allocate(r->job, rule->constant_input_count = item_count(value), sizeof *slots);
    rule->constant_inputs = slots;
    for (size_t i = 0; i < rule->constant_input_count; i++) {
        int64_t slot = 0;
        CLI_TRY(read_number(r, place, item_at(value, i), 0, UINT32_MAX, &slot));
        slots[i] = (uint32_t)slot;
    }
    return GRAFT_OK;
}

static graft_status read_value(const reader *r, const char *place, json_t *value, graft_attr *attr) {
    if (json_is_null(value))
        return GRAFT_OK;
    size_t count = attr->count = item_count(value), strings = 0, wholes = 0, reals = 0;
    int64_t *ints = cli_allocate(r->job, count, sizeof *ints);
    float *floats = cli_allocate(r->job, count, sizeof *floats);
    graft_string *texts = cli_allocate(r->job, count, sizeof *texts);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = item_at(value, i);
        strings += json_is_string(item);
        wholes += is_whole(item) || json_is_boolean(item);
        reals += json_is_real(item) && !is_whole(item);
        ints[i] = whole_of(item) + json_is_true(item);
        floats[i] = (float)json_number_value(item);
        texts[i] = graft_str(json_is_string(item) ? cli_format(r->job, "%s", json_string_value(item)) : "");
    }
    if (strings != count && wholes + reals != count)
        return refuse(r, place, "expected numbers, booleans or strings, or lists of one of these kinds");
    attr->is_list = json_is_array(value);
    attr->kind = strings ? GRAFT_ATTR_STRING : reals ? GRAFT_ATTR_FLOAT : GRAFT_ATTR_INT;
    attr->as.items = strings ? (const void *)texts : reals ? (const void *)floats : ints;
    return GRAFT_OK;
}

static graft_status read_attrs(const reader *r, const char *place, json_t *object, graft_op_rule *rule) {
    if (object && !json_is_object(object))
        return refuse(r, place, "expected an object");
    size_t count = 0;
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry))
        count += item_count(json_object_iter_value(entry));
    graft_attr *attrs = cli_allocate(r->job, count, sizeof *attrs);
    rule->attrs = attrs;
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry)) {
        const char *name = cli_format(r->job, "%s", json_object_iter_key(entry)),
                   *here = cli_format(r->job, "%s.%s", place, name);
        json_t *values = json_object_iter_value(entry);
        CLI_TRY(check_not_empty(r, here, values));
        for (size_t i = 0; i < item_count(values); i++) {
            attrs[rule->attr_count].name = graft_str(name);
            CLI_TRY(read_value(r, here, item_at(values, i), &attrs[rule->attr_count++]));
        }
    }
    return GRAFT_OK;
}

static graft_status read_limits(const reader *r, const char *place, json_t *limits, graft_op_rule *rule) {
    static const char *const keys[] = {"op",    "types",  "attrs",           "rank",
                                       "opset", "device", "constant_inputs", NULL};
    int64_t versions[2] = {0, INT64_MAX};
    CLI_TRY(check_keys(r, place, limits, keys));
#define AT(key) cli_format(r->job, "%s." key, place), json_object_get(limits, key)
    CLI_TRY(read_types(r, AT("types"), rule));
    CLI_TRY(read_attrs(r, AT("attrs"), rule));
    CLI_TRY(read_ranks(r, AT("rank"), &rule->ranks));
    CLI_TRY(read_range(r, AT("opset"), 1, INT32_MAX, versions));
    CLI_TRY(read_text(r, AT("device"), &rule->device));
    CLI_TRY(read_slots(r, AT("constant_inputs"), rule));
#undef AT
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
        cli_warn("%s: %s: no %s in the model has the attribute \"%s\"; did you mean \"%s\"?", r->path, place,
                 cli_printable(r->job, graft_str(op)), cli_printable(r->job, name),
                 cli_printable(r->job, nearest.best));
}

/* An op's name, or the names in "op" of an object. */
static json_t *names_in(json_t *entry) {
    return json_is_object(entry) ? json_object_get(entry, "op") : entry;
}

static graft_status read_ops(const reader *r, json_t *entries, graft_op_rule defaults,
                             graft_backend *backend) {
    if (!json_is_array(entries))
        return refuse(r, "ops", "expected a list of ops");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(entries); i++)
        count += item_count(names_in(json_array_get(entries, i)));
    graft_op_rule *rules = cli_allocate(r->job, count, sizeof *rules);
    backend->rules = rules;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i), *names = names_in(entry);
        const char *place = cli_format(r->job, "ops[%zu]", i);
        graft_op_rule rule = defaults;
        if (json_is_object(entry))
            CLI_TRY(read_limits(r, place, entry, &rule));
        if (!item_count(names))
            return refuse(r, place, "it names no op; expected the key \"op\"");
        for (size_t at = 0; at < item_count(names); at++) {
            CLI_TRY(read_text(r, place, item_at(names, at), &rule.op));
            cli_check_op(r->job, cli_format(r->job, "%s: %s", r->path, place), graft_str(rule.op));
            for (size_t limit = 0; limit < rule.attr_count; limit++)
                if (rule.attrs[limit].kind == GRAFT_ATTR_NONE)
                    check_spelling(r, place, rule.op, rule.attrs[limit].name);
            rules[backend->rule_count++] = rule;
        }
    }
    return GRAFT_OK;
}

static graft_status read_description(const reader *r, json_t *root, graft_backend *backend) {
    static const char *const keys[] = {"version", "name", "description", "stateful", "types", "ops", NULL};
    const json_t *stateful = json_object_get(root, "stateful");
    int64_t version = FILE_VERSION;
    CLI_TRY(read_number(r, "version", json_object_get(root, "version"), 1, INT32_MAX, &version));
    if (version != FILE_VERSION)
        return refuse(r, "version", cli_format(r->job, "this graft reads version %d", FILE_VERSION));
    CLI_TRY(check_keys(r, "", root, keys));
    if (stateful && !json_is_boolean(stateful))
        return refuse(r, "stateful", "expected true or false");
    const char *file = process_file_name(r->path);
    *backend = (graft_backend){sizeof *backend, cli_format(r->job, "%.*s", (int)strcspn(file, "."), file), "",
                               .stateful = json_is_true(stateful)};
    graft_op_rule defaults = GRAFT_OP_RULE_INIT;
    CLI_TRY(read_text(r, "name", json_object_get(root, "name"), &backend->name));
    CLI_TRY(read_types(r, "types", json_object_get(root, "types"), &defaults));
    return read_ops(r, json_object_get(root, "ops"), defaults, backend);
}

graft_status cli_read_backend(cli_job *job, const char *path, graft_backend *backend) {
    json_t *root;
    CLI_TRY(cli_read_json(job, path, 0, &root));
    graft_status status = read_description(&(reader){job, path}, root, backend);
    json_decref(root);
    return status;
}
