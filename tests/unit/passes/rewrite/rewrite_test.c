#include "base/error.h"
#include "graft/rewrite.h"
#include "graphs.h"

#define FUSE "rule fuse { c = Conv(x, w); out = Bias(c, b) => out = Fused(x, w, b) }"
#define INPUTS "x = In(); w = Const(); b = Const(); "
#define CHAIN INPUTS "c = Conv(x, w); o = Bias(c, b)"
#define UNNEGATE "rule unnegate { a = Neg(x); out = Neg(a) => out = x }"
#define SIBLINGS "rule both { s = Sin(x); c = Cos(x, y) => c = SinCos(x, y); s = c:1 }"

static graft_rules *parse_rules(const char *text, const graft_rule_callback *callbacks, size_t count) {
    graft_rules *rules;
    graft_rules_options options = {sizeof options, NULL, callbacks, count};
    assert_ok(graft_rules_parse(graft_str(text), &options, &rules, &test_error));
    return rules;
}

static const struct firing {
    const char *name, *rules, *before, *outputs, *after;
} firings[] = {
    {"keeps the root's name and readers", FUSE, CHAIN "; r = Use(o, o)", NULL,
     INPUTS "o = Fused(x, w, b); r = Use(o, o)"},
    {"the longest pattern wins, wherever it is listed",
     FUSE "rule longer { c = Conv(x, w); s = Bias(c, b); out = Relu|Elu(s) => out = Fused*(x, w, b) }",
     CHAIN "; r = Elu(o)", NULL, INPUTS "r = FusedElu(x, w, b)"},
    {"runs to a fixed point", UNNEGATE,
     "x = In(); a = Neg(x); b = Neg(a); c = Neg(b); d = Neg(c); u = Use(d)", NULL, "x = In(); u = Use(x)"},
    {"a rewrite frees another upstream", FUSE "rule size { s = Size(_) => s = Const() }",
     INPUTS "c = Conv(x, w); s = Size(c); o = Bias(c, b)", "s,o", INPUTS "o = Fused(x, w, b); s = Const(^o)"},
    {"an optional input", "rule r { c = Conv(x, b?) => c = Fast(x, b) }",
     "x = In(); c = Conv(x); d = Conv(x, x)", NULL, "x = In(); c = Fast(x); d = Fast(x, x)"},
    {"a default", "rule r { c = Pad(x, k?) default k = c.k where values(k) == [2] => c = Fast(x) }",
     "x = In(); c = Pad(x) {k = [2]}; d = Pad(x, x) {k = [2]}", NULL, "x = In(); c = Fast(x); d = Pad(x, x)"},
    {"an input at any place",
     "rule r { a = Cat(in...); c = Cat(front..., a, back...) => c = Cat(front..., in..., back...) }",
     "x = In(); y = In(); a = Cat(y, y); c = Cat(x, x, a, x)", NULL,
     "x = In(); y = In(); c = Cat(x, x, y, y, x)"},
    {"a shared node stays while it is needed", "rule r { a = shared Neg(x); o = Abs|Cos(a) => o = o.op(x) }",
     "x = In(); a = Neg(x); b = Cos(a); d = Neg(x); e = Abs(d); u = Use(d)", NULL,
     "x = In(); b = Cos(x); d = Neg(x); e = Abs(x, ^d); u = Use(d)"},
    {"what was inferred of a node goes when it is replaced",
     "infer k { p = *(_) => p.k } rule set { p = Pool(x) => p = Fast(x) {k = 2} }"
     "rule use { u = Use(p) where k(p) == 1, op(p) == 'Fast' => u = Stale(p) }",
     "x = In(); p = Pool(x) {k = 1}; u = Use(p)", NULL, "x = In(); p = Fast(x); u = Use(p)"},
    {"readers beyond other ops, each counted once",
     "rule r { a = Div(x) where readers(a, ['Floor'], ['Neg', 'Add']) == 1 => a = Found(x) }",
     "x = In(); a = Div(x); n = Neg(a); s = Add(n, a); f = Floor(s); b = Div(x); e = Exp(b); g = Floor(e)",
     NULL,
     "x = In(); a = Found(x); n = Neg(a); s = Add(n, a); f = Floor(s); b = Div(x); e = Exp(b); g = Floor(e)"},
    {"a repeated variable", "rule square { m = Mul(x, x) => m = Square(x) }",
     "x = In(); y = In(); a = Mul(x, x); b = Mul(x, y)", NULL,
     "x = In(); y = In(); a = Square(x); b = Mul(x, y)"},
    {"commutative operands", "rule fma { m = Mul(a, b); s = commutative Add(m, c) => s = Fma(a, b, c) }",
     "x = In(); m = Mul(x, x); s = Add(x, m)", NULL, "x = In(); s = Fma(x, x, x)"},
    {"tries the other order when the first is unsafe",
     "rule fma { m = Mul(a, b); s = commutative Add(m, c) => s = Fma(a, b, c) }",
     "x = In(); m = Mul(x, x); n = Mul(x, x); s = Add(m, n)", "m,s",
     "x = In(); m = Mul(x, x); s = Fma(x, x, m)"},
    {"any op, and the remaining inputs",
     "rule any { a = *(in...); out = Probe(a) where op(a) != 'Skip' => out = Probed(in...) }",
     "x = In(); a = Pack(x, x, x); p = Probe(a)", NULL, "x = In(); p = Probed(x, x, x)"},
    {"a node that the replacement reads stays", "rule r { a = Relu(x); out = Relu(a) => out = Id(a) }",
     "x = In(); a = Relu(x); b = Relu(a)", "a,b", "x = In(); a = Relu(x); b = Id(a)"},
    {"named outputs", "rule r { s = Halve(x) -> (low, high) => t = Swapped(x) -> (a, b); s = (b, a) }",
     "x = In(); s = Halve(x); u = Use(s:1, s)", NULL, "x = In(); s/t = Swapped(x); u = Use(s/t, s/t:1)"},
    {"new names are unique", "rule r { d = Sub(x, y) => n = Neg(y); d = Add(x, n) }",
     "x = In(); d = Sub(x, x); d/n = Use(d); d/n_1 = Use(d)", NULL,
     "x = In(); d/n_2 = Neg(x); d = Add(x, d/n_2); d/n = Use(d); d/n_1 = Use(d)"},
    {"control inputs carry over, once", FUSE,
     INPUTS "k = Var(); j = Var(); c = Conv(x, w, ^k, ^x); o = Bias(c, b, ^k, ^j, ^c)", NULL,
     INPUTS "k = Var(); j = Var(); o = Fused(x, w, b, ^k, ^j)"},
    {"waiters carry over", FUSE, CHAIN "; n = NoOp(^c, ^o); u = Use(o, ^c)", NULL,
     INPUTS "o = Fused(x, w, b); n = NoOp(^o); u = Use(o)"},
    {"a waiter may need more if it is fetched with the root", FUSE,
     "x = In(); b = In(); c = Conv(x, x); o = Bias(c, b); n = NoOp(^c)", "o,n",
     "x = In(); b = In(); o = Fused(x, x, b); n = NoOp(^o)"},
    {"an input that is dropped is still waited for", "rule r { m = First(x, _) => m = Id(x) }",
     "x = In(); v = Var(); a = Assign(v, x); m = First(x, a)", NULL,
     "x = In(); v = Var(); a = Assign(v, x); m = Id(x, ^a)"},
    {"a dropped constant goes, and leaves its branch behind", "rule r { m = First(x, _) => m = Id(x) }",
     "x = In(); s = Switch(x, x); p = Identity(s:1); k = Const(^p); m = First(x, k)", NULL,
     "x = In(); s = Switch(x, x); p = Identity(s:1); m = Id(x, ^p)"},
    {"a new constant joins the loop's frame", "rule r { d = Twice(x) => k = Const(); d = Mul(x, k) }",
     "x = In(); e = Enter(x); d = Twice(e); o = Exit(d)", NULL,
     "x = In(); e = Enter(x); d/k = Const(^e); d = Mul(e, d/k); o = Exit(d)"},
    {"siblings", SIBLINGS, "x = In(); s = Sin(x); n = Neg(s); c = Cos(x, x); u = Use(n, c)", NULL,
     "x = In(); c = SinCos(x, x); n = Neg(c:1); u = Use(n, c)"},
    {"two sibling merges never close a cycle between them", SIBLINGS,
     "x = In(); y = In(); s = Sin(x); t = Sin(y); c = Cos(x, t); d = Cos(y, s); u = Use(c, d)", NULL,
     "x = In(); y = In(); s = Sin(x); d = SinCos(y, s); c = Cos(x, d:1); u = Use(c, d)"},
    {"inside functions", UNNEGATE, "function f { inputs(x); a = Neg(x); b = Neg(a); c = Use(b); outputs(c) }",
     NULL, "function f { inputs(x); c = Use(x); outputs(c) }"},
    {"an unknown op that the rule names", "rule r { m = Mystery(x) => m = Known(x) }",
     "x = In(); m = Mystery(x)", NULL, "x = In(); m = Known(x)"},
    {"an inferred value",
     "infer origin { t = In() => t.tag } infer origin { t = *(x) => origin(x) }"
     "rule r { u = Use(x) where origin(x) == 7 => u = Found(x) }",
     "x = In() {tag = 7}; y = In() {tag = 8}; a = F(x); b = G(a); u = Use(b); v = Use(y)", NULL,
     "x = In(); y = In(); a = F(x); b = G(a); u = Found(b); v = Use(y)"},
    {"a file with a byte-order mark, CRLF and tabs",
     "\xef\xbb\xbf# note\r\nrule r {\r\n\tm = A(x)\r\n=>\r\n\tm = B(x)\r\n}\r\n", "x = In(); m = A(x)", NULL,
     "x = In(); m = B(x)"},
};

