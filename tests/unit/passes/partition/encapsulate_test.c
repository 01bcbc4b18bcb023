/* Applying plans. */
#include "graphs.h"

#define S0 "graft_segment_0"
#define S1 "graft_segment_1"

static const graft_backend backend = {sizeof backend, .except = "U,Reshape"};
static const graft_partition_options options = {sizeof options, &backend, 1};

static const struct apply_case {
    const char *name, *before, *after, *outputs;
} cases[] = {
    {"unrelated nodes keep their order", "x = In(); a = U(x); b = U(a); d = U(x); e = Relu(b); f = Neg(e)",
     "x = In(); a = U(x); b = U(a); d = U(x); " S0 " = graft.call(b); f = graft.stub(" S0 "); "
     "function " S0 " { inputs(%in0); e = Relu(%in0); f = Neg(e); outputs(f) }"},
    {"a sorted graph stays sorted, and inputs keep their order",
     "inputs(x, y, z); g = Relu(x); j = U(g, y); b = Add(g, z); r = U(j, b); outputs(r)",
     "inputs(x, y, z); " S0 " = graft.call(x, z); j = U(" S0 ", y); r = U(j, " S0 ":1); outputs(r); "
     "function " S0 " { inputs(x, z); g = Relu(x); b = Add(g, z); outputs(g, b) }"},
    {"a stub covers the outputs up to the fetched one", "x = In(); s = Split(x) -> (_, _, _)",
     "x = In(); " S0 " = graft.call(x); s = graft.stub(" S0 ", " S0 ":1); function " S0
     " { inputs(%in0); s = Split(%in0); outputs(s, s:1) }",
     "s:1"},
    {"control edges cross once each",
     "x = In(); h = U(x); a = Neg(x, ^h, ^h); b = Neg(a, ^h, ^a); u = U(x, ^a, ^b, ^h)",
     "x = In(); h = U(x); " S0 " = graft.call(x, ^h); u = U(x, ^" S0 ", ^h); "
     "function " S0 " { inputs(%in0); a = Neg(%in0); b = Neg(a, ^a); outputs(^a, ^b) }"},
    {"a control edge in, beside a data edge",
     "x = In(); h = Assign(x); a = Neg(h); k = Const(^h, ^h); b = Add(a, k); u = U(b)",
     "x = In(); h = Assign(x); " S0 " = graft.call(h, ^h); u = U(" S0 "); "
     "function " S0 " { inputs(%in0); a = Neg(%in0); k = Const(^%in0); b = Add(a, k); outputs(b) }"},
    {"a control edge out, beside a data edge",
     "x = In(); h = Assign(x); a = Neg(x); side = Sub(a, h); u = U(a, ^side)",
     "x = In(); h = Assign(x); " S0 " = graft.call(x, h); " S0 "/done = graft.relay(^" S0 "); u = U(" S0
     ", ^" S0 "/done); "
     "function " S0 " { inputs(%in0, %in1); a = Neg(%in0); side = Sub(a, %in1); outputs(a, ^side) }"},
    {"a target without outputs", "x = In(); a = Neg(x); done = NoOp(^a)",
     "x = In(); " S0 " = graft.call(x); done = graft.stub(^" S0 "); function " S0
     " { inputs(%in0); a = Neg(%in0); done = NoOp(^a); outputs(^done) }"},
    {"a copied constant goes once it is unread",
     "x = In(); k = Const(); a = Mul(x, k); u = U(a); b = Mul(u, k); v = U(b)",
     "x = In(); " S0 " = graft.call(x); u = U(" S0 "); " S1 " = graft.call(u); v = U(" S1 "); "
     "function " S0 " { inputs(%in0); k = Const(); a = Mul(%in0, k); outputs(a) }; "
     "function " S1 " { inputs(%in0); k = Const(); b = Mul(%in0, k); outputs(b) }"},
    {"unless it is fetched", "x = In(); k = Const(); a = Mul(x, k); u = U(a)",
     "x = In(); k = Const(); " S0 " = graft.call(x); u = U(" S0 "); function " S0
     " { inputs(%in0); k = Const(); a = Mul(%in0, k); outputs(a) }",
     "u,k"},
    {"names that are taken are skipped", S0 " = In(); a = Neg(" S0 "); u = U(a)",
     S0 " = In(); " S1 " = graft.call(" S0 "); u = U(" S1 "); function " S1
        " { inputs(%in0); a = Neg(%in0); outputs(a) }"},
    {"a captured output", "x = In(); a = Neg(x); u = U(x) body b { v = U(a); outputs(v) }",
     "x = In(); " S0 " = graft.call(x); u = U(x) body b { v = U(" S0 "); outputs(v) }; function " S0
     " { inputs(%in0); a = Neg(%in0); outputs(a) }"},
};

