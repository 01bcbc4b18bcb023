"""What a model says beyond its edges stays with the nodes that it is about, or goes with them."""

import models
import numpy as np
import onnx
import onnx.parser
import oracle
import pytest
import stages
from onnx import numpy_helper


def stage_models(graft, model: onnx.ModelProto, *options: str) -> list[onnx.ModelProto]:
    graft("split", graft.write("in.onnx", model), "-o", "stages", *options)
    folder = graft.folder / "stages"
    return [oracle.as_model(folder / stage["file"]) for stage in stages.read_plan(folder)["stages"]]


def extract(graft, model: onnx.ModelProto, *options: str) -> onnx.ModelProto:
    return oracle.as_model(graft.rewrite("extract", model, *options, suffix=".onnx"))


SECRET = np.float32([1234.5, 6789.5])


def trained() -> onnx.ModelProto:
    model = models.parse(
        """g (float[2] x) => (float[2] y) <float[2] v = {1, 2}, float[2] w = {3, 4}>
        { h = Mul(x, v) e = Erf(h) y = Mul(e, w) }
        <domain: "my", opset_import: ["": 21]> SecretStep (a) => (o) { o = Sin(a) }""",
        my=1,
    )
    training = model.training_info.add(
        algorithm=onnx.parser.parse_graph("t () => (float[2] n) { n = my.SecretStep(w) }"),
        initialization=onnx.parser.parse_graph("i () => (float[2] first) { first = Identity(start) }"),
    )
    training.initialization.initializer.append(numpy_helper.from_array(SECRET, "start"))
    training.initialization_binding.add(key="w", value="first")
    training.update_binding.add(key="w", value="n")
    return model


def test_training_does_not_travel_with_a_part(graft):
    model = trained()
    parts = [extract(graft, model, "--outputs", "h"), *stage_models(graft, model, "--except", "Erf")]
    for part in parts:
        assert not part.training_info
        assert SECRET.tobytes() not in part.SerializeToString()
        assert b"SecretStep" not in part.SerializeToString()
    feeds = models.random_feeds(model)
    values = stages.run(graft.folder / "stages", feeds, lambda path, *rest: oracle.session(path).run(*rest))
    oracle.assert_same_value(values["y"], oracle.run(model, feeds)[0][1], "y")


def test_annotations_of_values_that_were_cut_away_do_not_travel(graft):
    model = models.parse(
        "g (float[2] x) => (float[2] y) <float s = {2}> { a = Mul(x, s) b = Erf(a) y = Neg(b) }"
    )
    for name in "aby":
        annotation = model.graph.quantization_annotation.add(tensor_name=name)
        annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="s")
    partitioned = graft.partition(model, "--except", "Neg", suffix=".onnx").model
    for source in (model, partitioned):
        part = extract(graft, source, "--outputs", "b")
        assert [each.tensor_name for each in part.graph.quantization_annotation] == ["a", "b"]


def context(source: str = "QNN", main: int = 1) -> str:
    blob = ', ep_cache_context = "blob"' * main
    return f'com.microsoft.EPContext <source = "{source}", main_context = {main} {blob}>'


def with_contexts(last: str, middle: str = "Erf(a)") -> onnx.ModelProto:
    return models.parse(
        f"""g (float[2] x, bool c) => (float[2] y) <float[2] a, float[2] b, float[2] l> {{
            a = {context()} (x) b = {middle} l = {last} y = Neg(l) }}
        <domain: "my", opset_import: ["": 21, "com.microsoft": 1]>
        F (p) => (o) {{ o = {context(main=0)} (p) }}""",
        com_microsoft=1,
        my=1,
    )


def contexts_in(model: onnx.ModelProto) -> int:
    return sum(node.op_type == "EPContext" for node in oracle.nodes(model))


DEPENDENTS = {
    "beside it": f"{context(main=0)} (b)",
    "in a function": "my.F(b)",
    "in a body": f"""If(c) <then_branch = t () => (float[2] p) {{ p = {context(main=0)} (b) }},
                            else_branch = e () => (float[2] q) {{ q = Abs(b) }}>""",
}


@pytest.mark.parametrize("place", DEPENDENTS)
def test_nodes_that_share_a_context_stay_together(graft, place):
    model = with_contexts(DEPENDENTS[place])
    path = graft.write("in.onnx", model)
    for cut in (("--inputs", "b,c", "--outputs", "y"), ("--outputs", "b")):
        assert "shares a compiled context" in graft("extract", path, "-o", "no.onnx", *cut, status=1).stderr
    assert contexts_in(extract(graft, model, "--outputs", "l")) == 2
    assert contexts_in(extract(graft, model, "--inputs", "l", "--outputs", "y")) == 0
    assert [contexts_in(stage) for stage in stage_models(graft, model, "--ops", "Erf,Neg")] == [2, 0]


@pytest.mark.parametrize("place", DEPENDENTS)
def test_a_context_that_only_another_node_needs_is_kept(graft, place):
    model = with_contexts(DEPENDENTS[place], "Erf(x)")
    pruned = graft.rewrite("run", model, "--passes", "cse,prune", suffix=".onnx")
    assert contexts_in(oracle.as_model(pruned)) == 2
    assert max(map(contexts_in, stage_models(graft, model, "--ops", "Erf,Neg"))) == 2


@pytest.mark.parametrize("last", [context(), context("OpenVINO", main=0)])
def test_contexts_that_share_nothing_can_be_parted(graft, last):
    model = with_contexts(f"{last} (b)")
    del model.functions[:]
    assert contexts_in(extract(graft, model, "--inputs", "b", "--outputs", "y")) == 1
    assert [contexts_in(stage) for stage in stage_models(graft, model, "--ops", "Erf")] == [1, 0, 1]
