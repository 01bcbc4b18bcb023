"""Corners of protobuf's encoding, of function bodies and of SavedModels, as TensorFlow reads them."""

import json
import shutil

import numpy as np
import oracle
import pytest
import reencode
import tensorflow as tf
from google.protobuf import text_format
from notation import parse

STEPS = [oracle.Step(["y"], {"x": np.float32([1, -2])})]


def with_function(body: str, result: str) -> oracle.GraphDef:
    """y = F(x), where F's argument is `a`."""
    graph = parse("x = Placeholder(); y = F(x)")
    function = graph.library.function.add(node_def=parse(body).node, ret={"o": result})
    function.signature.name = "F"
    function.signature.input_arg.add(name="a", type=1)
    function.signature.output_arg.add(name="o", type=1)
    return graph


def model_with_everything() -> tf.compat.v1.MetaGraphDef:
    graph = with_function("n = Neg(a); e = Erf(n:y:0); m = Abs(e:y:0); side = Sin(a)", "m:y:0")
    graph.library.function[0].signature.control_output.append("side")
    graph.library.function[0].control_ret["side"] = "side"
    more = parse(
        """axis = Const() {dtype = "int32", value = 0}; parts = Split(axis, y) {num_split = 2}
        one = Const() {value = [1.0, 2.0]}; two = Const() {value = [1.0, 3.0]}
        e = Erf(parts:1, ^one) {device = "/cpu:0"}; z = AddN(parts, e, one, two)"""
    )
    graph.node.extend(more.node)
    model = tf.compat.v1.MetaGraphDef(graph_def=graph)
    model.meta_info_def.tags.append("serve")
    model.signature_def["run"].inputs["x"].name = "x:0"
    model.signature_def["run"].outputs["z"].name = "z:0"
    model.collection_def["kept"].node_list.value.append("e:0")
    return model


@pytest.mark.parametrize("seed", range(30))
def test_every_encoding_of_a_model_means_the_same(graft, seed):
    commands = ("info --json", "check", "partition --json --except Erf", "run --passes inline,prune")
    model = model_with_everything()
    reencode.assert_encoding_does_not_matter(graft, model, "metagraph", seed, *commands)
    reencode.assert_encoding_does_not_matter(graft, model.graph_def, "graphdef", seed, *commands)


@pytest.mark.parametrize(("body", "result"), [("n = Neg(a:0); e = Erf(n:y:0)", "e:y:0"), ("", "a:0")])
def test_an_argument_may_have_an_index(graft, body, result):
    graph = with_function(body, result)
    baseline = oracle.Baseline(graph, STEPS)
    baseline.check(graft.partition(graph, "--ops", "Neg").model)
    baseline.check(graft.rewrite("run", graph, "--passes", "inline"))


def test_a_function_may_be_repeated_with_its_maps_in_another_order(graft):
    graph = with_function("n = Neg(a)", "n:y:0")
    function = text_format.MessageToString(graph.library.function[0])
    graph.ClearField("library")

    def write(*attrs: str) -> None:
        entries = ["".join(f'attr {{ key: "_{key}" value {{ b: true }} }}' for key in keys) for keys in attrs]
        library = "".join(f"function {{ {function} {each} }}" for each in entries)
        graft.write("twice.pbtxt", f"{text_format.MessageToString(graph)} library {{ {library} }}".encode())

    write("pq", "qp")
    graft("run", "twice.pbtxt", "-o", "out.pb", "--passes", "inline")
    original = text_format.Parse((graft.folder / "twice.pbtxt").read_text(), oracle.GraphDef())
    oracle.assert_same_results(original, (graft.folder / "out.pb").read_bytes(), STEPS)
    write("pq", "pr")
    assert 'two different functions are named "F"' in graft("info", "twice.pbtxt", status=1).stderr


def problems(graft, model) -> list[str]:
    return json.loads(graft("check", model, "--json", status=None).stdout)["problems"]


def test_check_finds_an_input_of_the_wrong_type(graft):
    graph = parse('x = Placeholder(); y = Neg(x) {T = "int32"}')
    with pytest.raises(ValueError, match="incompatible with expected int32"):
        oracle.imported(graph)
    expected = 'node "y" (Neg): input 0 is float32 where its op takes int32'
    assert problems(graft, graft.write("in.pb", graph)) == [expected]


@pytest.mark.parametrize(
    ("removed", "named"),
    [
        ("variables", "variables/variables.index"),
        ("variables/variables.data-00000-of-00001", "variables/variables.data-*"),
        ("assets/words.txt", "assets/words.txt"),
    ],
)
def test_check_finds_a_file_that_a_saved_model_lacks(graft, removed, named):
    module = tf.Module()
    module.weight = tf.Variable(2.0)
    module.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(graft.write("words.txt", b"word\n")), tf.string, -2, tf.int64, -1),
        -1,
    )
    tf.saved_model.save(module, graft.folder / "model")
    assert problems(graft, "model") == []
    shutil.move(graft.folder / "model" / removed, graft.folder / "aside")
    with pytest.raises((OSError, tf.errors.OpError)):
        tf.saved_model.load(graft.folder / "model")
    (problem,) = problems(graft, "model")
    assert f'the file "{named}" is missing' in problem
