"""--simplify, simplify --backend and the lower pass, as users meet them."""

import json

import onnx
import pytest
from onnx_text import save

CUT_BY_NEG = "a = Relu(x) b = Neg(a) y = Relu(b)"


def ops_in(graft, name: str = "out.onnx") -> list[str]:
    return [node.op_type for node in onnx.load(graft.folder / name).graph.node]


def backend(graft, ops: str, rules: str | None = None) -> str:
    description = {"ops": ops.split()} | ({"rules": rules} if rules else {})
    return graft.write("npu.json", json.dumps(description).encode()).name


def test_the_report_advises_simplify_and_then_says_what_was_lowered(graft):
    options = ("partition", save(graft, CUT_BY_NEG), "--ops", "Relu,Mul")
    assert "--simplify would save 1 segment," in graft(*options).stdout
    assert json.loads(graft(*options, "--json").stdout)["segments_saved_by_simplify"] == 1
    report = graft(*options, "--simplify").stdout
    assert "in 1 segment" in report
    assert "1  Neg -> Mul  (rule exact.neg-as-mul, for default)" in report
    assert "would save" not in report
    assert json.loads(graft(*options, "--simplify", "--json").stdout)["lowered"] == [
        {
            "op": "Neg",
            "rule": "exact.neg-as-mul",
            "backend": "default",
            "nodes": 1,
            "replaced": ["Neg"],
            "made": ["Mul"],
        }
    ]


def test_the_report_names_every_op_that_went_or_came(graft):
    source = save(graft, "a = Relu(x) y = Softsign(a)")
    report = graft("simplify", source, "-o", "out.onnx", "--except", "Softsign").stdout
    assert "Softsign -> Abs,Add,Div " in report
    source = save(graft, "a = Relu(x) b = Greater(a, x) c = Equal(a, x) d = Or(b, c) y = Where(d, a, x)")
    options = ("--ops", "Relu,GreaterOrEqual,Where", "--json")
    (fused,) = json.loads(graft("simplify", source, "-o", "out.onnx", *options).stdout)["lowered"]
    assert (sorted(fused["replaced"]), fused["made"]) == (["Equal", "Greater", "Or"], ["GreaterOrEqual"])


def test_advice_leaves_the_model_alone(graft):
    body = "k = Constant<value_float = 1.41421356>() one = Constant<value_float = 1.0>() "
    body += "s = Div(x, k) e = Erf(s) a = Add(e, one) y = Mul(x, a)"
    source = graft.write("in.onnx", onnx.load(save(graft, body)))
    model = onnx.load(source)
    model.opset_import[0].version = 18
    graft.write("in.onnx", model)
    ops = "Div,Add,Mul,com.microsoft.Gelu"
    assert "would save" in graft("partition", source, "--ops", ops, "-o", "advised.onnx").stdout
    graft("run", source, "--passes", f"partition(ops=[{ops}])", "-o", "plain.onnx")
    assert (graft.folder / "advised.onnx").read_bytes() == (graft.folder / "plain.onnx").read_bytes()


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        (CUT_BY_NEG, ["--ops", "Relu,Mul"], "Relu Mul Relu"),
        (CUT_BY_NEG, ["--ops", "Relu,Mul", "--skip", "lower"], "Relu Neg Relu"),
        (CUT_BY_NEG, ["--except", "Neg"], "Relu Mul Relu"),
        (CUT_BY_NEG, [], "Relu Neg Relu"),
        ("a = Relu(x) y = Softsign(a)", ["--except", "Softsign"], "Relu Abs Add Div"),
        ("a = Relu(x) y = Softsign(a)", ["--except", "Softsign", "--exact"], "Relu Softsign"),
        ("a = Relu(x) b = Erf(a) c = Neg(b) y = Erf(c)", ["--ops", "Relu,Mul"], "Relu Erf Neg Erf"),
    ],
)
def test_simplify(graft, body, options, expected):
    graft("simplify", save(graft, body), "-o", "out.onnx", *options)
    assert ops_in(graft) == expected.split()


