"""Models t0 -> t1 -> ... with external weights, which depend only on a seed and their place."""

import os
from pathlib import Path

import numpy as np
import onnx
import onnx_text
from onnx import numpy_helper

WIDTH = 32
WEIGHT_SIZE = 4 * WIDTH * WIDTH


def weight(seed: int, step: int) -> np.ndarray:
    return np.random.default_rng([seed, step]).standard_normal((WIDTH, WIDTH), np.float32) / 4


def write_chain(path: Path, seed: int, one_file: bool = True, steps: int = 5, location: str = "") -> Path:
    """Even steps multiply by a weight, and odd ones are Tanh."""
    nodes = (f"t{i + 1} = Tanh(t{i})" if i % 2 else f"t{i + 1} = MatMul(t{i}, w{i})" for i in range(steps))
    model = onnx_text.parse(
        f"g (float[1, {WIDTH}] t0) => (float[1, {WIDTH}] t{steps}) {{ {' '.join(nodes)} }}"
    )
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


def check_weights(path: Path, seed: int) -> None:
    """The model has exactly the weights that its nodes read, and its data files hold their values."""
    graph = onnx.load(path, load_external_data=False).graph
    read = {name for node in graph.node for name in node.input if name.startswith("w")}
    assert {tensor.name for tensor in graph.initializer} == read
    for tensor in graph.initializer:
        place = {entry.key: entry.value for entry in tensor.external_data}
        data = (path.parent / place["location"]).read_bytes()[int(place.get("offset", 0)) :]
        assert data[:WEIGHT_SIZE] == weight(seed, int(tensor.name[1:])).tobytes(), f"{path}: {tensor.name}"
