"""Freezes a SavedModel with TensorFlow. Usage: freeze_peer.py MODEL OUT

Prints the CPU milliseconds of loading, freezing and saving. Importing TensorFlow is not counted.
"""

import sys
import time
from pathlib import Path

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

start = time.process_time()
model = tf.saved_model.load(sys.argv[1])
frozen = convert_variables_to_constants_v2(model.signatures["serving_default"])
Path(sys.argv[2]).write_bytes(frozen.graph.as_graph_def().SerializeToString())
print(1e3 * (time.process_time() - start))
