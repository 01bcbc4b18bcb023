#include "base/output.h"
#include "graft/layout.h"
#include "graphs.h"

#define IN(name) name " = Placeholder() {dtype = float32}; "
#define INPUTS IN("A") IN("B") IN("C") IN("D")
#define T " {T = float32}; "
#define CONV " {T = float32, strides = [1, 1, 1, 1], padding = 'SAME'}; "
#define EXPLICIT                                                                                             \
    " {T = float32, strides = [1, 1, 1, 1], padding = 'EXPLICIT', explicit_paddings = [0, 0, 1, 2, 0, 1, "   \
    "0, 0]}; "
#define DEQUANTIZED "K = Placeholder() {dtype = quint8}; Q = Dequantize(K, A, A) {T = quint8}; "
#define POOL_WITH(ksize, strides, format)                                                                    \
    " {T = float32, ksize = [" ksize "], strides = [" strides "], padding = 'VALID', data_format = '" format \
    "'}; "
#define POOL POOL_WITH("1, 3, 3, 1", "1, 2, 2, 1", "NHWC")
#define LRN " {T = float32, depth_radius = 2}; "
#define AXIS "G = Const() {dtype = int32, value = int32() [0]}; "
#define TWO " {T = float32, N = 2}; "
#define DUMMY " {dtype = uint8, value = uint8(8) []}; "
#define MKL "layout(preset=mkl)"
#define BARE "layout(preset=mkl, convert=false)"

static void append(graft_buffer *text, const char *before, graft_string piece) {
    assert_true(graft_buffer_append(text, graft_str(before)) && graft_buffer_append(text, piece));
}

static bool is_dummy(const graft_graph *graph, graft_node_id node) {
    return graft_starts_with(graft_node_name(graph, node), GRAFT_S("DMT/"));
}

/* The nodes that have inputs. A dummy shows as "d" and the node that it waits for. */
static graft_string describe(const graft_graph *graph, graft_arena *storage) {
    graft_buffer text = {storage};
    for (graft_node_id node = graft_first_node(graph, graft_main_region()); node.raw;
         node = graft_next_node(graph, node)) {
        if (!graft_node_input_count(graph, node))
            continue;
        append(&text, text.bytes.count ? " " : "", graft_node_name(graph, node));
        append(&text, "=", graft_node_op(graph, node));
        for (size_t slot = 0; slot < graft_node_input_count(graph, node); slot++) {
            graft_port input = graft_node_input(graph, node, slot);
            bool dummy = is_dummy(graph, input.node);
            append(&text, slot ? "," : "(", graft_str(dummy ? "d" : ""));
            append(&text, "",
                   dummy ? graft_node_name(graph, graft_node_control(graph, input.node, 0).node)
                         : graft_port_label(graph, input, storage));
        }
        for (size_t slot = 0; slot < graft_node_control_count(graph, node); slot++)
            append(&text, ",^", graft_node_name(graph, graft_node_control(graph, node, slot).node));
        append(&text, ")", graft_str(""));
    }
    return graft_buffer_string(&text);
}

