/* Running kernels, which on large weights takes most of a simplification's time. */
#include "base/output.h"
#include "graphs.h"

static bool count_question(void *count) {
    ++*(size_t *)count;
    return false;
}

static size_t questions_while_folding(int tensors) {
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    graft_buffer text = {&arena};
    assert_true(graft_buffer_append(&text, GRAFT_S("ir_version: 8 opset_import { version: 17 } graph {")));
    for (int i = 0; i < tensors; i++)
        assert_true(graft_buffer_append(
            &text, graft_string_format(&arena,
                                       "initializer { name: 'w%d' data_type: 1 float_data: %d.5 }"
                                       "node { op_type: 'Neg' input: 'w%d' output: 'y%d' }"
                                       "output { name: 'y%d' }",
                                       i, i, i, i, i)));
    assert_true(graft_buffer_append(&text, GRAFT_S("}")));
    graft_graph *graph;
    size_t count = 0;
    assert_ok(graft_load_buffer(graft_buffer_string(&text), NULL, &graph, &test_error));
    graft_graph_set_cancel(graph, (graft_cancel){count_question, &count});
    assert_ok(graft_pipeline_run(graph, "fold", NULL, &test_error));
    graft_graph_destroy(graph);
    graft_arena_release(&arena);
    return count;
}

static void folding_can_be_cancelled_at_each_tensor(void **state) {
    (void)state;
    assert_true(questions_while_folding(21) >= questions_while_folding(1) + 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(folding_can_be_cancelled_at_each_tensor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
