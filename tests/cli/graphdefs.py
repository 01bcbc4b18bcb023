"""Writes small GraphDefs, and wrong ones, without TensorFlow. Every tensor is a float."""

import re

FLOAT, UINT8 = 1, 4
TYPE_ATTRS = {"Placeholder": "dtype", "NoOp": None}  # For any other op it is T.


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    payload = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def node(name: str, op: str, *inputs: str, **attrs: bytes) -> bytes:
    """A graph of one node; graphs are joined with `+`. The attributes are AttrValues."""
    edges = b"".join(field(3, each) for each in inputs)
    entries = b"".join(field(5, field(1, key) + field(2, value)) for key, value in attrs.items())
    return field(1, field(1, name) + field(2, op) + edges + entries)


def parse(text: str, untyped: str = "") -> bytes:
    """From `name = Op(input, input:1, ^control); ...`. The node named `untyped` lacks its type."""
    nodes = []
    for statement in text.split(";"):
        name, op, inputs = re.fullmatch(r"\s*(\S+) = (\w+)\((.*)\)", statement).groups()
        key = TYPE_ATTRS.get(op, "T")
        attrs = {key: field(6, FLOAT)} if key and name != untyped else {}
        nodes.append(node(name, op, *inputs.replace(",", " ").split(), **attrs))
    return b"".join(nodes)


def zeros(name: str, size: int) -> bytes:
    """A constant of that many bytes."""
    tensor = field(1, UINT8) + field(2, field(2, field(1, size))) + field(4, bytes(size))
    return node(name, "Const", dtype=field(6, UINT8), value=field(8, tensor))
