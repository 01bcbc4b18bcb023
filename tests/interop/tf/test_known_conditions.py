"""`simplify` takes the branch of a known condition, and TensorFlow gives the same results afterwards."""

import random

import numpy as np
import pytest
import tensorflow as tf
from oracle import Baseline, Step, as_graph

v1 = tf.compat.v1
FEEDS = {"x": np.array([1, -2], np.float32)}
CHOICES = {"Switch", "Merge", "If", "StatelessIf", "Case", "StatelessCase"}


@pytest.fixture(params=["switches", "functions"])
def graph(request):
    was_enabled = v1.control_flow_v2_enabled()
    (v1.enable_control_flow_v2 if request.param == "functions" else v1.disable_control_flow_v2)()
    with tf.Graph().as_default() as made:
        yield made
    (v1.enable_control_flow_v2 if was_enabled else v1.disable_control_flow_v2)()


def simplified(graft, graph, steps, *options) -> list[str]:
    model = graph.as_graph_def()
    result = as_graph(graft.rewrite("simplify", model, *options))
    Baseline(model, steps).check(result)
    return [node.op for node in result.node]


def placeholder():
    return v1.placeholder(tf.float32, [2], name="x")


@pytest.mark.parametrize("holds", [False, True])
def test_only_the_taken_side_stays(graft, graph, holds):
    x = placeholder()
    tf.identity(tf.cond(tf.constant(holds), lambda: tf.sin(x) + 2, lambda: tf.cos(x) + 3), name="y")
    ops = simplified(graft, graph, [Step(["y"], FEEDS)], "--outputs", "y")
    assert sorted(ops) == sorted(["Placeholder", "Const", "Sin" if holds else "Cos", "AddV2", "Identity"])


def test_sinks_keep_their_names_when_no_output_is_declared(graft, graph):
    x = placeholder()
    tf.identity(tf.cond(tf.constant(True), lambda: tf.sin(x), lambda: tf.cos(x)), name="y")
    ops = simplified(graft, graph, [Step(["y"], FEEDS)])
    assert not {"Cos", "Merge", "StatelessIf"} & set(ops)


@pytest.mark.parametrize("index", [0, 1, 7, -1])
def test_a_case(graft, graph, index):
    x = placeholder()
    branches = [lambda: tf.sin(x), lambda: tf.cos(x), lambda: tf.exp(x)]
    tf.identity(tf.switch_case(tf.constant(index), branches), name="y")
    assert not CHOICES & set(simplified(graft, graph, [Step(["y"], FEEDS)], "--outputs", "y"))


def test_a_condition_that_may_be_fed_stays(graft, graph):
    x = placeholder()
    tf.identity(tf.cond(tf.constant(True, name="p"), lambda: tf.sin(x), lambda: tf.cos(x)), name="y")
    steps = [Step(["y"], FEEDS), Step(["y"], FEEDS | {"p": False})]
    assert CHOICES & set(simplified(graft, graph, steps, "--outputs", "y", "--inputs", "x,p"))


def test_effects_of_the_condition_and_of_the_taken_side_happen(graft, graph):
    x = placeholder()
    count = v1.get_variable("count", initializer=0.0, use_resource=True)
    tf.group(count.initializer, name="start")
    tf.identity(count.read_value(), name="seen")

    def side(amount):
        with tf.control_dependencies([count.assign_add(amount)]):
            return x * amount

    with tf.control_dependencies([count.assign_add(100.0)]):
        condition = tf.constant(False)
    tf.identity(tf.cond(condition, lambda: side(2.0), lambda: side(10.0)), name="y")
    steps = [Step(["start"]), Step(["y"], FEEDS), Step(["seen"])]
    ops = simplified(graft, graph, steps, "--outputs", "y,start,seen")
    assert not CHOICES & set(ops)
    assert ops.count("AssignAddVariableOp") == 2


def nest(rng, x, unknown, depth):
    def inner(value):
        return nest(rng, value, unknown, depth - 1)

    kind = rng.choice(["known", "known", "unknown", "loop"] if depth else ["op", "op", "constant", "same"])
    if kind == "loop":
        return tf.while_loop(lambda i, _: i < 2, lambda i, v: (i + 1, inner(v) + v), (0, x))[1]
    if kind in ("known", "unknown"):
        condition = unknown if kind == "unknown" else tf.constant(rng.random() < 0.5)
        return tf.cond(condition, lambda: inner(x), lambda: inner(tf.cos(x)))
    return {"op": tf.sin(x), "constant": tf.constant([rng.random(), 1.0]), "same": x}[kind]


@pytest.mark.parametrize("seed", range(12))
def test_nests_of_branches_and_loops(graft, graph, seed):
    tf.identity(nest(random.Random(seed), placeholder(), v1.placeholder(tf.bool, [], "p"), 3), name="y")
    steps = [Step(["y"], FEEDS | {"p": p}) for p in (False, True)]
    simplified(graft, graph, steps, "--inputs", "x,p", *(("--outputs", "y") if seed % 3 else ()))
