"""An ONNX model with external weights in every kind of place."""

from pathlib import Path

import numpy as np
import onnx
import onnx_text
from onnx import numpy_helper

TEXT = """g (float[1, 64] x, bool c) => (float[1, 64] r) {
    a = MatMul(x, first) u = Erf(a) k = Constant <value = float[1] {0}> () b = MatMul(u, k)
    r = If(c) <then_branch = t () => (float[1, 64] p) { p = MatMul(b, inner) },
               else_branch = e () => (float[1, 64] q) { q = Neg(b) }> }"""


def write_model(folder: Path, location: str = "weights.bin", seed: int = 0, unused: bool = False) -> Path:
    """An initializer, a Constant and a body's initializer, all external."""
    rng = np.random.default_rng(seed)
    model = onnx_text.parse(TEXT)

    def weight(name: str) -> onnx.TensorProto:
        return numpy_helper.from_array(rng.random((64, 64), np.float32) / 64, name)

    model.graph.initializer.extend([weight("unused")] * unused + [weight("first")])
    model.graph.node[2].attribute[0].t.CopyFrom(weight("k"))
    model.graph.node[4].attribute[0].g.initializer.append(weight("inner"))
    (folder / location).parent.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location=location, convert_attribute=True)
    return path
