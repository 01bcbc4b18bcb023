"""TensorFlow's messages in and out, judged by TensorFlow."""

from pathlib import Path

import graft
import numpy as np
import tensorflow as tf


def run(graph_def, output, feeds):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        return session.run(output, feeds)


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
