"""Seeded, runnable models with If, Loop, Scan, local functions and the odd corners of the format.

Every float value has the shape [2, 3].
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHAPE = [2, 3]
UNARY = ("Relu", "Neg", "Abs", "Tanh", "Sigmoid", "Sin", "Erf", "Identity")
BINARY = ("Add", "Sub", "Max", "Min")
IMPORTS = [helper.make_opsetid(*each) for each in (("", 18), ("local", 1), ("com.microsoft", 1))]


@dataclass(frozen=True)
class Generated:
    model: onnx.ModelProto
    feeds: list[dict]  # One for each value of the condition.
    inner: list[str]  # The main graph's float values, other than its inputs.


@dataclass
class Scope:
    values: list[str]  # The float values that can be read here.
    condition: str
    depth: int = 0
    in_function: bool = False
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    initializers: list[onnx.TensorProto] = field(default_factory=list)

    def nested(self, *arguments: str) -> "Scope":
        return Scope([*self.values, *arguments], self.condition, self.depth + 1, self.in_function)


def described(name: str, element: int = TensorProto.FLOAT, shape=SHAPE) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element, shape)


def reference(name: str) -> onnx.AttributeProto:
    return onnx.AttributeProto(name=name, type=onnx.AttributeProto.FLOAT, ref_attr_name="slope")


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.count = 0
        self.functions: list[onnx.FunctionProto] = []

    def name(self) -> str:
        self.count += 1
        return f"v{self.count}"

    def pick(self, scope: Scope) -> str:
        return self.rng.choice(scope.values[-4:] if self.rng.random() < 0.7 else scope.values)

    def tensor(self, name: str = "") -> onnx.TensorProto:
        values = [self.rng.uniform(-1, 1) for _ in range(6)]
        return numpy_helper.from_array(np.array(values, np.float32).reshape(SHAPE), name)

    def node(self, scope: Scope, op: str, *inputs: str, outputs: int = 1, **attrs) -> list[str]:
        names = [self.name() for _ in range(outputs)]
        label = f"n{self.count}" if self.rng.random() < 0.5 else None
        scope.nodes.append(helper.make_node(op, inputs, names, label, **attrs))
        return names

    def makers(self, scope: Scope) -> list[Callable[[Scope], list[str]]]:
        makers = [self.plain] * 12 + [self.constant] * 2 + [self.other_types, self.call, self.omitted]
        return makers + ([self.branch, self.loop, self.scan] if scope.depth < 2 else [])

    def fill(self, scope: Scope, size: int) -> None:
        makers = self.makers(scope)
        for _ in range(size):
            scope.values += self.rng.choice(makers)(scope)

    def plain(self, scope: Scope) -> list[str]:
        draw = self.rng.random()
        if draw < 0.2 and scope.in_function:
            made = self.node(scope, "LeakyRelu", self.pick(scope))
            scope.nodes[-1].attribute.append(reference("alpha"))
            return made
        if draw < 0.6:
            return self.node(scope, self.rng.choice(UNARY), self.pick(scope))
        return self.node(scope, self.rng.choice(BINARY), self.pick(scope), self.pick(scope))

    def constant(self, scope: Scope) -> list[str]:
        if scope.in_function or self.rng.random() < 0.5:
            return self.node(scope, "Constant", value=self.tensor())
        scope.initializers.append(self.tensor(self.name()))
        return [scope.initializers[-1].name]

    def other_types(self, scope: Scope) -> list[str]:
        if self.rng.random() < 0.5:
            wide = self.node(scope, "Cast", self.pick(scope), to=TensorProto.DOUBLE)
            return self.node(scope, "Cast", *self.node(scope, "Neg", *wide), to=TensorProto.FLOAT)
        sequence = self.node(scope, "SequenceConstruct", self.pick(scope), self.pick(scope))
        return self.node(scope, "SequenceAt", *sequence, *self.node(scope, "Constant", value_int=1))

    def omitted(self, scope: Scope) -> list[str]:
        if self.rng.random() < 0.5:
            limit = self.node(scope, "Constant", value_float=0.5)
            return self.node(scope, "Clip", self.pick(scope), "", *limit)
        made = self.node(scope, "Dropout", self.pick(scope))
        scope.nodes[-1].output.append(self.rng.choice(["", self.name()]))
        return made

    def results(self, scope: Scope, count: int) -> list[str]:
        self.fill(scope, self.rng.randint(1, 5))
        return [self.node(scope, "Tanh", self.pick(scope))[0] for _ in range(count)]

    def branch(self, scope: Scope) -> list[str]:
        count, start, end = self.rng.randint(1, 2), self.count, self.count
        branches = {}
        for key in ("then_branch", "else_branch"):
            self.count = start  # The branches reuse each other's names.
            inner = scope.nested()
            outputs = [described(name) for name in self.results(inner, count)]
            branches[key] = helper.make_graph(inner.nodes, key, [], outputs, inner.initializers)
            end = max(end, self.count)
        self.count = end
        return self.node(scope, "If", scope.condition, outputs=count, **branches)

    def loop(self, scope: Scope) -> list[str]:
        step, going, carried = self.name(), self.name(), self.name()
        inner = scope.nested(carried)
        result = self.results(inner, 1)[0]
        still = self.node(inner, "Identity", going)[0]
        inputs = [
            described(step, TensorProto.INT64, []),
            described(going, TensorProto.BOOL, []),
            described(carried),
        ]
        outputs = [described(still, TensorProto.BOOL, []), described(result)]
        body = helper.make_graph(inner.nodes, "body", inputs, outputs, inner.initializers)
        trips = self.node(scope, "Constant", value_int=3)
        return self.node(scope, "Loop", *trips, "", self.pick(scope), body=body)

    def scan(self, scope: Scope) -> list[str]:
        state, row = self.name(), self.name()
        inner = scope.nested(state)
        inner.values += self.node(inner, "Add", state, row)
        outputs = [described(name) for name in self.results(inner, 1)]
        inputs = [described(state), described(row, shape=SHAPE[1:])]
        body = helper.make_graph(inner.nodes, "body", inputs, outputs, inner.initializers)
        return self.node(scope, "Scan", self.pick(scope), self.pick(scope), body=body, num_scan_inputs=1)

    def call(self, scope: Scope) -> list[str]:
        if not self.functions and scope.in_function:
            return self.plain(scope)
        if not self.functions:
            return self.node(scope, "Gelu", self.pick(scope), domain="com.microsoft")
        callee = self.rng.choice(self.functions)
        inputs = (self.pick(scope), self.pick(scope), scope.condition)
        made = self.node(scope, callee.name, *inputs, outputs=len(callee.output), domain=callee.domain)
        if self.rng.random() < 0.7:
            given = helper.make_attribute("slope", self.rng.uniform(0.2, 0.9))
            scope.nodes[-1].attribute.append(reference("slope") if scope.in_function else given)
        return made

    def add_function(self) -> None:
        scope = Scope(["a", "b"], "flag", depth=1, in_function=True)
        self.fill(scope, self.rng.randint(0, 5))
        outputs = self.results(scope, self.rng.randint(1, 2))
        name = f"F{len(self.functions)}"
        function = helper.make_function("local", name, ["a", "b", "flag"], outputs, scope.nodes, IMPORTS)
        function.attribute_proto.append(helper.make_attribute("slope", 0.15))
        self.functions.append(function)


def generate(seed: int, kind: type[Generator] = Generator) -> Generated:
    maker = kind(seed)
    rng = maker.rng
    for _ in range(rng.randint(0, 3)):
        maker.add_function()
    scope = Scope(["default", "x", "y"], "c", initializers=[maker.tensor("default")])
    maker.fill(scope, rng.randint(5, 30))
    inputs = [described("x"), described("default"), described("c", TensorProto.BOOL, []), described("y")]
    outputs = [scope.values[-1], *rng.choices(scope.values, k=rng.randint(0, 3))]
    inner = [described(name) for name in scope.values[3:] if name not in outputs and rng.random() < 0.3]
    if rng.random() < 0.2 and not any(attr.HasField("g") for node in scope.nodes for attr in node.attribute):
        rng.shuffle(scope.nodes)
    graph = helper.make_graph(
        scope.nodes,
        f"seed {seed}",
        inputs,
        list(map(described, outputs)),
        scope.initializers,
        value_info=inner,
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=IMPORTS, functions=maker.functions)
    x, y, default = (numpy_helper.to_array(maker.tensor()) for _ in range(3))
    feeds = [
        {"x": x, "y": y, "c": np.array(True)},
        {"x": y, "y": x, "c": np.array(False), "default": default},
    ]
    return Generated(model, feeds, scope.values[3:])
