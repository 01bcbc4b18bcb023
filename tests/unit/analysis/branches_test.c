/* Which nodes run together, and which may be dead. */
#include "analysis/branches.h"
#include "graphs.h"

#define INPUTS "x = In(); p = In(); q = In(); "
#define COND INPUTS "s = Switch(x, p); no = Neg(s); yes = Neg(s:1); "
#define LOOP(from)                                                                                           \
    "e = Enter(" from "); m = Merge(e, n); c = Less(m); l = LoopCond(c); w = Switch(m, l); out = Exit(w); "  \
    "body = Neg(w:1); n = NextIteration(body); "

static const struct branch_case {
    const char *name, *graph;
    const char *other; /* The node that `a` is compared with. */
    bool run_together, is_conditional, is_in_loop;
    const char *fed;
} cases[] = {
    {"one side", COND "a = Sin(s:1)", "yes", true, true},
    {"the other side", COND "a = Sin(s)", "yes", false, true},
    {"two switches on one predicate", COND "t = Switch(q, p); a = Sin(t:1)", "yes", true, true},
    {"a predicate through an identity", COND "i = Identity(p); t = Switch(q, i); a = Sin(t:1)", "yes", true,
     true},
    {"a fed identity is another predicate", COND "i = Identity(p); t = Switch(q, i); a = Sin(t:1)", "yes",
     false, true, false, "i"},
    {"a merge of both sides", COND "m = Merge(no, yes); a = Sin(m)", "x", true, false},
    {"a merge of one side", COND "m = Merge(yes, s:1); a = Sin(m)", "yes", true, true},
    {"a merge of two predicates", COND "t = Switch(x, q); m = Merge(no, t:1); a = Sin(m)", "x", false, true},
    {"an inner merge", COND "t = Switch(yes, q); m = Merge(t, t:1); a = Sin(m)", "yes", true, true},
    {"an inner side and an outer one", COND "t = Switch(yes, q); m = Merge(no, t:1); a = Sin(m)", "x", false,
     true},
    {"two conditions in either order", COND "t = Switch(x, q); b = Add(yes, t); a = Add(t, yes)", "b", true,
     true},
    {"the body of a loop", INPUTS LOOP("x") "a = Sin(w:1)", "body", true, true, true},
    {"the condition of a loop", INPUTS LOOP("x") "a = Sin(m)", "body", false, true, true},
    {"after a loop", INPUTS LOOP("x") "a = Sin(out)", "x", false, false},
    {"after a loop in a branch", COND LOOP("yes") "a = Sin(out)", "x", false, true},
    {"after a branch with a loop", COND LOOP("yes") "j = Merge(no, out); a = Sin(j)", "x", false, false},
};

static const graft_node *node_named(const graft_graph *graph, const char *name) {
    uint32_t id = graft_lookup_node(graph, GRAFT_MAIN, graft_str(name));
    assert_true(id);
    return graft_node_at(graph, id);
}

static void check_branches(void **state) {
    const struct branch_case *row = *state;
    graft_graph *graph = test_parse(row->graph);
    graft_string fed = graft_str(row->fed);
    if (row->fed)
        assert_ok(graft_graph_declare(
            graph, &(graft_signature){sizeof(graft_signature), .inputs = &fed, .input_count = 1},
            &test_error));
    graft_arena storage;
    graft_arena_init(&storage, graph->arena.allocator);
    graft_branches found;
    assert_ok(graft_branches_of(graph, GRAFT_MAIN, &storage, &found, &test_error));
    const graft_node *node = node_named(graph, "a");
    uint32_t a = node->position, b = node_named(graph, row->other)->position;
    assert_int_equal(found.frame[a] == found.frame[b] && found.guards[a] == found.guards[b] &&
                         found.loop_guards[a] == found.loop_guards[b],
                     row->run_together);
    assert_int_equal(graft_is_conditional(&found, node), row->is_conditional);
    assert_int_equal(graft_is_in_loop(&found, node), row->is_in_loop);
    graft_arena_release(&storage);
    graft_graph_destroy(graph);
}

int main(void) {
    return run_table(cases, check_branches);
}
