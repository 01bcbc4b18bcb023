"""Mistakes in options, back-end files and range files are named."""

import json

import onnx_text
import pytest
from onnx_text import save


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"opps": []}', 'b.json: unknown key "opps"; did you mean "ops"?'),
        (
            '{"ops": [{"op": "Neg", "types": ["flaot32"]}]}',
            'ops[0].types: unknown type "flaot32"; did you mean "float32"?',
        ),
        ('{"ops": ["Abs", {"op": "Neg", "rank": {"min": 3, "max": 2}}]}', "ops[1].rank: min is above max"),
        ('{"ops": [{"rank": 1}]}', "ops[0]: it names no op"),
        ('{"version": 2, "ops": []}', "reads version 1"),
        ('{"version": "1", "ops": []}', "version: expected a whole number"),
        ('{"ops": [{"op": "Neg", "rank": 1.5}]}', "ops[0].rank: expected a whole number"),
        ('{"ops":\n[,]}', "b.json:2:"),
    ],
)
def test_bad_back_end_files(graft, split_by_erf, text, message):
    graft.write("b.json", text.encode())
    assert message in graft("partition", split_by_erf, "--backend", "b.json", status=1).stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--pin yy", 1, 'pin "yy" matches no node; did you mean "y"?'),
        ("--pin a=defualt", 1, 'did you mean "default"?'),
        ("--pin a,a=default", 1, "pins it to host, but"),
        ("--pin u=default", 1, "cannot take it: unsupported op"),
        ("--pin a,b=default --group a+b", 1, "but grouped with"),
        ("--min-size 3 --max-size 2", 2, "is above --max-size"),
        ("--strategy conected", 2, 'did you mean "connected"?'),
        ("--why a", 2, "expected two nodes"),
        ("--why a,yy", 1, 'did you mean "y"?'),
    ],
)
def test_bad_constraints(graft, split_by_erf, options, status, message):
    assert (
        message in graft("partition", split_by_erf, "--except", "Erf", *options.split(), status=status).stderr
    )


def test_the_pass_warns_of_a_misspelt_op(graft, split_by_erf):
    done = graft("run", split_by_erf, "-o", "out.onnx", "--passes", "partition(except=[Erf, Sofmax, Conv])")
    (warning,) = done.stderr.splitlines()
    assert warning.endswith('pass partition: except: "Sofmax" is not a known op; did you mean "Softmax"?')


def test_whole_numbers_may_have_a_point(graft):
    rule = '{"op": "Softmax", "rank": 1.0, "attrs": {"axis": 0.0}}'
    backend = graft.write("b.json", f'{{"version": 1.0, "ops": [{rule}]}}'.encode())
    result = graft.partition(
        save(graft, "y = Softmax<axis = 0>(x)").read_bytes(), "--backend", backend, suffix=".onnx"
    )
    assert result.segments == [{"y"}]


@pytest.mark.parametrize(("name", "warns"), [("dilation", True), ("dilations", False), ("strides", False)])
def test_a_misspelt_attribute_that_may_be_absent_gets_a_warning(graft, name, warns):
    model = save(graft, "y = MaxPool<kernel_shape = [1], dilations = [2]>(x)")
    graft.write("b.json", json.dumps({"ops": [{"op": "MaxPool", "attrs": {name: [None, [1]]}}]}).encode())
    warning = (
        'graft: warning: b.json: ops[0]: no MaxPool in the model has the attribute "dilation"; '
        'did you mean "dilations"?\n'
    )
    assert graft("partition", model, "--backend", "b.json").stderr == (warning if warns else "")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"version": 1, "y": [0, 1]}, None),
        ({"version": 2}, "reads version 1"),
        ({"graft_segment_1/tap_0": [0, 1]}, '"graft_segment_1/tap_0" is no tap of this model'),
    ],
)
def test_ranges_must_be_of_this_version_and_plan(graft, extra, message):
    model = graft.write(
        "in.onnx", onnx_text.parse("g (float[4] x) => (float[4] y) { a = Neg(x) y = Erf(a) }")
    )
    ranges = {"graft_segment_0/tap_0": [0, 1]} | extra
    (graft.folder / "r.json").write_text(json.dumps(ranges), encoding="utf-8")
    passes = "calibrate(except=[Erf]),finish-calibration(ranges=r.json)"
    done = graft("run", model, "-o", "out.onnx", "--passes", passes, status=1 if message else 0)
    assert (message or "") in done.stderr
    assert (graft.folder / "out.onnx").exists() == (message is None)
