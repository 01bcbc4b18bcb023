"""What partition, split and extract say about a model is true, and all of it."""

import json
import random

import onnx_text
import pytest
from onnx_text import save

UNARY = ["Abs", "Neg", "Relu", "Sigmoid", "Tanh", "Exp", "Erf", "Sin", "Cos", "Tan", "Floor", "Ceil"]


def report(graft, *args):
    return json.loads(graft("partition", *args, "--json").stdout)


def test_why_shows_a_hop_inside_a_segment(graft):
    model = save(graft, "a = Abs(x) b = Neg(x) u = Erf(b) c = Neg(u) y = Add(a, c)")
    command = (model, "--except", "Erf", "--group", "a+b", "--why", "a,c")
    why = report(graft, *command)["why"]
    assert (why["path"], why["hops"]) == (["a", "b", "u", "c"], ["segment", "edge", "edge"])
    shown = "  a (Abs)\n    (no edge: both are in the same segment, graft_segment_0)\n  b (Neg)\n  u (Erf)"
    assert shown in graft("partition", *command).stdout


def test_split_says_what_stays_on_the_host(graft, split_by_erf):
    lines = graft("split", split_by_erf, "-o", "out", "--except", "Erf").stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[3:-1]] == ["", "Left out:", "1 Erf unsupported op", ""]
    assert len(graft("split", split_by_erf, "-o", "out", "--except", "Tan").stdout.splitlines()) == 2


def test_a_long_op_widens_its_column(graft):
    model = save(graft, "a = Abs(x) b = MeanVarianceNormalization(a) c = Neg(b) y = Erf(c)")
    lines = graft("partition", model, "--ops", "Abs,Neg").stdout.splitlines()
    for word in ("unsupported op", "saves"):
        first, second = (line.index(word) for line in lines[:-1] if word in line)
        assert first == second


def test_split_points_out_segments_with_next_to_no_work(graft):
    nodes = "a = MatMul(x, x) u = ReduceSum(a) b = Neg(u) v = Erf(b) c = Abs(v) y = Erf(c)"
    model = graft.write("in.onnx", onnx_text.parse(f"g (float[256,256] x) => (float[1,1] y) {{ {nodes} }}"))
    command = ("split", model, "-o", "out", "--except", "Erf,ReduceSum")
    assert "\n2 segments do under 0.1% of the work each; --min-size" in graft(*command).stdout
    assert "of the work" not in graft(*command, "--pin", "b,c").stdout


def test_why_takes_tensors_and_inputs(graft):
    model = onnx_text.parse(
        "g (float[4] x) => (float[4] y) <float[1] w = {1}> { a = Add(x, w) u = Erf(a) y = Neg(u) }"
    )
    for node in model.graph.node:
        node.name = f"node_{node.output[0]}"
    command = (graft.write("in.onnx", model), "--except", "Erf", "--why")
    assert report(graft, *command, "a,y")["why"]["path"] == ["node_a", "node_u", "node_y"]
    for name, reason in (("x", "an input"), ("w", "a stored value")):
        why = report(graft, *command, f"y,{name}")["why"]
        assert (why["nodes"], why["obstacle"], why["together"]) == (["node_y", name], name, False)
        assert why["reason"].startswith(reason)
    assert 'did you mean "x"?' in graft("partition", *command, "xx,y", status=1).stderr


BRANCHES = """a = Mul(x, layer_w) y = If(flag) <
    then_branch = t () => (float[4] p) { p = Neg(a) }, else_branch = e () => (float[4] q) { q = Abs(a) }>"""


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--pin", "layer*", 'only values that no segment holds, such as "layer_w"'),
        ("--pin", "layer_w", "matches no node"),
        ("--pin", "layer*=default", "matches no node"),
        ("--pin", "x", "matches no node"),
        ("--group", "a+layer*", 'group member "layer*" matches no node'),
        ("--group", "a+y+p", 'group member "p" is in another function or body'),
        ("--pin", "*a*", None),
        ("--group", "a+y", None),
    ],
)
def test_pins_and_groups_must_match_what_can_be_placed(graft, option, value, message):
    model = save(graft, BRANCHES, before="<float[1] layer_w = {2}, bool flag = {1}>")
    done = graft("partition", model, "--except", "Erf", option, value, status=1 if message else 0)
    assert message in done.stderr if message else not done.stderr


