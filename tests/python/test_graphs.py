"""Walking and editing."""

import inspect

import graft
import numpy as np
import onnx
import pytest
from models import BRANCHES, parsed


def names(parts):
    return [part.name for part in parts]


def test_walking_a_model(model):
    node = model.node("h")
    assert [each.op for each in model] == [each.op_type for each in model.to_proto().graph.node]
    assert (names(model.inputs), names(model.outputs)) == (["x"], ["y"])
    assert (node.op, names(node.inputs), node.region) == ("MatMul", ["flat", "w"], model)
    assert sorted(names(node.outputs[0].readers)) == ["doubled", "scaled"]
    assert {node, model.tensor("h").producer} == {node} != {graft.load("export.onnx").node("h")}
    assert model.inputs[0].producer is None
    assert (node.outputs[0].type, node.outputs[0].shape) == ("float32", ("batch", 2))
    assert list(model.weights) == ["first", "rest", "w", "root_two", "one", "half"]
    with pytest.raises(KeyError, match='did you mean "scaled"'):
        model.node("scald")


def test_a_graphdefs_ends_are_its_placeholders_and_sinks(frozen):
    assert (names(frozen.inputs), names(frozen.outputs)) == (["image"], ["probabilities"])


def test_reprs(model):
    node = model.node("h")
    assert repr(model) == "<graft.Graph 'export.onnx', onnx, 10 nodes>"
    assert repr(node) == "<graft.Node h = MatMul(flat, w)>"
    assert repr(model.inputs) == "[<graft.Tensor 'x' float32[batch, 2, 2]>]"
    shape = model.node("shape")
    assert repr(model.simplify()) == "<graft.Simplification 10 -> 7 nodes>"
    assert repr(shape) == "<graft.Node (removed)>"
    model.close()
    assert (repr(model), repr(node)) == ("<graft.Graph (closed)>", "<graft.Node (closed)>")


def test_everything_public_has_a_docstring():
    classes = [each for each in map(vars(graft).get, graft.__all__) if inspect.isclass(each)]
    members = [(name, each) for owner in classes for name, each in vars(owner).items() if name[0] != "_"]
    assert [
        name for name, each in members if (callable(each) or isinstance(each, property)) and not each.__doc__
    ] == []


def test_shapes_follow_edits(model):
    y = model.tensor("y")
    assert y.shape == ("batch", 2)
    model.node("h").set_input(1, model.add_constant("wide", np.ones((4, 5), "f")))
    assert y.shape == ("batch", 5)
    model.set_sizes(dims={"batch": 3})
    assert y.shape == (3, 5)


def test_attributes(frozen):
    attrs = frozen.node("conv1/Conv2D").attrs
    assert (attrs["padding"], attrs["strides"], attrs["use_cudnn_on_gpu"]) == ("SAME", [1, 1, 1, 1], True)
    assert frozen.node("image").attrs == {"dtype": "float32", "shape": (None, 8, 8, 1)}
    del attrs["data_format"]
    assert "data_format" not in attrs and attrs["data_format"] == "NHWC" and attrs.get("absent") is None
    attrs.update(
        T="float16", _mixed=[1, 2.5], _shapes=[graft.Shape(())], _raw=b"\xff", _type=np.int8, _n=np.int64(3)
    )
    again = graft.load(frozen.to_bytes()).node("conv1/Conv2D").attrs
    assert repr([again[key] for key in ("T", "_mixed", "_shapes", "_raw", "_type", "_n")]) == (
        "[graft.Type('float16'), [1.0, 2.5], [graft.Shape(())], '\\udcff', graft.Type('int8'), 3]"
    )
    for bad in (None, {}, [1, "a"], 1 << 70):
        with pytest.raises((TypeError, OverflowError)):
            attrs["_bad"] = bad


def test_every_attribute_survives_a_round_trip(frozen):
    frozen.partition(except_="MaxPool")
    frozen.add_node(
        "Placeholder", attrs={"dtype": np.float32, "shape": graft.RawAttr("shape", (None,))}, name="p"
    )
    before = graft.load(frozen.to_bytes())
    for region in frozen.regions:
        for node in region:
            node.attrs.update(dict(node.attrs))
    assert frozen.diff(before).differences == []


