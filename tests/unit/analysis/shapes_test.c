/* The shape analysis: its updates, its failures, and what a host's dialect can tell it. */
#include "analysis/shapes/shapes.h"
#include "formats/onnx/shapes/rules.h"
#include "graphs.h"
#include "segment/plan.h"

static graft_graph *onnx_graph(const char *text, const graft_allocator *allocator) {
    graft_load_options options = {sizeof options, .format = "onnx", .allocator = allocator};
    graft_graph *graph;
    assert_ok(graft_model_create(&options, &graph, &test_error));
    assert_ok(graft_graph_parse(graph, graft_str(text), &test_error));
    return graph;
}

static void set_shape(graft_graph *graph, const char *port, const char *shape) {
    assert_ok(graft_port_set_shape(graph, test_port(graph, port), graft_str(shape), &test_error));
}

/* "n,4", where a size that depends on data is "?", or "*" for an unknown rank. */
static graft_string shape_text(graft_shapes *shapes, graft_port port, graft_arena *storage) {
    graft_inferred inferred;
    graft_buffer text = {storage};
    assert_ok(graft_shapes_of(shapes, port, storage, &inferred, &test_error));
    assert_true(graft_buffer_append(&text, graft_str(inferred.shape.rank < 0 ? "*" : "")));
    for (int64_t axis = 0; axis < inferred.shape.rank; axis++)
        assert_true(graft_buffer_append(&text, graft_str(axis ? "," : "")) &&
                    graft_buffer_append(&text, inferred.sizes[axis].kind == GRAFT_SIZE_DYNAMIC
                                                   ? GRAFT_S("?")
                                                   : inferred.sizes[axis].text));
    assert_true(graft_buffer_append(&text, (graft_string){"", 1}));
    return graft_str(text.bytes.items);
}

static const char model[] =
    "inputs(x: float32, u: float32, p: bool, turns: int64);"
    "t = Constant() {value = int64(2)[-1, 2]}; a = Relu(x); b = Concat(a, u) {axis = 0}; c = Transpose(b);"
    "s = Shape(c); d = ConstantOfShape(s); e = f(d); g = Neg(e); h = f(a);"
    "i = If(p) body then_branch { v = Neg(g); outputs(v) } body else_branch { w = Abs(d); outputs(w) };"
    "j = Loop(turns, _, i) body body { inputs(turn: int64, go: bool, state: float32); again = Identity(go);"
    "    next = Concat(state, g) {axis = 1}; outputs(again, next) };"
    "k = Neg(j); z = NonZero(k); r = Reshape(h, t); y = Neg(r); outputs(y, z, k);"
    "function f { inputs(q: float32); l = Neg(q); o = Concat(l, q) {axis = 1}; outputs(o) }";

static graft_graph *set_up_model(void *user, const graft_allocator *allocator) {
    (void)user;
    graft_graph *graph = onnx_graph(model, allocator);
    set_shape(graph, "x", "[n, 4]");
    set_shape(graph, "u", "[m, 4]");
    return graph;
}

static void goes_through_calls_branches_and_loops(void **state) {
    (void)state;
    static const char *const expected[][2] = {{"c", "4,n+m"}, {"e", "4,2*n+2*m"}, {"h", "n,8"},  {"i", "4,?"},
                                              {"j", "4,?"},   {"z", "2,?"},       {"y", "4*n,2"}};
    graft_graph *graph = set_up_model(NULL, NULL);
    graft_shapes *shapes;
    assert_ok(graft_shapes_create(graph, &shapes, &test_error));
    for (size_t i = 0; i < GRAFT_COUNT(expected); i++)
        assert_text(shape_text(shapes, test_port(graph, expected[i][0]), &graph->arena), expected[i][1]);
    graft_shapes_destroy(shapes);
    graft_graph_destroy(graph);
}

