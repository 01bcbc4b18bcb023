"""Shapes, types and versions that a model states, when nodes move into functions and out of them."""

import models
import onnx
import oracle
import pytest
from onnx import TensorProto, helper


def partition(graft, model, *options: str) -> onnx.ModelProto:
    return oracle.as_model(graft.partition(model, *options, suffix=".onnx").model)


@pytest.mark.parametrize("size", ["K", 2])
@pytest.mark.parametrize("first", [None, "partition(except=[Sin])"])
def test_the_shapes_in_a_function_do_not_bind_its_calls_together(graft, size, first):
    model = models.parse(
        """g (float[N] x, float[M] u) => (float[1] y) { s = my.F(x) v = Add(s, u) y = my.F(v) }
        <domain: "my", opset_import: ["": 21]>
        F (p) => (r) { a = Neg(p) b = Exp(a) c = Abs(b) e = Neg(c) d = Sin(e) r = ReduceSum(d) }""",
        my=1,
    )
    model.functions[0].value_info.extend(helper.make_tensor_value_info(name, 1, [size]) for name in "abced")
    baseline = oracle.Baseline(model, models.random_feeds(model, shapes={"x": [2], "u": [5]}))
    if first:
        model = graft.rewrite("run", model, "--passes", first, suffix=".onnx")
    result = oracle.as_model(graft.rewrite("run", model, "--passes", "inline(all)", suffix=".onnx"))
    assert not result.functions
    baseline.check(result)


BRANCHES = (
    "If(c) <then_branch = t () => (%s p) { p = Neg(a) }, else_branch = e () => (float[8] q) { q = Abs(a) }>"
)
WRONG_SHAPES = {
    "a branch's size": "y = " + BRANCHES % "float[4]",
    "a branch's rank": "y = " + BRANCHES % "float[1, 8]",
    "a value in a branch": """y = If(c) <else_branch = e () => (float[8] q) { q = Abs(a) },
        then_branch = t () => (float[8] p) <float[4] m> { m = Neg(a) s = ReduceSum(m) p = Add(s, a) }>""",
    "a carried value": """y = Loop(n, c, a) <body = b (int64 i, bool k, float[8] v) => (bool d, float[4] w)
        { d = Identity(k) w = Add(v, a) }>""",
    "a stacked value": """z = Loop(n, c) <body = b (int64 i, bool k) => (bool d, float[4] w)
        { d = Identity(k) w = Neg(a) }>
        y = Einsum <equation = "ij->j"> (z)""",
    "a value beside an open stack": """z = Loop(n, c) <body = b (int64 i, bool k) => (bool d, float[?] w)
        <float[2, 4] m> { d = Identity(k) m = Neg(a) s = ReduceSum <keepdims = 0> (m) w = Add(s, a) }>
        y = Einsum <equation = "ij->j"> (z)""",
    "a branch beside an open stack": f"""z = Loop(n, c) <body = b (int64 i, bool k) => (bool d, float[?] w)
        {{ d = Identity(k) m = {BRANCHES % "float[4]"} w = Neg(m) }}>
        y = Einsum <equation = "ij->j"> (z)""",
    "a scanned value": """z = Scan(a) <num_scan_inputs = 1, body = b (float e) => (float[4] w)
        { w = Add(e, a) }>
        y = Einsum <equation = "ij->j"> (z)""",
    "a branch in a loop": f"""z = Loop(n, c) <body = b (int64 i, bool k) => (bool d, float[8] w)
        {{ d = Identity(k) w = {BRANCHES % "float[4]"} }}>
        y = Einsum <equation = "ij->j"> (z)""",
}


@pytest.mark.parametrize("case", WRONG_SHAPES)
def test_a_wrong_shape_in_a_body_is_forgiven_in_a_segment_too(graft, case):
    model = models.parse(
        f"g (float[8] x, bool c, int64 n) => (float[?] y) {{ a = Relu(x) {WRONG_SHAPES[case]} }}"
    )
    baseline = oracle.Baseline(model, models.random_feeds(model))
    result = partition(graft, model, "--except", "Relu")
    assert [node.op_type for node in result.graph.node] == ["Relu", "graft_segment_0"]
    baseline.check(result)


@pytest.mark.parametrize("stated", ["float[8]", "float[?]"])
def test_a_loop_that_never_runs_keeps_the_shape_of_what_it_stacks(graft, stated):
    model = models.parse(f"""g (float[8] x, int64 n) => (float[?] y, float[?, ?] s) {{
        y, s = Loop(n, "", x) <body = b (int64 i, bool c, float[8] v) => (bool d, float[8] w, {stated} z)
            {{ d = Identity(c) w = Neg(v) z = Abs(v) }}> }}""")
    baseline = oracle.Baseline(model, models.random_feeds(model, whole=0))
    assert baseline.results[0][1][1].shape == (0, 8)
    baseline.check(partition(graft, model, *models.EVERYTHING))


