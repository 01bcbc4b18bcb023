"""Builds one description of a graph as a GraphDef or as an ONNX model.

Ops have their TensorFlow names, and tensors are single floats with four axes. Erf stands for "unsupported".
"""

from __future__ import annotations

import abc
import random
import struct
from collections.abc import Callable, Sequence

import graphs
import onnx_graphs
from graphs import DT_FLOAT, attr, field

DIMS = (1, 1, 1, 1)
INPUT, MIDDLE = "input", "middle"  # Every model has these two tensors.
Body = Callable[..., Sequence[str]]  # From a region's inputs to its results.


class Builder(abc.ABC):
    suffix: str

    def __init__(self, goal: int, seed: int) -> None:
        self.rng = random.Random(seed)
        self.goal = goal
        self.count = 0
        self.prefix = ""
        self.depth = 0  # Of the function or body being built.
        self.records: list[bytes] = []  # Of that region.
        self.functions: list[bytes] = []
        self.has_middle = False
        self.input = self.source(INPUT)
        self.repeated_ports = ""

    def more(self) -> bool:
        return self.count < self.goal

    def name(self) -> str:
        self.count += 1
        return f"{self.prefix}n{self.count}"

    def mark_middle(self, tensor: str) -> str:
        self.has_middle = True
        return self.op("Identity", tensor, name=MIDDLE)

    def passing(self, tensor: str) -> str:
        """Names the tensor MIDDLE if it is the first to pass by in the second half."""
        due = not self.has_middle and not self.depth and 2 * self.count >= self.goal
        return self.mark_middle(tensor) if due else tensor

    def step(self, x: str) -> str:
        """A few nodes that compute one tensor from another. Each pass finds work in some of them."""
        op, x = self.op, self.passing(x)
        match self.rng.randrange(12):
            case 0:
                return op("Erf", x)
            case 1:
                return op("Identity", x)
            case 2:
                return op("AddV2", op("Tanh", x), op("Tanh", x))
            case 3:
                return op("Relu", self.convolution(x))
            case 4:
                return op("Neg", op("Neg", x))
            case 5:
                return op("Sin", op("Cos", x), waits=[x])
            case 6:
                if not self.repeated_ports:
                    self.repeated_ports = self.function(2, lambda a, b: [op("Mul", a, b)])
                return self.call(self.repeated_ports, [x, x])[0]
        return op(self.rng.choice(("Tanh", "Sigmoid", "Sin")), x)

    def steps(self, x: str, count: int) -> str:
        for _ in range(count):
            x = self.step(x)
        return x

    def region(self, body: Body, *inputs: str) -> tuple[list[bytes], Sequence[str]]:
        """The records and the results of a function or a body."""
        outer, self.records = self.records, []
        self.depth += 1
        results = body(*inputs)
        self.depth -= 1
        inner, self.records = self.records, outer
        return inner, results

    @abc.abstractmethod
    def source(self, name: str = "") -> str: ...

    @abc.abstractmethod
    def constant(self) -> str: ...

    @abc.abstractmethod
    def op(self, op: str, *inputs: str, name: str = "", waits: Sequence[str] = ()) -> str:
        """ONNX has no control edges, and ignores `waits`."""

    @abc.abstractmethod
    def convolution(self, x: str) -> str:
        """With a bias."""

    @abc.abstractmethod
    def function(self, arity: int, body: Body) -> str: ...

    @abc.abstractmethod
    def call(self, function: str, inputs: Sequence[str], results: int = 1) -> list[str]: ...

    @abc.abstractmethod
    def conditional(self, x: str, then: Callable[[str], str]) -> str:
        """The other branch negates."""

    @abc.abstractmethod
    def serialized(self) -> bytes: ...


DT_BOOL = 10
SHAPE = b"".join(field(2, field(1, size)) for size in DIMS)
FLOAT, DTYPE = (attr(key, field(6, DT_FLOAT)) for key in ("T", "dtype"))
STATED = attr("_output_shapes", field(1, field(7, SHAPE)))
WINDOW = attr("strides", field(1, field(3, bytes(DIMS)))) + attr("padding", field(2, b"SAME"))
# A function's nodes name the output that they read. The others call theirs "output".
OUTPUT_NAMES = {"Relu": "activations", "AddN": "sum", "AddV2": "z", "Mul": "z"} | dict.fromkeys(
    ("Erf", "Tanh", "Sigmoid", "Neg", "Sin", "Cos"), "y"
)


