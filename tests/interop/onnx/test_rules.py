"""One small model for each rule of the format, and for each fault that another tool has shipped."""

import models
import onnx
import oracle
import pytest
from onnx import helper

BRANCHES = "then_branch = t () => (float[2] p) {{ {} }}, else_branch = e () => (float[2] q) {{ {} }}"


def branches(then: str, otherwise: str) -> str:
    return BRANCHES.format(then, otherwise)


def partitioned(graft, model, *options):
    """Without Erf, unless options are given. Checks the results, and returns the report and the model."""
    result = graft.partition(model, *(options or ("--except", "Erf")), suffix=".onnx")
    feeds = [models.random_feeds(model, whole=whole) for whole in (0, 1)]
    oracle.Baseline(model, *feeds).check(result.model)
    return result, oracle.as_model(result.model)


def ports(result) -> list[tuple[list[str], list[str]]]:
    return [(segment["inputs"], segment["outputs"]) for segment in result.report["segments"]]


def test_one_port_for_each_value(graft):
    model = models.parse("""g (float[2] x) => (float[2] f, float[2] h) {
        a = Erf(x) b = Sin(a) d = Cos(a) e = Add(b, d) f = Erf(e) h = Erf(e) }""")
    assert ports(partitioned(graft, model)[0]) == [(["a"], ["e"])]


def test_an_unread_output_is_no_port(graft):
    model = models.parse("g (float[2] x) => (float[2] r) { d, mask = Dropout(x) r = Relu(d) }")
    assert ports(partitioned(graft, model)[0]) == [(["x"], ["r"])]


def test_captured_values_are_inputs(graft):
    model = models.parse(f"""g (float[2] x, bool c) => (float[2] i) {{
        a = Erf(x) i = If(c) <{branches("p = Neg(a)", "q = Abs(a)")}> }}""")
    assert ports(partitioned(graft, model)[0]) == [(["c", "a"], ["i"])]


def test_a_body_that_is_not_wholly_supported_is_partitioned_in_place(graft):
    model = models.parse(f"""g (float[2] x, bool c) => (float[2] i) {{
        a = Relu(x) i = If(c) <{branches("n = Neg(a) p = Erf(n)", "q = Abs(a)")}> }}""")
    result, _ = partitioned(graft, model)
    assert sorted(ports(result)) == [(["a"], ["n"]), (["a"], ["q"]), (["x"], ["a"])]


def test_a_body_input_that_shadows_is_no_capture(graft):
    model = models.parse("""g (float[2] x, int64 n) => (float[2] r, float[2] a) {
        a = Erf(x)
        r = Loop(n, , x) <body = b (int64 i, bool go, float[2] a) => (bool on, float[2] o) {
            on = Identity(go) o = Neg(a) }> }""")
    assert ports(partitioned(graft, model)[0]) == [(["x", "n"], ["r"])]


def test_a_name_that_a_body_reuses_may_move_before_it(graft):
    def model(inner: str) -> onnx.ModelProto:
        both = branches(f"{inner} = Erf(a) p = Erf({inner})", "q = Erf(a)")
        return models.parse(f"""g (float[2] x, bool c) => (float[2] i, float[2] n) {{
            a = Relu(x) i = If(c) <{both}> n = Neg(a) }}""")

    assert oracle.checker_complaint(model("n")) is None
    result = graft.partition(model("n"), "--except", "Erf", suffix=".onnx")
    assert result.segments == [{"a", "n"}]
    oracle.Baseline(model("other"), models.random_feeds(model("n"))).check(result.model)


def test_model_inputs_keep_their_order(graft):
    model = models.parse("""g (float[2] x, float[2] y, float[2] z) => (float[2] r) {
        g = Relu(x) j = Pow(g, y) b = Add(g, z) r = Pow(j, b) }""")
    assert partitioned(graft, model, "--except", "Pow")[0].segments == [{"g", "b"}]


def test_unrelated_nodes_keep_their_order(graft):
    model = models.parse("""g (float[2] x, float[2] y) => (float[2] f, float[2] d) {
        a = Erf(x) b = Erf(a) d = Erf(y) e = Relu(b) f = Neg(e) }""")
    assert [node.output[0] for node in partitioned(graft, model)[1].graph.node] == ["a", "b", "d", "f"]