def test_building_a_model():
    graph = graft.create("onnx")
    x = graph.add_input("x", np.float32, ("n", 4))
    halves = graph.add_node("Split", [x], {"axis": 1, "num_outputs": 2}, outputs=["left", "right"])
    clip = graph.add_node("Clip", ["left", None, graph.add_constant("top", np.float32(6))], outputs="clipped")
    leaky = graph.add_node("LeakyRelu", halves.outputs[1:], name="leaky")
    leaky.attrs["alpha"] = 1
    graph.add_output(graph.add_node("Add", [*clip.outputs, *leaky.outputs], outputs="y").outputs[0])
    graph.run("infer-shapes")
    onnx.checker.check_model(graph.to_proto(), full_check=True)
    assert clip.inputs[1] is None and graph.outputs[0].shape == ("n", 2)


def test_bodies_and_functions():
    graph = parsed(BRANCHES)
    body = graph.node("y").bodies["else_branch"]
    assert (body.kind, body.owner, list(graph.functions)) == ("body", graph.node("y"), ["f"])
    cos = body.node("m")
    assert cos.inputs[0].producer == graph.node("a")
    cos.inputs = [graph.tensor("x")]
    assert graph.to_proto().graph.node[-1].attribute[1].g.node[0].input == ["x"]
    graph.remove_function("f")
    assert graph.functions == {}


def test_replacing_a_node(frozen):
    old = frozen.node("conv1/Relu")
    new = frozen.add_node("Relu6", old.inputs, old.attrs, name="new", controls=[frozen.node("image")])
    with pytest.raises(graft.Error, match="another node reads"):
        old.remove()
    old.replace_uses(new)
    old.remove()
    new.name, new.device = "conv1/Relu", "/cpu:0"
    saved = graft.load(frozen.to_bytes()).node("conv1/MaxPool").inputs[0].producer
    assert (saved.name, saved.op, saved.device, names(saved.controls)) == (
        "conv1/Relu",
        "Relu6",
        "/cpu:0",
        ["image"],
    )
    assert names(frozen.sorted_nodes()).index("conv1/Relu") == 5
    with pytest.raises(graft.StaleError):
        _ = old.op


def test_replace_keeps_a_nodes_place(frozen):
    node, image = frozen.node("conv1/Relu"), frozen.node("image")
    node.device = "/cpu:0"
    node.add_control(image)
    node.replace("LeakyRelu", node.inputs, {"T": graft.Type("float32"), "alpha": 0.5})
    saved = graft.load(frozen.to_bytes()).node("conv1/MaxPool").inputs[0].producer
    assert (saved.name, saved.op, saved.attrs["alpha"]) == ("conv1/Relu", "LeakyRelu", 0.5)
    assert (saved.device, names(saved.controls)) == ("/cpu:0", ["image"])


OUTPUT_EDITS = {
    "replace": lambda graph, y: y.producer.replace("Add", y.producer.inputs),
    "node": lambda graph, y: y.producer.replace_uses(graph.add_node("Add", y.producer.inputs)),
    "tensor": lambda graph, y: y.replace_uses(graph.add_node("Add", [y, y]).outputs[0]),
}


@pytest.mark.parametrize("edit", OUTPUT_EDITS.values(), ids=OUTPUT_EDITS)
def test_an_output_keeps_its_name_and_type(model, edit):
    declared = model.to_proto().graph.output
    edit(model, model.tensor("y"))
    assert model.tensor("y").producer.op == "Add"
    assert model.to_proto().graph.output == declared
    onnx.checker.check_model(model.to_proto(), full_check=True)


def test_rules_are_text(model):
    assert model.rewrite("rule to-tanh { y = Erf(x) => y = Tanh(x) }") == {"to-tanh": 1}
    assert model.tensor("erf").producer.op == "Tanh"
    with pytest.raises(graft.InvalidError, match=r"^1:\d+"):
        model.rewrite("rule {")


def test_an_undone_node_is_stale_though_another_has_its_id(model):
    before = model.to_bytes()
    with pytest.raises(ZeroDivisionError), model.transaction():
        undone = model.add_node("Neg", ["x"])
        function = model.add_function("f")
        _ = 1 / 0
    assert model.to_bytes() == before
    assert model.add_node("Abs", ["x"]) != undone and model.add_function("g") != function
    for use in (lambda: undone.op, undone.remove, lambda: function.name):
        with pytest.raises(graft.StaleError):
            use()


def test_a_part_of_another_graph_is_refused(model):
    with pytest.raises(graft.ArgumentError, match="another graph"):
        model.add_node("Neg", graft.load("export.onnx").inputs)


def test_a_closed_graph_raises():
    with graft.load("export.onnx") as graph, graph.transaction():
        node = graph.node("h")
        graph.close()
    for use in (graph.simplify, graph.to_bytes, lambda: graph.nodes, lambda: node.op):
        with pytest.raises(graft.StaleError, match="closed"):
            use()
