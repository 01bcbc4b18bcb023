"""A small graph for each rule of lower.rules, and a back end for which that rule is the first to fire."""

import itertools
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as op

REALS = (tf.float32, tf.float16, tf.float64)
NUMBERS = (*REALS, tf.int32, tf.int64)
PLAIN = (*NUMBERS, tf.bool)
ONCE = (tf.float32,)
# A case's parameters name its inputs. Those that have no type here take each of the case's types in turn.
SHAPES = {
    "x": [2, 3, 4], "w": [2, 3, 4], "v": [4], "row": [2, 1, 4], "img": [2, 4, 6, 8], "m": [3, 4], "n": [4, 4],
    "mats": [2, 4, 4], "p": [2, 3, 4], "q": [3, 1], "flags": [2], "at": [2, 2], "rows": [3, 1],
}  # fmt: skip
TYPES = {"p": tf.bool, "q": tf.bool, "flags": tf.bool, "at": tf.int32, "rows": tf.int64}
INDICES = ("at", "rows")
BATCHED = ("x", "w", "row", "img", "mats", "p", "flags")  # Their first size may be left open.


@dataclass(frozen=True)
class Case:
    rule: str
    build: Callable
    ops: list
    types: tuple


def case(rule: str, build: Callable, ops: str, types: tuple = REALS, **attrs: dict) -> Case:
    """A keyword gives one more op, and the attributes with which the back end takes it."""
    return Case(
        rule, build, ops.split() + [{"op": name, "attrs": each} for name, each in attrs.items()], types
    )


def like(x, value):
    return tf.constant(value, x.dtype)


def softmax_in_parts(x):
    e = tf.exp(x - tf.reduce_max(x, -1, keepdims=True))
    return e / tf.reduce_sum(e, 2, keepdims=True)


def norm(kind: Callable, data_format: str = "NHWC") -> Callable:
    def build(img):
        scale, offset, mean, variance = np.random.default_rng(0).uniform(
            0.1, 2, (4, img.shape[data_format.index("C")])
        )
        return kind(
            x=img, scale=np.float32(-scale), offset=np.float32(offset), mean=np.float32(mean),
            variance=np.float32(variance), epsilon=0.01, is_training=False, data_format=data_format,
        )[0]  # fmt: skip

    return build


def strided_slices(x):
    rng, bounds = random.Random(0), [None, None, -9, -3, -1, 0, 1, 2, 3, 9]
    spans = [slice(rng.choice(bounds), rng.choice(bounds)) for _ in range(8)]
    return [x[:, 1:], x[..., -3:-1], *(x[:, first, second] for first, second in itertools.pairwise(spans))]


def pads(x):
    return tf.pad(x, [[0, 0], [2, 0], [1, 3]]), op.PadV2(
        input=x, paddings=[[0, 0], [0, 1], [2, 0]], constant_values=like(x, 1)
    )


def mirrors(x):
    return [tf.pad(x, [[0, 0], [2, 1], [0, 3]], mode) for mode in ("REFLECT", "SYMMETRIC")]


