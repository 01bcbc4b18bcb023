"""Clean-ups, inlining, sub-models and calibration, judged by ONNX Runtime and the checker."""

import json
import os
import subprocess
import sys
from pathlib import Path

import corpus
import models
import numpy as np
import onnx
import oracle
import pytest
import random_models
import stages
from needs import missing
from pipelines import CLEANUPS, random_pipeline

X = np.float32([1, -2, 3, 4])
SEEDS = range(100)
LIGHT = sorted(models.PACKAGE_DATA.glob("light/*.onnx"))


def run_file(path, fetches, feeds):
    return oracle.session(path).run(fetches, feeds)


def check_cleanups(graft, path, baseline, seeds):
    mixed = [random_pipeline(seed, models.op_list(oracle.as_model(path), seed + 1)) for seed in seeds]
    for pipeline in CLEANUPS + mixed:
        print(pipeline)
        graft("run", path, "-o", "out.onnx", "--verify", "--passes", pipeline)
        baseline.check(graft.folder / "out.onnx")


def check_round_trip(graft, path, options):
    graft("partition", path, "-o", "cut.onnx", *options)
    graft("run", "cut.onnx", "-o", "back.onnx", "--verify", "--passes", "inline")
    assert not graft("diff", path, "back.onnx", status=None).stdout.replace("The graphs are the same.\n", "")


def check_split(graft, path, baseline, options):
    graft("split", path, "-o", "stages", *options)
    for feeds, expected in zip(baseline.feeds, baseline.results, strict=True):
        values = stages.run(graft.folder / "stages", feeds, run_file)
        for name, wanted in expected:
            oracle.assert_same_value(values[name], wanted, name)


@corpus.each("onnx", runnable=True)
def test_corpus(graft, entry):
    model = models.load(entry)
    baseline = oracle.Baseline(model.path, model.feeds)
    check_cleanups(graft, model.path, baseline, range(2))
    for seed in range(3):
        check_round_trip(graft, model.path, models.op_list(model.proto, seed))
        check_split(graft, model.path, baseline, models.op_list(model.proto, seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_models(graft, seed):
    made = random_models.generate(seed)
    path = graft.write("in.onnx", made.model)
    baseline = oracle.Baseline(path, *made.feeds)
    check_cleanups(graft, path, baseline, [seed])
    check_split(graft, path, baseline, models.op_list(made.model, seed))
    check_round_trip(graft, path, models.op_list(made.model, seed))


@pytest.mark.parametrize("path", LIGHT, ids=models.package_name)
def test_stages_of_the_light_models(graft, path):
    model = models.load_packaged(path)
    options = ("--except", "AveragePool,MaxPool,LRN")
    check_split(graft, path, oracle.Baseline(path, model.feeds), options)
    assert {"host", "default"} == set(stages.backends(graft.folder / "stages"))
    for stage in (graft.folder / "stages").glob("*.onnx"):
        assert oracle.checker_complaint(stage) is None


def test_each_stage_has_only_its_own_external_weights(graft):
    model = models.parse("g (float[4] x) => (float[4] y) { a = MatMul(x, v) e = Erf(a) y = MatMul(e, w) }")
    weights = {"v": np.ones((4, 256), np.float32), "w": np.ones((256, 4), np.float32) / 3}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(value, name) for name, value in weights.items()
    )
    path = graft.folder / "in.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")
    check_split(graft, path, oracle.Baseline(path, {"x": X}), ("--except", "Erf"))
    data = [
        file.stat().st_size
        for file in (graft.folder / "stages").iterdir()
        if file.suffix not in (".onnx", ".json")
    ]
    assert data == [4096, 4096]


def test_extraction_does_not_read_large_external_weights(graft):
    model = models.parse("g (float[1, 20000] x) => (float[1, 20000] b) { a = MatMul(x, v) b = MatMul(a, w) }")
    for name in "vw":
        tensor = model.graph.initializer.add(name=name, data_type=1, dims=[20000, 20000], data_location=1)
        tensor.external_data.add(key="location", value=f"{name}.bin")
        with (graft.folder / f"{name}.bin").open("wb") as file:
            file.truncate(4 * 20000**2)
    graft("extract", graft.write("in.onnx", model), "-o", "a.onnx", "--outputs", "a")
    (kept,) = oracle.as_model(graft.folder / "a.onnx").graph.initializer
    assert (kept.name, kept.external_data[0].value) == ("v", "v.bin")


