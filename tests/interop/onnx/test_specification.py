"""Corners of protobuf's encoding and of the ONNX IR."""

import models
import numpy as np
import onnx
import onnx.parser
import oracle
import pytest
import reencode
from onnx import helper

FUNCTION = '<domain: "my", opset_import: ["": 21, "my": 1]>'
CLEAN_UP = ("--passes", "remove-identity,cse,prune")


def clean_up(graft, model: onnx.ModelProto) -> onnx.ModelProto:
    return oracle.as_model(graft.rewrite("run", model, *CLEAN_UP, suffix=".onnx"))


def model_with_everything() -> onnx.ModelProto:
    model = models.parse(
        f"""g (float[2] x, bool c, float[2] d) => (float[2] r)
        <float[2] w = {{1, 2}}, float[2] v = {{1, 2}}, float[2] u = {{1, 3}},
         float[2] d = {{0, 1}}, float[2] a> {{
            k = Constant <value_floats = [1.0, 2.0]> ()
            n = Constant <value = int64[2] {{1, 2}}> ()
            f = Cast <to = 1> (n)
            a = Sum(x, w, v, u, d, k, f)
            b = LeakyRelu <alpha = 0.5> (a)
            e = LeakyRelu <alpha = 0.5> (a)
            h = LeakyRelu <alpha = 0.25> (a)
            i = If(c) <then_branch = t () => (float[2] y) {{ y = Erf(b) }},
                       else_branch = t () => (float[2] z) {{ z = Add(e, h) }}>
            j = my.F(i)
            r = Add(j, sparse)
        }}
        {FUNCTION} F <slope: float = 0.5> (a) => (o)
        {{ u = Erf(a) o = LeakyRelu <alpha: float = @slope> (u) }}""",
        my=1,
    )
    values, indices = helper.make_tensor("sparse", 1, [1], [3]), helper.make_tensor("", 7, [1], [1])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2]))
    return model


@pytest.mark.parametrize("seed", range(30))
def test_every_encoding_of_a_model_means_the_same(graft, seed):
    commands = ("info --json", "check", "partition --json --except Erf", "run --passes inline,cse,prune")
    reencode.assert_encoding_does_not_matter(graft, model_with_everything(), "onnx", seed, *commands)


def test_quantization_parameters_outlast_clean_ups_and_feed_segments(graft):
    model = models.parse(
        """g (float[2] x) => (float[2] r)
        <float half = {0.5}, float scale = {0.5}, float zero = {0}, float unused = {1}>
        { a = Mul(x, half) r = Mul(a, scale) }"""
    )
    parameters = model.graph.quantization_annotation.add(tensor_name="a").quant_parameter_tensor_names
    parameters.add(key="SCALE_TENSOR", value="scale")
    parameters.add(key="ZERO_POINT_TENSOR", value="zero")
    cleaned = clean_up(graft, model)
    assert {tensor.name for tensor in cleaned.graph.initializer} - {"half"} == {"scale", "zero"}
    oracle.Baseline(model, models.random_feeds(model)).check(cleaned)
    assert graft.partition(model, *models.EVERYTHING, suffix=".onnx").segments == [{"a", "r"}]
    assert cleaned.graph.quantization_annotation == model.graph.quantization_annotation
    part = oracle.as_model(graft.rewrite("extract", model, "--outputs", "a", suffix=".onnx"))
    assert [tensor.name for tensor in part.graph.initializer] == ["half"]
    assert not part.graph.quantization_annotation


def test_a_sharding_spec_follows_its_value(graft):
    model = models.parse("g (float[2] x, float[2] y) => (float[2] r) { i = Identity(x) r = Add(y, i) }", 11)
    model.configuration.add(name="pair", num_devices=2)
    specs = model.graph.node[1].device_configurations.add(configuration_id="pair").sharding_spec
    for name in ("i", "y", "r"):
        specs.add(tensor_name=name, device=[0, 1])
    (add,) = clean_up(graft, model).graph.node
    specs[0].tensor_name = "x"
    assert add.device_configurations == model.graph.node[1].device_configurations


