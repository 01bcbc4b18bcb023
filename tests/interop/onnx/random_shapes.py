"""Seeded random models of ops that change shapes, and of arithmetic on shapes, checked against ONNX Runtime.

A model grows a node at a time. Each node is run alone on several feeds with sizes from 0 up, and stays if
enough of them survive. tests/interop/shape_runs runs this file on a range of seeds.
"""

import functools
import math
import multiprocessing
import os
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnx
import oracle
import stated_shapes
from command import Graft
from onnx import TensorProto, helper, numpy_helper

FEEDS = 10
SYMBOLS = ("n", "m", "k")
SIZES = (0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 12)
MOST_ELEMENTS = 6000
HIGHEST, LOWEST = 2**63 - 1, -(2**63)
DOMAIN = "local"


class RejectedError(Exception):
    """The node does not run on enough feeds, or there is nothing for it to read."""


def model_of(graph: onnx.GraphProto, opset: int, functions: Iterable = ()) -> onnx.ModelProto:
    imports = [helper.make_opsetid("", opset), helper.make_opsetid(DOMAIN, 1)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10, functions=functions)


def type_of(value) -> onnx.TypeProto:
    if isinstance(value, list):
        return helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), None)


@functools.lru_cache(maxsize=1500)
def session_of(model: bytes):
    try:
        return oracle.session(model)
    except Exception:  # ONNX Runtime's errors have no common base.
        return None


def is_undefined(op: str, inputs: list, attrs: dict) -> bool:
    """Whether ONNX Runtime would crash on an empty input, or give it a shape against the specification."""
    if op in ("OneHot", "TopK", "Einsum", "GatherND"):
        return not all(value.size for value in inputs)
    if op.startswith(("Reduce", "Arg")) and not inputs[0].size and oracle.RELEASE < (1, 32):
        axes = inputs[1] if len(inputs) > 1 else attrs.get("axes", [attrs.get("axis", 0)])
        return min(axes) < 0 if len(axes) else "noop_with_empty_axes" in attrs  # It overlooks both.
    if op == "MatMul":  # It lets an empty axis stand for any.
        if inputs[0].shape[-1:] != inputs[1].shape[-2:][:1]:
            return True
        sizes = zip(*(value.shape[-3::-1] for value in inputs), strict=False)
        return any(a != b and 1 not in (a, b) for a, b in sizes)
    if op in ("Concat", "ConcatFromSequence"):  # It overlooks the sizes of an empty part.
        shapes = [list(part.shape) for part in (inputs if op == "Concat" else inputs[0])]
        for shape in shapes:
            if -len(shape) <= attrs["axis"] < len(shape) and not attrs.get("new_axis"):
                shape[attrs["axis"]] = 0
        return any(shape != shapes[0] for shape in shapes)
    return False


