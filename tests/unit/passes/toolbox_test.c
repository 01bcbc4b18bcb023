/* Clean-ups, inlining, sub-models, comparison and calibration, on a host's own dialect. */
#include "base/output.h"
#include "random_graph.h"

#include <stdio.h>

#define BRANCH "x = In(); p = In(); s = Switch(x, p); "

static const struct pass_case {
    const char *name, *passes, *inputs, *outputs, *before;
    const char *after; /* NULL: unchanged. */
} pass_cases[] = {
    {"prune drops a dead branch", "prune", NULL, "a", "x = In(); a = S(x); b = S(x); c = S(b)",
     "x = In(); a = S(x)"},
    {"prune keeps every sink of a bare graph", "prune", NULL, NULL, "x = In(); a = S(x); b = S(x)"},
    {"prune keeps inputs and awaited effects", "prune", "y", "a",
     "x = In(); y = In(); w = Assign(x); a = S(x, ^w)"},
    {"a chain of identities", "remove-identity", NULL, NULL,
     "x = In(); i = Identity(x); j = Identity(i); a = S(j, i); out = Identity(a)",
     "x = In(); a = S(x, x); out = Identity(a)"},
    {"an identity hands on control edges", "remove-identity", NULL, NULL,
     "x = In(); w = Assign(x); a = S(x); i = Identity(a, ^w); b = S(i); c = S(x, ^i)",
     "x = In(); w = Assign(x); a = S(x); b = S(a, ^w); c = S(x, ^a, ^w)"},
    {"a branch's pivot stays", "remove-identity", NULL, NULL, BRANCH "i = Identity(s:1); k = Const(^i)"},
    {"an ordinary op does not come to read a switch", "remove-identity", NULL, NULL,
     BRANCH "i = Identity(s:1); a = S(i, i)"},
    {"another switch does", "remove-identity", NULL, NULL, BRANCH "i = Identity(s:1); t = Switch(i, p)",
     BRANCH "t = Switch(s:1, p)"},
    {"a merge gets no control input", "remove-identity", NULL, NULL,
     "x = In(); w = Assign(x); i = Identity(x, ^w); m = Merge(i, x)"},
    {"the identity that reads a ref stays", "remove-identity", NULL, NULL,
     "v = Ref(); i = Identity(v); a = S(i)"},
    {"a fed identity stays", "remove-identity", "i", "a", "x = In(); i = Identity(x); a = S(i)"},
    {"an identity between a call and its control edge stays", "remove-identity", NULL, NULL,
     "x = In(); w = Assign(x); i = Identity(w); c = Call(i, ^w)"},
    {"cse cascades from equal constants", "cse", NULL, NULL,
     "k = Const() {size = 1}; l = Const() {size = 1}; m = Const() {size = 2}; a = S(k); b = S(l); c = T(a, "
     "b, m)",
     "k = Const(); m = Const(); a = S(k); c = T(a, a, m)"},
    {"cse spares effects and random ops", "cse", NULL, NULL,
     "x = In(); y = In(); a = Random(x); b = Random(x); c = Assign(y); d = Assign(y); e = S(a, b, c, d)"},
    {"cse minds order and control inputs", "cse", NULL, NULL,
     "x = In(); y = In(); a = S(x, y); b = S(y, x); c = S(x, y, ^b); d = T(a, b, c)"},
    {"cse spares readers of refs, and sinks", "cse", NULL, NULL,
     "v = Ref(); a = S(v); b = S(v); c = T(a, b); d = T(a, b); e = U(d)"},
    {"a path implies a control edge", "dedupe-control", NULL, NULL,
     "w = Assign(); a = S(^w); b = S(a); c = S(b, ^w, ^a)", "w = Assign(); a = S(^w); b = S(a); c = S(b)"},
    {"a path through a merge does not", "dedupe-control", NULL, NULL,
     BRANCH "f = S(s); t = S(s:1); m = Merge(f, t); a = S(m, ^t)"},
    {"nor one through a fed tensor", "dedupe-control", "a", "b", "w = Assign(); a = S(^w); b = S(a, ^w)"},
    {"inline undoes stubs, relays and copies", "partition(except=[U]),inline", NULL, "a,out",
     "x = In(); k = Const(); w = Assign(x); a = S(w, k, ^w); u = U(a, ^a); out = S(u, k)",
     "x = In(); w = Assign(x); k = Const(); a = S(w, k, ^w); u = U(a, ^a); out = S(u, k)"},
};

