"""Each rule of simplify.rules, alone and among the others, and the near misses that it must leave right."""

import re
from pathlib import Path

import models
import numpy as np
import onnx
import oracle
import pytest
import simplified
from onnx import numpy_helper
from simplified import build

TEXT = (Path(__file__).parents[3] / "src/formats/onnx/simplify.rules").read_text()
PARTS = re.split(r"^(?=rule |infer )", TEXT, flags=re.MULTILINE)
RULES = {part.split()[1]: part for part in PARTS if part.startswith("rule ")}
CLAUSES = "".join(part for part in PARTS if part.startswith("infer "))
END = 2**63 - 1


X, XZ, BOOLS = "float[n,m] x", "float[n,m] x, float[n,m] z", "bool[n,m] x"
ROWS, ROW = "float[n,4] x", "float[n,4] x, float[1,4] z, bool[n,1] c"
IMAGE, SERIES = "float[n,4,m,3] x", "float[m,n,2] x"
STEPS = "float[3,k,2] x"  # ONNX Runtime's recurrent layers crash on an empty input.
NORM = "BatchNormalization<epsilon = 0.01>(c, w6s, w6b, w6m, v6)"
ZEROS = """s = Shape<start = 1, end = 2>(x) t = Concat<axis = 0>([1], s, [3])
    h = ConstantOfShape<value = float[1] {0}>(t)"""
GELU = """a = Reshape(x, [-1,2,2]) h = Mul(a, 0.5) p = Pow(a, 3.0) q = Mul(p, 0.04) s = Add(a, q)
    r = Mul(s, 0.8) t = Tanh(r) o = Add(t, 1.0) g = Mul(h, o) y = Reshape(g, [-1,4])"""
MASK = """s = Shape(x) k = Gather(s, 0) r = Range({}, k, 1) u = Unsqueeze(r, [1]) g = GreaterOrEqual(u, 0)
    w = Where(g, 0.0, -9.0)"""
TURN = "a = Reshape(x, [-1,{}]) t = Transpose<perm = [0, 2, 1]>(a) y = Reshape(t, [-1,{}])"
QUANTIZED = """z = Constant<value = {} {{3}}>() q = QuantizeLinear({}, 0.5, z) d = DequantizeLinear(q, 0.5, z)
    y = Mul(x, d)"""
GRID = """s = Shape(x) n = Gather(s, 0) m = Gather(s, 1) r = Range(0, n, 1) c = Range({})
    i = Unsqueeze(r, [1,2,3]) j = Unsqueeze(c, [0,1,2]) both = Max(i, j) t = Shape(both)
    e = Expand(i, t) f = Expand(j, t)
    last = Constant<value_ints = [-1]>() a = Unsqueeze(e, last) b = Unsqueeze(f, last)
    g = Concat<axis = -1>({}) y = GatherND(x, g)"""
LAYERS = [
    "c = Conv<group = 2, pads = [1, 1, 1, 1]>(x, w6x2x2x2{})",
    "c = ConvTranspose<group = 2>(x, w4x3x2x2{})",
    "c = ConvTranspose(x, w4x6x1x2{})",
]
GEMMS = ["c = Gemm<alpha = 0.5>(x, w4x6{})", "c = Gemm<transB = 1>(x, w6x4{})"]


def after_layers(node: str, biases=("", ", w6")) -> list[tuple]:
    """{} in the node is a constant with a value for each channel."""
    kinds = [*((IMAGE, each, "v6x1x1") for each in LAYERS), *((ROWS, each, "v1x6") for each in GEMMS)]
    return [
        (inputs, f"{layer.format(bias)} y = {node.format(factor)}", re.search(r"= (\w+)", layer)[1])
        for inputs, layer, factor in kinds
        for bias in biases
    ]


