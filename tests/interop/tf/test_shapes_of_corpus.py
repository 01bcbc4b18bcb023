"""The shapes of public models, with the stated ones removed."""

import re

import inferred
import manifest
import models
import numpy as np
import oracle
import tensorflow as tf
from corpus import shapes_in
from needs import missing
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

v1 = tf.compat.v1
# Their state cannot be zeros: cluster centres that have no shape yet, and lookup tables.
NOT_RUN = {"TensorFlow.NET__kmeans.meta", "tfx__taxi_serving", "tfx__transform_fn"}


def job_of(entry: manifest.Entry) -> tuple[oracle.GraphDef, list[str]]:
    """The main graph, and the nodes that the manifest's note fetches."""
    if entry.folder == "graphdef":
        return oracle.as_graph(entry.path.read_bytes()), re.findall(r"fetch (\S+)", entry.run_note)
    if entry.folder == "metagraph":
        meta = v1.MetaGraphDef.FromString(entry.path.read_bytes())
    else:
        meta = SavedModel.FromString((entry.path / "saved_model.pb").read_bytes()).meta_graphs[0]
    signatures = (meta.signature_def[key] for key in re.findall(r"signature (\w+)", entry.run_note))
    outputs = [
        output.name for signature in signatures for output in signature.outputs.values() if output.name
    ]
    return meta.graph_def, outputs or re.findall(r"fetch (\S+)", entry.run_note)


def part_of(model: oracle.GraphDef, names: set[str]) -> tf.Graph:
    part = oracle.GraphDef(
        versions=model.versions, library=model.library, node=[n for n in model.node if n.name in names]
    )
    for node in part.node:
        node.device = ""
        node.attr.pop("_class", None)
    return oracle.imported(part)


def run(graph: tf.Graph, entry: manifest.Entry, fetches: list[str]) -> dict[str, np.ndarray]:
    """All tensors that can be fetched, with ones as inputs and zeros in the variables."""
    ops = {op.name: op for op in graph.get_operations()}
    noted = {name: shape for name, shape in shapes_in(entry.run_note).items() if oracle.node_of(name) in ops}
    needed = oracle.needed(graph.as_graph_def(), fetches, noted)
    feeds, starts = {}, []
    with graph.as_default(), inferred.session(graph) as session:
        for name, op in ops.items():
            if f"{name}:0" in noted or (op.type == "Placeholder" and name in needed):
                (x,) = op.outputs
                shape = noted[x.name] if x.name in noted else [size or 1 for size in x.shape]
                sound = models.noise_wav(np.random.default_rng(0))
                feeds[x.name] = np.full(shape, sound, object) if x.dtype == tf.string else np.ones(shape)
            elif op.type in ("Variable", "VariableV2", "VarHandleOp"):
                zeros = tf.zeros([size.size for size in op.get_attr("shape").dim], op.get_attr("dtype"))
                assign = tf.raw_ops.AssignVariableOp if op.type == "VarHandleOp" else tf.raw_ops.Assign
                starts.append(
                    assign(**{"resource" if op.type == "VarHandleOp" else "ref": op.outputs[0]}, value=zeros)
                )
        session.run(starts)
        return session.run({x.name: x for x in outside_flow(graph) if x.op.name in needed}, feeds)


def outside_flow(graph: tf.Graph) -> list[tf.Tensor]:
    """The tensors that are in no v1 loop or branch."""
    depths: dict[tf.Operation, int] = {}
    for op in graph.get_operations():  # Importing has sorted them.
        sources = [x.op for x in op.inputs] + op.control_inputs
        step = {"Switch": 1, "Enter": 1, "Merge": -1, "Exit": -2}.get(op.type.removeprefix("Ref"), 0)
        heads_loop = any(source.type.endswith("NextIteration") for source in sources)
        depths[op] = max((depths.get(source, 0) for source in sources), default=0) + (
            0 if heads_loop else step
        )
    return [tensor for tensor in inferred.fetchable(graph) if depths[tensor.op] == 0]


def forward_part(model: oracle.GraphDef, fetches: list[str]) -> set[str]:
    """What the fetches need or, if they are a training step, what its predictions do."""
    if re.search("Adam|GradientDescent|train_op", fetches[0]):
        last = re.compile(r"(.*/)?(ArgMax|predictions|Prediction)|proj/Reshape_1")
        fetches = [node.name for node in model.node if last.fullmatch(node.name)][:1]
    return oracle.needed(model, fetches)


def test_the_corpus(graft):
    """The counts are of the tensors that inference needs, other than constants."""
    folders = ("graphdef", "metagraph", "savedmodel")
    entries = [entry for folder in folders for entry in manifest.entries(folder) if entry.runs]
    if not entries:
        missing("GRAFT_CORPUS does not name a corpus with TensorFlow's models")
    ranked, static, static_on_import, compared = [], 0, 0, 0
    for entry in entries:
        model, fetches = job_of(entry)
        for node in model.node:
            if node.op != "Placeholder":
                node.attr.pop("_output_shapes", None)
        said = inferred.tensors(graft, model)
        ops = part_of(model, forward_part(model, fetches)).get_operations()
        tensors = [tensor for op in ops if op.type != "Const" for tensor in op.outputs]
        ranked += [said[tensor.name]["shape"] is not None for tensor in tensors]
        static += sum(inferred.is_static(said[tensor.name]) for tensor in tensors)
        static_on_import += sum(tensor.shape.is_fully_defined() for tensor in tensors)

        written = oracle.as_graph(graft.rewrite("run", model, "--passes", "infer-shapes"))
        graph = part_of(written, oracle.needed(model, fetches))
        if entry.path.name not in NOT_RUN:
            values = run(graph, entry, fetches)
            assert inferred.contradictions(said, values) == [], entry.path.name
            compared += len(values)
    print(f"{len(ranked)} tensors, {np.mean(ranked):.1%} with a rank, {static} static ({static_on_import})")
    assert np.mean(ranked) >= 0.95
    assert static > static_on_import
    assert compared > len(ranked)
