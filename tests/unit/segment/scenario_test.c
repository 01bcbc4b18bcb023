/* Scenarios restated from the tests of TF-TRT, MXNet and TFLite, and faults that other partitioners shipped.
 */
#include "graphs.h"

/* TF-TRT's graphs. */
#define A "x = In(); n0 = S(x, x); n1 = S(x, x); n2 = S(n0, n1); n3 = S(n0, n2); n4 = S(n2, n2)"
#define B                                                                                                    \
    "x = In(); n0 = S(x, x); n1 = S(x, x); n7 = S(x, x); n2 = S(n0, n1); n5 = S(n2, n7); n8 = S(n7, n7); "   \
    "n3 = S(n0, n2); n4 = S(n2, n5); n6 = S(n5, n8)"
#define C                                                                                                    \
    "x = In(); n0 = S(x, x); n1 = S(n0, n0); n2 = S(n1, n1); n3 = S(n2, n2); n4 = S(n0, n0); n5 = S(n4, "    \
    "n4); n6 = S(n5, n5); n7 = S(n3, n6)"
#define PLACED(first, rest)                                                                                  \
    "x = In(); n0 = S(x) @a; n1 = S(x) " first "; n2 = S(n0, n1) @a; n3 = S(n0, n2) " rest                   \
    "; n4 = S(n2) " rest
#define TRT GRAFT_CONNECTED, .min_size = 2

/* MXNet's. */
#define M2 "x = In(); e = exp(x); c = cos(e); s = sin(e); p = add(c, s)"
#define M3 M2 "; b1 = norm(p); b2 = norm(b1)"
#define M6 "x = In(); w = In(); s = sin(w); c = conv(x, s)"
#define MXNET GRAFT_SELECTOR, .ports = true

