"""Reads and runs GraphDefs, MetaGraphs and SavedModels in either encoding, with TensorFlow alone."""

import random
from pathlib import Path

import models
import numpy as np
import oracle
import tensorflow as tf
from corpus import shapes_in
from google.protobuf import text_format
from oracle import GraphDef, Step
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.saved_model.loader_impl import get_asset_tensors

v1 = tf.compat.v1
SavedModel = saved_model_pb2.SavedModel


def read(path: Path, kind):
    """Protobuf's own parse of a file, or of the message in a SavedModel's folder."""
    if path.is_dir():
        (path,) = path.glob("saved_model.pb*")
    if path.suffix == ".pbtxt":
        return text_format.Parse(path.read_bytes(), kind())
    return kind.FromString(path.read_bytes())


def all_nodes(graph: GraphDef) -> list:
    return [*graph.node, *(node for function in graph.library.function for node in function.node_def)]


def op_list(graph: GraphDef, seed: int) -> list[str]:
    """As models.op_list, over the functions' ops too. Seed 0 supports every op."""
    nodes = all_nodes(graph)
    if seed == 0:
        return ["--ops", ",".join(sorted({node.op for node in nodes}))]
    return models.op_list(GraphDef(node=nodes), random.Random(seed).getrandbits(32))


def sample(dtype: tf.DType, shape, rng: np.random.Generator) -> np.ndarray:
    """An empty string is also an empty tf.Example. No flag is set: dropout in a loop does not repeat."""
    if dtype == tf.string:
        return np.full(shape, b"", object)
    values = rng.random(shape) if dtype.is_floating else np.full(shape, not dtype.is_bool)
    return values.astype(dtype.as_numpy_dtype)


def make_feeds(graph: GraphDef, fetches: list[str], note: str) -> dict[str, np.ndarray]:
    """The feeds that a manifest note lists, and one for any other placeholder that the fetches need."""
    shapes = shapes_in(note)
    nodes = {node.name: node for node in graph.node}
    for name in sorted(oracle.needed(graph, fetches, shapes)):
        if nodes[name].op == "Placeholder":
            shapes[f"{name}:0"] = [abs(dim.size) for dim in nodes[name].attr["shape"].shape.dim]
    rng = np.random.default_rng(0)
    feeds = {}
    for tensor, shape in shapes.items():
        attrs = nodes[oracle.node_of(tensor)].attr
        feeds[tensor] = sample(tf.as_dtype(attrs["dtype" if "dtype" in attrs else "T"].type), shape, rng)
    return feeds


def make_runnable(meta_graph) -> None:
    """Seeds random ops, shrinks huge vocabularies, and replaces initial reads of checkpoints by constants."""
    graph = meta_graph.graph_def
    models.seed_random_ops(graph)
    meta_graph.meta_info_def.tensorflow_version = meta_graph.meta_info_def.tensorflow_version.replace(
        "head", "0"
    )
    nodes = {node.name: node for node in graph.node}
    variables = [node for node in graph.node if node.op in ("VariableV2", "VarHandleOp")]
    huge = [dim for node in variables for dim in node.attr["shape"].shape.dim if dim.size > 100_000]
    sizes = [dim.size for dim in huge]

    def restorer(assign) -> str:
        source = nodes[oracle.node_of(assign.input[1])]
        return source.input[0] if source.op == "Identity" else source.name

    for dim in huge:
        dim.size = 50
    for node in graph.node:
        if sizes:
            node.attr.pop("_output_shapes", None)
        if sizes and node.op == "Const" and node.attr["dtype"].type in (tf.int32, tf.int64):
            value = tf.make_ndarray(node.attr["value"].tensor)
            node.attr["value"].tensor.CopyFrom(
                tf.make_tensor_proto(np.where(np.isin(value, sizes), 50, value), value.dtype)
            )
        if node.op == "AssignVariableOp" and "checkpoint_initializer" in (source := restorer(node)):
            shape = [dim.size for dim in nodes[node.input[0]].attr["shape"].shape.dim]
            value = tf.make_tensor_proto(0.001, node.attr["dtype"].type, shape)
            attrs = {"value": {"tensor": value}, "dtype": {"type": value.dtype}}
            nodes[source].CopyFrom(v1.NodeDef(name=source, op="Const", attr=attrs))


def tensors_of(info) -> list[str]:
    """The names in a TensorInfo."""
    if info.HasField("coo_sparse"):
        return [name for _, name in info.coo_sparse.ListFields()]
    return [name for part in info.composite_tensor.components for name in tensors_of(part)] or [info.name]


def run_and_read_variables(session, steps: list[Step]) -> dict[str, np.ndarray]:
    results = {}
    for number, step in enumerate(steps):
        values = session.run(list(step.fetches), step.feeds)
        results |= {f"step {number}, {name}": value for name, value in zip(step.fetches, values, strict=True)}
    results |= session.run({f"variable {each.name}": each for each in v1.global_variables()})
    return {label: np.asarray(value) for label, value in results.items()}


def run_meta_graph(meta_graph, steps: list[Step], optimise: bool) -> dict[str, np.ndarray]:
    """Imports with all collections, runs the variables' initializers and then the steps."""
    with tf.Graph().as_default(), v1.Session(config=oracle.session_config(optimise)) as session:
        v1.train.import_meta_graph(type(meta_graph).FromString(meta_graph.SerializeToString()))
        session.run([each.initializer for each in v1.global_variables() + v1.local_variables()])
        return run_and_read_variables(session, steps)


def run_saved_model(folder: Path, tags, steps: list[Step]) -> dict[str, np.ndarray]:
    """Loads with the v1 loader, which restores the variables and runs the init op."""
    config = oracle.session_config(optimise=True)
    config.allow_soft_placement = True
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        meta_graph = v1.saved_model.load(session, list(tags), str(folder))
        if not v1.get_collection("saved_model_main_op") + v1.get_collection("legacy_init_op"):
            session.run(v1.get_collection("table_initializer"), get_asset_tensors(str(folder), meta_graph))
        return run_and_read_variables(session, steps)


def call_signature(folder: Path, tags, name: str, arguments) -> dict[str, np.ndarray]:
    """Loads with tf.saved_model.load, and gives the signature's outputs and the variables."""
    model = tf.saved_model.load(str(folder), list(tags))
    function = model.signatures[name]
    outputs = function(**{key: tf.constant(value) for key, value in arguments.items()})
    values = tf.nest.flatten([outputs, list(function.variables)], expand_composites=False)
    return {f"value {number}": value.numpy() for number, value in enumerate(values)}


def assert_same(expected: dict[str, np.ndarray], actual: dict[str, np.ndarray]) -> None:
    assert expected
    found = oracle.differences(expected, actual)
    assert not found, found[:3]
