"""Stages of quantized, partitioned and calibrated models, judged by ONNX Runtime."""

import json
from collections import Counter

import models
import numpy as np
import onnx
import onnxruntime
import oracle
import pytest
import stages
from onnx import numpy_helper

X = np.float32([1, -2, 3, 4])
MIXED = """g (float[4] x, int64[4] i, bool[4] keep) => (float[4] y) <float[4] w = {1, 2, 3, 4}> {
    turned = Erf(w)
    a = Mul(x, turned)
    b = Gather(a, i)
    e = Erf(b)
    c = Where(keep, e, w)
    y = Add(c, a)
}"""
FEEDS = {"x": X, "i": np.int64([3, 0, 1, 1]), "keep": np.array([True, False, True, True])}
# As graft 0.1.1 wrote it, with taps on an integer and on a weight.
OLD_TAPS = """<ir_version: 10, opset_import: ["": 21, "ai.graft": 1]>
g (float[4] x, int64[4] i) => (float[4] y, float[4] "s/tap_0", int64[4] "s/tap_1", float[] "s/tap_2")
<float[4] w = {1, 2, 3, 4}> {
    ["s/tap_0"] "s/tap_0" = Identity<__graft_backend = "default">(x)
    ["s/tap_1"] "s/tap_1" = Identity<__graft_backend = "default">(i)
    ["s/tap_2"] "s/tap_2" = Identity<__graft_backend = "default">(w)
    [s] b = ai.graft.s<__graft_backend = "default", __graft_taps = ["s/tap_0", "s/tap_1", "s/tap_2"]>
        ("s/tap_0", "s/tap_1", "s/tap_2")
    y = Erf(b)
}
<domain: "ai.graft", opset_import: ["": 21]>
s (x, i, w) => (b) { a = Mul(x, w) b = Gather(a, i) }"""


def split(graft, source, feeds, *options):
    """The plan, once its stages have given the model's results."""
    graft("split", source, "-o", "stages", *options)
    folder = graft.folder / "stages"
    values = stages.run(folder, feeds, lambda path, names, given: oracle.session(path).run(names, given))
    for name, expected in oracle.run(graft.folder / source, feeds):
        oracle.assert_same_value(values[name], expected, name)
    plan = stages.read_plan(folder)
    plan.pop("cost", None)  # Only a split that makes the segments has their figures.
    for stage in plan["stages"]:
        stage.pop("cost", None)
        assert oracle.checker_complaint(folder / stage["file"]) is None
        stage["ops"] = sorted(node.op_type for node in onnx.load(folder / stage["file"]).graph.node)
    return plan


def residual_blocks(count):
    def pair(name):
        return (
            f"{name}q = QuantizeLinear({name}, scale, zero) {name}d = DequantizeLinear({name}q, scale, zero)"
        )

    body = [pair("x0"), "weights = DequantizeLinear(w, scale)"]
    for i in range(count):
        body += [f"c{i} = Conv(x{i}d, weights)", pair(f"c{i}"), f"x{i + 1} = Add(c{i}d, x{i}d)"]
        body += [pair(f"x{i + 1}")]
    model = models.parse(f"""g (float[1, 1, 2, 2] x0) => (float[1, 1, 2, 2] x{count}d)
        <float scale = {{0.125}}, uint8 zero = {{128}}> {{ {" ".join(body)} }}""")
    model.graph.initializer.append(numpy_helper.from_array(np.int8([[[[4]]]]), "w"))
    return model


def fused_ops(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path.parent.parent / "fused.onnx")
    onnxruntime.InferenceSession(path, options)
    return Counter(node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node)


@pytest.mark.parametrize("options", [("--except", "Add"), ("--except", "Conv"), ("--max-size", "5")])
def test_cuts_fall_on_quantized_tensors(graft, options):
    source = graft.write("in.onnx", residual_blocks(3))
    plan = split(graft, source, {"x0": X.reshape(1, 1, 2, 2)}, *options)
    assert len(plan["stages"]) > 5
    assert {name for name, each in plan["tensors"].items() if each["type"] != "uint8"} == {"x0", "x3d"}
    fused = sum((fused_ops(graft.folder / "stages" / stage["file"]) for stage in plan["stages"]), Counter())
    assert (fused["QLinearConv"], fused["QLinearAdd"]) == (3, 3)


