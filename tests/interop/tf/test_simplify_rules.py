"""Each of `simplify`'s rules keeps TensorFlow's results: alone, in a branch, in a loop and in a function."""

import re
from pathlib import Path

import numpy as np
import oracle
import pytest
import tensorflow as tf
from oracle import Baseline, Step
from shape_cases import op
from tensorflow.python.ops import control_flow_util

v1 = tf.compat.v1
RULES = Path(__file__).parents[3] / "src/formats/tensorflow/graphdef/simplify.rules"
CONV = "conv(f(-2, 5, 5, 3), k(3, 3, 3, 4))"
DEPTHWISE = "depthwise(f(-2, 5, 5, 3), k(3, 3, 3, 2))"
TRANSPOSED = "op('Conv2DBackpropInput', [2, 5, 5, 4], k(3, 3, 4, 4), f(2, 5, 5, 4), **WINDOW)"
VOLUME = "op('Conv3D', f(1, 3, 3, 3, 2), k(2, 2, 2, 2, 4), strides=[1] * 5, padding='SAME')"
DENSE = "tf.matmul(f(-2, 4), k(4, 4))"
PADDED = "tf.pad(f(-2, {0}, {0}, 3), [[0, 0], {1}, {1}, [0, 0]]), k(3, 3, 3, 2), {2}, 'VALID'"

# A case gives the ops that remain. A negative size is dynamic, and is fed with its absolute value.
EXACT = {
    "op('Reshape', f(-2, 3), [-1, 3])": "",
    "op('Squeeze', f(2, 3))": "",
    "op('Squeeze', f(-1, 3))": "Squeeze",
    "op('Slice', f(-2, 3), [0, 0], [-1, 3])": "",
    "op('Tile', f(-2, 3), [1, 1])": "",
    "op('BroadcastTo', f(2, 3), [2, 3])": "",
    "op('BroadcastTo', f(-1, 3), [2, 3])": "BroadcastTo",
    "op('Pad', f(-2, 3), [[0, 0], [0, 0]])": "",
    "op('Mean', f(-2, 1), [1], keep_dims=True)": "",
    "op('Sum', f(-1, 3), [0], keep_dims=True)": "Sum",
    "op('Sum', unranked(2, 3), tf.zeros([0], 'int32'))": "",
    "f(-2, 3)[:, 0:9]": "",
    "f(-2, 3)[:, ::-1]": "StridedSlice",
    "f(-5, 3)[:4]": "StridedSlice",
    "op('Transpose', f(3, 3), [0, 1])": "",
    "op('Cast', f(3), DstT='float32')": "",
    "op('AddN', [f(3)])": "",
    "op('Split', 0, f(3), num_split=1)[0]": "",
    "op('SplitV', f(3), [3], 0, num_split=1)[0]": "",
    "op('Snapshot', f(3))": "",
    "tf.stop_gradient(f(3))": "StopGradient",
    "tf.concat([f(-2, 3), tf.zeros([0, 3]), f(1, 3)], -2)": "ConcatV2",
    "tf.concat([tf.zeros([0, 3]), f(2, 3)], 0)": "",
    "tf.concat([f(-1, 3), f(2, 3)], 0)": "ConcatV2",
    "(1 * i(-2, 3) + [0, 0, 0] - 0) // 1": "",
    "i(-1) * [1, 1]": "Mul",
    "0 - i(3)": "Sub",
    "tf.negative(-f(3))": "",
    "tf.reshape(tf.expand_dims(unranked(2, 3), 1), [-1, 2])": "Reshape",
    "tf.squeeze(tf.expand_dims(f(-2, -3), 1), 1)": "",
    "tf.squeeze(tf.squeeze(f(1, -2, 1, -1), 0), -2)": "Squeeze",
    "tf.expand_dims(tf.expand_dims(f(-0.0, 3), 0), -1)": "Reshape",
    "tf.expand_dims(tf.expand_dims(f(-0.0, -3), 0), -1)": "ExpandDims ExpandDims",
    "tf.reshape(tf.transpose(f(-2, 1, 3), [1, 0, 2]), [-1])": "Reshape",
    "tf.reshape(tf.transpose(f(-2, 1, 3), [2, 1, 0]), [-1])": "Reshape Transpose",
    "tf.transpose(tf.transpose(f(2, 3, 4), [1, 2, 0]), [0, 2, 1])": "Transpose",
    "tf.transpose(tf.transpose(f(2, 3, 4), [1, 2, 0]), [2, 0, 1])": "",
    "tf.cast(tf.cast(i(9), 'int64'), 'int32')": "",
    "tf.cast(tf.cast(i(9), 'int64'), 'int8')": "Cast",
    "tf.cast(tf.cast(i(9), 'int8'), 'int32')": "Cast Cast",
    "tf.cast(tf.cast(f(9), 'float16'), 'float32')": "Cast Cast",
    "tf.slice(tf.slice(f(-7, 7, 7), [1, 2, 1], [-1, 4, 5]), [2, 1, 1], [-1, -1, 2])": "Slice",
    "tf.concat([f(1, 2), tf.concat([f(1, 3), f(1, 1)], -1), f(1, 2)], 1)": "ConcatV2",
    "tf.concat([f(1, 2), tf.concat([f(1, 1), f(1, 1)], 1)], 0)": "ConcatV2 ConcatV2",
    "tf.reshape(x := f(-0.0, 2, 3), [tf.shape(x)[0], 6])": "Reshape",
    "tf.reshape(x := f(-0.0, -2, 3), tf.reverse(tf.shape(x), [0]))": "Reshape ReverseV2 Shape",
    "v1.placeholder_with_default(1, []) * i(3)": "Mul",
}

