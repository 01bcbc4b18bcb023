"""Writes tiny_saved_model: a dense layer with a softmax, and a second signature that changes a variable."""

from pathlib import Path

import tensorflow as tf


class Classifier(tf.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        self.kernel = tf.Variable(tf.reshape(tf.linspace(-1.0, 1.0, 12), [4, 3]), name="kernel")
        self.bias = tf.Variable([0.5, 0.0, -0.5], name="bias")

    def classify(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": tf.nn.softmax(tf.nn.bias_add(x @ self.kernel, self.bias))}

    def nudge(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"bias": self.bias.assign_add(x)}


model = Classifier()
signatures = {
    "serving_default": tf.function(model.classify, input_signature=[tf.TensorSpec([None, 4])]),
    "nudge": tf.function(model.nudge, input_signature=[tf.TensorSpec([3])]),
}
tf.saved_model.save(model, str(Path(__file__).with_name("tiny_saved_model")), signatures)
