"""Random calls with random arguments, also from inside callbacks. Any may raise, but none may crash."""

import gc
import inspect
import os
import random
import sys
import warnings

import graft
import numpy as np
import pytest
from models import BRANCHES, META_GRAPH, parsed

OPS = [
    "Neg",
    "Add",
    "Identity",
    "Reshape",
    "Split",
    "If",
    "Const",
    "Constant",
    "Initializer",
    "Merge",
    "Switch",
    "f",
    "",
]
KEYS = ["value", "axis", "T", "dtype", "shape", "f", "then_branch", "strides", "N", "", "\udcff"]
VALUES = [
    0,
    -1,
    3,
    1 << 40,
    0.5,
    True,
    None,
    "",
    "x",
    "a\0b",
    "float32",
    "\ud800",
    b"\xff",
    [],
    [1, -1],
    (None, 2),
    {"batch": 2},
    np.ones((2, 0)),
    np.arange(4),
    np.ones((4, 2), "f"),
    np.array(["a"]),
    graft.Type("int4"),
    graft.Shape((1 << 62, 4)),
    graft.RawAttr("function", ("f",)),
    graft.RawAttr("opaque", encoded=b"\x0a\x7f"),
    graft.RawAttr("tensor", (("int8", (9,), b""),)),
    graft.RawAttr("int"),
    graft.RawAttr("reference", ("v",)),
]
PIPELINES = [
    "sort",
    "simplify",
    "inline(all)",
    "infer-shapes",
    "prune",
    "cse",
    "partition(ops=[Neg,Add,Relu])",
    "fold",
]
EXPECTED = (
    graft.Error,
    TypeError,
    ValueError,
    LookupError,
    AttributeError,
    OverflowError,
    MemoryError,
    RecursionError,
)


class Raised(Exception):
    pass


class Misuser:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.depth = self.successes = 0
        self.graphs, self.arrays = [], []
        self.parts = {graft.Region: [], graft.Node: [], graft.Tensor: []}
        self.load()

    def load(self):
        source = self.pick(["export.onnx", "frozen.pb", META_GRAPH, None])
        format = "metagraph" if source is META_GRAPH else None
        graph = graft.load(source, format=format) if source else parsed(BRANCHES)
        self.graphs.append(graph)
        self.keep(
            [graph.regions, *(region.nodes for region in graph.regions), [node.outputs for node in graph]]
        )

    def keep(self, result):
        if isinstance(result, dict):
            result = list(result.values())
        if isinstance(result, list | tuple):
            for each in result[:100]:
                self.keep(each)
        elif isinstance(result, np.ndarray) and result.size < 10_000:
            self.arrays.append((result, result.tobytes()))
        elif type(result) in self.parts:
            self.parts[type(result)].append(result)

    def part(self, kind):
        """Mostly a recent one, which is likely to be in the newest graph."""
        return self.pick(self.parts[kind][-25:] if self.random.random() < 0.8 else self.parts[kind])

    def callback(self, subject):
        self.keep(subject)
        if self.depth < 2 and self.random.random() < 0.3:
            self.steps(4)
        if self.random.random() < 0.02:
            raise Raised
        return self.random.random() < 0.8

    def argument(self, name):
        nodes, tensors = ([self.part(kind) for _ in range(3)] for kind in (graft.Node, graft.Tensor))
        count = self.random.randrange(4)
        fitting = {
            "op": OPS,
            "name": [f"n{self.random.randrange(50)}", "x", "f", "else_branch"],
            "inputs": [tensors[:count], [None, tensors[0]]],
            "outputs": [count, ["o"], tensors[:1]],
            "attrs": [{self.pick(KEYS): self.pick(VALUES) for _ in range(count)}],
            "nodes": [nodes[:count]],
            "controls": [nodes[:count]],
            "source": nodes,
            "tensor": tensors,
            "replacement": nodes + tensors,
            "index": [0, 1],
            "type": ["float32", "int64", "string", "resource"],
            "other": self.graphs,
            "pipeline": [[self.pick([*PIPELINES, self.callback]) for _ in range(count)]],
            "rules": ["rule r { y = Neg(x) => y = Abs(x) }", "rule r { y = Add(a, b) => y = a }"],
            "notation": [BRANCHES, "q = Neg(x)"],
            "supports": [self.callback],
            "accepts": [self.callback],
            "backend": ["qnn", {"ops": OPS[:4], "static_shapes": False}],
            "format": ["dot"],
            "stages": [1, 2],
        }
        if name in ("path", "folder"):
            return self.pick(["out.onnx", "out.pb", "out.dot", "stages", "export.onnx/out"])
        return self.pick(
            fitting.get(name, VALUES) if self.random.random() < 0.95 else VALUES + nodes + tensors
        )

    def call(self, method):
        parameters = inspect.signature(method).parameters.values()
        chance = {"supports": 0.5, "simplify": 0.3, "inputs": 0.1, "attrs": 0.5}
        keywords = {
            each.name: self.argument(each.name)
            for each in parameters
            if each.default is each.empty
            or self.random.random() < chance.get(each.name, 0.8 / len(parameters))
        }
        if method.__name__ == "add_node":
            keywords["inputs"] = self.argument("inputs")
        return method(**keywords)

    def step(self):
        graph = self.graphs[-1]
        target = self.pick(
            [graph, self.pick(self.graphs), *map(self.part, self.parts), self.part(graft.Node)]
        )
        name = self.pick([name for name in dir(target) if name[0] != "_" and name != "to_proto"])
        member = getattr(type(target), name)
        if name == "close" and self.random.random() < 0.7:
            return self.load()
        if name == "transaction":
            with target.transaction():
                self.steps(8)
                raise Raised
        if name == "attrs":
            self.keep(dict(target.attrs))
            return target.attrs.update(self.argument("attrs"))
        if not isinstance(member, property):
            return self.call(getattr(target, name))
        if member.fset and self.random.random() < 0.5:
            setattr(target, name, self.argument(name))
        return getattr(target, name)

    def steps(self, count):
        self.depth += 1
        for _ in range(count):
            graph = self.graphs[-1]
            before = snapshot(graph) if self.depth == 1 else None
            try:
                result = self.step()
                self.keep(result)
                repr(result)
                self.successes += 1
            except (Raised, *EXPECTED) as error:
                if (
                    isinstance(error, Raised)
                    and before
                    and graph is self.graphs[-1]
                    and len(self.graphs) == 1
                ):
                    assert snapshot(graph) in (before, None)
            if self.depth == 1 and self.random.random() < 0.02:
                self.load()
        self.depth -= 1


def snapshot(graph):
    try:
        return graph.to_notation(brief=False)
    except graft.Error:
        return None


@pytest.mark.parametrize("seed", range(int(os.environ.get("GRAFT_SEEDS", "30"))))
def test_random_misuse(seed):
    misuser = Misuser(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", graft.GraftWarning)
        misuser.steps(400)
    assert misuser.successes > 100
    for graph in misuser.graphs:
        graph.close()
    assert all(array.tobytes() == contents for array, contents in misuser.arrays)


def test_calls_keep_and_drop_no_references():
    def use():
        Misuser(0).steps(200)
        gc.collect()
        sys._clear_type_cache()  # It keeps the names that C code has looked up.
        return sys.getallocatedblocks(), *map(sys.getrefcount, (None, True, False))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", graft.GraftWarning)
        counts = [use() for _ in range(6)]
    assert all(abs(last - earlier) < 20 for earlier, last in zip(counts[2], counts[-1], strict=True)), counts
