"""TensorFlow's messages in and out, judged by TensorFlow."""

from pathlib import Path

import graft
import numpy as np
import tensorflow as tf


def run(graph_def, output, feeds):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        return session.run(output, feeds)


def test_a_saved_model_is_frozen():
    module = tf.Module()
    module.w = tf.Variable(np.arange(40_000, dtype="f").reshape(200, 200))
    spec = tf.TensorSpec((1, 200), name="x")
    tf.saved_model.save(module, "saved", tf.function(lambda x: {"y": x @ module.w}, input_signature=[spec]))
    graph = graft.load("saved")
    before = graph.to_proto()
    graph.split("stages")
    assert graph.to_proto() == before
    graph.freeze()
    weight = max((each.numpy() for each in graph.weights.values()), key=np.size)
    for file in Path("saved/variables").iterdir():
        file.write_bytes(b"")
    np.testing.assert_array_equal(weight, module.w)
    x = np.eye(1, 200, 3, "f")
    result = run(graph.to_proto(), f"{graph.outputs[0].name}:0", {f"{graph.inputs[0].name}:0": x})
    np.testing.assert_array_equal(result, x @ module.w)


def test_a_graphdef_is_edited_and_partitioned():
    original = tf.compat.v1.GraphDef.FromString(Path("frozen.pb").read_bytes())
    graph = graft.load(original)
    assert graph.to_proto() == original
    two = graph.add_constant("two", np.float32(2))
    graph.add_node("Mul", ["probabilities", two], {"T": np.float32}, name="twice")
    assert len(graph.partition(supports=lambda node: node.op != "MaxPool").segments) == 3
    feeds = {"image:0": np.random.default_rng(0).random((2, 8, 8, 1), "f")}
    np.testing.assert_allclose(
        run(graph.to_proto(), "twice:0", feeds), 2 * run(original, "probabilities:0", feeds), 1e-5
    )


def test_stated_shapes_follow_edits():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder("float32", (3, 4), "x")
        y = tf.nn.relu(x @ tf.ones((4, 2)))
        tf.compat.v1.saved_model.simple_save(session, "saved", {"x": x}, {"y": y})
    graph = graft.load("saved")
    graph.node("matmul").set_input(1, graph.add_constant("wide", np.ones((4, 5), "f")))
    meta_graph = graph.to_proto().meta_graphs[0]
    assert run(meta_graph.graph_def, "Relu:0", {"x:0": np.ones((3, 4))}).shape == (3, 5)
    assert tf.TensorShape(meta_graph.signature_def["serving_default"].outputs["y"].tensor_shape) == (3, 5)