ROUNDED = {
    f"conv({PADDED.format(-5, [1, 1], 1)})": "Conv2D",
    f"depthwise({PADDED.format(6, [0, 1], 2)})": "DepthwiseConv2dNative",
    f"conv({PADDED.format(5, [1, 1], 2)})": "Conv2D",
    f"conv({PADDED.format(6, [1, 1], 2)})": "Conv2D Pad",
    f"conv({PADDED.format(-5, [1, 1], 2)})": "Conv2D Pad",
    f"conv({PADDED.format(5, [1, 2], 1)})": "Conv2D Pad",
    f"norm({CONV})": "BiasAdd Conv2D",
    f"norm({DEPTHWISE}, 'FusedBatchNorm')": "BiasAdd DepthwiseConv2dNative",
    f"norm({TRANSPOSED}, 'FusedBatchNormV2')": "BiasAdd Conv2DBackpropInput",
    f"norm({VOLUME}, data_format='NDHWC')": "BiasAdd Conv3D",
    f"norm({CONV}, is_training=True)": "Conv2D FusedBatchNormV3",
    f"norm(tf.nn.bias_add({CONV}, k(4)))": "BiasAdd Conv2D",
    f"norm(k() + {DEPTHWISE})": "BiasAdd DepthwiseConv2dNative",
    f"norm({CONV} + k(5, 1, 4))": "AddV2 Conv2D FusedBatchNormV3",
    f"norm(tf.nn.bias_add({TRANSPOSED}, k(4)))": "BiasAdd Conv2DBackpropInput",
    "norm(conv(f(1, 4, 4, 4), k(1, 1, 4, 4)), data_format='NCHW')": "Conv2D FusedBatchNormV3",
    "norm(conv(f(1, 4, 4, 4), tf.quantization.fake_quant_with_min_max_args(k(1, 1, 4, 4))))": (
        "Conv2D FakeQuantWithMinMaxArgs FusedBatchNormV3"
    ),
    f"tf.nn.batch_normalization({CONV}, k(4), k(4), k(4), k(4), 1e-3)": "AddV2 Conv2D",
    f"({CONV} - k(4)) / k(4) * k(1, 1, 4) + k(4)": "BiasAdd Conv2D",
    f"k(6) * {DEPTHWISE} * k()": "DepthwiseConv2dNative",
    f"{TRANSPOSED} / k(4)": "Conv2DBackpropInput",
    f"{CONV} * k(5, 1)": "Conv2D Mul",
    f"{CONV} * 1e-30": "Conv2D Mul",
    f"{DENSE} + [12582912.0] * 4 - 12582912.0": "AddV2 MatMul Sub",
    f"{CONV} * np.inf": "Conv2D Mul",
    f"k() / {CONV}": "Conv2D RealDiv",
    f"{DENSE} * k(4)": "MatMul",
    f"{DENSE} * k(1, 1, 4)": "MatMul Mul",
    "tf.matmul(f(4, 4), k(4, 4)) * k(4, 1)": "MatMul Mul",
    "tf.matmul(f(4, 4), k(4, 4), transpose_b=True) * k(4)": "MatMul",
    f"tf.nn.bias_add({DENSE}, k(4)) - k()": "BiasAdd MatMul",
    f"tf.nn.bias_add({DENSE}, k(4)) + 1e-9": "AddV2 BiasAdd MatMul",
    "tf.matmul(f(-2, 4) / k(), k(4, 3))": "MatMul",
    "conv(f(-2, 5, 5, 3) * k(3), k(3, 3, 3, 3))": "Conv2D",
    "depthwise(f(-2, 5, 5, 3) / k(1, 3), k(3, 3, 3, 3))": "DepthwiseConv2dNative",
    "conv(f(-2, 3, 3, 3) * k(3, 1), k(3, 3, 3, 3))": "Conv2D Mul",
    "(1 * unranked(2, 3) + 0 - 0) / 1": "",
    "unranked() * [1.0]": "Mul",
    "f(3) * 1.000005": "Mul",
    "tf.nn.bias_add(f(2, 3), tf.zeros(3))": "",
    "tf.cast(tf.cast(f(9), 'float64'), 'float32')": "",
    "tf.math.reciprocal(f(3)) * f(2, 1)": "RealDiv",
    "-f(3) + f(2, 1)": "Sub",
    "tf.matmul(tf.transpose(f(3, 2)), tf.transpose(f(4, 3)))": "MatMul",
    "tf.matmul(tf.transpose(f(2, 3)), tf.transpose(f(3, 4)), True, True)": "MatMul",
}
WINDOW = {"strides": [1, 1, 1, 1], "padding": "SAME"}