static const struct scenario {
    const char *name, *graph, *plan;
    graft_strategy strategy;
    const char *ops, *pin, *group, *no_entry, *no_exit;
    size_t min_size, max_size, max_segments;
    uint64_t max_weight_bytes;
    bool ports, effects_in_order;
} scenarios[] = {
    {"TF-TRT: empty", "", "", TRT},
    {"TF-TRT: simple 1", A, "{n0,n1,n2,n3,n4}", TRT},
    {"TF-TRT: simple 2", A, "{n0,n2,n3,n4}", TRT, .pin = "n1"},
    /* Upstream keeps n3 and n4 together though no edge joins them once n2 is gone. `connected` never does
     * that, so this answer is asked of `fewest`. */
    {"TF-TRT: simple 3", A, "{n3,n4}", GRAFT_FEWEST, .min_size = 2, .pin = "n1", .no_entry = "n2"},
    {"TF-TRT: simple 4", A, "{n0,n1,n2,n3,n4}", TRT, .no_entry = "n2"},
    {"TF-TRT: simple 5", A, "{n0,n2,n3,n4}", TRT, .no_entry = "n1"},
    {"TF-TRT: simple 6", A, "{n0,n1,n2,n3,n4}", TRT, .no_exit = "n3"},
    {"TF-TRT: avoid a cycle", A, "", TRT, .pin = "n2"},
    /* Upstream pairs n8 with n6. It can join n6 or n7 but not both, and either covers as much. */
    {"TF-TRT: multiple 1", B, "{n0,n1,n2,n3} {n7,n8}", TRT, .pin = "n5"},
    /* In these two, upstream also evicts the offender's ancestors or descendants. We evict only the offender,
     * and so keep more nodes in as many segments. */
    {"TF-TRT: multiple 2", B, "{n0,n1,n7,n2,n5,n3,n4}", TRT, .pin = "n8", .no_entry = "n6"},
    {"TF-TRT: multiple 3", B, "{n1,n7,n2,n5,n8,n4,n6}", TRT, .pin = "n3", .no_exit = "n0"},
    /* Upstream gives the branch n4, n5, n6 to the second segment. Either place gives the same count and
       ports. */
    {"TF-TRT: big if-else", C, "{n0,n1,n4,n5,n6} {n3,n7}", TRT, .pin = "n2"},
    {"TF-TRT: identities", "x = In(); a = Identity(x); b = Identity(a); c = Identity(b); d = Identity(c)", "",
     TRT},
    {"TF-TRT: one node on another device", PLACED("@cpu", "@a"), "{n0,n2,n3,n4}", TRT},
    {"TF-TRT: two devices", PLACED("@a", "@b"), "{n0,n1,n2}", TRT},

    {"MXNet: 1", "x = In(); w = In(); v = In(); a = conv(x, w); b = conv(w, v)", "{a}[x,w > a] {b}[w,v > b]",
     MXNET},
    {"MXNet: 2, sin", M2, "{e,s}[x > e,s] {p}[c,s > p]", MXNET, .ops = "exp,sin,add"},
    {"MXNet: 2, cos", M2, "{e,c}[x > e,c] {p}[c,s > p]", MXNET, .ops = "exp,cos,add"},
    {"MXNet: 3, sin", M3, "{e,s} {p}", GRAFT_SELECTOR, "exp,sin,add"},
    {"MXNet: 3, cos", M3, "{e,c} {p}", GRAFT_SELECTOR, "exp,cos,add"},
    {"MXNet: 3, sin and norm", M3, "{e,s} {p,b1,b2}", GRAFT_SELECTOR, "exp,sin,add,norm"},
    {"MXNet: 3, cos and norm", M3, "{e,c} {p,b1,b2}", GRAFT_SELECTOR, "exp,cos,add,norm"},
    {"MXNet: 3, exp and norm", M3, "{e}[x > e] {b1,b2}[p > b2]", MXNET, .ops = "exp,norm"},
    {"MXNet: 3, norm", M3, "{b1,b2}", GRAFT_SELECTOR, "norm"},
    {"MXNet: 4", "x = In(); e = exp(x); outputs(e, e, e)", "{e}[x > e]", MXNET},
    {"MXNet: 5", "x = In(); p = add(x, x)", "{p}[x > p]", MXNET},
    {"MXNet: 6, nothing", M6, "", GRAFT_SELECTOR, ""},
    {"MXNet: 6, sin", M6, "{s}", GRAFT_SELECTOR, "sin"},
    {"MXNet: 6, conv", M6, "{c}", GRAFT_SELECTOR, "conv"},
    {"MXNet: 6, both", M6, "{s,c}", GRAFT_SELECTOR, "sin,conv"},
    {"MXNet: 7", "x = In(); s = sin(x); c1 = cos(s); c2 = cos(c1); c3 = cos(c2); p = add(s, c3)",
     "{s}[x > s] {p}[s,c3 > p]", MXNET, .ops = "sin,add"},
    {"MXNet: 8",
     "x = In(); s1 = sin(x); s2 = sin(x); p = add(s1, s2); c1 = cos(p); c2 = cos(p); r = sub(c1, c2)",
     "{s1,s2,p}[x > p]", MXNET, .ops = "sin,add"},

    {"TFLite: no inputs", "n0 = S()", "{n0}[ > n0]", .ports = true},
    {"TFLite: nothing supported", "x = In(); n0 = U(x)", ""},
    {"TFLite: half a chain", "x = In(); n0 = U(x); n1 = S(n0)", "{n1}[n0 > n1]", .ports = true},
    {"TFLite: whole chain", "x = In(); n0 = S(x); n1 = S(n0)", "{n0,n1}[x > n1]", .ports = true},
    {"TFLite: forced split", "x = In(); n0 = S(x); n1 = U(n0); n2 = S(n0, n1)",
     "{n0}[x > n0] {n2}[n0,n1 > n2]", .ports = true},
    {"TFLite: fork", "x = In(); n0 = S(x); n1 = U(n0); n2 = S(n0)", "{n0,n2}[x > n0,n2]", .ports = true},
    {"TFLite: side effects",
     "x = In(); n0 = Assign(x); n1 = Assign(n0); n2 = U(n1); n3 = Assign(n0, n2); n4 = Assign(n0)",
     "{n0,n1} {n3,n4}", .effects_in_order = true},
    {"TFLite: control edges",
     "x = In(); n0 = S(x); n1 = S(n0, ^n0); n2 = U(n1); n3 = S(n0, n2, ^n1); n4 = S(n0, ^n3)",
     "{n0,n1} {n3,n4}"},
    {"TFLite: two branches",
     "x = In(); n0 = S(x); n1 = S(n0); n2 = U(n1); n3 = U(n2); n4 = S(n1:1); n5 = S(n4)",
     "{n0,n1,n4,n5}[x > n1,n5]", .ports = true},

    {"two merges that close a cycle together",
     "x = In(); a = S(x); b = S(x); u = U(a); v = U(b); p = S(a, v); q = S(b, u)", "{b} {a,p} {q}",
     GRAFT_CONNECTED},
    {"trimming opens a path", "x = In(); a = S(x); q = S(a); d = S(q); m = S(a, d)", "{a} {m}",
     .pin = "[qd]"},
    {"groups that interleave", "x = In(); s = S(x); k = S(x, s); u = U(k); m = S(u); j = S(x, s)",
     "{s,k,j} {m}", .group = "s+k+j"},
    {"a weight's group", "x = In(); W = In(); w = S(W); a = S(x, w); u = U(a); d = S(u, W); e = S(W)",
     "{w,a} {d,e}", .group = "d+e"},
    {"a group with an unsupported node", "x = In(); B = Const(); b = U(B); d = S(x, b); e = S(d)", "{e}",
     .group = "b+d"},
    {"a group around the host", "x = In(); a = S(x); u = U(a); b = S(u); c = S(b)", "{c}", .group = "a+b"},
    {"a group takes in what lies between", "x = In(); a = S(x); b = S(a); c = S(b); d = S(c)", "{a,b,c} {d}",
     .group = "a+c", .max_size = 3},
    {"a weight that is waited for follows its reader", "x = In(); W = Const(); a = S(x, W); u = U(a, ^W)",
     "{W,a}", GRAFT_CONNECTED},
    {"but not past the node that waits", "x = In(); W = Const() {size = 2000}; u = U(x, ^W); a = S(u, W)",
     "{a}", GRAFT_CONNECTED},
    {"a weight that is only waited for is not taken along",
     "x = In(); W = Const() {size = 2000}; a = S(x, ^W)", "{a}", .max_weight_bytes = 1000},
    {"even pieces", "x = In(); a = S(x); b = S(a); c = S(b); d = S(c); e = S(d)", "{a,b,c} {d,e}",
     .min_size = 2, .max_size = 4},
    {"weights go with their readers",
     "x = In(); V = Const() {size = 2000}; a = S(x, V); W = Const() {size = 2000}; b = S(a, W); H = Const() "
     "{size = 4000}; c = S(b, H)",
     "{V,a} {W,b}", .max_weight_bytes = 3000},
    {"the largest is kept", "x = In(); a = S(x); u = U(a); b = S(u); c = S(b)", "{b,c}", .max_segments = 1},
};

