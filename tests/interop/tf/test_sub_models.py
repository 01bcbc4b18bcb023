"""split, extract and calibration, judged by TensorFlow."""

import json

import corpus
import models
import numpy as np
import oracle
import pytest
import random_graphs
import stages
import tensorflow as tf
from notation import parse
from oracle import Step
from tensorflow.python.framework import function

X = np.float32([1, -2, 3, 4])


def run_file(path, fetches, feeds, optimise=False):
    graph = oracle.imported(path.read_bytes())
    with tf.compat.v1.Session(graph=graph, config=oracle.session_config(optimise)) as session:
        return session.run(fetches, feeds)


def check_split(graft, graph, fetches, feeds, *options):
    graft("split", graft.write("in.pb", graph), "-o", "stages", *options)
    feeds = {oracle.tensor_of(name): value for name, value in feeds.items()}
    expected = run_file(graft.folder / "in.pb", fetches, feeds)
    values = stages.run(graft.folder / "stages", feeds, run_file)
    wanted = {name: np.asarray(value) for name, value in zip(fetches, expected, strict=True)}
    assert not oracle.differences(wanted, {name: np.asarray(values[name]) for name in fetches})
    return stages.backends(graft.folder / "stages")


@corpus.each("graphdef", runnable=True)
def test_stages_of_the_corpus_give_its_results(graft, entry):
    model = models.load(entry)
    for options in (["--except", "Softmax,MaxPool,Add"], models.op_list(model.graph, 1)):
        if len(model.graph.node) > 300:
            options += ["--min-size", 4]
        check_split(
            graft,
            model.graph,
            model.step.fetches,
            model.step.feeds,
            *options,
            "--outputs",
            ",".join(model.step.fetches),
        )


@pytest.mark.parametrize("seed", range(80))
def test_stages_of_random_graphs_give_their_results(graft, seed):
    made = random_graphs.generate(seed)
    if any(node.name == "v0" for node in made.graph.node):
        # Variables need a session that lasts, so only their place is checked.
        graft("split", graft.write("in.pb", made.graph), "-o", "stages", *models.op_list(made.graph, seed))
        files = [oracle.imported(path.read_bytes()) for path in (graft.folder / "stages").glob("*.pb")]
        assert (
            sum(
                any("Var" in op.type or "Assign" in op.type for op in each.get_operations()) for each in files
            )
            == 1
        )
        return
    step = made.declared.steps[0]
    # A declared input is one that the stages take, whether or not it is needed.
    options = ["--inputs", ",".join(step.feeds), "--outputs", ",".join(step.fetches)]
    fetches = [name if name == "effects" else oracle.tensor_of(name) for name in step.fetches]
    check_split(graft, made.graph, fetches, step.feeds, *models.op_list(made.graph, seed), *options)


@pytest.mark.parametrize("seed", range(40))
def test_a_bare_graph_is_split_for_its_sinks(graft, seed):
    made = random_graphs.generate(seed)
    if any(node.name == "v0" for node in made.graph.node):
        # All sinks at once would race on the variables.
        made = next(
            each
            for each in map(random_graphs.generate, range(100 + 7 * seed, 1000))
            if "v0" not in {node.name for node in each.graph.node}
        )
    feeds = {
        node.name: node.name == "p0" if node.name[0] == "p" else X
        for node in made.graph.node
        if node.op == "Placeholder"
    }
    check_split(graft, made.graph, ["out0:0", "out1:0", "out2:0"], feeds, *models.op_list(made.graph, seed))


def test_sinks_that_give_variants_are_run_but_not_fetched(graft):
    traced = tf.function(lambda x: -tf.map_fn(tf.math.erf, x), autograph=False)
    graph = traced.get_concrete_function(tf.TensorSpec([4], name="x")).graph.as_graph_def()
    graph.node.extend(
        parse("""n = Const() {dtype='int32', value=1}; any = Const() {dtype='int32', value=-1}
            list = TensorListReserve(any, n) {element_dtype='float32', shape_type='int32'}""").node
    )
    check_split(graft, graph, ["Identity:0"], {"x": X}, "--except", "Erf")
    assert any("list" in stage["outputs"] for stage in stages.read_plan(graft.folder / "stages")["stages"])


def test_later_outputs_cross_stages_under_their_names(graft):
    graph = parse("""x = Placeholder(); axis = Const() {dtype='int32', value=0}
        s = Split(axis, x) {num_split=2}; e = Erf(s:1); w = Const() {value=[2, 3]}; out = Mul(e, w)""")
    assert check_split(graft, graph, ["out:0"], {"x": X}, "--except", "Erf") == ["default", "host", "default"]
    plan = stages.read_plan(graft.folder / "stages")["stages"]
    assert plan[0]["outputs"] == plan[1]["inputs"] == ["s:1"]
    constants = [
        [
            node.name
            for node in oracle.as_graph((graft.folder / "stages" / stage["file"]).read_bytes()).node
            if node.op == "Const"
        ]
        for stage in plan
    ]
    assert constants == [["axis"], [], ["w"]]


