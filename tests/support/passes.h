/* What the tests of the planner and the passes share. The graphs are in test_dialect. */
#ifndef GRAFT_TESTS_PASSES_H
#define GRAFT_TESTS_PASSES_H

#include "graphs.h"

/* Takes every op but U. */
extern const graft_partition_options test_except_u;

#define TEST_BRANCH "x = In(); p = In(); s = Switch(x, p); "
#define TEST_LOOP                                                                                            \
    "x = In(); e = Enter(x); m = Merge(e, n); s = Switch(m, m); a = S(s:1); n = NextIteration(a); "          \
    "o = Exit(s); b = S(o)"
/* Every pass finds something to do in it. */
#define TEST_MIXED_GRAPH                                                                                     \
    TEST_BRANCH "m = Merge(s, s:1); k = Const(); l = Const(); i = Identity(m); w = Assign(i); a = S(w, k); " \
                "u = U(a, ^a, ^w); out = S(u, l)"

/* Sets a bit for each kind of difference. */
graft_status test_diff(const graft_graph *first, const graft_graph *second, unsigned *kinds);
/* The same, and it must not fail. */
unsigned test_differences(const graft_graph *first, const graft_graph *second);

/* Plans a graph of that format, or with NULL one in test_dialect, and compares test_describe_plan's text.
 * Unless it is NULL, `last_reason` is why the last node was left out. */
void test_expect_plan(const char *format, const char *text, const graft_partition_options *options,
                      const char *expected, const char *last_reason);

#endif