static const char *option_text(void *user, const char *name) {
    const struct scenario *row = user;
    return !strcmp(name, "pin") ? row->pin : !strcmp(name, "group") ? row->group : NULL;
}

static bool allows_input(void *user, const graft_graph *graph, graft_port tensor, graft_node_id reader) {
    (void)tensor;
    return !graft_string_is(graft_node_name(graph, reader), ((const struct scenario *)user)->no_entry);
}

/* Upstream does not count the graph's own outputs as exits. */
static bool allows_output(void *user, const graft_graph *graph, graft_port tensor) {
    return !graft_string_is(graft_node_name(graph, tensor.node), ((const struct scenario *)user)->no_exit) ||
           !graft_first_reader(graph, tensor).node.raw;
}

static void check_scenario(void **state) {
    struct scenario *row = *state;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_dialect dialect = test_dialect;
    dialect.flags = GRAFT_DIALECT_NAMES_NODES | (row->effects_in_order ? GRAFT_DIALECT_EFFECTS_IN_ORDER : 0);
    graft_graph *graph = test_parse_with(row->graph, &dialect, NULL);
    graft_backend backend = {sizeof backend,
                             .ops = row->ops,
                             .except = "U",
                             .user = row,
                             .stateful = true,
                             .max_weight_bytes = row->max_weight_bytes,
                             .allows_input = row->no_entry ? allows_input : NULL,
                             .allows_output = row->no_exit ? allows_output : NULL};
    graft_partition_options options;
    assert_ok(graft_partition_options_parse(option_text, row, &storage, &options, &test_error));
    options.backends = &backend;
    options.strategy = row->strategy;
    options.min_size = row->min_size;
    options.max_size = row->max_size;
    options.max_segments = row->max_segments;
    graft_plan *plan;
    assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
    assert_text(test_describe_plan(graph, plan, row->ports, &storage), row->plan);
    assert_ok(graft_plan_apply(plan, graph, &test_error));
    assert_ok(graft_graph_verify(graph, &test_error));
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

/* Two rails end to end, with rungs between them, and every tenth node unsupported. A search along each rung's
 * detour would be quadratic. */
static void every_strategy_cuts_a_long_ladder(void **state) {
    enum { RAIL = 20000 };
    static const graft_backend backend = {sizeof backend, .except = "U"};
    (void)state;
    graft_graph *graph = test_parse("x = In()");
    graft_node_id first = test_node(graph, "x"), last = first;
    for (uint32_t i = 0; i < 2 * RAIL; i++) {
        graft_port inputs[] = {{last}, {{first.raw + 1 + i % RAIL}}};
        graft_node_spec spec = {sizeof spec, graft_str(i % 10 == 9 ? "U" : "S"), .inputs = inputs,
                                .input_count = 1 + i / RAIL};
        char name[16];
        spec.name = (graft_string){name, (size_t)(graft_put_decimal(name, i) - name)};
        assert_ok(graft_node_add(graph, graft_main_region(), &spec, &last, &test_error));
    }
    for (graft_strategy strategy = GRAFT_FEWEST; strategy <= GRAFT_SELECTOR; strategy++) {
        graft_partition_options options = {sizeof options, &backend, 1, .strategy = strategy};
        graft_plan *plan;
        assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
        assert_int_equal(graft_plan_segment_count(plan), 2 * RAIL / 10);
        graft_plan_destroy(plan);
    }
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_strategy_cuts_a_long_ladder)};
    return run_table(scenarios, check_scenario) + cmocka_run_group_tests(tests, NULL, NULL);
}