CHAIN = "a = Neg(e) b = Abs(a) f = Erf(b) o = Tanh(f)"
OWNERS = {
    "If": f"""e = Relu(x) y = If(c) <then_branch = t () => (float[4, 6] o) {{ {CHAIN} }},
        else_branch = u () => (float[4, 6] q) {{ q = Abs(x) }}>""",
    "Loop": f"""y = Loop(n, c, x) <body = t (int64 i, bool k, float[4, 6] e) => (bool d, float[4, 6] o)
        {{ d = Identity(k) {CHAIN} }}>""",
    "Scan": f"y = Scan(x) <num_scan_inputs = 1, body = t (float[6] e) => (float[6] o) {{ {CHAIN} }}>",
    "SequenceMap": f"""s = SplitToSequence <axis = 1> (x)
        m = SequenceMap(s) <body = t (float[4, 1] e) => (float[4, 1] o) {{ {CHAIN} }}>
        y = ConcatFromSequence <axis = 1> (m)""",
    "my.Choose": f"""z = my.Choose(c) <branch = t () => (float[6] o)
        {{ e = Constant <value_floats = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> () {CHAIN} }}> y = Add(x, z)""",
}


@pytest.mark.parametrize("op", OWNERS)
@pytest.mark.parametrize("left_out", ["the owner", "Erf", "Relu"])
def test_every_op_with_a_body_keeps_its_results(graft, op, left_out):
    model = models.parse(
        f"""g (float[4, 6] x, bool c, int64 n) => (float[4, 6] y) {{ {OWNERS[op]} }}
        <domain: "my", opset_import: ["": 21]> Choose <branch> (k) => (r)
        {{ r = If(k) <then_branch: graph = @branch, else_branch: graph = @branch> }}""",
        my=1,
    )
    if op != "my.Choose":
        del model.functions[:]
    baseline = oracle.Baseline(model, models.random_feeds(model))
    baseline.check(partition(graft, model, "--except", op if left_out == "the owner" else left_out))


@pytest.mark.parametrize("left_out", ["com.microsoft.GreedySearch", "Erf", "Relu"])
def test_a_search_of_the_runtime_keeps_its_results(graft, left_out):
    table = ", ".join(str((7 * place) % 11 / 10) for place in range(25))
    model = models.parse(
        f"""g (int32[1, 2] prompt) => (int32[1, 5] y) <int32[1] most = {{5}}> {{
        found = com.microsoft.GreedySearch(prompt, most) <eos_token_id = 9, pad_token_id = 9, decoder = d
            (int32[B, S] input_ids, int32[B, S] position_ids, int32[B, T] attention_mask,
             float[2, B, 1, P, 2] past_0)
            => (float[B, S, 5] logits, float[2, B, 1, Q, 2] present_0) <float[5, 5] table = {{{table}}}> {{
                e = Gather(table, input_ids) a = Neg(e) f = Erf(a) logits = Tanh(f)
                present_0 = Neg(past_0) }}>
        y = Abs(found) }}""",
        com_microsoft=1,
    )
    baseline = oracle.Baseline(model, models.random_feeds(model))
    baseline.check(partition(graft, model, "--except", left_out))


@pytest.mark.parametrize(("stated", "version"), [("", 8), ("<float[2] a>", 10), ("<float[2] e>", 8)])
def test_the_ir_version_fits_what_a_segment_states(graft, stated, version):
    model = models.parse(
        f"g (float[2] x) => (float[2] y) {stated} {{ a = Neg(x) b = Abs(a) e = Erf(b) y = Erf(e) }}", 7
    )
    result = partition(graft, model, "--except", "Erf")
    assert (result.ir_version, bool(result.functions[0].value_info)) == (version, version == 10)
    oracle.Baseline(model, models.random_feeds(model)).check(result)


def test_the_ir_version_fits_the_types_that_a_rule_brings(graft):
    model = models.parse("g (float[2] x) => (float[2] y) { y = Round(x) }", 8)
    rule = f"rule r {{ y = Round(x) => n = Cast(x) {{to = {TensorProto.INT4}}}; y = Cast(n) {{to = 1}} }}"
    graft.write("r.rules", rule.encode())
    result = graft.rewrite("run", model, "--passes", "rewrite(rules=r.rules)", suffix=".onnx")
    assert oracle.as_model(result).ir_version == 10