def floats(key: str, count: int) -> bytes:
    return attr(key, field(1, field(6, bytes([DT_FLOAT]) * count)))


def callee(key: str, function: str) -> bytes:
    return attr(key, field(10, field(1, function.encode())))


class GraphDefBuilder(Builder):
    suffix = ".pb"

    def __init__(self, goal: int, seed: int) -> None:
        self.device = ""
        self.flag = ""
        self.meta_fields: list[bytes] = []  # With any, the model is a MetaGraph.
        super().__init__(goal, seed)

    def node(self, op: str, *inputs: str, attrs: bytes = FLOAT, name: str = "") -> str:
        """Any node. Returns its name."""
        name = name or self.name()
        reads = b"".join(field(3, each.encode()) for each in inputs)
        device = field(4, self.device.encode()) if self.device else b""
        self.records.append(field(1, name.encode()) + field(2, op.encode()) + reads + device + attrs)
        return name

    def output(self, node: str, op: str, index: int = 0) -> str:
        if self.depth:
            return f"{node}:{OUTPUT_NAMES.get(op, 'output')}:{index}"
        return f"{node}:{index}" if index else node

    def source(self, name: str = "") -> str:
        return self.node("Placeholder", attrs=DTYPE + attr("shape", field(7, SHAPE)), name=name)

    def predicate(self) -> str:
        scalar = attr("dtype", field(6, DT_BOOL)) + attr("shape", field(7, b""))
        self.flag = self.flag or self.node("Placeholder", attrs=scalar)
        return self.flag

    def constant(self, shape: bytes = SHAPE) -> str:
        value = field(1, DT_FLOAT) + field(2, shape) + field(4, struct.pack("<f", self.rng.random()))
        return self.output(self.node("Const", attrs=DTYPE + attr("value", field(8, value))), "Const")

    def op(self, op: str, *inputs: str, name: str = "", waits: Sequence[str] = ()) -> str:
        attrs = FLOAT + STATED + (attr("N", field(3, len(inputs))) if op == "AddN" else b"")
        controls = (f"^{each.partition(':')[0]}" for each in waits)
        return self.output(self.node(op, *inputs, *controls, attrs=attrs, name=name), op)

    def convolution(self, x: str) -> str:
        product = self.output(self.node("Conv2D", x, self.constant(), attrs=FLOAT + WINDOW), "Conv2D")
        return self.op("BiasAdd", product, self.constant(field(2, field(1, 1))))

    def function(self, arity: int, body: Body) -> str:
        inputs = [f"x{i}" for i in range(arity)]
        records, results = self.region(body, *inputs)
        name, outputs = f"{self.prefix}f{len(self.functions)}", [f"y{i}" for i in range(len(results))]
        arguments = (
            field(number, field(1, each.encode()) + field(3, DT_FLOAT))
            for number, names in ((2, inputs), (3, outputs))
            for each in names
        )
        parts = [field(1, field(1, name.encode()) + b"".join(arguments))]
        parts += (field(3, record) for record in records)
        for output, result in zip(outputs, results, strict=True):
            parts.append(field(4, field(1, output.encode()) + field(2, result.encode())))
        self.functions.append(field(1, b"".join(parts)))
        return name

    def call(self, function: str, inputs: Sequence[str], results: int = 1) -> list[str]:
        attrs = floats("Tin", len(inputs)) + floats("Tout", results) + callee("f", function)
        name = self.node("PartitionedCall", *inputs, attrs=attrs)
        return [self.output(name, "PartitionedCall", i) for i in range(results)]

    def conditional(self, x: str, then: Callable[[str], str]) -> str:
        attrs = attr("Tcond", field(6, DT_FLOAT)) + floats("Tin", 1) + floats("Tout", 1)
        attrs += callee("then_branch", self.function(1, lambda a: [then(a)]))
        attrs += callee("else_branch", self.function(1, lambda a: [self.op("Neg", a)]))
        return self.output(self.node("StatelessIf", x, x, attrs=attrs), "StatelessIf")

    def serialized(self) -> bytes:
        self.rng.shuffle(self.records)
        library = field(2, b"".join(self.functions)) if self.functions else b""
        nodes = b"".join(field(1, record) for record in self.records)
        graph = nodes + library + field(4, field(1, graphs.PRODUCER))
        if not self.meta_fields:
            return graph
        return field(1, field(4, b"serve")) + field(2, graph) + b"".join(self.meta_fields)


