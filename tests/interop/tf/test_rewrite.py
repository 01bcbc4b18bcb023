"""`fuse` and `layout(preset=mkl-native)` keep results, and fire wherever TensorFlow has the kernel."""

import collections
import os
import subprocess
import sys
from pathlib import Path

import corpus
import models
import numpy as np
import oracle
import pytest
import tensorflow as tf
from oracle import Baseline, Step
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler import tf_optimizer

FUSE = "fuse(device=cpu)"
NATIVE = "layout(preset=mkl-native)"
IMAGES = (2, 8, 8, 4)
ops = tf.raw_ops


def run_passes(graft, graph, passes: str, *options: str) -> oracle.GraphDef:
    """Also checks that a second run changes nothing."""
    once = graft.rewrite("run", graph, "--passes", passes, "--verify", *options)
    assert graft.rewrite("run", once, "--passes", passes, *options) == once
    return oracle.as_graph(once)


def count_ops(graph) -> collections.Counter:
    bodies = [graph.node, *(function.node_def for function in graph.library.function)]
    return collections.Counter(node.op for body in bodies for node in body)


def weights(*shape, low=-1.0, dtype="float32"):
    return tf.constant(np.random.default_rng(sum(shape)).uniform(low, 1, shape).astype(dtype))


def rewritten(graft, passes: str, build, shape=IMAGES, dtype="float32", **modes) -> oracle.GraphDef:
    """Builds a graph from one input, rewrites it and compares the results."""
    with tf.Graph().as_default() as graph:
        results = tf.nest.flatten(build(tf.compat.v1.placeholder(dtype, shape, name="x")))
    step = Step([each.name for each in results], {"x": np.random.default_rng(0).normal(size=shape)})
    before = graph.as_graph_def()
    after = run_passes(graft, before, passes, "--outputs", ",".join(step.fetches))
    Baseline(before, [step]).check(after, **modes)
    return after


def conv(x, depth=4, **attrs):
    attrs = {"strides": [1, 1, 1, 1], "padding": "SAME"} | attrs
    return ops.Conv2D(input=x, filter=weights(3, 3, depth, 4, dtype=x.dtype.name), **attrs)


def bias(x):
    return ops.BiasAdd(value=x, bias=weights(4, dtype=x.dtype.name))


def norm(x, op=ops.FusedBatchNormV3, is_training=False):
    statistics = {
        "scale": weights(4),
        "offset": -weights(4),
        "mean": weights(4),
        "variance": weights(4, low=0.1),
    }
    return op(x=x, **statistics, epsilon=0.3, is_training=is_training)[0]


def activate(x, name: str | None):
    if name == "LeakyRelu":
        return ops.LeakyRelu(features=x, alpha=0.35)
    if name in ("Tanh", "Sigmoid"):
        return getattr(ops, name)(x=x)
    return getattr(ops, name)(features=x) if name else x


def fused_ops(graph) -> list[list[str]]:
    return [[op.decode() for op in n.attr["fused_ops"].list.s] for n in graph.node if "fused_ops" in n.attr]


@pytest.mark.parametrize("activation", [None, "Relu", "Relu6", "Elu", "LeakyRelu", "Tanh"])
@pytest.mark.parametrize(("second", "name"), [(bias, "BiasAdd"), (norm, "FusedBatchNorm")])
def test_fuse_convolution(graft, second, name, activation):
    after = rewritten(graft, FUSE, lambda x: activate(second(conv(x)), activation))
    assert fused_ops(after) == [[name, activation] if activation not in (None, "Tanh") else [name]]


@pytest.mark.parametrize("activation", [None, "Relu", "Relu6", "Elu", "LeakyRelu", "Tanh", "Sigmoid"])
def test_fuse_matmul(graft, activation):
    def build(x):
        return activate(
            bias(ops.MatMul(a=x, b=weights(4, 3), transpose_a=True, transpose_b=True)), activation
        )

    assert fused_ops(rewritten(graft, FUSE, build, (3, 5))) == [["BiasAdd", *filter(None, [activation])]]


@pytest.mark.parametrize(
    "window",
    [
        {"strides": [1, 2, 2, 1], "padding": "VALID"},
        {"dilations": [1, 2, 2, 1]},
        {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 2, 0, 1, 0, 0]},
    ],
)
@pytest.mark.parametrize("passes", [FUSE, NATIVE])
def test_window_attributes_carry_over(graft, passes, window):
    assert not count_ops(rewritten(graft, passes, lambda x: bias(conv(x, **window))))["BiasAdd"]