static void check_firing(void **state) {
    const struct firing *row = *state;
    graft_graph *graph = test_parse(row->before);
    graft_rules *rules = parse_rules(row->rules, NULL, 0);
    test_declare(graph, NULL, row->outputs);
    for (int round = 0; round < 2; round++) {
        size_t counts[2] = {0};
        assert_ok(graft_rewrite(
            graph, rules, &(graft_rewrite_options){sizeof(graft_rewrite_options), 0, counts}, &test_error));
        assert_graph(graph, row->after);
        assert_int_equal(counts[0] + counts[1] == 0, round);
    }
    graft_rules_destroy(rules);
    graft_graph_destroy(graph);
}

/* The root is the node "o". */
static const struct refusal {
    const char *name, *rules, *graph, *inputs, *outputs, *reason;
} refusals[] = {
    {"another op", FUSE, INPUTS "c = Pool(x, w); o = Bias(c, b)", NULL, NULL, "\"c\" (Pool) has another op"},
    {"another number of inputs", FUSE, INPUTS "c = Conv(x); o = Bias(c, b)", NULL, NULL, "has 1 inputs"},
    {"a condition", "rule r { o = Pool(x) {size = 2 | 3} => o = Fast(x) }",
     "x = In(); o = Pool(x) {size = 4}", NULL, NULL, "o.size = 2 | 3 does not hold: the value is 4"},
    {"an unknown value is not unequal either", "rule r { o = Pool(x) where rank(x) != 4 => o = Fast(x) }",
     "x = In(); o = Pool(x)", NULL, NULL, "the value is unknown"},
    {"a constant that is fed", "rule r { o = Mul(x, k) where constant(k) => o = Scale(x, k) }",
     "x = In(); k = Const(); o = Mul(x, k)", "k", NULL, "constant(k) does not hold"},
    {"fusion deletes a visible value",
     "rule gelu { m = Mul(x, k); s = Sigmoid(m); o = Mul(x, s) => o = QuickGelu(x, k) }",
     "x = In(); k = Const(); m = Mul(x, k); s = Sigmoid(m); o = Mul(x, s)", NULL, "o,s",
     "\"s\" (Sigmoid) has an output that callers can fetch"},
    {"a second reader", FUSE, CHAIN "; u = Use(c)", NULL, NULL, "read by \"u\", outside the match"},
    {"another output of the root", FUSE, CHAIN "; u = Use(o:1)", NULL, NULL, "has output 1 read by"},
    {"a fed node", FUSE, CHAIN, "c", NULL, "can be fed"},
    {"a fed root", FUSE, CHAIN, "o", NULL, "can be fed"},
    {"two devices", FUSE, INPUTS "c = Conv(x, w) @gpu; o = Bias(c, b) @cpu", NULL, NULL, "another device"},
    {"a reference", FUSE, "x = In(); w = Ref(); c = Conv(x, w); o = Bias(c, x)", NULL, NULL,
     "reads a reference"},
    {"state", "rule r { a = Random(x); o = Add(a, a) => o = Noise(x) }",
     "x = In(); a = Random(x); o = Add(a, a)", NULL, NULL, "has state"},
    {"control flow", "rule r { a = Enter(x); o = Neg(a) => o = Neg(x) }",
     "x = In(); a = Enter(x); o = Neg(a)", NULL, NULL, "is control flow"},
    {"an unknown op behind a wildcard", "rule r { a = *(x); o = Neg(a) => o = F(x) }",
     "x = In(); a = Mystery(x); o = Neg(a)", NULL, NULL, "unknown op"},
    {"a cycle through a control edge", FUSE, "x = In(); c = Conv(x, x); b = Neg(x, ^c); o = Bias(c, b)", NULL,
     NULL, "would close a cycle"},
    {"a waiter that would die with a branch", FUSE,
     "x = In(); s = Switch(x, x); c = Conv(x, x); o = Bias(c, s:1); n = Use(x, ^c); m = Merge(o, n)", NULL,
     NULL, "depend on a branch"},
    {"a waiter that would need another input", FUSE,
     "x = In(); b = In(); c = Conv(x, x); o = Bias(c, b); n = NoOp(^c)", NULL, NULL, "need an input"},
    {"a sibling that would lose an input",
     "rule r { s = F(x, y); o = G(x, y) => t = H(x); o = K(x, y); s = t }",
     "x = In(); v = Var(); s = F(x, v); o = G(x, v); u = Use(s, o)", NULL, NULL, "no longer depend"},
    {"outputs that would come apart", "rule r { p = Pack(x, y); o = Unpack(p) -> 2 => o = (x, y) }",
     "x = In(); v = Var(); p = Pack(x, v); o = Unpack(p); u = Use(o)", NULL, NULL, "has to stay"},
    {"leaving a branch", "rule r { o = First(x, _) => o = Id(x) }",
     "x = In(); s = Switch(x, x); o = First(x, s:1)", NULL, NULL, "picks a branch"},
    {"an identity that a control edge needs", "rule r { o = Identity(x) => o = x }",
     "x = In(); s = Switch(x, x); o = Identity(s:1); k = Const(^o)", NULL, NULL, "has to stay"},
};

