"""No pass changes a gradient, whatever kind of file holds the graph."""

import json

import numpy as np
import oracle
import pytest
import tensorflow as tf
from gradient_models import KINDS, clipped, flipped, save, softplus
from notation import parse
from tensorflow.python.framework import function as old_functions

v1 = tf.compat.v1
X = np.float32([[1, 50]])
WEIGHTS = np.float32([[1, 2], [3, -1]])
PIPELINES = [
    "partition(except=Erf)",
    "partition(except=Erf),inline(all)",
    "repeat(remove-identity,cse,dedupe-control,prune),dedupe-ports",
    "inline(all),remove-identity,cse",
    "rewrite(rules=drop.rules)",
]
DROP = b"rule drop { out = Identity(x) => out = x }"


def every_override(x):
    """On an identity, on an ordinary op, on equal nodes, and round a computation that overflows."""
    a = flipped(tf.identity, x * 2) * 5
    b = flipped(tf.tanh, x / 64) * 7
    c = clipped(tf.negative, x) * 3 + clipped(tf.negative, x) * 4
    return a + b + c + softplus(x * 2) + tf.identity(x)


@pytest.fixture(scope="module", params=KINDS)
def model(request, tmp_path_factory):
    return save(request.param, every_override, X, tmp_path_factory.mktemp("model"))


@pytest.mark.parametrize("passes", PIPELINES)
def test_overrides_hold(graft, model, passes):
    graft.write("drop.rules", DROP)
    graft("run", model.path, "-o", model.path.name, "--verify", "--passes", passes)
    expected = model.gradient(model.path)
    assert expected[0, 1] == pytest.approx(-10 - 7 / 64 + 2 + 2 + 1)
    np.testing.assert_allclose(model.gradient(graft.folder / model.path.name), expected, rtol=1e-5)


def test_the_rest_is_still_partitioned(graft, model):
    report = json.loads(graft("partition", model.path, "--except", "Erf", "--json").stdout)
    left_out = {each["op"] for each in report["left_out"] if "gradient" in each["reason"]}
    assert report["segments"] and left_out == {"Identity", "IdentityN", "Tanh", "Neg", "Exp", "AddV2", "Log"}


def test_dropping_gradients_frees_their_nodes(graft, model):
    graft("run", model.path, "-o", model.path.name, "--passes", "drop-gradients,prune")
    made = graft.folder / model.path.name
    np.testing.assert_allclose(model.run(made)[0], model.run(model.path)[0])
    report = json.loads(graft("partition", made, "--except", "Erf", "--json").stdout)
    assert not [each for each in report["left_out"] if "gradient" in each["reason"]]


@pytest.mark.parametrize("passes", ["fuse(device=cpu)", "layout(preset=mkl-native)"])
def test_a_node_with_its_own_gradient_is_not_replaced(graft, passes):
    def product(x):
        return tf.nn.bias_add(flipped(lambda x: tf.matmul(x, WEIGHTS), x), WEIGHTS[0])

    model = save("graphdef", product, X, graft.folder)
    graft("run", model.path, "-o", "out.pb", "--passes", passes)
    np.testing.assert_allclose(model.gradient(graft.folder / "out.pb"), [[-1, -1]])


def test_a_rule_does_not_compute_such_a_node_again(graft):
    def twice(x):
        y = flipped(tf.tanh, x / 64)
        return y + y

    rule = """rule r { t = Tanh(x); s = AddV2(t, t) => s = AddV2(Tanh(x) {t.T}, t) {t.T} }"""
    model = save("graphdef", twice, X, graft.folder)
    graft.write("r.rules", rule.encode())
    graft("run", model.path, "-o", "out.pb", "--passes", "rewrite(rules=r.rules)")
    np.testing.assert_allclose(model.gradient(graft.folder / "out.pb"), model.gradient(model.path))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("through", [tf.int32, tf.bool])
def test_a_gradient_still_stops_at_integers(graft, kind, through, tmp_path_factory):
    def rounded(x):
        half_width = tf.cast(tf.cast(tf.shape(x, tf.int64)[1], tf.float32) / 2, tf.int32)
        return x * x * tf.cast(half_width, tf.float32) + tf.cast(tf.identity(tf.cast(x, through)), tf.float32)

    model = save(kind, rounded, X, tmp_path_factory.mktemp("model"))
    report = json.loads(graft("partition", model.path, "-o", model.path.name, "--json").stdout)
    assert len([each for each in report["left_out"] if "gradient" in each["reason"]]) == 1
    np.testing.assert_allclose(model.gradient(graft.folder / model.path.name), 2 * X)


def test_a_function_that_hides_an_override_is_not_inlined(graft):
    """In an imported GraphDef, TensorFlow differentiates a call without looking at overrides."""
    inner = tf.function(lambda x: flipped(tf.identity, x) * 10, autograph=False)
    model = save("graphdef", inner, X, graft.folder)
    graft("run", model.path, "-o", "out.pb", "--passes", "inline(all),remove-identity")
    np.testing.assert_allclose(model.gradient(graft.folder / "out.pb"), model.gradient(model.path))


def test_equal_calls_with_a_clipped_gradient_are_not_merged(graft):
    inner = tf.function(lambda x: clipped(tf.negative, x), autograph=False)
    model = save("tf2", lambda x: inner(x) * 3 + inner(x) * 4, X, graft.folder)
    graft("run", model.path, "-o", "out", "--passes", "cse")
    np.testing.assert_allclose(model.gradient(graft.folder / "out"), [[2, 2]])


