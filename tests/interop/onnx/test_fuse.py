"""`fuse` keeps results, and fires wherever ONNX Runtime has the kernel."""

import collections

import corpus
import models
import numpy as np
import onnx
import onnx.parser
import oracle
import pytest

FUSE = "fuse(device=cpu)"
WEIGHTS = {
    "w": (4, 3, 3, 3),
    "b": (4,),
    "m": (5, 4),
    "n": (4, 4),
    "row": (1, 4),
    "column": (2, 1),
    "full": (2, 4),
}
SCALARS = {"root2": 2**0.5, "inverse": 2**-0.5, "one": 1, "half": 0.5, "low": -0.5, "six": 6}
IMAGES = "float[1,3,6,6] x", "float[1,4,4,4] y"
MATRICES = "float[2,5] x", "float[2,4] y"
SAME = "float[2,5] x", "float[2,5] y"


def build(ends: tuple[str, str], body: str, opset: int = 17, functions: str = "") -> onnx.ModelProto:
    header = f'<ir_version: 9, opset_import: ["" : {opset}, "local" : 1]>'
    model = onnx.parser.parse_model(f"{header} g ({ends[0]}) => ({ends[1]}) {{ {body} }} {functions}")
    rng = np.random.default_rng(0)
    values = {name: rng.normal(size=shape) for name, shape in WEIGHTS.items()} | SCALARS
    for name in sorted(values.keys() & {name for node in oracle.nodes(model) for name in node.input}):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(values[name], "float32"), name))
    return model


def rewritten(graft, model: onnx.ModelProto, passes: str = FUSE) -> collections.Counter:
    """The ops afterwards. Compares the results, and checks that a second run changes nothing."""
    shape = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]
    baseline = oracle.Baseline(model, {"x": np.random.default_rng(1).normal(size=shape).astype("float32")})
    assert baseline.passes_checker
    once = graft.rewrite("run", model, "--passes", passes, "--verify", suffix=".onnx")
    baseline.check(once)
    assert graft.rewrite("run", once, "--passes", passes, suffix=".onnx") == once
    return collections.Counter(node.op_type for node in oracle.nodes(oracle.as_model(once)))


@pytest.mark.parametrize("inputs", ["x, w", "x, w, b"])
@pytest.mark.parametrize(
    ("activation", "opset"),
    [
        ("Relu(c)", 17),
        ("Sigmoid(c)", 17),
        ("Tanh(c)", 17),
        ("LeakyRelu(c)", 17),
        ("LeakyRelu<alpha = 0.3>(c)", 17),
        ("HardSigmoid<beta = 0.4>(c)", 17),
        ("Clip(c, low, six)", 17),
        ("Clip<min = 0.0, max = 1.0>(c)", 10),
    ],
)
def test_conv_with_an_activation(graft, inputs, activation, opset):
    model = build(IMAGES, f"c = Conv<strides = [1, 1]>({inputs}) y = {activation}", opset)
    assert rewritten(graft, model) == {"FusedConv": 1}


@pytest.mark.parametrize("addition", ["p, b", "b, p", "p, row", "p, full", "p, one"])
def test_matmul_and_add(graft, addition):
    assert rewritten(graft, build(MATRICES, f"p = MatMul(x, m) y = Add({addition})")) == {"Gemm": 1}


def test_ranks_are_followed_through_layers(graft):
    body = "p = MatMul(x, m) s = Add(p, b) r = Relu(s) q = MatMul(r, n) y = Add(q, b)"
    assert rewritten(graft, build(MATRICES, body)) == {"Gemm": 2, "Relu": 1}


@pytest.mark.parametrize(
    ("ends", "addend"),
    [(("float[3,2,5] x", "float[3,2,4] y"), "b"), (("float[1,5] x", "float[2,4] y"), "column")],
)
def test_gemm_needs_matrices_and_no_broadcast_of_the_product(graft, ends, addend):
    assert "Gemm" not in rewritten(graft, build(ends, f"p = MatMul(x, m) y = Add(p, {addend})"))


@pytest.mark.parametrize("opset", [13, 20])
@pytest.mark.parametrize("scale", ["Div(x, root2)", "Mul(inverse, x)"])
@pytest.mark.parametrize(
    "product",
    ["p = Mul(x, s) y = Mul(p, half)", "p = Mul(half, x) y = Mul(s, p)", "p = Mul(s, half) y = Mul(x, p)"],
)
def test_gelu(graft, opset, scale, product):
    assert rewritten(graft, build(SAME, f"d = {scale} e = Erf(d) s = Add(one, e) {product}", opset)) == {
        "Gelu": 1
    }
    assert not onnx.load(graft.folder / "out.onnx").graph.initializer


@pytest.mark.parametrize(("outputs", "constant"), [("", "six"), (", float[2,5] e", "root2")])
def test_gelu_needs_its_constants_and_loses_no_output(graft, outputs, constant):
    body = f"d = Div(x, {constant}) e = Erf(d) s = Add(e, one) p = Mul(x, s) y = Mul(p, half)"
    assert "Gelu" not in rewritten(graft, build((SAME[0], SAME[1] + outputs), body))


@pytest.mark.parametrize("activation", ["Relu", "LeakyRelu"])
def test_plain_fuse_leaves_a_convolution(graft, activation):
    model = build(IMAGES, f"c = Conv(x, w) y = {activation}(c)")
    assert rewritten(graft, model, "fuse") == {"Conv": 1, activation: 1}


@pytest.mark.parametrize("opset", [13, 20])
def test_plain_fuse_makes_only_standard_ops(graft, opset):
    body = """q = MatMul(x, m) a = Add(q, b)
        d = Div(a, root2) e = Erf(d) s = Add(one, e) p = Mul(a, s) y = Mul(p, half)"""
    counts = rewritten(graft, build(MATRICES, body, opset), "fuse")
    assert (counts["Gemm"], counts["Gelu"]) == (1, opset == 20)


