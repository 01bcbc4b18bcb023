"""Engine nodes are what TRTEngineOp's definition and kernel take."""

import json

import engines
import pytest
from notation import parse
from oracle import Baseline, Step, as_graph

X = {"x": [1.0, -2.0]}
START = "x = Placeholder() {shape=[2]}; a = Neg(x); "
ARG_MAX = START + "axis = Const() {value=0, dtype='int32'}; m = ArgMax(a, axis); "
TO_FLOAT = "f = Cast(m) {SrcT='int64'}; "


def test_engine_nodes_have_the_shape_of_trt_engine_op(graft):
    graph = parse(START + "b = Abs(a); out = Erf(b)")
    result = as_graph(graft.partition(graph, "--except", "Erf", "--engine").model)
    (engine,) = engines.engines_of(result)
    assert engine.attr["precision_mode"].s == b"FP32"
    assert engine.attr["input_shapes"].list.shape[0].dim[0].size == 2
    assert {"f", "Tin", "Tout"}.isdisjoint(engine.attr)
    Baseline(graph, [Step(["out"], X)]).check(engines.to_calls(result))


@pytest.mark.parametrize(
    ("text", "segments"),
    [
        (ARG_MAX + "out = Identity(m) {T='int64'}", [{"a"}]),
        (ARG_MAX + TO_FLOAT + "out = Erf(f)", [{"a", "axis", "m", "f"}]),
        (START + "b = Erf(a); p = Less(b, b); out = LogicalNot(p)", [{"a"}]),
        ("x = Placeholder(); c = Const() {value=1}; n = Neg(c); e = Erf(n); out = Sub(x, e)", [{"out"}]),
        (START + "e = Erf(a); b = Abs(e); out = Erf(e, ^b)", [{"a"}]),
        (START + "b = Abs(a) {device='/cpu:0'}; out = Erf(b)", [{"a"}]),
    ],
    ids=["int64 output", "int64 inside", "bool output", "no input", "no output", "on the CPU"],
)
def test_engines_keep_to_their_limits(graft, text, segments):
    graph = parse(text)
    result = graft.partition(graph, "--except", "Erf", "--engine")
    assert result.segments == segments
    Baseline(graph, [Step(["out"], X)]).check(engines.to_calls(as_graph(result.model)))


def test_an_engine_lists_its_ports_anew_when_they_are_merged(graft):
    graph = parse(START + "b = Identity(a); c = Abs(a); out = AddN(a, b, c)")
    made = as_graph(graft.rewrite("run", graph, "--passes", "partition(except=AddN,engine),dedupe-ports"))
    assert [len(each.attr["OutT"].list.type) for each in engines.engines_of(made)] == [2]
    Baseline(graph, [Step(["out"], X)]).check(engines.to_calls(made))


def test_a_calibrated_segment_stays_a_call_if_no_engine_can_be_it(graft):
    graph = parse(ARG_MAX + "e = Erf(a); b = Abs(e); out = Erf(b)")
    tapped = graft.rewrite("run", graph, "--passes", "calibrate(except=Erf)")
    ranges = {node.name: [-1, 1] for node in as_graph(tapped).node if "/tap_" in node.name}
    graft.write("r.json", json.dumps(ranges).encode())
    made = as_graph(
        graft.rewrite("run", tapped, "--passes", "finish-calibration(ranges=r.json,engine=engine)")
    )
    ops = [node.op for node in made.node]
    assert (ops.count("PartitionedCall"), ops.count("TRTEngineOp")) == (1, 1)
    Baseline(graph, [Step(["out", "m"], X)]).check(engines.to_calls(made))


def test_engines_list_inferred_shapes(graft):
    graph = parse(START + "e = Erf(a); p = Pack(e, e, e); out = Erf(p)")
    made = as_graph(graft.partition(graph, "--except", "Erf", "--engine").model)
    listed = [
        [
            [dim.size for dim in each.attr[side].list.shape[0].dim]
            for side in ("input_shapes", "output_shapes")
        ]
        for each in engines.engines_of(made)
    ]
    assert listed == [[[2], [2]], [[2], [3, 2]]]
