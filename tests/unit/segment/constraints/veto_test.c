/* A back end's refusal of a whole segment. */
#include "passes.h"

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
    test_expect_plan(NULL, text, &(graft_partition_options){sizeof(graft_partition_options), backends, 1},
                     "{a}", "too hard");
    assert_int_equal(offers, 2);
    test_expect_plan(NULL, text, &(graft_partition_options){sizeof(graft_partition_options), backends, 2},
                     "{a} {b,c,d}", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_vetoed_segment_goes_to_the_next_back_end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