def test_a_shared_dequantize_keeps_its_name_for_callers_and_bodies(graft):
    model = models.parse("""g (uint8[4] q, bool c) => (float[4] d, float[4] y, float[4] z) <float s = {0.5}> {
        d = DequantizeLinear(q, s)
        a = Mul(d, d)
        y = Sub(a, d)
        z = If(c) <then_branch = t () => (float[4] u) { u = Neg(d) },
                   else_branch = e () => (float[4] v) { v = Abs(d) }>
    }""")
    made = graft.partition(model, "--ops", "DequantizeLinear,Mul", suffix=".onnx").model
    oracle.Baseline(model, {"q": np.uint8([1, 2, 3, 4]), "c": np.array(True)}).check(made)
    assert sum(node.op_type == "DequantizeLinear" for node in oracle.nodes(oracle.as_model(made))) == 3


def test_a_partitioned_model_splits_into_its_segments(graft):
    source = graft.write("in.onnx", models.parse(MIXED))
    options = ("--except", "Erf", "--name", "npu")
    direct = split(graft, source, FEEDS, *options)
    graft("partition", source, "-o", "done.onnx", *options)
    assert split(graft, "done.onnx", FEEDS) == split(graft, "done.onnx", FEEDS, *options) == direct
    backends = [stage["backend"] for stage in split(graft, "done.onnx", FEEDS, "--ops", "Erf")["stages"]]
    assert backends[-3:] == ["npu", "default", "npu"]


def finish(graft, ranges):
    graft.write("r.json", json.dumps(ranges).encode())
    graft(
        "run", "tapped.onnx", "-o", "done.onnx", "--verify", "--passes", "finish-calibration(ranges=r.json)"
    )


def test_the_ranges_of_activations_reach_the_plan(graft):
    source = graft.write("in.onnx", models.parse(MIXED))
    graft("run", source, "-o", "tapped.onnx", "--passes", "calibrate(except=Erf)")
    taps = dict(oracle.run(graft.folder / "tapped.onnx", FEEDS)[1:])
    assert len(taps) == 3
    ranges = {name: [float(value.min()), float(value.max())] for name, value in taps.items()}
    # A file that 0.1.1's taps gave also has ranges for the other inputs.
    finish(graft, ranges | {"graft_segment_0/tap_1": [0, 3]})
    found = [stage["ranges"] for stage in split(graft, "done.onnx", FEEDS)["stages"] if "segment" in stage]
    graft("extract", source, "-o", "inner.onnx", "--outputs", "a,e")
    inner = oracle.run(graft.folder / "inner.onnx", {"x": X, "i": FEEDS["i"]})
    assert found == [{"x": [-2, 4]}, {name: [value.min(), value.max()] for name, value in inner}]


def test_a_model_with_the_old_taps_still_finishes(graft):
    graft.write("tapped.onnx", onnx.parser.parse_model(OLD_TAPS))
    finish(graft, {"s/tap_0": [-2, 4], "s/tap_1": [0, 3], "s/tap_2": [1, 4]})
    first, _ = split(graft, "done.onnx", {"x": X, "i": FEEDS["i"]})["stages"]
    assert first["ops"] == ["Gather", "Mul"]
    assert first["ranges"] == {"x": [-2, 4], "i": [0, 3], "w": [1, 4]}


def test_pipeline_stages_compute_a_shared_mask_again(graft):
    steps = " ".join(
        f"m{i} = MatMul(h{i}, turned) s{i} = Add(m{i}, mask) h{i + 1} = Softmax(s{i})" for i in range(6)
    )
    model = models.parse(f"""g (float[32, 32] h0, float[32] keep) => (float[32, 32] h6)
        <int64[2] size = {{32, 32}}> {{
        turned = Transpose(w) wide = Expand(keep, size) mask = Neg(wide) {steps} }}""")
    values = np.random.default_rng(0).random((65, 32), np.float32)
    model.graph.initializer.append(numpy_helper.from_array(values[:32], "w"))
    feeds = {"h0": values[32:64], "keep": values[64]}
    plan = split(graft, graft.write("in.onnx", model), feeds, "--stages", "3", "--link", "1G")
    assert [(stage["ops"].count("Expand"), stage["ops"].count("Transpose")) for stage in plan["stages"]] == [
        (1, 1)
    ] * 3
    assert [len(stage["outputs"]) for stage in plan["stages"]] == [1, 1, 1]