class Scope:
    """A growing graph, body or function. `values` has each name's value for each feed that runs."""

    def __init__(self, rng: random.Random, opset: int, outer: "Scope | None" = None) -> None:
        self.rng, self.opset, self.outer = rng, opset, outer
        self.root: Scope = outer.root if outer else self
        self.depth: int = outer.depth + 1 if outer else 0
        self.values: dict[str, dict] = dict(outer.values) if outer else {}
        self.feeds: set[int] = set(outer.feeds if outer else range(FEEDS))
        self.nodes: list[onnx.NodeProto] = []
        self.inner: dict[str, dict] = {}  # The values of bodies and functions, for the feeds that run them.
        self.constants: dict[str, np.ndarray] = {}
        self.functions: list[onnx.FunctionProto] = []
        self.count = 0

    def name(self) -> str:
        self.root.count += 1
        return f"v{self.root.count}"

    def sample(self, name: str):
        return self.values[name][min(self.feeds)]

    def pick(self, wanted: Callable[[np.ndarray], bool], kind: type = np.ndarray) -> str:
        names = [name for name in self.values if name not in self.root.constants]
        names = [name for name in names if isinstance(self.sample(name), kind) and wanted(self.sample(name))]
        if not names:
            raise RejectedError
        return self.rng.choice(names[-4:] if self.rng.random() < 0.6 else names)

    def tensor(self, low: int = 0, high: int = 5) -> str:
        return self.pick(lambda value: value.dtype == np.float32 and low <= value.ndim <= high)

    def any_tensor(self, low: int = 0) -> str:
        return self.tensor(low) if self.rng.random() < 0.7 else self.pick(lambda value: value.ndim >= low)

    def rank(self, name: str) -> int:
        return self.sample(name).ndim

    def axis(self, name: str, extra: int = 0) -> int:
        rank = max(self.rank(name) + extra, 1)
        return self.rng.randrange(-rank if self.opset >= 11 else 0, rank)

    def axes(self, name: str, least: int = 1) -> list[int]:
        rank = self.rank(name)
        chosen = self.rng.sample(range(rank), self.rng.randint(min(least, rank), min(rank, 2)))
        return [axis - self.rng.choice([0, rank]) * (self.opset >= 11) for axis in chosen]

    def constant(self, value, dtype: type = np.int64) -> str:
        name, array = self.name(), np.array(value, dtype)
        self.root.constants[name] = array
        self.values[name] = dict.fromkeys(range(FEEDS), array)
        self.nodes.append(helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array)))
        return name

    def number(self, *choices: int) -> str:
        """A vector of one: one of the choices, a size, or the result of earlier arithmetic."""
        chance = self.rng.random()
        if chance < 0.4:
            return self.constant([self.rng.choice(choices or range(-3, 6))])
        if chance < 0.7:
            return self.size(self.tensor(1))
        name = self.pick(lambda value: value.dtype == np.int64 and value.shape == (1,))
        if any(self.values[name][feed].shape != (1,) for feed in self.feeds):
            raise RejectedError
        return name

    def size(self, name: str, axis: int | None = None) -> str:
        axis = self.axis(name) if axis is None else axis
        return self.add("Gather", self.add("Shape", name), self.constant([axis]))

    def vector(self, length: int, *choices: int) -> str:
        if not length or self.rng.random() < 0.3:
            return self.constant([self.rng.choice(choices) for _ in range(length)])
        return self.add("Concat", *(self.number(*choices) for _ in range(length)), axis=0)

    def scalar(self, name: str) -> str:
        return self.add("Reshape", name, self.constant([]))

    def small(self, sizes: str, times: str | None = None) -> str:
        """Guards against a huge result, before it is made."""
        for feed in self.feeds:
            count = math.prod(abs(int(size)) + 1 for size in self.values[sizes][feed].flat)
            if count * (self.values[times][feed].size + 1 if times else 1) > 50 * MOST_ELEMENTS:
                raise RejectedError
        return sizes

    def add(self, op: str, *inputs: str, outputs: int = 1, reads: Iterable[str] = (), **attrs) -> str:
        """Runs a node and keeps it. `reads` is what its bodies capture."""
        if not self.feeds:
            raise RejectedError
        attrs = {name: value for name, value in attrs.items() if value is not None}
        domain = DOMAIN if op.startswith("f") else None
        # Plain nodes get the same names each time, so that their sessions can be used again.
        local = {name: name if reads else f"in{i}" for i, name in enumerate([*inputs, *reads]) if name}
        results = [f"out{i}" for i in range(outputs)]
        node = helper.make_node(op, [local.get(name, "") for name in inputs], results, domain=domain, **attrs)
        graph = helper.make_graph(
            [node],
            "node",
            [helper.make_value_info(own, type_of(self.sample(name))) for name, own in local.items()],
            [onnx.ValueInfoProto(name=name) for name in results],
        )
        functions = self.root.functions if domain or reads else ()
        session = session_of(model_of(graph, self.opset, functions).SerializeToString())
        runs = {}
        for feed in self.feeds if session else ():
            if is_undefined(op, [self.values[name][feed] for name in inputs if name], attrs):
                continue
            try:
                runs[feed] = session.run(None, {own: self.values[name][feed] for name, own in local.items()})
            except Exception:
                continue
        arrays = [value for run in runs.values() for value in run if isinstance(value, np.ndarray)]
        is_large = any(math.prod(size or 1 for size in value.shape) > MOST_ELEMENTS for value in arrays)
        if is_large or len(runs) < max(len(self.feeds) - 3, 3):
            raise RejectedError
        self.feeds = set(runs)
        names = [self.name() for _ in results]
        for index, name in enumerate(names):
            self.values[name] = {feed: run[index] for feed, run in runs.items()}
        self.nodes.append(helper.make_node(op, inputs, names, domain=domain, **attrs))
        return names[0]

    def grow(self, steps: int, choices: list | None = None) -> None:
        for _ in range(steps):
            before = dict(self.values), set(self.feeds), list(self.nodes), dict(self.inner)
            try:
                self.rng.choice(choices or STEPS)(self)
            except RejectedError:
                self.values, self.feeds, self.nodes, self.inner = before

    def own(self) -> dict[str, dict]:
        names = (name for node in self.nodes for name in node.output if name in self.values)
        return {name: self.values[name] for name in names} | self.inner

    def result(self) -> str:
        return self.add("Identity", self.tensor())

    def adopt(self, body: "Scope", runs: Callable[[int], bool]) -> None:
        for name, values in body.own().items():
            self.inner[name] = {feed: values[feed] for feed in body.feeds & set(values) if runs(feed)}

    def described(self, name: str, ranked: bool = False) -> onnx.ValueInfoProto:
        value = helper.make_value_info(name, type_of(self.sample(name)))
        if ranked:
            value.type.tensor_type.shape.SetInParent()
        return value

    def argument(self, values: dict) -> str:
        name = self.name()
        self.values[name] = values
        return name

    def graph(self, inputs: list[onnx.ValueInfoProto], outputs: list[str]) -> onnx.GraphProto:
        return helper.make_graph(self.nodes, self.name(), inputs, [self.described(name) for name in outputs])

    def model(self, inputs: list[onnx.ValueInfoProto]) -> onnx.ModelProto:
        read = {name for node in self.nodes for name in node.input} | set(self.constants) | set(self.inner)
        graph = self.graph(inputs, [name for node in self.nodes for name in node.output if name not in read])
        return model_of(graph, self.opset, self.functions)

    def body(self) -> "Scope":
        if self.depth == 2:
            raise RejectedError
        return Scope(self.rng, self.opset, self)


