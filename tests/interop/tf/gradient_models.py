"""Functions with hand-written gradients, saved in each kind of file and differentiated there."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import oracle
import tensorflow as tf
from tensorflow.python.ops import control_flow_util

v1 = tf.compat.v1
KINDS = {"graphdef": ".pb", "metagraph": ".meta", "tf1": "", "tf2": ""}  # With their files' suffixes.
Unary = Callable[[tf.Tensor], tf.Tensor]


def overrider(name: str, gradient: Unary) -> Callable[[Unary, tf.Tensor], tf.Tensor]:
    """A function that applies an op, and gives the op's node this gradient."""

    @tf.RegisterGradient(name)
    def _(op: tf.Operation, incoming: tf.Tensor) -> list:
        made = gradient(incoming)
        return [made if each is op.inputs[0] else None for each in op.inputs] if op else [made]

    def apply(op: Unary, x: tf.Tensor) -> tf.Tensor:
        y = op(x)
        y.op._set_attr("_gradient_op_type", v1.AttrValue(s=name.encode()))
        return y

    return apply


flipped = overrider("Flip", lambda incoming: -incoming)
clipped = overrider("Clip", lambda incoming: tf.clip_by_value(incoming, -1, 1))


@tf.custom_gradient
def softplus(x: tf.Tensor) -> tuple[tf.Tensor, Unary]:
    """Differentiating its own nodes gives NaN for a large x."""
    return tf.math.log(1 + tf.exp(x)), lambda incoming: incoming * slope(x)


def slope(x: tf.Tensor) -> tf.Tensor | float:
    """A gradient can use the forward tensors only in a file that stores it."""
    return tf.sigmoid(x) if tf.inside_function() else 1.0


@dataclass(frozen=True)
class Model:
    kind: str
    path: Path
    x: np.ndarray

    def run(self, path: Path) -> tuple[np.ndarray, np.ndarray]:
        """y and dy/dx, from a file of this model's kind."""
        if self.kind == "tf2":
            x, loaded = tf.constant(self.x), tf.saved_model.load(str(path))
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = loaded.f(x)
            return y.numpy(), tape.gradient(y, x, unconnected_gradients="zero").numpy()
        with tf.Graph().as_default() as graph, v1.Session(config=oracle.session_config(False)) as session:
            if self.kind == "graphdef":
                tf.import_graph_def(oracle.as_graph(path.read_bytes()), name="")
            elif self.kind == "metagraph":
                v1.train.import_meta_graph(str(path))
            else:
                v1.saved_model.load(session, ["serve"], str(path))
            x, y = map(graph.get_tensor_by_name, ["x:0", "y:0"])
            return session.run((y, tf.gradients(y, x, unconnected_gradients="zero")[0]), {x: self.x})

    def gradient(self, path: Path) -> np.ndarray:
        return self.run(path)[1]


def save(kind: str, function: Unary, x: np.ndarray, folder: Path, state: object = None) -> Model:
    """`state` holds the variables of a TF2 model."""
    path = folder / f"model{KINDS[kind]}"
    if kind == "tf2":
        module = tf.Module()
        module.state = state
        module.f = tf.function(lambda x: function(x), [tf.TensorSpec(x.shape)], autograph=False)
        tf.saved_model.save(module, str(path), {"serving_default": module.f})
        return Model(kind, path, x)
    with (
        tf.Graph().as_default() as graph,
        mock.patch.object(control_flow_util, "ENABLE_CONTROL_FLOW_V2", False),
    ):
        given = v1.placeholder(tf.float32, x.shape, "x")
        y = tf.identity(function(given), "y")
        if kind == "graphdef":
            path.write_bytes(graph.as_graph_def().SerializeToString())
        elif kind == "metagraph":
            v1.train.export_meta_graph(str(path))
        else:
            with v1.Session() as session:
                v1.saved_model.simple_save(session, str(path), {"x": given}, {"y": y})
    return Model(kind, path, x)