LOCAL = b"local"  # The domain of functions.
INT, TENSOR, GRAPH = (field(20, kind) for kind in (2, 4, 5))  # Types of attributes.


def onnx_attr(name: str, value: bytes) -> bytes:
    return field(5, field(1, name.encode()) + value)


class OnnxBuilder(Builder):
    suffix = ".onnx"

    def __init__(self, goal: int, seed: int) -> None:
        self.declarations: list[bytes] = []  # Inputs, initializers and value_info.
        self.unread: dict[str, None] = {}  # The main graph's outputs.
        super().__init__(goal, seed)

    def node(self, op: str, inputs: Sequence[str], outputs: Sequence[str], more: bytes = b"") -> None:
        """Any node. `more` are its attributes and its domain."""
        parts = [field(1, each.encode()) for each in inputs] + [field(2, each.encode()) for each in outputs]
        self.records.append(b"".join(parts) + field(4, op.encode()) + more)
        for each in inputs:
            self.unread.pop(each, None)
        if not self.depth:
            self.unread |= dict.fromkeys(outputs)

    def value(self, op: str, *inputs: str, more: bytes = b"", name: str = "") -> str:
        """A node with one output."""
        name = name or self.name()
        self.node(op, inputs, [name], more)
        return name

    def source(self, name: str = "") -> str:
        name = name or self.name()
        self.declarations.append(onnx_graphs.value(11, name.encode(), DIMS))
        return name

    def constant(self, dims: Sequence[int] = DIMS) -> str:
        data = field(9, struct.pack("<f", self.rng.random()))
        if self.depth:
            tensor = b"".join(field(1, size) for size in dims) + field(2, onnx_graphs.FLOAT) + data
            return self.value("Constant", more=onnx_attr("value", field(5, tensor) + TENSOR))
        name = self.name()
        self.declarations.append(onnx_graphs.initializer(name.encode(), data, dims))
        return name

    def op(self, op: str, *inputs: str, name: str = "", waits: Sequence[str] = ()) -> str:
        name = self.value(onnx_graphs.OPS.get(op, op), *inputs, name=name)
        if not self.depth and self.count % 2:
            self.declarations.append(onnx_graphs.value(13, name.encode(), DIMS))
        return name

    def convolution(self, x: str) -> str:
        return self.value("Conv", x, self.constant(), self.constant((1,)))

    def imports(self, number: int) -> bytes:
        return field(number, field(1, LOCAL) + field(2, 1))

    def function(self, arity: int, body: Body) -> str:
        inputs = [f"x{i}" for i in range(arity)]
        records, results = self.region(body, *inputs)
        name = f"{self.prefix}f{len(self.functions)}"
        parts = [field(1, name.encode()), *(field(4, each.encode()) for each in inputs)]
        parts += [*(field(5, each.encode()) for each in results), *(field(7, each) for each in records)]
        parts += [field(9, field(1, b"") + field(2, onnx_graphs.OPSET)), self.imports(9), field(10, LOCAL)]
        self.functions.append(field(25, b"".join(parts)))
        return name

    def call(self, function: str, inputs: Sequence[str], results: int = 1) -> list[str]:
        name = self.name()
        outputs = [f"{name}_{i}" for i in range(results)]
        self.node(function, inputs, outputs, field(7, LOCAL))
        return outputs

    def branch(self, key: str, body: Callable[[], str]) -> bytes:
        records, (result,) = self.region(lambda: [body()])
        graph = [*(field(1, each) for each in records), field(2, key.encode())]
        return onnx_attr(
            key, field(6, b"".join(graph) + onnx_graphs.value(12, result.encode(), DIMS)) + GRAPH
        )

    def conditional(self, x: str, then: Callable[[str], str]) -> str:
        branches = self.branch("then_branch", lambda: then(x))
        branches += self.branch("else_branch", lambda: self.op("Neg", x))
        return self.value("If", self.value("IsNaN", x), more=branches)

    def serialized(self) -> bytes:
        outputs = (onnx_graphs.value(12, name.encode(), DIMS) for name in self.unread)
        model = onnx_graphs.model((field(1, each) for each in self.records), [*self.declarations, *outputs])
        return model + self.imports(8) + b"".join(self.functions)
