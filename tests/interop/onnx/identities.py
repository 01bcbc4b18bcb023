"""A small model for each rule of lower.rules, and a back end for which that rule is the first to fire."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

REAL, BIG = "real", 2**63 - 1
INPUTS = {
    "x": (REAL, [2, 3, 4]), "w": (REAL, [2, 3, 4]), "v": (REAL, [4]), "img": (REAL, [2, 8, 4, 6]),
    "m": (REAL, [3, 4]), "n": (REAL, [4, 4]), "one_row": (REAL, [2, 1, 4]),
    "p": (np.bool_, [2, 3, 4]), "q": (np.bool_, [3, 1]), "i": (np.int64, [2, 3, 4]), "j": (np.int64, [4]),
    "at": (np.int64, [2, 2]), "at32": (np.int32, [2]), "rows": (np.int64, [3, 1]),
}  # fmt: skip
INDICES = ("at", "at32", "rows")
# Op: the opset from which its inputs after the first are inputs, and the attributes that they were before.
FORMER_ATTRS = {
    "ReduceSum": (13, ["axes"]),
    "Squeeze": (13, ["axes"]),
    "Unsqueeze": (13, ["axes"]),
    "Split": (13, ["split"]),
    "Clip": (11, ["min", "max"]),
    "Pad": (11, ["pads", "value"]),
    "Slice": (10, ["starts", "ends", "axes"]),
} | {f"Reduce{kind}": (18, ["axes"]) for kind in ("Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSum")}


@dataclass(frozen=True)
class Case:
    rule: str
    body: str  # In ONNX's syntax. k0, k1 and so on are the constants.
    ops: list
    constants: tuple

    def model(self, real, opset: int) -> onnx.ModelProto:
        nodes = onnx.parser.parse_graph(f"g () => () {{ {self.body} }}").node
        constants = {f"k{index}": np.array(value) for index, value in enumerate(self.constants)}
        constants = {
            name: each.astype(real) if each.dtype == float else each for name, each in constants.items()
        }
        for node in nodes:
            since, names = FORMER_ATTRS.get(node.op_type, (0, []))
            if opset < since and len(node.input) <= len(names) + 1:
                given = [(name, value) for name, value in zip(names, node.input[1:], strict=False) if value]
                node.attribute.extend(helper.make_attribute(name, constants[k].tolist()) for name, k in given)
                del node.input[1:]
        read = {name for node in nodes for name in node.input}
        inputs = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(np.dtype(real if kind is REAL else kind)), shape
            )
            for name, (kind, shape) in INPUTS.items()
            if name in read
        ]
        stored = [numpy_helper.from_array(value, name) for name, value in constants.items() if name in read]
        graph = helper.make_graph(nodes, "g", inputs, [onnx.ValueInfoProto(name="y")], stored)
        imports = [helper.make_opsetid(domain, 1) for domain in {node.domain for node in nodes} - {""}]
        model = helper.make_model(
            graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset), *imports]
        )
        model = onnx.shape_inference.infer_shapes(model)
        if not model.graph.output[0].type.tensor_type.HasField("shape"):  # onnx does not infer every op.
            model.graph.output[0].type.CopyFrom(inputs[0].type)
        return model


def case(rule: str, body: str, ops: str, *constants, **limits) -> Case:
    """A keyword gives the limits of one more op."""
    return Case(rule, body, ops.split() + [{"op": op} | each for op, each in limits.items()], constants)


def ramp(*shape: int) -> list:
    return np.linspace(0.5, 2, np.prod(shape)).reshape(shape).tolist()


ERF = "s = Div(x, k0) e = Erf(s) a = Add(e, k1) "
GELU = (2**0.5, 1.0, 0.5)
CAST = "Cast Add Sub Mul "
NORM = "Add Sub Mul Div Sqrt ReduceMean "
JOIN = "y = Concat <axis = 2> (c, a)"

CASES = [
    case("gelu-halved-last", ERF + "b = Mul(x, a) y = Mul(b, k2)", "Gelu com.microsoft.Gelu", *GELU),
    case(
        "gelu-halved-input",
        ERF + "b = Mul(k2, x) y = Mul(a, b)",
        "Gelu com.microsoft.Gelu Mul Add Div",
        *GELU,
    ),
    case(
        "gelu-halved-sum",
        "s = Mul(k0, x) e = Erf(s) a = Add(k1, e) b = Mul(a, k2) y = Mul(x, b)",
        "Gelu",
        0.5**0.5,
        1.0,
        0.5,
    ),
    case("gelu-doubled", ERF + "y = Mul(x, a)", "Gelu Mul", *GELU),
    case(
        "gelu-from-tanh",
        "c = Pow(x, k0) s = Mul(c, k1) a = Add(x, s) b = Mul(a, k2) t = Tanh(b) "
        "u = Add(t, k3) h = Mul(x, k4) y = Mul(h, u)",
        "Gelu",
        3.0,
        0.044715,
        0.7978845608,
        1.0,
        0.5,
    ),
    case("hard-swish-from-parts", "g = HardSigmoid <alpha = 0.16666667> (x) y = Mul(x, g)", "HardSwish"),
    case(
        "hard-sigmoid-from-clip",
        "a = Add(x, k0) c = Clip(a, k1, k2) y = Div(c, k2)",
        "HardSigmoid",
        3.0,
        0.0,
        6.0,
    ),
    case("mish-from-parts", "s = Softplus(x) t = Tanh(s) y = Mul(x, t)", "Mish"),
    case("swish-from-parts", "s = Sigmoid(x) y = Mul(s, x)", "Swish"),
    case("exact.clip-from-parts", "a = Max(x, k0) y = Min(k1, a)", "Clip", -1.0, 2.0),
    case(
        "layer-norm-from-parts",
        "u = ReduceMean(x, k0) d = Sub(x, u) s = Pow(d, k1) r = ReduceMean(s, k0) "
        "a = Add(r, k2) t = Sqrt(a) y = Div(d, t)",
        "LayerNormalization",
        [-1],
        2.0,
        1e-5,
    ),
    case(
        "rms-norm-from-parts",
        "s = Mul(x, x) r = ReduceMean(s, k0) a = Add(r, k1) t = Sqrt(a) y = Div(x, t)",
        "RMSNormalization",
        [1, 2],
        1e-5,
    ),
    case(
        "softmax-from-parts",
        "t = ReduceMax(x, k0) s = Sub(x, t) e = Exp(s) u = ReduceSum(e, k0) y = Div(e, u)",
        "Softmax",
        [2],
    ),
    case("gemm-from-parts", "a = MatMul(m, n) y = Add(v, a)", "Gemm"),
    case("exact.at-least-from-parts", "a = Greater(x, w) b = Equal(w, x) y = Or(a, b)", "GreaterOrEqual"),
    case("exact.unchanged", "a = Tile(x, k0) y = Neg(a)", "Neg", [1, 1, 1]),
    case(
        "exact.reshape",
        "a = Flatten <axis = 2> (x) b = Unsqueeze(a, k0) c = Squeeze(b, k0) y = Identity(c)",
        "Reshape",
        [1],
    ),
    case("exact.reshape-as-flatten", "y = Reshape(x, k0)", "Flatten", [2, 12]),
    case("exact.transpose-as-reshape", "y = Transpose <perm = [1, 0, 2]> (one_row)", "Reshape"),
    case("exact.cast-like", "y = CastLike(p, x)", "Cast"),
    case("exact.split", "a, b, c = Split <axis = -1> (x, k0) " + JOIN, "Slice Concat", [1, 1, 2]),
    case(
        "exact.split",
        "a, b, c = Split <axis = 1, num_outputs = 3> (img) y = Concat <axis = 1> (c, a)",
        "Slice Concat",
    ),
    case("exact.gather-run", "y = Gather <axis = -1> (x, k0)", "Slice Reshape", [[0, 1], [2, -1]]),
    case("exact.gather-run", "y = Gather <axis = 1> (x, k0)", "Slice Reshape", -2),
    case("exact.gather-strided", "y = Gather <axis = 1> (img, k0)", "Slice Reshape", [1, 4, 7]),
    case("exact.gather-as-nd", "y = Gather(m, at)", "GatherND Reshape"),
    case("exact.gather-by-int64", "y = Gather(m, at32)", "GatherND Unsqueeze Cast"),
    case("exact.gather-by-int32", "y = Gather(m, at)", "Cast", Gather={"types": ["float32", "int32"]}),
    case("exact.gather-in-front", "y = Gather <axis = 2> (img, at)", "GatherND Unsqueeze Transpose"),
    case("exact.gather-in-halves", "y = Gather <axis = 2> (x, k0)", "Slice Reshape Concat", [3, 0, -1, 1, 2]),
    case("exact.gather-nd-of-rows", "y = GatherND(x, rows)", "Gather Squeeze"),
    case(
        "exact.gather-nd",
        "y = GatherND(x, k0)",
        "Reshape",
        [[1, -1], [-2, 1]],
        Gather={"constant_inputs": [1]},
    ),
    case("exact.gather-nd", "y = GatherND(img, k0)", "Reshape Gather", [[1, -1, 2], [0, 3, -4]]),
    case("exact.gather-nd-by-where", "y = GatherND(x, at)", "Reshape Gather ReduceSum Mul Where Less Add"),
    case("exact.slice-as-gather", "y = Slice(img, k0, k1, k2, k3)", "Gather", [-7], [BIG], [-3], [3]),
    case("exact.expand-as-tile", "y = Expand(one_row, k0)", "Tile", [1, 3, 1]),
    case("exact.expand-as-mul", "y = Expand(one_row, k0)", "Mul", [2, 1, 3, 1]),
    case("exact.expand-truths", "y = Expand(q, k0)", "Mul Cast", [2, 3, 4]),
    case("exact.expand-in-rank", "y = Expand(v, k0)", "Reshape Concat", [2, 2, 1]),
    case("exact.tile-as-concat", "a = Tile(x, k0) y = Neg(a)", "Concat Neg", [2, 1, 2]),
    case("exact.tile-as-expand", "a = Tile(x, k0) y = Neg(a)", "Expand Reshape Neg", [3, 1, 4]),
    case("exact.pad-nothing", "a = Pad(x, k0) y = Neg(a)", "Neg", [0] * 6),
    case("exact.pad-before", "a = Pad(x, k0) y = Neg(a)", "Concat Neg", [1, 0, 2, 0, 0, 0]),
    case("exact.pad-after", "y = Pad(x, k0, k1)", "Concat Identity", [0, 1, 0, 0, 2, 3], 1.5),
    case(
        "exact.border-before", 'y = Pad <mode = "edge"> (x, k0)', "Concat Gather Identity", [0, 2, 1, 0, 0, 0]
    ),
    case(
        "exact.border-after", 'y = Pad <mode = "reflect"> (x, k0)', "Concat Slice Reshape", [0, 1, 3, 0, 2, 2]
    ),
    case(
        "exact.border-after", 'y = Pad <mode = "edge"> (x, k0)', "Concat Gather Identity", [0, 1, 3, 0, 2, 2]
    ),
    case("exact.depth-to-space", "y = DepthToSpace <blocksize = 2> (img)", "Reshape Transpose"),
    case(
        "exact.depth-to-space-by-columns",
        'y = DepthToSpace <blocksize = 2, mode = "CRD"> (img)',
        "Reshape Transpose",
    ),
    case("exact.space-to-depth", "y = SpaceToDepth <blocksize = 2> (img)", "Reshape Transpose"),
    case("exact.neg-as-mul", "y = Neg(x)", "Mul"),
    case("exact.neg-as-mul", "y = Neg(i)", "Mul"),
    case("exact.neg-as-sub", "y = Neg(x)", "Sub"),
    case("exact.mul-as-neg", "y = Mul(k0, x)", "Neg", -1.0),
    case("exact.sub", "y = Sub(x, w)", "Add Neg"),
    case("exact.add", "y = Add(x, v)", "Sub"),
    case("exact.reciprocal", "y = Reciprocal(x)", "Div"),
    case("exact.div-as-reciprocal", "y = Div(k0, x)", "Reciprocal", 1.0),
    case("div-by-constant", "y = Div(x, k0)", "Mul", [3.0, 7.0, 1.0, 100.0]),
    case("square", "y = Pow(x, k0)", "Mul", 2.0),
    case("cube", "y = Pow(x, k0)", "Mul", 3.0),
    case("inverse", "y = Pow(x, k0)", "Div", -1.0),
    case("square-as-pow", "y = Mul(x, x)", "Pow"),
    case("abs", "y = Abs(x)", "Max Neg"),
    case("abs-as-leaky-relu", "y = Abs(x)", "LeakyRelu"),
    case("exact.floor", "y = Floor(x)", "Ceil Mul"),
    case("exact.ceil", "y = Ceil(x)", "Floor Neg"),
    case("cos", "y = Cos(x)", "Sin Mul Sub"),
    case("exact.sum-of-two", "y = Sum(x, w)", "Add"),
    case("sum-of-many", "y = Sum(x, w, x, w)", "Add"),
    case("add-as-sum", "y = Add(x, v)", "Sum"),
    case("mean-of-two", "y = Mean(x, w)", "Add Mul"),
    case("extreme-of-many", "y = Min(x, w, v)", "Max Neg"),
    case("max-as-clip", "y = Max(k0, x)", "Clip", 1.5),
    case("min-as-clip", "y = Min(x, k0)", "Clip", 1.5),
    case("max-as-relu", "y = Max(x, k0)", "Relu", 0.0),
    case("min", "y = Min(x, w)", "Max Mul"),
    case("max", "y = Max(x, w)", "Min Neg"),
    case("relu-as-clip", "y = Relu(x)", "Clip"),
    case("relu-as-max", "y = Relu(x)", "Max"),
    case("clip", "y = Clip(x, k0, k1)", "Min Max", -1.0, 6.0),
    case("clip-below", "y = Clip(x, k0)", "Min Max", -1.0),
    case("hard-sigmoid", "y = HardSigmoid(x)", "Clip Add Mul"),
    case("hard-swish", "y = HardSwish(x)", "Min Max Add Mul"),
    case("leaky-relu", "y = LeakyRelu <alpha = 0.2> (x)", "Add Mul Clip"),
    case("prelu-as-leaky-relu", "y = PRelu(x, k0)", "LeakyRelu", [0.25] * 4),
    case("prelu", "y = PRelu(x, k0)", "Add Mul Clip", [0.25, -1.0, 0.0, 2.0]),
    case("prelu-as-where", "y = PRelu(x, v)", "Where Less Mul"),
    case("elu", "y = Elu <alpha = 0.5> (x)", "Add Sub Mul Exp Clip"),
    case("selu", "y = Selu(x)", "Elu Mul"),
    case("celu", "y = Celu <alpha = 0.5> (x)", "Elu Mul Div Add Relu Min"),
    case("thresholded-relu", "y = ThresholdedRelu(x)", "Where Greater"),
    case("sigmoid", "y = Sigmoid(x)", "Exp Add Div Neg"),
    case("sigmoid-as-tanh", "y = Sigmoid(x)", "Tanh Add Mul"),
    case("tanh", "y = Tanh(x)", "Sigmoid Sub Mul"),
    case("softplus", "y = Softplus(x)", "Relu Log Exp Add Neg Abs"),
    case("softsign", "y = Softsign(x)", "Div Add Abs"),
    case("mish", "y = Mish(x)", "Mul Tanh Softplus"),
    case("swish", "y = Swish <alpha = 2.0> (x)", "Mul Sigmoid"),
    case("listed.gelu", "y = Gelu(x)", "com.microsoft.Gelu"),
    case("gelu", "y = Gelu(x)", "Mul Add Erf"),
    case("gelu-as-tanh", 'y = Gelu <approximate = "tanh"> (x)', "Mul Add Tanh"),
    case("runtime-gelu", "y = com.microsoft.Gelu(x)", "Gelu Mul Add Erf"),
    case("runtime-bias-gelu", "y = com.microsoft.BiasGelu(x, v)", "Gelu Add"),
    case("runtime-fast-gelu", "y = com.microsoft.FastGelu(x)", "Mul Add Tanh"),
    case("runtime-quick-gelu", "y = com.microsoft.QuickGelu(x)", "Mul Sigmoid"),
    case("exact.softmax-from-the-end", "y = Softmax <axis = 2> (x)", "", Softmax={"attrs": {"axis": -1}}),
    case(
        "softmax-on-last-axis",
        "y = LogSoftmax <axis = 1> (img)",
        "Transpose",
        LogSoftmax={"attrs": {"axis": -1}},
    ),
    case("softmax", "y = Softmax <axis = 1> (x)", "Exp Sub Div ReduceMax ReduceSum"),
    case("log-softmax", "y = LogSoftmax(x)", "Exp Sub Log ReduceMax ReduceSum"),
    case("log-softmax-by-pool", "y = LogSoftmax <axis = 2> (x)", "Exp Sub Log GlobalMaxPool Reshape MatMul"),
    case(
        "layer-norm-bias",
        "y = LayerNormalization(x, k0, k0)",
        "Add Sub Mul Div Sqrt Reshape GlobalAveragePool",
        ramp(4),
    ),
    case("layer-norm", "y = LayerNormalization <axis = 1, epsilon = 0.1> (x, k0)", NORM, ramp(3, 4)),
    case("rms-norm", "y = RMSNormalization(x, k0)", NORM, ramp(4)),
    case("instance-norm", "y = InstanceNormalization(img, k0, k0)", NORM, ramp(8)),
    case(
        "group-norm",
        "y = GroupNormalization <num_groups = 2> (img, k0, k0)",
        "InstanceNormalization Reshape Add Mul",
        ramp(8),
    ),
    case("batch-norm", "y = BatchNormalization(img, k0, k0, k0, k0)", "Add Sub Mul", ramp(8)),
    case("pool-as-mean", "y = GlobalAveragePool(img)", "ReduceMean"),
    case("pool-as-window", "y = GlobalAveragePool(img)", "AveragePool"),
    case("exact.max-pool-as-window", "y = GlobalMaxPool(img)", "MaxPool"),
    case("pool-in-two-axes", "y = GlobalAveragePool(x)", "Reshape", GlobalAveragePool={"rank": 4}),
    case("mean-of-image", "y = ReduceMean <keepdims = 0> (img, k0)", "GlobalAveragePool Reshape", [-1, -2]),
    case("mean-as-pool", "y = ReduceMean(x)", "GlobalAveragePool Reshape"),
    case("mean-as-sum", "y = ReduceMean(img, k0)", "ReduceSum Div", [0, 2]),
    case("sum-as-mean", "y = ReduceSum <keepdims = 0> (img, k0)", "ReduceMean Mul", [1]),
    case("sum-as-matmul", "y = ReduceSum(img, k0)", "MatMul Reshape", [2, 3]),
    case("reduce-last-axes", "y = ReduceMean(img, k0)", "GlobalAveragePool Reshape Transpose", [2, 1]),
    case("reduce-min", "y = ReduceMin(x, k0)", "ReduceMax Neg", [1]),
    case("reduce-max", "y = ReduceMax <keepdims = 0> (x, k0)", "ReduceMin Neg", [-1]),
    case("exact.arg-min", "y = ArgMin <axis = 1> (x)", "ArgMax Neg"),
    case("exact.arg-max", "y = ArgMax <axis = 2, keepdims = 0> (x)", "ArgMin Neg"),
    case("reduce-l1", "y = ReduceL1(x, k0)", "ReduceSum Abs", [1]),
    case("reduce-l2", "y = ReduceL2(x, k0)", "ReduceSum Mul Sqrt", [2]),
    case("reduce-sum-square", "y = ReduceSumSquare(x)", "ReduceSum Mul"),
    case("reduce-log-sum", "y = ReduceLogSum(x, k0)", "ReduceSum Log", [0]),
    case("gemm-turn-a", "y = Gemm <transA = 1> (n, n, v)", "MatMul Add Transpose"),
    case("gemm-turn-b", "y = Gemm <transB = 1> (m, k0, v)", "MatMul Add", ramp(4, 4)),
    case("gemm-product", "y = Gemm(m, n)", "MatMul"),
    case("gemm", "y = Gemm(m, n, v)", "MatMul Add"),
    case("gemm-scaled", "y = Gemm <alpha = 0.5, beta = 2.0> (m, n, v)", "MatMul Add Mul"),
    case("matmul", "y = MatMul(m, n)", "Gemm"),
    case("matmul-of-rows", "y = MatMul(x, n)", "Gemm Reshape"),
    case(
        "conv-in-two-axes",
        "y = Conv <pads = [1, 2], strides = [2]> (x, k0)",
        "Reshape",
        ramp(2, 3, 3),
        Conv={"rank": 4, "constant_inputs": [1]},
    ),
    case(
        "pool-window-in-two-axes",
        "y = AveragePool <kernel_shape = [2], pads = [1, 0]> (x)",
        "Reshape",
        AveragePool={"rank": 4},
    ),
    case("exact.greater", "y = Greater(x, w)", "Less"),
    case("exact.less", "y = Less(x, v)", "Greater"),
    case("exact.at-most", "y = LessOrEqual(x, w)", "Greater Equal Or"),
    case("exact.at-least", "y = GreaterOrEqual(x, w)", "LessOrEqual"),
    case("exact.at-least-for-integers", "y = GreaterOrEqual(i, j)", "Less Not"),
    case("exact.at-least-in-parts", "y = GreaterOrEqual(x, w)", "Less Equal Or Not"),
    case("exact.greater-in-parts", "y = Greater(x, w)", "GreaterOrEqual And Not"),
    case("exact.equal", "y = Equal(x, w)", "LessOrEqual And"),
    case("exact.equal-integers", "y = Equal(i, j)", "Cast Sub"),
    case("exact.greater-integers", "y = Greater(i, j)", "Cast Sub Max"),
    case("exact.equal-truths", "y = Equal(p, q)", "Not Xor"),
    case("exact.is-nan", "y = IsNaN(x)", "Not Equal"),
    case("exact.is-inf", "y = IsInf(x)", "Abs Equal"),
    case("exact.is-nan-by-cast", "y = IsNaN(x)", CAST + "Tanh"),
    case("exact.greater-by-cast", "y = Greater(x, w)", CAST + "Tanh Relu"),
    case("exact.equal-to-finite", "y = Equal(k0, x)", CAST, [0.0, 1.0, -3.0, 20.0]),
    case("exact.trilu", "y = Trilu <upper = 0> (x, k0)", "Where", 1),
    case(
        "conv-transpose-as-blocks",
        "y = ConvTranspose <strides = [2, 2]> (img, k0)",
        "Conv DepthToSpace",
        ramp(8, 3, 2, 2),
    ),
    case(
        "conv-transpose-bias",
        "y = ConvTranspose <strides = [3, 3]> (img, k0, k1)",
        "Conv Reshape Transpose Add",
        ramp(8, 2, 3, 3),
        ramp(2),
    ),
    case("exact.and", "y = And(p, q)", CAST),
    case("exact.and-as-or", "y = And(p, q)", "Or Not"),
    case("exact.or", "y = Or(p, q)", CAST),
    case("exact.or-as-and", "y = Or(p, q)", "And Not"),
    case("exact.xor", "y = Xor(p, q)", CAST),
    case("exact.xor-in-parts", "y = Xor(p, q)", "And Or Not"),
    case("exact.not", "y = Not(p)", CAST),
    case("where-finite", "y = Where(p, k0, k1)", CAST, ramp(4), -65504.0),
    case("where-finite", "y = Where(q, i, j)", CAST),
    case("where", "y = Where(q, x, w)", CAST + "Pow"),
    case("where", "y = Where(p, k0, k1)", CAST + "Pow", 0.0, -np.inf),
    case(
        "exact.fill",
        "f = ConstantOfShape <value = int64[1] {7}> (k0) y = Add(i, f)",
        "Add",
        [2000, 2, 3, 4],
    ),
    case("exact.count", "f = Cast <to = 1> (p) y = CumSum(f, k0)", "Cast MatMul", -1),
    case("exact.count-on-last-axis", "f = Cast <to = 1> (p) y = CumSum(f, k0)", "Cast MatMul Transpose", -3),
    case("exact.count-in-floats", "f = Cast <to = 6> (p) y = CumSum(f, k0)", "Cast MatMul Transpose", 1),
    case("exact.nonzero-truths", "y = NonZero(p)", "Cast", NonZero={"types": ["float32", "int64"]}),
    case("exact.where-truths", "y = Where(p, q, p)", "And Or Not"),
    case("widen", "y = ReduceL2(x, k0)", "Cast ReduceSum Mul Sqrt", [2]),
    case("widen", "y = Softmax(x)", "Cast Exp Sub Div ReduceMax ReduceSum"),
    case("widen-scaled", "y = LayerNormalization(x, k0)", NORM + "Cast", ramp(4)),
    case("widen-with-bias", "y = InstanceNormalization(x, k0, k0)", NORM + "Cast", ramp(3)),
    case("widen-batch-norm", "y = BatchNormalization(x, k0, k0, k0, k0)", CAST, ramp(3)),
    case("clip-by-attrs", "y = Clip <min = -1.0> (x)", "Min Max"),
]
