"""TensorFlow's side of the differential runs; see random_jobs.Subject."""

import gc
import random
import re
from collections.abc import Callable

import engines
import numpy as np
import oracle
import random_graphs
import random_rules
import stages
import tensorflow as tf
from differentiated_subject import DifferentiatedSubject
from oracle import Baseline, Step
from random_jobs import Interface
from varied_graphs import VariedBuilder
from wrapped import all_nodes

gc.freeze()  # Otherwise each full collection walks all of TensorFlow's modules.
RULES = random_rules.rules()
DEFEAT_THE_OPTIMISERS = {
    158,  # They leave an unread input of an IdentityN as the only path to an effect, and then prune it.
    2196,  # They hang on the untouched graph, past the session's timeout.
}


class GraphSubject:
    suffix = ".pb"
    passes = (
        "fuse",
        "fuse(device=cpu)",
        "layout(preset=mkl-native)",
        "simplify",
        "simplify(exact)",
        "fold",
        "lower",
    )
    flags = ("stateful", "engine")
    rules = RULES

    def __init__(self, seed: int) -> None:
        rng = random.Random(f"use {seed}")
        made = random_graphs.generate(seed, VariedBuilder)
        self.graph, self.scenario = made.graph, rng.choice([made.bare, made.declared])
        self.model = self.graph.SerializeToString(deterministic=True)
        self.interface = Interface(*(names.split(",") for names in self.scenario.options[1::2]))
        upkeep = [node.name for node in self.graph.node if re.fullmatch(r"v\d_(init|state)", node.name)]
        self.run_apart = upkeep if self.interface.outputs else []
        self.optimisers = (False, True) if rng.random() < 0.25 else (False,)  # They double a case's time.
        # They also turn `-a + b` into `b - a` even if `-a` is fed.
        if seed in DEFEAT_THE_OPTIMISERS or any(name.startswith("Neg") for name in self.interface.inputs):
            self.optimisers = (False,)
        self.inlining = (rng.random() < 0.6,)
        steps = self.scenario.steps
        self.step = rng.choice([step for step in steps if step.fetches[0] not in upkeep])
        self.init = steps[0] if upkeep else Step([])
        fetches = [name if name == "effects" else oracle.tensor_of(name) for name in self.step.fetches]
        self.cut = Interface(list(map(oracle.tensor_of, self.step.feeds)), fetches)

    def ops(self, model: bytes) -> list[str]:
        return sorted({node.op for node in all_nodes(oracle.as_graph(model))})

    def node_names(self, model: bytes) -> list[str]:
        return sorted(node.name for node in oracle.as_graph(model).node)

    def check(self, model: bytes) -> list[str]:
        graph = engines.to_calls(oracle.as_graph(model))
        modes = Baseline(self.graph, self.scenario.steps).check(graph, self.optimisers, self.inlining)
        return [f"with {mode}" for mode in modes]

    def check_cut(self, run: Callable[[dict, stages.Runner], dict]) -> None:
        """A sub-model has no initializers, so each file's variables are set before it and read after it."""
        feeds = {oracle.tensor_of(name): value for name, value in self.step.feeds.items()}
        states: dict[str, np.ndarray] = {}

        def run_model(model: bytes, fetches: list[str], given: dict) -> list:
            graph = oracle.imported(engines.to_calls(oracle.as_graph(model)))
            with graph.as_default(), tf.compat.v1.Session(config=oracle.session_config(False)) as session:
                variables = [op for op in graph.get_operations() if op.type in ("VariableV2", "VarHandleOp")]
                assert states.keys().isdisjoint(op.name for op in variables), "two stages have one variable"
                accesses = {op.name: self.accesses(op) for op in variables}
                session.run([assign for assign, _ in accesses.values()])
                values = session.run(fetches, given)
                states.update(session.run({name: read for name, (_, read) in accesses.items()}))
            return values

        starts = {name.removesuffix("_start"): value for name, value in self.init.feeds.items()}
        expected = dict(zip(self.cut.outputs, run_model(self.model, self.cut.outputs, feeds), strict=True))
        expected |= states
        states.clear()
        actual = starts | run(feeds, lambda path, *rest: run_model(path.read_bytes(), *rest)) | states
        arrays = ({name: np.asarray(value) for name, value in each.items()} for each in (expected, actual))
        found = oracle.differences(*arrays)
        assert not found, "\n".join(found)

    def accesses(self, variable: tf.Operation) -> tuple[tf.Operation, tf.Tensor]:
        start, (handle,) = self.init.feeds[f"{variable.name}_start"], variable.outputs
        if variable.type == "VariableV2":
            return tf.raw_ops.Assign(ref=handle, value=start).op, handle
        read = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)
        return tf.raw_ops.AssignVariableOp(resource=handle, value=start), read


def RandomSubject(seed: int) -> GraphSubject | DifferentiatedSubject:
    """It stands for a class, as in the other runtime."""
    return DifferentiatedSubject(seed, RULES) if seed % 4 == 3 else GraphSubject(seed)