static void check_pass(void **state) {
    const struct pass_case *row = *state;
    graft_graph *graph = test_parse(row->before);
    test_declare(graph, row->inputs, row->outputs);
    assert_ok(graft_pipeline_run(graph, row->passes, NULL, &test_error));
    assert_graph(graph, row->after ? row->after : row->before);
    graft_graph_destroy(graph);
}

static bool note_kind(void *kinds, const graft_difference *difference) {
    *(unsigned *)kinds |= 1u << difference->kind;
    return true;
}

/* A bit for each kind of difference. */
static unsigned differences(const graft_graph *first, const graft_graph *second) {
    unsigned kinds = 0;
    bool same;
    assert_ok(graft_graph_diff(first, second,
                               &(graft_diff_options){sizeof(graft_diff_options), note_kind, &kinds}, &same,
                               &test_error));
    assert_int_equal(same, !kinds);
    return kinds;
}

static const struct diff_case {
    const char *name, *text;
    graft_difference_kind kind;
} diff_cases[] = {
    {"another order", "a = S(x, y, ^y, ^x) {n = 1}; y = In(); x = In()"},
    {"swapped inputs", "x = In(); y = In(); a = S(y, x, ^x, ^y) {n = 1}", GRAFT_DIFFERS_IN_INPUTS},
    {"a changed attribute", "x = In(); y = In(); a = S(x, y, ^x, ^y) {n = 2}", GRAFT_DIFFERS_IN_ATTRS},
    {"a missing attribute", "x = In(); y = In(); a = S(x, y, ^x, ^y)", GRAFT_DIFFERS_IN_ATTRS},
    {"a missing control edge", "x = In(); y = In(); a = S(x, y, ^x) {n = 1}", GRAFT_DIFFERS_IN_CONTROLS},
    {"another op", "x = In(); y = In(); a = T(x, y, ^x, ^y) {n = 1}", GRAFT_DIFFERS_IN_OP},
    {"one more node", "x = In(); y = In(); a = S(x, y, ^x, ^y) {n = 1}; b = S(a)", GRAFT_DIFFERS_IN_NODES},
};

static void check_diff(void **state) {
    const struct diff_case *row = *state;
    graft_graph *first = test_parse("x = In(); y = In(); a = S(x, y, ^x, ^y) {n = 1}"),
                *second = test_parse(row->text);
    assert_int_equal(differences(first, second), row->kind ? 1u << row->kind : 0);
    assert_int_equal(differences(second, first), row->kind ? 1u << row->kind : 0);
    graft_graph_destroy(first);
    graft_graph_destroy(second);
}

static const graft_backend backend = {sizeof backend, .except = "U"};
static const graft_partition_options except_u = {sizeof except_u, &backend, 1};

static void inline_undoes_partition(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        unsigned features =
            TEST_SHUFFLED | (seed % 2 ? TEST_WITH_CONTROL : 0) | (seed % 4 > 1 ? TEST_WITH_TRIVIAL : 0);
        const char *text = test_random_graph(seed, 24, features, &storage);
        graft_graph *original = test_parse(text), *graph = test_parse(text);
        assert_ok(graft_partition(graph, &except_u, &test_error));
        assert_int_not_equal(differences(original, graph), 0);
        assert_ok(graft_inline(graph, NULL, NULL, &test_error));
        assert_ok(graft_graph_verify(graph, &test_error));
        assert_int_equal(differences(original, graph) &
                             ~(features & TEST_WITH_CONTROL ? 1u << GRAFT_DIFFERS_IN_CONTROLS : 0),
                         0);
        graft_graph_destroy(original);
        graft_graph_destroy(graph);
        graft_arena_release(&storage);
    }
}