BRANCHES = """g (float[4] x, bool c) => (float[4] y)
    <float[4] a, float[4] r, float[2] p, float[2] q, float[2] d> {
        a = Relu(x)
        r = If(c) <then_branch = t () => (float[4] n) { n = local.Flip(a) },
                   else_branch = e () => (float[4] m) { m = Abs(a) }>
        p, q = Split<num_outputs = 2>(r)
        d = Sub(p, q)
        y = local.Twice(d)
    }
    <domain: "local", opset_import: ["": 21]> Flip (i) => (o) { o = Neg(i) }
    <domain: "local", opset_import: ["": 21]> Twice (i) => (o) { o = Concat<axis = 0>(i, i) }"""


@pytest.mark.parametrize(
    ("feeds", "expected", "functions"),
    [
        ({"x": X, "c": np.array(True)}, {"r": [-1, 0, -3, -4]}, ["Flip"]),
        ({"c": np.array(False), "a": X}, {"q": [3, 4], "a": X}, ["Flip"]),
        ({"r": X, "q": X[:2] * 3}, {"y": [-2, 4, -2, 4], "p": X[:2]}, ["Twice"]),
    ],
)
def test_extract(graft, feeds, expected, functions):
    model = models.parse(BRANCHES, local=1)
    model.metadata_props.add(key="author", value="someone")
    result = oracle.as_model(
        graft.rewrite(
            "extract", model, "--inputs", ",".join(feeds), "--outputs", ",".join(expected), suffix=".onnx"
        )
    )
    assert oracle.checker_complaint(result) is None
    assert oracle.input_names(result) == list(feeds)
    assert ([function.name for function in result.functions], result.metadata_props) == (
        functions,
        model.metadata_props,
    )
    assert [(name, list(value)) for name, value in oracle.run(result, feeds)] == [
        (name, list(value)) for name, value in expected.items()
    ]


def test_extract_names_missing_inputs(graft):
    path = graft.write("in.onnx", models.parse(BRANCHES, local=1))
    assert (
        'also need "x", "c"'
        in graft("extract", path, "-o", "out.onnx", "--inputs", "p", "--outputs", "d", status=1).stderr
    )


def test_extract_from_ir_3(graft):
    path = models.PACKAGE_DATA / "light/light_squeezenet.onnx"
    model = models.load_packaged(path)
    middle = [node.output[0] for node in model.proto.graph.node if node.op_type == "MaxPool"][1]
    ((name, expected),) = oracle.run(path, model.feeds)
    graft("extract", path, "-o", "front.onnx", "--outputs", middle)
    graft("extract", path, "-o", "back.onnx", "--inputs", middle, "--outputs", name)
    between = dict(oracle.run(graft.folder / "front.onnx", model.feeds))
    oracle.assert_same_value(oracle.run(graft.folder / "back.onnx", between)[0][1], expected, name)


def test_inline_binds_attributes_and_defaults(graft):
    model = models.parse(
        """g (float[4] x) => (float[4] a, float[4] b) { a = local.Outer<slope = 0.5>(x) b = local.Outer(x) }
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Outer <slope> (i) => (o) { o = local.Inner<k: float = @slope>(i) }
        <domain: "local", opset_import: ["": 21]>
        Inner <k: float = 0.25> (i) => (o) { o = LeakyRelu<alpha: float = @k>(i) }""",
        local=1,
    )
    result = oracle.as_model(graft.rewrite("run", model, "--passes", "inline(all),prune", suffix=".onnx"))
    assert [(node.op_type, node.attribute[0].f) for node in result.graph.node] == [
        ("LeakyRelu", 0.5),
        ("LeakyRelu", 0.25),
    ]
    assert not result.functions
    assert oracle.checker_complaint(result) is None


CONNECTED = "g (float[4] x) => (float[4] y) { a = Neg(x) e = Erf(a) b = Add(e, a) y = Mul(b, a) }"


