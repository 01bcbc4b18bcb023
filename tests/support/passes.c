#include "passes.h"

static const graft_backend backend = {sizeof backend, .except = "U"};
const graft_partition_options test_except_u = {sizeof test_except_u, &backend, 1};

static bool note_kind(void *kinds, const graft_difference *difference) {
    *(unsigned *)kinds |= 1u << difference->kind;
    return true;
}

graft_status test_diff(const graft_graph *first, const graft_graph *second, unsigned *kinds) {
    graft_diff_options options = {sizeof options, note_kind, kinds};
    bool same;
    *kinds = 0;
    graft_status status = graft_graph_diff(first, second, &options, &same, &test_error);
    assert_int_equal(same, status == GRAFT_OK && !*kinds);
    return status;
}

unsigned test_differences(const graft_graph *first, const graft_graph *second) {
    unsigned kinds;
    assert_ok(test_diff(first, second, &kinds));
    return kinds;
}
