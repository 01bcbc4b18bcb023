"""The costs of graphs as TensorFlow builds them."""

import json

import pytest
import tensorflow as tf


@pytest.mark.parametrize(("most", "turns"), [(10, 10), (None, 1)])
def test_a_loop_counts_for_its_maximum_iterations(graft, most, turns):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [64, 64], "x")
        tf.while_loop(lambda h: h[0, 0] < 9, lambda h: [h @ h], [x], maximum_iterations=most)
    model = graft.write("in.pb", graph.as_graph_def())
    cost = json.loads(graft("partition", model, "--json", "--link", "1G").stdout)["cost"]
    # The product is nearly all the work, and the default host does 50e9 operations a second.
    assert cost["host_seconds"] == pytest.approx(turns * 2 * 64**3 / 50e9, rel=0.05)
