"""Weights and attribute values, between their Python forms and the extension's."""

from __future__ import annotations

import importlib
import math
import numbers
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _core
from ._errors import UnsupportedError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# NumPy has no bfloat16 or small types. The package ml_dtypes adds them, under graft's names but for these.
_ML_DTYPES_NAMES = {
    "float8_e8m0": "float8_e8m0fnu",
    "float4_e2m1": "float4_e2m1fn",
    "float6_e2m3": "float6_e2m3fn",
    "float6_e3m2": "float6_e3m2fn",
}


class Type(str):
    """An element type as the value of an attribute, such as TensorFlow's `T`: `Type("float32")`."""

    def __repr__(self) -> str:
        return f"graft.Type({str(self)!r})"


class Shape(tuple[int | None, ...]):
    """A shape as the value of an attribute: `Shape((None, 3))`. None is an unknown size."""

    def __repr__(self) -> str:
        return f"graft.Shape({tuple(self)!r})"


@dataclass(frozen=True)
class RawAttr:
    """An attribute with no plain Python form, such as a function. It can be given to another node."""

    kind: str
    items: tuple[Any, ...] = ()
    is_list: bool = False
    encoded: bytes = b""


def _dtype(name: str) -> Any:
    import numpy

    name = name.removeprefix("q")  # TensorFlow's quantized types are plain integers.
    if name in numpy.sctypeDict:
        return numpy.dtype(name).newbyteorder("<")
    return numpy.dtype(getattr(importlib.import_module("ml_dtypes"), _ML_DTYPES_NAMES.get(name, name)))


def to_array(type_name: str, shape: list[int], data: bytes | memoryview | list[bytes]) -> NDArray[Any]:
    import numpy

    count = math.prod(shape)
    if isinstance(data, list):
        items = numpy.array(data, dtype=object)
    elif (bits := _core.type_bits(type_name)) >= 8:
        items = numpy.frombuffer(data, _dtype(type_name))
    elif bits:
        rows = numpy.unpackbits(numpy.frombuffer(data, "uint8"), count=count * bits, bitorder="little")
        items = numpy.packbits(rows.reshape(count, bits), 1, bitorder="little").view(_dtype(type_name))
    else:
        raise UnsupportedError(f"NumPy has nothing like the type {type_name}")
    if items.size < count:  # TensorFlow leaves out the repeats of the last element.
        items = numpy.pad(items, (0, count - items.size), "edge" if items.size else "constant")
    items.flags.writeable = False
    return items.reshape(shape)


def from_array(value: ArrayLike) -> tuple[str, tuple[int, ...], bytes | tuple[Any, ...]]:
    import numpy

    array = numpy.asarray(value)
    if array.dtype.kind in "OSUT":
        return "string", array.shape, tuple(array.ravel().tolist())
    name = type_name(array.dtype)
    bits = _core.type_bits(name)
    if bits >= 8:
        return name, array.shape, array.astype(_dtype(name), copy=False).tobytes()
    rows = numpy.unpackbits(array.reshape(-1, 1).view("uint8"), 1, count=bits, bitorder="little")
    return name, array.shape, numpy.packbits(rows, bitorder="little").tobytes()


def type_name(value: Any) -> str:
    """graft's name for a type, from that name or from anything that NumPy takes as a type."""
    if isinstance(value, str):
        return value
    import numpy

    name = str(numpy.dtype(value).name)
    return next((ours for ours, theirs in _ML_DTYPES_NAMES.items() if theirs == name), name)


def shape_text(shape: str | Iterable[int | str | None]) -> str:
    if isinstance(shape, str):
        return shape
    return "[" + ", ".join("?" if size is None else str(size) for size in shape) + "]"


def to_value(kind: str, is_list: bool, items: list[Any], encoded: bytes) -> Any:
    if kind == "type":
        items = [Type(item) for item in items]
    elif kind == "shape" and None not in items:
        items = [Shape(item) for item in items]
    elif kind == "tensor" and all(data is not None for _, _, data in items):
        items = [to_array(*item) for item in items]
    elif kind not in ("none", "int", "bool", "float", "string"):
        return RawAttr(kind, tuple(items), is_list, encoded)
    return items if is_list or not items else items[0]


def _kind_of(item: object) -> str:
    kinds = {Type: "type", Shape: "shape", str: "string", bytes: "string", bool: "bool"}
    kinds |= {numbers.Integral: "int", numbers.Real: "float"}
    for python_type, kind in kinds.items():
        if isinstance(item, python_type):
            return kind
    if isinstance(item, type) or (hasattr(item, "itemsize") and hasattr(item, "kind")):
        return "type"  # One of NumPy's.
    if hasattr(item, "__array__"):
        return "tensor"
    raise TypeError(f"an attribute cannot hold {item!r}")


def _from_item(kind: str, item: Any) -> Any:
    if kind == "shape" and item is not None:
        return tuple(-1 if size is None else operator.index(size) for size in item)
    return from_array(item) if kind == "tensor" else type_name(item) if kind == "type" else item


def from_value(name: str, value: Any, usual_kind: str | None = None) -> _core.Attr:
    """`usual_kind` is what the attribute holds now, so that 1 can set a float and "int32" a type."""
    if isinstance(value, RawAttr):
        items = (
            tuple(_from_item("shape", item) for item in value.items) if value.kind == "shape" else value.items
        )
        return name, value.kind, value.is_list, items, value.encoded
    is_list = isinstance(value, list | tuple) and not isinstance(value, Shape)
    if is_list and usual_kind == "shape" and isinstance(value, tuple):
        value, is_list = Shape(value), False
    items = tuple(value) if is_list else (value,)
    kinds = {_kind_of(item) for item in items} or {usual_kind or "int"}
    if kinds == {"int", "float"} or (kinds, usual_kind) == ({"int"}, "float"):
        kinds = {"float"}
    elif (kinds, usual_kind) in (({"string"}, "type"), ({"bool"}, "int"), ({"int"}, "bool")):
        kinds = {str(usual_kind)}
    if len(kinds) > 1:
        raise TypeError(f"{name}: the items of a list must be of one kind, not {' and '.join(sorted(kinds))}")
    kind = kinds.pop()
    return name, kind, is_list, tuple(_from_item(kind, item) for item in items), b""
