/* Back-end descriptions in JSON. See docs/backends.md. */
#include "backend_file.h"
#include "../backends/shipped.h"
#include "../plan.h"

enum { FILE_VERSION = 1 };

/* A rule with a misspelt op never fires, or makes a model that no runtime loads. */
static void check_new_ops(const front_reader *r, const graft_rules *rules) {
    graft_string op;
    for (size_t i = 0; i < graft_rules_count(rules); i++)
        for (size_t at = 0; (op = graft_rule_new_op(rules, i, at)).size; at++)
            front_check_op(
                r->job, front_format(r->job, "%s: rule %.*s", r->path, GRAFT_FMT(graft_rule_name(rules, i))),
                op);
}

/* `place` is empty for the whole of the rules, and otherwise names one of their files. */
static graft_status check_rewrites(const front_reader *r, const char *place, graft_string text) {
    graft_rules *rules = NULL;
    graft_error fault;
    graft_status status = graft_rules_parse(text, NULL, &rules, &fault);
    FRONT_NEED(r->job, status != GRAFT_ERR_NO_MEMORY);
    if (status == GRAFT_OK && !place[0])
        check_new_ops(r, rules);
    graft_rules_destroy(rules);
    return status == GRAFT_OK ? GRAFT_OK
                              : front_refuse(r, "rules", front_format(r->job, "%s%s", place, fault.message));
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

static graft_status read_rule_file(const front_reader *r, const char *name, const char **rules) {
    bool is_absolute = strchr("/\\", name[0]) || name[1] == ':';
    int folder_size = is_absolute ? 0 : (int)(file_name(r->path) - r->path);
    const char *path = front_format(r->job, "%.*s%s", folder_size, r->path, name);
    graft_string text;
    graft_status status = front_read_text(r->job, path, &text);
    FRONT_NEED(r->job, status != GRAFT_ERR_NO_MEMORY);
    if (status != GRAFT_OK)
        return front_refuse(r, "rules", front_format(r->job, "%s", r->job->error.message));
    if (!text.size)
        return front_refuse(r, "rules", front_format(r->job, "%s is empty", path));
    FRONT_TRY(check_rewrites(r, front_format(r->job, "%s:", path), text));
    *rules = front_format(r->job, "%.*s", (int)text.size, text.data);
    /* A comment may hold one, but a back end's rules would end there. */
    const char *nul = memchr(text.data, 0, text.size);
    return nul ? front_refuse(r, "rules",
                              front_format(r->job, "%s has a NUL at byte %zu; remove it", path,
                                           (size_t)(nul - text.data)))
               : GRAFT_OK;
}

/* Either the rules themselves, line by line, or their files. A rule has a brace. */
static graft_status read_rewrites(const front_reader *r, json_t *value, const char **rewrites) {
    bool are_lines = false;
    for (size_t i = 0; i < front_item_count(value); i++) {
        if (!json_is_string(front_item_at(value, i)))
            return front_refuse(r, "rules", "expected rules or the name of their file, or a list of either");
        are_lines |= strchr(json_string_value(front_item_at(value, i)), '{') != NULL;
    }
    const char *text = NULL;
    for (size_t i = 0; i < front_item_count(value); i++) {
        const char *item = json_string_value(front_item_at(value, i));
        if (!are_lines) {
            FRONT_TRY(front_read_string(r, "rules", front_item_at(value, i), &item));
            FRONT_TRY(read_rule_file(r, item, &item));
        }
        text = front_format(r->job, "%s%s\n", text ? text : "", item);
    }
    *rewrites = text;
    return text ? check_rewrites(r, "", graft_str(text)) : GRAFT_OK;
}

/* A number, or for bytes also a text such as "2G". */
static graft_status read_amount(const front_reader *r, json_t *object, const char *place, const char *key,
                                double *amount) {
    const json_t *value = json_object_get(object, key);
    bool is_time = !strcmp(key, "launch"), is_bytes = !is_time && strcmp(key, "speed") != 0;
    uint64_t bytes = 0;
    place = front_format(r->job, "%s.%s", place, key);
    if (is_bytes && json_is_string(value))
        FRONT_TRY(front_read_bytes(r, place, value, &bytes));
    *amount = bytes ? (double)bytes : json_number_value(value);
    return value && ((!bytes && !json_is_number(value)) || *amount < (is_time ? 0 : 1))
               ? front_refuse(r, place,
                              is_time    ? "expected a number of seconds, 0 or more"
                              : is_bytes ? "expected a number of bytes a second, 1 or more"
                                         : "expected a number of operations a second, 1 or more")
               : GRAFT_OK;
}

static graft_status read_cost(const front_reader *r, json_t *object, graft_backend *backend) {
    static const char *const keys[] = {"speed", "bandwidth", "link", "launch", "host", NULL};
    static const char *const host_keys[] = {"speed", "bandwidth", NULL};
    if (!object)
        return GRAFT_OK;
    json_t *host = json_object_get(object, "host");
    graft_cost *cost = front_allocate(r->job, 1, sizeof *cost);
    FRONT_NEED(r->job, cost);
    cost->struct_size = sizeof *cost;
    backend->cost = cost;
    FRONT_TRY(front_check_keys(r, "cost", object, keys));
    if (host)
        FRONT_TRY(front_check_keys(r, "cost.host", host, host_keys));
    FRONT_TRY(read_amount(r, object, "cost", "speed", &cost->speed));
    FRONT_TRY(read_amount(r, object, "cost", "bandwidth", &cost->bandwidth));
    FRONT_TRY(read_amount(r, object, "cost", "link", &cost->link));
    FRONT_TRY(read_amount(r, object, "cost", "launch", &cost->launch));
    FRONT_TRY(read_amount(r, host, "cost.host", "speed", &cost->host_speed));
    return read_amount(r, host, "cost.host", "bandwidth", &cost->host_bandwidth);
}

/* Formats share some names of ops, so another format's list would match a few of them by chance. */
static graft_status check_format(const front_reader *r, const json_t *value) {
    const char *own = graft_graph_dialect(r->job->graphs[0])->name, *format = own;
    FRONT_TRY(front_read_string(r, "format", value, &format));
    return strcmp(format, own)
               ? front_refuse(
                     r, "format",
                     front_format(r->job, "it is for \"%s\" models, but this one is \"%s\"", format, own))
               : GRAFT_OK;
}

static graft_status read_description(const front_reader *r, json_t *root, graft_backend *backend) {
    static const char *const keys[] = {
        "version",  "name",          "description", "source",          "format",
        "stateful", "static_shapes", "max_weights", "rules",           "types",
        "sizes",    "ops",           "cost",        "max_activations", NULL};
    int64_t version = FILE_VERSION;
    FRONT_TRY(front_read_number(r, "version", json_object_get(root, "version"), 1, INT32_MAX, &version));
    if (version != FILE_VERSION)
        return front_refuse(r, "version", front_format(r->job, "this graft reads version %d", FILE_VERSION));
    FRONT_TRY(front_check_keys(r, "", root, keys));
    FRONT_TRY(check_format(r, json_object_get(root, "format")));
    const char *file = file_name(r->path);
    *backend =
        (graft_backend){sizeof *backend, front_format(r->job, "%.*s", (int)strcspn(file, "."), file), ""};
    FRONT_TRY(front_read_string(r, "name", json_object_get(root, "name"), &backend->name));
    FRONT_TRY(front_read_flag(r, root, "stateful", &backend->stateful));
    FRONT_TRY(front_read_flag(r, root, "static_shapes", &backend->static_shapes));
    FRONT_TRY(
        front_read_bytes(r, "max_weights", json_object_get(root, "max_weights"), &backend->max_weight_bytes));
    FRONT_TRY(front_read_bytes(r, "max_activations", json_object_get(root, "max_activations"),
                               &backend->max_activation_bytes));
    FRONT_TRY(read_cost(r, json_object_get(root, "cost"), backend));
    FRONT_TRY(read_rewrites(r, json_object_get(root, "rules"), &backend->rewrites));
    return front_read_op_rules(r, root, backend);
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
        status = read_description(&(front_reader){job, path ? path : name}, path ? root : keys, backend);
    front_take_hooks(backend, own);
    json_decref(root);
    json_decref(keys);
    return status;
}
