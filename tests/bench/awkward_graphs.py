"""Shapes that tend to turn an algorithm quadratic. Each adds nodes to a builder until it has enough."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import graphs
from builders import DTYPE, FLOAT, INPUT, INT, LOCAL, TENSOR, Builder, GraphDefBuilder, OnnxBuilder, onnx_attr
from graphs import DT_FLOAT, attr, field

SEED = 23


def chain(b: Builder, x: str = INPUT, share: float = 1) -> list[str]:
    """Steps in a row, until the graph has that share of its nodes."""
    tensors = [x]
    while b.count < share * b.goal:
        tensors.append(b.step(tensors[-1]))
    return tensors


def mixed(b: Builder) -> None:
    """Layers of steps, so that even a million nodes make few enough segments for ONNX."""
    if isinstance(b, GraphDefBuilder):
        stale_metadata(b, 0.02)
    layer = [b.op("Erf", b.op("Neg", INPUT))] * math.isqrt(b.goal // 4)
    while b.more():
        layer = [b.step(b.op("AddV2", x, b.rng.choice(layer))) for x in layer if b.more()]


def tiny_functions(b: Builder) -> None:
    """A chain of calls, each of its own function. ONNX allows too few, so there each is called often."""
    x = INPUT
    while b.more():
        function = b.function(1, lambda a: [b.steps(a, 2)])
        for _ in range(16 if isinstance(b, OnnxBuilder) else 1):
            x = b.call(function, [b.passing(x)])[0]


def one_function(b: Builder) -> None:
    """All the work is in a function, as in a TensorFlow 2 model."""
    b.call(b.function(1, lambda a: chain(b, a)[-1:]), [INPUT])


def deep_calls(b: Builder) -> None:
    """Towers of functions, each of which calls the one below."""
    x = INPUT
    while b.more():
        below = b.function(1, lambda a: [b.step(a)])
        for _ in range(40):
            below = b.function(1, lambda a, f=below: [b.steps(b.call(f, [b.steps(a, 5)])[0], 5)])
        x = b.call(below, [b.passing(x)])[0]


def deep_regions(b: Builder) -> None:
    """Conditionals nested 25 deep."""

    def nest(x: str, depth: int) -> str:
        x = b.steps(x, 4)
        return b.conditional(x, lambda a: nest(a, depth - 1)) if depth else x

    x = INPUT
    while b.more():
        x = nest(x, 25)


def conditionals(b: Builder) -> None:
    """Conditionals in a row, each with a residual connection around it."""
    x = INPUT
    while b.more():
        x = b.op("AddV2", b.conditional(b.step(x), lambda a: b.steps(a, 6)), x)


def wide_call(b: Builder) -> None:
    """One call with thousands of inputs and outputs, each of them twice, inside another."""
    inputs = chain(b, share=0.5)
    count = 2 * len(inputs)
    inner = b.function(count, lambda *xs: [b.op("Neg", x) for x in xs[::2]] * 2)
    b.call(b.function(len(inputs), lambda *xs: [b.op("AddN", *b.call(inner, xs * 2, count))]), inputs)


def fan_in(b: Builder) -> None:
    """One node reads, and waits for, every step of a chain."""
    tensors = chain(b)
    b.step(b.op("AddN", *tensors, waits=tensors))


def barrier(b: GraphDefBuilder) -> None:
    """One unsupported node waits for every step of a chain, and so for each segment many times."""
    b.op("Erf", INPUT, waits=chain(b))


def many_attrs(b: Builder) -> None:
    """Two equal nodes with thousands of attributes."""
    x, names = b.step(INPUT), [f"_note{i}" for i in range(b.goal)]
    if isinstance(b, OnnxBuilder):
        notes = b"".join(onnx_attr(f"_{name}", field(3, 1) + INT) for name in names)
        b.op("AddV2", b.value("Neg", x, more=notes), b.value("Neg", x, more=notes))
    elif isinstance(b, GraphDefBuilder):
        notes = FLOAT + b"".join(attr(name, field(3, 1)) for name in names)
        b.op("AddV2", b.node("Neg", x, attrs=notes), b.node("Neg", x, attrs=notes))


def waits_within(b: GraphDefBuilder) -> None:
    """One node reads thousands of tensors, and waits for as many nodes that will be fused."""
    x, read, awaited = INPUT, [], []
    while b.more():
        awaited.append(b.convolution(b.step(x)))
        x = b.op("Relu", awaited[-1])
        read.append(b.op("Sin", x))
    b.op("AddN", *read, waits=awaited)


def fan_out(b: Builder) -> None:
    """Every step of a chain reads the input, one tensor, one constant and one computed constant."""
    x, hub, small = INPUT, b.op("Erf", INPUT), b.constant()
    computed = b.op("Neg", b.constant())
    while b.more():
        x = b.op("AddN", b.step(x), INPUT, hub, small, computed)


def twins(b: Builder) -> None:
    """Thousands of equal readers of one tensor."""
    hub, tips = b.op("Tanh", INPUT), []
    while b.more():
        tips.append(b.step(b.op("Identity", hub)))
    b.op("AddN", *tips)


def equal_readers(b: Builder) -> None:
    """The same with only supported ops, and paths of different lengths from the tensor to their sum."""
    hub, tips = b.op("Tanh", INPUT), []
    while b.more():
        x = b.passing(hub)
        for _ in range(b.rng.randint(1, 3)):
            x = b.op("Sin", x)
        tips.append(x)
    b.op("AddN", *tips)


def identities(b: Builder) -> None:
    """A chain of identities, each of which has a reader and a waiter."""
    x = y = INPUT
    while b.more():
        x = b.op("Identity", x, waits=[b.constant()] if b.rng.random() < 0.1 else [])
        y = b.step(b.op("AddV2", x, y, waits=[x]))


def constants(b: Builder) -> None:
    """A long computation on constants alone, which is read all along."""
    x, folded = INPUT, b.constant()
    while b.more():
        folded = b.op("AddV2", folded, b.constant())
        x = b.step(b.op("Mul", x, folded))


def skips(b: Builder) -> None:
    """The second half reads the first in reverse, as a backward pass does."""
    forward = chain(b, share=0.4)
    x = forward[-1]
    for kept in reversed(forward):
        x = b.step(b.op("Mul", x, kept))


def sinks(b: Builder) -> None:
    """Many inputs and many outputs, each of which needs its own few of them."""
    tensors = [INPUT]
    while b.more():
        tensors.append(b.op("AddV2", b.source(), b.rng.choice(tensors)))
        b.step(tensors[-1])


def long_names(b: Builder) -> None:
    """A chain whose names share their first 400 bytes."""
    b.prefix = "scope_of_ten_" * 31
    chain(b)


def unknown_ops(b: Builder) -> None:
    """Thousands of ops that graft does not know, each used once."""
    x = INPUT
    while b.more():
        x, op = b.steps(x, 8), f"Custom{b.count}"
        custom = b.value(op, x, more=field(7, LOCAL)) if isinstance(b, OnnxBuilder) else b.op(op, x)
        x = b.op("AddV2", x, custom)


def captures(b: OnnxBuilder) -> None:
    """One body reads thousands of values from around it."""
    outer = chain(b, share=0.5)

    def body(x: str) -> str:
        for each in outer:
            x = b.step(b.op("Mul", x, each))
        return x

    b.conditional(outer[-1], body)


def quantized(b: OnnxBuilder) -> None:
    """Every step lies between a dequantize and a quantize node, which all share their scale."""
    x, scale = INPUT, b.constant(())
    while b.more():
        x = b.step(b.value("DequantizeLinear", b.value("QuantizeLinear", x, scale), scale))


def integers(b: OnnxBuilder, *numbers: int) -> str:
    int64 = 7
    tensor = field(1, len(numbers)) + field(2, int64) + field(9, struct.pack(f"<{len(numbers)}q", *numbers))
    return b.value("Constant", more=onnx_attr("value", field(5, tensor) + TENSOR))


def axis(number: int) -> bytes:
    return onnx_attr("axis", field(3, number) + INT)


def reshapes(b: OnnxBuilder) -> None:
    """Each step is reshaped to a target that is computed from its shape, which only a run can tell."""
    x = b.value("Compress", INPUT, b.value("Reshape", b.value("IsNaN", INPUT), integers(b, 1)), more=axis(0))
    while b.more():
        batch = b.value("Gather", b.value("Shape", x), integers(b, 0))
        x = b.step(b.value("Reshape", x, b.value("Concat", batch, integers(b, 1, 1, 1), more=axis(0))))


def pieces(b: OnnxBuilder) -> None:
    """A tensor is split into thousands of pieces, which are put together again."""
    count = b.goal // 4
    parts = [b.name() for _ in range(count)]
    b.node("Split", [b.value("Tile", INPUT, integers(b, count, 1, 1, 1)), integers(b, *[1] * count)], parts)
    b.value("Concat", *(b.steps(part, 2) for part in parts), more=axis(0))


def known_branches(b: OnnxBuilder) -> None:
    """Conditionals in a row whose conditions are constant."""
    x = INPUT
    while b.more():
        branches = b.branch("then_branch", lambda a=x: b.step(a)) + b.branch(
            "else_branch", lambda a=x: b.step(a)
        )
        x = b.step(b.value("If", b.value("IsNaN", b.constant()), more=branches))


def shared_weights(b: OnnxBuilder) -> None:
    """Thousands of convolutions share their weights, and each has a scale that can be folded into them."""
    x, weights = INPUT, b.constant()
    while b.more():
        x = b.step(b.value("Mul", b.value("Conv", x, weights), b.constant()))


def views(b: OnnxBuilder) -> None:
    """One long chain of ops that undo each other, with a reader here and there."""
    x, read = INPUT, []
    while b.more():
        x = b.value("Transpose", b.value("Squeeze", b.value("Unsqueeze", x, integers(b, 0)), integers(b, 0)))
        if b.rng.random() < 0.1:
            read.append(b.step(x))
    b.op("AddN", x, *read)


def reshaped_again(b: OnnxBuilder) -> None:
    """A chain of reshapes to shapes that only a run can tell, each of which has a reader."""
    x, read, keeps_zeros = INPUT, [], onnx_attr("allowzero", field(3, 1) + INT)
    chosen = b.value("Reshape", b.value("IsNaN", INPUT), integers(b, 1))
    while b.more():
        target = b.value(
            "Cast", b.value("Compress", b.source(), chosen), more=onnx_attr("to", field(3, 7) + INT)
        )
        x = b.value("Reshape", x, target, more=keeps_zeros)
        read.append(b.step(x))
    b.op("AddN", *read)


def dense_control(b: GraphDefBuilder) -> None:
    """Each step waits for six others, near and far."""
    tensors = [INPUT]
    while b.more():
        waits = [tensors[-b.rng.randint(1, min(far, len(tensors)))] for far in (3, 10, 30, 100, 1000, b.goal)]
        tensors.append(b.step(b.op("Tanh", tensors[-1], waits=waits)))


def merge(b: GraphDefBuilder, first: str, second: str) -> str:
    return b.node("Merge", first, second, attrs=FLOAT + attr("N", field(3, 2)))


def switches(b: GraphDefBuilder) -> None:
    """Version 1 conditionals in a row, on one predicate."""
    x = INPUT
    while b.more():
        switch = b.node("Switch", b.passing(x), b.predicate())
        x = b.op("AddV2", merge(b, b.op("Neg", switch), b.op("Tanh", f"{switch}:1")), x)


def nested_switches(b: GraphDefBuilder) -> None:
    """An else-if chain, each link with its own predicate."""
    x, taken = b.mark_middle(INPUT), []
    while b.count + len(taken) < b.goal:
        switch = b.node("Switch", x, b.node("Less", x, x))
        taken.append(b.op("Neg", f"{switch}:1"))
        x = b.step(switch)
    for other in reversed(taken):
        x = merge(b, x, other)


def loops(b: GraphDefBuilder) -> None:
    """Version 1 loops in a row, each of which takes the last one's result as an invariant."""
    x = b.mark_middle(INPUT)
    while b.more():
        frame, back = FLOAT + attr("frame_name", field(2, f"loop{b.count}".encode())), b.name()
        invariant = b.node("Enter", x, attrs=frame + attr("is_constant", field(5, True)))
        state = merge(b, b.node("Enter", INPUT, attrs=frame), back)
        switch = b.node("Switch", state, b.node("LoopCond", b.node("Less", state, state), attrs=b""))
        b.node("NextIteration", b.step(b.op("AddV2", f"{switch}:1", invariant)), name=back)
        x = b.node("Exit", switch)