STEPS: list[Callable[[Scope], object]] = []


def step(weight: int = 1):
    return lambda function: STEPS.extend([function] * weight)


@step(8)
def arithmetic(s: Scope) -> None:
    """Ends in a tensor of that size, which shows what graft takes the number to be."""
    value = s.number()
    for _ in range(s.rng.randint(1, 3)):
        op = s.rng.choice(
            ["Add", "Sub", "Mul", "Div", "Div", "Mod", "Min", "Max", "Neg", "Abs", "Sign", "?", "."]
        )
        if op == "?":
            value = s.add("Where", comparison(s, value), s.number(), s.number())
        elif op == ".":
            value = through_floats(s, value)
        elif op in ("Neg", "Abs", "Sign"):
            value = s.add(op, value)
        else:
            other = s.number(-3, -2, 2, 2, 3, 4, 7)
            if op in ("Div", "Mod") and any(not s.values[other][feed].all() for feed in s.feeds):
                other = s.add("Add", s.add("Abs", other), s.constant([1]))
            value = s.add(op, value, other, fmod=s.rng.choice([0, 1]) if op == "Mod" else None)
    if any(abs(int(s.values[value][feed].flat[0])) > 300 for feed in s.feeds):
        raise RejectedError
    s.add("ConstantOfShape", s.add("Add", value, s.constant([s.rng.choice([0, 2, 40])])))


def comparison(s: Scope, value: str) -> str:
    ops = ["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"]
    truth = s.add(s.rng.choice(ops), value, s.number())
    op = s.rng.choice([None, None, None, "Not", "And", "Or", "Xor"])
    if op in (None, "Not"):
        return s.add(op, truth) if op else truth
    return s.add(op, truth, s.add("Cast", s.number(), to=TensorProto.BOOL))


def through_floats(s: Scope, value: str) -> str:
    real = s.add("Cast", value, to=TensorProto.FLOAT)
    for _ in range(s.rng.randint(1, 3)):
        op = s.rng.choice(["Add", "Sub", "Mul", "Div", "Div", "Floor", "Ceil", "Round", "Neg", "Max"])
        other = s.constant([s.rng.choice([0.5, 0.1, 0.7, 1.5, 2, 3, 7, -2, -0.25])], np.float32)
        real = s.add(op, real) if op in ("Floor", "Ceil", "Round", "Neg") else s.add(op, real, other)
    return s.add("Cast", real, to=TensorProto.INT64)


