"""Strategies, constraints and dedupe-ports keep ONNX Runtime's results."""

from pathlib import Path

import models
import onnx
import oracle
import pytest
import random_models

EXAMPLES = Path(__file__).parents[3] / "examples"
OPTIONS = [
    "--strategy connected",
    "--strategy connected --min-size 2 --max-size 4",
    "--max-size 3 --max-segments 5",
]


def model_of(body: str, functions: str = "") -> onnx.ModelProto:
    header = '<ir_version: 10, opset_import: ["": 18, "local": 1]>'
    return onnx.parser.parse_model(f"{header} g (float[2] x) => (float[2] y) {{ {body} }} {functions}")


def check(model: onnx.ModelProto, result: bytes) -> None:
    oracle.Baseline(model, models.random_feeds(model)).check(result)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("seed", range(40))
def test_random_models_keep_results(graft, seed, options):
    made = random_models.generate(seed)
    result = graft.partition(made.model, *models.op_list(made.model, seed), *options.split(), suffix=".onnx")
    oracle.Baseline(made.model, *made.feeds).check(result.model)


def test_a_quantized_unit_stays_whole(graft):
    model = model_of("""s = Constant<value = float {0.1}>()
        q = QuantizeLinear(x, s) d = DequantizeLinear(q, s)
        e = Erf(d) r = QuantizeLinear(e, s) f = DequantizeLinear(r, s) y = Neg(f)""")
    result = graft.partition(model, "--except", "Erf", suffix=".onnx")
    assert result.segments == [{"q"}, {"f", "y"}]
    check(model, result.model)
    split = graft.partition(model, "--except", "Erf", "--split-quantized", suffix=".onnx")
    assert split.segments == [{"q", "d"}, {"r", "f", "y"}]


def test_dedupe_ports(graft):
    model = model_of(
        "p, q, r = local.f<k = 3.0>(x, x) s, t, u = local.f(p, x) y = Sum(p, q, r, t, u)",
        """<domain: "local", opset_import: ["": 18]> f <k: float = 0.5> (a, b) => (c, d, e)
        { m = LeakyRelu<alpha: float = @k>(b) c = Sub(a, m) d = Identity(c) e = Neg(b) }""",
    )
    saved = graft.rewrite("run", model, "--passes", "dedupe-ports", suffix=".onnx")
    calls = [node for node in oracle.as_model(saved).graph.node if node.domain == "local"]
    assert [(len(call.input), len(call.output)) for call in calls] == [(1, 2), (2, 2)]
    check(model, saved)


def test_back_ends_go_by_priority_and_limits(graft):
    model = model_of("a = Relu(x) b = Softmax<axis = 0>(a) y = Erf(b)")
    dsp = graft.write("dsp.json", b'\xef\xbb\xbf{\r\n\t"ops": ["Relu", "Erf"]\r\n}')
    result = graft.partition(model, "--backend", EXAMPLES / "npu.backend.json", dsp, suffix=".onnx")
    assert [segment["backend"] for segment in result.report["segments"]] == ["npu", "dsp"]
    assert "attribute axis" in result.reasons["b"]
    check(model, result.model)