/* Reads only older nodes of the same region, so no cycle comes of it. */
static graft_status edit_at_random(graft_graph *graph, uint64_t *seed) {
    static const char *const ops[] = {"Neg",     "Transpose", "Flatten", "Squeeze",
                                      "NonZero", "ReduceSum", "f",       "Unknown"};
    graft_node_id node = {1 + test_random(seed, graph->nodes.count - 1)};
    graft_port source = graft_port_at(1 + test_random(seed, node.raw), 0);
    graft_region_id region = {graft_node_at(graph, node.raw)->region};
    graft_string op = graft_str(ops[test_random(seed, GRAFT_COUNT(ops))]);
    int64_t axis = test_random(seed, 2);
    graft_attr attr = graft_attr_of("axis", GRAFT_ATTR_INT, &axis);
    graft_node_spec spec = {sizeof spec, op, .inputs = &source, .input_count = 1, .output_count = 1};
    graft_node_id added;
    switch (test_random(seed, 6)) {
    case 0: return graft_node_set_attr(graph, node, &attr, NULL);
    case 1:
        return graft_node_input_count(graph, node) == 1 ? graft_node_set_op(graph, node, op, NULL)
                                                        : GRAFT_ERR_INVALID;
    case 2: return graft_nodes_remove(graph, &node, 1, NULL);
    case 3:
        GRAFT_TRY(graft_node_add(graph, region, &spec, &added, NULL));
        return graft_node_set_input(graph, node, 0, graft_output_of(added, 0), NULL);
    default: return graft_node_set_input(graph, node, test_random(seed, 2), source, NULL);
    }
}

static bool is_same_or_vaguer(graft_string got, graft_string expected) {
    graft_string one, other;
    if (graft_string_is(got, "*"))
        return true;
    while (graft_string_split(&got, ',', &one))
        if (!graft_string_split(&expected, ',', &other) ||
            !(graft_string_is(one, "?") || graft_string_equal(one, other)))
            return false;
    return !expected.size;
}

/* In a function, what held for earlier calls stays in. */
static void assert_same_as_from_scratch(graft_shapes *followed, uint64_t seed, graft_arena *storage) {
    const graft_graph *graph = followed->graph;
    graft_shapes *fresh;
    assert_ok(graft_shapes_create(graph, &fresh, &test_error));
    assert_int_equal(graft_shapes_check(followed, NULL), graft_shapes_check(fresh, NULL));
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        for (uint32_t index = 0;
             graft_node_at(graph, id)->region && index < graft_node_at(graph, id)->port_count; index++) {
            graft_port port = graft_port_at(id, index);
            graft_string got = shape_text(followed, port, storage),
                         expected = shape_text(fresh, port, storage);
            bool in_function = graft_outermost_region(graph, graft_node_at(graph, id)->region) != GRAFT_MAIN;
            if (!(in_function ? is_same_or_vaguer : graft_string_equal)(got, expected))
                fail_msg("seed %d: %.*s is [%s], not [%s], in\n%s", (int)seed,
                         GRAFT_FMT(graft_port_label(graph, port, storage)), got.data, expected.data,
                         test_print(graph, 0, storage).data);
        }
    graft_shapes_destroy(fresh);
}

static void updates_equal_inference_from_scratch(void **state) {
    (void)state;
    enum { SEEDS = 300, STEPS = 16 };
    size_t edits = 0;
    for (uint64_t start = 0; start < SEEDS; start++) {
        uint64_t seed = start;
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        graft_graph *graph = set_up_model(NULL, NULL);
        graft_shapes *shapes;
        graft_transaction all = graft_graph_begin(graph);
        assert_ok(graft_shapes_create(graph, &shapes, &test_error));
        assert_ok(graft_shapes_check(shapes, &test_error));
        for (int step = 0; step < STEPS; step++) {
            graft_transaction one = graft_graph_begin(graph);
            graft_status status = edit_at_random(graph, &seed);
            status = status == GRAFT_OK ? graft_graph_verify(graph, NULL) : status;
            edits += graft_graph_end(graph, one, status) == GRAFT_OK;
            if (status == GRAFT_OK && test_random(&seed, 3))
                assert_same_as_from_scratch(shapes, start, &storage);
        }
        graft_graph_end(graph, all, GRAFT_ERR_CANCELLED);
        assert_same_as_from_scratch(shapes, start, &storage);
        graft_shapes_destroy(shapes);
        graft_graph_destroy(graph);
        graft_arena_release(&storage);
    }
    assert_true(edits > SEEDS * 3);
}