static graft_status list_stage(void *text, const graft_graph *graph, const graft_stage *stage,
                               graft_error *err) {
    graft_status status = graft_graph_verify(graph, err);
    if (!text || status != GRAFT_OK)
        return status;
    assert_true(graft_buffer_append(text, graft_str(stage->segment ? "[" : "[host ")));
    status =
        graft_graph_print(graph, GRAFT_PRINT_NO_ATTRS | GRAFT_PRINT_ONE_LINE, graft_buffer_sink(text), err);
    for (size_t i = 0; i < stage->output_count; i++)
        assert_true(graft_buffer_append(text, GRAFT_S(" > ")) &&
                    graft_buffer_append(text, stage->outputs[i]));
    assert_true(graft_buffer_append(text, GRAFT_S("]")));
    return status;
}

static graft_status split(graft_graph *graph, graft_buffer *text) {
    graft_plan *plan;
    graft_status status = graft_plan_create(graph, &except_u, &plan, &test_error);
    if (status == GRAFT_OK)
        status = graft_split(graph, plan,
                             &(graft_split_options){sizeof(graft_split_options), list_stage, .user = text},
                             &test_error);
    graft_plan_destroy(plan);
    return status;
}

static const struct split_case {
    const char *name, *text, *stages;
} split_cases[] = {
    {"a shared constant goes into each stage", "x = In(); k = Const(); a = S(x, k); u = U(a); b = S(u, k)",
     "[x = In(); k = Const(); a = S(x, k) > a:0][host a = graft.input(); u = U(a) > u:0][k = Const(); u = "
     "graft.input(); b = S(u, k) > b:0]"},
    {"what lies between uses of state stays with them",
     "v = Ref(); r = U(v); a = S(r); w = Assign(v, a); u = U(w); b = S(u)",
     "[host v = Ref(); r = U(v); a = S(r); w = Assign(v, a); u = U(w) > u:0][u = graft.input(); b = S(u) > "
     "b:0]"},
    {"a loop stays whole",
     "x = In(); e = Enter(x); m = Merge(e, n); s = Switch(m, m); a = S(s:1); n = NextIteration(a); o = "
     "Exit(s); b = S(o)",
     "[host x = In(); e = Enter(x); m = Merge(e, n); s = Switch(m, m); a = S(s:1); n = NextIteration(a); o = "
     "Exit(s) > o:0][o = graft.input(); b = S(o) > b:0]"},
};