static const struct scenario {
    const char *name, *passes, *before, *inputs, *outputs, *after;
} scenarios[] = {
    {"convolution and bias merge", BARE,
     IN("A") IN("B") IN("D") "C = Conv2D(A, B)" CONV "E = BiasAdd(C, D)" T, NULL, NULL,
     "E=_MklConv2DWithBias(A,B,D,dA,dA,dA)"},
    {"but not in two data formats", BARE,
     IN("A") IN("B") IN("D") "C = Conv2D(A, B)" CONV "E = BiasAdd(C, D) {T = float32, data_format = 'NCHW'}",
     NULL, NULL, "C=_MklConv2D(A,B,dA,dA) E=BiasAdd(C,D)"},
    {"filter and bias gradients merge", BARE,
     IN("A") IN("B") IN("C") "D = Conv2DBackpropFilter(A, B, C)" CONV "E = BiasAddGrad(C)" T, NULL, "D",
     "D=_MklConv2DBackpropFilterWithBias(A,B,C,dA,dA,dA)"},
    {"but not those of two tensors", BARE,
     IN("A") IN("B") IN("C") "D = Conv2DBackpropFilter(A, B, C)" CONV "E = BiasAddGrad(A)" T, NULL, NULL,
     "D=_MklConv2DBackpropFilter(A,B,C,dA,dA,dA) E=BiasAddGrad(A)"},
    {"a list of twins", BARE,
     INPUTS AXIS "E = Conv2D(A, B)" CONV "F = Conv2D(C, D)" CONV "H = ConcatV2(E, F, G)" TWO, NULL, NULL,
     "E=_MklConv2D(A,B,dA,dA) F=_MklConv2D(C,D,dC,dC) H=_MklConcatV2(E,F,G,E:2,F:2,dE)"},
    {"a mixed list", BARE,
     INPUTS AXIS "E = Conv2D(A, B)" CONV "F = Atan2(C, D)" T "H = ConcatV2(E, F, G)" TWO, NULL, NULL,
     "E=_MklConv2D(A,B,dA,dA) F=Atan2(C,D) H=_MklConcatV2(E,F,G,E:2,dE,dE)"},
    {"relu and its gradient", BARE, IN("A") "B = Relu(A)" T "C = ReluGrad(A, B)" T, NULL, NULL,
     "B=_MklRelu(A,dA) C=_MklReluGrad(A,B,dA,B:1)"},
    {"a workspace", BARE, IN("A") IN("C") IN("D") "B = MaxPool(A)" POOL "E = MaxPoolGrad(C, B, D)" POOL, NULL,
     NULL, "B=_MklMaxPool(A,dA) E=_MklMaxPoolGrad(C,B,D,B:1,dC,B:2,dC,B:3)"},
    {"two workspaces", BARE,
     IN("A") IN("D") IN("F") "B = LRN(A)" LRN "C = MaxPool(B)" POOL "E = MaxPoolGrad(B, C, D)" POOL
                             "G = LRNGrad(E, F, B)" LRN,
     NULL, NULL,
     "B=_MklLRN(A,dA) C=_MklMaxPool(B,B:2) E=_MklMaxPoolGrad(B,C,D,C:1,B:2,C:2,dB,C:3) "
     "G=_MklLRNGrad(E,F,B,B:1,E:1,dE,B:2,B:3)"},
    {"pooling over images or channels, and other devices", BARE,
     IN("A") "B = MaxPool(A)" POOL_WITH("2, 1, 1, 1", "1, 1, 1, 1", "NHWC") "C = MaxPool(A)" POOL_WITH(
         "1, 1, 1, 1", "1, 1, 1, 2",
         "NHWC") "D = MaxPool(A)" POOL_WITH("1, 2, 1, 1", "1, 1, 1, 1",
                                            "NCHW") "E = MaxPool(A)" POOL_WITH("1, 1, 1, 1", "2, 1, 1, 1",
                                                                               "NCHW") "F = "
                                                                                       "FusedBatchNorm(A, A, "
                                                                                       "A, A, A) {T = "
                                                                                       "float32} "
                                                                                       "@'/device:GPU:0'",
     NULL, NULL, "B=MaxPool(A) C=MaxPool(A) D=MaxPool(A) E=MaxPool(A) F=FusedBatchNorm(A,A,A,A,A)"},
    {"fixup", "fix-metadata",
     IN("A") IN("B") IN("M") IN("N") "C = _MklConv2D(A, B, M, N)" CONV "D = Const()" DUMMY
                                     "E = _MklAdd(C, A, D, D)" T,
     NULL, NULL, "C=_MklConv2D(A,B,M,N) E=_MklAdd(C,A,C:2,D)"},

    {"only at depth radius 2, and no gradient without its workspace", BARE,
     IN("A") "B = LRN(A) {T = float32, depth_radius = 3}; G = LRNGrad(A, A, B)" LRN, NULL, NULL,
     "B=LRN(A) G=LRNGrad(A,A,B)"},
    {"element-wise ops follow data edges alone", BARE, IN("A") "B = Relu(A)" T "C = Add(A, A, ^B)" T, NULL,
     NULL, "B=_MklRelu(A,dA) C=Add(A,A,^B)"},
    {"the input gradient reuses the filter", BARE,
     IN("A") IN("B") IN("S") "C = Conv2D(A, B)" CONV "E = Conv2DBackpropInput(S, B, C)" CONV, NULL, "E",
     "C=_MklConv2D(A,B,dA,dA) E=_MklConv2DBackpropInput(S,C:1,C,dS,C:3,C:2)"},
    {"but not of a convolution downstream", BARE,
     IN("A") IN("B") IN("S") "E = Conv2DBackpropInput(S, B, A)" CONV "C = Conv2D(E, B)" CONV, NULL, NULL,
     "E=_MklConv2DBackpropInput(S,B,A,dS,dS,dS) C=_MklConv2D(E,B,E:1,dE)"},
    {"plain readers share a conversion", MKL, IN("A") "B = Relu(A)" T "C = Atan2(B, B)" T, NULL, NULL,
     "B=_MklRelu(A,dA) Mkl2Tf/_0=_MklToTf(B,B:1) C=Atan2(Mkl2Tf/_0,Mkl2Tf/_0)"},
    {"a fetched name stays a plain tensor", MKL, IN("A") "B = Relu(A)" T "C = Relu(B)" T, NULL, "B,C",
     "B/layout=_MklRelu(A,dA) C/layout=_MklRelu(B/layout,B/layout:1) B=_MklToTf(B/layout,B/layout:1) "
     "C=_MklToTf(C/layout,C/layout:1)"},
    {"so does a later output", MKL, IN("A") "B = FusedBatchNorm(A, A, A, A, A)" T, NULL, "B:1",
     "B/layout=_MklFusedBatchNorm(A,A,A,A,A,dA,dA,dA,dA,dA) Mkl2Tf/_0=_MklToTf(B/layout,B/layout:5) "
     "Mkl2Tf/_1=_MklToTf(B/layout:1,B/layout:6) B=IdentityN(Mkl2Tf/_0,Mkl2Tf/_1)"},
    {"and a merged bias gradient", MKL,
     IN("A") "D = Conv2DBackpropFilter(A, A, A)" CONV "E = BiasAddGrad(A)" T, NULL, NULL,
     "D/shared=_MklConv2DBackpropFilterWithBias(A,A,A,dA,dA,dA) E/layout=_MklIdentity(D/shared:1,D/shared:3) "
     "D/layout=_MklIdentity(D/shared,D/shared:2) E=_MklToTf(E/layout,E/layout:1) "
     "D=_MklToTf(D/layout,D/layout:1)"},
    {"a fed node stays, and no dummy runs it", BARE, IN("A") "B = Relu(A)" T "C = Relu(B)" T, "B", NULL,
     "B=Relu(A) C=_MklRelu(B,d)"},
    {"element-wise inputs are aligned", MKL, IN("A") IN("K") "B = Relu(A)" T "C = Mul(B, A, ^K)" T, NULL,
     NULL,
     "B=_MklRelu(A,dA) MklInputConversion/_0=_MklInputConversion(B,A,B:1,dB,^K) C/layout=_MklMul("
     "MklInputConversion/_0,MklInputConversion/_0:1,MklInputConversion/_0:2,MklInputConversion/_0:3) "
     "C=_MklToTf(C/layout,C/layout:1)"},
    {"a new twin refreshes its reader's dummy", BARE,
     IN("A") "B = Relu(A)" T "DMT/_0 = Const(^B)" DUMMY "C = _MklRelu(B, DMT/_0)" T, NULL, NULL,
     "B=_MklRelu(A,dA) C=_MklRelu(B,B:1)"},
    {"explicit padding", BARE,
     IN("A") "B = Conv2D(A, A)" EXPLICIT "C = BiasAdd(B, A)" T "D = Conv2DBackpropInput(A, A, A)" EXPLICIT
             "E = Conv2DBackpropFilter(A, A, A)" EXPLICIT,
     NULL, NULL, "B=Conv2D(A,A) C=BiasAdd(B,A) D=Conv2DBackpropInput(A,A,A) E=Conv2DBackpropFilter(A,A,A)"},
    {"two sizes", BARE,
     IN("A") "S = Const() {dtype = int32, value = int32(2) [8]}; D = Conv2DBackpropInput(S, A, A)" CONV, NULL,
     NULL, "D=Conv2DBackpropInput(S,A,A)"},
    {"an axis of 64 bits", BARE,
     IN("A") "G = Const() {dtype = int64, value = int64() [0]}; B = ConcatV2(A, A, G) {T = float32, N = 2, "
             "Tidx = int64}",
     NULL, NULL, "B=ConcatV2(A,A,G)"},
    {"the workspace of another window", BARE,
     IN("A") "B = MaxPool(A)" POOL "E = MaxPoolGrad(A, B, A)" POOL_WITH("1, 2, 2, 1", "1, 2, 2, 1", "NHWC"),
     NULL, NULL, "B=_MklMaxPool(A,dA) E=MaxPoolGrad(A,B,A)"},
    {"XLA's CPU", BARE, IN("A") "B = Relu(A) {T = float32} @'/device:XLA_CPU:0'", NULL, NULL, "B=Relu(A)"},
    {"a quantized unit", BARE, IN("A") DEQUANTIZED "B = Relu(Q)" T, NULL, NULL,
     "Q=Dequantize(K,A,A) B=Relu(Q)"},
    {"unless it may be split", "layout(preset=mkl, convert=false, split-quantized)",
     IN("A") DEQUANTIZED "B = Relu(Q)" T, NULL, NULL, "Q=Dequantize(K,A,A) B=_MklRelu(Q,dQ)"},
    {"a loop stored readers first", BARE,
     IN("A") "N = NextIteration(C)" T "C = Relu(B)" T "B = Relu(S:1)" T "S = Switch(M, A)" T
             "M = Merge(E, N)" TWO "E = Enter(A) {T = float32, frame_name = 'f'}; X = Exit(S)" T,
     NULL, NULL,
     "E=Enter(A) M=Merge(E,N) S=Switch(M,A) B=_MklRelu(S:1,dS) C=_MklRelu(B,B:1) N=NextIteration(C) "
     "X=Exit(S)"},
};