@step(3)
def shape(s: Scope) -> None:
    x, cuts = s.any_tensor(), [None, None, -9, -2, -1, 0, 1, 2, 9] if s.opset >= 15 else [None]
    sizes = s.add("Shape", x, start=s.rng.choice(cuts), end=s.rng.choice(cuts))
    op = s.rng.choice(["ReduceProd", "ReduceMax", "ReduceSum", "CumSum", "Size", "Identity"])
    if op == "Size":
        sizes = s.add("Reshape", s.add("Size", x), s.constant([1]))
    else:
        sizes = s.add(op, sizes, s.constant(0)) if op == "CumSum" else s.add(op, sizes)
    s.add("ConstantOfShape", s.small(sizes))


@step(2)
def fill(s: Scope) -> None:
    sizes = s.pick(lambda value: value.dtype == np.int64 and value.ndim == 1 and value.size < 5)
    s.add("ConstantOfShape", s.small(sizes))


@step(6)
def reshape(s: Scope) -> None:
    x = s.any_tensor(1)
    parts = [s.size(x, axis) for axis in range(s.rank(x))]
    for _ in range(s.rng.randint(0, 2)):
        at, change = s.rng.randrange(len(parts)), s.rng.randrange(6)
        if change == 0:
            s.rng.shuffle(parts)
        elif change == 1 and at:
            parts[at - 1 : at + 1] = [s.add("Mul", parts[at - 1], parts[at])]
        elif change == 2:
            parts[at : at + 1] = [s.add("Div", parts[at], s.constant([2])), s.constant([2])]
        elif change == 3:
            parts[at:] = [s.constant([-1])]
        else:
            parts[at] = s.number(0, -1)
    allows_zero = s.rng.choice([None, 1]) if s.opset >= 14 else None
    s.add("Reshape", x, s.small(s.add("Concat", *parts, axis=0)), allowzero=allows_zero)


@step(6)
def cut(s: Scope) -> None:
    x = s.any_tensor(1)
    axes, ends = s.axes(x), [*range(-4, 5), HIGHEST, LOWEST, -HIGHEST, 2**31 - 1, 1000]
    steps = s.constant([s.rng.choice([1, 1, 2, 3, -1, -1, -2]) for _ in axes])
    bounds = [s.vector(len(axes), *ends) for _ in range(2)]
    s.add("Slice", x, *bounds, s.constant(axes), s.rng.choice(["", steps, steps]))


@step(4)
def combine(s: Scope) -> None:
    op = s.rng.choice(["Add", "Max", "MatMul", "PRelu", "Where", "Concat", "Concat", "Gemm", "Einsum"])
    a, b = s.tensor(), s.tensor()
    if op == "Where":
        s.add(op, s.add("Less", a, a), b, s.tensor())
    elif op == "Concat":
        b = s.tensor(s.rank(a), s.rank(a))
        s.add(op, *s.rng.choice([(a, b), (a, b, a)]), axis=s.axis(a))
    elif op == "Gemm":
        s.add(op, s.tensor(2, 2), s.tensor(2, 2), transA=s.rng.randrange(2), transB=s.rng.randrange(2))
    elif op == "Einsum":
        equation = s.rng.choice(["...i,...i", "...i,...j->j...i", "ij,kj", "i...,...->..."])
        ranks = (2, 2) if equation == "ij,kj" else (1, 4)
        a = s.tensor(*ranks)
        rank = s.rank(a) - equation.startswith("i.")  # The specification wants the dots to be as many axes.
        s.add(op, a, s.tensor(rank, rank), equation=equation)
    else:
        s.add(op, a, b)


@step(4)
def regroup(s: Scope) -> None:
    x, op = s.any_tensor(), s.rng.choice(["Squeeze", "Unsqueeze", "Flatten", "Transpose"])
    if op == "Squeeze":
        s.add(op, x, s.rng.choice(["", s.constant(s.axes(x, 0))]))
    elif op == "Unsqueeze":
        s.add(op, x, s.constant([s.axis(x, 1)]))
    elif op == "Flatten":
        s.add(op, x, axis=s.rng.randint(-s.rank(x), s.rank(x)))
    else:
        s.add(op, x, perm=s.rng.choice([None, s.rng.sample(range(s.rank(x)), s.rank(x)) or None]))


