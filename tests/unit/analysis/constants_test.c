/* Which tensors are constants. */
#include "graphs.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(reads_constants_but_not_variables)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