# For each rule: inputs, nodes, the ops that `simplify` leaves, and perhaps an opset.
CASES = {
    "fold.quantize-scalar": [
        (X, QUANTIZED.format(kind, value), "DequantizeLinear Mul")
        for kind in ("uint8", "int8", "uint16", "int16")
        for value in (1.25, -0.75, 3e38, -1e6)
    ],
    "no-ops.same-shape": [
        (X, "a = Reshape(x, [0,0]) b = Expand(a, [1]) c = Tile(b, [1,1]) d = Flatten(c) y = Exp(d)", "Exp"),
        (X, "a = Exp(x) y = Split<num_outputs = 1>(a)", "Exp"),
        (X, "y = Flatten(x)", "Identity"),
    ],
    "no-ops.slice": [
        (X, f"a = Slice(x, [0], [{END}]) b = Slice(a, [{-END}], [{END}], [1], [1]) y = Exp(b)", "Exp"),
        (ROWS, "a = Slice<starts = [0], ends = [9], axes = [1]>(x) y = Exp(a)", "Exp", 9),
    ],
    "no-ops.gather": [(ROWS, "a = Gather<axis = -1>(x, [0,1,2,3]) y = Exp(a)", "Exp")],
    "no-ops.pad": [
        (X, "a = Pad(x, [0,0,0,0], 5.0) y = Exp(a)", "Exp"),
        (X, "a = Pad<pads = [0, 0, 0, 0]>(x) y = Exp(a)", "Exp", 9),
    ],
    "no-ops.resize": [(IMAGE, 'a = Resize(x, "", [1.,1.,1.,1.]) y = Exp(a)', "Exp")],
    "no-ops.cast": [(X, "a = Cast<to = 1>(x) b = CastLike(a, x) y = Exp(b)", "Exp")],
    "no-ops.transpose": [(X, "a = Transpose<perm = [0, 1]>(x) y = Exp(a)", "Exp")],
    "no-ops.transpose-vector": [("float[n] x", "a = Transpose(x) y = Exp(a)", "Exp")],
    "no-ops.one-operand": [(X, "a = Concat<axis = 0>(x) b = Sum(a) c = Mean(b) y = Neg(c)", "Neg")],
    "no-ops.with-itself": [(X, "a = Max(x, x) y = Neg(a)", "Neg")],
    "no-ops.empty-part": [(ROWS, "e = Slice(x, [2], [2], [1]) y = Concat<axis = 1>(x, e, x)", "Concat")],
    "no-ops.dropout": [
        (X, "a = Dropout(x, 0.5, False) b, mask = Dropout(a) y = Neg(b)", "Neg"),
        (X, "a = Dropout<ratio = 0.5>(x) y = Neg(a)", "Neg", 7),
    ],
    "no-ops.by-one": [(ROWS, "a = Mul([1.,1.,1.,1.], x) b = Div(a, 1.0) y = Neg(b)", "Neg")],
    "no-ops.power-of-one": [(X, "a = Pow(x, 1) y = Neg(a)", "Neg")],
    "no-ops.plus-zero": [("int64[n] x", "a = Add(0, x) b = Sub(a, [0]) y = Neg(b)", "Neg")],
    "no-ops.and-true": [(BOOLS, "a = And(True, x) y = Not(a)", "Not")],
    "no-ops.or-false": [(BOOLS, "a = Or(x, False) b = Xor([False], a) y = Not(b)", "Not")],
    "no-ops.where-true": [(X, "e = Exp(x) y = Where(True, e, x)", "Exp")],
    "no-ops.where-false": [(X, "e = Exp(x) y = Where([False], x, e)", "Exp")],
    "no-ops.undone": [(X, "a = Neg(x) b = Neg(a) y = Exp(b)", "Exp")],
    "no-ops.repeated": [(X, "a = Relu(x) y = Relu(a)", "Relu")],
    "no-ops.expand-left": [(ROW, "s = Shape(x) e = Expand(z, s) y = Sub(e, x) y2 = Add(x, e)", "Sub Add")],
    "no-ops.expand-right": [(ROW, "s = Shape(x) e = Expand(z, s) y = Less(x, e)", "Less")],
    "no-ops.expand-condition": [(ROW, "s = Shape(x) e = Expand(c, s) y = Where(e, z, x)", "Where")],
    "no-ops.expand-if-true": [(ROW, "s = Shape(x) e = Expand(z, s) y = Where(c, e, x)", "Where")],
    "no-ops.expand-if-false": [(ROW, "s = Shape(x) e = Expand(z, s) y = Where(c, x, e)", "Where")],
    "no-ops.filled-operand": [
        (X, "s = Shape(x) f = ConstantOfShape<value = float[1] {3}>(s) y = Div(x, f)", "Div")
    ],
    "no-ops.zero-state-unread": [
        (STEPS, f'{ZEROS} y = LSTM<hidden_size = 3>(x, w1x12x2, w1x12x3, "", "", h, h)', "LSTM")
    ],
    "no-ops.zero-state": [
        (
            STEPS,
            f'{ZEROS} y, y2, y3 = LSTM<hidden_size = 3>(x, w1x12x2, w1x12x3, w1x24, "", h, h, w1x9)',
            "LSTM",
        )
    ],
    "no-ops.zero-hidden-state": [
        (STEPS, f'{ZEROS} y = RNN<hidden_size = 3>(x, w1x3x2, w1x3x3, "", "", h)', "RNN"),
        (STEPS, f'{ZEROS} "", y = GRU<hidden_size = 3>(x, w1x9x2, w1x9x3, "", "", h)', "GRU"),
    ],
    "chains.there-and-back": [(X, "y = Unsqueeze(x, [0]) b = Squeeze(y, [0]) y2 = Neg(b)", "Unsqueeze Neg")],
    "chains.unsqueeze": [(X, "a = Unsqueeze(x, [-1,0]) y = Unsqueeze(a, [2,-1])", "Unsqueeze")],
    "chains.unsqueeze-by-attrs": [
        (X, "a = Unsqueeze<axes = [1]>(x) y = Unsqueeze<axes = [0]>(a)", "Unsqueeze", 9)
    ],
    "chains.squeeze": [("float[1,n,1,m,1] x", "a = Squeeze(x, [0]) y = Squeeze(a, [-3])", "Squeeze")],
    "chains.squeeze-by-attrs": [
        ("float[1,n,1,m] x", "a = Squeeze<axes = [2]>(x) y = Squeeze<axes = [0]>(a)", "Squeeze", 11)
    ],
    "chains.reshape": [
        (ROWS, "a = Reshape(x, [-1,2,2]) y = Unsqueeze(a, [0])", "Reshape"),
        ("float[0,8] x", "a = Reshape(x, [4,-1]) y = Reshape<allowzero = 1>(a, [5,0])", "Reshape"),
    ],
    "chains.reshape-without-zeros": [(X, "a = Unsqueeze(x, [0]) y = Reshape(a, [-1,1])", "Reshape")],
    "chains.reshape-allowing-zeros": [
        (
            XZ,
            "a = Flatten<axis = 0>(x) t = Transpose(z) s = Shape(t) y = Reshape<allowzero = 1>(a, s)",
            "Transpose Shape Reshape",
        )
    ],
    "chains.transpose-reshape": [
        ("float[n,1,4] x", "a = Transpose<perm = [1, 0, 2]>(x) y = Flatten(a)", "Reshape")
    ],
    "chains.reshape-transpose": [
        (ROWS, "a = Unsqueeze(x, [0]) y = Transpose<perm = [1, 2, 0]>(a)", "Reshape")
    ],
    "chains.reshape-around-unary": [
        (ROWS, "a = Reshape(x, [-1,2]) u = LeakyRelu<alpha = 0.3>(a) y = Reshape(u, [-1,4])", "LeakyRelu")
    ],
    "chains.reshape-around-scalar": [
        (X, "a = Unsqueeze(x, [0]) u = Div(a, [3.]) y = Squeeze(u, [0])", "Div")
    ],
    "chains.reshape-around-gelu": [(ROWS, GELU, "Mul Pow Mul Add Mul Tanh Add Mul")],
    "chains.reshape-gathered": [("float[5] x", "g = Gather(x, -2) y = Unsqueeze(g, [0])", "Gather")],
    "chains.gather-in-order": [(ROWS, "y = Gather<axis = 1>(x, [[0,1],[2,3]])", "Reshape")],
    "chains.gather-grid": [(X, GRID.format("0, m, 1", "a, b"), "Unsqueeze")],
    "chains.reduce-squeeze": [(IMAGE, "r = ReduceSum(x, [2,0]) y = Squeeze(r, [0,2])", "ReduceSum")],
    "chains.concat-sequence": [
        (XZ, "s = SequenceConstruct(x, z) y = ConcatFromSequence<axis = -1>(s)", "Concat")
    ],
    "chains.item-of-unstacked": [
        (
            ROWS,
            "s = SplitToSequence<axis = 1, keepdims = 0>(x) y = SequenceAt(s, -1) y2 = SequenceAt(s, 1)",
            "Gather Gather",
        )
    ],
    "chains.item-of-even-split": [(X, "s = SplitToSequence<axis = -1>(x, 3) y = SequenceAt(s, 1)", "Slice")],
    "chains.item-of-split": [
        (
            ROWS,
            "s = SplitToSequence<axis = 1>(x, [1,3]) y = SequenceAt(s, 0) y2 = SequenceAt(s, 1)",
            "Slice Slice",
        )
    ],
    "chains.transpose": [
        (IMAGE, "a = Transpose<perm = [0, 2, 3, 1]>(x) y = Transpose<perm = [1, 0, 2, 3]>(a)", "Transpose"),
        (IMAGE, "a = Transpose(x) y = Transpose<perm = [1, 2, 0, 3]>(a)", "Transpose"),
        (IMAGE, "a = Transpose(x) b = Transpose(a) y = Neg(b)", "Neg"),
    ],
    "chains.transpose-around-unary": [
        (
            IMAGE,
            "a = Transpose<perm = [0, 2, 3, 1]>(x) u = Cast<to = 6>(a) y = Transpose<perm = [0, 3, 1, 2]>(u)",
            "Cast",
        )
    ],
    "chains.transpose-around-clip": [
        (X, 'a = Transpose<perm = [1, 0]>(x) u = Clip(a, "", 0.5) y = Transpose<perm = [1, 0]>(u)', "Clip")
    ],
    "chains.transpose-matrices": [("float[n,2,3,4] x", TURN.format("3,4", "2,4,3"), "Transpose")],
    "chains.transpose-both": [
        (
            ROW,
            "a = Transpose<perm = [1, 0]>(x) b = Transpose<perm = [1, 0]>(z) y = Sub(a, b)",
            "Sub Transpose",
        )
    ],
    "chains.cast-wider": [(BOOLS, "a = Cast<to = 1>(x) y = Cast<to = 7>(a)", "Cast")],
    "chains.cast-to-float": [(X, "a = Cast<to = 11>(x) y = Cast<to = 9>(a)", "Cast")],
    "chains.cast-integers": [("int32[n] x", "a = Cast<to = 7>(x) y = Cast<to = 2>(a)", "Cast")],
    "chains.slice-other-axes": [
        (X, f"a = Slice(x, [1], [{END}], [0]) y = Slice(a, [-4], [-1], [-1], [2])", "Slice")
    ],
    "chains.slice-other-axes-by-attrs": [
        (
            X,
            """a = Slice<starts = [1], ends = [3], axes = [0]>(x)
            y = Slice<starts = [0], ends = [-1], axes = [1]>(a)""",
            "Slice",
            9,
        )
    ],
    "chains.slice-same-axes": [
        (X, f"a = Slice(x, [1], [{END}], [1]) y = Slice(a, [2], [{END}], [1])", "Slice"),
        (X, "a = Slice(x, [1,1], [3,4], [0,1]) y = Slice(a, [0,1], [9,2], [0,1], [1,1])", "Slice"),
    ],
    "chains.concat": [(XZ, "a = Concat<axis = -1>(x, z) y = Concat<axis = 1>(z, a, x)", "Concat")],
    "chains.concat-gathered": [
        (
            "float[5] x",
            "a = Gather(x, [4]) b = Gather(x, [-4,0]) y = Concat<axis = 0>(x, a, b)",
            "Gather Concat",
        )
    ],
    "chains.split-in-two": [
        (ROWS, "e = Neg(x) a, b = Split<axis = 1>(e, [1,3]) y = Concat<axis = -1>(a, b)", "Neg")
    ],
    "chains.split-in-three": [
        (ROWS, "e = Neg(x) a, b, c = Split<axis = 1>(e, [1,2,1]) y = Concat<axis = 1>(a, b, c)", "Neg")
    ],
    "chains.part-of-shape": [
        (IMAGE, "s = Shape(x) y = Gather(s, [-2,-1])", "Shape"),
        (IMAGE, "s = Shape(x) y = Slice(s, [0], [2])", "Shape"),
    ],
    "targets.reshape": [
        (IMAGE, "s = Shape<end = 1>(x) t = Concat<axis = 0>(s, [-1]) y = Reshape(x, t)", "Reshape"),
        (
            ROWS,
            "s = Shape<end = 1>(x) t = Concat<axis = 0>([2], s, [2]) y = Reshape<allowzero = 1>(x, t)",
            "Reshape",
        ),
    ],
    "targets.expand": [(X, "s = Shape(x) t = Concat<axis = 0>([3], s) y = Expand(x, t)", "Expand")],
    "pads.conv": [
        (
            IMAGE,
            "p = Pad(x, [0,0,1,2,0,0,2,0]) y = Conv<pads = [0, 1, 0, 1], strides = [2, 1]>(p, w6x4x2x2, w6)",
            "Conv",
        ),
        (IMAGE, 'p = Pad(x, [1,2], 0.0, [-2]) y = Conv<auto_pad = "VALID", group = 4>(p, w4x1x3x3)', "Conv"),
        (IMAGE, "p = Pad<pads = [0, 0, 1, 1, 0, 0, 1, 1]>(x) y = Conv(p, w6x4x1x1)", "Conv", 9),
        ("float[n,1,m] x", "p = Pad(x, [0,0,1,0,0,2]) y = Conv(p, w1x1x3) y2 = Conv(p, w2x1x2)", "Conv Conv"),
    ],
    "weights.batch-norm": [
        *after_layers(NORM),
        (IMAGE, f"c = Conv(x, w6x4x1x1) y = {NORM}", "Conv", 7),
        (IMAGE, f"c = Conv(x, w6x4x1x1) y = {NORM} e = Exp(x) y2 = Conv(e, w6x4x1x1)", "Conv Exp Conv"),
    ],
    "weights.scale": [*after_layers("Mul({}, c)", [", w6"]), *after_layers("Div(c, 3.0)", [", w6"])],
    "weights.scale-without-bias": after_layers("Div(c, {})", [""]),
    "weights.bias": [*after_layers("Sub(c, {})"), *after_layers("Add(0.5, c)", [""])],
    "weights.scale-before-conv": [
        (IMAGE, "a = Div(x, v4x1x1) y = Conv<pads = [1, 1, 1, 1]>(a, w6x4x2x2, w6)", "Conv")
    ],
    "weights.scale-norm": [("float[n,6,m] c", f"a = {NORM} y = Mul(a, w6x1)", "BatchNormalization")],
    "weights.shift-norm": [("float[n,6,m] c", f"a = {NORM} y = Sub(a, w1x6x1)", "BatchNormalization")],
    "weights.scale-matmul": [(SERIES, "a = MatMul(x, w2x3) y = Mul(w1x3, a)", "MatMul")],
    "weights.scale-linear": [(SERIES, "a = MatMul(x, w2x3) b = Add(w3, a) y = Div(b, 8.0)", "MatMul Add")],
    "weights.scale-linear-transposed": [
        (
            SERIES,
            "a = MatMul(x, w2x3) b = Add(a, w3) t = Transpose<perm = [0, 2, 1]>(b) y = Mul(t, w3x1)",
            "MatMul Add Transpose",
        )
    ],
    "arithmetic.plus-zero": [
        (X, "a = Add(x, 0.0) y = Neg(a)", "Neg"),
        (X, "s = Shape(x) e = Expand([True], s) w = Where(e, 0.0, -9.0) a = Add(w, x) y = Neg(a)", "Neg"),
        (X, f"{MASK.format(0)} a = Add(x, w) y = Neg(a)", "Neg"),
    ],
    "arithmetic.where-not": [(ROW, "d = Not(c) y = Where(d, x, z)", "Where")],
    "arithmetic.divide": [(XZ, "e = Exp(z) r = Reciprocal(e) y = Mul(r, x)", "Exp Div")],
    "arithmetic.divide-once": [(XZ, "e = Exp(z) r = Div(1.0, e) y = Mul(x, r)", "Exp Div")],
    "arithmetic.gemm": [
        (ROWS, "a = MatMul(x, w4x3) y = Add(w3, a)", "Gemm", 7),
        ("float[n,m] x, float[m,3] z", "a = MatMul(x, z) y = Add(a, w3)", "Gemm"),
    ],
    "arithmetic.gemm-transposed-left": [("float[4,n] x", "t = Transpose(x) y = Gemm(t, w4x3, w3)", "Gemm")],
    "arithmetic.gemm-transposed-right": [(XZ, "t = Transpose<perm = [1, 0]>(z) y = Gemm(x, t)", "Gemm")],
    "arithmetic.gemm-reshaped": [
        (
            ROWS,
            "r = Reshape(x, [-1,2,2]) a = MatMul(r, w2x3) b = Add(a, w3) y = Reshape(b, [-1,6])",
            "Reshape Gemm Reshape",
        )
    ],
}
# ONNX Runtime has no kernel for this opset.
UNRUNNABLE = {"no-ops.dropout-in-test"}