@step(4)
def enlarge(s: Scope) -> None:
    x, op = s.any_tensor(), s.rng.choice(["Expand", "Tile", "Pad", "Range", "OneHot"])
    if op == "Expand":
        s.add(op, x, s.small(s.vector(s.rng.randint(0, 3), 0, 1, 1, 1, 2), x))
    elif op == "Tile":
        s.add(op, x, s.small(s.vector(s.rank(x), 0, 1, 1, 2, 3), x))
    elif op == "Pad":
        axes = s.axes(x) if s.opset >= 18 and s.rng.random() < 0.5 else None
        pads = s.small(s.vector(2 * (len(axes) if axes else s.rank(x)), 0, 0, 0, 1, 2), x)
        if any(s.values[pads][feed].min(initial=0) < 0 for feed in s.feeds):
            raise RejectedError  # ONNX Runtime may write out of bounds.
        s.add(op, x, pads, *(["", s.constant(axes)] if axes else []))
    elif op == "Range":
        bounds = [s.scalar(s.small(s.number())), s.scalar(s.small(s.number()))]
        if s.rng.random() < 0.7:
            s.add(op, *bounds, s.scalar(s.number(1, 1, 2, 3, -1, -2)))
        else:
            bounds = [s.add("Cast", bound, to=TensorProto.FLOAT) for bound in bounds]
            s.add(op, *bounds, s.constant(s.rng.choice([1, 0.5, 0.3, 3, -1.5]), np.float32))
    else:
        indices = s.add("Cast", s.tensor(0, 3), to=TensorProto.INT64)
        depth = s.small(s.number(1, 3), indices)
        s.add(op, indices, depth, s.constant([0, 1], np.float32), axis=s.axis(indices, 1))


@step(3)
def reduce(s: Scope) -> None:
    x, op = s.tensor(), s.rng.choice(["ReduceSum", "ReduceSum", "ReduceMax", "ReduceMean", "ArgMax", "TopK"])
    keeps, axes = s.rng.choice([None, 0]), s.axes(x, 0)
    if op == "TopK":
        # ONNX Runtime 1.24 takes a size that it knows, straight from a Gather, for a scalar, and refuses it.
        s.add(op, x, s.add("Abs", s.number(0, 1, 2)), axis=s.axis(x), outputs=2)
    elif op == "ArgMax":
        s.add(op, x, axis=s.axis(x), keepdims=keeps)
    elif op == "ReduceSum" or s.opset >= 18:
        given = s.rng.choice(["", s.constant(axes), s.constant(axes)])
        s.add(op, x, given, keepdims=keeps, noop_with_empty_axes=s.rng.choice([None, 1]))
    else:
        s.add(op, x, axes=axes or None, keepdims=keeps)


@step(3)
def select(s: Scope) -> None:
    x, op = s.any_tensor(1), s.rng.choice(["Gather", "Gather", "GatherND", "NonZero", "Compress", "Unique"])
    if op == "Gather":
        indices = s.rng.choice([s.constant(s.rng.choice([0, -1, [0, 0], [[0], [-1]], []])), s.number(0)])
        s.add(op, x, indices, axis=s.axis(x))
    elif op == "GatherND":
        s.add(op, x, s.constant(s.rng.choice([[0], [[0], [-1]], [[0, 0]]])))
    elif op == "NonZero":
        s.add("Cast", s.add(op, s.any_tensor()), to=TensorProto.FLOAT)
    elif op == "Compress":
        mask = s.constant([s.rng.randrange(2) for _ in range(s.rng.randint(0, 4))], np.bool_)
        s.add(op, x, mask, axis=s.rng.choice([None, s.axis(x)]))
    else:
        s.add(op, x, outputs=4)


@step(2)
def split(s: Scope) -> None:
    x, count = s.any_tensor(1), s.rng.randint(1, 3)
    axis = s.axis(x)
    if s.rng.random() < 0.5:
        s.add("Split", x, axis=axis, outputs=count, num_outputs=count if s.opset >= 18 else None)
    else:
        first = s.number(0, 1, 2)
        parts = s.add("Concat", first, s.add("Sub", s.size(x, axis), first), axis=0)
        s.add("Split", x, s.small(parts), axis=axis, outputs=2)


