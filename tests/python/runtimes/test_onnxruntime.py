"""The main job from a ModelProto, judged by ONNX Runtime."""

import os
from pathlib import Path

import graft
import needs
import numpy as np
import onnx
import onnxruntime
import pytest


def run(model, feeds):
    session = onnxruntime.InferenceSession(model)
    results = session.run(None, {each.name: feeds[each.name] for each in session.get_inputs()})
    return {each.name: result for each, result in zip(session.get_outputs(), results, strict=True)}


def test_bert_keeps_its_results():
    path = Path(os.environ.get("GRAFT_CORPUS", ""), "exports/bert_ts.onnx")
    if not path.exists():
        needs.missing("GRAFT_CORPUS has no exports/bert_ts.onnx")
    feeds = {"input_ids": np.arange(128)[None], "attention_mask": np.ones((1, 128), "int64")}
    expected = run(path, feeds)
    model = graft.load(onnx.load(path))
    model.simplify(dims={"batch": 1, "sequence": 128}, backend="qnn")
    assert len(model.plan(backend="qnn").segments) == 1
    whole = run(model.to_proto().SerializeToString(), feeds)
    stages = model.split("stages", backend="qnn", supports=lambda node: node.op != "Softmax").stages
    assert len(stages) == 25
    for stage in stages:
        feeds |= run(stage.path, feeds)
    for name, value in expected.items():
        np.testing.assert_allclose(whole[name], value, atol=1e-4)
        np.testing.assert_allclose(feeds[name], value, atol=1e-4)


def with_stated_shapes():
    """Its result is as wide as its matrix, by way of a Shape that the runtime folds from what is stated."""
    text = """<ir_version: 10, opset_import: ["": 18, "own": 1]>
    main (float[3, 4] x, bool p) => (float[3, 2] y) <float[4, 2] w = {1, 2, 3, 4, 5, 6, 7, 8}> {
        h = MatMul(x, w)
        f = own.twice(h)
        b = If(p) <then_branch = a() => (float[3, 2] t) { t = Neg(f) },
                   else_branch = b() => (float[3, 2] e) { e = Abs(f) }>
        s = Shape(b)
        y = ConstantOfShape(s)
    }
    <domain: "own", opset_import: ["": 18]> twice (v) => (d) { d = Add(v, v) }"""
    return graft.load(onnx.shape_inference.infer_shapes(onnx.parser.parse_model(text)))


DOUBLING = "rule double { y = MatMul(x, w) where dims(x)[0] == 3 => y = MatMul(Concat(x, x) {axis = 0}, w) }"


def widen(graph):
    graph.tensor("w").replace_uses(graph.add_constant("wide", np.ones((4, 5), "f")))


def keep_some_rows(graph):
    rows = graph.add_constant("rows", np.array([True, False, True]))
    some = graph.add_node("Compress", [graph.tensor("x"), rows], {"axis": 0})
    graph.node("h").set_input(0, some.outputs[0])


def cast_result(graph):
    y = graph.tensor("y")
    y.replace_uses(graph.add_node("Cast", [y], {"to": onnx.TensorProto.INT32}).outputs[0])


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (widen, np.zeros((3, 5), "f")),
        (lambda graph: graph.run(widen), np.zeros((3, 5), "f")),
        (lambda graph: (widen(graph), graph.partition(except_="Shape")), np.zeros((3, 5), "f")),
        (lambda graph: graph.rewrite(DOUBLING), np.zeros((6, 2), "f")),
        (lambda graph: graph.run(f'rewrite(text="{DOUBLING}")'), np.zeros((6, 2), "f")),
        (keep_some_rows, np.zeros((2, 2), "f")),
        (cast_result, np.zeros((3, 2), "int32")),
        (lambda graph: graph.node("y").attrs.update(value=np.ones(1, "int64")), np.ones((3, 2), "int64")),
        (
            lambda graph: (
                graph.functions["own.twice"]
                .node("d")
                .replace("Concat", graph.functions["own.twice"].inputs * 2, {"axis": 1})
            ),
            np.zeros((3, 4), "f"),
        ),
    ],
)
def test_stated_shapes_follow_edits(edit, expected):
    model = with_stated_shapes()
    edit(model)
    onnx.checker.check_model(model.to_proto(), full_check=True)
    results = run(model.to_bytes(), {"x": np.ones((3, 4), "f"), "p": np.array(True)})
    np.testing.assert_array_equal(results["y"], expected, strict=True)


def test_a_retyped_output_keeps_its_shape():
    text = """<ir_version: 10, opset_import: ["": 18]>
    main (float[2] x) => (double[2] y) { c = Cast<to = 11>(x)  n = Neg(c)  y = Abs(n) }"""
    model = graft.load(onnx.shape_inference.infer_shapes(onnx.parser.parse_model(text)))
    model.node("c").attrs["to"] = onnx.TensorProto.INT32
    model.tensor("n").type = model.tensor("y").type = "int32"
    onnx.checker.check_model(model.to_proto(), full_check=True)
    result = run(model.to_bytes(), {"x": np.ones(2, "f")})["y"]
    np.testing.assert_array_equal(result, np.ones(2, "int32"), strict=True)


def test_an_undone_edit_leaves_the_stated_shapes_alone():
    model = with_stated_shapes()
    model.node("h").name = "renamed"
    before = model.to_bytes()
    with pytest.raises(ZeroDivisionError), model.transaction():
        widen(model)
        raise ZeroDivisionError
    assert model.to_bytes() == before


def test_a_model_from_nothing_states_its_output():
    model = graft.create("onnx")
    x = model.add_input("x", "float32", ("batch", 3))
    model.add_output(model.add_node("Transpose", [x], outputs="y").outputs[0])
    onnx.checker.check_model(model.to_proto(), full_check=True)
    assert onnxruntime.InferenceSession(model.to_bytes()).get_outputs()[0].shape == [3, "batch"]
