"""Seeded random graphs with variables, control edges, two devices and nested v1 conds and loops.

They are free of races: all accesses to one variable form a chain. Each access waits for the variable's
*token*, a tensor that is ready once the previous access is over. Branches return the tokens and loops
carry them, so whichever nodes are fetched, a prefix of the chain runs, in order.
"""

import contextlib
import functools
import random
from collections.abc import Callable
from dataclasses import dataclass
from unittest import mock

import numpy as np
import oracle
import tensorflow as tf
from oracle import GraphDef, Step
from tensorflow.python.ops import control_flow_util

v1, ops = tf.compat.v1, tf.raw_ops
SHAPE = [4]
UNARY = (ops.Neg, ops.Abs, ops.Tanh, ops.Sin, ops.Cos, ops.Erf, ops.Sigmoid)
BINARY = (ops.AddV2, ops.Sub, ops.Maximum, ops.Minimum)
MAX_DEPTH = 3


@dataclass(frozen=True)
class Scenario:
    """A way to use a graph: what to declare to graft, and the steps that must then keep their results."""

    options: list[str]
    steps: list[Step]


@dataclass(frozen=True)
class RandomGraph:
    graph: GraphDef
    bare: Scenario  # Declares nothing, and fetches each sink on its own.
    declared: Scenario  # Declares inner tensors as inputs and outputs, and fetches the outputs together.


@dataclass
class Scope:
    """What the nodes of the top level, a branch or a loop body can use."""

    values: list[tf.Tensor]
    tokens: list[tf.Tensor]
    predicates: list[tf.Tensor]
    depth: int = 0


class Builder:
    SIZES = (8, 24)  # How many actions the top level takes.
    NESTING = 0.9  # The weight of a cond among them.

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.variables = [self.variable(f"v{i}") for i in range(rng.randint(0, 3))]
        self.devices = rng.choice([[""], [""], ["", "", "/device:CPU:0", "/device:CPU:1"]])
        self.feedable: list[tf.Tensor] = []
        values = [v1.placeholder(tf.float32, SHAPE, f"x{i}") for i in range(rng.randint(1, 3))]
        predicates = [v1.placeholder(tf.bool, [], f"p{i}") for i in range(2)]
        self.top = Scope(values, [values[0]] * len(self.variables), predicates)
        self.grow(self.top, rng.randint(*self.SIZES))

    def variable(self, name: str) -> tf.Tensor:
        """Its `init` and `state` nodes are stateful and read no movable node, so they outlive a rewrite."""
        start = v1.placeholder(tf.float32, SHAPE, f"{name}_start")
        if self.rng.random() < 0.5:
            variable = ops.VariableV2(shape=SHAPE, dtype=tf.float32, name=name)
            ops.Assign(ref=variable, value=start, name=f"{name}_init")
            ops.Snapshot(input=variable, name=f"{name}_state")
        else:
            variable = ops.VarHandleOp(shape=SHAPE, dtype=tf.float32, shared_name=name, name=name)
            ops.AssignVariableOp(resource=variable, value=start, name=f"{name}_init")
            ops.ReadVariableOp(resource=variable, dtype=tf.float32, name=f"{name}_state")
        return variable

    def numbers(self) -> np.ndarray:
        return np.float32([self.rng.uniform(-1, 1) for _ in range(SHAPE[0])])

    def pick(self, scope: Scope) -> tf.Tensor:
        """Mostly a recent value, which makes chains; sometimes any, which makes long edges."""
        return self.rng.choice(scope.values[-3:] if self.rng.random() < 0.6 else scope.values)

    def actions(self, scope: Scope) -> dict[Callable[[Scope], None], float]:
        nesting = self.NESTING if scope.depth < MAX_DEPTH else 0
        weights = {self.compute: 10, self.access: 2.5 if self.variables else 0}
        return weights | {self.cond: nesting, self.loop: nesting * 0.7}

    def grow(self, scope: Scope, count: int) -> None:
        weights = self.actions(scope)
        for action in self.rng.choices(list(weights), list(weights.values()), k=count):
            action(scope)

    def waits(self, scope: Scope) -> list[tf.Operation]:
        """Control inputs: usually none, else other nodes, directly or through a NoOp."""
        if self.rng.random() < 0.75:
            return []
        sources = [self.pick(scope).op for _ in range(self.rng.randint(1, 2))]
        return [tf.group(sources)] if self.rng.random() < 0.25 else sources

    def placement(self, scope: Scope) -> contextlib.AbstractContextManager:
        if self.rng.random() < 0.05:
            return v1.colocate_with(self.pick(scope))
        return tf.device(self.rng.choice(self.devices))

    def compute(self, scope: Scope) -> None:
        first, second, draw = self.pick(scope), self.pick(scope), self.rng.random()
        with tf.control_dependencies(self.waits(scope)), self.placement(scope):
            if draw < 0.40:
                made = [self.rng.choice(UNARY)(x=first)]
            elif draw < 0.70:
                made = [self.rng.choice(BINARY)(x=first, y=second)]
            elif draw < 0.76:
                made = [ops.AddN(inputs=[first, second, first])]
            elif draw < 0.82:
                made = [tf.identity(first)]
            elif draw < 0.90:
                made = [tf.constant(self.numbers())]
            elif draw < 0.94:
                made = tf.unstack(tf.stack([first, second]), 2)
            elif draw < 0.97:
                made = tf.split(tf.concat([first, second], 0), 2)
            else:  # Two output arguments of different types.
                largest, places = tf.math.top_k(first, SHAPE[0])
                made = [largest, tf.cast(tf.minimum(places, 0), tf.float32) + second]
        scope.values += made
        if scope.depth == 0:
            self.feedable += [tensor for tensor in made if len(tensor.op.outputs) == 1]

    def access(self, scope: Scope) -> None:
        index = self.rng.randrange(len(self.variables))
        variable, operand, writes = self.variables[index], self.pick(scope), self.rng.random() < 0.6
        is_resource = variable.dtype == tf.resource
        # The Identity brings a token from an outer scope into this one.
        with tf.control_dependencies([tf.identity(scope.tokens[index])]):
            if writes and is_resource:
                done = ops.AssignAddVariableOp(resource=variable, value=operand)
            elif writes:
                done = ops.AssignAdd(ref=variable, value=operand)
            elif is_resource:
                done = ops.ReadVariableOp(resource=variable, dtype=tf.float32)
            else:
                done = ops.Sin(x=variable)  # An Identity would share the buffer that later writes change.
        if isinstance(done, tf.Tensor) and self.rng.random() < 0.7:
            token = ops.Tanh(x=done)
        else:
            with tf.control_dependencies([done]):
                token = ops.Cos(x=self.pick(scope))
        scope.tokens[index] = token
        scope.values.append(token)

    def block(self, inner: Scope, results: int) -> list[tf.Tensor]:
        self.grow(inner, self.rng.randint(2, 6))
        values = [self.rng.choice((ops.Tanh, ops.Sin))(x=self.pick(inner)) for _ in range(results)]
        return values + [tf.identity(token) for token in inner.tokens]

    def cond(self, scope: Scope) -> None:
        results = self.rng.randint(1, 2)
        predicate = self.rng.choice(scope.predicates)
        if self.rng.random() < 0.3:
            predicate = tf.reduce_sum(self.pick(scope)) < self.rng.uniform(-1, 2)

        def branch() -> list[tf.Tensor]:
            return self.block(
                Scope([*scope.values], [*scope.tokens], scope.predicates, scope.depth + 1), results
            )

        self.leave(scope, v1.cond(predicate, branch, branch, strict=True), results)

    def loop(self, scope: Scope) -> None:
        results, trips = self.rng.randint(1, 2), self.rng.randint(0, 3)

        def body(counter: tf.Tensor, *carried: tf.Tensor) -> list[tf.Tensor]:
            values, tokens = [*scope.values, *carried[:results]], [*carried[results:]]
            inner = Scope(values, tokens, [*scope.predicates, counter < 1], scope.depth + 1)
            return [counter + 1, *self.block(inner, results)]

        start = [tf.constant(0), *(self.pick(scope) for _ in range(results)), *scope.tokens]
        self.leave(scope, v1.while_loop(lambda counter, *_: counter < trips, body, start)[1:], results)

    @staticmethod
    def leave(scope: Scope, outputs: list[tf.Tensor], results: int) -> None:
        scope.tokens[:] = outputs[results:]
        scope.values += [*outputs[results:], *outputs[:results]]

    def finish(self, graph: GraphDef) -> None:
        roughen(graph.node, self.rng)