static void check_scenario(void **state) {
    const struct scenario *row = *state;
    graft_graph *graph = test_parse_model("graphdef", row->before);
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    test_declare(graph, row->inputs, row->outputs);
    assert_ok(graft_pipeline_run(graph, row->passes, NULL, &test_error));
    assert_text(describe(graph, &storage), row->after);
    assert_ok(graft_graph_verify(graph, &test_error));
    assert_ok(graft_pipeline_run(graph, "check-metadata", NULL, &test_error));

    graph = test_reload(graph, &storage);
    test_declare(graph, row->inputs, row->outputs);
    graft_string once = test_print(graph, GRAFT_PRINT_ONE_LINE, &storage);
    assert_ok(graft_pipeline_run(graph, row->passes, NULL, &test_error));
    assert_ok(graft_pipeline_run(graph, "fix-metadata", NULL, &test_error));
    assert_graph_attrs(graph, once.data);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static bool uses_workspace(const graft_graph *graph, const char *name) {
    graft_arena storage;
    graft_attr flag;
    graft_arena_init(&storage, NULL);
    assert_ok(graft_node_attr(graph, test_node(graph, name), graft_str("workspace_enabled"), &storage, &flag,
                              &test_error));
    bool enabled = flag.as.ints[0];
    graft_arena_release(&storage);
    return enabled;
}

static void only_linked_nodes_enable_the_workspace(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model("graphdef", IN("A") "B = MaxPool(A)" POOL "C = MaxPool(A)" POOL
                                                              "E = MaxPoolGrad(A, B, A)" POOL);
    assert_ok(graft_pipeline_run(graph, BARE, NULL, &test_error));
    assert_true(uses_workspace(graph, "B") && uses_workspace(graph, "E") && !uses_workspace(graph, "C"));
    graft_graph_destroy(graph);
}

static void functions_hold_only_ops_with_a_definition(void **state) {
    (void)state;
    graft_graph *graph =
        test_parse_model("graphdef", "function f { inputs(x: float32); c = Conv2D(x, x)" CONV "outputs(c) }");
    assert_ok(graft_pipeline_run(graph, MKL, NULL, &test_error));
    assert_graph(graph, "function f { inputs(x); c = Conv2D(x, x); outputs(c) }");
    assert_fails(graft_pipeline_run(graph, "rewrite(text='rule r { n = Conv2D(x, w) => n = Mine(x, w) }')",
                                    NULL, &test_error),
                 GRAFT_ERR_UNSUPPORTED, "only hold ops with a definition");
    assert_ok(graft_pipeline_run(graph, "layout(preset=mkl-native)", NULL, &test_error));
    assert_graph(graph, "function f { inputs(x); c = _MklNativeConv2D(x, x); outputs(c) }");
    graft_graph_destroy(graph);
}

#define TABLE                                                                                                \
    "slots interleaved dummy m = Const convert c = Plain "                                                   \
    "rule merge { a = Pad(x); out = Pool(a) => out = Pool(x) }"                                              \
    "twin pool (gains 1) { n = Pool(x) => n = FastPool(x) }"                                                 \
    "twin back { p = FastPool(_); n = Back(p, y) => n = FastBack(p, y, p:1) }"                               \
    "twin split { n = Split(x) -> 2 => n = Fast*(x) -> 2 }"
#define OWN_GRAPH "x = In(); a = Pad(x); p = Pool(a); s = Split(x); b = Back(p, s:1); u = Use(b, s:1)"

static graft_status run_own_table(graft_graph *graph) {
    return graft_pipeline_run(graph, "layout(text='" TABLE "'), check-metadata(text='" TABLE "')", NULL,
                              &test_error);
}

static void a_callers_table_may_interleave(void **state) {
    (void)state;
    graft_graph *graph = test_parse(OWN_GRAPH);
    for (int round = 0; round < 2; round++) {
        assert_ok(run_own_table(graph));
        assert_graph(
            graph, "x = In(); m_0 = Const(^x); p = FastPool(x, m_0); m_1 = Const(^x); s = FastSplit(x, m_1); "
                   "b = FastBack(p, p:1, s:2, s:3, p:2, p:3); c_1 = Plain(b, b:1); c_0 = Plain(s:2, s:3); "
                   "u = Use(c_1, c_0)");
    }
    graft_graph_destroy(graph);
    test_out_of_memory(OWN_GRAPH, run_own_table);
}

static void port_names_move_to_the_conversion(void **state) {
    (void)state;
    graft_graph *graph = test_parse_with("inputs(x); p = Pool(x) -> (y); outputs(y)",
                                         &(graft_dialect){sizeof(graft_dialect), "ports"}, NULL);
    assert_ok(run_own_table(graph));
    assert_ok(graft_graph_verify(graph, &test_error));
    graft_port result = graft_node_input(graph, graft_region_results(graph, graft_main_region()), 0);
    assert_true(graft_port_equal(result, test_port(graph, "y")));
    assert_text(graft_node_op(graph, result.node), "Plain");
    graft_graph_destroy(graph);
}

static void fixing_repairs_what_verifying_finds(void **state) {
    (void)state;
    graft_graph *graph =
        test_parse("x = In(); v = Var(); m_0 = Const(); p = FastPool(x, m_0); m_1 = Const(^p, ^v); "
                   "q = FastPool(p, m_1); m_2 = Const(); k = Const()");
    graft_layout *table;
    graft_layout_counts counts;
    assert_ok(graft_layout_parse(graft_str(TABLE), NULL, &table, &test_error));
    assert_fails(graft_layout_verify(graph, table, &test_error), GRAFT_ERR_INVALID,
                 "node \"q\" (FastPool): input 1 is \"m_1\", but the metadata of its data is \"p:1\"");
    assert_ok(graft_layout_fix_metadata(
        graph, table, &(graft_layout_options){sizeof(graft_layout_options), false, &counts}, &test_error));
    assert_graph(
        graph,
        "x = In(); v = Var(); m_0 = Const(); p = FastPool(x, m_0); q = FastPool(p, p:1, ^v); k = Const()");
    assert_true(counts.rewired == 1 && counts.dropped_dummies == 2);
    assert_ok(graft_layout_verify(graph, table, &test_error));
    assert_ok(graft_node_set_input(graph, test_node(graph, "q"), 0, test_port(graph, "x"), &test_error));
    assert_fails(graft_layout_verify(graph, table, &test_error), GRAFT_ERR_INVALID,
                 "does not describe the plain");
    graft_layout_destroy(table);
    graft_graph_destroy(graph);
}

static const struct fault {
    const char *name, *text, *message;
} faults[] = {
    {"an unknown statement", "slots none\ntwins", "2:1: expected slots, device"},
    {"an unknown order", "slots mixed", "contiguous, interleaved or none"},
    {"no dummy", "twin t { n = A(x) => n = B(x) }", "put \"dummy\""},
    {"no new op", "slots none twin t { n = A(x) => n = x }", "the op that replaces it"},
    {"two shapes of one op",
     "dummy m = K twin t { n = A(x) => n = B(x) } twin u (gains 1) { n = C(x) => n = B(x) }",
     "B has other outputs"},
};

static void check_fault(void **state) {
    const struct fault *row = *state;
    graft_layout *table;
    assert_fails(graft_layout_parse(graft_str(row->text), NULL, &table, &test_error), GRAFT_ERR_INVALID,
                 row->message);
}

static void a_helper_needs_enough_outputs(void **state) {
    const char *text = "dummy 'meta/' = Const {dtype = uint8, value = uint8(4) [0]}\n"
                       "convert 'plain/' = NoOp {}\n"
                       "twin neg { n = Neg(x) => n = NpuNeg(x) {n.T} }";
    graft_layout *table;
    (void)state;
    graft_graph *graph = test_parse_model(
        "graphdef",
        "x = Placeholder() {dtype = float32}; n = Neg(x) {T = float32}; a = Abs(n) {T = float32}");
    assert_ok(graft_layout_parse(graft_str(text), NULL, &table, &test_error));
    assert_fails(graft_layout_apply(graph, table, NULL, &test_error), GRAFT_ERR_INVALID,
                 "NoOp has fewer outputs");
    assert_graph(graph, "x = Placeholder(); n = Neg(x); a = Abs(n)");
    graft_layout_destroy(table);
    graft_graph_destroy(graph);
}

static void layout_has_no_default(void **state) {
    (void)state;
    graft_graph *graph = test_parse_model("graphdef", IN("A") "B = Relu(A)" T);
    assert_fails(graft_pipeline_run(graph, "layout", NULL, &test_error), GRAFT_ERR_ARGUMENT,
                 "preset=NAME; the presets for this model are fuse, lower, simplify, mkl and mkl-native");
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_linked_nodes_enable_the_workspace),
        cmocka_unit_test(functions_hold_only_ops_with_a_definition),
        cmocka_unit_test(a_callers_table_may_interleave),
        cmocka_unit_test(port_names_move_to_the_conversion),
        cmocka_unit_test(fixing_repairs_what_verifying_finds),
        cmocka_unit_test(layout_has_no_default),
        cmocka_unit_test(a_helper_needs_enough_outputs),
    };
    return run_table(scenarios, check_scenario) | run_table(faults, check_fault) |
           cmocka_run_group_tests(tests, NULL, NULL);
}