/* The edit changes no fact in the body, where the rank is unknown. */
static void an_edit_in_a_short_loop_reaches_its_outputs(void **state) {
    (void)state;
    graft_graph *graph = onnx_graph(
        "inputs(x: float32); turns = Constant() {value = int64()[2]}; first = Constant() {value = "
        "int64(1)[0]};"
        "last = Constant() {value = int64(1)[-1]};"
        "y = Loop(turns, _, x) body body { inputs(turn: int64, go: bool, v: float32);"
        "    again = Constant() {value = bool()[1]}; a = Unsqueeze(v, first); b = Unsqueeze(v, last);"
        "    w = Neg(a); outputs(again, w) }; outputs(y)",
        NULL);
    graft_shapes *shapes;
    set_shape(graph, "x", "[n]");
    assert_ok(graft_shapes_create(graph, &shapes, &test_error));
    assert_text(shape_text(shapes, test_port(graph, "y"), &graph->arena), "1,1,n");
    graft_region_id body = graft_node_body(graph, test_port(graph, "y").node, 0);
    graft_port w, b;
    assert_ok(graft_find_port(graph, body, GRAFT_S("w"), &w, &test_error));
    assert_ok(graft_find_port(graph, body, GRAFT_S("b"), &b, &test_error));
    assert_text(shape_text(shapes, w, &graph->arena), "*");
    assert_ok(graft_node_set_input(graph, w.node, 0, b, &test_error));
    assert_text(shape_text(shapes, test_port(graph, "y"), &graph->arena), "n,1,1");
    graft_shapes_destroy(shapes);
    graft_graph_destroy(graph);
}

static void a_convolution_needs_whole_groups(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model(
        "graphdef", "x = Placeholder() {dtype = float32}; w = Placeholder() {dtype = float32};"
                    "y = Conv2D(x, w) {T = float32, strides = [1, 1, 1, 1], padding = \"SAME\"}");
    set_shape(graph, "w", "[3, 3, 1, 4]");
    set_shape(graph, "x", "[1, 8, 8, 2]");
    assert_fails(graft_port_set_shape(graph, test_port(graph, "x"), GRAFT_S("[1, 8, 8, 3]"), &test_error),
                 GRAFT_ERR_INVALID, "does not fit");
    graft_graph_destroy(graph);
}

static bool is_set(void *flag) {
    return *(bool *)flag;
}

static void is_cancelled_and_starts_again(void **state) {
    (void)state;
    graft_graph *graph = onnx_graph("inputs(x: float32)", NULL);
    graft_port last = test_port(graph, "x");
    set_shape(graph, "x", "[n]");
    for (int i = 0; i < 5000; i++) {
        graft_node_spec spec = {sizeof spec, GRAFT_S("Neg"), .inputs = &last, .input_count = 1,
                                .output_count = 1};
        graft_node_id added;
        assert_ok(graft_node_add(graph, graft_main_region(), &spec, &added, &test_error));
        last = graft_output_of(added, 0);
    }
    graft_shapes *shapes;
    bool stops = true;
    graft_graph_set_cancel(graph, (graft_cancel){is_set, &stops});
    assert_ok(graft_shapes_create(graph, &shapes, &test_error));
    assert_fails(graft_shapes_check(shapes, &test_error), GRAFT_ERR_CANCELLED, "cancelled");
    stops = false;
    assert_text(shape_text(shapes, last, &graph->arena), "n");
    graft_shapes_destroy(shapes);
    graft_graph_destroy(graph);
}

