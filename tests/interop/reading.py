"""What a back end reads of a model, as read_model.cpp prints it."""

import io
import json
import os
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Weight:
    type: str
    dims: tuple[int, ...]
    data: bytes

    @staticmethod
    def of(array: np.ndarray) -> "Weight":
        name = array.dtype.name
        name = {"float8_e8m0fnu": "float8_e8m0", "float4_e2m1fn": "float4_e2m1"}.get(name, name)
        bits = {"int4": 4, "uint4": 4, "float4_e2m1": 4, "int2": 2, "uint2": 2}.get(name)
        data = array.tobytes()
        if bits:  # NumPy gives each a byte.
            each = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], axis=1, bitorder="little")
            data = np.packbits(each[:, :bits], bitorder="little").tobytes()
        return Weight(name, array.shape, data)


def printed(job: str, path: Path) -> io.BytesIO:
    done = subprocess.run([os.environ["GRAFT_READ_MODEL"], job, path], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return io.BytesIO(done.stdout)


def numbers(text: str) -> tuple[int, ...]:
    return tuple(json.loads(text.replace(",]", "]")))


@dataclass
class Weights:
    by_name: dict[str, set[Weight | str]] = field(default_factory=lambda: defaultdict(set))  # Or the error.
    compiled: int = 0  # How many weights `make_attrs` read.


def weights(path: Path) -> Weights:
    """Also checks that each input that is a weight stays so in a segment's function, and in `make_attrs`."""
    found, loaded = Weights(), {}
    output = printed("weights", path)
    for line in output:
        when, place, name, *rest = line.decode().rstrip("\n").split("\t")
        value = Weight(rest[0], numbers(rest[1]), output.read(int(rest[2]))) if rest[1:] else rest[0]
        if when == "loaded":
            loaded[place] = value
            found.by_name[name].add(value)
        elif isinstance(value, Weight) or isinstance(loaded.get(place), Weight):
            assert value == loaded.get(place, value), f"{name}, once {when}"
            found.compiled += when == "compiled"
    return found


@dataclass
class Node:
    """Each attribute is the text of its value, or a list of those."""

    version: int
    listed: dict = field(default_factory=dict)
    named: dict = field(default_factory=dict)
    with_shapes: dict = field(default_factory=dict)


def nodes(path: Path) -> dict[str, Node]:
    found = {}
    for line in printed("attrs", path):
        how, name, number, *items = line.decode().rstrip("\n").split("\t")
        if how == "node":
            node = found[name] = Node(int(number))
        else:
            getattr(node, how)[name] = items if int(number) else items[0]
    assert all(node.listed == node.named for node in found.values())
    return found


def text_of(value):
    """Of a number or a string, or a list of them, as Node has it."""
    if isinstance(value, bytes):
        return f"x{value.hex()}"
    if isinstance(value, float):
        return f"{value:.9g}"
    return str(int(value)) if isinstance(value, int) else [text_of(item) for item in value]
