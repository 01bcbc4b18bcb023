"""Seeded random models for `simplify`: chains of the ops that its rules match, or those of random_shapes.

Run as a script, this checks a range of seeds: see tests/interop/shape_runs.
"""

import random
from collections import Counter

import numpy as np
import onnx
import oracle
import random_shapes
import simplified
from command import Graft
from onnx import TensorProto, helper
from random_shapes import FEEDS, HIGHEST, RejectedError, Scope


def last(s: Scope, low: int = 0) -> str:
    """Mostly the newest tensor, so that chains form."""
    names = [name for name in s.values if name not in s.constants and s.sample(name).dtype == np.float32]
    return names[-1] if s.rng.random() < 0.8 and s.rank(names[-1]) >= low else s.tensor(low)


def weights(s: Scope, *shape: int, low: float = -1) -> str:
    return s.constant(np.random.default_rng(s.rng.getrandbits(32)).uniform(low, 1, shape), np.float32)


def with_operands(s: Scope, op: str, x: str, since: int, **operands: list[int]) -> str:
    """They were attributes before that opset."""
    return s.add(op, x, **operands) if s.opset < since else s.add(op, x, *map(s.constant, operands.values()))


def reshape(s: Scope) -> None:
    x, op = last(s), s.rng.choice(["Reshape", "Flatten", "Squeeze", "Unsqueeze", "Unsqueeze", "Expand"])
    if op in ("Reshape", "Expand"):
        sizes = [0, 0, 1, 2, -1] if op == "Reshape" else [1, 1, 2]
        target = s.constant(s.rng.choices(sizes, k=s.rng.randint(1, 4)))
        s.add(op, x, s.add("Shape", s.tensor()) if s.rng.random() < 0.3 else target)
    elif op == "Flatten":
        s.add(op, x, axis=s.axis(x))
    else:
        ones = [axis for axis, size in enumerate(s.sample(x).shape) if size == 1] or [0]
        with_operands(s, op, x, 13, axes=[s.axis(x, 1) if op == "Unsqueeze" else s.rng.choice(ones)])


def transpose(s: Scope) -> None:
    x = last(s, 1)
    s.add("Transpose", x, perm=s.rng.sample(range(s.rank(x)), s.rank(x)) if s.rng.random() < 0.8 else None)


def cut(s: Scope) -> None:
    x = last(s, 1)
    for _ in range(s.rng.randint(1, 2)):
        axes = s.axes(x)
        starts, ends = (s.rng.choices(each, k=len(axes)) for each in ([0, 0, 1, 2, -2], [HIGHEST, 3, 1, -1]))
        steps = {"steps": s.rng.choices([1, 1, 1, 2, -1], k=len(axes))} if s.opset >= 10 else {}
        x = with_operands(s, "Slice", x, 10, starts=starts, ends=ends, axes=axes, **steps)


def concat(s: Scope) -> None:
    x = last(s, 1)
    s.add("Concat", *s.rng.sample([x, s.tensor(s.rank(x), s.rank(x))], s.rng.randint(1, 2)), axis=s.axis(x))


def cast(s: Scope) -> None:
    x = last(s)
    kinds = [TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL, TensorProto.FLOAT]
    for to in [*s.rng.choices(kinds, k=s.rng.randint(0, 2)), TensorProto.FLOAT]:
        x = s.add("Cast", x, to=to)


def elementwise(s: Scope) -> None:
    x, op = last(s), s.rng.choice(["Add", "Sub", "Mul", "Mul", "Div", "Neg", "Relu", "Identity", "Dropout"])
    shape = [size if s.rng.random() < 0.4 else 1 for size in s.sample(x).shape[s.rng.randint(0, 2) :]]
    other = s.rng.choice([weights(s, *shape, low=0.5), s.constant(op in ("Mul", "Div"), np.float32)])
    pair = [x, other] if op == "Div" else s.rng.sample([x, s.rng.choice([other, other, s.tensor()])], 2)
    s.add(op, *(pair if op in ("Add", "Sub", "Mul", "Div") else [x]))


