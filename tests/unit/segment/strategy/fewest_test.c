/* Plans of the `fewest` strategy. U is the unsupported op. */
#include "base/output.h"
#include "graphs.h"

#define LOOP "e = Enter(p); m = Merge(e, n); c = Less(m); l = LoopCond(c); s = Switch(m, l); out = Exit(s); "

static const struct plan_case {
    const char *name, *graph, *plan, *inputs, *outputs;
    size_t min_size;
} plans[] = {
    {"no nodes", "", ""},
    {"two safe merges that would close a cycle together",
     "x = In(); y = In(); a = Relu(x); b = Relu(y); u = U(a); v = U(b); p = Add(a, v); q = Add(b, u)",
     "{a,b}[x,y > a,b] {p,q}[a,b,u,v > p,q]"},
    {"one port for each tensor",
     "x = In(); a = U(x); b = Sin(a); d = Cos(a); e = Add(b, d); f = U(e); g = U(e)", "{b,d,e}[a > e]"},
    {"no port for an unread output", "x = In(); d = Dropout(x) -> (_, _); r = Relu(d)", "{d,r}[x > r]"},
    {"two outputs, one read twice", "x = In(); a = Relu(x); b = Neg(a); u = U(a, b, a)", "{a,b}[x > a,b]"},
    {"joins across a ready host node", "x = In(); y = In(); a = Relu(x); b = U(y); d = Add(a, b)",
     "{a,d}[x,b > d]"},
    {"ports follow the stored order", "z = In(); y = In(); x = In(); s = Add(x, y, z)", "{s}[z,y,x > s]"},
    {"a branch moves to its reader",
     "x = In(); a = Relu(x); u = U(a); p = Sin(x); q = Cos(p); r = Add(u, q, x)",
     "{a}[x > a] {p,q,r}[x,u > r]"},
    {"a reduction stays early",
     "x = In(); y = In(); z = In(); a = Add(x, y, z); s = Mul(x, y, z); u = U(a); r = Add(u, s)",
     "{a,s}[x,y,z > a,s] {r}[s,u > r]"},
    {"nodes that gain only together move together",
     "x = In(); a = Relu(x); b = Neg(a); c = Sin(a); s = Add(b, c); u = U(a); r = Add(u, s)",
     "{a}[x > a] {b,c,s,r}[a,u > r]"},

    {"a weight's chain follows its reader",
     "x = In(); W = Const() {size = 9999}; w = DQ(W); a = Relu(x); u = U(a); d = Conv(u, w)",
     "{a}[x > a] {W,w,d}[u > d]"},
    {"a weight that is waited for follows its reader",
     "x = In(); W = Const() {size = 9999}; a = Mul(x, W); u = U(a, ^W)", "{W,a}[x > a]"},
    {"a shared weight stays an input",
     "x = In(); W = Const() {size = 1025}; a = Mul(x, W); u = U(a); b = Mul(u, W)",
     "{a}[x,W > a] {b}[W,u > b]"},
    {"a small shared constant is copied",
     "x = In(); k = Const() {size = 1024}; a = Mul(x, k); u = U(a); b = Mul(u, k)", "{a}[x > a] {b}[u > b]"},
    {"constants alone make no segment", "x = In(); k = Const(); a = Neg(k); u = U(a, x)", ""},
    {"a constant output is work", "j = Const(); k = Const(); a = Add(j, k)", "{j,k,a}[ > a]"},
    {"a random value is no constant", "x = In(); k = Const(); r = Random(k); u = U(r, x)", "{k,r}[ > r]"},
    {"a fed constant stays", "x = In(); k = Const(); a = Mul(x, k)", "{a}[x,k > a]", "k"},
    {"identities alone make no segment", "x = In(); a = Identity(x); b = Identity(a); n = NoOp(^b)", ""},
    {"an identity between host nodes costs no segment",
     "x = In(); a = Neg(x); u = U(a); i = Identity(u); v = U(i); b = Neg(v)", "{a}[x > a] {b}[v > b]"},

    {"minimum size", "x = In(); a = Neg(x); i = Identity(a); u = U(i); b = Neg(u); c = Neg(b)",
     "{b,c}[u > c]", .min_size = 2},
    {"devices", "x = In(); a = Neg(x) @cpu; b = Neg(a) @gpu; c = Neg(x) @gpu; d = Add(b, c) @gpu",
     "{a}[x > a] {b,c,d}[x,a > d]"},
    {"readers of a ref stay out", "v = Ref(); r = Neg(v); a = Neg(r)", "{a}[r > a]"},

    {"sinks with different inputs", "x = In(); y = In(); a = Neg(x); b = Neg(y)", "{a}[x > a] {b}[y > b]"},
    {"sinks with the same inputs", "x = In(); y = In(); a = Add(x, y); b = Sub(x, y)", "{a,b}[x,y > a,b]"},
    {"sinks with different effects", "x = In(); w = Assign(x); a = Neg(x, ^w); b = Neg(x)",
     "{a}[x > a] {b}[x > b]"},
    {"declared outputs are one set", "x = In(); y = In(); a = Neg(x); b = Neg(y)", "{a,b}[x,y > a,b]", NULL,
     "a,b"},
    {"what the outputs do not need stays", "x = In(); a = Neg(x); b = Neg(a); c = Neg(a)", "{a,b}[x > a,b]",
     NULL, "b"},
    {"upstream of a feed",
     "x = In(); y = In(); a = Neg(x); f = Neg(a); b = Neg(y); u = U(b); c = Add(f, u); d = Neg(c)",
     "{a}[x > a] {b}[y > b] {c,d}[f,u > d]", "f", "d"},
    {"upstream of a tensor that is fed and fetched",
     "x = In(); w = Assign(x); a = Cos(x, ^w); f = Cos(x, ^a); b = Abs(x)", "{a}[x > ] {b}[x > b]", "f",
     "f,b"},
    {"no new path through a feed",
     "x = In(); w = Assign(x); t = Tanh(x, ^w); c = Cos(t); f = Neg(t); v = Assign(f, t, ^c)",
     "{t}[x > t] {c}[t > ]", "f", "v"},
    {"an output that reads a feed", "x = In(); f = Neg(x); out = Add(x, f)", "", "f", "out"},
    {"upstream of two defaults",
     "x = In(); y = In(); a = Neg(x); b = Neg(y); p = Default(a); q = Default(b); u = U(p, q)",
     "{a}[x > a] {b}[y > b]"},
    {"either side of a queue", "x = In(); a = Neg(x); e = Enqueue(a); d = Dequeue(); b = Neg(d)",
     "{a}[x > a] {b}[d > b]", NULL, "e,b"},

    {"opposite branches",
     "x = In(); p = In(); s = Switch(x, p); f = Neg(s); g = Neg(f); t = Neg(s:1); m = Merge(g, t)",
     "{f,g}[s > g] {t}[s:1 > t]"},
    {"one branch through two switches",
     "x = In(); p = In(); s = Switch(x, p); r = Switch(x, p); a = Neg(s:1); b = Neg(r:1); u = U(a, b)",
     "{a,b}[s:1,r:1 > a,b]"},
    {"a guarded constant joins its branch",
     "x = In(); p = In(); s = Switch(x, p); i = Identity(s:1); k = Const(^i); a = Add(i, k)",
     "{i,k,a}[s:1 > a]"},
    {"a path through a back edge",
     "x = In(); p = U(x); a = Neg(x); k = Invariant(a); " LOOP
     "t = U(s:1, k); n = NextIteration(t); b = Neg(out)",
     "{a}[x > a] {c}[m > c] {b}[out > b]"},
    {"invariants do not shred a loop's body",
     "p = In(); j = Invariant(p); k = Invariant(p); " LOOP
     "t = Mul(s:1, j); w = Add(t, k); n = NextIteration(w)",
     "{c}[m > c] {t,w}[j,k,s:1 > w]"},

    {"captures are inputs",
     "c = In(); x = In(); a = U(x); i = If(c) body then { n = Neg(a); outputs(n) } body else { n = Abs(a); "
     "outputs(n) }",
     "{i}[c,a > i]"},
    {"a body with an unsupported node is cut in place",
     "x = In(); i = If(x) body then { n = Neg(x); u = U(n); outputs(u) }", "{n}[x > n]"},
    {"so is a function",
     "x = In(); c = Call(x) {f = @f}; function f { inputs(a); n = Neg(a); u = U(n); outputs(u) }",
     "{n}[a > n]"},
    {"a call of a supported function joins",
     "x = In(); c = Call(x) {f = @f}; function f { inputs(a); n = Neg(a); outputs(n) }", "{c}[x > c]"},
};

