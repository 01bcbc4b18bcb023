"""Small ONNX models from text."""

from pathlib import Path

import onnx
import onnx.parser


def parse(text: str, ir_version: int = 10, **opsets: int) -> onnx.ModelProto:
    """A model in ONNX's own text syntax, at opset 21. In a keyword, "_" stands for "."."""
    imports = {"": 21} | {domain.replace("_", "."): version for domain, version in opsets.items()}
    listed = ", ".join(f'"{domain}": {version}' for domain, version in imports.items())
    return onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{listed}]> {text}")


def save(graft, body: str, name: str = "in.onnx", before: str = "", after: str = "", **opsets: int) -> Path:
    """Writes a model from `x` to `y`, with initializers `before` its nodes and functions `after` them."""
    text = f"g (float[4] x) => (float[4] y) {before} {{ {body} }} {after}"
    return graft.write(name, parse(text, **opsets))
