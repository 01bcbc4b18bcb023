"""What partition, split, extract, check and diff say about a model is true, and all of it."""

import json
import random
import subprocess
import sys

import models
import numpy as np
import onnx
import pytest

UNARY = ["Abs", "Neg", "Relu", "Sigmoid", "Tanh", "Exp", "Erf", "Sin", "Cos", "Tan", "Floor", "Ceil"]


def save(graft, body, name="in.onnx", before="", after="", **opsets):
    text = f"g (float[4] x) => (float[4] y) {before} {{ {body} }} {after}"
    return graft.write(name, models.parse(text, **opsets))


def report(graft, *args):
    return json.loads(graft("partition", *args, "--json").stdout)


def test_why_shows_a_hop_inside_a_segment(graft):
    model = save(graft, "a = Abs(x) b = Neg(x) u = Erf(b) c = Neg(u) y = Add(a, c)")
    command = (model, "--except", "Erf", "--group", "a+b", "--why", "a,c")
    why = report(graft, *command)["why"]
    assert (why["path"], why["hops"]) == (["a", "b", "u", "c"], ["segment", "edge", "edge"])
    shown = "  a (Abs)\n    (no edge: both are in the same segment, graft_segment_0)\n  b (Neg)\n  u (Erf)"
    assert shown in graft("partition", *command).stdout


def test_why_takes_tensors_and_inputs(graft):
    model = models.parse(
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
    model = models.parse("g (float[4] x) => (float[4] y) { a = Abs(x) u = Erf(a) y = Neg(u) }")
    names = ['a name of more than one block that ends in "', "line\nbreak\\", "größe"]
    for node, name in zip(model.graph.node, names, strict=True):
        node.name = name
    text = graft(
        "partition", graft.write("in.onnx", model), "--except", "Erf", "--why", "a,y", "--json"
    ).stdout
    assert json.loads(text)["lower_bound_proof"][0]["path"] == names
    assert text == json.dumps(json.loads(text), indent=2, ensure_ascii=False) + "\n"


FUNCTION = """<domain: "local", opset_import: ["": 21]>
    Both (p, q, low) => (r, s) { r = Add(p, q) s = Clip(p, low) }"""
THEN, ELSE = (
    "then_branch = t () => (float[4] p) { p = Neg(x) }",
    "else_branch = e () => (float[4] q) { q = Abs(x) }",
)
STEP = "body = b (int64 i, bool go, float[4] v) => (bool more, float[4] w) { more = Identity(go) w = Neg(v) }"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y, z = local.Both(x, x)", None),
        (f"y = If(flag) <{THEN}, {ELSE}>", None),
        (f"y = Loop(count, flag, x) <{STEP}>", None),
        ("y = Rellu(x)", 'did you mean "Relu"?'),
        ("y = com.microsoft.FastGellu(x)", 'did you mean "com.microsoft.FastGelu"?'),
        ("y = local.Bath(x, x)", 'did you mean "local.Both"?'),
        ("y = other.Op(x)", 'does not import its domain, "other"'),
        ("y = Swish(x)", "came with opset 24, and the model imports 21"),
        ("y, z = local.Both(x, x, x, x)", "takes 3 inputs where the node passes 4"),
        ("y, z = local.Both(x)", "takes 3 inputs where the node passes 1"),
        ("y, z, t = local.Both(x, x)", "gives 2 outputs where the node expects 3"),
        ("[twin] a = Constant<value_float = 1.0>() [twin] y = Add(x, a)", None),
        (f"y, z = If(flag) <{THEN}, {ELSE}>", 'body "then_branch" gives 1 output where the node expects 2'),
        (f"y = Loop(count, flag, x, x) <{STEP}>", "takes 3 inputs where the node passes 4"),
        ("[twin] a = Abs(x) [twin] y = Neg(a)", "another node has its name"),
    ],
)
def test_check_agrees_with_the_runtime(graft, body, message):
    constants = "<bool flag = {1}, int64 count = {2}>"
    path = save(graft, body, before=constants, after=FUNCTION, local=1, com_microsoft=1)
    problems = json.loads(graft("check", path, "--json", status=1 if message else 0).stdout)["problems"]
    assert [message in problem for problem in problems] == ([True] if message else [])
    # In a process of its own, since some of these models can crash it.
    load = "import sys, onnxruntime; onnxruntime.InferenceSession(sys.argv[1])"
    loaded = subprocess.run([sys.executable, "-c", load, path], capture_output=True, check=False)
    assert (loaded.returncode == 0) == (not message)


def test_check_finds_a_call_that_leaves_out_an_output(graft):
    """ONNX Runtime does not look for this, and crashes."""
    path = save(graft, "y = local.Both(x, x)", after=FUNCTION, local=1)
    assert "gives 2 outputs where the node expects 1" in graft("check", path, status=1).stderr


def test_check_takes_a_custom_op(graft):
    graft("check", save(graft, "y = my.Op(x)", my=1))


def differences(graft, first, second):
    found = json.loads(graft("diff", first, second, "--json", status=1).stdout)["differences"]
    return [(each["kind"], each["message"]) for each in found]


def test_diff_compares_the_files_that_nodes_name(graft):
    body = 'y = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "blob.bin">(x)'
    for folder, blob in (("a", b"one"), ("b", b"one"), ("c", b"two")):
        (graft.folder / folder).mkdir()
        save(graft, body, f"{folder}/m.onnx", com_microsoft=1)
        graft.write(f"{folder}/blob.bin", blob)
    graft("diff", "a/m.onnx", "b/m.onnx")
    assert differences(graft, "a/m.onnx", "c/m.onnx") == [("file", 'file "blob.bin" holds different data')]


def test_diff_reads_the_weights_of_an_incomplete_model(graft):
    for value in (1, 2):
        model = models.parse("g (float[512] x) => (float[512] y) { y = Sum(x, w, nowhere) }")
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(512, value, np.float32), "w"))
        (graft.folder / str(value)).mkdir()
        onnx.save(model, graft.folder / f"{value}/m.onnx", save_as_external_data=True, location="w.bin")
    ((_, message),) = differences(graft, "1/m.onnx", "2/m.onnx")
    assert message.startswith('node "w"')


def train(model, rate):
    step = models.parse(f"step () => (float r) <float rate = {{{rate}}}> {{ r = Identity(rate) }}")
    model.training_info.add().algorithm.CopyFrom(step.graph)


def annotate(model, scale):
    note = model.graph.quantization_annotation.add(tensor_name="y")
    note.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=f"scale_{scale}")


def hold(model, element):
    model.graph.input[1].type.sequence_type.elem_type.tensor_type.elem_type = element


def name_size(model, number):
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "NM"[number - 1]


@pytest.mark.parametrize(
    ("change", "place"),
    [
        (train, "training_info[0].algorithm.initializer[0].float_data"),
        (annotate, "quantization_annotation[0]"),
        (hold, 'input "s": sequence_type.elem_type'),
        (name_size, 'input "x": tensor_type.shape.dim[1].dim_param'),
    ],
)
def test_diff_sees_what_lies_around_the_nodes(graft, change, place):
    for number in (1, 2):
        model = models.parse("g (float[N, N] x, seq(float) s) => (float[N, N] y) { y = Abs(x) }")
        model.producer_name = model.doc_string = str(number)
        change(model, number)
        graft.write(f"{number}.onnx", model)
    ((kind, message),) = differences(graft, "1.onnx", "2.onnx")
    assert kind == "model"
    assert place in message
    graft("convert", "1.onnx", "-o", "1.pbtxt")
    graft("diff", "1.onnx", "1.pbtxt")
