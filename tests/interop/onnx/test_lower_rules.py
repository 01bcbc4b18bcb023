"""Each identity of `lower` alone in ONNX Runtime: in several types and opsets, on extreme values too."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import oracle
import pytest
from identities import CASES, INDICES, Case, case
from models import op_name
from onnx.reference import ReferenceEvaluator

RULES = Path(__file__).parents[3] / "src/formats/onnx/lower.rules"
SETTINGS = [
    (24, np.float32),
    (24, np.float16),
    (18, np.float64),
    (17, np.float16),
    (12, np.float32),
    (9, np.float32),
]
# These add many elements up, and in which order is the runtime's choice. That shows only near overflow.
SUMS = re.compile(r"Reduce|Normalization|Softmax|Gemm|MatMul|Conv|Pool|Arg|Sum|Mean")
# ONNX Runtime's PRelu gives NaN for infinities, and it has no Where of truth values. The spec judges.
BY_SPECIFICATION = re.compile(r"PRelu|Where\(p, q")
OTHER_REWRITES = "targets,no-ops,chains,pads,weights,arithmetic,identities"


def feeds_for(model: onnx.ModelProto, has_sums: bool) -> list[dict]:
    rng = np.random.default_rng(0)

    def draw(value: onnx.ValueInfoProto, kind: int):
        shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        if dtype.kind != "f":
            ends = [-(2**63), 2**63 - 1] if kind and dtype.kind == "i" and value.name not in INDICES else []
            return rng.choice([-2, -1, 0, 0, 1, *ends], shape).astype(dtype)
        ordinary, info = (3 * rng.standard_normal(shape)).astype(dtype), np.finfo(dtype)
        if kind and not has_sums:
            sizes = [
                0,
                np.inf,
                np.nan,
                info.max / 2,
                info.tiny,
                info.smallest_subnormal,
                1e-3,
                1,
                3,
                20,
                100,
                1e4,
            ]
            return (rng.choice(sizes, shape) * rng.choice([-1, 1], shape)).astype(dtype)
        if kind == 1:
            return ordinary * dtype.type(100)  # Its square overflows float16.
        if kind:
            ordinary.flat[rng.integers(ordinary.size)] = (np.inf, -np.inf, np.nan)[kind % 3]
        return ordinary

    return [{value.name: draw(value, kind) for value in model.graph.input} for kind in range(8)]


def assert_close(got, expected, is_exact: bool, has_sums: bool) -> None:
    if is_exact or expected.dtype.kind != "f":
        np.testing.assert_array_equal(got, expected, strict=True)
        return
    tolerance = {2: 4e-3, 4: 4e-6, 8: 1e-12}[expected.dtype.itemsize]
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1) if has_sums else 1
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance * float(scale), strict=True)


def check(graft, each: Case, model: onnx.ModelProto) -> list[str]:
    """Lowers the model, compares the results, and names the rules that fired."""
    has_sums = bool(SUMS.search(each.body))
    try:
        onnx.checker.check_model(model, full_check=True)
        feeds = feeds_for(model, has_sums)
        if BY_SPECIFICATION.search(each.body):
            expected = [[("y", *ReferenceEvaluator(model).run(None, one))] for one in feeds]
        else:
            expected = oracle.run_each(model, feeds, optimise=False)
    except (
        Exception
    ):  # The opset or the runtime lacks the op for this type. Their errors have no common base.
        return []
    graft.write("in.onnx", model)
    graft.write("npu.json", json.dumps({"ops": each.ops}).encode())
    options = ("--backend", "npu.json", "--skip", OTHER_REWRITES, "--json")
    is_exact = each.rule.startswith("exact.")
    options += ("--exact",) * is_exact
    lowered = json.loads(graft("simplify", "in.onnx", "-o", "out.onnx", *options).stdout)["lowered"]
    if not lowered:
        return []
    result = onnx.load(graft.folder / "out.onnx")
    onnx.checker.check_model(result, full_check=True)
    names = [entry["rule"] for entry in lowered]
    listed = {op if isinstance(op, str) else op["op"] for op in each.ops}
    assert each.rule not in names or {op_name(node) for node in result.graph.node} <= listed | {"Identity"}
    for got, wanted in zip(oracle.run_each(result, feeds, optimise=False), expected, strict=True):
        assert_close(got[0][1], wanted[0][1], is_exact, has_sums)
    return names


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("each", CASES, ids=lambda each: each.rule)
def test_identity(graft, each):
    fired = []
    for opset, real in SETTINGS:
        print(f"opset {opset}, {real.__name__}")
        fired += check(graft, each, each.model(real, opset))
    assert each.rule in fired


def test_last_element_of_an_axis_of_any_length(graft):
    each = case("exact.gather-last", "y = Gather <axis = 1> (x, k0)", "Slice Reshape", -1)
    model = each.model(np.float32, 18)
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "sequence"
    feeds = [{"x": np.arange(8.0 * length, dtype=np.float32).reshape(2, length, 4)} for length in (1, 5)]
    result = graft.rewrite("simplify", model, "--ops", "Slice,Reshape", suffix=".onnx")
    assert [node.op_type for node in oracle.as_model(result).graph.node] == ["Slice", "Reshape"]
    oracle.Baseline(model, *feeds).check(result, tolerance=0)


@pytest.mark.parametrize(
    ("opset", "graph", "ops", "x"),
    [
        (
            18,
            "(float[2] x) => (float[2] y) <float k = {41}> { d = Div(x, k) y = Floor(d) }",
            "Mul,Floor",
            np.float32([41, 82]),
        ),
        (
            18,
            "(float[1, 2] x) => (float[2, 1] y) <float k = {41}, float two = {2}> "
            "{ d = Div(x, k) t = Transpose(d) m = Mul(t, two) y = Floor(m) }",
            "Mul,Transpose,Floor",
            np.float32([[41, 82]]),
        ),
        (
            18,
            "(float[41, 41] x) => (int64[41, 1] y) <int64[1] k = {1}> "
            "{ s = ReduceSum(x, k) y = Cast <to = 7> (s) }",
            "Mul,ReduceMean,Cast",
            np.tri(41, dtype=np.float32),
        ),
        (
            8,
            "(int64[2, 3, 4] x) => (int64[2, 12] y) <int64[2] k = {2, 12}> { y = Reshape(x, k) }",
            "Flatten",
            np.arange(24).reshape(2, 3, 4),
        ),
        (
            18,
            "(float[2, 0, 4] x) => (float[4, 0, 4] y) <int64[3] k = {2, 1, 1}> { t = Tile(x, k) y = Neg(t) }",
            "Expand,Reshape,Neg",
            np.zeros((2, 0, 4), np.float32),
        ),
        (
            18,
            "(float[3] x) => (float[3] y) <int64 k = {0}> { y = CumSum(x, k) }",
            "MatMul",
            np.float32([1, 2, np.inf]),
        ),
    ],
    ids=[
        "whole quotient",
        "whole quotient further on",
        "whole sum",
        "old Flatten of integers",
        "empty Tile",
        "running sum to inf",
    ],
)
def test_where_an_identity_does_not_hold(graft, opset, graph, ops, x):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> g {graph}')
    result = graft.rewrite("simplify", model, "--ops", ops, suffix=".onnx")
    onnx.checker.check_model(oracle.as_model(result), full_check=True)
    oracle.Baseline(model, {"x": x}).check(result, tolerance=0)


def test_every_identity_has_a_case():
    names = set(re.findall(r"^rule (?!spell\.|tidy\.)(\S+)", RULES.read_text(encoding="utf-8"), re.MULTILINE))
    assert names - {each.rule for each in CASES} == {"exact.gather-last"}


@pytest.mark.parametrize(("ops", "left"), [("Add,Tanh", ["Add"]), ("Tanh", ["Expand", "Add"])])
def test_a_large_constant_is_stored_only_for_a_back_end_that_reads_it(graft, ops, left):
    model = case("", "e = Expand(k0, k1) y = Add(one_row, e)", "", [2.0], [9000, 4]).model(np.float32, 18)
    result = graft.rewrite("simplify", model, "--ops", ops, suffix=".onnx")
    assert [node.op_type for node in oracle.as_model(result).graph.node] == left
    oracle.Baseline(model, {"one_row": np.ones((2, 1, 4), np.float32)}).check(result, tolerance=0)