static void check_refusal(void **state) {
    const struct refusal *row = *state;
    graft_graph *graph = test_parse(row->graph);
    graft_rules *rules = parse_rules(row->rules, NULL, 0);
    graft_arena storage;
    graft_string reason;
    graft_arena_init(&storage, NULL);
    test_declare(graph, row->inputs, row->outputs);
    graft_string before = test_print(graph, GRAFT_PRINT_ONE_LINE, &storage);
    assert_ok(graft_rewrite_explain(graph, rules, 0, test_node(graph, "o"), &storage, &reason, &test_error));
    if (!strstr(reason.data, row->reason))
        fail_msg("the reason is: %s", reason.data);
    assert_ok(graft_rewrite(graph, rules, NULL, &test_error));
    assert_graph_attrs(graph, before.data);
    graft_arena_release(&storage);
    graft_rules_destroy(rules);
    graft_graph_destroy(graph);
}

static const struct fault {
    const char *name, *text, *message;
} faults[] = {
    {"an unbound input", "rule r {\n  o = A(value)\n=> o = B(valeu) }",
     "3:10: \"valeu\" is not bound; did you mean"},
    {"an unbound attribute", "rule r { o = A(x) => o = B(x) {k = conv.k} }",
     "1:36: \"conv.k\" is not a value"},
    {"an optional input in front", "rule r { o = A(x?, y) => o = y }", "1:20: optional inputs"},
    {"an optional input forwarded", "rule r { o = A(x?) => o = x }", "1:27: an input that may be left out"},
    {"a default for a plain input", "rule r { o = A(x) default x = 1 => o = x }", "1:27: only an input with"},
    {"a default in a circle", "rule r { o = A(x?) default x = value(x) => o = B(x) }",
     "1:38: a default cannot"},
    {"a run in front alone", "rule r { o = A(front..., x) => o = x }", "1:10: inputs that start with a run"},
    {"an unbound forward", "rule r { o = A(x) => o = y }", "1:26: \"y\" is not bound"},
    {"too few outputs", "rule r { o = A(x) -> (a, b) => o = B(x) }",
     "1:32: \"o\" has 2 outputs in the pattern, but 1"},
    {"too many outputs", "rule r { o = A(x) => o = (x, x) }", "has 1 output in the pattern, but 2"},
    {"an undeclared output", "rule r { o = A(x) => t = B(x); o = t:1 }", "has no output 1"},
    {"no root", "rule r { o = A(x) => t = B(x) }", "must define \"o\""},
    {"the root reads itself", "rule r { o = A(x) => o = B(o) }", "is being replaced"},
    {"a new node that nothing reads", "rule r { o = A(x) => t = B(x); o = C(x) }",
     "nothing in the replacement reads"},
    {"a name used before it is defined", "rule r { o = A(c); c = B(x) => c = x }", "already bound"},
    {"a pattern in two pieces", "rule r { a = A(x); o = B(y) => o = y }", "1:10: \"a\" shares no tensor"},
    {"an empty pattern", "rule r { => }", "expected a pattern"},
    {"a missing arrow", "rule r { o = A(x) }", "1:19: expected a node's name, \"where\" or \"=>\""},
    {"a text that stops short", "rule r { o = A(x) => o = x", "the end of the text"},
    {"= for ==", "rule r { o = A(x) where o.k = 1 => o = x }", "expected one of =="},
    {"a missing callback", "rule r { o = A(x) where @small => o = x }", "no callback is named \"small\""},
    {"two rules of one name", UNNEGATE UNNEGATE, "two rules are named"},
    {"deep nesting", "rule r { o = A(x) where [[[[[[[[[[[[[[[[[[1", "nest more than"},
};

