"""Bad input gets a message with the file, the node and the cause, and nothing is written."""

import json
import random
import re

import pytest
from folders import contents
from graphdefs import FLOAT, field, node, parse

GOOD = "image = Placeholder(); hidden = Relu(image); scores = Softmax(hidden)"
WRITERS = {
    "partition": ["--except", "Softmax"],
    "run": ["--passes", "sort"],
    "convert": [],
}


def deeply_nested(levels: int) -> bytes:
    """A node whose attribute is a function whose attribute is a function, and so on."""
    value = b""
    for _ in range(levels):
        value = field(10, field(2, field(1, "f") + field(2, value)))
    return node("tower", "NoOp", f=value)


# The file, and patterns that the message must match.
BAD_FILES = {
    "truncated": (parse(GOOD)[:-20], [r"truncated|cut short|past the end"]),
    "garbage": (random.Random(0).randbytes(4096), [r"not a|malformed|invalid|truncated"]),
    "too deep": (deeply_nested(5000), ["tower", r"deep|nest"]),
    "duplicate name": (
        parse(f"{GOOD}; hidden = Neg(image)"),
        ["hidden", r"duplicate|twice|already|two nodes"],
    ),
    "missing producer": (parse(f"{GOOD}; reader = Neg(ghost)"), ["reader", "ghost", r"no node|missing"]),
    "missing control input": (
        parse(f"{GOOD}; reader = NoOp(^ghost)"),
        ["reader", "ghost", r"no node|missing"],
    ),
    "port out of range": (
        parse(f"{GOOD}; reader = Neg(hidden:7)"),
        ["reader", "hidden", "7", r"output|port"],
    ),
    "negative port": (parse(f"{GOOD}; reader = Neg(hidden:-1)"), ["reader", "hidden:-1"]),
    "empty port": (parse(f"{GOOD}; reader = Neg(hidden:)"), ["reader", "hidden:"]),
    "control input with a port": (parse(f"{GOOD}; reader = NoOp(^hidden:0)"), ["reader", "hidden:0"]),
    "data after control": (parse(f"{GOOD}; reader = Neg(^image, hidden)"), ["reader", "control"]),
    "cycle": (parse(f"{GOOD}; ping = Add(image, pong); pong = Neg(ping)"), ["ping", "pong", "cycle"]),
    "control cycle": (parse(f"{GOOD}; ping = NoOp(^pong); pong = NoOp(^ping)"), ["ping", "pong", "cycle"]),
    "self loop": (parse(f"{GOOD}; ping = Neg(ping)"), ["ping", "cycle"]),
}


def assert_refused(graft, *args, patterns, status=1):
    before = contents(graft.folder)
    done = graft(*args, status=status)
    for pattern in patterns:
        assert re.search(pattern, done.stderr, re.IGNORECASE), done.stderr
    assert contents(graft.folder) == before


