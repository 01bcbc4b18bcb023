"""Models with feeds: the corpus, the onnx package's test data, and small ones written as text."""

import random
import re
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import oracle
from corpus import Entry, shapes_in
from onnx import helper, numpy_helper
from onnx_text import parse as parse

# Newer packages lack the models of single ops, so a virtual environment uses those of its base.
PACKAGE_DATA = Path(sysconfig.get_path("purelib", vars={"base": sys.base_prefix})) / "onnx/backend/test/data"
EVERYTHING = ("--except", "")


@dataclass(frozen=True)
class Model:
    path: Path
    feeds: dict

    @property
    def proto(self) -> onnx.ModelProto:
        return oracle.as_model(self.path)


def required_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    defaults = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in defaults]


def random_feeds(model: onnx.ModelProto, seed: int = 0, shapes: dict | None = None, whole: int = 1) -> dict:
    """Floats in [0, 1) and `whole` for the rest. Unknown dimensions are 1, unless `shapes` has the input."""
    rng = np.random.default_rng(seed)
    feeds = {}
    for value in required_inputs(model):
        tensor = value.type.tensor_type
        shape = (shapes or {}).get(value.name, [dim.dim_value or 1 for dim in tensor.shape.dim])
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feeds[value.name] = np.asarray(
            rng.random(shape) if dtype.kind == "f" else np.full(shape, whole), dtype
        )
    return feeds


def load(entry: Entry) -> Model:
    """A corpus model, with feeds as its note describes them."""
    whole = int(re.search(r"ints=(\d+)", entry.run_note)[1])
    feeds = random_feeds(oracle.as_model(entry.path), shapes=shapes_in(entry.run_note), whole=whole)
    if "sr" in feeds:  # A sample rate, which picks the branch that the other inputs' shapes fit.
        feeds["sr"] = np.array(16000)
    return Model(entry.path, feeds)


def package_paths() -> list[Path]:
    return sorted([*PACKAGE_DATA.glob("*/*/model.onnx"), *PACKAGE_DATA.glob("light/*.onnx")])


def package_name(path: Path) -> str:
    return path.parent.name if path.name == "model.onnx" else path.stem


def read_value(path: Path, value: onnx.ValueInfoProto):
    message, convert = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }[value.type.WhichOneof("value")]
    return convert(message.FromString(path.read_bytes()))


def load_packaged(path: Path) -> Model:
    """One of `package_paths`, with the inputs that come with it if there are any."""
    model = oracle.as_model(path)
    folder = path.with_name("test_data_set_0")
    if not folder.exists():
        return Model(path, random_feeds(model))
    inputs = required_inputs(model)
    return Model(
        path, {value.name: read_value(folder / f"input_{i}.pb", value) for i, value in enumerate(inputs)}
    )


def op_name(node: onnx.NodeProto) -> str:
    """As graft names the op."""
    name = node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
    return f"{name}:{node.overload}" if node.overload else name


def op_list(model: onnx.ModelProto, seed: int) -> tuple[str, str]:
    """Options that leave out no op for seed 0, and otherwise a seeded choice of the model's."""
    ops = sorted({op_name(node) for node in oracle.nodes(model)})
    if not seed or not ops:
        return EVERYTHING
    rng = random.Random(seed)
    return "--except", ",".join(rng.sample(ops, rng.randint(1, max(1, len(ops) // 3))))


def partition(graft, model: Model, *options: object) -> Path:
    """Partitions into the working directory, data files included. A second run must change nothing."""
    graft("partition", model.path, "-o", "out.onnx", *options)
    graft("partition", "out.onnx", "-o", "again.onnx", *options)
    assert (graft.folder / "again.onnx").read_bytes() == (graft.folder / "out.onnx").read_bytes()
    return graft.folder / "out.onnx"
