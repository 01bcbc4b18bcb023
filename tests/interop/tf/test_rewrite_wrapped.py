"""`fuse` and `mkl-native` on MetaGraphs and SavedModels: they still serve, train and differentiate."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import wrapped
from folders import contents
from oracle import Step
from wrapped import SavedModel, read, v1

PASSES = pytest.mark.parametrize(
    ("passes", "op"),
    [("fuse(device=cpu)", "_FusedConv2D"), ("layout(preset=mkl-native)", "_MklNativeConv2DWithBias")],
)
IMAGES = np.random.default_rng(0).normal(size=(2, 8, 8, 4)).astype(np.float32)


def assert_close(expected: dict, actual: dict) -> None:
    assert expected.keys() == actual.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(actual[name], value, rtol=1e-4, atol=1e-5, err_msg=name)


def served_ops(graph) -> list[str]:
    """The ops of the main graph and of all that it calls."""
    bodies = {function.signature.name: function.node_def for function in graph.library.function}
    nodes = list(graph.node)
    for node in nodes:
        for attr in node.attr.values():
            nodes += bodies.pop(attr.func.name, [])
    return [node.op for node in nodes]


def export_keras(folder: str) -> None:
    layers = keras.layers
    convs = [layers.Conv2D(4, 3, activation="relu", bias_initializer="normal") for _ in range(2)]
    model = keras.Sequential(
        [keras.Input(IMAGES.shape[1:]), *convs, layers.MaxPool2D(), layers.Flatten(), layers.Dense(3)]
    )
    model.export(folder, verbose=False)


class Looping(tf.Module):
    def __init__(self):
        self.kernel = tf.Variable(tf.random.normal([3, 3, 4, 4], stddev=0.2))
        self.offset = tf.Variable(tf.random.normal([4]))

    def layer(self, x):
        return tf.nn.bias_add(tf.nn.conv2d(x, self.kernel, 1, "SAME"), self.offset)

    @tf.function(input_signature=[tf.TensorSpec(IMAGES.shape)])
    def serve(self, x):
        for _ in tf.range(3):
            x = tf.tanh(self.layer(x))
        return self.layer(x) if tf.reduce_max(x) > 0 else -x


def export_module(folder: str) -> None:
    module = Looping()
    tf.saved_model.save(module, folder, module.serve)


@PASSES
@pytest.mark.parametrize("export", [export_keras, export_module])
def test_a_tf2_model_serves_rewritten_and_keeps_its_gradients(graft, export, passes, op):
    original, result = graft.folder / "model", graft.folder / "out"
    keras.utils.set_random_seed(0)
    export(str(original))
    signature = read(original, SavedModel).meta_graphs[0].signature_def["serving_default"]
    ((key, fed),) = signature.inputs.items()
    steps = [Step([each.name for each in signature.outputs.values()], {fed.name: IMAGES})]

    def results(folder) -> dict:
        model, x = tf.saved_model.load(str(folder)), tf.constant(IMAGES)
        with tf.GradientTape() as tape:
            tape.watch(x)
            values = [model.serve(x), *model.signatures["serving_default"](**{key: x}).values()]
        values += tape.gradient(values, [x, *tape.watched_variables()])
        return dict(enumerate(values)) | wrapped.run_saved_model(folder, ["serve"], steps)

    graft("run", "model", "-o", "out", "--passes", passes, "--verify")
    graft("check", "out")
    assert_close(results(original), results(result))
    served = served_ops(read(result, SavedModel).meta_graphs[0].graph_def)
    assert (served.count(op), served.count("Conv2D")) == (2, 0)
    graft("run", "out", "-o", "again", "--passes", passes)
    assert contents(graft.folder / "again") == contents(result)


def test_a_tf2_model_with_no_match_is_unchanged(graft):
    export_keras(str(graft.folder / "model"))
    graft("run", "model", "-o", "out", "--passes", "layout(preset=mkl)")
    assert contents(graft.folder / "out") == contents(graft.folder / "model")


@PASSES
@pytest.mark.parametrize("use_resource", [False, True])
def test_a_meta_graph_trains_alike(graft, passes, op, use_resource):
    rng = np.random.default_rng(1)
    with tf.Graph().as_default():
        y = v1.placeholder(tf.float32, [None, *IMAGES.shape[1:]], "x")
        for _ in range(2):
            kernel, offset = (
                v1.Variable(rng.normal(0, 0.2, shape), dtype=tf.float32, use_resource=use_resource)
                for shape in ((3, 3, 4, 4), (4,))
            )
            y = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(y, kernel, 1, "SAME"), offset))
            y = tf.nn.max_pool(y, 2, 2, "VALID")
        loss = tf.reduce_mean(y**2, name="loss")
        v1.add_to_collection("losses", loss)
        # Without the gate, a reference variable may be updated before a gradient reads it.
        optimizer = v1.train.GradientDescentOptimizer(0.1)
        optimizer.minimize(loss, name="train", gate_gradients=optimizer.GATE_GRAPH)
        original = v1.train.Saver().export_meta_graph()
    result = v1.MetaGraphDef.FromString(graft.rewrite("run", original, "--passes", passes, suffix=".meta"))
    assert served_ops(result.graph_def).count(op) == 2
    steps = [*3 * [Step(["train"], {"x:0": IMAGES})], Step(["loss:0"], {"x:0": IMAGES})]
    runs = (wrapped.run_meta_graph(each, steps, True) for each in (original, result))
    assert_close(*({name: value for name, value in run.items() if "train" not in name} for run in runs))