static void runs_only_for_a_partition_that_needs_it(void **state) {
    (void)state;
    for (int needs = 0; needs < 2; needs++) {
        graft_graph *graph =
            onnx_graph("inputs(x: float32); a = Neg(x); b = Transpose(a); y = Neg(b); outputs(y)", NULL);
        set_shape(graph, "x", "[2, 3]");
        graft_backend backend = {sizeof backend, .except = "Transpose", .static_shapes = needs};
        graft_partition_options options = {sizeof options, &backend, 1};
        graft_plan *plan;
        assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
        assert_int_equal(graft_plan_segment_count(plan), 2);
        assert_ok(graft_plan_apply(plan, graph, &test_error));
        assert_int_equal(plan->shapes->steps != 0, needs);
        graft_plan_destroy(plan);
        graft_graph_destroy(graph);
    }
}

static graft_status infer_and_resize(void *user, graft_graph *graph) {
    (void)user;
    graft_input_sizes sizes = {sizeof sizes, .dims = GRAFT_S("m=2*n")};
    graft_transaction both = graft_graph_begin(graph);
    graft_status status = graft_infer_shapes(graph, &test_error);
    return graft_graph_end(graph, both,
                           status == GRAFT_OK ? graft_graph_set_sizes(graph, &sizes, &test_error) : status);
}

static void survives_each_failed_allocation(void **state) {
    (void)state;
    test_fail_allocations(&(test_job){set_up_model, infer_and_resize});
}

static void sizes_that_overflow_are_unknown(void **state) {
    (void)state;
    graft_graph *graph =
        onnx_graph("inputs(x: float32); t = Constant() {value = int64(2)[4294967296, 4294967296]};"
                   "a = Tile(x, t); b = Tile(a, t); c = Flatten(a) {axis = 0}; outputs(b, c)",
                   NULL);
    graft_shapes *shapes;
    set_shape(graph, "x", "[n, 3]");
    assert_ok(graft_shapes_create(graph, &shapes, &test_error));
    assert_ok(graft_shapes_check(shapes, &test_error));
    assert_text(shape_text(shapes, test_port(graph, "a"), &graph->arena), "4294967296*n,12884901888");
    assert_text(shape_text(shapes, test_port(graph, "b"), &graph->arena), "?,?");
    assert_text(shape_text(shapes, test_port(graph, "c"), &graph->arena), "1,?");
    graft_shapes_destroy(shapes);
    graft_graph_destroy(graph);
}

/* Followed in full, these calls would be 2^40 nodes. */
static void calls_that_multiply_are_given_up(void **state) {
    (void)state;
    enum { DEPTH = 40 };
    graft_graph *graph = onnx_graph("function f0 { inputs(q: float32); r = NonZero(q); outputs(r) }", NULL);
    for (int i = 1; i <= DEPTH; i++)
        assert_ok(graft_graph_parse(
            graph,
            graft_string_format(&graph->arena,
                                "function f%d { inputs(q: float32); a = f%d(q); r = f%d(a); outputs(r) }", i,
                                i - 1, i - 1),
            &test_error));
    assert_ok(graft_graph_parse(graph, GRAFT_S("inputs(x: float32); y = f40(x); outputs(y)"), &test_error));
    graft_shapes *shapes;
    assert_ok(graft_shapes_create(graph, &shapes, &test_error));
    assert_text(shape_text(shapes, test_port(graph, "y"), &graph->arena), "*");
    graft_shapes_destroy(shapes);
    graft_graph_destroy(graph);
}

