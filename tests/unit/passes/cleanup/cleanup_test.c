/* The clean-up passes. */
#include "passes.h"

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
    {"a branch's pivot stays", "remove-identity", NULL, NULL, TEST_BRANCH "i = Identity(s:1); k = Const(^i)"},
    {"an ordinary op does not come to read a switch", "remove-identity", NULL, NULL,
     TEST_BRANCH "i = Identity(s:1); a = S(i, i)"},
    {"another switch does", "remove-identity", NULL, NULL, TEST_BRANCH "i = Identity(s:1); t = Switch(i, p)",
     TEST_BRANCH "t = Switch(s:1, p)"},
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
     TEST_BRANCH "f = S(s); t = S(s:1); m = Merge(f, t); a = S(m, ^t)"},
    {"nor one through a fed tensor", "dedupe-control", "a", "b", "w = Assign(); a = S(^w); b = S(a, ^w)"},
};

static void check_pass(void **state) {
    const struct pass_case *row = *state;
    graft_graph *graph = test_parse(row->before);
    test_declare(graph, row->inputs, row->outputs);
    assert_ok(graft_pipeline_run(graph, row->passes, NULL, &test_error));
    assert_graph(graph, row->after ? row->after : row->before);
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

static graft_status clean_up(graft_graph *graph) {
    return graft_pipeline_run(graph, "cse,remove-identity,dedupe-control,prune", NULL, &test_error);
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    test_out_of_memory(TEST_MIXED_GRAPH, clean_up);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_unread_capture_goes_where_inputs_may_not_be_empty),
                                       cmocka_unit_test(survives_running_out_of_memory)};
    return run_table(pass_cases, check_pass) + cmocka_run_group_tests(tests, NULL, NULL);
}