def test_fuse_leaves_what_has_no_kernel(graft):
    assert not fused_ops(rewritten(graft, FUSE, lambda x: bias(conv(x)), dtype="float64"))
    assert not fused_ops(rewritten(graft, FUSE, lambda x: norm(conv(x), is_training=True)))
    assert not fused_ops(rewritten(graft, FUSE, lambda x: bias(conv(x, depth=2))))
    assert not fused_ops(rewritten(graft, FUSE, lambda x: bias(conv(2 * tf.nn.relu(conv(x)), depth=2))))


def dense(x):
    return bias(ops.MatMul(a=x, b=weights(x.shape[1], 4)))


@pytest.mark.parametrize("activation", [None, "Relu", "Relu6", "Elu", "LeakyRelu", "Tanh", "Sigmoid"])
def test_plain_fuse_makes_only_what_a_gpu_runs_too(graft, activation):
    def build(x):
        return [
            activate(y, activation) for y in (bias(conv(x)), norm(conv(x)), dense(tf.reshape(x, [-1, 8])))
        ]

    after = rewritten(graft, "fuse", build)
    assert fused_ops(after) == ([["BiasAdd", "Relu"]] * 2 if activation == "Relu" else [["BiasAdd"]])
    assert count_ops(after)["_FusedMatMul"] == 1


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("inner", [0, 2])
@pytest.mark.parametrize("known", ["both", "left", "right", "neither"])
def test_fuse_needs_an_inner_size_above_zero(graft, known, inner, transpose):
    def build(x):
        w = weights(4, inner) if transpose else weights(inner, 4)
        a = x if known in ("both", "left") else tf.compat.v1.placeholder_with_default(x, [None, None])
        b = w if known in ("both", "right") else tf.compat.v1.placeholder_with_default(w, [None, None])
        return bias(ops.MatMul(a=a, b=b, transpose_a=transpose, transpose_b=transpose))

    # TensorFlow's own optimisers abort on some of the empty products.
    after = rewritten(graft, FUSE, build, (inner, 3) if transpose else (3, inner), optimisers=[False])
    assert bool(fused_ops(after)) == (inner > 0 and known != "neither")


def test_fuse_leaves_the_padding_of_an_empty_image(graft):
    def build(x):
        window = {
            "strides": [1, 1, 1, 1],
            "padding": "EXPLICIT",
            "explicit_paddings": [0, 0, 1, 2, 0, 1, 0, 0],
        }
        return [bias(ops.Conv2D(input=y, filter=weights(1, 1, 4, 4), **window)) for y in (x, tf.sin(x))]

    with tf.Graph().as_default() as graph:
        build(tf.compat.v1.placeholder("float32", (1, 0, 3, 4)))
    assert not fused_ops(run_passes(graft, graph.as_graph_def(), FUSE))


def joined(x, count: int):
    return tf.concat([tf.sin(x * scale) for scale in range(1, count + 1)], -1)