def test_a_weight_is_dequantized_beside_its_reader(graft):
    model = models.parse("""g (float[2] x) => (float[2] d) <int8[2] W = {1, 2}, float s = {0.5}> {
        w = DequantizeLinear(W, s) a = Relu(x) u = Erf(a) d = Mul(u, w) }""")
    result, after = partitioned(graft, model)
    assert result.segments == [{"a"}, {"w", "d"}]
    assert after.graph.initializer == model.graph.initializer


def test_outputs_that_are_inputs_or_repeat(graft):
    model = models.parse("""g (float[2] x) => (float[2] r, float[2] x, float[2] r, float[2] w)
        <float[2] w = {1, 2}> { r = Add(x, w) }""")
    assert partitioned(graft, model)[1].graph.output == model.graph.output


def test_initializers_stop_being_inputs_only_when_ir_3_is_raised(graft):
    text = "g (float[2] w, float[2] x) => (float[2] r) <float[2] w = {1, 2}> { r = Add(x, w) }"
    for before, after, inputs in ((3, 8, ["x"]), (4, 8, ["w", "x"]), (10, 10, ["w", "x"])):
        model = models.parse(text, before)
        model.opset_import[0].version = 8
        result = partitioned(graft, model)[1]
        assert (result.ir_version, [value.name for value in result.graph.input]) == (after, inputs)
        assert result.opset_import[0] == model.opset_import[0]


def test_a_bodys_initializers_stop_being_inputs_too(graft):
    model = models.parse(
        """g (float[2] x, int64 n, bool c) => (float[2] r) { a = Neg(x)
        r = Loop(n, c, a) <body = b (int64 i, bool go, float[2] v, float[2] w) => (bool on, float[2] o)
            <float[2] w = {1, 2}> { on = Identity(go) o = Add(v, w) }> }""",
        3,
    )
    model.opset_import[0].version = 8
    body = oracle.bodies(partitioned(graft, model, "--ops", "Neg")[1].graph.node[1])[0]
    assert [value.name for value in body.input] == ["i", "go", "v"]


def test_the_default_domain_may_be_spelt_out(graft):
    model = models.parse("g (float[2] x) => (float[2] r) { r = Relu(x) }")
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"
    assert partitioned(graft, model, "--ops", "Relu")[0].segments == [{"r"}]


def test_a_segment_in_a_function_gets_the_callers_attribute(graft):
    model = models.parse(
        """g (float[2] x) => (float[2] r, float[2] s) { n = Neg(x) r = my.F <slope = 0.5> (n) s = my.F(n) }
        <domain: "my", opset_import: ["": 21]>
        F <slope> (a) => (c) { b = LeakyRelu <alpha: float = @slope> (a) c = Erf(b) }""",
        my=1,
    )
    assert {"b"} in partitioned(graft, model)[0].segments


def test_overloads_are_different_ops(graft):
    model = models.parse(
        """g (float[2] x) => (float[2] s) { r = my.F:one(x) s = my.F:two(r) }
        <domain: "my", overload: "one", opset_import: ["": 21]> F (a) => (b) { b = Neg(a) }
        <domain: "my", overload: "two", opset_import: ["": 21]> F (a) => (c) { c = Sin(a) }""",
        my=1,
    )
    assert partitioned(graft, model, "--ops", "my.F:one,Neg")[0].segments == [{"b"}]
    assert partitioned(graft, model)[0].segments == [{"b"}, {"c"}]


def test_what_only_onnx_runtime_accepts(graft):
    model = models.parse(
        """g (float[2] x) => (float[2] s) <float[2] w = {1, 2}, float[2] w = {3, 4}>
        { r = my.F(x) s = Add(r, w) }
        <domain: "my", opset_import: ["": 21]> F (a) => (b) { b = Neg(a) }
        <domain: "my", opset_import: ["": 21]> F (a) => (b) { b = Sin(a) }""",
        my=1,
    )
    if oracle.RELEASE > (1, 24):  # Newer ones refuse two functions of one name.
        del model.functions[0]
    assert partitioned(graft, model)[0].segments == [{"r", "s"}]


def test_a_function_that_reads_the_main_graph_holds_it(graft):
    model = models.parse(
        """g (float[2] x) => (float[2] r) { outer = Relu(x) n = Neg(outer) r = my.F(n) }
        <domain: "my", opset_import: ["": 21]> F (a) => (b) { b = Sub(a, outer) }""",
        my=1,
    )
    assert partitioned(graft, model)[1] == model


def test_a_second_back_end_adds_its_own_functions(graft):
    model = models.parse("g (float[2] x) => (float[2] c) { a = Relu(x) b = Erf(a) c = Neg(b) }")
    result, twice = partitioned(graft, partitioned(graft, model)[1], "--ops", "Erf")
    assert result.segments == [{"b"}]
    assert len({function.name for function in twice.functions}) == 3