@pytest.mark.parametrize(("command", "count"), [("split", 3), ("split", 80), ("extract", 3), ("extract", 80)])
def test_all_untyped_cuts_are_named_at_once(graft, command, count):
    names = [f"from_custom_op_{i}" for i in range(count)]
    steps = " ".join(f"{name} = my.Op(v{i}) v{i + 1} = Mul(x, {name})" for i, name in enumerate(names))
    model = save(graft, f"v0 = Abs(x) {steps} y = Abs(v{count})", my=1)
    if command == "split":
        job = ("split", model, "-o", "stages", "--except", "my.Op", "--inputs", f"x,{names[0]}")
    else:
        job = ("extract", model, "-o", "out.onnx", "--inputs", ",".join(["x", *names]), "--outputs", "y")
    message = graft(*job, status=1).stderr
    assert [name for name in names if message.count(f'"{name}"') != 1] == []
    graft(*job, "--types", ",".join(f"{name}=float32" for name in names))


def random_model(graft, count):
    rng = random.Random(count)
    steps = ["v0 = Abs(x)"]
    for i in range(1, count):
        source = f"v{rng.randrange(max(0, i - 6), i)}"
        joins = rng.random() < 0.4
        steps.append(f"v{i} = Add(v{i - 1}, {source})" if joins else f"v{i} = {rng.choice(UNARY)}({source})")
    return save(graft, f"{' '.join(steps)} y = Abs(v{count - 1})")


def backend_files(graft, extra=None):
    for name, ops in (("a", UNARY[:3]), ("b", UNARY[2:6])):
        added = [extra["op"]] if extra and extra["backend"] == name else []
        text = json.dumps({"version": 1, "name": name, "ops": ["Add", *ops, *added]})
        (graft.folder / f"{name}.json").write_text(text)
    return "--backend", "a.json", "b.json"


@pytest.mark.parametrize(
    "limits", [(), ("--min-size", 3, "--max-size", 9), ("--max-segments", 5), ("--strategy", "connected")]
)
def test_each_suggestion_is_what_supporting_the_op_gives(graft, limits):
    model = random_model(graft, 150)
    before = report(graft, model, *backend_files(graft), *limits)
    assert {each["op"] for each in before["implement_next"]} == set(UNARY[6:])
    assert before["not_tried"] == []
    for each in before["implement_next"]:
        after = report(graft, model, *backend_files(graft, each), *limits)
        assert len(before["segments"]) - len(after["segments"]) == each["segments_saved"]


def test_a_large_model_tries_few_ops_and_names_the_rest(graft):
    command = (random_model(graft, 12000), *backend_files(graft), "--min-size", 2)
    quick = report(graft, *command)
    tried, rest = ([each["op"] for each in quick[key]] for key in ("implement_next", "not_tried"))
    assert 1 <= len(tried) <= 3
    assert sorted(tried + rest) == sorted(UNARY[6:])
    assert "--suggest 6 tries all" in graft("partition", *command).stdout
    assert len(report(graft, *command, "--suggest", 4)["implement_next"]) == 4


def test_the_report_keeps_any_name_as_text(graft):
    model = onnx_text.parse("g (float[N] x) => (float[N] y) { a = Abs(x) u = Erf(a) y = Neg(u) }")
    names = ['a name of more than one block that ends in "', "line\nbreak\\", "größe"]
    for node, name in zip(model.graph.node, names, strict=True):
        node.name = name
    text = graft(
        "partition", graft.write("in.onnx", model), "--except", "Erf", "--why", "a,y", "--json"
    ).stdout
    assert json.loads(text)["lower_bound_proof"][0]["path"] == names
    assert text == json.dumps(json.loads(text), indent=2, ensure_ascii=False) + "\n"


def test_a_large_model_says_how_to_get_the_explanation(graft):
    steps = " ".join(f"v{i + 1} = {'Erf' if i == 200 else 'Neg'}(v{i})" for i in range(5000))
    model = save(graft, f"v0 = Abs(x) {steps} y = Abs(v5000)")
    command, written = ("partition", model, "--except", "Erf"), ("-o", "out.onnx")
    brief = graft(*command, *written).stdout
    assert "What to implement next" not in brief
    assert "Without -o, or with --json" in brief
    assert "What to implement next" in graft(*command).stdout
    assert json.loads(graft(*command, *written, "--json").stdout)["implement_next"][0]["op"] == "Erf"
    assert "give --ops or --except" in graft("draw", model, "-o", "out.svg", status=1).stderr


def test_the_report_explains(graft, split_by_erf):
    command = ("partition", split_by_erf, "--except", "Erf,Sin", "--why", "c,a")
    report = json.loads(graft(*command, "--json").stdout)
    assert report["lower_bound_proof"] == [{"runs": 2, "classes": 1, "path": ["a", "b", "u", "c"]}]
    assert [(each["op"], each["segments_saved"]) for each in report["implement_next"]] == [
        ("Erf", 1),
        ("Sin", 0),
    ]
    assert (report["why"]["path"], report["why"]["obstacle"]) == (["a", "b", "u", "c"], "u")
    assert "u (Erf)  <- cannot join" in graft(*command).stdout