def test_every_rule_has_a_case():
    assert set(RULES) == set(CASES) | UNRUNNABLE


@pytest.mark.parametrize("name", CASES)
def test_a_rule_keeps_results(graft, name):
    graft.write("one.rules", (CLAUSES + RULES[name]).encode())
    for inputs, nodes, left, *opset in CASES[name]:
        print(nodes)
        model = build(inputs, nodes, *opset)
        feeds = simplified.feeds_that_run(model)
        alone = oracle.as_model(
            graft.rewrite("run", model, "--passes", "rewrite(rules=one.rules)", suffix=".onnx")
        )
        assert alone.graph.node != model.graph.node
        simplified.compare(
            oracle.Baseline(model, *feeds), alone, not name.startswith(("pads", "weights", "arithmetic"))
        )
        assert sorted(simplified.ops(simplified.check(graft, model, feeds))) == sorted(left.split())


@pytest.mark.parametrize(("is_test", "left"), [(1, ["Neg"]), (0, ["Dropout", "Neg"])])
def test_an_old_dropout_trains_by_default(graft, is_test, left):
    text = f"g (float[2] x) => (float[2] y) {{ a = Dropout <is_test = {is_test}> (x) y = Neg(a) }}"
    assert simplified.ops(simplified.simplify(graft, models.parse(text, **{"": 6}))) == left


