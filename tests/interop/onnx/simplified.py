"""What must hold for every model that `graft simplify` writes."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import models
import numpy as np
import onnx
import oracle
import stated_shapes
from onnx import helper, numpy_helper

TOLERANCE = 1e-4


def ops(model: onnx.ModelProto) -> list[str]:
    return [node.op_type for node in oracle.nodes(model) if node.op_type != "Constant"]


def simplify(graft, model: onnx.ModelProto | Path, *options: object) -> onnx.ModelProto:
    """No node is added, and simplifying again changes nothing. The result is in out.onnx."""
    source = model if isinstance(model, Path) else graft.write("in.onnx", model)
    report = json.loads(graft("simplify", source, "-o", "out.onnx", "--json", *options).stdout)
    assert report["after"]["nodes"] <= report["before"]["nodes"] or "inline" in report["rewrites"]
    again = json.loads(graft("simplify", "out.onnx", "-o", "again.onnx", "--json", *options).stdout)
    assert not again["rewrites"], again["rewrites"]
    result = onnx.load(graft.folder / "out.onnx")
    is_settled = onnx.load(graft.folder / "again.onnx") == result
    assert is_settled, f"in {graft.folder}: simplifying again changed the model"
    return result


def assert_same_bits(got, expected, name: str) -> None:
    """But for the payload of a NaN, which processors choose."""
    oracle.assert_same_value(got, expected, name, tolerance=0)
    if isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
        assert (np.signbit(got) == np.signbit(expected))[~np.isnan(expected)].all(), f"{name}: a zero's sign"


def compare(
    baseline: oracle.Baseline, result: onnx.ModelProto, exact: bool, tolerance: float = TOLERANCE
) -> None:
    baseline.check(result, tolerance)
    for got, expected in (
        zip(oracle.run_each(result, baseline.feeds, False), baseline.results, strict=True) if exact else ()
    ):
        for (name, value), (_, wanted) in zip(got, expected, strict=True):
            assert_same_bits(value, wanted, name)


def assert_states_the_truth(result: onnx.ModelProto, feeds: Iterable[dict]) -> None:
    claims, feeds = stated_shapes.stated(result), list(feeds)
    for given, values in zip(
        feeds, oracle.run_each(stated_shapes.exposed(result), feeds, False), strict=True
    ):
        stated_shapes.assert_agrees(claims, dict(values), stated_shapes.symbols(result, given))


def runs(model: onnx.ModelProto, feeds: list[dict], optimise: bool) -> bool:
    try:
        oracle.run_each(model, feeds, optimise)
    except Exception:  # ONNX Runtime's errors have no common base.
        return False
    return True


def check(graft, model: onnx.ModelProto, feeds: list[dict], *options: object) -> onnx.ModelProto:
    """Simplifies with and without --exact, and gives the latter's result."""
    baseline, results = oracle.Baseline(model, *feeds), []
    for flags in (["--exact"], []):
        result = simplify(graft, model, *options, *flags)
        if result not in results:
            compare(baseline, result, exact=bool(flags))
            assert runs(result, feeds, optimise=True) or not runs(model, feeds, optimise=True)
        results.append(result)
    assert_states_the_truth(result, feeds)
    return result


def signed_feeds(model: onnx.ModelProto, sizes: dict[str, int]) -> dict:
    """Numbers of both signs, with both zeros among them."""
    rng, feeds = np.random.default_rng(0), {}
    for value in models.required_inputs(model):
        shape = [stated_shapes.size_of(dim, sizes) for dim in stated_shapes.dims_of(value.type)]
        dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        numbers = rng.normal(0, 2, shape) * (rng.random(shape) < 0.8)
        feeds[value.name] = np.asarray(numbers > 0 if dtype.kind == "b" else numbers).astype(dtype)
    return feeds


def feeds_that_run(model: onnx.ModelProto) -> list[dict]:
    """For a model with the sizes n and m, and k for one that is never 0."""
    oracle.session(model)
    candidates = (signed_feeds(model, {"n": n, "m": m, "k": n + 1}) for n in (0, 1, 2, 4) for m in (0, 1, 5))
    feeds = [each for each in candidates if runs(model, [each], optimise=False)]
    assert feeds
    return feeds


def build(inputs: str, nodes: str, opset: int = 21) -> onnx.ModelProto:
    """Outputs start with y. Operands may be constants: [1,2] and 3 are int64, 0.5 is a float, True a bool,
    w2x3 a random matrix and v3 a positive vector. Letters after the sizes tell equal shapes apart."""
    rng, constants = np.random.default_rng(0), {}

    def operand(word: str) -> str:
        if random := re.fullmatch(r"([wv])(\d+(?:x\d+)*)[a-z]?", word):
            shape = [int(size) for size in random[2].split("x")]
            constants[word] = np.float32(rng.uniform(-2 if random[1] == "w" else 0.5, 2, shape))
        elif re.match(r"[-\d\[]|True|False", word):
            value, word = np.array(eval(word, {"inf": np.inf})), f"k{len(constants)}"
            constants[word] = np.float32(value) if value.dtype == np.float64 and value.size else value
            constants[word] = constants[word] if value.size else np.int64(value)
        return word

    def operands(match: re.Match) -> str:
        return match[1] + "(" + ", ".join(map(operand, match[2].split(", "))) + ")"

    body = re.sub(r"([\w>])\(([^()]*)\)", operands, nodes)
    outputs = ", ".join(dict.fromkeys(re.findall(r"\by\d?\b", nodes)))
    model = models.parse(f"g ({inputs}) => ({outputs}) {{ {body} }}", **{"": opset})
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    # The checker wants types and ranks of the outputs, and the runtime knows those best.
    shown = oracle.run(model, feeds_that_run(model)[-1])
    for value, (name, array) in zip(model.graph.output, shown, strict=True):
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        value.CopyFrom(onnx.helper.make_tensor_value_info(name, element, [None] * array.ndim))
    return model