def variables(b: GraphDefBuilder) -> None:
    """Layers that each read a variable and have a sink that updates it."""
    x = INPUT
    while b.more():
        handle = b.node("VarHandleOp", attrs=DTYPE + attr("shape", field(7, b"")))
        x = b.step(b.op("Mul", x, b.node("ReadVariableOp", handle, attrs=DTYPE)))
        b.node("AssignAddVariableOp", handle, b.op("Neg", x), attrs=DTYPE)


def effects(b: GraphDefBuilder) -> None:
    """A chain with an assertion and a random input at every step."""
    x, shape = INPUT, b.node("Shape", INPUT)
    while b.more():
        check = b.node("Assert", b.node("Less", x, x), x, attrs=attr("T", field(1, field(6, b"\x01"))))
        noise = b.node("RandomUniform", shape, attrs=DTYPE + attr("T", field(6, 3)))
        x = b.step(b.op("AddV2", x, noise, waits=[check]))


def devices(b: GraphDefBuilder) -> None:
    """A random graph spread over a device for every hundred nodes."""
    tensors = [INPUT]
    while b.more():
        b.device = f"/job:worker/task:{b.rng.randrange(b.goal // 100 + 1)}/device:CPU:0"
        tensors.append(b.step(b.op("AddV2", tensors[-1], b.rng.choice(tensors))))