CONV = "c = Conv(x, w6x4x1x1, w6)"
# No node may go.
NEAR_MISSES = [
    (X, "a = Mul(x, 1.000005) b = Add(a, 1e-9) y = Div(1.0, b)"),
    (X, "a = Sub(0.0, x) y = Neg(a)"),
    ("float[n,1] x", "a = Mul(x, [1.,1.]) y = Neg(a)"),
    (X, "a = Add(x, [[[0.]]]) y = Neg(a)"),
    (X, f"a = Slice(x, [-1], [{-END}], [1], [-1]) y = Neg(a)"),
    (X, "a = Slice(x, [0], [3], [1]) y = Neg(a)"),
    (ROWS, "a = Pad(x, [0,1,0,-1]) y = Neg(a)"),
    (ROWS, "a = Gather<axis = 1>(x, [0,2,1,3]) y = Neg(a)"),
    (ROWS, "y = Gather<axis = 1>(x, [[0,2],[1,3]])"),
    (ROWS, "y = Gather<axis = 1>(x, [[0,1,2]])"),
    (ROWS, QUANTIZED.format("int8", "w4")),
    (X, QUANTIZED.format("int8", 1.25), 10),
    ("float[4,4] x", "a = Transpose(x) y = Neg(a)"),
    ("float[n,2,3,4] x", TURN.format("2,6", "2,4,3")),
    ("float[n,2,3,4] x", TURN.format("3,4", "2,3,4")),
    ("float[n,1] x", f"{MASK.format(-1)} y = Add(w, w)"),
    (X, "a = Cast<to = 6>(x) y = Cast<to = 1>(a)"),
    (X, "a = Cast<to = 10>(x) y = Cast<to = 1>(a)"),
    ("int32[n] x", "a = Cast<to = 12>(x) y = Cast<to = 7>(a)"),
    (X, "a = Slice(x, [1], [4], [1]) y = Slice(a, [-2], [9], [-1])"),
    (XZ, "a = Concat<axis = 0>(x, z) y = Concat<axis = 1>(a, a)"),
    (ROWS, "a, b = Split<axis = 1>(x, [1,3]) y = Concat<axis = 1>(b, a)"),
    (ROWS, "a, b, c = Split<axis = 1>(x, [1,2,1]) y = Concat<axis = 1>(a, b)"),
    ("float[n] x, float[m] z", "s = Shape(z) e = Expand(x, s) y = Add(e, x)"),
    (IMAGE, "s = Shape(x) y = Gather(s, [0,2])"),
    (STEPS, ZEROS.replace("{0}", "{1}") + ' y = RNN<hidden_size = 3>(x, w1x3x2, w1x3x3, "", "", h)'),
    (IMAGE, "p = Pad(x, [0,0,1,1,0,0,1,1], 1.0) y = Conv(p, w6x4x2x2)"),
    (IMAGE, 'p = Pad<mode = "edge">(x, [0,0,0,1,0,0,0,1]) y = Conv(p, w6x4x1x2)'),
    (IMAGE, "p = Pad(x, [0,1,0,0,0,0,0,0]) y = Conv(p, w6x5x1x1)"),
    (IMAGE, "p = Pad(x, [0,0,0,-1,0,0,0,1]) y = Conv(p, w6x4x1x1)"),
    (IMAGE, 'p = Pad(x, [0,0,1,1,0,0,1,1]) y = Conv<auto_pad = "SAME_UPPER">(p, w6x4x2x2)'),
    ("float[1,1,m] x", "p = Pad(x, [0,0,1,0,0,1]) y = MaxPool<kernel_shape = [2], strides = [2]>(p)"),
    (IMAGE, f"{CONV} y = Mul(c, w3)"),
    ("float[n,4,6,6] x", f"{CONV} y = Add(c, w6x1)"),
    (IMAGE, f"{CONV} y = Mul(c, w1x1x6x1x1)"),
    (IMAGE, f"{CONV} y = Div(2.0, c)"),
    (IMAGE, f"{CONV} y = Sub(2.0, c)"),
    (IMAGE, f"{CONV} y = Div(c, 0.0)"),
    (IMAGE, f"{CONV} y = Mul(c, [inf])"),
    (IMAGE, f"{CONV} y = Add(c, 1e-10)"),
    (IMAGE, f"{CONV} y = Mul(c, 1e-37)"),
    (IMAGE, f"{CONV} y = Div(c, 1e37)"),
    (IMAGE, f"{CONV} a = Add(c, 12582912.0) y = Sub(a, 12582912.0)"),
    ("float[n,6,m] c", f"b = {NORM} a = Add(b, 12582912.0) y = Sub(a, 12582912.0)"),
    (ROWS, "a = MatMul(x, w4x3) y = Add(a, a)"),
    (X, "p = Pow(-1.0, 16777217) y = Mul(x, p)"),
    (X, "s = Shape(x) f = Cast<to = 1>(s) g = Neg(f) z = Mul(g, 0.0) y = Div(1.0, z)"),
    (
        X,
        """s = Shape(x) f = Cast<to = 1>(s) g = Neg(f) y = Div(1.0, g)
        i = Neg(s) h = Cast<to = 1>(i) y2 = Div(1.0, h)""",
    ),
    (IMAGE, f"{CONV} y = {NORM} y2 = Neg(c)"),
    (IMAGE, f"{CONV} y, a, b = {NORM.replace('<', '<training_mode = 1, ')}"),
    (IMAGE, f"{CONV} y, a, b, d, e = {NORM}", 9),
    (f"{IMAGE}, float[6,4,1,1] z", f"c = Conv(x, z) y = {NORM}"),
    (ROWS, "c = Gemm<beta = 0.5>(x, w4x6, w6) y = Add(c, w6k)"),
    ("float[n,4] x, float[m,3] z", "a = MatMul(x, w4x3) y = Add(a, z)"),
    ("float[n,200] x", "a = MatMul(x, w200x200) y = Mul(a, 3.0) e = Exp(x) y2 = MatMul(e, w200x200)"),
    (
        "int8[n,4,m,3] q",
        f"x = DequantizeLinear(q, 0.5) {CONV} a = Mul(c, 3.0) y = QuantizeLinear(a, 0.25)",
    ),
]