class Cases:
    """All cases in one graph, as the outputs `case0`, `case1` and so on."""

    def __init__(self, texts, around=lambda build, _: build()) -> None:
        self.rng, self.feeds = np.random.default_rng(0), {}
        names = ("f", "i", "k", "unranked", "conv", "depthwise", "norm")
        scope = {name: getattr(self, name) for name in names} | globals()
        with tf.Graph().as_default() as self.graph:
            for number, value in enumerate(around(lambda: [eval(text, scope) for text in texts], len(texts))):
                tf.identity(value, f"case{number}")
        self.outputs = [f"case{number}" for number in range(len(texts))]
        self.model = self.graph.as_graph_def(add_shapes=True)
        self.steps = [Step(self.outputs, self.feeds)]

    def fed(self, value, shape):
        with self.graph.as_default(), tf.control_dependencies(None):
            placeholder = v1.placeholder(value.dtype, shape)
        self.feeds[placeholder.name] = value
        return placeholder

    def k(self, *shape):
        return tf.constant(self.rng.uniform(0.5, 1.5, shape), "float32")

    def f(self, *shape, dtype=np.float32, largest=1):
        value = self.rng.uniform(-largest, largest, [int(abs(size)) for size in shape])
        return self.fed(np.asarray(value, dtype), [None if np.signbit(size) else size for size in shape])

    def i(self, *shape):
        return self.f(*shape, dtype=np.int32, largest=999)

    def unranked(self, *shape):
        return self.fed(np.asarray(self.rng.random(shape), np.float32), None)

    def conv(self, x, w, stride=1, padding="SAME", name="Conv2D"):
        return op(name, x, w, strides=[1, stride, stride, 1], padding=padding)

    def depthwise(self, *arguments):
        return self.conv(*arguments, name="DepthwiseConv2dNative")

    def norm(self, x, name="FusedBatchNormV3", is_training=False, **attrs):
        return op(name, x, *(self.k(x.shape[-1]) for _ in range(4)), is_training=is_training, **attrs)[0]

    def simplified(self, graft, *options):
        outputs = ",".join(self.outputs)
        return oracle.as_graph(graft.rewrite("simplify", self.model, "--outputs", outputs, *options))


def ops_before(graph, output: str) -> str:
    needed = oracle.needed(graph, [output]) - {output}
    ops = (node.op for node in graph.node if node.name in needed)
    return " ".join(sorted(name for name in ops if not re.match("Const|Placeholder", name)))