def colocated(b: GraphDefBuilder) -> None:
    """Every step is placed with the one before."""
    x = INPUT
    while b.more():
        x = b.step(b.node("Neg", x, attrs=FLOAT + attr("_class", field(1, field(2, f"loc:@{x}".encode())))))


def signatures(b: GraphDefBuilder) -> None:
    """A MetaGraph with a signature, and an entry in a collection, for every twentieth step."""

    def named(number: int, tensor: str) -> bytes:
        return field(number, field(1, b"x") + field(2, field(1, f"{tensor}:0".encode()) + field(2, DT_FLOAT)))

    tensors = chain(b)[1:]
    for x in tensors[::20]:
        b.meta_fields.append(field(5, field(1, x.encode()) + field(2, named(1, INPUT) + named(2, x))))
    listed = b"".join(field(1, f"{x}:0".encode()) for x in tensors[10::20])
    b.meta_fields.append(field(4, field(1, b"summaries") + field(2, field(1, listed))))


def stale_metadata(b: GraphDefBuilder, share: float = 1) -> None:
    """A chain of twins that all take their metadata from dummies."""
    uint8 = 4
    zeros = field(1, uint8) + field(2, field(2, field(1, 8))) + field(4, bytes(8))
    dummy = attr("dtype", field(6, uint8)) + attr("value", field(8, zeros))
    x = b.op("Neg", INPUT)
    while b.count < share * b.goal:
        x = b.node(
            "_MklRelu", x, b.node("Const", attrs=dummy), attrs=FLOAT + attr("_kernel", field(2, b"MklOp"))
        )


