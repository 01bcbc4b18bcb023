"""What `fold` computes and stores is what TensorFlow computes, for seeded random constants of every type."""

import numpy as np
import oracle
import pytest
import tensorflow as tf
from oracle import Step
from shape_cases import cases, op
from tensorflow.python.framework import kernels

FLOATS = ["float16", "bfloat16", "float32", "float64"]
TYPES = [*FLOATS, "bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]

# `x` has the type's extremes among its elements, and `s` only small numbers other than 0.
KERNELS = {
    """Neg Abs Sign Floor Ceil Round Rint Relu Square Sqrt Reciprocal Inv IsNan Invert LogicalNot ZerosLike
    OnesLike""": ["x(40)", "s(40)"],
    "Rsqrt Exp Log Sin Cos Erf Sigmoid Tanh": ["s(40)"],
    """Add AddV2 Sub Mul Minimum Maximum BitwiseAnd BitwiseOr BitwiseXor Less LessEqual Greater GreaterEqual
    Equal NotEqual SquaredDifference LogicalAnd LogicalOr""": ["x(20, 1), x(20)", "s(20, 1), s(20)"],
    "Div RealDiv FloorDiv FloorMod Mod TruncateMod TruncateDiv": ["s(20, 1), s(20)", "x(20, 1), 2 * s(20)"],
    "Ceil Sqrt Sign Relu Square": ["c([1e-40, -1e-40])", "c([1e-20, 1e-310])"],
    "Less Equal Add Mul Maximum": ["c([0, 1]), c(1e-40)"],
    "Pow": ["s(20, 1), c([0, 1, 2, 3])"],
    "Cast": [f"{values}, DstT='{to}'" for to in TYPES for values in ("x(40)", "s(40)", "c(1e-40)")],
    "AddN": ["[s(9), s(9)]", "[s(9), s(9), s(9)]"],
    "Sum Prod Min Max All Any": ["s(3, 4), [0]", "s(2, 3), [-1, 0], keep_dims=True", "s(0, 2), [0]"],
    "Cumsum": ["s(3, 4), 1"],
    "ClipByValue": ["x(20), c(1), c(5)"],
    "BiasAdd": ["s(2, 3), s(3)"],
    "Select SelectV2": ["[True, False, True], x(3), x(3)"],
    "Reshape": ["x(2, 6), [3, -1]"],
    "Transpose": ["x(2, 3, 4), [2, 0, 1]"],
    "ConcatV2": ["[x(2, 3), x(2, 0), x(2, 1)], -1"],
    "Pack": ["[x(2, 3), x(2, 3)], axis=1"],
    "Unpack": ["x(2, 3), num=3, axis=1"],
    "Split": ["1, x(2, 4), num_split=2"],
    "Slice": ["x(4, 5), [1, 2], [-1, 2]"],
    "StridedSlice": ["x(4, 5), [3, 1], [0, 9], [-2, 2]"],
    "GatherV2": ["x(4, 5), [[3, 0]], 1"],
    "BroadcastTo": ["x(1, 3), [2, 3]"],
    "Tile": ["tf.cast(s(1, 3), tf.float32), [2, 3]"],
    "ReverseV2": ["x(2, 3), [1]"],
    "Pad": ["x(2, 3), [[1, 0], [0, 2]]"],
    "Fill": ["[2, 3], s()"],
    "Range": ["c(1), c(20), c(3)", "c(0.1), c(9), c(1.3)"],
}


def random_constant(rng, dtype: tf.DType, shape, extremes: bool) -> tf.Tensor:
    count, kind = int(np.prod(shape)), dtype.as_numpy_dtype
    if dtype.is_bool:
        values = rng.random(count) < 0.5
    elif dtype.is_floating:
        values = rng.uniform(0.1, 9, count) * rng.choice([-1, 1], count)
        edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 2.5, -0.5, 3.0, 1e-7, 65519.0, 1 + 2**-11 + 2**-30]
        values = rng.permutation([*edges, *values][:count]) if extremes else values
    elif extremes:
        values = rng.integers(dtype.min, dtype.max, count, kind, endpoint=True)
        values[:4] = np.array([dtype.min, dtype.max, 0, 1], kind)[:count]
    else:
        values = rng.integers(1, 10, count) * rng.choice([1] if dtype.is_unsigned else [-1, 1], count)
    return tf.constant(np.asarray(values).astype(kind).reshape(shape))


def has_kernel(operation: tf.Operation) -> bool:
    def allows(constraint) -> bool:
        return operation.node_def.attr[constraint.name].type in constraint.allowed_values.list.type

    registered = kernels.get_registered_kernels_for_op(operation.type).kernel
    return any(each.device_type == "CPU" and all(map(allows, each.constraint)) for each in registered)


def all_cases(dtype: tf.DType):
    """The graph, and the text of each output's case."""
    rng, texts = np.random.default_rng(dtype.as_datatype_enum), {}
    scope = {
        "op": op,
        "tf": tf,
        "x": lambda *shape: random_constant(rng, dtype, shape, True),
        "s": lambda *shape: random_constant(rng, dtype, shape, False),
        "c": lambda value: tf.constant(np.asarray(value).astype(dtype.as_numpy_dtype)),
    }
    with tf.Graph().as_default() as graph:
        for name, text in cases(KERNELS):
            try:
                eval(f"op('{name}', {text})", scope)
            except (TypeError, ValueError):  # The op's definition or shape function does not allow the type.
                continue
            operation = graph.get_operations()[-1]
            needed = [operation, *(tensor.op for tensor in operation.inputs)]
            for output in operation.outputs if all(map(has_kernel, needed)) else ():
                texts[tf.identity(output, "out").op.name] = f"{name}({text})"
    return tf.compat.v1.graph_util.extract_sub_graph(graph.as_graph_def(), list(texts)), texts


def agree(expected: np.ndarray, actual: np.ndarray, exact: bool) -> bool:
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return False
    if not tf.as_dtype(expected.dtype).is_floating:
        return np.array_equal(expected, actual)
    left, right = expected.astype(np.float64), actual.astype(np.float64)
    if exact:
        return bool(
            np.all(
                (left == right) & (np.signbit(left) == np.signbit(right)) | np.isnan(left) & np.isnan(right)
            )
        )
    tolerance = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-6, "float64": 1e-14}[expected.dtype.name]
    return np.allclose(right, left, rtol=tolerance, atol=tolerance * 8, equal_nan=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_folded_values_are_tensorflows(graft, dtype):
    model, texts = all_cases(tf.as_dtype(dtype))
    expected = oracle.run(oracle.imported(model), [Step(list(texts))], optimise=False)
    faults = []
    for options in ([], ["--exact"]):
        result = oracle.as_graph(graft.rewrite("simplify", model, "--outputs", ",".join(texts), *options))
        ops = {node.name: node.op for node in result.node}
        folded = [
            name
            for name in texts
            if {ops[each] for each in oracle.needed(result, [name])} <= {"Const", "Identity"}
        ]
        assert len(folded) > len(texts) * (0.2 if options else 0.6)
        for label, actual in oracle.run(oracle.imported(result), [Step(folded)], optimise=False).items():
            if not agree(expected[label], actual, exact=bool(options)):
                pairs = {
                    (a, b)
                    for a, b in zip(expected[label].flat, actual.flat, strict=False)
                    if repr(a) != repr(b)
                }
                faults.append(f"{texts[label.split()[-1][:-2]]} {options}: {[*pairs][:3]}")
    assert not faults, "\n".join(faults)