def test_calibration_example(graft):
    script = Path(__file__).parents[3] / "examples" / "calibrate.py"
    path = graft.write("in.onnx", models.parse(CONNECTED))
    subprocess.run(
        [sys.executable, script, path, "out.onnx", "--except", "Erf", "--graft", graft.binary],
        cwd=graft.folder,
        check=True,
        timeout=60,
    )
    oracle.Baseline(path, {"x": X}).check(graft.folder / "out.onnx")
    first, second = (
        {attr.name: list(attr.floats) for attr in call.attribute}
        for call in oracle.calls(oracle.as_model(graft.folder / "out.onnx"))
    )
    assert first["__graft_range_min"][0] == -second["__graft_range_max"][0] < -1
    assert -1 <= second["__graft_range_min"][1] < 0 < second["__graft_range_max"][1] <= 1


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (None, "has no range"),
        ([0, float("inf")], "finite"),
        ([0, 1e300], "finite"),
        ([2, 1], "order"),
        ("1", "MIN"),
    ],
)
def test_bad_ranges_are_refused(graft, last, message):
    tapped = oracle.as_model(
        graft.rewrite("run", models.parse(CONNECTED), "--passes", "calibrate(except=[Erf])", suffix=".onnx")
    )
    *others, final = [value.name for value in tapped.graph.output[1:]]
    ranges = {name: {"min": 0, "max": 1} for name in others} | ({final: last} if last else {})
    (graft.folder / "r.json").write_text(json.dumps(ranges), encoding="utf-8")
    finish = ("-o", "done.onnx", "--passes", "finish-calibration(ranges=r.json)")
    assert message in graft("run", "out.onnx", *finish, status=1).stderr
    assert not (graft.folder / "done.onnx").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Sub(p, q)", "Sub(q, p)", 'input 0 is "p" in the first and "q" in the second'),
        ("axis = 0", "axis = -1", 'attribute "axis" is 0 in the first and -1 in the second'),
        ("Abs(a)", "Abs(x)", 'input 0 is "a" in the first and "x" in the second'),
        ("(float[4] x,", "(float[N] x,", 'the shape of "x"'),
        ("{1, 2}", "{1, 3}", 'attribute "value"'),
    ],
)
def test_diff_finds_one_change(graft, old, new, message):
    text = BRANCHES.replace("<float[4] a,", "<float[2] w = {1, 2}, float[4] a,")
    first, second = (models.parse(each, local=1) for each in (text, text.replace(old, new)))
    second.graph.node.reverse()
    lines = graft(
        "diff", graft.write("a.onnx", first), graft.write("b.onnx", second), status=1
    ).stdout.splitlines()
    assert message in lines[0]
    assert len({line.partition(": ")[0] for line in lines}) == 1


def test_cse_merges_only_equal_initializers(graft):
    model = models.parse("""g (float[4] x) => (float[4] y) <float u = {2}, float v = {2}, float w = {3}>
        { a = Mul(x, u) b = Mul(v, x) c = Mul(x, w) y = Sum(a, b, c) }""")
    result = oracle.as_model(graft.rewrite("run", model, "--passes", "cse", suffix=".onnx"))
    assert [tensor.name for tensor in result.graph.initializer] == ["u", "w"]
    oracle.Baseline(model, {"x": X}).check(result)


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_calibration_keeps_results(graft, seed):
    made = random_models.generate(seed)
    baseline = oracle.Baseline(made.model, *made.feeds)
    passes = f"calibrate(except=[{models.op_list(made.model, seed)[1]}])"
    done = graft(
        "run", graft.write("in.onnx", made.model), "-o", "tapped.onnx", "--passes", passes, status=None
    )
    if done.returncode:
        assert "nothing to calibrate" in done.stderr
        assert seed
        return
    taps = oracle.run(graft.folder / "tapped.onnx", made.feeds[0])[len(made.model.graph.output) :]
    ranges = {name: [float(value.min()), float(value.max())] for name, value in taps}
    (graft.folder / "r.json").write_text(json.dumps(ranges), encoding="utf-8")
    graft("run", "tapped.onnx", "-o", "out.onnx", "--verify", "--passes", "finish-calibration(ranges=r.json)")
    baseline.check(graft.folder / "out.onnx")


def test_stages_of_package_models_with_sequences_and_bodies(graft):
    words = ("sequence", "optional", "loop", "scan", "_if")
    compared = 0
    for path in models.package_paths():
        if not any(word in path.parent.name for word in words):
            continue
        model = models.load_packaged(path)
        try:
            baseline = oracle.Baseline(path, model.feeds)
        except Exception:  # ONNX Runtime's errors have no common base.
            continue
        compared += 1
        for seed in (1, 2):
            print(path, seed)
            check_split(graft, path, baseline, models.op_list(model.proto, seed))
    assert compared > 20


