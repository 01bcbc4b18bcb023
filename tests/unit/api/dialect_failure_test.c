/* A dialect's callback that fails stops the call that asked it, and is the last one called. */
#include "graph/graph.h"
#include "graphs.h"

typedef struct script {
    long calls, fails_at;
    const char *failed_in;
} script;

static graft_status called(void *state, const char *callback, graft_error *err) {
    script *s = state;
    if (!s->fails_at || ++s->calls != s->fails_at)
        return GRAFT_OK;
    s->failed_in = callback;
    return graft_fail(err, GRAFT_ERR_IO, "the runtime is gone");
}

static graft_status describe(void *state, const graft_graph *graph, graft_node_id node, graft_arena *scratch,
                             graft_node_facts *facts, graft_error *err) {
    static const graft_type type = GRAFT_TYPE_FLOAT32;
    graft_string op = graft_node_op(graph, node);
    (void)scratch;
    facts->traits = graft_string_is(op, "Const")      ? GRAFT_TRAIT_CONSTANT
                    : graft_string_is(op, "In")       ? GRAFT_TRAIT_INPUT
                    : graft_string_is(op, "Identity") ? GRAFT_TRAIT_IDENTITY
                                                      : 0;
    facts->output_types = &type;
    facts->output_count = 1;
    return called(state, __func__, err);
}

static graft_status make_node(void *state, const graft_graph *graph, const graft_node_request *request,
                              graft_arena *scratch, graft_node_spec *spec, graft_error *err) {
    (void)scratch;
    spec->op = request->role == GRAFT_ROLE_CALL
                   ? graft_region_name(graph, request->function)
                   : graft_str(request->role == GRAFT_ROLE_CONSTANT ? "Const" : "Identity");
    return called(state, __func__, err);
}

static graft_status default_attr(void *state, const graft_graph *graph, graft_string op, graft_string name,
                                 graft_arena *storage, graft_attr *attr, graft_error *err) {
    static const int64_t units = 4;
    (void)graph, (void)op, (void)storage;
    if (graft_string_is(name, "units"))
        *attr = graft_attr_of("units", GRAFT_ATTR_INT, &units);
    return called(state, __func__, err);
}

static graft_status constant(void *state, const graft_graph *graph, graft_node_id node, graft_arena *storage,
                             graft_tensor *tensor, graft_error *err) {
    static const int64_t size = 4;
    (void)graph, (void)node, (void)storage;
    *tensor = (graft_tensor){GRAFT_TYPE_FLOAT32, {1, &size}};
    return called(state, __func__, err);
}

static graft_status shape(void *state, const graft_graph *graph, graft_port port, graft_arena *storage,
                          graft_shape *stated, graft_error *err) {
    static const int64_t dims[] = {1000, 4};
    (void)storage;
    if (graft_node_traits(graph, port.node) & GRAFT_TRAIT_INPUT)
        *stated = (graft_shape){2, dims};
    return called(state, __func__, err);
}

static graft_status shape_formula(void *state, const graft_graph *graph, graft_node_id node,
                                  graft_arena *storage, graft_string *formula, graft_error *err) {
    (void)storage;
    if (graft_node_input_count(graph, node))
        *formula = GRAFT_S("[in0[0], units]");
    return called(state, __func__, err);
}

static graft_status check_name(void *state, graft_string name, graft_error *err) {
    (void)name;
    return called(state, __func__, err);
}

static graft_status check_node(void *state, const graft_graph *graph, graft_node_id node,
                               graft_arena *scratch, graft_error *err) {
    (void)graph, (void)node, (void)scratch;
    return called(state, __func__, err);
}

static graft_status scopes(void *state, const graft_graph *graph, graft_node_id node, graft_arena *storage,
                           const graft_string **out_scopes, size_t *out_count, graft_error *err) {
    (void)graph, (void)node, (void)storage, (void)out_scopes;
    *out_count = 0;
    return called(state, __func__, err);
}

static const graft_dialect dialect = {sizeof dialect,
                                      "failing",
                                      GRAFT_DIALECT_NAMES_NODES,
                                      .describe = describe,
                                      .make_node = make_node,
                                      .default_attr = default_attr,
                                      .constant = constant,
                                      .shape = shape,
                                      .check_name = check_name,
                                      .check_node = check_node,
                                      .shape_formula = shape_formula,
                                      .scopes = scopes};

static graft_status find_backend(void *user, const char *name, graft_backend *backend, graft_error *err) {
    static const int64_t units = 4;
    static const graft_attr allowed = {{"units", 5}, GRAFT_ATTR_INT, false, 1, {&units}};
    static const graft_size_range sizes = {1, 1000};
    static const graft_op_rule rule = {sizeof rule,     "Add",           .attrs = &allowed,
                                       .attr_count = 1, .sizes = &sizes, .size_count = 1};
    (void)user, (void)name, (void)err;
    backend->rules = &rule;
    backend->rule_count = 1;
    backend->rewrites = "rule r { y = Host(x, k) where splat(k) == 0 => y = Add(x, 1.0) }";
    return GRAFT_OK;
}

static const struct row {
    const char *name; /* A pipeline. */
} rows[] = {{"partition(except=Host)"},
            {"partition(backend=npu, max-weights=16)"},
            {"partition(stages=2)"},
            {"cse"},
            {"simplify"},
            {"lower(backend=npu)"},
            {"partition(except=Host), inline(all)"}};

static void fail_at_each_call(void **state) {
    const struct row *row = *state;
    graft_pipeline_options options = {sizeof options, .verify = true, .backend = find_backend};
    graft_graph *graph;
    script s = {0};
    assert_ok(graft_graph_create(&(graft_graph_options){sizeof(graft_graph_options), NULL, &dialect, &s},
                                 &graph, &test_error));
    assert_ok(graft_graph_parse(graph,
                                GRAFT_S("x = In(); k = Const(); l = Const(); i = Identity(l); a = Add(x, k);"
                                        "h = Host(a, k); y = Add(h, i)"),
                                &test_error));
    uint64_t version = graph->version;
    for (s.fails_at = 1;; s = (script){.fails_at = s.fails_at + 1}) {
        graft_status status = graft_pipeline_run(graph, row->name, &options, &test_error);
        if (!s.failed_in) {
            assert_ok(status);
            break;
        }
        /* To lowering, a node that fails its check means a rule that breaks the model. */
        bool blames_rule = status == GRAFT_ERR_INVALID && !strcmp(s.failed_in, "check_node");
        assert_fails(status, blames_rule ? status : GRAFT_ERR_IO, "the runtime is gone");
        assert_int_equal(s.calls, s.fails_at);
        assert_int_equal(graph->version, version);
    }
    assert_true(s.calls > 1);
    graft_graph_destroy(graph);
}

int main(void) {
    return run_table(rows, fail_at_each_call);
}