def image(s: Scope) -> str:
    """With no empty axis but the first, since several kernels crash on one."""
    x = s.tensor(1, 4)
    if s.rank(x) < 3:
        x = s.add("Unsqueeze", x, s.constant([0, 1]))
    if any(0 in s.values[x][feed].shape[1:] for feed in s.feeds):
        x = s.add("Pad", x, s.constant([0] * (s.rank(x) + 1) + [1] * (s.rank(x) - 1)))
    return x


@step(6)
def window(s: Scope) -> None:
    x = image(s)
    op = s.rng.choice(["Conv", "ConvTranspose", "MaxPool", "MaxPool", "AveragePool", "LpPool"])

    def each(*choices: int) -> list[int]:
        return [s.rng.choice(choices) for _ in range(s.rank(x) - 2)]

    kernel, padding = (
        each(1, 2, 2, 3, 4),
        s.rng.choice([None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER"]),
    )
    attrs = {"strides": each(1, 2, 2, 3), "auto_pad": padding}
    if not padding:
        attrs["pads"] = [s.rng.randrange(size) for size in kernel * 2]
    if "Pool" not in op or op == "MaxPool" or s.opset >= 19:
        attrs["dilations"] = s.rng.choice([None, each(1, 2)])
    if "Pool" in op:
        rounds_up = s.rng.choice([None, 1]) if op != "LpPool" or s.opset >= 18 else None
        s.add(op, x, kernel_shape=kernel, ceil_mode=rounds_up, **attrs)
        return
    x = s.add("ReduceSum", x, s.constant([1]))
    if op == "ConvTranspose" and not padding:  # With SAME, the runtime's inference contradicts its kernel.
        attrs["output_padding"] = s.rng.choice([None, [s.rng.randrange(by) for by in attrs["strides"]]])
    s.add(
        op, x, s.constant(np.ones([2, 1, *kernel] if op == "Conv" else [1, 2, *kernel]), np.float32), **attrs
    )


@step(2)
def resize(s: Scope) -> None:
    x = image(s)
    if s.rng.random() < 0.6:
        scales = [s.rng.choice([1, 1, 2, 0.5, 0.7, 1.5, 0.25, 1.1]) for _ in range(s.rank(x))]
        s.add("Resize", x, "", s.constant(scales, np.float32))
    elif s.opset >= 18:
        policy = s.rng.choice([None, "not_larger", "not_smaller"])
        axes = list(range(2, s.rank(x)))
        sizes = s.small(s.vector(len(axes), 1, 2, 5), x)
        s.add("Resize", x, "", "", sizes, axes=axes, keep_aspect_ratio_policy=policy)


@step(3)
def sequence(s: Scope) -> None:
    x = s.tensor(1)
    if s.rng.random() < 0.5:
        items = s.add("SequenceConstruct", x, s.rng.choice([x, s.tensor()]))
    else:
        part = s.rng.choice(["", s.constant(2), s.constant([1, 1])])
        items = s.add("SplitToSequence", x, part, axis=s.axis(x), keepdims=s.rng.randrange(2))
    place = s.rng.choice(["", s.constant(s.rng.randint(-2, 2))])
    if s.rng.random() < 0.3:
        items = s.add("SequenceInsert", items, s.rng.choice([x, s.tensor()]), place)
    elif s.rng.random() < 0.3:
        items = s.add("SequenceErase", items, place)
    s.add("ConstantOfShape", s.add("Reshape", s.add("SequenceLength", items), s.constant([1])))
    if s.rng.random() < 0.5:
        s.add("SequenceAt", items, s.scalar(s.number(0, 1, -1)))
    else:
        s.add("ConcatFromSequence", items, axis=s.rng.choice([0, -1]), new_axis=s.rng.randrange(2))


def captured(s: Scope, *bodies: onnx.GraphProto) -> list[str]:
    nodes = (node for body in bodies for node in oracle.nodes(onnx.ModelProto(graph=body)))
    return sorted({name for node in nodes for name in node.input if name in s.values})


@step(2)
def branch(s: Scope) -> None:
    """Each branch grows on the feeds that take it, so it may be unable to run on the others."""
    truth, scopes, bodies = comparison(s, s.number()), [s.body(), s.body()], []
    for taken, body in enumerate(scopes):
        own = {feed for feed in s.feeds if s.values[truth][feed].item() == taken}
        body.feeds = own if len(own) >= 3 else body.feeds
        body.grow(2)
        bodies.append(body.graph([], [body.result()]))
    s.feeds = {feed for feed in s.feeds if feed in scopes[s.values[truth][feed].item()].feeds}
    s.add("If", truth, else_branch=bodies[0], then_branch=bodies[1], reads=[truth, *captured(s, *bodies)])
    for taken, body in enumerate(scopes):
        s.adopt(body, lambda feed, taken=taken: s.values[truth][feed].item() == taken)


@step(2)
def loop(s: Scope) -> None:
    x, count = s.tensor(), s.scalar(s.add("Min", s.number(0, 1, 2), s.constant([2])))
    goes, body = s.rng.choice(["", "", s.scalar(comparison(s, s.number()))]), s.body()
    turn, go = (body.argument(dict.fromkeys(s.feeds, np.array(value))) for value in (0, True))
    carried = body.argument(s.values[x])
    inputs = [body.described(turn, True), body.described(go, True), body.described(carried)]
    # Later turns are not tried beforehand, so only nodes that are safe on any input may read what is carried.
    values = {name: body.values.pop(name) for name in (turn, go, carried)}
    body.grow(2)
    other, stacked = body.tensor(), body.result()
    body.values |= values
    op = s.rng.choice(["Add", "Concat", "Transpose", "Neg", "Identity"])
    reads = {"Add": [carried, other], "Concat": [carried, carried], "Identity": [other]}.get(op, [carried])
    following = body.add(op, *reads, axis=0 if op == "Concat" else None)
    again = body.add("Identity", go) if s.rng.random() < 0.7 else body.add("Less", turn, body.constant(0))
    graph = body.graph(inputs, [again, following, stacked])
    s.feeds &= body.feeds
    s.add("Loop", count, goes, x, body=graph, outputs=2, reads=[x, *captured(s, graph)])
    turns = {feed for feed in s.feeds if s.values[count][feed] > 0 and (not goes or s.values[goes][feed])}
    s.adopt(body, turns.__contains__)
    if turns != s.feeds:  # The shape of an empty stack is whatever the runtime knows beforehand.
        stack = s.nodes[-1].output[1]
        s.inner[stack] = {feed: value for feed, value in s.values.pop(stack).items() if feed in turns}


@step()
def scan(s: Scope) -> None:
    x, body = image(s), s.body()
    axis = s.rng.randrange(1, s.rank(x))
    if any(s.values[x][feed].ndim <= axis for feed in s.feeds):
        raise RejectedError
    item = body.argument({feed: np.asarray(s.values[x][feed].take(0, axis), order="C") for feed in s.feeds})
    start = s.tensor()
    state = body.argument(s.values[start])
    inputs = [body.described(state), body.described(item)]
    body.grow(2)
    graph = body.graph(inputs, [body.add("Add", state, body.rng.choice([state, item])), body.result()])
    axes = {"scan_input_axes": [axis], "scan_output_axes": [s.rng.choice([0, -1])]}
    s.feeds &= body.feeds
    s.add("Scan", start, x, body=graph, num_scan_inputs=1, outputs=2, reads=[x, *captured(s, graph)], **axes)
    s.adopt(body, lambda _feed: True)


@step(2)
def call(s: Scope) -> None:
    body, arguments = s.body(), [s.tensor(), s.tensor()]
    body.values = {}
    inputs = [body.argument(s.values[name]) for name in arguments]
    body.grow(3)
    result, name = body.result(), f"f{s.name()}"
    imports = model_of(onnx.GraphProto(), s.opset).opset_import
    s.root.functions.append(helper.make_function(DOMAIN, name, inputs, [result], body.nodes, imports))
    s.feeds &= body.feeds
    s.add(name, *arguments)
    s.adopt(body, lambda _feed: True)
    if s.rng.random() < 0.5:
        s.add(name, *(s.tensor(s.rank(each), s.rank(each)) for each in arguments))


def generate(seed: int) -> tuple[onnx.ModelProto, Scope]:
    rng = random.Random(seed)
    s = Scope(rng, rng.choice([13, 17, 18, 21, 22]))
    sizes = [{symbol: rng.choice(SIZES) for symbol in SYMBOLS} for _ in range(FEEDS)]
    data, inputs = np.random.default_rng(seed), []
    for _ in range(rng.randint(2, 3)):
        dims = [rng.choice([*SYMBOLS, *SYMBOLS, 1, 2, 4]) for _ in range(rng.randint(1, 3))]
        arrays = (data.integers(0, 2, [each.get(dim, dim) for dim in dims]) for each in sizes)
        name = s.argument(dict(enumerate(array.astype(np.float32) for array in arrays)))
        inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, dims))
    s.grow(rng.randint(4, 14))
    s.result()
    return s.model(inputs), s


