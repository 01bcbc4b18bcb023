/* Wrong calls are refused with a message, and change nothing. */
#include "api_calls.h"

#include "base/output.h"

static graft_arena arena;

/* Each way to go wrong is tried on every call whose source text has its mark. */
static const struct mistake {
    const char *name, *mark;
    enum {
        NULLED,
        RAISED,
        BAD_NODE,
        BAD_REGION,
        BAD_OUTPUT,
        MISSIZED,
        STALE_PLAN,
        FOREIGN_PLAN,
        SILENT
    } kind;
    size_t value; /* The place of the argument, or the size to claim. */
} mistakes[] = {
#define ARGUMENT(field, kind)                                                                                \
    { #field " " #kind, "a->" #field ",", kind, offsetof(api_arguments, field) }
#define FLAG(field, mark)                                                                                    \
    { #field, mark, RAISED, offsetof(api_arguments, field) }
    ARGUMENT(graph, NULLED),
    ARGUMENT(plan, NULLED),
    ARGUMENT(rules, NULLED),
    ARGUMENT(layout, NULLED),
    ARGUMENT(storage, NULLED),
    FLAG(no_out, "OUT("),
    FLAG(no_count, "COUNT"),
    FLAG(no_items, "ITEMS("),
    FLAG(no_text, "TEXT("),
    FLAG(no_sink, "SINK"),
    ARGUMENT(node, BAD_NODE),
    ARGUMENT(earlier, BAD_NODE),
    ARGUMENT(later, BAD_NODE),
    ARGUMENT(call, BAD_NODE),
    ARGUMENT(port, BAD_NODE),
    ARGUMENT(constant, BAD_NODE),
    {"a bad node in a list", "ITEMS(&a->node)", BAD_NODE, offsetof(api_arguments, node)},
    {"a bad node to remove", "a->sink", BAD_NODE, offsetof(api_arguments, sink)},
    {"a bad dependency", "&extra", BAD_NODE, offsetof(api_arguments, sink)},
    {"a bad port in a list", "ITEMS(&a->port)", BAD_NODE, offsetof(api_arguments, port)},
    ARGUMENT(port, BAD_OUTPUT),
    ARGUMENT(constant, BAD_OUTPUT),
    ARGUMENT(region, BAD_REGION),
    ARGUMENT(function, BAD_REGION),
    ARGUMENT(body, BAD_REGION),
    {"no struct_size", "SIZED(", MISSIZED, 0},
    {"a struct_size within a field", "SIZED(", MISSIZED, sizeof(size_t) * 3 / 2},
    {"a wild struct_size", "SIZED(", MISSIZED, SIZE_MAX - 7},
    ARGUMENT(plan, STALE_PLAN),
    {"a plan of another graph", "a->plan, a->graph", FOREIGN_PLAN},
    {"splitting by another graph's plan", "a->graph, a->plan", FOREIGN_PLAN},
    {"a callback that fails without a message", "ANSWERS(", SILENT},
};

enum { REMOVED, UNDONE, FOREIGN, STALE_KINDS };

/* An id that was removed, one whose making was undone, or one that only a larger graph has. */
static uint32_t stale_id(graft_graph *graph, bool of_region, int kind) {
    graft_region_id function;
    graft_node_id node;
    if (kind == FOREIGN)
        return UINT32_MAX;
    graft_transaction transaction = graft_graph_begin(graph);
    assert_ok(graft_function_add(graph, GRAFT_S("gone"), &function, &test_error));
    assert_ok(graft_node_add(graph, function,
                             &(graft_node_spec){sizeof(graft_node_spec), GRAFT_S("Op"), GRAFT_S("n")}, &node,
                             &test_error));
    assert_ok(graft_function_remove(graph, function, &test_error));
    graft_graph_end(graph, transaction, kind == UNDONE ? GRAFT_ERR_CANCELLED : GRAFT_OK);
    return of_region ? function.raw : node.raw;
}

static void spoil(api_arguments *a, const struct mistake *m, int variant, graft_graph *other) {
    void *argument = m->kind < MISSIZED ? (char *)a + m->value : NULL;
    switch (m->kind) {
    case NULLED: memset(argument, 0, sizeof(void *)); break;
    case RAISED: *(bool *)argument = true; break;
    case BAD_NODE:
    case BAD_REGION: *(uint32_t *)argument = stale_id(a->graph, m->kind == BAD_REGION, variant); break;
    case BAD_OUTPUT: ((graft_port *)argument)->index = variant ? UINT32_MAX : 1; break;
    case MISSIZED: a->is_missized = true, a->struct_size = m->value; break;
    case STALE_PLAN: assert_ok(graft_nodes_remove(a->graph, &a->sink, 1, &test_error)); break;
    case FOREIGN_PLAN: a->graph = other; break;
    case SILENT: a->answer = GRAFT_ERR_IO; break;
    }
}

static void try_mistake(const struct mistake *m, bool is_onnx, size_t index, int variant) {
    api_arguments sound = {is_onnx}, twin = {is_onnx};
    api_set_up(&sound, NULL);
    api_set_up(&twin, NULL);
    api_arguments a = sound;
    spoil(&a, m, variant, twin.graph);
    graft_string before = test_snapshot(sound.graph, &sound.arena);
    memset(&test_error, '!', sizeof test_error);
    a.err = variant == 1 ? NULL : &test_error;
    graft_status status = api_call(&a, index);
    bool as_expected = m->kind == SILENT ? status == GRAFT_ERR_IO
                                         : status == GRAFT_ERR_ARGUMENT ||
                                               (m->kind == BAD_OUTPUT && status == GRAFT_ERR_INVALID);
    if (!as_expected || (a.err && (test_error.status != status || strchr(test_error.message, '!'))))
        fail_msg("%s gave status %d, \"%.200s\"", api_call_text(is_onnx, index), status, test_error.message);
    assert_text(test_snapshot(sound.graph, &sound.arena), before.data);
    api_tear_down(&sound);
    api_tear_down(&twin);
    graft_graph_destroy(sound.graph);
    graft_graph_destroy(twin.graph);
}

static void check_mistake(void **state) {
    const struct mistake *m = *state;
    size_t tried = 0;
    const char *text;
    for (int is_onnx = 0; is_onnx < 2; is_onnx++)
        for (size_t index = 0; (text = api_call_text(is_onnx, index)); index++)
            for (int variant = 0; strstr(text, m->mark) && variant < STALE_KINDS; variant++, tried++)
                try_mistake(m, is_onnx, index, variant);
    assert_true(tried > 0);
}

static void getters_give_nothing_for_stale_ids(void **state) {
    (void)state;
    graft_graph *g = test_parse("x = In(); y = If(x, ^x) @\"cpu\" body b { n = Neg(x); outputs(n) }");
    for (int kind = 0; kind <= STALE_KINDS; kind++) {
        graft_node_id n = {kind < STALE_KINDS ? stale_id(g, false, kind) : 0};
        graft_region_id r = {kind < STALE_KINDS ? stale_id(g, true, kind) : 0};
        graft_port p = graft_output_of(n, 0);
        const size_t answers[] = {graft_node_exists(g, n),
                                  graft_node_name(g, n).size,
                                  graft_node_label(g, n).size,
                                  graft_node_op(g, n).size,
                                  graft_node_device(g, n).size,
                                  graft_node_region(g, n).raw,
                                  graft_node_traits(g, n),
                                  graft_node_input_count(g, n),
                                  graft_node_input(g, n, 0).node.raw,
                                  graft_node_capture_count(g, n),
                                  graft_node_control_count(g, n),
                                  graft_node_control(g, n, 0).node.raw,
                                  graft_node_output_count(g, n),
                                  graft_node_body_count(g, n),
                                  graft_node_body(g, n, 0).raw,
                                  graft_next_node(g, n).raw,
                                  graft_first_waiter(g, n).node.raw,
                                  graft_port_type(g, p),
                                  graft_port_name(g, p).size,
                                  graft_port_label(g, p, &arena).size,
                                  graft_first_reader(g, p).node.raw,
                                  graft_next_reader(g, (graft_reader){n, 0, UINT32_MAX}).node.raw,
                                  graft_region_kind_of(g, r),
                                  graft_region_name(g, r).size,
                                  graft_region_owner(g, r).raw,
                                  graft_region_arguments(g, r).raw,
                                  graft_region_results(g, r).raw,
                                  graft_region_captures(g, r).raw,
                                  graft_first_node(g, r).raw,
                                  graft_find_node(g, r, GRAFT_S("n")).raw};
        for (size_t i = 0; i < GRAFT_COUNT(answers); i++)
            if (answers[i])
                fail_msg("getter %u gave %u", (unsigned)i, (unsigned)answers[i]);
    }
    graft_graph_destroy(g);
}

#define assert_refused(call, text) assert_fails(call, GRAFT_ERR_ARGUMENT, text)

static void values_out_of_range_are_refused(void **state) {
    (void)state;
    api_arguments a = {false};
    graft_graph *g = api_set_up(&a, NULL), *made;
    graft_error *err = &test_error;
    graft_string before = test_snapshot(g, &arena), reason;
    const graft_node_id *order;
    size_t count;
    assert_refused(graft_node_set_input(g, a.node, 1, a.port, err), "no input 1");
    assert_refused(graft_plan_apply_segment(a.plan, g, SIZE_MAX, err), "no segment");
    assert_refused(graft_rewrite_explain(g, a.rules, 1, a.node, &arena, &reason, err), "no rule 1");
    assert_refused(graft_region_order(g, a.region, 2, NULL, 0, &arena, &order, &count, err), "no order 2");
    assert_refused(graft_save(g, 2, graft_buffer_sink(&(graft_buffer){&arena}), err), "no encoding 2");
    assert_refused(
        graft_graph_create(&(graft_graph_options){sizeof(graft_graph_options), &(graft_allocator){0}}, &made,
                           err),
        "allocator");
    assert_refused(
        graft_pipeline_check(
            "sort", &(graft_pipeline_options){sizeof(graft_pipeline_options), &(graft_pass){"idle"}, 1}, err),
        "pass 0 needs");
    assert_false(graft_node_input(g, a.node, SIZE_MAX).node.raw ||
                 graft_node_control(g, a.node, SIZE_MAX).node.raw ||
                 graft_node_body(g, a.node, SIZE_MAX).raw || graft_graph_known_op(g, SIZE_MAX).size ||
                 graft_plan_segment(a.plan, SIZE_MAX) || graft_plan_left_out(a.plan, SIZE_MAX) ||
                 graft_plan_proof(a.plan, SIZE_MAX) || graft_rule_name(a.rules, SIZE_MAX).size ||
                 graft_builtin_pass(SIZE_MAX) || graft_format_name(SIZE_MAX));

    const graft_type no_type = GRAFT_TYPE_COUNT;
    assert_refused(graft_port_set_type(g, a.port, no_type, err), "not a type");
    graft_node_spec spec = {sizeof spec, GRAFT_S("Mine"), .output_count = 1, .output_types = &no_type};
    assert_refused(graft_node_replace(g, a.node, &spec, err), "not a type");
    const graft_attr attrs[] = {
        graft_attr_of("a", GRAFT_ATTR_INT, NULL),
        graft_attr_of("a", GRAFT_ATTR_OPAQUE + 1, &count),
        graft_attr_of("a", GRAFT_ATTR_TYPE, &no_type),
        graft_attr_of("a", GRAFT_ATTR_SHAPE, &(graft_shape){2}),
        graft_attr_of("a", GRAFT_ATTR_TENSOR, &(graft_tensor){no_type}),
        graft_attr_of("a", GRAFT_ATTR_TENSOR, &(graft_tensor){GRAFT_TYPE_INT8, {1}}),
        graft_attr_of("a", GRAFT_ATTR_TENSOR, &(graft_tensor){GRAFT_TYPE_STRING, .string_count = 1})};
    for (size_t i = 0; i < GRAFT_COUNT(attrs); i++)
        assert_refused(graft_node_set_attr(g, a.node, &attrs[i], err), "no value that fits");
    assert_text(test_snapshot(g, &arena), before.data);
    api_tear_down(&a);
    graft_graph_destroy(g);
}

static void transactions_end_once_and_close_inner_ones(void **state) {
    (void)state;
    graft_graph *graph = test_parse("a = Op()");
    graft_transaction outer = graft_graph_begin(graph), inner = graft_graph_begin(graph);
    assert_ok(graft_node_rename(graph, test_node(graph, "a"), GRAFT_S("b"), &test_error));
    assert_int_equal(graft_graph_end(graph, outer, GRAFT_ERR_IO), GRAFT_ERR_IO);
    assert_ok(graft_graph_parse(graph, GRAFT_S("c = Op()"), &test_error));
    assert_int_equal(graft_graph_end(graph, inner, GRAFT_ERR_IO), GRAFT_ERR_ARGUMENT);
    assert_int_equal(graft_graph_end(graph, outer, GRAFT_ERR_IO), GRAFT_ERR_ARGUMENT);
    assert_int_equal(graft_graph_end(graph, (graft_transaction){0}, GRAFT_ERR_IO), GRAFT_ERR_ARGUMENT);
    assert_graph(graph, "a = Op(); c = Op()");
    graft_graph_destroy(graph);
}

static void a_plan_goes_stale_when_its_edits_are_undone(void **state) {
    (void)state;
    api_arguments a = {false};
    graft_graph *graph = api_set_up(&a, NULL);
    graft_transaction transaction = graft_graph_begin(graph);
    assert_refused(graft_plan_apply_without_undo(a.plan, graph, &test_error), "transaction");
    assert_ok(graft_plan_apply_segment(a.plan, graph, 0, &test_error));
    graft_graph_end(graph, transaction, GRAFT_ERR_CANCELLED);
    assert_refused(graft_plan_apply(a.plan, graph, &test_error), "plan again");
    api_tear_down(&a);
    graft_graph_destroy(graph);
}

static void an_onnx_op_needs_a_type(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model("onnx", "inputs(x); y = Neg(x); outputs(y)");
    assert_fails(graft_node_set_op(graph, test_port(graph, "y").node, GRAFT_S("my."), &test_error),
                 GRAFT_ERR_INVALID, "no type");
    graft_graph_destroy(graph);
}

static void a_malformed_encoding_is_not_saved(void **state) {
    const char *const models[][2] = {{"onnx", "inputs(x); y = Neg(x); outputs(y)"},
                                     {"graphdef", "y = NoOp()"}};
    (void)state;
    for (size_t i = 0; i < GRAFT_COUNT(models); i++) {
        graft_graph *graph = test_parse_model(models[i][0], models[i][1]);
        graft_attr attr = {GRAFT_S("_odd"), GRAFT_ATTR_OPAQUE, .encoded = GRAFT_S("\xff\xff")};
        graft_buffer saved = {&arena};
        assert_ok(
            graft_node_set_attr(graph, graft_first_node(graph, graft_main_region()), &attr, &test_error));
        assert_fails(graft_save(graph, GRAFT_BINARY, graft_buffer_sink(&saved), &test_error),
                     GRAFT_ERR_INVALID, "attribute \"_odd\"");
        assert_int_equal(saved.bytes.count, 0);
        graft_graph_destroy(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(getters_give_nothing_for_stale_ids),
                                       cmocka_unit_test(values_out_of_range_are_refused),
                                       cmocka_unit_test(transactions_end_once_and_close_inner_ones),
                                       cmocka_unit_test(a_plan_goes_stale_when_its_edits_are_undone),
                                       cmocka_unit_test(an_onnx_op_needs_a_type),
                                       cmocka_unit_test(a_malformed_encoding_is_not_saved)};
    graft_arena_init(&arena, NULL);
    int failed = run_table(mistakes, check_mistake) + cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failed;
}