# convert takes an incomplete graph; see below.
@pytest.mark.parametrize(
    ("fault", "command"),
    [
        (fault, command)
        for fault in BAD_FILES
        for command in WRITERS
        if command != "convert" or "missing" not in fault
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_harmed(graft, fault, command):
    model, patterns = BAD_FILES[fault]
    graft.write("model.pb", model)
    graft.write("existing.pb", b"precious")
    for target in ("new.pb", "existing.pb", "model.pb"):
        assert_refused(
            graft, command, "model.pb", "-o", target, *WRITERS[command], patterns=["model.pb", *patterns]
        )


@pytest.mark.parametrize("fault", BAD_FILES)
def test_check_names_the_fault(graft, fault):
    model, patterns = BAD_FILES[fault]
    graft.write("model.pb", model)
    assert_refused(graft, "check", "model.pb", patterns=["model.pb", *patterns])


@pytest.mark.parametrize(
    ("args", "status", "patterns"),
    [
        ("partition absent.pb -o out.pb --except Softmax", 1, ["absent.pb", "no such file"]),
        ("partition model.pb -o absent/out.pb --except Softmax", 1, ["absent/out.pb", "no such file"]),
        ("partition model.pb -o out.pb --except Softmax --outputs ghost", 1, ["ghost"]),
        ("partition model.pb -o out.pb --except Softmax --inputs ghost", 1, ["ghost"]),
        ("partition model.pb -o out.pb --except Softmax --outputs scores:3", 1, ["scores"]),
        ("partition model.pb -o out.pb --ops Relu --except Softmax", 2, ["--ops", "--except"]),
        ("partition model.pb -o out.pb --ops Relu --frobnicate", 2, ["--frobnicate"]),
    ],
)
def test_a_bad_command_line_is_refused(graft, args, status, patterns):
    graft.write("model.pb", parse(GOOD))
    assert_refused(graft, *args.split(), patterns=patterns, status=status)


@pytest.mark.parametrize("flag", ["--ops", "--except"])
def test_a_misspelt_op_gets_a_warning_with_the_nearest_name(graft, flag):
    done = graft("partition", graft.write("model.pb", parse(GOOD)), "-o", "out.pb", flag, "Relu,Sofmax")
    assert re.search(r"warning.*Sofmax.*\bSoftmax\b", done.stderr), done.stderr
    assert (graft.folder / "out.pb").exists()


def test_an_op_that_is_known_or_in_the_model_gets_no_warning(graft):
    model = graft.write("model.pb", parse(f"{GOOD}; custom = VendorOp(scores)"))
    assert graft("partition", model, "--except", "MaxPool,VendorOp").stderr == ""


def test_a_missing_type_is_refused_where_it_would_cost_a_node(graft):
    graph = parse(GOOD, untyped="hidden")
    command = ("partition", graft.write("model.pb", graph), "-o", "out.pb")
    assert_refused(graft, *command, "--ops", "Relu", patterns=["model.pb", "hidden", r"\bT\b"])
    graft(*command, "--ops", "Conv2D")


def test_saving_over_the_input_is_safe(graft):
    expected = graft.partition(parse(GOOD), "--except", "Softmax").model
    graft("partition", "in.pb", "-o", "in.pb", "--except", "Softmax")
    assert (graft.folder / "in.pb").read_bytes() == expected


def test_check_counts_the_problems_past_its_cap(graft):
    graft.write("model.pb", parse(";".join(f"n{i} = Neg(ghost)" for i in range(1500))))
    found = json.loads(graft("check", "model.pb", "--json", status=1).stdout)
    assert (found["problem_count"], len(found["problems"])) == (1500, 1000)


INCOMPLETE = """
node { name: "image" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "scaled" op: "Mul" input: "image" input: "scale" }
node { name: "shifted" op: "Sub" input: "scaled" input: "mean" input: "image" }
"""


def test_an_incomplete_graph_converts_and_check_lists_every_problem(graft):
    graft.write("model.pbtxt", INCOMPLETE.encode())
    assert '"scale"' in graft("convert", "model.pbtxt", "-o", "out.pb").stderr
    placeholder = node("image", "Placeholder", dtype=field(6, FLOAT))
    rest = node("scaled", "Mul", "image", "scale") + node("shifted", "Sub", "scaled", "mean", "image")
    assert (graft.folder / "out.pb").read_bytes() == placeholder + rest
    assert json.loads(graft("check", "out.pb", "--json", status=1).stdout)["problems"] == [
        'node "scaled" (Mul): input 1 is missing: no node is named "scale"',
        'node "scaled" (Mul): the required attribute "T" is missing',
        'node "shifted" (Sub): input 1 is missing: no node is named "mean"',
        'node "shifted" (Sub): the required attribute "T" is missing, '
        "and it has 3 inputs where its op takes 2",
    ]
    assert '"scale"' in graft("partition", "out.pb", "--except", "Erf", status=1).stderr


@pytest.mark.parametrize(
    ("made", "message"),
    [
        ("LeakyRelu(x) {n.T, alpha = 1}", '"alpha" must be of the type float'),
        ("Squeeze(x) {n.T, squeeze_dims = 1}", '"squeeze_dims" must be of the type list(int)'),
        ("Neg(x) {T = int32}", "input 0 is float32 where its op takes int32"),
    ],
)
def test_a_rule_cannot_make_a_node_of_the_wrong_types(graft, made, message):
    graft.write("in.pb", parse("x = Placeholder(); y = Relu(x)"))
    graft.write("wrong.rules", f"rule wrong {{ n = Relu(x) => n = {made} }}".encode())
    done = graft("run", "in.pb", "-o", "out.pb", "--passes", "rewrite(rules=wrong.rules)", status=1)
    assert message in done.stderr


def test_an_empty_op_list_is_an_error(graft):
    model, ops = graft.write("in.pb", parse("x = Placeholder()")), graft.write("ops.pbtxt", b"")
    assert "ops.pbtxt: the file is empty" in graft("info", model, "--op-list", ops, status=1).stderr


def test_partition_refuses_a_supported_node_that_lacks_its_type(graft):
    graph = parse("x = Placeholder(); y = Relu(x); z = Neg(y)", untyped="y")
    message = graft("partition", graft.write("model.pb", graph), "--except", "Erf", status=1).stderr
    assert '"y"' in message
    assert '"T"' in message
