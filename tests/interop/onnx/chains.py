"""Models t0 -> t1 -> ... with external weights, any stretch of which can be checked against numpy."""

import os
from pathlib import Path

import models
import numpy as np
import onnx
import oracle
from onnx import numpy_helper

WIDTH = 32
WEIGHT_SIZE = 4 * WIDTH * WIDTH


def weight(seed: int, step: int) -> np.ndarray:
    return np.random.default_rng([seed, step]).standard_normal((WIDTH, WIDTH), np.float32) / 4


def write_chain(path: Path, seed: int, one_file: bool = True, steps: int = 5, location: str = "") -> Path:
    """Even steps multiply by a weight, and odd ones are Tanh."""
    nodes = (f"t{i + 1} = Tanh(t{i})" if i % 2 else f"t{i + 1} = MatMul(t{i}, w{i})" for i in range(steps))
    model = models.parse(f"g (float[1, {WIDTH}] t0) => (float[1, {WIDTH}] t{steps}) {{ {' '.join(nodes)} }}")
    model.graph.initializer.extend(
        numpy_helper.from_array(weight(seed, i), f"w{i}") for i in range(0, steps, 2)
    )
    location = location or f"{path.name}.data"
    (path.parent / location).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(
        onnx.shape_inference.infer_shapes(model),
        path,
        save_as_external_data=True,
        all_tensors_to_one_file=one_file,
        location=location,
    )
    return path


def link_into_blobs(path: Path, blobs: Path) -> None:
    """Lays the model's folder out as a Hugging Face cache does."""
    blobs.mkdir()
    for number, file in enumerate(sorted(path.parent.iterdir())):
        file.symlink_to(os.path.relpath(file.rename(blobs / f"{number:040}"), file.parent))


def check_chain(path: Path, seed: int) -> None:
    session = oracle.session(path)
    (first,), (last,) = session.get_inputs(), session.get_outputs()
    expected = fed = np.linspace(-1, 1, WIDTH, dtype=np.float32)[None]
    for step in range(int(first.name[1:]), int(last.name[1:])):
        expected = np.tanh(expected) if step % 2 else expected @ weight(seed, step)
    np.testing.assert_allclose(
        session.run(None, {first.name: fed})[0], expected, atol=1e-4, err_msg=str(path)
    )
