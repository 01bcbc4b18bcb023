"""ONNX Runtime's side of the differential runs; see random_jobs.Subject."""

import random
from collections import Counter
from collections.abc import Callable

import models
import numpy as np
import onnx
import oracle
import random_models
import stages
from random_jobs import Interface
from random_models import described
from varied_models import VariedGenerator

TOLERANCE = 1e-4


def runtime_ops(model: bytes) -> Counter[str]:
    return Counter(
        node.op_type for node in oracle.nodes(oracle.as_model(model)) if node.domain == "com.microsoft"
    )


class RandomSubject:
    suffix = ".onnx"
    passes = ("fuse", "fuse(device=cpu)", "simplify", "simplify(exact)", "fold", "lower")
    flags = ("split-quantized",)
    run_apart = ()
    rules = """
        rule identity { out = Identity(x) => out = x }
        rule subtract { out = Sub(x, y) => n = Neg(y); out = Add(x, n) }
        rule even { n = Neg(x); out = Abs(n) => out = Abs(x) }
        rule odd { n = Neg(x); out = Tanh(n) => t = Tanh(x); out = Neg(t) }
        rule halves { both = Concat(x, y); out = Split(both) -> 2 => out = (x, y) }
        rule siblings { low = Min(x, y); out = Max(x, y) => t = Min(y, x, x); out = Max(y, x, t); low = t }
        rule sequence { list = SequenceConstruct(_, y); out = SequenceAt(list, _) => out = y }"""

    def __init__(self, seed: int) -> None:
        rng = random.Random(f"use {seed}")
        made = random_models.generate(seed, VariedGenerator)
        self.model = made.model.SerializeToString()
        self.optimise = rng.random() < 0.25
        own = sorted({value.name for value in made.model.graph.output})
        free = [name for name in made.inner if name not in own]
        declared = rng.sample(free, min(len(free), rng.choice([0, 0, 2, 3])))
        self.fed, self.fetched = declared[:1], declared[1:]
        self.cut = Interface(["x", "y", "c", "default", *self.fed], own + self.fetched)
        self.interface = self.cut if declared else Interface()
        fed = dict.fromkeys(self.fed, np.float32([[0.3, -0.7, 0.1], [0.9, 0.5, -0.2]]))
        self.feeds = [feeds | fed for feeds in made.feeds]

    def ops(self, model: bytes) -> list[str]:
        """Never none, though pruning can leave a model without nodes."""
        return sorted(set(map(models.op_name, oracle.nodes(oracle.as_model(model))))) or ["Identity"]

    def node_names(self, model: bytes) -> list[str]:
        return sorted(node.name or node.output[0] for node in oracle.as_model(model).graph.node)

    def exposed(self, source: bytes) -> onnx.ModelProto:
        """With the declared values among its inputs and outputs, where the runtime can reach them."""
        model = oracle.as_model(source)
        graph = model.graph
        for name in self.fed:
            (names,) = [node.output for node in graph.node if name in node.output] or [None]
            if names:
                names[list(names).index(name)] = f"{name}_unfed"
            else:
                (tensor,) = (each for each in graph.initializer if each.name == name)
                graph.initializer.remove(tensor)
        graph.input.extend(map(described, self.fed))
        graph.output.extend(map(described, self.fetched))
        return model

    def check(self, model: bytes) -> list[str]:
        baseline = oracle.Baseline(self.exposed(self.model), *self.feeds, optimise=self.optimise)
        # The checker cannot type the results of a function in which `fuse` put one of the runtime's own ops.
        baseline.passes_checker &= not runtime_ops(model) - runtime_ops(self.model)
        baseline.check(self.exposed(model), TOLERANCE)
        return [f"with optimisers {'on' if self.optimise else 'off'}"]

    def check_cut(self, run: Callable[[dict, stages.Runner], dict]) -> None:
        feeds = self.feeds[1]
        values = run(feeds, lambda path, fetches, given: oracle.session(path).run(fetches, given))
        for name, expected in oracle.run(self.exposed(self.model), feeds):
            oracle.assert_same_value(values[name], expected, name, TOLERANCE)
