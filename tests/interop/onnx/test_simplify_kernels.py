"""Each kernel of `fold` against ONNX Runtime, on seeded inputs of every type that the runtime has it for."""

import itertools
import zlib

import numpy as np
import onnx
import oracle
import pytest
import simplified
from onnx import TensorProto, helper, numpy_helper

words = str.split
TYPES = words("float32 float64 float16 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool")
NARROW = [TensorProto.BFLOAT16, *range(TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E5M2FNUZ + 1)]
APPROXIMATE = words("Reciprocal Exp Log Sin Cos Erf Sigmoid Tanh")
UNARY = words("Abs Neg Sign Floor Ceil Round Relu Sqrt Not BitwiseNot IsNaN Shape Size NonZero")
BINARY = words("""Add Sub Mul Div Mod Pow Min Max Sum And Or Xor BitwiseAnd BitwiseOr BitwiseXor Equal
    Less LessOrEqual Greater GreaterOrEqual""")
SUMS = ("ReduceSum", "ReduceProd", "CumSum")
# Inference carries the elements of small tensors, and only `fold` works out large ones.
ROWS = (2, 70)


def draw(rng: np.random.Generator, dtype: str, shape: tuple, extreme: bool) -> np.ndarray:
    """With `extreme`, half of the numbers are from the edges of the type."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.startswith("float"):
        info = np.finfo(dtype)
        plain = rng.normal(0, 4, shape)
        edges = [0, -0.0, 0.5, 1.5, 2.5, -0.5, 1, np.inf, -np.inf, np.nan, info.max, info.min, info.tiny / 2]
    else:
        info = np.iinfo(dtype)
        plain = rng.integers(max(info.min, -9), 10, shape)
        edges = [0, 1, info.max, info.max - 1, info.min + 1, info.max // 2 + 1]
    chosen = rng.choice(np.array(edges, dtype), shape)
    return np.where(rng.random(shape) < extreme / 2, chosen, np.asarray(plain).astype(dtype))


def variants(op: str, x: np.ndarray, more) -> list[tuple[list, dict]]:
    """Inputs and attributes. `x` has the shape (rows, 3, 4), and `more(shape)` draws like it."""
    if op in BINARY:
        others = [more((3, 1)), more(()), more(x.shape)]
        if op in ("Div", "Mod") and x.dtype.kind != "f":
            others = [np.where(each == 0, 1, each).astype(x.dtype) for each in others]
        attrs = [{"fmod": 0}, {"fmod": 1}] if op == "Mod" else [{}]
        powers = [([x, 2], {}), ([x, np.array(3, x.dtype)], {})] if op == "Pow" else []
        return [([x, other], each) for other in others for each in attrs] + powers
    if op.startswith("Reduce"):
        return [([x, [-1]], {}), ([x, [0, 2]], {"keepdims": 0}), ([x[:1, :1]], {})]
    codes = [helper.np_dtype_to_tensor_dtype(np.dtype(each)) for each in TYPES]
    return {
        "Cast": [([x], {"to": code}) for code in codes + NARROW],
        "CastLike": [([x, np.zeros(1, each)], {}) for each in TYPES],
        "Clip": [([x, more(()), more(())], {}), ([x, None, more(())], {})],
        "Where": [([more((3, 4)) > 0, x, more((4,))], {})],
        "Reshape": [([x, [0, -1]], {})],
        "Flatten": [([x], {"axis": -1})],
        "Squeeze": [([x[:, :1], [1]], {})],
        "Unsqueeze": [([x, [-1, 0]], {})],
        "Transpose": [([x], {}), ([x], {"perm": [1, 2, 0]})],
        "Expand": [([x[:, :1], [2, 1, 2, 1]], {})],
        "Tile": [([x, [1, 2, 2]], {}), ([x, [1, 0, 2]], {})],
        "Slice": [([x, [-1, 1], [-9, 9], [2, 0], [-2, 3]], {}), ([x, [2], [1]], {})],
        "Split": [([x, [1, 3]], {"axis": -1}), ([x], {"axis": 1, "num_outputs": 2})],
        "Concat": [([x, more((len(x), 1, 4)), x[:, :0]], {"axis": 1})],
        "Pad": [([x, [0, 1, -1, 1, 0, 2]], {}), ([x, [1, 2], more(()), [-1]], {})],
        "Gather": [([x, [[2, -1], [0, 1]]], {"axis": 1}), ([x, np.int32(-1)], {})],
        "GatherElements": [([x, [[[3, -4], [1, 1]]]], {"axis": 2})],
        "GatherND": [
            ([x, [[1, -1], [0, 2]]], {}),
            ([x, [[i % 3] for i in range(len(x))]], {"batch_dims": 1}),
        ],
        "ScatterND": [([x, [[1, -1], [0, 2]], more((2, 4))], {})],
        "Trilu": [([x], {}), ([x, -1], {"upper": 0})],
        "CumSum": [([x, -1], {}), ([x, 0], {})],
        "ConstantOfShape": [([list(x.shape)], {"value": numpy_helper.from_array(more((1,)))})],
        "Range": [
            ([np.array(each).astype(x.dtype) for each in row], {}) for row in ((1, 9, 3), (9.5, -70, -1.1))
        ],
    }.get(op, [([x], {})])


OTHERS = words("""Cast CastLike Clip Where Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile
    Slice Split Concat Pad Gather GatherElements GatherND ScatterND Trilu CumSum
    ConstantOfShape Range ReduceSum ReduceProd ReduceMin ReduceMax""")


def model_of(graph: onnx.GraphProto) -> onnx.ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def graph_of(name: str, op: str, inputs: list, attrs: dict) -> onnx.GraphProto:
    names = ["" if value is None else f"{name}_{slot}" for slot, value in enumerate(inputs)]
    tensors = [
        numpy_helper.from_array(np.array(value), each)
        for value, each in zip(inputs, names, strict=True)
        if each
    ]
    outputs = [name, f"{name}_second"] if op == "Split" else [name]
    nodes = [helper.make_node(op, names, outputs, **attrs)]
    if attrs.get("to") in NARROW:  # NumPy lacks these types.
        outputs = [f"{name}_widened"]
        nodes.append(helper.make_node("Cast", [name], outputs, to=TensorProto.FLOAT))
    return helper.make_graph(nodes, "g", [], [onnx.ValueInfoProto(name=each) for each in outputs], tensors)


@pytest.mark.parametrize("op", [*UNARY, *APPROXIMATE, *BINARY, *OTHERS])
def test_a_kernel_agrees_with_the_runtime(graft, op):
    rng, whole, types = np.random.default_rng(zlib.crc32(op.encode())), onnx.GraphProto(), {}
    for dtype, rows, extreme in itertools.product(TYPES, ROWS, (False, True)):
        if extreme and op in SUMS and dtype.startswith("float"):
            continue  # The order decides what cancels.

        def more(shape: tuple, dtype=dtype, extreme=extreme) -> np.ndarray:
            return draw(rng, dtype, shape, extreme)

        with np.errstate(all="ignore"):
            cases = variants(op, more((rows, 3, 4)), more)
        for number, (inputs, attrs) in enumerate(cases):
            graph = graph_of(f"{dtype}_{rows}_{extreme}_{number}", op, inputs, attrs)
            if (dtype, number) not in types:
                types[dtype, number] = simplified.runs(model_of(graph), [{}], optimise=False)
            if types[dtype, number]:
                whole.MergeFrom(graph)
    model = model_of(whole)
    expected = oracle.run(model, {})
    for value, (_, array) in zip(model.graph.output, expected, strict=True):
        value.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    for options in (["--exact"], []):
        result = simplified.simplify(graft, model, *options)
        for (name, got), (_, wanted) in zip(oracle.run(result, {}), expected, strict=True):
            if op == "Where":  # The runtime loses the sign of a zero that it takes from the first choice.
                oracle.assert_same_value(got, wanted, name, tolerance=0)
            elif options or op not in [*APPROXIMATE, "Pow", *SUMS]:
                simplified.assert_same_bits(got, wanted, name)
            else:
                oracle.assert_same_value(
                    got, wanted, name, 2e-3 if "float16" in name else 1e-4 if op in SUMS else 1e-6
                )
    # A kernel may refuse what runtimes do not agree on, which is a whole type only for sums of float16.
    folded = {
        tensor.name.split("_")[0] for tensor in result.graph.initializer if tensor.name in dict(expected)
    }
    unfolded = {dtype for (dtype, _), runs in types.items() if runs} - folded
    assert folded
    assert unfolded <= ({"float16"} if op in SUMS else set())


@pytest.mark.parametrize(
    ("norm", "left"),
    [
        ("n = ReduceL2(w40x50x40, [0,1])", "Mul"),
        ("n = ReduceL2<keepdims = 0>(w40x50x40, [-1])", "Mul"),
        ("n = ReduceL2(w3x40)", "Mul"),
        ("n = ReduceL2([3e19,1.])", "ReduceL2 Mul"),
        ("n = ReduceL2([1e-25])", "ReduceL2 Mul"),
        ("n = ReduceL2<noop_with_empty_axes = 1>([-1.])", "ReduceL2 Mul"),
    ],
)
def test_the_norms_of_weights_fold(graft, norm, left):
    model = simplified.build("float[1] x", f"{norm} y = Mul(x, n)")
    assert simplified.ops(simplified.check(graft, model, simplified.feeds_that_run(model))) == left.split()