def test_work_after_a_branch_is_a_stage_again(graft):
    graph = parse("""x = Placeholder(); p = Placeholder() {dtype='bool'}; a = Neg(x); s = Switch(a, p)
        f = Sin(s); t = Cos(s:1); m = Merge(f, t); out = Abs(m)""")
    for taken in (True, False):
        assert check_split(graft, graph, ["out:0"], {"x": X, "p": taken}, "--except", "Erf") == [
            "default",
            "host",
            "default",
        ]
    assert len(stages.read_plan(graft.folder / "stages")["kept_on_host"]) == 2


def test_an_awaited_effect_still_runs(graft):
    graph = parse("""x = Placeholder(); p = Placeholder() {dtype='bool'}; check = Assert(p, x) {T=['float32']}
        out = Neg(x, ^check)""")
    assert check_split(graft, graph, ["out:0"], {"x": X, "p": True}, "--ops", "Neg") == ["host", "default"]
    with pytest.raises(tf.errors.InvalidArgumentError):
        stages.run(graft.folder / "stages", {"x:0": X, "p:0": False}, run_file)


def test_an_effect_behind_an_awaited_input_runs_if_it_can(graft):
    graph = parse("""x = Placeholder(); p = Placeholder() {dtype='bool'}; check = Assert(p, x) {T=['float32']}
        a = Neg(x, ^check); b = Abs(a); out = Sin(b, ^a)""")
    source = graft.write("in.pb", graph)
    graft("extract", source, "-o", "all.pb", "--inputs", "a,x,p", "--outputs", "out")
    graft("split", source, "-o", "stages", "--ops", "Neg,Sin", "--inputs", "a,x,p", "--outputs", "out")
    graft("extract", source, "-o", "back.pb", "--inputs", "a", "--outputs", "out")
    feeds = {"a:0": 2 * X, "x:0": X, "p:0": True}
    expected = run_file(source, "out:0", feeds)
    assert np.array_equal(run_file(graft.folder / "all.pb", "out:0", feeds), expected)
    assert np.array_equal(stages.run(graft.folder / "stages", feeds, run_file)["out:0"], expected)
    assert np.array_equal(run_file(graft.folder / "back.pb", "out:0", {"a:0": 2 * X}), expected)
    for model in (source, graft.folder / "all.pb"):
        with pytest.raises(tf.errors.InvalidArgumentError, match="assertion failed"):
            run_file(model, "out:0", feeds | {"p:0": False})
    with pytest.raises(tf.errors.InvalidArgumentError, match="assertion failed"):
        stages.run(graft.folder / "stages", feeds | {"p:0": False}, run_file)


SPLIT = """x = Placeholder(); axis = Const() {dtype='int32', value=0}; s = Split(axis, x) {num_split=2}
    a = Neg(s); b = Abs(s:1); out = Sub(a, b); unused = Sin(x)"""


@pytest.mark.parametrize(
    ("inputs", "outputs", "gone"),
    [
        ("", "a", "b"),
        ("a,b", "out", "x"),
        ("s:1", "b", "x"),
        ("s,s:1", "out", "x"),
        ("x,s:1", "out", "unused"),
        ("x,s:0", "out", "unused"),
        ("x,s:1", "out,s:0", "unused"),
    ],
)
def test_extract_gives_what_feeding_gives(graft, inputs, outputs, gone):
    result = graft.rewrite("extract", parse(SPLIT), "--inputs", inputs, "--outputs", outputs)
    assert gone not in {node.name for node in oracle.as_graph(result).node}
    feeds = {name: X if name == "x" else X[:2] * (i + 5) for i, name in enumerate((inputs or "x").split(","))}
    oracle.assert_same_results(
        parse(SPLIT), result, [Step([oracle.tensor_of(name) for name in outputs.split(",")], feeds)]
    )


@pytest.mark.parametrize(
    ("text", "inputs", "outputs", "message"),
    [
        (SPLIT, "a", "out", 'also need "x"'),
        (SPLIT, "", "ot", 'did you mean "out"'),
        ("x = Placeholder(); c = Custom(x); d = Custom(c)", "c", "d", "--types c=float32"),
    ],
)
def test_extract_names_what_is_wrong(graft, text, inputs, outputs, message):
    done = graft(
        "extract",
        graft.write("in.pb", parse(text)),
        "-o",
        "out.pb",
        "--inputs",
        inputs,
        "--outputs",
        outputs,
        status=1,
    )
    assert message in done.stderr
    assert not (graft.folder / "out.pb").exists()


