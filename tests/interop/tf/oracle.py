"""Runs GraphDefs in TensorFlow and compares their results.

Inlining hides faults of the call as a unit, and not inlining hides lost control edges, so a rewritten
graph runs in every combination of optimisers on or off and calls inlined or not.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

GraphDef = tf.compat.v1.GraphDef
TIMEOUT_MS = 20_000  # Turns a deadlock into an error.


@dataclass(frozen=True)
class Step:
    """One Session.run. A fetch is a tensor, or a node, which stands for all its outputs."""

    fetches: Sequence[str]
    feeds: Mapping[str, object] = field(default_factory=dict)


def as_graph(model: GraphDef | bytes) -> GraphDef:
    return GraphDef.FromString(model) if isinstance(model, bytes) else model


def node_of(reference: str) -> str:
    return reference.lstrip("^").partition(":")[0]


def tensor_of(reference: str) -> str:
    return reference if ":" in reference else f"{reference}:0"


def calls(graph: GraphDef) -> list:
    """The call nodes that graft made."""
    return [node for node in graph.node if "_graft_backend" in node.attr and "f" in node.attr]


def sinks(graph: GraphDef) -> list[str]:
    read = {node_of(source) for node in graph.node for source in node.input}
    return [node.name for node in graph.node if node.name not in read]


def needed(graph: GraphDef, fetches: Iterable[str], fed: Iterable[str] = ()) -> set[str]:
    """The nodes that run for these fetches when the `fed` tensors are given."""
    inputs = {node.name: node.input for node in graph.node}
    cut = set(map(tensor_of, fed))
    found, pending = set(), list(fetches)
    while pending:
        reference = pending.pop()
        if tensor_of(reference) not in cut and (name := node_of(reference)) not in found:
            found.add(name)
            pending.extend(inputs[name])
    return found


def without_inlining(graph: GraphDef) -> GraphDef:
    marked = GraphDef()
    marked.CopyFrom(graph)
    functions = {function.signature.name: function for function in marked.library.function}
    for call in calls(marked):
        call.attr["_noinline"].b = True
        functions[call.attr["f"].func.name].attr["_noinline"].b = True
    return marked


def imported(model: GraphDef | bytes) -> tf.Graph:
    with tf.Graph().as_default() as graph:
        # Importing fills in default attributes, so it gets a copy.
        tf.import_graph_def(GraphDef.FromString(as_graph(model).SerializeToString()), name="")
    return graph


def session_config(optimise: bool) -> tf.compat.v1.ConfigProto:
    config = tf.compat.v1.ConfigProto(device_count={"CPU": 2}, operation_timeout_in_ms=TIMEOUT_MS)
    if not optimise:
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    return config


def run(graph: tf.Graph, steps: Sequence[Step], optimise: bool = True) -> dict[str, np.ndarray]:
    """Runs the steps in one new session, and labels each value with its step and tensor."""
    results = {}
    with tf.compat.v1.Session(graph=graph, config=session_config(optimise)) as session:
        for number, step in enumerate(steps):
            wanted = {}
            for element in map(graph.as_graph_element, step.fetches):
                for each in getattr(element, "outputs", None) or [element]:
                    wanted[f"step {number}, {each.name}"] = each
            results |= session.run(wanted, {tensor_of(name): value for name, value in step.feeds.items()})
    return {label: np.asarray(value) for label, value in results.items()}


def differences(expected: Mapping[str, np.ndarray], actual: Mapping[str, np.ndarray]) -> list[str]:
    def same(left: np.ndarray, right: np.ndarray) -> bool:
        if (left.dtype, left.shape) != (right.dtype, right.shape):
            return False
        if left.dtype.kind == "f":
            return np.allclose(right, left, rtol=1e-4, atol=1e-5, equal_nan=True)
        return np.array_equal(left, right)

    return [
        f"{label}: expected {value!r}, got {actual.get(label)!r}"
        for label, value in expected.items()
        if label not in actual or not same(value, actual[label])
    ]


class Baseline:
    """What the untouched graph gives for some steps.

    TensorFlow's optimisers change the results of some graphs with v1 control flow. For such a graph
    `optimisers_agree` is false, and only the runs without optimisers are compared.
    """

    def __init__(self, model: GraphDef | bytes, steps: Sequence[Step]) -> None:
        self.graph = imported(model)
        self.steps = steps
        self.results = run(self.graph, steps, optimise=False)

    @functools.cached_property
    def optimisers_agree(self) -> bool:
        try:
            return not differences(self.results, run(self.graph, self.steps))
        except tf.errors.OpError:
            return False

    def check(self, model: GraphDef | bytes, optimisers=(False, True), inlining=(True, False)) -> list[str]:
        """Asserts that the model gives the same results in these modes, and names those that ran."""
        rewritten, modes, faults = as_graph(model), [], []
        for inline in inlining if calls(rewritten) else (True,):
            graph = imported(rewritten if inline else without_inlining(rewritten))
            for optimise in (each for each in optimisers if not each or self.optimisers_agree):
                try:
                    found = differences(self.results, run(graph, self.steps, optimise))
                except tf.errors.OpError as error:
                    found = [f"{type(error).__name__}: {error.message}"]
                inlined = "inlining allowed" if inline else "_noinline"
                modes.append(f"optimisers {'on' if optimise else 'off'}, {inlined}")
                faults += [f"[{modes[-1]}] {fault}" for fault in found[:3]]
        assert not faults, "\n".join(faults)
        return modes


def assert_same_results(before: GraphDef | bytes, after: GraphDef | bytes, steps: Sequence[Step]) -> None:
    """Compares in every mode, for a graph that TensorFlow's optimisers are known to get right."""
    baseline = Baseline(before, steps)
    assert baseline.optimisers_agree, "the untouched graph's results depend on the optimisers"
    baseline.check(after)