def quantized(ends: tuple[str, str], weight: str, body: str) -> onnx.ModelProto:
    """`body` makes `r` from `dx` and `dw`, which are dequantized."""
    return build(
        ends,
        f"""s = Constant<value = float {{0.05}}>() z = Constant<value = uint8 {{128}}>()
        qx = QuantizeLinear(x, s, z) dx = DequantizeLinear(qx, s, z)
        qw = QuantizeLinear({weight}, s, z) dw = DequantizeLinear(qw, s, z) {body}
        qr = QuantizeLinear(r, s, z) y = DequantizeLinear(qr, s, z)""",
    )


def rule(text: str) -> str:
    return f"rewrite(text='rule r {{ {' '.join(text.split())} }}')"


UNIT = (IMAGES, "w", "c = Conv(dx, dw) r = Relu(c)")


@pytest.mark.parametrize(
    ("unit", "passes"),
    [
        (UNIT, FUSE),
        ((IMAGES, "w", "i = Identity(dx) j = Identity(dw) c = Conv(i, j) r = Relu(c)"), FUSE),
        ((MATRICES, "m", "p = MatMul(dx, dw) r = Add(p, one)"), rule("p = MatMul(a, b) => p = Gemm(a, b)")),
        (UNIT, rule("n = Relu(x) => t = Abs(x); n = Max(x, t)")),
        (UNIT, rule("q = QuantizeLinear(x, _...); d = DequantizeLinear(q, _...) => d = x")),
        (
            UNIT,
            rule("r = Relu(_); q = QuantizeLinear(r, in...) => q = com.microsoft.QuantizeLinear(r, in...)"),
        ),
    ],
)
def test_no_rule_breaks_a_quantized_unit(graft, unit, passes):
    def result(passes: str) -> bytes:
        return graft.rewrite("run", model, "--passes", passes, suffix=".onnx")

    model = quantized(*unit)
    assert result(passes) == model.SerializeToString()
    assert result(passes[:-1] + ", split-quantized)") != model.SerializeToString()


def test_a_rule_may_replace_a_whole_quantized_unit(graft):
    whole = rule("""a = DequantizeLinear(x, xs, xz); b = DequantizeLinear(w, ws, wz); c = Conv(a, b)
        q = QuantizeLinear(c, s, z) => q = QLinearConv(x, xs, xz, w, ws, wz, s, z) {c.*}""")
    after = graft.rewrite(
        "run", quantized(IMAGES, "w", "r = Conv(dx, dw)"), "--passes", whole, suffix=".onnx"
    )
    assert "QLinearConv" in {node.op_type for node in oracle.nodes(oracle.as_model(after))}


def test_fuse_works_beside_a_quantized_unit(graft):
    model = quantized(IMAGES, "w", "c = Conv(x, w) u = Relu(c) d = Conv(dx, dw) r = Add(u, d)")
    assert rewritten(graft, model)["FusedConv"] == 1


def test_inside_a_branch(graft):
    body = """yes = Constant<value = bool {1}>()
        y = If(yes) <then_branch = t () => (float[1,4,4,4] r) { c = Conv(x, w) r = Relu(c) },
                     else_branch = e () => (float[1,4,4,4] c2) { c2 = Conv(x, w) }>"""
    assert rewritten(graft, build(IMAGES, body))["FusedConv"] == 1


def test_inside_a_function_unless_each_call_sets_the_attribute(graft):
    function = """<domain: "local", opset_import: ["" : 17]> f <slope> (p, q) => (r) {
        k = Constant<value = float[1,3,1,1] {1, 2, 3}>() c = Conv(p, k) d = Relu(c)
        j = Constant<value = float[4,1,3,3] {VALUES}>() e = Conv(d, j)
        r = LeakyRelu<alpha: float = @slope>(e)
    }"""
    function = function.replace("VALUES", ", ".join(["-0.1"] * 36))
    counts = rewritten(graft, build(IMAGES, "y = local.f<slope = 0.4>(x, w)", functions=function))
    assert (counts["FusedConv"], counts["LeakyRelu"]) == (1, 1)


def test_new_names_are_unique_in_every_scope(graft):
    body = """y = Sub(x, one) yes = Constant<value = bool {1}>()
        z = If(yes) <then_branch = t () => (float[2,5] r) { "y/n_out0" = Abs(y) r = Sub("y/n_out0", y) },
                     else_branch = e () => (float[2,5] "r/n_out0") { "r/n_out0" = Abs(y) }>"""
    rule = "rule negate { d = Sub(a, b) => n = Neg(b); d = Add(a, n) }"
    model = build((SAME[0], "float[2,5] y, float[2,5] z"), body)
    assert rewritten(graft, model, f"rewrite(text='{rule}')")["Neg"] == 2


def test_a_forwarded_output_keeps_its_name(graft):
    passes = "rewrite(text='rule r { a = Neg(x); b = Neg(a) => b = x }')"
    assert rewritten(graft, build(SAME, "a = Neg(x) y = Neg(a)"), passes) == {"Identity": 1}


@corpus.each("onnx", runnable=True)
def test_corpus_keeps_results(graft, entry):
    model = models.load(entry)
    graft("run", model.path, "-o", "out.onnx", "--passes", FUSE, "--verify")
    oracle.Baseline(model.path, model.feeds).check(graft.folder / "out.onnx", tolerance=1e-4)
    assert "no change" in graft("run", "out.onnx", "-o", "again.onnx", "--passes", FUSE).stdout