def test_a_gradient_goes_with_its_function(graft):
    @function.Defun(tf.float32, tf.float32)
    def backward(x, upstream):
        return x * upstream

    @function.Defun(tf.float32, grad_func=backward)
    def forward(x):
        return x * x

    with tf.Graph().as_default() as built:
        tf.identity(forward(tf.negative(tf.compat.v1.placeholder(tf.float32, name="x"), "before")), "after")
    for output, functions in (("before", 0), ("after", 2)):
        result = oracle.as_graph(graft.rewrite("extract", built.as_graph_def(), "--outputs", output))
        assert (len(result.library.function), len(result.library.gradient)) == (functions, functions // 2)
        oracle.assert_same_results(built.as_graph_def(), result, [Step([output], {"x": X})])


def test_a_given_type_is_used(graft):
    graph = parse("x = Placeholder(); c = Custom(x); d = Custom(c)")
    result = oracle.as_graph(
        graft.rewrite("extract", graph, "--inputs", "c", "--outputs", "d", "--types", "c=int64")
    )
    assert (result.node[0].op, result.node[0].attr["dtype"].type) == (
        "Placeholder",
        tf.int64.as_datatype_enum,
    )


def test_saved_models_give_bare_graphs_frozen_if_they_need_variables(graft):
    module = tf.Module()
    module.weight = tf.Variable(2.0)
    for name, body in (("pure", lambda x: -x), ("trained", lambda x: x * module.weight)):
        signature = tf.function(body).get_concrete_function(tf.TensorSpec([4], name="x"))
        tf.saved_model.save(module, graft.folder / name, signature)
    for name, expected in (("pure", -X), ("trained", X * 2)):
        done = graft("split", name, "-o", "stages", "--except", "Erf")
        values = stages.run(graft.folder / "stages", {"serving_default_x:0": X}, run_file)
        np.testing.assert_array_equal(list(values.values())[-1], expected)
        assert ("froze 1 variable" in done.stderr) == (name == "trained")


def test_calibration_of_directly_connected_segments(graft):
    graph = parse("""x = Placeholder(); a = Neg(x); e = Erf(a); b = Add(e, a); c = Mul(b, a); out = Abs(c)""")
    tapped = graft.rewrite("run", graph, "--passes", "calibrate(except=[Erf])")
    oracle.assert_same_results(graph, tapped, [Step(["out"], {"x": X})])
    taps = [f"{node.name}:0" for node in oracle.as_graph(tapped).node if "/tap_" in node.name]
    values = run_file(graft.folder / "out.pb", taps, {"x:0": X}, optimise=True)
    ranges = {tap: [float(value.min()), float(value.max())] for tap, value in zip(taps, values, strict=True)}
    (graft.folder / "ranges.json").write_text(json.dumps(ranges), encoding="utf-8-sig")
    assert len(taps) == 3

    result = oracle.as_graph(
        graft.rewrite("run", tapped, "--passes", "finish-calibration(ranges=ranges.json)")
    )
    oracle.assert_same_results(graph, result, [Step(["out"], {"x": X})])
    first, second = oracle.calls(result)
    assert list(second.input) == [first.name, "e"]
    assert list(first.attr["_graft_range_max"].list.f) == [4]
    assert list(second.attr["_graft_range_min"].list.f) == pytest.approx([-4, -1], abs=1e-4)

    engines = graft.rewrite(
        "run", tapped, "--passes", "finish-calibration(ranges=ranges.json,engine=int8-engine)"
    )
    made = [node for node in oracle.as_graph(engines).node if node.op == "TRTEngineOp"]
    assert [(node.attr["precision_mode"].s, len(node.attr["_graft_range_min"].list.f)) for node in made] == [
        (b"INT8", 1),
        (b"INT8", 2),
    ]


@pytest.mark.parametrize("engine", ["", ",engine=int8-engine"])
def test_a_calibrated_model_splits_into_its_segments(graft, engine):
    graph = parse("x = Placeholder() {shape=[4]}; a = Neg(x); e = Erf(a); b = Mul(e, a); out = Abs(b)")
    tapped = graft.rewrite("run", graph, "--passes", "calibrate(except=Erf)")
    taps = [node.name for node in oracle.as_graph(tapped).node if "/tap_" in node.name]
    graft.write("r.json", json.dumps({name: [-i, i] for i, name in enumerate(sorted(taps), 1)}).encode())
    done = graft.rewrite("run", tapped, "--passes", f"finish-calibration(ranges=r.json{engine})")
    if engine:
        graft("split", graft.write("in.pb", done), "-o", "stages")
    else:
        check_split(graft, done, ["out:0"], {"x": X})
    parts = [stage for stage in stages.read_plan(graft.folder / "stages")["stages"] if "segment" in stage]
    assert [stage["ranges"] for stage in parts] == [
        {"x:0": [-1, 1]},
        {"graft_segment_0:0" if engine else "a:0": [-2, 2], "e:0": [-3, 3]},
    ]
    last = oracle.as_graph((graft.folder / "stages" / parts[1]["file"]).read_bytes())
    assert ("TRTEngineOp" if engine else "Mul") in {node.op for node in last.node}