@pytest.mark.parametrize(
    "node",
    [
        "ai.onnx.ml.Scaler <offset = [1.0], scale = [2.0]> (x)",
        "ai.onnx.ml.Normalizer (x)",
        "ai.onnx.ml.Imputer <imputed_value_floats = [1.0]> (x)",
        "ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0], intercepts = [1.0]> (x)",
        "ai.onnx.ml.FeatureVectorizer <inputdimensions = [2]> (x)",
        "com.microsoft.FusedMatMul (x, x)",
        "SimplifiedLayerNormalization (x, w)",
        "com.microsoft.SkipSimplifiedLayerNormalization (x, x, w)",
        "my.F:one (x)",
    ],
)
@pytest.mark.parametrize("left_out", ["Erf", "Neg"])
def test_ops_whose_types_the_checker_cannot_infer(graft, node, left_out):
    model = models.parse(
        f"""g (float[2, 2] x) => (float[2, N] r) <float[2] w = {{1, 2}}>
        {{ a = {node} n = Neg(a) r = Erf(n) }}
        <domain: "my", overload: "one", opset_import: ["": 21]> F (a) => (b) {{ b = Sin(a) }}""",
        ai_onnx_ml=3,
        com_microsoft=1,
        my=1,
    )
    moved = "b" if ":one" in node else "a"  # An overload is partitioned in place.
    assert any(moved in nodes for nodes in partitioned(graft, model, "--except", left_out)[0].segments)


def test_metadata_survives(graft):
    model = models.parse("g (float[2] x) => (float[2] b) <float[2] a> { a = Relu(x) b = Neg(a) }")
    for part in (model, model.graph, model.graph.node[0], model.graph.input[0], model.graph.value_info[0]):
        part.doc_string = "text"
        part.metadata_props.add(key="key", value="value")
    model.graph.node[0].MergeFromString(b"\xa0\x06\x07")  # A field from the future.
    result = partitioned(graft, model)[1]
    assert result.functions[0].node == model.graph.node
    assert result.functions[0].value_info[0] == model.graph.value_info[0]
    for before, after in ((model, result), (model.graph, result.graph)):
        assert (after.doc_string, after.metadata_props) == (before.doc_string, before.metadata_props)
    assert result.graph.input == model.graph.input


def test_unknown_ops_join_segments_but_compiled_partitions_do_not(graft):
    model = models.parse(
        """g (float[2] x) => (float[2] c) <float[2] a>
        { a = my.Op(x) b = com.microsoft.EPContext(a) c = Relu(b) }""",
        my=3,
        com_microsoft=1,
    )
    result = graft.partition(model, *models.EVERYTHING, suffix=".onnx")
    assert result.segments == [{"a"}, {"c"}]
    assert list(oracle.as_model(result.model).functions[0].opset_import) == [helper.make_opsetid("my", 3)]


def test_text_gives_the_same_model(graft):
    model = models.parse("g (float[2] x) => (float[2] r) <float[2] w = {1, 2}> { r = Add(x, w) }")
    graft("convert", graft.write("in.onnx", model), "-o", "text.pbtxt")
    assert onnx.load(graft.folder / "text.pbtxt", "textproto") == model
    graft("convert", "text.pbtxt", "-o", "back.onnx")
    assert onnx.load(graft.folder / "back.onnx") == model


def test_no_constant_value_crosses_between_densenets_segments(graft):
    model = oracle.as_model(models.PACKAGE_DATA / "light" / "light_densenet121.onnx")
    constants = {tensor.name for tensor in model.graph.initializer}
    for node in model.graph.node:
        constants.update(node.output if constants.issuperset(node.input) else [])
    assert len(constants) > len(model.graph.initializer) + 800
    found = ports(graft.partition(model, "--except", "AveragePool,MaxPool", suffix=".onnx"))
    assert len(found) == 5
    assert not constants.intersection(name for _, outputs in found for name in outputs)


def test_a_seeded_random_op_moves_and_gives_the_same_numbers(graft):
    model = models.parse("""g (float[2] x) => (float[2] r) {
        n = RandomNormal <seed = 3.0, shape = [2]> () a = Add(x, n) u = Erf(a) r = Add(u, n) }""")
    after = partitioned(graft, model)[1]
    assert sum(node.op_type == "RandomNormal" for node in oracle.nodes(after)) == 1