def standard(shape: graphs.Shape) -> Callable[[Builder], None]:
    """One of the five standard shapes, node for node, from another seed."""

    def build(b: Builder) -> None:
        topology, tensors = graphs.Topology(SEED), [INPUT]
        shape(topology, b.goal)
        for i, op in enumerate(topology.ops[1:], 1):
            waits = [tensors[topology.control[i]]] if i in topology.control else []
            inputs = [tensors[j] for j in topology.data[i]]
            tensors.append(b.passing(b.op(op, *inputs, waits=waits)) if inputs else b.constant())

    build.__name__ = f"standard_{shape.__name__}"
    return build


@dataclass(frozen=True)
class Family:
    """One shape in one format, at any size."""

    shape: Callable[[Any], object]
    builder: type[Builder]

    def __str__(self) -> str:
        return self.shape.__name__ + self.builder.suffix

    def serialized(self, count: int) -> bytes:
        b = self.builder(count, SEED)
        self.shape(b)
        if not b.has_middle:
            b.mark_middle(INPUT)
        return b.serialized()


STANDARD = tuple(map(standard, graphs.SHAPES))
EITHER = (
    *(*STANDARD, tiny_functions, one_function, deep_calls, deep_regions, conditionals, wide_call, fan_in),
    *(
        fan_out,
        twins,
        equal_readers,
        identities,
        constants,
        skips,
        sinks,
        long_names,
        many_attrs,
        unknown_ops,
    ),
)
GRAPHDEF = (
    *(dense_control, switches, nested_switches, loops, variables, effects, devices, colocated, signatures),
    *(stale_metadata, barrier, waits_within),
)
ONNX = (captures, quantized, reshapes, pieces, known_branches, shared_weights, views, reshaped_again)
FAMILIES = (
    *(Family(shape, GraphDefBuilder) for shape in (*EITHER, *GRAPHDEF)),
    *(Family(shape, OnnxBuilder) for shape in (*EITHER, *ONNX)),
)
MIXED = (Family(mixed, GraphDefBuilder), Family(mixed, OnnxBuilder))
