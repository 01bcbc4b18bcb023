"""What `graft info` says of weights, open sizes and nodes."""

import json

import pytest
from support.onnx_text import parse

MODEL = """g (float[batch, past, 2] x, float[batch, ?] mask) => (float[batch, past, 2] y)
    <float[2] w = {1, 2}> {
    three = Constant<value = int64[3] {1, 2, 3}>()
    y = Mul(x, w)
}"""


@pytest.fixture
def model(graft):
    return graft.write("in.onnx", parse(MODEL))


def test_weights_are_counted_in_bytes(graft, model):
    assert json.loads(graft("info", model, "--json").stdout)["constant_bytes"] == 2 * 4 + 3 * 8
    assert "Weights and other constants: 32 " in graft("info", model).stdout


def test_the_opset_is_shown(graft, model):
    assert json.loads(graft("info", model, "--json").stdout)["opset"] == 21
    assert "Opset: 21\n" in graft("info", model).stdout


def test_open_sizes_are_listed_until_they_are_fixed(graft, model):
    text = graft("info", model).stdout
    assert "Open sizes: batch, past (fix them as in --dim batch=1)" in text
    assert "--shape mask=SHAPE" in text
    assert "Open sizes: past (" in graft("info", model, "--dim", "batch=1").stdout
    fixed = graft("info", model.name, "--dim", "batch=1,past=4", "--shape", "mask=1x3").stdout
    assert "open" not in fixed.lower()


def test_nodes_are_printed_in_the_notation(graft, model):
    assert "Mul(x, w) -> (y)" in graft("info", model, "--nodes").stdout
    assert "neither" in graft("info", model, "--nodes", "--json", status=2).stderr
