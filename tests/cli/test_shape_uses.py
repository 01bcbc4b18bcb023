"""Limits, stages, sub-models, taps, engines and pictures go by inferred shapes."""

import json

import onnx
import pytest
from onnx_text import parse

CHAIN = """g (float[batch, 6] x) => (float[batch, 2, 3] y)
<int64[3] to = {0, 2, 3}, float[6] w = {1, 2, 3, 4, 5, 6} %s>
{ a = Mul(x, w) b = Neg(a) c = Reshape(b, to) y = Relu(c) }"""
STALE = {"none": "", "size": ", float[1, 6] a, float[1, 6] b", "rank": ", float[6] a, float[1, 1, 6] b"}


@pytest.fixture(params=STALE)
def chain(graft, request):
    return graft.write("in.onnx", parse(CHAIN % STALE[request.param]))


def checked(path):
    """The shapes of a valid model's inputs and outputs."""
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    return {v.name: sizes_of(v) for v in (*model.graph.input, *model.graph.output)}


def sizes_of(value):
    return [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]


def backend(graft, **keys):
    return graft.write("npu.json", json.dumps({"version": 1, "name": "npu", **keys}).encode())


def test_stages_state_true_shapes(graft, chain):
    done = graft("split", chain, "-o", "stages", "--except", "Neg", "--json")
    plan = json.loads(done.stdout)
    assert done.stderr == ""
    assert [checked(graft.folder / "stages" / stage["file"]) for stage in plan["stages"]] == [
        {"x": ["batch", 6], "a": ["batch", 6]},
        {"a": ["batch", 6], "b": ["batch", 6]},
        {"b": ["batch", 6], "y": ["batch", 2, 3]},
    ]
    assert plan["tensors"]["a"] == {"type": "float32", "shape": ["batch", 6]}


def test_the_plan_has_the_bytes_of_static_tensors(graft, chain):
    graft("split", chain, "-o", "stages", "--except", "Neg", "--shape", "x=5x6")
    tensors = json.loads((graft.folder / "stages/plan.json").read_text())["tensors"]
    assert {name: (each["shape"], each["bytes"]) for name, each in tensors.items()} == {
        "x": ([5, 6], 120),
        "a": ([5, 6], 120),
        "b": ([5, 6], 120),
        "y": ([5, 2, 3], 120),
    }


def test_a_shape_stays_with_its_input_when_stages_start_elsewhere(graft):
    text = """g (float[n] p, float[m] q) => (float[n] y, float[m] z)
    { a = Neg(p) y = Erf(a) b = Abs(q) z = Erf(b) }"""
    model = graft.write("in.onnx", parse(text))
    options = ("--except", "Erf", "--shape", "p=2", "--shape", "q=3", "--inputs", "q", "--outputs", "z")
    plan = json.loads(graft("split", model, "-o", "stages", *options, "--json").stdout)
    assert {name: each["shape"] for name, each in plan["tensors"].items()} == {"q": [3], "b": [3], "z": [3]}


@pytest.mark.parametrize(
    ("inputs", "outputs", "shapes"),
    [
        ("a", "c", {"a": ["batch", 6], "c": ["batch", 2, 3]}),
        ("x,w", "b", {"x": ["batch", 6], "w": [6], "b": ["batch", 6]}),
    ],
)
def test_sub_models_state_true_shapes(graft, chain, inputs, outputs, shapes):
    graft("extract", chain, "-o", "out.onnx", "--inputs", inputs, "--outputs", outputs)
    assert checked(graft.folder / "out.onnx") == shapes


def test_a_cut_takes_a_shape_of_its_own(graft, chain):
    graft("extract", chain, "-o", "out.onnx", "--inputs", "b", "--outputs", "y", "--shape", "b=7x6")
    assert checked(graft.folder / "out.onnx") == {"b": [7, 6], "y": [7, 2, 3]}


def test_a_sequence_can_be_cut(graft):
    text = """g (float[4, n] x) => (float[1, n] y) <int64 at = {0}>
    { s = SplitToSequence(x) y = SequenceAt(s, at) }"""
    graft("extract", graft.write("in.onnx", parse(text)), "-o", "out.onnx", "--inputs", "s", "--outputs", "y")
    checked(graft.folder / "out.onnx")


def test_taps_state_true_shapes(graft, chain):
    graft("run", chain, "-o", "out.onnx", "--passes", "calibrate(ops=Neg)")
    outputs = onnx.load(graft.folder / "out.onnx").graph.output
    assert [sizes_of(each) for each in outputs] == [["batch", 2, 3], ["batch", 6]]


def test_a_rank_limit_goes_by_inference(graft, chain):
    rules = backend(graft, ops=[{"op": "Neg", "rank": [2]}, {"op": "Relu", "rank": [2]}])
    report = json.loads(graft("partition", chain, "--backend", rules, "--json").stdout)
    assert [segment["nodes"] for segment in report["segments"]] == [["b"]]
    assert "unknown_shapes" not in report
    assert "input 0 has rank 3" in {each["node"]: each["reason"] for each in report["left_out"]}["y"]


def test_the_report_says_which_size_would_help(graft):
    text = """g (float[batch, 1, 4] x, float[other] k) => (float[4] y, float[other] z)
    { s = Squeeze(x) n = Abs(s) y = Neg(n) z = Abs(k) }"""
    command = ("partition", graft.write("in.onnx", parse(text)), "--backend")
    command += (backend(graft, ops=[{"op": "Neg", "rank": [1, 2]}]),)
    report = json.loads(graft(*command, "--json").stdout)
    assert report["unknown_shapes"] == {"nodes": 1, "try": ["--dim batch=N"]}
    assert "Neg" not in [each["op"] for each in report["implement_next"]]
    assert "Unknown shapes kept 1 node out" in graft(*command).stdout
    for batch in ("1", "2..9"):
        assert json.loads(graft(*command, "--dim", f"batch={batch}", "--json").stdout)["covered"] == 1


def test_a_stale_rank_fuses_nothing(graft):
    text = """g (float[2, 1, 2] x) => (float[2, 1, 2] y)
    <float[2, 2] w = {1, 2, 3, 4}, float[2] c = {1, 2}, float[2, 2] a>
    { a = Neg(x) p = MatMul(a, w) y = Add(p, c) }"""
    result = graft.rewrite("run", parse(text), "--passes", "fuse", suffix=".onnx")
    assert [node.op_type for node in onnx.load_from_string(result).graph.node] == ["Neg", "MatMul", "Add"]


def test_edges_are_drawn_with_their_shapes(graft, chain):
    graft("draw", chain, "-o", "out.dot", "--except", "Neg")
    dot = (graft.folder / "out.dot").read_text()
    assert 'label=" a\\n (batch, 6)"' in dot
    assert 'label=" (batch, 2, 3)"' in dot
    assert 'label="x\\n(batch, 6)"' in dot