def test_rules_leave_the_expected_ops_and_true_shapes(graft):
    expected = EXACT | ROUNDED
    cases = Cases(expected)
    result = cases.simplified(graft)
    assert {
        text: ops_before(result, name) for text, name in zip(expected, cases.outputs, strict=True)
    } == expected
    Baseline(cases.model, cases.steps).check(result, optimisers=[False])
    # Grappler gets some of the cases wrong that graft leaves alone.
    changed = [name for name in cases.outputs if ops_before(result, name) != ops_before(cases.model, name)]
    oracle.assert_same_results(cases.model, result, [Step(changed, cases.feeds)])
    stated = {n.name: n.attr["_output_shapes"].list.shape for n in result.node if "_output_shapes" in n.attr}
    tensors = [f"{name}:0" for name in stated]
    for label, value in oracle.run(oracle.imported(result), [Step(tensors, cases.feeds)], False).items():
        assert tf.TensorShape(stated[label.split()[-1][:-2]][0]).is_compatible_with(value.shape), label


def test_every_rule_has_a_case(graft):
    graft.write("in.pb", Cases(EXACT | ROUNDED).model)
    passes = f'repeat(fold, rewrite(rules="{RULES}"))'
    report = graft("run", "in.pb", "-o", "out.pb", "--passes", passes, "--verify").stdout
    names = re.findall(r"^rule (\S+)", RULES.read_text(), re.MULTILINE)
    assert [name for name in names if not re.search(rf"{name}(?![\w-])", report)] == ["targets.reshape"], (
        report
    )


def test_exact_keeps_every_bit(graft):
    cases = Cases(EXACT | ROUNDED)
    for value in cases.feeds.values():
        if value.dtype == np.float32:
            value.flat[:3] = [-0.0, 1e-40, np.inf][: value.size]
    result = cases.simplified(graft, "--exact")
    assert [ops_before(result, name) for name in cases.outputs[: len(EXACT)]] == list(EXACT.values())
    before, after = (oracle.run(oracle.imported(each), cases.steps, False) for each in (cases.model, result))
    assert [label for label in before if before[label].tobytes() != after[label].tobytes()] == []


def as_doubles(values):
    return [tf.cast(value, "float64") for value in values]


def in_branch(build, count):
    taken = v1.placeholder_with_default(True, [])
    return tf.cond(taken, lambda: as_doubles(build()), lambda: as_doubles([7] * count))


def in_loop(build, count):
    start, shapes = [0, *as_doubles([7] * count)], [tf.TensorShape([])] + [tf.TensorShape(None)] * count
    return tf.while_loop(lambda n, *_: n < 2, lambda n, *_: [n + 1, *as_doubles(build())], start, shapes)[1:]


@pytest.mark.parametrize("functional", [False, True], ids=["v1", "functional"])
@pytest.mark.parametrize("around", [in_branch, in_loop])
def test_rules_keep_nodes_in_their_branch_and_loop(graft, monkeypatch, around, functional):
    monkeypatch.setattr(control_flow_util, "EnableControlFlowV2", lambda _: functional)
    cases = Cases([text for text in EXACT | ROUNDED if "with_default" not in text], around)
    result = cases.simplified(graft)
    conditions = [node.name for node in cases.model.node if node.op == "PlaceholderWithDefault"]
    steps = [*cases.steps, Step(cases.outputs, cases.feeds | dict.fromkeys(conditions, False))]
    Baseline(cases.model, steps).check(result, optimisers=[False])
    assert str(result).count('op: "FusedBatchNorm') == sum("BatchNorm" in ops for ops in ROUNDED.values())


@pytest.mark.parametrize("copy", ["x * 1", "x + 0", "-(-x)", "op('Snapshot', x)", "x[:1] - 0"])
def test_a_copy_of_a_v1_variable_stays(graft, copy):
    with tf.Graph().as_default() as graph:
        variable = op("VariableV2", shape=[4], dtype=tf.float32)
        start = op("Assign", variable, [1.0] * 4)
        old = eval(copy, globals() | {"x": tf.identity(start)})
        with tf.control_dependencies([old]):
            update = op("AssignAdd", start, [1.0] * 4)
        with tf.control_dependencies([update]):
            tf.square(old, "y")
    result = graft.rewrite("simplify", graph.as_graph_def())
    assert set(oracle.run(oracle.imported(result), [Step(["y"])], False)["step 0, y:0"]) == {1}