def shapes_of_runs(model: onnx.ModelProto, feeds: list[dict]) -> list[list | str]:
    """For each feed, the shapes of the outputs, or the error."""
    try:
        session = oracle.session(model)
    except Exception as error:
        return [str(error)] * len(feeds)
    results: list[list | str] = []
    for given in feeds:
        try:
            outputs = session.run(None, given)
            results.append([len(value) if isinstance(value, list) else value.shape for value in outputs])
        except Exception as error:
            results.append(str(error))
    return results


def check(graft: Graft, seed: int, in_graft) -> Counter[str]:
    """`in_graft.value` says whether a crash would be graft's doing."""
    model, s = generate(seed)
    feeds = {
        feed: {value.name: s.values[value.name][feed] for value in model.graph.input} for feed in s.feeds
    }
    # The runtime's own inference is wrong at times, and may then refuse what ran a node at a time.
    runs = dict(zip(feeds, shapes_of_runs(model, list(feeds.values())), strict=True))
    runs = {feed: run for feed, run in runs.items() if not isinstance(run, str)}
    if not runs:
        return Counter({"refused by the runtime": 1})
    in_graft.value = True
    inferred = stated_shapes.infer(graft, model)
    claims, values = stated_shapes.stated(inferred), s.own()
    for feed in runs:
        sizes = stated_shapes.symbols(model, feeds[feed])
        seen = {name: each[feed] for name, each in values.items() if feed in each}
        stated_shapes.assert_agrees(claims, seen, sizes)
    for before, after in zip(
        runs.values(), shapes_of_runs(inferred, [feeds[feed] for feed in runs]), strict=True
    ):
        assert after == before, f"with inferred shapes it gives {after}, not {before}"
    names = [name for name in seen if name not in s.constants]
    resolved = sum(stated_shapes.is_resolved(claims.get(name), sizes) for name in names)
    return Counter(models=1, runs=len(runs), tensors=len(names), resolved=resolved)


