"""Random models keep their values."""

from collections import Counter

import differential_runs
import models
import oracle
import pytest
import random_models
from subject import RandomSubject

SEEDS = range(200)


@pytest.mark.parametrize("seed", SEEDS)
def test_partition_keeps_results(graft, seed):
    made = random_models.generate(seed)
    baseline = oracle.Baseline(made.model, *made.feeds)
    for op_seed in (0, seed + 1):
        result = graft.partition(made.model, *models.op_list(made.model, op_seed), suffix=".onnx")
        assert len(oracle.calls(oracle.as_model(result.model))) == len(result.segments)
        baseline.check(result.model)


def test_segments_form_in_bodies_and_functions_and_around_them(graft):
    """Without this, a partitioner that leaves everything out would pass the comparisons."""
    found = Counter()
    for seed in SEEDS[:60]:
        model = random_models.generate(seed).model
        found["checked"] += oracle.checker_complaint(model) is None
        result = oracle.as_model(graft.partition(model, "--except", "Erf,Sin", suffix=".onnx").model)
        for body in (body for node in oracle.nodes(result) for body in oracle.bodies(node)):
            found["in a body"] += any(node.domain == oracle.SEGMENT_DOMAIN for node in body.node)
        for function in result.functions:
            if function.domain == oracle.SEGMENT_DOMAIN:
                found["around a body"] += any(map(oracle.bodies, function.node))
                found["around a call"] += any(node.domain == "local" for node in function.node)
                found["with a reference"] += bool(function.attribute)
    assert len(found) == 5
    assert min(found.values()) >= 5, found


def test_differential_runs():
    differential_runs.check_quick_subset(RandomSubject, 300, ["simplify", "fold"])


def test_dead_code_makes_no_call_without_ports(graft):
    model = models.parse("""g (float[2] x) => (float[2] y) {
        k = Constant<value = float[2] {1, 2}>() unread = RandomUniformLike(k) y = Erf(x) }""")
    result = graft.partition(model, "--except", "Erf", suffix=".onnx")
    assert result.segments == [{"k", "unread"}]
    oracle.Baseline(model, models.random_feeds(model)).check(result.model)


def test_a_rule_that_would_need_an_identity_of_two_values_does_not_fire(graft):
    model = models.parse("""g (float[2] x, float[2] y) => (float[2] p, float[2] q) {
        both = Concat<axis = 0>(x, y) p, q = Split<num_outputs = 2>(both) }""")
    graft.write("r.rules", RandomSubject.rules.encode())
    result = graft.rewrite("run", model, "--passes", "rewrite(rules=r.rules)", suffix=".onnx")
    assert oracle.as_model(result) == model