@pytest.mark.parametrize("passes", ["inline(all),prune", "dedupe-ports,prune"])
def test_a_gradient_still_finds_the_tensor_of_an_outer_function(graft, passes):
    @tf.function(autograph=False)
    def outer(a, b):
        return tf.function(lambda: softplus(a), autograph=False)() * b

    model = save("tf2", lambda x: outer(x, x) + 1, X, graft.folder)
    graft("run", model.path, "-o", "out", "--passes", passes)
    np.testing.assert_allclose(model.gradient(graft.folder / "out"), model.gradient(model.path))


def test_a_call_with_its_own_gradient_keeps_its_ports(graft):
    add = tf.function(lambda a, b: a + b).get_concrete_function(X, X)

    def call(x):
        add.add_to_graph()
        return flipped(lambda x: tf.raw_ops.PartitionedCall(args=[x, x], Tout=[x.dtype], f=add.name)[0], x)

    model = save("graphdef", call, X, graft.folder)
    graft("run", model.path, "-o", "out.pb", "--passes", "dedupe-ports,inline(all)")
    np.testing.assert_allclose(model.gradient(graft.folder / "out.pb"), [[-2, -2]])


@pytest.mark.parametrize(
    "passes",
    [
        ["partition(except=Erf)"],
        ["partition(except=Erf)", "inline"],
        ["partition(ops=Sin)", "inline,partition(ops=Mul)"],  # A call outside takes the name of one inside.
        ["partition(except=Erf)", "remove-identity", "inline"],
    ],
)
def test_gradients_pass_through_v1_loops_and_branches(graft, passes):
    def loop(x):
        def body(i, y):
            y = tf.sin(y * y) * x + tf.tanh(y)
            return i + 1, v1.cond(i < 1, lambda: tf.cos(y) * y, lambda: tf.tanh(y) * x)

        return v1.while_loop(lambda i, _: i < 3, body, [0, x * 0.5])[1] * 2

    model = save("metagraph", loop, X / 50, graft.folder)
    for number, each in enumerate(passes):
        graft("run", "out.meta" if number else model.path, "-o", "out.meta", "--passes", each)
    np.testing.assert_allclose(model.gradient(graft.folder / "out.meta"), model.gradient(model.path), 1e-5)


def test_a_loops_switch_keeps_its_one_reader(graft):
    def body(i, y):
        return i + 1, v1.cond(i < 1, lambda: tf.cos(y), lambda: tf.tanh(y))

    model = save(
        "metagraph", lambda x: v1.while_loop(lambda i, _: i < 3, body, [0, x])[1], X / 50, graft.folder
    )
    made = graft.rewrite("run", model.path.read_bytes(), "--passes", "remove-identity", suffix=".meta")
    assert (
        sum("while/Switch_1:1" in node.input for node in v1.MetaGraphDef.FromString(made).graph_def.node) == 1
    )
    np.testing.assert_allclose(model.gradient(graft.folder / "out.meta"), model.gradient(model.path), 1e-5)


def two_heads():
    """Each head calls a function that has a gradient in the library."""
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [], "x")
        for name, factor in (("kept", 3.0), ("secret", 7.0)):
            back = old_functions.Defun(tf.float32, tf.float32, func_name=f"{name}_back")
            back = back(lambda x, g: g * factor)  # noqa: B023 (it is traced within this round)
            forth = old_functions.Defun(tf.float32, func_name=f"{name}_forth", grad_func=back)
            tf.identity(forth(lambda x: x * x)(x), name)
    return graph.as_graph_def()


@pytest.mark.parametrize("job", [("extract",), ("run", "--passes", "prune")])
def test_library_gradients_stay_and_go_with_their_owners(graft, job):
    graph = two_heads()
    for name in ("kept", "secret"):
        function = graph.library.function.add()
        function.CopyFrom(graph.library.function[0])
        function.signature.name = f"{name}_registered"
        graph.library.registered_gradients.add(gradient_func=f"{name}_registered", registered_op_type=name)
        graph.node.extend(parse(f"{name}_too = Neg(x) {{_gradient_op_type='{name}'}}").node)
    made = graft.rewrite(job[0], graph, *job[1:], "--outputs", "kept,kept_too")
    assert b"secret" not in made
    library = oracle.as_graph(made).library
    assert {each.signature.name for each in library.function} == {
        "kept_forth",
        "kept_back",
        "kept_registered",
    }
    assert len(library.registered_gradients) == 1
    with oracle.imported(made).as_default() as loaded, v1.Session() as session:
        x, y = map(loaded.get_tensor_by_name, ["x:0", "kept:0"])
        assert session.run(tf.gradients(y, x), {x: 5}) == [3]


@pytest.mark.parametrize(
    ("attr", "moves"),
    [
        ("_tpu_replicate", False),
        ("_xla_compile_id", False),
        ("_xla_outside_compilation", False),
        ("_kernel", True),
        ("_XlaSharding", True),
    ],
)
def test_other_instructions_stay_with_their_node(graft, attr, moves):
    graph = parse(f"x = Placeholder(); a = Neg(x); b = Identity(a) {{{attr}='v'}}; c = Abs(b); y = Erf(c)")
    assert graft.rewrite("run", graph, "--passes", "remove-identity").count(attr.encode()) == 1
    assert any("b" in nodes for nodes in graft.partition(graph, "--except", "Erf").segments) == moves