# Each is a way to an image with that many channels, from one with four.
WAYS = {
    "concat": (lambda x: joined(x, 2), 8),
    "long concat": (lambda x: joined(x, 6), 24),
    "depthwise": (lambda x: tf.nn.depthwise_conv2d(x, weights(3, 3, 4, 2), [1] * 4, "SAME"), 8),
    "pad": (lambda x: tf.pad(x, [[0, 0], [1, 1], [1, 1], [1, 3]]), 8),
    "transpose": (lambda x: tf.transpose(x, [0, 3, 1, 2]), 8),
    "broadcast": (lambda x: tf.reduce_max(x, -1)[..., None] * weights(8), 8),
    "pool": (lambda x: tf.nn.avg_pool(tf.nn.max_pool(x / 2, 2, 1, "SAME"), 2, 1, "SAME"), 4),
    "expand": (lambda x: tf.expand_dims(tf.expand_dims(tf.reshape(x, [-1, 8]), 0), 1), 8),
    "reshape": (lambda x: tf.reshape(x, [tf.shape(tf.unique([1, 2]).y)[0], 4, -1, 8]), 8),
    "swish": (lambda x: tf.nn.silu(joined(x, 2)), 8),
    "mean": (lambda x: tf.reduce_mean(x, [1, 2], keepdims=True), 4),
}


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("way", WAYS)
def test_fuse_follows_the_channels(graft, way, groups):
    build, channels = WAYS[way]
    after = rewritten(graft, FUSE, lambda x: bias(conv(build(x), channels // groups)))
    assert bool(fused_ops(after)) == (groups == 1)


def test_fuse_leaves_a_convolution_that_could_be_grouped(graft):
    def build(x):
        return bias(conv(bias(conv(tf.tile(x, [1, 1, 1, 2])))))

    assert count_ops(rewritten(graft, FUSE, build))["_FusedConv2D"] == 1


@pytest.mark.parametrize("passes", [FUSE, NATIVE])
def test_a_compiled_function_stays(graft, passes):
    def block(x):
        return tf.function(lambda y: bias(conv(bias(y))), autograph=False)(x)

    def build(x):
        return tf.function(block, jit_compile=True, autograph=False)(x), bias(conv(x))

    assert count_ops(rewritten(graft, passes, build))["Conv2D"] == 1


def test_fuse_keeps_a_fetched_intermediate(graft):
    def build(x):
        biased = bias(conv(x))
        return biased, tf.nn.relu(biased)

    assert fused_ops(rewritten(graft, FUSE, build)) == [["BiasAdd"]]


@pytest.mark.parametrize("functional", [False, True])
@pytest.mark.parametrize(("passes", "op"), [(FUSE, "_FusedConv2D"), (NATIVE, "_MklNativeConv2DWithBias")])
def test_loops_and_branches(graft, passes, op, functional):
    def step(i, x):
        return i + 1, tf.cond(i % 2 > 0, lambda: tf.tanh(bias(conv(x))), lambda: tf.sin(bias(conv(x))))

    if not functional:
        tf.compat.v1.disable_control_flow_v2()
    try:
        after = rewritten(graft, passes, lambda x: tf.while_loop(lambda i, _: i < 3, step, (0, x))[1])
    finally:
        tf.compat.v1.enable_control_flow_v2()
    assert count_ops(after)[op] == 2


def test_native_training_step(graft):
    def build(x):
        kernel, offset = weights(3, 3, 4, 4), weights(4)
        y = tf.nn.max_pool(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), offset), 2, 2, "VALID")
        return tf.gradients(tf.reduce_mean(tf.nn.avg_pool(y, 3, 1, "SAME") ** 2), [x, kernel, offset])

    assert twins(rewritten(graft, NATIVE, build)) == {
        *("Conv2DWithBias", "Conv2DBackpropFilterWithBias", "Conv2DBackpropInput"),
        *("MaxPool", "MaxPoolGrad", "AvgPool", "AvgPoolGrad"),
    }


def twins(graph) -> set[str]:
    return {op.removeprefix("_MklNative") for op in count_ops(graph) if "Mkl" in op}


def test_native_leaves_gradients_with_explicit_padding(graft):
    def build(x):
        kernel = weights(3, 3, 4, 4)
        y = tf.nn.conv2d(x, kernel, 2, [[0, 0], [1, 0], [0, 1], [0, 0]])
        return tf.gradients(tf.sin(y), [x, kernel])

    assert twins(rewritten(graft, NATIVE, build, (1, 7, 7, 4))) == {"Conv2D"}


@pytest.mark.parametrize(
    ("sizes", "has_twin"),
    [
        (lambda x: [8, 8], False),
        (lambda x: ops.Shape(input=x)[1:3], False),
        (lambda x: ops.Shape(input=x[0, :, :, 0]), False),
        (lambda x: tf.stack([ops.Shape(input=x)[1], 8]), False),
        (lambda x: IMAGES, True),
        (lambda x: ops.ShapeN(input=[x, conv(x)])[0], True),
        (lambda x: tf.stack([ops.Shape(input=x)[0], 8, 8, 4]), True),
    ],
)
def test_native_transposed_convolution_needs_four_sizes(graft, sizes, has_twin):
    def build(x):
        window = {"strides": [1, 1, 1, 1], "padding": "SAME"}
        return ops.Conv2DBackpropInput(
            input_sizes=sizes(x), filter=weights(3, 3, 4, 4), out_backprop=x, **window
        )

    assert ("Conv2DBackpropInput" in twins(rewritten(graft, NATIVE, build))) == has_twin


def test_native_leaves_a_convolution_of_nothing(graft):
    def build(x):
        deeper = tf.nn.depthwise_conv2d(x, weights(3, 3, 4, 2), [1] * 4, "SAME")
        return deeper, bias(conv(x, strides=[1, 2, 2, 1]))

    assert not twins(rewritten(graft, NATIVE, build, (0, 8, 8, 4), optimisers=[False]))


@pytest.mark.parametrize("op", ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"])
def test_native_batch_norm(graft, op):
    assert count_ops(rewritten(graft, NATIVE, lambda x: norm(x, getattr(ops, op))))[f"_MklNative{op}"] == 1
    assert fused_ops(rewritten(graft, FUSE, lambda x: norm(conv(x), getattr(ops, op))))


def test_rules_from_a_file(graft):
    rules = "rule negate {\r\n  d = Sub(a, b)\r\n=>\r\n  n = Neg(b) {d.T}\r\n  d = AddV2(a, n) {d.T}\r\n}\r\n"
    graft.write("my.rules", rules.encode("utf-8-sig"))
    after = rewritten(graft, "rewrite(rules=my.rules)", lambda x: tf.sin(x) - x - x)
    assert (count_ops(after)["Sub"], count_ops(after)["Neg"]) == (0, 2)
    graft.write("bad.rules", rules.replace("Neg(b)", "Neg(c)").encode())
    done = graft("run", "in.pb", "-o", "no.pb", "--passes", "rewrite(rules=bad.rules)", status=1)
    assert 'bad.rules:4:11: "c" is not bound' in done.stderr
    graft.write("empty.rules", b"")
    done = graft("run", "in.pb", "-o", "no.pb", "--passes", "rewrite(rules=empty.rules)", status=1)
    assert "empty.rules: it is empty" in done.stderr


@pytest.mark.skipif("TF_ENABLE_ONEDNN_OPTS" in os.environ, reason="this is the run that it starts")
def test_the_same_without_onednn():
    chosen = "test_fuse_ or test_window or test_native_"
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__), "-k", chosen]
    environment = os.environ | {"TF_ENABLE_ONEDNN_OPTS": "0"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout


@corpus.each("graphdef", runnable=True)
def test_corpus_keeps_results(graft, entry):
    model = models.load(entry)
    baseline = Baseline(model.graph, [model.step])
    for passes in (FUSE, NATIVE):
        baseline.check(run_passes(graft, model.graph, passes))
    run_passes(graft, model.graph, "layout(preset=mkl),check-metadata")


def remapped(graph, output: str) -> oracle.GraphDef:
    """What Grappler's remapper makes of a graph that is placed on the CPU."""
    with oracle.imported(graph).as_default():
        meta = tf.compat.v1.train.export_meta_graph()
    meta.collection_def["train_op"].node_list.value.append(output)
    for node in meta.graph_def.node:
        node.device = "/device:CPU:0"
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.optimizers.append("remap")
    return tf_optimizer.OptimizeGraph(config, meta)


def test_resnet50(graft):
    tf.keras.utils.set_random_seed(1)
    network = tf.keras.applications.ResNet50(
        weights=None, input_shape=(64, 64, 3), classifier_activation=None
    )
    for variable in network.variables:
        if variable.name == "bias":  # They start as zeros, which would hide a lost one.
            variable.assign(tf.random.normal(variable.shape, stddev=0.05))
    forward = tf.function(lambda images: network(images, training=False) / 100)
    frozen = convert_variables_to_constants_v2(forward.get_concrete_function(tf.TensorSpec([1, 64, 64, 3])))
    graph, output = frozen.graph.as_graph_def(), frozen.outputs[0]
    images = np.random.default_rng(0).random((1, 64, 64, 3))
    baseline = Baseline(graph, [Step([output.name], {frozen.inputs[0].name: images})])

    fused, native = run_passes(graft, graph, FUSE), run_passes(graft, graph, NATIVE)
    baseline.check(fused)
    baseline.check(native)
    theirs = count_ops(remapped(graph, output.op.name))["_FusedConv2D"]
    assert count_ops(fused)["_FusedConv2D"] >= theirs > 0
    assert count_ops(native)["_MklNativeConv2DWithBias"] == count_ops(graph)["Conv2D"]