static graft_plan *plan_of(const graft_graph *graph, const graft_backend *backends, size_t count,
                           size_t min_size) {
    static const graft_backend all_but_u = {sizeof all_but_u, .except = "U"};
    graft_partition_options options = {sizeof options, backends ? backends : &all_but_u, count, min_size};
    graft_plan *plan;
    assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
    return plan;
}

static void check_plan(void **state) {
    const struct plan_case *row = *state;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse(row->graph);
    test_declare(graph, row->inputs, row->outputs);
    graft_plan *plan = plan_of(graph, NULL, 1, row->min_size);
    assert_text(test_describe_plan(graph, plan, true, &storage), row->plan);
    assert_ok(graft_plan_apply(plan, graph, &test_error));
    assert_ok(graft_graph_verify(graph, &test_error));
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static bool refuses_tanh(void *user, const graft_graph *graph, graft_node_id node, const char **reason) {
    *reason = user;
    return !graft_string_is(graft_node_op(graph, node), "Tanh");
}

static void gives_a_reason_for_each_node(void **state) {
    static const graft_reason expected[] = {
        GRAFT_REASON_INPUT,        GRAFT_REASON_STATEFUL,    GRAFT_REASON_REF,     GRAFT_REASON_UNKNOWN_OP,
        GRAFT_REASON_CONSTANT,     GRAFT_REASON_UNSUPPORTED, GRAFT_REASON_TRIVIAL, GRAFT_REASON_UNSUPPORTED,
        GRAFT_REASON_CONTROL_FLOW, GRAFT_REASON_TOO_SMALL};
    (void)state;
    graft_graph *graph = test_parse(
        "x = In(); v = Ref(); r = Neg(v); m = Mystery(x, r); k = Const(); u = U(m, k); i = Identity(u);"
        "t = Tanh(i); s = Switch(t, x); a = Neg(s)");
    graft_backend backend = {sizeof backend, .except = " U ,", .supports = refuses_tanh,
                             .user = "no lookup table"};
    graft_plan *plan = plan_of(graph, &backend, 1, 2);
    assert_int_equal(graft_plan_left_out_count(plan), GRAFT_COUNT(expected));
    for (size_t i = 0; i < GRAFT_COUNT(expected); i++)
        assert_int_equal(graft_plan_left_out(plan, i)->reason, expected[i]);
    assert_string_equal(graft_plan_left_out(plan, 7)->text, "no lookup table");
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
}

static void takes_back_ends_by_priority(void **state) {
    const graft_backend backends[] = {{sizeof(graft_backend), "npu", "Conv"},
                                      {sizeof(graft_backend), "dsp", "Conv,Relu"}};
    (void)state;
    graft_graph *graph = test_parse("x = In(); a = Conv(x); b = Relu(a); c = Conv(b)");
    graft_plan *plan = plan_of(graph, backends, 2, 0);
    assert_int_equal(graft_plan_segment_count(plan), 3);
    for (size_t i = 0; i < 3; i++)
        assert_string_equal(graft_plan_segment(plan, i)->backend, i == 1 ? "dsp" : "npu");
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
}

static void keeps_effects_in_stored_order(void **state) {
    graft_dialect dialect = test_dialect;
    graft_arena storage;
    (void)state;
    graft_arena_init(&storage, NULL);
    dialect.flags = GRAFT_DIALECT_NAMES_NODES | GRAFT_DIALECT_EFFECTS_IN_ORDER;
    graft_graph *graph =
        test_parse_with("x = In(); a = Neg(x); w = Assign(a); r = Var(); b = Neg(r)", &dialect, NULL);
    graft_plan *plan = plan_of(graph, NULL, 1, 0);
    assert_text(test_describe_plan(graph, plan, false, &storage), "{a} {b}");
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

/* Shapes on which other partitioners ran out of steps or took minutes. `#` is a block's number and `+`
 * the next. */
static const struct long_case {
    const char *name, *start, *block, *end;
    unsigned blocks;
    size_t segments;
} long_graphs[] = {
    {"doubling ancestors", "x = In(); a = Relu(x); u = U(a); t0 = U(x)", "t+ = U(t#, t#)", "b = Add(a, t30)",
     30, 1},
    {"residual chain", "h0 = In()", "a# = Relu(h#); u# = U(a#); h+ = Add(a#, u#)", "", 2000, 2001},
    {"quantized blocks", "h0 = In()",
     "W# = Const() {size = 9999}; w# = DQ(W#); q# = Q(h#); d# = DQ(q#); g# = "
     "Gemm(d#, w#); h+ = U(g#)",
     "", 170, 170},
};

static graft_string spell_block(const char *block, unsigned number, graft_arena *storage) {
    graft_buffer text = {storage};
    for (; *block; block++)
        assert_true(graft_buffer_append(
            &text, strchr("#+", *block) ? graft_string_format(storage, "%u", number + (*block == '+'))
                                        : (graft_string){block, 1}));
    return graft_buffer_string(&text);
}

static void check_long_graph(void **state) {
    const struct long_case *row = *state;
    graft_graph *graph = test_parse(row->start);
    for (unsigned i = 0; i < row->blocks; i++) {
        graft_arena storage;
        graft_arena_init(&storage, NULL);
        assert_ok(graft_graph_parse(graph, spell_block(row->block, i, &storage), &test_error));
        graft_arena_release(&storage);
    }
    assert_ok(graft_graph_parse(graph, graft_str(row->end), &test_error));
    graft_plan *plan = plan_of(graph, NULL, 1, 0);
    assert_int_equal(graft_plan_segment_count(plan), row->segments);
    assert_int_equal(graft_plan_lower_bound(plan), row->segments);
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
}

static void is_final_beside_two_queues(void **state) {
    (void)state;
    graft_graph *graph =
        test_parse("x = S(); a = S(x); q = Enqueue(a); g = Dequeue(); t = S(g); h = S(); done = NoOp(h, g)");
    for (int run = 0; run < 2; run++) {
        assert_ok(graft_pipeline_run(graph, "partition(ops=S, min-size=2)", NULL, &test_error));
        assert_int_equal(graft_graph_count(graph).functions, 1);
    }
    graft_graph_destroy(graph);
}

/* Such a model is invalid, but a copy would lose the input without a word. */
static void copies_no_constant_that_has_an_input(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model(
        "graphdef",
        "x = Placeholder() {dtype = float32}; c = Const() {dtype = float32, value = float32()[1]};"
        "k = Const(c) {dtype = float32, value = float32()[2]}; a = Mul(x, k) {T = float32};"
        "u = Erf(a) {T = float32}; b = Mul(u, k) {T = float32}");
    graft_plan *plan = plan_of(graph, &(graft_backend){sizeof(graft_backend), .ops = "Mul"}, 1, 0);
    assert_int_equal(graft_plan_segment_count(plan), 2);
    assert_int_equal(graft_plan_segment(plan, 0)->copy_count + graft_plan_segment(plan, 1)->copy_count, 0);
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_no_constant_that_has_an_input), cmocka_unit_test(is_final_beside_two_queues),
        cmocka_unit_test(gives_a_reason_for_each_node), cmocka_unit_test(takes_back_ends_by_priority),
        cmocka_unit_test(keeps_effects_in_stored_order)};
    return run_table(plans, check_plan) + run_table(long_graphs, check_long_graph) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