def normalize(s: Scope) -> None:
    x = last(s, 2)
    s.add("BatchNormalization", x, *(weights(s, s.sample(x).shape[1], low=0.5) for _ in range(4)))


def layer(s: Scope) -> None:
    x = last(s, 2)
    rank, shape, op = s.rank(x), s.sample(x).shape, s.rng.choice(["Conv", "Conv", "ConvTranspose", "MatMul"])
    bias = [weights(s, 4)] * s.rng.randrange(2)
    if op == "MatMul":
        product = s.add(op, x, weights(s, shape[-1], 4))
        s.add("Add" if bias else "Identity", product, *bias)
    elif rank == 2:
        s.add("Gemm", x, weights(s, 4, shape[1]), *bias, transB=1, beta=s.rng.choice([1.0, 1.0, 2.0]))
    else:
        if s.rng.random() < 0.4:
            pads = [s.rng.randrange(3) * (axis % rank > 1) for axis in range(2 * rank)]
            x = with_operands(s, "Pad", x, 11, pads=pads)
        # The runtime's convolutions may crash on an empty input.
        if any(0 in s.values[x][feed].shape[1:] for feed in s.feeds):
            raise RejectedError
        group, kernel = s.rng.choice([1, 2]), s.rng.choices([1, 2], k=rank - 2)
        front = (4, shape[1] // group) if op == "Conv" else (shape[1], 4 // group)
        s.add(op, x, weights(s, *front, *kernel), *bias, group=group)
    s.rng.choice([normalize, elementwise, elementwise])(s)


STEPS = [
    reshape,
    reshape,
    reshape,
    transpose,
    transpose,
    cut,
    concat,
    cast,
    elementwise,
    elementwise,
    layer,
    layer,
]


def generate(seed: int) -> tuple[onnx.ModelProto, Scope]:
    rng, data = random.Random(seed), np.random.default_rng(seed)
    s = Scope(rng, rng.choice([7, 9, 10, 11, 12, 13, 15, 18, 21]))
    dims = [rng.choice(["n", "m", 1, 2, 4] if axis != 1 else [1, 2, 4]) for axis in range(rng.randint(1, 4))]
    sizes = [{symbol: rng.choice([0, 1, 1, 2, 2, 3, 4, 6]) for symbol in "nm"} for _ in range(FEEDS)]
    arrays = (data.integers(-8, 9, [each.get(dim, dim) for dim in dims]) / -4 for each in sizes)
    x = s.argument(dict(enumerate(array.astype(np.float32) for array in arrays)))
    s.grow(rng.randint(4, 16), STEPS)
    s.result()
    return s.model([helper.make_tensor_value_info(x, TensorProto.FLOAT, dims)]), s


def check(graft: Graft, seed: int, in_graft) -> Counter[str]:
    model, s = (generate if seed % 3 else random_shapes.generate)(seed)
    feeds = [{value.name: s.values[value.name][feed] for value in model.graph.input} for feed in s.feeds]
    feeds = [each for each in feeds if simplified.runs(model, [each], optimise=False)]
    if not feeds:
        return Counter({"refused by the runtime": 1})
    baseline, runs_optimised = oracle.Baseline(model, *feeds), simplified.runs(model, feeds, optimise=True)
    in_graft.value = True
    options = ["--exact"] * (seed % 2)
    result = simplified.simplify(graft, model, *options)
    assert simplified.runs(result, feeds, optimise=False), "it fails"
    simplified.compare(baseline, result, exact=bool(options))
    assert not runs_optimised or simplified.runs(result, feeds, optimise=True), "it fails once optimised"
    return Counter(models=1, before=len(simplified.ops(model)), after=len(simplified.ops(result)))


if __name__ == "__main__":
    random_shapes.main(check)