static void check_apply(void **state) {
    const struct apply_case *row = *state;
    graft_graph *graph = test_parse(row->before);
    test_declare(graph, NULL, row->outputs);
    for (int round = 0; round < 2; round++) {
        assert_ok(graft_partition(graph, &options, &test_error));
        assert_graph(graph, row->after);
    }
    graft_graph_destroy(graph);
}

static void connects_engines_directly_in_either_order(void **state) {
    (void)state;
    for (size_t first = 0; first < 2; first++) {
        graft_graph *graph = test_parse_model(
            "graphdef",
            "input = Placeholder() {dtype = float32}; k1 = Const() {dtype = int32, value = int32(1)[-1]};"
            "k2 = Const() {dtype = int32, value = int32(2)[2, 2]}; b = Identity(input) {T = float32};"
            "add1 = Add(b, b) {T = float32}; r1 = Reshape(add1, k1) {T = float32}; r2 = Reshape(r1, k2) {T = "
            "float32};"
            "add2 = Add(r2, add1) {T = float32}; a = Identity(add1) {T = float32}; add3 = Add(add2, a) {T = "
            "float32};"
            "output = Identity(add3) {T = float32}");
        graft_plan *plan;
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
        assert_ok(graft_plan_apply_segment(plan, graph, first, &test_error));
        assert_ok(graft_plan_apply_segment(plan, graph, 1 - first, &test_error));
        graft_plan_destroy(plan);
        graph = test_reload(graph, &storage);
        assert_graph(
            graph,
            "input = Placeholder(); k1 = Const(); k2 = Const(); " S0
            " = PartitionedCall(input); r1 = Reshape(" S0 ", k1); "
            "r2 = Reshape(r1, k2); " S1 " = PartitionedCall(" S0 ", r2); output = Identity(" S1 "); "
            "function " S0
            " { inputs(graft_input_0); b = Identity(graft_input_0); add1 = Add(b, b); outputs(add1) }; "
            "function " S1
            " { inputs(graft_input_0, graft_input_1); add2 = Add(graft_input_1, graft_input_0); "
            "a = Identity(graft_input_0); add3 = Add(add2, a); output = Identity(add3); outputs(output) }");
        graft_graph_destroy(graph);
        graft_arena_release(&storage);
    }
}

static void refuses_a_stale_plan(void **state) {
    graft_graph *graph = test_parse("x = In(); a = Neg(x)");
    graft_plan *plan, *twin;
    (void)state;
    assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
    assert_ok(graft_plan_create(graph, &options, &twin, &test_error));
    assert_fails(graft_plan_apply_segment(plan, graph, 1, &test_error), GRAFT_ERR_ARGUMENT, "no segment 1");
    assert_ok(graft_plan_apply_without_undo(plan, graph, &test_error));
    assert_fails(graft_plan_apply(twin, graph, &test_error), GRAFT_ERR_ARGUMENT, "plan again");
    graft_graph_destroy(graph);
    graft_plan_destroy(plan);
    graft_plan_destroy(twin);
}

static graft_status partition(graft_graph *graph) {
    return graft_partition(graph, &options, &test_error);
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    for (size_t i = 0; i < GRAFT_COUNT(cases); i++)
        test_out_of_memory(cases[i].before, partition);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(connects_engines_directly_in_either_order),
                                       cmocka_unit_test(refuses_a_stale_plan),
                                       cmocka_unit_test(survives_running_out_of_memory)};
    return run_table(cases, check_apply) + cmocka_run_group_tests(tests, NULL, NULL);
}