static void tables_are_sorted_and_formulas_well_formed(void **state) {
    (void)state;
    const graft_onnx_rule_table tables[] = {graft_onnx_standard_rules, graft_onnx_runtime_rules};
    graft_graph *graph = set_up_model(NULL, NULL);
    graft_shapes *shapes;
    assert_ok(graft_shapes_create(graph, &shapes, &test_error));
    assert_ok(graft_shapes_update(shapes, &test_error));
    for (size_t t = 0; t < GRAFT_COUNT(tables); t++)
        for (const graft_shape_rule *rule = tables[t].rows; rule < tables[t].rows + tables[t].count; rule++) {
            graft_eval e;
            assert_true(graft_begin_eval(shapes, test_node(graph, "b").raw, &e));
            e.rule = rule;
            if ((rule > tables[t].rows && strcmp(rule[-1].op, rule->op) >= 0) || !rule->infer(&e) ||
                !graft_onnx_op_named(graph->dialect_state, graft_str(rule->op)).schema.size)
                fail_msg("%s is out of order, malformed, or no op", rule->op);
        }
    graft_shapes_destroy(shapes);
    graft_graph_destroy(graph);
}

static const struct formula_case {
    const char *formula, *expected;
} formulas[] = {
    {"[in0[0], units]", "n,8"},
    {"in1", "4,m"},
    {"[in0[:-1], in1[1:], sides[:]]", "n,m,2,3"},
    {"[product(in0) // 2, len(in1), sides[-1]]", "2*n,2,3"},
    {"[default(units, 1), default(absent, 5), given(in2), new]", "8,5,0,?"},
    {"matmul(in0, in1)", "n,m"},
    {"broadcast(in1, [3, 1, 1])", "3,4,m"},
    {"if(equal(units, 8), [], in0)", ""},
    {"if(in0[0], [1, 4], in0)", "?,4"},
    {"[in0[7], absent]", "?,?"},
    {"?", "*"},
    {"", "*"},
    {"[in0[0]", NULL},
    {"[unknown(in0)]", NULL},
    {"in0 in1", NULL},
};

static const char *current_formula;

static graft_status give_formula(void *state, const graft_graph *graph, graft_node_id node,
                                 graft_arena *storage, graft_string *formula, graft_error *err) {
    (void)state, (void)storage, (void)err;
    if (graft_string_is(graft_node_op(graph, node), "Dense"))
        *formula = graft_str(current_formula);
    return GRAFT_OK;
}

static void follows_a_hosts_formula(void **state) {
    const struct formula_case *row = *state;
    graft_dialect dialect = test_dialect;
    dialect.shape_formula = give_formula;
    graft_graph *graph = test_parse_with(
        "x = In(); w = In(); d = Dense(x, w) {units = 8, sides = [2, 3]}; y = Identity(d)", &dialect, NULL);
    graft_shapes *shapes;
    current_formula = "";
    set_shape(graph, "x", "[n, 4]");
    set_shape(graph, "w", "[4, m]");
    current_formula = row->formula;
    assert_ok(graft_shapes_create(graph, &shapes, &test_error));
    if (row->expected)
        assert_text(shape_text(shapes, test_port(graph, "y"), &graph->arena), row->expected);
    else
        assert_fails(graft_shapes_check(shapes, &test_error), GRAFT_ERR_INVALID, "is malformed");
    graft_shapes_destroy(shapes);
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(goes_through_calls_branches_and_loops),
                                       cmocka_unit_test(updates_equal_inference_from_scratch),
                                       cmocka_unit_test(an_edit_in_a_short_loop_reaches_its_outputs),
                                       cmocka_unit_test(a_convolution_needs_whole_groups),
                                       cmocka_unit_test(is_cancelled_and_starts_again),
                                       cmocka_unit_test(runs_only_for_a_partition_that_needs_it),
                                       cmocka_unit_test(survives_each_failed_allocation),
                                       cmocka_unit_test(sizes_that_overflow_are_unknown),
                                       cmocka_unit_test(calls_that_multiply_are_given_up),
                                       cmocka_unit_test(tables_are_sorted_and_formulas_well_formed)};
    return cmocka_run_group_tests(tests, NULL, NULL) + run_table(formulas, follows_a_hosts_formula);
}
