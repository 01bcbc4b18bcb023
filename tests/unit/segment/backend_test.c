/* What a back end's author uses: rules, vetoes, selectors, constants and engine nodes. */
#include "graphs.h"

static void assert_plan(const char *format, const char *text, const graft_partition_options *options,
                        const char *expected, const char *last_reason) {
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = format ? test_parse_model(format, text) : test_parse(text);
    graft_plan *plan;
    assert_ok(graft_plan_create(graph, options, &plan, &test_error));
    assert_text(test_describe_plan(graph, plan, false, &storage), expected);
    if (last_reason)
        assert_string_equal(graft_plan_left_out(plan, graft_plan_left_out_count(plan) - 1)->text,
                            last_reason);
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

#define PRODUCT "x = Placeholder() {dtype = float32}; m = MatMul(x, x) {T = float32}"
#define RULE(...)                                                                                            \
    { sizeof(graft_op_rule), "MatMul", __VA_ARGS__ }

static const graft_type types[] = {GRAFT_TYPE_INT8, GRAFT_TYPE_FLOAT32};
static const int64_t flags[] = {0, 1};
static const graft_attr transposes[] = {{{"transpose_a", 11}, GRAFT_ATTR_INT, false, 1, {&flags[1]}},
                                        {{"transpose_a", 11}, GRAFT_ATTR_INT, false, 1, {&flags[0]}}};
static const uint32_t second_slot = 1;

static const struct rule_case {
    const char *name;
    graft_op_rule rule;
    const char *reason;
} rules[] = {
    {"a listed type", RULE(.types = types, .type_count = 2)},
    {"another type", RULE(.types = types, .type_count = 1),
     "input 0 is float32, which the back end does not take"},
    {"a default value", RULE(.attrs = transposes, .attr_count = 2)},
    {"another value", RULE(.attrs = transposes, .attr_count = 1),
     "attribute transpose_a is false, which the back end does not take"},
    {"an unknown rank", RULE(.ranks = 1 << 2), "the rank of input 0 is unknown"},
    {"an unknown version", RULE(.min_version = 7), "its opset version is unknown"},
    {"another device", RULE(.device = "*GPU*"), "its device, \"\", is not \"*GPU*\""},
    {"a weight that is fed", RULE(.constant_inputs = &second_slot, .constant_input_count = 1),
     "input 1 is a value that callers can feed, not a constant"},
};

static void check_rule(void **state) {
    const struct rule_case *row = *state;
    graft_backend backend = {sizeof backend, .rules = &row->rule, .rule_count = 1};
    assert_plan("graphdef", PRODUCT, &(graft_partition_options){sizeof(graft_partition_options), &backend, 1},
                row->reason ? "" : "{m}", row->reason);
}

static bool compiles_one_node(void *offers, const graft_graph *graph, const graft_segment *segment,
                              const char **reason) {
    (void)graph;
    ++*(int *)offers;
    *reason = "too hard";
    return segment->node_count == 1;
}

static void a_vetoed_segment_goes_to_the_next_back_end(void **state) {
    const char *text = "x = In(); a = S(x); u = U(a); b = T(u); c = S(b); d = S(c)";
    int offers = 0;
    graft_backend backends[] = {{sizeof *backends, "npu", "S", .user = &offers, .accepts = compiles_one_node},
                                {sizeof *backends, "dsp", "S,T"}};
    (void)state;
    assert_plan(NULL, text, &(graft_partition_options){sizeof(graft_partition_options), backends, 1}, "{a}",
                "too hard");
    assert_int_equal(offers, 2);
    assert_plan(NULL, text, &(graft_partition_options){sizeof(graft_partition_options), backends, 2},
                "{a} {b,c,d}", NULL);
}

static void forget(void *taken) {
    *(int *)taken = 0;
}

static bool is_conv(void *taken, const graft_graph *graph, graft_node_id node) {
    (void)taken;
    return graft_string_is(graft_node_op(graph, node), "Conv");
}

static bool no_input(void *taken, const graft_graph *graph, graft_node_id member, graft_node_id node) {
    (void)taken, (void)graph, (void)member, (void)node;
    return false;
}

static bool one_relu(void *taken, const graft_graph *graph, graft_node_id member, graft_node_id node) {
    (void)member;
    return graft_string_is(graft_node_op(graph, node), "Relu") && !(*(int *)taken)++;
}

static void only_pairs(void *taken, const graft_graph *graph, const graft_node_id *nodes, size_t count,
                       bool *keep) {
    (void)taken, (void)graph, (void)nodes;
    memset(keep, count == 2, count);
}

static void a_selector_finds_a_pattern(void **state) {
    int taken = 0;
    graft_selector selector = {sizeof selector, forget, is_conv, no_input, one_relu, only_pairs, &taken};
    graft_backend backend = {sizeof backend, .selector = &selector};
    (void)state;
    assert_plan(
        NULL,
        "x = In(); a = Conv(x); b = Relu(a); c = Relu(b); d = Conv(c); W = Const(); e = Conv(d, W); f = "
        "Relu(e)",
        &(graft_partition_options){sizeof(graft_partition_options), &backend, 1, .strategy = GRAFT_SELECTOR},
        "{a,b} {W,e,f}", "the selector did not take it");
}

static void reads_constants_but_not_variables(void **state) {
    graft_arena storage;
    graft_tensor tensor;
    (void)state;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse(
        "k = Const() {size = 7}; i = Identity(k); v = Ref(); r = Identity(v); f = Const(); n = Neg(k)");
    test_declare(graph, "f", NULL);
    assert_ok(graft_port_constant(graph, test_port(graph, "i"), &storage, &tensor, &test_error));
    assert_int_equal(graft_shape_elements(tensor.shape), 7);
    assert_fails(graft_port_constant(graph, test_port(graph, "r"), &storage, &tensor, &test_error),
                 GRAFT_ERR_NOT_FOUND, "checkpoint variable");
    assert_fails(graft_port_constant(graph, test_port(graph, "f"), &storage, &tensor, &test_error),
                 GRAFT_ERR_NOT_FOUND, "can feed");
    assert_fails(graft_port_constant(graph, test_port(graph, "n"), &storage, &tensor, &test_error),
                 GRAFT_ERR_NOT_FOUND, "run time");
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static graft_status compile(void *successes, const graft_graph *graph, graft_node_id call,
                            graft_region_id function, graft_arena *storage, const graft_attr **attrs,
                            size_t *count, graft_error *err) {
    graft_string blob = graft_node_name(graph, graft_first_node(graph, function));
    graft_attr attr =
        graft_attr_of("blob", GRAFT_ATTR_STRING, graft_arena_copy(storage, &blob, 1, sizeof blob));
    (void)call;
    *attrs = graft_arena_copy(storage, &attr, *count = 1, sizeof attr);
    return (*(int *)successes)-- ? GRAFT_OK : graft_fail(err, GRAFT_ERR_UNSUPPORTED, "no licence");
}

static void makes_engine_nodes_all_or_nothing(void **state) {
    const char *text = "x = In(); a = S(x); u = U(a); b = S(u)";
    int successes = 1;
    graft_engine engine = {sizeof engine, "Engine", "fallback", .make_attrs = compile, .user = &successes};
    graft_backend backend = {sizeof backend, .except = "U", .engine = &engine};
    graft_partition_options options = {sizeof options, &backend, 1, .name_prefix = "e"};
    graft_arena storage;
    graft_attr attr;
    (void)state;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse(text);
    assert_fails(graft_partition(graph, &options, &test_error), GRAFT_ERR_UNSUPPORTED, "no licence");
    assert_graph(graph, text);
    assert_ok(graft_partition(graph, &options, &test_error));
    graft_node_id node = test_node(graph, "e1");
    assert_text(graft_node_op(graph, node), "Engine");
    assert_ok(graft_node_attr(graph, node, graft_str("blob"), &storage, &attr, &test_error));
    assert_text(attr.as.strings[0], "b");
    assert_ok(graft_node_attr(graph, node, graft_str("fallback"), &storage, &attr, &test_error));
    assert_text(attr.as.strings[0], "e1");
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static void a_compiled_engine_is_flagged_and_a_call_outside_the_limits_is_refused(void **state) {
    graft_backend backend = {sizeof backend, .except = "Erf"};
    graft_partition_options options = {sizeof options, &backend, 1, .name_prefix = "e"};
    graft_string blob = graft_str("code");
    graft_attr compiled = graft_attr_of("serialized_segment", GRAFT_ATTR_STRING, &blob), flag;
    graft_arena storage;
    graft_engine engine;
    (void)state;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse_model(
        "graphdef", "x = Placeholder() {dtype = float32}; a = Neg(x) {T = float32}; e = Erf(a) {T = float32};"
                    "c = Cast(e) {SrcT = float32, DstT = int64}");
    assert_ok(graft_partition(graph, &options, &test_error));
    assert_ok(graft_engine_preset(graph, "engine", &storage, &engine, &test_error));
    assert_fails(graft_call_to_engine(graph, test_node(graph, "e1"), &engine, NULL, 0, &test_error),
                 GRAFT_ERR_UNSUPPORTED, "the type of one of its outputs");
    assert_ok(graft_call_to_engine(graph, test_node(graph, "e0"), &engine, &compiled, 1, &test_error));
    assert_ok(graft_node_attr(graph, test_node(graph, "e0"), graft_str("static_engine"), &storage, &flag,
                              &test_error));
    assert_int_equal(flag.as.ints[0], 1);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vetoed_segment_goes_to_the_next_back_end),
        cmocka_unit_test(a_selector_finds_a_pattern), cmocka_unit_test(reads_constants_but_not_variables),
        cmocka_unit_test(makes_engine_nodes_all_or_nothing),
        cmocka_unit_test(a_compiled_engine_is_flagged_and_a_call_outside_the_limits_is_refused)};
    return run_table(rules, check_rule) + cmocka_run_group_tests(tests, NULL, NULL);
}
