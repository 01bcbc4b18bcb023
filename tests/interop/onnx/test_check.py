"""graft check finds fault with the models that ONNX Runtime refuses, and with no others."""

import json
import subprocess
import sys

import pytest
from onnx_text import save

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