static void check_fault(void **state) {
    const struct fault *row = *state;
    graft_rules *rules;
    assert_fails(graft_rules_parse(graft_str(row->text), NULL, &rules, &test_error), GRAFT_ERR_INVALID,
                 row->message);
    assert_null(rules);
}

#define FLOAT "{T = float32}"
#define FED_X "x = Placeholder() {dtype = float32}; "
#define SQUARE_X "x = Placeholder() {dtype = float32, shape = (2, 2)}; "
#define BIAS_AFTER(conv, bias)                                                                               \
    SQUARE_X "c = MatMul(x, x) {T = float32" conv "}; o = BiasAdd(c, x) {T = float32" bias "}"
#define PLACED(attrs, device) "; p = Neg(x) {T = float32" attrs "} @'/device:" device "'"
#define TANH_ON(device)                                                                                      \
    SQUARE_X "c = MatMul(x, x) " FLOAT device "; b = BiasAdd(c, x) " FLOAT device                            \
             "; o = Tanh(b) " FLOAT device
#define FUSED "o = _FusedMatMul(x, x, x) {T = float32, "

/* In a real dialect, through the pipeline. The text must occur in the result. */
static const struct model_case {
    const char *name, *passes, *before, *text;
} model_cases[] = {
    {"a visible name stays, on a plain stub", "rewrite(text='" UNNEGATE "')",
     FED_X "a = Neg(x) " FLOAT "; b = Neg(a) " FLOAT, FED_X "b = Identity(x) {T = float32}"},
    {"attributes are copied, computed and set",
     "rewrite(text='rule r { m = Mul(x, k) where value(k) ~ -2.50001, dims(k) == [1] "
     "=> m = Scale(x) {m.*, T = int8, by = value(k), of = [op(m)], axes = m.axes or rank(k)} @gpu }')",
     FED_X "k = Const() {dtype = float32, value = float32(1) [-2.5]}; m = Mul(x, k) {T = float32, _note = 1}",
     FED_X "m = Scale(x) {T = int8, _note = 1, axes = 1, by = -2.5, of = [\"Mul\"]} @\"gpu\""},
    {"colocation carries over", "fuse", BIAS_AFTER(", _class = ['loc:@x']", ", _class = ['loc:@x']"),
     FUSED "_class = [\"loc:@x\"]"},
    {"colocation that binds no device is no obstacle", "fuse", BIAS_AFTER(", _class = ['loc:@x']", ""),
     FUSED},
    {"colocation that does must agree", "fuse", BIAS_AFTER(", _class = ['loc:@p']", "") PLACED("", "CPU:1"),
     "o = BiasAdd"},
    {"a node that places another stays", "fuse", BIAS_AFTER("", "") PLACED(", _class = ['loc:@c']", "CPU:1"),
     "o = BiasAdd"},
    {"colocation with another kind of device", "fuse",
     BIAS_AFTER(", _class = ['loc:@p']", ", _class = ['loc:@p']") PLACED("", "GPU:0"), "o = BiasAdd"},
    {"like nodes share what was worked out, and unlike ones do not", "fuse",
     BIAS_AFTER("", "") "; d = MatMul(o, x) {T = float32, transpose_b = true}; p = BiasAdd(d, x) " FLOAT
                        "; e = MatMul(p, x) " FLOAT "; q = BiasAdd(e, x) " FLOAT,
     "transpose_b = false}; p = _FusedMatMul(o, x, x) {T = float32, fused_ops = [\"BiasAdd\"], num_args = 1, "
     "transpose_a = false, transpose_b = true}; q = _FusedMatMul"},
    {"a form for the CPU needs a node that is known to be there", "fuse", TANH_ON(""), "o = Tanh"},
    {"by its device", "fuse", TANH_ON(" @'/device:CPU:0'"), FUSED},
    {"or by the caller's word", "fuse(device=cpu, expect=o)", TANH_ON(""), FUSED},
    {"which does not move a node", "fuse(device=CPU)", TANH_ON(" @'/device:GPU:0'"), "b = BiasAdd"},
    {"XLA's CPU has no fused kernels", "fuse(device=cpu)", TANH_ON(" @'/device:XLA_CPU:0'"), "b = BiasAdd"},
    {"a marked node stays", "fuse", BIAS_AFTER(", _graft_backend = 'b'", ""), "o = BiasAdd"},
};