NORMS = (tf.float32, tf.float16)
CASES = [
    # Fusions
    case("relu6-capped-last", lambda x: tf.minimum(tf.nn.relu(x), 6), "Relu6"),
    case("relu6-capped-first", lambda x: tf.clip_by_value(x, 0, 6), "Relu6"),
    case("leaky-relu-from-parts", lambda x: tf.maximum(x, x * 0.125), "LeakyRelu"),
    case("softsign-from-parts", lambda x: x / (1 + abs(x)), "Softsign"),
    case("softmax-from-parts", softmax_in_parts, "Softmax"),
    case("rsqrt-from-parts", lambda x: op.Reciprocal(x=tf.sqrt(x)), "Rsqrt"),
    case("divide-by-root", lambda x, v: x / tf.sqrt(v), "Rsqrt Mul"),
    case("squared-difference-from-parts", lambda x, v: tf.square(x - v), "SquaredDifference", NUMBERS),
    case("exact.at-least-from-parts", lambda x, v: (x > v) | tf.equal(v, x), "GreaterEqual", NUMBERS),
    # Ops that only move data
    case("exact.unchanged", lambda x: tf.exp(tf.tile(x, [1, 1, 1])), "Exp"),
    case("exact.reshape", lambda row: (tf.squeeze(row, 1), tf.expand_dims(row, -1)), "Reshape", PLAIN),
    case("exact.reshape-as-squeeze", lambda row: tf.reshape(row, [-1, 4]), "Squeeze", PLAIN),
    case("exact.reshape-as-new-first-axis", lambda x: tf.reshape(x, [1, -1, 3, 4]), "ExpandDims", PLAIN),
    case("exact.reshape-as-new-last-axis", lambda x: tf.reshape(x, [-1, 3, 4, 1]), "ExpandDims", PLAIN),
    case("exact.transpose-as-reshape", lambda row: tf.transpose(row, [1, 0, 2]), "Reshape", PLAIN),
    case("exact.concat", lambda x, row: op.Concat(concat_dim=1, values=[x, row, x]), "ConcatV2", PLAIN),
    case("exact.concat-v2", lambda x, row: tf.concat([x, row, x], 1), "Concat", PLAIN),
    case("exact.pack-one", lambda x: tf.stack([x], -2), "ExpandDims", PLAIN),
    case("exact.pack", lambda x, w: (tf.stack([x, w, x], -2), tf.stack([x, w])), "ConcatV2 Reshape", PLAIN),
    case("exact.pack-one-by-one", lambda x, w: tf.stack([x, w, w], -1), "ConcatV2 Reshape", PLAIN),
    case("exact.split", lambda x: tf.split(x, 2, -1), "Slice", PLAIN),
    case(
        "exact.split-v", lambda x: [*tf.split(x, [1, -1, 1], 2), *tf.split(x, [2, 0, 1], -2)], "Slice", PLAIN
    ),
    case("exact.unpack", lambda x: tf.unstack(x, axis=-2), "Slice Squeeze", PLAIN),
    case("exact.slice", lambda x: tf.slice(x, [0, 1, 1], [-1, -1, 2]), "StridedSlice", PLAIN),
    case("exact.strided-slice-of-all", lambda row: (row[:, None], row[:, 0]), "Reshape", PLAIN),
    case("exact.strided-slice", strided_slices, "Slice", PLAIN),
    case(
        "exact.strided-slice-shrunk",
        lambda x: (x[:, -1], x[..., 1], x[1, 1:, -2], x[0, 0, 0]),
        "Slice Squeeze",
        PLAIN,
    ),
    case("exact.gather", lambda x, at: op.Gather(params=x, indices=at), "GatherV2", PLAIN),
    case("exact.gather-v2", lambda x, at: tf.gather(x, at), "Gather", PLAIN),
    case(
        "exact.gather-run",
        lambda x: (tf.gather(x, [1, 2], axis=-1), tf.gather(x, 2, axis=1)),
        "Slice Reshape",
        PLAIN,
    ),
    case("exact.gather-in-front", lambda x, at: tf.gather(x, at, axis=1), "Gather Transpose", PLAIN),
    case("exact.gather-nd-of-rows", lambda x, rows: tf.gather_nd(x, rows), "GatherV2 Reshape", PLAIN),
    case("exact.reverse", lambda x: tf.reverse(x, [-2]), "GatherV2", PLAIN),
    case("exact.broadcast-as-tile", lambda row: tf.broadcast_to(row, [3, 2, 5, 4]), "Tile Reshape", PLAIN),
    case("broadcast-as-mul", lambda row: tf.broadcast_to(row, [3, 2, 5, 4]), "Mul", NUMBERS),
    case("exact.fill", lambda v: tf.fill([2, 3], v[0]), "BroadcastTo StridedSlice", PLAIN),
    case("exact.tile-as-concat", lambda x: tf.tile(x, [2, 1, 2]), "ConcatV2", PLAIN),
    case("exact.tile-as-broadcast", lambda row: tf.tile(row, [1, 5, 1]), "BroadcastTo", PLAIN),
    case("exact.pad", lambda x: tf.pad(x, [[1, 0], [0, 2], [1, 1]]), "PadV2", PLAIN),
    case(
        "pad-v2",
        lambda m: op.PadV2(input=m, paddings=[[1, 0], [0, 2]], constant_values=like(m, 0)),
        "Pad",
        NUMBERS,
    ),
    case("exact.pad-before", pads, "ConcatV2", NUMBERS),
    case(
        "exact.pad-after",
        lambda x: op.PadV2(input=x, paddings=[[0, 0], [1, 0], [0, 2]], constant_values=like(x, 1)),
        "ConcatV2",
        NUMBERS,
    ),
    case("exact.mirror-nothing", lambda m: tf.exp(tf.pad(m, [[0, 0], [0, 0]], "REFLECT")), "Exp"),
    case("exact.mirror", mirrors, "GatherV2", NUMBERS),
    case("exact.depth-to-space", lambda img: tf.nn.depth_to_space(img, 2), "Reshape Transpose", PLAIN),
    case("exact.space-to-depth", lambda img: tf.nn.space_to_depth(img, 2), "Reshape Transpose", PLAIN),
    # Arithmetic
    case("exact.add", lambda x, v: op.Add(x=x, y=v), "AddV2", NUMBERS),
    case("exact.add-v2", lambda x, v: x + v, "Add", NUMBERS),
    case("exact.add-as-bias", lambda x, v: v + x, "BiasAdd", NUMBERS),
    case("exact.add-as-add-n", lambda x, w: x + w, "AddN", NUMBERS),
    case("exact.add-as-sub", lambda x, v: x + v, "Sub Neg", NUMBERS),
    case("exact.sub", lambda x, v: x - v, "AddV2 Neg", NUMBERS),
    case("exact.bias", lambda x, v: (tf.nn.bias_add(x, v), op.BiasAddV1(value=x, bias=v)), "AddV2", NUMBERS),
    case(
        "exact.bias-channels-first", lambda img, v: tf.nn.bias_add(img, v, "NCHW"), "AddV2 Reshape", NUMBERS
    ),
    case("exact.sum-of-two", lambda x, w: tf.add_n([x, w]), "AddV2", NUMBERS),
    case("sum-of-many", lambda x, w: tf.add_n([x, w, w, x]), "AddV2", NUMBERS),
    case("neg-as-mul", lambda x: -x, "Mul", NUMBERS),
    case("neg-as-sub", lambda x: -x, "Sub", NUMBERS),
    case("mul-as-neg", lambda x: -1 * x, "Neg", NUMBERS),
    case("exact.div", lambda x, v: op.Div(x=x, y=v), "RealDiv"),
    case("exact.real-div", lambda x, v: x / v, "Div"),
    case("exact.inv", lambda x: op.Inv(x=x), "Reciprocal"),
    case("reciprocal", lambda x: op.Reciprocal(x=x), "RealDiv"),
    case("div-as-reciprocal", lambda x: 1 / x, "Reciprocal"),
    case("div-by-constant", lambda x: x / [3, 0.01, 7, 255], "Mul"),
    case("exact.square", lambda x: tf.square(x), "Mul", NUMBERS),
    case("exact.mul-as-square", lambda x: x * x, "Square", NUMBERS),
    case("square-as-pow", lambda x: tf.square(x), "Pow"),
    case("pow-as-square", lambda x: x**2, "Square", NUMBERS),
    case("cube", lambda x: x**3, "Mul"),
    case("squared-difference", lambda x, v: op.SquaredDifference(x=x, y=v), "Sub Mul", NUMBERS),
    case("rsqrt", lambda x: op.Rsqrt(x=x), "Sqrt RealDiv"),
    case("sqrt", lambda x: tf.sqrt(x), "Rsqrt Reciprocal"),
    case("abs", lambda x: abs(x), "Relu Neg AddV2"),
    case("floor", lambda x: tf.floor(x), "Ceil Neg"),
    case("ceil", lambda x: op.Ceil(x=x), "Floor Neg"),
    case("maximum-as-relu", lambda x: tf.maximum(x, 0), "Relu"),
    case("minimum", lambda x, v: tf.minimum(x, v), "Maximum Neg"),
    case("maximum", lambda x, v: tf.maximum(x, v), "Minimum Neg"),
    case(
        "clip", lambda x: op.ClipByValue(t=x, clip_value_min=-1, clip_value_max=2), "Maximum Minimum", NUMBERS
    ),
    # Activations
    case("relu", lambda x: tf.nn.relu(x), "Maximum", NUMBERS),
    case("relu6", lambda x: tf.nn.relu6(x), "Maximum Minimum"),
    case("leaky-relu-as-maximum", lambda x: tf.nn.leaky_relu(x), "Maximum Mul"),
    case(
        "leaky-relu", lambda x: [tf.nn.leaky_relu(x, k) for k in (0.0, -0.5, 3.0)], "Relu Minimum Mul AddV2"
    ),
    case("elu", lambda x: tf.nn.elu(x), "Relu Minimum Exp Sub AddV2 Cast"),
    case("selu", lambda x: tf.nn.selu(x), "Relu Minimum Elu Mul AddV2 Cast"),
    case("sigmoid", lambda x: tf.sigmoid(x), "Neg Exp AddV2 RealDiv Cast"),
    case("softplus", lambda x: tf.nn.softplus(x), "Relu Minimum Sub Exp Log1p AddV2 Cast"),
    case("softsign", lambda x: tf.nn.softsign(x), "Abs AddV2 RealDiv"),
    case("softmax", lambda x: tf.nn.softmax(x), "Max Sub Exp Sum RealDiv Cast"),
    case("log-softmax", lambda x: tf.nn.log_softmax(x), "Max Sub Exp Sum Log Cast"),
    case("widen", lambda x: tf.sigmoid(x), "Cast", (tf.float16,), Sigmoid={"T": "float32"}),
    # Normalizations
    case("batch-norm", norm(op.FusedBatchNormV3), "Sub Mul AddV2 Cast", NORMS),
    case("batch-norm-channels-first", norm(op.FusedBatchNormV2, "NCHW"), "Sub Mul AddV2 Cast", NORMS),
    case("exact.batch-norm-v3", norm(op.FusedBatchNormV2), "FusedBatchNormV3", NORMS),
    case("exact.batch-norm-v1", norm(op.FusedBatchNormV3), "FusedBatchNorm", ONCE),
    case("widen-batch-norm", norm(op.FusedBatchNormV3), "FusedBatchNorm Cast", (tf.float16,)),
    # Reductions
    case("pool-as-mean", lambda img: tf.nn.avg_pool2d(img, [4, 6], 2, "VALID"), "Mean"),
    case("mean-of-image", lambda img: tf.reduce_mean(img, [2, -3]), "AvgPool Reshape"),
    case("mean-as-sum", lambda x: tf.reduce_mean(x, [-1, 1]), "Sum Mul", NUMBERS),
    case("sum-as-mean", lambda x: tf.reduce_sum(x, 1, keepdims=True), "Mean Mul", NUMBERS),
    case("sum-as-matmul", lambda x: tf.reduce_sum(x, [1, 2]), "MatMul Reshape"),
    case("reduce-min", lambda x: tf.reduce_min(x, 1), "Max Neg", NUMBERS),
    case("reduce-max", lambda x: tf.reduce_max(x, -1, keepdims=True), "Min Neg", NUMBERS),
    case("exact.all", lambda p: tf.reduce_all(p, 1), "Any LogicalNot", ONCE),
    case("exact.any", lambda p: tf.reduce_any(p, 1), "All LogicalNot", ONCE),
    case("l2-loss", lambda x: tf.nn.l2_loss(x), "Sum Mul"),
    # Matrices
    case(
        "matmul-turn-a", lambda n, m: tf.matmul(n, m, True, True), "Transpose", MatMul={"transpose_a": False}
    ),
    case(
        "matmul-turn-b", lambda n, m: tf.matmul(n, m, False, True), "Transpose", MatMul={"transpose_b": False}
    ),
    case("matmul", lambda n, m: tf.matmul(n, m, transpose_b=True), "BatchMatMulV2"),
    case("batch-matmul", lambda x, w: op.BatchMatMul(x=x, y=w, adj_x=True), "BatchMatMulV2"),
    case(
        "batch-matmul-v3",
        lambda x, w: op.BatchMatMulV3(x=x, y=w, Tout=x.dtype, adj_y=True),
        "BatchMatMulV2",
        (tf.float32, tf.float64),
    ),
    case("batch-matmul-of-matrices", lambda n, m: op.BatchMatMulV2(x=n, y=m, adj_y=True), "MatMul"),
    case("batch-matmul-of-equal-batches", lambda x, mats: x @ mats, "BatchMatMul"),
    case("batch-matmul-of-rows", lambda x, m: op.BatchMatMulV2(x=x, y=m, adj_y=True), "MatMul Reshape"),
    case(
        "batch-matmul-turn-a", lambda x, w: tf.matmul(x, w, True), "Transpose", BatchMatMulV2={"adj_x": False}
    ),
    case(
        "batch-matmul-turn-b",
        lambda x, w: tf.matmul(x, w, False, True),
        "Transpose",
        BatchMatMulV2={"adj_y": False},
    ),
    # Comparisons and logic
    case("exact.greater", lambda x, v: x > v, "Less", NUMBERS),
    case("exact.less", lambda x, v: x < v, "Greater", NUMBERS),
    case("exact.at-most", lambda x, v: x <= v, "GreaterEqual", NUMBERS),
    case("exact.at-least", lambda x, v: x >= v, "LessEqual", NUMBERS),
    case("exact.at-least-for-integers", lambda x, v: x >= v, "Less LogicalNot", NUMBERS[::-1]),
    case("exact.at-least-in-parts", lambda x, v: x >= v, "Greater Equal LogicalOr", NUMBERS),
    case("exact.greater-in-parts", lambda x, v: x > v, "GreaterEqual NotEqual LogicalAnd", NUMBERS),
    case("exact.not-equal", lambda x, v: tf.not_equal(x, v), "Equal LogicalNot", NUMBERS),
    case("exact.equal", lambda x, v: tf.equal(x, v), "NotEqual LogicalNot", NUMBERS),
    case("exact.equal-in-parts", lambda x, v: tf.equal(x, v), "LessEqual LogicalAnd", NUMBERS),
    case("exact.is-nan", lambda x: op.IsNan(x=x), "NotEqual"),
    case("exact.is-inf", lambda x: op.IsInf(x=x), "Abs Equal"),
    case("exact.is-finite", lambda x: op.IsFinite(x=x), "Abs Less"),
    case("exact.and-as-or", lambda p, q: p & q, "LogicalOr LogicalNot", ONCE),
    case("exact.or-as-and", lambda p, q: p | q, "LogicalAnd LogicalNot", ONCE),
    case("exact.and", lambda p, q: p & q, "Cast Mul", ONCE),
    case("exact.or", lambda p, q: p | q, "Cast AddV2", ONCE),
    case("exact.not", lambda p: ~p, "Cast Sub", ONCE),
    case("exact.select", lambda p, x, w: op.Select(condition=p, x=x, y=w), "SelectV2", PLAIN),
    case(
        "exact.select-rows",
        lambda flags, x, w: op.Select(condition=flags, x=x, y=w),
        "SelectV2 Reshape",
        PLAIN,
    ),
    case("exact.select-v2", lambda p, x, w: tf.where(p, x, w), "Select", PLAIN),
    case("exact.select-v2-broadcast", lambda q, x, v: tf.where(q, x, v), "Select BroadcastTo", PLAIN),
    case(
        "exact.select-truths",
        lambda q, x, v: tf.where(q, x, v),
        "LogicalOr LogicalAnd LogicalNot",
        (tf.bool,),
    ),
    case(
        "select-finite", lambda p, v: tf.where(p, like(v, 2), like(v, -10000)), "Cast Mul Sub AddV2", NUMBERS
    ),
    # What lowering leaves behind
    case("tidy.same-shape", lambda x: tf.gather(x, [1, 2], axis=2), "Slice Reshape"),
    case("tidy.reshapes", lambda row: tf.expand_dims(tf.squeeze(row, 1), 2), "Reshape"),
    case("tidy.negations", lambda x, v, w: tf.minimum(tf.minimum(x, v), w), "Maximum Neg"),
]


def random_ops(rng: random.Random, own: Iterable[str]) -> str:
    """An op list with some of a model's own ops, and some of those that rules make."""
    share, made = (
        rng.uniform(0.5, 0.9),
        {name for each in CASES for name in each.ops if isinstance(name, str)},
    )
    return ",".join(name for name in sorted(made.union(own)) if rng.random() < share)
