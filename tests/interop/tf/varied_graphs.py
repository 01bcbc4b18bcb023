"""Smaller random graphs with something for every pass: functions, repeats, layers and odd constants."""

import copy
import functools
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from oracle import GraphDef
from random_graphs import BINARY, SHAPE, UNARY, Builder, Scope, ops, roughen, v1
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.python.framework.graph_to_function_def import graph_to_function_def

FLAT = [1, 1, 1, 1]


@dataclass(frozen=True)
class Function:
    """It takes and gives a counter, two values, and then a token and a handle if it uses a variable.

    So it can be called, be a branch, or be a loop's body.
    """

    name: str
    variable: int | None


class VariedBuilder(Builder):
    SIZES = (4, 14)
    NESTING = 0.6

    def __init__(self, rng: random.Random) -> None:
        self.library: list[FunctionDef] = []
        self.functions: list[Function] = []
        self.in_function = False
        super().__init__(rng)

    def actions(self, scope: Scope) -> dict[Callable[[Scope], None], float]:
        weights = super().actions(scope) | {self.repeat: 1, self.oddity: 1.5, self.layer: 0.7}
        if self.in_function:
            return weights | {self.cond: 0, self.loop: 0, self.call: 1 if self.callable_here() else 0}
        return weights | {self.call: 1.5}

    def repeat(self, scope: Scope) -> None:
        """Nodes that are equal, or differ only in what they wait for."""
        first, second, numbers = self.pick(scope), self.pick(scope), self.numbers()
        op, is_constant = self.rng.choice(BINARY), self.rng.random() < 0.4
        for _ in range(2):
            with tf.control_dependencies(self.waits(scope)):
                scope.values.append(op(x=first, y=tf.constant(numbers) if is_constant else second))

    def oddity(self, scope: Scope) -> None:
        first, second, draw = self.pick(scope), self.pick(scope), self.rng.randrange(6)
        at_top = scope.depth == 0
        with tf.control_dependencies(self.waits(scope)):
            if draw == 0:  # Too large to be copied.
                weights = tf.constant(np.tile(self.numbers(), (70, 1)))
                made = [tf.reduce_max(weights * first, 0), tf.reduce_min(weights, 0)]
            elif draw == 1:
                made = ops.IdentityN(input=[first, second, first])
            elif draw == 2 and at_top:
                made = [ops.PlaceholderWithDefault(input=tf.constant(self.numbers()), shape=SHAPE)]
                self.feedable += made
            elif draw == 3:
                made = [ops.StopGradient(input=first), ops.Snapshot(input=second)]
            elif draw == 4:
                made = [self.rng.choice(UNARY)(x=tf.identity(tf.constant(self.numbers())))]
            else:
                made = [ops.SelectV2(condition=self.rng.choice(scope.predicates), t=first, e=second)]
        scope.values += made

    def layer(self, scope: Scope) -> None:
        """What `fuse` and `layout` look for. Each node may wait, and inner ones may have other readers."""
        weights = np.float32([self.numbers() for _ in range(4)])
        if self.rng.random() < 0.5:
            shape, product = [1, 4], functools.partial(tf.matmul, b=weights)
        else:
            shape, weights = [1, 2, 1, 2], weights[:2].reshape(2, 1, 2, 2)
            product = functools.partial(tf.nn.conv2d, filters=weights, strides=FLAT, padding="SAME")
        steps = [product, functools.partial(tf.nn.bias_add, bias=self.numbers()[: shape[-1]]), tf.nn.relu]
        value = tf.reshape(self.pick(scope), shape)
        for step in steps:
            with tf.control_dependencies(self.waits(scope)):
                value = step(value)
            if step is steps[-1] or self.rng.random() < 0.15:
                scope.values.append(tf.reshape(value, SHAPE))

    def callable_here(self) -> list[Function]:
        return [each for each in self.functions if not self.in_function or each.variable is None]

    def call(self, scope: Scope) -> None:
        if not self.in_function and (not self.functions or self.rng.random() < 0.4):
            self.define()
        callee, first = self.rng.choice(self.callable_here()), self.pick(scope)
        inputs = [tf.constant(self.rng.randint(0, 2)), first, self.rng.choice([first, self.pick(scope)])]
        if callee.variable is not None:
            inputs += [scope.tokens[callee.variable], self.variables[callee.variable]]
        types, draw, pure = [each.dtype for each in inputs], self.rng.random(), callee.variable is None
        with tf.control_dependencies(self.waits(scope)):
            if draw < 0.6:
                op = ops.PartitionedCall if pure else ops.StatefulPartitionedCall
                outputs = op(args=inputs, Tout=types, f=callee.name)
            elif draw < 0.8:
                other = self.rng.choice([each for each in self.functions if each.variable == callee.variable])
                outputs = (ops.StatelessIf if pure else ops.If)(
                    cond=self.rng.choice(scope.predicates),
                    input=inputs,
                    Tout=types,
                    then_branch=callee.name,
                    else_branch=other.name,
                )
            else:
                op = ops.StatelessWhile if pure else ops.While
                outputs = op(input=inputs, cond=f"{callee.name}_goes_on", body=callee.name)
        for output in outputs[1:4]:
            output.set_shape(SHAPE)
        scope.values += outputs[1:3]
        if not pure:
            scope.tokens[callee.variable] = outputs[3]

    def define(self) -> None:
        handles = [i for i, variable in enumerate(self.variables) if variable.dtype == tf.resource]
        function = Function(f"f{len(self.functions)}", self.rng.choice([None, *handles]))
        with tf.Graph().as_default() as body:
            counter, first, second, *state = arguments = self.arguments(function)
            inner = copy.copy(self)
            inner.in_function, inner.devices, inner.variables = True, [""], state[1:]
            scope = Scope([first, second], state[:1], [counter < 1], depth=1)
            inner.grow(scope, self.rng.randint(1, 5))
            results = [counter + 1, inner.pick(scope), inner.pick(scope), *scope.tokens]
            # Every result waits for the effects, so it does not matter whether the call is inlined.
            with tf.control_dependencies(scope.tokens):
                results = [tf.identity(each) for each in results + state[1:]]
            self.add_to_library(function.name, body, arguments, results)
        with tf.Graph().as_default() as body:
            arguments = self.arguments(function)
            self.add_to_library(f"{function.name}_goes_on", body, arguments, [arguments[0] < 2])
        self.functions.append(function)

    @staticmethod
    def arguments(function: Function) -> list[tf.Tensor]:
        specs = [(tf.int32, []), *[(tf.float32, SHAPE)] * 3, (tf.resource, [])]
        used = specs[:3] if function.variable is None else specs
        return [v1.placeholder(*spec, name=f"arg{i}") for i, spec in enumerate(used)]

    def add_to_library(self, name: str, body: tf.Graph, arguments: list, results: list) -> None:
        names = [f"result{i}" for i in range(len(results))]
        function = graph_to_function_def(body, body.get_operations(), arguments, results, names)
        function.signature.name = name
        function.signature.is_stateful = len(arguments) > 3
        nodes = {node.name: node for node in function.node_def}
        for key, result in zip(names, results, strict=True):
            # A result may also be an argument, or the same tensor as another.
            if result.op.type == "Identity" and not result.op.control_inputs and self.rng.random() < 0.6:
                function.ret[key] = nodes[result.op.name].input[0]
        if self.rng.random() < 0.1:
            function.attr["_noinline"].b = True
        self.library.append(function)

    def finish(self, graph: GraphDef) -> None:
        graph.library.function.extend(self.library)
        for node in graph.node:
            if node.op.endswith("PartitionedCall") and self.rng.random() < 0.3:
                node.op = node.attr["f"].func.name
                node.ClearField("attr")
        roughen(graph.node, self.rng)