def roughen(nodes, rng: random.Random) -> None:
    """Adds what the Python API never writes: redundant control edges, `:0`, and any node order."""
    plain = {op.__name__ for op in UNARY + BINARY}
    for node in nodes:
        if node.op in plain:
            if rng.random() < 0.08:
                node.input.extend([f"^{oracle.node_of(rng.choice(node.input))}"] * rng.randint(1, 3))
            if rng.random() < 0.05:
                node.input[0] = oracle.tensor_of(node.input[0])
    if rng.random() < 0.5:
        places = {node.name: rng.random() for node in nodes}
        nodes.sort(key=lambda node: places[node.name])


@functools.lru_cache(maxsize=256)
def generate(seed: int, kind: type[Builder] = Builder) -> RandomGraph:
    rng = random.Random(seed)
    with (
        tf.Graph().as_default() as built,
        mock.patch.object(control_flow_util, "ENABLE_CONTROL_FLOW_V2", False),
    ):
        builder = kind(rng)
        top = builder.top
        ends = [top.values[-1], *rng.sample(top.values, 2), *top.tokens[:1]]
        sinks = [rng.choice(UNARY)(x=value, name=f"out{i}").op.name for i, value in enumerate(ends)]
        sinks.append(tf.group(builder.pick(top), *top.tokens[1:], name="effects").name)
    graph = built.as_graph_def(add_shapes=rng.random() < 0.3)
    builder.finish(graph)

    names = [variable.op.name for variable in builder.variables]
    init = Step([f"{name}_init" for name in names], {f"{name}_start": builder.numbers() for name in names})
    state = Step([f"{name}_state" for name in names])
    placeholders = sorted(op.name for op in built.get_operations() if op.type == "Placeholder")

    def with_effects(runs: list[tuple[list[str], list[str]]]) -> list[Step]:
        """Feeds no placeholder that a run can do without, and reads the variables after each run."""
        steps = [init]
        for fetches, inner in runs:
            required = oracle.needed(graph, fetches, inner)
            fed = [*inner, *(name for name in placeholders if name in required)]
            feeds = {name: rng.random() < 0.5 if name in ("p0", "p1") else builder.numbers() for name in fed}
            steps += [Step(fetches, feeds), state]
        return [step for step in steps if step.fetches]

    inner = [tensor.name for tensor in rng.sample(builder.feedable, min(2, len(builder.feedable)))]
    outputs = sorted({*rng.sample(sinks, 2), *(value.name for value in rng.sample(top.values, 2))})
    return RandomGraph(
        graph,
        Scenario([], with_effects([([sink], []) for sink in sinks * 2])),
        Scenario(
            ["--inputs", ",".join(placeholders + inner), "--outputs", ",".join(outputs)],
            with_effects([(outputs, inner), (outputs, [])] * 2),
        ),
    )
