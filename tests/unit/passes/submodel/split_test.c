/* Splitting a graph into stages. */
#include "base/output.h"
#include "passes.h"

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
    graft_status status = graft_plan_create(graph, &test_except_u, &plan, &test_error);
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
    {"a loop stays whole", TEST_LOOP,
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

static graft_status split_in_stages(graft_graph *graph) {
    return split(graph, NULL);
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    test_out_of_memory(TEST_MIXED_GRAPH, split_in_stages);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(survives_running_out_of_memory)};
    return run_table(split_cases, check_split) + cmocka_run_group_tests(tests, NULL, NULL);
}