@pytest.mark.parametrize("case", NEAR_MISSES, ids=range(len(NEAR_MISSES)))
def test_a_near_miss_stays(graft, case):
    model = build(*case)
    assert simplified.ops(simplified.check(graft, model, simplified.feeds_that_run(model))) == simplified.ops(
        model
    )


@pytest.mark.parametrize(
    "parts", [("0, m, 1", "b, a"), ("0, m, 2", "a, b"), ("0, n, 1", "a, b"), ("1, m, 1", "a, b")]
)
def test_a_grid_of_other_positions_stays(graft, parts):
    model = build("float[k,3] x", GRID.format(*parts))
    assert "GatherND" in simplified.ops(simplified.check(graft, model, simplified.feeds_that_run(model)))


def test_a_cast_back_to_float8_still_saturates(graft):
    there = "a = Cast<to = 19, saturate = 0>(x) b = Cast<to = 1>(a)"
    model = build("float[n] x", f"{there} c = Cast<to = 19>(b) y = Cast<to = 1>(c)")
    [(_, got)] = oracle.run(simplified.simplify(graft, model), {"x": np.float32([np.inf, 1])})
    assert got.tolist() == [57344, 1]


@pytest.mark.parametrize("holder", ["input", "sparse", "external", "Constant", "outer"])
def test_weights_change_only_if_they_can_be_folded(graft, holder):
    model = build(IMAGE, f"c = Conv<pads = [5, 0, 5, 0]>(x, w6x4x9x1) y = {NORM}")
    feeds, graph = simplified.feeds_that_run(model), model.graph
    weights = graph.initializer[0]
    array = numpy_helper.to_array(weights)
    if holder == "input":
        graph.input.append(onnx.helper.make_tensor_value_info(weights.name, 1, array.shape))
    elif holder == "sparse":
        parts = (
            numpy_helper.from_array(array.ravel(), weights.name),
            numpy_helper.from_array(np.arange(array.size)),
        )
        graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, array.shape))
        graph.initializer.remove(weights)
    elif holder == "Constant":
        graph.node.insert(0, onnx.helper.make_node(holder, [], [weights.name], value=weights))
        graph.initializer.remove(weights)
    elif holder == "outer":
        graph.node[-1].output[0] = "inner"
        body = onnx.helper.make_graph(graph.node, "body", [], [onnx.ValueInfoProto(name="inner")])
        del graph.node[:]
        graph.node.append(onnx.helper.make_node("If", ["go"], ["y"], then_branch=body, else_branch=body))
        graph.input.append(onnx.helper.make_tensor_value_info("go", onnx.TensorProto.BOOL, []))
        feeds = [each | {"go": np.array(True)} for each in feeds]
    baseline = oracle.Baseline(model, *feeds)
    onnx.save(model, graft.folder / "in.onnx", save_as_external_data=holder == "external", size_threshold=0)
    expected = {"input": ["Conv", "BatchNormalization"], "outer": ["If", "Conv", "Conv"]}
    for options in ([], ["--skip", "fold"]):
        result = simplified.simplify(graft, graft.folder / "in.onnx", *options)
        baseline.check(result, simplified.TOLERANCE)
        assert simplified.ops(result) == expected.get(holder, ["Conv"])


@pytest.mark.parametrize(
    "nodes",
    [
        "c = Conv(x, w300x256x1x1) a = Mul(c, v300x1x1) y = Div(a, v300x1x1b)",
        "t = Transpose(w1x1x256x300) c = Conv(x, t) y = Mul(c, v300x1x1)",
        "t = Neg(w300x256x1x1) u = Concat<axis = 0>(t, w2x256x1x1) y = Conv(x, u)",
    ],
)
def test_large_weights_that_are_folded_while_saving_stay_in_the_model(graft, nodes):
    model = build("float[n,256,1,2] x", nodes)
    feeds = simplified.feeds_that_run(model)
    assert simplified.ops(simplified.check(graft, model, feeds)) == ["Conv"]
    graft("run", "in.onnx", "-o", "at_once.onnx", "--passes", "simplify")
    assert (graft.folder / "out.onnx").read_bytes() == (graft.folder / "at_once.onnx").read_bytes()
    graft("partition", "in.onnx", "-o", "calls.onnx", "--simplify", "--ops", "Conv")
    oracle.Baseline(model, *feeds).check(onnx.load(graft.folder / "calls.onnx"), simplified.TOLERANCE)
    assert not list(graft.folder.glob("*.data"))
