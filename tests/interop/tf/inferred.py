"""Compares what `graft info --shapes` says of a graph's tensors with what TensorFlow computes."""

import json
import re
from collections.abc import Mapping

import numpy as np
import oracle
import tensorflow as tf

FUNCTIONS = {"min": min, "max": max, "broadcast": lambda a, b: b if a == 1 else a}
SYMBOL = re.compile(r"\?\d+")


def report(graft, model, *options) -> dict:
    return json.loads(graft("info", graft.write("shaped.pb", model), "--shapes", "--json", *options).stdout)


def tensors(graft, model, *options) -> dict[str, dict]:
    """Those of the main graph, by name."""
    listed = report(graft, model, *options)["tensors"]
    return {oracle.tensor_of(entry["name"]): entry for entry in listed if "in" not in entry}


def is_static(entry: dict) -> bool:
    return entry["shape"] is not None and all(isinstance(size, int) for size in entry["shape"])


def fetchable(graph: tf.Graph) -> list[tf.Tensor]:
    """For a graph without v1 control flow. A variable's own output may have no value yet."""
    ops = (op for op in graph.get_operations() if op.type not in ("Variable", "VariableV2"))
    outputs = (tensor for op in ops for tensor in op.outputs)
    return [tensor for tensor in outputs if tensor.dtype.base_dtype not in (tf.resource, tf.variant)]


def session(graph: tf.Graph) -> tf.compat.v1.Session:
    return tf.compat.v1.Session(graph=graph, config=oracle.session_config(optimise=False))


def contradictions(said: Mapping[str, dict], values: Mapping[str, np.ndarray]) -> list[str]:
    """`values` are of one run, in which each symbol has one value."""
    found, claims = [], []
    for name, value in values.items():
        entry, value = said[name], np.asarray(value)
        if entry["shape"] is not None and len(entry["shape"]) != value.ndim:
            found.append(f"{name} ({entry['op']}) is {value.shape}, not {entry['shape']}")
        elif entry["shape"] is not None:
            claims += [(name, *pair) for pair in zip(entry["shape"], value.shape, strict=True)]
            claims += [(name, *pair) for pair in zip(entry.get("elements", ()), value.flat, strict=False)]
    symbols: dict[str, int] = {}
    for _, size, actual in claims:
        if isinstance(size, str) and SYMBOL.fullmatch(size):
            symbols.setdefault(size, int(actual))
    for name, size, actual in claims:
        text = str(size)
        if size not in (None, "?") and all(symbol in symbols for symbol in SYMBOL.findall(text)):
            with_numbers = SYMBOL.sub(lambda symbol: f"({symbols[symbol[0]]})", text)
            if (size if isinstance(size, int) else eval(with_numbers, dict(FUNCTIONS))) != actual:
                found.append(
                    f"{name}: {text} = {with_numbers} is {actual} in {np.shape(values[name])}: {said[name]}"
                )
    return found
