"""MiniLM in the forms that ONNX Runtime's own tools give it, with their default settings."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import onnx
import ready_made
import samples
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

Converter = Callable[[onnx.ModelProto, list[samples.Feeds], Path], None]


def qdq(model: onnx.ModelProto, inputs: list[samples.Feeds], target: Path) -> None:
    """With QuantizeLinear and DequantizeLinear around each op, as NPUs take it."""
    reader = SimpleNamespace(get_next=partial(next, iter(inputs), None))
    quantization.quantize_static(model, target, reader)


def fp16(model: onnx.ModelProto, _: list[samples.Feeds], target: Path) -> None:
    onnx.save(convert_float_to_float16(model, keep_io_types=True), target)


def minilm(convert: Converter) -> tuple[Path, list[samples.Feeds]]:
    source, inputs = ready_made.MODELS["minilm"]()
    path = samples.CACHE / f"minilm_{convert.__name__}" / "model.onnx"
    if not path.exists():
        logging.disable(logging.WARNING)
        path.parent.mkdir(parents=True, exist_ok=True)
        convert(onnx.load(source), inputs, path.with_name("partial.onnx"))
        path.with_name("partial.onnx").rename(path)
    return path, inputs


MODELS = {f"minilm_{each.__name__}": partial(minilm, each) for each in (qdq, fp16)}