def test_a_tap_does_not_hide_a_constant_from_the_runtime(graft):
    model = models.parse("""g (float[n, 1, 2, 2] x) => (float[n, 1, 4, 4] y)
        <int64[1] from = {0}, int64[1] to = {2}, int64[2] image = {4, 4}> {
            all = Shape(x)
            head = Slice(all, from, to)
            sizes = Concat<axis = 0>(head, image)
            y = Resize(x, , , sizes)
        }""")
    baseline = oracle.Baseline(model, {"x": X.reshape(1, 1, 2, 2)})
    graft("run", graft.write("in.onnx", model), "-o", "tapped.onnx", "--passes", "calibrate(except=[Erf])")
    assert oracle.checker_complaint(graft.folder / "tapped.onnx") is None
    taps = oracle.run(graft.folder / "tapped.onnx", baseline.feeds[0])[1:]
    assert len(taps) == 1
    graft.write("r.json", json.dumps({name: [0, 4] for name, _ in taps}).encode())
    graft("run", "tapped.onnx", "-o", "out.onnx", "--verify", "--passes", "finish-calibration(ranges=r.json)")
    baseline.check(graft.folder / "out.onnx")


def test_stages_take_any_batch_whatever_the_file_says(graft):
    model = models.parse("""g (float[n, 4] x) => (float[n, 4] y) <float[1, 4] a, float[1, 4] b>
        { a = Abs(x) b = Neg(a) y = Sin(b) }""")
    path = graft.write("in.onnx", model)
    check_split(graft, path, oracle.Baseline(path, {"x": np.float32([X, X, X])}), ("--except", "Neg"))


def test_parts_of_exports_pass_the_checker(graft):
    paths = sorted(Path(os.environ.get("GRAFT_CORPUS", ""), "exports").glob("*.onnx"))
    if not paths:
        missing("GRAFT_CORPUS does not name a corpus with models in exports/")
    for path in paths:
        graft("split", path, "-o", "parts", "--except", "Softmax,MaxPool,Resize,LSTM")
        graft("run", path, "-o", "parts/tapped.onnx", "--passes", "calibrate(except=[Softmax,LSTM])")
        for part in (graft.folder / "parts").glob("*.onnx"):
            assert oracle.checker_complaint(part) is None, (path.name, part.name)


@pytest.mark.parametrize("axis", ["two", "four"], ids=["by its size", "by the rank"])
def test_stated_shapes_do_not_expose_a_branch_that_never_runs(graft, axis):
    """As PyTorch exports `squeeze`. ONNX Runtime refuses the Squeeze if it can see the shape."""
    text = """g (float[n, 8] x) => (float[?, ?, ?] y)
        <int64[1] two = {2}, int64[1] four = {4}, int64[1] zero = {0}, int64[1] first = {1},
         int64 last = {2}, int64 one = {1}> {
            batch = Shape<end = 1>(x)
            rows = Div(four, two)
            most = Concat<axis = 0>(batch, rows, four, four)
            end = Add(rows, first)
            to = Slice(most, zero, end)
            r = Reshape(x, to)
            a = Neg(r)
            sizes = Shape(a)
            size = Gather(sizes, last)
            c = Equal(size, one)
            y = If(c) <then_branch = t () => (float[?, ?] p) { p = Squeeze(a, AXIS) },
                       else_branch = e () => (float[?, ?, ?] q) { q = Identity(a) }>
        }"""
    path, feeds = (
        graft.write("in.onnx", models.parse(text.replace("AXIS", axis))),
        {"x": np.float32([[*X, *X]])},
    )
    check_split(graft, path, oracle.Baseline(path, feeds), ("--except", "Neg"))
    a = -feeds["x"].reshape(1, 2, 4)
    graft("run", path, "-o", "tapped.onnx", "--passes", "calibrate(except=[Neg])")
    oracle.assert_same_value(run_file(graft.folder / "tapped.onnx", ["y"], feeds)[0], a, "y")
    graft("extract", path, "-o", "part.onnx", "--inputs", "a", "--outputs", "y")
    oracle.assert_same_value(run_file(graft.folder / "part.onnx", ["y"], {"a": a})[0], a, "y")
    if axis == "two":
        onnx.checker.check_model(graft.folder / "part.onnx")
