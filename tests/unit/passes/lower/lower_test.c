#include "graphs.h"

/* H is on the host for good, and D on the device. The dialect can turn the other ops into D. */
static const char identities[] = "rule direct { y = A(x) => y = D(x) }"
                                 "rule chained { y = B(x) => y = A(A(x)) }"
                                 "rule dead-end { y = C(x) => y = D(H(x)) }"
                                 "rule there { y = P(x) => y = Q(x) }"
                                 "rule back { y = Q(x) => y = P(P(x)) }"
                                 "rule grows { y = G(x) => y = G(G(x)) }"
                                 "rule second-try { y = T(x) => y = H(x) }"
                                 "rule third-try { y = T(x) => y = D(x) }"
                                 "rule fuse { e = E(x); y = D(e) => y = F(x) }"
                                 "rule other { y = A(x) => y = O(x) }"
                                 "rule parts { y = Parts(x) -> each => y = D(x) {part = output(y)} }";

static graft_string preset(void *state, graft_string name) {
    (void)state;
    return graft_str(graft_string_is(name, "lower") ? identities : NULL);
}

static const graft_backend backends[] = {{sizeof(graft_backend), "first", "D,F"},
                                         {sizeof(graft_backend), "second", "O"}};

static graft_graph *parse(const char *text, const graft_allocator *allocator) {
    graft_dialect dialect = test_dialect;
    dialect.preset = preset;
    return test_parse_with(text, &dialect, allocator);
}

static graft_status lower(void *backend_count, graft_graph *graph) {
    graft_simplify_options options = {sizeof options, .backends = backends,
                                      .backend_count = backend_count ? *(size_t *)backend_count : 1};
    return graft_lower(graph, &options, NULL, &test_error);
}

#define X "x = In(); "

static const struct lowering {
    const char *name, *before, *after; /* NULL: unchanged. */
    size_t more_backends;
} lowerings[] = {
    {"joins two segments", X "a = D(x); b = A(a); c = D(b)", X "a = D(x); b = D(a); c = D(b)"},
    {"chains rules", X "a = D(x); b = B(a)", X "a = D(x); b/A = D(a); b = D(b/A)"},
    {"needs all of the result to be taken", X "a = D(x); b = C(a); c = D(b)"},
    {"ends on a cycle", X "a = D(x); b = P(a); c = G(b); d = D(c)"},
    {"tries the next rule", X "a = D(x); b = T(a)", X "a = D(x); b = D(a)"},
    {"fuses", X "a = D(x); e = E(a); y = D(e)", X "a = D(x); y = F(a)"},
    {"fuses between host nodes", X "a = H(x); e = E(a); y = D(e); z = H(y)",
     X "a = H(x); y = F(a); z = H(y)"},
    {"adds no segment", X "a = D(x); b = H(a); c = A(b); d = H(c)"},
    {"makes no first segment for a part", X "a = A(x); b = H(a)"},
    {"makes one for the whole", X "a = A(x)", X "a = D(x)"},
    {"lowers a run that reaches a segment", X "h = H(x); a = A(h); b = A(a); d = D(b)",
     X "h = H(x); a = D(h); b = D(a); d = D(b)"},
    {"uses a segment on another path", X "d = D(x); h = H(x); a = A(h); g = H(a); y = H(d, g)",
     X "d = D(x); h = H(x); a = D(h); g = H(a); y = H(d, g)"},
    {"picks the neighbours' back end", X "a = O(x); b = A(a); c = O(b)", X "a = O(x); b = O(a); c = O(b)", 1},
    {"prefers the first back end", X "a = O(x); b = A(a); c = D(b)", X "a = O(x); b = D(a); c = D(b)", 1},
    {"counts the segments that devices need", X "d = D(x) @ 'a'; b = A(x) @ 'b'; y = H(d, b)"},
    {"then still joins",
     X "d = D(x) @ 'a'; e = A(d) @ 'a'; f = D(e) @ 'a'; b = A(x) @ 'b'; c = A(x) @ 'c'; y = H(f, b, c)",
     X "d = D(x) @ 'a'; e = D(d) @ 'a'; f = D(e) @ 'a'; b = A(x) @ 'b'; c = A(x) @ 'c'; y = H(f, b, c)"},
};

static void check_lowering(void **state) {
    const struct lowering *row = *state;
    graft_graph *graph = parse(row->before, NULL),
                *expected = parse(row->after ? row->after : row->before, NULL);
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    assert_ok(lower(&(size_t){1 + row->more_backends}, graph));
    assert_ok(graft_graph_verify(graph, &test_error));
    graft_string text = test_print(expected, 0, &storage);
    assert_true(graft_string_keep(&storage, &text));
    assert_text(test_print(graph, 0, &storage), text.data);
    graft_arena_release(&storage);
    graft_graph_destroy(expected);
    graft_graph_destroy(graph);
}

static graft_graph *set_up(void *user, const graft_allocator *allocator) {
    (void)user;
    return parse(X "a = D(x); b = B(a); t = T(b); e = E(t); d = D(e); p = Parts(d); q = D(p, p:1); r = P(q)",
                 allocator);
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    test_fail_allocations(&(test_job){set_up, lower});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(survives_running_out_of_memory)};
    return run_table(lowerings, check_lowering) + cmocka_run_group_tests(tests, NULL, NULL);
}
