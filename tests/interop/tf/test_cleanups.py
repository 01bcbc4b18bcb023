"""Clean-ups and inlining keep values and effects."""

from unittest import mock

import corpus
import models
import numpy as np
import oracle
import pytest
import random_graphs
import random_rules
import tensorflow as tf
from notation import parse
from oracle import Baseline, Step
from pipelines import CLEANUPS, random_pipeline, unlisted_differences
from tensorflow.python.ops import control_flow_util
from test_exported_models import Mixed, mixed_results

SEEDS = range(60)


@corpus.each("graphdef", runnable=True)
def test_corpus_keeps_results(graft, entry):
    model = models.load(entry)
    baseline = Baseline(model.graph, [model.step])
    mixed = [random_pipeline(seed, models.op_list(model.graph, seed)) for seed in range(2)]
    outputs = ("--outputs", ",".join(model.step.fetches), "--inputs", ",".join(model.step.feeds))
    results = {
        graft.rewrite("run", model.graph, "--verify", "--passes", each, *outputs) for each in CLEANUPS + mixed
    }
    for result in results:
        baseline.check(result)


def test_a_constant_that_a_rule_added_to_a_segment_is_inlined_into_its_loop(graft):
    with (
        tf.Graph().as_default() as built,
        mock.patch.object(control_flow_util, "ENABLE_CONTROL_FLOW_V2", False),
    ):
        x = tf.compat.v1.placeholder(tf.float32, [], "x")
        tf.identity(tf.compat.v1.while_loop(lambda y: y > 0, lambda y: tf.sin(y) - y, [x]), "out")
    graft.write("sub.rules", random_rules.rules().encode())
    passes = "partition(ops=[Sin,Sub]),rewrite(rules=sub.rules),inline"
    made = graft.rewrite("run", built.as_graph_def(), "--passes", passes)
    assert "while/sub/k" in {node.name for node in oracle.as_graph(made).node}
    Baseline(built.as_graph_def(), [Step(["out"], {"x": 2})]).check(made)


def check_round_trip(graft, graph, op_list, interface=()):
    # Inlining does not merge the copies that quantized units make of a shared Dequantize.
    in_one_run = f"partition({op_list[0][2:]}=[{op_list[1]}],split-quantized),inline"
    graft.rewrite("run", graph, "--verify", "--passes", in_one_run, *interface)
    assert not unlisted_differences(graft, "in.pb", "out.pb")
    if not any(source.startswith("^") for node in oracle.as_graph(graph).node for source in node.input):
        graft("diff", "in.pb", "out.pb")

    # A saved graph cannot be colocated with a node that is inside a function.
    graft("partition", "in.pb", "-o", "cut.pb", "--split-quantized", *op_list, *interface)
    graft("run", "cut.pb", "-o", "back.pb", "--verify", "--passes", "inline", *interface)
    assert all('attribute "_class"' in each for each in unlisted_differences(graft, "in.pb", "back.pb"))


@corpus.each("graphdef")
def test_inline_undoes_partition_of_the_corpus(graft, entry):
    original = entry.path.read_bytes()
    for seed in range(3):
        check_round_trip(graft, original, models.op_list(oracle.as_graph(original), seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_inline_undoes_partition_of_random_graphs(graft, seed):
    made = random_graphs.generate(seed)
    for scenario in (made.bare, made.declared):
        check_round_trip(graft, made.graph, models.op_list(made.graph, seed), scenario.options)


def test_identities_that_branches_and_gradients_need_stay(graft):
    graph = parse("""x = Placeholder(); p = Placeholder() {dtype='bool'}; s = Switch(x, p)
        i = Identity(s:1); k = Const(^i) {value=7}; j = Identity(s); stop = StopGradient(j)
        plain = Identity(stop); n = Neg(plain); out = Merge(k, n)""")
    result = graft.rewrite("run", graph, "--passes", "remove-identity")
    assert {node.name for node in graph.node} - {node.name for node in oracle.as_graph(result).node} == {
        "plain"
    }
    oracle.assert_same_results(graph, result, [Step(["out:0"], {"x": 2.0, "p": p}) for p in (True, False)])


@pytest.mark.parametrize("passes", ["remove-identity", "rewrite(rules=forward.rules)"])
def test_a_sum_never_comes_to_read_a_switch(graft, passes):
    with (
        tf.Graph().as_default() as built,
        mock.patch.object(control_flow_util, "ENABLE_CONTROL_FLOW_V2", False),
    ):
        x = tf.compat.v1.placeholder(tf.float32, [], "x")
        _, doubled = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y + y), (0, x))
        tf.negative(doubled, "out")
    graph = built.as_graph_def()
    graft.write("forward.rules", b"rule identity { out = Identity(x) => out = x }")
    result = graft.rewrite("run", graph, "--passes", passes)
    oracle.assert_same_results(graph, result, [Step(["out:0"], {"x": 2.0})])


def test_random_ops_are_not_merged(graft):
    graph = parse("""n = Const() {dtype='int32', value=[4]}; m = Const() {dtype='int32', value=[4]}
        a = RandomUniform(n) {T='int32'}; b = RandomUniform(m) {T='int32'}; out = Sub(a, b)""")
    result = oracle.as_graph(graft.rewrite("run", graph, "--passes", "cse"))
    assert [node.name for node in result.node] == ["n", "a", "b", "out"]


@pytest.mark.parametrize("flow", ["plain", "cond", "loop"])
def test_inline_all_keeps_effects_and_dead_branches(graft, flow):
    v1 = tf.compat.v1
    with (
        tf.Graph().as_default() as built,
        mock.patch.object(control_flow_util, "ENABLE_CONTROL_FLOW_V2", False),
    ):
        x, p = v1.placeholder(tf.float32, [], "x"), v1.placeholder(tf.bool, [], "p")
        total = tf.Variable(0.0, name="total")
        square = tf.function(lambda value: value * value + 1)

        @tf.function
        def count(value):
            total.assign_add(1.0)
            return square(square(value)), tf.constant(3.0)

        calls = {
            "plain": lambda: count(x)[0],
            "cond": lambda: v1.cond(p, lambda: count(x)[1], lambda: square(x)),
            "loop": lambda: v1.while_loop(
                lambda i: i < 7, lambda i: i + count(i)[1], [x], parallel_iterations=1
            ),
        }
        tf.identity(calls[flow](), "out")
        tf.identity(total.read_value(), "state")
    graph = built.as_graph_def()
    result = oracle.as_graph(graft.rewrite("run", graph, "--verify", "--passes", "inline(all)"))
    assert not result.library.function
    steps = [Step([total.initializer.name])]
    for taken in (True, False):
        steps += [Step(["out"], {"x": np.float32(0.5), "p": taken}), Step(["state"])]
    Baseline(graph, steps).check(result)


def test_a_saved_model_keeps_its_values_and_gradients(graft):
    vocabulary = graft.write("words.txt", b"one\ntwo\n")
    tf.saved_model.save(Mixed(str(vocabulary)), str(graft.folder / "model"))

    expected = mixed_results(graft.folder / "model")
    for pipeline in ("inline(all)", f"partition(except=[Mul]),repeat({','.join(CLEANUPS)})"):
        done = graft("run", "model", "-o", "out", "--verify", "--passes", pipeline)
        assert "calls expanded" in done.stdout
        assert not oracle.differences(expected, mixed_results(graft.folder / "out"))
