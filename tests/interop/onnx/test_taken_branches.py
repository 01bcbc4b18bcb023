"""`simplify` moves the taken body of an If into the region around it."""

import numpy as np
import oracle
import pytest
from onnx_text import parse

FEEDS = [{"x": np.arange(2 * n, dtype=np.float32).reshape(n, 2), "p": np.array(n == 1)} for n in (0, 1, 3)]
KNOWN = "s = Shape<start = 1>(x) two = Constant<value_ints = [2]>() c = Equal(s, two)"


def choice(condition: str, then: str, otherwise: str, own: str = "", result: str = "r") -> str:
    first = f"then_branch = t () => ({result}) {own} {{ {then} }}"
    return f"If<{first}, else_branch = e () => ({result}) {{ {otherwise} }}>({condition})"


def nested(outer: str, inner: str) -> str:
    within = choice(inner, "q = Sin(k)", "q = Cos(x)", result="q")
    return "y = " + choice(outer, f"k = Neg(x) r = {within}", "r = Abs(x)")


CASES = {
    "captures": (f"a = Neg(x) y = {choice('c', 'r = Add(a, x)', 'r = Abs(x)')}", 0),
    "else": (f"d = Not(c) y = {choice('d', 'r = Sin(x)', 'r = Abs(x)')}", 0),
    "initializer": (f"y = {choice('c', 'r = Add(x, k)', 'r = Abs(x)', '<float[2] k = {1, 2}>')}", 0),
    "only an identity": (f"y = {choice('c', 'r = Identity(x)', 'r = Abs(x)')}", 0),
    "equal inner names": (
        f"u = {choice('c', 'k = Neg(x) r = Sin(k)', 'r = Abs(x)')} "
        f"y = {choice('c', 'k = Cos(u) r = Add(k, u)', 'r = Abs(x)')}",
        0,
    ),
    "around an unknown one": (nested("c", "p"), 1),
    "within an unknown one": (nested("p", "c"), 1),
    "within a known one": (nested("c", "c"), 0),
    "a size that may be 1": (
        "n = Shape<end = 1>(x) one = Constant<value_ints = [1]>() d = Equal(n, one) "
        f"y = {choice('d', 'r = Sin(x)', 'r = Cos(x)')}",
        1,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_results_stay(graft, case):
    body, left = CASES[case]
    model = parse(f"g (float[n, 2] x, bool p) => (float[n, 2] y) {{ {KNOWN} {body} }}")
    result = graft.rewrite("simplify", model, suffix=".onnx")
    oracle.Baseline(model, *FEEDS).check(result)
    assert oracle.checker_complaint(result) is None
    assert [node.op_type for node in oracle.nodes(oracle.as_model(result))].count("If") == left