static void check_split(void **state) {
    const struct split_case *row = *state;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_buffer text = {&storage};
    graft_graph *graph = test_parse(row->text);
    assert_ok(split(graph, &text));
    assert_text(graft_buffer_string(&text), row->stages);
    assert_graph(graph, row->text);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static graft_status extract(graft_graph *graph, const char *input, const char *output) {
    graft_string names[] = {graft_str(input), graft_str(output)};
    return graft_extract(
        graph, &(graft_extract_options){sizeof(graft_extract_options), names, input != NULL, names + 1, 1},
        &test_error);
}

static void extracts_from_a_very_long_chain(void **state) {
    enum { LENGTH = 200000 };
    (void)state;
    graft_graph *graph = test_parse("n0 = In()");
    graft_port last = {test_node(graph, "n0")};
    for (int i = 1; i < LENGTH; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", i);
        graft_node_spec spec = {sizeof spec,     GRAFT_S("S"),     graft_str(name),
                                .inputs = &last, .input_count = 1, .output_count = 1};
        graft_node_id node;
        assert_ok(graft_node_add(graph, graft_main_region(), &spec, &node, &test_error));
        last.node = node;
    }
    assert_ok(extract(graph, "n10", "n199990"));
    assert_int_equal(graft_graph_count(graph).nodes, 199981);
    graft_graph_destroy(graph);
}

static graft_status extract_after_a(graft_graph *graph) {
    return extract(graph, "a", "out");
}

static void extraction_keeps_an_awaited_effect_that_can_run(void **state) {
    const char *runnable = "k = Const(); w = Assign(k); a = S(k, ^w); b = S(a); out = S(b, ^a)";
    (void)state;
    graft_graph *graph = test_parse(runnable);
    assert_ok(extract_after_a(graph));
    assert_int_equal(graft_node_control_count(graph, test_node(graph, "out")), 1);
    assert_int_equal(graft_first_waiter(graph, test_node(graph, "w")).node.raw,
                     test_node(graph, "a/computed").raw);
    graft_graph_destroy(graph);
    graph = test_parse("k = In(); w = Assign(k); a = S(k, ^w); b = S(a); out = S(b, ^a)");
    assert_ok(extract_after_a(graph));
    assert_int_equal(graft_graph_count(graph).nodes, 3);
    graft_graph_destroy(graph);
    test_out_of_memory(runnable, extract_after_a);
}

static void extraction_refuses_a_cut_through_a_loop(void **state) {
    (void)state;
    graft_graph *graph = test_parse(split_cases[2].text);
    assert_fails(extract(graph, "a", "b"), GRAFT_ERR_UNSUPPORTED, "inside a loop");
    assert_graph(graph, split_cases[2].text);
    graft_graph_destroy(graph);
}

static void inlining_refuses_to_explode(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model("graphdef", "");
    for (int depth = 0; depth < 40; depth++) {
        char name[16], callee[16];
        snprintf(name, sizeof name, "f%d", depth);
        snprintf(callee, sizeof callee, "f%d", depth - 1);
        graft_region_id function;
        graft_string target = graft_str(callee);
        graft_attr attrs[] = {graft_attr_of("f", GRAFT_ATTR_FUNCTION, &target),
                              graft_attr_list_of("Tout", GRAFT_ATTR_TYPE, NULL, 0)};
        assert_ok(graft_function_add(graph, graft_str(name), &function, &test_error));
        for (int i = 0; depth && i < 2; i++) {
            graft_node_spec spec = {sizeof spec, GRAFT_S("PartitionedCall"), graft_str(i ? "a" : "b"),
                                    .attrs = attrs, .attr_count = 2};
            assert_ok(graft_node_add(graph, function, &spec, NULL, &test_error));
        }
    }
    assert_fails(graft_pipeline_run(graph, "inline(all)", NULL, &test_error), GRAFT_ERR_LIMIT, "limit");
    graft_graph_destroy(graph);
}

static void calibration_is_all_or_nothing(void **state) {
    (void)state;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse("x = In(); a = S(x, x); u = U(a); b = S(a, u, a)");
    assert_fails(graft_pipeline_run(graph, "finish-calibration", NULL, &test_error), GRAFT_ERR_NOT_FOUND,
                 "no taps");
    assert_ok(graft_calibrate(graph, &except_u, NULL, &test_error));
    const char *tapped = test_print(graph, GRAFT_PRINT_ONE_LINE, &storage).data;
    assert_fails(graft_pipeline_run(graph, "finish-calibration(min=[0,1],max=[1,2])", NULL, &test_error),
                 GRAFT_ERR_NOT_FOUND, "graft_segment_1/tap_1");
    assert_fails(
        graft_pipeline_run(graph, "finish-calibration(min=[0,1,2],max=[1,nan,3])", NULL, &test_error),
        GRAFT_ERR_INVALID, "finite");
    assert_graph_attrs(graph, tapped);

    graft_attr maxes;
    assert_ok(graft_pipeline_run(graph, "finish-calibration(min=[0,1,2],max=[1,2,3])", NULL, &test_error));
    assert_ok(graft_node_attr(graph, test_node(graph, "graft_segment_1"), GRAFT_S("graft_range_max"),
                              &storage, &maxes, &test_error));
    assert_int_equal(maxes.count, 2);
    assert_memory_equal(maxes.as.floats, ((float[]){2, 3}), 2 * sizeof(float));
    assert_ok(graft_inline(graph, NULL, NULL, &test_error));
    assert_graph(graph, "x = In(); a = S(x, x); u = U(a); b = S(a, u, a)");
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static graft_status clean_up(graft_graph *graph) {
    return graft_pipeline_run(graph, "cse,remove-identity,dedupe-control,prune", NULL, &test_error);
}

static graft_status split_in_stages(graft_graph *graph) {
    return split(graph, NULL);
}

static graft_status extract_the_end(graft_graph *graph) {
    return extract(graph, "u", "out");
}

static graft_status calibrate(graft_graph *graph) {
    return graft_calibrate(graph, &except_u, NULL, &test_error);
}

static graft_status unit_range(void *user, const graft_tap *tap, graft_range *range, graft_error *err) {
    (void)user, (void)tap, (void)err;
    *range = (graft_range){0, 1};
    return GRAFT_OK;
}

static graft_status finish_calibration(graft_graph *graph) {
    return graft_finish_calibration(
        graph, &(graft_calibration_options){sizeof(graft_calibration_options), unit_range}, &test_error);
}

static graft_status inline_segments(graft_graph *graph) {
    return graft_inline(graph, NULL, NULL, &test_error);
}

/* The operation must undo its own failure, before the transaction takes back the calibration. */
static graft_status after_calibrating(graft_graph *graph, graft_status (*operation)(graft_graph *graph)) {
    graft_transaction transaction = graft_graph_begin(graph);
    graft_status status = calibrate(graph);
    if (status == GRAFT_OK) {
        graft_graph_counts before = graft_graph_count(graph);
        status = operation(graph);
        graft_graph_counts after = graft_graph_count(graph);
        assert_int_equal(before.nodes == after.nodes && before.data_edges == after.data_edges,
                         status != GRAFT_OK);
    }
    return graft_graph_end(graph, transaction, status);
}

static graft_status calibrate_and_finish(graft_graph *graph) {
    return after_calibrating(graph, finish_calibration);
}

static graft_status calibrate_and_inline(graft_graph *graph) {
    return after_calibrating(graph, inline_segments);
}

static graft_status compare_with_another(graft_graph *graph) {
    graft_graph *other = test_parse("x = In(); p = In(); a = S(p, x, ^p) {n = 2}; u = U(a, ^x)");
    unsigned kinds = 0;
    bool same;
    graft_status status =
        graft_graph_diff(graph, other, &(graft_diff_options){sizeof(graft_diff_options), note_kind, &kinds},
                         &same, &test_error);
    graft_graph_destroy(other);
    assert_false(same);
    return status;
}

static void survives_running_out_of_memory(void **state) {
    graft_status (*const operations[])(graft_graph *) = {clean_up,
                                                         split_in_stages,
                                                         extract_the_end,
                                                         calibrate,
                                                         calibrate_and_finish,
                                                         calibrate_and_inline,
                                                         compare_with_another};
    (void)state;
    for (size_t i = 0; i < sizeof operations / sizeof operations[0]; i++)
        test_out_of_memory(
            BRANCH
            "m = Merge(s, s:1); k = Const(); l = Const(); i = Identity(m); w = Assign(i); a = S(w, k); "
            "u = U(a, ^a, ^w); out = S(u, l)",
            operations[i]);
}

static void a_segment_that_is_waited_for_gives_its_names_to_its_exit(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model("onnx", "inputs(x: float32); a = Abs(x); y = Neg(a); outputs(y)");
    assert_ok(graft_pipeline_run(graph, "partition(ops=Abs)", NULL, &test_error));
    assert_ok(
        graft_node_add_control(graph, test_port(graph, "y").node, test_port(graph, "a").node, &test_error));
    assert_ok(graft_inline(graph, NULL, NULL, &test_error));
    assert_ok(graft_graph_verify(graph, &test_error));
    assert_text(graft_node_op(graph, test_port(graph, "a").node), "Identity");
    graft_graph_destroy(graph);
}

static void an_unread_capture_goes_where_inputs_may_not_be_empty(void **state) {
    (void)state;
    graft_dialect strict = test_dialect;
    strict.flags |= GRAFT_DIALECT_NO_EMPTY_INPUTS;
    graft_graph *graph =
        test_parse_with("p = In(); k = Op(); y = If(p) body b { n = Neg(k) }", &strict, NULL);
    assert_ok(graft_pipeline_run(graph, "prune", NULL, &test_error));
    assert_graph(graph, "p = In(); y = If(p) body b { }");
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_segment_that_is_waited_for_gives_its_names_to_its_exit),
        cmocka_unit_test(an_unread_capture_goes_where_inputs_may_not_be_empty),
        cmocka_unit_test(inline_undoes_partition),
        cmocka_unit_test(extracts_from_a_very_long_chain),
        cmocka_unit_test(extraction_keeps_an_awaited_effect_that_can_run),
        cmocka_unit_test(extraction_refuses_a_cut_through_a_loop),
        cmocka_unit_test(inlining_refuses_to_explode),
        cmocka_unit_test(calibration_is_all_or_nothing),
        cmocka_unit_test(survives_running_out_of_memory),
    };
    return run_table(pass_cases, check_pass) + run_table(diff_cases, check_diff) +
           run_table(split_cases, check_split) + cmocka_run_group_tests(tests, NULL, NULL);
}
