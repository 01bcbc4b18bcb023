"""Each identity of `lower` alone in TensorFlow: in several types, on ordinary and extreme values."""

import inspect
import json
import re
from pathlib import Path

import numpy as np
import oracle
import pytest
import tensorflow as tf
from identities import BATCHED, CASES, INDICES, SHAPES, TYPES, Case
from oracle import Step
from tensorflow.python.framework import meta_graph

RULES = Path(__file__).parents[3] / "src/formats/tensorflow/graphdef/lower.rules"
# These add many elements up, and in which order is the runtime's choice. That shows only near overflow.
SUMS = re.compile(r"Sum|Mean|AvgPool|.*Softmax|.*MatMul.*|FusedBatchNorm.*|L2Loss|AddN")
FRAME = {"Placeholder", "Const", "Roll", "Identity"}
TOLERANCES = {np.float16: 4e-3, np.float32: 4e-6, np.float64: 1e-12}
# These subtract 1 from a power of e, so near 0 their rounding error is absolute, in TensorFlow's kernels too.
CANCELS = {"Elu", "Selu"}
# No report names these rules, so the ops that remain show that they fired.
LEFT_BY_TIDYING = {
    "tidy.same-shape": "Slice",
    "tidy.reshapes": "Reshape",
    "tidy.negations": "Maximum Maximum Neg Neg Neg Neg",
}


def build(each: Case) -> tuple[oracle.GraphDef, list[tf.Tensor], list[str]]:
    """The case once for each type, in the scopes 0, 1 and so on, and once more with an open batch size."""
    names, inputs, outputs = inspect.signature(each.build).parameters, [], []
    with tf.Graph().as_default() as graph:
        for number, dtype in enumerate([*each.types, each.types[0]]):
            with tf.name_scope(str(number)):
                is_open = number == len(each.types)
                shapes = {
                    name: [None, *SHAPES[name][1:]] if is_open and name in BATCHED else SHAPES[name]
                    for name in names
                }
                given = [
                    tf.compat.v1.placeholder(TYPES.get(name, dtype), shapes[name], name) for name in names
                ]
                # These are a segment already, so lowering adds none.
                results = each.build(*(tf.roll(x, 0, 0) for x in given))
                outputs += [tf.identity(result).name for result in tf.nest.flatten(results)]
                inputs += given
    stripped = tf.compat.v1.MetaGraphDef(graph_def=graph.as_graph_def())
    meta_graph.strip_graph_default_valued_attrs(stripped)
    return stripped.graph_def, inputs, outputs


def draw(rng: np.random.Generator, tensor: tf.Tensor, kind: int, has_sums: bool) -> np.ndarray:
    """Kind 0 is ordinary."""
    name, dtype = tensor.op.name.partition("/")[2], tensor.dtype.as_numpy_dtype
    shape = SHAPES[name]
    if name in INDICES or tensor.dtype.is_bool:
        return rng.integers(2, size=shape).astype(dtype)
    if tensor.dtype.is_integer:
        return rng.choice(
            [-2, -1, 0, 1, 7, *([tensor.dtype.min, tensor.dtype.max] if kind else [])], shape
        ).astype(dtype)
    ordinary, info = (3 * rng.standard_normal(shape)).astype(dtype), np.finfo(dtype)
    if kind and not has_sums:
        sizes = [0, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, 1e-3, 1, 6, 20, 100, 1e4]
        return (rng.choice(sizes, shape) * rng.choice([-1, 1], shape)).astype(dtype)
    if kind == 1:
        return ordinary * dtype(10)
    if kind:
        ordinary.flat[rng.integers(ordinary.size)] = (np.inf, -np.inf, np.nan)[kind % 3]
    return ordinary


def assert_close(
    got: np.ndarray, expected: np.ndarray, is_exact: bool, is_absolute: bool, label: str
) -> None:
    if is_exact or expected.dtype.kind != "f":
        np.testing.assert_array_equal(got, expected, label, strict=True)
        np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[expected == 0]), label)
        return
    rtol, floor = TOLERANCES[expected.dtype.type], 2 * float(np.finfo(expected.dtype).tiny)
    atol = rtol * float(np.abs(expected[np.isfinite(expected)]).max(initial=1)) if is_absolute else floor
    np.testing.assert_allclose(got, expected, rtol, atol, err_msg=label, strict=True)


def spread_nan(rows: np.ndarray) -> np.ndarray:
    """Where a row holds inf, oneDNN's Softmax makes only that element NaN, and the other kernel all."""
    return np.where(np.isnan(rows).any(-1, keepdims=True), rows.dtype.type(np.nan), rows)


def gradients(graph: tf.Graph, step: Step) -> dict[str, np.ndarray]:
    """Of the case's first copy, where TensorFlow defines them."""
    with graph.as_default():
        ys, xs = (
            [graph.get_tensor_by_name(name) for name in names if name.startswith("0/")]
            for names in (step.fetches, step.feeds)
        )
        try:
            found = tf.gradients([tf.sin(y) for y in ys if y.dtype == tf.float32], xs)
        except LookupError:
            return {}
        names = [
            tf.identity(each, f"gradient_{at}").name for at, each in enumerate(found) if each is not None
        ]
    return oracle.run(graph, [Step(names, step.feeds)], optimise=False) if names else {}


@pytest.mark.parametrize("each", CASES, ids=lambda each: each.rule)
def test_identity(graft, each):
    graph, inputs, outputs = build(each)
    graft.write("in.pb", graph)
    graft.write("npu.json", json.dumps({"ops": [*each.ops, "Roll", "Identity"]}).encode())
    report = graft("run", "in.pb", "-o", "out.pb", "--verify", "--passes", "lower(backend=npu.json)").stdout
    fired = re.findall(r", ([\w.-]+): \d+", report)
    result = oracle.as_graph((graft.folder / "out.pb").read_bytes())
    first = [node.op for node in result.node if node.name.startswith("0/") and node.op not in FRAME]
    assert set(first) <= {op if isinstance(op, str) else op["op"] for op in each.ops}
    if each.rule in LEFT_BY_TIDYING:
        assert sorted(first) == LEFT_BY_TIDYING[each.rule].split()
    else:
        assert each.rule in fired, report

    ops, rng = {node.op for node in graph.node}, np.random.default_rng(0)
    has_sums = any(map(SUMS.fullmatch, ops))
    steps = [Step(outputs, {x.name: draw(rng, x, kind, has_sums) for x in inputs}) for kind in range(8)]
    before, after = oracle.imported(graph), oracle.imported(result)
    expected, got = oracle.run(before, steps, optimise=False), oracle.run(after, steps, optimise=False)
    is_exact = all(name.startswith("exact.") for name in fired)
    for label, value in expected.items():
        if each.rule.startswith("softmax"):
            got[label], expected[label] = spread_nan(got[label]), spread_nan(value)
        assert_close(got[label], expected[label], is_exact, has_sums or bool(ops & CANCELS), label)
    assert not oracle.differences(gradients(before, steps[0]), gradients(after, steps[0]))


def test_every_identity_has_a_case():
    names = re.findall(r"^rule (\S+)", RULES.read_text(encoding="utf-8"), re.MULTILINE)
    assert set(names) == {each.rule for each in CASES}
