/* Graphs for tests, from and to the notation. */
#ifndef GRAFT_TESTS_GRAPHS_H
#define GRAFT_TESTS_GRAPHS_H

#include "check.h"
#include "graft/graft.h"

/* A host's own dialect, with TensorFlow's op names and habits but no types, so that tests need no attributes:
 * In, Default, Const {size = bytes}, Identity, NoOp, Var, Assign, Enqueue, Dequeue, Ref, Switch, Merge,
 * Enter, Invariant, Exit, NextIteration, LoopCond, Call {f = @name} and Mystery. Every other op is pure. */
extern const graft_dialect test_dialect;

graft_graph *test_parse_with(const char *text, const graft_dialect *dialect,
                             const graft_allocator *allocator);
/* In test_dialect. */
graft_graph *test_parse(const char *text);
/* A graph of a file format, such as "graphdef". */
graft_graph *test_parse_model(const char *format, const char *text);

/* These name things of the main region, which must exist. */
graft_node_id test_node(const graft_graph *graph, const char *name);
graft_port test_port(const graft_graph *graph, const char *name);
/* Comma-separated lists; either may be NULL. */
void test_declare(graft_graph *graph, const char *inputs, const char *outputs);

graft_string test_print(const graft_graph *graph, uint32_t flags, graft_arena *storage);
graft_string test_save(const graft_graph *graph, graft_arena *storage);
/* Saves, destroys the graph, and loads the bytes, which stay in `storage`. */
graft_graph *test_reload(graft_graph *graph, graft_arena *storage);

/* Verifies the graph and compares its text on one line: the structure alone, or with attributes. */
#define assert_graph(graph, expected)                                                                        \
    test_check_graph(graph, GRAFT_PRINT_NO_ATTRS, expected, __FILE__, __LINE__)
#define assert_graph_attrs(graph, expected) test_check_graph(graph, 0, expected, __FILE__, __LINE__)
void test_check_graph(const graft_graph *graph, uint32_t flags, const char *expected, const char *file,
                      int line);

/* "{a,b}[x > b] {c}[u > c]": each segment's nodes, and if `ports` is set, its inputs and outputs. */
graft_string test_describe_plan(const graft_graph *graph, const graft_plan *plan, bool ports,
                                graft_arena *storage);

/* Verifies the graph, and gives its notation and a hash of its file as one terminated text. */
graft_string test_snapshot(const graft_graph *graph, graft_arena *storage);

typedef struct test_job {
    graft_graph *(*set_up)(void *user, const graft_allocator *allocator);
    graft_status (*run)(void *user, graft_graph *graph);
    void (*tear_down)(void *user); /* Frees all but the graph. May be NULL. */
    void *user;
} test_job;

/* Runs the job with each allocation failing in turn, once and for good. A failure must be GRAFT_ERR_NO_MEMORY
 * and leave the graph as it was, a second try must give the usual result, and nothing may leak. */
void test_fail_allocations(const test_job *job);
/* The same for an operation on a graph in test_dialect. */
void test_out_of_memory(const char *text, graft_status (*operation)(graft_graph *graph));

#endif