def work(graft: Graft, seeds: range, check: Callable, in_graft, results) -> None:
    for seed in seeds:
        in_graft.value = False
        try:
            results.send(check(graft, seed, in_graft))
        except (AssertionError, ZeroDivisionError) as error:
            results.send(f"seed {seed}: {error!r}")


def check_seeds(graft: Graft, seeds: range, check: Callable = check) -> tuple[list[str], Counter[str]]:
    """The failures, and counts of what was checked. The runtime runs in a child, since it may crash."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["onnx", "onnxruntime", "numpy.random"])
    failures, counts, in_graft = [], Counter[str](), context.RawValue("b")
    while seeds:
        results, sender = context.Pipe(duplex=False)
        child = context.Process(target=work, args=(graft, seeds, check, in_graft, sender))
        child.start()
        sender.close()
        try:
            while seeds:
                result, seeds = results.recv(), seeds[1:]
                failures += [result] if isinstance(result, str) else []
                counts.update({} if isinstance(result, str) else result)
        except EOFError:
            child.join()
            if in_graft.value or child.exitcode > 0:
                failures.append(f"seed {seeds[0]}: the check ended with status {child.exitcode}")
            counts["crashed the runtime"] += 1
            seeds = seeds[1:]
        child.join()
    return failures, counts


def main(check: Callable = check) -> None:
    first, last = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        graft = Graft(Path(os.environ["GRAFT"]).resolve(), Path(scratch))
        failures, counts = check_seeds(graft, range(first, last + 1), check)
        for path in Path(scratch).glob("out.onnx") if first == last else ():
            print(onnx.printer.to_text(onnx.load(path)))
    print(*failures, dict(counts), sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
