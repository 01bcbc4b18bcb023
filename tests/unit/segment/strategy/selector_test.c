/* Segments that a back end's callbacks grow. */
#include "passes.h"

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
    test_expect_plan(
        NULL,
        "x = In(); a = Conv(x); b = Relu(a); c = Relu(b); d = Conv(c); W = Const(); e = Conv(d, W); f = "
        "Relu(e)",
        &(graft_partition_options){sizeof(graft_partition_options), &backend, 1, .strategy = GRAFT_SELECTOR},
        "{a,b} {W,e,f}", "the selector did not take it");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_selector_finds_a_pattern)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
