"""Corpus GraphDefs made ready to run, and seeded op lists."""

import io
import random
import re
import wave
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from corpus import Entry, shapes_in
from oracle import GraphDef, Step, imported, node_of
from tensorflow.python.framework import op_def_registry


@dataclass(frozen=True)
class Model:
    graph: GraphDef
    step: Step


def load(entry: Entry) -> Model:
    graph = GraphDef.FromString(entry.path.read_bytes())
    seed_random_ops(graph)
    return Model(graph, step_from_note(graph, entry.run_note))


def seed_random_ops(graph: GraphDef) -> None:
    """Makes dropout and its kin repeat in each new session."""
    for number, node in enumerate(graph.node, 1):
        if any(attr.name == "seed2" for attr in getattr(op_def_registry.get(node.op), "attr", ())):
            node.attr["seed"].i, node.attr["seed2"].i = 1, number


def step_from_note(graph: GraphDef, note: str) -> Step:
    """Reads a manifest note such as `fetch pred (9/9 nodes); floats U[0,1) seed 0, ints=1; x:0[1, 784]`."""
    nodes = {node.name: node for node in graph.node}
    rng = np.random.default_rng(0)
    feeds = {}
    for tensor, shape in shapes_in(note).items():
        dtype = tf.as_dtype(nodes[node_of(tensor)].attr["dtype"].type)
        if dtype == tf.string:
            feeds[tensor] = np.full(shape, noise_wav(rng), object)
        else:
            values = rng.random(shape) if dtype.is_floating else np.ones(shape)
            feeds[tensor] = values.astype(dtype.as_numpy_dtype)
    target = imported(graph).get_operation_by_name(re.search(r"fetch (\S+)", note)[1])
    # A batch norm's other outputs are scratch space, whose contents are not defined.
    outputs = target.outputs[:1] if target.type.startswith("FusedBatchNorm") else target.outputs
    return Step([tensor.name for tensor in outputs] or [target.name], feeds)


def noise_wav(rng: np.random.Generator) -> bytes:
    """One second of sound: the corpus's string inputs all go to DecodeWav."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(rng.integers(-3000, 3000, 16000, "<i2").tobytes())
    return file.getvalue()


def op_list(graph: GraphDef, seed: int) -> list[str]:
    """`--ops` or `--except` with a random share of the graph's own ops, safe to move or not."""
    rng = random.Random(seed)
    ops = sorted({node.op for node in graph.node})
    flag, share = rng.choice(
        [("--ops", 0.6), ("--ops", 0.8), ("--ops", 1), ("--except", 0.1), ("--except", 0.25)]
    )
    return [flag, ",".join(rng.sample(ops, max(1, round(share * len(ops)))))]