def test_a_function_that_only_training_calls_is_kept(graft):
    model = models.parse(
        f"""g (float[2] x) => (float[2] r) <float[2] w = {{1, 2}}> {{ r = Mul(x, w) }}
        {FUNCTION} Step (a) => (o) {{ o = Sin(a) }}""",
        my=1,
    )
    training = model.training_info.add(
        algorithm=onnx.parser.parse_graph("t () => (float[2] n) { n = my.Step(w) }")
    )
    training.update_binding.add(key="w", value="n")
    assert clean_up(graft, model) == model


def test_a_graph_as_the_default_of_an_attribute_keeps_what_it_uses(graft):
    model = models.parse(
        f"""g (float[2] x, bool c) => (float[2] r) {{ r = my.F(c, x) }}
        {FUNCTION} F <branch: graph = t () => (float[2] z) {{ z = my.H(k) }}> (c, a) => (o) {{
            k = Neg(a)
            m = Abs(k)
            o = If(c) <then_branch: graph = @branch, else_branch = t () => (float[2] w) {{ w = Erf(m) }}>
        }}
        {FUNCTION} H (a) => (o) {{ o = Sin(a) }}""",
        my=1,
    )
    baseline = oracle.Baseline(model, models.random_feeds(model))
    baseline.check(clean_up(graft, model))
    baseline.check(graft.partition(model, "--except", "Erf", suffix=".onnx").model)


def test_an_initializer_that_shadows_what_a_sibling_reads_keeps_its_meaning(graft):
    model = models.parse("""g (float[2] x, bool c) => (float[2] r, float[2] s) {
        k = Identity(x)
        j = Neg(k)
        r = If(c) <then_branch = t () => (float[2] y) <float[2] k = {5, 6}> { y = Add(k, j) },
                   else_branch = t () => (float[2] z) { z = Erf(k) }>
        s = Erf(r) }""")
    feeds = models.random_feeds(model) | {"c": np.array(True)}
    baseline = oracle.Baseline(model, feeds)
    baseline.check(clean_up(graft, model))
    baseline.check(graft.partition(model, "--except", "Erf", suffix=".onnx").model)
    part = graft.rewrite("extract", model, "--outputs", "r", suffix=".onnx")
    oracle.assert_same_value(oracle.run(part, feeds)[0][1], oracle.run(model, feeds)[0][1], "r")


@pytest.mark.parametrize("spelling", ["", "ai.onnx"])
def test_the_last_of_two_imports_counts(graft, spelling):
    model = models.parse("g (float[2,2,2] x) => (float[2,2,2] r) { a = Softmax(x) b = Erf(a) r = Neg(b) }")
    model.opset_import.add(domain=spelling, version=11)
    result = graft.partition(model, "--except", "Erf", suffix=".onnx")
    assert len(result.segments) == 2
    oracle.Baseline(model, models.random_feeds(model)).check(result.model)


def test_an_attribute_of_the_wrong_type_is_found_in_a_file_and_in_a_rule(graft):
    message = 'the attribute "alpha" must be of the type FLOAT'
    wrong = models.parse("g (float[2] x) => (float[2] r) { r = Elu(x) }")
    graft.write("right.onnx", wrong)
    wrong.graph.node[0].attribute.append(helper.make_attribute("alpha", 1))
    assert "Mismatched attribute type" in oracle.checker_complaint(wrong)
    assert message in graft("check", graft.write("wrong.onnx", wrong), status=1).stderr
    graft.write("wrong.rules", b"rule wrong { n = Elu(x) => n = LeakyRelu(x) {alpha = [0.5]} }")
    done = graft("run", "right.onnx", "-o", "out.onnx", "--passes", "rewrite(rules=wrong.rules)", status=1)
    assert message in done.stderr


def test_a_model_does_not_pass_for_an_empty_graphdef(graft):
    model = graft.write("in.onnx", models.parse("g (float[2] x) => (float[2] r) { r = Elu(x) }"))
    assert "not a GraphDef" in graft("info", model, "--from", "graphdef", status=1).stderr