static void check_model_case(void **state) {
    const struct model_case *row = *state;
    graft_graph *graph = test_parse_model("graphdef", row->before);
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graph = test_reload(graph, &storage);
    assert_ok(graft_pipeline_run(graph, row->passes, NULL, &test_error));
    graph = test_reload(graph, &storage);
    graft_string text = test_print(graph, GRAFT_PRINT_ONE_LINE, &storage);
    if (!strstr(text.data, row->text))
        fail_msg("the result is: %s", text.data);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static void rules_that_never_settle_are_named(void **state) {
    (void)state;
    graft_graph *graph = test_parse("x = In(); a = A(x); c = C(x)");
    assert_fails(graft_pipeline_run(
                     graph,
                     "rewrite(text='rule once { n = C(x) => n = D(x) } rule there { n = A(x) => n = B(x) }"
                     "rule back { n = B(x) => t = Id(x); n = A(t) }')",
                     NULL, &test_error),
                 GRAFT_ERR_LIMIT, "still fire: there, back");
    assert_graph(graph, "x = In(); a = A(x); c = C(x)");
    graft_graph_destroy(graph);
}

static void pipeline_faults_say_where(void **state) {
    (void)state;
    graft_graph *graph = test_parse(CHAIN "; u = Use(c)");
    assert_fails(graft_pipeline_run(graph, "rewrite(rules=no/such.rules)", NULL, &test_error), GRAFT_ERR_IO,
                 "no/such.rules: cannot open it");
    assert_fails(graft_pipeline_run(graph, "rewrite", NULL, &test_error), GRAFT_ERR_ARGUMENT, "rules=FILE");
    assert_fails(graft_pipeline_run(graph, "fuse", NULL, &test_error), GRAFT_ERR_NOT_FOUND,
                 "no preset \"fuse\"");
    assert_fails(graft_pipeline_run(graph, "rewrite(text='" FUSE "', expect=o)", NULL, &test_error),
                 GRAFT_ERR_NOT_FOUND,
                 "no rule fires here; fuse: node \"c\" (Conv) has output 0 read by \"u\"");
    graft_graph_destroy(graph);
}

static void a_node_that_the_dialect_refuses_is_an_error(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model("graphdef", FED_X "a = Neg(x) " FLOAT);
    assert_fails(
        graft_pipeline_run(graph, "rewrite(text='rule r { n = Neg(x) => n = Abs(x) }')", NULL, &test_error),
        GRAFT_ERR_INVALID, "rule r: node \"a\" (Abs): the required attribute \"T\"");
    graft_graph_destroy(graph);
}

static void a_device_that_no_rule_is_for_is_an_error(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model("graphdef", TANH_ON(""));
    assert_fails(graft_pipeline_run(graph, "fuse(device=cpus)", NULL, &test_error), GRAFT_ERR_ARGUMENT,
                 "no rule is for \"cpus\"; leave it out, or give CPU");
    graft_graph_destroy(graph);
}

static const struct misspelling {
    const char *name, *passes, *warnings;
} misspellings[] = {
    {"in a pattern", "rewrite(text='rule r { n = Elu|relu(x) => n = Relu6(x) {n.T} }')",
     "rule r: \"relu\" is not a known op; did you mean \"Relu\"?"},
    {"in a replacement, once", "rewrite(text='rule r { n = Relu(x) => t = relu6(x); n = relu6(t) }')",
     "rule r: \"relu6\" is not a known op; did you mean \"Relu6\"?"},
    {"in a clause", "rewrite(text='infer f { t = tanh(x) => 1 }')",
     "infer f: \"tanh\" is not a known op; did you mean \"Tanh\"?"},
    {"in a twin with a prefix",
     "layout(text='slots none twin t { n = Conv2D(x, w) => n = _MklNativ*(x, w) }')",
     "twin t: \"_MklNativConv2D\" is not a known op; did you mean \"_MklNativeConv2D\"?"},
    {"in a merge", "layout(text='rule m { n = relu(x) => n = x }')",
     "rule m: \"relu\" is not a known op; did you mean \"Relu\"?"},
    {"in a dummy", "layout(text='dummy d = const')",
     "dummy d: \"const\" is not a known op; did you mean \"Const\"?"},
    {"not for an op of the model", "rewrite(text='rule r { n = Mine(x, y) => n = AddV2(x, y) }')", ""},
    {"not in presets", "fuse, layout(preset=mkl), check-metadata", ""},
};

static void note_warning(void *text, const char *pass, const char *message) {
    (void)pass;
    graft_error_append(text, "%s", message);
}

static void check_misspelling(void **state) {
    const struct misspelling *row = *state;
    graft_graph *graph = test_parse_model("graphdef", FED_X "a = Relu(x) " FLOAT "; m = Mine(x)");
    graft_error warnings = {0};
    graft_pipeline_options options = {sizeof options, .user = &warnings, .warn = note_warning};
    assert_ok(graft_pipeline_run(graph, row->passes, &options, &test_error));
    assert_string_equal(warnings.message, row->warnings);
    graft_graph_destroy(graph);
}

static graft_status is_named(void *user, graft_match *match, bool *accepted, graft_error *err) {
    (void)err;
    *accepted =
        graft_string_is(graft_node_name(graft_match_graph(match), graft_match_port(match, "x").node), user);
    return GRAFT_OK;
}

/* Sub(x, y) becomes Add(x, Neg(y)). With a `user`, it reads that name where it should read y. */
static graft_status negate_and_add(void *user, graft_match *match, bool *accepted, graft_error *err) {
    (void)accepted;
    graft_port inputs[] = {graft_match_port(match, "x"), graft_match_port(match, user ? user : "y")};
    graft_node_spec spec = {sizeof spec, graft_str("Neg"), .inputs = &inputs[1], .input_count = 1};
    graft_status status = graft_match_add(match, &spec, &inputs[1].node, err);
    spec = (graft_node_spec){sizeof spec, graft_str("Add"), .inputs = inputs, .input_count = 2};
    return status == GRAFT_OK ? graft_match_replace(match, &spec, err) : status;
}

static void callbacks_decide_and_build(void **state) {
    (void)state;
    const graft_rule_callback callbacks[] = {
        {"is_p", is_named, "p"}, {"build", negate_and_add}, {"loop", negate_and_add, "d"}};
    graft_graph *graph = test_parse("p = In(); q = In(); v = Var(); a = Sub(p, q, ^v); b = Sub(q, p)");
    graft_rules *rules = parse_rules("rule r { d = Sub(x, y) where @is_p => @build }", callbacks, 3);
    graft_rules *wrong = parse_rules("rule r { d = Sub(x, y) => @loop }", callbacks, 3);
    assert_fails(graft_rewrite(graph, wrong, NULL, &test_error), GRAFT_ERR_ARGUMENT,
                 "that the match may read");
    assert_ok(graft_rewrite(graph, rules, NULL, &test_error));
    assert_graph(graph,
                 "p = In(); q = In(); v = Var(); a/new = Neg(q, ^v); a = Add(p, a/new); b = Sub(q, p)");
    graft_rules_destroy(rules);
    graft_rules_destroy(wrong);
    graft_graph_destroy(graph);
}

static graft_status run_several_rules(graft_graph *graph) {
    return graft_pipeline_run(
        graph, "rewrite(text='" FUSE SIBLINGS "rule r { d = Sub(x, y) => n = Neg(y); d = Add(x, n) }')", NULL,
        &test_error);
}

static void running_out_of_memory_changes_nothing(void **state) {
    (void)state;
    test_out_of_memory(CHAIN "; s = Sin(o); k = Cos(o, o); d = Sub(s, k, ^c)", run_several_rules);
}

static void random_joins_make_no_cycle(void **state) {
    static const char *const ops[] = {"Sin", "Cos", "Conv", "Bias"};
    graft_rules *rules = parse_rules(FUSE SIBLINGS, NULL, 0);
    size_t fired = 0;
    (void)state;
    for (uint64_t seed = 1; seed <= 500; seed++) {
        enum { COUNT = 30 };
        uint64_t random = seed;
        graft_graph *graph = test_parse("x = In()");
        graft_node_id nodes[COUNT] = {test_node(graph, "x")};
        graft_port all[COUNT] = {{nodes[0]}};
        for (uint32_t i = 1; i < COUNT; i++) {
            char name[] = {'n', (char)('a' + i / 10), (char)('0' + i % 10), 0};
            uint32_t op = test_random(&random, 4);
            graft_port inputs[] = {{nodes[test_random(&random, i)]}, {nodes[test_random(&random, i)]}};
            graft_node_spec spec = {sizeof spec,
                                    graft_str(i + 1 < COUNT ? ops[op] : "Use"),
                                    graft_str(name),
                                    .inputs = i + 1 < COUNT ? inputs : all,
                                    .input_count = i + 1 < COUNT ? 1u + !!op : i,
                                    .controls = &nodes[test_random(&random, i)],
                                    .control_count = !test_random(&random, 3),
                                    .output_count = 1};
            assert_ok(graft_node_add(graph, graft_main_region(), &spec, &nodes[i], &test_error));
            all[i].node = nodes[op == 2 ? 0 : i];
        }
        size_t counts[2];
        assert_ok(graft_rewrite(
            graph, rules, &(graft_rewrite_options){sizeof(graft_rewrite_options), 0, counts}, &test_error));
        assert_ok(graft_graph_verify(graph, &test_error));
        fired += counts[0] + counts[1];
        graft_graph_destroy(graph);
    }
    assert_true(fired > 500);
    graft_rules_destroy(rules);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_that_never_settle_are_named),
        cmocka_unit_test(pipeline_faults_say_where),
        cmocka_unit_test(a_node_that_the_dialect_refuses_is_an_error),
        cmocka_unit_test(a_device_that_no_rule_is_for_is_an_error),
        cmocka_unit_test(callbacks_decide_and_build),
        cmocka_unit_test(running_out_of_memory_changes_nothing),
        cmocka_unit_test(random_joins_make_no_cycle),
    };
    return run_table(firings, check_firing) | run_table(refusals, check_refusal) |
           run_table(faults, check_fault) | run_table(model_cases, check_model_case) |
           run_table(misspellings, check_misspelling) | cmocka_run_group_tests(tests, NULL, NULL);
}