def test_split_draw_and_passes(graft):
    source, file = save(graft, CUT_BY_NEG), backend(graft, "Relu Mul")
    assert "Lowered:" in graft("split", source, "-o", "stages", "--backend", file, "--simplify").stdout
    assert [path.name for path in (graft.folder / "stages").glob("*.onnx")] == ["stage_0.onnx"]
    graft("draw", source, "-o", "out.dot", "--backend", file, "--simplify")
    assert "Mul" in (graft.folder / "out.dot").read_text(encoding="utf-8")
    for pipeline in (f"lower(backend={file})", "lower(ops=[Relu, Mul])", f"simplify(backend={file})"):
        graft("run", source, "-o", "out.onnx", "--verify", "--passes", pipeline)
        assert ops_in(graft) == ["Relu", "Mul", "Relu"]


def test_a_pinned_node_is_not_lowered(graft):
    options = ("--ops", "Relu,Mul", "--simplify", "--pin", "b", "--json")
    assert json.loads(graft("partition", save(graft, CUT_BY_NEG), *options).stdout)["lowered"] == []


def test_exact_and_skip_need_simplify(graft):
    done = graft("partition", save(graft, CUT_BY_NEG), "--ops", "Relu", "--exact", status=2)
    assert "go with --simplify" in done.stderr


def test_a_back_end_has_rules_of_its_own(graft):
    rules = """rule negate { y = Neg(x) => y = Sub(0.0, x) }
               rule fuse { a = Relu(x); y = Sub(k, a) where value(k) == 0 => y = Min(Sub(k, x), k) }"""
    graft(
        "simplify",
        save(graft, CUT_BY_NEG),
        "-o",
        "out.onnx",
        "--backend",
        backend(graft, "Relu Sub Mul Min", rules),
    )
    assert ops_in(graft) == ["Sub", "Min", "Relu"]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("rule bad { y = Relu(x) => y = Relu(x) }", "do not settle"),
        ("rule bad { y = Relu(x) => y = Relu(Relu(x)) }", "do not settle"),
        ("rule bad { y = Neg(x) => y = Neg(Neg(Neg(x))) }", "loops"),
        ("rule bad { y = Neg(x) => y = Erf(x) } rule bad2 { y = Erf(x) => y = Neg(x) }", "loops"),
        ("rule bad { y = Neg(x) => y = Mul(x) }", "at least 2 inputs"),
        ("rule bad { y = Neg(x) => y = Mul(x, [1.0, 2.0, 3.0]) }", "cannot run"),
        ("rule bad { y = Neg(x) => y = Concat(x, x) {axis = 0} }", "has size 8 instead of 4"),
        ("rule bad { y = Relu(x) => y = Cast(x) {to = 7} }", "int64 instead of float32"),
        ("rule bad { y = Neg(x) => y = Mul(x, -1) }", "takes no int64 as input 1"),
        ("rule bad { y = Neg(x) => y = Relu(x, x) }", "as input 1"),
        ("rule bad { y = Neg(x) => y = Relu(x) {alpha = 0.5} }", 'no attribute "alpha"'),
        ("rule bad { y = Neg(x) => y = Swish(x) }", "came with opset 24"),
    ],
)
def test_rules_that_loop_or_break_the_model(graft, rules, cause):
    file = backend(graft, "Relu Mul Concat Cast Swish", rules)
    done = graft("simplify", save(graft, CUT_BY_NEG), "-o", "out.onnx", "--backend", file, status=1)
    assert "bad" in done.stderr.replace(str(graft.folder), "")
    assert '"npu"' in done.stderr
    assert cause in done.stderr
    assert not (graft.folder / "out.onnx").exists()


def test_a_misspelt_op_in_a_rule_gets_a_warning(graft):
    file = backend(graft, "Relu Sub", "rule negate { y = Neg(x) => y = Relu(Subb(0.0, x)) }")
    done = graft("partition", save(graft, CUT_BY_NEG), "--backend", file, "--simplify")
    assert 'rule negate: "Subb" is not a known op; did you mean "Sub"?' in done.stderr
    assert done.stderr.count("not a known op") == 1
